//! A real Prometheus scrapes the collector, and everything in `dashboards/` is tried against it.

use std::fs::{self, File};
use std::process::{Command, Stdio};

use hooktrail_tests::recordings::Recording;
use hooktrail_tests::{Collector, Engine, eventually, path};
use hooktrail_tests::{Machine, succeed};
use reqwest::Method;
use serde_json::{Value, json};

#[test]
#[ignore = "needs promtool; run tests/run"]
fn the_rules_pass_their_unit_tests() {
    let mut promtool = Command::new("promtool");
    promtool.current_dir(path("../dashboards/prometheus"));
    succeed(promtool.args(["test", "rules", "hooktrail.rules.test.yml"]));
}

/// Every expression of every Grafana panel, with its variables filled in.
pub fn dashboard_queries() -> Vec<String> {
    let mut queries = Vec::new();
    for file in fs::read_dir(path("../dashboards/grafana")).unwrap() {
        let dashboard: Value =
            serde_json::from_slice(&fs::read(file.unwrap().path()).unwrap()).unwrap();
        let panels = dashboard["panels"].as_array().unwrap();
        for target in panels.iter().flat_map(|panel| panel["targets"].as_array().unwrap()) {
            let variables =
                [("$__rate_interval", "5m"), ("$__range", "1h"), ("$agent", ".*"), ("$hook", ".*")];
            let query = target["expr"].as_str().unwrap().to_owned();
            queries.push(
                variables.iter().fold(query, |query, (name, value)| query.replace(name, value)),
            );
        }
    }
    queries
}

/// Something for every metric, in a session of its own.
async fn make_activity(collector: &Collector, machine: &Machine, ingest_token: &str) {
    let recording = Recording::load("claude-guarded");
    let session_id = hex::encode(hooktrail::base::random::bytes::<8>());
    let renamed = |value: &Value| value.to_string().replace(&recording.session_id, &session_id);
    let lines: Vec<String> = recording.records().iter().map(renamed).collect();
    collector.device("ben", "desktop").await.send(&lines).await;
    for logs in &recording.telemetry {
        let request = collector.request(Method::POST, "/v1/logs").bearer_auth(ingest_token);
        request
            .header("content-type", "application/json")
            .body(renamed(logs))
            .send()
            .await
            .unwrap();
    }
    let prompt = format!("Use DB_PASSWORD={session_id}");
    machine.hook(
        &json!({"session_id": session_id, "hook_event_name": "UserPromptSubmit", "prompt": prompt}),
    );
    machine.flush(collector).await;
}

#[tokio::test]
#[ignore = "needs Prometheus; run tests/run"]
async fn every_dashboard_query_and_recording_rule_returns_data() {
    let (collector, machine) = (Collector::start(Engine::Sqlite).await, Machine::default());
    machine.install(&collector, &[]);
    let ingest_token = collector.token("ingest");
    make_activity(&collector, &machine, &ingest_token).await;
    let scraped = machine.write("metrics.txt", &collector.text("/metrics").await);
    succeed(
        Command::new("promtool").args(["check", "metrics"]).stdin(File::open(scraped).unwrap()),
    );

    let config = json!({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [path("../dashboards/prometheus/hooktrail.rules.yml")],
        "scrape_configs": [{
            "job_name": "hooktrail",
            "authorization": {"credentials": collector.token("metrics")},
            "static_configs": [{"targets": [collector.url.replace("http://", "")]}],
        }],
    });
    let address = format!("127.0.0.1:{}", hooktrail_tests::free_port());
    let _prometheus = tokio::process::Command::new("prometheus")
        .arg(format!(
            "--config.file={}",
            machine.write("prometheus.yml", &config.to_string()).display()
        ))
        .arg(format!("--storage.tsdb.path={}", machine.home().join("tsdb").display()))
        .arg(format!("--web.listen-address={address}"))
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let has_data = async |query: &str| {
        let request = collector.http.get(format!("http://{address}/api/v1/query"));
        let answer: Value =
            request.query(&[("query", query)]).send().await.ok()?.json().await.ok()?;
        answer["data"]["result"].as_array()?.iter().any(|it| it["value"][1] != "NaN").then_some(())
    };
    eventually("the first scrape", async || has_data("up == 1").await).await;
    make_activity(&collector, &machine, &ingest_token).await;

    let mut queries = dashboard_queries();
    assert!(queries.len() > 20);
    queries.extend(
        [
            "hook:hooktrail_hook_duration_seconds:p95_10m",
            "hook:hooktrail_hook_runs:rate10m",
            r#"ALERTS{alertname="HooktrailGuardFailingOpen",hook="guard.sh",alertstate="firing"}"#,
        ]
        .map(str::to_owned),
    );
    for query in queries {
        eventually(&query, async || has_data(&query).await).await;
    }
}
