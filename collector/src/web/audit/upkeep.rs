//! Keeps the table of who saw which session, and the log, in step with each other.

use std::time::Duration;

use serde_json::{Value, json};

use super::sessions::SessionSet;
use super::{SESSION_KEYS, tables};
use crate::base::ids::SessionId;
use crate::log::{self, Audit, AuditAction};
use crate::sql;
use crate::store::{Db, Sql, Store, settings};
use crate::worker::{AtShutdown, Schedule, Step, Workers};

/// A live tail adds an entry to the log no more often than this.
const EVERY: Duration = Duration::from_secs(300);
/// It keeps an entry below 32 KiB, whichever sessions it lists.
const BLOCKS_AT_ONCE: i64 = 100;
const ENTRIES_AT_ONCE: i64 = 500;
const READ_TO: &str = "views_of_sessions_read_to";

pub fn start(store: &Store, workers: &Workers) {
    let schedule = Schedule::every(EVERY).at_shutdown(AtShutdown::StepOnceMore);
    let store = store.clone();
    workers.spawn("readers of sessions", schedule, move || step(store.clone()));
}

async fn step(store: Store) -> anyhow::Result<Step> {
    let has_chained = chain(&store).await?;
    let has_read = read_older_entries(&store).await?;
    Ok(if has_chained || has_read { Step::More } else { Step::Idle })
}

/// What a download or a live tail showed after its entry was written goes into the log too, where
/// nobody can take it out unnoticed. These entries name nobody, so an erasure leaves them.
async fn chain(store: &Store) -> sqlx::Result<bool> {
    let any = sql!("SELECT EXISTS (SELECT 1 FROM session_views WHERE NOT is_chained)");
    if !store.read().await?.value::<bool>(any).await? {
        return Ok(false);
    }

    let mut db = log::begin_change(store).await?;
    let rows = tables::take_unchained(&mut db, BLOCKS_AT_ONCE).await?;
    let is_full = rows.len() as i64 == BLOCKS_AT_ONCE;
    let entries = SessionSet::by_entry(rows).into_iter().map(|(record_id, sessions)| {
        let details = json!({"entry_id": record_id, SESSION_KEYS: sessions.to_string()});
        Audit { action: AuditAction::ContentSessionsSeen, actor: "collector", details }.into_batch()
    });
    log::append(&mut db, entries.collect()).await?;
    db.commit().await?;
    Ok(is_full)
}

/// Earlier releases logged only a view's address, which often names a session or a call.
async fn read_older_entries(store: &Store) -> sqlx::Result<bool> {
    let mut db = store.read().await?;
    let position = settings::get(&mut db, READ_TO).await?.and_then(|text| text.parse().ok());
    let query = sql!(
        "SELECT id FROM records WHERE kind = 'audit' AND id > ? AND event IN (?, ?)
         ORDER BY id LIMIT ?",
        position.unwrap_or(0_i64),
        AuditAction::ContentViewed.as_str(),
        AuditAction::ContentDownloaded.as_str(),
        ENTRIES_AT_ONCE,
    );
    let ids: Vec<i64> = db.column(query).await?;
    let Some(last) = ids.last() else { return Ok(false) };

    let mut seen = Vec::new();
    for (record_id, record) in log::contents(&mut db, ids.clone()).await? {
        seen.push((record_id, named_in(&mut db, &record.body["details"]).await?));
    }
    drop(db);

    let mut db = log::begin_change(store).await?;
    for (record_id, sessions) in &seen {
        tables::add_views(&mut db, *record_id, sessions, true).await?;
    }
    settings::set(&mut db, READ_TO, &last.to_string()).await?;
    db.commit().await?;
    Ok(ids.len() as i64 == ENTRIES_AT_ONCE)
}

async fn named_in(db: &mut Db, details: &Value) -> sqlx::Result<SessionSet> {
    let mut sessions = SessionSet::default();
    if details.get(SESSION_KEYS).is_some() {
        return Ok(sessions);
    }

    let path = details["path"].as_str().unwrap_or_default().trim_start_matches("/api/v1");
    let steps = Vec::from_iter(path.split('/').skip(1));
    let number = steps.get(1).and_then(|step| step.parse::<i64>().ok());
    let by_agents_id = |ids| sql!("SELECT id FROM sessions WHERE external_id ?", ids);

    let query = match (steps.as_slice(), number) {
        (["sessions", ..], Some(id)) => sql!("SELECT id FROM sessions WHERE id = ?", id),
        (["sessions", id, ..], None) => by_agents_id(Sql::in_texts([*id])),
        (["calls" | "tool-calls", _], Some(id)) => {
            sql!("SELECT session_id FROM tool_calls WHERE id = ?", id)
        }
        (["events" | "records", _], Some(id)) => {
            sql!("SELECT session_id FROM records WHERE id = ? AND session_id IS NOT NULL", id)
        }
        _ => {
            let filter = details["query"].as_str().unwrap_or_default();
            let terms = filter.split([' ', '=', '(', ')']);
            let ids = Vec::from_iter(terms.filter_map(|term| term.strip_prefix("session:")));
            if ids.is_empty() {
                return Ok(sessions);
            }
            by_agents_id(Sql::in_texts(ids))
        }
    };
    sessions.extend(db.column::<SessionId>(query).await?);
    Ok(sessions)
}
