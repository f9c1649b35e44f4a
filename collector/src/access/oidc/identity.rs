//! From a provider's claims to a name and a role, or to the reason why they give none.

use super::{Claims, Settings};
use crate::base::text;
use crate::identity::Role;

/// Anybody can have an account here, under any address at which they once got mail.
const GOOGLE: &str = "accounts.google.com";

#[derive(Debug, PartialEq)]
pub(super) struct Identity {
    pub subject: String,
    pub name: String,
    /// The provider, or the operator, vouches that the name is this subject's.
    pub name_is_verified: bool,
    /// None only if it is known that no group gives a role.
    pub role: Option<Role>,
}

/// None of these changes an account: they say that we cannot tell, or that a setting is wrong.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("the identity provider sent no {0} claim")]
    Missing(String),
    #[error("the identity provider did not answer for your {0} claim; try again later")]
    Unanswered(String),
    #[error("your {0} claim is not one that may sign in here")]
    NotAdmitted(String),
    #[error(
        "the identity provider has not verified your email address; if it verifies nobody's, an \
         admin can set trust_email"
    )]
    Unverified,
    #[error(
        "anybody can have a Google account, so an admin must name your organisation's domain in \
         account_domains or as hd in required_claims"
    )]
    OpenToAnybody,
    #[error(
        "you are in too many groups for the identity provider to send them; an admin can have it \
         send only this application's groups, or roles in their place"
    )]
    GroupsWithheld,
    #[error("the identity provider's {0} claim is no list of names")]
    UnreadableGroups(String),
}

impl Identity {
    /// Whether UserInfo could change what these claims come to.
    pub fn needs_more(settings: &Settings, claims: &Claims) -> bool {
        let lacks = |name: &String| claims.get(name).is_none();
        lacks(&settings.name_claim)
            || settings.required_claims.keys().any(lacks)
            || (settings.roles.depend_on_groups() && lacks(&settings.groups_claim))
            || name_is_verified(settings, claims).is_none()
    }

    pub fn read(settings: &Settings, claims: &Claims) -> Result<Self, Refusal> {
        let named = |claim: &str| claims.text(claim).map(text::name).ok_or(absent(claims, claim));
        let subject = named("sub")?;
        let name = named(&settings.name_claim)?;

        check_required_claims(settings, claims)?;
        check_google_domain(settings, claims)?;
        let verified = name_is_verified(settings, claims);
        if verified == Some(false) {
            return Err(Refusal::Unverified);
        }

        let role = settings.roles.highest(&groups(settings, claims)?);
        Ok(Self { subject, name, name_is_verified: verified.is_some(), role })
    }
}

fn absent(claims: &Claims, claim: &str) -> Refusal {
    let claim = claim.to_owned();
    if claims.incomplete { Refusal::Unanswered(claim) } else { Refusal::Missing(claim) }
}

/// None if the provider does not say. An operator who chooses another claim vouches for it.
fn name_is_verified(settings: &Settings, claims: &Claims) -> Option<bool> {
    if settings.name_claim != "email" || settings.trust_email {
        return Some(true);
    }
    // The second is Entra ID's word that the owner of the address's domain stands behind it.
    claims.flag("email_verified").or(claims.flag("xms_edov").filter(|verified| *verified))
}

fn check_required_claims(settings: &Settings, claims: &Claims) -> Result<(), Refusal> {
    for (claim, admitted) in &settings.required_claims {
        if claims.get(claim).is_none() {
            return Err(absent(claims, claim));
        }
        if !claims.words(claim).iter().any(|value| admitted.0.contains(value)) {
            return Err(Refusal::NotAdmitted(claim.clone()));
        }
    }
    Ok(())
}

/// Only `hd` shows that a Google account belongs to an organisation. Its address does not.
fn check_google_domain(settings: &Settings, claims: &Claims) -> Result<(), Refusal> {
    let limited = ["hd", "sub", "email"].map(|claim| settings.required_claims.contains_key(claim));
    if settings.issuer.url().host_str() != Some(GOOGLE) || limited.contains(&true) {
        return Ok(());
    }

    if settings.account_domains.is_empty() {
        return Err(Refusal::OpenToAnybody);
    }
    match claims.text("hd") {
        Some(domain) if settings.is_account_domain(domain) => Ok(()),
        _ => Err(Refusal::NotAdmitted("hd".to_owned())),
    }
}

/// Most providers leave the claim out for somebody in no group. So its absence means no groups,
/// unless there is a sign that it means something else.
fn groups(settings: &Settings, claims: &Claims) -> Result<Vec<String>, Refusal> {
    let claim = &settings.groups_claim;
    if !settings.roles.depend_on_groups() {
        return Ok(Vec::new());
    }
    if claims.withholds(claim) {
        return Err(Refusal::GroupsWithheld);
    }

    let groups = claims.words(claim);
    match claims.get(claim) {
        None if claims.incomplete => Err(Refusal::Unanswered(claim.clone())),
        Some(serde_json::Value::Array(sent)) if groups.is_empty() && !sent.is_empty() => {
            Err(Refusal::UnreadableGroups(claim.clone()))
        }
        _ => Ok(groups),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, Value, json};

    use super::*;

    fn merged(base: Value, more: Value) -> Map<String, Value> {
        [base, more].iter().flat_map(|object| object.as_object().unwrap().clone()).collect()
    }

    fn role(settings: Value, claims: Value) -> Result<Option<Role>, Refusal> {
        let usual = json!({
            "issuer": "https://id.example", "client_id": "trail",
            "roles": {"admin": ["sec"], "member": ["dev", "42"]},
        });
        let settings = serde_json::from_value(merged(usual, settings).into()).unwrap();
        let claims = Claims::new(merged(json!({"sub": "1", "email": "ana@example.com"}), claims));
        Ok(Identity::read(&settings, &claims)?.role)
    }

    #[test]
    fn the_highest_role_wins_wherever_and_however_the_groups_are_written() {
        for (claim, claims, expected) in [
            ("groups", json!({"groups": ["dev", "sec"]}), Some(Role::Admin)),
            ("groups", json!({"groups": "dev"}), Some(Role::Member)),
            ("groups", json!({"groups": [42]}), Some(Role::Member)),
            ("groups", json!({"groups": {"dev": {}, "sec": false}}), Some(Role::Member)),
            ("a.b", json!({"a": {"b": ["dev"]}}), Some(Role::Member)),
            ("a.b", json!({"a.b": ["dev"]}), Some(Role::Member)),
            ("groups", json!({"groups": ["SEC", "*"]}), None),
            ("groups", json!({}), None),
        ] {
            assert_eq!(role(json!({"groups_claim": claim}), claims), Ok(expected));
        }
    }

    #[test]
    fn groups_that_cannot_be_read_are_not_taken_for_none() {
        let objects = json!({"groups": [{"name": "sec"}]});
        assert_eq!(role(json!({}), objects), Err(Refusal::UnreadableGroups("groups".into())));

        let overage = json!({"_claim_names": {"groups": "src1"}, "roles": ["sec"]});
        assert_eq!(role(json!({}), overage.clone()), Err(Refusal::GroupsWithheld));
        assert_eq!(role(json!({"groups_claim": "roles"}), overage.clone()), Ok(Some(Role::Admin)));
        assert_eq!(role(json!({"roles": {"member": ["*"]}}), overage), Ok(Some(Role::Member)));
    }

    #[test]
    fn google_admits_only_the_accounts_of_a_named_organisation() {
        let google = json!({"issuer": "https://accounts.google.com", "roles": {"member": ["*"]}});
        let with = |more| Value::from(merged(google.clone(), more));
        let ours = json!({"hd": "example.com", "email_verified": true});
        assert_eq!(role(google.clone(), ours.clone()), Err(Refusal::OpenToAnybody));

        for settings in [
            with(json!({"account_domains": ["Example.com"]})),
            with(json!({"required_claims": {"hd": "example.com"}})),
        ] {
            assert_eq!(role(settings.clone(), ours.clone()), Ok(Some(Role::Member)));
            assert!(role(settings.clone(), json!({"email_verified": true})).is_err());
            assert!(role(settings, json!({"hd": "other.example"})).is_err());
        }
    }
}
