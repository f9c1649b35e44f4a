//! What calls do: the filter fields, their upkeep, and the Explore page.

mod backlog;
mod explore;
mod fields;
mod upkeep;

use hooktrail_tests::{Collector, event};
use serde_json::{Value, json};

const REMOTE: &str = "git.example.com/acme/Shop";

/// An event of a call, in a repository.
fn called(name: &str, id: &str, tool: &str, input: Value) -> Value {
    let mut record =
        event("s", name, json!({"tool_name": tool, "tool_use_id": id, "tool_input": input}));
    record["repository"] = json!({"remote": REMOTE, "branch": "main"});
    record
}

fn tried(id: &str, command: &str) -> Value {
    called("PreToolUse", id, "Bash", json!({"command": command}))
}

fn ran(id: &str, command: &str, output: &str) -> Value {
    let mut record = called("PostToolUse", id, "Bash", json!({"command": command}));
    record["body"]["tool_response"] = json!({"stdout": output, "stderr": ""});
    record
}

/// The ids of the calls that match, sorted, between blanks.
async fn calls(collector: &Collector, filter: &str) -> String {
    let calls = collector.items("tool-calls", filter).await;
    let mut ids: Vec<&str> = calls.iter().filter_map(|call| call["tool_use_id"].as_str()).collect();
    ids.sort();
    ids.join(" ")
}
