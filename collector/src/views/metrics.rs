//! What the agents and their hooks do.
//!
//! It is counted as the views take records in, which happens once for each record however many
//! collectors there are and however often it was sent. Add the collectors' series up.
//!
//! `rate` and `increase` miss what a series holds when it is first scraped, so each starts at 0 as
//! soon as its labels can be known.

use std::collections::HashSet;

use hooktrail_core::dialects::{self, Term, ToolKind};
use hooktrail_core::words::Verdict;
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry};

use super::labels::{self, Capped};
use super::{Call, Outcome, Round, Run, Source};
use crate::base::clock::MINUTE_US;
use crate::base::metrics::{register, seconds};
use crate::log::{Entry, Kind};

/// The bounds of the buckets within each power of ten, in hundredths. Prometheus can put a
/// percentile anywhere in its bucket, and the pages' own are within 2.5% of the truth. So the two
/// stay within 25% of each other only if no bound is more than 1.21 times the last.
const STEPS: [i64; 13] = [100, 120, 145, 175, 210, 250, 300, 350, 420, 500, 600, 700, 840];
const LONGEST_HOOK_US: i64 = 10 * MINUTE_US;

/// Each is 79 series. Runs of any further one count under `other`.
const MAX_HISTOGRAMS: usize = 400;
/// These two are beside the names that the dialects know.
const MAX_EVENTS: usize = 64;
const MAX_TOOLS: usize = 64;
/// Pairs of an event and a hook.
const MAX_HOOKS: usize = 200;
const MAX_SECRET_KINDS: usize = 256;
const MAX_DROP_REASONS: usize = 16;

const ANY_AGENTS_TOOLS: [&str; 3] = ["mcp", "unknown", labels::OTHER];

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
    histograms: Capped,
    tool_names: Capped,
    secret_kinds: Capped,
    drop_reasons: Capped,
}

impl Metrics {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        let histogram = |name: &str, help: &str, labels: &[&str]| {
            let options = HistogramOpts::new(name, help).buckets(hook_buckets());
            register(registry, HistogramVec::new(options, labels)?)
        };
        let counter = |name: &str, help: &str, labels: &[&str]| {
            register(registry, IntCounterVec::new(Opts::new(name, help), labels)?)
        };
        let known_events = dialects::ALL.iter().flat_map(|dialect| dialect.events());
        let known_tools = dialects::ALL.iter().flat_map(|dialect| dialect.tools());
        let metrics = Self {
            hook_duration: histogram(
                "hooktrail_hook_duration_seconds",
                "How long one run of a hook took.",
                &["agent", "event", "hook", "evidence"],
            )?,
            hook_wait: histogram(
                "hooktrail_hook_wait_seconds",
                "How long an agent waited for all the hooks of one firing, by its own telemetry.",
                &["agent", "event"],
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
            event_names: Capped::beside(known_events.map(|event| event.name), MAX_EVENTS),
            hook_names: Capped::new(MAX_HOOKS),
            tool_names: Capped::beside(
                known_tools.map(|(name, _)| *name).chain(ANY_AGENTS_TOOLS),
                MAX_TOOLS,
            ),
            histograms: Capped::new(MAX_HISTOGRAMS),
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
        for dialect in dialects::ALL {
            for event in dialect.events() {
                metrics.events.with_label_values(&[dialect.name(), event.name]);
            }
            for tool in dialect.tools().iter().map(|(name, _)| *name).chain(ANY_AGENTS_TOOLS) {
                metrics.start_outcomes(dialect.name(), tool);
            }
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
            if !counted.contains(&call.key()) {
                self.observe_call(agent(call.session_id), call);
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

    fn observe_call(&self, agent: &str, call: &Call) {
        let tool = call.tool.as_deref().unwrap_or("unknown");
        let kind = ToolKind::of(tool);
        let tool = self.tool_names.label(if kind == ToolKind::Mcp { "mcp" } else { tool });

        if call.outcome.is_definite() {
            self.calls.with_label_values(&[agent, tool, call.outcome.as_str()]).inc();
        }
        if kind == ToolKind::Other {
            self.start_outcomes(agent, tool);
        }
    }

    fn start_outcomes(&self, agent: &str, tool: &str) {
        for outcome in Outcome::ALL.iter().filter(|outcome| outcome.is_definite()) {
            self.calls.with_label_values(&[agent, tool, outcome.as_str()]);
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
        let runs = self.verdicts.with_label_values(&[agent, event, hook, run.verdict.as_str()]);
        if runs.get() == 0 {
            for verdict in Verdict::ALL {
                self.verdicts.with_label_values(&[agent, event, hook, verdict.as_str()]);
            }
            self.failed_open.with_label_values(&[agent, event, hook]);
        }
        runs.inc();

        if let Some(duration_us) = run.duration_us {
            let wrapped = run.evidence & Source::Wrap.bit() != 0;
            let evidence = if wrapped { Source::Wrap } else { Source::Transcript };
            let labels = [agent, event, hook, evidence.as_str()];
            let fits = self.histograms.label_within(&labels.join(" "), hook) != labels::OTHER;
            let rest = [agent, labels::OTHER, labels::OTHER, evidence.as_str()];
            let labels = if fits { labels } else { rest };
            self.hook_duration.with_label_values(&labels).observe(seconds(duration_us));
        }
    }
}

/// From 1 ms to 10 minutes.
fn hook_buckets() -> Vec<f64> {
    let bounds_us = (1..).flat_map(|power| STEPS.map(|step| step * 10_i64.pow(power)));
    bounds_us.take_while(|bound_us| *bound_us <= LONGEST_HOOK_US).map(seconds).collect()
}
