//! A rule's detection, compiled, with what it costs to run.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use hooktrail_actions::System;
use regex_syntax::hir::{Hir, HirKind};
use rsigma_eval::{CompiledRule, FieldMatch, compile_rule, evaluate_rule};
use rsigma_parser::{Detection, Modifier, SigmaRule, SigmaValue};

use crate::events::Event;
use crate::limits::{MAX_PATTERN_SIZE, MAX_VALUES_IN_RULE};
use crate::prefilter::Needs;

/// What trying a rule costs beyond the bytes that it reads.
const RULE_UNITS: usize = 64;

pub(crate) struct Matcher {
    /// None if the rule is for every system.
    pub system: Option<System>,
    pub needs: Needs,
    /// The Sigma filters that apply to it. Their conditions must hold too.
    pub filters: Vec<Arc<Matcher>>,
    pub size: Size,
    sigma: SigmaRule,
    /// A rule of the catalogue is compiled when first needed, which keeps the start quick.
    compiled: OnceLock<Result<CompiledRule, String>>,
}

#[derive(Default)]
pub(crate) struct Size {
    /// For each field, the steps that one byte may take at worst. Keywords have no field.
    pub weights: BTreeMap<Option<String>, usize>,
    /// Of its regular expressions and wildcard patterns.
    pub patterns: usize,
    values: usize,
}

/// Why a rule is refused, and a text on the line that is at fault.
pub(crate) struct Fault {
    pub cause: String,
    pub near: String,
}

impl Fault {
    pub fn new(near: &str, cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), near: near.to_owned() }
    }
}

impl Matcher {
    /// `room` is how large its patterns may be together.
    pub fn new(rule: &SigmaRule, system: Option<System>, room: usize) -> Result<Self, Fault> {
        let mut size = Size::default();
        rule.detection.named.values().try_for_each(|detection| size.add(detection))?;
        if size.patterns > room {
            return Err(Fault::new(
                "detection:",
                "the patterns of all rules are too large together",
            ));
        }

        // A condition may name a selection many times, and it is then tried as often.
        let words = rule.detection.condition_strings.iter().flat_map(|text| text.split([' ', '(']));
        let selectors = words.clone().filter(|word| *word == "of").count();
        let uses =
            |name: &String| words.clone().filter(|word| word.trim_end_matches(')') == name).count();
        let repeats = selectors + rule.detection.named.keys().map(uses).max().unwrap_or(0);
        if repeats.saturating_mul(size.values) > 8 * MAX_VALUES_IN_RULE {
            return Err(Fault::new("condition:", "the condition names its selections too often"));
        }
        size.weights.values_mut().for_each(|weight| *weight *= repeats.max(1));

        let (needs, sigma) = (Needs::of(&rule.detection), rule.clone());
        Ok(Self { system, needs, filters: Vec::new(), size, sigma, compiled: OnceLock::new() })
    }

    pub fn compiled(&self) -> Result<&CompiledRule, Fault> {
        let compile = || compile_rule(&self.sigma).map_err(|error| error.to_string());
        self.compiled.get_or_init(compile).as_ref().map_err(|cause| {
            let words = ["detection identifier", "condition", "selector"];
            let is_in_condition = words.iter().any(|word| cause.contains(word));
            Fault::new(if is_in_condition { "condition:" } else { "" }, cause)
        })
    }

    /// The most that trying it on an event can take.
    pub fn cost(&self, event: &Event) -> usize {
        let weights = self.size.weights.iter();
        let own = weights.map(|(field, weight)| (1 + event.bytes_of(field.as_deref())) * weight);
        RULE_UNITS + own.chain(self.filters.iter().map(|filter| filter.cost(event))).sum::<usize>()
    }

    /// The fields that matched, if the rule does.
    pub fn run(&self, event: &impl rsigma_eval::Event) -> Option<Vec<FieldMatch>> {
        let mut result = evaluate_rule(self.compiled().ok()?, event)?;
        let fields = std::mem::take(&mut result.as_detection_mut()?.matched_fields);
        self.filters.iter().all(|filter| filter.run(event).is_some()).then_some(fields)
    }
}

impl Size {
    fn add(&mut self, detection: &Detection) -> Result<(), Fault> {
        match detection {
            Detection::AllOf(items) => items.iter().try_for_each(|item| {
                let is_regex = item.field.has_modifier(Modifier::Re);
                self.add_values(item.field.name.as_ref(), &item.values, is_regex)
            }),
            Detection::AnyOf(parts) | Detection::And(parts) => {
                parts.iter().try_for_each(|part| self.add(part))
            }
            Detection::Keywords(values) => self.add_values(None, values, false),
            Detection::ArrayMatch { field, .. } => Err(Fault::new(
                field,
                "array selectors are not supported: a list matches by any item",
            )),
            Detection::Conditional { .. } => {
                Err(Fault::new("", "nested conditions are not supported"))
            }
        }
    }

    fn add_values(
        &mut self,
        field: Option<&String>,
        values: &[SigmaValue],
        is_regex: bool,
    ) -> Result<(), Fault> {
        self.values += values.len();
        if self.values > MAX_VALUES_IN_RULE {
            let cause = format!("the rule has more than {MAX_VALUES_IN_RULE} values");
            return Err(Fault::new("detection:", cause));
        }

        for value in values {
            let size = match value {
                SigmaValue::String(text) => {
                    pattern_size(&text.original, is_regex, text.contains_wildcards())?
                }
                _ => 0,
            };
            self.patterns += size;
            *self.weights.entry(field.cloned()).or_default() += size.max(1);
        }
        Ok(())
    }
}

/// It is 0 for plain text, which is searched for in linear time.
fn pattern_size(text: &str, is_regex: bool, has_wildcards: bool) -> Result<usize, Fault> {
    let size = if is_regex && text.len() <= MAX_PATTERN_SIZE {
        let pattern = regex_syntax::parse(text).map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Fault::new(text, format!("the regular expression is not valid: {cause}"))
        })?;
        written_out(&pattern)
    } else {
        text.len()
    };

    if size > MAX_PATTERN_SIZE {
        let cause = format!(
            "a pattern is larger than {MAX_PATTERN_SIZE}, with its repetitions written out"
        );
        return Err(Fault::new(text, cause));
    }
    Ok(if is_regex || has_wildcards { size } else { 0 })
}

fn written_out(pattern: &Hir) -> usize {
    match pattern.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        // A class such as `\w` has hundreds of ranges, and takes as much more memory.
        HirKind::Class(regex_syntax::hir::Class::Unicode(class)) => 1 + class.ranges().len() / 32,
        HirKind::Capture(capture) => written_out(&capture.sub),
        HirKind::Repetition(repetition) => {
            let times = repetition.max.unwrap_or(repetition.min).max(1);
            written_out(&repetition.sub).saturating_mul(times as usize)
        }
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(written_out).fold(0, usize::saturating_add)
        }
        _ => 1,
    }
}
