//! One session's story, in order.

use askama::Template;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use hooktrail_core::dialects::Phase;

use super::lines::{self, Line};
use super::outline::{MAX_ROWS, Outline};
use super::story::{Part, Story};
use super::time_shares::{self, Share};
use super::{SESSIONS, pauses, rows};
use crate::activity::findings::{self, MAX_FINDINGS};
use crate::activity::not_analysed::NotAnalysed;
use crate::activity::usage::{Prices, SessionUsage};
use crate::findings::Brief;
use crate::identity::{Caller, Scope};
use crate::query::filter::Field;
use crate::query::{self, Search, SearchError, SessionItem};
use crate::sql;
use crate::store::Db;
use crate::views::{Outcome, SessionState, TranscriptState};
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
    usage: SessionUsage,
    page: usize,
    pages: usize,
    cut: bool,
    blocked_calls: usize,
    blocked_turns: usize,
    objections: usize,
}

pub async fn detail(
    State(site): State<Site>,
    State(prices): State<std::sync::Arc<Prices>>,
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
    let pauses = pauses::between_turns(&outline, session.last_us);
    let story = Story::of(&outline, &pauses);
    let pages = story.rows.len().div_ceil(PAGE_ROWS).max(1);
    let page = parameters.page_of(&outline, &story).clamp(1, pages);

    let blocks = outline.runs.iter().filter(|run| run.blocks);
    let (objections, others): (Vec<_>, Vec<_>) =
        blocks.partition(|run| run.blocks_at(&Phase::AFTER_CALL));
    let page = SessionPage {
        shell: Shell::new(&caller, SESSIONS.path, session.title.as_deref().unwrap_or("Session")),
        shares: time_shares::shares(&outline, pauses, session.started_us..session.last_us),
        lines: lines::of_page(db, &outline, &story, (page - 1) * PAGE_ROWS, PAGE_ROWS).await?,
        findings: findings::of_session(db, session.id).await?,
        usage: SessionUsage::load(db, &session, &prices).await?,
        not_analysed: NotAnalysed::of_session(db, session.id).await?,
        cut: outline.is_cut,
        blocked_calls: outline.calls.iter().filter(|call| call.blocked).count(),
        blocked_turns: others.iter().filter(|run| run.stands_alone()).count(),
        objections: objections.len(),
        session,
        page,
        pages,
    };
    Ok(render(&page)?.into_response())
}

impl Parameters {
    fn page_of(&self, outline: &Outline, story: &Story) -> usize {
        let run = outline.runs.iter().find(|run| self.run.parse() == Ok(run.id));
        let call_of_run =
            run.and_then(|run| outline.calls.iter().find(|call| call.subject == run.subject));
        let call = self.call.parse().ok().or(call_of_run.map(|call| call.id));

        let sought = story.rows.iter().position(|row| match row.part {
            Part::Call(id) => call == Some(id),
            Part::Run(id) => run.is_some_and(|run| run.id == id),
            Part::Event(_) | Part::Pause { .. } => false,
        });
        sought.map_or(self.page.parse().unwrap_or(1), |place| place / PAGE_ROWS + 1)
    }
}

impl SessionPage<'_> {
    fn findings_at(&self, line: &Line) -> Vec<&Brief> {
        let is_here = |finding: &&Brief| match line {
            Line::Call { call, .. } => finding.subject == call.subject,
            Line::Event { entry, .. } => finding.record_id == entry.id,
            _ => false,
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
