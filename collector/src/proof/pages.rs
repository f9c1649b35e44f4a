//! The page `/verify`.

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::runs::{RunState, VerificationItem};
use super::verify::Verification;
use super::{Extent, Proof, Run};
use crate::base::values::Span;
use crate::identity::Caller;
use crate::log::Head;
use crate::web::{self, Access, Form, Routes, Shell, WebError, show};

const PATH: &str = "/verify";

pub(super) fn routes() -> Routes<Proof> {
    Routes::default().get(PATH, Access::AUDIT, page).post(PATH, Access::AUDIT, start)
}

#[derive(Template)]
#[template(path = "proof/verify.html")]
struct VerifyPage {
    shell: Shell,
    last: Option<Verification>,
    runs: Vec<VerificationItem>,
    last_record: i64,
    new_every: Span,
    whole_every: Span,
}

impl VerifyPage {
    fn running(&self) -> Option<&VerificationItem> {
        self.runs.iter().find(|run| run.state == RunState::Running)
    }
}

async fn page(State(proof): State<Proof>, caller: Caller) -> Result<Response, WebError> {
    let mut db = proof.store.snapshot(None).await?;
    let page = VerifyPage {
        shell: Shell::new(&caller, PATH, "Verify the log"),
        last: Verification::last(&mut db).await?,
        runs: VerificationItem::all(&mut db).await?,
        last_record: Head::read(&mut db).await?.last_record,
        new_every: proof.setup.settings.verify_every,
        whole_every: proof.setup.settings.verify_whole_every,
    };

    // The browser asks again by itself, with or without scripts.
    let refresh = AppendHeaders(page.running().map(|_| ("refresh", format!("2; url={PATH}"))));
    Ok((refresh, web::render(&page)?).into_response())
}

#[derive(Deserialize)]
struct Order {
    extent: Option<Extent>,
}

async fn start(
    State(proof): State<Proof>,
    caller: Caller,
    Form(order): Form<Order>,
) -> Result<Redirect, WebError> {
    let run = Run::begin(&proof, order.extent.unwrap_or(Extent::Whole), Some(&caller)).await?;
    let under_way = || WebError::new(StatusCode::CONFLICT, "a verification is under way already");

    run.ok_or_else(under_way)?.in_background();
    Ok(Redirect::to(PATH))
}
