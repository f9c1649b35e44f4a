//! Enrolment and check-in.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use hooktrail_core::wire::{self, AgentStatus, CheckIn, CheckInReply, EnrollRequest, Enrollment};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::Ingest;
use crate::base::clock::{self, SECOND_US};
use crate::base::text;
use crate::identity::owners::Warrant;
use crate::identity::tokens::NewToken;
use crate::identity::{Caller, ENROLLED, Role};
use crate::log::{Audit, Head};
use crate::sql;
use crate::web::WebError;
use std::sync::Arc;

const MAX_BODY_BYTES: usize = 64 << 10;
const MAX_AGENTS: usize = 16;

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
    let now_us = clock::now_us();
    let mut db = ingest.store.write().await?;
    Head::lock(&mut db).await?;
    let warrant = Warrant::of_token(&mut db, caller.token_id).await?;
    let (owner, filed_as) = warrant.admit(&mut db, &account, &host).await?;
    let insert = sql!(
        "INSERT INTO devices (person_id, basis, filed_as, account, host, os, shim_version, enrolled_us)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        owner.person_id,
        owner.basis.as_str(),
        filed_as,
        &account,
        &host,
        text::name(&request.os),
        text::name(&request.shim_version),
        now_us,
    );
    let device_id: i64 = db.value(insert).await?;
    let lifetime_us = request.expires_in_seconds.map(|it| integer(it).saturating_mul(SECOND_US));
    let token = NewToken {
        device_id: Some(device_id),
        expires_us: lifetime_us.map(|lifetime_us| now_us.saturating_add(lifetime_us)),
        ..NewToken::new(Role::Device, "device")
    };
    let token = token.create(&mut db, &caller.name).await?;
    let details = json!({
        "device_id": device_id,
        "account": account,
        "host": host,
        "person_id": owner.proven_id(),
        "basis": owner.basis,
    });
    Audit { action: ENROLLED, actor: &caller.name, details }.append(&mut db).await?;
    db.commit().await?;
    Ok(Json(Enrollment { v: wire::VERSION, device_id, token, policy: ingest.policy.clone() }))
}

pub(super) async fn check_in(
    State(ingest): State<Arc<Ingest>>,
    caller: Caller,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<CheckInReply>, WebError> {
    let clock_offset_us = super::clock_offset_us(&headers);
    let report: CheckIn = read_json(&ingest, &caller, &headers, body).await?;
    let agents = report.agents.iter().take(MAX_AGENTS).map(|status| AgentStatus {
        agent: text::name(&status.agent),
        version: status.version.as_deref().map(text::name),
        hooks: text::name(&status.hooks),
        ..status.clone()
    });
    let update = sql!(
        "UPDATE devices SET checked_in_us = ?, os = ?, shim_version = ?, agents = ?,
           backlog_records = ?, backlog_bytes = ?, settled_seq = ?, clock_offset_us = ?
         WHERE id = ?",
        clock::now_us(),
        text::name(&report.os),
        text::name(&report.shim_version),
        json!(agents.collect::<Vec<_>>()).to_string(),
        integer(report.backlog_records),
        integer(report.backlog_bytes),
        integer(report.settled_seq),
        clock_offset_us,
        caller.device_id,
    );
    ingest.store.write_each().await?.run(update).await?;
    if let (Some(device_id), Some(token)) = (caller.device_id, &report.managed_token) {
        super::claims::follow_config(&ingest.store, device_id, token).await?;
    }
    Ok(Json(CheckInReply {
        v: wire::VERSION,
        time_us: clock::now_us(),
        policy: ingest.policy.clone(),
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

/// Small enough for a whole fleet's numbers to be added up.
fn integer(number: u64) -> i64 {
    number.min(1 << 40) as i64
}
