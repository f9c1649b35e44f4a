//! The list of concerns, as JSON.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;

use super::{Concern, Health};
use crate::identity::Caller;
use crate::query::ItemPage;
use crate::web::openapi::{Content, Operation};
use crate::web::{Access, Routes};

pub fn routes() -> Routes<Arc<Health>> {
    let operation = Operation::new("listConcerns", "What needs attention, the gravest first")
        .answering(Content::page_of::<Concern>());
    Routes::default().get("/api/v1/health", Access::READ, list).described(operation)
}

async fn list(State(health): State<Arc<Health>>, caller: Caller) -> Json<ItemPage<Concern>> {
    Json(ItemPage::whole(health.concerns(caller.scope()).await))
}
