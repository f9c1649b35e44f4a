//! Kinds of value that several sections use.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::text::strip_bom;

/// For `#[serde(deserialize_with = "parsed")]`: reads a string through the type's `FromStr`.
pub fn parsed<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: fmt::Display>,
{
    String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
}

/// No shell reads a file of settings, so `~` would name a folder of that name.
pub fn under_home(path: &Path) -> PathBuf {
    let expanded = || Some(std::env::home_dir()?.join(path.strip_prefix("~").ok()?));
    expanded().unwrap_or_else(|| path.to_owned())
}

/// A length of time as people write it: `30s`, `15m`, `12h`, `7d`, `2 weeks`, `1y`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

impl Span {
    const LONGEST: Duration = Duration::from_secs(200 * 365 * 86_400);

    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub fn as_us(self) -> i64 {
        self.0.as_micros() as i64
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // Taken for minutes, somebody's six months of retention would be gone at once.
        if text
            .trim_end()
            .strip_suffix('M')
            .is_some_and(|rest| !rest.ends_with(char::is_alphabetic))
        {
            return Err(format!("{text:?} could be minutes or months; write \"m\" or \"months\""));
        }
        let duration = humantime::parse_duration(text.to_lowercase().trim()).ok();
        let duration = duration.filter(|duration| *duration <= Self::LONGEST);
        duration
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not a length of time such as 30s or 7d"))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_secs() {
            seconds if seconds > 0 && seconds % 86_400 == 0 => {
                write!(formatter, "{}d", seconds / 86_400)
            }
            _ => humantime::format_duration(self.0).fmt(formatter),
        }
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parsed(deserializer)
    }
}

/// A value that never prints. It is written as a string, `{ file = "…" }` or `{ env = "NAME" }`.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("(secret)")
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, deny_unknown_fields)]
        #[serde(expecting = "expected a string, { file = \"PATH\" } or { env = \"NAME\" }")]
        enum Written {
            Plain(String),
            File { file: PathBuf },
            Variable { env: String },
        }
        let value = match Written::deserialize(deserializer)? {
            Written::Plain(value) => value,
            Written::File { file } => {
                std::fs::read_to_string(under_home(&file)).map_err(|error| {
                    D::Error::custom(format!("cannot read {}: {error}", file.display()))
                })?
            }
            Written::Variable { env } => std::env::var(&env)
                .map_err(|_| D::Error::custom(format!("the variable {env} is not set")))?,
        };
        Ok(Self(strip_bom(&value).trim().to_owned()))
    }
}

/// A list of strings, or one string in place of a list of one.
pub fn one_or_more<'de, D: Deserializer<'de>, T: std::str::FromStr<Err: std::fmt::Display>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Written {
        One(String),
        More(Vec<String>),
    }
    let texts = match Written::deserialize(deserializer)? {
        Written::One(text) => vec![text],
        Written::More(texts) => texts,
    };
    texts.iter().map(|text| text.parse().map_err(serde::de::Error::custom)).collect()
}

/// The time between two rounds of background work.
pub fn interval<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Span, D::Error> {
    let span = Some(Span::deserialize(deserializer)?).filter(|span| *span >= Span::seconds(1));
    span.ok_or_else(|| serde::de::Error::custom("must be at least 1s"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_reads_in_any_letter_case_unless_that_is_ambiguous() {
        assert_eq!("7D".parse(), Ok(Span::seconds(7 * 86_400)));
        assert_eq!("2 Weeks".parse(), Ok(Span::seconds(14 * 86_400)));
        assert!("6M".parse::<Span>().unwrap_err().contains("minutes or months"));
        assert!("30".parse::<Span>().is_err() && "-1d".parse::<Span>().is_err());
    }
}
