//! The list of concerns, as JSON.

use axum::Json;
use axum::extract::State;

use super::{Concern, concerns};
use crate::app::App;
use crate::auth::{Access, Caller};
use crate::search::Page;
use crate::server::Routes;

pub fn routes() -> Routes {
    Routes::default().get("/api/v1/health", Access::READ, list)
}

async fn list(State(app): State<App>, caller: Caller) -> Json<Page<Concern>> {
    Json(Page { items: concerns(&app, caller.scope()).await, next_cursor: None })
}
