//! The lists of what agents did, as JSON. docs/api.md describes them.

use crate::query::{CallItem, EventItem, RecordItem, RunItem, SessionItem};
use crate::web::{Access, Routes};

pub fn routes() -> Routes {
    Routes::default()
        .list::<EventItem>(Access::READ)
        .list::<CallItem>(Access::READ)
        .list::<RunItem>(Access::READ)
        .list::<SessionItem>(Access::READ)
        .list::<RecordItem>(Access::AUDIT)
}
