//! How each export is doing, for the API and the page.

use hooktrail_core::words;
use schemars::JsonSchema;
use serde::Serialize;

use super::Exports;
use super::gaps::Gap;
use super::progress::Progress;
use super::settings::{Export, Format, Kind, Part};
use crate::base::clock::{MINUTE_US, SECOND_US};
use crate::query::{Time, as_time};
use crate::sql;
use crate::store::Db;

words! {
    pub enum State {
        Ok = "ok",
        Behind = "behind",
        Failing = "failing",
    }
}

/// How one export is doing.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Export")]
pub struct Status {
    pub name: String,
    pub(super) kind: Kind,
    pub(super) destination: String,
    pub(super) format: Format,
    pub(super) filter: String,
    pub(super) include: Vec<Part>,
    pub state: State,
    pub(super) position: i64,
    pub lag_records: i64,
    lag_seconds: i64,
    pub(super) sent: i64,
    #[serde(rename = "last_sent", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub(super) sent_us: Option<i64>,
    pub last_error: Option<String>,
    #[serde(rename = "last_error_time", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub(super) error_us: Option<i64>,
    #[serde(rename = "next_attempt", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub(super) retry_us: Option<i64>,
    pub(super) lost: i64,
    pub(super) gaps: Vec<Gap>,
}

pub(super) async fn all(exports: &Exports) -> sqlx::Result<Vec<Status>> {
    let mut db = exports.store.snapshot(None).await?;
    let mut all = Vec::new();
    for export in &exports.all {
        all.push(Status::read(&mut db, export).await?);
    }
    Ok(all)
}

/// The items in an export's gaps since a time.
pub async fn count_lost(db: &mut Db, export: &str, since_us: i64) -> sqlx::Result<i64> {
    db.value(sql!(
        "SELECT CAST(COALESCE(SUM(lost), 0) AS BIGINT) FROM export_gaps
         WHERE export = ? AND noticed_us >= ?",
        export,
        since_us,
    ))
    .await
}

impl Status {
    pub async fn read(db: &mut Db, export: &Export) -> sqlx::Result<Self> {
        let progress = Progress::read(db, &export.name).await?;
        Ok(Self::new(export, progress, Gap::latest(db, &export.name).await?))
    }

    fn new(export: &Export, progress: Progress, gaps: Vec<Gap>) -> Self {
        let failing = progress.failures > 0;
        let behind = progress.lag_us() > export.delay.as_us() + MINUTE_US;
        Self {
            name: export.name.clone(),
            kind: export.kind,
            destination: export.destination.describe(),
            format: export.format,
            filter: export.filter.to_string(),
            include: export.include.clone(),
            state: match (failing, behind) {
                (true, _) => State::Failing,
                (false, true) => State::Behind,
                (false, false) => State::Ok,
            },
            position: progress.position,
            lag_records: progress.behind,
            lag_seconds: progress.lag_us() / SECOND_US,
            sent: progress.sent,
            sent_us: progress.sent_us,
            last_error: progress.error,
            error_us: progress.error_us,
            retry_us: failing.then_some(progress.busy_until_us),
            lost: progress.lost,
            gaps,
        }
    }

    pub fn lag_us(&self) -> i64 {
        self.lag_seconds * SECOND_US
    }
}
