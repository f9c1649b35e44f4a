//! `blocked`, `hook-failure`, `match` and `silent`; thresholds, mutes, scope and retention.

use hooktrail::base::clock::{self, DAY_US, HOUR_US, SECOND_US};
use hooktrail::store::{Change, Expired};
use hooktrail::{alerts, sql};
use hooktrail_core::wire;
use hooktrail_tests::recordings::Recording;
use hooktrail_tests::{Collector, Engine, event, eventually, on_both_engines, record};
use reqwest::Method;
use serde_json::{Value, json};

use super::{bash, come_to_rest, member_token, post, raised, refused, rule};
use crate::retention::support::change;

on_both_engines!(
    each_block_and_failed_guard_alerts_once_however_often_it_is_told,
    thresholds_cool_downs_and_mutes_hold_alerts_back,
    a_device_that_is_quiet_unhooked_or_losing_records_alerts,
);

async fn each_block_and_failed_guard_alerts_once_however_often_it_is_told(engine: Engine) {
    let mut collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    device.send(&[refused("history", "make deploy")]).await;
    collector.kill();
    let rules = [
        rule("blocks", "blocked", "filter = '-session:prompt*'"),
        rule("prompts", "blocked", "filter = 'session:prompt*'"),
        rule("guards", "hook-failure", ""),
        rule("pushes", "match", "filter = 'tool:Bash \"git push\"'"),
        rule("starts", "match", "filter = 'event:SessionStart'"),
        rule("draft", "blocked", "enabled = false\nfilter = 'decided_by:classifier'"),
    ];
    collector.set_config(&rules.concat());
    collector.restart().await;

    let recording = Recording::load("claude-guarded");
    let by_wrap = |session| {
        let run = json!({"name": "check", "hook_event_name": "UserPromptSubmit", "verdict": "block", "reason": "No"});
        let mut run = record("hook-run", "claude-code", session, run);
        run["time_us"] = (clock::now_us() - 60_000_000).into();
        run
    };
    let by_transcript = |session| {
        let ending = json!({"ending": {"kind": "hook", "reason": "No"}});
        record(
            "transcript",
            "claude-code",
            session,
            json!({"type": "system", "uuid": "u", "promptSubmitEnding": ending}),
        )
    };
    let mut late = refused("late", "make release");
    late["time_us"] = (clock::now_us() - DAY_US).into();
    device
        .send(
            &[recording.records(), vec![late, by_wrap("prompt-1"), by_transcript("prompt-2")]]
                .concat(),
        )
        .await;
    come_to_rest(&collector).await;
    device
        .send(
            &[recording.transcript, vec![by_transcript("prompt-1"), by_wrap("prompt-2")]].concat(),
        )
        .await;

    collector.settle().await;
    let calls = collector.items("tool-calls", "outcome:blocked -session:history").await;
    let mut blocked: Vec<&str> = calls.iter().filter_map(|it| it["tool_use_id"].as_str()).collect();
    blocked.sort();
    assert_eq!(blocked.len(), 8);
    assert_eq!(raised(&collector, "blocks", "tool_use_id").await, blocked);
    assert_eq!(raised(&collector, "prompts", "session_id").await, ["prompt-1", "prompt-2"]);
    assert_eq!(raised(&collector, "prompts", "reason").await, ["No", "No"]);
    assert_eq!(
        raised(&collector, "guards", "summary").await,
        ["echo case-crash", "echo case-hang"]
    );
    let texts = raised(&collector, "guards", "text").await;
    assert!(texts[0].contains("failed with exit code 127. The call ran."), "{texts:?}");
    assert_eq!(raised(&collector, "pushes", "summary").await, ["git push case-rule-deny"]);
    assert_eq!(raised(&collector, "starts", "cause").await, ["startup"]);

    let trial = collector.run(&["alert", "try", "draft"]);
    let printed = String::from_utf8(trial.stdout).unwrap();
    assert!(printed.contains("make deploy") && printed.contains("make release"), "{printed}");
    assert!(String::from_utf8(trial.stderr).unwrap().contains("2 alerts"));
    assert!(raised(&collector, "draft", "id").await.is_empty());
}

async fn thresholds_cool_downs_and_mutes_hold_alerts_back(engine: Engine) {
    let rules = [
        rule("burst", "blocked", "threshold = 3\nwindow = '10m'"),
        rule("calm", "blocked", "cooldown = '1h'\ngroup_by = []"),
        rule("each", "blocked", ""),
    ];
    let collector = Collector::with_config(engine, &rules.concat()).await;
    let (ana, bo) = (collector.device("ana", "one").await, collector.device("bo", "two").await);
    let (admin, member) = (&collector.admin_token, member_token(&collector, "bo").await);
    let mute = json!({"name": "each", "user": "Ana", "for": "1h"});
    assert_eq!(post(&collector, &member, "/api/v1/alerts/mutes", mute.clone()).await, 403);
    assert_eq!(post(&collector, admin, "/alerts/mutes", mute).await, 303);
    ana.send(&["a", "b", "c", "d"].map(|command| refused("fast", command))).await;
    let spread_out = [3, 2, 1].map(|hours| {
        let mut call = refused("spread", &hours.to_string());
        call["time_us"] = (clock::now_us() - hours * HOUR_US).into();
        call
    });
    bo.send(&spread_out).await;

    assert_eq!(raised(&collector, "burst", "user").await, ["ana"]);
    assert_eq!(
        raised(&collector, "each", "state").await.join(" "),
        "muted muted muted muted open open open"
    );
    let list = async |token: &str, query: &str| -> Value {
        let request = collector.request(Method::GET, &format!("/api/v1/alerts?{query}"));
        request.bearer_auth(token).send().await.unwrap().json().await.unwrap()
    };
    let calm = list(admin, "rule=calm").await["items"].take();
    assert_eq!((calm.as_array().unwrap().len(), &calm[0]["repeats"]), (1, &json!(6)));
    let path = format!("/api/v1/alerts/{}/acknowledge", calm[0]["id"]);
    assert_eq!(post(&collector, admin, &path, json!({})).await, 204);
    assert_eq!(list(admin, "state=acknowledged").await["items"][0]["rule"], "calm");
    assert_eq!(collector.items("records", "event:alert.*").await.len(), 2);
    assert!(collector.text("/alerts").await.contains("Unmute"));

    let first = list(&member, "rule=each&limit=2").await;
    let rest =
        list(&member, &format!("rule=each&cursor={}", first["next_cursor"].as_str().unwrap()))
            .await;
    assert_eq!((rest["items"].as_array().unwrap().len(), &rest["next_cursor"]), (1, &Value::Null));
    assert_eq!(list(&member, "q=user:ana").await["items"], json!([]));
    assert!(list(admin, "q=bogus:1").await["error"].as_str().unwrap().contains("bogus"));

    let mut db = collector.store.write().await.unwrap();
    let records =
        db.column(sql!("SELECT id FROM records WHERE device_id = ?", ana.id)).await.unwrap();
    let expired = Expired { records, ..Expired::default() };
    (alerts::tables::TABLES.apply)(&mut db, Change::Expire(&expired)).await.unwrap();
    db.commit().await.unwrap();
    assert_eq!(raised(&collector, "each", "user").await, ["bo", "bo", "bo"]);
    alerts::tables::prune(&collector.store, clock::now_us() + 91 * DAY_US).await.unwrap();
    assert_eq!(collector.items("alerts", "").await, [] as [Value; 0]);
}

async fn a_device_that_is_quiet_unhooked_or_losing_records_alerts(engine: Engine) {
    let rules = [
        rule("trouble", "silent", ""),
        rule("quiet", "silent", "after = '1s'\nfilter = 'host:build'"),
    ];
    let collector = Collector::with_config(engine, &rules.concat()).await;
    let (laptop, build) =
        (collector.device("ana", "laptop").await, collector.device("bo", "build").await);
    let start = [event("s", "SessionStart", json!({}))];
    build.send(&start).await;
    let _lost = laptop.batch(&["one", "two"]);
    laptop.send(&[record("dropped", "", "", json!({"reason": "spool-full", "count": 7}))]).await;
    for (session, calls) in [("unhooked", 5), ("odd-tool", 1)] {
        let mut records = vec![event(session, "SessionStart", json!({}))];
        records.extend((0..calls).map(|id| {
            let result = json!({"content": [{"type": "tool_result", "tool_use_id": id}]});
            let decision = json!({"decision": "accept", "source": "config"});
            let row = json!({"type": "user", "message": result, "permissionDecision": decision});
            record("transcript", "claude-code", session, row)
        }));
        laptop.send(&records).await;
    }
    let report = json!({"v": 1, "agents": [{"agent": "codex", "hooks": "disabled"}]});
    laptop
        .post(wire::CHECK_IN_PATH)
        .json(&report)
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap();

    let seen = async |rule, count| {
        eventually("the sweep", async || {
            Some(raised(&collector, rule, "text").await).filter(|it| it.len() >= count)
        })
        .await
    };
    let expected = [
        "2 that the device numbered never arrived.",
        "Claude Code goes on calling tools, and no hook reports them.",
        "The device has given up 7 in all.",
        "The shim's hooks in Codex are disabled.",
    ];
    assert_eq!(seen("trouble", 4).await, expected);

    // On a loaded machine the device is also quiet between enrolling and its first batch.
    come_to_rest(&collector).await;
    let before_first_batch = sql!(
        "DELETE FROM alerts WHERE rule = 'quiet' AND device_id = ?
           AND time_us - ? < (SELECT MIN(b.received_us) FROM batches b WHERE b.device_id = ?)",
        build.id,
        SECOND_US,
        build.id,
    );
    change(&collector, before_first_batch).await;
    assert_eq!(seen("quiet", 1).await, ["Nothing has come from it for 1s."]);
    build.send(&start).await;
    seen("quiet", 2).await;
    assert_eq!(raised(&collector, "quiet", "host").await, ["build", "build"]);
    assert_eq!(raised(&collector, "trouble", "text").await, expected);
}

#[tokio::test]
async fn a_finding_is_lost_neither_to_a_lesser_ones_cooldown_nor_to_a_slow_call() {
    let rules = rule("all", "finding", "cooldown = '1h'")
        + &rule("ran", "finding", "filter = 'outcome:succeeded'");
    let collector = Collector::with_config(Engine::Sqlite, &rules).await;
    let device = collector.device("ana", "laptop").await;
    let commands = ["git reset --hard", "terraform destroy"];
    device.send(&commands.map(|command| bash("s", "PreToolUse", command))).await;
    let both = async || (collector.items("alerts", "").await.len() == 2).then_some(());
    hooktrail_tests::eventually("an alert of each severity", both).await;
    device.send(&[bash("s", "PostToolUse", commands[1]), event("s", "Stop", json!({}))]).await;
    assert_eq!(raised(&collector, "all", "severity").await, ["high", "low"]);
    assert_eq!(raised(&collector, "ran", "summary").await, ["terraform destroy"]);
}
