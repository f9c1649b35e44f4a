//! Who ran this, or touched this file or host?

mod actions;
mod content;
mod detail;
mod diff;

use askama::Template;
use axum::extract::State;
use axum::response::Response;

pub(super) use detail::detail;

use crate::identity::Caller;
use crate::query::CallItem;
use crate::query::filter::Field;
use crate::web::Site;
use crate::web::list::{Facet, ListPage, Listing};
use crate::web::{Parameters, Shell, WebError, show};

pub(super) const TOOL: Facet = Facet::new("Tool", Field::Tool);
pub(super) const DECIDER: Facet = Facet::new("Decided by", Field::Decider);

static CALLS: ListPage = ListPage {
    path: "/calls",
    noun: "call",
    example: r#""rm -rf"   tool:Bash   file:.env   user:ana*   -project:sandbox"#,
    facets: &[
        Facet::new("Outcome", Field::Outcome),
        TOOL,
        Facet::USER,
        Facet::PROJECT,
        DECIDER,
        Facet::AGENT,
        Facet::HOST,
    ],
    histogram: true,
    ..ListPage::USUAL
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
    parameters: Parameters,
) -> Result<Response, WebError> {
    let (listing, items) = Listing::load(&site, &caller, &CALLS, parameters).await?;
    let shell = Shell::new(&caller, CALLS.path, "Tool calls");
    let page = Calls { shell, listing, items };
    page.listing.answer(&page)
}
