use hooktrail::base::clock;
use hooktrail::identity::tokens::NewToken;
use hooktrail::identity::{Role, people};
use hooktrail::{sql, views};
use hooktrail_tests::recordings::Recording;
use hooktrail_tests::{Collector, Engine, event, on_both_engines};
use reqwest::Method;
use serde_json::{Value, json};

use super::fleet::{self, each};

on_both_engines!(
    items_say_what_happened_and_how_we_know,
    paging_sees_each_item_once_while_more_arrive,
    a_member_sees_only_their_own,
);

async fn get(collector: &Collector, token: &str, path: &str) -> (u16, Value) {
    let request = collector.request(Method::GET, &format!("/api/v1/{path}")).bearer_auth(token);
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}

async fn items_say_what_happened_and_how_we_know(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = fleet::send(&collector).await;
    let recording = Recording::load("claude-guarded");
    device.send(&recording.records()).await;
    let sessionless = json!({"kind": "event", "time_us": 1, "body": {"hook_event_name": "Odd"}});
    device.send(&[sessionless]).await;
    let hook = collector.request(Method::POST, "/api/v1/hooks/claude-code");
    let body = json!({"session_id": "shared", "hook_event_name": "Stop"});
    hook.bearer_auth(collector.token("ingest")).json(&body).send().await.unwrap();
    collector.settle().await;

    let events = collector.items("events", &format!("session:{}", recording.session_id)).await;
    let sent = recording.events.iter().rev().map(|event| &event["body"]);
    assert!(events.iter().map(|event| &event["payload"]).eq(sent));
    assert!(clock::parse_rfc3339(events[0]["time"].as_str().unwrap()).is_some());
    assert_eq!((&events[0]["user"], &events[0]["host"]), (&json!("ana"), &json!("laptop-1")));

    let call = collector.items("tool-calls", "call:rm").await.remove(0);
    let expected = json!({"session_id": "Ses-A", "tool": "Bash", "summary": "rm -rf /srv",
        "outcome": "blocked", "decided_by": "hook", "reason": "Zu GEFÄHRLICH", "hook": "guard.sh",
        "rewritten": false, "evidence": ["event", "wrap"], "verified": true, "expired": false});
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&call[key], value));
    let by_id = format!("tool-calls/{}", call["id"]);
    assert_eq!(get(&collector, &collector.admin_token, &by_id).await, (200, call));
    let run = collector.items("hook-runs", "hook:prüf*").await.remove(0);
    assert_eq!((&run["duration_ms"], &run["tool_use_id"]), (&json!(900.5), &json!("rm")));

    assert_eq!(each(&collector.items("events", "event:odd").await, "session_id"), "null");
    assert_eq!(collector.items("sessions", "").await.len(), 4);
    let unverified = collector.items("events", "is:unverified").await;
    assert_eq!((unverified.len(), &unverified[0]["verified"]), (1, &json!(false)));

    let remove = sql!(
        "DELETE FROM contents WHERE record_id IN (SELECT id FROM records WHERE tool = 'Bash')"
    );
    collector.store.write_each().await.unwrap().run(remove).await.unwrap();
    views::rebuild::run(&collector.store, hooktrail::app::SCHEMA, drop).await.unwrap();
    for (list, text) in [("events", "payload"), ("tool-calls", "summary")] {
        let item = collector.items(list, "call:rm").await.remove(0);
        assert_eq!((&item[text], &item["expired"]), (&Value::Null, &json!(true)));
    }
}

async fn paging_sees_each_item_once_while_more_arrive(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = fleet::send(&collector).await;
    let mut same_moment: Vec<Value> =
        (0..5).flat_map(|index| fleet::shell(&format!("s{index}"), "c", "ls")).collect();
    same_moment.iter_mut().for_each(|record| record["time_us"] = 1_700_000_000_000_000_i64.into());
    device.send(&same_moment).await;
    for list in ["tool-calls", "events", "hook-runs", "sessions"] {
        collector.settle().await;
        let ids = |items: &[Value]| items.iter().map(|it| it["id"].clone()).collect::<Vec<_>>();
        let expected = ids(&collector.items(list, "").await);
        let (mut seen, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(after) = cursor {
            let path = format!("{list}?limit=3&cursor={after}");
            let page = get(&collector, &collector.admin_token, &path).await.1;
            seen.extend(ids(page["items"].as_array().unwrap()));
            cursor = page["next_cursor"].as_str().map(str::to_owned);
            let fields = json!({"tool_use_id": format!("{list}{}", seen.len()), "tool_name": "Ls"});
            device.send(&[event("s0", "PreToolUse", fields)]).await;
        }
        assert_eq!(seen, expected, "{list}");
    }
}

async fn a_member_sees_only_their_own(engine: Engine) {
    let collector = Collector::start(engine).await;
    fleet::send(&collector).await;
    let mut db = collector.store.write().await.unwrap();
    let person_id = people::find(&mut db, "émile").await.unwrap();
    let token = NewToken { person_id, ..NewToken::new(Role::Member, "émile") };
    let token = token.create(&mut db, "test").await.unwrap();
    db.commit().await.unwrap();
    for (list, users) in
        [("events", "Émile"), ("tool-calls", "Émile"), ("hook-runs", ""), ("sessions", "Émile")]
    {
        let page = get(&collector, &token, &format!("{list}?q=user:ana+OR+-user:ana")).await.1;
        assert_eq!(each(page["items"].as_array().unwrap(), "user"), users);
        let anas = collector.items(list, "user:ana").await.remove(0);
        assert_eq!(get(&collector, &token, &format!("{list}/{}", anas["id"])).await.0, 404);
    }
    assert_eq!(get(&collector, &token, "records").await.0, 403);
}

#[tokio::test]
async fn a_bad_parameter_is_refused_by_name() {
    let collector = Collector::start(Engine::Sqlite).await;
    for (query, cause) in [
        ("limit=0", "limit: expected a whole number from 1 to 1000"),
        ("limit=1001", "limit:"),
        ("limit=many", "limit:"),
        ("cursor=12", "cursor:"),
        ("format=xml", "format:"),
        ("filter=tool:Bash", "filter: this route takes only q"),
        ("q=a&q=b", "q: it is given twice"),
        ("q=a+tol:Bash", "unknown field \"tol\"; did you mean \"tool\"?"),
        ("q=kind:otlp", "search the records"),
    ] {
        let path = format!("events?{query}");
        let (status, body) = get(&collector, &collector.admin_token, &path).await;
        assert!(
            status == 400 && body["error"].as_str().unwrap().contains(cause),
            "{query}: {body}"
        );
    }
}
