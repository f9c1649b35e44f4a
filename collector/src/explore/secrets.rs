//! Follows a secret by its fingerprint.

use hooktrail_core::capture::Capture;
use hooktrail_core::redact::Fingerprint;

use crate::base::Error;
use crate::base::ids::SessionId;
use crate::identity::Scope;
use crate::sql;
use crate::store::Db;
use crate::views::actions::EntityKind;

pub const MAX_SIGHTINGS: usize = 500;
const MAX_VALUE_BYTES: usize = 64 << 10;

#[derive(sqlx::FromRow)]
pub struct Sighting {
    pub time_us: i64,
    pub session_id: SessionId,
    pub person: Option<String>,
    pub host: Option<String>,
    /// These are missing for a record that is part of no call.
    pub call_id: Option<i64>,
    pub tool: Option<String>,
    pub summary: Option<String>,
    /// This is missing for a call.
    pub event: Option<String>,
}

/// No error repeats the value.
pub fn fingerprint(capture: &Capture, value: &str) -> Result<Fingerprint, Error> {
    if value.trim().is_empty() {
        return Err(Error::refused("the value is empty"));
    }
    if value.len() > MAX_VALUE_BYTES {
        return Err(Error::refused(format!("the value is longer than {MAX_VALUE_BYTES} bytes")));
    }

    capture.fingerprint(value).ok_or_else(|| {
        Error::refused(
            "this value has no fingerprint, because it is short or plain enough to be guessed; \
             search for the name or the file that holds it instead",
        )
    })
}

/// The oldest first, and one more than [`MAX_SIGHTINGS`] if there are more.
pub async fn sightings(db: &mut Db, scope: Scope, digits: &str) -> sqlx::Result<Vec<Sighting>> {
    let within = match scope {
        Scope::Everyone => sql!("TRUE"),
        Scope::Person(id) => sql!("s.person_id = ?", id),
    };
    db.all(sql!(
        "SELECT x.time_us, x.session_id, p.name AS person, s.host, c.id AS call_id, c.tool,
                c.summary, r.event
         FROM (SELECT DISTINCT item_id, time_us, session_id FROM sightings
               WHERE entity_id IN (SELECT id FROM entities WHERE kind = ? AND name = ?)) x
         JOIN sessions s ON s.id = x.session_id LEFT JOIN people p ON p.id = s.person_id
         LEFT JOIN tool_calls c ON c.id = x.item_id LEFT JOIN records r ON r.id = -x.item_id
         WHERE ? ORDER BY x.time_us, x.item_id LIMIT ?",
        EntityKind::Secret as i64,
        digits,
        within,
        MAX_SIGHTINGS as i64 + 1,
    ))
    .await
}
