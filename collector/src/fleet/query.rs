//! The `q` of the device list: `user:ana* -state:revoked problem:gaps build`.
//!
//! It reads like the filter language, whose fields are about records and do not apply here. All
//! terms must hold. `state` and `problem` may list several values, of which one must.

use std::str::FromStr;

use hooktrail_core::words;

use super::devices::{Device, Problem, State};
use crate::base::text;
use crate::web::WebError;

const MAX_BYTES: usize = 2_000;

words! {
    enum Field {
        Device = "device",
        User = "user",
        Owner = "owner",
        Host = "host",
        Os = "os",
        Shim = "shim",
        Agent = "agent",
        Version = "version",
        Hooks = "hooks",
        State = "state",
        Problem = "problem",
    }
}

enum Test {
    State(Vec<State>),
    Problem(Vec<Problem>),
    /// With no field, the pattern is looked for in the person's aliases, the account and the host.
    Pattern(Option<Field>, String),
}

pub struct DeviceQuery(Vec<(bool, Test)>);

impl FromStr for DeviceQuery {
    type Err = WebError;

    fn from_str(text: &str) -> Result<Self, WebError> {
        let refuse = |why: String| WebError::bad_request(format!("q: {why}"));
        if text.len() > MAX_BYTES {
            return Err(refuse(format!("a filter is at most {MAX_BYTES} bytes")));
        }
        let mut quoted = false;
        let words = text.trim_start_matches('\u{feff}').split(|letter: char| {
            quoted ^= letter == '"';
            !quoted && letter.is_whitespace()
        });
        let terms: Result<_, _> = words.filter(|word| !word.is_empty()).map(term).collect();
        terms.map(Self).map_err(refuse)
    }
}

fn term(word: &str) -> Result<(bool, Test), String> {
    if matches!(word, "OR" | "AND" | "NOT") || word.starts_with('(') {
        return Err(
            "a filter on devices takes only terms that must all hold, or - before one".into()
        );
    }
    let (wanted, word) = word.strip_prefix('-').map_or((true, word), |rest| (false, rest));
    let plain = |value: &str| text::fold(value.trim_matches('"'));
    let Some((field, value)) = word.split_once(':').filter(|_| !word.starts_with('"')) else {
        return Ok((wanted, Test::Pattern(None, format!("*{}*", plain(word)))));
    };
    let test = match field.parse().map_err(|error| format!("the field {error}"))? {
        Field::State => any_of(&plain(value)).map(Test::State),
        Field::Problem => any_of(&plain(value)).map(Test::Problem),
        field => Ok(Test::Pattern(Some(field), plain(value))),
    };
    Ok((wanted, test.map_err(|error| format!("the {field} {error}"))?))
}

fn any_of<T: FromStr>(words: &str) -> Result<Vec<T>, T::Err> {
    words.split(',').map(str::parse).collect()
}

impl DeviceQuery {
    pub fn matches(&self, device: &Device) -> bool {
        self.0.iter().all(|(wanted, test)| test.holds(device) == *wanted)
    }

    /// For a device whose gaps, which cost a query, are not known yet.
    pub fn may_match(&self, device: &Device) -> bool {
        let costly = |problem: &Problem| matches!(problem, Problem::Gaps | Problem::Cloned);
        let later = |test: &Test| matches!(test, Test::Problem(any) if any.iter().any(costly));
        self.0.iter().all(|(wanted, test)| later(test) || test.holds(device) == *wanted)
    }
}

impl Test {
    fn holds(&self, device: &Device) -> bool {
        let (field, pattern) = match self {
            Self::State(states) => return states.contains(&device.state()),
            Self::Problem(problems) => return problems.iter().any(|it| device.has(*it)),
            Self::Pattern(field, pattern) => (field, pattern),
        };
        let fits = |text: &str| fits(pattern, &text::fold(text));
        let mut agents = device.agents.iter();
        match field {
            Some(Field::Device) => fits(&device.id.to_string()),
            Some(Field::User) => device.names().any(fits),
            Some(Field::Owner) => device.aliases().into_iter().any(fits),
            Some(Field::Host) => fits(&device.host),
            Some(Field::Os) => fits(&device.os),
            Some(Field::Shim) => fits(&device.shim_version),
            Some(Field::Agent) => agents.any(|it| fits(&it.agent)),
            Some(Field::Version) => agents.any(|it| it.version.as_deref().is_some_and(fits)),
            Some(Field::Hooks) => agents.any(|it| fits(&it.hooks)),
            _ => fits(&device.host) || device.names().any(fits),
        }
    }
}

fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    let skip = |text, piece| Some(str::split_once(text, piece)?.1);
    inner.is_some_and(|inner| middle.split('*').try_fold(inner, skip).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        for pattern in ["build-7", "build*", "*7", "*ild*", "b*l*-*7", "*"] {
            assert!(fits(pattern, "build-7"), "{pattern}");
        }
        for pattern in ["build", "build-7*7", "*d*i*", ""] {
            assert!(!fits(pattern, "build-7"), "{pattern}");
        }
    }

    #[test]
    fn a_mistake_is_named() {
        let error = |text: &str| text.parse::<DeviceQuery>().err().unwrap().message;
        assert!(error("tool:Bash").contains("\"tool\" is not one of: device, user"));
        assert!(error("state:gone").contains("active, idle"));
        assert_eq!("User:\"Ana Lima\" -STATE:Idle".parse::<DeviceQuery>().unwrap().0.len(), 2);
    }
}
