//! What has happened to a problem, and what people have said of it.

use hooktrail_core::words;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::ids::TokenId;
use crate::identity::{Caller, Scope};
use crate::log::AuditAction;
use crate::query::{Time, as_time};
use crate::sql;
use crate::store::Db;
use crate::triage::State;

/// So many of a problem's latest entries are shown.
pub(super) const MAX_SHOWN: usize = 1_000;

words! {
    pub enum Event {
        Acknowledged = "acknowledged",
        TruePositive = "true-positive",
        FalsePositive = "false-positive",
        Excepted = "excepted",
        Undone = "undone",
        Assigned = "assigned",
        Commented = "commented",
        /// By an occurrence after its resolution.
        Reopened = "reopened",
        /// Occurrences from before its resolution arrived after it.
        LateUpload = "late-upload",
    }
}

impl Event {
    /// The state that it gives to findings, if that is the same for all.
    pub(super) fn state(self) -> Option<State> {
        match self {
            Self::Acknowledged => Some(State::Acknowledged),
            Self::TruePositive | Self::FalsePositive | Self::LateUpload => Some(State::Resolved),
            Self::Excepted => Some(State::Excepted),
            Self::Undone | Self::Assigned | Self::Commented | Self::Reopened => None,
        }
    }

    /// What the collector does by itself has none.
    pub(super) fn audit_action(self) -> Option<AuditAction> {
        match self {
            Self::Acknowledged => Some(AuditAction::ProblemAcknowledged),
            Self::TruePositive | Self::FalsePositive => Some(AuditAction::ProblemResolved),
            Self::Excepted => Some(AuditAction::ProblemExcepted),
            Self::Undone => Some(AuditAction::ProblemUndone),
            Self::Assigned => Some(AuditAction::ProblemAssigned),
            Self::Commented => Some(AuditAction::ProblemCommented),
            Self::Reopened | Self::LateUpload => None,
        }
    }
}

pub(super) struct NewEntry<'a> {
    pub problem_id: i64,
    pub event: Event,
    pub actor_id: Option<TokenId>,
    pub assignee_id: Option<TokenId>,
    pub findings: usize,
    /// The record whose content the text goes with.
    pub record_id: Option<i64>,
    pub text: Option<&'a str>,
}

impl NewEntry<'_> {
    pub fn new(problem_id: i64, event: Event, findings: usize) -> Self {
        Self {
            problem_id,
            event,
            actor_id: None,
            assignee_id: None,
            findings,
            record_id: None,
            text: None,
        }
    }
}

/// One entry of a problem's history.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
#[schemars(rename = "ProblemEntry")]
pub(super) struct Entry {
    id: i64,
    #[serde(rename = "time", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub time_us: i64,
    #[sqlx(try_from = "String")]
    pub event: Event,
    /// Missing for what the collector did by itself.
    pub actor: Option<String>,
    pub assignee: Option<String>,
    /// How many findings it is about.
    pub findings: i64,
    /// A comment, until retention or an erasure removes it.
    pub text: Option<String>,
}

impl Entry {
    /// Oldest first. A member gets only their own comments, since anything else may tell of others.
    pub async fn latest(db: &mut Db, caller: &Caller, problem_id: i64) -> sqlx::Result<Vec<Self>> {
        let visible = match caller.scope() {
            Scope::Everyone => sql!("TRUE"),
            Scope::Person(person_id) => {
                sql!("e.event = ? AND actor.person_id = ?", Event::Commented.as_str(), person_id)
            }
        };
        let query = sql!(
            "SELECT e.id, e.time_us, e.event, actor.name AS actor, assignee.name AS assignee,
                    e.findings, e.text
             FROM problem_history e LEFT JOIN tokens actor ON actor.id = e.actor_id
             LEFT JOIN tokens assignee ON assignee.id = e.assignee_id
             WHERE e.problem_id = ? AND ? ORDER BY e.id DESC LIMIT ?",
            problem_id,
            visible,
            MAX_SHOWN as i64,
        );
        let mut entries: Vec<Self> = db.all(query).await?;
        entries.reverse();
        Ok(entries)
    }
}
