use hooktrail::base::clock::{self, HOUR_US};
use hooktrail_core::wire;
use hooktrail_tests::{Collector, Device, Engine, event, gzip, on_both_engines};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::browser::Browser;
use super::{logged, printed};

on_both_engines!(
    a_device_shows_its_health_and_a_clone_hides_no_gap,
    merging_and_revoking_hold_at_once
);

fn prompt(session: &str, text: &str) -> Value {
    event(session, "UserPromptSubmit", json!({"prompt": text}))
}

async fn send_numbered(device: &Device, first_seq: u64, count: usize) {
    let id = hex::encode(hooktrail::base::random::bytes::<16>());
    let header = json!({"v": 1, "id": id, "first_seq": first_seq});
    let lines = format!("{header}{}", format!("\n{}", prompt("s", "hello")).repeat(count));
    device.upload(gzip(lines.as_bytes())).send().await.unwrap().error_for_status().unwrap();
}

async fn check_in(device: &Device, report: Value) -> StatusCode {
    let request = device.post(wire::CHECK_IN_PATH);
    let request = request.header(wire::SENT_AT_HEADER, clock::now_us() - HOUR_US);
    request.json(&report).send().await.unwrap().status()
}

async fn a_device_shows_its_health_and_a_clone_hides_no_gap(engine: Engine) {
    let collector = Collector::start(engine).await;
    let (ana, ben) =
        (collector.device("Ána", "<i>lap").await, collector.device("ben", "desk").await);
    ben.send(&["not a record"]).await;
    // 4 and 5 never arrive, nor does 8. A clone sends 0 to 3 again.
    for (first_seq, count) in [(0, 4), (6, 2), (0, 3), (3, 1)] {
        send_numbered(&ana, first_seq, count).await;
    }
    let agents = json!([{"agent": "codex", "version": "0.99.1", "hooks": "untrusted"}]);
    let report = json!({"shim_version": env!("CARGO_PKG_VERSION"), "agents": agents, "backlog_records": 7, "settled_seq": 9});
    assert_eq!(check_in(&ana, report).await, 200);
    collector.settle().await;

    let item = &collector.items("devices", "user:ÁN*").await[0];
    let figures = ["received", "missing", "repeated", "backlog_records"].map(|name| &item[name]);
    assert_eq!(figures, [10, 3, 4, 7]);
    assert_eq!(item["problems"], json!(["hooks", "gaps", "clock", "cloned"]));
    assert_eq!(
        (&item["state"], &item["agents"][0]["version"]),
        (&json!("active"), &json!("0.99.1"))
    );
    for (q, expected) in [
        ("", vec![ben.id, ana.id]),
        ("-problem:gaps", vec![ben.id]),
        ("problem:unparsed DESK", vec![ben.id]),
        ("agent:codex hooks:untrusted version:0.99*", vec![ana.id]),
        ("state:silent", vec![]),
    ] {
        let items = collector.items("devices", q).await;
        assert_eq!(items.iter().map(|it| it["id"].as_i64().unwrap()).collect::<Vec<_>>(), expected);
    }
    let page = async |query: &str| -> Value {
        serde_json::from_str(&collector.text(&format!("/api/v1/devices?limit=1{query}")).await)
            .unwrap()
    };
    let second =
        page(&format!("&cursor={}", page("").await["next_cursor"].as_str().unwrap())).await;
    assert_eq!((&second["items"][0]["id"], &second["next_cursor"]), (&json!(ana.id), &Value::Null));
    for query in ["limit=0", "limit=1001", "cursor=x", "q=tool:Bash", "sort=id"] {
        let request = collector.request(Method::GET, &format!("/api/v1/devices?{query}"));
        let response = request.bearer_auth(&collector.admin_token).send().await.unwrap();
        assert_eq!(response.status(), 400);
        assert!(response.json::<Value>().await.unwrap()["error"].is_string());
    }

    let pages =
        collector.text("/devices").await + &collector.text(&format!("/devices/{}", ana.id)).await;
    assert!(pages.contains("untrusted") && pages.contains("8–8, 4–5") && !pages.contains("<i>"));
}

async fn merging_and_revoking_hold_at_once(engine: Engine) {
    let collector = Collector::start(engine).await;
    let (laptop, build) =
        (collector.device("ana", "lap").await, collector.device("root", "build").await);
    build.send(&[prompt("s", "from the build host")]).await;
    collector.settle().await;
    let token = printed(&collector, "token create --role member --person ana");
    let ana = Browser::sign_in(&collector, &[("token", &token)]).await;
    let admin = Browser::sign_in(&collector, &[("token", &collector.admin_token)]).await;
    printed(&collector, &format!("device accept {}", build.id));
    assert!(!ana.text("/api/v1/events").await.contains("build host"));

    for (from, into, status) in
        [("root@build", "nobody", 400), ("ROOT@build", "ana", 303), ("a.lima", "root@build", 303)]
    {
        let form = [("from", from), ("into", into), ("new_alias", "true")];
        assert_eq!(admin.post("/people/merge", &form).await.status(), status);
    }
    assert!(ana.text("/api/v1/events").await.contains("build host"));
    let theirs = collector.items("devices", "user:a.lima").await;
    assert_eq!((theirs.len(), &theirs[0]["user"]), (2, &json!("ana")));
    assert_eq!(logged(&collector, "people.merged").await.len(), 2);

    assert_eq!(admin.post(&format!("/devices/{}/revoke", build.id), &[]).await.status(), 303);
    assert_eq!([check_in(&build, json!({})).await, check_in(&laptop, json!({})).await], [401, 200]);
    assert_eq!(collector.items("devices", "state:revoked").await[0]["id"], build.id);
    assert_eq!(logged(&collector, "device.revoked").await[0]["actor"], "first admin");
}

#[tokio::test]
async fn a_device_cannot_write_into_the_session_of_another() {
    let collector = Collector::start(Engine::Sqlite).await;
    for user in ["ana", "ben"] {
        collector.device(user, "lap").await.send(&[prompt("same-id", user)]).await;
    }
    collector.settle().await;
    assert_eq!(collector.items("sessions", "session:same-id").await.len(), 2);
    let events = collector.items("events", "user:ana").await;
    assert_eq!((events.len(), &events[0]["payload"]["prompt"]), (1, &json!("ana")));
}

#[tokio::test]
async fn a_device_past_its_allowance_waits_while_others_go_on() {
    let mut collector =
        Collector::with_config(Engine::Sqlite, "limits.device_mib_per_day = 16").await;
    let (noisy, quiet) =
        (collector.device("ana", "lap").await, collector.device("ben", "desk").await);
    // Small on the wire, so it must be the unpacked size that counts.
    let large = [prompt("s", "hello").to_string(), " ".repeat(5 << 20)];
    let mut statuses = Vec::new();
    for _ in 0..3 {
        statuses.push(noisy.upload(noisy.batch(&large)).send().await.unwrap().status());
    }
    assert_eq!(statuses, [200, 200, 429]);
    assert_eq!(check_in(&noisy, json!({})).await, 200);
    quiet.send(&large).await;

    collector.set_config("limits.device_mib_per_day = 'unlimited'");
    collector.terminate();
    collector.restart().await;
    for _ in 0..4 {
        noisy.send(&large).await;
    }
}
