//! The rules of a collector that has none of its own.

use hooktrail::base::clock::{self, MINUTE_US};
use hooktrail_tests::{Collector, Engine, event, on_both_engines, record};
use serde_json::{Value, json};

use super::real_waits::dated;
use super::{bash, come_to_rest, post, refused, rule};

on_both_engines!(a_bare_collector_raises_each_default_alert_and_none_for_history);

fn minutes_ago(minutes: i64, mut record: Value) -> Value {
    record["time_us"] = (clock::now_us() - minutes * MINUTE_US).into();
    record
}

/// One thing for each default rule, and beside them what is too small for any.
fn a_days_work(name: &str) -> Vec<Value> {
    let session = |part: &str| format!("{name}-{part}");
    let turn = |part: &str, minutes| {
        let prompt = event(&session(part), "UserPromptSubmit", json!({"prompt": "Go on"}));
        vec![minutes_ago(minutes, prompt), event(&session(part), "Stop", json!({}))]
    };
    let ran = |part: &str, command| {
        ["PreToolUse", "PostToolUse"].map(|name| bash(&session(part), name, command)).to_vec()
    };
    let crash = json!({"name": "guard", "hook_event_name": "PreToolUse", "tool_name": "Bash",
                       "tool_use_id": "ls", "verdict": "error", "exit_code": 1});
    let asks =
        ["PreToolUse", "PermissionRequest"].map(|name| bash(&session("waits"), name, "make"));

    [
        asks.map(|record| minutes_ago(1, record)).to_vec(),
        turn("long", 3),
        turn("short", 1),
        vec![event(&session("fails"), "StopFailure", json!({"error": "overloaded"}))],
        ran("guard", "ls"),
        vec![record("hook-run", "claude-code", &session("guard"), crash)],
        ran("grave", "terraform destroy"),
        ran("slight", "git reset --hard"),
    ]
    .concat()
}

/// Work that is not one prompt and one stop, with how many seconds ago each thing happened.
fn odd_turns() -> Vec<Value> {
    let (prompt, call, stop) = ("UserPromptSubmit", "PreToolUse", "Stop");
    let sessions = [
        ("queued-busy", vec![(300, prompt), (100, stop), (99, prompt)]),
        ("queued-done", vec![(300, prompt), (100, stop), (99, prompt), (90, stop)]),
        ("rested", vec![(300, prompt), (200, stop), (100, prompt), (60, stop)]),
        ("slow-hook", vec![(400, prompt), (200, stop), (169, prompt), (160, stop)]),
        ("unprompted", vec![(10, stop)]),
        ("unprompted-long", vec![(200, call), (10, stop)]),
        ("unprompted-sent-back", vec![(200, call), (50, stop), (30, call), (10, stop)]),
        ("unprompted-short", vec![(300, call), (290, stop), (30, call), (10, stop)]),
    ];
    let events = sessions.into_iter().flat_map(|(session, events)| {
        events.into_iter().map(move |(ago, name)| (ago, event(session, name, json!({}))))
    });

    let summary = json!({"type": "system", "subtype": "stop_hook_summary", "toolUseID": "f"});
    let hooks_end = record("transcript", "claude-code", "slow-hook", summary);
    dated(events.chain([(170, hooks_end)]))
}

/// Each as its rule, session and state.
async fn all_raised(collector: &Collector) -> Vec<String> {
    come_to_rest(collector).await;
    let alerts = collector.items("alerts", "").await;
    assert!(alerts.iter().all(|alert| alert["deliveries"] == json!([])));

    let words = |alert: &Value| {
        ["rule", "session_id", "state"].map(|field| alert[field].as_str().unwrap()).join(" ")
    };
    let mut raised: Vec<String> = alerts.iter().map(words).collect();
    raised.sort();
    raised
}

async fn a_bare_collector_raises_each_default_alert_and_none_for_history(engine: Engine) {
    let mut collector = Collector::with_config(engine, "default_alerts = false").await;
    let device = collector.device("ana", "laptop").await;
    device.send(&a_days_work("before")).await;
    assert_eq!(all_raised(&collector).await, [""; 0]);
    assert!(collector.text("/alerts").await.contains("switched the default rules off"));

    collector.kill();
    collector.set_config("");
    collector.restart().await;
    let mut imported = a_days_work("imported");
    imported.iter_mut().for_each(|record| record["imported"] = true.into());
    device.send(&imported).await;
    let mute = json!({"name": "turn-fails", "for": "1h"});
    assert_eq!(post(&collector, &collector.admin_token, "/api/v1/alerts/mutes", mute).await, 204);
    device.send(&[a_days_work("now"), odd_turns()].concat()).await;

    let expected = [
        "agent-waits now-waits open",
        "grave-finding now-grave open",
        "guard-fails-open now-guard open",
        "long-turn-ends now-long open",
        "long-turn-ends queued-done open",
        "long-turn-ends slow-hook open",
        "long-turn-ends unprompted-long open",
        "long-turn-ends unprompted-sent-back open",
        "turn-fails now-fails muted",
    ];
    assert_eq!(all_raised(&collector).await, expected);
    let queued = collector.items("alerts", "session:queued-done").await;
    assert_eq!(queued[0]["text"], "The turn took 3m 30s.");
    assert!(collector.text("/alerts").await.contains("An agent has waited 30s for a person"));
}

#[tokio::test]
async fn a_config_with_rules_gets_the_default_ones_only_if_it_asks() {
    let own = rule("blocks", "blocked", "") + &rule("turn-fails", "failed", "enabled = false");
    let collector = Collector::with_config(Engine::Sqlite, &own).await;
    let device = collector.device("ana", "laptop").await;
    device.send(&[a_days_work("own"), vec![refused("own", "make")]].concat()).await;
    assert_eq!(all_raised(&collector).await, ["blocks own open"]);

    collector.set_config(&format!("default_alerts = true\n{own}"));
    collector.reload().await;
    device.send(&a_days_work("both")).await;

    let raised = all_raised(&collector).await;
    let rules: Vec<&str> = raised.iter().filter_map(|alert| alert.split(' ').next()).collect();
    assert_eq!(rules.join(" "), "agent-waits blocks grave-finding guard-fails-open long-turn-ends");
}
