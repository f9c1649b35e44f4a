//! Who saw a session, by whichever way.

use std::collections::BTreeSet;

use hooktrail::log::Audit;
use hooktrail::sql;
use hooktrail_tests::{Collector, Engine, event, eventually, on_both_engines};
use reqwest::Method;
use serde_json::{Value, json};

use super::{logged, printed};
use crate::retention::support::{ALL_GOES, age, call, change, number, succeeds};

on_both_engines!(
    one_search_finds_every_reader_of_a_session,
    a_long_download_has_one_entry_and_loses_no_session,
    readers_are_found_through_merges_and_expiry_until_an_erasure,
);

async fn read(collector: &Collector, token: &str, path: &str) -> String {
    let response = collector.request(Method::GET, path).bearer_auth(token).send().await.unwrap();
    response.error_for_status().unwrap().text().await.unwrap()
}

fn auditor(collector: &Collector, name: &str) -> String {
    printed(collector, &format!("token create --role auditor --name {name}"))
}

/// The actors of the entries that a search finds, and that saw any session.
async fn readers(collector: &Collector, filter: &str) -> BTreeSet<String> {
    let entries = collector.items("audit", filter).await;
    let views = entries.iter().filter(|entry| entry["sessions"] != 0);
    views.map(|entry| entry["actor"].as_str().unwrap_or("-").to_owned()).collect()
}

fn names(names: &[&str]) -> BTreeSet<String> {
    names.iter().map(|name| name.to_string()).collect()
}

async fn one_search_finds_every_reader_of_a_session(engine: Engine) {
    let collector = Collector::start(engine).await;
    let (zoe, bo) = (collector.device("zoe", "a").await, collector.device("bo", "b").await);
    for index in 1..=20 {
        let (device, text) = if index == 2 { (&zoe, "sudo rm -rf /") } else { (&bo, "make") };
        device.send(&call(&format!("run-{index}"), "Bash", text)).await;
    }
    age(&collector).await;
    let key = number(&collector, "SELECT id FROM sessions WHERE external_id = 'run-2'").await;
    let call_id = number(&collector, "SELECT id FROM tool_calls WHERE summary LIKE 'sudo%'").await;
    assert_eq!(key, 2);

    let ways = [
        ("page", "/sessions/2".to_owned()),
        ("call", format!("/calls/{call_id}")),
        ("list", "/calls".to_owned()),
        ("scan", "/calls?q=input:sudo".to_owned()),
        ("file", "/api/v1/tool-calls?format=csv&q=sudo".to_owned()),
        ("item", "/api/v1/sessions/2".to_owned()),
        ("counts", "/api/v1/tool-calls/counts?by=program&q=session:run-2".to_owned()),
        ("findings", "/api/v1/findings".to_owned()),
        ("problems", "/api/v1/problems".to_owned()),
        ("bundle", "/api/v1/evidence?q=host:a".to_owned()),
    ];
    for (name, path) in &ways {
        read(&collector, &auditor(&collector, name), path).await;
    }
    let other = auditor(&collector, "other");
    for path in ["/sessions/20", "/sessions/run-20", "/calls?q=make", "/sessions/20/evidence"] {
        read(&collector, &other, path).await;
    }
    succeeds(&collector, &["search", "sudo"]);
    succeeds(&collector, &["bundle", "session:run-2"]);

    let mut all = BTreeSet::from_iter(ways.iter().map(|(name, _)| name.to_string()));
    all.insert("command line".to_owned());
    for filter in
        ["session:2", "session:run-2", "user:Zoe", "user:z*", "zoe", "run-2", "/sessions/2"]
    {
        assert_eq!(readers(&collector, filter).await, all, "{filter}");
    }
    assert_eq!(collector.items("audit", "session:2 actor:command*").await.len(), 2);
    assert_eq!(readers(&collector, "session:20").await, names(&["list", "other"]));

    // A live tail is one view, to which later sessions are added.
    let (tail, address) = (auditor(&collector, "tail"), "/calls?q=user:zoe&live=1");
    read(&collector, &tail, address).await;
    zoe.send(&call("later", "Bash", "ls")).await;
    collector.settle().await;
    read(&collector, &tail, address).await;
    assert_eq!(readers(&collector, "session:later").await, names(&["tail"]));
    assert!(collector.text("/sessions/2").await.contains("href=\"/audit?q=session:2\""));
}

async fn a_long_download_has_one_entry_and_loses_no_session(engine: Engine) {
    let mut collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    let start = |index: i32| {
        let name = if index % 2 == 0 { "SessionStart" } else { "SessionEnd" };
        event(&format!("s{index}"), name, json!({}))
    };
    for batch in Vec::from_iter((0..2_400).map(start)).chunks(1_200) {
        device.send(batch).await;
    }
    // A reader waits only briefly for its entry, which would queue behind the followers' writes.
    collector.await_followers().await;

    let path = "/api/v1/events?format=jsonl&q=event:SessionStart";
    assert_eq!(read(&collector, &auditor(&collector, "all"), path).await.lines().count(), 1_200);
    let entries = collector.items("audit", "topic:downloads").await;
    assert_eq!((entries.len(), &entries[0]["sessions"]), (1, &json!(1_200)));
    assert!(number(&collector, "SELECT COUNT(*) FROM session_views").await < 40);
    for (id, expected) in [("s0", 1), ("s1", 0), ("s2398", 1), ("s2399", 0)] {
        assert_eq!(readers(&collector, &format!("session:{id}")).await.len(), expected, "{id}");
    }

    // By the time that the collector has stopped, the log itself names each of them.
    assert!(collector.terminate().success());
    let mut told = logged(&collector, "content.downloaded").await;
    told.extend(logged(&collector, "content.sessions_seen").await);
    let lists = told.iter().filter_map(|entry| entry["details"]["session_keys"].as_str());
    let mut keys = BTreeSet::new();
    for run in lists.flat_map(|list| list.split(',')) {
        let (first, last) = run.split_once('-').unwrap_or((run, run));
        keys.extend(first.parse::<i64>().unwrap()..=last.parse().unwrap());
    }
    assert_eq!((told.len(), keys.len()), (2, 1_200));
}

async fn readers_are_found_through_merges_and_expiry_until_an_erasure(engine: Engine) {
    let collector = Collector::start(engine).await;
    collector.device("z.old", "a").await.send(&call("s1", "Bash", "make")).await;
    collector.device("zelda", "b").await;
    age(&collector).await;
    read(&collector, &auditor(&collector, "eve"), "/sessions/s1").await;

    collector.set_config(ALL_GOES);
    succeeds(&collector, &["retention", "run"]);
    assert_eq!(number(&collector, "SELECT COUNT(*) FROM sessions").await, 0);
    assert_eq!(readers(&collector, "s1").await, names(&["eve"]));

    for (command, expected) in [
        ("person merge z.old zelda", names(&["eve"])),
        ("person unmerge z.old", names(&[])),
        ("person merge z.old zelda", names(&["eve"])),
        ("erase zelda --yes", names(&[])),
    ] {
        printed(&collector, command);
        assert_eq!(readers(&collector, "user:zelda").await, expected, "{command}");
    }
    assert_eq!(number(&collector, "SELECT COUNT(*) FROM expired_sessions").await, 0);
    succeeds(&collector, &["verify"]);
}

#[tokio::test]
async fn old_entries_have_names_and_are_found_by_their_session() {
    let mut collector = Collector::start(Engine::Sqlite).await;
    collector.device("a.lima", "a").await.send(&call("s1", "Bash", "make")).await;
    collector.device("ana", "b").await;
    collector.settle().await;
    printed(&collector, "person merge a.lima ana");
    let page = collector.text("/audit?q=action:device.enrolled").await;
    assert!(page.contains("a.lima (later merged into ana)") && !page.contains("person_id"));

    let token = collector.token("auditor");
    read(&collector, &token, "/sessions/s1").await;
    collector.token("auditor");
    // This search names the session, and shows nothing of it.
    read(&collector, &collector.token("auditor"), "/api/v1/tool-calls?q=session:s1+tool:Read")
        .await;

    // This is how the second token's view was logged before tokens had numbers.
    let call_id = number(&collector, "SELECT id FROM tool_calls").await;
    let details: Value = json!({"path": format!("/calls/{call_id}"), "query": "", "token_id": 6});
    let mut db = collector.store.write().await.unwrap();
    Audit { action: "content.viewed", actor: "auditor", details }.append(&mut db).await.unwrap();
    db.commit().await.unwrap();
    collector.kill();
    change(&collector, sql!("DELETE FROM settings WHERE name LIKE 'views_of%'")).await;
    collector.restart().await;

    let both = names(&["auditor #5", "auditor #6"]);
    let found =
        async || (readers(&collector, "session:s1 actor:auditor").await == both).then_some(());
    eventually("the old entry to be read", found).await;
}

#[tokio::test]
async fn a_route_with_its_own_query_is_found_by_what_it_points_to() {
    let collector = Collector::start(Engine::Sqlite).await;
    let mut records = call("s1", "Bash", "make");
    let asked = json!({"tool_name": "Bash", "tool_input": records[0]["body"]["tool_input"]});
    records.insert(1, event("s1", "PermissionRequest", asked));
    records[2]["time_us"] = (records[1]["time_us"].as_i64().unwrap() + 1).into();
    collector.device("ana", "laptop").await.send(&records).await;
    collector.settle().await;

    for (name, path) in [("page", "/permission-prompts"), ("api", "/api/v1/permission-prompts")] {
        read(&collector, &auditor(&collector, name), path).await;
    }
    assert_eq!(readers(&collector, "session:s1").await, names(&["api", "page"]));
}
