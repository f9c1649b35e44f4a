//! Verifying from the page, and by routine.

use hooktrail::base::clock::{self, HOUR_US};
use hooktrail::sql;
use hooktrail::store::settings;
use hooktrail_tests::{Collector, Engine, eventually, on_both_engines};
use reqwest::Method;
use serde_json::Value;

use crate::retention::support::*;

on_both_engines!(only_what_is_new_is_read_and_no_more_is_claimed, one_verification_runs_at_a_time);

async fn start(collector: &Collector, extent: &str) -> u16 {
    let request = collector.request(Method::POST, "/verify").bearer_auth(&collector.admin_token);
    request.form(&[("extent", extent)]).send().await.unwrap().status().as_u16()
}

async fn runs(collector: &Collector) -> Vec<Value> {
    let mut page: Value =
        serde_json::from_str(&collector.text("/api/v1/verifications").await).unwrap();
    serde_json::from_value(page["items"].take()).unwrap()
}

async fn verify(collector: &Collector, extent: &str) -> Value {
    assert_eq!(start(collector, extent).await, 303);
    let ended =
        async || Some(runs(collector).await.remove(0)).filter(|run| run["state"] != "running");
    eventually("the verification to end", ended).await
}

async fn only_what_is_new_is_read_and_no_more_is_claimed(engine: Engine) {
    let collector = Collector::start(engine).await;
    collector.await_first_signatures().await;
    let device = collector.device("ana", "laptop").await;
    collector.device("bo", "desktop").await;
    device.send(&call("s1", "Bash", "old")).await;
    succeeds(&collector, &["checkpoint", "create"]);
    let first = verify(&collector, "new").await;
    assert!(first["after"] == 0 && first["state"] == "passed", "{first}");

    let set_tool = async |which: &'static str, tool: &str| {
        let update = "UPDATE records SET tool = ? WHERE id = (SELECT ?(id) FROM records WHERE kind = 'event')";
        change(&collector, sql!(update, tool, sql!(which))).await;
    };
    set_tool("MIN", "Read").await;
    device.send(&call("s2", "Bash", "new")).await;
    let second = verify(&collector, "new").await;
    assert!(second["after"] != 0 && second["state"] == "passed", "{second}");
    for path in ["/verify", "/retention"] {
        let page = collector.text(path).await;
        assert!(page.contains("would not have shown") && !page.contains(">whole<"), "{page}");
    }
    fails(&collector, &["verify"], "its facts were changed");

    // A problem stays until the whole log is found free of it.
    let third = verify(&collector, "new").await;
    assert!(third["after"] == 0 && third["state"] == "failed", "{third}");
    assert!(collector.text("/verify").await.contains("its facts were changed"));
    set_tool("MIN", "Bash").await;
    assert_eq!(verify(&collector, "whole").await["state"], "passed");

    set_tool("MAX", "Read").await;
    change(&collector, sql!("UPDATE devices SET host = 'other' WHERE host = 'desktop'")).await;
    let last = verify(&collector, "new").await;
    assert!(last["after"] != 0 && last["problems"] == 2, "{last}");
}

async fn one_verification_runs_at_a_time(engine: Engine) {
    let collector = Collector::start(engine).await;
    let another_collectors = "INSERT INTO verifications
        (running, started_us, reported_us, after_record, reached, last_record) VALUES (1, 0, ?, 0, 25, 100)";
    change(&collector, sql!(another_collectors, clock::now_us())).await;

    assert_eq!(start(&collector, "whole").await, 409);
    let page = collector.text("/verify").await;
    assert!(page.contains("At record 25 of 100") && !page.contains("Verify the whole log"));

    change(&collector, sql!("UPDATE verifications SET reported_us = reported_us - ?", HOUR_US))
        .await;
    assert_eq!(verify(&collector, "whole").await["started_by"], "first admin");
    assert_eq!(runs(&collector).await[1]["state"], "broken-off");
}

#[tokio::test]
async fn the_routine_reads_what_is_new_and_now_and_then_the_whole() {
    let config = "[proof]\nverify_every = '1s'\nverify_whole_every = '6s'";
    let collector = Collector::with_config(Engine::Sqlite, config).await;
    eventually("a whole reading after a partial one", async || {
        let mut earlier = runs(&collector).await.into_iter().skip_while(|run| run["after"] != 0);
        earlier.any(|run| run["after"] != 0 && run["state"] == "passed").then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_restart_does_not_put_off_the_first_verification() {
    let config = "[proof]\nverify_every = '1h'";
    let mut collector = Collector::with_config(Engine::Sqlite, config).await;
    let name = "unverified_since_us";
    eventually("the first look", async || {
        settings::get(&mut collector.store.read().await.ok()?, name).await.ok()?
    })
    .await;
    assert!(runs(&collector).await.is_empty());

    collector.terminate();
    let earlier = (clock::now_us() - 2 * HOUR_US).to_string();
    change(&collector, sql!("UPDATE settings SET value = ? WHERE name = ?", earlier, name)).await;
    collector.restart().await;

    eventually("a verification", async || {
        runs(&collector).await.iter().any(|run| run["state"] == "passed").then_some(())
    })
    .await;
}
