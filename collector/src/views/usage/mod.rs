//! Tokens, each counted once, and what a session ran under at each moment.
//!
//! A request counts with the largest numbers that any copy of it has, in the session that reported
//! it first. A thread counts by its transcript or by its telemetry, and never by both.

mod ledger;
mod requests;
pub mod settings;
mod totals;

use crate::log::Entry;
use crate::sql;
use crate::store::{Db, Expired, Sql};
use ledger::Ledger;

pub use totals::CONTEXT_SIZES;

pub(super) async fn take_in(db: &mut Db, fresh: &[Entry]) -> sqlx::Result<()> {
    settings::take_in(db, fresh).await?;

    let reports = Vec::from_iter(fresh.iter().flat_map(requests::reports_in));
    if reports.is_empty() {
        return Ok(());
    }
    let mut ledger = Ledger::load(db, &reports).await?;
    reports.iter().for_each(|report| ledger.enter(report));
    ledger.save(db).await
}

/// A total goes with the last record that it counts.
pub(super) async fn expire(db: &mut Db, expired: &Expired) -> sqlx::Result<()> {
    if expired.records.is_empty() {
        return Ok(());
    }
    let gone = sql!(
        "session_id ? AND record_id ?",
        Sql::in_ints(expired.sessions.clone()),
        Sql::in_ints(expired.records.clone()),
    );
    remove(db, gone).await
}

/// `gone` is a condition on `session_id` and `record_id`.
pub(super) async fn remove(db: &mut Db, gone: Sql) -> sqlx::Result<()> {
    db.run(sql!("DELETE FROM session_settings WHERE ?", gone.clone())).await?;

    let ids = sql!("SELECT id FROM usage_totals WHERE ?", gone.clone());
    db.run(sql!("DELETE FROM usage_requests WHERE total_id IN (?)", ids)).await?;
    let threads =
        db.column(sql!("DELETE FROM usage_totals WHERE ? RETURNING thread", gone)).await?;
    totals::Totals::load(db, threads).await?.save(db).await
}

/// Whether the agent has worked in this session, and no source has told of its tokens.
pub fn is_missing_in(session: Sql) -> Sql {
    sql!(
        "EXISTS (SELECT 1 FROM session_summaries worked
                 WHERE worked.session_id = ? AND worked.prompts + worked.calls > 0
                   AND NOT EXISTS (SELECT 1 FROM usage_totals used
                                   WHERE used.session_id = worked.session_id))",
        session,
    )
}
