//! What the pages tell of the real agents' sessions.

use hooktrail::base::clock::{self, DAY_US};
use hooktrail::sql;
use hooktrail_tests::recordings::Recording;
use hooktrail_tests::{Collector, Engine, on_both_engines};
use reqwest::{Method, StatusCode};

use super::{between, call, get};

on_both_engines!(recorded_sessions_are_told_in_full);

async fn recorded_sessions_are_told_in_full(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "a").await;
    let [claude, codex] = ["claude-guarded", "codex-guarded"].map(Recording::load);
    // Hook runs are dated by their rows, and the Hooks page looks back no further than 90 days.
    let lately = clock::rfc3339(clock::now_us() - 6 * DAY_US);
    let records = claude.records().into_iter().chain(codex.records());
    let lines = records.map(|record| record.to_string().replace("2026-12-25", &lately[..10]));
    device.send(&Vec::from_iter(lines)).await;
    device.send(&call("detour", "1", "rm -rf build/cache", Some(("guard", "no")))).await;
    device.send(&call("detour", "2", "find build/cache -delete", None)).await;
    collector.settle().await;
    let page_of = async |filter| {
        let id = &collector.items("tool-calls", filter).await[0]["id"];
        collector.text(&format!("/calls/{id}")).await
    };
    let changes =
        |html: &str, sign| between(html, &format!("<span>{sign}</span>"), "</div>").to_owned();

    let edit = page_of("tool:Edit").await;
    assert!(changes(&edit, '−').contains("first") && changes(&edit, '+').contains("second"));
    assert!(changes(&page_of("tool:apply_patch").await, '+').contains(" line"));
    let rewritten = page_of("is:rewritten agent:claude-code").await;
    assert!(changes(&rewritten, '−').contains("case-rewrite"));
    assert!(page_of("case-crash agent:claude-code").await.contains("A guard failed open"));
    assert!(page_of("case-tool-fails agent:claude-code").await.contains("No such file"));
    assert!(page_of("case-json-deny agent:claude-code").await.contains("unnamed hook"));
    let blocks = collector.text("/blocks?q=session:detour").await;
    assert!(between(&blocks, "another way?", "</a>").contains("find build/cache -delete"));
    assert!(collector.text("/blocks/turns").await.contains(">Stop<"));
    assert!(collector.text("/hooks?range=90d").await.contains("Timings are partial"));

    let story = collector.text(&format!("/sessions/{}", claude.session_id)).await;
    let order = ["Tidy up this project.</bdi>", "case-plain", "Subagent: ", "in-subagent"];
    assert!(order.map(|it| story.find(it).unwrap()).is_sorted());
    assert!(story.contains("class=\"subagent\"") && story.contains("Where the time went"));

    let mut db = collector.store.write_each().await.unwrap();
    for removal in [
        "DELETE FROM contents",
        "DELETE FROM sightings",
        "UPDATE tool_calls SET summary = NULL, reason = NULL",
    ] {
        db.run(sql!(removal)).await.unwrap();
    }
    let expired = page_of("session:detour call:1").await;
    assert!(expired.contains(">expired</mark>") && !expired.contains("build/cache"));
}

#[tokio::test]
async fn mistakes_are_explained() {
    let collector = Collector::start(Engine::Sqlite).await;
    let token = &collector.admin_token;
    for list in ["/calls", "/findings", "/alerts"] {
        let (status, html) = get(&collector, token, &format!("{list}?q=ls+tol:Bash")).await;
        assert_eq!(status, StatusCode::BAD_REQUEST);
        assert!(between(&html, "class=\"mistake\"", "</mark>").contains("tol"));
        assert!(html.contains("value=\"ls tol:Bash\""));
    }
    for path in ["/api/v1/findings?q=tol:x", "/api/v1/alerts?q=tol:x", "/alerts?q=tol:x&format=csv"]
    {
        assert_eq!(get(&collector, token, path).await.0, StatusCode::BAD_REQUEST, "{path}");
    }
    for path in ["/?range=5y", "/hooks?sort=x", "/calls?cursor=x", "/calls?since=soon"] {
        assert_eq!(get(&collector, token, path).await.0, StatusCode::BAD_REQUEST, "{path}");
    }
    for path in ["/calls/x", "/calls/7", "/sessions/%00", "/nowhere"] {
        let (status, html) = get(&collector, token, path).await;
        assert!(status == StatusCode::NOT_FOUND && html.contains("<h1>Not found"), "{path}");
    }
    let signed_out = collector.request(Method::GET, "/calls?q=a+b").send().await.unwrap();
    assert_eq!(signed_out.headers()["location"], "/sign-in?next=%2Fcalls%3Fq%3Da%2Bb");
}

#[tokio::test]
async fn the_form_for_dates_holds_the_range() {
    let collector = Collector::start(Engine::Sqlite).await;
    let form = async |query: &str| {
        let html = collector.text(&format!("/calls?q=ls+since:2026-03-01&{query}")).await;
        ["q", "since", "until"]
            .map(|it| between(&html, &format!("name=\"{it}\" value=\""), "\"").to_owned())
    };
    assert_eq!(form("").await, ["ls since:2026-03-01", "2026-03-01T00:00", ""]);
    assert_eq!(form("until=2026-03-02T09:30").await[1..], ["2026-03-01T00:00", "2026-03-02T09:30"]);
    assert_eq!(form("since=&until=").await, ["ls", "", ""]);
}
