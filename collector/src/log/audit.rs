//! What is done to and by the collector goes into the same log as the agents' evidence.

use serde_json::{Value, json};

use super::{Facts, Head, Kind, NewBatch, NewRecord, Sender, append};
use crate::base::clock;
use crate::store::{Db, Store};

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

/// A transaction for a change that the log will tell of. It takes the chain's lock first, so that
/// such changes come one at a time and cannot deadlock.
pub async fn begin_change(store: &Store) -> sqlx::Result<Db> {
    let mut db = store.write().await?;
    Head::lock(&mut db).await?;
    Ok(db)
}
