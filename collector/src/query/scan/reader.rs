//! Fetches what a chunk has to read, and has it searched.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::record::Searcher;
use crate::query::filter::{Field, Found, ListField, ScannedTerm};
use crate::query::{Item, SearchError, TIME_LIMIT, parallel};
use crate::sql;
use crate::store::{Db, Sql, Store};

/// With the next, this bounds one fetch at 16 MB. It is mostly under one.
const RECORDS_AT_ONCE: usize = 512;
/// Content that is larger than this when compressed is fetched apart from the rest.
const SMALL_BYTES: i64 = 32 << 10;
const LARGE_AT_ONCE: usize = 16;

/// What reading a record or an item has shown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Reading {
    /// A bit for each term, as in [`Found::ids`]. A filter has fewer terms than this has bits.
    pub found: u128,
    /// As in [`Found::in_other_text`].
    pub found_in_other_text: u128,
    pub cut: bool,
    pub withheld: bool,
    pub expired: bool,
    pub unreadable: bool,
    /// We cannot tell what a rule decides about it.
    pub undecided: bool,
}

/// By id. What holds nothing and lacks nothing is left out.
pub(super) type Readings = HashMap<i64, Reading>;

#[derive(sqlx::FromRow)]
struct Stored {
    record_id: i64,
    /// Missing if it is too large for this fetch.
    body: Option<Vec<u8>>,
}

impl Reading {
    pub fn and(self, other: Self) -> Self {
        Self {
            found: self.found | other.found,
            found_in_other_text: self.found_in_other_text | other.found_in_other_text,
            cut: self.cut || other.cut,
            withheld: self.withheld || other.withheld,
            expired: self.expired || other.expired,
            unreadable: self.unreadable || other.unreadable,
            undecided: self.undecided || other.undecided,
        }
    }

    pub fn has_a_find(&self) -> bool {
        self.found | self.found_in_other_text != 0
    }
}

pub(super) fn by_term(readings: &Readings, terms: usize) -> Vec<Found> {
    let ids_with = |term: usize, bits: fn(&Reading) -> u128| {
        let holders = readings.iter().filter(|(_, reading)| (bits(reading) >> term) & 1 == 1);
        holders.map(|(id, _)| *id).collect()
    };
    let found = |term| Found {
        ids: ids_with(term, |reading| reading.found),
        in_other_text: ids_with(term, |reading| reading.found_in_other_text),
        undecided: Vec::new(),
    };
    (0..terms).map(found).collect()
}

pub(super) async fn read_records(
    store: &Store,
    searcher: &Arc<Searcher>,
    ids: &[i64],
) -> Result<Readings, SearchError> {
    let mut jobs = Vec::new();
    for ids in ids.chunks(RECORDS_AT_ONCE) {
        jobs.push(read_batch(store.clone(), searcher.clone(), ids.to_vec()));
    }

    let mut readings = Readings::new();
    parallel::each(jobs, |batch| {
        readings.extend(batch);
        Ok(())
    })
    .await?;
    Ok(readings)
}

async fn read_batch(
    store: Store,
    searcher: Arc<Searcher>,
    ids: Vec<i64>,
) -> Result<Vec<(i64, Reading)>, SearchError> {
    let _turn = parallel::buffer_turn().await;
    let read = move |id, stored: Option<&[u8]>| {
        let reading = match stored {
            Some(stored) => searcher.read(stored),
            None => Reading { expired: true, ..Reading::default() },
        };
        (reading != Reading::default()).then_some((id, reading))
    };
    each_content(&store, &ids, Arc::new(read)).await
}

/// Hands `read` each record's stored content, which is missing if it has expired. The caller holds
/// a turn at the buffers, and asks for at most [`RECORDS_AT_ONCE`].
pub(in crate::query) async fn each_content<T: Send + 'static>(
    store: &Store,
    ids: &[i64],
    read: Arc<impl Fn(i64, Option<&[u8]>) -> Option<T> + Send + Sync + 'static>,
) -> Result<Vec<T>, SearchError> {
    let mut results = Vec::new();
    if ids.is_empty() {
        return Ok(results);
    }

    let large = fetch(store, ids, SMALL_BYTES, read.clone(), &mut results).await?;
    for ids in large.chunks(LARGE_AT_ONCE) {
        fetch(store, ids, i64::MAX, read.clone(), &mut results).await?;
    }
    Ok(results)
}

/// Returns the records that it has left out for their size.
async fn fetch<T: Send + 'static>(
    store: &Store,
    ids: &[i64],
    max_bytes: i64,
    read: Arc<impl Fn(i64, Option<&[u8]>) -> Option<T> + Send + Sync + 'static>,
    results: &mut Vec<T>,
) -> Result<Vec<i64>, SearchError> {
    let query = sql!(
        "SELECT record_id, CASE WHEN length(body) <= ? THEN body END AS body
         FROM contents WHERE record_id ?",
        max_bytes,
        Sql::in_ints(ids.iter().copied()),
    );
    let rows: Vec<Stored> = {
        let _turn = parallel::connection_turn().await;
        store.read().await?.all(query).await?
    };

    let mut expired = Vec::new();
    if rows.len() < ids.len() {
        let kept: HashSet<i64> = rows.iter().map(|row| row.record_id).collect();
        expired.extend(ids.iter().copied().filter(|id| !kept.contains(id)));
    }
    let large = rows.iter().filter(|row| row.body.is_none()).map(|row| row.record_id).collect();

    let read = parallel::compute(move || {
        let kept = rows.into_iter().filter_map(|row| read(row.record_id, Some(&row.body?)));
        Vec::from_iter(kept.chain(expired.into_iter().filter_map(|id| read(id, None))))
    });
    results.extend(read.await?);
    Ok(large)
}

/// For a feature's list, whose items say for themselves what they hold.
pub(super) async fn read_items<T: Item>(
    store: &Store,
    terms: &[ScannedTerm],
    ids: &[i64],
) -> Result<Readings, SearchError> {
    let (items, found_by_sql) = {
        let _turn = parallel::connection_turn().await;
        let mut db = store.snapshot(Some(TIME_LIMIT)).await?;

        let mut found_by_sql = Vec::new();
        for term in terms {
            found_by_sql.push(also_found::<T>(&mut db, term, ids).await?);
        }
        (T::load(&mut db, ids).await?, found_by_sql)
    };

    let terms = terms.to_vec();
    let read = move |item: T| {
        let mut reading = Reading::default();
        for (index, term) in terms.iter().enumerate() {
            let Field::Own(field) = term.field else { continue };
            let holds =
                found_by_sql[index].contains(&item.id()) || item.holds(field, &term.pattern);
            reading.found |= u128::from(holds) << index;
            reading.expired |= item.value_of(field).is_none();
        }
        (item.id(), reading)
    };
    parallel::compute(move || items.into_iter().map(read).collect()).await
}

async fn also_found<T: Item>(
    db: &mut Db,
    term: &ScannedTerm,
    ids: &[i64],
) -> sqlx::Result<Vec<i64>> {
    let Field::Own(ListField { also_found: Some(condition), .. }) = term.field else {
        return Ok(Vec::new());
    };
    let (id, among) = (T::TARGET.id_column(), Sql::in_ints(ids.iter().copied()));
    let query = "SELECT ? FROM ? WHERE ? ? AND ?";
    db.column(sql!(query, id.clone(), T::TARGET.tables(), id, among, condition(&term.pattern)))
        .await
}
