//! How a channel is doing, by what became of its deliveries.

use super::Channel;
use super::channels::ChannelKind;
use crate::sql;
use crate::store::Db;

pub struct ChannelState<'a> {
    pub name: &'a str,
    pub kind: ChannelKind,
    /// Messages that are still to go.
    pub waiting: i64,
    pub latest: Option<Attempt>,
}

#[derive(sqlx::FromRow)]
pub struct Attempt {
    pub tried_us: i64,
    pub error: Option<String>,
}

impl<'a> ChannelState<'a> {
    pub async fn read(db: &mut Db, channel: &'a Channel) -> sqlx::Result<Self> {
        let waiting = sql!(
            "SELECT COUNT(*) FROM alert_deliveries WHERE channel = ? AND next_us IS NOT NULL",
            &channel.name,
        );
        // A message that is skipped at its first turn never met the channel. One that is skipped
        // later had failed before, and the channel is failing until a delivery succeeds.
        let latest = sql!(
            "SELECT tried_us, error FROM alert_deliveries
             WHERE channel = ? AND tried_us IS NOT NULL AND (state <> 'skipped' OR attempts > 1)
             ORDER BY tried_us DESC LIMIT 1",
            &channel.name,
        );
        let (waiting, latest) = (db.value(waiting).await?, db.optional(latest).await?);
        Ok(Self { name: &channel.name, kind: channel.kind, waiting, latest })
    }

    /// Why the latest attempt failed.
    pub fn error(&self) -> Option<&str> {
        self.latest.as_ref()?.error.as_deref()
    }
}
