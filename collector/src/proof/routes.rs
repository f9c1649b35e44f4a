//! Checkpoints and evidence bundles over HTTP. A download is audited like any other.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, RawQuery, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};

use super::bundle::{Bundle, Selection};
use super::{Error, Seal, Signer};
use crate::app::App;
use crate::auth::{Access, Role};
use crate::server::{Routes, WebError};

pub fn routes() -> Routes {
    // A checkpoint is hashes and a time, so a monitoring job may fetch it too.
    const WITNESSES: Access = Access::Roles(&[Role::Metrics, Role::Auditor, Role::Admin]);
    Routes::default()
        .get("/api/v1/checkpoint", WITNESSES, checkpoint)
        .get("/api/v1/evidence", Access::AUDIT, of_search)
        .get("/sessions/{id}/evidence", Access::AUDIT, of_session)
}

/// The latest signed entry. Fetching it signs nothing, so that polling cannot make the log grow.
async fn checkpoint(State(app): State<App>) -> Result<Json<Seal>, WebError> {
    let signer = Signer::open(&app.config, &app.store).await?;
    let tip = signer.snapshot().await?.1;
    Ok(Json(match tip.0 {
        Some(seal) => seal,
        None => signer.checkpoint().await?,
    }))
}

async fn of_search(
    State(app): State<App>,
    RawQuery(query): RawQuery,
) -> Result<Response, WebError> {
    let mut filters = Vec::new();
    for (name, value) in form_urlencoded::parse(query.unwrap_or_default().as_bytes()) {
        if name != "q" {
            return Err(WebError::bad_request("the only parameter is q, a filter"));
        }
        filters.push(value.into_owned());
    }
    download(&app, Selection::Search(filters.join(" ").parse()?)).await
}

async fn of_session(State(app): State<App>, Path(id): Path<String>) -> Result<Response, WebError> {
    download(&app, Selection::Session(id)).await
}

async fn download(app: &App, selection: Selection) -> Result<Response, WebError> {
    let ids = selection.ids(&app.store).await?;
    if ids.is_empty() && matches!(selection, Selection::Session(_)) {
        return Err(WebError::not_found());
    }
    let signer = Signer::open(&app.config, &app.store).await?;
    let bundle = Bundle::begin(signer, &selection, ids).await?;
    let parts = futures_util::stream::try_unfold(bundle, |mut bundle| async {
        let part = bundle.next().await;
        let part = part.inspect_err(|error| tracing::error!(%error, "cannot finish a bundle"))?;
        Ok::<_, Error>(part.map(|part| (part, bundle)))
    });
    let headers = [
        (header::CONTENT_TYPE, "application/x-ndjson"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"evidence.jsonl\""),
    ];
    Ok((headers, Body::from_stream(parts)).into_response())
}
