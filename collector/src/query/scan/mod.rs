//! A search that has to read its items to know whether they match.
//!
//! It goes through the list in its order, a chunk at a time. SQL picks the items that could match,
//! their records are read on every core, and SQL then judges the whole filter with what was found.
//! Every statement has a transaction of its own, and all work stops when the future is dropped.

mod chunks;
mod needle;
mod reader;
mod record;
mod trials;

use std::time::Instant;

pub(super) use chunks::Scan;
pub(super) use reader::each_content;

use super::filter::Target;
use super::{Item, ItemPage, MAX_LIMIT, Search, SearchError, TIME_LIMIT};
use crate::store::Store;

/// The most items of a feature's list that one page loads.
const MAX_LOADED: i64 = 10_000;

/// Counts of items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub searched: i64,
    pub matched: i64,
    pub cut: i64,
    pub withheld: i64,
    pub expired: i64,
    pub unreadable: i64,
    /// They would match, or not, by what a rule decides, and we cannot tell.
    pub undecided: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// From the start of the search, over all its pages.
    pub tally: Tally,
    /// The time of the last item that was read, unless the scan has come to the end.
    pub reached_us: Option<i64>,
    /// It has gone on as long as it may, without filling the page.
    pub paused: bool,
}

impl Search {
    pub(super) async fn scan_page<T: Item>(
        &self,
        store: &Store,
    ) -> Result<ItemPage<T>, SearchError> {
        let (limit, started) = (self.limit.clamp(1, MAX_LIMIT), Instant::now());
        let mut scan = Scan::start::<T>(store, self);
        let (mut hits, mut last, mut read) = (Vec::new(), self.cursor, 0);

        let has_ended = 'scan: loop {
            for (place, matches) in scan.next_chunk::<T>().await? {
                if matches && hits.len() == limit {
                    break 'scan false;
                }
                hits.extend(matches.then_some(place));
                last = Some(place);
                read += 1;
            }
            let has_loaded_enough = matches!(T::TARGET, Target::Declared(_)) && read >= MAX_LOADED;
            let is_spent = has_loaded_enough || started.elapsed() >= self.scan_time;
            if scan.has_ended() || hits.len() == limit || is_spent {
                break scan.has_ended();
            }
        };
        drop(scan);

        let mut db = store.snapshot(Some(TIME_LIMIT)).await?;
        let (items, taken) = self.load(&mut db, &hits).await?;
        let is_short = taken < hits.len();
        let last = if is_short { Some(hits[taken - 1]) } else { last };
        let next_cursor = last.filter(|_| is_short || !has_ended);

        let progress = Progress {
            tally: last.map(|place| place.tally).unwrap_or_default(),
            reached_us: next_cursor.map(|place| place.time_us),
            paused: !has_ended && !is_short && hits.len() < limit,
        };
        Ok(ItemPage { items, next_cursor, scan: Some(progress) })
    }
}
