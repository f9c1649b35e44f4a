//! Findings for the API and for their page.

use askama::Template;
use axum::Json;
use axum::extract::{self, RawQuery};
use serde::Serialize;

use super::{FindingKind, Severity, Sign};
use crate::alerts::context::Context;
use crate::alerts::listing::{Listing, Page};
use crate::alerts::triage::{List, Mutes, State, as_time};
use crate::app::App;
use crate::auth::Caller;
use crate::pages::{self, Shell, show};
use crate::server::WebError;
use crate::sql;

#[derive(Serialize, sqlx::FromRow)]
pub(super) struct Item {
    id: i64,
    #[serde(rename = "time", serialize_with = "as_time")]
    time_us: i64,
    #[sqlx(try_from = "String")]
    kind: FindingKind,
    #[sqlx(try_from = "String")]
    sign: Sign,
    name: Option<String>,
    #[sqlx(try_from = "String")]
    severity: Severity,
    #[sqlx(try_from = "String")]
    state: State,
    #[sqlx(skip)]
    title: &'static str,
    #[sqlx(skip)]
    explanation: &'static str,
    record_id: i64,
    #[serde(flatten)]
    #[sqlx(flatten)]
    context: Context,
}

async fn load(app: &App, listing: &Listing) -> Result<Page<Item>, WebError> {
    let select = Context::select(
        "x.id, x.time_us, x.kind, x.sign, NULLIF(x.name, '') AS name, x.severity, x.state, x.record_id",
        sql!("(SELECT *, CAST(NULL AS BIGINT) AS device_id FROM findings WHERE NOT hidden)"),
    );
    let mut page = listing.page(app, select, |item: &Item| item.id).await?;
    for item in &mut page.items {
        (item.title, item.explanation) = (item.kind.title(), item.sign.explanation());
    }
    Ok(page)
}

pub(super) async fn api(
    extract::State(app): extract::State<App>,
    caller: Caller,
    RawQuery(query): RawQuery,
) -> Result<Json<Page<Item>>, WebError> {
    load(&app, &Listing::read(List::Findings, query, &caller)?).await.map(Json)
}

#[derive(Template)]
#[template(path = "findings/list.html")]
struct FindingsPage {
    shell: Shell,
    listing: Listing,
    items: Vec<Item>,
    next: Option<String>,
    names: Vec<String>,
    mutes: Mutes,
}

pub(super) async fn page(
    extract::State(app): extract::State<App>,
    caller: Caller,
    RawQuery(query): RawQuery,
) -> pages::Page {
    let listing = Listing::read(List::Findings, query, &caller)?;
    let Page { items, next_cursor } = load(&app, &listing).await?;
    pages::render(&FindingsPage {
        shell: Shell::new(&caller, "/findings", "Findings"),
        next: next_cursor.map(|cursor| listing.link().with("cursor", cursor).to_string()),
        listing,
        items,
        names: List::Findings.names(&app),
        mutes: Mutes::load(&mut app.store.read().await?, List::Findings).await?,
    })
}
