//! The findings that the pages of a call and a session mention.

use crate::base::ids::SessionId;
use crate::findings::Sign;
use crate::sql;
use crate::store::{Db, Sql};
use crate::triage::{Severity, State};

/// Of one session.
pub const MAX_FINDINGS: usize = 5_000;

#[derive(sqlx::FromRow)]
pub struct Finding {
    pub record_id: i64,
    /// Its call's, if it is about one.
    pub subject: i64,
    #[sqlx(try_from = "String")]
    pub sign: Sign,
    #[sqlx(try_from = "String")]
    pub severity: Severity,
    #[sqlx(try_from = "String")]
    pub state: State,
}

impl Finding {
    pub async fn of_session(db: &mut Db, session_id: SessionId) -> sqlx::Result<Vec<Self>> {
        Self::select(db, sql!("session_id = ?", session_id)).await
    }

    pub async fn of_call(
        db: &mut Db,
        session_id: SessionId,
        subject: i64,
    ) -> sqlx::Result<Vec<Self>> {
        Self::select(db, sql!("session_id = ? AND subject = ?", session_id, subject)).await
    }

    async fn select(db: &mut Db, condition: Sql) -> sqlx::Result<Vec<Self>> {
        // The sum keeps the planner on the session's index.
        db.all(sql!(
            "SELECT record_id, subject, sign, severity, state FROM findings
             WHERE ? AND NOT hidden ORDER BY id + 0 LIMIT ?",
            condition,
            MAX_FINDINGS as i64,
        ))
        .await
    }
}
