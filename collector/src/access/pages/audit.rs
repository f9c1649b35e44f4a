//! Who signed in, looked at what, and changed what.

use askama::Template;
use axum::extract::State;
use axum::response::Response;

use crate::access::audit_entries::{self, AuditItem, Topic};
use crate::identity::Caller;
use crate::query::filter::Field;
use crate::web::list::{ListPage, Listing};
use crate::web::{Parameters, Shell, Site, WebError, show};

const TOPIC: Field = Field::Own(&audit_entries::TOPIC);
const ACTOR: Field = Field::Own(&audit_entries::ACTOR);

static AUDIT_LOG: ListPage = ListPage {
    path: "/audit",
    noun: "audit record",
    example: "A name or a session’s id   actor:ana   user:ana (whose sessions were seen)   action:token.*",
    page_rows: 100,
    counted_rows: 0,
    ..ListPage::USUAL
};

#[derive(Template)]
#[template(path = "access/audit.html")]
struct AuditPage {
    shell: Shell,
    listing: Listing,
    items: Vec<AuditItem>,
}

pub(super) async fn show(
    State(site): State<Site>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    let (listing, items) = Listing::load(&site, &caller, &AUDIT_LOG, parameters).await?;
    let shell = Shell::new(&caller, AUDIT_LOG.path, "Audit log");
    let page = AuditPage { shell, listing, items };
    page.listing.answer(&page)
}
