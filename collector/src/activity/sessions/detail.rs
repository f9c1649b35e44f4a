//! One session's story, in order.

use std::collections::HashMap;

use askama::Template;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use hooktrail_core::dialects::Phase;

use super::outline::{MAX_ROWS, Outline, Part, StoryRow};
use super::time_shares::{self, Share};
use super::{SESSIONS, rows};
use crate::activity::findings::{self, MAX_FINDINGS};
use crate::activity::not_analysed::NotAnalysed;
use crate::findings::Brief;
use crate::identity::{Caller, Scope};
use crate::log::{Entry, Signal};
use crate::query::filter::Field;
use crate::query::{self, CallItem, Item, RunItem, Search, SearchError, SessionItem};
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::{Outcome, TranscriptState};
use crate::web::Site;
use crate::web::{Link, Shell, WebError, render, show};

const PAGE_ROWS: usize = 200;

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Parameters {
    page: String,
    /// These two choose the page that has this call or run.
    call: String,
    run: String,
}

#[derive(Template)]
#[template(path = "activity/session.html")]
struct SessionPage<'a> {
    shell: Shell,
    session: SessionItem,
    shares: Vec<Share>,
    lines: Vec<Line<'a>>,
    findings: Vec<Brief>,
    not_analysed: Option<NotAnalysed>,
    page: usize,
    pages: usize,
    cut: bool,
    blocked_calls: usize,
    blocked_turns: usize,
}

struct Line<'a> {
    in_subagent: bool,
    content: Content<'a>,
}

enum Content<'a> {
    Call(CallItem),
    Run(RunItem),
    Event { entry: &'a Entry, text: Option<String>, waited_us: Option<i64> },
}

pub async fn detail(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<String>,
    Query(parameters): Query<Parameters>,
) -> Result<Response, WebError> {
    let db = &mut site.store.snapshot(Some(query::TIME_LIMIT)).await?;
    let mut sessions = named(db, caller.scope(), &id).await?;
    if sessions.len() > 1 {
        let all = Link::to(SESSIONS.path).having(Field::Session, &id);
        return Ok(Redirect::to(&all.to_string()).into_response());
    }
    let session = sessions.pop().ok_or_else(WebError::not_found)?;
    let outline = Outline::load(db, session.id).await?;
    let story = outline.story();
    let pages = story.len().div_ceil(PAGE_ROWS).max(1);
    let sought = story.iter().position(|row| match row.part {
        Part::Call(id) => parameters.call.parse() == Ok(id),
        Part::Run(id) => parameters.run.parse() == Ok(id),
        Part::Event(_) => false,
    });
    let page = sought.map_or(parameters.page.parse().unwrap_or(1), |place| place / PAGE_ROWS + 1);
    let page = page.clamp(1, pages);
    let story_rows = story.chunks(PAGE_ROWS).nth(page - 1).unwrap_or_default();
    let page = SessionPage {
        shell: Shell::new(&caller, SESSIONS.path, session.title.as_deref().unwrap_or("Session")),
        shares: time_shares::shares(&outline, session.started_us..session.last_us),
        lines: lines_of(db, &outline, story_rows).await?,
        findings: findings::of_session(db, session.id).await?,
        not_analysed: NotAnalysed::of_session(db, session.id).await?,
        cut: outline.is_cut,
        blocked_calls: outline.calls.iter().filter(|call| call.blocked).count(),
        blocked_turns: outline.runs.iter().filter(|run| run.notable && run.blocks).count(),
        session,
        page,
        pages,
    };
    Ok(render(&page)?.into_response())
}

impl SessionPage<'_> {
    fn findings_at(&self, line: &Line) -> Vec<&Brief> {
        let is_here = |finding: &&Brief| match &line.content {
            Content::Call(call) => finding.subject == call.subject,
            Content::Event { entry, .. } => finding.record_id == entry.id,
            Content::Run(_) => false,
        };
        self.findings.iter().filter(is_here).collect()
    }

    fn open_findings(&self) -> impl Iterator<Item = &Brief> {
        self.findings.iter().filter(|finding| finding.state == crate::triage::State::Open)
    }

    fn gravest_tone(&self) -> Option<&'static str> {
        let gravest = self.open_findings().max_by_key(|finding| finding.severity);
        gravest.or(self.findings.first()).map(crate::activity::findings::tone)
    }
}

/// By our id, else by the agent's, which two devices may share.
async fn named(db: &mut Db, scope: Scope, id: &str) -> Result<Vec<SessionItem>, SearchError> {
    if let Ok(key) = id.parse()
        && let Some(session) = query::by_id(db, scope, key).await?
    {
        return Ok(vec![session]);
    }
    let also = Some(sql!("s.external_id = ?", id));
    let search = Search { also, limit: 2, ..Search::new(Default::default(), scope) };
    Ok(search.page_in(db).await?.items)
}

/// Fetches the texts of one page.
async fn lines_of<'a>(
    db: &mut Db,
    outline: &Outline,
    story_rows: &[StoryRow<'a>],
) -> sqlx::Result<Vec<Line<'a>>> {
    let (mut calls, mut runs, mut events) = (Vec::new(), Vec::new(), Vec::new());
    for row in story_rows {
        match row.part {
            Part::Call(id) => calls.push(id),
            Part::Run(id) => runs.push(id),
            Part::Event(entry) => events.push(entry.id),
        }
    }
    let (mut calls, mut runs) = (by_ids(db, &calls).await?, by_ids(db, &runs).await?);
    let texts =
        sql!("SELECT record_id, text FROM messages WHERE record_id ?", Sql::in_ints(events));
    let mut texts: HashMap<i64, String> = db.all(texts).await?.into_iter().collect();
    let line = |row: &StoryRow<'a>| {
        let content = match row.part {
            Part::Call(id) => Content::Call(calls.remove(&id)?),
            Part::Run(id) => Content::Run(runs.remove(&id)?),
            Part::Event(entry) => Content::Event {
                entry,
                text: texts.remove(&entry.id),
                waited_us: outline.waits.get(&entry.id).map(|wait| wait.end - wait.start),
            },
        };
        Some(Line { in_subagent: row.subagent.is_some(), content })
    };
    Ok(story_rows.iter().filter_map(line).collect())
}

async fn by_ids<T: Item>(db: &mut Db, ids: &[i64]) -> sqlx::Result<HashMap<i64, T>> {
    Ok(T::load(db, ids).await?.into_iter().map(|item| (item.id(), item)).collect())
}

/// What an event is called in the story, and its class.
fn heading(entry: &Entry) -> (&str, &'static str) {
    match (entry.facts.phase(), entry.facts.signal) {
        (_, Some(Signal::Prompted)) => ("Prompt", "prompt"),
        (Phase::Permission, _) => ("Asked for permission", "ask"),
        (_, Some(Signal::Asks)) => ("Asked for an answer", "ask"),
        (Phase::TurnEnd, _) => ("Answer", "answer"),
        (Phase::TurnFailure, _) => ("The turn failed", "ask"),
        (Phase::SessionStart, _) => ("Session started", ""),
        (Phase::SessionEnd, _) => ("Session ended", ""),
        (Phase::SubagentStart, _) => ("Subagent started", ""),
        (Phase::SubagentEnd, _) => ("Subagent finished", ""),
        _ => (entry.facts.event.as_deref().unwrap_or("Event"), ""),
    }
}
