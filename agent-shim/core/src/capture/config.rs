//! The `[capture]` section of the collector's config.
//!
//! Every check runs inside `Deserialize`, so that an error carries the key and line.

use std::fmt::Display;
use std::str::FromStr;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::glob;
use super::policy::{CredentialFiles, Level, Policy, Rule};
use crate::redact::{Pattern, Settings, custom, marker};

const CAPS: std::ops::RangeInclusive<usize> = 256..=256 << 10;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CaptureConfig {
    level: Option<Word<Level>>,
    rule: Vec<RuleConfig>,
    credential_files: Option<Word<CredentialFiles>>,
    credential_paths: Globs,
    pattern: Vec<PatternConfig>,
    exceptions: Vec<Expression>,
    mask_emails: bool,
    mask_cards: bool,
    max_command_bytes: Option<Cap>,
    max_input_bytes: Option<Cap>,
    max_output_bytes: Option<Cap>,
    max_web_output_bytes: Option<Cap>,
}

impl CaptureConfig {
    pub fn into_policy(self, fingerprint_key: String) -> Policy {
        let default = Policy::default();
        let rules = self.rule.into_iter().map(|rule| Rule {
            events: rule.event.0,
            tools: rule.tool.0,
            paths: rule.path.0,
            level: rule.level.0,
        });
        let patterns = self.pattern.into_iter().map(|it| Pattern::new(it.name.0, it.regex.0));
        Policy {
            fingerprint_key,
            level: self.level.map_or(default.level, |word| word.0),
            rules: rules.collect(),
            credential_files: self.credential_files.map_or(default.credential_files, |it| it.0),
            credential_paths: self.credential_paths.0,
            redaction: Settings {
                patterns: patterns.collect(),
                exceptions: self.exceptions.into_iter().map(|it| it.0).collect(),
                mask_emails: self.mask_emails,
                mask_cards: self.mask_cards,
            },
            max_command_bytes: self.max_command_bytes.map_or(default.max_command_bytes, |it| it.0),
            max_input_bytes: self.max_input_bytes.map_or(default.max_input_bytes, |it| it.0),
            max_output_bytes: self.max_output_bytes.map_or(default.max_output_bytes, |it| it.0),
            max_web_output_bytes: self.max_web_output_bytes.map(|cap| cap.0),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleConfig {
    #[serde(default)]
    event: Globs,
    #[serde(default)]
    tool: Globs,
    #[serde(default)]
    path: Globs,
    level: Word<Level>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct PatternConfig {
    name: KindName,
    regex: Expression,
}

/// One of a closed list of words, in any letter case.
#[derive(Clone, Debug)]
struct Word<T>(T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Word<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map(Self).map_err(D::Error::custom)
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "OneOrMany")]
struct Globs(Vec<String>);

impl TryFrom<OneOrMany> for Globs {
    type Error = String;

    fn try_from(given: OneOrMany) -> Result<Self, String> {
        let patterns = match given {
            OneOrMany::One(pattern) => vec![pattern],
            OneOrMany::Many(patterns) => patterns,
        };
        match patterns.iter().find_map(|it| Some((it, glob::problem(it)?))) {
            Some((pattern, problem)) => Err(format!("bad wildcard pattern {pattern:?}: {problem}")),
            None => Ok(Self(patterns)),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Expression(String);

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(regex: String) -> Result<Self, String> {
        custom::check(&regex).map(|()| Self(regex))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct KindName(String);

impl TryFrom<String> for KindName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let name = name.to_ascii_lowercase().replace(['_', ' '], "-");
        let problem = "a pattern's name is 1 to 40 letters, digits and hyphens";
        marker::is_kind(&name).then_some(Self(name)).ok_or(problem)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "usize")]
struct Cap(usize);

impl TryFrom<usize> for Cap {
    type Error = String;

    fn try_from(bytes: usize) -> Result<Self, String> {
        let problem = || format!("a cap is from {} to {} bytes", CAPS.start(), CAPS.end());
        CAPS.contains(&bytes).then_some(Self(bytes)).ok_or_else(problem)
    }
}
