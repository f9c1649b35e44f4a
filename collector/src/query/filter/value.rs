//! What may follow each field's colon.

use chrono::{NaiveDate, NaiveDateTime};
use hooktrail_core::words::Verdict;

use super::pattern::Pattern;
use super::{Field, Found};
use crate::base::clock::{self, DAY_US};
use crate::base::values::Span;
use crate::log::{DecidedBy, Kind};
use crate::views::{Outcome, SessionState, Source};

#[derive(Clone, Debug)]
pub(super) enum Value {
    /// The term's pattern says it all.
    Text,
    /// The words of a closed vocabulary that the pattern fits.
    Words(Vec<&'static str>),
    /// An operator of SQL, and its right side.
    Compare(&'static str, i64),
    Time(Time),
    Found(Found),
    /// What a scan is taken to find, while SQL narrows the rows for it.
    Assumed(bool),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Time {
    At(i64),
    Ago(i64),
    /// This far from the start of the present UTC day.
    FromMidnight(i64),
}

impl Field {
    /// Every value of a field that has a closed vocabulary.
    pub fn words(self) -> Option<&'static [&'static str]> {
        match self {
            Self::Kind => Some(Kind::WORDS),
            Self::Outcome => Some(Outcome::WORDS),
            Self::Decider => Some(DecidedBy::WORDS),
            Self::Verdict => Some(Verdict::WORDS),
            Self::Evidence => Some(Source::WORDS),
            Self::State => Some(SessionState::WORDS),
            Self::Is => Some(&[
                "rewritten",
                "failed-open",
                "unverified",
                "partly-read",
                "objection",
                "asked",
                "no-usage",
            ]),
            Self::Own(field) => field.words(),
            _ => None,
        }
    }
}

impl Value {
    pub fn read(field: Option<Field>, written: &Pattern) -> Result<Self, String> {
        let Some(field) = field else { return Ok(Self::Text) };
        let expected =
            |what: &str| format!("\"{field}\" takes {what}, not {:?}", written.as_value());
        if let Some(words) = field.words() {
            let choices = written.between_commas();
            if !choices.iter().all(|choice| words.iter().any(|word| choice.fits(word))) {
                return Err(expected(&format!("one of {}", words.join(", "))));
            }
            let is_chosen = |word: &&str| choices.iter().any(|choice| choice.fits(word));
            return Ok(Self::Words(words.iter().copied().filter(is_chosen).collect()));
        }
        let text = written.exact().unwrap_or_default();
        let (operator, operand) = comparison(text);
        match field {
            Field::Since | Field::Until => {
                Time::read(text, field == Field::Until).map(Self::Time).ok_or_else(|| {
                    expected(
                        "a time such as 30m, 7d, yesterday, 2026-03-31 or 2026-03-31T14:00:00Z",
                    )
                })
            }
            Field::Duration | Field::Wait => match operand.parse::<Span>() {
                Ok(span) if operator != "=" => Ok(Self::Compare(operator, span.as_us())),
                _ => Err(expected("a comparison such as >500ms or <=2s")),
            },
            Field::Exit | Field::Device => match operand.parse() {
                Ok(number) => Ok(Self::Compare(operator, number)),
                Err(_) => Err(expected("a number")),
            },
            _ if field.tries_rules() => super::Trial::read(field, written).map(|_| Self::Text),
            _ if field.names_entities() => {
                super::entities::condition(field, written).map(|_| Self::Text)
            }
            _ => Ok(Self::Text),
        }
    }
}

fn comparison(text: &str) -> (&'static str, &str) {
    let split = |operator| Some((operator, text.strip_prefix(operator)?));
    [">=", "<=", ">", "<"].into_iter().find_map(split).unwrap_or(("=", text))
}

impl Time {
    /// A whole day stands for its start, or with `end` for its end.
    fn read(text: &str, end: bool) -> Option<Self> {
        let day_us = if end { DAY_US } else { 0 };
        let in_utc = |time: NaiveDateTime| time.and_utc().timestamp_micros();
        let upper = text.to_ascii_uppercase().replace(' ', "T");
        match upper.as_str() {
            "NOW" => return Some(Self::Ago(0)),
            "TODAY" => return Some(Self::FromMidnight(day_us)),
            "YESTERDAY" => return Some(Self::FromMidnight(day_us - DAY_US)),
            _ => {}
        }
        if let Ok(date) = upper.parse::<NaiveDate>() {
            return Some(Self::At(in_utc(date.into()) + day_us));
        }
        let zoneless =
            |format| NaiveDateTime::parse_from_str(upper.trim_end_matches('Z'), format).ok();
        let zoneless = ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M"].into_iter().find_map(zoneless);
        let instant = clock::parse_rfc3339(&upper).or(zoneless.map(in_utc));
        instant.map(Self::At).or_else(|| Some(Self::Ago(text.parse::<Span>().ok()?.as_us())))
    }

    pub fn at(self, now_us: i64) -> i64 {
        match self {
            Self::At(time_us) => time_us,
            Self::Ago(span_us) => now_us - span_us,
            Self::FromMidnight(span_us) => now_us - now_us.rem_euclid(DAY_US) + span_us,
        }
    }
}
