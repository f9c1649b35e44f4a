//! The admins' page of whose the machines are: suggestions to accept, and merges to undo.

use askama::Template;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::questions;
use crate::base::ids::DeviceId;
use crate::base::text;
use crate::identity::owners::{self, Basis, Machine};
use crate::identity::suggestions::{self, Suggestion};
use crate::identity::{Caller, merges, people};
use crate::log;
use crate::web::{self, Consent, Form, Link, Page, Shell, Site, WebError, show};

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
}

#[derive(Deserialize)]
pub(super) struct Merge {
    from: String,
    into: String,
    /// Nobody is meant to be called `from` yet.
    #[serde(default)]
    new_alias: bool,
}

#[derive(Deserialize)]
pub(super) struct Person {
    person: String,
}

pub(super) async fn show(State(site): State<Site>, caller: Caller) -> Page {
    let mut db = super::snapshot(&site).await?;
    let mut suggestions = suggestions::all(&mut db).await?;
    suggestions.sort_by_cached_key(|row| (row.doubt.is_some(), row.machine.suggestion()));
    let unlisted = suggestions.len().saturating_sub(MAX_SUGGESTIONS) as i64;
    suggestions.truncate(MAX_SUGGESTIONS);

    let merges = merges::latest(&mut db, MAX_MERGES).await?;
    let shell = Shell::new(&caller, "/devices", "Owners");
    web::render(&OwnersPage { shell, suggestions, unlisted, merges })
}

pub(super) async fn accept(
    State(site): State<Site>,
    caller: Caller,
    Form(ticked): Form<Vec<(String, DeviceId)>>,
) -> Result<Redirect, WebError> {
    let device_ids: Vec<DeviceId> = ticked.into_iter().map(|(_, id)| id).collect();
    if device_ids.is_empty() {
        return Err(WebError::bad_request("tick the machines whose names you accept"));
    }

    let mut db = log::begin_change(&site.store).await?;
    suggestions::accept(&mut db, &device_ids, &caller.name).await?;
    db.commit().await?;
    Ok(Redirect::to(PATH))
}

pub(super) async fn assign(
    State(site): State<Site>,
    caller: Caller,
    consent: Consent,
    Path(id): Path<DeviceId>,
    Form(Person { person }): Form<Person>,
) -> Result<Response, WebError> {
    if consent == Consent::Missing {
        let question = questions::assign(&mut site.store.read().await?, id, &person).await?;
        return Ok(question.into_response());
    }

    let mut db = log::begin_change(&site.store).await?;
    owners::assign(&mut db, id, &person, &caller.name).await?;
    db.commit().await?;
    Ok(Redirect::to(&format!("/devices/{id}")).into_response())
}

pub(super) async fn disown(
    State(site): State<Site>,
    caller: Caller,
    consent: Consent,
    Path(id): Path<DeviceId>,
) -> Result<Response, WebError> {
    if consent == Consent::Missing {
        return Ok(questions::disown(&mut site.store.read().await?, id).await?.into_response());
    }

    let mut db = log::begin_change(&site.store).await?;
    Machine::with_id(&mut db, id).await?.disown(&mut db, Basis::Disowned, &caller.name).await?;
    db.commit().await?;
    Ok(Redirect::to(&format!("/devices/{id}")).into_response())
}

pub(super) async fn merge(
    State(site): State<Site>,
    caller: Caller,
    consent: Consent,
    Form(merge): Form<Merge>,
) -> Result<Response, WebError> {
    let (from, into) = (text::name(merge.from.trim()), text::name(merge.into.trim()));
    let mut db = site.store.read().await?;
    let from_id = people::find(&mut db, &from).await?;
    let into_id = people::find(&mut db, &into).await?.ok_or_else(|| nobody(&into))?;

    if from_id.is_none() && !merge.new_alias {
        return Err(nobody(&from));
    }
    if from_id == Some(into_id) {
        return Err(WebError::bad_request(format!("{from} and {into} are one person already")));
    }
    if consent == Consent::Missing {
        return Ok(questions::merge(&mut db, (from_id, &from), into_id).await?.into_response());
    }
    drop(db);

    merges::merge(&site.store, site.schema, &from, &into, &caller.name).await?;
    let theirs = Link::to("/devices").with("q", format!("user:\"{into}\""));
    Ok(Redirect::to(&theirs.to_string()).into_response())
}

pub(super) async fn unmerge(
    State(site): State<Site>,
    caller: Caller,
    consent: Consent,
    Form(Person { person }): Form<Person>,
) -> Result<Response, WebError> {
    if consent == Consent::Missing {
        let mut db = site.store.read().await?;
        let into_id = people::find(&mut db, &person).await?.ok_or_else(|| nobody(&person))?;
        let into = people::name(&mut db, into_id).await?;
        return Ok(questions::unmerge(&person, &into).into_response());
    }

    merges::unmerge(&site.store, site.schema, &person, &caller.name).await?;
    Ok(Redirect::to(PATH).into_response())
}

fn nobody(alias: &str) -> WebError {
    WebError::bad_request(format!("nobody is called {alias}"))
}
