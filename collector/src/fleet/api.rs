//! Devices, coverage and the roster under `/api/v1`.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde_json::json;

use super::coverage::{CoverageItem, Summary};
use super::devices::Device;
use super::gaps;
use super::pages::upload;
use super::roster::{self, Changes, Options};
use crate::base::ids::DeviceId;
use crate::identity::Caller;
use crate::query;
use crate::web::openapi::{Content, Operation, Parameter};
use crate::web::{Access, Parameters, Routes, Site, WebError};

pub(super) fn routes() -> Routes {
    let switch =
        |name, description| Parameter { name, description, schema: json!({"type": "boolean"}) };
    let import_roster = Operation::new("importRoster", "Replace the roster with a CSV")
        .taking(vec![
            switch("dry_run", "Only say what would change."),
            switch("accounts_from_email", "The part of an address before the @ is an account."),
        ])
        .reading(Content::of_types(&["text/csv"]))
        .answering(Content::json::<Changes>());
    let get_roster = Operation::new("getRoster", "Whether there is a roster, and its coverage")
        .answering(Content::json::<Summary>());

    Routes::default()
        .list::<Device>(Access::READ)
        .post("/api/v1/devices/{id}/acknowledge", Access::TRIAGE, acknowledge)
        .described(Operation::new("acknowledgeGaps", "Acknowledge a device's lost records"))
        .list::<CoverageItem>(Access::AUDIT)
        .get("/api/v1/roster", Access::AUDIT, summary)
        .described(get_roster)
        .post("/api/v1/roster", Access::ADMIN, import)
        .described(import_roster)
}

async fn acknowledge(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<DeviceId>,
) -> Result<StatusCode, WebError> {
    let device =
        query::by_id::<Device>(&mut site.store.read().await?, caller.scope(), id.0).await?;
    device.ok_or_else(WebError::not_found)?;

    gaps::acknowledge(&site.store, Some(id), &caller.name).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn summary(State(site): State<Site>) -> Result<Json<Summary>, WebError> {
    let mut db = site.store.snapshot(Some(query::TIME_LIMIT)).await?;
    Ok(Json(Summary::read(&mut db).await?))
}

async fn import(
    State(site): State<Site>,
    caller: Caller,
    parameters: Parameters,
    body: Body,
) -> Result<Json<Changes>, WebError> {
    let accounts_from_email = parameters.get("accounts_from_email")?.unwrap_or(false);
    let is_dry_run = parameters.get("dry_run")?.unwrap_or(false);
    let file = upload::parse(upload::body(body).await?, Options { accounts_from_email }).await?;

    Ok(Json(match is_dry_run {
        true => roster::preview(&site.store, &file).await?,
        false => roster::import(&site.store, &file, &caller.name).await?,
    }))
}
