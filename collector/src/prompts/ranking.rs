//! Groups prompts by the rules that would serve them, and ranks the groups by the time lost.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hooktrail_core::dialects::ToolKind;
use hooktrail_permissions::suggest::{self, Kind, Obstacle, Suggestion};
use hooktrail_permissions::{Agent, Call, Input, Rules, Verdict};
use schemars::JsonSchema;
use serde::Serialize;

use super::ask_rules::AskRules;
use super::history::{Mention, Prompt};
use crate::query::inputs::{self, Examiner};
use crate::query::{SearchError, milliseconds};
use crate::store::Store;

/// No more prompts are ranked once their inputs come to this.
const MAX_BYTES: usize = 64 << 20;
const READ_AT_ONCE: usize = 256;
const EXAMPLES: usize = 3;

/// A prompt with its input. An agent whose rules are not understood has none.
pub struct Asked {
    pub prompt: Prompt,
    call: Option<Call>,
    kind: Kind,
}

pub struct Ranked {
    pub figures: Figures,
    pub suggestion: Result<(Suggestion, Savings), Obstacle>,
}

#[derive(Serialize, JsonSchema)]
pub struct Figures {
    /// What was asked about, such as `npm test` or `Edit src/`.
    pub label: String,
    pub agent: String,
    pub prompts: usize,
    /// The time that people took to answer.
    #[serde(rename = "lost_ms", serialize_with = "milliseconds")]
    #[schemars(with = "f64")]
    pub lost_us: i64,
    #[serde(rename = "median_ms", serialize_with = "milliseconds")]
    #[schemars(with = "Option<f64>")]
    pub median_us: Option<i64>,
    /// No source tells how long these took.
    pub untimed: usize,
    pub approved: usize,
    pub refused: usize,
    /// Approvals in under 2 s.
    pub rubber_stamps: usize,
    pub people: usize,
    /// The latest that differ.
    pub examples: Vec<Mention>,
}

/// Among all ranked prompts, and so also those of other groups.
#[derive(Serialize, JsonSchema)]
pub struct Savings {
    pub prompts: usize,
    #[serde(rename = "time_ms", serialize_with = "milliseconds")]
    #[schemars(with = "f64")]
    pub time_us: i64,
    /// It may have saved these too.
    pub cannot_tell: usize,
}

struct Sorter;

impl Examiner for Sorter {
    type Result = (Kind, Call);

    fn examine(&self, call: Call) -> Self::Result {
        (Kind::of(&call), call)
    }
}

pub async fn with_inputs(
    store: &Store,
    prompts: Vec<Prompt>,
    ask_rules: &AskRules,
) -> Result<Vec<Asked>, SearchError> {
    let (mut waiting, mut all, mut bytes) = (prompts.into_iter().peekable(), Vec::new(), 0);
    while waiting.peek().is_some() && bytes < MAX_BYTES {
        let batch = Vec::from_iter(waiting.by_ref().take(READ_AT_ONCE));
        let ids = Vec::from_iter(batch.iter().map(|prompt| prompt.call.id));
        let mut sorted = inputs::examine(store, &ids, &Arc::new(Sorter)).await?;

        for prompt in batch {
            let (kind, call) = sorted.remove(&prompt.call.id).unzip();
            let mut kind = kind.unwrap_or_else(|| without_rules(&prompt));
            if prompt.hook_asked {
                kind.obstacle = Some(Obstacle::HookAsks);
            } else if call.as_ref().is_some_and(|call| ask_rules.explain(&prompt, call)) {
                kind.obstacle = Some(Obstacle::RuleAsks);
            }
            bytes += call.as_ref().map_or(0, Call::bytes);
            all.push(Asked { prompt, call, kind });
        }
    }
    Ok(all)
}

/// Any agent's commands can be sorted as Claude Code's are.
fn without_rules(prompt: &Prompt) -> Kind {
    let tool = prompt.tool.as_deref().unwrap_or("An unnamed tool");
    let command = prompt.call.summary.as_deref().filter(|_| ToolKind::of(tool) == ToolKind::Shell);
    let call = Call::new(Agent::ClaudeCode, tool, command.map_or(Input::Missing, Input::Command));

    let mut kind = Kind::of(&call);
    let is_understood = prompt.agent.parse::<Agent>().is_ok();
    kind.obstacle = Some(if is_understood { Obstacle::Unread } else { Obstacle::OtherAgent });
    kind
}

/// Up to `limit` groups after the `skipped` first, and how many groups there are.
pub fn rank(all: &[Asked], skipped: usize, limit: usize) -> (Vec<Ranked>, usize) {
    let mut groups: BTreeMap<(&str, &Kind), Vec<&Asked>> = BTreeMap::new();
    for asked in all {
        groups.entry((&asked.prompt.agent, &asked.kind)).or_default().push(asked);
    }

    let mut groups = Vec::from_iter(groups.into_values());
    groups.sort_by_cached_key(|group| Reverse((time_lost(group), group.len())));
    let page = groups.iter().skip(skipped).take(limit).map(|group| {
        let suggestion = suggestion(group).map(|suggestion| {
            let savings = savings(&suggestion.rules, all);
            (suggestion, savings)
        });
        Ranked { figures: Figures::of(group), suggestion }
    });
    (page.collect(), groups.len())
}

fn time_lost(prompts: &[&Asked]) -> i64 {
    prompts.iter().filter_map(|asked| asked.prompt.wait_us).sum()
}

/// The rule is made for what people approved. What they refused must not widen it.
fn suggestion(group: &[&Asked]) -> Result<Suggestion, Obstacle> {
    group[0].kind.obstacle.map_or(Ok(()), Err)?;

    let approved = group.iter().filter(|asked| asked.prompt.was_approved());
    match Vec::from_iter(approved.filter_map(|asked| asked.call.as_ref())).as_slice() {
        [] => Err(Obstacle::NoneApproved),
        calls => suggest::for_calls(calls),
    }
}

fn savings(rules: &Rules, all: &[Asked]) -> Savings {
    let mut savings = Savings { prompts: 0, time_us: 0, cannot_tell: 0 };
    let can_be_saved = |asked: &&Asked| {
        !matches!(asked.kind.obstacle, Some(Obstacle::HookAsks | Obstacle::RuleAsks))
    };
    for asked in all.iter().filter(can_be_saved) {
        match asked.call.as_ref().map_or(Verdict::No, |call| rules.decide(call)) {
            Verdict::Yes => {
                savings.prompts += 1;
                savings.time_us += asked.prompt.wait_us.unwrap_or(0);
            }
            Verdict::CannotTell => savings.cannot_tell += 1,
            Verdict::No => {}
        }
    }
    savings
}

impl Figures {
    fn of(group: &[&Asked]) -> Self {
        let prompts = || group.iter().map(|asked| &asked.prompt);
        let mut waits = Vec::from_iter(prompts().filter_map(|prompt| prompt.wait_us));
        waits.sort_unstable();

        let mut seen = BTreeSet::new();
        let differing = prompts().filter(|prompt| seen.insert(&prompt.call.summary));
        Self {
            examples: differing.take(EXAMPLES).map(|prompt| prompt.call.clone()).collect(),
            label: group[0].kind.label.clone(),
            agent: group[0].prompt.agent.clone(),
            prompts: group.len(),
            lost_us: time_lost(group),
            median_us: waits.get(waits.len() / 2).copied(),
            untimed: group.len() - waits.len(),
            approved: prompts().filter(|prompt| prompt.was_approved()).count(),
            refused: prompts().filter(|prompt| prompt.was_refused()).count(),
            rubber_stamps: prompts().filter(|prompt| prompt.is_rubber_stamp()).count(),
            people: BTreeSet::from_iter(prompts().map(|prompt| &prompt.user)).len(),
        }
    }
}
