//! Finds the few rules that can match an event, in one pass over its fields.
//!
//! Most rules need some text to be in a field. A rule is a candidate unless such a text is missing,
//! so the prefilter never changes what matches.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError};
use regex_syntax::hir::{Hir, HirKind};
use rsigma_eval::EventValue;
use rsigma_parser::{
    ConditionExpr, Detection, DetectionItem, Detections, Modifier, Quantifier, SigmaValue,
    StringPart,
};

use crate::events::{Event, INPUT_PREFIX};

/// A longer text tells no more, and would let more texts end at one place of a field.
const MAX_NEEDLE_BYTES: usize = 32;
/// Needles of up to this length in all get the quickest search, whose table is 512 times as large.
const MAX_TABLE_BYTES: usize = 8_192;
/// A rule's clauses are the bits of a byte.
const MAX_CLAUSES: usize = 8;

/// One of these texts must be in its field, which is named first.
type Clause = Vec<(String, String)>;

/// The clauses that must all hold. With none, the rule is always a candidate.
#[derive(Default)]
pub(crate) struct Needs(Vec<Clause>);

impl Needs {
    pub fn of(detections: &Detections) -> Self {
        let conditions = detections.conditions.iter();
        Self::any(conditions.map(|condition| Self::of_condition(condition, detections)))
    }

    fn all(parts: impl Iterator<Item = Self>) -> Self {
        let mut clauses: Vec<_> = parts.flat_map(|part| part.0).collect();
        clauses.sort_by_cached_key(|clause| {
            std::cmp::Reverse(clause.iter().map(|(_, text)| text.len()).min())
        });
        clauses.truncate(MAX_CLAUSES);
        Self(clauses)
    }

    /// One clause of each alternative makes a clause of the whole. Two such are kept.
    fn any(parts: impl Iterator<Item = Self>) -> Self {
        let mut parts: Vec<_> = parts.collect();
        if parts.len() == 1 || parts.iter().any(|part| part.0.is_empty()) {
            return parts.pop().filter(|_| parts.is_empty()).unwrap_or_default();
        }

        let count = parts.iter().map(|part| part.0.len().min(2)).max().unwrap_or(0);
        let clause = |rank: usize| {
            let picked = parts.iter().flat_map(|part| &part.0[rank.min(part.0.len() - 1)]);
            let mut clause: Clause = picked.cloned().collect();
            clause.sort();
            clause.dedup();
            clause
        };
        Self((0..count).map(clause).collect())
    }

    fn text(field: &str, text: &[u8]) -> Self {
        let runs = text.split(|byte| !byte.is_ascii());
        let longest = runs.max_by_key(|run| run.len()).filter(|run| !run.is_empty());
        Self(Vec::from_iter(longest.map(|run| {
            let needle = String::from_utf8_lossy(&run[..run.len().min(MAX_NEEDLE_BYTES)]);
            vec![(field.to_owned(), needle.to_ascii_lowercase())]
        })))
    }

    fn of_condition(condition: &ConditionExpr, detections: &Detections) -> Self {
        let of = |part| Self::of_condition(part, detections);
        match condition {
            ConditionExpr::And(parts) => Self::all(parts.iter().map(of)),
            ConditionExpr::Or(parts) => Self::any(parts.iter().map(of)),
            ConditionExpr::Identifier(name) => {
                detections.named.get(name).map(Self::of_detection).unwrap_or_default()
            }
            ConditionExpr::Not(_)
            | ConditionExpr::Selector { quantifier: Quantifier::Count(0), .. } => Self::default(),
            ConditionExpr::Selector { quantifier, pattern } => {
                let named = detections.named.iter();
                let named: BTreeMap<_, _> =
                    named.filter(|(name, _)| pattern.matches_detection_name(name)).collect();
                let parts = named.into_values().map(Self::of_detection);
                if *quantifier == Quantifier::All { Self::all(parts) } else { Self::any(parts) }
            }
        }
    }

    fn of_detection(detection: &Detection) -> Self {
        match detection {
            Detection::AllOf(items) => Self::all(items.iter().map(Self::of_item)),
            Detection::AnyOf(parts) => Self::any(parts.iter().map(Self::of_detection)),
            _ => Self::default(),
        }
    }

    fn of_item(item: &DetectionItem) -> Self {
        use Modifier::{
            All, Cased, Contains, DotAll, EndsWith, IgnoreCase, Multiline, Re, StartsWith, WindAsh,
        };

        let plain = [
            All, Cased, Contains, StartsWith, EndsWith, WindAsh, Re, IgnoreCase, Multiline, DotAll,
        ];
        let is_plain = item.field.modifiers.iter().all(|modifier| plain.contains(modifier));
        let field = item.field.name.as_deref();
        let Some(field) = field.filter(|field| is_plain && !field.starts_with(INPUT_PREFIX)) else {
            return Self::default();
        };

        let has = |modifier| item.field.has_modifier(modifier);
        let values = item.values.iter().map(|value| match value {
            SigmaValue::String(text) if has(Re) => {
                // The search ignores case anyway, and the flag would hide the literals.
                let pattern = regex_syntax::parse(text.original.trim_start_matches("(?i)"));
                pattern.map(|pattern| Self::of_pattern(field, &pattern)).unwrap_or_default()
            }
            SigmaValue::String(text) => {
                let plain = text.parts.iter().filter_map(|part| match part {
                    StringPart::Plain(text) => Some(text),
                    StringPart::Special(_) => None,
                });
                let is_dash = |letter| has(WindAsh) && ['-', '/'].contains(&letter);
                let pieces = plain.flat_map(|text| text.split(is_dash));
                Self::all(pieces.map(|piece| Self::text(field, piece.as_bytes())))
            }
            SigmaValue::Bool(true) => Self::text(field, b"true"),
            _ => Self::default(),
        });
        if has(All) { Self::all(values) } else { Self::any(values) }
    }

    fn of_pattern(field: &str, pattern: &Hir) -> Self {
        let of = |part| Self::of_pattern(field, part);
        match pattern.kind() {
            HirKind::Literal(literal) => Self::text(field, &literal.0),
            HirKind::Capture(capture) => of(&capture.sub),
            HirKind::Repetition(repetition) if repetition.min > 0 => of(&repetition.sub),
            HirKind::Concat(parts) => Self::all(parts.iter().map(of)),
            HirKind::Alternation(parts) => Self::any(parts.iter().map(of)),
            _ => Self::default(),
        }
    }
}

/// The rules of one log source, each by its place in the set.
pub(crate) struct Prefilter {
    /// With a bit for each clause.
    rules: Vec<(usize, u8)>,
    always: Vec<usize>,
    fields: Vec<FieldSearch>,
}

/// The places in [`Prefilter::rules`] that a needle helps, each with the bit of the clause.
type Meets = Vec<(usize, u8)>;

struct FieldSearch {
    field: String,
    needles: AhoCorasick,
    /// For each needle.
    meets: Vec<Meets>,
}

impl Prefilter {
    pub fn new<'a>(rules: impl Iterator<Item = (usize, &'a Needs)>) -> Result<Self, BuildError> {
        let mut filter = Self { rules: Vec::new(), always: Vec::new(), fields: Vec::new() };
        let mut fields: BTreeMap<&str, BTreeMap<&str, Meets>> = BTreeMap::new();
        for (rule, Needs(clauses)) in rules {
            if clauses.is_empty() {
                filter.always.push(rule);
                continue;
            }
            for (bit, clause) in clauses.iter().enumerate() {
                for (field, needle) in clause {
                    let meets = fields.entry(field).or_default().entry(needle).or_default();
                    meets.push((filter.rules.len(), 1 << bit));
                }
            }
            filter.rules.push((rule, u8::MAX >> (MAX_CLAUSES - clauses.len())));
        }

        for (field, needles) in fields {
            let bytes: usize = needles.keys().map(|needle| needle.len()).sum();
            filter.fields.push(FieldSearch {
                field: field.to_owned(),
                needles: AhoCorasick::builder()
                    .ascii_case_insensitive(true)
                    .kind((bytes <= MAX_TABLE_BYTES).then_some(AhoCorasickKind::DFA))
                    .build(needles.keys())?,
                meets: needles.into_values().collect(),
            });
        }
        Ok(filter)
    }

    /// In the order of the set.
    pub fn candidates(&self, event: &Event) -> Vec<usize> {
        let mut candidates = self.always.clone();
        let mut met = vec![0; self.rules.len()];
        let mut seen = HashSet::new();

        for (field, value) in event.values() {
            let Some(search) = self.fields.iter().find(|search| search.field == field) else {
                continue;
            };
            let text = searchable(value);
            for found in search.needles.find_overlapping_iter(&*text) {
                let meets = &search.meets[found.pattern()];
                // Only a long list is worth remembering.
                if meets.len() > 16 && text.len() > 256 && !seen.insert((field, found.pattern())) {
                    continue;
                }
                for &(place, bit) in meets {
                    let (rule, all) = self.rules[place];
                    if met[place] != all && met[place] | bit == all {
                        candidates.push(rule);
                    }
                    met[place] |= bit;
                }
            }
        }
        candidates.sort_unstable();
        candidates
    }
}

/// A few letters outside ASCII are equal to ASCII ones when case is ignored.
fn searchable<'v>(value: &'v EventValue) -> Cow<'v, str> {
    match value {
        EventValue::Bool(holds) => if *holds { "true" } else { "false" }.into(),
        _ => match value.as_str().unwrap_or_default() {
            text if text.is_ascii() => text,
            text => text.to_lowercase().replace('ſ', "s").into(),
        },
    }
}
