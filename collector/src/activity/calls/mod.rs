//! Who ran this, or touched this file or host?

mod content;
mod detail;
mod diff;

use askama::Template;
use axum::extract::{Query, State};
use axum::response::IntoResponse;

pub(super) use detail::detail;

use crate::identity::Caller;
use crate::query::filter::Field;
use crate::query::{CallItem, Order};
use crate::web::Site;
use crate::web::list::{Facet, List, Listing, Parameters};
use crate::web::{Shell, WebError, render, show};

pub(super) const TOOL: Facet = Facet::new("Tool", Field::Tool, "c.tool");
pub(super) const DECIDER: Facet = Facet::new("Decided by", Field::Decider, "c.decided_by");

static CALLS: List = List {
    path: "/calls",
    noun: "call",
    always: "",
    example: r#""rm -rf"   tool:Bash   file:.env   user:ana*   -project:sandbox"#,
    order: Order::Newest,
    facets: &[
        Facet::new("Outcome", Field::Outcome, "c.outcome"),
        TOOL,
        Facet::USER,
        Facet::PROJECT,
        DECIDER,
        Facet::AGENT,
        Facet::HOST,
    ],
    histogram: true,
    counted_rows: 5_000,
};

#[derive(Template)]
#[template(path = "activity/calls.html")]
struct Calls {
    shell: Shell,
    listing: Listing,
    items: Vec<CallItem>,
}

pub(super) async fn list(
    State(site): State<Site>,
    caller: Caller,
    Query(parameters): Query<Parameters>,
) -> Result<impl IntoResponse, WebError> {
    let (listing, items) = Listing::load(&site, &caller, &CALLS, parameters).await?;
    let shell = Shell::new(&caller, CALLS.path, "Tool calls");
    Ok((listing.status(), render(&Calls { shell, listing, items })?))
}
