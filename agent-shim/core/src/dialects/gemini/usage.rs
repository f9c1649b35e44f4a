//! Gemini CLI's tokens. Its input includes the cache, and its output leaves thoughts out.
//!
//! It writes a message again whenever that changes, and sometimes all of them in one row. A turn
//! that was rewound has still been paid for, so nothing is ever taken back.

use serde_json::Value;

use crate::dialects::usage::{self, Meter, Spent, number};
use crate::dialects::values::name;
use crate::dialects::{Attributes, Reading, Telemetry};
use crate::wire::{MAX_USAGE_REQUESTS, Tokens, UsageBasis};

#[rustfmt::skip]
const CODES: &[&str] = &[
    "input_token_count", "output_token_count", "cached_content_token_count",
    "thoughts_token_count", "tool_token_count", "total_token_count", "role",
];

pub fn of_row(row: &Value, meter: &mut Meter) -> Vec<Spent> {
    let mut all = Vec::from_iter(of_message(row));

    let restated = row["$set"]["messages"].as_array().into_iter().flatten().filter_map(of_message);
    all.extend(restated.filter(|spent| spent.timestamp >= meter.latest));
    all.drain(..all.len().saturating_sub(MAX_USAGE_REQUESTS));

    let latest = all.iter().filter_map(|spent| spent.timestamp.clone()).max();
    meter.latest = meter.latest.take().max(latest);
    all
}

fn of_message(message: &Value) -> Option<Spent> {
    let used = message.get("tokens").filter(|_| message["type"] == "gemini")?;
    let counts = ["input", "output", "cached", "thoughts", "tool", "total"].map(|key| &used[key]);
    Some(Spent::new(message, &name(&message["id"])?, &message["model"], tokens(counts)))
}

/// What the model's own tools fetched is input too.
fn tokens(counts: [&Value; 6]) -> Tokens {
    let [input, output, cached, thoughts, tool, total] = counts.map(number);
    let tokens = Tokens::from([input + tool, output + thoughts, cached, 0, 0]);

    // Behind some gateways the cache is counted apart, which the total gives away.
    if tokens.total() == total { tokens } else { tokens.with_cache_in_input() }
}

pub fn select(attributes: &Attributes) -> Option<Telemetry<'_>> {
    (*attributes.get("event.name")? == "gemini_cli.api_response")
        .then(|| usage::telemetry("api_response", attributes.get("session.id"), attributes, CODES))
}

pub fn read(body: &Value, reading: &mut Reading) {
    let is_step = body["role"].as_str().is_none_or(|role| role == "main");
    let basis = if is_step { UsageBasis::Step } else { UsageBasis::Side };
    reading.set_usage(body, basis, tokens(std::array::from_fn(|class| &body[CODES[class]])));
}
