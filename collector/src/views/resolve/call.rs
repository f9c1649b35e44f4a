//! What was tried, what ran, whether it was blocked, by whom and why.

use hooktrail_core::words::Verdict;

use super::TextPlace;
use super::runs::Merged;
use crate::log::{DecidedBy, Decision, Ending, Entry, Facts, Kind};
use crate::views::{Call, GroupKey, Outcome, Source};

/// `group` is in order of precedence, which puts a device's own evidence first.
pub(super) fn resolve(
    (session_id, subject): GroupKey,
    group: &[Entry],
    runs: &[Merged],
    settled_us: i64,
) -> Option<Call> {
    let own = &group[..group.partition_point(Entry::verified)];
    let named = || group.iter().filter(|entry| entry.subject == Some(subject));
    let tool_use_id = named().find_map(|entry| entry.facts.call.clone())?;
    let tool = first(group, |facts| facts.tool.clone());
    if tool.is_none() && runs.is_empty() && first(group, |facts| facts.decision).is_none() {
        // The result of something that is no tool call to hooks, such as a script.
        return None;
    }
    let trusted = if own.is_empty() { group } else { own };
    let time_us = started_us(trusted)?;
    let own_outcome = definite_outcome(own, runs.iter().filter(|run| run.verified));
    // A shared token can add how a call went, but cannot say that one that ran was blocked.
    let ran = own.iter().any(|entry| entry.facts.ending == Some(Ending::Ran));
    let any_outcome = own_outcome.or_else(|| {
        definite_outcome(group, runs.iter()).filter(|outcome| !ran || *outcome != Outcome::Blocked)
    });
    let closed = group.iter().any(|entry| entry.facts.ending == Some(Ending::Closed));
    let open = if closed || time_us < settled_us { Outcome::Unknown } else { Outcome::Pending };
    let outcome = any_outcome.unwrap_or(open);
    let decided_by = decider(group, runs, outcome);
    let hook = deciding_run(runs, outcome, decided_by);
    let reason = reason(group, hook, outcome);
    let input = input(trusted).or_else(|| input(group));
    let finishes = |entry: &&Entry| {
        entry.facts.ending.is_some() || entry.facts.decision.is_some_and(|it| !it.allowed)
    };
    Some(Call {
        id: named().map(|entry| entry.id).min()?,
        session_id,
        subject,
        time_us,
        ended_us: trusted.iter().find(finishes).map(|entry| entry.time_us.max(time_us)),
        duration_us: first(group, |facts| facts.duration_us),
        exit_code: first(group, |facts| facts.exit_code),
        evidence: group.iter().fold(0, |all, entry| all | Source::of(entry.kind).bit()),
        summary_record: input.map(|entry| entry.id),
        reason_record: reason.map(|(record, _)| record),
        reason_run: reason.and_then(|(_, run)| run),
        // A hook's block goes before any rewrite. A rule judges the input as it was rewritten.
        rewritten: (outcome, decided_by) != (Outcome::Blocked, DecidedBy::Hook)
            && rewritten(trusted, runs),
        failed_open: false,
        verified: !own.is_empty() && own_outcome == any_outcome,
        tool_use_id,
        tool,
        subagent: first(trusted, |facts| facts.subagent.clone()),
        mode: first(group, |facts| facts.mode.clone()),
        outcome,
        decided_by,
        hook: hook.and_then(|run| run.facts.hook.clone()),
        summary: None,
        reason: None,
        files: None,
    })
}

fn first<T>(group: &[Entry], pick: impl Fn(&Facts) -> Option<T>) -> Option<T> {
    group.iter().find_map(|entry| pick(&entry.facts))
}

/// By the hooks' clock where there is one, since a transcript's times may be another process's.
fn started_us(group: &[Entry]) -> Option<i64> {
    let from_hooks = |entry: &&Entry| !matches!(entry.kind, Kind::Transcript | Kind::Otlp);
    let earliest = group.iter().filter(from_hooks).map(|entry| entry.time_us).min();
    earliest.or_else(|| group.iter().map(|entry| entry.time_us).min())
}

/// Evidence that a call ran beats evidence that it was refused.
fn definite_outcome<'a>(
    group: &[Entry],
    mut runs: impl Iterator<Item = &'a Merged<'a>>,
) -> Option<Outcome> {
    let has = |ending| group.iter().any(|entry| entry.facts.ending == Some(ending));
    let result = first(group, |facts| match facts.ending? {
        Ending::Succeeded => Some(Outcome::Succeeded),
        Ending::Failed => Some(Outcome::Failed),
        _ => None,
    });
    if result.is_some() || has(Ending::Ran) {
        return result;
    }
    let refused = match group.iter().find_map(|entry| Some((entry.kind, entry.facts.decision?))) {
        Some((Kind::Event | Kind::Transcript, decision)) => !decision.allowed,
        other => runs.any(Merged::blocks) || other.is_some_and(|(_, decision)| !decision.allowed),
    };
    if refused { Some(Outcome::Blocked) } else { has(Ending::Invalid).then_some(Outcome::Failed) }
}

fn decider(group: &[Entry], runs: &[Merged], outcome: Outcome) -> DecidedBy {
    let allowed = outcome != Outcome::Blocked;
    let reported = |wanted: &dyn Fn(&Entry) -> bool| {
        let decisions =
            group.iter().filter(|entry| wanted(entry)).filter_map(|it| it.facts.decision);
        let fits = |decision: &Decision| decision.allowed == allowed;
        decisions.filter(fits).map(|decision| decision.by).find(|by| *by != DecidedBy::Unknown)
    };
    let by_agent =
        reported(&|entry| entry.verified() && matches!(entry.kind, Kind::Event | Kind::Transcript));
    let by_others = reported(&|_| true);
    let any = |verdict| runs.iter().any(|run| run.decides(verdict));
    let by_hook = match by_others {
        _ if !allowed && any(Verdict::Block) => true,
        // A hook's "allow" does not beat a rule that asks, and its "ask" leaves it to the person.
        Some(DecidedBy::User) => false,
        _ if allowed => any(Verdict::Allow) && outcome.is_definite(),
        _ => any(Verdict::Ask) && by_others == Some(DecidedBy::Rule),
    };
    by_agent.or(by_hook.then_some(DecidedBy::Hook)).or(by_others).unwrap_or(DecidedBy::Unknown)
}

/// The hook that decided, else the one that asked or rewrote. A named one is preferred.
fn deciding_run<'a>(
    runs: &'a [Merged<'a>],
    outcome: Outcome,
    decided_by: DecidedBy,
) -> Option<&'a Merged<'a>> {
    let with = |verdict| {
        let runs = runs.iter().filter(|run| run.decides(verdict));
        runs.min_by_key(|run| run.facts.hook.is_none())
    };
    match (outcome, decided_by) {
        (Outcome::Blocked, DecidedBy::Hook) => with(Verdict::Block).or(with(Verdict::Ask)),
        (Outcome::Blocked, _) => None,
        (_, DecidedBy::Hook) => with(Verdict::Allow),
        _ => with(Verdict::Defer).or(runs.iter().find(|run| run.facts.rewrites)),
    }
}

/// The hook's own words, else what the agent said of a refusal or of an invalid call.
fn reason(group: &[Entry], hook: Option<&Merged>, outcome: Outcome) -> Option<TextPlace> {
    let explains = |entry: &&Entry| {
        let facts = &entry.facts;
        facts.has_reason
            && match outcome {
                Outcome::Blocked => facts.decision.is_some_and(|decision| !decision.allowed),
                Outcome::Failed => facts.ending == Some(Ending::Invalid),
                _ => false,
            }
    };
    hook.and_then(|run| run.reason).or_else(|| Some((group.iter().find(explains)?.id, None)))
}

/// The record with the input as it ran: the first, unless the one after the call differs.
fn input(group: &[Entry]) -> Option<&Entry> {
    let with_input = || group.iter().filter(|entry| entry.facts.has_input);
    let tried = with_input().next()?;
    let ran = with_input().find(|entry| entry.kind == Kind::Event && entry.facts.ending.is_some());
    let rewritten = group.iter().any(|entry| entry.facts.rewritten);
    Some(ran.filter(|ran| rewritten || ran.facts.input != tried.facts.input).unwrap_or(tried))
}

fn rewritten(group: &[Entry], runs: &[Merged]) -> bool {
    let events = group.iter().filter(|entry| entry.kind == Kind::Event);
    let mut inputs = events.filter_map(|entry| entry.facts.input);
    let changed = inputs.next().is_some_and(|tried| inputs.any(|input| input != tried));
    changed
        || group.iter().any(|entry| entry.facts.rewritten)
        || runs.iter().any(|run| run.facts.rewrites)
}
