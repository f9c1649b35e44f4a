//! A batch on its way into the log. All hashing and compressing is done here, before any lock.

use futures_util::future::BoxFuture;
use hooktrail_core::wire::Record;
use serde_json::Value;

use super::chain::{Hash, Leaf};
use super::content::{self, SALT_BYTES, Salt};
use super::{Facts, Kind};
use crate::base::ids::{DeviceId, PersonId, TokenId};
use crate::base::{clock, random};
use crate::sql;
use crate::store::{Db, Sql};

/// Who a batch is from, as its token says.
#[derive(Clone, Copy, Debug)]
pub struct Sender {
    pub token_id: TokenId,
    pub device_id: Option<DeviceId>,
}

impl Sender {
    /// The collector has no token, and the chain needs a number for every batch.
    pub const COLLECTOR: Self = Self { token_id: TokenId(0), device_id: None };

    /// A condition on `batches`. The sum keeps the planner off the index of tokens.
    pub fn is_not_the_collector() -> Sql {
        sql!("token_id + 0 <> ?", Self::COLLECTOR.token_id)
    }
}

/// Tells whose a new session without a shim is, from its token and the user that it claims. It
/// runs under the chain's lock.
pub type FindOwner = for<'a> fn(
    &'a mut Db,
    TokenId,
    Option<&'a str>,
) -> BoxFuture<'a, sqlx::Result<Option<PersonId>>>;

/// A session as a record names it.
#[derive(Clone)]
pub struct SessionName {
    pub agent: String,
    /// Empty for what belongs to no session.
    pub external_id: String,
    pub project: Option<String>,
    /// What evidence under a shared token claims. A device's own identity replaces it.
    pub claimed_user: Option<String>,
    pub claimed_host: Option<String>,
    pub find_owner: FindOwner,
}

pub struct NewRecord<'a> {
    pub kind: Kind,
    pub time_us: i64,
    pub session: Option<SessionName>,
    pub facts: Facts,
    /// Already redacted.
    pub content: &'a [u8],
}

pub struct NewBatch {
    pub(super) sender: Sender,
    pub(super) key: Vec<u8>,
    /// The device's first sequence number, and how many the batch uses.
    pub(super) sequence: Option<(i64, i64)>,
    pub(super) records: Vec<SealedRecord>,
    pub(super) leaves: Vec<u8>,
    opened_us: i64,
    spare_salts: Vec<Salt>,
}

pub(super) struct SealedRecord {
    pub kind: Kind,
    pub time_us: i64,
    pub session: Option<SessionName>,
    pub subject: Option<i64>,
    pub event: Option<String>,
    pub tool: Option<String>,
    pub mode: Option<String>,
    pub facts: String,
    pub content_digest: Hash,
    pub content: Vec<u8>,
}

impl NewBatch {
    /// Of one sender's batches with the same `key`, only the first is stored.
    pub fn new(sender: Sender, key: Vec<u8>) -> Self {
        Self {
            sender,
            key,
            sequence: None,
            records: Vec::new(),
            leaves: Vec::new(),
            opened_us: clock::now_us(),
            spare_salts: Vec::new(),
        }
    }

    /// For what is never sent twice.
    pub fn unique(sender: Sender) -> Self {
        Self::new(sender, random::bytes::<16>().to_vec())
    }

    pub fn number(&mut self, first_seq: i64, count: i64) {
        self.sequence = Some((first_seq, count));
    }

    pub fn push(&mut self, record: NewRecord) {
        let NewRecord { kind, session, facts, .. } = record;
        let salt = self.salt();
        let sealed = SealedRecord {
            kind,
            // Searches rely on this to turn "since" into a position in the log.
            time_us: record.time_us.clamp(0, self.opened_us),
            session,
            subject: facts.subject(),
            facts: serde_json::to_string(&facts).expect("facts serialise"),
            event: facts.event,
            tool: facts.tool,
            mode: facts.mode,
            content_digest: content::digest(&salt, record.content),
            content: content::pack(&salt, record.content),
        };
        self.leaves.extend(sealed.leaf(self.sender.device_id).hash());
        self.records.push(sealed);
    }

    pub fn len(&self) -> usize {
        self.records.len()
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// About how much memory the batch holds while it waits.
    pub fn weight(&self) -> usize {
        const OVERHEAD: usize = 600;
        self.records.iter().map(|record| record.content.len() + record.facts.len() + OVERHEAD).sum()
    }

    /// Asks the operating system for more at a time as the batch grows.
    fn salt(&mut self) -> Salt {
        if self.spare_salts.is_empty() {
            self.spare_salts = vec![[0; SALT_BYTES]; self.records.len() + 4];
            random::fill(self.spare_salts.as_flattened_mut());
        }
        self.spare_salts.pop().expect("just refilled")
    }
}

impl SealedRecord {
    fn leaf(&self, device_id: Option<DeviceId>) -> Leaf<'_> {
        Leaf {
            time_us: self.time_us,
            agent: self.session.as_ref().map(|session| session.agent.as_str()),
            session: self.session.as_ref().map(|session| session.external_id.as_str()),
            device_id,
            subject: self.subject,
            kind: self.kind.as_str(),
            event: self.event.as_deref(),
            tool: self.tool.as_deref(),
            mode: self.mode.as_deref(),
            facts: &self.facts,
            content_digest: &self.content_digest,
        }
    }
}

/// A record of a kind that only the collector makes. `body` is already redacted.
pub fn own_record(kind: Kind, time_us: i64, agent: &str, body: Value) -> Record {
    Record { kind: kind.to_string(), time_us, agent: agent.to_owned(), body, ..Record::default() }
}
