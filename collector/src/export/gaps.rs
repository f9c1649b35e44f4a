//! What an export could not deliver whole.

use hooktrail_core::words;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::clock;
use crate::query::{Time, as_time};
use crate::sql;
use crate::store::Db;

const MAX_SHOWN: i64 = 100;

words! {
    pub enum Cause {
        /// The records had left the log.
        Removed = "removed",
        /// They went out without their content, which had left the log.
        Expired = "expired",
        /// The receiver would not take them.
        Refused = "refused",
    }
}

/// Items that did not reach a receiver whole.
#[derive(Clone, Debug, Serialize, JsonSchema, sqlx::FromRow)]
pub(super) struct Gap {
    #[sqlx(try_from = "String")]
    pub cause: Cause,
    pub first_record: i64,
    pub last_record: i64,
    pub lost: i64,
    #[serde(rename = "time", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub noticed_us: i64,
}

impl Gap {
    pub fn new(cause: Cause, first_record: i64, last_record: i64, lost: i64) -> Option<Self> {
        let noticed_us = clock::now_us();
        (lost > 0).then_some(Self { cause, first_record, last_record, lost, noticed_us })
    }

    pub async fn latest(db: &mut Db, export: &str) -> sqlx::Result<Vec<Self>> {
        db.all(sql!(
            "SELECT * FROM export_gaps WHERE export = ? ORDER BY noticed_us DESC, cause LIMIT ?",
            export,
            MAX_SHOWN,
        ))
        .await
    }

    pub fn explanation(&self) -> &'static str {
        match self.cause {
            Cause::Removed => "Removed from the log before they were sent",
            Cause::Expired => "Content removed before they were sent",
            Cause::Refused => "Refused by the receiver",
        }
    }
}
