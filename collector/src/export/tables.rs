//! The exports' tables. They hold places in the log, so an export notices for itself what has gone.

use super::gaps::Gap;
use super::settings::{Export, Start};
use super::window::Window;
use crate::base::clock::HOUR_US;
use crate::store::{Db, Insert, Sql, Tables};
use crate::{row, sql};

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &[],
    impersonal: &["export_gaps", "export_pending", "exports"],
    apply: |_, _| Box::pin(async { Ok(()) }),
};

/// Adds the export if it is new. Also makes an attempt due at once, since a restart may have mended the config.
pub(super) async fn open(db: &mut Db, export: &Export) -> sqlx::Result<()> {
    let upsert = sql!(
            "INSERT INTO exports (name, position, created_after)
             SELECT ?, CASE WHEN ? THEN last_record ELSE 0 END, last_record FROM chain_head WHERE TRUE
             ON CONFLICT (name) DO UPDATE SET busy_until_us = 0 WHERE exports.holder IS NULL",
            &export.name,
            export.start == Start::Now,
        );
    db.run(upsert).await.map(drop)
}

/// Changes an export that still meets a condition, and tells whether it did.
pub(super) async fn update(
    db: &mut Db,
    name: &str,
    changes: Sql,
    condition: Sql,
) -> sqlx::Result<bool> {
    Ok(db.run(sql!("UPDATE exports SET ? WHERE name = ? AND ?", changes, name, condition)).await?
        == 1)
}

pub(super) async fn save_pending(db: &mut Db, name: &str, window: &Window) -> sqlx::Result<()> {
    db.run(sql!(
        "DELETE FROM export_pending
             WHERE export = ? AND (session_id, subject) IN (SELECT a, b FROM ?)",
        name,
        Sql::pairs(window.calls.resolved.iter().copied()),
    ))
    .await?;

    let mut pending = Insert::into("export_pending (export, session_id, subject)")
        .on_conflict("ON CONFLICT DO NOTHING");
    for (session_id, subject) in &window.calls.pending {
        pending.push(row![name, *session_id, *subject]);
    }
    pending.run(db).await
}

/// Gaps of one cause that are noticed within an hour of each other become one.
pub(super) async fn save_gap(db: &mut Db, export: &str, gap: &Gap) -> sqlx::Result<()> {
    let extend = sql!(
        "UPDATE export_gaps SET last_record = ?, lost = lost + ?
             WHERE export = ? AND cause = ? AND noticed_us > ? AND noticed_us < ?",
        gap.last_record,
        gap.lost,
        export,
        gap.cause.as_str(),
        gap.noticed_us - HOUR_US,
        gap.noticed_us + HOUR_US,
    );
    if db.run(extend).await? == 0 {
        db.run(sql!(
            "INSERT INTO export_gaps (export, cause, first_record, last_record, lost, noticed_us)
                 VALUES (?, ?, ?, ?, ?, ?)",
            export,
            gap.cause.as_str(),
            gap.first_record,
            gap.last_record,
            gap.lost,
            gap.noticed_us,
        ))
        .await?;
    }
    Ok(())
}
