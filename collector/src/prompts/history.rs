//! The prompts, and the calls that somebody or something objected to. Indexes find both.

use std::collections::BTreeMap;

use hooktrail_core::dialects::ToolKind;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::clock::SECOND_US;
use crate::base::ids::SessionId;
use crate::identity::Scope;
use crate::log::DecidedBy;
use crate::query::filter::Target;
use crate::query::{Search, SearchError, Time, as_time, milliseconds};
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::Outcome;

/// An approval that comes sooner was hardly read.
pub const RUBBER_STAMP_US: i64 = 2 * SECOND_US;
/// The latest are ranked.
const MAX_PROMPTS: i64 = 10_000;
/// Of the blocked calls, and again of the flagged ones. The latest are checked.
const MAX_OBJECTIONS: usize = 10_000;
const MENTION: &str =
    "c.id, c.time_us, c.session_id AS session_key, substr(c.summary, 1, 200) AS summary";

/// A call, for a link to it.
#[derive(Clone, Serialize, JsonSchema, sqlx::FromRow)]
#[schemars(rename = "MentionedCall")]
pub struct Mention {
    /// As in `/api/v1/tool-calls/{id}`.
    pub id: i64,
    #[serde(rename = "time", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub time_us: i64,
    /// The start of its command, path or URL.
    pub summary: Option<String>,
    /// As in `/api/v1/sessions/{id}`.
    #[schemars(with = "i64")]
    pub session_key: SessionId,
}

#[derive(sqlx::FromRow)]
pub struct Prompt {
    #[sqlx(flatten)]
    pub call: Mention,
    pub agent: String,
    pub tool: Option<String>,
    pub user: Option<String>,
    pub device_id: Option<i64>,
    pub project: Option<String>,
    pub wait_us: Option<i64>,
    #[sqlx(try_from = "String")]
    pub outcome: Outcome,
    pub ended_us: Option<i64>,
    /// No allow rule overrides that.
    pub hook_asked: bool,
}

/// Of all prompts that the search matches, whether or not they were ranked.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
#[schemars(rename = "PromptTotals")]
pub struct Totals {
    pub prompts: i64,
    /// The time that people took to answer.
    #[serde(rename = "lost_ms", serialize_with = "milliseconds")]
    #[schemars(with = "f64")]
    pub lost_us: i64,
    /// No source tells how long these took, so they add nothing to the time lost.
    pub untimed: i64,
    pub refused: i64,
    /// Approvals in under 2 s.
    pub rubber_stamps: i64,
}

#[derive(Clone, Serialize, JsonSchema, sqlx::FromRow)]
#[schemars(rename = "ObjectedCall")]
pub struct Objection {
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub call: Mention,
    /// A person said no.
    pub refused: bool,
    /// Anything else stopped it, such as a hook or a rule.
    pub blocked: bool,
    /// It has a finding.
    pub flagged: bool,
}

pub struct Objections {
    pub by_call: BTreeMap<i64, Objection>,
    /// Otherwise there are older ones in the range.
    pub are_all: bool,
}

impl Prompt {
    pub fn was_refused(&self) -> bool {
        self.outcome == Outcome::Blocked
    }

    /// One that nobody has answered is neither.
    pub fn was_approved(&self) -> bool {
        !self.was_refused() && (self.wait_us.is_some() || self.ended_us.is_some())
    }

    pub fn is_rubber_stamp(&self) -> bool {
        !self.was_refused() && self.wait_us.is_some_and(|wait_us| wait_us < RUBBER_STAMP_US)
    }
}

/// `FROM … WHERE …`. A question that the agent puts to the person asks for no permission.
fn asked(search: &Search) -> Result<Sql, SearchError> {
    Ok(sql!(
        "? AND c.asked_us IS NOT NULL AND NOT COALESCE(c.tool, '') ?",
        search.matching(Target::Calls)?,
        Sql::in_texts(ToolKind::Ask.names()),
    ))
}

/// The newest come first.
pub async fn prompts(db: &mut Db, search: &Search) -> Result<Vec<Prompt>, SearchError> {
    let query = sql!(
        r#"SELECT ?, s.agent, s.device_id, s.project, c.tool, c.wait_us, c.outcome, c.ended_us,
                  (SELECT name FROM people WHERE id = s.person_id) AS "user",
                  EXISTS (SELECT 1 FROM hook_runs h WHERE h.session_id = c.session_id
                          AND h.subject = c.subject AND h.verdict = 'ask') AS hook_asked
           ? ORDER BY c.time_us DESC, c.id DESC LIMIT ?"#,
        sql!(MENTION),
        asked(search)?,
        MAX_PROMPTS,
    );
    Ok(db.all(query).await?)
}

pub async fn totals(db: &mut Db, search: &Search) -> Result<Totals, SearchError> {
    let query = sql!(
        "SELECT COUNT(*) AS prompts, CAST(COALESCE(SUM(c.wait_us), 0) AS BIGINT) AS lost_us,
                COUNT(*) - COUNT(c.wait_us) AS untimed,
                COUNT(*) FILTER (WHERE c.outcome = 'blocked') AS refused,
                COUNT(*) FILTER (WHERE c.outcome <> 'blocked' AND c.wait_us < ?) AS rubber_stamps ?",
        RUBBER_STAMP_US,
        asked(search)?,
    );
    Ok(db.one(query).await?)
}

/// In all of the scope, since a rule does not keep to the filter that it was found with.
pub async fn objections(db: &mut Db, scope: Scope, since_us: i64) -> sqlx::Result<Objections> {
    let columns = sql!(
        "?, c.outcome = 'blocked' AND c.decided_by = ? AS refused,
         c.outcome = 'blocked' AND c.decided_by <> ? AS blocked",
        sql!(MENTION),
        DecidedBy::User.as_str(),
        DecidedBy::User.as_str(),
    );
    let (within, limit) = (Target::Calls.within(scope), MAX_OBJECTIONS as i64 + 1);
    let blocked = sql!(
        "SELECT ?, FALSE AS flagged FROM tool_calls c
         WHERE c.outcome = 'blocked' AND c.time_us >= ? AND ? ORDER BY c.time_us DESC LIMIT ?",
        columns.clone(),
        since_us,
        within.clone(),
        limit,
    );
    let flagged = sql!(
        "SELECT ?, TRUE AS flagged FROM findings x CROSS JOIN tool_calls c
         WHERE x.time_us >= ? AND NOT x.hidden AND c.session_id = x.session_id
           AND c.subject = x.subject AND ? ORDER BY x.time_us DESC LIMIT ?",
        columns,
        since_us,
        within,
        limit,
    );

    // A call that is in both is known better from the second.
    let mut objections = Objections { by_call: BTreeMap::new(), are_all: true };
    for query in [blocked, flagged] {
        let rows: Vec<Objection> = db.all(query).await?;
        objections.are_all &= rows.len() <= MAX_OBJECTIONS;
        objections.by_call.extend(rows.into_iter().map(|row| (row.call.id, row)));
    }
    Ok(objections)
}
