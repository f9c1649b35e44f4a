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

pub use catalogue::{FindingKind, Sign};
pub(crate) use follow::CURSOR;
pub use follow::{Findings, start};
pub use list::count_open;

use crate::base::values::one_or_more;
use crate::query::filter::Filter;
use crate::store::{Db, Sql, Store};
use crate::triage::Triage;
use crate::views::Gone;
use crate::web::{Access, Routes};
use crate::{sql, triage};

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

pub fn routes() -> Routes<Triage> {
    triage::routes(triage::List::Findings).get("/api/v1/findings", Access::READ, list::api).get(
        "/findings",
        Access::READ,
        list::page,
    )
}

/// The state of the routes.
pub fn triage(store: &Store) -> Triage {
    Triage {
        store: store.clone(),
        names: FindingKind::ALL.iter().map(FindingKind::to_string).collect(),
    }
}

/// A finding goes with its record. Where only content goes, there is no copy here to remove.
pub async fn forget(db: &mut Db, gone: &Gone) -> sqlx::Result<()> {
    if !gone.records.is_empty() {
        let records = Sql::in_ints(gone.records.iter().copied());
        db.run(sql!("DELETE FROM findings WHERE record_id ?", records)).await?;
    }
    Ok(())
}
