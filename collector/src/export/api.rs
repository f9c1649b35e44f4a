//! `/api/v1/exports`.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;

use super::{Exports, Status, status};
use crate::query::ItemPage;
use crate::web::openapi::{Content, Operation};
use crate::web::{Access, Routes, WebError};

pub(super) fn routes() -> Routes<Arc<Exports>> {
    let operation = Operation::new("listExports", "Each export's state, lag and gaps")
        .answering(Content::page_of::<Status>());
    Routes::default().get("/api/v1/exports", Access::AUDIT, list).described(operation)
}

async fn list(exports: State<Arc<Exports>>) -> Result<Json<ItemPage<Status>>, WebError> {
    Ok(Json(ItemPage::whole(status::all(&exports).await?)))
}
