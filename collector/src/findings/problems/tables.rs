//! The tables of problems, their histories and their findings' changes of state.
//!
//! A problem goes with its last finding. A comment may quote any of them, so its text is content.

use super::history::{Event, NewEntry};
use crate::base::clock;
use crate::base::ids::TokenId;
use crate::log::cursor;
use crate::sql;
use crate::store::{Change, Db, ErasedPerson, Sql, Tables};
use crate::triage::State;

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &["problem_history"],
    impersonal: &["finding_changes", "problems"],
    apply: |db, change| Box::pin(apply(db, change)),
};

async fn apply(db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::Expire(expired) => {
            let contents = Sql::in_ints(expired.contents.clone());
            remove_comments(db, sql!("record_id ?", contents)).await?;
            let_go(db, sql!("record_id ?", Sql::in_ints(expired.records.clone()))).await?;
        }
        Change::Erase(person) => erase_comments(db, person).await?,
        Change::DropSessions(_)
        | Change::Bridge { .. }
        | Change::Merge { .. }
        | Change::Unmerge { .. }
        | Change::Rebuild(_) => {}
    }
    Ok(())
}

/// Removes what belongs to the findings that meet the condition, which are about to go.
async fn let_go(db: &mut Db, going: Sql) -> sqlx::Result<()> {
    let query = "SELECT DISTINCT problem_id FROM findings WHERE ? AND problem_id + 0 IS NOT NULL";
    let problems: Vec<i64> = db.column(sql!(query, going.clone())).await?;
    if problems.is_empty() {
        return Ok(());
    }

    // The follower must not add a finding to a problem that is found empty here.
    cursor::FINDINGS.lock(db).await?;
    let findings = sql!("SELECT id FROM findings WHERE ?", going.clone());
    db.run(sql!("DELETE FROM finding_changes WHERE finding_id IN (?)", findings)).await?;

    let emptied = sql!(
        "DELETE FROM problems WHERE id ? AND NOT EXISTS
           (SELECT 1 FROM findings WHERE problem_id = problems.id AND NOT (?)) RETURNING id",
        Sql::in_ints(problems),
        going,
    );
    let emptied: Vec<i64> = db.column(emptied).await?;
    db.run(sql!("DELETE FROM problem_history WHERE problem_id ?", Sql::in_ints(emptied))).await?;
    Ok(())
}

/// Those that the person wrote, that name them, or that may tell of a finding of theirs.
async fn erase_comments(db: &mut Db, person: &ErasedPerson) -> sqlx::Result<()> {
    let all = sql!("SELECT id, text FROM problem_history WHERE text IS NOT NULL");
    let all: Vec<(i64, String)> = db.all(all).await?;
    let naming = all.iter().filter(|(_, text)| person.names.occur_in(text)).map(|(id, _)| *id);

    let theirs = sql!(
        "(id ? OR actor_id IN (SELECT id FROM tokens WHERE person_id = ?)
          OR EXISTS (SELECT 1 FROM findings x JOIN sessions s ON s.id = x.session_id
                     WHERE x.problem_id = problem_history.problem_id AND s.person_id = ?
                       AND x.time_us <= problem_history.time_us))",
        Sql::in_ints(naming),
        person.id,
        person.id,
    );
    remove_comments(db, theirs).await
}

/// The entry stays, and says that there was a comment.
async fn remove_comments(db: &mut Db, which: Sql) -> sqlx::Result<()> {
    let update = "UPDATE problem_history SET text = NULL WHERE text IS NOT NULL AND ?";
    db.run(sql!(update, which)).await.map(drop)
}

/// Adds the problem that this finding is the first of.
pub(super) async fn add_problem(db: &mut Db, fingerprint: &str, first: i64) -> sqlx::Result<i64> {
    let insert = "INSERT INTO problems (fingerprint, rule, kind, severity)
                  SELECT ?, rule, kind, severity FROM findings WHERE id = ? RETURNING id";
    db.value(sql!(insert, fingerprint, first)).await
}

pub(super) async fn add_findings(db: &mut Db, problem_id: i64, ids: Vec<i64>) -> sqlx::Result<()> {
    let update = "UPDATE findings SET problem_id = ? WHERE id ?";
    db.run(sql!(update, problem_id, Sql::in_ints(ids))).await.map(drop)
}

pub(super) async fn assign(db: &mut Db, problem_id: i64, to: Option<TokenId>) -> sqlx::Result<()> {
    db.run(sql!("UPDATE problems SET assignee_id = ? WHERE id = ?", to, problem_id)).await.map(drop)
}

/// Points the problem at the latest resolution that one of its findings still has.
pub(super) async fn update_resolution(db: &mut Db, problem_id: i64) -> sqlx::Result<()> {
    let update = "UPDATE problems SET resolution_id = (SELECT MAX(entry_id) FROM findings
                    WHERE problem_id = problems.id AND state = ?) WHERE id = ?";
    db.run(sql!(update, State::Resolved.as_str(), problem_id)).await.map(drop)
}

pub(super) async fn add_entry(db: &mut Db, entry: NewEntry<'_>) -> sqlx::Result<i64> {
    db.value(sql!(
        "INSERT INTO problem_history
           (problem_id, time_us, event, actor_id, assignee_id, findings, record_id, text)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        entry.problem_id,
        clock::now_us(),
        entry.event.as_str(),
        entry.actor_id,
        entry.assignee_id,
        entry.findings as i64,
        entry.record_id,
        entry.text,
    ))
    .await
}

/// Gives findings the state that the event leads to. Undoing `entry_id` takes them back.
pub(super) async fn move_findings(
    db: &mut Db,
    ids: &[i64],
    event: Event,
    entry_id: Option<i64>,
) -> sqlx::Result<()> {
    let changes = match event.state() {
        // A verdict that is only corrected is undone together with the first.
        Some(state) => sql!(
            "earlier_state = CASE WHEN state = ? THEN earlier_state ELSE state END,
             state = ?, entry_id = ?",
            state.as_str(),
            state.as_str(),
            entry_id,
        ),
        None => sql!(
            "state = COALESCE(earlier_state, ?), earlier_state = NULL, entry_id = NULL",
            State::Open.as_str(),
        ),
    };
    let ids = Sql::in_ints(ids.iter().copied());
    db.run(sql!("UPDATE findings SET ? WHERE id ?", changes, ids)).await.map(drop)
}

/// Notes the findings' present states for the exports, at their records or at `position` if that
/// is later. Without an actor, this is the state that they begin in.
pub(super) async fn note_states(
    db: &mut Db,
    ids: &[i64],
    position: i64,
    actor_id: Option<TokenId>,
) -> sqlx::Result<()> {
    let insert = sql!(
        "INSERT INTO finding_changes
           (finding_id, position, time_us, is_first, state, resolution, actor_id)
         SELECT x.id, CASE WHEN x.record_id > ? THEN x.record_id ELSE ? END, ?, ?, x.state, ?, ?
         FROM findings x WHERE x.id ? ORDER BY x.id",
        position,
        position,
        clock::now_us(),
        actor_id.is_none(),
        sql!(crate::findings::list::RESOLUTION),
        actor_id,
        Sql::in_ints(ids.iter().copied()),
    );
    db.run(insert).await.map(drop)
}
