use hooktrail_tests::{Collector, Engine, eventually, on_both_engines};
use reqwest::Method;

use super::browser::{Browser, header, shown_secret, sign_in_form};
use super::{logged, printed};

on_both_engines!(
    a_token_signs_a_browser_in_until_it_signs_out,
    a_revoked_or_expired_token_takes_its_sign_ins_along,
    guessing_is_limited_and_shuts_nobody_else_out
);

async fn a_token_signs_a_browser_in_until_it_signs_out(engine: Engine) {
    let collector = Collector::start(engine).await;
    for wrong in ["", "guess", &collector.enroll_token] {
        let response = sign_in_form(&collector, &[("token", wrong)]).send().await.unwrap();
        assert_eq!((response.status().as_u16(), header(&response, "set-cookie")), (401, ""));
    }
    let browser = Browser::sign_in(&collector, &[("token", &collector.admin_token)]).await;
    assert!(!browser.cookie.contains(&collector.admin_token));
    assert_eq!(browser.status("/metrics").await, 200);

    let forged = browser.request(Method::POST, "/sign-out").header("origin", "http://a.example");
    assert_eq!(forged.send().await.unwrap().status(), 403);
    assert_eq!(browser.status("/metrics").await, 200);

    assert_eq!(browser.post("/sign-out", &[]).await.status(), 303);
    assert_eq!(browser.status("/metrics").await, 401);
}

async fn a_revoked_or_expired_token_takes_its_sign_ins_along(engine: Engine) {
    let collector = Collector::start(engine).await;
    let admin = Browser::sign_in(&collector, &[("token", &collector.admin_token)]).await;
    let order = [("role", "auditor"), ("name", "quarterly"), ("person", ""), ("expires_in", "9d")];
    let token = shown_secret(admin.post("/access/tokens", &order).await).await;
    let auditor = Browser::sign_in(&collector, &[("token", &token)]).await;
    assert_eq!(auditor.status("/audit").await, 200);

    let list = printed(&collector, "token list");
    assert!(!list.contains(&token) && admin.text("/access").await.contains("quarterly"));
    let id = list.lines().find(|line| line.ends_with("quarterly")).unwrap().split(' ').next();
    printed(&collector, &format!("token revoke {}", id.unwrap()));
    assert_eq!(auditor.status("/audit").await, 303);
    let with = async |token: &str| {
        collector.request(Method::GET, "/audit").bearer_auth(token).send().await.unwrap().status()
    };
    assert_eq!(with(&token).await, 401);
    assert!(!printed(&collector, "token list").contains("quarterly"));
    assert!(printed(&collector, "token list --all").contains("revoked"));
    assert_eq!(logged(&collector, "token.revoked").await[0]["details"]["name"], "quarterly");

    let brief = printed(&collector, "token create --role auditor --expires-in 1s");
    eventually("the token to expire", async || (with(&brief).await == 401).then_some(())).await;
    assert!(!collector.run(&["token", "revoke", "999"]).status.success());
    assert!(!collector.run(&["token", "create", "--role", "member"]).status.success());
}

async fn guessing_is_limited_and_shuts_nobody_else_out(engine: Engine) {
    let collector = Collector::with_config(engine, "auth.trusted_proxies = ['127.0.0.1']").await;
    let ana = printed(&collector, "user add ana --role admin");
    let ben = printed(&collector, "user add ben --role member");
    let try_from = async |address: &str, fields: &[(&str, &str)]| {
        let request = sign_in_form(&collector, fields).header("x-forwarded-for", address);
        request.send().await.unwrap().status().as_u16()
    };
    let (right, wrong) =
        ([("name", "ana"), ("password", &ana)], [("name", "Ana"), ("password", "x")]);
    assert_eq!(try_from("192.0.2.1", &right).await, 303);

    let at_once = futures_util::future::join_all((0..14).map(|_| try_from("192.0.2.9", &wrong)));
    assert_eq!(at_once.await.iter().filter(|status| **status == 401).count(), 10);
    assert_eq!(try_from("198.51.100.1, 192.0.2.9", &right).await, 429);
    assert_eq!(try_from("192.0.2.9", &[("name", "ben"), ("password", &ben)]).await, 303);

    for number in 0..40 {
        assert_eq!(try_from(&format!("203.0.113.{number}"), &wrong).await, 401);
    }
    assert_eq!(try_from("203.0.113.99", &wrong).await, 429);
    assert_eq!(try_from("192.0.2.1", &right).await, 303);

    for number in 0..12 {
        let expected = if number < 10 { 401 } else { 429 };
        assert_eq!(try_from("192.0.2.9", &[("token", "guess")]).await, expected);
    }
    assert_eq!(try_from("192.0.2.9", &[("token", &collector.admin_token)]).await, 303);
    assert_eq!(logged(&collector, "sign_in.failed").await.len(), 60);
}

#[tokio::test]
async fn behind_a_proxy_the_cookie_is_secure_and_forms_come_from_the_public_url() {
    let config = "public_url = 'https://trail.example'";
    let collector = Collector::with_config(Engine::Sqlite, config).await;
    let asked = collector.request(Method::GET, "/devices?q=ana").send().await.unwrap();
    assert_eq!(header(&asked, "location"), "/sign-in?next=%2Fdevices%3Fq%3Dana");
    assert!(header(&asked, "content-security-policy").contains("frame-ancestors 'none'"));
    assert!(header(&asked, "strict-transport-security").starts_with("max-age="));

    let post = async |origin: &str, next: &str| {
        let form = sign_in_form(&collector, &[("token", &collector.admin_token), ("next", next)]);
        form.header("origin", origin).send().await.unwrap()
    };
    assert_eq!(post("https://wiki.trail.example", "/").await.status(), 403);
    assert_eq!(header(&post("https://trail.example", "//a.example").await, "location"), "/");
    let response = post("https://trail.example", "/devices?q=ana").await;
    assert_eq!(header(&response, "location"), "/devices?q=ana");
    let cookie = header(&response, "set-cookie");
    assert!(cookie.starts_with("__Host-") && cookie.ends_with("HttpOnly; SameSite=Lax; Secure"));
}
