use hooktrail::base::clock;
use hooktrail_tests::{Collector, Device, Engine, event, on_both_engines, succeed};
use serde_json::json;

use super::{check_in, concerns, expect, import, last_heard, send_roster};
use crate::alerts::post;

on_both_engines!(
    the_page_the_api_and_the_metric_agree_on_each_state,
    only_proof_covers_a_person_and_a_claim_can_only_make_things_worse,
    erasure_reaches_the_roster_also_for_one_who_never_enrolled,
);

async fn the_page_the_api_and_the_metric_agree_on_each_state(engine: Engine) {
    let collector = Collector::start(engine).await;
    let reporting = async |user, report| {
        let device = collector.device(user, &format!("{user}-laptop")).await;
        check_in(&device, report).await;
        device
    };
    reporting("ana", json!({})).await.send(&[event("s", "Stop", json!({}))]).await;
    last_heard(&collector, &reporting("bo", json!({})).await, 3).await;
    last_heard(&collector, &reporting("chen", json!({})).await, 8).await;
    reporting("dara", json!({"uninstalled": true, "agents": []})).await;
    reporting("eli", json!({"shim_version": "0.0.9"})).await;
    reporting("femi", json!({"unrecorded_agent": "codex", "unrecorded_us": clock::now_us()})).await;
    reporting("gus", json!({"agents": [{"agent": "codex", "hooks": "disabled"}]})).await;
    let revoke = format!("/devices/{}/revoke", reporting("hana", json!({})).await.id);
    assert_eq!(post(&collector, &collector.admin_token, &revoke, json!({})).await, 303);
    reporting("stranger", json!({"shim_version": "10.0.0"})).await;
    collector.settle().await;

    expect(&collector, "user:ana", &["ana covered"]).await;
    assert!(collector.text("/coverage").await.contains("no roster, so this is no all-clear"));
    assert!(collector.text("/api/v1/roster").await.contains(r#""has_roster":false"#));

    import(&collector, "account\nAna\nbo\nchen\ndara\neli\nfemi\ngus\nhana\n<b>ivo\n").await;
    let listed = [
        "<b>ivo never-enrolled",
        "ana covered",
        "bo covered",
        "chen silent",
        "dara uninstalled",
        "eli outdated",
        "femi unrecorded",
        "gus hooks-off",
        "hana retired",
    ];
    expect(&collector, "roster:listed", &listed).await;
    expect(&collector, "roster:unlisted", &["stranger covered"]).await;

    let page = collector.text("/coverage").await;
    assert!(page.contains("3 of 9 on the roster") && !page.contains("<b>ivo"), "{page}");
    assert!(page.contains("femi-laptop") && !page.contains("ana-laptop"));
    for (user, is_idle) in [("user:ana", false), ("user:bo", true), ("user:femi", false)] {
        assert_eq!(collector.items("coverage", user).await[0]["devices"][0]["idle"], is_idle);
    }
    for (state, people) in [("\"covered", 2.0), ("never-enrolled", 1.0), ("unconfirmed", 0.0)] {
        let labels = [state, "\"listed"];
        assert_eq!(collector.metric("hooktrail_coverage_people", &labels).await, people, "{state}");
    }
    assert_eq!(concerns(&collector).await, ["unrecorded", "hooks-off", "not-reporting"]);
    assert_eq!(collector.items("devices", "problem:outdated").await[0]["user"], "eli");
    assert!(collector.text("/api/v1/coverage/counts?by=state").await.contains("hooks-off"));

    // A second machine that reports does not make up for one that does not.
    check_in(&collector.device("chen", "desk").await, json!({})).await;
    reporting("dara", json!({})).await;
    expect(&collector, "user:chen OR user:dara", &["chen silent", "dara covered"]).await;
}

async fn only_proof_covers_a_person_and_a_claim_can_only_make_things_worse(engine: Engine) {
    let collector = Collector::start(engine).await;
    let shared = collector.token("enroll");
    let claiming = async |user, host| {
        Device::enroll(&collector.http, &collector.url, &shared, user, host).await
    };
    collector.device("bo", "desk").await;
    let anas = claiming("ana", "laptop").await;
    claiming("root", "Chens-Mac.local").await;

    let csv = "Email,Account,Computer Name\nana@example.com,ana,\nbo@example.com,,\n\
               chen@example.com,,CHENS-MAC";
    import(&collector, csv).await;
    let doubted = ["ana", "bo", "chen"].map(|name| format!("{name}@example.com unconfirmed"));
    expect(&collector, "", &doubted.each_ref().map(String::as_str)).await;
    let page = collector.text("/coverage").await;
    for doubt in ["only claims their name", "looks like their address", "host’s name matches"] {
        assert!(page.contains(doubt), "{doubt}");
    }

    succeed(&mut collector.command(&["device", "accept", &anas.id.to_string()]));
    succeed(&mut collector.command(&["person", "merge", "bo@example.com", "bo"]));
    expect(&collector, "state:covered", &["ana@example.com covered", "bo@example.com covered"])
        .await;
    succeed(&mut collector.command(&["person", "unmerge", "bo@example.com"]));
    expect(&collector, "bo@", &["bo@example.com unconfirmed"]).await;
    send_roster(&collector, "?accounts_from_email=true", csv).await.error_for_status().unwrap();
    expect(&collector, "bo@", &["bo@example.com covered"]).await;

    last_heard(&collector, &anas, 9).await;
    check_in(&claiming("ana", "laptop").await, json!({})).await;
    expect(&collector, "user:ana", &["ana@example.com silent"]).await;
}

async fn erasure_reaches_the_roster_also_for_one_who_never_enrolled(engine: Engine) {
    let collector = Collector::start(engine).await;
    collector.device("ana", "laptop").await;
    import(&collector, "email\nana@example.com\nana.lima@example.com\nbo@example.com").await;

    for name in ["ana", "Bo@example.com"] {
        succeed(&mut collector.command(&["erase", name, "--yes"]));
    }
    expect(&collector, "", &["ana.lima@example.com never-enrolled"]).await;
    succeed(&mut collector.command(&["verify"]));
}
