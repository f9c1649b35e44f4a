//! One raw event from an agent's `http` hook, for machines with no shim.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use hooktrail_core::capture;
use hooktrail_core::wire::{Record, RecordKind};
use serde_json::{Value, json};

use super::Ingest;
use super::intake::Intake;
use crate::base::{clock, text};
use crate::identity::{Caller, people};
use crate::log::{Kind, NewBatch};
use crate::web::WebError;
use std::sync::Arc;

/// Raw events carry whole files.
const MAX_BODY_BYTES: usize = 32 << 20;

/// Answers `{}`, which an agent reads as no decision.
pub(super) async fn receive(
    State(ingest): State<Arc<Ingest>>,
    Path(agent): Path<String>,
    caller: Caller,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Value>, WebError> {
    let time_us = clock::now_us();
    let agent = agent.to_ascii_lowercase();
    if agent.len() > 32 || !agent.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return Err(WebError::bad_request("the agent's name is not one like claude-code or codex"));
    }
    let mut ticket = ingest.admission.admit(&caller)?;
    let upload = ticket.read(&headers, body, MAX_BODY_BYTES).await?;
    let in_force = ingest.policies.in_force().await?;
    let preparing = ingest.admission.compute(move || {
        let event = capture::parse(&upload.unpack()?).map_err(|error| {
            WebError::bad_request(format!("the body is no JSON object: {error}"))
        })?;
        let record = Record::new(RecordKind::Event, time_us, &agent, in_force.capture.event(event));
        let claim = |name| {
            let value = headers.get(name).filter(|value| !value.is_empty())?;
            Some(text::name(&in_force.capture.text(&String::from_utf8_lossy(value.as_bytes()))))
        };
        let host = claim("hooktrail-host");
        let user = claim("hooktrail-user")
            .map(|user| people::alias_of_account(&user, host.as_deref().unwrap_or("unknown")));
        let mut intake = Intake::new(NewBatch::unique(caller.sender()));
        intake.claims = (user, host);
        intake.add(Kind::Event, &record);
        Ok(intake)
    });
    preparing.await?.commit(&ingest, ticket).await?;
    Ok(Json(json!({})))
}
