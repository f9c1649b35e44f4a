//! `[[alert]]`.

use std::fmt::Display;
use std::str::FromStr;

use anyhow::ensure;
use hooktrail_core::words;
use serde::{Deserialize, Deserializer};

use crate::base::clock::{DAY_US, MINUTE_US, SECOND_US};
use crate::base::values::one_or_more;
use crate::base::values::{Span, parsed};
use crate::findings::FindingKind;
use crate::query::filter::{Field, Filter, Target};
use crate::triage::Severity;

/// For the evidence about one thing to come in: a transcript lags by about a second.
pub(super) const GRACE_US: i64 = 2 * SECOND_US;
const STALE_US: i64 = 10 * MINUTE_US;
pub(super) const LONGEST_WINDOW_US: i64 = 7 * DAY_US;
const USUAL_WAIT: Span = Span::seconds(30);

words! {
    pub enum On {
        Waiting = "waiting",
        Finished = "finished",
        Failed = "failed",
        Blocked = "blocked",
        HookFailure = "hook-failure",
        Finding = "finding",
        Silent = "silent",
        Match = "match",
    }
}

words! {
    pub enum Grouping {
        User = "user",
        Host = "host",
        Project = "project",
        Agent = "agent",
        Session = "session",
        Tool = "tool",
        Hook = "hook",
        Cause = "cause",
    }
}

words! {
    pub enum Over {
        ToolCalls = "tool-calls",
        Events = "events",
        HookRuns = "hook-runs",
    }
}

impl On {
    /// It calls a developer back to the keyboard, and is worthless when late.
    pub(super) fn is_perishable(self) -> bool {
        matches!(self, Self::Waiting | Self::Finished | Self::Failed)
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: Name,
    #[serde(deserialize_with = "parsed")]
    pub on: On,
    #[serde(default)]
    pub filter: Filter,
    pub(super) after: Option<Span>,
    /// With none, alerts only show on their page.
    #[serde(default, deserialize_with = "one_or_more")]
    pub channels: Vec<String>,
    #[serde(default = "yes")]
    pub enabled: bool,
    #[serde(default, deserialize_with = "optional")]
    pub(super) severity: Option<Severity>,
    threshold: Option<std::num::NonZeroU16>,
    window: Option<Span>,
    pub(super) cooldown: Option<Span>,
    #[serde(default = "by_user", deserialize_with = "one_or_more")]
    pub(super) group_by: Vec<Grouping>,
    pub(super) min_turn: Option<Span>,
    #[serde(default, deserialize_with = "one_or_more")]
    pub(super) findings: Vec<FindingKind>,
    #[serde(default, deserialize_with = "optional")]
    pub(super) min_severity: Option<Severity>,
    #[serde(default, deserialize_with = "optional")]
    over: Option<Over>,
    /// No config names it.
    #[serde(skip)]
    pub(super) is_default: bool,
}

/// What a hit does to its group.
#[derive(Debug, PartialEq)]
pub(super) enum Effect {
    Counts,
    /// It is added to the group's last alert, and not sent.
    Repeats,
    Raises,
}

impl Rule {
    pub(super) fn check(&self) -> anyhow::Result<()> {
        for (key, given, on) in [
            ("min_turn", self.min_turn.is_some(), On::Finished),
            ("findings", !self.findings.is_empty(), On::Finding),
            ("min_severity", self.min_severity.is_some(), On::Finding),
            ("over", self.over.is_some(), On::Match),
        ] {
            ensure!(!given || self.on == on, "`{key}` goes only with on = \"{on}\"");
        }
        ensure!(self.on != On::Match || !self.filter.is_empty(), "`match` needs a filter");
        ensure!(self.window.is_none() || self.threshold.is_some(), "`window` needs a `threshold`");
        ensure!(self.window_us() <= LONGEST_WINDOW_US, "`window` may be at most 7d");
        self.filter.condition(self.target(), 0)?;
        Ok(())
    }

    /// What it is raised on, for a page. Its filter is not part of this.
    pub(super) fn in_words(&self) -> String {
        let kinds: Vec<&str> = self.findings.iter().map(|kind| kind.as_str()).collect();
        let kinds =
            if kinds.is_empty() { String::new() } else { format!(" ({})", kinds.join(", ")) };

        match (self.on, self.min_turn, self.min_severity) {
            (On::Waiting, ..) => {
                format!("An agent has waited {} for a person", self.after.unwrap_or(USUAL_WAIT))
            }
            (On::Finished, Some(length), _) => format!("A turn of {length} or more has ended"),
            (On::Finished, None, _) => "A turn has ended".to_owned(),
            (On::Failed, ..) => "A turn has ended on an error".to_owned(),
            (On::Blocked, ..) => "A call or a prompt was blocked".to_owned(),
            (On::HookFailure, ..) => "A guard has failed open".to_owned(),
            (On::Finding, _, Some(least)) => format!("A finding{kinds} is {least} or graver"),
            (On::Finding, _, None) => format!("There is a finding{kinds}"),
            (On::Silent, ..) => "A device or its hooks have gone quiet".to_owned(),
            (On::Match, ..) => "Something matches the filter".to_owned(),
        }
    }

    /// How long a thing must stay true.
    pub(super) fn after_us(&self) -> i64 {
        match self.on {
            On::Waiting => self.after.unwrap_or(USUAL_WAIT).as_us(),
            On::Silent => 0,
            _ => self.after.map_or(0, Span::as_us),
        }
    }

    /// For `silent`: how long a device may send nothing.
    pub(super) fn quiet_us(&self) -> i64 {
        self.after.map_or(7 * DAY_US, Span::as_us)
    }

    pub(super) fn threshold(&self) -> i64 {
        self.threshold.map_or(1, |threshold| threshold.get().into())
    }

    pub(super) fn window_us(&self) -> i64 {
        self.window.map_or(10 * MINUTE_US, Span::as_us)
    }

    /// The most hits in any one window that holds the newest to arrive, which need not be the
    /// latest to happen.
    pub(super) fn densest(&self, others_us: impl Iterator<Item = i64>, time_us: i64) -> i64 {
        let mut times: Vec<i64> = others_us.chain([time_us]).collect();
        times.sort_unstable();
        let starts = times.iter().enumerate();
        let starts =
            starts.filter(|(_, start)| (time_us - self.window_us()..=time_us).contains(start));
        let counts = starts.map(|(place, start)| {
            times.partition_point(|it| *it <= start + self.window_us()) - place
        });
        counts.max().unwrap_or(1) as i64
    }

    /// A perishable hit that is judged this late came out of a backlog.
    pub(super) fn is_stale(&self, time_us: i64, now_us: i64) -> bool {
        self.on.is_perishable() && now_us - time_us > self.after_us() + STALE_US
    }

    /// `hits` are the group's within the window, this one among them.
    pub(super) fn effect(&self, hits: i64, since_last_alert_us: Option<i64>) -> Effect {
        let cooldown_us = self.cooldown.map(Span::as_us);
        if since_last_alert_us.zip(cooldown_us).is_some_and(|(since, cooldown)| since < cooldown) {
            Effect::Repeats
        } else if hits < self.threshold() {
            Effect::Counts
        } else {
            Effect::Raises
        }
    }

    /// The rows that a `match` rule runs over.
    pub(super) fn target(&self) -> Target {
        match self.over {
            _ if self.on != On::Match => Target::Records,
            Some(Over::ToolCalls) => Target::Calls,
            Some(Over::Events) => Target::Events,
            Some(Over::HookRuns) => Target::Runs,
            None if self.filter.uses(Field::Verdict) => Target::Runs,
            None if self.filter.uses(Field::Event) => Target::Events,
            None => Target::Calls,
        }
    }
}

/// Of a rule or a channel. It goes into labels, forms and messages.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(pub String);

impl TryFrom<String> for Name {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let fits = (1..=64).contains(&name.chars().count()) && !name.contains(char::is_control);
        fits.then_some(Self(name)).ok_or("a name has 1 to 64 characters, on one line")
    }
}

fn yes() -> bool {
    true
}

fn by_user() -> Vec<Grouping> {
    vec![Grouping::User]
}

fn optional<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    parsed(deserializer).map(Some)
}
