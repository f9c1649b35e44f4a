//! The Exceptions page, and the forms that make and end one.

use askama::Template;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::list::FACETS;
use super::{ExceptionItem, Order};
use crate::identity::Caller;
use crate::query::Item;
use crate::web::list::{ListPage, Listing, download_if_asked};
use crate::web::{
    Access, Consent, Form, Parameters, Question, Routes, Shell, Site, WebError, show,
};

static EXCEPTIONS: ListPage = ListPage {
    path: "/exceptions",
    noun: "exception",
    example: "state:active   owner:ana   \"release\"",
    facets: FACETS,
    ..ListPage::USUAL
};

#[derive(Template)]
#[template(path = "problems/exceptions.html")]
struct ExceptionsPage {
    shell: Shell,
    listing: Listing,
    items: Vec<ExceptionItem>,
}

#[derive(Deserialize)]
struct Origin {
    /// The problem whose page the form was on.
    problem_id: Option<i64>,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .get("/exceptions", Access::AUDIT, list)
        .post("/exceptions", Access::TRIAGE, add)
        .post("/exceptions/{id}/end", Access::TRIAGE, end)
}

async fn list(
    State(site): State<Site>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    if let Some(file) = download_if_asked::<ExceptionItem>(&site, &caller, &parameters).await? {
        return Ok(file);
    }

    let (listing, items) = Listing::load(&site, &caller, &EXCEPTIONS, parameters).await?;
    let shell = Shell::new(&caller, "/problems", "Exceptions");
    let page = ExceptionsPage { shell, listing, items };
    page.listing.answer(&page)
}

async fn add(
    State(site): State<Site>,
    caller: Caller,
    Form(order): Form<Order>,
) -> Result<Redirect, WebError> {
    let back = format!("/problems/{}", order.problem_id);
    super::add(&site.store, &caller, order).await?;
    Ok(Redirect::to(&back))
}

async fn end(
    State(site): State<Site>,
    caller: Caller,
    consent: Consent,
    Path(id): Path<i64>,
    Form(origin): Form<Origin>,
) -> Result<Response, WebError> {
    if consent == Consent::Missing {
        let mut db = site.store.read().await?;
        let exception = ExceptionItem::load(&mut db, &[id]).await?.pop();
        return Ok(before_ending(&exception.ok_or_else(WebError::not_found)?).into_response());
    }

    super::end(&site.store, &caller, id).await?;
    let back = origin.problem_id.map(|id| format!("/problems/{id}"));
    Ok(Redirect::to(back.as_deref().unwrap_or(EXCEPTIONS.path)).into_response())
}

fn before_ending(exception: &ExceptionItem) -> Question {
    let what = if exception.whole_rule { "of the whole rule" } else { "of this problem" };
    let narrowed = match exception.filter.as_str() {
        "" => String::new(),
        filter => format!(" that match {filter}"),
    };
    let title = format!("End the exception for “{}”?", exception.title);
    let mut question = Question::new(title, "End the exception")
        .effect(format!("New findings {what}{narrowed} are open again, and can raise alerts."));

    if let Some(owner) = &exception.owner {
        question = question.effect(format!("It belongs to {owner}."));
    }
    let covered = show::counted(exception.covered, "finding");
    question.lives_on(format!("What it has covered stays excepted: {covered}."))
}
