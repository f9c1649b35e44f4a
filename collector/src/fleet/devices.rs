//! A device as its check-ins, its token and its batches show it.

use hooktrail_core::wire::AgentStatus;
use hooktrail_core::words;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::fields::DEVICES;
use crate::base::clock::MILLISECOND_US;
use crate::base::ids::DeviceId;
use crate::identity::owners::Basis;
use crate::identity::tokens;
use crate::log::AuditAction;
use crate::log::{self, Audit};
use crate::query::filter::Target;
use crate::query::{Item, Time, as_time};
use crate::sql;
use crate::store::{Db, Sql, Store};
use crate::views::device_health::DeviceState;

words! {
    pub enum Problem {
        /// Some agent's hooks do not run.
        Hooks = "hooks",
        /// An agent has finished a turn that no hook reported.
        Unrecorded = "unrecorded",
        Gaps = "gaps",
        Drops = "drops",
        Unparsed = "unparsed",
        Clock = "clock",
        /// It has sent numbers twice.
        Cloned = "cloned",
        /// Its shim is older than the collector.
        Outdated = "outdated",
    }
}

impl Problem {
    /// For a device `d` of [`device_health`](crate::views::device_health).
    pub(super) fn condition(self) -> Sql {
        sql!(match self {
            Self::Hooks => "d.hooks_off",
            Self::Unrecorded => "d.unrecorded_us IS NOT NULL",
            Self::Outdated => "d.outdated",
            Self::Gaps => "d.missing > 0",
            Self::Drops => "d.dropped > 0",
            Self::Unparsed => "d.unparsed > 0",
            Self::Clock => "d.wrong_clock",
            Self::Cloned => "d.repeated > 0",
        })
    }
}

/// An enrolled machine.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Device {
    pub id: DeviceId,
    pub user: String,
    /// Its owner's.
    #[sqlx(skip)]
    pub aliases: Vec<String>,
    pub account: String,
    pub host: String,
    pub os: String,
    pub shim_version: String,
    #[sqlx(skip)]
    pub agents: Vec<AgentStatus>,
    #[sqlx(try_from = "String")]
    pub state: DeviceState,
    #[sqlx(skip)]
    pub problems: Vec<Problem>,
    #[serde(rename = "enrolled", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub enrolled_us: i64,
    #[serde(rename = "last_seen", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub last_seen_us: i64,
    #[serde(rename = "expires", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub expires_us: Option<i64>,
    #[serde(rename = "revoked", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub revoked_us: Option<i64>,
    pub backlog_records: i64,
    pub backlog_bytes: i64,
    pub received: i64,
    pub dropped: i64,
    pub unparsed: i64,
    pub missing: i64,
    pub repeated: i64,
    /// How far the collector's clock is ahead of the device's.
    #[sqlx(skip)]
    clock_offset_ms: i64,
    /// Null while `user` is only the name that the machine claims.
    #[sqlx(skip)]
    pub owner: Option<String>,
    #[serde(rename = "owner_basis")]
    #[sqlx(try_from = "String")]
    pub basis: Basis,
    /// It stands for a managed install, until one of the machine's accounts has enrolled.
    pub whole_machine: bool,
    /// A CI job or a container, which retires by itself.
    pub short_lived: bool,
    pub unrecorded_agent: Option<String>,
    /// When that agent last finished a turn that no hook reported.
    #[serde(rename = "unrecorded", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub unrecorded_us: Option<i64>,
    /// It has lost records since anybody last acknowledged that.
    pub open_gaps: bool,
    #[serde(skip)]
    pub checked_in_us: Option<i64>,
    #[serde(skip)]
    pub clock_offset_us: i64,
}

#[derive(sqlx::FromRow)]
struct Stored {
    #[sqlx(flatten)]
    device: Device,
    agents: String,
    /// Between line feeds.
    aliases: Option<String>,
    /// Between spaces.
    problems: String,
}

impl From<Stored> for Device {
    fn from(Stored { device, agents, aliases, problems }: Stored) -> Self {
        let mut aliases = Vec::from_iter(aliases.unwrap_or_default().lines().map(str::to_owned));
        aliases.sort_unstable();
        Self {
            aliases,
            agents: serde_json::from_str(&agents).unwrap_or_default(),
            problems: problems.split(' ').filter_map(|word| word.parse().ok()).collect(),
            clock_offset_ms: device.clock_offset_us / MILLISECOND_US,
            owner: device.basis.is_proof().then(|| device.user.clone()),
            ..device
        }
    }
}

impl Item for Device {
    const TARGET: Target = Target::Declared(&DEVICES);
    const LIST: &'static str = "devices";
    const NOUN: &'static str = "device";
    const LOADED_AT_ONCE: usize = 1_000;

    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        let problems = Problem::ALL.iter().map(|problem| {
            sql!("CASE WHEN ? THEN '? ' ELSE '' END", problem.condition(), sql!(problem.as_str()))
        });
        let query = sql!(
            r#"SELECT d.*, p.name AS "user", ? AS problems, ? AS open_gaps,
                 (SELECT string_agg(alias, ?) FROM aliases WHERE person_id = p.id) AS aliases
               FROM ? JOIN people p ON p.id = d.person_id WHERE d.id ?"#,
            Sql::join(problems, " || "),
            super::gaps::is_open(),
            "\n",
            Self::TARGET.tables(),
            Sql::in_ints(ids.iter().copied()),
        );
        Ok(db.all::<Stored>(query).await?.into_iter().map(Self::from).collect())
    }

    fn id(&self) -> i64 {
        self.id.0
    }
}

impl Device {
    pub fn has(&self, problem: Problem) -> bool {
        self.problems.contains(&problem)
    }

    /// What it has sent stays.
    pub async fn revoke(&self, store: &Store, actor: &str) -> sqlx::Result<()> {
        let mut db = log::begin_change(store).await?;
        if tokens::end(&mut db, sql!("device_id = ?", self.id)).await? {
            let details = json!({"device_id": self.id, "account": self.account, "host": self.host});
            Audit { action: AuditAction::DeviceRevoked, actor, details }.append(&mut db).await?;
        }
        db.commit().await
    }
}
