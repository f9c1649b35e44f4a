//! What each device has sent and given up. `device_health` says what follows from that.

use std::collections::BTreeMap;

use crate::base::ids::DeviceId;
use crate::log::{Entry, Kind};
use crate::sql;
use crate::store::Db;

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
    let mut losses: BTreeMap<Option<DeviceId>, (i64, i64)> = BTreeMap::new();
    for entry in fresh {
        match entry.kind {
            Kind::Dropped => {
                losses.entry(entry.device_id).or_default().0 += i64::from(entry.facts.count)
            }
            Kind::Unparsed | Kind::Malformed => losses.entry(entry.device_id).or_default().1 += 1,
            _ => {}
        }
    }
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
