//! The record of one run. It is first written as a timeout, which stands if the wrapper is killed.

use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

use hooktrail_core::capture::{self, Capture, Level, Origin};
use hooktrail_core::dialects::{self, Dialect, Finished, Key, Phase};
use hooktrail_core::hook_name;
use hooktrail_core::wire::{HookRun, Record, RecordKind};
use hooktrail_core::words::Verdict;
use serde_json::json;

use super::Wrapped;
use crate::platform::{Ending, Observer, Traffic};
use crate::spool::{Entry, Leads, OpenEntry};
use crate::state::{Rules, State};
use crate::{clock, hook, ship};

pub struct Recorder {
    state: State,
    rules: Rules,
    command: String,
    name: Option<String>,
    agent: Option<String>,
    fails_closed: bool,
    started: Instant,
    time_us: i64,
    /// The run as it was known at the start, and its place in the spool.
    begun: Option<(Run, Option<OpenEntry>)>,
}

struct Run {
    input_bytes: usize,
    capture: Capture,
    level: Level,
    /// The hook's input, without its bulk.
    event: Record,
    leads: Leads,
    report: HookRun,
}

impl Recorder {
    /// `None` where the shim is not set up.
    pub fn new(state: State, hook: &Wrapped) -> Option<Self> {
        let (started, time_us) = (Instant::now(), clock::now_us());
        panic::set_hook(Box::new(|_| {}));
        let rules = state.rules_for_recording()?;
        let (command, name, agent) = (hook.text.clone(), hook.name.clone(), hook.agent.clone());
        let fails_closed = hook.fails_closed;
        Some(Self {
            state,
            rules,
            command,
            name,
            agent,
            fails_closed,
            started,
            time_us,
            begun: None,
        })
    }

    pub fn end(mut self, ending: &Ending, traffic: &Traffic) {
        shielded(|| {
            let [stdout, stderr] =
                traffic.outputs.each_ref().map(|bytes| String::from_utf8_lossy(bytes));
            self.conclude(&traffic.input, ending.duration, |report, agent| {
                report.exit_code = ending.status.code();
                // The agent has stopped listening, so whatever the hook said has no effect.
                if ending.interrupted {
                    return;
                }
                let (event, exit_code) = (report.hook_event_name.as_str(), report.exit_code);
                let answer =
                    agent.answer(&Finished { event, exit_code, stdout: &stdout, stderr: &stderr });
                (report.verdict, report.reason) = (answer.verdict, answer.reason);
                (report.rewrites, report.halts) = (answer.rewrites, answer.halts);
            });
        });
    }

    pub fn never_started(mut self, exit_code: i32, message: &str) {
        shielded(|| {
            self.conclude(&hook::read_input(), Duration::ZERO, |report, _| {
                (report.verdict, report.exit_code) = (Verdict::Error, Some(exit_code));
                report.reason = Some(message.to_owned());
            });
        });
    }

    fn conclude(
        &mut self,
        input: &[u8],
        duration: Duration,
        judge: impl FnOnce(&mut HookRun, &dyn Dialect),
    ) {
        let (run, open) = self.begun.take().unzip();
        let mut run = run
            .filter(|run| run.input_bytes == input.len())
            .unwrap_or_else(|| self.describe(input));
        judge(&mut run.report, dialects::of(&run.event.agent));
        run.report.duration_us = Some(duration.as_micros() as u64);
        let mut entry = self.entry(&run);
        entry.record.cost_us =
            Some(self.started.elapsed().saturating_sub(duration).as_micros() as u64);
        match open {
            Some(Some(open)) => open.close_as(&entry),
            // It was counted as dropped at the start.
            Some(None) => {}
            None => hook::submit(&self.state, &entry, &self.rules),
        }
    }

    fn describe(&self, input: &[u8]) -> Run {
        let capture = self.rules.capture();
        let mut event = capture::parse(input).unwrap_or_else(|_| json!({}));
        hook::complete(&mut event, self.agent.as_deref());
        let level = capture.level_of(&event);
        // Only where there is no id does it take the input to tie the run to its call.
        let needs_input = Key::CallId.of(&event).is_null();
        if let Some(fields) = event.as_object_mut() {
            fields.retain(|key, _| Key::identifies(key) || (needs_input && Key::Input.is(key)));
        }
        let (event, leads) =
            hook::capture_event(event, self.agent.as_deref(), self.time_us, &capture);
        let text = |key: Key| dialects::identifier(key.of(&event.body)).map(str::to_owned);
        let report = HookRun {
            name: self.name(&capture),
            command: self.command.clone(),
            hook_event_name: text(Key::EventName).unwrap_or_default(),
            agent_id: text(Key::Subagent),
            tool_name: text(Key::ToolName),
            tool_use_id: text(Key::CallId),
            tool_input: event.body.as_object().and_then(|body| Key::Input.among(body)).cloned(),
            duration_us: None,
            exit_code: None,
            verdict: Verdict::Timeout,
            reason: None,
            rewrites: false,
            halts: false,
        };
        Run { input_bytes: input.len(), capture, level, event, leads, report }
    }

    fn name(&self, capture: &Capture) -> String {
        match &self.name {
            Some(name) => hook_name::tidy(name),
            None => hook_name::from_command(&capture.text(&self.command)),
        }
    }

    fn entry(&self, run: &Run) -> Entry {
        let origin = Origin {
            event: Some(&run.report.hook_event_name),
            tool: run.report.tool_name.as_deref(),
            level: Some(run.level),
        };
        let mut report = run.report.clone();
        let has_failed = matches!(report.verdict, Verdict::Error | Verdict::Timeout);
        if has_failed && self.fails_closed && Phase::of(&report.hook_event_name).guards() {
            report.verdict = Verdict::Block;
        }

        let body = run.capture.evidence(json!(report), origin);
        let record = Record {
            agent_version: run.event.agent_version.clone(),
            session_id: run.event.session_id.clone(),
            ..Record::new(RecordKind::HookRun, self.time_us, &run.event.agent, body)
        };
        Entry::new(record, run.leads.clone(), &self.rules)
    }
}

impl Observer for Recorder {
    fn begin(&mut self, input: &[u8]) {
        shielded(|| {
            let run = self.describe(input);
            let open =
                self.state.spool().open_entry(&self.entry(&run), self.rules.spool_limit_bytes);
            self.begun = Some((run, open));
            ship::ensure_shipper(&self.state);
        });
    }

    fn agent_waits_for_output(&self) -> bool {
        self.begun
            .as_ref()
            .is_some_and(|(run, _)| dialects::of(&run.event.agent).waits_for_output())
    }

    fn still_running(&mut self) {
        if let Some((_, Some(open))) = &self.begun {
            open.touch();
        }
    }
}

fn shielded(record: impl FnOnce()) {
    let _ = panic::catch_unwind(AssertUnwindSafe(record));
}
