//! Copies the allowed parts of a transcript's row, whatever types it holds.

use serde_json::Value;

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
