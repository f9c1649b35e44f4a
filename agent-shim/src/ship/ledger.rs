//! What the shipper remembers. Saving it is the one step that commits a batch.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::session::Session;
use crate::spool::{Mark, Recorded, Spool};
use crate::state::FORMAT;
use crate::{clock, files, inventory, repository};

const LIVE_SESSIONS_KEPT: usize = 1_000;
/// So many sessions that no longer live are remembered, in case they are resumed.
const PAST_SESSIONS_KEPT: usize = 200;
/// So many of those keep more than their place in each transcript.
const PAST_SESSIONS_IN_FULL: usize = 4;
const PAST_SESSION_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    v: u32,
    pub next_seq: u64,
    /// The newest batch, and the entries that it replaces.
    pub last_batch: String,
    pub last_entries: Vec<String>,
    /// What that batch holds, if an import made it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub last_marks: Vec<Mark>,
    /// Until when hooks ran under a release that kept no marks: 0 if they never did.
    pub unmarked_until_us: Option<i64>,
    /// How much of each count of drops has gone into a batch.
    pub reported_drops: BTreeMap<String, u64>,
    pub sessions: BTreeMap<String, Session>,
    pub calls: repository::Calls,
    pub inventory: inventory::Memory,
}

impl Ledger {
    /// A damaged ledger starts afresh. Some transcript rows are then sent again, and none is lost.
    pub fn load(spool: &Spool) -> std::io::Result<Self> {
        let bytes = files::unless_missing(fs::read(spool.ledger_path()))?.unwrap_or_default();
        let stored: Self = serde_json::from_slice(&bytes).unwrap_or_default();
        let last_active_us = || stored.sessions.values().map(|session| session.active_us).max();
        let unmarked_until_us = stored.unmarked_until_us.or_else(last_active_us).or(Some(0));
        Ok(Self { v: FORMAT, unmarked_until_us, ..stored })
    }

    pub fn save(&self, spool: &Spool) -> anyhow::Result<()> {
        files::save_json(&spool.ledger_path(), self)
    }

    /// Every record numbered below this was acknowledged or given up.
    pub fn settled_seq(&self, spool: &Spool) -> std::io::Result<u64> {
        // A batch that is committed but not yet published is not settled either.
        let unsettled = spool.staged_batches()?.into_iter().chain(spool.batches()?);
        Ok(unsettled.map(|batch| batch.first_seq).fold(self.next_seq, u64::min))
    }

    pub fn live_sessions(&self) -> impl Iterator<Item = Recorded> {
        self.sessions.iter().map(|(id, session)| session.recorded(id))
    }

    /// Call only when every transcript has been read to its end. Returns what an import must still
    /// know of them.
    pub fn forget_old_sessions(&mut self) -> Vec<Recorded> {
        let mut newest_first: Vec<_> = self.sessions.iter_mut().collect();
        newest_first.sort_by_key(|(_, session)| std::cmp::Reverse(session.active_us));
        let (live, past): (Vec<_>, Vec<_>) =
            newest_first.into_iter().partition(|(_, session)| session.is_live());
        let mut forgotten: Vec<_> =
            live.iter().skip(LIVE_SESSIONS_KEPT).map(|(id, _)| id.to_string()).collect();
        for (rank, (id, session)) in past.into_iter().enumerate() {
            if rank >= PAST_SESSIONS_KEPT || clock::age(session.active_us) > PAST_SESSION_LIFETIME {
                forgotten.push(id.clone());
            } else if rank >= PAST_SESSIONS_IN_FULL {
                session.shrink();
            }
        }
        forgotten.iter().filter_map(|id| Some(self.sessions.remove(id)?.recorded(id))).collect()
    }

    /// As the agent's latest session reported it.
    pub fn agent_version(&self, agent: &str) -> Option<String> {
        let own = self.sessions.values().filter(|session| session.agent == agent);
        let known = own.filter(|session| session.agent_version.is_some());
        known.max_by_key(|session| session.active_us)?.agent_version.clone()
    }
}
