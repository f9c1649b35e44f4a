//! The records of one made-up session: its turns, and its hooks as each source would see them.

use hooktrail_core::capture::{Capture, Origin};
use hooktrail_core::hook_name;
use hooktrail_core::wire::{Commit, Record, RecordKind, Repository};
use hooktrail_core::words::Verdict;
use serde_json::{Value, json};

use super::dice::Dice;
use super::machine::Agent;
use super::machine::Profile;
use super::tasks::Task;
use super::usage::Meter;
use crate::base::clock::{self, MILLISECOND_US, SECOND_US};

/// One of the fleet's own hooks.
pub struct Hook {
    pub event: &'static str,
    pub command: &'static str,
    pub typical_ms: i64,
}

const PROMPT_CHECK: Hook =
    Hook { event: "UserPromptSubmit", command: "./hooks/prompt-check.sh", typical_ms: 9 };
const STOP_CHECK: Hook = Hook { event: "Stop", command: "./hooks/tests-pass.sh", typical_ms: 210 };

/// The last has no price in the demo's settings.
const MODELS: &[&str] = &["demo-large", "demo-large", "demo-small", "demo-small", "demo-preview"];

const BRANCHES: &[&str] = &["main", "orders-paging", "fix-rounding", "upgrade-linter"];

pub struct Session<'a> {
    pub profile: &'static Profile,
    pub dice: &'a mut Dice,
    pub time_us: i64,
    pub folder: String,
    pub subagent: Option<String>,
    /// The rare ones too.
    pub takes_every_step: bool,
    capture: &'a Capture,
    id: String,
    project: &'static str,
    branch: &'static str,
    mode: &'static str,
    model: &'static str,
    meter: Meter,
    records: Vec<Record>,
}

impl<'a> Session<'a> {
    pub fn start(
        profile: &'static Profile,
        capture: &'a Capture,
        dice: &'a mut Dice,
        time_us: i64,
    ) -> Self {
        let project = *dice.pick(profile.projects);
        let branch = *dice.pick(BRANCHES);
        let model = *dice.pick(MODELS);
        Self {
            id: dice.uuid(),
            model,
            meter: Meter::default(),
            branch,
            mode: if dice.one_in(3) { "acceptEdits" } else { "default" },
            folder: format!("/home/{}/{project}", profile.user),
            subagent: None,
            takes_every_step: false,
            records: Vec::new(),
            profile,
            dice,
            time_us,
            capture,
            project,
        }
    }

    /// One turn for each task. The session ends, unless it is left waiting for a person.
    pub fn work_on(mut self, tasks: &[&Task]) -> Vec<Record> {
        self.event("SessionStart", json!({"source": "startup"}));
        for task in tasks {
            self.pause(6 * SECOND_US);
            self.prompt(task.prompt, Verdict::None, "");
            if self.profile.agent == Agent::Codex {
                let policy = json!({"sandbox_policy": {"type": "workspace-write"}});
                self.transcript(json!({"type": "turn_context", "payload": policy}));
            }
            if !self.take_steps(task) {
                return self.records;
            }
            if self.dice.one_in(25) {
                self.stop(task, Verdict::Block, "The changelog has no entry for this change.");
            }
            self.stop(task, Verdict::None, "");
            self.pause(20 * SECOND_US);
        }
        if self.profile.wrapped && self.dice.one_in(25) {
            let reason = "The prompt holds what looks like a token. Remove it and try again.";
            self.prompt("Call the gateway with PAYMENT_TOKEN={secret}", Verdict::Block, reason);
        }
        self.event("SessionEnd", json!({"reason": "prompt_input_exit"}));
        self.records
    }

    fn prompt(&mut self, prompt: &str, verdict: Verdict, reason: &str) {
        let prompt = self.with_secret(prompt);
        self.event("UserPromptSubmit", json!({"prompt": prompt}));
        self.run_hook(&PROMPT_CHECK, &json!({}), verdict, reason);
    }

    fn stop(&mut self, task: &Task, verdict: Verdict, reason: &str) {
        self.pause(3 * SECOND_US);
        self.ask_model();
        self.send_usage();
        self.event("Stop", json!({"last_assistant_message": task.answer}));
        self.run_hook(&STOP_CHECK, &json!({}), verdict, reason);
    }

    pub fn ask_model(&mut self) {
        self.meter.ask_model(self.dice, self.time_us);
    }

    fn send_usage(&mut self) {
        let body = self.capture.usage(self.meter.take(self.model, self.time_us));
        self.records.push(Record {
            session_id: Some(self.id.clone()),
            ..Record::new(RecordKind::Usage, self.time_us, self.profile.agent.as_str(), body)
        });
    }

    pub fn pause(&mut self, typical_us: i64) -> i64 {
        let pause_us = self.dice.around(typical_us);
        self.time_us += pause_us;
        pause_us
    }

    pub fn with_secret(&mut self, text: &str) -> String {
        if !text.contains("{secret}") {
            return text.to_owned();
        }
        text.replace("{secret}", &self.dice.hex(40))
    }

    /// `about` has the call's `tool_name` and `tool_use_id`, if there is a call.
    pub fn run_hook(&mut self, hook: &Hook, about: &Value, verdict: Verdict, reason: &str) {
        let duration_us = match verdict {
            Verdict::Timeout => 5 * SECOND_US,
            Verdict::Error => self.dice.around(4 * MILLISECOND_US),
            _ => self.dice.around(hook.typical_ms * MILLISECOND_US),
        };
        let exit_code = match verdict {
            Verdict::Timeout => None,
            Verdict::Error => Some(127),
            _ => Some(0),
        };
        if self.profile.wrapped {
            let run = json!({
                "name": hook_name::from_command(hook.command), "command": hook.command,
                "hook_event_name": hook.event, "agent_id": self.subagent,
                "tool_name": about["tool_name"], "tool_use_id": about["tool_use_id"],
                "duration_us": duration_us, "exit_code": exit_code, "verdict": verdict,
                "reason": reason, "rewrites": verdict == Verdict::Allow,
            });
            self.add(RecordKind::HookRun, run);
        }
        self.time_us += duration_us;
        // Of the rest, a transcript has only Claude Code's hooks that failed.
        let failed = matches!(verdict, Verdict::Error | Verdict::Timeout);
        if failed && self.profile.agent == Agent::ClaudeCode {
            let timed_out = verdict == Verdict::Timeout;
            self.transcript(json!({"type": "attachment", "attachment": {
                "type": if timed_out { "hook_cancelled" } else { "hook_non_blocking_error" },
                "hookEvent": hook.event, "toolUseID": about["tool_use_id"], "command": hook.command,
                "exitCode": exit_code, "durationMs": duration_us / MILLISECOND_US,
                "timedOut": timed_out, "stderr": reason,
            }}));
        }
    }

    pub fn event(&mut self, name: &str, fields: Value) {
        let common = json!({
            "session_id": self.id, "cwd": self.folder, "hook_event_name": name,
            "permission_mode": self.mode, "model": self.model,
        });
        let subagent = self.subagent.as_ref().map(|id| json!({"agent_id": id}));
        self.add(RecordKind::Event, joined(&joined(&common, subagent.unwrap_or_default()), fields));
    }

    /// Notes a new commit on the event that has just ended a call.
    pub fn commit(&mut self) {
        let id = self.dice.hex(40);
        if let Some(repository) = self.records.last_mut().and_then(|last| last.repository.as_mut())
        {
            let (remote, branch) = (repository.remote.clone(), repository.branch.clone());
            repository.made.push(Commit { id, remote, branch });
        }
    }

    pub fn transcript(&mut self, row: Value) {
        // A row's time is in milliseconds, and must not fall before what it follows.
        self.time_us += MILLISECOND_US;
        let common = json!({"timestamp": clock::rfc3339(self.time_us), "agentId": self.subagent});
        self.add(RecordKind::Transcript, joined(&common, row));
    }

    pub fn add(&mut self, kind: RecordKind, body: Value) {
        let body = match kind {
            RecordKind::Event => self.capture.event(body),
            _ => self.capture.evidence(body, Origin::default()),
        };
        self.records.push(Record {
            repository: (kind == RecordKind::Event).then(|| Repository {
                remote: Some(format!("git.example.com/demo/{}", self.project)),
                branch: Some(self.branch.to_owned()),
                ..Repository::default()
            }),
            agent_version: Some(self.profile.agent_version().to_owned()),
            session_id: (kind != RecordKind::Dropped).then(|| self.id.clone()),
            project: Some(self.project.to_owned()),
            cost_us: Some(self.dice.around(700).unsigned_abs()),
            ..Record::new(kind, self.time_us, self.profile.agent.as_str(), body)
        });
        self.time_us += 2 * MILLISECOND_US;
    }
}

/// The fields of two objects.
pub fn joined(first: &Value, second: Value) -> Value {
    let mut all = first.clone();
    if let (Value::Object(all), Value::Object(more)) = (&mut all, second) {
        all.extend(more);
    }
    all
}
