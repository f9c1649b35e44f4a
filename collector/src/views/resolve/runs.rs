//! Makes one run of what several sources saw of it.

use std::cmp::Reverse;

use hooktrail_core::dialects::MAX_RUNS;
use hooktrail_core::dialects::Phase;
use hooktrail_core::words::Verdict;

use super::TextPlace;
use crate::log::{Entry, Kind, RunFacts};
use crate::views::{GroupKey, Run, Source};

/// How much a record knows about a run, the most first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Witness {
    Wrap,
    Row,
    Mention,
    ResultText,
}

pub(super) struct Merged<'a> {
    id: i64,
    pub time_us: i64,
    pub event: &'a str,
    pub facts: RunFacts,
    pub reason: Option<TextPlace>,
    pub verified: bool,
    evidence: i64,
    /// Sightings come in order, so only the latest witness can turn up again.
    last_witness: Witness,
}

pub(super) fn merge(group: &[Entry]) -> Vec<Merged<'_>> {
    let mut sightings: Vec<Merged> = group
        .iter()
        .flat_map(|entry| (0..entry.facts.runs.len()).map(move |place| sighting(entry, place)))
        .collect();
    // A transcript's row follows its run at once, so it is the latest run of that hook that fits.
    sightings.sort_by_key(|run| {
        (!run.verified, run.last_witness, run.facts.known_name().is_none(), Reverse(run.time_us))
    });

    let is_all_unverified = group.iter().all(|entry| !entry.verified());
    let mut runs: Vec<Merged> = Vec::new();
    while let Some(first) = sightings.first() {
        let source = (first.verified, first.last_witness);
        let count =
            sightings.iter().take_while(|it| (it.verified, it.last_witness) == source).count();

        // Equal names come first, or a guess by verdict could take the run that one of them needs.
        let is_namesake = |run: &Merged, other: &Merged| {
            run.is_also(other) && run.facts.hook.is_some() && run.facts.hook == other.facts.hook
        };
        let rest = absorb_into(&mut runs, sightings.drain(..count), is_namesake);
        let new = absorb_into(&mut runs, rest, Merged::is_also);
        runs.extend(new.into_iter().filter(|run| run.verified || is_all_unverified));
    }

    runs.sort_by(|a, b| (a.time_us, &a.facts).cmp(&(b.time_us, &b.facts)));
    runs
}

/// Gives back those that fit no run.
fn absorb_into<'a>(
    runs: &mut [Merged<'a>],
    sightings: impl IntoIterator<Item = Merged<'a>>,
    fits: impl Fn(&Merged<'a>, &Merged<'a>) -> bool,
) -> Vec<Merged<'a>> {
    let mut rest = Vec::new();
    for sighting in sightings {
        match runs.iter_mut().find(|run| fits(run, &sighting)) {
            Some(run) => run.absorb(sighting),
            None => rest.push(sighting),
        }
    }
    rest
}

fn sighting(entry: &Entry, place: usize) -> Merged<'_> {
    let facts = entry.facts.runs[place].clone();
    let witness = match entry.kind {
        Kind::HookRun => Witness::Wrap,
        Kind::Transcript if facts.mention => Witness::Mention,
        Kind::Transcript => Witness::Row,
        _ => Witness::ResultText,
    };
    // `wrap` notes the start; the others write after the end.
    let elapsed_us = facts.duration_us.filter(|_| witness != Witness::Wrap).unwrap_or(0);
    Merged {
        id: entry.id * MAX_RUNS as i64 + place as i64,
        time_us: entry.time_us - elapsed_us,
        event: entry.facts.event.as_deref().unwrap_or_default(),
        reason: facts.has_reason.then_some((entry.id, Some(place as i64))),
        facts,
        verified: entry.verified(),
        evidence: Source::bits_of(entry),
        last_witness: witness,
    }
}

impl Merged<'_> {
    /// It stopped the action that it was asked about.
    pub fn blocks(&self) -> bool {
        self.decides(Verdict::Block)
    }

    pub fn decides(&self, verdict: Verdict) -> bool {
        self.facts.verdict == verdict && !self.facts.advisory && Phase::of(self.event).guards()
    }

    /// For a run whose call went on to run: the agent did not take its block for one.
    pub fn disregard(&mut self) {
        if self.blocks() && Phase::of(self.event) == Phase::BeforeTool {
            self.facts.verdict = Verdict::Error;
        }
    }

    fn is_also(&self, other: &Self) -> bool {
        self.last_witness < other.last_witness
            && self.event == other.event
            && self.facts.could_be(&other.facts)
    }

    fn absorb(&mut self, other: Self) {
        // The agent knows what it made of the run: a failure may be set to block, an answer may be
        // off its schema, and a hook that answers too late has timed out whatever it said.
        let overrules = match other.facts.verdict {
            Verdict::Block | Verdict::Timeout => true,
            Verdict::Error => self.facts.verdict != Verdict::Timeout,
            _ => false,
        };
        if other.verified && overrules && self.facts.verdict != other.facts.verdict {
            (self.facts.verdict, self.facts.rewrites) = (other.facts.verdict, false);
            self.reason = other.reason.or(self.reason);
        }
        self.facts.hook = self.facts.hook.take().or(other.facts.hook);
        self.facts.duration_us = self.facts.duration_us.or(other.facts.duration_us);
        self.facts.exit_code = self.facts.exit_code.or(other.facts.exit_code);
        self.reason = self.reason.or(other.reason);
        self.evidence |= other.evidence;
        self.last_witness = other.last_witness;
    }

    pub fn into_row(self, (session_id, subject): GroupKey, went_ahead: bool) -> Run {
        let failed = self.decides(Verdict::Error) || self.decides(Verdict::Timeout);
        Run {
            id: self.id,
            session_id,
            subject,
            time_us: self.time_us,
            duration_us: self.facts.duration_us,
            exit_code: self.facts.exit_code,
            evidence: self.evidence,
            reason_record: self.reason.map(|(record, _)| record),
            reason_run: self.reason.and_then(|(_, run)| run),
            failed_open: failed && went_ahead,
            event: self.event.to_owned(),
            hook: self.facts.hook,
            verdict: self.facts.verdict,
            reason: None,
        }
    }
}
