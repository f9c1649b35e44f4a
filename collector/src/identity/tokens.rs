//! API tokens. They are random, so a plain SHA-256 is all that is stored.

use hooktrail_core::wire::{TOKEN_HEX_DIGITS, TOKEN_PREFIX, TokenFault};
use hooktrail_core::words;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Caller, Role, people};
use crate::base::Error;
use crate::base::ids::{DeviceId, PersonId, TokenId};
use crate::base::values::Span;
use crate::base::{clock, random, text};
use crate::log::{self, Audit, AuditAction};
use crate::sql;
use crate::store::{Db, Sql, Store};

pub struct NewToken<'a> {
    pub role: Role,
    pub name: &'a str,
    pub device_id: Option<DeviceId>,
    pub person_id: Option<PersonId>,
    /// The account names that come with it are people's own.
    pub managed: bool,
    pub expires_us: Option<i64>,
}

impl<'a> NewToken<'a> {
    pub fn new(role: Role, name: &'a str) -> Self {
        Self { role, name, device_id: None, person_id: None, managed: false, expires_us: None }
    }

    /// Returns the token, which cannot be had again.
    pub async fn create(&self, db: &mut Db, actor: &str) -> sqlx::Result<String> {
        let (id, token) = self.insert(db).await?;
        // A device's token is part of its enrolment, which has an entry of its own.
        if self.device_id.is_none() {
            let mut name = self.name.to_owned();
            if name == self.role.as_str() {
                name = numbered(&name, id.0);
                rename(db, id, &name).await?;
            }

            let details = json!({
                "name": name,
                "role": self.role,
                "token_id": id,
                "person_id": self.person_id,
                "managed": self.managed.then_some(true),
                "expires": self.expires_us.map(clock::rfc3339),
            });
            Audit { action: AuditAction::TokenCreated, actor, details }.append(db).await?;
        }
        Ok(token)
    }

    pub async fn insert(&self, db: &mut Db) -> sqlx::Result<(TokenId, String)> {
        let random = hex::encode(random::bytes::<{ TOKEN_HEX_DIGITS / 2 }>());
        let token = format!("{TOKEN_PREFIX}{random}");
        let insert = sql!(
            "INSERT INTO tokens
               (digest, role, name, device_id, person_id, managed, created_us, expires_us)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            digest(&token),
            self.role.as_str(),
            self.name,
            self.device_id,
            self.person_id,
            self.managed,
            clock::now_us(),
            self.expires_us,
        );
        Ok((db.value(insert).await?, token))
    }
}

/// The name of a token that was given none. Its role alone would not tell it from the next.
pub fn numbered(role: &str, id: i64) -> String {
    format!("{role} #{id}")
}

/// A token as an admin asks for it.
pub struct TokenRequest<'a> {
    pub role: Role,
    pub name: Option<&'a str>,
    /// An alias. A person who has enrolled nothing yet is added.
    pub person: Option<&'a str>,
    pub managed: bool,
    pub expires_in: Option<Span>,
}

impl TokenRequest<'_> {
    /// A device gets its token by enrolling.
    pub const ROLES: &'static [Role] = &[
        Role::Enroll,
        Role::Ingest,
        Role::Metrics,
        Role::Member,
        Role::Auditor,
        Role::Analyst,
        Role::Admin,
    ];

    pub fn check(&self) -> Result<(), Error> {
        let problem = match (self.role, text::filled(self.person)) {
            _ if self.expires_in.is_some_and(|span| span < Span::seconds(1)) => {
                Some("this token would have expired before anybody could use it; give it longer")
            }
            (Role::Device, _) => Some("a device gets its token by enrolling"),
            (Role::Member, None) => Some("a member token needs the person whose sessions it reads"),
            (Role::Metrics, Some(_)) => Some("this role is not tied to a person"),
            (Role::Enroll | Role::Ingest, None) => None,
            _ if self.managed => Some("only an enroll or ingest token with no person is managed"),
            _ => None,
        };
        problem.map_or(Ok(()), |problem| Err(Error::refused(problem)))
    }

    pub async fn issue(self, store: &Store, actor: &str) -> Result<String, Error> {
        self.check()?;

        let person = text::filled(self.person);
        let name = text::name(text::filled(self.name).or(person).unwrap_or(self.role.as_str()));
        let mut token = NewToken::new(self.role, &name);
        token.managed = self.managed;
        token.expires_us = self.expires_in.map(|span| clock::now_us() + span.as_us());
        let mut db = log::begin_change(store).await?;
        if let Some(alias) = person {
            token.person_id = Some(people::find_or_add(&mut db, &text::name(alias)).await?);
        }
        let token = token.create(&mut db, actor).await?;
        db.commit().await?;
        Ok(token)
    }
}

words! {
    pub enum Validity {
        Valid = "valid",
        Expired = "expired",
        Revoked = "revoked",
    }
}

impl Validity {
    pub fn of(revoked_us: Option<i64>, expires_us: Option<i64>) -> Self {
        match (revoked_us, expires_us) {
            (Some(_), _) => Self::Revoked,
            (None, Some(expires_us)) if expires_us <= clock::now_us() => Self::Expired,
            _ => Self::Valid,
        }
    }
}

#[derive(sqlx::FromRow)]
pub struct Token {
    pub id: TokenId,
    pub role: String,
    pub name: String,
    pub person: Option<String>,
    pub managed: bool,
    pub created_us: i64,
    pub expires_us: Option<i64>,
    revoked_us: Option<i64>,
}

impl Token {
    /// All but those of devices and accounts, newest first.
    pub async fn all(db: &mut Db) -> sqlx::Result<Vec<Self>> {
        db.all(sql!(
            "SELECT t.id, t.role, t.name, p.name AS person, managed, created_us, expires_us, revoked_us
             FROM tokens t LEFT JOIN people p ON p.id = t.person_id WHERE ? ORDER BY t.id DESC",
            handed_out()
        ))
        .await
    }

    pub fn validity(&self) -> Validity {
        Validity::of(self.revoked_us, self.expires_us)
    }
}

fn handed_out() -> Sql {
    sql!("t.device_id IS NULL AND t.id NOT IN (SELECT token_id FROM accounts)")
}

/// Revoking a token twice is harmless. Returns its name.
pub async fn revoke(store: &Store, id: TokenId, actor: &str) -> Result<String, Error> {
    let mut db = log::begin_change(store).await?;
    let query = sql!("SELECT name, role FROM tokens t WHERE id = ? AND ?", id, handed_out());
    let found: Option<(String, String)> = db.optional(query).await?;
    let (name, role) = found.ok_or_else(|| Error::Missing(format!("there is no token {id}")))?;
    if end(&mut db, sql!("id = ?", id)).await? {
        let details = json!({"name": name, "role": role, "token_id": id});
        Audit { action: AuditAction::TokenRevoked, actor, details }.append(&mut db).await?;
    }
    db.commit().await?;
    Ok(name)
}

/// Revokes the tokens that `condition` picks, and tells whether any was not revoked before.
pub async fn end(db: &mut Db, condition: Sql) -> sqlx::Result<bool> {
    let text = "UPDATE tokens SET revoked_us = ? WHERE ? AND revoked_us IS NULL";
    Ok(db.run(sql!(text, clock::now_us(), condition)).await? > 0)
}

pub async fn rename(db: &mut Db, id: TokenId, name: &str) -> sqlx::Result<()> {
    db.run(sql!("UPDATE tokens SET name = ? WHERE id = ?", name, id)).await.map(drop)
}

pub async fn set_role(db: &mut Db, id: TokenId, role: Role) -> sqlx::Result<()> {
    db.run(sql!("UPDATE tokens SET role = ? WHERE id = ?", role.as_str(), id)).await.map(drop)
}

pub fn digest(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}

pub async fn holder(db: &mut Db, token: &str) -> sqlx::Result<Option<Caller>> {
    valid(db, sql!("digest = ?", digest(token.trim()))).await
}

/// The holder of the token that `condition` picks, unless it is expired or revoked. Nothing is
/// cached, so that a revocation holds at once on every collector.
pub async fn valid(db: &mut Db, condition: Sql) -> sqlx::Result<Option<Caller>> {
    db.optional(sql!(
        "SELECT id AS token_id, role, name, device_id, person_id FROM tokens
         WHERE ? AND revoked_us IS NULL AND (expires_us IS NULL OR expires_us > ?)",
        condition,
        clock::now_us(),
    ))
    .await
}

/// Why the token with this digest does not count. `None` if it does.
pub async fn fault(store: &Store, digest: Vec<u8>) -> sqlx::Result<Option<TokenFault>> {
    let query = sql!("SELECT revoked_us, expires_us FROM tokens WHERE digest = ?", digest);
    let Some((revoked_us, expires_us)) = store.read().await?.optional(query).await? else {
        return Ok(Some(TokenFault::Unknown));
    };
    Ok(match Validity::of(revoked_us, expires_us) {
        Validity::Valid => None,
        Validity::Expired => Some(TokenFault::Expired),
        Validity::Revoked => Some(TokenFault::Revoked),
    })
}
