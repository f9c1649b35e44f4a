//! Accounts, local or from an identity provider.
//!
//! Each stands on a token whose secret nobody was shown. So a caller is always a token's holder,
//! and whatever ends or changes a token does the same to the account's sign-ins.

use serde_json::{Value, json};

use super::{passwords, tables};
use crate::base::Error;
use crate::base::ids::TokenId;
use crate::base::text;
use crate::identity::tokens::{self, NewToken};
use crate::identity::{Role, people};
use crate::log::{self, Audit, AuditAction};
use crate::sql;
use crate::store::{Db, Sql, Store};

#[derive(sqlx::FromRow)]
pub struct Account {
    /// Its token's.
    pub id: TokenId,
    pub name: String,
    #[sqlx(try_from = "String")]
    pub role: Role,
    pub person: Option<String>,
    /// Empty for a local account.
    pub issuer: String,
    pub signed_in_us: Option<i64>,
    pub(super) signed_in_from: Option<String>,
    pub(super) password_hash: Option<String>,
}

fn select(rest: Sql) -> Sql {
    sql!(
        "SELECT t.id, t.name, t.role, p.name AS person, a.issuer, a.signed_in_us, a.signed_in_from,
                a.password_hash
         FROM accounts a JOIN tokens t ON t.id = a.token_id
         LEFT JOIN people p ON p.id = t.person_id ?",
        rest
    )
}

impl Account {
    pub async fn all(db: &mut Db) -> sqlx::Result<Vec<Self>> {
        db.all(select(sql!("ORDER BY a.issuer, t.name"))).await
    }

    pub async fn with_id(db: &mut Db, id: TokenId) -> sqlx::Result<Option<Self>> {
        db.optional(select(sql!("WHERE t.id = ?", id))).await
    }

    /// In any letter case.
    pub(super) async fn local(db: &mut Db, name: &str) -> sqlx::Result<Option<Self>> {
        Self::of_subject(db, "", &text::fold(name.trim())).await
    }

    pub(super) async fn of_subject(
        db: &mut Db,
        issuer: &str,
        subject: &str,
    ) -> sqlx::Result<Option<Self>> {
        db.optional(select(sql!("WHERE a.issuer = ? AND a.subject = ?", issuer, subject))).await
    }

    pub fn is_local(&self) -> bool {
        self.issuer.is_empty()
    }

    /// Signs the account out everywhere, and lifts a lock from wrong passwords.
    pub async fn set_password(
        &self,
        store: &Store,
        password: String,
        actor: &str,
    ) -> Result<(), Error> {
        self.require_local("password")?;
        let hash = passwords::hash(password).await?;
        let mut db = log::begin_change(store).await?;
        tables::set_password(&mut db, self.id, &hash).await?;
        tables::end_sign_ins(&mut db, sql!("token_id = ?", self.id)).await?;
        self.audit(AuditAction::AccountPasswordSet, actor, self.role).append(&mut db).await?;
        Ok(db.commit().await?)
    }

    pub async fn set_role(&self, store: &Store, role: Role, actor: &str) -> Result<(), Error> {
        self.require_local("role")?;
        require_personal(role)?;
        let mut db = log::begin_change(store).await?;
        self.give_role(&mut db, role, actor).await?;
        Ok(db.commit().await?)
    }

    pub(super) async fn give_role(&self, db: &mut Db, role: Role, actor: &str) -> sqlx::Result<()> {
        tokens::set_role(db, self.id, role).await?;
        self.audit(AuditAction::AccountRoleSet, actor, role).append(db).await
    }

    pub async fn remove(&self, store: &Store, actor: &str) -> sqlx::Result<()> {
        let mut db = log::begin_change(store).await?;
        self.delete(&mut db, actor).await?;
        db.commit().await
    }

    pub(super) async fn delete(&self, db: &mut Db, actor: &str) -> sqlx::Result<()> {
        tables::remove_account(db, self.id).await?;
        tokens::end(db, sql!("id = ?", self.id)).await?;
        self.audit(AuditAction::AccountRemoved, actor, self.role).append(db).await
    }

    fn audit<'a>(&self, action: AuditAction, actor: &'a str, role: Role) -> Audit<'a> {
        Audit { action, actor, details: details(self.id, &self.name, role) }
    }

    fn require_local(&self, what: &str) -> Result<(), Error> {
        if self.is_local() {
            return Ok(());
        }
        Err(Error::refused(format!("this account's {what} is set at {}", self.issuer)))
    }
}

pub struct NewLocalAccount<'a> {
    pub name: &'a str,
    pub role: Role,
    /// An alias of the person whose sessions are the account's own, if that is not its name.
    pub person: Option<&'a str>,
    pub password: String,
}

impl NewLocalAccount<'_> {
    pub fn check(&self) -> Result<(), Error> {
        let name = self.name.trim();
        if name.is_empty() || text::name(name) != name {
            let most = text::MAX_NAME_BYTES;
            return Err(Error::refused(format!("a name is one line of 1 to {most} bytes")));
        }
        require_personal(self.role)
    }

    pub async fn create(self, store: &Store, actor: &str) -> Result<(), Error> {
        self.check()?;

        let name = self.name.trim();
        let hash = passwords::hash(self.password).await?;
        let mut db = log::begin_change(store).await?;
        if Account::local(&mut db, name).await?.is_some() {
            return Err(Error::refused(format!("there is an account {name} already")));
        }
        let alias = text::filled(self.person).map_or_else(|| name.to_owned(), text::name);
        let person_id = Some(people::find_or_add(&mut db, &alias).await?);
        let token = NewToken { person_id, ..NewToken::new(self.role, name) };
        add(&mut db, token, ("", &text::fold(name)), Some(hash), actor).await?;
        Ok(db.commit().await?)
    }
}

pub(super) async fn add(
    db: &mut Db,
    token: NewToken<'_>,
    (issuer, subject): (&str, &str),
    password_hash: Option<String>,
    actor: &str,
) -> sqlx::Result<TokenId> {
    let (id, _) = token.insert(db).await?;
    tables::add_account(db, id, issuer, subject, password_hash).await?;
    let mut details = details(id, token.name, token.role);
    details["person_id"] = json!(token.person_id);
    Audit { action: AuditAction::AccountCreated, actor, details }.append(db).await?;
    Ok(id)
}

fn require_personal(role: Role) -> Result<(), Error> {
    let wrong = || Error::refused("an account is a member, an auditor, an analyst or an admin");
    Role::PEOPLE.contains(&role).then_some(()).ok_or_else(wrong)
}

fn details(token_id: TokenId, name: &str, role: Role) -> Value {
    json!({"name": name, "role": role, "token_id": token_id})
}
