//! Serves the shims and the scripts that install them, so that enrolling a machine is one line.
//!
//! None of it needs a token: the shims are the same for everybody, and hold no secret. Nothing of a
//! request becomes part of a script or a path.

mod enrolment;
mod files;
mod folder;

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};

pub use enrolment::Enrolment;

use self::files::Files;
use crate::web::{Access, Routes, Site, WebError};

const TEXT: &str = "text/plain; charset=utf-8";

/// Stands in each script for the collector's address, which is the default for `--url`.
const URL_MARK: &str = "'@PUBLIC_URL@'";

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

pub fn routes() -> Routes<Shims> {
    Routes::default()
        .get("/install.sh", Access::Public, posix_script)
        .get("/install.ps1", Access::Public, powershell_script)
        .get("/shims/{name}", Access::Public, download)
}

async fn posix_script(State(shims): State<Shims>) -> impl IntoResponse {
    script(include_str!("install.sh"), &enrolment::posix_quoted(&shims.public_url))
}

async fn powershell_script(State(shims): State<Shims>) -> impl IntoResponse {
    script(include_str!("install.ps1"), &enrolment::powershell_quoted(&shims.public_url))
}

fn script(text: &str, quoted_url: &str) -> impl IntoResponse + use<> {
    // A checkout on Windows may have CRLF, which `sh` cannot read.
    let text = text.replace('\r', "").replace(URL_MARK, quoted_url);
    ([(header::CONTENT_TYPE, TEXT)], text)
}

async fn download(
    State(shims): State<Shims>,
    Path(name): Path<String>,
) -> Result<Response, WebError> {
    let answer = move || {
        if name == folder::CHECKSUMS {
            let sums = shims.files.checksums().map_err(WebError::internal)?;
            return Ok(([(header::CONTENT_TYPE, TEXT)], sums).into_response());
        }

        let bytes = shims.files.content(&name).map_err(WebError::internal)?;
        let bytes = bytes.ok_or_else(|| WebError::missing("this collector serves no such shim"))?;
        Ok(([(header::CONTENT_TYPE, "application/octet-stream")], bytes).into_response())
    };
    tokio::task::spawn_blocking(answer).await.map_err(WebError::internal)?
}
