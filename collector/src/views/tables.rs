//! The views' tables. Their text is a copy of a record's content, and goes when that goes.

use std::collections::BTreeSet;

use super::actions::{self, Update};
use super::{GroupKey, round, usage};
use crate::sql;
use crate::store::{Change, Db, Expired, SessionRange, Sql, Tables};

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &["entities", "hook_runs", "messages", "tool_calls"],
    impersonal: &[
        "analysis_progress",
        "call_totals",
        "device_totals",
        "hook_totals",
        "links",
        "retired_device_totals",
        "session_settings",
        "session_summaries",
        "sightings",
        "usage_requests",
        "usage_totals",
    ],
    apply: |db, change| Box::pin(apply(db, change)),
};

async fn apply(db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::Expire(expired) => expire(db, expired).await?,
        Change::DropSessions(ids) => {
            let ids = Sql::in_ints(ids.to_vec());
            db.run(sql!("DELETE FROM session_summaries WHERE session_id ?", ids)).await?;
        }
        Change::Bridge { first_record, last_record } => {
            db.run(sql!(RETIRE_DEVICE_TOTALS, first_record, last_record)).await?;
        }
        Change::Rebuild(sessions) => clear(db, sessions).await?,
        Change::Erase(_) | Change::Merge { .. } | Change::Unmerge { .. } => {}
    }
    Ok(())
}

/// Calls and runs are worked out again from the records that they have left.
async fn expire(db: &mut Db, expired: &Expired) -> sqlx::Result<()> {
    let contents = Sql::in_ints(expired.contents.clone());
    let linked = sql!("SELECT session_id, subject FROM links WHERE record_id ?", contents.clone());
    let mut keys: BTreeSet<GroupKey> = db.all(linked).await?.into_iter().collect();
    keys.extend(&expired.subjects);

    let records = Sql::in_ints(expired.records.clone());
    db.run(sql!("DELETE FROM messages WHERE record_id ?", contents)).await?;
    db.run(sql!("DELETE FROM links WHERE record_id ?", records)).await?;
    usage::expire(db, expired).await?;
    round::refresh(db, &keys, Update::removing(&expired.contents)).await
}

/// Totals are no session's, and are counted again once all sessions are done.
async fn clear(db: &mut Db, sessions: SessionRange) -> sqlx::Result<()> {
    let items = sql!(
        "SELECT id FROM tool_calls WHERE ? UNION ALL SELECT -id FROM records WHERE ?",
        sessions.holds_row(),
        sessions.holds_row(),
    );
    actions::rows::remove(db, sql!("IN (?)", items)).await?;

    for statement in [
        "DELETE FROM tool_calls WHERE ?",
        "DELETE FROM hook_runs WHERE ?",
        "DELETE FROM messages WHERE record_id IN (SELECT id FROM records WHERE ?)",
        "DELETE FROM links WHERE ?",
        "DELETE FROM session_summaries WHERE ?",
    ] {
        db.run(sql!(statement, sessions.holds_row())).await?;
    }
    usage::remove(db, sessions.holds_row()).await
}

const RETIRE_DEVICE_TOTALS: &str = "
    INSERT INTO retired_device_totals AS known (device_id, last_batch_us, received, next_seq)
    SELECT device_id, MAX(received_us), SUM(seq_count), MAX(first_seq + seq_count)
    FROM batches WHERE first_record BETWEEN ? AND ? AND seq_count + 0 IS NOT NULL GROUP BY device_id
    ON CONFLICT (device_id) DO UPDATE SET
      last_batch_us = excluded.last_batch_us, received = known.received + excluded.received,
      next_seq = CASE WHEN excluded.next_seq > known.next_seq
                      THEN excluded.next_seq ELSE known.next_seq END";
