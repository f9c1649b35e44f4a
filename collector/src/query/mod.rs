//! Lists of events, calls, runs and sessions, for pages, the API, the command line and exports.
//!
//! A search keeps to its scope, is stopped at [`TIME_LIMIT`], and holds a bounded amount of memory:
//! a page of large items comes back short, with a cursor for the rest.

mod cursor;
mod download;
pub mod filter;
mod items;
pub mod terminal;

use std::collections::HashMap;
use std::time::Duration;

pub use cursor::Cursor;
pub use download::{Format, download, json_line, write_pages};
pub use items::{CallItem, EventItem, Item, Origin, RecordItem, RunItem, SessionItem, as_time};

use crate::base::clock;
use crate::identity::Scope;
use crate::query::filter::{Filter, FilterError, Target};
use crate::sql;
use crate::store::{self, Db, Sql, Store};

pub const TIME_LIMIT: Duration = Duration::from_secs(10);
pub const DEFAULT_LIMIT: usize = 100;
pub const MAX_LIMIT: usize = 1_000;
/// A page ends once its items' texts come to this.
const PAGE_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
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
    pub cursor: Option<Cursor>,
    pub order: Order,
    /// A further condition over the target's tables.
    pub also: Option<Sql>,
    /// What relative times count back from. It stays the same from page to page of a download.
    pub now_us: i64,
}

#[derive(Debug, serde::Serialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<Cursor>,
}

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error(transparent)]
    Filter(#[from] FilterError),
    #[error("the search ran too long and was stopped; narrow its time range or filter")]
    TooLong,
    #[error(transparent)]
    Storage(sqlx::Error),
}

impl Search {
    pub fn new(filter: Filter, scope: Scope) -> Self {
        let (limit, order, now_us) = (DEFAULT_LIMIT, Order::Newest, clock::now_us());
        Self { filter, scope, limit, cursor: None, order, also: None, now_us }
    }

    /// The items of one session, by its [`Origin::session_key`], oldest first.
    pub fn in_session(session_key: i64, scope: Scope) -> Self {
        let also = Some(sql!("s.id = ?", session_key));
        Self { limit: MAX_LIMIT, order: Order::Oldest, also, ..Self::new(Filter::default(), scope) }
    }

    /// `FROM … WHERE …` for all that matches, whatever the cursor. For counts and charts.
    pub fn matching(&self, target: Target) -> Result<Sql, FilterError> {
        Ok(sql!(
            "FROM ? WHERE ? AND ? AND (?)",
            target.tables(),
            self.filter.condition(target, self.now_us)?,
            target.within(self.scope),
            self.also.clone().unwrap_or(sql!("TRUE")),
        ))
    }

    pub async fn page<T: Item>(&self, store: &Store) -> Result<Page<T>, SearchError> {
        self.page_in(&mut store.snapshot(Some(TIME_LIMIT)).await?).await
    }

    /// For a caller that reads other things from the same snapshot.
    pub async fn page_in<T: Item>(&self, db: &mut Db) -> Result<Page<T>, SearchError> {
        let limit = self.limit.clamp(1, MAX_LIMIT);
        let query = Cursor::select(T::TARGET, self, self.matching(T::TARGET)?, limit + 1);
        let places: Vec<Cursor> = db.all(query).await?;
        let ids: Vec<i64> = places.iter().take(limit).map(|place| place.id).collect();
        let (items, taken) = load_some(db, &ids).await?;
        Ok(Page { items, next_cursor: (taken < places.len()).then(|| places[taken - 1]) })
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
    for chunk in ids.chunks(T::LOADED_AT_ONCE) {
        if bytes >= PAGE_BYTES {
            break;
        }
        let loaded = T::load(db, chunk).await?;
        bytes += loaded.iter().map(T::text_bytes).sum::<usize>();
        let mut loaded: HashMap<i64, T> = loaded.into_iter().map(|it| (it.id(), it)).collect();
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
