//! Problems through the API.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;

use super::history::Entry;
use super::{Order, ProblemItem, actions};
use crate::identity::Caller;
use crate::query::{ItemPage, TIME_LIMIT};
use crate::triage::read_json;
use crate::web::openapi::{Content, Operation};
use crate::web::{Access, Routes, Site, WebError};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Comment {
    pub text: String,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .list::<ProblemItem>(Access::READ)
        .post("/api/v1/problems/triage", Access::TRIAGE, triage)
        .described(
            Operation::new("triageProblems", "Acknowledge, resolve, undo or assign")
                .reading(Content::json::<Order>()),
        )
        .get("/api/v1/problems/{id}/history", Access::READ, history)
        .described(
            Operation::new("listProblemHistory", "A problem's history and comments, oldest first")
                .answering(Content::page_of::<Entry>()),
        )
        .post("/api/v1/problems/{id}/comments", Access::READ, comment)
        .described(
            Operation::new("commentOnProblem", "Add a comment").reading(Content::json::<Comment>()),
        )
}

async fn triage(
    State(site): State<Site>,
    caller: Caller,
    body: Bytes,
) -> Result<StatusCode, WebError> {
    actions::triage(&site.store, &caller, read_json(&body)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn history(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<ItemPage<Entry>>, WebError> {
    let id = id.parse().map_err(|_| WebError::not_found())?;
    let mut db = site.store.snapshot(Some(TIME_LIMIT)).await?;
    ProblemItem::find(&mut db, caller.scope(), id).await?;
    Ok(Json(ItemPage::whole(Entry::latest(&mut db, &caller, id).await?)))
}

async fn comment(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<i64>,
    body: Bytes,
) -> Result<StatusCode, WebError> {
    let comment: Comment = read_json(&body)?;
    actions::comment(&site.store, &caller, id, &comment.text).await?;
    Ok(StatusCode::NO_CONTENT)
}
