//! The last hours or days, starting where a stored total starts, so that totals and rows agree.

use crate::base::clock::{self, DAY_US, HOUR_US};
use crate::web::chart::{self, Buckets};
use crate::web::{Choice, Link, WebError};

/// The name in the address, and how many of which unit.
const RANGES: [(&str, i64, i64); 5] = [
    ("24h", 24, HOUR_US),
    ("7d", 7, DAY_US),
    ("14d", 14, DAY_US),
    ("30d", 30, DAY_US),
    ("90d", 90, DAY_US),
];
const DEFAULT_RANGE: &str = "7d";

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Parameters {
    pub range: String,
}

pub struct Period {
    pub name: &'static str,
    /// Whole hours or days, the present one last.
    pub units: Buckets,
}

impl Period {
    pub fn named(name: &str) -> Result<Self, WebError> {
        let wanted = if name.is_empty() { DEFAULT_RANGE } else { name };
        let range = RANGES.into_iter().find(|(known, ..)| known.eq_ignore_ascii_case(wanted));
        let (name, count, step_us) = range.ok_or_else(|| {
            let names = RANGES.map(|(name, ..)| name).join(", ");
            WebError::bad_request(format!("the range must be one of {names}"))
        })?;
        let until_us = (clock::now_us() / step_us + 1) * step_us;
        Ok(Self { name, units: Buckets { from_us: until_us - count * step_us, until_us, step_us } })
    }

    /// The list at `path`, kept to this period.
    pub fn rows(&self, path: &str) -> Link {
        Link::to(path).and(format_args!("since:{}", chart::spell(self.units.from_us)))
    }

    pub fn choices(&self, page: &Link) -> Vec<Choice> {
        let choice =
            |label| Choice { label, link: page.with("range", label), chosen: label == self.name };
        RANGES.map(|(name, ..)| choice(name)).into()
    }
}
