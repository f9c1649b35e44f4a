//! The one way in which a finding comes to be.

use std::collections::HashMap;

use hooktrail_detection::Rule;

use super::{problems, tables};
use crate::base::ids::{PersonId, SessionId};
use crate::log::cursor;
use crate::store::{Db, Sql};
use crate::triage::{Mutes, Queue, State};
use crate::worker::Attempt;
use crate::{row, sql};

/// Where in the log something was seen.
#[derive(Clone, Copy, Debug, sqlx::FromRow)]
pub(super) struct Place {
    pub record_id: i64,
    pub time_us: i64,
    pub session_id: SessionId,
    /// Its call's or firing's, or else 0.
    pub subject: i64,
}

pub(super) struct NewFinding<'set> {
    pub rule: &'set Rule,
    pub place: Place,
    /// A session has one finding for each sign, name and this. It is 0 for what is found once a
    /// session.
    pub once_per: i64,
    /// Of an MCP server, a source of settings or a kind of secret. It may be empty.
    pub name: String,
}

/// Runs in the transaction that moves the findings' cursor.
///
/// No two of `findings` are the same, but one may have been found before, and is then left as it
/// is. The match of a silent rule is stored hidden, and nothing else may come of it.
pub(super) async fn raise(
    db: &mut Db,
    findings: &[NewFinding<'_>],
    attempt: &Attempt,
) -> sqlx::Result<()> {
    if findings.is_empty() {
        return Ok(());
    }

    let mutes = Mutes::load(db, Queue::Findings).await?;
    let sessions = Sql::in_ints(findings.iter().map(|finding| finding.place.session_id.0));
    let people = db.all(sql!("SELECT id, person_id FROM sessions WHERE id ?", sessions)).await?;
    let people: HashMap<SessionId, Option<PersonId>> = people.into_iter().collect();

    let mut insert = tables::new_findings();
    for NewFinding { rule, place, once_per, name } in findings {
        let person_id = people.get(&place.session_id).copied().flatten();
        let is_muted = mutes.covering(rule.kind.as_str(), person_id, rule.level).is_some();
        let state = if is_muted { State::Muted } else { State::Open };

        insert.push(row![
            place.time_us,
            place.record_id,
            place.session_id,
            place.subject,
            *once_per,
            rule.kind.as_str(),
            &rule.sign,
            name,
            rule.level.as_str(),
            rule.is_silent,
            state.as_str(),
            &rule.id,
        ]);
    }
    insert.run(db).await?;

    // Exports keep behind the cursor, and may be past the record that a finding is placed at.
    let passed = if attempt.retry { cursor::FINDINGS.lock(db).await? } else { attempt.range.start };
    problems::group_new(db, passed + 1).await
}
