//! The list of concerns, as JSON.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;

use super::{Concern, Health};
use crate::identity::Caller;
use crate::query::Page;
use crate::web::{Access, Routes};

pub fn routes() -> Routes<Arc<Health>> {
    Routes::default().get("/api/v1/health", Access::READ, list)
}

async fn list(State(health): State<Arc<Health>>, caller: Caller) -> Json<Page<Concern>> {
    Json(Page { items: health.concerns(caller.scope()).await, next_cursor: None })
}
