//! Enrolment and check-in.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use hooktrail_core::wire::{self, CheckIn, CheckInReply, EnrollRequest, Enrollment};
use serde::de::DeserializeOwned;

use super::Ingest;
use crate::base::{clock, text};
use crate::identity::{Caller, devices};
use crate::log;
use crate::web::WebError;
use std::sync::Arc;

const MAX_BODY_BYTES: usize = 64 << 10;

pub(super) async fn enroll(
    State(ingest): State<Arc<Ingest>>,
    caller: Caller,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Enrollment>, WebError> {
    let request: EnrollRequest = read_json(&ingest, &caller, &headers, body).await?;
    let (account, host) = (text::name(request.user.trim()), text::name(request.host.trim()));
    if account.is_empty() || host.is_empty() {
        return Err(WebError::bad_request("user and host must not be empty"));
    }
    if let Some(Ok(digest)) = request.last_token_digest.as_deref().map(hex::decode)
        && crate::identity::tokens::fault(&ingest.store, digest).await?
            == Some(wire::TokenFault::Revoked)
    {
        return Err(WebError::forbidden("this device was revoked, and does not enrol by itself"));
    }

    let policy = ingest.policies.in_force().await?.policy.clone();
    let mut db = log::begin_change(&ingest.store).await?;
    let enrolled = devices::enroll(&mut db, &caller, &request, &account, &host).await?;
    db.commit().await?;

    let devices::Enrolled { device_id, token, owner, changed_hands } = enrolled;
    let device_id = device_id.0;
    Ok(Json(Enrollment { v: wire::VERSION, device_id, token, policy, owner, changed_hands }))
}

pub(super) async fn check_in(
    State(ingest): State<Arc<Ingest>>,
    caller: Caller,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<CheckInReply>, WebError> {
    let clock_offset_us = super::clock_offset_us(&headers);
    let report: CheckIn = read_json(&ingest, &caller, &headers, body).await?;
    if let Some(device_id) = caller.device_id {
        let mut db = ingest.store.write_each().await?;
        devices::check_in(&mut db, device_id, &report, clock::now_us(), clock_offset_us).await?;
    }
    if let (Some(device_id), Some(token)) = (caller.device_id, &report.managed_token) {
        super::claims::follow_config(&ingest.store, device_id, token).await?;
    }
    Ok(Json(CheckInReply {
        v: wire::VERSION,
        time_us: clock::now_us(),
        policy: ingest.policies.in_force().await?.policy.clone(),
    }))
}

pub(super) async fn read_json<T: DeserializeOwned>(
    ingest: &Ingest,
    caller: &Caller,
    headers: &HeaderMap,
    body: Body,
) -> Result<T, WebError> {
    let upload = ingest.admission.admit(caller)?.read(headers, body, MAX_BODY_BYTES).await?;
    serde_json::from_slice(&upload.unpack()?).map_err(|error| {
        WebError::bad_request(format!("the body is not the JSON expected: {error}"))
    })
}
