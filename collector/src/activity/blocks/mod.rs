//! What was stopped, by which hook, rule or person, and why?

mod retry;

use askama::Template;
use axum::extract::{Query, State};
use axum::response::IntoResponse;

pub(super) use retry::Retry;

use super::{calls, hooks};
use crate::identity::Caller;
use crate::query::filter::Field;
use crate::query::{CallItem, Order, RunItem};
use crate::web::Site;
use crate::web::list::{Facet, List, Listing, Parameters};
use crate::web::{Shell, WebError, render, show};

const BLOCKING_HOOK: &str = "(SELECT MIN(h.hook) FROM hook_runs h
    WHERE h.session_id = c.session_id AND h.subject = c.subject AND h.verdict || '' = 'block')";

static OF_CALLS: List = List {
    path: "/blocks",
    noun: "blocked call",
    always: "outcome:blocked",
    example: r#"decider:hook   reason:"force push"   user:ana*"#,
    order: Order::Newest,
    facets: &[
        calls::DECIDER,
        Facet::new("Hook", Field::Hook, BLOCKING_HOOK).along_with(Field::Verdict, "block"),
        calls::TOOL,
        Facet::USER,
        Facet::PROJECT,
        Facet::AGENT,
    ],
    histogram: true,
    counted_rows: 1_000,
};

static OF_TURNS: List = List {
    path: "/blocks/turns",
    noun: "block",
    always: "verdict:block -call:*",
    example: "event:Stop   hook:prompt-check*   user:ana*",
    order: Order::Newest,
    facets: &[hooks::EVENT, hooks::HOOK, Facet::USER, Facet::PROJECT, Facet::AGENT],
    histogram: false,
    counted_rows: 1_000,
};

#[derive(Template)]
#[template(path = "activity/blocked_calls.html")]
struct BlockedCalls {
    shell: Shell,
    listing: Listing,
    items: Vec<(CallItem, Retry)>,
}

#[derive(Template)]
#[template(path = "activity/blocked_turns.html")]
struct BlockedTurns {
    shell: Shell,
    listing: Listing,
    items: Vec<RunItem>,
}

pub(super) async fn of_calls(
    State(site): State<Site>,
    caller: Caller,
    Query(parameters): Query<Parameters>,
) -> Result<impl IntoResponse, WebError> {
    let (listing, calls) = Listing::load(&site, &caller, &OF_CALLS, parameters).await?;
    let retries = Retry::of_each(&mut site.store.read().await?, calls.iter().collect()).await?;
    let items = calls.into_iter().zip(retries).collect();
    let shell = Shell::new(&caller, OF_CALLS.path, "Blocks");
    Ok((listing.status(), render(&BlockedCalls { shell, listing, items })?))
}

pub(super) async fn of_turns(
    State(site): State<Site>,
    caller: Caller,
    Query(parameters): Query<Parameters>,
) -> Result<impl IntoResponse, WebError> {
    let (listing, items) = Listing::load(&site, &caller, &OF_TURNS, parameters).await?;
    let shell = Shell::new(&caller, OF_CALLS.path, "Blocks");
    Ok((listing.status(), render(&BlockedTurns { shell, listing, items })?))
}
