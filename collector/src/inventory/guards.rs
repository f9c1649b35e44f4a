//! The versions of each hook across the fleet, and the guards that cannot work.

use hooktrail_core::wire::Flaw;
use hooktrail_core::words::Verdict;
use schemars::JsonSchema;
use serde::Serialize;

use super::fields::{self, DIGEST, NAME};
use crate::base::clock;
use crate::identity::Scope;
use crate::query::filter::{Fields, ListField, Rows, Target, Values};
use crate::query::{Item, Time, as_time, milliseconds};
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::{Tally, device_health};

/// Of one version, the runs on so many devices are added up: those where it ran last.
const MAX_TALLIES: usize = 1_000;
const MAX_BROKEN_SHOWN: i64 = 20;

const IS: ListField = ListField::new(
    "is",
    Values::Cases(&["guard", "in-use", "flawed"], |word| match word {
        "guard" => sql!("x.guard"),
        "in-use" => sql!("x.devices > 0"),
        _ => sql!("x.flawed_devices > 0"),
    }),
);
const TEXT: ListField =
    ListField::new("text", Values::Matching(|pattern| pattern.anywhere().matches("x.name")));

static VERSIONS: Rows = Rows {
    tables: |now_us, scope| sql!("(?) x", versions(now_us, scope, sql!("TRUE"))),
    always: "TRUE",
    // Its tables have kept to the scope.
    of_person: |_| sql!("TRUE"),
    id_column: "x.id",
    time_column: "x.first_us",
    ordered_by_time: false,
    fields: Fields { own: &[NAME, DIGEST, IS], common: &[], text: Some(&TEXT) },
    activity: None,
};

/// `FROM … WHERE …` for the rows `v` that a scope may see.
fn rows(now_us: i64, scope: Scope) -> Sql {
    let device = fields::device_in_service("v.device_id", now_us);
    sql!("FROM hook_versions v ? WHERE ?", device, device_health::within(scope))
}

fn versions(now_us: i64, scope: Scope, which: Sql) -> Sql {
    sql!(
        "SELECT MIN(v.id) AS id, v.name, v.digest, MIN(v.since_us) AS first_us,
           MAX(v.last_run_us) AS last_run_us, COUNT(CASE WHEN v.is_guard THEN 1 END) > 0 AS guard,
           COUNT(DISTINCT CASE WHEN v.until_us IS NULL THEN v.device_id END) AS devices,
           COUNT(DISTINCT CASE WHEN v.until_us IS NULL AND v.flaw IS NOT NULL THEN v.device_id END)
             AS flawed_devices
         ? AND ? GROUP BY v.name, v.digest",
        rows(now_us, scope),
        which,
    )
}

/// One version of a hook, by its digest, on all devices.
#[derive(Default, Serialize, JsonSchema, sqlx::FromRow)]
#[sqlx(default)]
pub struct HookVersion {
    pub id: i64,
    pub name: String,
    pub digest: String,
    /// It is set on an event at which it can stop an action.
    pub guard: bool,
    /// Those that have it now.
    pub devices: i64,
    /// Of those, the ones on which it cannot work.
    pub flawed_devices: i64,
    #[serde(rename = "first_seen", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub first_us: i64,
    #[serde(rename = "last_run", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub last_run_us: Option<i64>,
    #[serde(flatten)]
    #[sqlx(skip)]
    pub timings: Timings,
}

/// Of the runs that the shim has timed.
#[derive(Default, Serialize, JsonSchema)]
pub struct Timings {
    pub runs: i64,
    pub blocks: i64,
    /// Errors and timeouts.
    pub failures: i64,
    #[serde(rename = "p50_ms", serialize_with = "milliseconds")]
    #[schemars(with = "Option<f64>")]
    pub p50_us: Option<i64>,
    #[serde(rename = "p95_ms", serialize_with = "milliseconds")]
    #[schemars(with = "Option<f64>")]
    pub p95_us: Option<i64>,
    #[serde(rename = "p99_ms", serialize_with = "milliseconds")]
    #[schemars(with = "Option<f64>")]
    p99_us: Option<i64>,
    /// False if only the 1,000 devices where it ran last are counted.
    pub exact: bool,
}

impl Timings {
    fn of(tallies: &[String]) -> Self {
        let mut sum = Tally::default();
        tallies.iter().take(MAX_TALLIES).for_each(|tally| sum.merge(&Tally::from_column(tally)));

        Self {
            runs: sum.runs(),
            blocks: sum.with_verdict(Verdict::Block),
            failures: sum.with_verdict(Verdict::Error) + sum.with_verdict(Verdict::Timeout),
            p50_us: sum.percentile_us(0.5),
            p95_us: sum.percentile_us(0.95),
            p99_us: sum.percentile_us(0.99),
            exact: tallies.len() <= MAX_TALLIES,
        }
    }
}

impl Item for HookVersion {
    const TARGET: Target = Target::Declared(&VERSIONS);
    const LIST: &'static str = "guards";
    const NOUN: &'static str = "version";
    const LOADED_AT_ONCE: usize = 1_000;

    /// Its figures depend on the scope, and come from [`Self::keep_to`].
    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        let ids = Sql::in_ints(ids.iter().copied());
        db.all(sql!("SELECT id, name, digest FROM hook_versions WHERE id ?", ids)).await
    }

    async fn keep_to(db: &mut Db, scope: Scope, items: &mut Vec<Self>) -> sqlx::Result<()> {
        let now_us = clock::now_us();
        for item in items {
            let which = sql!("v.name = ? AND v.digest = ?", &item.name, &item.digest);
            let Some(version) = db.optional::<Self>(versions(now_us, scope, which.clone())).await?
            else {
                continue;
            };

            let tallies = sql!(
                "SELECT v.tally ? AND ? AND v.runs > 0 ORDER BY v.last_run_us DESC LIMIT ?",
                rows(now_us, scope),
                which,
                MAX_TALLIES as i64 + 1,
            );
            let timings = Timings::of(&db.column::<String>(tallies).await?);
            *item = Self { timings, ..version };
        }
        Ok(())
    }

    fn id(&self) -> i64 {
        self.id
    }
}

/// One hook with one flaw, on however many devices.
#[derive(sqlx::FromRow)]
pub(super) struct Broken {
    pub name: String,
    #[sqlx(try_from = "String")]
    pub flaw: Flaw,
    pub is_guard: bool,
    pub devices: i64,
    /// How many such pairs there are.
    pub total: i64,
}

/// As the index of flawed hooks has it.
const IS_BROKEN: &str = "v.flaw IS NOT NULL AND v.until_us IS NULL";

impl Broken {
    /// Guards first.
    pub async fn commonest(db: &mut Db, scope: Scope) -> sqlx::Result<Vec<Self>> {
        db.all(sql!(
            "SELECT v.name, v.flaw, v.is_guard, COUNT(DISTINCT v.device_id) AS devices,
               COUNT(*) OVER () AS total
             ? AND ? GROUP BY v.name, v.flaw, v.is_guard
             ORDER BY v.is_guard DESC, devices DESC, v.name LIMIT ?",
            rows(clock::now_us(), scope),
            sql!(IS_BROKEN),
            MAX_BROKEN_SHOWN,
        ))
        .await
    }

    pub fn why(&self) -> &'static str {
        match self.flaw {
            Flaw::MissingScript => "Its script is not there.",
            Flaw::NotExecutable => "Its script may not be executed.",
            Flaw::UnreadableScript => "Its script cannot be read, or is no regular file.",
            Flaw::MatchesNoTool => "Its matcher matches none of its agent’s tools.",
            Flaw::OnlyExitsOne => {
                "It refuses only by exit 1, which lets the action go ahead. Exit 2 blocks."
            }
            Flaw::AnswerIgnored => "It runs in the background, or its exit code is thrown away.",
            Flaw::NotACommand => "Its type is not “command”, so its command is not run.",
            Flaw::TimeoutTooShort => "Its timeout is under a second, which may end it unheard.",
            Flaw::AlteredCommand => {
                "An option, a variable or a condition before its script may disable it."
            }
            Flaw::Untrusted => "Its agent skips it until its user has reviewed it.",
            Flaw::SwitchedOff => "A setting switches it off.",
            Flaw::NeverFires => "Events that should run it were recorded, and no run of it.",
        }
    }
}

pub async fn count_devices_with_broken_guard(db: &mut Db, scope: Scope) -> sqlx::Result<i64> {
    let rows = rows(clock::now_us(), scope);
    db.value(sql!(
        "SELECT COUNT(DISTINCT v.device_id) ? AND ? AND v.is_guard",
        rows,
        sql!(IS_BROKEN)
    ))
    .await
}
