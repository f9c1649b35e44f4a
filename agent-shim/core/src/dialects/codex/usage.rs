//! Codex's tokens. Its input includes the cache, and its output includes reasoning.
//!
//! Every version writes running totals, also when they have not moved. Newer ones write a row for
//! each request before that. Older ones begin a fork or a subagent with its parent's rows, under
//! fresh timestamps.

use serde_json::Value;

use crate::dialects::usage::{self, Meter, Spent, Thread, model_name, number};
use crate::dialects::values::name;
use crate::dialects::{Attributes, Reading, Telemetry};
use crate::wire::{Tokens, UsageBasis, usage_key};

pub const EVENT: &str = "sse_event";

/// `tool_token_count` is left out, since it holds the total.
const CODES: &[&str] =
    &["input_token_count", "output_token_count", "cached_token_count", "cache_write_token_count"];

pub fn of_row(row: &Value, meter: &mut Meter) -> Option<Spent> {
    let (payload, thread) = (&row["payload"], meter.thread.get_or_insert_default());
    let (id, tokens) = match payload["type"].as_str().or(row["type"].as_str())? {
        "session_meta" => {
            read_header(payload, thread);
            return None;
        }
        "turn_context" | "task_started" => {
            read_turn(payload, thread);
            meter.model = payload.get("model").map(model_name).or(meter.model.take());
            return None;
        }
        "token_usage_record" => {
            thread.is_itemised = true;
            read_turn(payload, thread);
            let id = name(&payload["response_id"]);
            let by_total = || id_of_total(thread, tokens_in(&payload["thread_token_usage"]));
            (id.unwrap_or_else(by_total), tokens_in(&payload["usage"]))
        }
        "token_count" => advance(&payload["info"], thread)?,
        _ => return None,
    };
    if thread.is_replaying {
        return None;
    }

    let of_turn = Value::from(meter.model.clone());
    let mut spent = Spent::new(row, &id, payload.get("model").unwrap_or(&of_turn), tokens);
    spent.thread = (!thread.id.is_empty()).then(|| usage_key(&thread.id));
    Some(spent)
}

fn read_header(header: &Value, thread: &mut Thread) {
    let id = name(&header["id"]).unwrap_or_default();
    if thread.id.is_empty() {
        thread.id.clone_from(&id);
    }

    let parent = name(&header["forked_from_id"]);
    thread.has_parent |=
        parent.is_some() || id != thread.id || header["source"]["subagent"].is_object();
    thread.place = parent.unwrap_or(id);
}

/// Ids of version 7 are in order of time, so a turn from before the thread began is its parent's.
/// A copy with any other id is left to the collector, which has the same key from the parent.
fn read_turn(payload: &Value, thread: &mut Thread) {
    let Some(turn) = name(&payload["turn_id"]) else { return };
    let is_timed = |id: &str| id.len() == 36 && id.get(13..15) == Some("-7");

    thread.is_replaying =
        thread.has_parent && is_timed(&turn) && is_timed(&thread.id) && turn < thread.id;
    thread.place = turn;
}

/// A fork's totals start from its parent's, so the last request's own count is the better one.
fn advance(info: &Value, thread: &mut Thread) -> Option<(String, Tokens)> {
    let total = tokens_in(info.get("total_token_usage")?);
    let before = std::mem::replace(&mut thread.total, total);
    if total == before || thread.is_itemised {
        return None;
    }

    let last = Some(&info["last_token_usage"]).filter(|last| last.is_object());
    Some((id_of_total(thread, total), last.map_or(total.beyond(before), tokens_in)))
}

fn id_of_total(thread: &Thread, total: Tokens) -> String {
    format!("{} {:?}", thread.place, total.classes())
}

fn tokens_in(used: &Value) -> Tokens {
    let keys = ["input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"];
    tokens(keys.map(|key| &used[key]))
}

fn tokens(counts: [&Value; 4]) -> Tokens {
    let [input, output, read, written] = counts.map(number);
    Tokens::from([input, output, read, written, 0]).with_cache_in_input()
}

/// It logs an answer's end twice, and only once with counts.
pub fn select(attributes: &Attributes) -> Option<Telemetry<'_>> {
    let is_end = *attributes.get("event.kind")? == "response.completed";
    (is_end && attributes.contains_key("input_token_count"))
        .then(|| usage::telemetry(EVENT, attributes.get("conversation.id"), attributes, CODES))
}

pub fn read(body: &Value, reading: &mut Reading) {
    let counts = std::array::from_fn(|class| &body[CODES[class]]);
    reading.set_usage(body, UsageBasis::Step, tokens(counts));
}
