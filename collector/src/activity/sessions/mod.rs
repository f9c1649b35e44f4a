//! Who is working, who is waiting, and what happened in each session?

mod detail;
mod lines;
mod outline;
mod pauses;
mod story;
mod time_shares;

use askama::Template;
use axum::extract::State;
use axum::response::Response;

pub(super) use detail::detail;

use crate::identity::Caller;
use crate::query::filter::Field;
use crate::query::{SessionItem, SortOrder};
use crate::web::Site;
use crate::web::list::{Facet, ListPage, Listing};
use crate::web::{Link, Parameters, Shell, WebError, show};

static SESSIONS: ListPage = ListPage {
    path: "/sessions",
    noun: "session",
    example: r#"state:waiting   outcome:blocked   "words of a prompt"   project:shop"#,
    order: SortOrder::LastActive,
    facets: &[
        Facet::new("State", Field::State),
        Facet::USER,
        Facet::PROJECT,
        Facet::AGENT,
        Facet::HOST,
    ],
    ..ListPage::USUAL
};

#[derive(Template)]
#[template(path = "activity/sessions.html")]
struct Sessions {
    shell: Shell,
    listing: Listing,
    items: Vec<SessionItem>,
}

pub(super) async fn list(
    State(site): State<Site>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    let (listing, items) = Listing::load(&site, &caller, &SESSIONS, parameters).await?;
    let shell = Shell::new(&caller, SESSIONS.path, "Sessions");
    let page = Sessions { shell, listing, items };
    page.listing.answer(&page)
}

/// The list at `path`, kept to one session.
fn rows(session: &SessionItem, path: &str) -> Link {
    Link::to(path).having(Field::Session, session.origin.session_id.as_deref().unwrap_or_default())
}
