//! The pages about alerts.

mod addresses;
mod channels;
mod history;

use std::sync::Arc;

use super::Alerts;
use crate::web::{Access, Routes};

pub(super) fn routes() -> Routes<Arc<Alerts>> {
    Routes::default()
        .get("/alerts", Access::READ, history::list)
        .post("/alerts/channels/test", Access::TRIAGE, channels::test)
        .post("/alerts/channels/retry", Access::TRIAGE, channels::retry)
        .get("/alerts/mine", Access::READ, addresses::show)
        .post("/alerts/mine", Access::READ, addresses::save)
}
