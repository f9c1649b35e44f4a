//! The fields of Codex's transcript that may leave the machine: how calls and turns ended, and
//! the name of the sandbox. Prompts, patches and ordinary output never do.

use serde_json::Value;

use crate::dialects::RowMemory;
use crate::dialects::values::{pick, texts};

/// How Codex begins the output of a call that ran.
const ORDINARY_STARTS: &[&str] = &["Chunk ID:", "Exit code:", "Wall time", "Script ", "{", "["];

/// What Codex says, before any colon, of a call that it refused or could not start.
const REFUSAL_ENDINGS: &[&str] = &[" failed", " rejected", " rejected by user", " aborted"];
const REFUSAL_STARTS: &[&str] = &[
    "aborted",
    "rejected",
    "approval policy is",
    "failed to parse function arguments",
    "unable to ",
    "unsupported call",
    "unsupported custom tool call",
    "user rejected",
    "user cancelled",
];

/// Its fixed words before a refusal's reason.
pub const REFUSAL_WORDINGS: &[&str] = &[
    "Command blocked by PreToolUse hook: ",
    "Tool call blocked by PreToolUse hook: ",
    "exec command rejected by user",
    "patch rejected by user",
    "aborted by user",
    "exec_command failed: ",
    "apply_patch verification failed: ",
    "approval policy is ",
];

/// Codex's own words before the colon are few.
const MAX_LEAD_WORDS: usize = 3;
const MAX_HEADER_LINES: usize = 8;

pub fn allowed_fields(row: &Value, memory: &mut RowMemory) -> Option<Value> {
    let payload = &row["payload"];
    let allowed_payload = match (row["type"].as_str()?, payload["type"].as_str()) {
        ("session_meta", _) => pick(payload, &["type", "cli_version"]),
        ("event_msg", Some("item_completed")) => {
            if payload["item"]["exit_code"].is_i64() && memory.is_empty() {
                memory.is_news("exit codes come in items");
            }
            completed_item(payload)?
        }
        ("event_msg", Some("exec_command_end")) => pick(payload, &["type", "call_id", "exit_code"]),
        ("event_msg", Some("task_complete" | "turn_aborted" | "error")) => end_of_turn(payload),
        ("response_item", Some("function_call_output" | "custom_tool_call_output")) => {
            let mut allowed = pick(payload, &["type", "call_id"]);
            let output = texts(&payload["output"]);
            match refusal(&output) {
                Some(refusal) => allowed["output"] = refusal.into(),
                None if memory.is_empty() => {
                    allowed["exit_code"] = exit_code(output.first()?)?.into()
                }
                None => return None,
            }
            allowed
        }
        ("turn_context", _) => sandbox_of_turn(payload)?,
        _ => return None,
    };
    let mut allowed = pick(row, &["type", "timestamp", "ordinal"]);
    allowed["payload"] = allowed_payload;
    Some(allowed)
}

/// No hook event tells it: with no sandbox at all, their mode still reads `default`.
fn sandbox_of_turn(payload: &Value) -> Option<Value> {
    let policy = &payload["sandbox_policy"];
    let name = policy["type"].as_str().or(policy["mode"].as_str())?;
    Some(serde_json::json!({"sandbox_policy": {"type": name}}))
}

fn completed_item(payload: &Value) -> Option<Value> {
    let item = &payload["item"];
    let mut allowed = pick(payload, &["type"]);
    allowed["item"] = if item["type"] == "HookPrompt" {
        pick(item, &["type", "id", "fragments"])
    } else {
        item.get("status")?;
        pick(item, &["type", "id", "status", "exit_code", "duration"])
    };
    Some(allowed)
}

/// Versions that write no items have it only in the header that they put before the output.
fn exit_code(output: &str) -> Option<i64> {
    if output.starts_with("{\"output\":") {
        return crate::capture::parse(output.as_bytes()).ok()?["metadata"]["exit_code"].as_i64();
    }

    let has_header =
        ["Chunk ID:", "Exit code:", "Wall time"].iter().any(|start| output.starts_with(start));
    let header = output.lines().take_while(|line| has_header && *line != "Output:");
    header.take(MAX_HEADER_LINES).find_map(|line| {
        line.strip_prefix("Process exited with code ")
            .or(line.strip_prefix("Exit code: "))?
            .parse()
            .ok()
    })
}

fn end_of_turn(payload: &Value) -> Value {
    let mut allowed = pick(payload, &["type", "turn_id", "duration_ms", "reason", "message"]);
    if payload["error"].is_object() {
        allowed["error"] = pick(&payload["error"], &["message"]);
    }
    allowed
}

/// The text, if it tells of the call's own failure rather than being what the tool put out.
pub fn refusal(texts: &[&str]) -> Option<String> {
    let first = texts.first()?;
    if first.starts_with("Script failed") {
        // Whatever the script printed comes before the error, and may itself look like one.
        let whole = texts.join("\n");
        let (_, error) = whole.rsplit_once("\nScript error:")?;
        // The lead tells the collector that the row's id is the script's, and no call's.
        return Some(format!("Script error:\n{}", error.trim()));
    }
    let line = first.lines().next()?;
    let lead = line.split(':').next()?.to_ascii_lowercase();
    let by_hook = lead.contains("blocked by ") && lead.ends_with(" hook");
    let terse = lead.split(' ').count() <= MAX_LEAD_WORDS || lead.ends_with(" rejected by user");
    let refused = by_hook
        || REFUSAL_STARTS.iter().any(|start| lead.starts_with(start))
        || (terse && REFUSAL_ENDINGS.iter().any(|ending| lead.ends_with(ending)));
    let ordinary = ORDINARY_STARTS.iter().any(|start| line.starts_with(start));
    // A call that is interrupted says how long it ran, and then only this.
    let aborted = line.starts_with("Wall time") && first.lines().skip(1).eq(["aborted by user"]);
    (aborted || (refused && !ordinary)).then(|| texts.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refusals_are_sent() {
        for text in [
            "Command blocked by PreToolUse hook: Destructive command",
            "Tool call blocked by PreToolUse hook: no",
            "exec_command failed: CreateProcess { message: \"Rejected\" }",
            "apply_patch verification failed: no such file",
            "patch rejected by user",
            "exec command rejected by user",
            "aborted by user after 1.2s",
            "Wall time: 2.0 seconds\naborted by user",
        ] {
            assert_eq!(refusal(&[text]).as_deref(), Some(text));
        }
    }

    #[test]
    fn output_that_only_resembles_a_refusal_is_not() {
        for text in [
            "Chunk ID: 1\nOutput:\nCommand blocked by PreToolUse hook: no",
            "Exit code: 1\nOutput:\nbuild failed: see above",
            "The nightly export of all customers failed: here they are",
            "{\"build failed\": true}",
            "Script completed\nOutput:\nScript error:\nprinted",
            "",
        ] {
            assert_eq!(refusal(&[text]), None, "{text}");
        }
    }

    #[test]
    fn of_a_script_only_the_error_is_sent() {
        let texts =
            ["Script failed\nOutput:\n", "Script error:\nprinted", "Script error:\nblocked"];
        assert_eq!(refusal(&texts).as_deref(), Some("Script error:\nblocked"));
    }
}
