//! How each required hook stands with each agent on each device.

use hooktrail_core::{dialects, words};
use schemars::JsonSchema;
use serde::Serialize;

use super::fields::{self, AGENT, DEVICE, HOST, Holder, NAME, USER};
use crate::base::clock;
use crate::identity::Scope;
use crate::query::Item;
use crate::query::filter::{Field, Fields, ListField, Rows, Target, Values};
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::device_health;
use crate::web::list::Facet;

/// A check's id is made of its device's, its required hook's and its agent's place.
const IDS_OF_DEVICE: i64 = 1 << 24;
const IDS_OF_REQUIRED_HOOK: i64 = 16;

words! {
    /// Of several copies of a hook, the one that comes first here decides.
    pub enum Standing {
        Missing = "missing",
        /// Its digest, its arguments or its matcher are not the approved ones.
        Altered = "altered",
        CannotWork = "cannot-work",
        NeverFires = "never-fires",
        /// A file could not be read, or the device's shim reports no inventory.
        Unknown = "unknown",
        Ok = "ok",
        /// It is in place, and no run of it has been seen.
        NotSeenRunning = "not-seen-running",
        /// Only some of the device's projects have it.
        InSomeProjects = "in-some-projects",
    }
}

impl Standing {
    pub const UNMET: [Self; 5] =
        [Self::Missing, Self::Altered, Self::CannotWork, Self::NeverFires, Self::Unknown];

    pub fn tone(self) -> &'static str {
        match self {
            Self::Missing | Self::Altered | Self::CannotWork | Self::NeverFires => "bad",
            Self::Unknown | Self::InSomeProjects => "warn",
            Self::NotSeenRunning => "quiet",
            Self::Ok => "good",
        }
    }

    /// After its place in the order, so that the least of several texts is the one that decides.
    fn ranked(self) -> String {
        format!("{}{self}", self as u8)
    }
}

const STATE: ListField = ListField::new("state", Values::Words(Standing::WORDS, "x.state"))
    .also_parameter("Only checks in this state.");
const REQUIRED: ListField = ListField::new(
    "required",
    Values::Matching(|pattern| fields::is_id("x.required_hook_id", pattern)),
);
const TEXT: ListField = ListField::new(
    "text",
    Values::Matching(|pattern| pattern.anywhere().matches("(x.name || ' ' || d.host)")),
);

pub(super) const FACETS: &[Facet] = &[
    Facet::new("State", Field::Own(&STATE)),
    Facet::new("Hook", Field::Own(&NAME)),
    Facet::new("Agent", Field::Own(&AGENT)),
];

static CHECKS: Rows = Rows {
    tables: |now_us, scope| checks(now_us, device_health::within(scope)),
    always: "TRUE",
    of_person: fields::of_person,
    id_column: "x.id",
    time_column: "x.created_us",
    ordered_by_time: false,
    fields: Fields {
        own: &[STATE, NAME, REQUIRED, AGENT, USER, HOST, DEVICE],
        common: &[],
        text: Some(&TEXT),
    },
    activity: None,
};

/// What follows `FROM`: the checks `x` of the devices `d` that meet a condition.
fn checks(now_us: i64, devices: Sql) -> Sql {
    let places = dialects::ALL.iter().zip(0_i64..);
    let places = places.map(|(dialect, place)| sql!("WHEN ? THEN ?", dialect.name(), place));

    // A check-in counts the user's own hooks, so where it has none, silence is no doubt.
    let agents = sql!(
        "SELECT d.id AS device_id, a.value ->> 'agent' AS agent,
           COUNT(CASE WHEN CAST(a.value ->> 'user_hooks' AS TEXT) <> '0'
                        OR a.value ->> 'hooks' = 'managed' THEN 1 END) > 0 AS may_have_hooks
         FROM devices d CROSS JOIN ?
         WHERE ? AND ? AND a.value ->> 'agent' ? GROUP BY d.id, a.value ->> 'agent'",
        device_health::agents(),
        devices,
        device_health::is_at_work("d.id", now_us),
        Sql::in_texts(dialects::ALL.iter().map(|dialect| dialect.name())),
    );
    sql!(
        "(SELECT p.device_id * ? + (q.id * ?) % ? + CASE p.agent ? END AS id, q.id AS required_hook_id,
            q.name, q.created_us, p.device_id, p.agent, substr(COALESCE((?), ?), 2) AS state
          FROM required_hooks q JOIN (?) p ON q.agent IN ('', p.agent)) x
         JOIN devices d ON d.id = x.device_id",
        IDS_OF_DEVICE,
        IDS_OF_REQUIRED_HOOK,
        IDS_OF_DEVICE,
        Sql::join(places, " "),
        standing_of_copies(),
        standing_without_a_copy(),
        agents,
    )
}

/// A hook that is given arguments has a `#` and their digest after its name.
fn standing_of_copies() -> Sql {
    sql!(
        "SELECT MIN(CASE
             WHEN q.digests <> '' AND (v.name <> q.name OR replace(q.digests, v.digest, '') = q.digests)
               OR q.digests <> '' AND v.flaw = 'altered-command'
               OR q.matcher NOT IN ('', v.matcher) THEN ?
             WHEN v.flaw = 'never-fires' THEN ?
             WHEN v.flaw <> 'altered-command' THEN ?
             WHEN f.state <> 'read' THEN ?
             WHEN f.scope = 'project' THEN ?
             WHEN v.last_run_us IS NULL THEN ? ELSE ? END)
         FROM hook_versions v JOIN inventory_sources f ON f.id = v.source_id
         WHERE v.device_id = p.device_id AND v.agent = p.agent AND v.until_us IS NULL
           AND (v.name = q.name OR substr(v.name, 1, length(q.name) + 1) = q.name || '#')
           AND lower(q.event) IN ('', lower(v.event))",
        Standing::Altered.ranked(),
        Standing::NeverFires.ranked(),
        Standing::CannotWork.ranked(),
        Standing::Unknown.ranked(),
        Standing::InSomeProjects.ranked(),
        Standing::NotSeenRunning.ranked(),
        Standing::Ok.ranked(),
    )
}

fn standing_without_a_copy() -> Sql {
    sql!(
        "CASE WHEN EXISTS (SELECT 1 FROM inventory_sources f WHERE f.device_id = p.device_id
                             AND f.agent = p.agent AND f.state <> 'read' AND NOT f.is_gone
                             AND f.scope <> 'project')
                OR p.may_have_hooks
                   AND NOT EXISTS (SELECT 1 FROM inventory_sources f
                                   WHERE f.device_id = p.device_id AND NOT f.is_gone)
              THEN ? ELSE ? END",
        Standing::Unknown.ranked(),
        Standing::Missing.ranked(),
    )
}

/// How a required hook stands with one agent on one device.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct RequiredHookCheck {
    pub id: i64,
    required_hook_id: i64,
    pub name: String,
    pub agent: String,
    #[sqlx(try_from = "String")]
    pub state: Standing,
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub holder: Holder,
}

impl Item for RequiredHookCheck {
    const TARGET: Target = Target::Declared(&CHECKS);
    const LIST: &'static str = "required-hook-checks";
    const NOUN: &'static str = "check";
    const LOADED_AT_ONCE: usize = 1_000;

    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        let devices = Sql::in_ints(ids.iter().map(|id| id / IDS_OF_DEVICE));
        let checks = checks(clock::now_us(), sql!("d.id ?", devices));
        let ids = Sql::in_ints(ids.iter().copied());
        db.all(sql!("SELECT x.*, ? FROM ? WHERE x.id ?", sql!(Holder::COLUMNS), checks, ids)).await
    }

    fn id(&self) -> i64 {
        self.id
    }
}

#[derive(sqlx::FromRow)]
pub struct StandingCount {
    pub required_hook_id: i64,
    #[sqlx(try_from = "String")]
    pub state: Standing,
    pub checks: i64,
}

/// How many checks of each required hook are in each state, the worst first.
pub struct Standings(Vec<StandingCount>);

impl Standings {
    pub async fn load(db: &mut Db, scope: Scope) -> sqlx::Result<Self> {
        if db.value::<i64>(sql!("SELECT COUNT(*) FROM required_hooks")).await? == 0 {
            return Ok(Self(Vec::new()));
        }

        let query = sql!(
            "SELECT x.required_hook_id, x.state, COUNT(*) AS checks FROM ? GROUP BY 1, 2",
            RequiredHookCheck::TARGET.tables_within(scope),
        );
        let mut counts: Vec<StandingCount> = db.all(query).await?;
        counts.sort_by_key(|count| count.state);
        Ok(Self(counts))
    }

    pub fn count(&self, state: Standing) -> i64 {
        self.0.iter().filter(|count| count.state == state).map(|count| count.checks).sum()
    }

    pub(super) fn of(&self, required_hook_id: &i64) -> Vec<&StandingCount> {
        self.0.iter().filter(|count| count.required_hook_id == *required_hook_id).collect()
    }
}
