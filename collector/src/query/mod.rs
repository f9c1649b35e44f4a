//! Every list, for pages, the API, the command line and exports. Those of what agents did are
//! here, and a feature declares its own with [`filter::Rows`] and an [`Item`].
//!
//! A search keeps to its scope, is stopped at [`TIME_LIMIT`], and holds a bounded amount of memory:
//! a page of large items comes back short, with a cursor for the rest. So does a page of a scan
//! whose time is up.

mod counts;
mod cursor;
mod download;
pub mod filter;
pub mod inputs;
mod items;
mod not_searched;
mod parallel;
mod scan;
pub mod shown;
pub mod terminal;

use std::collections::HashMap;
use std::time::Duration;

pub use counts::{By, Count, CountPage, Matches};
pub use cursor::PageCursor;
pub use download::{Download, Format, PageEnd, columns, json_line};
pub use items::{
    CallItem, EventItem, Item, Origin, RecordItem, RunItem, SessionItem, Time, as_time,
    milliseconds,
};
pub use not_searched::NotSearched;
pub use parallel::compute;
pub use scan::{Progress, Tally};

use crate::base::clock;
use crate::base::ids::SessionId;
use crate::identity::Scope;
use crate::query::filter::{Filter, FilterError, Target};
use crate::sql;
use crate::store::{self, Db, Sql, Store};

pub const TIME_LIMIT: Duration = Duration::from_secs(10);
const SCAN_TIME: Duration = Duration::from_secs(5);
pub const DEFAULT_LIMIT: usize = 100;
pub const MAX_LIMIT: usize = 1_000;
/// A page ends once its items' texts come to this.
const PAGE_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortOrder {
    /// Calls and runs by their start; events, records and sessions by when they were received.
    /// Nothing that arrives between two pages shifts the second.
    Newest,
    Oldest,
    /// By time alone, latest first: for sessions, by their latest activity.
    LastActive,
}

#[derive(Clone, Debug)]
pub struct Search {
    pub filter: Filter,
    pub scope: Scope,
    pub limit: usize,
    /// Where the previous page ended.
    pub cursor: Option<PageCursor>,
    pub order: SortOrder,
    /// A further condition over the target's tables.
    pub also: Option<Sql>,
    /// What relative times count back from. It stays the same from page to page of a download.
    pub now_us: i64,
    /// What links in the items start with.
    pub public_url: String,
    /// How long a scan may go on for one page.
    pub scan_time: Duration,
}

#[derive(Debug, serde::Serialize)]
pub struct ItemPage<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<PageCursor>,
    #[serde(skip)]
    pub scan: Option<Progress>,
}

impl<T> ItemPage<T> {
    /// For a short list that has no more pages.
    pub fn whole(items: Vec<T>) -> Self {
        Self { items, next_cursor: None, scan: None }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error(transparent)]
    Filter(#[from] FilterError),
    #[error("the search ran too long and was stopped; narrow its time range or filter")]
    TooLong,
    #[error("there is too much to count; narrow the time range or filter")]
    TooMany,
    #[error(transparent)]
    Storage(sqlx::Error),
}

impl Search {
    pub fn new(filter: Filter, scope: Scope) -> Self {
        Self {
            filter,
            scope,
            limit: DEFAULT_LIMIT,
            cursor: None,
            order: SortOrder::Newest,
            also: None,
            now_us: clock::now_us(),
            public_url: String::new(),
            scan_time: clock::patience(SCAN_TIME),
        }
    }

    /// The items of one session, by its [`Origin::session_key`], oldest first.
    pub fn in_session(session_key: SessionId, scope: Scope) -> Self {
        let also = Some(sql!("s.id = ?", session_key));
        Self {
            limit: MAX_LIMIT,
            order: SortOrder::Oldest,
            also,
            ..Self::new(Filter::default(), scope)
        }
    }

    /// `FROM … WHERE …` for all that matches, whatever the cursor. For counts and charts.
    pub fn matching(&self, target: Target) -> Result<Sql, FilterError> {
        Ok(sql!("FROM ? WHERE ?", self.tables(target), self.condition(target)?))
    }

    fn tables(&self, target: Target) -> Sql {
        target.tables_within(self.scope)
    }

    fn condition(&self, target: Target) -> Result<Sql, FilterError> {
        Ok(sql!(
            "? AND ? AND (?)",
            self.filter.condition(target, self.now_us)?,
            target.within(self.scope),
            self.also.clone().unwrap_or(sql!("TRUE")),
        ))
    }

    pub async fn page<T: Item>(&self, store: &Store) -> Result<ItemPage<T>, SearchError> {
        if self.filter.needs_scan(T::TARGET) {
            return self.scan_page(store).await;
        }
        self.page_in(&mut store.snapshot(Some(TIME_LIMIT)).await?).await
    }

    /// For a caller that reads other things from the same snapshot. It refuses to scan.
    pub async fn page_in<T: Item>(&self, db: &mut Db) -> Result<ItemPage<T>, SearchError> {
        let limit = self.limit.clamp(1, MAX_LIMIT);
        let search = self.with_shortcut(db, T::TARGET).await?;
        let query = PageCursor::select(T::TARGET, &search, Sql::default(), limit + 1)?;
        let places: Vec<PageCursor> = db.all(query).await?;
        let (items, taken) = self.load(db, &places[..limit.min(places.len())]).await?;

        let next_cursor = (taken < places.len()).then(|| places[taken - 1]);
        Ok(ItemPage { next_cursor, ..ItemPage::whole(items) })
    }

    /// The same search, which finds the rows of a rare entity by its index.
    async fn with_shortcut(&self, db: &mut Db, target: Target) -> sqlx::Result<Self> {
        let filter = self.filter.with_entity_ids(db).await?;
        let also = match (self.also.clone(), filter.shortcut(db, target).await?) {
            (Some(also), Some(shortcut)) => Some(sql!("(?) AND ?", also, shortcut)),
            (also, shortcut) => also.or(shortcut),
        };
        Ok(Self { filter, also, ..self.clone() })
    }

    /// As [`load_some`], with links.
    async fn load<T: Item>(
        &self,
        db: &mut Db,
        places: &[PageCursor],
    ) -> sqlx::Result<(Vec<T>, usize)> {
        let ids: Vec<i64> = places.iter().map(|place| place.id).collect();
        let (mut items, taken) = load_some::<T>(db, &ids).await?;
        T::keep_to(db, self.scope, &mut items).await?;
        shown::note(items.iter().filter_map(T::session));
        for item in &mut items {
            item.link_from(&self.public_url);
        }
        Ok((items, taken))
    }
}

/// What is out of scope reads as missing.
pub async fn by_id<T: Item>(db: &mut Db, scope: Scope, id: i64) -> Result<Option<T>, SearchError> {
    let also = Some(sql!("? = ?", T::TARGET.id_column(), id));
    let search = Search { also, ..Search::new(Filter::default(), scope) };
    Ok(search.page_in(db).await?.items.pop())
}

/// The items with these ids, in this order, up to a page's bytes; and how many ids that used up.
pub async fn load_some<T: Item>(db: &mut Db, ids: &[i64]) -> sqlx::Result<(Vec<T>, usize)> {
    let (mut items, mut taken, mut bytes) = (Vec::new(), 0, 0);
    while taken < ids.len() && bytes < PAGE_BYTES {
        let rest = &ids[taken..];
        let chunk = &rest[..T::fitting(db, rest).await?];
        let loaded = T::load(db, chunk).await?;
        bytes += loaded.iter().map(T::text_bytes).sum::<usize>();
        let mut loaded: HashMap<i64, T> =
            loaded.into_iter().map(|item| (item.id(), item)).collect();
        items.extend(chunk.iter().filter_map(|id| loaded.remove(id)));
        taken += chunk.len();
    }
    Ok((items, taken))
}

impl From<sqlx::Error> for SearchError {
    fn from(error: sqlx::Error) -> Self {
        if store::ran_too_long(&error) { Self::TooLong } else { Self::Storage(error) }
    }
}
