//! The rules as the config states them. What is invalid or contradictory never gets this far.

use std::fmt;
use std::str::FromStr;

use bytesize::ByteSize;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Setup;
use crate::base::values::{self, Span, parsed};
use crate::query::filter::{Filter, Target};

const DAY_S: u64 = 86_400;
const DEFAULT_CONTENT: Lifetime = Lifetime::For(Span::seconds(90 * DAY_S));
const DEFAULT_FACTS: Lifetime = Lifetime::For(Span::seconds(400 * DAY_S));
const DEFAULT_AUDIT: Lifetime = Lifetime::For(Span::seconds(2_557 * DAY_S));
/// All the rules make one expression, which the engines limit.
const MAX_RULES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lifetime {
    For(Span),
    Forever,
}

/// One `[[retention]]`.
#[derive(Clone, Deserialize)]
#[serde(try_from = "WrittenRule")]
pub struct Rule {
    pub filter: Filter,
    pub content: Lifetime,
    pub facts: Lifetime,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    #[serde(default)]
    filter: Filter,
    content: Option<Lifetime>,
    facts: Option<Lifetime>,
}

/// The section `[storage]`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Storage {
    max_size: Option<Size>,
    audit: Option<Lifetime>,
    run_every: Option<Interval>,
}

#[derive(Clone, Copy, Deserialize)]
struct Interval(#[serde(deserialize_with = "values::interval")] Span);

/// Bytes, written as `500MB`, `20 GB` or `1.5TiB`.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Size(i64);

/// The settings with their defaults filled in.
pub struct Policy {
    /// The last one matches everything.
    pub rules: Vec<Rule>,
    pub audit: Lifetime,
    pub max_bytes: Option<i64>,
    pub run_every: Span,
}

impl Policy {
    pub fn of(setup: &Setup) -> Self {
        Self::new(&setup.rules, &setup.storage)
    }

    pub(super) fn new(rules: &[Rule], storage: &Storage) -> Self {
        let mut rules = rules.to_vec();
        if rules.last().is_none_or(|rule| !rule.filter.is_empty()) {
            let filter = Filter::default();
            rules.push(Rule { filter, content: DEFAULT_CONTENT, facts: DEFAULT_FACTS });
        }
        let Storage { max_size, audit, run_every } = storage;
        let (soonest, latest) = (Span::seconds(30), Span::seconds(600));
        let shortest = rules.iter().filter_map(|rule| rule.content.span()).min().unwrap_or(latest);
        Self {
            rules,
            audit: audit.unwrap_or(DEFAULT_AUDIT),
            max_bytes: max_size.map(|size| size.0),
            run_every: run_every.map_or(shortest.clamp(soonest, latest), |interval| interval.0),
        }
    }

    /// Each once, shortest first.
    pub(super) fn lifetimes_us(&self) -> Vec<i64> {
        let all = self.rules.iter().flat_map(|rule| [rule.content, rule.facts]).chain([self.audit]);
        let mut all: Vec<i64> = all.filter_map(Lifetime::span).map(Span::as_us).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    pub fn rules_outlast_defaults(&self) -> bool {
        self.rules.iter().any(|rule| rule.content > DEFAULT_CONTENT || rule.facts > DEFAULT_FACTS)
    }

    pub fn audit_outlasts_default(&self) -> bool {
        self.audit > DEFAULT_AUDIT
    }

    /// Of the rule with this index. Without one, it is the lifetime of audit records.
    pub fn name_of(&self, rule: Option<usize>) -> String {
        match rule.map(|index| (index + 1, &self.rules[index].filter)) {
            None => "audit records".to_owned(),
            Some((_, filter)) if filter.is_empty() => "the rule for everything else".to_owned(),
            Some((number, filter)) => format!("rule {number} ({filter})"),
        }
    }

    /// Reads what [`describe`](Self::describe) wrote.
    pub fn described(description: &Value) -> Option<Self> {
        Some(Self {
            rules: Vec::deserialize(&description["rules"]).ok()?,
            audit: Lifetime::deserialize(&description["audit"]).ok()?,
            max_bytes: description["max_bytes"].as_i64(),
            ..Self::new(&[], &Storage::default())
        })
    }

    /// For the log.
    pub fn describe(&self) -> Value {
        let rule = |Rule { filter, content, facts }: &Rule| json!({"filter": filter, "content": content.to_string(), "facts": facts.to_string()});
        let rules: Vec<Value> = self.rules.iter().map(rule).collect();
        json!({"rules": rules, "audit": self.audit.to_string(), "max_bytes": self.max_bytes})
    }

    pub fn digest(&self) -> String {
        hex::encode(Sha256::digest(self.describe().to_string()))
    }
}

/// Refuses a rule that can never decide anything.
pub fn check(setup: &Setup) -> anyhow::Result<()> {
    let rules = &setup.rules;
    anyhow::ensure!(rules.len() <= MAX_RULES, "there are at most {MAX_RULES} retention rules");
    for (index, rule) in rules.iter().enumerate() {
        let hides = |earlier: &Rule| rule.filter.narrows(&earlier.filter);
        if let Some(earlier) = rules[..index].iter().position(hides) {
            anyhow::bail!(
                "retention rule {} would never apply: the first rule that matches decides, and \
                 rule {} matches all that it does",
                index + 1,
                earlier + 1,
            );
        }
    }
    Ok(())
}

impl TryFrom<WrittenRule> for Rule {
    type Error = String;

    fn try_from(WrittenRule { filter, content, facts }: WrittenRule) -> Result<Self, String> {
        let usable = filter.check_unchanging().and_then(|()| filter.condition(Target::Records, 0));
        usable.map_err(|error| format!("filter: {error}"))?;
        if "kind:audit".parse().is_ok_and(|audit: Filter| audit == filter) {
            return Err("rules do not apply to audit records; set storage.audit".to_owned());
        }
        let (content, facts) = match (content, facts) {
            (None, None) => return Err("a rule needs `content`, `facts` or both".to_owned()),
            (Some(content), None) => (content, content.max(DEFAULT_FACTS)),
            (None, Some(facts)) => (facts.min(DEFAULT_CONTENT), facts),
            (Some(content), Some(facts)) => (content, facts),
        };
        if content > facts {
            return Err(format!("content ({content}) cannot be kept longer than facts ({facts})"));
        }
        Ok(Self { filter, content, facts })
    }
}

impl Lifetime {
    fn span(self) -> Option<Span> {
        match self {
            Self::For(span) => Some(span),
            Self::Forever => None,
        }
    }

    pub(super) fn is_over(self, age_us: i64) -> bool {
        self.span().is_some_and(|span| age_us > span.as_us())
    }
}

impl FromStr for Lifetime {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().eq_ignore_ascii_case("forever") {
            return Ok(Self::Forever);
        }
        // Other products take zero for "keep for ever", and here it would remove everything.
        let span = Some(text.parse()?).filter(|span| *span >= Span::seconds(1));
        span.map(Self::For).ok_or_else(|| "a lifetime is at least 1s, or \"forever\"".to_owned())
    }
}

impl fmt::Display for Lifetime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::For(span) => span.fmt(formatter),
            Self::Forever => formatter.write_str("forever"),
        }
    }
}

impl<'de> Deserialize<'de> for Lifetime {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parsed(deserializer)
    }
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // An empty database is about this large.
        const SMALLEST: ByteSize = ByteSize::mb(1);

        // A bare number would be taken for bytes, and was more likely meant as something larger.
        let has_unit = text.contains(char::is_alphabetic);
        let size = text.trim().parse().ok().filter(|size: &ByteSize| has_unit && *size >= SMALLEST);
        let bytes = size.and_then(|size| i64::try_from(size.as_u64()).ok());
        bytes.map(Self).ok_or("expected a size of at least 1MB, such as \"20GB\"")
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parsed(deserializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_needs_its_unit() {
        assert_eq!("20 gb".parse(), Ok(Size(20_000_000_000)));
        assert_eq!("1.5MiB".parse(), Ok(Size(1_572_864)));
        assert!(
            ["20", "0GB", "-1GB", "GB", "5kB"].iter().all(|text| text.parse::<Size>().is_err())
        );
    }

    #[test]
    fn a_missing_lifetime_is_the_default_unless_that_would_contradict_the_other() {
        let lifetimes = |toml: &str| {
            let rule: Rule = toml_edit::de::from_str(toml).unwrap();
            format!("{} {}", rule.content, rule.facts)
        };
        assert_eq!(lifetimes("content = '7d'"), "7d 400d");
        assert_eq!(lifetimes("content = 'Forever'"), "forever forever");
        assert_eq!(lifetimes("facts = '30d'"), "30d 30d");
        assert_eq!(lifetimes("facts = '900d'"), "90d 900d");
    }
}
