//! The Exceptions page, and the forms that make and end one.

use askama::Template;
use axum::extract::{Path, State};
use axum::response::{Redirect, Response};
use serde::Deserialize;

use super::list::FACETS;
use super::{ExceptionItem, Order};
use crate::identity::Caller;
use crate::web::list::{ListPage, Listing, download_if_asked};
use crate::web::{Access, Form, Parameters, Routes, Shell, Site, WebError, show};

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
    Path(id): Path<i64>,
    Form(origin): Form<Origin>,
) -> Result<Redirect, WebError> {
    super::end(&site.store, &caller, id).await?;
    let back = origin.problem_id.map(|id| format!("/problems/{id}"));
    Ok(Redirect::to(back.as_deref().unwrap_or(EXCEPTIONS.path)))
}
