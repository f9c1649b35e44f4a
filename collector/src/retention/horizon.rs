//! How far the log has been read by all who must see a record before it goes.

use std::time::{Duration, Instant};

use crate::log::{Head, Sender, cursor};
use crate::store::{Db, Store};
use crate::{sql, views};

/// A follower that stands still for this long is not waited for.
const STALLED: Duration = Duration::from_secs(5);
/// Views that stand still for this long are made by the one who waits.
const VIEWS_STALLED: Duration = Duration::from_millis(1_500);
const POLL: Duration = Duration::from_millis(50);

/// The follower that is furthest behind, and the last record that it is done with.
#[derive(sqlx::FromRow)]
pub(super) struct Horizon {
    pub follower: String,
    pub position: i64,
}

/// Records from agents that a follower has yet to deal with.
#[derive(sqlx::FromRow)]
pub(super) struct Unread {
    pub first_record: i64,
    pub received_us: i64,
}

impl Horizon {
    /// An alert goes with its record, so that stays until the alert has been judged and tried.
    /// The default rules send nothing, so nothing is kept for their sake.
    pub async fn read(db: &mut Db) -> sqlx::Result<Self> {
        db.one(sql!(
            "SELECT follower, position FROM (
               SELECT follower, position FROM cursors
               UNION ALL SELECT 'alerts', MIN(record_id + 0) - 1 FROM alert_hits
                 WHERE due_us IS NOT NULL
               UNION ALL SELECT 'alerts', MIN(a.record_id + 0) - 1
                 FROM alert_deliveries d JOIN alerts a ON a.id = d.alert_id
                 WHERE d.next_us IS NOT NULL AND d.state = 'pending'
             ) AS readers WHERE position IS NOT NULL
               AND NOT (follower = 'alerts' AND EXISTS (SELECT 1 FROM settings WHERE name = ?))
             ORDER BY position, follower DESC LIMIT 1",
            cursor::DEFAULT_ALERTS_ALONE,
        ))
        .await
    }
}

impl Unread {
    pub async fn after(db: &mut Db, position: i64) -> sqlx::Result<Option<Self>> {
        db.optional(sql!(
            "SELECT first_record, received_us FROM batches
             WHERE first_record + record_count - 1 > ? AND ? AND first_record >=
               (SELECT COALESCE(MAX(first_record), 0) FROM batches WHERE first_record <= ?)
             ORDER BY first_record LIMIT 1",
            position,
            Sender::is_not_the_collector(),
            position,
        ))
        .await
    }
}

/// Returns once the views have taken in the whole log. A running collector is left to do that,
/// because its metrics count what it takes in.
pub async fn await_views(store: &Store) -> sqlx::Result<()> {
    let end = Head::read(&mut store.read().await?).await?.last_record;
    let (mut last, mut moved) = (None, Instant::now());
    loop {
        let position = cursor::VIEWS.read(&mut store.read().await?).await?;
        if position >= Some(end) {
            return Ok(());
        } else if position != last {
            (last, moved) = (position, Instant::now());
        } else if moved.elapsed() > VIEWS_STALLED {
            return views::catch_up(store).await.map(drop);
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Gives findings and alerts the time to read what agents have sent so far, while they move.
pub async fn await_followers(store: &Store) -> sqlx::Result<()> {
    await_views(store).await?;

    let end = Head::read(&mut store.read().await?).await?.last_record;
    let (mut last, mut moved) = (None, Instant::now());
    while moved.elapsed() < STALLED {
        let mut db = store.read().await?;
        let position = Horizon::read(&mut db).await?.position;
        let unread = Unread::after(&mut db, position).await?;
        drop(db);

        if unread.is_none_or(|unread| unread.first_record > end) {
            break;
        } else if last != Some(position) {
            (last, moved) = (Some(position), Instant::now());
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}
