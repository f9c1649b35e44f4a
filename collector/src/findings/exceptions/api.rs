//! Exceptions through the API.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;

use super::{ExceptionItem, Order};
use crate::identity::Caller;
use crate::query::Item;
use crate::triage::read_json;
use crate::web::openapi::{Content, Operation};
use crate::web::{Access, Routes, Site, WebError};

pub(super) fn routes() -> Routes {
    Routes::default()
        .list::<ExceptionItem>(Access::AUDIT)
        .post("/api/v1/exceptions", Access::TRIAGE, add)
        .described(
            Operation::new("addException", "Make an exception from a problem")
                .reading(Content::json::<Order>())
                .answering(Content::json::<ExceptionItem>()),
        )
        .post("/api/v1/exceptions/{id}/end", Access::TRIAGE, end)
        .described(Operation::new("endException", "End an exception now"))
}

async fn add(
    State(site): State<Site>,
    caller: Caller,
    body: Bytes,
) -> Result<Json<ExceptionItem>, WebError> {
    let id = super::add(&site.store, &caller, read_json(&body)?).await?;
    let added = ExceptionItem::load(&mut site.store.read().await?, &[id]).await?.pop();
    added.map(Json).ok_or_else(WebError::not_found)
}

async fn end(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<i64>,
) -> Result<StatusCode, WebError> {
    super::end(&site.store, &caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
