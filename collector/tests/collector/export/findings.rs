//! Findings and their changes of state, through every kind of export.

use hooktrail_tests::{Collector, Engine, Receiver, on_both_engines};
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use prost::Message;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::files::{config, written};
use super::{caught_up, of_type};
use crate::triage::{Analyst, DOWNLOAD, PUSH, call, send};

on_both_engines!(a_finding_goes_out_and_then_each_change_of_its_state_in_order);

async fn a_finding_goes_out_and_then_each_change_of_its_state_in_order(engine: Engine) {
    let folder = TempDir::new().unwrap();
    let splunk = Receiver::start(|_| (200, br#"{"code":0}"#.to_vec()));
    let otlp = Receiver::start(|_| (200, Vec::new()));
    let only = "include = ['findings']\nfilter = 'project:shop'\n";
    let remote = |kind: &str, receiver: &Receiver| {
        let url = &receiver.url;
        format!(
            "[[export]]\nname = '{kind}'\nkind = '{kind}'\nurl = '{url}'\ntoken = 'quiet-otter'\ndelay = '0s'\n{only}"
        )
    };
    let sections = [
        config(&folder, "facts", &format!("{only}content = false")),
        config(&folder, "ocsf", &format!("{only}format = 'ocsf'")),
        remote("splunk", &splunk),
        remote("otlp", &otlp),
    ];
    let collector = Collector::with_config(engine, &sections.concat()).await;
    let (sam, device) = (Analyst::new(&collector), collector.device("ana", "laptop").await);
    send(&collector, &device, &[call("a", "shop", DOWNLOAD), call("b", "docs", PUSH)]).await;

    let problems = collector.items("problems", "").await;
    let all = Vec::from_iter(problems.iter().map(|problem| &problem["id"]));
    let finding = collector.items("findings", "session:a").await.remove(0);
    let acknowledge = format!("/api/v1/findings/{}/acknowledge", finding["id"]);
    assert_eq!(sam.post(&acknowledge, json!({})).await, 204);
    sam.does("resolve-false", &all).await;
    sam.does("undo", &all).await;

    let column = |items: &[Value], pointer: &str| {
        Value::from_iter(
            items.iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()),
        )
    };
    let facts = of_type(&written(&collector, &folder, "facts").await, "finding");
    let states = json!(["open", "acknowledged", "resolved", "acknowledged"]);
    assert_eq!(column(&facts, "/state"), states);
    assert_eq!(column(&facts, "/resolution"), json!([null, null, "false-positive", null]));
    assert_eq!(column(&facts, "/changed_by"), json!([null, "sam", "sam", "sam"]));
    assert!(facts.iter().all(|item| item["summary"].is_null() && item["cut"] == true));
    assert!(facts.is_sorted_by_key(|item| item["revision"].as_i64()));

    let mut ocsf = written(&collector, &folder, "ocsf").await;
    ocsf.retain(|event| event["class_uid"] == 2004);
    assert_eq!(column(&ocsf, "/type_uid"), json!([200_401, 200_402, 200_403, 200_402]));
    assert_eq!(column(&ocsf, "/status_id"), json!([1, 2, 4, 2]));
    assert_eq!(column(&ocsf, "/verdict_id"), json!([null, null, 1, null]));
    assert_eq!(ocsf[0]["finding_info"]["uid"], ocsf[2]["finding_info"]["uid"]);
    for (pointer, expected) in [
        ("/category_uid", json!(2)),
        ("/severity_id", json!(4)),
        ("/finding_info/analytic/uid", finding["rule"].clone()),
        ("/evidences/0/data/summary", json!(DOWNLOAD)),
        ("/device/hostname", json!("laptop")),
        ("/unmapped/rule_author", json!("Hooktrail")),
    ] {
        assert_eq!(ocsf[0].pointer(pointer), Some(&expected), "{pointer}");
    }
    let attacks = ocsf[0]["finding_info"]["attacks"].to_string();
    assert!(attacks.contains(r#""uid":"T1"#) && attacks.contains(r#""uid":"TA0"#), "{attacks}");

    caught_up(&collector, "splunk").await;
    let events = splunk.taken("/services/collector/event");
    let events = serde_json::Deserializer::from_slice(&events).into_iter::<Value>();
    let mut events = Vec::from_iter(events.map(Result::unwrap));
    events.retain(|event| event["sourcetype"] == "hooktrail:finding");
    assert_eq!(column(&events, "/event/state"), states);

    caught_up(&collector, "otlp").await;
    let logs = ExportLogsServiceRequest::decode(otlp.taken("/v1/logs").as_slice()).unwrap();
    let scopes = logs.resource_logs.iter().flat_map(|resource| &resource.scope_logs);
    let logs = scopes.flat_map(|scope| &scope.log_records);
    assert_eq!(logs.filter(|log| log.event_name == "hooktrail.finding").count(), 4);
}
