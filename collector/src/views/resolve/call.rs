//! What was tried, what ran, whether it was blocked, by whom and why.

use hooktrail_core::words::Verdict;

use super::TextPlace;
use super::runs::Merged;
use crate::log::{DecidedBy, Decision, Ending, Entry, Facts, Kind};
use crate::views::{Call, GroupKey, Outcome, Source};

/// How a call ended, and whether a device's own evidence says so.
struct Judgement {
    outcome: Outcome,
    verified: bool,
}

/// `group` is in order of precedence, which puts a device's own evidence first.
pub(super) fn resolve(
    (session_id, subject): GroupKey,
    group: &[Entry],
    runs: &[Merged],
    settled_us: i64,
) -> Option<Call> {
    let naming = group.iter().filter(|entry| entry.subject == Some(subject));
    if !naming.clone().any(|entry| entry.facts.call.is_some() || entry.facts.tool.is_some()) {
        return None;
    }
    // The result of something that is no tool call to hooks, such as a script.
    let tool = first(group, |facts| facts.tool.clone());
    if tool.is_none() && runs.is_empty() && first(group, |facts| facts.decision).is_none() {
        return None;
    }

    let trusted = Some(of_device(group)).filter(|own| !own.is_empty()).unwrap_or(group);
    let time_us = started_us(trusted)?;
    let Judgement { outcome, verified } = judge(group, runs, time_us < settled_us);

    let decided_by = decider(group, runs, outcome);
    let hook = deciding_run(runs, outcome, decided_by);
    let (reason_record, reason_run) = reason(group, hook, outcome).unzip();

    // A hook's block goes before any rewrite. A rule judges the input as it was rewritten.
    let blocked_by_hook = (outcome, decided_by) == (Outcome::Blocked, DecidedBy::Hook);

    Some(Call {
        id: naming.clone().map(|entry| entry.id).min()?,
        session_id,
        subject,
        time_us,
        ended_us: ended_us(trusted).map(|ended_us| ended_us.max(time_us)),
        duration_us: first(group, |facts| facts.duration_us),
        asked_us: None,
        wait_us: None,
        delegate: first(trusted, |facts| facts.delegate.clone()),
        exit_code: first(group, |facts| facts.exit_code),
        evidence: group.iter().fold(0, |all, entry| all | Source::bits_of(entry)),
        summary_record: input(trusted).or_else(|| input(group)).map(|entry| entry.id),
        reason_record,
        reason_run: reason_run.flatten(),
        rewritten: !blocked_by_hook && rewritten(trusted, runs),
        failed_open: false,
        verified,
        tool_use_id: naming.clone().find_map(|entry| entry.facts.call.clone()).unwrap_or_default(),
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

fn of_device(group: &[Entry]) -> &[Entry] {
    &group[..group.partition_point(Entry::verified)]
}

fn has_ending(group: &[Entry], ending: Ending) -> bool {
    group.iter().any(|entry| entry.facts.ending == Some(ending))
}

fn judge(group: &[Entry], runs: &[Merged], turn_is_over: bool) -> Judgement {
    let own = of_device(group);
    if let Some(outcome) = definite_outcome(own, runs.iter().filter(|run| run.verified)) {
        return Judgement { outcome, verified: !own.is_empty() };
    }

    // A shared token can add how a call went, but cannot say that one that ran was blocked.
    let is_credible =
        |outcome: &Outcome| *outcome != Outcome::Blocked || !has_ending(own, Ending::Ran);
    if let Some(outcome) = definite_outcome(group, runs.iter()).filter(is_credible) {
        return Judgement { outcome, verified: false };
    }

    let is_over = turn_is_over || has_ending(group, Ending::Closed);
    let outcome = if is_over { Outcome::Unknown } else { Outcome::Pending };
    Judgement { outcome, verified: !own.is_empty() }
}

fn ended_us(group: &[Entry]) -> Option<i64> {
    let finishes = |entry: &&Entry| entry.facts.ending.is_some() || is_refusal(&entry.facts);
    group.iter().find(finishes).map(|entry| entry.time_us)
}

fn is_refusal(facts: &Facts) -> bool {
    facts.decision.is_some_and(|decision| !decision.allowed)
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
    let result = first(group, |facts| match facts.ending? {
        Ending::Succeeded => Some(Outcome::Succeeded),
        Ending::Failed => Some(Outcome::Failed),
        _ => None,
    });
    if result.is_some() || has_ending(group, Ending::Ran) {
        return result;
    }

    let refused = match group.iter().find_map(|entry| Some((entry.kind, entry.facts.decision?))) {
        Some((Kind::Event | Kind::Transcript, decision)) => !decision.allowed,
        other => runs.any(Merged::blocks) || other.is_some_and(|(_, decision)| !decision.allowed),
    };
    if refused {
        Some(Outcome::Blocked)
    } else {
        has_ending(group, Ending::Invalid).then_some(Outcome::Failed)
    }
}

/// The agent's own word, else a hook's verdict, else what any other source reports.
fn decider(group: &[Entry], runs: &[Merged], outcome: Outcome) -> DecidedBy {
    let allowed = outcome != Outcome::Blocked;
    let is_agents = |entry: &&Entry| matches!(entry.kind, Kind::Event | Kind::Transcript);
    if let Some(by) = reported_decider(of_device(group).iter().filter(is_agents), allowed) {
        return by;
    }

    let by_others = reported_decider(group.iter(), allowed);
    let any = |verdict| runs.iter().any(|run| run.decides(verdict));
    let by_hook = match by_others {
        _ if !allowed && any(Verdict::Block) => true,
        // A hook's "allow" does not beat a rule that asks, and its "ask" leaves it to the person.
        Some(DecidedBy::User) => false,
        _ if allowed => any(Verdict::Allow) && outcome.is_definite(),
        _ => any(Verdict::Ask) && by_others == Some(DecidedBy::Rule),
    };

    if by_hook { DecidedBy::Hook } else { by_others.unwrap_or(DecidedBy::Unknown) }
}

fn reported_decider<'a>(
    entries: impl Iterator<Item = &'a Entry>,
    allowed: bool,
) -> Option<DecidedBy> {
    let fits =
        |decision: &Decision| decision.allowed == allowed && decision.by != DecidedBy::Unknown;
    entries.filter_map(|entry| entry.facts.decision).find(fits).map(|decision| decision.by)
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
                Outcome::Blocked => is_refusal(facts),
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
    // A hook that runs after the rewriting one never sees the input that the transcript has.
    let is_witness = |entry: &&Entry| {
        entry.kind == Kind::Event || (entry.kind == Kind::Transcript && entry.facts.needs_pairing)
    };
    let mut inputs = group.iter().filter(is_witness).filter_map(|entry| entry.facts.input);
    let changed = inputs.next().is_some_and(|tried| inputs.any(|input| input != tried));
    changed
        || group.iter().any(|entry| entry.facts.rewritten)
        || runs.iter().any(|run| run.facts.rewrites)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::ids::{DeviceId, SessionId};

    fn record(kind: Kind, device_id: Option<DeviceId>, facts: Facts) -> Entry {
        Entry {
            id: 1,
            time_us: 1,
            session_id: Some(SessionId(1)),
            device_id,
            subject: Some(1),
            kind,
            facts,
        }
    }

    fn ending(device_id: Option<DeviceId>, ending: Ending) -> Entry {
        record(Kind::Event, device_id, Facts { ending: Some(ending), ..Facts::default() })
    }

    fn refusal(kind: Kind, device_id: Option<DeviceId>, by: DecidedBy) -> Entry {
        record(kind, device_id, Facts { decision: Decision::refused(by), ..Facts::default() })
    }

    #[test]
    fn a_shared_token_adds_an_outcome_but_cannot_block_a_call_that_ran() {
        let judged = |later| {
            let judgement = judge(&[ending(Some(DeviceId(1)), Ending::Ran), later], &[], true);
            (judgement.outcome, judgement.verified)
        };
        assert_eq!(judged(ending(None, Ending::Failed)), (Outcome::Failed, false));
        assert_eq!(judged(refusal(Kind::Otlp, None, DecidedBy::Rule)), (Outcome::Unknown, true));
    }

    #[test]
    fn a_call_with_no_outcome_is_pending_until_its_turn_is_over() {
        let group = [record(Kind::Event, Some(DeviceId(1)), Facts::default())];
        assert_eq!(judge(&group, &[], false).outcome, Outcome::Pending);
        assert_eq!(judge(&group, &[], true).outcome, Outcome::Unknown);
    }

    #[test]
    fn the_first_source_that_knows_names_the_decider() {
        let by_rule = refusal(Kind::Otlp, None, DecidedBy::Rule);
        for (own, decided_by) in
            [(DecidedBy::User, DecidedBy::User), (DecidedBy::Unknown, DecidedBy::Rule)]
        {
            let group = [refusal(Kind::Transcript, Some(DeviceId(1)), own), by_rule.clone()];
            assert_eq!(decider(&group, &[], Outcome::Blocked), decided_by);
        }
    }
}
