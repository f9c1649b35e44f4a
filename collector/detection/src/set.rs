//! The rules in force, and how a record is run past them.

use std::collections::{BTreeMap, HashMap, HashSet};

use hooktrail_actions::System;

use crate::events::{self, Event};
use crate::limits::{MAX_MATCHES, WORK_FOR_A_RECORD};
use crate::matcher::Matcher;
use crate::prefilter::Prefilter;
use crate::{Category, Detection, Hit, Match, MatchedField, Record, Rule};

/// It never changes. A reload makes a new one.
pub struct RuleSet {
    pub(crate) entries: Vec<Entry>,
    prefilters: BTreeMap<Category, Prefilter>,
}

pub(crate) struct Entry {
    pub rule: Rule,
    /// None for a correlation.
    pub matcher: Option<Matcher>,
    /// The correlations that it feeds, by their places, each with the step that it is there.
    pub feeds: Vec<(usize, usize)>,
}

/// The work on one record.
struct Run<'set, 'r> {
    set: &'set RuleSet,
    record: &'r Record<'r>,
    system: Option<System>,
    detection: Detection<'set>,
    matches_of_rule: HashMap<usize, usize>,
    skipped: HashSet<usize>,
    events: usize,
    built_in_work: usize,
    team_work: usize,
}

impl RuleSet {
    pub(crate) fn new(entries: Vec<Entry>) -> Result<Self, aho_corasick::BuildError> {
        let mut prefilters = BTreeMap::new();
        for &category in Category::ALL {
            let own = entries.iter().enumerate();
            let own = own.filter(|(_, entry)| entry.rule.category == Some(category));
            let needs =
                own.filter_map(|(place, entry)| Some((place, &entry.matcher.as_ref()?.needs)));
            prefilters.insert(category, Prefilter::new(needs)?);
        }
        Ok(Self { entries, prefilters })
    }

    /// The catalogue comes first.
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.entries.iter().map(|entry| &entry.rule)
    }

    /// By its id or its name.
    pub fn rule(&self, key: &str) -> Option<&Rule> {
        self.rules().find(|rule| rule.id == key || rule.name.as_deref() == Some(key))
    }

    /// Whether a team's rule or filter looks at the field. One that is dear to fill can wait for that.
    pub fn has_own_use_for(&self, field: &str) -> bool {
        let filters =
            self.entries.iter().flat_map(|entry| &entry.matcher).flat_map(|own| &own.filters);
        let mut filtered = filters.flat_map(|filter| filter.size.weights.keys().flatten());
        filtered.any(|name| name == field)
            || self.rules().any(|rule| !rule.is_built_in && rule.text.contains(field))
    }

    pub fn detect(&self, record: &Record) -> Detection<'_> {
        let place = events::place_of(&record.context);
        let mut run = Run {
            set: self,
            record,
            system: place.system,
            detection: Detection::default(),
            matches_of_rule: HashMap::new(),
            skipped: HashSet::new(),
            events: 0,
            built_in_work: WORK_FOR_A_RECORD,
            team_work: WORK_FOR_A_RECORD,
        };

        run.detection.is_cut = !events::each(record, &place, &mut |event| run.take(event));
        run.detection.work = WORK_FOR_A_RECORD - run.team_work;

        let hits = &mut run.detection.hits;
        hits.sort_by(|(_, one), (_, other)| one.cmp(other));
        hits.dedup_by(|(_, one), (_, other)| one == other);
        run.detection
    }

    /// The hits that a match of this entry makes. `number` tells the record's events apart.
    pub(crate) fn hits(
        &self,
        entry: &Entry,
        event: &impl rsigma_eval::Event,
        number: usize,
        (record, time_us): (i64, i64),
    ) -> Vec<(&Rule, Hit)> {
        let hits = entry.feeds.iter().filter_map(|&(place, step)| {
            let rule = &self.entries[place].rule;
            let (group, value) = rule.correlation.as_ref()?.digests(step, event, number)?;
            Some((rule, Hit { time_us, record, rule: entry.rule.id.clone(), group, value }))
        });
        hits.collect()
    }
}

impl Run<'_, '_> {
    /// Whether the catalogue saw all of the event.
    fn take(&mut self, event: &Event) -> bool {
        self.events += 1;
        let mut is_whole = !event.is_cut;

        for place in self.set.prefilters[&event.category].candidates(event) {
            let entry = &self.set.entries[place];
            let Some(matcher) = &entry.matcher else { continue };
            if matcher.system.is_some_and(|system| Some(system) != self.system) {
                continue;
            }
            if self.skipped.contains(&place) || !self.pay(&entry.rule, matcher, event) {
                is_whole &= !entry.rule.is_built_in;
                if self.skipped.insert(place) {
                    self.detection.skipped.push(&entry.rule);
                }
                continue;
            }

            let Some(fields) = matcher.run(event) else { continue };
            let count = self.matches_of_rule.entry(place).or_default();
            if *count >= MAX_MATCHES {
                continue;
            }
            *count += 1;

            let (fields, origin) = (MatchedField::all(fields), event.origin.clone());
            self.detection.matches.push(Match { rule: &entry.rule, fields, origin });
            let at = (self.record.id, self.record.time_us);
            self.detection.hits.extend(self.set.hits(entry, event, self.events, at));
        }
        is_whole
    }

    /// A rule that costs too much leaves the work to cheaper ones.
    fn pay(&mut self, rule: &Rule, matcher: &Matcher, event: &Event) -> bool {
        // The catalogue's patterns are known to read a field once.
        let (left, cost) = if rule.is_built_in && matcher.filters.is_empty() {
            (&mut self.built_in_work, event.bytes)
        } else {
            (&mut self.team_work, matcher.cost(event))
        };
        let is_affordable = cost <= *left / 2;
        if is_affordable {
            *left -= cost;
        }
        is_affordable
    }
}
