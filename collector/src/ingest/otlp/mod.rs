//! OTLP/HTTP logs from the agents' own exporters, in protobuf or JSON.
//!
//! Decisions, results, hook totals, tokens and changes of permission mode are redacted and kept.
//! The rest is counted, and is no failure: an exporter would only log our refusal.

mod decode;
mod select;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use prost::Message;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::intake::Intake;
use crate::identity::Caller;
use crate::ingest::Ingest;
use crate::log::{Kind, NewBatch};
use crate::web::WebError;
use decode::Encoding;
use std::sync::Arc;

const MAX_BODY_BYTES: usize = 16 << 20;
/// The SDKs send 512 at a time.
const MAX_KEPT_RECORDS: usize = 20_000;

/// The body of an OTLP failure, `google.rpc.Status`.
#[derive(Message)]
struct Status {
    #[prost(string, tag = "2")]
    message: String,
}

pub(super) async fn receive(
    State(ingest): State<Arc<Ingest>>,
    caller: Caller,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, WebError> {
    let encoding = encoding_of(&headers).ok_or_else(|| {
        let message = "Content-Type must be application/x-protobuf or application/json";
        WebError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message)
    })?;
    store(&ingest, caller, &headers, body, encoding).await?;
    Ok(answer(encoding, if encoding == Encoding::Json { b"{}".to_vec() } else { Vec::new() }))
}

/// Stands before the check of the token too, since OTLP wants every failure as a [`Status`].
pub async fn word_otlp_failures(request: Request, next: Next) -> Response {
    let is_otlp = request.uri().path() == super::OTLP_LOGS_PATH;
    let encoding = encoding_of(request.headers()).unwrap_or(Encoding::Json);
    let response = next.run(request).await;
    match response.extensions().get::<WebError>() {
        Some(error) if is_otlp => failure(encoding, error.clone()),
        _ => response,
    }
}

fn encoding_of(headers: &HeaderMap) -> Option<Encoding> {
    Encoding::of_media_type(headers.get(header::CONTENT_TYPE)?.to_str().ok()?)
}

async fn store(
    ingest: &Arc<Ingest>,
    caller: Caller,
    headers: &HeaderMap,
    body: Body,
    encoding: Encoding,
) -> Result<(), WebError> {
    let mut ticket = ingest.admission.admit(&caller)?;
    let upload = ticket.read(headers, body, MAX_BODY_BYTES).await?;
    let in_force = ingest.policies.in_force().await?;
    let preparing = ingest.admission.compute(move || {
        let bytes = upload.unpack()?;
        // An exporter retries with the same bytes. The key of the fingerprints goes in too, or the
        // digest could confirm a guess at a secret in them.
        let digest =
            Sha256::new().chain_update(&in_force.policy.fingerprint_key).chain_update(&bytes);
        let mut intake =
            Intake::new(NewBatch::new(caller.sender(), digest.finalize()[..16].to_vec()));
        let mut ignored = 0;
        encoding.decode(&bytes, &mut |log| match select::keep(&log, &in_force.capture) {
            Some(_) if intake.batch.len() > MAX_KEPT_RECORDS => {}
            Some(record) => {
                intake.claims = select::claims(&log);
                intake.add(Kind::Otlp, &record);
            }
            None => ignored += 1,
        })?;
        if intake.batch.len() > MAX_KEPT_RECORDS {
            let message = format!("a request holds at most {MAX_KEPT_RECORDS} records to keep");
            return Err(WebError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        Ok((intake, ignored))
    });
    let (intake, ignored) = preparing.await?;
    if intake.commit(ingest, ticket).await? {
        ingest.metrics.ignored_telemetry.inc_by(ignored);
    }
    Ok(())
}

fn answer(encoding: Encoding, body: Vec<u8>) -> Response {
    ([(header::CONTENT_TYPE, encoding.media_type())], body).into_response()
}

fn failure(encoding: Encoding, error: WebError) -> Response {
    let body = match encoding {
        Encoding::Json => json!({"message": error.message}).to_string().into_bytes(),
        Encoding::Protobuf => Status { message: error.message.clone() }.encode_to_vec(),
    };
    let (mut parts, _) = error.into_response().into_parts();
    let (typed, body) = answer(encoding, body).into_parts();
    parts.headers.extend(typed.headers);
    Response::from_parts(parts, body)
}
