//! What was stopped, by which hook, rule or person, and why?

mod guards;
mod retry;

use askama::Template;
use axum::extract::State;
use axum::response::Response;

pub(super) use retry::Retry;

use self::guards::Guard;
use super::{calls, hooks};
use crate::identity::Caller;
use crate::query::filter::Field;
use crate::query::{CallItem, RunItem};
use crate::web::Site;
use crate::web::list::{Facet, ListPage, Listing};
use crate::web::{Parameters, Shell, WebError, show};

static OF_CALLS: ListPage = ListPage {
    path: "/blocks",
    noun: "blocked call",
    always: "outcome:blocked",
    example: r#"decider:hook   reason:"force push"   user:ana*"#,
    facets: &[
        calls::DECIDER,
        Facet::new("Hook", Field::Hook).along_with(Field::Verdict, "block"),
        calls::TOOL,
        Facet::USER,
        Facet::PROJECT,
        Facet::AGENT,
    ],
    histogram: true,
    counted_rows: 2_000,
    ..ListPage::USUAL
};

static OF_TURNS: ListPage = ListPage {
    path: "/blocks/turns",
    noun: "block",
    always: "verdict:block (-call:* OR is:objection)",
    example: "is:objection   event:Stop   hook:prompt-check*   user:ana*",
    facets: &[hooks::EVENT, hooks::HOOK, Facet::USER, Facet::PROJECT, Facet::AGENT],
    counted_rows: 2_000,
    ..ListPage::USUAL
};

#[derive(Template)]
#[template(path = "activity/blocked_calls.html")]
struct BlockedCalls {
    shell: Shell,
    listing: Listing,
    items: Vec<((CallItem, Retry), Vec<Guard>)>,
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
    parameters: Parameters,
) -> Result<Response, WebError> {
    let (listing, calls) = Listing::load(&site, &caller, &OF_CALLS, parameters).await?;
    let retries = Retry::of_each(&mut site.store.read().await?, calls.iter().collect()).await?;
    let guards = Guard::of_each(&mut site.store.read().await?, &calls).await?;
    let items = calls.into_iter().zip(retries).zip(guards).collect();
    let shell = Shell::new(&caller, OF_CALLS.path, "Blocks");
    let page = BlockedCalls { shell, listing, items };
    page.listing.answer(&page)
}

pub(super) async fn of_turns(
    State(site): State<Site>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    let (listing, items) = Listing::load(&site, &caller, &OF_TURNS, parameters).await?;
    let shell = Shell::new(&caller, OF_CALLS.path, "Blocks");
    let page = BlockedTurns { shell, listing, items };
    page.listing.answer(&page)
}
