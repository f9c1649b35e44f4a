//! Runs that `hooktrail-shim wrap` recorded.

use hooktrail_core::hook_name;
use hooktrail_core::words::{Agent, Verdict};
use serde_json::Value;

use super::{Reading, name, plausible_duration};
use crate::log::RunFacts;

pub(super) fn read(body: &Value, agent: Option<Agent>, reading: &mut Reading) {
    let Some(verdict) = body["verdict"].as_str().and_then(|word| word.parse().ok()) else {
        return;
    };
    let facts = &mut reading.facts;
    facts.event = name(&body["hook_event_name"]);
    facts.tool = name(&body["tool_name"]);
    facts.call = name(&body["tool_use_id"]);
    facts.subagent = name(&body["agent_id"]);
    // Codex needs `allow` beside a rewrite, and then asks for approval all the same.
    let only_rewrites = agent == Some(Agent::Codex)
        && verdict == Verdict::Allow
        && body["hook_event_name"] == "PreToolUse";
    let run = RunFacts {
        duration_us: body["duration_us"].as_i64().and_then(plausible_duration),
        exit_code: body["exit_code"].as_i64(),
        rewrites: body["rewrites"] == true,
        advisory: body["halts"] == true || only_rewrites,
        ..RunFacts::new(body["name"].as_str().map(hook_name::tidy), verdict)
    };
    reading.set_input(body);
    reading.add_run(run, body["reason"].as_str());
}
