//! From a provider's claims to an account, a role and a person.

use serde_json::{Map, Value};

use super::Settings;
use crate::auth::Role;
use crate::auth::accounts::{self, Account};
use crate::auth::tokens::NewToken;
use crate::store::Db;
use crate::{people, sql, text};

const ACTOR: &str = "identity provider";

pub(super) struct Claims(pub Map<String, Value>);

impl Claims {
    /// A name such as `realm_access.roles` also reaches into objects.
    pub fn get(&self, name: &str) -> Option<&Value> {
        let mut steps = name.split('.');
        let nested = || steps.clone().skip(1).try_fold(self.0.get(steps.next()?)?, Value::get);
        self.0.get(name).or_else(nested)
    }
}

#[derive(Debug, PartialEq)]
pub(super) struct Identity {
    subject: String,
    pub name: String,
    role: Option<Role>,
}

impl Identity {
    pub fn read(settings: &Settings, claims: &Claims) -> Result<Self, String> {
        let text = |claim: &str| {
            let value = claims.get(claim).and_then(Value::as_str).filter(|it| !it.is_empty());
            value.map(text::name).ok_or(format!("the identity provider sent no {claim} claim"))
        };
        let unverified =
            claims.get("email_verified").is_some_and(|it| it == false || it == "false");
        if settings.name_claim == "email" && unverified {
            return Err("the identity provider has not verified your email address".to_owned());
        }
        let groups: Vec<&str> = match claims.get(&settings.groups_claim) {
            Some(Value::Array(groups)) => groups.iter().filter_map(Value::as_str).collect(),
            single => single.and_then(Value::as_str).into_iter().collect(),
        };
        let role = settings.roles.highest(&groups);
        Ok(Self { subject: text("sub")?, name: text(&settings.name_claim)?, role })
    }

    /// Brings the account into line with the provider, and returns its id if it has a role. The
    /// person is settled at the first sign-in, so that a change of name reaches nobody else's
    /// sessions.
    pub async fn account(&self, db: &mut Db, settings: &Settings) -> sqlx::Result<Option<i64>> {
        let issuer = settings.issuer.as_str();
        match (Account::of_subject(db, issuer, &self.subject).await?, self.role) {
            (None, None) => Ok(None),
            (Some(account), None) => account.delete(db, ACTOR).await.map(|()| None),
            (Some(account), Some(role)) => {
                db.run(sql!("UPDATE tokens SET name = ? WHERE id = ?", &self.name, account.id))
                    .await?;
                if account.role != role {
                    account.give_role(db, role, ACTOR).await?;
                }
                Ok(Some(account.id))
            }
            (None, Some(role)) => {
                let person_id = Some(self.person(db, settings).await?);
                let token = NewToken { person_id, ..NewToken::new(role, &self.name) };
                accounts::add(db, token, (issuer, &self.subject), None, ACTOR).await.map(Some)
            }
        }
    }

    async fn person(&self, db: &mut Db, settings: &Settings) -> sqlx::Result<i64> {
        if let Some(id) = people::find(db, &self.name).await? {
            return Ok(id);
        }
        let ours = |domain: &str| {
            settings.account_domains.iter().any(|it| it.eq_ignore_ascii_case(domain))
        };
        let account = self.name.rsplit_once('@').filter(|(_, domain)| ours(domain));
        let account = account.map_or(&*self.name, |(name, _)| name);
        let id = people::find_or_add(db, account).await?;
        people::join(db, &self.name, (id, account), ACTOR).await?;
        Ok(id)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn role(groups_claim: &str, more: Value) -> Result<Option<Role>, String> {
        let settings = json!({
            "issuer": "https://id.example", "client_id": "trail", "groups_claim": groups_claim,
            "roles": {"admin": ["sec"], "member": ["dev"]},
        });
        let mut claims = more.as_object().unwrap().clone();
        claims.extend([("sub".into(), json!("1")), ("email".into(), json!("ana@example.com"))]);
        Ok(Identity::read(&serde_json::from_value(settings).unwrap(), &Claims(claims))?.role)
    }

    #[test]
    fn the_highest_role_wins_wherever_the_groups_are() {
        assert_eq!(role("groups", json!({"groups": ["dev", "sec"]})), Ok(Some(Role::Admin)));
        assert_eq!(role("groups", json!({"groups": "dev"})), Ok(Some(Role::Member)));
        assert_eq!(role("a.b", json!({"a": {"b": ["dev"]}})), Ok(Some(Role::Member)));
        assert_eq!(role("a.b", json!({"a.b": ["dev"]})), Ok(Some(Role::Member)));
        assert_eq!(role("groups", json!({"groups": ["SEC", "*"]})), Ok(None));
    }

    #[test]
    fn an_unverified_address_names_nobody() {
        assert!(role("groups", json!({"groups": ["dev"], "email_verified": false})).is_err());
    }
}
