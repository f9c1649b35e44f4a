//! `[usage]`: the operator's own prices. None is built in, since they change and differ by contract.

use chrono::NaiveDate;
use serde::{Deserialize, Deserializer};

use crate::query::filter::Pattern;
use crate::views::usage::CONTEXT_SIZES;

const MAX_PRICES: usize = 1_000;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Prices {
    /// Only a label.
    pub currency: String,
    #[serde(rename = "price", deserialize_with = "table")]
    table: Vec<Price>,
}

/// For a million tokens of each class. Tokens of a class that it leaves out have no price.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Price {
    /// `*` is a wildcard.
    model: String,
    #[serde(default, rename = "since", deserialize_with = "start_of_day")]
    since_us: i64,
    /// It is for the requests that read more than so many tokens.
    #[serde(default, deserialize_with = "context_size")]
    above: i64,
    input: Amount,
    output: Amount,
    cache_read: Option<Amount>,
    cache_write: Option<Amount>,
    cache_write_1h: Option<Amount>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
struct Amount(f64);

impl Default for Prices {
    fn default() -> Self {
        Self { currency: "USD".to_owned(), table: Vec::new() }
    }
}

impl Prices {
    pub(super) fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    /// The moments at which any price changes, the latest first.
    pub(super) fn changes_us(&self) -> Vec<i64> {
        let mut changes = Vec::from_iter(self.table.iter().map(|price| price.since_us));
        changes.sort_unstable_by(|one, other| other.cmp(one));
        changes.dedup();
        changes
    }

    /// The one that spells out most of the model's name wins, then the newest, then the narrowest.
    pub(super) fn of(&self, model: &str, time_us: i64, context: i64) -> Option<&Price> {
        let applies = |price: &&Price| {
            let pattern = || Pattern::new(price.model.split('*').map(str::to_owned).collect());
            price.since_us <= time_us && price.above <= context && pattern().describes(model)
        };
        self.table.iter().filter(applies).max_by_key(|price| {
            let spelled = price.model.replace('*', "").len();
            (spelled, !price.model.contains('*'), price.since_us, price.above)
        })
    }
}

impl Price {
    /// In the order of [`Tokens::classes`](hooktrail_core::wire::Tokens::classes).
    pub fn per_token(&self) -> [Option<f64>; 5] {
        let Self { input, output, cache_read, cache_write, cache_write_1h, .. } = *self;
        [Some(input), Some(output), cache_read, cache_write, cache_write_1h]
            .map(|amount| amount.map(|Amount(for_a_million)| for_a_million / 1e6))
    }
}

impl TryFrom<f64> for Amount {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        let is_price = (0.0..1e12).contains(&amount);
        is_price.then_some(Self(amount)).ok_or("expected the price of a million tokens, 0 or more")
    }
}

fn table<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Price>, D::Error> {
    let table = Vec::<Price>::deserialize(deserializer)?;
    if table.len() > MAX_PRICES {
        return Err(serde::de::Error::custom(format!("there are at most {MAX_PRICES} prices")));
    }

    let mut seen = std::collections::HashSet::new();
    for price in &table {
        if !seen.insert((price.model.to_lowercase(), price.since_us, price.above)) {
            let message = format!("{:?} has two prices for the same requests", price.model);
            return Err(serde::de::Error::custom(message));
        }
    }
    Ok(table)
}

/// With quotes or without.
fn start_of_day<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Written {
        Quoted(String),
        Bare(toml_edit::Datetime),
    }

    let text = Written::deserialize(deserializer).ok().map(|written| match written {
        Written::Quoted(text) => text,
        Written::Bare(date) => date.to_string(),
    });
    let day = text.and_then(|text| text.parse::<NaiveDate>().ok());
    let start = day.and_then(|day| day.and_hms_opt(0, 0, 0));
    let start =
        start.ok_or_else(|| serde::de::Error::custom("expected a day such as 2026-03-31"))?;
    Ok(start.and_utc().timestamp_micros())
}

fn context_size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    let size = i64::deserialize(deserializer)?;
    if size != 0 && !CONTEXT_SIZES.contains(&size) {
        let sizes = CONTEXT_SIZES.map(|size| size.to_string()).join(", ");
        return Err(serde::de::Error::custom(format!("expected one of {sizes}")));
    }
    Ok(size)
}
