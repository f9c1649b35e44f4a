//! Legal holds, which beat every rule, the cap on size and erasure.
//!
//! Every signed entry carries a digest of the holds in force. If the table differs from the last
//! one, nothing is removed.

use hooktrail_core::words;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use crate::proof::holds::{Hold, all, digest, signed};

use super::tables;
use crate::base::clock::{self, DAY_US};
use crate::base::ids::DeviceId;
use crate::base::{Error, text};
use crate::identity::{owners, people};
use crate::log::{self, Audit, AuditAction, Head, cursor};
use crate::proof::{Action, Signer, Signing};
use crate::sql;
use crate::store::{Db, Sql};

/// All the holds make one expression, which the engines limit.
const MAX_HOLDS: usize = 500;
const MAX_REASON_BYTES: usize = 1_000;

words! {
    pub enum HoldKind {
        Person = "person",
        Session = "session",
        Project = "project",
        Period = "period",
    }
}

/// This is a stored format.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Target {
    /// A record's device is covered by the chain, so the person's devices are held by number too.
    Person {
        alias: String,
        devices: Vec<DeviceId>,
    },
    Session(String),
    Project(String),
    Period {
        from_us: i64,
        until_us: i64,
    },
}

/// A new hold.
#[derive(Serialize)]
pub struct Placed {
    pub id: i64,
    /// How many it covers so far.
    pub sessions: i64,
}

/// Whether any of them holds the record `r`, of the session `s` and the batch `b`. Never null.
pub(super) fn condition(holds: &[Hold]) -> Sql {
    let each = holds.iter().map(|hold| match hold.target() {
        Some(Target::Person { alias, devices }) => sql!(
            "(? OR r.device_id ?)",
            people::goes_by(sql!("alias = ?", alias)),
            Sql::in_ints(devices),
        ),
        Some(Target::Session(id)) => sql!("s.external_id = ?", id),
        Some(Target::Project(name)) => sql!("s.project_folded = ?", text::fold(&name)),
        Some(Target::Period { from_us, until_us }) => {
            let within = sql!("BETWEEN ? AND ?", from_us, until_us - 1);
            sql!("(r.time_us ? OR b.received_us ?)", within.clone(), within)
        }
        // A newer version's kind of hold might cover anything.
        None => sql!("TRUE"),
    });
    sql!("COALESCE(?, FALSE)", Sql::join(each.chain([sql!("FALSE")]), " OR "))
}

impl Hold {
    fn target(&self) -> Option<Target> {
        serde_json::from_str(&self.target).ok()
    }

    /// Such as `person ana`.
    pub fn subject(&self) -> String {
        match self.target() {
            Some(Target::Person { alias, .. }) => format!("person {alias}"),
            Some(Target::Session(id)) => format!("session {id}"),
            Some(Target::Project(name)) => format!("project {name}"),
            Some(Target::Period { from_us, until_us }) => {
                format!("period {}..{}", clock::rfc3339(from_us), clock::rfc3339(until_us))
            }
            None => "everything".to_owned(),
        }
    }

    /// How many sessions it covers now. A newer version's kind of hold cannot be counted.
    pub(super) async fn count_sessions(&self, db: &mut Db) -> sqlx::Result<Option<i64>> {
        match self.target() {
            Some(target) => target.count_sessions(db).await.map(Some),
            None => Ok(None),
        }
    }

    /// Of the person whom it is on, if it is on one.
    pub(super) fn alias(&self) -> Option<String> {
        match self.target()? {
            Target::Person { alias, .. } => Some(alias),
            _ => None,
        }
    }
}

pub async fn place(
    signer: &Signer,
    (kind, name): (HoldKind, &str),
    reason: &str,
    actor: &str,
) -> Result<Placed, Error> {
    let reason = reason.trim();
    if reason.is_empty() || reason.len() > MAX_REASON_BYTES {
        return Err(Error::Refused(format!(
            "a hold needs a reason of 1 to {MAX_REASON_BYTES} bytes"
        )));
    }
    let target = Target::find(&mut signer.store.read().await?, kind, name.trim()).await?;
    let sessions = target.count_sessions(&mut signer.store.read().await?).await?;

    let (mut signing, holds) = begin(signer).await?;
    if holds.len() >= MAX_HOLDS {
        return Err(Error::Refused(format!("there can be at most {MAX_HOLDS} holds at a time")));
    }
    let id = Head::read(&mut signing.db).await?.last_record + 1;
    let hold =
        tables::add_hold(&mut signing.db, id, &json!(target).to_string(), reason, actor).await?;
    finish(signing, Action::HoldPlaced, &hold, actor).await?;
    Ok(Placed { id, sessions })
}

pub async fn release(signer: &Signer, id: i64, actor: &str) -> Result<(), Error> {
    let (mut signing, _) = begin(signer).await?;
    let hold = tables::remove_hold(&mut signing.db, id).await?;
    let hold = hold.ok_or_else(|| Error::Refused(format!("there is no hold {id}")))?;
    finish(signing, Action::HoldReleased, &hold, actor).await
}

/// A removal locks the same cursor, so it is either done by now or will see the change.
async fn begin(signer: &Signer) -> Result<(Signing<'_>, Vec<Hold>), Error> {
    let followed = signer.follow().await?;
    let mut db = signer.store.write().await?;
    cursor::VIEWS.lock(&mut db).await?;
    let mut signing = signer.begin(db, followed).await?;
    let holds = signed(&mut signing.db, &signing.in_force).await?;
    Ok((signing, holds))
}

/// The names go into an ordinary audit record, where an erasure can reach them.
async fn finish(
    mut signing: Signing<'_>,
    action: Action,
    hold: &Hold,
    actor: &str,
) -> Result<(), Error> {
    signing.in_force.holds = digest(&all(&mut signing.db).await?);
    signing.append(action, json!({"hold_id": hold.id})).await?;
    let details =
        json!({"hold_id": hold.id, "change": action, "on": hold.subject(), "reason": hold.reason});
    Audit { action: AuditAction::HoldDescribed, actor, details }.append(&mut signing.db).await?;
    Ok(signing.commit().await?)
}

impl Target {
    /// A mistyped name would hold nothing, so it is refused.
    async fn find(db: &mut Db, kind: HoldKind, name: &str) -> Result<Self, Error> {
        let unknown = || Error::Refused(format!("no {kind} is known as {name:?}"));
        let folded = text::fold(name);
        let first = |column: &'static str, condition: Sql| {
            sql!(
                "SELECT ? FROM sessions WHERE ? <> '' AND ? LIMIT 1",
                sql!(column),
                sql!(column),
                condition
            )
        };
        Ok(match kind {
            HoldKind::Person => {
                let id = people::find(db, name).await?.ok_or_else(unknown)?;
                Self::Person { alias: folded, devices: owners::machines_going_by(db, id).await? }
            }
            HoldKind::Session => {
                let query = first("external_id", sql!("external_id IN (?, ?)", name, folded));
                Self::Session(db.optional::<(String,)>(query).await?.ok_or_else(unknown)?.0)
            }
            HoldKind::Project => {
                let query = first("project", sql!("project_folded = ?", folded));
                Self::Project(db.optional::<(String,)>(query).await?.ok_or_else(unknown)?.0)
            }
            HoldKind::Period => Self::period(name).ok_or_else(|| {
                let example = "2026-01-01..2026-03-31";
                Error::Refused(format!("a period is two dates or times in order, as in {example}"))
            })?,
        })
    }

    /// Those of which it holds at least one record.
    async fn count_sessions(&self, db: &mut Db) -> sqlx::Result<i64> {
        let covered = match self {
            Self::Person { alias, devices } => sql!(
                "(? OR s.device_id ?)",
                people::goes_by(sql!("alias = ?", alias)),
                Sql::in_ints(devices.iter().copied()),
            ),
            Self::Session(id) => sql!("s.external_id = ?", id),
            Self::Project(name) => sql!("s.project_folded = ?", text::fold(name)),
            // Nothing is received before it happens, so no earlier record needs a look.
            Self::Period { from_us, until_us } => sql!(
                "s.id IN (SELECT session_id FROM records
                          WHERE id >= ? AND (id < ? OR time_us BETWEEN ? AND ?))",
                log::first_received_since(*from_us),
                log::first_received_since(*until_us),
                *from_us,
                *until_us - 1,
            ),
        };
        db.value(sql!("SELECT COUNT(*) FROM sessions s WHERE s.external_id <> '' AND ?", covered))
            .await
    }

    /// Dates are UTC, and both are held in full.
    fn period(text: &str) -> Option<Self> {
        let time = |text: &str, day_us| {
            let midnight = || Some(clock::parse_rfc3339(&format!("{text}T00:00:00Z"))? + day_us);
            clock::parse_rfc3339(text).or_else(midnight)
        };
        let (from, until) = text.split_once("..").unwrap_or((text, text));
        let (from_us, until_us) = (time(from.trim(), 0)?, time(until.trim(), DAY_US)?);
        (from_us < until_us).then_some(Self::Period { from_us, until_us })
    }
}
