//! Are the guards in place, in which versions, and can they work?

use askama::Template;
use axum::extract::{Path, State};
use axum::response::{Redirect, Response};
use hooktrail_core::dialects;
use serde::Deserialize;

use super::items_with;
use crate::identity::Caller;
use crate::inventory::changes::short;
use crate::inventory::checks::{self, RequiredHookCheck, Standings};
use crate::inventory::guards::{Broken, HookVersion};
use crate::inventory::required::{self, RequiredHook, Requirement};
use crate::web::list::{ListPage, Listing};
use crate::web::{Form, Parameters, Shell, Site, WebError, show};
use crate::{query, sql};

const PATH: &str = "/guards";

static VERSIONS: ListPage = ListPage {
    path: PATH,
    noun: "version",
    example: "is:guard is:in-use   name:guard*   digest:3fa9   is:flawed",
    ..ListPage::USUAL
};

static CHECKS: ListPage = ListPage {
    path: "/guards/required",
    noun: "check",
    example: "state:missing   name:guard.sh   user:ana",
    facets: checks::FACETS,
    ..ListPage::USUAL
};

#[derive(Template)]
#[template(path = "inventory/guards.html")]
struct GuardsPage {
    shell: Shell,
    listing: Listing,
    items: Vec<HookVersion>,
    required: Vec<RequiredHook>,
    standings: Standings,
    broken: Vec<Broken>,
    agents: Vec<&'static str>,
}

#[derive(Template)]
#[template(path = "inventory/checks.html")]
struct ChecksPage {
    shell: Shell,
    listing: Listing,
    items: Vec<RequiredHookCheck>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct RequireForm {
    name: String,
    agent: String,
    event: String,
    matcher: String,
    digests: String,
}

pub(super) async fn versions(
    State(site): State<Site>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    let (listing, mut items) =
        Listing::load::<HookVersion>(&site, &caller, &VERSIONS, parameters).await?;
    items.sort_by(|one, other| (!one.guard, &one.name).cmp(&(!other.guard, &other.name)));

    let mut db = site.store.snapshot(Some(query::TIME_LIMIT)).await?;
    let page = GuardsPage {
        shell: Shell::new(&caller, PATH, "Guards"),
        listing,
        items,
        required: RequiredHook::select(&mut db, sql!("TRUE")).await?,
        standings: Standings::load(&mut db, caller.scope()).await?,
        broken: Broken::commonest(&mut db, caller.scope()).await?,
        agents: dialects::ALL.iter().map(|dialect| dialect.name()).collect(),
    };
    page.listing.answer(&page)
}

pub(super) async fn checks(
    State(site): State<Site>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    let (listing, items) = Listing::load(&site, &caller, &CHECKS, parameters).await?;
    let page = ChecksPage { shell: Shell::new(&caller, PATH, "Required hooks"), listing, items };
    page.listing.answer(&page)
}

pub(super) async fn require(
    State(site): State<Site>,
    caller: Caller,
    Form(form): Form<RequireForm>,
) -> Result<Redirect, WebError> {
    let RequireForm { name, agent, event, matcher, digests } = form;
    let digests = digests.replace(',', " ").split_whitespace().map(str::to_owned).collect();
    required::require(
        &site.store,
        &caller.name,
        Requirement { name, agent, event, matcher, digests },
    )
    .await?;
    Ok(Redirect::to(PATH))
}

pub(super) async fn remove(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<i64>,
) -> Result<Redirect, WebError> {
    required::remove(&site.store, &caller.name, id).await?;
    Ok(Redirect::to(PATH))
}
