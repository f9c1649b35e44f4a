//! From a leaked value to its fingerprint, as JSON.

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Explore, secrets};
use crate::base::text;
use crate::web::openapi::{Content, Operation};
use crate::web::{Access, Routes, WebError};

/// It has no `Debug`, so that it cannot reach a log.
#[derive(Deserialize, JsonSchema)]
pub(super) struct LeakedValue {
    /// The secret. It is neither stored nor logged.
    pub value: String,
}

#[derive(Serialize, JsonSchema)]
struct Fingerprint {
    /// What the filter field `secret` takes.
    fingerprint: String,
    /// The value has no known format, so it was noticed only where a name or a credential file
    /// gave it away.
    needs_context: bool,
}

pub(super) fn routes() -> Routes<Explore> {
    Routes::default().post("/api/v1/fingerprints", Access::READ, fingerprint).described(
        Operation::new("makeFingerprint", "The fingerprint of a leaked value")
            .reading(Content::json::<LeakedValue>())
            .answering(Content::json::<Fingerprint>()),
    )
}

async fn fingerprint(
    State(explore): State<Explore>,
    body: Bytes,
) -> Result<Json<Fingerprint>, WebError> {
    // The parser's own message may quote the value.
    let json = body.strip_prefix(text::BOM.as_bytes()).unwrap_or(&body);
    let LeakedValue { value } = serde_json::from_slice(json)
        .map_err(|_| WebError::bad_request(r#"the body must be JSON such as {"value": "…"}"#))?;

    let found = secrets::fingerprint(&explore.capture, &value)?;
    Ok(Json(Fingerprint { fingerprint: found.digits, needs_context: found.needs_context }))
}
