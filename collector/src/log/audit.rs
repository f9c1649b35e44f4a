//! What is done to and by the collector goes into the same log as the agents' evidence.

use serde_json::{Value, json};

use super::{Facts, Kind, NewBatch, NewRecord, Sender, append};
use crate::clock;
use crate::store::Db;

/// Its content is a record whose body is `{"action", "actor", "details"}`.
pub struct Audit<'a> {
    /// A code such as `token.created`. It is the record's `event`, and outlives the rest.
    pub action: &'static str,
    pub actor: &'a str,
    /// Never a secret.
    pub details: Value,
}

impl Audit<'_> {
    /// For [`Writer::write`](super::Writer::write), where no transaction is at hand.
    pub fn into_batch(self) -> NewBatch {
        let (kind, time_us) = (Kind::Audit, clock::now_us());
        let body = json!({"action": self.action, "actor": self.actor, "details": self.details});
        let content = json!({"kind": kind, "time_us": time_us, "body": body}).to_string();
        let facts = Facts { event: Some(self.action.to_owned()), ..Facts::default() };
        let mut batch = NewBatch::unique(Sender::default());
        batch.push(NewRecord { kind, time_us, session: None, facts, content: content.as_bytes() });
        batch
    }

    /// Commits together with the change that it describes.
    pub async fn append(self, db: &mut Db) -> sqlx::Result<()> {
        append(db, vec![self.into_batch()]).await.map(drop)
    }
}
