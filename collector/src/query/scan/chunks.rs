//! Takes a scan through its list.

use std::collections::HashSet;
use std::sync::Arc;

use tokio::task::JoinSet;

use super::Tally;
use super::reader::{self, Reading};
use super::record::Searcher;
use super::trials::Trials;
use crate::query::filter::{Doubt, Found, ScannedTerm, Target};
use crate::query::{Item, PageCursor, Search, SearchError, TIME_LIMIT, parallel};
use crate::sql;
use crate::store::{Sql, Store};

pub struct Scan {
    store: Store,
    target: Target,
    search: Search,
    /// What could match, from where the chunk that is being fetched starts.
    narrowed: Search,
    terms: Vec<ScannedTerm>,
    searcher: Arc<Searcher>,
    trials: Arc<Trials>,
    chunk_size: usize,
    max_chunk_size: usize,
    /// The next chunk is fetched while this one is read. At the end there is none.
    ahead: JoinSet<Result<Vec<Candidate>, SearchError>>,
    tally: Tally,
}

#[derive(sqlx::FromRow)]
struct Candidate {
    time_us: i64,
    id: i64,
    /// The ids of its records, between commas. One row for them all is much the cheapest.
    #[sqlx(default)]
    records: Option<String>,
    #[sqlx(default)]
    linked_records: Option<String>,
}

impl Scan {
    pub fn start<T: Item>(store: &Store, search: &Search) -> Self {
        // Chunks start small, so that a common word fills its page at once.
        let (chunk_size, max_chunk_size) = match T::TARGET {
            Target::Sessions => (8, 128),
            Target::Declared(_) => (T::LOADED_AT_ONCE, T::LOADED_AT_ONCE),
            Target::Calls | Target::Runs => (256, 8_192),
            Target::Records | Target::Events => (256, 16_384),
        };
        let terms = search.filter.to_scan();
        let mut scan = Self {
            store: store.clone(),
            target: T::TARGET,
            search: search.clone(),
            narrowed: Search { filter: search.filter.before_scan(), ..search.clone() },
            searcher: Arc::new(Searcher::new(&terms, T::TARGET)),
            trials: Arc::new(Trials::among(&terms)),
            terms,
            chunk_size,
            max_chunk_size,
            ahead: JoinSet::new(),
            tally: search.cursor.map(|cursor| cursor.tally).unwrap_or_default(),
        };
        scan.fetch_ahead();
        scan
    }

    pub fn has_ended(&self) -> bool {
        self.ahead.is_empty()
    }

    pub fn tally(&self) -> Tally {
        self.tally
    }

    /// The next items that were read, each with whether it matches.
    pub async fn next_chunk<T: Item>(&mut self) -> Result<Vec<(PageCursor, bool)>, SearchError> {
        let Some(fetched) = self.ahead.join_next().await else { return Ok(Vec::new()) };
        let mut candidates = parallel::joined(fetched)??;
        if candidates.len() > self.chunk_size {
            candidates.pop();
            self.narrowed.cursor = candidates.last().map(|last| last.place(Tally::default()));
            self.chunk_size = self.max_chunk_size.min(self.chunk_size * 2);
            self.fetch_ahead();
        }

        let sources = |item: &Candidate| {
            if self.looks_for_text() { item.sources(self.target) } else { Vec::new() }
        };
        let sources = Vec::from_iter(candidates.iter().map(sources));
        let mut ids = sources.concat();
        ids.sort_unstable();
        ids.dedup();
        let readings = match self.target {
            Target::Declared(_) => reader::read_items::<T>(&self.store, &self.terms, &ids).await?,
            _ => reader::read_records(&self.store, &self.searcher, &ids).await?,
        };

        let mut found = reader::by_term(&readings, self.terms.len());
        let items = Vec::from_iter(candidates.iter().map(|item| item.id));
        let tried = self.trials.hold(&self.store, self.target, &items, &mut found).await?;

        let of_items = Vec::from_iter(items.iter().zip(&sources).map(|(item, ids)| {
            let each = ids.iter().filter_map(|id| readings.get(id)).chain(tried.get(item));
            each.fold(Reading::default(), |all, reading| all.and(*reading))
        }));
        let those = |is_wanted: &dyn Fn(&Reading) -> bool| {
            let wanted = items.iter().zip(&of_items).filter(|(_, reading)| is_wanted(reading));
            Vec::from_iter(wanted.map(|(id, _)| *id))
        };
        let needs_a_find = self.search.filter.needs_a_find();
        let hopeful = those(&|reading| !needs_a_find || reading.has_a_find());
        let doubtful = those(&|reading| reading.undecided);

        let matches = self.judge(hopeful, &found, Doubt::AgainstTheItem).await?;
        let may_match = self.judge(doubtful, &found, Doubt::ForTheItem).await?;

        let mut chunk = Vec::with_capacity(candidates.len());
        for (item, reading) in candidates.iter().zip(of_items) {
            let is_match = matches.contains(&item.id);
            let undecided = !is_match && may_match.contains(&item.id);
            self.count(Reading { undecided, ..reading }, is_match);
            chunk.push((item.place(self.tally), is_match));
        }
        Ok(chunk)
    }

    fn looks_for_text(&self) -> bool {
        self.terms.len() > self.trials.count()
    }

    /// Those of the items that the whole filter matches.
    async fn judge(
        &self,
        ids: Vec<i64>,
        found: &[Found],
        doubt: Doubt,
    ) -> Result<HashSet<i64>, SearchError> {
        if ids.is_empty() {
            return Ok(HashSet::new());
        }
        let search =
            Search { filter: self.search.filter.after_scan(found, doubt), ..self.search.clone() };
        let query = sql!(
            "SELECT ? ? AND ? ?",
            self.target.id_column(),
            search.matching(self.target)?,
            self.target.id_column(),
            Sql::in_ints(ids),
        );

        let _turn = parallel::connection_turn().await;
        let mut db = self.store.snapshot(Some(TIME_LIMIT)).await?;
        Ok(db.column::<i64>(query).await?.into_iter().collect())
    }

    fn count(&mut self, reading: Reading, is_match: bool) {
        let Tally { searched, matched, cut, withheld, expired, unreadable, undecided } =
            &mut self.tally;
        for (count, applies) in [
            (searched, true),
            (matched, is_match),
            (cut, reading.cut),
            (withheld, reading.withheld),
            (expired, reading.expired),
            (unreadable, reading.unreadable),
            (undecided, reading.undecided),
        ] {
            // The counts start from a cursor, which a client can make up.
            *count = count.saturating_add(i64::from(applies));
        }
    }

    fn fetch_ahead(&mut self) {
        let (store, search) = (self.store.clone(), self.narrowed.clone());
        // One more than a chunk tells whether the list goes on.
        let (target, limit) = (self.target, self.chunk_size + 1);
        let needs_sources = self.looks_for_text();
        self.ahead.spawn(async move {
            let _turn = parallel::connection_turn().await;
            let mut db = store.snapshot(Some(TIME_LIMIT)).await?;
            let search = search.with_shortcut(&mut db, target).await?;
            let query = match needs_sources {
                true => Candidate::select(target, &search, limit)?,
                false => PageCursor::select(target, &search, Sql::default(), limit)?,
            };
            Ok(db.all(query).await?)
        });
    }
}

impl Candidate {
    fn select(target: Target, search: &Search, limit: usize) -> Result<Sql, SearchError> {
        let select = |more| PageCursor::select(target, search, more, limit);
        let ids = |column, table, condition| {
            let query = "(SELECT string_agg(CAST(? AS TEXT), ',') FROM ? WHERE ?)";
            sql!(query, sql!(column), sql!(table), sql!(condition))
        };

        let (sources, places) = match (target, target.subject_column()) {
            (Target::Calls | Target::Runs, Some(subject)) => {
                let same_call = "session_id = chunk.session_id AND subject = chunk.subject";
                let sources = sql!(
                    "? AS records, ? AS linked_records",
                    ids("id", "records", same_call),
                    ids("record_id", "links", same_call),
                );
                let more =
                    sql!(", ? AS session_id, ? AS subject", target.session_column(), subject);
                (sources, select(more)?)
            }
            (Target::Sessions, _) => {
                let sources = sql!("? AS records", ids("id", "records", "session_id = chunk.id"));
                (sources, select(Sql::default())?)
            }
            _ => return Ok(select(Sql::default())?),
        };
        let order = search.order_by(target, sql!("chunk.time_us"), sql!("chunk.id"));
        Ok(sql!(
            "SELECT chunk.time_us, chunk.id, ? FROM (?) chunk ORDER BY ?",
            sources,
            places,
            order
        ))
    }

    fn place(&self, tally: Tally) -> PageCursor {
        PageCursor { time_us: self.time_us, id: self.id, tally }
    }

    /// The ids of what has to be read for it.
    fn sources(&self, target: Target) -> Vec<i64> {
        if !matches!(target, Target::Calls | Target::Runs | Target::Sessions) {
            return vec![self.id];
        }
        let lists = self.records.iter().chain(&self.linked_records);
        lists.flat_map(|list| list.split(',')).filter_map(|id| id.parse().ok()).collect()
    }
}
