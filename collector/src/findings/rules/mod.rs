//! Sigma rules at work on the log. `hooktrail_detection` runs them, and knows no database.

mod brief;
mod chunk;
mod correlate;
mod examine;
mod pages;
pub mod tables;
mod trial;
mod upgrade;

use std::collections::HashMap;

pub use brief::{Brief, headline};
pub(super) use examine::Examination;
pub use pages::{Rules, page_of, routes};
pub use trial::{Moment, Trial, WouldFind};
pub(super) use upgrade::recall_reads;

use crate::sql;
use crate::store::Db;

/// How many records each rule was skipped on lately, by its id. Under the empty id are the records
/// that went past a limit themselves.
pub async fn count_unchecked(db: &mut Db) -> sqlx::Result<HashMap<String, i64>> {
    let counts = db.all(sql!("SELECT rule, COUNT(*) FROM unchecked_records GROUP BY rule")).await?;
    Ok(counts.into_iter().collect())
}
