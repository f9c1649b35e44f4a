//! What each device has sent and given up. `device_health` says what follows from that.

use std::collections::BTreeMap;

use crate::base::ids::DeviceId;
use crate::log::{Entry, Kind};
use crate::store::{Db, Insert, Sql};
use crate::{row, sql};

/// `fresh` is the records after `position`, up to and with `end`.
pub(super) async fn take_in(
    db: &mut Db,
    position: i64,
    end: i64,
    fresh: &[Entry],
) -> sqlx::Result<()> {
    db.run(sql!(
        "INSERT INTO device_totals (device_id, last_batch_us, received, next_seq)
         SELECT device_id, MAX(received_us), SUM(seq_count), MAX(first_seq + seq_count)
         FROM batches WHERE first_record > ? AND first_record <= ? AND seq_count IS NOT NULL
         GROUP BY device_id
         ON CONFLICT (device_id) DO UPDATE SET
           last_batch_us = excluded.last_batch_us,
           received = device_totals.received + excluded.received,
           next_seq = CASE WHEN excluded.next_seq > device_totals.next_seq
                           THEN excluded.next_seq ELSE device_totals.next_seq END",
        position,
        end,
    ))
    .await?;
    let mut losses = Losses::new();
    count_losses(&mut losses, fresh);
    for (device_id, (dropped, unparsed)) in losses {
        db.run(sql!(
            "UPDATE device_totals SET dropped = dropped + ?, unparsed = unparsed + ?
             WHERE device_id = ?",
            dropped,
            unparsed,
            device_id,
        ))
        .await?;
    }
    Ok(())
}

/// The dropped and the unparsed records of each device.
type Losses = BTreeMap<Option<DeviceId>, (i64, i64)>;

const LOSSES_AT_ONCE: i64 = 2_000;

fn count_losses(losses: &mut Losses, entries: &[Entry]) {
    for entry in entries {
        match entry.kind {
            Kind::Dropped => {
                losses.entry(entry.device_id).or_default().0 += i64::from(entry.facts.count)
            }
            Kind::Unparsed | Kind::Malformed => losses.entry(entry.device_id).or_default().1 += 1,
            _ => {}
        }
    }
}

/// The records after `position`, up to and with `end`, that tell of a loss.
pub(super) async fn losses(db: &mut Db, position: i64, end: i64) -> sqlx::Result<Vec<Entry>> {
    Entry::select(db, losses_in(position, end)).await
}

fn losses_in(position: i64, end: i64) -> Sql {
    let kinds = [Kind::Dropped, Kind::Unparsed, Kind::Malformed].map(Kind::as_str);
    let from = "records r WHERE r.id > ? AND r.id <= ? AND r.kind ? ORDER BY r.id";
    sql!(from, position, end, Sql::in_texts(kinds))
}

/// The rows of all devices, as the log gives them up to some position.
pub(super) struct DeviceTotals(Insert);

#[derive(sqlx::FromRow)]
struct Received {
    device_id: DeviceId,
    last_batch_us: i64,
    received: i64,
    next_seq: i64,
}

impl DeviceTotals {
    pub async fn count(db: &mut Db, end: i64) -> sqlx::Result<Self> {
        let (mut losses, mut position) = (Losses::new(), 0);
        loop {
            let page = sql!("? LIMIT ?", losses_in(position, end), LOSSES_AT_ONCE);
            let entries = Entry::select(db, page).await?;
            let Some(last) = entries.last() else { break };
            position = last.id;
            count_losses(&mut losses, &entries);
        }

        let query = sql!(
            "SELECT device_id, MAX(last_batch_us) AS last_batch_us,
                    CAST(SUM(received) AS BIGINT) AS received, MAX(next_seq) AS next_seq
             FROM (SELECT device_id, last_batch_us, received, next_seq FROM retired_device_totals
                   UNION ALL SELECT device_id, received_us, seq_count, first_seq + seq_count
                   FROM batches WHERE first_record <= ? AND seq_count IS NOT NULL) AS parts
             GROUP BY device_id",
            end,
        );
        let mut insert = Insert::into(
            "device_totals (device_id, last_batch_us, received, next_seq, dropped, unparsed)",
        );
        for Received { device_id, last_batch_us, received, next_seq } in db.all(query).await? {
            let (dropped, unparsed) = losses.get(&Some(device_id)).copied().unwrap_or_default();
            insert.push(row![device_id, last_batch_us, received, next_seq, dropped, unparsed]);
        }
        Ok(Self(insert))
    }

    pub async fn replace_stored(self, db: &mut Db) -> sqlx::Result<()> {
        db.run(sql!("DELETE FROM device_totals")).await?;
        self.0.run(db).await
    }
}
