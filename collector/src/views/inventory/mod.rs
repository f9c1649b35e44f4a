//! What configures each device's agents, how that has changed, and how each version of a hook runs.
//!
//! These views are the devices' present state, which the log no longer has once a report has
//! expired. So `rebuild` leaves them as they are, and only records that are new to the views reach
//! them.

mod changes;
mod hook_runs;
mod hook_versions;
mod items;
mod report;
pub mod tables;

pub use changes::{ChangeKind, ItemChange};
pub use items::GUARD;

use crate::log::{self, Entry, Kind};
use crate::store::Db;

/// So many reports are in memory at once.
const REPORTS_AT_ONCE: usize = 16;

/// Reports come first, since the runs in the same round may be of the hooks that they tell of.
pub(super) async fn take_in(db: &mut Db, fresh: &[Entry]) -> sqlx::Result<()> {
    let reports = Vec::from_iter(fresh.iter().filter(|entry| entry.kind == Kind::Inventory));
    for entries in reports.chunks(REPORTS_AT_ONCE) {
        let mut contents =
            log::contents(db, Vec::from_iter(entries.iter().map(|entry| entry.id))).await?;
        for entry in entries {
            let record = contents.remove(&entry.id);
            if let Some(report) = record.and_then(|record| report::Report::read(entry, record)) {
                report.apply(db).await?;
            }
        }
    }

    hook_runs::count(db, fresh).await
}
