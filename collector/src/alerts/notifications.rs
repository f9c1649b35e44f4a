//! What a browser shows on the desktop: the fresh alerts about the caller's own sessions. A role
//! that reads everybody's sessions gets no more than a member does.

use schemars::JsonSchema;
use serde::Serialize;

use super::history::Alert;
use super::{Alerts, Message, On};
use crate::base::clock::{self, MINUTE_US};
use crate::base::ids::PersonId;
use crate::identity::{Caller, people};
use crate::sql;
use crate::store::Db;
use crate::triage::State;
use crate::triage::context::Context;
use crate::web::is_on_loopback;

/// A laptop that wakes is not told of what was raised while it slept. This outlasts the minute
/// for which a browser may hold a hidden tab's timers back.
const FRESH_US: i64 = 2 * MINUTE_US;
/// Nor is it told of what its own backlog has raised on waking.
const LATE_US: i64 = 60 * MINUTE_US;
/// Of a burst, only the latest are shown, and the others are counted.
const MAX_AT_ONCE: usize = 5;
const MAX_COUNTED: i64 = 1_000;

const NO_RULES: &str = "This collector has no alert rule in force, so it raises nothing.";
const NO_PERSON: &str = "This sign-in belongs to no person, so no session is its own. An admin \
    gives your machine to you under Devices, and makes you a token or an account for that person \
    under Access.";
const NO_MACHINE: &str = "No machine has enrolled yet. Enrol yours, then switch them on.";

/// The alerts of the last two minutes about the caller's own sessions.
#[derive(Serialize, JsonSchema)]
pub(super) struct Notifications {
    /// Whose sessions those are.
    user: Option<String>,
    /// `user` only had the first machine to enrol, and may be a colleague of the caller.
    presumed: bool,
    /// Why none will come, in words.
    obstacle: Option<String>,
    /// Give it as `after` next time.
    latest: i64,
    /// The oldest first, and five at most. Their links are paths.
    items: Vec<Message>,
    /// How many earlier ones that leaves out, up to about a thousand.
    more: usize,
}

impl Notifications {
    /// Without `after`, it only says where the alerts stand.
    pub async fn read(alerts: &Alerts, caller: &Caller, after: Option<i64>) -> sqlx::Result<Self> {
        let db = &mut alerts.store.read().await?;
        // Alerts are raised under one lock, so none with a lower id can still appear.
        let latest = db.value(sql!("SELECT COALESCE(MAX(id), 0) FROM alerts")).await?;
        let mut found = Self {
            user: None,
            presumed: false,
            obstacle: None,
            latest,
            items: Vec::new(),
            more: 0,
        };

        if let Some(person_id) = caller.own_person(db).await? {
            found.user = Some(people::name(db, person_id).await?);
            found.presumed = caller.person_id.is_none()
                && (!is_on_loopback(&alerts.public_url) || has_others(db, person_id).await?);

            let ids = fresh(db, person_id, after.unwrap_or(latest), latest).await?;
            let (shown, earlier) = ids.split_at(ids.len().min(MAX_AT_ONCE));
            (found.items, found.more) = (messages(db, shown).await?, earlier.len());
        } else if !awaits_first_machine(db, caller).await? {
            found.obstacle = Some(NO_PERSON.to_owned());
        } else if !is_on_loopback(&alerts.public_url) {
            found.obstacle = Some(NO_MACHINE.to_owned());
        }
        if !alerts.rules.iter().any(|rule| rule.enabled) {
            found.obstacle = Some(NO_RULES.to_owned());
        }
        Ok(found)
    }
}

async fn has_others(db: &mut Db, person_id: PersonId) -> sqlx::Result<bool> {
    db.value(sql!("SELECT EXISTS (SELECT 1 FROM devices WHERE person_id <> ?)", person_id)).await
}

async fn awaits_first_machine(db: &mut Db, caller: &Caller) -> sqlx::Result<bool> {
    let none_yet = sql!("SELECT NOT EXISTS (SELECT 1 FROM devices)");
    Ok(caller.is_first_admin(db).await? && db.value::<bool>(none_yet).await?)
}

/// Their ids, the latest first.
async fn fresh(
    db: &mut Db,
    person_id: PersonId,
    after: i64,
    latest: i64,
) -> sqlx::Result<Vec<i64>> {
    if after >= latest {
        return Ok(Vec::new());
    }

    // A wait is told of however long its rule lets it last.
    let now_us = clock::now_us();
    let query = sql!(
        "SELECT x.id FROM alerts x LEFT JOIN sessions s ON s.id = x.session_id
           LEFT JOIN devices d ON d.id = x.device_id
         WHERE x.id > ? AND x.id <= ? AND x.raised_us > ? AND x.state = ? AND ?
           AND (x.time_us > ? OR x.kind = ? OR x.record_id IS NULL)
         ORDER BY x.id DESC LIMIT ?",
        after,
        latest,
        now_us - FRESH_US,
        State::Open.as_str(),
        Context::of_person(Some(person_id)),
        now_us - LATE_US,
        On::Waiting.as_str(),
        MAX_COUNTED,
    );
    db.column(query).await
}

async fn messages(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Message>> {
    let mut messages = Vec::new();
    for &id in ids.iter().rev() {
        let Some(alert) = Alert::by_id(db, id).await? else { continue };
        if !alert.is_answered(db, 1).await? {
            messages.push(Message::new(alert, "", true));
        }
    }
    Ok(messages)
}
