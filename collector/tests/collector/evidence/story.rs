//! Two sessions with wrapped hooks, which hold each kind of record that names no call.

use hooktrail::base::clock::{self, MILLISECOND_US, MINUTE_US};
use hooktrail_tests::record;
use serde_json::{Value, json};

/// Tells its records 100 ms apart.
struct Story {
    agent: &'static str,
    time_us: i64,
    records: Vec<Value>,
}

impl Story {
    fn new(agent: &'static str) -> Self {
        Self { agent, time_us: clock::now_us() - MINUTE_US, records: Vec::new() }
    }

    fn add(&mut self, kind: &str, mut body: Value) {
        self.time_us += 100 * MILLISECOND_US;
        if kind == "transcript" {
            body["timestamp"] = clock::rfc3339(self.time_us).into();
        }
        let mut record = record(kind, self.agent, self.agent, body);
        record["time_us"] = self.time_us.into();
        self.records.push(record);
    }

    fn event(&mut self, name: &str, call: Option<&str>, command: &str) {
        self.add("event", about(name, call, command));
    }

    fn wrap(&mut self, hook: &str, mut about: Value, verdict: &str, reason: Option<&str>) {
        let run =
            json!({"name": hook, "verdict": verdict, "reason": reason, "duration_us": 20_500});
        about.as_object_mut().unwrap().extend(run.as_object().unwrap().clone());
        self.add("hook-run", about);
    }

    fn attachment(&mut self, attachment: Value) {
        self.add("transcript", json!({"type": "attachment", "attachment": attachment}));
    }

    fn result(&mut self, call: &str, decision: &str, source: &str, text: &str) {
        let result = json!({
            "type": "tool_result", "tool_use_id": call, "is_error": decision == "reject", "content": text,
        });
        let decision = json!({"decision": decision, "source": source});
        let row = json!({"type": "user", "permissionDecision": decision, "message": {"content": [result]}});
        self.add("transcript", row);
    }

    fn script_error(&mut self, error: &str) {
        let output = format!("Script error:\n{error}");
        let payload =
            json!({"type": "custom_tool_call_output", "call_id": "script", "output": output});
        self.add("transcript", json!({"type": "response_item", "payload": payload}));
    }
}

fn about(event: &str, call: Option<&str>, command: &str) -> Value {
    if command.is_empty() {
        return json!({"hook_event_name": event});
    }
    let input = json!({"command": command});
    json!({"hook_event_name": event, "tool_name": "Bash", "tool_use_id": call, "tool_input": input})
}

pub fn claude_code() -> Vec<Value> {
    let mut story = Story::new("claude-code");
    story.event("UserPromptSubmit", None, "");

    story.event("PreToolUse", Some("denied"), "rm -rf build");
    story.wrap(
        "guard.sh",
        about("PreToolUse", Some("denied"), "rm -rf build"),
        "block",
        Some("No"),
    );
    story.wrap(
        "log.sh",
        about("PreToolUse", Some("denied"), "rm -rf build"),
        "error",
        Some("Oops"),
    );
    story.result("denied", "reject", "hook", "PreToolUse:Bash hook error: No");

    // Two calls at once, and then the first one again, of which the hook refuses only one.
    story.event("PreToolUse", Some("first"), "touch a");
    story.event("PreToolUse", Some("second"), "touch b");
    story.wrap("ask.sh", about("PermissionRequest", None, "touch a"), "block", Some("Not yet"));
    story.wrap("ask.sh", about("PermissionRequest", None, "touch b"), "allow", None);
    story.attachment(json!({
        "type": "hook_permission_decision", "hookEvent": "PermissionRequest", "toolUseID": "first",
        "decision": "deny",
    }));
    story.result("first", "reject", "hook", "Not yet");
    story.event("PostToolUse", Some("second"), "touch b");
    story.result("second", "accept", "hook", "");
    story.event("PreToolUse", Some("again"), "touch a");
    story.wrap("ask.sh", about("PermissionRequest", None, "touch a"), "allow", None);
    story.event("PostToolUse", Some("again"), "touch a");

    story.event("Stop", None, "");
    story.wrap("stop.sh", about("Stop", None, ""), "block", Some("Run the tests"));
    story.attachment(json!({
        "type": "hook_blocking_error", "hookEvent": "Stop", "toolUseID": "stop-1",
        "blockingError": {"blockingError": "Run the tests", "command": "~/stop.sh"},
    }));
    story.event("Stop", None, "");
    story.wrap("stop.sh", about("Stop", None, ""), "none", None);
    let hooks = json!([{"command": "~/stop.sh", "durationMs": 24}, {"command": "~/bell.sh", "durationMs": 9}]);
    let summary = json!({"type": "system", "subtype": "stop_hook_summary", "toolUseID": "stop-2", "hookInfos": hooks});
    story.add("transcript", summary);
    story.records
}

pub fn codex() -> Vec<Value> {
    let mut story = Story::new("codex");
    story.event("PreToolUse", Some("exec-1"), "rm -rf build");
    story.wrap(
        "guard.sh",
        about("PreToolUse", Some("exec-1"), "rm -rf build"),
        "block",
        Some("No"),
    );
    story.event("PreToolUse", Some("exec-2"), "sleep 100");
    story.script_error("Command blocked by PreToolUse hook: No");
    story.event("PreToolUse", Some("exec-3"), "git push 'my branch'");
    let message = r#"`/bin/bash -lc "git push 'my branch'"` rejected: Use a review"#;
    let rejected = format!("Rejected({message:?})");
    story.script_error(&format!("exec_command failed: CreateProcess {{ message: {rejected:?} }}"));
    story.event("SessionEnd", None, "");
    story.records
}
