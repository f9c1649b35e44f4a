use hooktrail::sql;
use hooktrail_tests::{Collector, Engine, on_both_engines};
use serde_json::json;

use super::{Analyst, DOWNLOAD, PUSH, call, each, send, states};
use crate::alerts::{raised, rule};
use crate::retention::support::change;

on_both_engines!(exceptions_and_mutes_cover_only_what_they_were_made_for);

async fn exceptions_and_mutes_cover_only_what_they_were_made_for(engine: Engine) {
    let collector = Collector::with_config(engine, &rule("all", "finding", "")).await;
    let sam = Analyst::new(&collector);
    let (ana, bo) = (collector.device("ana", "ci-1").await, collector.device("bo", "two").await);
    send(&collector, &ana, &[call("first", "shop", PUSH)]).await;
    let id = collector.items("problems", "").await[0]["id"].take();

    for (field, wrong) in [("reason", " "), ("for", "2y"), ("filter", "hots:ci"), ("owner", "bo")] {
        let mut order = json!({"problem_id": id, "reason": "The release job"});
        order[field] = wrong.into();
        assert_eq!(sam.post("/api/v1/exceptions", order).await, 400, "{field}");
    }
    let form = json!({
        "problem_id": id, "whole_rule": false, "filter": "host:ci-*", "reason": "The release job",
        "owner": "me", "for": "7d",
    });
    assert_eq!(sam.post("/exceptions", form).await, 303);
    send(&collector, &ana, &[call("covered", "shop", PUSH), call("project", "docs", PUSH)]).await;
    send(&collector, &bo, &[call("host", "shop", PUSH)]).await;
    let excepted =
        async || each(&collector.items("findings", "state:excepted").await, "session_id");
    assert_eq!(excepted().await, "covered first");
    let exception = collector.items("exceptions", "state:active release").await.remove(0);
    assert_eq!((&exception["owner"], &exception["covered"]), (&json!("sam"), &json!(2)));
    assert!(collector.text("/exceptions").await.contains("The release job"));

    change(&collector, sql!("UPDATE exceptions SET expires_us = created_us")).await;
    send(&collector, &ana, &[call("expired", "shop", PUSH)]).await;
    assert_eq!(excepted().await, "covered first");

    let order = json!({"problem_id": id, "whole_rule": true, "reason": "We all do"});
    assert_eq!(sam.post("/api/v1/exceptions", order).await, 200);
    assert_eq!(states(&collector, "state:open").await, "");
    assert_eq!(sam.post("/api/v1/exceptions/2/end", json!({})).await, 204);
    assert_eq!(each(&collector.items("audit", "action:exception.*").await, "actor"), "sam sam sam");

    // The latest finding of this kind is of medium severity.
    let mute = |name, length| json!({"name": name, "for": length});
    assert_eq!(sam.post("/api/v1/findings/mutes", mute("destructive-command", "1h")).await, 204);
    send(&collector, &bo, &[call("same", "shop", PUSH), call("graver", "shop", "rm -rf /")]).await;
    assert_eq!(states(&collector, "session:same").await, "muted");
    assert_eq!(states(&collector, "session:graver").await, "open");
    assert_eq!(sam.post("/api/v1/findings/mutes", mute("destructive-command", "0s")).await, 204);

    assert_eq!(sam.post("/api/v1/alerts/mutes", mute("all", "1h")).await, 204);
    let calls = [("known", PUSH), ("other-kind", DOWNLOAD), ("other-kind-again", DOWNLOAD)];
    send(&collector, &bo, &calls.map(|(session, command)| call(session, "shop", command))).await;
    let alerted = "expired first graver host known other-kind other-kind-again project";
    assert_eq!(raised(&collector, "all", "session_id").await.join(" "), alerted);
    assert_eq!(each(&collector.items("alerts", "state:muted").await, "session_id"), "known");
}
