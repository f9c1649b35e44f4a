//! One call: what was tried, who decided, what came of it, and how we know.

use askama::Template;
use axum::extract::{Path, State};
use hooktrail_core::wire::Record;

use super::content::{self, Input};
use super::diff::Diff;
use crate::activity::blocks::Sequel;
use crate::activity::findings::Finding;
use crate::activity::not_analysed::NotAnalysed;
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
    input: Option<Input>,
    rewrite: Option<Diff>,
    result: Option<String>,
    runs: Vec<RunItem>,
    sequel: Option<Sequel>,
    findings: Vec<Finding>,
    not_analysed: Option<NotAnalysed>,
    evidence: Vec<Evidence>,
}

struct Evidence {
    entry: Entry,
    /// Missing once it has expired.
    record: Option<Record>,
}

pub async fn detail(State(site): State<Site>, caller: Caller, Path(id): Path<String>) -> Page {
    let id = id.parse().map_err(|_| WebError::not_found())?;
    let db = &mut site.store.snapshot(Some(query::TIME_LIMIT)).await?;
    let call = query::by_id::<CallItem>(db, caller.scope(), id).await?;
    let call = call.ok_or_else(WebError::not_found)?;
    let row: Call = db.one(sql!("SELECT * FROM tool_calls WHERE id = ?", id)).await?;
    let evidence = evidence(db, &row).await?;
    // A shared token's word must not pass for the device's.
    let believed = evidence.iter().filter(|it| it.entry.verified() || !call.verified);
    let bodies = believed.filter_map(|it| Some((&it.entry, &it.record.as_ref()?.body)));
    let inputs = bodies.clone().filter(|(entry, _)| entry.facts.has_input);
    let mut inputs = inputs.map(|(entry, body)| (entry.id, &body["tool_input"]));
    let tried = inputs.clone().next().map(|(_, input)| input);
    let ran = inputs.find(|(id, _)| Some(*id) == row.summary_record).map(|(_, input)| input);
    let rewrite = tried.zip(ran).filter(|(tried, ran)| call.rewritten && tried != ran);
    let mut endings = bodies.filter(|(entry, _)| entry.facts.ending.is_some());
    let also = Some(sql!("h.session_id = ? AND h.subject = ?", row.session_id, row.subject));
    let runs = Search { also, ..Search::in_session(row.session_id, caller.scope()) };
    let blocked = Vec::from_iter(Some(&call).filter(|call| call.outcome == Outcome::Blocked));
    let title = format!("{} call", call.tool.as_deref().unwrap_or("Tool"));
    let (input, result) = (
        ran.map(|input| Input::of(call.tool.as_deref(), input)),
        endings.find_map(|(_, body)| content::result(body)),
    );
    let rewrite = rewrite.map(|(tried, ran)| content::rewrite(tried, ran));
    render(&CallPage {
        shell: Shell::new(&caller, "/calls", title),
        runs: runs.page_in(db).await?.items,
        sequel: Sequel::of_each(db, blocked).await?.pop(),
        findings: Finding::of_call(db, row.session_id, row.subject).await?,
        not_analysed: NotAnalysed::of_call(db, row.session_id, row.subject).await?,
        input,
        rewrite,
        result,
        call,
        evidence,
    })
}

impl CallPage {
    fn listed(&self, finding: &Finding) -> Link {
        let list = Link::to("/findings").with("kind", finding.sign.kind());
        let session = self.call.origin.session_id.as_ref();
        session.map_or(list.clone(), |id| list.having(Field::Session, id))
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
    let mut records = log::contents(db, Vec::from_iter(entries.iter().map(|it| it.id))).await?;
    let evidence = |entry: Entry| Evidence { record: records.remove(&entry.id), entry };
    Ok(entries.into_iter().map(evidence).collect())
}
