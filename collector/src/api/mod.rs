//! The JSON API for reading. docs/api.md describes it.

mod lists;
mod parameters;

use axum::http::header;

pub use lists::respond;
pub use parameters::checked_limit;

use crate::auth::Access;
use crate::search::{CallItem, EventItem, RecordItem, RunItem, SessionItem};
use crate::server::Routes;
use lists::{list, one};

pub fn routes() -> Routes {
    let description = ([(header::CONTENT_TYPE, "application/json")], include_str!("openapi.json"));
    Routes::default()
        .get("/api/v1/openapi.json", Access::Public, description)
        .get("/api/v1/events", Access::READ, list::<EventItem>)
        .get("/api/v1/events/{id}", Access::READ, one::<EventItem>)
        .get("/api/v1/tool-calls", Access::READ, list::<CallItem>)
        .get("/api/v1/tool-calls/{id}", Access::READ, one::<CallItem>)
        .get("/api/v1/hook-runs", Access::READ, list::<RunItem>)
        .get("/api/v1/hook-runs/{id}", Access::READ, one::<RunItem>)
        .get("/api/v1/sessions", Access::READ, list::<SessionItem>)
        .get("/api/v1/sessions/{id}", Access::READ, one::<SessionItem>)
        .get("/api/v1/records", Access::AUDIT, list::<RecordItem>)
        .get("/api/v1/records/{id}", Access::AUDIT, one::<RecordItem>)
}
