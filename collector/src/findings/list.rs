//! Findings for the API and for their page.

use askama::Template;
use axum::extract::{self, RawQuery};
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use super::{FindingKind, Sign};
use crate::identity::{Caller, Scope};
use crate::query::{Cursor, Format};
use crate::sql;
use crate::store::Db;
use crate::triage::Triage;
use crate::triage::context::Context;
use crate::triage::listing::{Listing, Page};
use crate::triage::{List, Mutes, Severity, State, as_time};
use crate::web::{self, Shell, WebError, show};

const FIELDS: &str = "id time kind sign name severity state title explanation record_id session_id \
    session_key device_id user host project agent tool_use_id tool summary outcome decided_by hook \
    reason message";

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

async fn load(triage: &Triage, listing: &Listing) -> Result<Page<Item>, WebError> {
    let select = Context::select(
        "x.id, x.time_us, x.kind, x.sign, NULLIF(x.name, '') AS name, x.severity, x.state, x.record_id",
        sql!("(SELECT *, CAST(NULL AS BIGINT) AS device_id FROM findings WHERE NOT hidden)"),
    );
    let place = |item: &Item| Cursor { time_us: item.time_us, id: item.id };
    let mut page = listing.page_by_time(&triage.store, select, place).await?;
    for item in &mut page.items {
        (item.title, item.explanation) = (item.kind.title(), item.sign.explanation());
    }
    Ok(page)
}

pub(super) async fn api(
    extract::State(triage): extract::State<Triage>,
    caller: Caller,
    RawQuery(query): RawQuery,
) -> Result<Response, WebError> {
    respond(triage, Listing::read_leniently(List::Findings, kinds(), query, &caller)?).await
}

async fn respond(triage: Triage, listing: Listing) -> Result<Response, WebError> {
    let read = move |listing| {
        let triage = triage.clone();
        async move { load(&triage, &listing).await }
    };
    listing.respond(FIELDS, read).await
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
    extract::State(triage): extract::State<Triage>,
    caller: Caller,
    RawQuery(query): RawQuery,
) -> Result<Response, WebError> {
    let mut listing = Listing::read_leniently(List::Findings, kinds(), query, &caller)?;
    if listing.format != Format::Json {
        return respond(triage, listing).await;
    }
    let Page { items, next_cursor } = listing.or_notice(load(&triage, &listing).await)?;
    let page = FindingsPage {
        shell: Shell::new(&caller, "/findings", "Findings"),
        next: next_cursor.map(|cursor| listing.link().with("cursor", cursor).to_string()),
        listing,
        items,
        names: triage.names.clone(),
        mutes: Mutes::load(&mut triage.store.read().await?, List::Findings).await?,
    };
    Ok((page.listing.status(), web::render(&page)?).into_response())
}

/// Exact, however many lesser findings there are.
pub async fn count_open(db: &mut Db, scope: Scope, severity: Severity) -> sqlx::Result<i64> {
    let theirs = match scope {
        Scope::Everyone => sql!("TRUE"),
        Scope::Person(id) => {
            sql!("session_id IN (SELECT id FROM sessions WHERE person_id = ?)", id)
        }
    };
    // The state is spelled out so that the index of open findings is used.
    db.value(sql!(
        "SELECT COUNT(*) FROM findings WHERE state = 'open' AND NOT hidden AND severity = ? AND ?",
        severity.as_str(),
        theirs,
    ))
    .await
}

fn kinds() -> Vec<&'static str> {
    FindingKind::ALL.iter().map(|kind| kind.as_str()).collect()
}
