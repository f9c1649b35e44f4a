//! What the rules found in one record.

use std::cmp::Reverse;

use rsigma_eval::FieldMatch;
use serde_json::Value;

use crate::events::Origin;
use crate::{Hit, Kind, Rule};

/// Of a value in an explanation.
const SHOWN_BYTES: usize = 1024;

#[derive(Debug, Default)]
pub struct Detection<'set> {
    /// Every match, in the order of the events. [`Detection::findings`] picks from them.
    pub matches: Vec<Match<'set>>,
    /// Each with the rule of its correlation. They are the caller's to judge and to store.
    pub hits: Vec<(&'set Rule, Hit)>,
    /// The rules that would have cost too much on this record, and were not tried on all of it.
    pub skipped: Vec<&'set Rule>,
    /// Whether some of the record went past a limit, and no rule saw it.
    pub is_cut: bool,
    /// What the team's rules have used of their work for a record.
    pub work: usize,
}

#[derive(Debug)]
pub struct Match<'set> {
    pub rule: &'set Rule,
    /// Why it matched. The values are the record's content.
    pub fields: Vec<MatchedField>,
    pub(crate) origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MatchedField {
    pub name: String,
    pub value: String,
}

impl<'set> Detection<'set> {
    /// The gravest first. A sign comes once, and one act gives one built-in finding.
    ///
    /// A rule that is not on hides no other.
    pub fn findings(&self, is_on: impl Fn(&Rule) -> bool) -> Vec<&Match<'set>> {
        let matches = self.matches.iter();
        let mut matches: Vec<_> =
            matches.filter(|found| !found.rule.is_step_only && is_on(found.rule)).collect();
        matches.sort_by_key(|found| (Reverse(found.rule.level), found.rule.kind));

        let mut acts: Vec<&Match> = Vec::new();
        let mut findings: Vec<&Match> = Vec::new();
        for found in matches {
            // That a call could not be read is news beside whatever was found in it.
            if found.rule.is_built_in && found.rule.kind != Kind::UnreadableCommand {
                if acts.iter().any(|graver| graver.origin.is_same_act(&found.origin)) {
                    continue;
                }
                acts.push(found);
            }
            if !findings.iter().any(|earlier| earlier.rule.sign == found.rule.sign) {
                findings.push(found);
            }
        }
        findings
    }

    /// The graver built-in correlations that end with this finding's act. If one fires here, it
    /// tells of the sending or the evasion together with its cause, and the finding adds nothing.
    pub fn retelling(&self, found: &Match) -> Vec<&'set Rule> {
        if !matches!(found.rule.kind, Kind::Exfiltration | Kind::DefenceEvasion) {
            return Vec::new();
        }

        let ends_with_act = |rule: &Rule| {
            let last = rule.correlation.as_ref().and_then(|correlation| correlation.rules().last());
            let mut steps = self.matches.iter().filter(|step| Some(&*step.rule.id) == last);
            steps.any(|step| step.origin.is_same_act(&found.origin))
        };
        let rules = self.hits.iter().map(|(rule, _)| *rule);
        let graver = rules.filter(|rule| rule.is_built_in && rule.level > found.rule.level);
        graver.filter(|rule| ends_with_act(rule)).collect()
    }
}

impl MatchedField {
    pub(crate) fn all(matched: Vec<FieldMatch>) -> Vec<Self> {
        let mut fields: Vec<Self> = Vec::new();
        for FieldMatch { field, value, .. } in matched {
            if fields.iter().all(|earlier| earlier.name != field) {
                let text = match value {
                    Value::String(text) => text,
                    other => other.to_string(),
                };
                let value = text[..text.floor_char_boundary(SHOWN_BYTES)].to_owned();
                fields.push(Self { name: field, value });
            }
        }
        fields.sort_by(|one, other| one.name.cmp(&other.name));
        fields
    }
}
