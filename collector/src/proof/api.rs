//! Checkpoints and evidence bundles over HTTP. A download is audited like any other.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};

use super::Proof;
use super::bundle::{Bundle, Selection};
use super::runs::VerificationItem;
use super::{Error, Seal, Signer};
use crate::identity::Role;
use crate::query::ItemPage;
use crate::web::openapi::{Content, Operation, Parameter};
use crate::web::{Access, Parameters, Routes, WebError};

pub(super) fn routes() -> Routes<Proof> {
    // A checkpoint is hashes and a time, so a monitoring job may fetch it too.
    const WITNESSES: Access =
        Access::Roles(&[Role::Metrics, Role::Auditor, Role::Analyst, Role::Admin]);
    Routes::default()
        .get("/api/v1/checkpoint", WITNESSES, checkpoint)
        .described(
            Operation::new("getCheckpoint", "The latest signed entry of the log")
                .answering(Content::json::<Seal>()),
        )
        .get("/api/v1/evidence", Access::AUDIT, of_search)
        .described(
            Operation::new(
                "getEvidence",
                "The matching records, as a bundle that verifies offline",
            )
            .taking(vec![Parameter::filter()])
            .answering(Content::of_types(&["application/x-ndjson"])),
        )
        .get("/sessions/{id}/evidence", Access::AUDIT, of_session)
        .get("/api/v1/verifications", Access::AUDIT, verifications)
        .described(
            Operation::new("listVerifications", "The latest verifications, and any under way")
                .answering(Content::page_of::<VerificationItem>()),
        )
}

async fn verifications(
    State(proof): State<Proof>,
) -> Result<Json<ItemPage<VerificationItem>>, WebError> {
    Ok(Json(ItemPage::whole(VerificationItem::all(&mut proof.store.read().await?).await?)))
}

/// The latest signed entry. Fetching it signs nothing, so that polling cannot make the log grow.
async fn checkpoint(State(proof): State<Proof>) -> Result<Json<Seal>, WebError> {
    let signer = Signer::open(&proof.setup, &proof.store).await?;
    let tip = signer.snapshot().await?.1;
    Ok(Json(match tip.0 {
        Some(seal) => seal,
        None => signer.checkpoint().await?,
    }))
}

async fn of_search(
    State(proof): State<Proof>,
    parameters: Parameters,
) -> Result<Response, WebError> {
    download(&proof, Selection::Search(parameters.text("q").unwrap_or_default().parse()?)).await
}

async fn of_session(
    State(proof): State<Proof>,
    Path(id): Path<String>,
) -> Result<Response, WebError> {
    download(&proof, Selection::Session(id)).await
}

async fn download(proof: &Proof, selection: Selection) -> Result<Response, WebError> {
    let ids = selection.ids(&proof.store).await?;
    if ids.is_empty() && matches!(selection, Selection::Session(_)) {
        return Err(WebError::not_found());
    }
    let signer = Signer::open(&proof.setup, &proof.store).await?;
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

impl From<Error> for WebError {
    fn from(error: Error) -> Self {
        crate::base::Error::from(error).into()
    }
}
