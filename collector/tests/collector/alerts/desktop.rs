//! Desktop notifications: whose they are, and that they reach Chromium.

use hooktrail::base::clock::{self, DAY_US, HOUR_US};
use hooktrail::sql;
use hooktrail_tests::{Collector, Device, Engine, Machine, Terminal, event, eventually};
use hooktrail_tests::{on_both_engines, succeed};
use reqwest::Method;
use serde_json::{Value, json};

use super::{bash, come_to_rest, member_token};
use crate::pages::browser::run_script;
use crate::retention::support::change;

on_both_engines!(only_fresh_alerts_about_ones_own_sessions_are_notified);

async fn feed(collector: &Collector, token: &str, after: &str) -> Value {
    let request = collector.request(Method::GET, &format!("/api/v1/notifications?after={after}"));
    let response = request.bearer_auth(token).send().await.unwrap();
    response.error_for_status().unwrap().json().await.unwrap()
}

/// With the token that the first start printed, as it is.
async fn enroll(collector: &Collector, user: &str) -> Device {
    Device::enroll(&collector.http, &collector.url, &collector.enroll_token, user, "laptop").await
}

fn new_token(collector: &Collector, flags: &[&str]) -> String {
    succeed(collector.command(&["token", "create"]).args(flags)).trim().to_owned()
}

async fn only_fresh_alerts_about_ones_own_sessions_are_notified(engine: Engine) {
    let collector = Collector::start(engine).await;
    let first_admin = &collector.admin_token;
    let sessions = async |token: &str, after: &str| -> Vec<Value> {
        let items = feed(&collector, token, after).await["items"].take();
        items.as_array().unwrap().iter().map(|item| item["session_id"].clone()).collect()
    };
    let waiting = json!({
        "user": null, "presumed": false, "obstacle": null, "latest": 0, "items": [], "more": 0,
    });
    assert_eq!(feed(&collector, first_admin, "").await, waiting);

    let (ana, bo) = (enroll(&collector, "ana").await, enroll(&collector, "bo").await);
    let fails = |session| event(session, "StopFailure", json!({"error": "overloaded"}));
    let mut backlog = bash("backlog", "PreToolUse", "terraform destroy");
    backlog["time_us"] = (clock::now_us() - DAY_US).into();
    ana.send(&[fails("hers"), backlog]).await;
    bo.send(&[fails("his")]).await;
    come_to_rest(&collector).await;
    assert_eq!(collector.items("alerts", "").await.len(), 3);

    assert_eq!(sessions(first_admin, "0").await, ["hers"]);
    assert_eq!(feed(&collector, first_admin, "").await["presumed"], true);
    assert_eq!(sessions(&member_token(&collector, "ana").await, "0").await, ["hers"]);
    // The second machine only claims its name.
    assert_eq!(sessions(&member_token(&collector, "bo").await, "0").await, [""; 0]);
    let namesake = new_token(&collector, &["--role", "admin", "--name", "first admin"]);
    assert_eq!(sessions(&namesake, "0").await, [""; 0]);
    let obstacle = feed(&collector, &namesake, "").await["obstacle"].to_string();
    assert!(obstacle.contains("belongs to no person"), "{obstacle}");

    let latest = feed(&collector, first_admin, "").await["latest"].to_string();
    assert_eq!(sessions(first_admin, "").await, [""; 0]);
    assert_eq!(sessions(first_admin, &latest).await, [""; 0]);
    change(&collector, sql!("UPDATE alerts SET raised_us = raised_us - ?", HOUR_US)).await;
    assert_eq!(sessions(first_admin, "0").await, [""; 0]);

    ana.send(&["a", "b", "c", "d", "e", "f", "g"].map(fails)).await;
    come_to_rest(&collector).await;
    assert_eq!(sessions(first_admin, &latest).await.len(), 5);
    assert_eq!(feed(&collector, first_admin, &latest).await["more"], 2);

    let logged = collector.text("/api/v1/audit").await;
    assert!(logged.contains("/api/v1/alerts") && !logged.contains("notifications"), "{logged}");
}

#[tokio::test]
async fn where_a_colleague_can_enrol_first_the_first_admin_is_only_presumed_to_be_them() {
    let config = "public_url = 'https://trail.example'";
    let collector = Collector::with_config(Engine::Sqlite, config).await;
    let first_admin = &collector.admin_token;
    let obstacle = feed(&collector, first_admin, "").await["obstacle"].to_string();
    assert!(obstacle.contains("No machine has enrolled"), "{obstacle}");

    enroll(&collector, "bo").await;
    assert_eq!(feed(&collector, first_admin, "").await["presumed"], true);
    let own = new_token(&collector, &["--role", "member", "--person", "bo"]);
    assert_eq!(feed(&collector, &own, "").await["presumed"], false);

    let page = collector.request(Method::GET, "/alerts/mine").bearer_auth(first_admin).send();
    assert!(page.await.unwrap().text().await.unwrap().contains("Addresses of bo"));
}

#[tokio::test]
#[ignore = "needs Chromium and npm packages; run tests/run"]
async fn the_first_admin_is_asked_who_they_are_in_chromium() {
    let collector = Collector::start(Engine::Sqlite).await;
    enroll(&collector, "bo").await;
    enroll(&collector, "ana").await;
    run_script("first-admin.test.js", &collector.url, &collector.admin_token, &[]).await;
}

#[tokio::test]
#[ignore = "needs Chromium and npm packages; run tests/run"]
async fn tabs_share_one_notification_and_a_refusal_is_explained_in_chromium() {
    let collector = Collector::start(Engine::Sqlite).await;
    enroll(&collector, "ana").await;
    let [own, other] = ["ana", "bo"]
        .map(|person| new_token(&collector, &["--role", "ingest", "--person", person]));

    let more = [("OWN_TOKEN", own.as_str()), ("OTHER_TOKEN", &other)];
    run_script("notifications.test.js", &collector.url, &collector.admin_token, &more).await;
}

#[tokio::test]
#[ignore = "needs Claude Code, tmux, Chromium and npm packages; run tests/run"]
async fn a_new_user_is_notified_of_a_real_permission_prompt_after_one_click() {
    let collector = Collector::start(Engine::Sqlite).await;
    let machine = Machine::default();
    let output = collector.output();
    let printed = output.lines().find_map(|line| line.trim().strip_prefix("hooktrail-shim "));
    succeed(&mut machine.shim(&Vec::from_iter(printed.unwrap().split(' '))));

    let clicked = machine.home().join("clicked");
    let more = [("CLICKED_FILE", clicked.to_str().unwrap())];
    let browser = run_script("first-ping.test.js", &collector.url, &collector.admin_token, &more);
    let agent = async {
        eventually("the click", async || clicked.exists().then_some(())).await;
        let steps = json!([{"shell": "touch case-asks"}]);
        let terminal = Terminal::with_claude_code(&machine, "Make a file.", steps);
        terminal.wait_for("Do you want to proceed").await;
        terminal
    };
    tokio::join!(browser, agent);
}
