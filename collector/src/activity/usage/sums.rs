//! Tokens added up by class, with what they cost.

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::Prices;
use crate::sql;
use crate::store::Sql;

/// No token is in two classes.
#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
#[schemars(rename = "UsageSum")]
pub struct Sum {
    /// All classes together.
    pub tokens: i64,
    /// Without what was read from a cache or written to one.
    pub input: i64,
    /// With reasoning.
    pub output: i64,
    pub cache_read: i64,
    pub cache_write: i64,
    /// Written to a cache that lasts an hour.
    pub cache_write_1h: i64,
    /// Of the tokens that have a price. Missing if none has.
    #[serde(serialize_with = "without_noise")]
    #[schemars(with = "Option<f64>")]
    pub cost: Option<f64>,
    /// Those that `cost` leaves out.
    pub unpriced_tokens: i64,
}

/// Totals that have one price.
#[derive(sqlx::FromRow)]
pub struct Alike {
    pub model: String,
    context: i64,
    since_us: i64,
    input: i64,
    output: i64,
    cache_read: i64,
    cache_write: i64,
    cache_write_1h: i64,
}

pub const TOKENS: &str =
    "CAST(SUM(x.input + x.output + x.cache_read + x.cache_write + x.cache_write_1h) AS BIGINT)";

impl Alike {
    /// A query groups by the first three.
    pub fn columns(prices: &Prices) -> Sql {
        let changes = prices.changes_us().into_iter().chain([0]);
        let cases = changes.map(|since_us| sql!("WHEN x.time_us >= ? THEN ?", since_us, since_us));
        let classes = ["input", "output", "cache_read", "cache_write", "cache_write_1h"];
        let sum = |class| sql!("CAST(SUM(x.?) AS BIGINT) AS ?", sql!(class), sql!(class));
        sql!(
            "x.model, x.context, CAST(CASE ? END AS BIGINT) AS since_us, ?",
            Sql::join(cases, " "),
            Sql::join(classes.map(sum), ", "),
        )
    }

    pub fn priced(&self, prices: &Prices) -> Sum {
        let Self { input, output, cache_read, cache_write, cache_write_1h, .. } = *self;
        let mut sum =
            Sum { input, output, cache_read, cache_write, cache_write_1h, ..Sum::default() };

        let price = prices.of(&self.model, self.since_us, self.context);
        let per_token = price.map(|price| price.per_token()).unwrap_or_default();
        let counts = [input, output, cache_read, cache_write, cache_write_1h];
        for (count, price) in counts.into_iter().zip(per_token) {
            sum.tokens += count;
            match price {
                Some(price) => *sum.cost.get_or_insert(0.0) += count as f64 * price,
                None => sum.unpriced_tokens += count,
            }
        }
        sum
    }
}

impl Sum {
    pub fn add(&mut self, other: Self) {
        self.tokens += other.tokens;
        self.input += other.input;
        self.output += other.output;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.cache_write_1h += other.cache_write_1h;
        self.unpriced_tokens += other.unpriced_tokens;
        self.cost = self.cost.into_iter().chain(other.cost).reduce(|one, more| one + more);
    }

    pub fn all_cache_writes(&self) -> i64 {
        self.cache_write + self.cache_write_1h
    }

    /// As a page shows it. Only nothing shows as 0.00.
    pub fn cost_in_words(&self) -> String {
        let Some(cost) = self.cost else { return "no price".to_owned() };
        let cents = (cost * 100.0).round() as i64;
        let amount = format!("{}.{:02}", crate::web::show::count(cents / 100), cents % 100);

        if self.unpriced_tokens > 0 {
            format!("≥\u{a0}{amount}")
        } else if cents == 0 && cost > 0.0 {
            "<\u{a0}0.01".to_owned()
        } else {
            amount
        }
    }
}

/// Sums of binary fractions end in digits that no price had.
fn without_noise<S: Serializer>(cost: &Option<f64>, out: S) -> Result<S::Ok, S::Error> {
    cost.map(|cost| (cost * 1e9).round() / 1e9).serialize(out)
}
