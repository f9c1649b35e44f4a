//! Coverage as a list: one item for each person.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::{CoverageState, Tie, TiedMachine};
use crate::base::clock::{self, DAY_US};
use crate::base::ids::DeviceId;
use crate::fleet::roster;
use crate::query::filter::{Fields, ListField, Pattern, Rows, Target, Values};
use crate::query::{Item, Time, as_time};
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::device_health;

/// A machine that has sent no record for this long is idle.
const IDLE_AFTER_US: i64 = DAY_US;
const NAME: &str = "COALESCE(NULLIF(r.name, ''), r.identifier, p.name, '')";
const ROSTER: &str = "(CASE WHEN c.roster_id IS NULL THEN 'unlisted' ELSE 'listed' END)";

static PEOPLE: Rows = Rows {
    tables: |_, _| {
        sql!(
            "coverage c LEFT JOIN roster r ON r.id = c.roster_id
             LEFT JOIN people p ON p.id = c.person_id"
        )
    },
    always: "TRUE",
    // A row tells of the machines that only claim a person's name, which they may not see.
    of_person: |_| sql!("FALSE"),
    id_column: "c.id",
    time_column: "c.noticed_us",
    ordered_by_time: true,
    fields: Fields {
        own: &[
            ListField::new("state", Values::Words(CoverageState::WORDS, "c.state")),
            ListField::new("user", Values::Matching(goes_by)).counted_as(NAME),
            ListField::new("team", Values::Text("NULLIF(r.team, '')")),
            ListField::new("roster", Values::Words(&["listed", "unlisted"], ROSTER)),
        ],
        common: &[],
        text: Some(&ListField::new("text", Values::Matching(mentions))),
    },
    activity: None,
};

fn goes_by(name: &Pattern) -> Sql {
    sql!(
        "(? OR ? OR ? OR ? OR EXISTS (SELECT 1 FROM aliases WHERE person_id = c.person_id AND ?))",
        name.matches("r.name"),
        name.matches_folded(sql!("r.email")),
        name.matches_folded(sql!("r.accounts")),
        name.matches_folded(sql!("p.folded")),
        name.matches_folded(sql!("alias")),
    )
}

fn mentions(text: &Pattern) -> Sql {
    let text = text.anywhere();
    let (team, hosts) = (text.matches("r.team"), text.matches_folded(sql!("r.hosts")));
    sql!("(? OR ? OR ?)", goes_by(&text), team, hosts)
}

/// A person who is on the roster, or has a machine in service.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
#[schemars(rename = "Coverage")]
pub struct CoverageItem {
    pub id: i64,
    pub name: String,
    pub email: Option<String>,
    /// As the roster gives them.
    #[sqlx(skip)]
    pub accounts: Vec<String>,
    pub team: Option<String>,
    /// What the other lists call them, once they have enrolled.
    pub user: Option<String>,
    pub on_roster: bool,
    #[sqlx(try_from = "String")]
    pub state: CoverageState,
    /// When the collector first found them in this state.
    #[serde(rename = "noticed", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub noticed_us: i64,
    /// Up to ten of their machines in service, the gravest first.
    #[sqlx(skip)]
    pub devices: Vec<CoveredMachine>,
}

#[derive(sqlx::FromRow)]
struct Stored {
    #[sqlx(flatten)]
    item: CoverageItem,
    account_lines: Option<String>,
    machines: String,
}

#[derive(Serialize, JsonSchema)]
pub struct CoveredMachine {
    pub state: CoverageState,
    pub tie: Tie,
    /// It is covered, and no agent has worked there for a day.
    pub idle: bool,
    #[serde(flatten)]
    pub latest: LatestReport,
}

#[derive(Clone, Serialize, JsonSchema, sqlx::FromRow)]
pub struct LatestReport {
    pub id: DeviceId,
    pub host: String,
    pub account: String,
    pub shim_version: String,
    /// It stands for a managed install that nobody has used yet.
    pub whole_machine: bool,
    #[serde(rename = "last_seen", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub last_seen_us: i64,
    #[serde(rename = "last_record", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub last_batch_us: Option<i64>,
    pub unrecorded_agent: Option<String>,
    /// When that agent last finished a turn that no hook reported.
    #[serde(rename = "unrecorded", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub unrecorded_us: Option<i64>,
}

impl Item for CoverageItem {
    const TARGET: Target = Target::Declared(&PEOPLE);
    const LIST: &'static str = "coverage";
    const NOUN: &'static str = "user";
    const LOADED_AT_ONCE: usize = 1_000;

    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        let query = sql!(
            r#"SELECT c.id, ? AS name, r.email, r.accounts AS account_lines,
                 NULLIF(r.team, '') AS team, p.name AS "user", c.roster_id IS NOT NULL AS on_roster,
                 c.state, c.noticed_us, c.machines
               FROM ? WHERE c.id ?"#,
            sql!(NAME),
            Self::TARGET.tables(),
            Sql::in_ints(ids.iter().copied()),
        );
        let rows: Vec<Stored> = db.all(query).await?;
        let tied: Vec<Vec<TiedMachine>> = rows
            .iter()
            .map(|row| serde_json::from_str(&row.machines).unwrap_or_default())
            .collect();
        let device_ids = Vec::from_iter(tied.iter().flatten().map(|machine| machine.id));
        let reports = latest_reports(db, device_ids).await?;

        let items = rows.into_iter().zip(tied).map(|(row, machines)| {
            let with_report = |machine: TiedMachine| {
                Some(CoveredMachine::new(machine, reports.get(&machine.id)?.clone()))
            };
            Self {
                accounts: roster::split(&row.account_lines.unwrap_or_default()),
                devices: machines.into_iter().filter_map(with_report).collect(),
                ..row.item
            }
        });
        Ok(items.collect())
    }

    fn id(&self) -> i64 {
        self.id
    }
}

impl CoveredMachine {
    fn new(TiedMachine { state, tie, .. }: TiedMachine, latest: LatestReport) -> Self {
        let is_at_rest =
            latest.last_batch_us.is_none_or(|time_us| clock::now_us() - time_us > IDLE_AFTER_US);
        Self { state, tie, idle: state.is_reporting() && is_at_rest, latest }
    }
}

async fn latest_reports(
    db: &mut Db,
    ids: Vec<DeviceId>,
) -> sqlx::Result<HashMap<DeviceId, LatestReport>> {
    let query = sql!(
        "SELECT d.id, d.host, d.account, d.shim_version, d.whole_machine, d.last_seen_us,
           d.last_batch_us, d.unrecorded_agent, d.unrecorded_us
         FROM ? WHERE d.id ?",
        device_health::devices(clock::now_us()),
        Sql::in_ints(ids),
    );
    let reports: Vec<LatestReport> = db.all(query).await?;
    Ok(reports.into_iter().map(|report| (report.id, report)).collect())
}
