//! One call: what was tried, who decided, what came of it, and how we know.

use askama::Template;
use axum::extract::{Path, State};
use hooktrail_core::dialects;
use hooktrail_core::wire::Record;
use serde_json::Value;

use super::actions::Actions;
use super::content::{self, Input};
use super::diff::Diff;
use crate::activity::blocks::Retry;
use crate::activity::findings;
use crate::activity::not_analysed::NotAnalysed;
use crate::findings::Brief;
use crate::identity::Caller;
use crate::log::{self, Entry};
use crate::query::filter::Field;
use crate::query::{self, CallItem, RunItem, Search};
use crate::sql;
use crate::store::Db;
use crate::views::{Call, Outcome, Source};
use crate::web::Site;
use crate::web::{Link, Page, Shell, WebError, render, show};

const MAX_RECORDS: usize = 50;

#[derive(Template)]
#[template(path = "activity/call.html")]
struct CallPage {
    shell: Shell,
    call: CallItem,
    asked: Actions,
    input: Option<Input>,
    rewrite: Option<Diff>,
    result: Option<String>,
    runs: Vec<RunItem>,
    retry: Option<Retry>,
    findings: Vec<Brief>,
    not_analysed: Option<NotAnalysed>,
    evidence: Vec<Evidence>,
}

struct Evidence {
    entry: Entry,
    /// Missing once it has expired.
    record: Option<Record>,
}

/// What the page shows of the call's content.
struct Shown {
    /// As it ran.
    input: Option<Input>,
    rewrite: Option<Diff>,
    result: Option<String>,
}

pub async fn detail(State(site): State<Site>, caller: Caller, Path(id): Path<String>) -> Page {
    let id = id.parse().map_err(|_| WebError::not_found())?;
    let db = &mut site.store.snapshot(Some(query::TIME_LIMIT)).await?;
    let call = query::by_id::<CallItem>(db, caller.scope(), id).await?;
    let call = call.ok_or_else(WebError::not_found)?;
    let row: Call = db.one(sql!("SELECT * FROM tool_calls WHERE id = ?", id)).await?;
    let evidence = evidence(db, &row).await?;
    let Shown { input, rewrite, result } = Shown::of(&row, &evidence);

    let also = Some(sql!("h.session_id = ? AND h.subject = ?", row.session_id, row.subject));
    let runs = Search { also, ..Search::in_session(row.session_id, caller.scope()) };
    let blocked = Vec::from_iter(Some(&call).filter(|call| call.outcome == Outcome::Blocked));
    let title = format!("{} call", call.tool.as_deref().unwrap_or("Tool"));

    render(&CallPage {
        shell: Shell::new(&caller, "/calls", title),
        asked: Actions::of(db, &row).await?,
        runs: runs.page_in(db).await?.items,
        retry: Retry::of_each(db, blocked).await?.pop(),
        findings: findings::of_call(db, row.session_id, row.subject).await?,
        not_analysed: NotAnalysed::of_call(db, row.session_id, row.subject).await?,
        input,
        rewrite,
        result,
        call,
        evidence,
    })
}

impl Shown {
    fn of(call: &Call, evidence: &[Evidence]) -> Self {
        // A shared token's word must not pass for the device's.
        let believed = evidence.iter().filter(|found| found.entry.verified() || !call.verified);

        let tried = believed.clone().find_map(Evidence::input);
        let ran = believed.clone().find(|found| Some(found.entry.id) == call.summary_record);
        let ran = ran.and_then(Evidence::input);
        let changed = tried.as_ref().zip(ran.as_ref());
        let changed = changed.filter(|(tried, ran)| call.rewritten && tried != ran);

        Self {
            rewrite: changed.map(|(tried, ran)| content::rewrite(tried, ran)),
            input: ran.map(|input| Input::of(call.tool.as_deref(), &input)),
            result: believed.clone().find_map(Evidence::result),
        }
    }
}

impl Evidence {
    fn input(&self) -> Option<Value> {
        let record = self.record.as_ref().filter(|_| self.entry.facts.has_input)?;
        Some(dialects::input_of(record.body.as_object()?)?.into_owned())
    }

    fn result(&self) -> Option<String> {
        let record = self.record.as_ref().filter(|_| self.entry.facts.ending.is_some())?;
        dialects::result_text(&record.body)
    }
}

impl CallPage {
    fn listed(&self, finding: &Brief) -> Link {
        Link::to(finding.problem_id.map_or("/findings".to_owned(), |id| format!("/problems/{id}")))
    }
}

async fn evidence(db: &mut Db, call: &Call) -> sqlx::Result<Vec<Evidence>> {
    let about = || sql!("session_id = ? AND subject = ?", call.session_id, call.subject);
    let entries = sql!(
        "records r WHERE r.id IN (SELECT id FROM records WHERE ?
                                  UNION SELECT record_id FROM links WHERE ?)
         ORDER BY r.device_id IS NULL, r.time_us, r.id LIMIT ?",
        about(),
        about(),
        MAX_RECORDS as i64,
    );
    let entries = Entry::select(db, entries).await?;
    let mut records =
        log::contents(db, Vec::from_iter(entries.iter().map(|entry| entry.id))).await?;
    let evidence = |entry: Entry| Evidence { record: records.remove(&entry.id), entry };
    Ok(entries.into_iter().map(evidence).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::base::ids::{DeviceId, SessionId};
    use crate::log::{Kind, own_record};
    use crate::{agents, views};

    fn event(id: i64, device_id: Option<DeviceId>, name: &str, command: &str) -> Evidence {
        let body = json!({
            "hook_event_name": name, "tool_name": "Bash", "tool_use_id": "t",
            "tool_input": {"command": command}, "tool_response": format!("ran {command}"),
        });
        let (kind, record) = (Kind::Event, own_record(Kind::Event, id, "claude-code", body));
        let facts = agents::read(kind, &record).facts;
        let (session_id, subject) = (Some(SessionId(1)), Some(1));
        let entry = Entry { id, time_us: id, session_id, device_id, subject, kind, facts };
        Evidence { entry, record: Some(record) }
    }

    #[test]
    fn the_input_that_ran_is_shown_and_a_shared_token_changes_nothing() {
        let evidence = [
            event(1, None, "PostToolUse", "forged"),
            event(2, Some(DeviceId(1)), "PreToolUse", "tried"),
            event(3, Some(DeviceId(1)), "PostToolUse", "rewritten"),
        ];
        let entries = evidence.iter().map(|found| found.entry.clone()).collect();
        let call = views::resolve((SessionId(1), 1), entries, 0).0.unwrap();

        let shown = Shown::of(&call, &evidence);
        assert_eq!(shown.input.unwrap().command.as_deref(), Some("rewritten"));
        assert_eq!(shown.result.as_deref(), Some("ran rewritten"));
        assert!(shown.rewrite.is_some());
    }
}
