//! The inventory, the guards and the required hooks through the API.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;

use super::changes::InventoryChange;
use super::checks::RequiredHookCheck;
use super::files::InventoryFile;
use super::guards::HookVersion;
use super::items::Configured;
use super::required::{self, RequiredHook, Requirement};
use crate::identity::Caller;
use crate::query::Item;
use crate::triage::read_json;
use crate::web::openapi::{Content, Operation};
use crate::web::{Access, Routes, Site, WebError};

pub(super) fn routes() -> Routes {
    Routes::default()
        .list::<Configured>(Access::READ)
        .list::<InventoryChange>(Access::READ)
        .list::<InventoryFile>(Access::READ)
        .list::<HookVersion>(Access::READ)
        .list::<RequiredHookCheck>(Access::READ)
        .list::<RequiredHook>(Access::AUDIT)
        .post("/api/v1/required-hooks", Access::ADMIN, require)
        .described(
            Operation::new("requireHook", "Require a hook, or change what is approved of it")
                .reading(Content::json::<Requirement>())
                .answering(Content::json::<RequiredHook>()),
        )
        .post("/api/v1/required-hooks/{id}/remove", Access::ADMIN, remove)
        .described(Operation::new("removeRequiredHook", "No longer require a hook"))
}

async fn require(
    State(site): State<Site>,
    caller: Caller,
    body: Bytes,
) -> Result<Json<RequiredHook>, WebError> {
    let id = required::require(&site.store, &caller.name, read_json(&body)?).await?;
    let added = RequiredHook::load(&mut site.store.read().await?, &[id]).await?.pop();
    added.map(Json).ok_or_else(WebError::not_found)
}

async fn remove(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<i64>,
) -> Result<StatusCode, WebError> {
    required::remove(&site.store, &caller.name, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
