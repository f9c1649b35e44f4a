//! Finds the audit records that name a person.

use serde_json::Value;

use super::ERASED_ACCOUNT;
use crate::base::ids::{DeviceId, PersonId};
use crate::base::text::Names;
use crate::identity::{ASSIGNED, ENROLLED};
use crate::log::{self, Audit};
use crate::proof::Action;
use crate::sql;
use crate::store::{Db, Store};

const PAGE: i64 = 1_000;

#[derive(sqlx::FromRow)]
struct AuditRow {
    id: i64,
    event: String,
    body: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Mentions {
    pub plain: Vec<i64>,
    /// Those that `verify` checks devices against. They go together with the identity.
    pub vouching: Vec<i64>,
    /// What those of them said that only name the person as their actor.
    of_others: Vec<(&'static str, Value)>,
}

impl Mentions {
    pub async fn find(
        store: &Store,
        person: PersonId,
        devices: &[DeviceId],
        names: &Names,
    ) -> sqlx::Result<Self> {
        let (mut mentions, mut position) = (Self::default(), 0);
        loop {
            let query = sql!(
                "SELECT id, event, body FROM records JOIN contents ON record_id = id
                 WHERE kind = 'audit' AND id > ? ORDER BY id LIMIT ?",
                position,
                PAGE,
            );
            let rows: Vec<AuditRow> = store.read().await?.all(query).await?;
            let Some(last) = rows.last() else { return Ok(mentions) };
            position = last.id;
            for AuditRow { id, event, body } in
                rows.iter().filter(|row| row.event.parse::<Action>().is_err())
            {
                let mut body = log::decode(body).map(|record| record.body).unwrap_or_default();
                let details = body["details"].take();
                let by_them = names.occur_anywhere_in(&body["actor"]);
                let vouches = [ENROLLED, ASSIGNED].into_iter().find(|action| action == event);
                let their_device =
                    details["device_id"].as_i64().is_some_and(|id| devices.contains(&DeviceId(id)));
                // What vouches for another's device stays, even if that device was once theirs.
                let names_them =
                    details["person_id"] == person.0 || names.occur_anywhere_in(&details);
                let theirs = their_device || (vouches.is_none() && names_them);
                match vouches {
                    _ if !theirs && !by_them => {}
                    None => mentions.plain.push(*id),
                    Some(action) => {
                        mentions.vouching.push(*id);
                        mentions.of_others.extend((!theirs).then_some((action, details)));
                    }
                }
            }
        }
    }

    /// Says again, without the actor, what other people's devices still need.
    pub async fn restate(&self, db: &mut Db) -> sqlx::Result<()> {
        let again = self.of_others.iter().cloned();
        let again = again.map(|(action, details)| Audit { action, actor: ERASED_ACCOUNT, details });
        log::append(db, again.map(Audit::into_batch).collect()).await.map(drop)
    }
}
