//! The Coverage page, and the pages that change the roster.

use askama::Template;
use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};

use super::upload;
use crate::fleet::coverage::{CoverageItem, CoverageState, CoveredMachine, Summary, Tie};
use crate::fleet::roster::{self, Changes};
use crate::identity::Caller;
use crate::web::list::{ListPage, Listing};
use crate::web::{self, Consent, Link, Page, Parameters, Question, Shell, Site, WebError, show};

const PATH: &str = "/coverage";

static PEOPLE: ListPage = ListPage {
    path: PATH,
    noun: "user",
    at_first: "-state:covered",
    example: "state:never-enrolled   team:Payments   user:ana*   roster:unlisted",
    page_rows: 100,
    ..ListPage::USUAL
};

#[derive(Template)]
#[template(path = "fleet/coverage.html")]
struct CoveragePage {
    shell: Shell,
    listing: Listing,
    items: Vec<CoverageItem>,
    summary: Summary,
}

struct Figure {
    name: &'static str,
    value: String,
    meaning: &'static str,
    link: Link,
}

impl CoveragePage {
    /// The rarer states are left out while nobody is in them.
    fn figures(&self) -> Vec<Figure> {
        use CoverageState::*;
        let states = [
            (Covered, "Covered", "reporting, or idle"),
            (NeverEnrolled, "Never enrolled", "on the roster, with no machine"),
            (Unrecorded, "Unrecorded", "an agent ran without hooks"),
            (Silent, "Silent", "not heard from for a week"),
            (Uninstalled, "Uninstalled", "the shim was taken out"),
            (Outdated, "Outdated", "the shim is behind"),
            (HooksOff, "Hooks off", "an agent would go unrecorded"),
            (Unconfirmed, "Unconfirmed", "only a name matches"),
            (Retired, "Retired", "no machine is left in service"),
        ];

        let figure = |(state, name, meaning)| {
            let (value, meaning) = match (state, self.summary.people_in(state)) {
                (HooksOff | Unconfirmed | Retired, 0) => return None,
                (NeverEnrolled, _) if !self.summary.has_roster => {
                    ("?".to_owned(), "not known without a roster")
                }
                (_, people) => (show::count(people), meaning),
            };
            let link = Link::to(PATH).with("q", format_args!("state:{state}"));
            Some(Figure { name, value, meaning, link })
        };
        states.into_iter().filter_map(figure).collect()
    }
}

/// What the reader must know of a machine that is not proven to be the person's.
fn doubt(person: &CoverageItem, machine: &CoveredMachine) -> Option<&'static str> {
    match machine.tie {
        Tie::Owner => None,
        Tie::Name if person.on_roster => Some("it only claims their name"),
        Tie::Name => Some("it is nobody’s yet"),
        Tie::Mailbox => Some("its account only looks like their address"),
        Tie::Host => Some("only its host’s name matches"),
    }
}

pub(super) async fn list(
    State(site): State<Site>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    let (listing, items) = Listing::load(&site, &caller, &PEOPLE, parameters).await?;
    let summary = Summary::read(&mut super::snapshot(&site).await?).await?;

    let shell = Shell::new(&caller, PATH, "Coverage");
    let page = CoveragePage { shell, listing, items, summary };
    page.listing.answer(&page)
}

#[derive(Template)]
#[template(path = "fleet/roster.html")]
struct RosterPage {
    shell: Shell,
    summary: Summary,
}

pub(super) async fn roster(State(site): State<Site>, caller: Caller) -> Page {
    let summary = Summary::read(&mut super::snapshot(&site).await?).await?;
    web::render(&RosterPage { shell: Shell::new(&caller, PATH, "Roster"), summary })
}

#[derive(Template)]
#[template(path = "fleet/roster_preview.html")]
struct PreviewPage {
    shell: Shell,
    changes: Changes,
    /// The page carries what was read to the next step, so that nothing is stored before then.
    csv: String,
}

pub(super) async fn preview(
    State(site): State<Site>,
    caller: Caller,
    headers: HeaderMap,
    body: Body,
) -> Page {
    let file = upload::from_form(&headers, body).await?;
    let changes = roster::preview(&site.store, &file).await?;

    let csv = String::from_utf8(file.to_csv()?).map_err(WebError::internal)?;
    let shell = Shell::new(&caller, PATH, "What this file would change");
    web::render(&PreviewPage { shell, changes, csv })
}

pub(super) async fn import(
    State(site): State<Site>,
    caller: Caller,
    headers: HeaderMap,
    body: Body,
) -> Result<Redirect, WebError> {
    let file = upload::from_form(&headers, body).await?;
    roster::import(&site.store, &file, &caller.name).await?;
    Ok(Redirect::to(PATH))
}

pub(super) async fn clear(
    State(site): State<Site>,
    caller: Caller,
    consent: Consent,
) -> Result<Response, WebError> {
    if consent == Consent::Missing {
        let question = Question::new("Remove the roster?", "Remove the roster")
            .effect("Coverage will no longer know who has never enrolled.")
            .lives_on("People, their machines and their sessions stay.");
        return Ok(question.into_response());
    }

    roster::clear(&site.store, &caller.name).await?;
    Ok(Redirect::to(PATH).into_response())
}
