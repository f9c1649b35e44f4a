//! What people do to problems. Each action commits together with its entry in the audit log.

use hooktrail_core::words;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::history::{Event, NewEntry};
use super::tables;
use crate::base::ids::TokenId;
use crate::base::{Error, clock, text};
use crate::findings::list::FindingItem;
use crate::identity::{Caller, Role, people};
use crate::log::{self, Audit, AuditAction, Head, cursor};
use crate::query::Item;
use crate::sql;
use crate::store::{Db, Sql, Store};
use crate::triage::State;

const MAX_PROBLEMS: usize = 200;
const MAX_TEXT_CHARACTERS: usize = 4_000;
const MAX_COMMENTS: i64 = 500;
/// An entry of the audit log lists so many findings. An export sends their changes together.
const FINDINGS_PER_ENTRY: usize = 1_000;
/// In place of an assignee's or owner's name, this is whoever asks.
const ME: &str = "me";

words! {
    pub enum Action {
        Acknowledge = "acknowledge",
        ResolveTrue = "resolve-true",
        ResolveFalse = "resolve-false",
        Undo = "undo",
        Assign = "assign",
    }
}

/// One action on some problems. It is done to all of them or to none.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ProblemOrder")]
pub struct Order {
    pub ids: Vec<i64>,
    pub action: Action,
    /// For `assign`: an analyst's or admin's name, `me`, or nothing for nobody.
    pub assignee: Option<String>,
    /// It is added to each problem.
    pub comment: Option<String>,
}

/// A transaction in which somebody changes findings.
pub struct Triaging<'a> {
    pub db: Db,
    caller: &'a Caller,
}

pub async fn triage(store: &Store, caller: &Caller, mut order: Order) -> Result<(), Error> {
    order.ids.sort_unstable();
    order.ids.dedup();
    if !(1..=MAX_PROBLEMS).contains(&order.ids.len()) {
        return Err(Error::Refused(format!("choose 1 to {MAX_PROBLEMS} problems")));
    }
    let comment = text::filled(order.comment.as_deref());
    let comment = comment.map(|comment| checked_text("comment", comment)).transpose()?;

    let mut triaging = Triaging::begin(store, caller).await?;
    let known = sql!("SELECT id FROM problems WHERE id ?", Sql::in_ints(order.ids.clone()));
    let known: Vec<i64> = triaging.db.column(known).await?;
    if let Some(id) = order.ids.iter().find(|id| !known.contains(id)) {
        return Err(Error::Missing(format!("there is no problem {id}")));
    }
    let assignee_id = match (order.action, text::filled(order.assignee.as_deref())) {
        (Action::Assign, Some(name)) => Some(find_analyst(&mut triaging.db, caller, name).await?),
        _ => None,
    };

    for id in order.ids {
        match order.action {
            Action::Acknowledge => triaging.acknowledge(id).await?,
            Action::ResolveTrue => triaging.resolve(id, Event::TruePositive).await?,
            Action::ResolveFalse => triaging.resolve(id, Event::FalsePositive).await?,
            Action::Undo => triaging.undo(id).await?,
            Action::Assign => triaging.assign(id, assignee_id).await?,
        }
        if let Some(comment) = &comment {
            triaging.comment(id, comment).await?;
        }
    }
    Ok(triaging.db.commit().await?)
}

/// Whoever can see one of a problem's findings may comment on it.
pub(super) async fn comment(
    store: &Store,
    caller: &Caller,
    problem_id: i64,
    text: &str,
) -> Result<(), Error> {
    let text = checked_text("text", text)?;
    let mut triaging = Triaging::begin(store, caller).await?;
    triaging.comment(problem_id, &text).await?;
    Ok(triaging.db.commit().await?)
}

/// Acknowledges one finding, and leaves the others of its problem as they are.
pub async fn acknowledge_finding(store: &Store, caller: &Caller, id: i64) -> Result<(), Error> {
    let mut triaging = Triaging::begin(store, caller).await?;
    let query = "SELECT problem_id, state FROM findings WHERE id = ? AND problem_id IS NOT NULL";
    let found: Option<(i64, String)> = triaging.db.optional(sql!(query, id)).await?;
    let (problem_id, state) = found.ok_or_else(Error::not_found)?;

    // Whoever only wants it off the list of open findings has that already.
    if [State::Open, State::Muted].iter().any(|unseen| unseen.as_str() == state) {
        let entry_id =
            triaging.add_entry(NewEntry::new(problem_id, Event::Acknowledged, 1)).await?;
        tables::move_findings(&mut triaging.db, &[id], Event::Acknowledged, Some(entry_id)).await?;

        let details = json!({"id": id, "problem_id": problem_id});
        triaging.audit(AuditAction::FindingAcknowledged, details).await?;
        triaging.note_states(&[id]).await?;
    }
    Ok(triaging.db.commit().await?)
}

/// The analyst or admin of this name. An account comes before a token, and a newer before an older.
pub async fn find_analyst(db: &mut Db, caller: &Caller, name: &str) -> Result<TokenId, Error> {
    if name == ME || name == caller.name {
        return Ok(caller.token_id);
    }

    let query = sql!(
        "SELECT id FROM tokens WHERE (name = ? OR person_id = ?) AND ?
         ORDER BY id IN (SELECT token_id FROM accounts) DESC, id DESC LIMIT 1",
        name,
        people::find(db, name).await?,
        may_triage(),
    );
    let found = db.column(query).await?.pop();
    found.ok_or_else(|| Error::Refused(format!("no analyst or admin is called {name:?}")))
}

/// The condition on `tokens` for those who can be given a problem.
pub(super) fn may_triage() -> Sql {
    sql!(
        "role ? AND revoked_us IS NULL AND (expires_us IS NULL OR expires_us > ?)",
        Sql::in_texts(Role::TRIAGERS.iter().map(|role| role.as_str())),
        clock::now_us(),
    )
}

/// What a person wrote, as it is stored.
pub fn checked_text(field: &str, written: &str) -> Result<String, Error> {
    let text = written.trim().replace("\r\n", "\n");
    if !(1..=MAX_TEXT_CHARACTERS).contains(&text.chars().count()) {
        let expected = format!("{field}: expected 1 to {MAX_TEXT_CHARACTERS} characters");
        return Err(Error::Refused(expected));
    }
    Ok(text)
}

impl<'a> Triaging<'a> {
    /// It takes the chain's lock before that of the findings, as retention does.
    pub async fn begin(store: &Store, caller: &'a Caller) -> sqlx::Result<Self> {
        let mut db = log::begin_change(store).await?;
        cursor::FINDINGS.lock(&mut db).await?;
        Ok(Self { db, caller })
    }

    async fn acknowledge(&mut self, problem_id: i64) -> sqlx::Result<()> {
        let open = self.findings(problem_id, in_states(&[State::Open])).await?;
        self.change(problem_id, Event::Acknowledged, &open).await
    }

    async fn resolve(&mut self, problem_id: i64, verdict: Event) -> sqlx::Result<()> {
        let unsettled = in_states(&[State::Open, State::Acknowledged, State::Muted]);

        // With nothing new to judge, another verdict corrects the last one.
        let corrected = sql!(
            "entry_id = (SELECT e.id FROM problems pr JOIN problem_history e
                           ON e.id = pr.resolution_id WHERE pr.id = ? AND e.event <> ?)
             AND NOT EXISTS (SELECT 1 FROM findings WHERE problem_id = ? AND ?)",
            problem_id,
            verdict.as_str(),
            problem_id,
            unsettled,
        );
        let which = sql!("state <> ? OR ?", State::Resolved.as_str(), corrected);
        let findings = self.findings(problem_id, which).await?;
        self.change(problem_id, verdict, &findings).await?;
        tables::update_resolution(&mut self.db, problem_id).await
    }

    /// Takes back the latest change of state. After the last, it opens what is set aside.
    async fn undo(&mut self, problem_id: i64) -> sqlx::Result<()> {
        let latest = "entry_id = (SELECT MAX(entry_id) FROM findings WHERE problem_id = ?)";
        let mut findings = self.findings(problem_id, sql!(latest, problem_id)).await?;
        if findings.is_empty() {
            let set_aside = in_states(&[State::Acknowledged, State::Excepted]);
            findings = self.findings(problem_id, set_aside).await?;
        }

        self.change(problem_id, Event::Undone, &findings).await?;
        tables::update_resolution(&mut self.db, problem_id).await
    }

    async fn assign(&mut self, problem_id: i64, assignee_id: Option<TokenId>) -> sqlx::Result<()> {
        let present = sql!("SELECT assignee_id FROM problems WHERE id = ?", problem_id);
        if self.db.value::<Option<TokenId>>(present).await? == assignee_id {
            return Ok(());
        }

        tables::assign(&mut self.db, problem_id, assignee_id).await?;
        let entry = NewEntry { assignee_id, ..NewEntry::new(problem_id, Event::Assigned, 0) };
        self.add_entry(entry).await?;
        let details = json!({"problem_id": problem_id, "token_id": assignee_id});
        self.audit(AuditAction::ProblemAssigned, details).await
    }

    /// The audit log gets no copy of the text, which could then outlive the content it is about.
    async fn comment(&mut self, problem_id: i64, text: &str) -> Result<(), Error> {
        let latest = sql!(
            "SELECT x.record_id FROM findings x WHERE x.problem_id = ? AND ?
             ORDER BY x.time_us DESC, x.id DESC LIMIT 1",
            problem_id,
            FindingItem::TARGET.within(self.caller.scope()),
        );
        let record_id = Some(self.db.column(latest).await?.pop().ok_or_else(Error::not_found)?);

        let written = sql!(
            "SELECT COUNT(*) FROM problem_history
             WHERE problem_id = ? AND actor_id = ? AND text IS NOT NULL",
            problem_id,
            self.caller.token_id,
        );
        if self.db.value::<i64>(written).await? >= MAX_COMMENTS {
            let why = format!("you have written {MAX_COMMENTS} comments on problem {problem_id}");
            return Err(Error::Conflict(why));
        }

        let entry = NewEntry::new(problem_id, Event::Commented, 0);
        let entry_id = self.add_entry(NewEntry { record_id, text: Some(text), ..entry }).await?;
        let details = json!({"problem_id": problem_id, "entry_id": entry_id});
        Ok(self.audit(AuditAction::ProblemCommented, details).await?)
    }

    /// The ids of the problem's findings `x` that meet the condition.
    pub async fn findings(&mut self, problem_id: i64, condition: Sql) -> sqlx::Result<Vec<i64>> {
        let query = "SELECT id FROM findings x WHERE problem_id = ? AND (?) ORDER BY id + 0";
        self.db.column(sql!(query, problem_id, condition)).await
    }

    /// With no findings to change, nothing has happened, and nothing is written.
    pub async fn change(&mut self, problem_id: i64, event: Event, ids: &[i64]) -> sqlx::Result<()> {
        let Some(action) = event.audit_action().filter(|_| !ids.is_empty()) else { return Ok(()) };
        let entry_id = self.add_entry(NewEntry::new(problem_id, event, ids.len())).await?;

        for ids in ids.chunks(FINDINGS_PER_ENTRY) {
            tables::move_findings(&mut self.db, ids, event, Some(entry_id)).await?;
            let details = json!({"problem_id": problem_id, "as": event, "findings": ids});
            self.audit(action, details).await?;
            self.note_states(ids).await?;
        }
        Ok(())
    }

    pub async fn audit(&mut self, action: AuditAction, details: Value) -> sqlx::Result<()> {
        Audit { action, actor: &self.caller.name, details }.append(&mut self.db).await
    }

    /// Exports send these with the entry of the audit log that was written last.
    async fn note_states(&mut self, ids: &[i64]) -> sqlx::Result<()> {
        let position = Head::read(&mut self.db).await?.last_record;
        tables::note_states(&mut self.db, ids, position, Some(self.caller.token_id)).await
    }

    async fn add_entry(&mut self, entry: NewEntry<'_>) -> sqlx::Result<i64> {
        let actor_id = Some(self.caller.token_id);
        tables::add_entry(&mut self.db, NewEntry { actor_id, ..entry }).await
    }
}

fn in_states(states: &[State]) -> Sql {
    sql!("state ?", Sql::in_texts(states.iter().map(|state| state.as_str())))
}
