//! Lets tests make a record panic, stall or kill a follower, which no real one is known to do.
//!
//! It works only in a debug build that has `HOOKTRAIL_TEST_FAULTS` set. There, a call of the tool
//! `fault:FOLLOWER:KIND` has that effect, and the time limits are shorter.

use std::hint::black_box;
use std::time::Duration;

use super::Attempt;
use crate::sql;
use crate::store::Store;

fn enabled() -> bool {
    cfg!(debug_assertions) && std::env::var_os("HOOKTRAIL_TEST_FAULTS").is_some()
}

pub(super) fn shorten(limit: Duration) -> Duration {
    if enabled() { limit / 5 } else { limit }
}

pub(super) async fn inject(store: &Store, attempt: &Attempt) -> sqlx::Result<()> {
    if !enabled() {
        return Ok(());
    }
    let tools = sql!(
        "SELECT tool FROM records WHERE ? AND tool LIKE ?
           AND (? OR id NOT IN (SELECT record_id FROM set_aside WHERE follower = ?)) ORDER BY id",
        attempt.range.holds("id"),
        format!("fault:{}:%", attempt.follower),
        attempt.retry,
        &attempt.follower,
    );
    let tool: Option<(String,)> = store.read().await?.optional(tools).await?;

    match tool.as_ref().and_then(|(tool,)| tool.rsplit(':').next()) {
        Some("panic") => panic!("a test asked for it"),
        Some("abort") => std::process::abort(),
        Some("spin") => loop {
            std::hint::spin_loop();
        },
        Some("memory") => {
            black_box(vec![0_u8; 1 << 30]);
            // The collector has no limit of its own, so this stands in for the kernel.
            if !attempt.rehearsal {
                std::process::abort();
            }
            Ok(())
        }
        _ => Ok(()),
    }
}
