//! What is kept of each channel: its latest attempt, its pause and its recent tests.

use crate::alerts::delivery::DeliveryState;
use crate::base::clock;
use crate::base::ids::TokenId;
use crate::sql;
use crate::store::Db;

/// With no error, the channel has taken a message.
pub async fn note_attempt(db: &mut Db, channel: &str, error: Option<&str>) -> sqlx::Result<()> {
    let upsert = "INSERT INTO alert_channels (channel, tried_us, error) VALUES (?, ?, ?)
                  ON CONFLICT (channel) DO UPDATE
                  SET tried_us = excluded.tried_us, error = excluded.error";
    db.run(sql!(upsert, channel, clock::now_us(), error)).await.map(drop)
}

pub async fn pause(db: &mut Db, channel: &str, until_us: i64) -> sqlx::Result<()> {
    let upsert = "INSERT INTO alert_pauses (channel, until_us) VALUES (?, ?)
                  ON CONFLICT (channel) DO UPDATE SET until_us = excluded.until_us";
    db.run(sql!(upsert, channel, until_us)).await.map(drop)
}

/// Ends the pause, and makes due what waits for another attempt. A message that a collector is
/// sending is left to it, or a second collector would send it too.
pub async fn retry_now(db: &mut Db, channel: &str) -> sqlx::Result<()> {
    let now_us = clock::now_us();
    db.run(sql!(
        "UPDATE alert_deliveries SET next_us = ?
         WHERE channel = ? AND next_us > ? AND NOT is_being_sent",
        now_us,
        channel,
        now_us,
    ))
    .await?;
    db.run(sql!("DELETE FROM alert_pauses WHERE channel = ?", channel)).await.map(drop)
}

pub async fn begin_test(
    db: &mut Db,
    message_id: &str,
    tester: TokenId,
    channel: &str,
) -> sqlx::Result<()> {
    let insert = sql!(
        "INSERT INTO alert_tests (message_id, token_id, channel, tested_us, state)
         VALUES (?, ?, ?, ?, ?)",
        message_id,
        tester,
        channel,
        clock::now_us(),
        DeliveryState::Pending.as_str(),
    );
    db.run(insert).await.map(drop)
}

pub async fn end_test(db: &mut Db, message_id: &str, error: Option<&str>) -> sqlx::Result<()> {
    let state = if error.is_some() { DeliveryState::Failed } else { DeliveryState::Delivered };
    let update = "UPDATE alert_tests SET state = ?, error = ? WHERE message_id = ?";
    db.run(sql!(update, state.as_str(), error, message_id)).await.map(drop)
}

/// Those that a wrong clock dated in the future go too.
pub async fn forget_tests(db: &mut Db, older_than_us: i64) -> sqlx::Result<()> {
    let now_us = clock::now_us();
    let delete = "DELETE FROM alert_tests WHERE tested_us NOT BETWEEN ? AND ?";
    db.run(sql!(delete, now_us - older_than_us, now_us + older_than_us)).await.map(drop)
}
