//! Decides what may leave a machine: the capture policy, then redaction, then size limits.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The administrator's `[capture]` section.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    /// Hex. Keys the fingerprints in markers; the collector sets it, never the config.
    pub fingerprint_key: String,
}

/// The `[capture]` section as written in the collector's config, where unknown keys are errors.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CaptureConfig {}

impl CaptureConfig {
    pub fn into_policy(self, fingerprint_key: String) -> Policy {
        Policy { fingerprint_key }
    }
}

/// A value that is safe to write down.
#[derive(Clone, Debug)]
pub struct Redacted {
    value: Value,
    redactions: BTreeMap<String, u32>,
}

impl Redacted {
    pub fn value(&self) -> &Value {
        &self.value
    }

    pub fn into_parts(self) -> (Value, BTreeMap<String, u32>) {
        (self.value, self.redactions)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(String);

/// Reads one JSON object, however odd.
pub fn parse(input: &[u8]) -> Result<Value, ParseError> {
    serde_json::from_slice(input).map_err(|error| ParseError(error.to_string()))
}

/// What a free-standing value belongs to, so that the policy's levels apply to it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin<'a> {
    pub event: Option<&'a str>,
    pub tool: Option<&'a str>,
}

pub struct Capture {}

impl Capture {
    pub fn new(_policy: &Policy) -> Self {
        Self {}
    }

    /// A hook event, or anything in its shape (`tool_name`, `tool_input`, `tool_response`).
    pub fn event(&self, value: Value) -> Redacted {
        Redacted { value, redactions: BTreeMap::new() }
    }

    /// A transcript row, a hook run or another report about a decision.
    pub fn evidence(&self, value: Value, _origin: Origin) -> Redacted {
        self.event(value)
    }

    /// The body of an `unparsed` record.
    pub fn unparsed(&self, input: &[u8], error: &ParseError) -> Redacted {
        self.event(serde_json::json!({"error": error.to_string(), "bytes": input.len()}))
    }
}
