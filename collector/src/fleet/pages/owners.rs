//! The admins' page of whose the machines are: suggestions to accept, and merges to undo.

use askama::Template;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use crate::base::ids::DeviceId;
use crate::identity::owners::{self, Basis, Machine};
use crate::identity::suggestions::{self, Suggestion};
use crate::identity::{Caller, merges};
use crate::log;
use crate::web::Site;
use crate::web::{self, Form, Link, Page, Shell, WebError, show};

const PATH: &str = "/people";
/// As many as fit in one form. The command line takes any number.
const MAX_SUGGESTIONS: usize = 1_000;
const MAX_MERGES: i64 = 100;

#[derive(Template)]
#[template(path = "fleet/owners.html")]
struct OwnersPage {
    shell: Shell,
    suggestions: Vec<Suggestion>,
    unlisted: i64,
    merges: Vec<merges::Merge>,
    /// What was sent in the form, and why it was refused.
    draft: Merge,
    refusal: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
pub(super) struct Merge {
    from: String,
    into: String,
}

#[derive(Deserialize)]
pub(super) struct Person {
    person: String,
}

pub(super) async fn show(State(site): State<Site>, caller: Caller) -> Page {
    draw(&site, &caller, Merge::default(), None).await
}

async fn draw(site: &Site, caller: &Caller, draft: Merge, refusal: Option<String>) -> Page {
    let mut db = super::snapshot(site).await?;
    let mut suggestions = suggestions::all(&mut db).await?;
    suggestions.sort_by_cached_key(|row| (row.doubt.is_some(), row.machine.suggestion()));
    let unlisted = suggestions.len().saturating_sub(MAX_SUGGESTIONS) as i64;
    suggestions.truncate(MAX_SUGGESTIONS);

    let merges = merges::latest(&mut db, MAX_MERGES).await?;
    let shell = Shell::new(caller, "/devices", "Owners");
    web::render(&OwnersPage { shell, suggestions, unlisted, merges, draft, refusal })
}

/// Goes where the work says, or else shows the page with the reason.
async fn answer(
    site: &Site,
    caller: &Caller,
    draft: Merge,
    work: impl Future<Output = Result<String, WebError>>,
) -> Result<Response, WebError> {
    let (status, refusal) = match work.await {
        Ok(path) => return Ok(Redirect::to(&path).into_response()),
        Err(error) => web::refusal(error)?,
    };
    Ok((status, draw(site, caller, draft, refusal).await?).into_response())
}

pub(super) async fn accept(
    State(site): State<Site>,
    caller: Caller,
    Form(ticked): Form<Vec<(String, DeviceId)>>,
) -> Result<Response, WebError> {
    let work = async {
        let device_ids: Vec<DeviceId> = ticked.into_iter().map(|(_, id)| id).collect();
        if device_ids.is_empty() {
            return Err(WebError::bad_request("tick the machines whose names you accept"));
        }
        let mut db = log::begin_change(&site.store).await?;
        suggestions::accept(&mut db, &device_ids, &caller.name).await?;
        db.commit().await?;
        Ok(PATH.to_owned())
    };
    answer(&site, &caller, Merge::default(), work).await
}

pub(super) async fn assign(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<DeviceId>,
    Form(Person { person }): Form<Person>,
) -> Result<Response, WebError> {
    let work = async {
        let mut db = log::begin_change(&site.store).await?;
        owners::assign(&mut db, id, &person, &caller.name).await?;
        db.commit().await?;
        Ok(format!("/devices/{id}"))
    };
    answer(&site, &caller, Merge::default(), work).await
}

pub(super) async fn disown(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<DeviceId>,
) -> Result<Redirect, WebError> {
    let mut db = log::begin_change(&site.store).await?;
    Machine::with_id(&mut db, id).await?.disown(&mut db, Basis::Disowned, &caller.name).await?;
    db.commit().await?;
    Ok(Redirect::to(&format!("/devices/{id}")))
}

pub(super) async fn merge(
    State(site): State<Site>,
    caller: Caller,
    Form(merge): Form<Merge>,
) -> Result<Response, WebError> {
    let work = async {
        merges::merge(&site.store, site.schema, &merge.from, &merge.into, &caller.name).await?;
        let theirs = Link::to("/devices").with("q", format!("user:\"{}\"", merge.into.trim()));
        Ok(theirs.to_string())
    };
    answer(&site, &caller, merge.clone(), work).await
}

pub(super) async fn unmerge(
    State(site): State<Site>,
    caller: Caller,
    Form(Person { person }): Form<Person>,
) -> Result<Response, WebError> {
    let work = async {
        merges::unmerge(&site.store, site.schema, &person, &caller.name).await?;
        Ok(PATH.to_owned())
    };
    answer(&site, &caller, Merge::default(), work).await
}
