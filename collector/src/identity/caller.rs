//! Who is calling, and whose work they may see.

use hooktrail_core::words;

use super::owners::{Basis, FIRST_ADMIN_TOKEN};
use crate::base::ids::{DeviceId, PersonId, TokenId};
use crate::log::Sender;
use crate::sql;
use crate::store::Db;

words! {
    pub enum Role {
        /// Enrols devices.
        Enroll = "enroll",
        /// One device's own token, which writes that device's records.
        Device = "device",
        /// Writes OTLP and HTTP hook events, which are marked unverified.
        Ingest = "ingest",
        Metrics = "metrics",
        /// Reads one person's sessions.
        Member = "member",
        /// Reads everything.
        Auditor = "auditor",
        /// Reads everything, and triages findings and alerts.
        Analyst = "analyst",
        Admin = "admin",
    }
}

impl Role {
    /// The roles of people, who may sign in.
    pub const PEOPLE: &[Self] = &[Self::Member, Self::Auditor, Self::Analyst, Self::Admin];
    pub const TRIAGERS: &[Self] = &[Self::Analyst, Self::Admin];
}

/// Whose sessions a caller may see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Everyone,
    /// A caller who is no person has none, since nothing equals null in SQL.
    Person(Option<PersonId>),
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Caller {
    pub token_id: TokenId,
    #[sqlx(try_from = "String")]
    pub role: Role,
    pub name: String,
    pub device_id: Option<DeviceId>,
    pub person_id: Option<PersonId>,
}

impl Caller {
    pub fn scope(&self) -> Scope {
        match self.role {
            Role::Auditor | Role::Analyst | Role::Admin => Scope::Everyone,
            _ => Scope::Person(self.person_id),
        }
    }

    /// Whose sessions are the caller's own, whatever else the caller may read.
    ///
    /// The first start prints an admin token and an enrol command for one operator, before any
    /// person exists. So the machine that is that operator's is also that token's.
    pub async fn own_person(&self, db: &mut Db) -> sqlx::Result<Option<PersonId>> {
        if self.person_id.is_some() || !self.is_first_admin(db).await? {
            return Ok(self.person_id);
        }

        let first = "SELECT person_id FROM devices WHERE basis = ? ORDER BY id LIMIT 1";
        Ok(db.column(sql!(first, Basis::FirstStart.as_str())).await?.pop())
    }

    /// A later token of that name is not it.
    pub async fn is_first_admin(&self, db: &mut Db) -> sqlx::Result<bool> {
        if self.role != Role::Admin || self.name != FIRST_ADMIN_TOKEN {
            return Ok(false);
        }

        let oldest = sql!("SELECT MIN(id) FROM tokens WHERE name = ?", FIRST_ADMIN_TOKEN);
        Ok(db.value::<Option<TokenId>>(oldest).await? == Some(self.token_id))
    }

    pub fn sender(&self) -> Sender {
        Sender { token_id: self.token_id, device_id: self.device_id }
    }
}
