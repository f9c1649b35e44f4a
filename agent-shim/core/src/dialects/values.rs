//! Takes values out of what an agent wrote, whatever types it holds.

use serde_json::Value;

use crate::text;

pub const SECOND_US: i64 = 1_000_000;
/// Anything longer than this is a broken clock.
const MAX_DURATION_US: i64 = 30 * 24 * 60 * 60 * SECOND_US;

/// An object with those of `keys` that `source` has.
pub fn pick(source: &Value, keys: &[&str]) -> Value {
    let present = keys.iter().filter_map(|key| Some((key.to_string(), source.get(key)?.clone())));
    Value::Object(present.collect())
}

/// The texts of content that is either a string or a list of blocks.
pub fn texts(content: &Value) -> Vec<&str> {
    match content {
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
        other => other.as_str().into_iter().collect(),
    }
}

/// An id, name or code.
pub fn name(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text::name(text)),
        Value::Number(number) => Some(text::name(&number.to_string())),
        _ => None,
    }
}

pub fn count(number: impl TryInto<u32>) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

/// Telemetry often spells a number as a string.
pub fn milliseconds(value: &Value) -> Option<i64> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    plausible_duration((number * 1_000.0) as i64)
}

pub fn plausible_duration(duration_us: i64) -> Option<i64> {
    (0..=MAX_DURATION_US).contains(&duration_us).then_some(duration_us)
}

/// Telemetry often spells a boolean as a string.
pub fn flag(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| value.as_str()?.parse().ok())
}
