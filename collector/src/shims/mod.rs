//! Serves the shims and the scripts that install them, so that enrolling a machine is one line.
//!
//! None of it needs a token: the shims are the same for everybody, and hold no secret. Nothing of a
//! request becomes part of a script or a path.

mod api;
mod enrolment;
mod files;
mod folder;

use std::sync::Arc;

pub use api::routes;
pub use enrolment::Enrolment;

use self::files::Files;
use crate::web::Site;

#[derive(Clone)]
pub struct Shims {
    public_url: String,
    files: Arc<Files>,
}

impl Shims {
    pub fn new(site: &Site) -> Self {
        let files = Arc::new(Files::new(site.shim_dir.clone()));
        Self { public_url: site.public_url.clone(), files }
    }
}
