//! What a database shows of a config that it was never asked to remember.

use super::Policy;
use super::memory::{Memory, Section};
use crate::log::{self, cursor};
use crate::proof::Action;
use crate::sql;
use crate::store::{Db, settings};

/// How many of the latest records are looked at for signs of a capture level.
const LATEST_RECORDS: i64 = 500;
/// A whole JSON string. Text that only mentions the marker has its quotes escaped.
const WITHHELD: &str = "\"[withheld: policy]\"";

pub(super) async fn read(db: &mut Db) -> sqlx::Result<Memory> {
    let mut memory = Memory::default();
    read_lifetimes(db, &mut memory).await?;
    memory.protect_if(Section::Capture, shows_a_capture_level(db).await?);

    // The default rules have a cursor too, and need no config.
    let has_alerts = cursor::ALERTS.read(db).await?.is_some();
    if has_alerts && settings::get(db, cursor::DEFAULT_ALERTS_ALONE).await?.is_none() {
        memory.present.insert(Section::Alert);
    }
    if db.value(sql!("SELECT EXISTS (SELECT 1 FROM exports)")).await? {
        memory.present.insert(Section::Export);
    }
    Ok(memory)
}

/// Each run of retention has logged its rules whenever they changed.
async fn read_lifetimes(db: &mut Db, memory: &mut Memory) -> sqlx::Result<()> {
    let latest = sql!(
        "SELECT MAX(record_id) FROM signed_entries WHERE action = ?",
        Action::PolicyChanged.as_str()
    );
    let Some(signed) = db.value::<Option<i64>>(latest).await? else { return Ok(()) };

    // The description is the record before the signed entry.
    let described = log::contents(db, [signed - 1]).await?.into_values().next();
    let Some(policy) = described.and_then(|record| Policy::described(&record.body["details"]))
    else {
        // The defaults would not have removed it.
        memory.protect_if(Section::Retention, true);
        return Ok(());
    };

    let defaults = Policy::new(&[], &super::Storage::default());
    if policy.describe()["rules"] != defaults.describe()["rules"] {
        memory.present.insert(Section::Retention);
    }
    if (policy.audit, policy.max_bytes) != (defaults.audit, defaults.max_bytes) {
        memory.present.insert(Section::Storage);
    }
    memory.protect_lifetimes(&policy);
    Ok(())
}

async fn shows_a_capture_level(db: &mut Db) -> sqlx::Result<bool> {
    let latest = sql!(
        "SELECT id FROM records WHERE kind = 'event' ORDER BY id DESC LIMIT ?",
        LATEST_RECORDS
    );

    // One at a time, since each may be a megabyte.
    for (id,) in db.all::<(i64,)>(latest).await? {
        let content = log::contents(db, [id]).await?;
        if content.values().any(|record| record.body.to_string().contains(WITHHELD)) {
            return Ok(true);
        }
    }
    Ok(false)
}
