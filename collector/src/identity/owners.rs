//! Whose a machine is, and why.

use hooktrail_core::words;
use serde_json::json;

use super::predecessor::{self, Predecessor};
use super::{ERASED_ACCOUNT, people};
use crate::base::ids::{DeviceId, PersonId, TokenId};
use crate::base::{Error, text};
use crate::log::{self, Audit, AuditAction, Head};
use crate::sql;
use crate::store::{Db, Sql};

/// The name of the enroll token that a collector prints for its operator at the first start.
pub const FIRST_ENROLL_TOKEN: &str = "first enroll";
/// And that of the admin token beside it.
pub const FIRST_ADMIN_TOKEN: &str = "first admin";

words! {
    pub enum Basis {
        /// It only says so itself, and is nobody's.
        Name = "name",
        /// An admin has said that it is nobody's.
        Disowned = "disowned",
        Token = "token",
        Managed = "managed",
        Claim = "claim",
        Admin = "admin",
        /// The collector's first machine, enrolled with the token of its first start.
        FirstStart = "first-start",
    }
}

impl Basis {
    pub fn is_proof(self) -> bool {
        !matches!(self, Self::Name | Self::Disowned)
    }
}

#[derive(Clone, Copy)]
pub struct Owner {
    /// A stand-in, unless the basis is a proof.
    pub person_id: PersonId,
    pub basis: Basis,
}

impl Owner {
    /// As the log has it: a stand-in is nobody.
    pub fn proven_id(self) -> Option<PersonId> {
        self.basis.is_proof().then_some(self.person_id)
    }
}

#[derive(sqlx::FromRow)]
pub struct Machine {
    pub id: DeviceId,
    pub account: String,
    pub host: String,
    pub person_id: PersonId,
    #[sqlx(try_from = "String")]
    pub basis: Basis,
    pub(super) filed_as: String,
}

impl Machine {
    pub(super) async fn select(db: &mut Db, condition: Sql) -> sqlx::Result<Vec<Self>> {
        db.all(sql!(
            "SELECT id, account, host, person_id, basis, filed_as FROM devices WHERE ? ORDER BY id",
            condition
        ))
        .await
    }

    /// An erased machine is refused, since it can be nobody's again.
    pub async fn with_id(db: &mut Db, id: DeviceId) -> Result<Self, Error> {
        match Self::select(db, sql!("id = ?", id)).await?.pop() {
            None => Err(Error::Refused(format!("there is no device {id}"))),
            Some(machine) if machine.is_erased() => {
                Err(Error::Refused(format!("device {id} was erased")))
            }
            Some(machine) => Ok(machine),
        }
    }

    pub(super) fn is_erased(&self) -> bool {
        self.account == ERASED_ACCOUNT && self.host.is_empty()
    }

    /// The person that its account's name suggests.
    pub fn suggestion(&self) -> String {
        people::alias_of_account(&self.account, &self.host)
    }

    pub fn owner_id(&self) -> Option<PersonId> {
        Owner { person_id: self.person_id, basis: self.basis }.proven_id()
    }

    /// Moves the machine with all its sessions.
    pub async fn give(&self, db: &mut Db, to: Owner, actor: &str) -> sqlx::Result<()> {
        let update = "UPDATE devices SET person_id = ?, basis = ? WHERE id = ?";
        db.run(sql!(update, to.person_id, to.basis.as_str(), self.id)).await?;
        log::tables::give_sessions(db, to.person_id, sql!("device_id = ?", self.id)).await?;

        // An erasure may have to repeat the entry later, so it carries its own place in the order.
        let details = json!({
            "device_id": self.id,
            "person_id": to.proven_id(),
            "previous_id": self.owner_id(),
            "basis": to.basis,
            "after_record": Head::read(db).await?.last_record,
        });
        Audit { action: AuditAction::DeviceAssigned, actor, details }.append(db).await
    }

    /// Makes it nobody's.
    pub async fn disown(&self, db: &mut Db, basis: Basis, actor: &str) -> sqlx::Result<()> {
        let person_id = people::stand_in(db, &self.suggestion()).await?;
        self.give(db, Owner { person_id, basis }, actor).await
    }
}

/// The machines that are the person's, or that enrolled under an alias of theirs.
pub async fn machines_going_by(db: &mut Db, person_id: PersonId) -> sqlx::Result<Vec<DeviceId>> {
    let theirs = "person_id = ? OR filed_as IN (SELECT alias FROM aliases WHERE person_id = ?)";
    let machines = Machine::select(db, sql!(theirs, person_id, person_id)).await?;
    Ok(machines.into_iter().map(|machine| machine.id).collect())
}

/// An admin gives a machine to the person with this alias, who is added if nobody has it.
pub async fn assign(
    db: &mut Db,
    device_id: DeviceId,
    alias: &str,
    actor: &str,
) -> Result<(), Error> {
    let alias = text::name(alias.trim());
    if alias.is_empty() {
        return Err(Error::Refused("the person's name is empty".to_owned()));
    }
    let machine = Machine::with_id(db, device_id).await?;
    let person_id = people::find_or_add(db, &alias).await?;
    Ok(machine.give(db, Owner { person_id, basis: Basis::Admin }, actor).await?)
}

/// What an enroll or ingest token says about whoever sends with it. Only the token counts: a
/// sender can write anything into a request.
#[derive(Default, sqlx::FromRow)]
pub struct Warrant {
    person_id: Option<PersonId>,
    managed: bool,
    name: String,
}

impl Warrant {
    pub async fn of_token(db: &mut Db, token_id: TokenId) -> sqlx::Result<Self> {
        let query = sql!("SELECT person_id, managed, name FROM tokens WHERE id = ?", token_id);
        Ok(db.optional(query).await?.unwrap_or_default())
    }

    pub fn vouches_for(&self, account: &str) -> bool {
        let is_personal = !account.is_empty() && !people::is_shared(account);
        self.person_id.is_some() || (self.managed && is_personal)
    }

    /// The owner that it proves for a sender with this account, if any.
    pub(super) async fn owner(&self, db: &mut Db, account: &str) -> sqlx::Result<Option<Owner>> {
        Ok(match self.person_id {
            Some(person_id) => Some(Owner { person_id, basis: Basis::Token }),
            None if self.vouches_for(account) => {
                let person_id = people::find_or_add(db, account).await?;
                Some(Owner { person_id, basis: Basis::Managed })
            }
            None => None,
        })
    }

    /// The person of a session that comes with no shim.
    pub async fn person(
        &self,
        db: &mut Db,
        claimed: Option<&str>,
    ) -> sqlx::Result<Option<PersonId>> {
        // `root@build-7` is as little a person as `root`.
        let is_personal = |name: &&str| !people::is_shared(name.split('@').next().unwrap_or(name));
        let account = claimed.filter(is_personal).unwrap_or_default();
        match (self.owner(db, account).await?, claimed) {
            (Some(owner), _) => Ok(Some(owner.person_id)),
            (None, Some(name)) => people::stand_in(db, name).await.map(Some),
            (None, None) => Ok(None),
        }
    }

    /// The owner of a machine that is about to enrol, and the alias to file it under.
    pub(super) async fn admit(
        &self,
        db: &mut Db,
        account: &str,
        host: &str,
        predecessor: Option<&Predecessor>,
    ) -> sqlx::Result<(Owner, String)> {
        let name = people::alias_of_account(account, host);
        let filed_as = match self.person_id {
            Some(person_id) => text::fold(&people::name(db, person_id).await?),
            None => text::fold(&name),
        };

        let is_tied = self.person_id.is_some();
        if let Some(owner) = predecessor.and_then(|earlier| earlier.bequest(account, is_tied)) {
            return Ok((owner, filed_as));
        }
        if let Some(owner) = self.owner(db, account).await? {
            return Ok((owner, filed_as));
        }

        let has_no_users = "SELECT NOT EXISTS (SELECT 1 FROM devices WHERE NOT whole_machine)";
        let is_first: bool = db.value(sql!(has_no_users)).await?;
        if is_first && self.name == FIRST_ENROLL_TOKEN {
            let person_id = people::find_or_add(db, &name).await?;
            return Ok((Owner { person_id, basis: Basis::FirstStart }, filed_as));
        }
        if self.name == FIRST_ENROLL_TOKEN
            && let Some(owner) =
                predecessor::of_uninstalled_first_machine(db, account, host).await?
        {
            return Ok((owner, filed_as));
        }

        // The first machine was taken at its word only while nobody else had that name.
        let doubted = sql!("filed_as = ? AND basis = ?", &filed_as, Basis::FirstStart.as_str());
        for namesake in Machine::select(db, doubted).await? {
            namesake.disown(db, Basis::Name, "a namesake's enrolment").await?;
        }
        let person_id = people::stand_in(db, &name).await?;
        Ok((Owner { person_id, basis: Basis::Name }, filed_as))
    }
}
