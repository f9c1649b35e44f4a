//! The answers that hosted identity providers document, from a mock.

use hooktrail::sql;
use hooktrail_tests::{Collector, Engine, on_both_engines};
use serde_json::{Value, json};

use super::browser::Browser;
use super::mock_provider::MockProvider;
use super::{logged, printed};
use crate::pages::browser::run_script;

on_both_engines!(an_address_leads_to_a_person_only_if_it_is_verified_and_nobody_elses);

const EVERYBODY: &str = "roles = { member = ['*'] }";
const WITH_ADMINS: &str = "roles = { admin = ['security'], member = ['*'] }";

async fn start(engine: Engine, settings: &str) -> (MockProvider, Collector) {
    let provider = MockProvider::start();
    let collector = Collector::with_config(engine, &provider.config(settings)).await;
    (provider, collector)
}

async fn restart(collector: &mut Collector, config: &str) {
    collector.kill();
    collector.set_config(config);
    collector.restart().await;
}

fn ana(subject: &str, more: Value) -> Value {
    let mut claims = json!({"sub": subject, "email": "ana@example.com"});
    claims.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    claims
}

#[track_caller]
fn assert_refused(outcome: Result<Browser, String>, cause: &str) {
    let page = outcome.err().expect("the sign-in is refused");
    assert!(page.contains(cause), "{cause}: {page}");
}

/// The name of the person whose sessions this subject may read.
async fn person_of(collector: &Collector, subject: &str) -> String {
    let query = sql!(
        "SELECT p.name FROM accounts a JOIN tokens t ON t.id = a.token_id
         JOIN people p ON p.id = t.person_id WHERE a.subject = ?",
        subject
    );
    collector.store.read().await.unwrap().value(query).await.unwrap()
}

#[tokio::test]
async fn auth0_and_cognito_write_times_and_booleans_as_strings() {
    let (provider, collector) = start(Engine::Sqlite, EVERYBODY).await;
    let claims = json!({
        "updated_at": "2026-03-31T14:00:00.123Z", "email_verified": "true",
        "phone_number_verified": "false",
    });
    provider.sign_in(&collector, ana("auth0|1", claims)).await.unwrap();
    assert_eq!(person_of(&collector, "auth0|1").await, "ana");

    let unverified = ana("auth0|2", json!({"email_verified": "false"}));
    assert_refused(provider.sign_in(&collector, unverified).await, "has not verified");
}

#[tokio::test]
async fn groups_that_are_withheld_or_unanswered_leave_an_admin_alone() {
    let (provider, collector) = start(Engine::Sqlite, WITH_ADMINS).await;
    let admin = provider.sign_in(&collector, ana("1", json!({"groups": ["security"]})));
    let admin = admin.await.unwrap();

    assert_refused(provider.sign_in(&collector, ana("1", json!({}))).await, "did not answer");
    provider.change(|answers| answers.user_info = json!({"sub": "1"}));
    let overage = json!({
        "_claim_names": {"groups": "src1"},
        "_claim_sources": {"src1": {"endpoint": format!("{}/graph", provider.receiver.url)}},
    });
    for claims in [overage, json!({"hasgroups": true}), json!({"hasgroups": "true"})] {
        assert_refused(provider.sign_in(&collector, ana("1", claims)).await, "too many groups");
    }
    assert_eq!(admin.status("/access").await, 200);

    // A provider that answers, and names no group, does take the role away.
    provider.sign_in(&collector, ana("1", json!({}))).await.unwrap();
    assert_eq!(admin.status("/access").await, 403);
}

async fn an_address_leads_to_a_person_only_if_it_is_verified_and_nobody_elses(engine: Engine) {
    let (provider, collector) = start(engine, EVERYBODY).await;
    let verified = || json!({"email_verified": true});
    let person_after = async |subject: &str, claims: Value| {
        provider.sign_in(&collector, ana(subject, claims)).await.unwrap();
        person_of(&collector, subject).await
    };
    let is_apart = |person: String| person.starts_with("ana@example.com#");

    // Entra ID says nothing of an address, and whoever comes first must not keep Ana from hers.
    assert!(is_apart(person_after("guest", json!({})).await));
    provider.change(|answers| {
        answers.user_info =
            json!({"sub": "guest", "email": "eve@example.com", "email_verified": true});
    });
    assert!(is_apart(person_after("guest", json!({})).await));
    provider.change(|answers| answers.user_info = Value::Null);
    assert!(is_apart(person_after("ana", json!({"xms_edov": false})).await));
    assert_eq!(person_after("ana", json!({"xms_edov": true})).await, "ana");

    assert!(is_apart(person_after("second", verified()).await));
    assert!(is_apart(person_after("guest", verified()).await));
    assert_eq!(logged(&collector, "account.kept_apart").await.len(), 3);

    // The address is given to somebody new after Ana has left, and then she comes back.
    let name = sql!("SELECT name FROM tokens JOIN accounts ON token_id = id WHERE subject = 'ana'");
    let name: String = collector.store.read().await.unwrap().value(name).await.unwrap();
    printed(&collector, &format!("user remove {name}"));
    assert!(is_apart(person_after("successor", verified()).await));
    assert_eq!(person_after("ana", verified()).await, "ana");
}

#[tokio::test]
async fn authentik_needs_its_addresses_trusted_and_may_publish_no_keys() {
    let (provider, mut collector) = start(Engine::Sqlite, EVERYBODY).await;
    provider.change(|answers| answers.algorithm = "HS256");
    let claims = ana("1", json!({"email_verified": false}));
    assert_refused(provider.sign_in(&collector, claims.clone()).await, "trust_email");

    restart(&mut collector, &provider.config(&format!("trust_email = true\n{EVERYBODY}"))).await;
    provider.sign_in(&collector, claims.clone()).await.unwrap();
    assert_eq!(person_of(&collector, "1").await, "ana");

    provider.change(|answers| answers.algorithm = "none");
    assert_refused(provider.sign_in(&collector, claims).await, "missing or wrong");
}

#[tokio::test]
async fn required_claims_keep_outsiders_out() {
    let settings = format!("required_claims = {{ hd = 'example.com' }}\n{EVERYBODY}");
    let (provider, collector) = start(Engine::Sqlite, &settings).await;
    provider.change(|answers| answers.user_info = json!({"sub": "1"}));
    let of = |domain: Value| ana("1", json!({"email_verified": true, "hd": domain}));

    assert_refused(provider.sign_in(&collector, of(Value::Null)).await, "sent no hd claim");
    assert_refused(
        provider.sign_in(&collector, of("other.example".into())).await,
        "hd claim is not",
    );
    assert!(logged(&collector, "account.created").await.is_empty());
    provider.sign_in(&collector, of("example.com".into())).await.unwrap();
}

#[tokio::test]
async fn zitadel_adds_its_project_as_an_audience_and_sends_roles_as_keys() {
    const ROLES: &str = "urn:zitadel:iam:org:project:roles";
    let settings = format!("trusted_audiences = ['271']\ngroups_claim = '{ROLES}'\n{WITH_ADMINS}");
    let (provider, collector) = start(Engine::Sqlite, &settings).await;
    let token = |audiences: Value, party: &str| {
        ana(
            "1",
            json!({"aud": audiences, "azp": party, ROLES: {"security": {"314": "example.com"}}}),
        )
    };

    let admin = provider.sign_in(&collector, token(json!(["trail", "271"]), "trail")).await;
    assert_eq!(admin.unwrap().status("/access").await, 200);

    for wrong in [
        token(json!(["trail", "999"]), "trail"),
        token(json!(["271"]), "trail"),
        token(json!(["trail", "271"]), "271"),
    ] {
        assert_refused(provider.sign_in(&collector, wrong).await, "missing or wrong");
    }
    assert!(collector.output().contains("`999` is not a trusted audience"));
}

#[tokio::test]
async fn a_failed_user_info_stops_only_a_sign_in_that_needs_it() {
    let (provider, collector) = start(Engine::Sqlite, EVERYBODY).await;
    provider.sign_in(&collector, ana("1", json!({}))).await.unwrap();

    let nameless = json!({"sub": "2"});
    assert_refused(
        provider.sign_in(&collector, nameless.clone()).await,
        "did not answer for your email",
    );
    provider.change(|answers| answers.user_info = ana("3", json!({})));
    assert_refused(provider.sign_in(&collector, nameless).await, "missing or wrong");
}

#[tokio::test]
async fn a_provider_that_asks_for_a_pause_is_left_alone_and_then_tried_again() {
    let (provider, collector) = start(Engine::Sqlite, EVERYBODY).await;
    provider.change(|answers| answers.outage = Some(429));
    assert_refused(provider.sign_in(&collector, ana("1", json!({}))).await, "try again in 4 s");

    provider.change(|answers| answers.outage = None);
    let sign_in = async || provider.sign_in(&collector, ana("1", json!({}))).await.ok();
    hooktrail_tests::eventually("the pause to end", sign_in).await;
    let requests = provider.receiver.requests(2).await;
    assert!(requests[1].at - requests[0].at >= std::time::Duration::from_secs(4));
}

#[tokio::test]
async fn single_sign_on_can_be_begun_in_several_tabs() {
    let (provider, collector) = start(Engine::Sqlite, EVERYBODY).await;
    let (mut jar, mut tabs) = (Vec::<String>::new(), Vec::new());

    // Each has a long way back, so that the oldest must make room.
    for _tab in 0..4 {
        let address = format!("/sign-in/oidc?next=/{}", "a".repeat(1_200));
        let request = collector.request(reqwest::Method::GET, &address);
        let begun = request.header("cookie", jar.join("; ")).send().await.unwrap();
        for line in begun.headers().get_all("set-cookie") {
            let pair = line.to_str().unwrap().split(';').next().unwrap();
            let (name, value) = pair.split_once('=').unwrap();
            jar.retain(|cookie| !cookie.starts_with(name));
            jar.extend((!value.is_empty()).then(|| pair.to_owned()));
        }
        tabs.push(begun);
    }

    let mut worked = Vec::new();
    for begun in tabs {
        let outcome =
            provider.finish(&collector, begun, &jar.join("; "), ana("1", json!({}))).await;
        worked.push(outcome.is_ok());
    }
    assert_eq!(worked, [false, false, true, true]);

    let admin = Browser::sign_in(&collector, &[("token", &collector.admin_token)]).await;
    let stamp = format!("{}.00./access", hooktrail::base::clock::now_us());
    let question = admin.post("/access/accounts/3/remove", &[("_form", &stamp)]).await;
    assert!(question.text().await.unwrap().contains("Their groups at http"));
}

#[tokio::test]
#[ignore = "needs Chromium and npm packages; run tests/run"]
async fn single_sign_on_works_in_two_tabs_in_chromium() {
    let (provider, collector) = start(Engine::Sqlite, EVERYBODY).await;
    provider.change(|answers| answers.claims = ana("1", json!({})));
    run_script("sign-on.test.js", &collector.url, &collector.admin_token, &[]).await;
}
