//! Keeps an account in line with the provider, and settles whose sessions it may read.
//!
//! A name leads to a person only if it is verified and no other subject of the provider has had
//! that person. Anybody else gets a person of their own, which an admin can merge.

use serde_json::json;

use super::{Identity, Settings};
use crate::access::accounts::{self, Account};
use crate::access::tables;
use crate::base::ids::{PersonId, TokenId};
use crate::base::text;
use crate::identity::tokens::{self, NewToken};
use crate::identity::{Role, merges, people};
use crate::log::{Audit, AuditAction};
use crate::sql;
use crate::store::{Db, Schema};

const ACTOR: &str = "identity provider";

/// Somebody who is signing in.
pub(super) struct Arrival<'a> {
    pub identity: &'a Identity,
    pub settings: &'a Settings,
    pub schema: Schema,
}

/// The person whom a name leads to.
enum Owner {
    Person { id: PersonId, alias: String },
    Nobody { why: &'static str },
}

impl Arrival<'_> {
    /// Returns the account's id if it has a role. The caller holds the chain's lock.
    pub async fn account(&self, db: &mut Db) -> sqlx::Result<Option<TokenId>> {
        let account = Account::of_subject(db, self.issuer(), &self.identity.subject).await?;
        match (account, self.identity.role) {
            (None, None) => Ok(None),
            (Some(account), None) => account.delete(db, ACTOR).await.map(|()| None),
            (Some(account), Some(role)) => self.update(db, &account, role).await.map(Some),
            (None, Some(role)) => self.create(db, role).await.map(Some),
        }
    }

    async fn create(&self, db: &mut Db, role: Role) -> sqlx::Result<TokenId> {
        let person_id = match self.former_person(db).await? {
            Some(id) => id,
            None => self.first_person(db).await?,
        };

        let name = self.account_name(db).await?;
        let token = NewToken { person_id: Some(person_id), ..NewToken::new(role, &name) };
        let (issuer, subject) = (self.issuer(), self.identity.subject.as_str());
        let id = accounts::add(db, token, (issuer, subject), None, ACTOR).await?;
        tables::set_subject(db, issuer, subject, id).await?;
        Ok(id)
    }

    /// A change of name leaves the person alone, so that it reaches nobody else's sessions.
    async fn update(&self, db: &mut Db, account: &Account, role: Role) -> sqlx::Result<TokenId> {
        let name = self.account_name(db).await?;
        tokens::rename(db, account.id, &name).await?;
        if account.role != role {
            account.give_role(db, role, ACTOR).await?;
        }

        // The name with which they first came may have been verified since.
        let own_alias = self.distinct_name();
        if account.person.as_ref() == Some(&own_alias)
            && let Owner::Person { id, alias } = self.owner_of_name(db).await?
        {
            merges::join(db, self.schema, &own_alias, (id, &alias), ACTOR).await?;
        }
        Ok(account.id)
    }

    /// The person of an account that this subject had, and lost with its role.
    async fn former_person(&self, db: &mut Db) -> sqlx::Result<Option<PersonId>> {
        let query = sql!(
            "SELECT t.person_id FROM sign_on_subjects s JOIN tokens t ON t.id = s.token_id
             WHERE s.issuer = ? AND s.subject = ? AND t.person_id IS NOT NULL",
            self.issuer(),
            &self.identity.subject,
        );
        Ok(db.optional(query).await?.map(|(id,)| id))
    }

    async fn first_person(&self, db: &mut Db) -> sqlx::Result<PersonId> {
        let why = match self.owner_of_name(db).await? {
            Owner::Person { id, .. } => return Ok(id),
            Owner::Nobody { why } => why,
        };

        let person_id = people::find_or_add(db, &self.distinct_name()).await?;
        let details = json!({"person_id": person_id, "why": why});
        Audit { action: AuditAction::AccountKeptApart, actor: ACTOR, details }.append(db).await?;
        Ok(person_id)
    }

    /// Makes the person if there is none yet, and makes the name one of their aliases.
    async fn owner_of_name(&self, db: &mut Db) -> sqlx::Result<Owner> {
        if !self.identity.name_is_verified {
            return Ok(Owner::Nobody {
                why: "the provider does not say that the address is verified",
            });
        }

        let name = self.identity.name.as_str();
        let is_alias = people::find(db, name).await?.is_some();
        let alias = match name.rsplit_once('@') {
            Some((user, domain)) if !is_alias && self.settings.is_account_domain(domain) => user,
            _ => name,
        };
        let id = people::find_or_add(db, alias).await?;

        let taken = sql!(
            "SELECT EXISTS (SELECT 1 FROM sign_on_subjects s JOIN tokens t ON t.id = s.token_id
                            WHERE t.person_id = ? AND s.issuer = ? AND s.subject <> ?)",
            id,
            self.issuer(),
            &self.identity.subject,
        );
        if db.value(taken).await? {
            return Ok(Owner::Nobody {
                why: "somebody else has signed in as the person of this name",
            });
        }

        merges::join(db, self.schema, name, (id, alias), ACTOR).await?;
        Ok(Owner::Person { id, alias: alias.to_owned() })
    }

    /// The audit log and `hooktrail user` know an account by its name, so no two may share one.
    async fn account_name(&self, db: &mut Db) -> sqlx::Result<String> {
        let name = &self.identity.name;
        let taken = sql!(
            "SELECT EXISTS (SELECT 1 FROM accounts a JOIN tokens t ON t.id = a.token_id
                            WHERE lower(t.name) = lower(?) AND NOT (a.issuer = ? AND a.subject = ?))",
            name,
            self.issuer(),
            &self.identity.subject,
        );
        Ok(if db.value(taken).await? { self.distinct_name() } else { name.clone() })
    }

    /// The name, with an ending that only this subject gets.
    fn distinct_name(&self) -> String {
        let digest = tokens::digest(&format!("{} {}", self.issuer(), self.identity.subject));
        text::name(&format!("{}#{}", self.identity.name, hex::encode(&digest[..4])))
    }

    fn issuer(&self) -> &str {
        self.settings.issuer.as_str()
    }
}
