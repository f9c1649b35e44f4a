//! Fetches what a chunk has to read, and has it searched.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::record::Searcher;
use crate::query::filter::{Field, Found, ScannedTerm};
use crate::query::{Item, SearchError, TIME_LIMIT, parallel};
use crate::sql;
use crate::store::{Sql, Store};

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
) -> Result<Readings, SearchError> {
    let _turn = parallel::buffer_turn().await;
    let mut readings = Readings::new();
    let large = search(&store, &searcher, &ids, SMALL_BYTES, &mut readings).await?;
    for ids in large.chunks(LARGE_AT_ONCE) {
        search(&store, &searcher, ids, i64::MAX, &mut readings).await?;
    }
    Ok(readings)
}

/// Returns the records that it has left out for their size.
async fn search(
    store: &Store,
    searcher: &Arc<Searcher>,
    ids: &[i64],
    max_bytes: i64,
    readings: &mut Readings,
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

    if rows.len() < ids.len() {
        let kept: HashSet<i64> = rows.iter().map(|row| row.record_id).collect();
        let expired = Reading { expired: true, ..Reading::default() };
        readings.extend(ids.iter().filter(|id| !kept.contains(id)).map(|id| (*id, expired)));
    }
    let large = rows.iter().filter(|row| row.body.is_none()).map(|row| row.record_id).collect();

    let searcher = searcher.clone();
    let read = parallel::compute(move || {
        let mut folded = Vec::new();
        let read = |row: Stored| Some((row.record_id, searcher.read(&row.body?, &mut folded)));
        let read = rows.into_iter().filter_map(read);
        Vec::from_iter(read.filter(|(_, reading)| *reading != Reading::default()))
    });
    readings.extend(read.await?);
    Ok(large)
}

/// For a feature's list, whose items say for themselves what they hold.
pub(super) async fn read_items<T: Item>(
    store: &Store,
    terms: &[ScannedTerm],
    ids: &[i64],
) -> Result<Readings, SearchError> {
    let items = {
        let _turn = parallel::connection_turn().await;
        T::load(&mut store.snapshot(Some(TIME_LIMIT)).await?, ids).await?
    };

    let terms = terms.to_vec();
    let read = move |item: T| {
        let mut reading = Reading::default();
        for (index, term) in terms.iter().enumerate() {
            let Field::Own(field) = term.field else { continue };
            reading.found |= u128::from(item.holds(field, &term.pattern)) << index;
            reading.expired |= item.value_of(field).is_none();
        }
        (item.id(), reading)
    };
    parallel::compute(move || items.into_iter().map(read).collect()).await
}
