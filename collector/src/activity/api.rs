//! The lists of what agents did, as JSON. docs/api.md describes them.

use crate::query::{CallItem, EventItem, RecordItem, RunItem, SessionItem};
use crate::web::list::api::{list, one};
use crate::web::{Access, Routes};

pub fn routes() -> Routes {
    Routes::default()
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
