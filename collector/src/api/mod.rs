//! The JSON API for reading.

use crate::server::Routes;

pub fn routes() -> Routes {
    Routes::default()
}
