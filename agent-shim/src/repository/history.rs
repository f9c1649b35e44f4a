//! What a checkout's reflog says of any past moment, so that it does not matter when we read it.
//!
//! A reflog counts whole seconds, and an agent makes several calls in one. So where a file that git
//! wrote in the same step has a finer time, that time counts.

use std::ops::RangeInclusive;
use std::path::Path;

use super::checkout::{BRANCHES, Checkout, branch_name, is_id, tail};
use crate::files::{self, Stamp};

/// About 6,000 steps.
const MAX_REFLOG_BYTES: u64 = 1 << 20;
const MAX_BRANCHES: usize = 2_000;
const SECOND_US: i64 = 1_000_000;
/// File systems take their times from a clock that lags by up to this much.
const FILE_CLOCK_LAG_US: i64 = 10_000;

/// How the steps of a rebase that write a commit are labelled.
const REBASE_STEPS: &[&str] =
    &["(pick)", "(reword)", "(edit)", "(squash)", "(fixup)", "(continue)", "(merge)"];

pub struct History {
    pub checkout: Checkout,
    pub remote: Option<String>,
    /// Oldest first.
    steps: Vec<Step>,
    /// The branch now.
    branch: Option<String>,
    head: Option<(String, i64)>,
}

/// One line of a reflog.
pub struct Step {
    before: String,
    pub id: String,
    second_us: i64,
    /// The time of a file that this step was the last to write.
    written_us: Option<i64>,
    /// Such as `commit (amend)` or `pull --rebase (pick)`.
    action: String,
    pub subject: String,
}

impl Step {
    fn parse(line: &str) -> Option<Self> {
        let (fields, message) = line.split_once('\t').unwrap_or((line, ""));
        let mut fields = fields.split(' ');
        let (before, id) = (fields.next()?, fields.next()?);
        let seconds: i64 = fields.nth_back(1)?.parse().ok()?;
        let (action, subject) = message.split_once(": ").unwrap_or((message, ""));

        (is_id(before) && is_id(id)).then(|| Self {
            before: before.to_owned(),
            id: id.to_owned(),
            second_us: seconds.clamp(0, i64::from(u32::MAX)) * SECOND_US,
            written_us: None,
            action: action.to_owned(),
            subject: subject.to_owned(),
        })
    }

    /// The subcommand of git that took the step.
    pub fn verb(&self) -> &str {
        self.action.split([' ', ':']).next().unwrap_or_default()
    }

    /// Most steps only move to a commit that exists, as a fast-forward does.
    fn makes_commit(&self) -> bool {
        let is_rebase_step = REBASE_STEPS.iter().any(|label| self.action.ends_with(label));
        match self.verb() {
            "commit" => true,
            _ if self.subject == "fast-forward" || self.id == self.before => false,
            "cherry-pick" | "revert" | "am" => !self.action.contains("--"),
            _ => is_rebase_step || self.subject.starts_with("Merge made by"),
        }
    }

    /// The branch that this step left, if it left one. The inner `None` is a detached head.
    fn left(&self) -> Option<Option<String>> {
        let from = match self.verb() {
            "checkout" => self.subject.strip_prefix("moving from ")?,
            "Branch" => self.subject.strip_prefix("renamed ")?.strip_prefix(BRANCHES)?,
            _ => return None,
        };
        Some(from.split(' ').next().and_then(branch_name))
    }
}

impl History {
    pub fn of(checkout: Checkout) -> Self {
        let mut steps = read_steps(&checkout.own.join("logs/HEAD"));
        if let Some(switch) = steps.iter_mut().rfind(|step| step.verb() == "checkout") {
            let written_us = Stamp::of(&checkout.own.join("HEAD")).map(|stamp| stamp.modified_us);
            switch.written_us = switch.written_us.or(written_us);
        }
        let (remote, branch, head) = (checkout.remote(), checkout.branch(), checkout.head());
        Self { checkout, remote, steps, branch, head }
    }

    /// Of each branch that has moved since then, in whichever worktree.
    pub fn of_branches(&self, since_us: i64) -> Vec<Self> {
        let root = self.checkout.common.join("logs").join(BRANCHES);
        let (mut waiting, mut histories) = (files::names_in(&root).unwrap_or_default(), Vec::new());
        for _ in 0..MAX_BRANCHES {
            let Some(name) = waiting.pop() else { break };
            let path = root.join(&name);
            match Stamp::of(&path) {
                Some(stamp) if stamp.modified_us < since_us - SECOND_US => {}
                Some(_) => histories.push(Self {
                    checkout: self.checkout.clone(),
                    remote: self.remote.clone(),
                    steps: read_steps(&path),
                    branch: branch_name(&name),
                    head: None,
                }),
                None => {
                    let inner = files::names_in(&path).unwrap_or_default();
                    waiting.extend(inner.iter().map(|inner| format!("{name}/{inner}")));
                }
            }
        }
        histories
    }

    /// The branch and the commit that were checked out.
    pub fn at(&self, time_us: i64) -> (Option<String>, Option<String>) {
        let is_later = |step: &Step| {
            step.second_us > time_us - 2 * SECOND_US && *self.span(step).start() > time_us
        };
        let next = self.steps.iter().position(is_later);

        let commit = match (next, &self.head) {
            (Some(next), _) => Some(&self.steps[next].before),
            // With no reflog, only a head that has not moved since tells of that time.
            (None, Some((_, moved_us))) if self.steps.is_empty() && *moved_us > time_us => None,
            (None, head) => head.as_ref().map(|(id, _)| id),
        };
        let commit = commit.filter(|id| id.bytes().any(|digit| digit != b'0'));
        (self.branch_before(next.unwrap_or(self.steps.len())), commit.cloned())
    }

    /// The steps that made a commit then, each with its branch. A command can set the date that
    /// the reflog shows, and then only the object's file tells.
    pub fn commits_within(
        &self,
        window: &RangeInclusive<i64>,
        is_backdated: bool,
    ) -> Vec<(&Step, Option<String>)> {
        let (start_us, end_us) = (window.start() - FILE_CLOCK_LAG_US, *window.end());
        let overlaps =
            |span: RangeInclusive<i64>| *span.start() <= end_us && *span.end() >= start_us;
        let is_within = |step: &Step| {
            if is_backdated && let Some(written_us) = self.checkout.object_written_us(&step.id) {
                return overlaps(written_us..=written_us);
            }
            overlaps(step.second_us - SECOND_US..=step.second_us + 2 * SECOND_US)
                && overlaps(self.span(step))
        };

        let steps = self.steps.iter().enumerate();
        let made = steps.filter(|(_, step)| step.makes_commit() && is_within(step));
        made.map(|(index, step)| (step, self.branch_before(index))).collect()
    }

    /// When a step can have been taken.
    pub fn span(&self, step: &Step) -> RangeInclusive<i64> {
        let of_object = step.makes_commit().then(|| self.checkout.object_written_us(&step.id));
        let near = step.second_us - FILE_CLOCK_LAG_US..step.second_us + 2 * SECOND_US;
        // Some file systems count whole seconds too.
        let is_finer = |written_us: &i64| near.contains(written_us) && written_us % SECOND_US != 0;

        match of_object.flatten().into_iter().chain(step.written_us).find(is_finer) {
            Some(written_us) => written_us..=written_us,
            None => step.second_us..=step.second_us + SECOND_US,
        }
    }

    /// A switch names the branch that it left, while what it went to may be a tag.
    fn branch_before(&self, index: usize) -> Option<String> {
        self.steps[index..].iter().find_map(Step::left).unwrap_or_else(|| self.branch.clone())
    }
}

fn read_steps(path: &Path) -> Vec<Step> {
    let text = tail(path, MAX_REFLOG_BYTES).unwrap_or_default();
    let mut steps: Vec<Step> = text.lines().filter_map(Step::parse).collect();
    if let Some(last) = steps.last_mut() {
        last.written_us = Stamp::of(path).map(|stamp| stamp.modified_us);
    }
    steps
}
