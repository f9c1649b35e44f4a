//! What each kind of rule notices in the log, and whether that is still true when it falls due.

mod confirm;
mod notice;
pub(super) mod silent;
mod work;

pub(super) use confirm::{Confirmation, confirm};
pub(super) use notice::notice;

use crate::base::ids::{DeviceId, SessionId};
use crate::findings::Brief;
use crate::store::{Db, Param, Sql};
use crate::{row, sql};

/// The facts of one thing that happened.
#[derive(Clone, Debug, Default, sqlx::FromRow)]
pub struct Occurrence {
    pub time_us: i64,
    pub record_id: Option<i64>,
    pub session_id: Option<SessionId>,
    pub subject: Option<i64>,
    pub device_id: Option<DeviceId>,
    /// A code, whose meaning depends on the kind of rule.
    pub cause: String,
    /// Of a hook, an agent, an MCP server or a kind of secret.
    pub name: Option<String>,
    /// An exit code, a number of records, or microseconds.
    pub amount: Option<i64>,
    /// It is not stored: [`Self::recall_findings`] fills it in.
    #[sqlx(skip)]
    pub finding: Option<Brief>,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub(super) struct Hit {
    /// The same whenever the same thing is noticed.
    pub hit_key: String,
    /// The id of the hook's run, if it is about one.
    pub item: Option<i64>,
    #[sqlx(flatten)]
    pub occurrence: Occurrence,
}

impl Occurrence {
    /// In the order of its fields.
    pub(super) fn columns(&self) -> [Param; 8] {
        let Self {
            time_us, record_id, session_id, subject, device_id, cause, name, amount, ..
        } = self.clone();
        row![time_us, record_id, session_id, subject, device_id, cause, name, amount]
    }

    /// For the occurrences of rules that are on findings.
    pub(super) async fn recall_findings(db: &mut Db, all: Vec<&mut Self>) -> sqlx::Result<()> {
        if all.is_empty() {
            return Ok(());
        }

        let records = Sql::in_ints(all.iter().filter_map(|occurrence| occurrence.record_id));
        let findings = Brief::select(db, sql!("x.record_id ?", records), i64::MAX).await?;
        for occurrence in all {
            let is_own = |finding: &&Brief| {
                Some(finding.record_id) == occurrence.record_id && finding.sign == occurrence.cause
            };
            occurrence.finding = findings.iter().find(is_own).cloned();
        }
        Ok(())
    }
}
