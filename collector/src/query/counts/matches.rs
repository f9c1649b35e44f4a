//! All that a search matches, in parts that can be counted side by side.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::identity::Scope;
use crate::log::{self, Head};
use crate::query::filter::{Field, Filter, Target};
use crate::query::scan::Scan;
use crate::query::{Item, Progress, Search, SearchError, TIME_LIMIT};
use crate::sql;
use crate::store::{Db, Sql, Store};

/// A part covers about this many records, so that what it has to sort stays small.
const PART_RECORDS: i64 = 200_000;
const MIN_PARTS: i64 = 4;
const PART_IDS: usize = 20_000;
const MAX_SCAN_TIME: Duration = Duration::from_secs(600);
const MAX_SCANNED_MATCHES: usize = 5_000_000;

pub struct Matches {
    pub(super) store: Store,
    pub(super) tables: Sql,
    /// No item is in two of them.
    pub(super) parts: Vec<Part>,
    /// A part's condition asks about the session `s`.
    pub(super) needs_session: bool,
    /// They are simply all calls from the one time until the other.
    pub(super) all_calls_in: Option<Range<i64>>,
    pub scan: Option<Progress>,
}

#[derive(Clone)]
pub(super) enum Part {
    Where(Sql),
    Ids(Arc<[i64]>),
}

impl Part {
    pub fn condition(&self, target: Target) -> Sql {
        match self {
            Self::Where(condition) => condition.clone(),
            Self::Ids(ids) => sql!("? ?", target.id_column(), Sql::in_ints(ids.iter().copied())),
        }
    }
}

impl Search {
    /// For items that it has already found.
    pub fn matches_of(&self, store: &Store, target: Target, ids: &[i64]) -> Matches {
        Matches {
            store: store.clone(),
            tables: self.tables(target),
            parts: ids.chunks(PART_IDS).map(|ids| Part::Ids(ids.into())).collect(),
            needs_session: false,
            all_calls_in: None,
            scan: None,
        }
    }

    /// Whatever the cursor. A scan goes through to its end for this.
    pub async fn matches<T: Item>(&self, store: &Store) -> Result<Matches, SearchError> {
        if self.filter.needs_scan(T::TARGET) {
            return Self { cursor: None, ..self.clone() }.scan_all::<T>(store).await;
        }

        let is_about_sessions = |field| matches!(field, Some(Field::Project | Field::Agent));
        let reads_every_row = T::TARGET.table_alone().is_some()
            && self.scope == Scope::Everyone
            && self.also.is_none()
            && self.filter.uses_only(|field| is_broad(field) || is_about_sessions(field));
        let db = &mut store.snapshot(Some(TIME_LIMIT)).await?;
        let parts = match reads_every_row {
            true => self.slices(db, T::TARGET).await?,
            false => vec![self.with_shortcut(db, T::TARGET).await?.condition(T::TARGET)?],
        };
        let has_only_a_range = self.without_range().is_empty();
        let is_all_calls = reads_every_row && has_only_a_range && T::TARGET == Target::Calls;
        Ok(Matches {
            store: store.clone(),
            all_calls_in: is_all_calls.then(|| self.range()),
            tables: self.tables(T::TARGET),
            parts: parts.into_iter().map(Part::Where).collect(),
            needs_session: !reads_every_row || !self.filter.uses_only(is_broad),
            scan: None,
        })
    }

    /// Missing if there are more than `most`, or if it would take longer than `patience` to tell.
    pub async fn few_matches(
        &self,
        store: &Store,
        target: Target,
        most: usize,
        patience: Duration,
    ) -> Result<Option<Matches>, SearchError> {
        if self.filter.needs_scan(target) {
            return Ok(None);
        }
        let db = &mut store.snapshot(Some(patience)).await?;
        let search = match self.with_shortcut(db, target).await.map_err(SearchError::from) {
            Err(SearchError::TooLong) => return Ok(None),
            search => search?,
        };
        let query = sql!(
            "SELECT string_agg(CAST(id AS TEXT), ',') FROM (SELECT ? AS id ? LIMIT ?) few",
            target.id_column(),
            search.matching(target)?,
            most as i64 + 1,
        );
        let listed = db.value::<Option<String>>(query).await;
        let listed = match listed.map_err(SearchError::from) {
            Err(SearchError::TooLong) => return Ok(None),
            listed => listed?.unwrap_or_default(),
        };

        let ids = Vec::from_iter(listed.split(',').filter_map(|id| id.parse::<i64>().ok()));
        Ok((ids.len() <= most).then(|| self.matches_of(store, target, &ids)))
    }

    async fn scan_all<T: Item>(&self, store: &Store) -> Result<Matches, SearchError> {
        let (mut scan, started) = (Scan::start::<T>(store, self), Instant::now());
        let mut ids = Vec::new();
        while !scan.has_ended() {
            if started.elapsed() > MAX_SCAN_TIME {
                return Err(SearchError::TooLong);
            }
            for (place, matches) in scan.next_chunk::<T>().await? {
                ids.extend(matches.then_some(place.id));
            }
            if ids.len() > MAX_SCANNED_MATCHES {
                return Err(SearchError::TooMany);
            }
        }

        let progress = Progress { tally: scan.tally(), reached_us: None, paused: false };
        Ok(Matches { scan: Some(progress), ..self.matches_of(store, T::TARGET, &ids) })
    }

    fn range(&self) -> Range<i64> {
        let (since_us, until_us) = self.filter.time_range(self.now_us);
        since_us.unwrap_or(i64::MIN)..until_us.unwrap_or(i64::MAX)
    }

    fn without_range(&self) -> Filter {
        self.filter.without_bound(Field::Since).without_bound(Field::Until)
    }

    /// Conditions for stretches of the target's own order, cut where the log says that they are
    /// about equally full.
    async fn slices(&self, db: &mut Db, target: Target) -> Result<Vec<Sql>, SearchError> {
        let rest = self.without_range().condition(target, self.now_us)?;
        let Range { start: since_us, end: until_us } = self.range();

        let last_record = Head::read(db).await?.last_record;
        let step = PART_RECORDS.min(last_record / MIN_PARTS + 1);
        let positions = Vec::from_iter((1..=last_record / step).map(|part| part * step));
        let (column, rest, start, end, mut cuts) = if target.is_ordered_by_time() {
            let times = sql!("SELECT time_us FROM records WHERE id ?", Sql::in_ints(positions));
            (target.time_column(), rest, since_us, until_us, db.column::<i64>(times).await?)
        } else {
            let first: i64 =
                db.value(sql!("SELECT ?", log::first_received_since(since_us))).await?;
            let rest = sql!("? AND r.time_us >= ? AND r.time_us < ?", rest, since_us, until_us);
            (target.id_column(), rest, first, i64::MAX, positions)
        };

        cuts.retain(|cut| (start..end).contains(cut));
        cuts.sort_unstable();
        let bounds = [&[start], cuts.as_slice(), &[end]].concat();
        let slice = |bounds: &[i64]| {
            let (column, rest) = (|| column.clone(), rest.clone());
            sql!("? >= ? AND ? < ? AND ?", column(), bounds[0], column(), bounds[1], rest)
        };
        Ok(bounds.windows(2).map(slice).collect())
    }
}

/// It is tested row by row, or found by time, and needs no session.
fn is_broad(field: Option<Field>) -> bool {
    use Field::*;
    let broad = [
        Since, Until, Event, Kind, Tool, Mcp, Mode, Subagent, Outcome, Decider, Hook, Verdict,
        Reason, Evidence, Exit, Duration, Is,
    ];
    field.is_none_or(|field| broad.contains(&field))
}
