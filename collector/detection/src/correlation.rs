//! Correlations, as a pure function of hits and their times.
//!
//! A hit *completes* a correlation if the timespan that ends with it meets the condition. Such hits
//! are one *episode* while each follows the last within the timespan, and the correlation fires at
//! an episode's first. All that depends on the set of hits alone, and not on when each arrived.

use std::collections::{BTreeSet, HashMap};

use rsigma_parser::{
    ConditionOperator, CorrelationCondition, CorrelationRule, CorrelationType, WindowMode,
};
use sha2::{Digest as _, Sha256};

use crate::Rule;
use crate::limits::{MAX_HITS, MAX_STEPS, MAX_THRESHOLD, MAX_TIMESPAN_SECONDS};
use crate::matcher::Fault;

/// Of the records that a firing lists.
const MAX_EVIDENCE: usize = 32;

pub type Digest = [u8; 16];

/// A match of a rule that a correlation names. Equal hits are one hit.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    pub time_us: i64,
    pub record: i64,
    /// The id of the rule that matched.
    pub rule: String,
    /// Of the correlation and the values of its `group-by`, so it alone finds the related hits.
    pub group: Digest,
    pub value: Digest,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Firing {
    /// The record that the finding belongs to. It may be a later one than the new hit's.
    pub record: i64,
    pub time_us: i64,
    /// The latest records of each rule that led to it, oldest first.
    pub evidence: Vec<i64>,
}

/// What one more hit changes.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Change {
    pub fired: Vec<Firing>,
    /// Records where it fired before. A late hit has shown that their episode began earlier.
    pub withdrawn: Vec<i64>,
    /// Whether there were more hits than are looked at.
    pub is_cut: bool,
}

#[derive(Clone, Debug)]
pub struct Correlation {
    id: String,
    method: Method,
    steps: Vec<Step>,
    bounds: Vec<(ConditionOperator, u64)>,
    timespan_us: i64,
    /// It fires at every hit that completes it, and not once an episode.
    fires_each_time: bool,
}

#[derive(Clone, Debug)]
enum Method {
    Events,
    Values,
    Together,
    InOrder,
}

#[derive(Clone, Debug)]
struct Step {
    rule: String,
    group_by: Vec<String>,
    counted: Vec<String>,
}

/// A hit, with its rule's place among the steps.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Placed {
    time_us: i64,
    record: i64,
    step: usize,
    value: Digest,
}

impl Correlation {
    /// `bases` are the rules that it names, in order.
    pub(crate) fn compile(
        id: &str,
        sigma: &CorrelationRule,
        bases: &[&Rule],
        fires_each_time: bool,
    ) -> Result<Self, Fault> {
        let method = match sigma.correlation_type {
            CorrelationType::EventCount => Method::Events,
            CorrelationType::ValueCount => Method::Values,
            CorrelationType::Temporal => Method::Together,
            CorrelationType::TemporalOrdered => Method::InOrder,
            other => {
                return Err(Fault::new("type:", format!("{} is not supported", other.as_str())));
            }
        };
        let CorrelationCondition::Threshold { predicates, field, .. } = &sigma.condition else {
            return Err(Fault::new("condition:", "a correlation's condition must be a count"));
        };
        let counted = field.as_deref().unwrap_or_default();
        let is_floor = |(operator, _): &(ConditionOperator, u64)| {
            matches!(
                operator,
                ConditionOperator::Gt | ConditionOperator::Gte | ConditionOperator::Eq
            )
        };
        let ids: BTreeSet<_> = bases.iter().map(|base| &base.id).collect();

        let refuse = |near, cause: &str| Err(Fault::new(near, cause));
        if !(1..=MAX_STEPS).contains(&bases.len()) || ids.len() < bases.len() {
            return refuse(
                "rules:",
                &format!("a correlation names 1 to {MAX_STEPS} rules, each once"),
            );
        } else if !(1..=MAX_TIMESPAN_SECONDS).contains(&sigma.timespan.seconds) {
            return refuse("timespan:", "the timespan must be from 1s to 30d");
        } else if sigma.window != WindowMode::Sliding {
            return refuse("window", "only a sliding window is supported");
        } else if !predicates.iter().any(is_floor) {
            return refuse(
                "condition:",
                "the condition needs gt, gte or eq: an absence is not found",
            );
        } else if predicates.iter().any(|(_, count)| *count > MAX_THRESHOLD) {
            return refuse("condition:", &format!("a count may be at most {MAX_THRESHOLD}"));
        } else if matches!(method, Method::Values) && counted.is_empty() {
            return refuse("condition:", "value_count needs a field in its condition");
        }

        let steps = bases.iter().zip(&sigma.rules).map(|(base, key)| {
            let own_name = |field: &String| {
                let alias = sigma.aliases.iter().find(|alias| alias.alias == *field);
                alias.and_then(|alias| alias.mapping.get(key)).unwrap_or(field).clone()
            };
            Step {
                rule: base.id.clone(),
                group_by: sigma.group_by.iter().map(own_name).collect(),
                counted: counted.iter().map(own_name).collect(),
            }
        });
        Ok(Self {
            id: id.to_owned(),
            method,
            steps: steps.collect(),
            bounds: predicates.clone(),
            timespan_us: sigma.timespan.seconds as i64 * 1_000_000,
            fires_each_time,
        })
    }

    /// How far to either side of a new hit the stored ones matter: one timespan to tell which hits
    /// complete the correlation, and one more to tell where an episode begins.
    pub fn reach_us(&self) -> i64 {
        2 * self.timespan_us
    }

    /// The ids of the rules that it names.
    pub fn rules(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().map(|step| step.rule.as_str())
    }

    pub(crate) fn fields(&self, step: usize) -> impl Iterator<Item = &String> {
        self.steps[step].group_by.iter().chain(&self.steps[step].counted)
    }

    /// Of the group and of the value. An event that lacks one of their fields makes no hit.
    pub(crate) fn digests(
        &self,
        step: usize,
        event: &impl rsigma_eval::Event,
        number: usize,
    ) -> Option<(Digest, Digest)> {
        let digest = |seed: &str, fields: &[String]| {
            let mut hash = Sha256::new_with_prefix(seed);
            for field in fields {
                hash.update([0]);
                hash.update(event.get_field(field)?.to_json().to_string());
            }
            hash.finalize()[..16].try_into().ok()
        };

        let step = &self.steps[step];
        let group: Digest = digest(&self.id, &step.group_by)?;
        let value = match self.method {
            Method::Events => (number as u128).to_be_bytes(),
            Method::Values => digest(&self.id, &step.counted)?,
            Method::Together | Method::InOrder => Digest::default(),
        };
        Some((group, value))
    }

    /// `stored` are the group's hits within [`reach_us`](Self::reach_us), in any order. The nearest
    /// [`MAX_HITS`] on each side are enough. A hit that is among them changes nothing.
    pub fn judge(&self, new: &Hit, stored: &[Hit]) -> Change {
        let Some(added) = self.place(new) else { return Change::default() };
        let is_related = |hit: &&Hit| {
            hit.group == new.group && hit.time_us.abs_diff(new.time_us) <= self.reach_us() as u64
        };
        let mut hits: Vec<_> =
            stored.iter().filter(is_related).filter_map(|hit| self.place(hit)).collect();
        hits.sort_unstable();
        hits.dedup();
        let Err(earlier) = hits.binary_search(&added) else { return Change::default() };

        let is_cut = earlier >= MAX_HITS || hits.len() - earlier >= MAX_HITS;
        hits.truncate(earlier + MAX_HITS);
        hits.drain(..earlier.saturating_sub(MAX_HITS));

        // A hit changes nothing before itself, so what is wrong at the edge of the view cancels out.
        let before: BTreeSet<i64> =
            self.firings(&hits).into_iter().map(|place| hits[place].record).collect();
        hits.insert(earlier.min(MAX_HITS), added);
        let mut places = self.firings(&hits);
        let after: BTreeSet<i64> = places.iter().map(|place| hits[*place].record).collect();

        places.retain(|place| !before.contains(&hits[*place].record));
        places.dedup_by_key(|place| hits[*place].record);
        Change {
            fired: places.into_iter().map(|place| self.firing(&hits[..=place])).collect(),
            withdrawn: before.difference(&after).copied().collect(),
            is_cut,
        }
    }

    fn place(&self, hit: &Hit) -> Option<Placed> {
        let step = self.steps.iter().position(|step| step.rule == hit.rule)?;
        Some(Placed { time_us: hit.time_us, record: hit.record, step, value: hit.value })
    }

    /// The places of the hits at which it fires.
    fn firings(&self, hits: &[Placed]) -> Vec<usize> {
        let mut firings = Vec::new();
        let mut first = 0;
        let mut values: HashMap<Digest, usize> = HashMap::new();
        // For each step, the latest time from which it is met, in order with those before it if need be.
        let mut since: Vec<Option<i64>> = vec![None; self.steps.len()];
        let mut last_completed = None;

        for (place, hit) in hits.iter().enumerate() {
            let start = hit.time_us.saturating_sub(self.timespan_us);
            let is_recent = |time: &Option<i64>| time.is_some_and(|time| time >= start);

            values.insert(hit.value, place);
            while hits[first].time_us < start {
                if values.get(&hits[first].value) == Some(&first) {
                    values.remove(&hits[first].value);
                }
                first += 1;
            }
            since[hit.step] = match self.method {
                Method::InOrder if hit.step > 0 => since[hit.step - 1],
                _ => Some(hit.time_us),
            };

            let completes = match self.method {
                Method::Events => self.is_met(place + 1 - first),
                Method::Values => self.is_met(values.len()),
                Method::Together => since.iter().all(is_recent),
                Method::InOrder => hit.step + 1 == since.len() && is_recent(&since[hit.step]),
            };
            if completes {
                if self.fires_each_time || !is_recent(&last_completed) {
                    firings.push(place);
                }
                last_completed = Some(hit.time_us);
            }
        }
        firings
    }

    fn is_met(&self, count: usize) -> bool {
        let count = count as u64;
        self.bounds.iter().all(|&(operator, bound)| match operator {
            ConditionOperator::Lt => count < bound,
            ConditionOperator::Lte => count <= bound,
            ConditionOperator::Gt => count > bound,
            ConditionOperator::Gte => count >= bound,
            ConditionOperator::Eq => count == bound,
            ConditionOperator::Neq => count != bound,
        })
    }

    /// At the last of these hits.
    fn firing(&self, hits: &[Placed]) -> Firing {
        let last = hits[hits.len() - 1];
        let start = last.time_us.saturating_sub(self.timespan_us);
        let mut room = vec![MAX_EVIDENCE / self.steps.len(); self.steps.len()];

        let mut evidence = Vec::new();
        for hit in hits.iter().rev().take_while(|hit| hit.time_us >= start) {
            if room[hit.step] > 0 && evidence.last() != Some(&hit.record) {
                room[hit.step] -= 1;
                evidence.push(hit.record);
            }
        }
        evidence.reverse();
        Firing { record: last.record, time_us: last.time_us, evidence }
    }
}
