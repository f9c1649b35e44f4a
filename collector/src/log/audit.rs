//! What is done to and by the collector goes into the same log as the agents' evidence.

use std::fmt::Display;

use hooktrail_core::words;
use serde_json::{Value, json};

use super::{Facts, Head, Kind, NewBatch, NewRecord, Sender, append};
use crate::base::clock;
use crate::store::{Db, Store};

words! {
    pub enum AuditAction {
        AccountCreated = "account.created",
        AccountKeptApart = "account.kept_apart",
        AccountPasswordSet = "account.password_set",
        AccountRemoved = "account.removed",
        AccountRoleSet = "account.role_set",
        AlertAcknowledged = "alert.acknowledged",
        AlertAddressSet = "alert.address-set",
        AlertChannelRetried = "alert.channel-retried",
        AlertChannelTested = "alert.channel-tested",
        AlertMuted = "alert.muted",
        AlertUnmuted = "alert.unmuted",
        BundleCreated = "bundle.created",
        ClaimCodeCreated = "claim_code.created",
        ClockConfirmed = "clock.confirmed",
        ConfigAccepted = "config.accepted",
        ContentDownloaded = "content.downloaded",
        ContentSessionsSeen = "content.sessions_seen",
        ContentViewed = "content.viewed",
        ContentViewedMany = "content.viewed_many",
        DeviceAssigned = "device.assigned",
        DeviceEnrolled = "device.enrolled",
        DeviceGapsAcknowledged = "device.gaps_acknowledged",
        DeviceRevoked = "device.revoked",
        ErasureRequested = "erasure.requested",
        ExceptionAdded = "exception.added",
        ExceptionEnded = "exception.ended",
        FindingAcknowledged = "finding.acknowledged",
        FindingMuted = "finding.muted",
        FindingUnmuted = "finding.unmuted",
        HoldDescribed = "hold.described",
        PeopleMerged = "people.merged",
        PeopleUnmerged = "people.unmerged",
        ProblemAcknowledged = "problem.acknowledged",
        ProblemAssigned = "problem.assigned",
        ProblemCommented = "problem.commented",
        ProblemExcepted = "problem.excepted",
        ProblemResolved = "problem.resolved",
        ProblemUndone = "problem.undone",
        RequiredHookAdded = "required_hook.added",
        RequiredHookRemoved = "required_hook.removed",
        RetentionDescribed = "retention.described",
        RosterImported = "roster.imported",
        SessionsAssigned = "sessions.assigned",
        SignInEnded = "sign_in.ended",
        SignInFailed = "sign_in.failed",
        SignInSucceeded = "sign_in.succeeded",
        TokenCreated = "token.created",
        TokenRevoked = "token.revoked",
        VerificationStarted = "verification.started",
    }
}

/// Its content is a record whose body is `{"action", "actor", "details"}`.
pub struct Audit<'a, A = AuditAction> {
    /// It is the record's `event`, and outlives the rest. Signed entries have actions of their own.
    pub action: A,
    pub actor: &'a str,
    /// Never a secret.
    pub details: Value,
}

impl<A: Display> Audit<'_, A> {
    /// For [`Writer::write`](super::Writer::write), where no transaction is at hand.
    pub fn into_batch(self) -> NewBatch {
        let (kind, time_us, action) = (Kind::Audit, clock::now_us(), self.action.to_string());
        let body = json!({"action": action, "actor": self.actor, "details": self.details});
        let content = json!({"kind": kind, "time_us": time_us, "body": body}).to_string();
        let facts = Facts { event: Some(action), ..Facts::default() };
        let mut batch = NewBatch::unique(Sender::COLLECTOR);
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
