//! What a follower of the log must be able to do, so that no record can stop it.

use serde::{Deserialize, Serialize};

use super::{LogRange, set_aside};
use crate::log::cursor::Cursor;
use crate::store::{Db, Store};

pub trait Follower: Send + Sync + 'static {
    type Output: Send + 'static;

    /// Users see it beside each record that is set aside.
    fn name(&self) -> String;

    /// Deals with the attempt's records, or with as many of the first as make one step.
    fn take_in(
        &self,
        attempt: &Attempt,
    ) -> impl Future<Output = anyhow::Result<Self::Output>> + Send;

    /// Goes past the record without looking at it. Tells whether it did, which it does not if
    /// another collector has dealt with the record meanwhile.
    fn pass_over(
        &self,
        db: &mut Db,
        record_id: i64,
    ) -> impl Future<Output = sqlx::Result<bool>> + Send;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub follower: String,
    pub range: LogRange,
    /// The range is one record that was set aside, so the follower's place stays as it is.
    pub retry: bool,
    /// All the work is done, but none of it takes effect.
    pub rehearsal: bool,
}

impl Attempt {
    /// A transaction for the effects, unless another collector has been quicker. It has the cursor
    /// moved past the range or, on a retry, the record no longer set aside.
    pub async fn claim(&self, store: &Store, cursor: &Cursor<'_>) -> sqlx::Result<Option<Db>> {
        let mut db = store.write().await?;
        let claimed = if self.retry {
            cursor.lock(&mut db).await?;
            self.take_back(&mut db).await?
        } else {
            self.range.claim(&mut db, cursor).await?
        };
        Ok(claimed.then_some(db))
    }

    /// Tells whether the record of this retry was still set aside.
    pub async fn take_back(&self, db: &mut Db) -> sqlx::Result<bool> {
        set_aside::remove(db, &self.follower, self.range.end).await
    }

    /// A rehearsal rolls back instead.
    pub async fn commit(&self, db: Db) -> sqlx::Result<()> {
        if self.rehearsal { Ok(()) } else { db.commit().await }
    }
}
