//! The pure function from one turn's records to its calls.
//!
//! A call has at most one record from each witness, so identical calls stay apart. A record goes to
//! a call with the same input if any has room, and only then to one that a hook may have rewritten.

use std::collections::BTreeMap;

use hooktrail_core::dialects::Phase;
use hooktrail_core::words::Verdict;

use crate::base::clock::MINUTE_US;
use crate::log::{Ending, Entry, Kind};

/// Hooks on one event start together, or one after another.
const SAME_FIRING_US: i64 = MINUTE_US;

/// Which part of a call a record tells of. They are placed in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Start,
    Guard,
    PermissionRun,
    End,
    LaterRun,
    Rows,
    /// These two tell of a wait, and make no call by themselves.
    Ask,
    Answer,
}

/// One record, or all of a transcript's rows with one id.
struct Sighting<'a> {
    part: Part,
    first: &'a Entry,
    records: Vec<&'a Entry>,
}

/// The first sighting gives it its time and its subject.
type Call<'a> = Vec<Sighting<'a>>;

#[derive(Clone, Copy, PartialEq)]
enum Fit {
    SameInput,
    AnyInput,
    /// The same input, whatever the records say of how it ended.
    LastResort,
}

/// Each record with the subject of its call. `turn` is in order of time.
pub(super) fn subjects(turn: &[Entry]) -> Vec<(&Entry, i64)> {
    let mut calls: Vec<Call> = Vec::new();
    for mut left in sightings(turn).into_values() {
        // A call that a guard blocked may have no other record, so the others choose first.
        left.sort_by_key(|seen| seen.part == Part::Guard && seen.blocks());
        for fit in [Fit::SameInput, Fit::AnyInput] {
            left = left.into_iter().filter_map(|seen| join(&mut calls, seen, fit)).collect();
        }

        // What fits no call is one of its own, as when a guard hid it from our hook.
        for seen in left {
            let alone = join(&mut calls, seen, Fit::LastResort);
            calls.extend(alone.filter(|seen| seen.part < Part::Ask).map(|seen| vec![seen]));
        }
    }

    let mut subjects = Vec::new();
    for call in calls {
        let subject = call[0].first.subject.unwrap_or(-call[0].first.id);
        let records = call.into_iter().flat_map(|seen| seen.records);
        subjects.extend(records.map(|record| (record, subject)));
    }
    subjects
}

fn sightings(turn: &[Entry]) -> BTreeMap<Part, Vec<Sighting<'_>>> {
    let mut parts: BTreeMap<Part, Vec<Sighting>> = BTreeMap::new();
    for entry in turn {
        let part = match (entry.kind, entry.facts.phase()) {
            (Kind::Event, Phase::BeforeTool) => Part::Start,
            (Kind::Event, Phase::Notice) => Part::Ask,
            (Kind::Event, _) => Part::End,
            (Kind::Status, _) => Part::Answer,
            (Kind::HookRun, Phase::BeforeTool) => Part::Guard,
            (Kind::HookRun, Phase::Permission) => Part::PermissionRun,
            (Kind::HookRun, _) => Part::LaterRun,
            _ => Part::Rows,
        };

        let seen = parts.entry(part).or_default();
        let same_id =
            |seen: &&mut Sighting| part == Part::Rows && seen.first.subject == entry.subject;
        match seen.iter_mut().find(same_id) {
            Some(rows) => {
                rows.first = if rows.first.facts.tool.is_some() { rows.first } else { entry };
                rows.records.push(entry);
            }
            None => seen.push(Sighting { part, first: entry, records: vec![entry] }),
        }
    }
    parts
}

/// Adds the sighting to the call that it fits best, or gives it back.
fn join<'a>(calls: &mut [Call<'a>], seen: Sighting<'a>, fit: Fit) -> Option<Sighting<'a>> {
    let fitting = calls.iter_mut().filter_map(|call| Some((seen.misfit(call, fit)?, call)));
    let Some((_, call)) = fitting.min_by_key(|(misfit, _)| *misfit) else { return Some(seen) };
    call.push(seen);
    None
}

impl Sighting<'_> {
    /// Whether the two contradict each other, and then how far apart they are. `None` rules it out.
    fn misfit(&self, call: &Call, fit: Fit) -> Option<(bool, i64)> {
        let (own, start) = (self.first, call[0].first);
        let is_alike = call.iter().any(|other| other.likeness() == self.likeness());
        if !self.has_caller_of(start) || !(is_alike || (fit == Fit::AnyInput && self.may_differ()))
        {
            return None;
        }

        if let Some(rival) = call.iter().find(|other| self.has_same_witness(other)) {
            let is_resent = (rival.first.time_us, &rival.first.facts) == (own.time_us, &own.facts);
            return is_resent.then_some((false, i64::MIN));
        }

        let gap_us = own.time_us - start.time_us;
        let end = call.iter().find(|other| other.part == Part::End);
        match self.part {
            Part::Start | Part::Guard => {
                (gap_us.abs() <= SAME_FIRING_US).then_some((false, gap_us.abs()))
            }
            Part::PermissionRun => Some((false, gap_us.abs())),
            Part::End => (gap_us >= 0).then(|| (call.iter().any(Sighting::blocks), gap_us)),
            Part::Ask | Part::Answer => {
                let was_over = end.is_some_and(|end| end.first.time_us < own.time_us);
                (gap_us >= 0 && !was_over).then_some((false, gap_us))
            }
            Part::LaterRun => Some((
                end.is_none(),
                end.map_or(gap_us, |end| own.time_us - end.first.time_us).abs(),
            )),
            // A transcript has its own clock, but the same order.
            Part::Rows => {
                let differs = self.ran() != end.is_some();
                let is_ruled_out = match fit {
                    Fit::SameInput => self.was_refused() && end.is_some(),
                    Fit::AnyInput => differs || self.blocks(),
                    Fit::LastResort => false,
                };
                (!is_ruled_out).then_some((differs, start.time_us))
            }
        }
    }

    fn has_caller_of(&self, start: &Entry) -> bool {
        let (own, other) = (&self.first.facts, &start.facts);
        // A request for permission may name the kind of access, and not the tool.
        let same_tool = matches!(self.part, Part::PermissionRun | Part::Ask)
            || own.tool == other.tool
            || letters(own.tool.as_deref()).eq(letters(other.tool.as_deref()));
        // Some agents name the subagent only in their transcript.
        let is_untold = self.part == Part::Rows && other.subagent.is_none();
        same_tool && (own.subagent == other.subagent || is_untold)
    }

    fn likeness(&self) -> Option<u16> {
        self.first.facts.likeness.or(self.first.facts.input)
    }

    /// Whether its input could differ from what the call's other records hold.
    fn may_differ(&self) -> bool {
        let is_later = self.part > Part::Guard && self.part != Part::Ask;
        is_later || self.first.facts.runs.iter().any(|run| run.rewrites)
    }

    fn has_same_witness(&self, other: &Sighting) -> bool {
        let [own_hook, other_hook] =
            [self.first, other.first].map(|entry| entry.facts.runs.first().map(|run| &run.hook));
        self.part == other.part
            && self.first.verified() == other.first.verified()
            && (self.part == Part::Rows || own_hook == other_hook)
    }

    fn blocks(&self) -> bool {
        let mut runs = self.records.iter().flat_map(|record| &record.facts.runs);
        runs.any(|run| run.verdict == Verdict::Block && !run.advisory)
    }

    fn was_refused(&self) -> bool {
        self.records.iter().any(|row| row.facts.decision.is_some_and(|decision| !decision.allowed))
    }

    fn ran(&self) -> bool {
        self.records.iter().any(|row| row.facts.ending.is_some_and(Ending::proves_a_run))
    }
}

/// Two sources may differ on where an MCP server's name ends and its tool's begins.
fn letters(tool: Option<&str>) -> impl Iterator<Item = char> {
    tool.unwrap_or_default().chars().filter(|character| character.is_alphanumeric())
}
