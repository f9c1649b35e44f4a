//! Lost records stay lost, so a gap wants attention only until somebody has looked at it: by
//! acknowledging it, or by revoking its device. A further loss opens it again.

use serde_json::json;

use super::tables;
use crate::base::ids::DeviceId;
use crate::identity::Scope;
use crate::log::{self, Audit, AuditAction};
use crate::sql;
use crate::store::{Db, Sql, Store};
use crate::views::device_health::{self, Loss};

/// The filter on devices that finds the same.
pub const OPEN: &str = "gaps:open";

/// For a device `d` of [`device_health`].
pub(super) fn is_open() -> Sql {
    sql!(
        "(? AND d.revoked_us IS NULL AND (d.dropped > 0 OR d.unparsed > 0 OR d.missing > 0)
          AND NOT EXISTS (SELECT 1 FROM acknowledged_gaps g WHERE g.device_id = d.id
            AND g.dropped >= d.dropped AND g.unparsed >= d.unparsed AND g.missing >= d.missing))",
        sql!(device_health::MAY_HAVE_LOST),
    )
}

pub async fn open(db: &mut Db, scope: Scope) -> sqlx::Result<Vec<Loss>> {
    device_health::losses_where(db, sql!("? AND ?", is_open(), device_health::within(scope))).await
}

/// Those of one device, or of all.
pub(super) async fn acknowledge(
    store: &Store,
    device_id: Option<DeviceId>,
    actor: &str,
) -> sqlx::Result<()> {
    let chosen = device_id.map_or(sql!("TRUE"), |id| sql!("d.id = ?", id));
    let mut snapshot = store.snapshot(Some(crate::query::TIME_LIMIT)).await?;
    let losses =
        device_health::losses_where(&mut snapshot, sql!("? AND ?", chosen, is_open())).await?;
    drop(snapshot);
    if losses.is_empty() {
        return Ok(());
    }

    let mut db = log::begin_change(store).await?;
    tables::acknowledge_gaps(&mut db, &losses).await?;
    let details = json!({
        "device_ids": Vec::from_iter(losses.iter().map(|loss| loss.id)),
        "records": losses.iter().map(|loss| loss.dropped + loss.unparsed + loss.missing).sum::<i64>(),
    });
    Audit { action: AuditAction::DeviceGapsAcknowledged, actor, details }.append(&mut db).await?;
    db.commit().await
}
