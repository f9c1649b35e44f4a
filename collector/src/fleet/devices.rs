//! A device as its check-ins, its token and its batches show it.

use hooktrail_core::wire::AgentStatus;
use hooktrail_core::words;
use serde_json::json;

use super::gaps::Gaps;
use super::query::DeviceQuery;
use crate::base::Error;
use crate::base::clock::{self, DAY_US, MINUTE_US};
use crate::identity::Scope;
use crate::identity::owners::Basis;
use crate::identity::tokens::{self, Validity};
use crate::log::{self, Audit};
use crate::sql;
use crate::store::{Db, Sql, Store};

const ACTIVE_FOR_US: i64 = 10 * MINUTE_US;
const SILENT_AFTER_US: i64 = 7 * DAY_US;
const TOLERATED_CLOCK_OFFSET_US: i64 = 3 * MINUTE_US;

words! {
    pub enum State {
        Active = "active",
        Idle = "idle",
        Silent = "silent",
        Expired = "expired",
        Revoked = "revoked",
    }
}

words! {
    pub enum Problem {
        /// Some agent's hooks do not run.
        Hooks = "hooks",
        Gaps = "gaps",
        Drops = "drops",
        Unparsed = "unparsed",
        Clock = "clock",
        /// It has sent numbers twice.
        Cloned = "cloned",
    }
}

#[derive(sqlx::FromRow)]
pub struct Device {
    pub id: i64,
    pub user: String,
    #[sqlx(try_from = "String")]
    pub basis: Basis,
    /// Between line feeds.
    aliases: String,
    /// The aliases of the person that it enrolled as, likewise.
    filed_as: String,
    pub account: String,
    pub host: String,
    pub os: String,
    pub shim_version: String,
    pub enrolled_us: i64,
    pub checked_in_us: Option<i64>,
    pub last_batch_us: Option<i64>,
    pub expires_us: Option<i64>,
    pub revoked_us: Option<i64>,
    pub backlog_records: i64,
    pub backlog_bytes: i64,
    /// How far the collector's clock is ahead of the device's.
    pub clock_offset_us: i64,
    pub received: i64,
    pub dropped: i64,
    pub unparsed: i64,
    settled_seq: i64,
    next_seq: i64,
    agents_json: String,
    #[sqlx(skip)]
    pub agents: Vec<AgentStatus>,
    #[sqlx(skip)]
    pub gaps: Gaps,
}

impl Device {
    /// Newest first, and without their gaps.
    async fn select(
        db: &mut Db,
        scope: Scope,
        condition: Sql,
        limit: i64,
    ) -> sqlx::Result<Vec<Self>> {
        let query = sql!(
            r#"SELECT d.id, p.name AS "user", d.account, d.host, d.os, d.shim_version, d.enrolled_us,
                 COALESCE((SELECT string_agg(alias, ?) FROM aliases WHERE person_id = p.id), '')
                   AS aliases,
                 COALESCE((SELECT string_agg(alias, ?) FROM aliases WHERE person_id =
                   (SELECT person_id FROM aliases WHERE alias = d.filed_as)), '') AS filed_as,
                 d.basis,
                 d.checked_in_us, d.backlog_records, d.backlog_bytes, d.clock_offset_us,
                 d.settled_seq, d.agents AS agents_json, k.expires_us, k.revoked_us, t.last_batch_us,
                 COALESCE(t.received, 0) AS received, COALESCE(t.next_seq, 0) AS next_seq,
                 COALESCE(t.dropped, 0) AS dropped, COALESCE(t.unparsed, 0) AS unparsed
               FROM devices d JOIN people p ON p.id = d.person_id
               LEFT JOIN tokens k ON k.device_id = d.id
               LEFT JOIN device_totals t ON t.device_id = d.id
               WHERE ? AND ? ORDER BY d.id DESC LIMIT ?"#,
            "\n",
            "\n",
            within(scope),
            condition,
            limit,
        );
        let mut devices: Vec<Self> = db.all(query).await?;
        for device in &mut devices {
            device.agents = serde_json::from_str(&device.agents_json).unwrap_or_default();
        }
        Ok(devices)
    }

    async fn find_gaps(&mut self, db: &mut Db) -> sqlx::Result<()> {
        let numbered = self.next_seq.max(self.settled_seq);
        self.gaps = Gaps::find(db, self.id, self.received, numbered).await?;
        Ok(())
    }

    pub async fn with_id(db: &mut Db, scope: Scope, id: i64) -> Result<Self, Error> {
        let found = Self::select(db, scope, sql!("d.id = ?", id), 1).await?.pop();
        let mut device = found.ok_or_else(Error::not_found)?;
        device.find_gaps(db).await?;
        Ok(device)
    }

    /// Up to `limit` devices with ids below `cursor`, and the cursor for more.
    pub async fn find(
        db: &mut Db,
        scope: Scope,
        query: &DeviceQuery,
        cursor: Option<i64>,
        limit: usize,
    ) -> sqlx::Result<(Vec<Self>, Option<i64>)> {
        const STEP: i64 = 2_000;
        let (mut found, mut before) = (Vec::<Self>::new(), cursor.unwrap_or(i64::MAX));
        loop {
            let devices = Self::select(db, scope, sql!("d.id < ?", before), STEP).await?;
            let Some(last) = devices.last() else { return Ok((found, None)) };
            before = last.id;
            for mut device in devices.into_iter().filter(|device| query.may_match(device)) {
                device.find_gaps(db).await?;
                if !query.matches(&device) {
                    continue;
                }
                if found.len() == limit {
                    let cursor = found.last().map(|last| last.id);
                    return Ok((found, cursor));
                }
                found.push(device);
            }
        }
    }

    /// Those that can still send, without their gaps.
    pub async fn in_service(db: &mut Db, scope: Scope) -> sqlx::Result<Vec<Self>> {
        Self::select(db, scope, can_send(), i64::MAX).await
    }

    pub fn owner(&self) -> Option<&str> {
        self.basis.is_proof().then_some(&self.user)
    }

    /// Every name that `user:` finds it by, proven or not.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let own = [self.user.as_str(), &self.account];
        own.into_iter().chain(self.aliases.lines()).chain(self.filed_as.lines())
    }

    /// Its owner's.
    pub fn aliases(&self) -> Vec<&str> {
        let mut aliases: Vec<_> = self.aliases.lines().collect();
        aliases.sort_unstable();
        aliases
    }

    pub fn last_seen_us(&self) -> i64 {
        self.checked_in_us.max(self.last_batch_us).unwrap_or(self.enrolled_us)
    }

    pub fn state(&self) -> State {
        let quiet_us = clock::now_us() - self.last_seen_us();
        match Validity::of(self.revoked_us, self.expires_us) {
            Validity::Revoked => State::Revoked,
            Validity::Expired => State::Expired,
            Validity::Valid if quiet_us < ACTIVE_FOR_US => State::Active,
            Validity::Valid if quiet_us < SILENT_AFTER_US => State::Idle,
            Validity::Valid => State::Silent,
        }
    }

    pub fn has(&self, problem: Problem) -> bool {
        match problem {
            Problem::Hooks => self.agents.iter().any(|agent| !hooks_run(agent)),
            Problem::Gaps => self.gaps.missing > 0,
            Problem::Drops => self.dropped > 0,
            Problem::Unparsed => self.unparsed > 0,
            Problem::Clock => self.clock_offset_us.saturating_abs() >= TOLERATED_CLOCK_OFFSET_US,
            Problem::Cloned => self.gaps.repeated > 0,
        }
    }

    pub fn problems(&self) -> Vec<Problem> {
        Problem::ALL.iter().copied().filter(|problem| self.has(*problem)).collect()
    }

    /// What it has sent stays.
    pub async fn revoke(&self, store: &Store, actor: &str) -> sqlx::Result<()> {
        let mut db = log::begin_change(store).await?;
        if tokens::end(&mut db, sql!("device_id = ?", self.id)).await? {
            let details = json!({"device_id": self.id, "account": self.account, "host": self.host});
            Audit { action: "device.revoked", actor, details }.append(&mut db).await?;
        }
        db.commit().await
    }
}

fn within(scope: Scope) -> Sql {
    match scope {
        Scope::Everyone => sql!("TRUE"),
        Scope::Person(id) => sql!("d.person_id = ?", id),
    }
}

fn can_send() -> Sql {
    sql!("k.revoked_us IS NULL AND (k.expires_us IS NULL OR k.expires_us > ?)", clock::now_us())
}

/// How many of the devices in service have [`Problem::Hooks`].
pub async fn count_with_hooks_off(db: &mut Db, scope: Scope) -> sqlx::Result<i64> {
    let query = sql!(
        "SELECT d.agents, COUNT(*) FROM devices d LEFT JOIN tokens k ON k.device_id = d.id
         WHERE ? AND ? GROUP BY d.agents",
        within(scope),
        can_send(),
    );
    let reports: Vec<(String, i64)> = db.all(query).await?;
    let is_off = |agents: &str| {
        serde_json::from_str::<Vec<AgentStatus>>(agents).is_ok_and(|it| !it.iter().all(hooks_run))
    };
    Ok(reports.iter().filter(|(agents, _)| is_off(agents)).map(|(_, devices)| devices).sum())
}

pub fn hooks_run(agent: &AgentStatus) -> bool {
    matches!(agent.hooks.as_str(), "installed" | "managed")
}
