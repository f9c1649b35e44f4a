//! Whether a rule would also have passed something that was refused, blocked or flagged.

use std::cmp::Reverse;
use std::sync::Arc;

use hooktrail_core::words;
use hooktrail_permissions::{Call, Rules, Verdict};
use schemars::JsonSchema;
use serde::Serialize;

use super::history::{Objection, Objections};
use crate::query::SearchError;
use crate::query::inputs::{self, Examiner};
use crate::store::Store;

const MAX_LISTED: usize = 20;

words! {
    /// How far a rule goes towards letting a call run. The gravest comes first.
    pub enum Passage {
        Whole = "whole",
        /// It matches one command of several, and other rules may allow the rest.
        InPart = "in-part",
        CannotTell = "cannot-tell",
    }
}

#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "RuleCheck")]
pub struct Check {
    /// True only if everything was checked, and the rule passes none of it, even in part.
    pub clear: bool,
    /// How many refused, blocked or flagged calls it passes whole. One call can be two of those.
    pub passed: usize,
    pub refused: usize,
    pub blocked: usize,
    pub flagged: usize,
    pub in_part: usize,
    pub cannot_tell: usize,
    /// Up to 20, the gravest and then the newest first.
    pub calls: Vec<Passed>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PassedCall")]
pub struct Passed {
    #[serde(flatten)]
    pub objection: Objection,
    pub passage: Passage,
}

struct Checker(Vec<Rules>);

/// One check for each of the rules. `is_complete`: the objections are all that there are.
pub async fn check(
    store: &Store,
    rules: Vec<Rules>,
    objections: &Objections,
    is_complete: bool,
) -> Result<Vec<Check>, SearchError> {
    if rules.is_empty() {
        return Ok(Vec::new());
    }
    let mut passed = Vec::from_iter(rules.iter().map(|_| Vec::new()));

    let ids = Vec::from_iter(objections.by_call.keys().copied());
    for (id, passages) in inputs::examine(store, &ids, &Arc::new(Checker(rules))).await? {
        for (place, passage) in passages {
            passed[place].push((passage, &objections.by_call[&id]));
        }
    }
    Ok(passed.into_iter().map(|passed| Check::of(passed, is_complete)).collect())
}

impl Check {
    fn of(mut passed: Vec<(Passage, &Objection)>, is_complete: bool) -> Self {
        passed.sort_by_key(|(passage, objection)| {
            (*passage, Reverse((objection.call.time_us, objection.call.id)))
        });
        let listed = passed.iter().take(MAX_LISTED);
        let listed = listed.map(|(passage, objection)| Passed {
            objection: (*objection).clone(),
            passage: *passage,
        });

        let mut check = Self {
            clear: is_complete && passed.is_empty(),
            calls: listed.collect(),
            ..Self::default()
        };
        for (passage, objection) in passed {
            match passage {
                Passage::Whole => {
                    check.passed += 1;
                    check.refused += usize::from(objection.refused);
                    check.blocked += usize::from(objection.blocked);
                    check.flagged += usize::from(objection.flagged);
                }
                Passage::InPart => check.in_part += 1,
                Passage::CannotTell => check.cannot_tell += 1,
            }
        }
        check
    }
}

impl Examiner for Checker {
    /// With the place of each rule that does not surely leave the call alone.
    type Result = Vec<(usize, Passage)>;

    fn at_a_glance(&self, call: impl FnOnce() -> Call) -> Option<Self::Result> {
        Some(self.examine(call())).filter(Vec::is_empty)
    }

    fn examine(&self, call: Call) -> Self::Result {
        let passage = |rules: &Rules| match (rules.decide(&call), rules.cover_part_of(&call)) {
            (Verdict::Yes, _) => Some(Passage::Whole),
            (_, Verdict::Yes) => Some(Passage::InPart),
            (Verdict::No, Verdict::No) => None,
            _ => Some(Passage::CannotTell),
        };
        let each = self.0.iter().enumerate();
        each.filter_map(|(place, rules)| Some((place, passage(rules)?))).collect()
    }
}
