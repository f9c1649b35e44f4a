//! A team's own rules, from the first check to their removal.

use std::fs;

use hooktrail_tests::{Collector, Engine, Receiver, eventually, on_both_engines};
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::correlations::DUMP_THEN_NETWORK;
use super::{found, ran};
use crate::alerts::{channel, come_to_rest, post, rule};

on_both_engines!(a_rule_is_tried_run_silently_and_switched_on_without_a_restart);

const KUBECTL: &str = "title: kubectl against production
id: kubectl/prod
author: Platform team
level: high
tags: [attack.t1609]
logsource:
  category: process_creation
detection:
  selection:
    Program: kubectl
    Words|contains: ' --context prod'
  condition: selection
examples:
  match: [sudo kubectl --context prod get pods]
";
const ON_PRODUCTION: &str = "kubectl --context prod get pods";

async fn concerns(collector: &Collector, kind: &str) -> Vec<Value> {
    let health: Value = serde_json::from_str(&collector.text("/api/v1/health").await).unwrap();
    let all = health["items"].as_array().unwrap().iter();
    all.filter(|concern| concern["kind"] == kind).cloned().collect()
}

async fn try_on_page(collector: &Collector, text: &str) -> String {
    let request = collector.request(Method::POST, "/rules/try").bearer_auth(&collector.admin_token);
    let response = request.form(&[("text", text), ("since", "1d")]).send().await.unwrap();
    response.error_for_status().unwrap().text().await.unwrap()
}

#[test]
fn check_names_file_line_and_cause_and_needs_no_database() {
    let folder = TempDir::new().unwrap();
    let check = |text: &str| {
        fs::write(folder.path().join("rule.yml"), text).unwrap();
        let mut command = std::process::Command::new(hooktrail_tests::binary("hooktrail"));
        command.args(["detection", "check", ".", "--data-dir", "data"]).current_dir(&folder);
        let output = command.output().unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    };

    let saved_on_windows = format!("\u{feff}{}", KUBECTL.replace('\n', "\r\n"));
    assert_eq!(
        check(&saved_on_windows),
        (true, "1 rule, 1 example, 0 errors, 0 warnings.\n".into())
    );

    let (passed, output) = check(&KUBECTL.replace("Program:", "Hashes:"));
    assert!(
        !passed && output.contains("rule.yml:10: the field Hashes is never filled"),
        "{output}"
    );
    assert!(output.contains("rule.yml:14: this does not match, and should"), "{output}");

    let (passed, output) = check(&KUBECTL.replace("high", "grave"));
    assert!(!passed && output.contains("error: ./rule.yml:4: the level must be"), "{output}");
    assert!(!folder.path().join("data").exists());
}

async fn a_rule_is_tried_run_silently_and_switched_on_without_a_restart(engine: Engine) {
    let (folder, exported) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let file = folder.path().join("rules.yml");
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    let history =
        [ON_PRODUCTION, "echo kubectl --context prod", "pg_dump shop", "curl example.com"];
    device.send(&history.map(|command| ran("past", command)).concat()).await;
    come_to_rest(&collector).await;

    // Both ways of trying say why, and store nothing.
    let both = format!("{KUBECTL}---{DUMP_THEN_NETWORK}");
    fs::write(&file, &both).unwrap();
    let output = collector.run(&["detection", "try", file.to_str().unwrap(), "--since", "30d"]);
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    for part in ["production, by Platform team", "matched Program: kubectl", "Z: pg_dump shop"] {
        assert!(printed.contains(part) && printed.contains("2 findings"), "{printed}");
    }
    let page = try_on_page(&collector, &both).await;
    assert!(page.contains("2 findings in") && page.contains("Step at"), "{page}");
    assert!(try_on_page(&collector, "title: a\nlevel: [").await.contains("not valid YAML"));
    assert!(collector.text("/api/v1/audit").await.contains("/rules/try"));

    let settings = format!("[findings]\nrules = [{}]\n", json!(folder.path()));
    fs::write(&file, format!("silent: true\n{KUBECTL}")).unwrap();
    collector.set_config(&settings);
    collector.reload().await;
    device.send(&ran("silent", ON_PRODUCTION)).await;
    assert_eq!(found(&collector).await, [""; 0]);
    let rule_page = async || collector.text("/rules/detail?id=kubectl/prod").await;
    let page = rule_page().await;
    for part in ["1 more matched in silence", "techniques/T1609/", "Platform team"] {
        assert!(page.contains(part), "{page}");
    }

    // The rule goes live, and an alert, a channel and an export come with it.
    let receiver = Receiver::start(|_| (200, Vec::new()));
    let export =
        format!("[[export]]\nname = 'disk'\nkind = 'file'\npath = {}\n", json!(exported.path()));
    let alerting = channel("chat", "webhook", &receiver.url, "")
        + &rule("ours", "finding", "findings = 'team-rule'\nchannels = 'chat'");
    let all = format!("{settings}{export}delay = '0s'\n{alerting}");
    fs::write(&file, KUBECTL).unwrap();
    collector.set_config(&all);
    collector.reload().await;
    device.send(&ran("live", ON_PRODUCTION)).await;
    assert_eq!(found(&collector).await, ["live kubectl/prod succeeded"]);
    assert!(receiver.requests(1).await[0].text().contains("kubectl against production"));
    eventually("the export", async || fs::read_dir(&exported).unwrap().next()).await.unwrap();
    assert!(collector.text("/exports").await.contains("disk"));

    let problem = collector.items("problems", "").await.pop().unwrap();
    let order = json!({"ids": [problem["id"]], "action": "resolve-false"});
    assert!(post(&collector, &collector.admin_token, "/api/v1/problems/triage", order).await < 300);
    assert!(rule_page().await.contains("1 of 1 resolved problem"));
    for list in ["/findings", "/problems"] {
        let link = format!("{list}?rule=kubectl%2Fprod");
        assert!(rule_page().await.contains(&link));
        assert!(
            collector.text(&format!("{link}&q=*")).await.contains("kubectl against production")
        );
    }

    // A bad rule, bad settings and an emptied file each change nothing.
    for (rules, config, cause) in [
        (KUBECTL.replace("high", "grave"), all.as_str(), "rules.yml:4: the level"),
        (String::new(), "[[alert]]\nnaem = 'x'", "line 2"),
        (String::new(), "", "config accept"),
    ] {
        fs::write(&file, rules).unwrap();
        collector.set_config(config);
        collector.reload().await;
        let refusal = concerns(&collector, "reload-refused").await.pop().unwrap();
        assert!(refusal["explanation"].as_str().unwrap().contains(cause), "{refusal}");
    }
    device.send(&ran("kept", ON_PRODUCTION)).await;
    let expected = ["kept kubectl/prod succeeded", "live kubectl/prod succeeded"];
    assert_eq!(found(&collector).await, expected);

    // Its findings outlive it. The rule that takes its place costs too much on a long command.
    let costly = "title: Costly\nlogsource: {category: tool_call}\n\
        detection: {long: {Text|re: '[a-c]{4000}[x-z]{4000}'}, condition: long}";
    fs::write(&file, costly).unwrap();
    collector.set_config(&settings);
    collector.reload().await;
    assert_eq!(concerns(&collector, "reload-refused").await.len(), 0);
    let long = format!("git push -f # {}", "word ".repeat(4_000));
    device.send(&[ran("gone", ON_PRODUCTION), ran("long", &long)].concat()).await;

    assert_eq!(found(&collector).await, [&expected[..], &["long force-push succeeded"]].concat());
    assert_eq!(concerns(&collector, "rules-skipped").await[0]["name"], "Costly");
    assert!(rule_page().await.contains("no longer in force"));
    assert!(collector.text("/rules").await.contains("Costly"));
    let finding = collector.items("findings", "session:live").await.pop().unwrap();
    let named = ["rule", "title", "author"].map(|key| &finding[key]);
    assert_eq!(named, ["kubectl/prod", "kubectl against production", "Platform team"]);
    assert!(!collector.text("/api/v1/exports").await.contains("disk"));
}
