//! The Findings page.

use askama::Template;
use axum::extract::State;
use axum::response::Response;

use super::list::{FindingItem, KIND};
use crate::identity::Caller;
use crate::query::filter::Field;
use crate::triage::{self, Mutes, Queue, Triage};
use crate::web::list::{Facet, ListPage, Listing, download_if_asked};
use crate::web::{Parameters, Shell, WebError, show};

/// What a mute names.
const NAME: Field = Field::Own(&KIND);

static FINDINGS: ListPage = ListPage {
    path: "/findings",
    noun: "finding",
    example: "state:open   severity:high,critical   user:ana   outcome:succeeded",
    facets: &[
        triage::BY_STATE,
        triage::BY_SEVERITY,
        Facet::new("Kind", NAME),
        Facet::USER,
        Facet::PROJECT,
    ],
    page_rows: 100,
    ..ListPage::USUAL
};

#[derive(Template)]
#[template(path = "findings/list.html")]
struct FindingsPage<'a> {
    shell: Shell,
    listing: Listing,
    items: Vec<FindingItem>,
    names: &'a [String],
    mutes: Mutes,
}

pub(super) async fn list(
    State(triage): State<Triage>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    let site = &triage.site;
    if let Some(file) = download_if_asked::<FindingItem>(site, &caller, &parameters).await? {
        return Ok(file);
    }

    let (listing, items) = Listing::load(site, &caller, &FINDINGS, parameters).await?;
    let mutes = Mutes::load(&mut site.store.read().await?, Queue::Findings).await?;
    let shell = Shell::new(&caller, FINDINGS.path, "Findings");
    let page = FindingsPage { shell, listing, items, names: &triage.names, mutes };
    page.listing.answer(&page)
}
