//! What the agents and their hooks do.
//!
//! It is counted as the views take records in, which happens once for each record however many
//! collectors there are and however often it was sent. Add the collectors' series up.

use std::collections::HashSet;

use hooktrail_core::dialects::{Term, ToolKind};
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry};

use super::labels::{self, Capped};
use super::{Round, Run, Source};
use crate::base::metrics::{register, seconds};
use crate::log::{Entry, Kind};

const HOOK_BUCKETS: &[f64] = &[
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0,
    120.0, 300.0, 600.0,
];

const MAX_EVENTS: usize = 64;
/// Pairs of an event and a hook.
const MAX_HOOKS: usize = 200;
const MAX_TOOLS: usize = 64;
const MAX_SECRET_KINDS: usize = 256;
const MAX_DROP_REASONS: usize = 16;

pub(super) struct Metrics {
    hook_duration: HistogramVec,
    hook_wait: HistogramVec,
    verdicts: IntCounterVec,
    failed_open: IntCounterVec,
    calls: IntCounterVec,
    events: IntCounterVec,
    records: IntCounterVec,
    drops: IntCounterVec,
    redactions: IntCounterVec,
    event_names: Capped,
    hook_names: Capped,
    tool_names: Capped,
    secret_kinds: Capped,
    drop_reasons: Capped,
}

impl Metrics {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        let histogram = |name: &str, help: &str, labels: &[&str], buckets: &[f64]| {
            let options = HistogramOpts::new(name, help).buckets(buckets.to_vec());
            register(registry, HistogramVec::new(options, labels)?)
        };
        let counter = |name: &str, help: &str, labels: &[&str]| {
            register(registry, IntCounterVec::new(Opts::new(name, help), labels)?)
        };
        let metrics = Self {
            hook_duration: histogram(
                "hooktrail_hook_duration_seconds",
                "How long one run of a hook took.",
                &["agent", "event", "hook", "evidence"],
                HOOK_BUCKETS,
            )?,
            hook_wait: histogram(
                "hooktrail_hook_wait_seconds",
                "How long an agent waited for all the hooks of one firing, by its own telemetry.",
                &["agent", "event"],
                HOOK_BUCKETS,
            )?,
            verdicts: counter(
                "hooktrail_hook_verdicts_total",
                "Runs of hooks, by verdict.",
                &["agent", "event", "hook", "verdict"],
            )?,
            failed_open: counter(
                "hooktrail_hook_failed_open_total",
                "Runs in which a guard crashed or timed out, and nothing stopped the action.",
                &["agent", "event", "hook"],
            )?,
            calls: counter(
                "hooktrail_tool_calls_total",
                "Tool calls, when their outcome first becomes known.",
                &["agent", "tool", "outcome"],
            )?,
            events: counter("hooktrail_events_total", "Hook events.", &["agent", "event"])?,
            records: counter("hooktrail_records_total", "Records stored, by kind.", &["kind"])?,
            drops: counter(
                "hooktrail_records_dropped_total",
                "Records that devices gave up, or that could not be parsed.",
                &["reason"],
            )?,
            redactions: counter("hooktrail_redactions_total", "Secrets replaced.", &["kind"])?,
            event_names: Capped::new(MAX_EVENTS),
            hook_names: Capped::new(MAX_HOOKS),
            tool_names: Capped::new(MAX_TOOLS),
            secret_kinds: Capped::new(MAX_SECRET_KINDS),
            drop_reasons: Capped::new(MAX_DROP_REASONS),
        };
        for kind in Kind::ALL {
            metrics.records.with_label_values(&[kind.as_str()]);
        }
        for reason in [
            "spool-full",
            "write-failed",
            "corrupt",
            "refused",
            "too-large",
            "unreadable-row",
            "unparsed",
            "malformed",
        ] {
            metrics.drops.with_label_values(&[metrics.drop_reasons.label(reason)]);
        }
        // So that the histogram can be found before any hook has run.
        metrics.hook_duration.with_label_values(&["other", "other", "other", "wrap"]);
        Ok(metrics)
    }

    pub fn observe_round(&self, round: &Round) {
        let agent =
            |session_id| labels::agent(round.agents.get(&session_id).map_or("", String::as_str));
        // Rules on these counters would take an import for a burst.
        let is_live = |evidence: i64| evidence & Source::Import.bit() == 0;
        for entry in round.fresh.iter().filter(|entry| !entry.facts.imported) {
            self.observe_record(entry.session_id.map_or(labels::agent(""), agent), entry);
        }
        let changes = &round.changes;
        let counted = changes.old_calls.iter().filter(|call| call.outcome.is_definite());
        let counted: HashSet<_> = counted.map(|call| call.key()).collect();
        for call in changes.new_calls.iter().filter(|call| is_live(call.evidence)) {
            if call.outcome.is_definite() && !counted.contains(&call.key()) {
                let tool = call.tool.as_deref().unwrap_or("unknown");
                let tool = self.tool_names.label(if ToolKind::of(tool) == ToolKind::Mcp {
                    "mcp"
                } else {
                    tool
                });
                let labels = [agent(call.session_id), tool, call.outcome.as_str()];
                self.calls.with_label_values(&labels).inc();
            }
        }
        for run in changes.first_sightings().into_iter().filter(|run| is_live(run.evidence)) {
            self.observe_run(agent(run.session_id), run);
        }
        for run in changes.failed_open.iter().filter(|run| is_live(run.evidence)) {
            let (event, hook) = self.event_and_hook(run);
            self.failed_open.with_label_values(&[agent(run.session_id), event, hook]).inc();
        }
    }

    fn observe_record(&self, agent: &str, entry: &Entry) {
        let facts = &entry.facts;
        let event = |name: &Option<String>| {
            self.event_names.label(name.as_deref().unwrap_or("unknown")).to_owned()
        };
        self.records.with_label_values(&[entry.kind.as_str()]).inc();
        for (kind, count) in &facts.redactions {
            self.redactions
                .with_label_values(&[self.secret_kinds.label(kind)])
                .inc_by((*count).into());
        }
        match (entry.kind, facts.duration_us) {
            (Kind::Event, _) => self.events.with_label_values(&[agent, &event(&facts.event)]).inc(),
            (Kind::Otlp, Some(wait_us)) if Term::HookTotal.is(facts.event.as_deref()) => {
                self.hook_wait
                    .with_label_values(&[agent, &event(&facts.code)])
                    .observe(seconds(wait_us));
            }
            (Kind::Dropped, _) => {
                let reason = self.drop_reasons.label(facts.code.as_deref().unwrap_or("unknown"));
                self.drops.with_label_values(&[reason]).inc_by(facts.count.into());
            }
            (Kind::Unparsed | Kind::Malformed, _) => {
                self.drops.with_label_values(&[entry.kind.as_str()]).inc();
            }
            _ => {}
        }
    }

    fn event_and_hook<'a>(&self, run: &'a Run) -> (&'a str, &'a str) {
        let event = self.event_names.label(&run.event);
        (event, self.hook_names.label_within(event, run.hook.as_deref().unwrap_or("unnamed")))
    }

    fn observe_run(&self, agent: &str, run: &Run) {
        let (event, hook) = self.event_and_hook(run);
        self.verdicts.with_label_values(&[agent, event, hook, run.verdict.as_str()]).inc();
        // It starts at 0 with the hook's first run, so that `increase` sees the first failure.
        self.failed_open.with_label_values(&[agent, event, hook]);
        if let Some(duration_us) = run.duration_us {
            let wrapped = run.evidence & Source::Wrap.bit() != 0;
            let evidence = if wrapped { Source::Wrap } else { Source::Transcript };
            let labels = [agent, event, hook, evidence.as_str()];
            self.hook_duration.with_label_values(&labels).observe(seconds(duration_us));
        }
    }
}
