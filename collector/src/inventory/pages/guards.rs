//! Are the guards in place, in which versions, and can they work?

use askama::Template;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use hooktrail_core::dialects;
use serde::Deserialize;

use super::items_with;
use crate::identity::Caller;
use crate::inventory::changes::short;
use crate::inventory::checks::{self, RequiredHookCheck, Standings};
use crate::inventory::guards::{Broken, HookVersion};
use crate::inventory::required::{self, RequiredHook, Requirement};
use crate::web::list::{ListPage, Listing};
use crate::web::{Consent, Form, Parameters, Question, Shell, Site, WebError, show};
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
    consent: Consent,
    Form(form): Form<RequireForm>,
) -> Result<Response, WebError> {
    let RequireForm { name, agent, event, matcher, digests } = form;
    let digests = digests.replace(',', " ").split_whitespace().map(str::to_owned).collect();
    let requirement = Requirement { name, agent, event, matcher, digests };

    if consent == Consent::Missing {
        let mut db = site.store.read().await?;
        if let Some(old) = required::replaced_by(&mut db, requirement.clone()).await? {
            let title = format!("Replace what is required of {}?", old.name);
            let question = Question::new(title, "Replace it")
                .effect(format!("This no longer counts: {}.", terms(&old.matcher, &old.digests)))
                .effect(format!(
                    "This takes its place, {}: {}.",
                    reach(&old),
                    terms(&requirement.matcher, &requirement.digests)
                ));
            return Ok(question.into_response());
        }
    }

    required::require(&site.store, &caller.name, requirement).await?;
    Ok(Redirect::to(PATH).into_response())
}

pub(super) async fn remove(
    State(site): State<Site>,
    caller: Caller,
    consent: Consent,
    Path(id): Path<i64>,
) -> Result<Response, WebError> {
    if consent == Consent::Missing {
        let mut db = site.store.read().await?;
        let hook = RequiredHook::select(&mut db, sql!("x.id = ?", id)).await?.pop();
        let hook = hook.ok_or_else(WebError::not_found)?;

        let question = Question::new(format!("Stop requiring {}?", hook.name), "Stop requiring it")
            .effect(format!("It is no longer checked {}.", reach(&hook)))
            .effect(format!("This is forgotten: {}.", terms(&hook.matcher, &hook.digests)))
            .lives_on("The hook itself, on each machine that has it.");
        return Ok(question.into_response());
    }

    required::remove(&site.store, &caller.name, id).await?;
    Ok(Redirect::to(PATH).into_response())
}

fn reach(hook: &RequiredHook) -> String {
    match hook.agent.as_str() {
        "" => "on every device".to_owned(),
        agent => format!("on every device that has {agent}"),
    }
}

/// Such as "any version, for Bash".
fn terms(matcher: &str, digests: &[String]) -> String {
    let versions = match digests.len() {
        0 => "any version".to_owned(),
        approved => show::counted(approved, "approved version"),
    };
    if matcher.is_empty() { versions } else { format!("{versions}, for {matcher}") }
}
