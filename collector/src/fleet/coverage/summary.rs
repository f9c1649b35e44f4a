//! Coverage in numbers, for the page, the API, the metric and the list of concerns.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::CoverageState;
use crate::base::clock::{self, MINUTE_US};
use crate::query::{Time, as_time};
use crate::sql;
use crate::store::Db;

const STALE_AFTER_US: i64 = 5 * MINUTE_US;

/// How many people are in each state.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CoverageSummary")]
pub struct Summary {
    /// Without a roster, nobody can be known to be missing.
    pub has_roster: bool,
    #[schemars(with = "BTreeMap<String, i64>")]
    pub on_roster: BTreeMap<CoverageState, i64>,
    /// Those who have a machine in service all the same.
    #[schemars(with = "BTreeMap<String, i64>")]
    pub off_roster: BTreeMap<CoverageState, i64>,
    /// The roster was compared with the fleet then, or later.
    #[serde(rename = "checked", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub checked_us: Option<i64>,
}

#[derive(sqlx::FromRow)]
struct Count {
    #[sqlx(try_from = "String")]
    state: CoverageState,
    listed: i64,
    people: i64,
}

impl Summary {
    pub async fn read(db: &mut Db) -> sqlx::Result<Self> {
        let zeros = || CoverageState::ALL.iter().map(|state| (*state, 0)).collect();
        let mut summary = Self {
            has_roster: db.value(sql!("SELECT EXISTS (SELECT 1 FROM roster)")).await?,
            on_roster: zeros(),
            off_roster: zeros(),
            checked_us: super::checked_us(db).await?,
        };

        let counts = "SELECT state, COUNT(roster_id) AS listed, COUNT(*) AS people
                      FROM coverage GROUP BY state";
        for Count { state, listed, people } in db.all(sql!(counts)).await? {
            summary.on_roster.insert(state, listed);
            summary.off_roster.insert(state, people - listed);
        }
        Ok(summary)
    }

    pub fn people_in(&self, state: CoverageState) -> i64 {
        self.on_roster[&state] + self.off_roster[&state]
    }

    pub fn listed(&self) -> i64 {
        self.on_roster.values().sum()
    }

    pub fn unlisted(&self) -> i64 {
        self.off_roster.values().sum()
    }

    /// Of those on the roster.
    pub fn not_reporting(&self) -> i64 {
        let states = self.on_roster.iter().filter(|(state, _)| !state.is_reporting());
        states.map(|(_, people)| people).sum()
    }

    pub fn is_stale(&self) -> bool {
        self.checked_us.is_none_or(|time_us| clock::now_us() - time_us > STALE_AFTER_US)
    }
}
