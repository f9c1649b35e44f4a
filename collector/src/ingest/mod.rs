//! Everything that comes in: batches from shims, raw HTTP hooks and OTLP.
//!
//! Nothing is acknowledged before it is durable, and what comes without a shim is redacted first.

mod admission;
mod batches;
mod claims;
mod devices;
mod http_hook;
mod intake;
mod otlp;

use axum::http::HeaderMap;
use hooktrail_core::wire;

pub use admission::{Admission, Limits};
pub use otlp::word_otlp_failures;

use crate::auth::{Access, Role};
use crate::clock;
use crate::server::Routes;

const OTLP_LOGS_PATH: &str = "/v1/logs";

pub fn routes() -> Routes {
    const DEVICE: Access = Access::Roles(&[Role::Device]);
    const INGEST: Access = Access::Roles(&[Role::Ingest]);
    Routes::default()
        .post(wire::ENROLL_PATH, Access::Roles(&[Role::Enroll]), devices::enroll)
        .post(wire::CHECK_IN_PATH, DEVICE, devices::check_in)
        .post(wire::CLAIM_PATH, DEVICE, claims::claim)
        .post(wire::BATCHES_PATH, DEVICE, batches::receive)
        .post("/api/v1/hooks/{agent}", INGEST, http_hook::receive)
        .post(OTLP_LOGS_PATH, INGEST, otlp::receive)
}

/// Whether a request for this path brings evidence.
pub fn stores(path: &str) -> bool {
    path == wire::BATCHES_PATH || path == OTLP_LOGS_PATH || path.starts_with("/api/v1/hooks/")
}

/// How far our clock is ahead of the sender's, if it says what time it has.
fn clock_offset_us(headers: &HeaderMap) -> i64 {
    let sent_at = headers.get(wire::SENT_AT_HEADER).and_then(|it| it.to_str().ok()?.parse().ok());
    sent_at.map_or(0, |sent_at: i64| clock::now_us().saturating_sub(sent_at))
}
