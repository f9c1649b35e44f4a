//! The notice on a call's or a session's page that some of its records were set aside.

use std::collections::BTreeSet;

use crate::base::ids::SessionId;
use crate::sql;
use crate::store::{Db, Sql};
use crate::web::show;
use crate::worker::set_aside;

const MAX_COUNTED: i64 = 1_000;

pub struct NotAnalysed {
    /// Such as "2 records".
    pub records: String,
    pub followers: String,
}

impl NotAnalysed {
    pub async fn of_session(db: &mut Db, session_id: SessionId) -> sqlx::Result<Option<Self>> {
        Self::load(db, sql!("r.session_id = ?", session_id)).await
    }

    pub async fn of_call(
        db: &mut Db,
        session_id: SessionId,
        subject: i64,
    ) -> sqlx::Result<Option<Self>> {
        let of_call = sql!(
            "r.session_id = ?
             AND COALESCE(r.subject, (SELECT subject FROM links WHERE record_id = r.id)) = ?",
            session_id,
            subject,
        );
        Self::load(db, of_call).await
    }

    async fn load(db: &mut Db, condition: Sql) -> sqlx::Result<Option<Self>> {
        let rows = set_aside::list(db, condition, MAX_COUNTED).await?;
        let records: BTreeSet<i64> = rows.iter().map(|row| row.record_id).collect();
        let followers: BTreeSet<&str> = rows.iter().map(|row| row.follower.as_str()).collect();

        Ok((!rows.is_empty()).then(|| Self {
            records: show::counted(records.len(), "record"),
            followers: Vec::from_iter(followers).join(", "),
        }))
    }
}
