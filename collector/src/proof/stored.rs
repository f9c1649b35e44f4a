//! A record as it is stored, with all that its leaf covers.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::base::ids::DeviceId;
use crate::log::chain::{Hash, Leaf};
use crate::log::content::{self, Content};
use crate::sql;
use crate::store::{Db, Sql};

/// About the most stored content that is read at once.
const CHUNK_BYTES: i64 = 4 << 20;

#[derive(Clone, Debug, sqlx::FromRow, Serialize, Deserialize)]
pub struct Stored {
    pub id: i64,
    pub time_us: i64,
    pub agent: Option<String>,
    pub session: Option<String>,
    pub device_id: Option<DeviceId>,
    pub subject: Option<i64>,
    pub kind: String,
    pub event: Option<String>,
    pub tool: Option<String>,
    pub mode: Option<String>,
    pub facts: String,
    #[serde(with = "super::as_hex")]
    pub content_digest: Vec<u8>,
    /// Missing once the content has gone.
    #[serde(skip)]
    pub content_bytes: Option<i64>,
    /// Its session does not belong to the device that sent it, or to that device's owner.
    #[serde(skip)]
    pub reattributed: bool,
}

impl Stored {
    /// `condition` calls the table `r`.
    pub async fn select(db: &mut Db, condition: Sql) -> sqlx::Result<Vec<Self>> {
        db.all(sql!(
            "SELECT r.id, r.time_us, s.agent, s.external_id AS session, r.device_id, r.subject,
                    r.kind, r.event, r.tool, r.mode, r.facts, r.content_digest,
                    (SELECT CAST(LENGTH(body) AS BIGINT) FROM contents WHERE record_id = r.id)
                      AS content_bytes,
                    r.device_id IS NOT NULL AND r.session_id IS NOT NULL AND NOT
                      COALESCE(s.device_id = r.device_id AND s.person_id = d.person_id
                               AND COALESCE(s.host, '') = d.host, FALSE) AS reattributed
             FROM records r LEFT JOIN sessions s ON s.id = r.session_id
               LEFT JOIN devices d ON d.id = r.device_id
             WHERE ? ORDER BY r.id",
            condition
        ))
        .await
    }

    pub fn leaf(&self) -> Hash {
        Leaf {
            time_us: self.time_us,
            agent: self.agent.as_deref(),
            session: self.session.as_deref(),
            device_id: self.device_id,
            subject: self.subject,
            kind: &self.kind,
            event: self.event.as_deref(),
            tool: self.tool.as_deref(),
            mode: self.mode.as_deref(),
            facts: &self.facts,
            content_digest: &self.content_digest,
        }
        .hash()
    }

    /// The content, if it is the one that the record's digest is of.
    pub fn open(&self, body: &[u8]) -> Option<Content> {
        let content = content::unpack(body).ok();
        content.filter(|it| self.content_digest == content::digest(&it.salt, &it.json))
    }
}

/// Takes as many records off the front as have a few megabytes of content, with that content.
pub(super) async fn take_with_bodies<'a>(
    db: &mut Db,
    records: &mut &'a [Stored],
) -> sqlx::Result<(&'a [Stored], HashMap<i64, Vec<u8>>)> {
    let mut bytes = 0;
    let fitting = records.iter().take_while(|record| {
        let before = bytes;
        bytes += record.content_bytes.unwrap_or(0);
        before < CHUNK_BYTES
    });
    let taken;
    (taken, *records) = records.split_at(fitting.count());
    let ids = Sql::in_ints(taken.iter().map(|record| record.id));
    let bodies = db.all(sql!("SELECT record_id, body FROM contents WHERE record_id ?", ids));
    Ok((taken, bodies.await?.into_iter().collect()))
}
