//! Compiles documents one by one, and then joins correlations and filters to the rules they name.

use std::collections::HashMap;
use std::sync::Arc;

use hooktrail_actions::System;
use rsigma_parser::{
    CorrelationRule, FilterRuleTarget, LogSource, SigmaCollection, SigmaRule, parse_sigma_yaml,
};
use serde_json::{Value, json};

use super::{Document, Loaded, Problem, Source};
use crate::limits::{MAX_FILE_BYTES, MAX_RULES, MAX_TOTAL_PATTERN_SIZE, MAX_USES_OF_RULE};
use crate::matcher::{Fault, Matcher};
use crate::set::Entry;
use crate::{Category, Correlation, Rule, RuleSet};

#[derive(Default)]
pub(super) struct Builder {
    entries: Vec<Entry>,
    /// The places of the entries, by id and by name.
    places: HashMap<String, usize>,
    correlations: Vec<WaitingCorrelation>,
    filters: Vec<WaitingFilter>,
    team_rules: usize,
    team_patterns: usize,
    errors: Vec<Problem>,
    warnings: Vec<Problem>,
}

struct WaitingCorrelation {
    rule: Rule,
    sigma: CorrelationRule,
    fires_each_time: bool,
}

struct WaitingFilter {
    document: Document,
    target: FilterRuleTarget,
    category: Option<Category>,
    matcher: Arc<Matcher>,
}

impl Builder {
    pub fn add(&mut self, source: &Source, is_built_in: bool) {
        if source.text.len() > MAX_FILE_BYTES {
            let cause = "the file is larger than 1 MiB".to_owned();
            return self.errors.push(Problem { file: source.name.clone(), line: None, cause });
        }

        for document in Document::all(source) {
            self.team_rules += usize::from(!is_built_in);
            if self.team_rules > MAX_RULES {
                let fault = Fault::new("", format!("there are more than {MAX_RULES} rules"));
                self.errors
                    .extend((self.team_rules == MAX_RULES + 1).then(|| document.problem(fault)));
                continue;
            }
            let added = document.yaml().and_then(|yaml| {
                self.add_document(&document, &yaml, is_built_in)
                    .map_err(|fault| document.problem(fault))
            });
            self.errors.extend(added.err());
        }
    }

    fn add_document(
        &mut self,
        document: &Document,
        yaml: &Value,
        is_built_in: bool,
    ) -> Result<(), Fault> {
        if yaml.get("action").is_some() {
            return Err(Fault::new("action:", "Sigma 2 has no `action`: write each rule whole"));
        }
        let mut rule = document.rule(yaml, is_built_in)?;
        let mut parsed = parse(&document.text)?;

        if let Some(sigma) = parsed.correlations.pop() {
            let fires_each_time = yaml["fires"] == "each-time";
            self.correlations.push(WaitingCorrelation { rule, sigma, fires_each_time });
        } else if let Some(filter) = parsed.filters.pop() {
            // A filter's selections and condition are a detection like any other.
            let mut detection = yaml["filter"].clone();
            detection.as_object_mut().map(|fields| fields.remove("rules"));
            let as_rule = json!({"title": rule.title, "logsource": {"product": "hooktrail"}, "detection": detection});
            let sigma = parse(&as_rule.to_string())?.rules.pop();
            let matcher = self.compile(&sigma.ok_or_else(not_a_rule)?, None, is_built_in)?;
            self.filters.push(WaitingFilter {
                document: Document::of(&rule),
                target: filter.rules,
                category: filter.logsource.as_ref().and_then(route).map(|(category, _)| category),
                matcher: Arc::new(matcher),
            });
        } else {
            let sigma = parsed.rules.pop().ok_or_else(not_a_rule)?;
            let route = route(&sigma.logsource);
            let matcher =
                self.compile(&sigma, route.and_then(|(_, system)| system), is_built_in)?;
            rule.category = route.map(|(category, _)| category);

            if rule.category.is_none() {
                let fault = Fault::new(
                    "logsource:",
                    "no event has this log source, so the rule never matches",
                );
                self.warnings.push(document.problem(fault));
            }
            self.warn_of_fields(document, rule.category, matcher.size.weights.keys().flatten());
            self.push(rule, Some(matcher))?;
        }
        Ok(())
    }

    fn compile(
        &mut self,
        sigma: &SigmaRule,
        system: Option<System>,
        is_built_in: bool,
    ) -> Result<Matcher, Fault> {
        if is_built_in {
            return Matcher::new(sigma, system, usize::MAX);
        }
        let matcher = Matcher::new(sigma, system, MAX_TOTAL_PATTERN_SIZE - self.team_patterns)?;
        matcher.compiled()?;
        self.team_patterns += matcher.size.patterns;
        Ok(matcher)
    }

    fn warn_of_fields<'f>(
        &mut self,
        document: &Document,
        category: Option<Category>,
        fields: impl Iterator<Item = &'f String>,
    ) {
        let Some(category) = category else { return };
        for field in fields.filter(|field| !category.has(field)) {
            let mut cause = format!("the field {field} is never filled in {}", category.as_str());
            if let Some(meant) = category.fields().find(|known| known.eq_ignore_ascii_case(field)) {
                cause += &format!(", but {meant} is");
            }
            self.warnings.push(document.problem(Fault::new(field, cause)));
        }
    }

    fn push(&mut self, mut rule: Rule, matcher: Option<Matcher>) -> Result<usize, Fault> {
        let keys = [Some(&rule.id), rule.name.as_ref()].into_iter().flatten();
        for key in keys.clone() {
            let other = self.places.get(key).map(|place| &self.entries[*place].rule);
            // A team's name shadows the catalogue's, so that a new release cannot break its files.
            if let Some(other) =
                other.filter(|other| other.is_built_in == rule.is_built_in || other.id == *key)
            {
                let cause = format!("{}:{} has the same id or name, {key}", other.file, other.line);
                return Err(Fault::new(key, cause));
            }
        }

        let place = self.entries.len();
        self.places.extend(keys.map(|key| (key.clone(), place)));

        // A call has each sign once, so a team's rule would hide the built-in one with its sign.
        let mut catalogue = self.entries.iter().take_while(|entry| entry.rule.is_built_in);
        if !rule.is_built_in && catalogue.any(|entry| entry.rule.sign == rule.sign) {
            rule.sign.insert_str(0, "team:");
        }
        self.entries.push(Entry { rule, matcher, feeds: Vec::new() });
        Ok(place)
    }

    fn detection_named(&self, key: &str) -> Result<usize, Fault> {
        let place = self.places.get(key).filter(|place| self.entries[**place].matcher.is_some());
        let cause = || format!("no detection rule has the id or name {key}");
        place.copied().ok_or_else(|| Fault::new(key, cause()))
    }

    /// Returns the places of the rules that it names.
    fn join_correlation(&mut self, waiting: WaitingCorrelation) -> Result<Vec<usize>, Fault> {
        let WaitingCorrelation { mut rule, sigma, fires_each_time } = waiting;
        let bases = sigma.rules.iter().map(|key| self.detection_named(key));
        let bases = bases.collect::<Result<Vec<_>, _>>()?;
        if bases.iter().any(|base| self.entries[*base].feeds.len() == MAX_USES_OF_RULE) {
            let cause = format!("more than {MAX_USES_OF_RULE} correlations name one rule");
            return Err(Fault::new("rules:", cause));
        }
        let rules: Vec<_> = bases.iter().map(|base| &self.entries[*base].rule).collect();
        let correlation = Correlation::compile(&rule.id, &sigma, &rules, fires_each_time)?;

        for (step, base) in bases.iter().enumerate() {
            let category = self.entries[*base].rule.category;
            self.warn_of_fields(&Document::of(&rule), category, correlation.fields(step));
        }
        rule.correlation = Some(correlation);
        let place = self.push(rule, None)?;

        for (step, base) in bases.iter().enumerate() {
            self.entries[*base].feeds.push((place, step));
        }
        Ok(bases)
    }

    /// As Sigma has it, a rule that a correlation names raises nothing itself, unless one says `generate`.
    pub fn join_correlations(&mut self) {
        let mut generates: HashMap<usize, bool> = HashMap::new();
        for waiting in std::mem::take(&mut self.correlations) {
            let (document, generate) = (Document::of(&waiting.rule), waiting.sigma.generate);
            match self.join_correlation(waiting) {
                Ok(bases) => bases
                    .into_iter()
                    .for_each(|base| *generates.entry(base).or_default() |= generate),
                Err(fault) => self.errors.push(document.problem(fault)),
            }
        }
        for (base, generate) in generates {
            let rule = &mut self.entries[base].rule;
            rule.is_step_only |= !rule.is_built_in && !generate;
        }
    }

    fn join_filter(&mut self, filter: &WaitingFilter) -> Result<(), Fault> {
        let places: Vec<usize> = match &filter.target {
            FilterRuleTarget::Specific(keys) => {
                keys.iter().map(|key| self.detection_named(key)).collect::<Result<_, _>>()?
            }
            FilterRuleTarget::Any => (0..self.entries.len())
                .filter(|place| self.entries[*place].rule.category == filter.category)
                .collect(),
        };
        for place in places {
            if let Some(matcher) = &mut self.entries[place].matcher {
                if matcher.filters.len() == MAX_USES_OF_RULE {
                    let cause = format!("more than {MAX_USES_OF_RULE} filters apply to one rule");
                    return Err(Fault::new("rules:", cause));
                }
                matcher.filters.push(filter.matcher.clone());
            }
        }
        self.warn_of_fields(
            &filter.document,
            filter.category,
            filter.matcher.size.weights.keys().flatten(),
        );
        Ok(())
    }

    pub fn finish(mut self) -> Loaded {
        self.join_correlations();
        for filter in std::mem::take(&mut self.filters) {
            if let Err(fault) = self.join_filter(&filter) {
                self.errors.push(filter.document.problem(fault));
            }
        }
        self.warnings.dedup();

        let rules = RuleSet::new(self.entries).expect("the limits keep the search's tables small");
        Loaded { rules, errors: self.errors, warnings: self.warnings }
    }
}

fn parse(text: &str) -> Result<SigmaCollection, Fault> {
    let fault = |cause: String| {
        let near =
            ["timespan", "condition"].into_iter().find(|key| cause.to_lowercase().contains(key));
        Fault::new(near.unwrap_or_default(), cause)
    };
    let mut parsed = parse_sigma_yaml(text).map_err(|error| fault(error.to_string()))?;
    parsed.errors.pop().map_or(Ok(parsed), |error| Err(fault(error)))
}

fn not_a_rule() -> Fault {
    Fault::new("", "the document is no rule, correlation or filter")
}

/// The events that a log source selects, if we have any.
fn route(source: &LogSource) -> Option<(Category, Option<System>)> {
    let name = source.category.as_deref()?.to_lowercase();
    let category = Category::ALL.iter().find(|category| category.as_str() == name)?;
    let system = match source.product.as_deref().map(str::to_lowercase).as_deref() {
        None | Some("hooktrail") => None,
        Some("linux") => Some(System::Linux),
        Some("macos") => Some(System::MacOs),
        Some("windows") => Some(System::Windows),
        Some(_) => return None,
    };
    Some((*category, system))
}
