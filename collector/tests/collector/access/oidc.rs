use std::process::Stdio;

use hooktrail_tests::{Collector, Engine};
use reqwest::Method;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

use super::browser::Browser;
use super::{logged, printed};

fn config(issuer: &str, secret: &str) -> String {
    format!(
        "[auth.oidc]
         issuer = '{issuer}'
         client_id = 'hooktrail'
         client_secret = '{secret}'
         scopes = ['email', 'groups']
         account_domains = ['example.com']
         roles = {{ admin = ['security'], auditor = ['compliance'], member = ['developers'] }}"
    )
}

#[tokio::test]
#[ignore = "needs npm, Chromium and Postgres; run tests/run"]
async fn a_browser_signs_in_through_a_real_provider() {
    let secret = hex::encode(hooktrail::base::random::bytes::<16>());
    let mut node = Command::new("node");
    node.arg(hooktrail_tests::path("oidc/sign-in.js")).arg(&secret).kill_on_drop(true);
    let mut node = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut stdout, mut issuer) = (BufReader::new(node.stdout.take().unwrap()), String::new());
    stdout.read_line(&mut issuer).await.unwrap();
    let collector = Collector::with_config(Engine::Postgres, &config(issuer.trim(), &secret)).await;
    for user in ["ana", "ben"] {
        collector.device(user, &format!("laptop-of-{user}")).await;
    }
    node.stdin.take().unwrap().write_all(collector.url.as_bytes()).await.unwrap();
    stdout.read_to_end(&mut Vec::new()).await.unwrap();
    assert!(node.wait().await.unwrap().success());

    let accounts = printed(&collector, "user list");
    assert!(accounts.contains("ana@example.com") && accounts.lines().count() == 2, "{accounts}");
    assert_eq!(logged(&collector, "account.role_set").await[0]["details"]["role"], "auditor");
    assert_eq!(logged(&collector, "sign_in.failed").await[1]["actor"], "eve@example.com");
    let output = collector.output();
    assert!(output.contains("nonce mismatch") && output.contains("invalid_grant"), "{output}");
    assert!(!output.contains(&secret));
}

#[tokio::test]
async fn a_provider_that_fails_stops_only_its_own_sign_ins() {
    let broken = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let issuer = format!("http://{}", broken.local_addr().unwrap());
    tokio::spawn(async move { while broken.accept().await.is_ok() {} });
    let collector = Collector::with_config(Engine::Sqlite, &config(&issuer, "none")).await;
    for (path, status) in [("/sign-in/oidc", 502), ("/sign-in/oidc/callback?code=a&state=", 400)] {
        assert_eq!(collector.request(Method::GET, path).send().await.unwrap().status(), status);
    }
    Browser::sign_in(&collector, &[("token", &collector.admin_token)]).await;

    collector.set_config(&config("http://id.example", "none"));
    let refusal = String::from_utf8(collector.run(&["config", "check"]).stderr).unwrap();
    assert!(refusal.contains("line 2: auth.oidc.issuer: expected an https"), "{refusal}");
}
