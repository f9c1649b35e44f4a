//! Analyses the records that an earlier release has stored, newest first, beside all other work.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::{Analysed, Update, rows};
use crate::log::{Entry, cursor};
use crate::sql;
use crate::store::{Db, Store};
use crate::views::{GroupKey, links, round, waits};
use crate::worker::{AtShutdown, Job, LogRange, Schedule, Step, Workers, set_aside};

/// No record up to this one is sure to have been analysed, and so no call with such an id.
pub const BACKLOG_END: &str = "(SELECT backlog_end FROM analysis_progress)";

const RECORDS_AT_ONCE: i64 = 1_000;
const LOOK_EVERY: Duration = Duration::from_secs(30);

pub async fn has_backlog(db: &mut Db) -> sqlx::Result<bool> {
    Ok(end(db).await? > 0)
}

async fn end(db: &mut Db) -> sqlx::Result<i64> {
    db.value(sql!("SELECT backlog_end FROM analysis_progress")).await
}

pub fn start(store: &Store, workers: &Workers) {
    let schedule = Schedule::every(LOOK_EVERY).at_shutdown(AtShutdown::DropStep);
    workers.spawn("backlog", schedule, Backlog(store.clone()));
}

struct Backlog(Store);

impl Job for Backlog {
    async fn step(&mut self) -> anyhow::Result<Step> {
        let store = &self.0;
        let Some(range) = next_range(store).await? else { return Ok(Step::Idle) };
        let analysed = Analysed::of_range(store, range).await?;

        let mut db = store.write().await?;
        let position = cursor::VIEWS.lock(&mut db).await?;
        let locked = Instant::now();
        if rows::shorten_backlog(&mut db, range.end, range.start).await? {
            take_in(&mut db, range, position, analysed).await?;
        }
        db.commit().await?;

        // What agents send now comes first.
        tokio::time::sleep(locked.elapsed()).await;
        Ok(Step::More)
    }
}

async fn next_range(store: &Store) -> sqlx::Result<Option<LogRange>> {
    let mut db = store.read().await?;
    let end = end(&mut db).await?;
    if end == 0 {
        return Ok(None);
    }

    let before = "SELECT id FROM records WHERE id <= ? ORDER BY id DESC LIMIT 1 OFFSET ?";
    let before: Option<(i64,)> = db.optional(sql!(before, end, RECORDS_AT_ONCE)).await?;
    Ok(Some(LogRange { start: before.map_or(0, |(id,)| id), end }))
}

/// `position` is that of the views, whose cursor the caller has locked.
async fn take_in(
    db: &mut Db,
    range: LogRange,
    position: i64,
    analysed: Analysed,
) -> sqlx::Result<()> {
    let set_aside = set_aside::ids(db, cursor::VIEWS.0).await?;
    let mut entries = Entry::select(db, sql!("records r WHERE ?", range.holds("r.id"))).await?;
    entries.retain(|entry| !set_aside.contains(&entry.id));

    // Earlier releases tied no request for permission to its call.
    let requests = Vec::from_iter(entries.iter().filter(|entry| waits::is_request(entry)).cloned());
    links::update(db, &requests, position, &set_aside).await?;

    let linked = sql!("SELECT session_id, subject FROM links WHERE ?", range.holds("record_id"));
    let mut keys: BTreeSet<GroupKey> = db.all(linked).await?.into_iter().collect();
    keys.extend(entries.iter().filter_map(|entry| entry.session_id.zip(entry.subject)));

    round::refresh(db, &keys, Update::adding(&entries, analysed).redoing()).await
}
