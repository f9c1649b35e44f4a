//! Erases a person: their content and their identity. Their facts stay, under nobody's name.
//!
//! If a hold keeps anything of theirs, the rest of their content goes but their identity stays:
//! held evidence must still say whose it is, and the erasure can be finished later by name.

use serde_json::json;

use super::holds::{self, Hold};
use super::mentions::Mentions;
use super::plan::Cause;
use super::remove::Remover;
use super::{Policy, Report, Setup};
use crate::base::ids::{DeviceId, PersonId, SessionId};
use crate::base::text::Names;
use crate::base::{Error, clock};
use crate::fleet::roster;
use crate::identity::erasure::{self, Reach};
use crate::identity::owners::{self, Machine};
use crate::identity::{people, tokens};
use crate::log::{self, Audit, AuditAction};
use crate::proof::{Action, Signer, Signing};
use crate::sql;
use crate::store::{Change, Db, ErasedPerson, Schema, Sql, Store};
use crate::worker::Reading;

pub use crate::identity::ERASED_ACCOUNT;

/// A batch that was on its way when the tokens were revoked makes a second round needed.
const ROUNDS: usize = 3;
const SESSIONS_AT_ONCE: usize = 50;

pub struct Erasure {
    pub report: Report,
    /// Whether the identity has gone too.
    pub complete: bool,
}

/// Whom to erase, with what the admin knows to be theirs besides.
pub struct Subject<'a> {
    pub name: &'a str,
    pub devices: &'a [DeviceId],
    /// The sessions that came with no shim under one of their names.
    pub unverified: bool,
}

impl Subject<'_> {
    /// What an erasure would reach and leave. Nothing is changed.
    pub async fn reach(&self, store: &Store, actor: &str) -> Result<Reach, Error> {
        let mut db = log::begin_change(store).await?;
        roster::make_known(&mut db, self.name).await?;
        let person_id = self.gather(&mut db, actor).await?;
        Ok(Reach::of(&mut db, person_id).await?)
    }

    /// Gives the person what was named as theirs, and tells who they are.
    async fn gather(&self, db: &mut Db, actor: &str) -> Result<PersonId, Error> {
        let person_id = find(db, self.name).await?;
        for &device_id in self.devices {
            match Machine::with_id(db, device_id).await?.owner_id() {
                None => owners::assign(db, device_id, self.name, actor).await?,
                Some(owner_id) if owner_id == person_id => {}
                Some(_) => {
                    return Err(Error::Refused(format!("device {device_id} is somebody else's")));
                }
            }
        }
        if self.unverified {
            let sessions = erasure::adopt_sessions(db, person_id).await?;
            let details = json!({"person_id": person_id, "sessions": sessions});
            Audit { action: AuditAction::SessionsAssigned, actor, details }.append(db).await?;
        }
        Ok(person_id)
    }
}

async fn find(db: &mut Db, name: &str) -> Result<PersonId, Error> {
    let id = people::find(db, name.trim()).await?;
    id.ok_or_else(|| Error::Refused(format!("no person is known as {name:?}")))
}

struct Person {
    id: PersonId,
    devices: Vec<DeviceId>,
    names: Names,
}

async fn devices_of(db: &mut Db, person_id: PersonId) -> sqlx::Result<Vec<DeviceId>> {
    db.column(sql!("SELECT id FROM devices WHERE person_id = ? ORDER BY id", person_id)).await
}

pub async fn erase(
    setup: &Setup,
    store: &Store,
    subject: &Subject<'_>,
    actor: &str,
) -> Result<Erasure, Error> {
    let (signer, policy) = (Signer::open(&setup.proof, store).await?, Policy::of(setup));
    let mut db = log::begin_change(store).await?;
    roster::make_known(&mut db, subject.name).await?;
    db.commit().await?;

    let mut person = Person::find(&signer, subject.name).await?;
    let actor = if person.names.occur_in(actor) { ERASED_ACCOUNT } else { actor };
    let mut db = log::begin_change(store).await?;
    subject.gather(&mut db, actor).await?;
    person.devices = devices_of(&mut db, person.id).await?;
    person.revoke_tokens(&mut db, actor).await?;
    db.commit().await?;

    let mut remover =
        Remover::new(&signer, setup.schema, &policy, Reading::believing(clock::now_us()));
    for _ in 0..ROUNDS {
        super::await_views(store).await?;
        (remover.report.held, remover.report.suspect) = (0, 0);
        person.remove_content(&mut remover).await?;
        let mentions = Mentions::find(store, person.id, &person.devices, &person.names).await?;
        remover.each(Cause::Erasure, &mentions.plain).await?;
        let last = sql!("r.id ?", Sql::in_ints(mentions.vouching.iter().copied()));
        let last = remover.plan(Cause::Erasure, last, i64::MAX).await?;
        remover.report.held += last.plan.held;
        remover.report.suspect += last.suspect;
        if remover.report.held + remover.report.suspect > 0 {
            return Ok(Erasure { report: remover.report, complete: false });
        }
        let Some(mut signing) = remover.remove(&last, &last.plan.units).await? else {
            continue;
        };
        if person.has_content(&mut signing.db).await? {
            continue;
        }
        mentions.restate(&mut signing.db).await?;
        person.forget(&mut signing, setup.schema).await?;
        signing.commit().await?;
        remover.each(Cause::Erasure, &mentions.vouching).await?;
        return Ok(Erasure { report: remover.report, complete: true });
    }
    Err(Error::Refused("records of this person keep arriving under a shared token".to_owned()))
}

impl Person {
    async fn find(signer: &Signer, name: &str) -> Result<Self, Error> {
        let (mut db, tip) = signer.snapshot().await?;
        let id = find(&mut db, name).await?;
        let aliases = people::aliases(&mut db, id).await?;
        let holds = holds::signed(&mut db, &tip.in_force()).await?;
        if let Some(hold) =
            holds.iter().find(|hold| hold.alias().is_some_and(|alias| aliases.contains(&alias)))
        {
            let message = format!("nothing was erased: hold {} is on this person", hold.id);
            return Err(Error::Refused(message));
        }
        Ok(Self { id, devices: devices_of(&mut db, id).await?, names: Names(aliases) })
    }

    async fn revoke_tokens(&self, db: &mut Db, actor: &str) -> sqlx::Result<()> {
        let devices = Sql::in_ints(self.devices.clone());
        tokens::end(db, sql!("(person_id = ? OR device_id ?)", self.id, devices)).await?;
        let details = json!({"person": self.id});
        Audit { action: AuditAction::ErasureRequested, actor, details }.append(db).await
    }

    async fn remove_content(&self, remover: &mut Remover<'_>) -> Result<(), Error> {
        let store = &remover.signer.store;
        let sessions = sql!("SELECT id FROM sessions WHERE person_id = ? ORDER BY id", self.id);
        let sessions: Vec<SessionId> = store.read().await?.column(sessions).await?;
        for sessions in sessions.chunks(SESSIONS_AT_ONCE) {
            let sessions = Sql::in_ints(sessions.to_vec());
            let records = sql!("SELECT id FROM records WHERE session_id ?", sessions);
            let mut records: Vec<i64> = store.read().await?.column(records).await?;
            records.sort_unstable();
            remover.each(Cause::Erasure, &records).await?;
        }
        Ok(())
    }

    async fn has_content(&self, db: &mut Db) -> sqlx::Result<bool> {
        db.value(sql!(
            "SELECT EXISTS (SELECT 1 FROM sessions s JOIN records r ON r.session_id = s.id
                            JOIN contents ON record_id = r.id WHERE s.person_id = ?)",
            self.id
        ))
        .await
    }

    async fn forget(&self, signing: &mut Signing<'_>, schema: Schema) -> sqlx::Result<()> {
        let db = &mut signing.db;
        let says = json!({"person": self.id, "devices": devices_of(db, self.id).await?});
        let held_aliases = holds::all(db).await?.iter().filter_map(Hold::alias).collect();

        let person = ErasedPerson { id: self.id, names: self.names.clone(), held_aliases };
        schema.apply(db, Change::Erase(&person)).await?;
        signing.append(Action::PersonErased, says).await.map(drop)
    }
}
