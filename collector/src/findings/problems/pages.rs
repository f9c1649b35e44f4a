//! The list of problems, a problem's page, and their forms.

use askama::Template;
use axum::extract::{Path, State};
use axum::response::{Redirect, Response};

use super::api::Comment;
use super::history::{self, Entry, Event};
use super::list::{ASSIGNEE, FACETS};
use super::{Action, Order, ProblemItem, actions};
use crate::findings::exceptions::ExceptionItem;
use crate::findings::list::FindingItem;
use crate::identity::Caller;
use crate::query::filter::{Field, Filter};
use crate::query::{Search, TIME_LIMIT};
use crate::sql;
use crate::store::Db;
use crate::triage::State as Standing;
use crate::web::list::{ListPage, Listing, download_if_asked};
use crate::web::{self, Access, Form, Link, Page, Parameters, Routes, Shell, Site, WebError, show};

const OCCURRENCES_SHOWN: usize = 20;
const ANALYSTS_SUGGESTED: i64 = 200;
const BY_ASSIGNEE: Field = Field::Own(&ASSIGNEE);

static PROBLEMS: ListPage = ListPage {
    path: "/problems",
    noun: "problem",
    at_first: "state:open,acknowledged",
    example: "state:open   severity:high,critical   assignee:ana   project:shop",
    facets: FACETS,
    ..ListPage::USUAL
};

#[derive(Template)]
#[template(path = "problems/list.html")]
struct ProblemsPage {
    shell: Shell,
    listing: Listing,
    items: Vec<ProblemItem>,
    analysts: Vec<String>,
    /// The problems that were just resolved from this list.
    resolved: Vec<i64>,
}

#[derive(Template)]
#[template(path = "problems/problem.html")]
struct ProblemPage {
    shell: Shell,
    problem: ProblemItem,
    occurrences: Vec<FindingItem>,
    history: Vec<Entry>,
    /// These two are empty for a member.
    exceptions: Vec<ExceptionItem>,
    analysts: Vec<String>,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .get("/problems", Access::READ, list)
        .get("/problems/{id}", Access::READ, one)
        .post("/problems/triage", Access::TRIAGE, triage)
        .post("/problems/{id}/comments", Access::READ, comment)
}

async fn list(
    State(site): State<Site>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    if let Some(file) = download_if_asked::<ProblemItem>(&site, &caller, &parameters).await? {
        return Ok(file);
    }

    let resolved = parameters.text("resolved").unwrap_or_default().split(',');
    let resolved = resolved.filter_map(|id| id.parse().ok()).collect();
    let (listing, items) = Listing::load(&site, &caller, &PROBLEMS, parameters).await?;
    let shell = Shell::new(&caller, PROBLEMS.path, "Problems");
    let analysts = analysts(&mut site.store.read().await?, &shell).await?;

    let page = ProblemsPage { shell, listing, items, analysts, resolved };
    page.listing.answer(&page)
}

async fn one(State(site): State<Site>, caller: Caller, Path(id): Path<String>) -> Page {
    let id: i64 = id.parse().map_err(|_| WebError::not_found())?;
    let mut db = site.store.snapshot(Some(TIME_LIMIT)).await?;
    let problem = ProblemItem::find(&mut db, caller.scope(), id).await?;
    let shell = Shell::new(&caller, PROBLEMS.path, &problem.title);

    let search = Search {
        limit: OCCURRENCES_SHOWN,
        also: Some(sql!("x.problem_id = ?", id)),
        ..Search::new(Filter::default(), caller.scope())
    };
    let occurrences = search.page_in(&mut db).await?.items;
    let history = Entry::latest(&mut db, &caller, id).await?;
    let analysts = analysts(&mut db, &shell).await?;
    let exceptions = match shell.may_audit() {
        true => ExceptionItem::in_force_for(&mut db, &problem).await?,
        false => Vec::new(),
    };

    web::render(&ProblemPage { shell, problem, occurrences, history, exceptions, analysts })
}

async fn analysts(db: &mut Db, shell: &Shell) -> sqlx::Result<Vec<String>> {
    if !shell.may_triage() {
        return Ok(Vec::new());
    }
    let query = "SELECT DISTINCT name FROM tokens WHERE ? ORDER BY name LIMIT ?";
    db.column(sql!(query, actions::may_triage(), ANALYSTS_SUGGESTED)).await
}

/// The form has an `id` for each problem. With the list's filter `q`, it leads back to the list.
async fn triage(
    State(site): State<Site>,
    caller: Caller,
    Form(fields): Form<Vec<(String, String)>>,
) -> Result<Redirect, WebError> {
    let values = |name: &'static str| {
        fields.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    };
    let ids: Result<Vec<i64>, _> = values("id").map(str::parse).collect();
    let ids = ids.map_err(|_| WebError::bad_request("id: expected a problem's number"))?;
    let action = values("action").next().unwrap_or_default().parse::<Action>();
    let action = action.map_err(|error| WebError::bad_request(format!("action: {error}")))?;

    let order = Order {
        ids: ids.clone(),
        action,
        assignee: values("assignee").next().map(str::to_owned),
        comment: values("text").next().map(str::to_owned),
    };
    actions::triage(&site.store, &caller, order).await?;

    let Some(filter) = values("q").next() else {
        return Ok(Redirect::to(&format!("/problems/{}", ids[0])));
    };
    let mut back = Link::to(PROBLEMS.path).with("q", if filter.is_empty() { "*" } else { filter });
    if matches!(action, Action::ResolveTrue | Action::ResolveFalse) {
        back = back.with("resolved", Vec::from_iter(values("id")).join(","));
    }
    Ok(Redirect::to(&back.to_string()))
}

async fn comment(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<i64>,
    Form(comment): Form<Comment>,
) -> Result<Redirect, WebError> {
    actions::comment(&site.store, &caller, id, &comment.text).await?;
    Ok(Redirect::to(&format!("/problems/{id}#history")))
}

impl ProblemPage {
    fn is_settled(&self) -> bool {
        matches!(self.problem.state, Standing::Resolved | Standing::Excepted)
    }

    fn can_undo(&self) -> bool {
        self.is_settled() || self.problem.state == Standing::Acknowledged
    }

    fn is_history_cut(&self) -> bool {
        self.history.len() == history::MAX_SHOWN
    }
}

/// What follows the actor's name in the history.
fn deed(entry: &Entry) -> String {
    let occurrences = show::counted(entry.findings, "occurrence");
    match entry.event {
        Event::Acknowledged => format!("acknowledged {occurrences}"),
        Event::TruePositive => format!("resolved {occurrences} as true"),
        Event::FalsePositive => format!("resolved {occurrences} as false"),
        Event::Excepted => format!("made an exception for {occurrences}"),
        Event::Undone => format!("undid the last change of {occurrences}"),
        Event::Assigned => {
            format!("assigned it to {}", entry.assignee.as_deref().unwrap_or("nobody"))
        }
        Event::Commented if entry.text.is_none() => "wrote a comment that was removed".to_owned(),
        Event::Commented => "commented".to_owned(),
        Event::Reopened => "reopened it, because it happened again".to_owned(),
        Event::LateUpload => format!("received {occurrences} from before it was resolved"),
    }
}
