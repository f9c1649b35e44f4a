//! Who is working, who is waiting, and what happened in each session?

mod detail;
mod outline;
mod time_shares;

use askama::Template;
use axum::extract::{Query, State};
use axum::response::IntoResponse;

pub(super) use detail::detail;

use crate::identity::Caller;
use crate::query::filter::Field;
use crate::query::{Order, SessionItem};
use crate::web::Site;
use crate::web::list::{Facet, List, Listing, Parameters};
use crate::web::{Link, Shell, WebError, render, show};

static SESSIONS: List = List {
    path: "/sessions",
    noun: "session",
    always: "",
    example: r#"state:waiting   outcome:blocked   "words of a prompt"   project:shop"#,
    order: Order::LastActive,
    facets: &[
        Facet::new("State", Field::State, "ss.state"),
        Facet::USER,
        Facet::PROJECT,
        Facet::AGENT,
        Facet::HOST,
    ],
    histogram: false,
    counted_rows: 2_000,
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
    Query(parameters): Query<Parameters>,
) -> Result<impl IntoResponse, WebError> {
    let (listing, items) = Listing::load(&site, &caller, &SESSIONS, parameters).await?;
    let shell = Shell::new(&caller, SESSIONS.path, "Sessions");
    Ok((listing.status(), render(&Sessions { shell, listing, items })?))
}

/// The list at `path`, kept to one session.
fn rows(session: &SessionItem, path: &str) -> Link {
    Link::to(path).having(Field::Session, session.origin.session_id.as_deref().unwrap_or_default())
}
