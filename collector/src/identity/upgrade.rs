//! Gives back, once, the machines whose owner an earlier release's log proves.
//!
//! That release gave every machine to its account's name, and the migration took them all away.
//! Until this has run, a member sees too little, never too much.

use std::collections::HashMap;

use serde_json::Value;

use super::merges::{self, Moved};
use super::owners::{Basis, FIRST_ENROLL_TOKEN, Machine, Owner};
use super::{ENROLLED, MERGED, people};
use crate::base::ids::{DeviceId, PersonId, TokenId};
use crate::base::text;
use crate::log::{self, AuditAction};
use crate::sql;
use crate::store::{Db, Sql, Store, settings};

const SETTING: &str = "owners_unsettled";
const ACTOR: &str = "upgrade";
/// The actor of the aliases that single sign-on added, which no admin has looked at.
const PROVIDER: &str = "identity provider";
const PAGE: i64 = 1_000;

/// What the log says, as far as retention and erasure have left it.
#[derive(Default)]
struct History {
    enrolments: HashMap<DeviceId, Enrolment>,
    merges: Vec<PastMerge>,
    /// The tokens and accounts that were made for each person.
    tokens: HashMap<PersonId, Vec<TokenId>>,
}

struct Enrolment {
    record_id: i64,
    token_name: String,
}

struct PastMerge {
    record_id: i64,
    from: String,
    from_id: PersonId,
}

pub async fn settle_owners(store: &Store) -> sqlx::Result<()> {
    if settings::get(&mut store.read().await?, SETTING).await?.is_none() {
        return Ok(());
    }
    let mut db = log::begin_change(store).await?;
    if !settings::remove(&mut db, SETTING).await? {
        return Ok(());
    }

    let history = History::read(&mut db).await?;
    let mut machines = Machine::select(&mut db, sql!("basis = ?", Basis::Name.as_str())).await?;
    machines.retain(|machine| !machine.is_erased());
    let mut by_name: HashMap<String, Vec<DeviceId>> = HashMap::new();
    for machine in &machines {
        by_name.entry(text::fold(&machine.suggestion())).or_default().push(machine.id);
    }

    let mut unproven = 0;
    for machine in machines {
        let has_namesake = by_name[&text::fold(&machine.suggestion())].len() > 1;
        if !history.settle(&mut db, machine, has_namesake).await? {
            unproven += 1;
        }
    }
    history.remember_merges(&mut db, &by_name).await?;
    db.commit().await?;

    if unproven > 0 {
        tracing::warn!(
            machines = unproven,
            "an account's name no longer makes a machine somebody's; see `hooktrail device suggestions`"
        );
    }
    Ok(())
}

impl History {
    async fn read(db: &mut Db) -> sqlx::Result<Self> {
        let (mut history, mut position) = (Self::default(), 0);
        loop {
            let query = sql!(
                "SELECT id, body FROM records JOIN contents ON record_id = id
                 WHERE kind = 'audit' AND event ? AND id > ? ORDER BY id LIMIT ?",
                Sql::in_texts([
                    ENROLLED,
                    MERGED,
                    AuditAction::TokenCreated.as_str(),
                    AuditAction::AccountCreated.as_str()
                ]),
                position,
                PAGE,
            );
            let rows: Vec<(i64, Vec<u8>)> = db.all(query).await?;
            let Some(&(last, _)) = rows.last() else { return Ok(history) };
            position = last;
            for (record_id, body) in rows {
                history.note(
                    record_id,
                    &log::decode(&body).map(|entry| entry.body).unwrap_or_default(),
                );
            }
        }
    }

    fn note(&mut self, record_id: i64, entry: &Value) {
        let number = |field: &str| entry["details"][field].as_i64();
        let actor = entry["actor"].as_str().unwrap_or_default();
        if let Some(device_id) = number("device_id") {
            let token_name = actor.to_owned();
            self.enrolments
                .entry(DeviceId(device_id))
                .or_insert(Enrolment { record_id, token_name });
        } else if let Some(from_id) = number("from_id").filter(|_| actor != PROVIDER) {
            let from = entry["details"]["from"].as_str().unwrap_or_default().to_owned();
            self.merges.push(PastMerge { record_id, from, from_id: PersonId(from_id) });
        } else if let (Some(person_id), Some(token_id)) = (number("person_id"), number("token_id"))
        {
            self.tokens.entry(PersonId(person_id)).or_default().push(TokenId(token_id));
        }
    }

    /// Tells whether the machine keeps its owner.
    async fn settle(
        &self,
        db: &mut Db,
        machine: Machine,
        has_namesake: bool,
    ) -> sqlx::Result<bool> {
        let Some(person_id) = people::find(db, &machine.filed_as).await? else { return Ok(false) };
        let name = machine.suggestion();
        let is_own_name = people::find(db, &name).await? == Some(person_id);
        if is_own_name {
            let update = "UPDATE devices SET filed_as = ? WHERE id = ?";
            db.run(sql!(update, text::fold(&name), machine.id)).await?;
        }

        let enrolment = self.enrolments.get(&machine.id);
        let was_merged = |enrolment: &Enrolment| {
            self.merges.iter().any(|merge| {
                merge.record_id > enrolment.record_id
                    && text::fold(&merge.from) == text::fold(&name)
            })
        };
        let ties = match enrolment {
            Some(enrolment) => enrolment.ties(db, machine.id).await?,
            None => Vec::new(),
        };
        // A machine of another name can only have come by the token that is theirs.
        let is_theirs = |tie: &Option<PersonId>| *tie == Some(person_id);
        let was_tied = ties.iter().any(is_theirs) && (!is_own_name || ties.iter().all(is_theirs));
        let basis = match enrolment {
            _ if was_tied => Basis::Token,
            Some(enrolment) if !has_namesake && was_merged(enrolment) => Basis::Admin,
            Some(enrolment)
                if !has_namesake
                    && machine.id == DeviceId(1)
                    && enrolment.token_name == FIRST_ENROLL_TOKEN =>
            {
                Basis::FirstStart
            }
            _ => Basis::Name,
        };

        // The entry names the owner that it had before the migration.
        let before = Machine { person_id, basis: Basis::Admin, ..machine };
        match basis {
            Basis::Name => before.disown(db, basis, ACTOR).await?,
            _ => before.give(db, Owner { person_id, basis }, ACTOR).await?,
        }
        Ok(basis.is_proof())
    }

    /// So that they can be undone like later ones.
    async fn remember_merges(
        &self,
        db: &mut Db,
        by_name: &HashMap<String, Vec<DeviceId>>,
    ) -> sqlx::Result<()> {
        for merge in &self.merges {
            let moved = Moved {
                devices: by_name.get(&text::fold(&merge.from)).cloned().unwrap_or_default(),
                tokens: self.tokens.get(&merge.from_id).cloned().unwrap_or_default(),
                ..Moved::default()
            };
            merges::remember(db, &merge.from, &moved).await?;
        }
        Ok(())
    }
}

impl Enrolment {
    /// The person, if any, of each token that it can have used. The log has only the token's name.
    async fn ties(&self, db: &mut Db, device_id: DeviceId) -> sqlx::Result<Vec<Option<PersonId>>> {
        let candidates = sql!(
            "SELECT t.person_id FROM tokens t JOIN devices d ON d.id = ?
             WHERE t.role = 'enroll' AND t.name = ? AND t.created_us <= d.enrolled_us",
            device_id,
            &self.token_name,
        );
        Ok(db.all(candidates).await?.into_iter().map(|(person_id,)| person_id).collect())
    }
}
