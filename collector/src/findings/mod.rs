//! Findings: what a security team would want to look at, picked out of the log as it grows.
//!
//! A finding is a sign and a place in the log. It holds no text, and says whether its call ran by
//! asking the views. These are heuristics over what the agent said it would do: they catch
//! accidents and plain attempts, and a determined one can get round them.

mod catalogue;
mod follow;
mod list;
mod signs;

use serde::Deserialize;

pub use catalogue::{FindingKind, Severity, Sign};
pub(crate) use follow::CURSOR;
pub use follow::{Findings, start};
pub use list::count_open;

use crate::alerts::{one_or_more, triage};
use crate::auth::Access;
use crate::filter::Filter;
use crate::server::Routes;
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::Gone;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(deserialize_with = "one_or_more")]
    off: Vec<FindingKind>,
    except: Vec<Exception>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Exception {
    #[serde(deserialize_with = "one_or_more")]
    findings: Vec<FindingKind>,
    filter: Filter,
}

pub fn routes() -> Routes {
    Routes::default()
        .get("/api/v1/findings", Access::READ, list::api)
        .get("/findings", Access::READ, list::page)
        .merge(triage::routes(triage::List::Findings))
}

/// A finding goes with its record. Where only content goes, there is no copy here to remove.
pub async fn forget(db: &mut Db, gone: &Gone) -> sqlx::Result<()> {
    if !gone.records.is_empty() {
        let records = Sql::in_ints(gone.records.iter().copied());
        db.run(sql!("DELETE FROM findings WHERE record_id ?", records)).await?;
    }
    Ok(())
}
