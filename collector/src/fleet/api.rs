//! `/api/v1/devices`.

use super::devices::Device;
use crate::web::{Access, Routes};

pub(super) fn routes() -> Routes {
    Routes::default().list::<Device>(Access::READ)
}
