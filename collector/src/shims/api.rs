//! The routes of the install scripts and the shims.

use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};

use super::{Shims, enrolment, folder};
use crate::web::{Access, Routes, WebError};

const TEXT: &str = "text/plain; charset=utf-8";

/// Stands in each script for the collector's address, which is the default for `--url`.
const URL_MARK: &str = "'@PUBLIC_URL@'";

pub fn routes() -> Routes<Shims> {
    Routes::default()
        .get("/install.sh", Access::Public, posix_script)
        .get("/install.ps1", Access::Public, powershell_script)
        .get("/shims/{name}", Access::Public, download)
}

async fn posix_script(State(shims): State<Shims>) -> impl IntoResponse {
    script(include_str!("install.sh"), &enrolment::posix_word(&shims.public_url))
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
