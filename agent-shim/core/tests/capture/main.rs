//! Redaction, the capture policy and the dialects, through the crate's public interface.

mod config;
mod credential_files;
mod dialects;
mod fingerprints;
mod hook_commands;
mod inventory;
mod levels;
mod limits;
mod markers;
mod parsing;
mod properties;
mod samples;
mod shapes;

use hooktrail_core::capture::{Capture, CaptureConfig, Policy};
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

/// Random letters and digits, the same for the same seed.
fn random(seed: &str, length: usize) -> String {
    let bytes = (0_u32..).flat_map(|block| Sha512::digest(format!("{seed}{block}")));
    bytes.filter(u8::is_ascii_alphanumeric).take(length).map(char::from).collect()
}

fn github_token() -> String {
    format!("ghp_{}", random("github", 36))
}

fn policy(config: &str) -> Policy {
    let config: CaptureConfig = toml_edit::de::from_str(config).unwrap();
    // As a shim gets it.
    serde_json::from_value(json!(config.into_policy("0f".repeat(32)))).unwrap()
}

fn captured(config: &str, event: Value) -> Value {
    Capture::new(&policy(config)).event(event).into_parts().0
}

fn call(tool: &str, input: Value, response: Value) -> Value {
    json!({
        "session_id": "s1", "cwd": "/srv/shop", "hook_event_name": "PostToolUse",
        "tool_name": tool, "tool_input": input, "tool_response": response, "tool_use_id": "t1",
    })
}

fn command(config: &str, command: &str) -> String {
    let event = captured(config, call("Bash", json!({ "command": command }), Value::Null));
    event["tool_input"]["command"].as_str().unwrap().to_owned()
}
