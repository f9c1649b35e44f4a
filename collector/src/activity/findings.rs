//! The findings that the pages of a call and a session mention.

use crate::base::ids::SessionId;
use crate::findings::Brief;
use crate::sql;
use crate::store::Db;
use crate::triage::State;
use crate::web::show;

/// Of one session.
pub const MAX_FINDINGS: usize = 5_000;

pub async fn of_session(db: &mut Db, session_id: SessionId) -> sqlx::Result<Vec<Brief>> {
    Brief::select(db, sql!("x.session_id = ?", session_id), MAX_FINDINGS as i64).await
}

pub async fn of_call(db: &mut Db, session_id: SessionId, subject: i64) -> sqlx::Result<Vec<Brief>> {
    let of_call = sql!("x.session_id = ? AND x.subject = ?", session_id, subject);
    Brief::select(db, of_call, MAX_FINDINGS as i64).await
}

/// Only an open finding has the colour of its severity.
pub fn tone(finding: &Brief) -> &'static str {
    if finding.state == State::Open { show::tone(finding.severity.as_str()) } else { "quiet" }
}
