//! Claude Code's tokens. It writes a row for each block of an answer, all with the answer's id, and
//! the count of output can grow from one to the next. Its count of input leaves the cache out.

use serde_json::Value;

use crate::dialects::usage::{self, Spent, number};
use crate::dialects::values::name;
use crate::dialects::{Attributes, Reading, Telemetry};
use crate::wire::{Tokens, UsageBasis, usage_key};

pub const EVENT: &str = "api_request";

#[rustfmt::skip]
const CODES: &[&str] = &[
    "input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens",
    "cache_creation_1h_tokens", "query_source", "request_id", "event.sequence",
];

pub fn of_row(row: &Value) -> Option<Spent> {
    if row["type"] != "assistant" || row["forkedFrom"].is_object() {
        return None;
    }

    let (message, request_id) = (&row["message"], row["requestId"].as_str());
    let id = message["id"].as_str().or(request_id).or(row["uuid"].as_str())?;
    let used = &message["usage"];
    let counts = [
        &used["input_tokens"],
        &used["output_tokens"],
        &used["cache_read_input_tokens"],
        &used["cache_creation_input_tokens"],
        &used["cache_creation"]["ephemeral_1h_input_tokens"],
    ];

    let mut spent = Spent::new(row, id, &message["model"], tokens(counts));
    spent.request.attempt = request_id.map_or(0, |id| u32::from(usage_key(id) as u16));
    spent.subagent = (row["isSidechain"] == true)
        .then(|| name(&row["agentId"]).unwrap_or_else(|| "sidechain".to_owned()));
    Some(spent)
}

pub fn select(attributes: &Attributes) -> Telemetry<'_> {
    usage::telemetry(EVENT, attributes.get("session.id"), attributes, CODES)
}

pub fn read(body: &Value, reading: &mut Reading) {
    let counts = [
        &body["input_tokens"],
        &body["output_tokens"],
        &body["cache_read_tokens"],
        &body["cache_creation_tokens"],
        &body["cache_creation_1h_tokens"],
    ];
    let source = body["query_source"].as_str();
    let is_step = source.is_none_or(|source| source == "sdk" || source.starts_with("repl_main"));

    let basis = if is_step { UsageBasis::Step } else { UsageBasis::Side };
    reading.set_usage(body, basis, tokens(counts));
}

/// The count of what was written to the cache includes what was written for an hour.
fn tokens(counts: [&Value; 5]) -> Tokens {
    let [input, output, read, written, for_an_hour] = counts.map(number);
    [input, output, read, written - for_an_hour, for_an_hour].into()
}
