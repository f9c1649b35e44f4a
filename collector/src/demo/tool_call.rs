//! The records of one made-up tool call, in the shapes that each agent gives them.

use hooktrail_core::words::Verdict;
use serde_json::{Value, json};

use super::machine::Agent;
use super::machine::Trouble;
use super::session::{Hook, Session, joined};
use super::tasks::{Action, Fate, Step, Task};
use crate::base::clock::{self, DAY_US, MILLISECOND_US, SECOND_US};

const COMMAND_GUARD: Hook =
    Hook { event: "PreToolUse", command: "./hooks/command-guard.sh", typical_ms: 16 };
const SECRET_SCAN: Hook =
    Hook { event: "PreToolUse", command: "./hooks/secret-scan.py", typical_ms: 85 };
const FORMAT: Hook = Hook { event: "PostToolUse", command: "./hooks/format.sh", typical_ms: 340 };
/// The formatter has been this slow for the last few days.
const SLOW_FORMAT: Hook = Hook { typical_ms: 1_450, ..FORMAT };

impl Session<'_> {
    /// Tells whether the task got to its end.
    pub fn take_steps(&mut self, task: &Task) -> bool {
        for Step(rarity, action, fate) in task.steps {
            if self.takes_every_step || self.dice.one_in(*rarity) {
                self.call(action, *fate);
            }
            if matches!(fate, Fate::Waits) {
                return false;
            }
        }
        true
    }

    fn is_codex(&self) -> bool {
        self.profile.agent == Agent::Codex
    }

    fn within_days(&self, days: i64) -> bool {
        self.time_us > clock::now_us() - days * DAY_US
    }

    fn call(&mut self, action: &Action, fate: Fate) {
        self.pause(3 * SECOND_US);
        self.ask_model();
        let (tool, input) = self.input(action);
        let id = format!("demo_{}", self.dice.hex(20));
        let mut call = json!({"tool_name": tool, "tool_input": input, "tool_use_id": id});
        self.event("PreToolUse", call.clone());
        self.guard(action, fate, &call);
        if matches!(fate, Fate::Approved(_) | Fate::PersonRefuses(_) | Fate::Waits) {
            self.event("PermissionRequest", json!({"tool_name": tool, "tool_input": input}));
            let is_rubber_stamp = matches!(fate, Fate::Approved(_)) && self.dice.one_in(5);
            self.pause(if is_rubber_stamp { SECOND_US } else { 14 * SECOND_US });
        }
        match fate {
            Fate::Waits => {}
            Fate::HookBlocks(_) | Fate::RuleBlocks | Fate::PersonRefuses(_) => {
                self.refuse(&call, fate);
            }
            Fate::Rewritten(command) => {
                call["tool_input"]["command"] = command.into();
                self.run(action, &call, fate, "added 412 packages");
            }
            Fate::Runs(output) | Fate::Fails(output) | Fate::Approved(output) => {
                self.run(action, &call, fate, output);
            }
        }
    }

    fn input(&mut self, action: &Action) -> (&'static str, Value) {
        let path = |file: &str| format!("{}/{file}", self.folder);
        let bash = |command: String| ("Bash", json!({"command": command}));
        let lines = |sign, text: &str| -> String {
            text.lines().map(|line| format!("{sign}{line}\n")).collect()
        };
        match (action, self.is_codex()) {
            (Action::Bash(command, _), _) => bash(self.with_secret(command)),
            (Action::Mcp(tool, query), _) => (tool, json!({"query": query})),
            (Action::Read(file), true) => bash(format!("sed -n 1,200p {file}")),
            (Action::Read(file), false) => ("Read", json!({"file_path": path(file)})),
            (Action::Grep(pattern), true) => bash(format!("rg -n {pattern}")),
            (Action::Grep(pattern), false) => ("Grep", json!({"pattern": pattern})),
            (Action::Fetch(url), true) => bash(format!("curl -s {url}")),
            (Action::Fetch(url), false) => ("WebFetch", json!({"url": url})),
            (Action::Agent(task), true) => ("spawn_agent", json!({"description": task.prompt})),
            (Action::Agent(task), false) => ("Agent", json!({"description": task.prompt})),
            (Action::Edit(file, old, new), true) => {
                let change = lines('-', old) + &lines('+', new);
                let patch =
                    format!("*** Begin Patch\n*** Update File: {file}\n@@\n{change}*** End Patch");
                ("apply_patch", json!({"command": patch}))
            }
            (Action::Edit(file, old, new), false) => {
                ("Edit", json!({"file_path": path(file), "old_string": old, "new_string": new}))
            }
        }
    }

    fn guard(&mut self, action: &Action, fate: Fate, call: &Value) {
        let broken = self.profile.trouble == Some(Trouble::BrokenGuard) && self.within_days(3);
        let (hook, verdict, reason) = match (action, fate) {
            (_, Fate::HookBlocks(reason)) => (COMMAND_GUARD, Verdict::Block, reason),
            (_, Fate::Rewritten(_)) => (COMMAND_GUARD, Verdict::Allow, "Install scripts are off."),
            (Action::Edit(..), _) if broken => {
                (SECRET_SCAN, Verdict::Error, "env: python3: No such file or directory")
            }
            (Action::Edit(..), _) if self.dice.one_in(90) => (SECRET_SCAN, Verdict::Timeout, ""),
            (Action::Edit(..), _) => (SECRET_SCAN, Verdict::None, ""),
            _ if call["tool_name"] == "Bash" => (COMMAND_GUARD, Verdict::None, ""),
            _ => return,
        };
        self.run_hook(&hook, call, verdict, reason);
    }

    fn run(&mut self, action: &Action, call: &Value, fate: Fate, output: &str) {
        let duration_us = match action {
            Action::Agent(task) => self.delegate(task),
            Action::Bash(_, typical_ms) => self.pause(typical_ms * MILLISECOND_US),
            Action::Fetch(_) | Action::Mcp(..) => self.pause(600 * MILLISECOND_US),
            _ => self.pause(14 * MILLISECOND_US),
        };
        let (failed, output) = (matches!(fate, Fate::Fails(_)), self.with_secret(output));
        let timed = joined(call, json!({"duration_ms": duration_us / MILLISECOND_US}));
        if failed && !self.is_codex() {
            let error = format!("Exit code 1\n{output}");
            self.event("PostToolUseFailure", joined(&timed, json!({"error": error})));
        } else {
            self.event("PostToolUse", joined(&timed, json!({"tool_response": output})));
        }
        if matches!(action, Action::Bash(command, _) if command.starts_with("git commit")) {
            self.commit();
        }
        if let Action::Edit(..) = action {
            let hook = if self.within_days(4) { SLOW_FORMAT } else { FORMAT };
            self.run_hook(&hook, call, Verdict::None, "");
        }
        if self.is_codex() {
            let item = json!({"id": call["tool_use_id"], "status": "completed",
                              "exit_code": i32::from(failed)});
            return self.transcript(json!({"payload": {"type": "item_completed", "item": item}}));
        }
        let source = match fate {
            Fate::Approved(_) => "user_temporary",
            Fate::Rewritten(_) => "hook",
            _ => "config",
        };
        self.claude_result(call, failed, "", json!({"decision": "accept", "source": source}));
    }

    /// Returns how long the subagent took.
    fn delegate(&mut self, task: &Task) -> i64 {
        let start_us = self.time_us;
        self.subagent = Some(self.dice.hex(16));
        self.event("SubagentStart", json!({"agent_type": "Explore"}));
        self.take_steps(task);
        let stop = json!({"agent_type": "Explore", "last_assistant_message": task.answer});
        self.event("SubagentStop", stop);
        self.subagent = None;
        self.time_us - start_us
    }

    fn refuse(&mut self, call: &Value, fate: Fate) {
        if self.is_codex() {
            let rejected = |message: &str| {
                let inner = format!("Rejected({})", json!(message));
                format!("exec_command failed: CreateProcess {{ message: {} }}", json!(inner))
            };
            let output = match fate {
                Fate::HookBlocks(reason) => format!("Command blocked by PreToolUse hook: {reason}"),
                Fate::PersonRefuses(_) => rejected("rejected by user"),
                _ => rejected("`bash -lc` rejected: The team's rules forbid this command."),
            };
            return self.transcript(json!({"payload": {
                "type": "function_call_output", "call_id": call["tool_use_id"], "output": output,
            }}));
        }
        let tool = call["tool_name"].as_str().unwrap_or_default();
        let (source, text) = match fate {
            Fate::HookBlocks(reason) => ("hook", format!("PreToolUse:{tool} hook error: {reason}")),
            Fate::PersonRefuses(words) => (
                "user_reject",
                format!(
                    "The user doesn't want to proceed with this tool use. the user said: {words}"
                ),
            ),
            _ => ("config", format!("Permission to use {tool} has been denied.")),
        };
        self.claude_result(call, true, &text, json!({"decision": "reject", "source": source}));
    }

    fn claude_result(&mut self, call: &Value, is_error: bool, text: &str, decision: Value) {
        let result = json!({"type": "tool_result", "tool_use_id": call["tool_use_id"],
                            "is_error": is_error, "content": text});
        let decision = Some(decision).filter(|_| self.profile.trouble != Some(Trouble::NewAgent));
        let message = json!({"content": [result]});
        self.transcript(
            json!({"type": "user", "message": message, "permissionDecision": decision}),
        );
    }
}
