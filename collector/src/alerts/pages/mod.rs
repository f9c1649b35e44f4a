//! The pages about alerts.

mod addresses;
mod history;

use std::sync::Arc;

use super::Alerts;
use crate::web::{Access, Routes};

pub(super) fn routes() -> Routes<Arc<Alerts>> {
    Routes::default()
        .get("/alerts", Access::READ, history::list)
        .get("/alerts/mine", Access::READ, addresses::show)
        .post("/alerts/mine", Access::READ, addresses::save)
}
