//! Everything that comes in: batches from shims, raw HTTP hooks and OTLP.
//!
//! Nothing is acknowledged before it is durable, and what comes without a shim is redacted first.

mod admission;
mod allowance;
mod batches;
mod claims;
mod devices;
mod http_hook;
mod intake;
mod metrics;
mod otlp;
mod policy;

use std::sync::Arc;

use axum::http::HeaderMap;
use axum::{Router, middleware};
use hooktrail_core::capture::{Capture, Policy};
use hooktrail_core::wire;
use prometheus::Registry;

pub use admission::{Admission, Limits};

use crate::base::clock;
use crate::identity::Role;
use crate::log::Writer;
use crate::store::Store;
use crate::web::Site;
use crate::web::openapi::{Content, Operation};
use crate::web::{Access, Routes};

const OTLP_LOGS_PATH: &str = "/v1/logs";

pub struct Ingest {
    store: Store,
    log: Writer,
    policies: policy::Policies,
    /// As this collector's own config has it, for the demo's records.
    pub capture: Capture,
    admission: Admission,
    metrics: metrics::Metrics,
}

impl Ingest {
    pub async fn new(
        site: &Site,
        policy: Policy,
        limits: &Limits,
        registry: &Registry,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            store: site.store.clone(),
            log: site.log.clone(),
            capture: Capture::new(&policy),
            policies: policy::Policies::start(&site.store, policy).await?,
            admission: Admission::new(limits),
            metrics: metrics::Metrics::new(registry)?,
        })
    }
}

/// Counts and words the refusals of these routes, those of their guards too.
pub fn watch(router: Router, ingest: &Arc<Ingest>) -> Router {
    let worded = router.layer(middleware::from_fn(otlp::word_otlp_failures));
    worded.layer(middleware::from_fn_with_state(ingest.clone(), metrics::count_refusals))
}

pub fn routes() -> Routes<Arc<Ingest>> {
    const DEVICE: Access = Access::Roles(&[Role::Device]);
    const INGEST: Access = Access::Roles(&[Role::Ingest]);
    const OTLP: &[&str] = &["application/x-protobuf", "application/json"];
    Routes::default()
        .post(wire::ENROLL_PATH, Access::Roles(&[Role::Enroll]), devices::enroll)
        .described(
            Operation::new("enroll", "Enrol a device")
                .reading(Content::json::<wire::EnrollRequest>())
                .answering(Content::json::<wire::Enrollment>()),
        )
        .post(wire::CHECK_IN_PATH, DEVICE, devices::check_in)
        .described(
            Operation::new("checkIn", "Report a device's state")
                .reading(Content::json::<wire::CheckIn>())
                .answering(Content::json::<wire::CheckInReply>()),
        )
        .post(wire::CLAIM_PATH, DEVICE, claims::claim)
        .described(
            Operation::new("claim", "Show whose a device is")
                .reading(Content::json::<wire::ClaimRequest>())
                .answering(Content::json::<wire::ClaimReply>()),
        )
        .post(wire::BATCHES_PATH, DEVICE, batches::receive)
        .described(
            Operation::new(
                "storeBatch",
                "Store a gzipped batch: a header line, then one record a line",
            )
            .reading(Content::of_types(&["application/x-ndjson"]))
            .answering(Content::json::<wire::Acknowledgement>()),
        )
        .post("/api/v1/hooks/{agent}", INGEST, http_hook::receive)
        .described(
            Operation::new(
                "storeHookEvent",
                "Store one raw hook event of an agent, such as claude-code",
            )
            .reading(Content::any_object())
            .answering(Content::any_object()),
        )
        .post(OTLP_LOGS_PATH, INGEST, otlp::receive)
        .described(
            Operation::new("storeOtlpLogs", "Store an agent's OTLP logs")
                .reading(Content::of_types(OTLP))
                .answering(Content::of_types(OTLP)),
        )
}

/// Whether a request for this path brings evidence.
fn stores(path: &str) -> bool {
    path == wire::BATCHES_PATH || path == OTLP_LOGS_PATH || path.starts_with("/api/v1/hooks/")
}

/// How far our clock is ahead of the sender's, if it says what time it has.
fn clock_offset_us(headers: &HeaderMap) -> i64 {
    let sent_at = headers.get(wire::SENT_AT_HEADER).and_then(|it| it.to_str().ok()?.parse().ok());
    sent_at.map_or(0, |sent_at: i64| clock::now_us().saturating_sub(sent_at))
}
