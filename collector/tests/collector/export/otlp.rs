//! What goes out is read back with OpenTelemetry's own definitions, in Python.

use std::collections::{BTreeMap, HashSet};
use std::io::{Seek, Write};
use std::process::Command;
use std::sync::Arc;

use hooktrail_tests::recordings::Recording;
use hooktrail_tests::{Collector, Database, Engine, Receiver, event, on_both_engines, path};
use opentelemetry_proto::tonic::collector::logs::v1::{
    ExportLogsPartialSuccess, ExportLogsServiceRequest, ExportLogsServiceResponse,
};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::Message;
use serde_json::{Value, json};

use super::{caught_up, failing};
use crate::search::fleet::{self, each};

on_both_engines!(
    a_failure_of_spans_repeats_no_logs_and_a_partial_success_is_a_gap,
    a_turn_is_whole_though_its_records_come_apart_and_out_of_order,
);

fn config(receiver: &Receiver) -> String {
    format!(
        "[[export]]\nname = 'otel'\nkind = 'otlp'\nurl = '{}/otlp'\ndelay = '0s'\n\
         headers = {{ X-Team = 'agents' }}\n",
        receiver.url
    )
}

/// Each log record or span, with its own and its resource's attributes as further fields.
fn decode(signal: &str, request: &[u8]) -> Vec<Value> {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(request).and_then(|()| input.rewind()).unwrap();
    let mut python = Command::new(path("../target/tools/otlp/bin/python"));
    let output = python.arg(path("otlp/decode.py")).arg(signal).stdin(input).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let request: Value = serde_json::from_slice(&output.stdout).unwrap();
    let [resources, scopes, items] = match signal {
        "logs" => ["resourceLogs", "scopeLogs", "logRecords"],
        _ => ["resourceSpans", "scopeSpans", "spans"],
    };
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut all = Vec::new();
    for resource in list(&request[resources]) {
        for mut item in list(&resource[scopes]).iter().flat_map(|scope| list(&scope[items])) {
            for pair in
                [list(&resource["resource"]["attributes"]), list(&item["attributes"])].concat()
            {
                item[pair["key"].as_str().unwrap()] = pair["value"]["stringValue"].clone();
            }
            all.push(item);
        }
    }
    all
}

#[tokio::test]
#[ignore = "needs OpenTelemetry's Python definitions; run tests/run"]
async fn each_turn_is_a_trace_of_its_calls_and_their_hook_runs() {
    let receiver = Receiver::start(|request| {
        let protobuf = request.headers["content-type"] == "application/x-protobuf";
        (if protobuf && request.headers["x-team"] == "agents" { 200 } else { 401 }, Vec::new())
    });
    let collector = Collector::with_config(Engine::Sqlite, &config(&receiver)).await;
    let device = fleet::send(&collector).await;
    let interrupted = [event("Ses-A", "UserPromptSubmit", json!({"prompt": "Again"}))];
    device.send(&[&interrupted[..], &fleet::shell("Ses-A", "second", "ls")].concat()).await;
    caught_up(&collector, "otel").await;
    device.send(&[event("Ses-A", "SessionEnd", json!({}))]).await;
    device.send(&Recording::load("codex-guarded").records()).await;
    let status = caught_up(&collector, "otel").await;

    let logs = decode("logs", &receiver.taken("/otlp/v1/logs"));
    assert!(logs.len() as i64 >= status["sent"].as_i64().unwrap());
    let mut spans = decode("traces", &receiver.taken("/otlp/v1/traces"));
    let nanoseconds = |span: &Value, key: &str| span[key].as_str().unwrap().parse::<u64>().unwrap();
    for span in &spans {
        let length = |key: &str| span[key].as_str().unwrap().len();
        assert_eq!((length("traceId"), length("spanId")), (24, 12), "16 and 8 bytes, in base64");
        assert!(nanoseconds(span, "startTimeUnixNano") <= nanoseconds(span, "endTimeUnixNano"));
    }
    for (agent, provider) in [("codex", "openai"), ("claude-code", "anthropic")] {
        let turn = spans.iter().find(|span| span["name"] == format!("invoke_agent {agent}"));
        assert_eq!(turn.unwrap()["gen_ai.provider.name"], provider);
    }
    spans.retain(|span| span["gen_ai.conversation.id"] == "Ses-A");
    let under = |parent: &Value| -> Vec<Value> {
        let is_child = |it: &&Value| {
            it["parentSpanId"] == parent["spanId"] && it["traceId"] == parent["traceId"]
        };
        spans.iter().filter(is_child).cloned().collect()
    };
    let turns: Vec<_> = spans.iter().filter(|span| span["parentSpanId"].is_null()).collect();
    let calls: Vec<_> =
        turns.iter().map(|turn| each(&under(turn), "gen_ai.tool.call.id")).collect();
    assert_eq!(calls, ["env mcp percent plain rm", "second"]);
    let blocked = spans.iter().find(|span| span["error.type"] == "blocked").unwrap();
    assert_eq!(
        (&blocked["name"], &blocked["host.name"]),
        (&json!("execute_tool Bash"), &json!("laptop-1"))
    );
    assert_eq!(each(&under(blocked), "name"), "hook Prüfung.sh hook guard.sh");

    let log = logs.iter().find(|log| log["spanId"] == blocked["spanId"]).unwrap();
    let body: Value = serde_json::from_str(log["body"]["stringValue"].as_str().unwrap()).unwrap();
    assert_eq!(
        (&log["eventName"], &body["decided_by"]),
        (&json!("hooktrail.tool_call"), &json!("hook"))
    );
}

#[tokio::test]
#[ignore = "needs OpenTelemetry's Python definitions; run tests/run"]
async fn a_turn_goes_on_past_a_stop_that_a_hook_has_blocked() {
    let receiver = Receiver::start(|_| (200, Vec::new()));
    let collector = Collector::with_config(Engine::Sqlite, &config(&receiver)).await;
    let device = collector.device("ana", "laptop").await;
    let prompt = |session| event(session, "UserPromptSubmit", json!({"prompt": "Go"}));
    let stop = |session| event(session, "Stop", json!({}));
    let run = json!({"name": "tests", "hook_event_name": "Stop", "verdict": "block"});
    let block = |session| hooktrail_tests::record("hook-run", "claude-code", session, run.clone());

    device.send(&[prompt("slow"), stop("slow"), block("slow")]).await;
    device.send(&[prompt("left"), stop("left"), block("left")]).await;
    caught_up(&collector, "otel").await;
    let rest = [
        stop("slow"),
        event("left", "SessionEnd", json!({})),
        prompt("quick"),
        stop("quick"),
        stop("quick"),
    ];
    device.send(&rest).await;
    caught_up(&collector, "otel").await;

    let mut turns = decode("traces", &receiver.taken("/otlp/v1/traces"));
    turns.retain(|span| span["gen_ai.operation.name"] == "invoke_agent");
    assert_eq!(each(&turns, "gen_ai.conversation.id"), "left quick slow");
    for (session, last_stop) in [("slow", &rest[0]), ("quick", &rest[4])] {
        let turn = turns.iter().find(|span| span["gen_ai.conversation.id"] == session).unwrap();
        assert_eq!(turn["endTimeUnixNano"], format!("{}000", last_stop["time_us"]), "{session}");
    }
}

async fn a_turn_is_whole_though_its_records_come_apart_and_out_of_order(engine: Engine) {
    let receiver = Receiver::start(|_| (200, Vec::new()));
    let collector = Collector::with_config(engine, &config(&receiver)).await;
    let device = collector.device("ana", "laptop").await;
    let prompt = || event("long", "UserPromptSubmit", json!({"prompt": "Go"}));
    let stop = || event("long", "Stop", json!({}));
    let turns = [[prompt(), stop()], [prompt(), stop()], [prompt(), stop()]];

    for (turn, part) in [(2, 1), (2, 0), (0, 0), (1, 0), (0, 1), (1, 1)] {
        device.send(std::slice::from_ref(&turns[turn][part])).await;
        caught_up(&collector, "otel").await;
    }

    let sent = ExportTraceServiceRequest::decode(receiver.taken("/otlp/v1/traces").as_slice());
    let spans = sent.unwrap().resource_spans.into_iter().flat_map(|resource| resource.scope_spans);
    let spans = spans.flat_map(|scope| scope.spans);
    // A later account of a turn replaces an earlier one.
    let ends: BTreeMap<_, _> =
        spans.map(|span| (span.start_time_unix_nano, span.end_time_unix_nano)).collect();
    let nanoseconds = |event: &Value| event["time_us"].as_u64().unwrap() * 1_000;
    let expected = turns.iter().map(|[prompt, stop]| (nanoseconds(prompt), nanoseconds(stop)));
    assert_eq!(ends, BTreeMap::from_iter(expected));
}

async fn a_failure_of_spans_repeats_no_logs_and_a_partial_success_is_a_gap(engine: Engine) {
    let receiver =
        Receiver::start(|request| (if request.path.ends_with("logs") { 200 } else { 404 }, vec![]));
    let collector = Collector::with_config(engine, &config(&receiver)).await;
    fleet::send(&collector).await;
    failing(&collector, "otel", "set traces = false").await;
    let mut rejected = 2;
    receiver.answer(move |_| {
        let rejected_log_records = std::mem::take(&mut rejected);
        let partial = ExportLogsPartialSuccess { rejected_log_records, ..Default::default() };
        (200, ExportLogsServiceResponse { partial_success: Some(partial) }.encode_to_vec())
    });
    assert_eq!(caught_up(&collector, "otel").await["lost"], 2);
    let logs =
        ExportLogsServiceRequest::decode(receiver.taken("/otlp/v1/logs").as_slice()).unwrap();
    let body = |logs: &opentelemetry_proto::tonic::logs::v1::ResourceLogs| {
        format!("{:?}", logs.scope_logs[0].log_records[0].body)
    };
    let distinct: HashSet<String> = logs.resource_logs.iter().map(body).collect();
    assert_eq!(distinct.len(), logs.resource_logs.len());
}

#[tokio::test]
#[ignore = "needs OpenTelemetry's Python definitions; run tests/run"]
async fn the_collector_traces_itself_as_the_standard_variables_say() {
    let receiver =
        Receiver::start(|it| (if it.headers["x-team"] == "ops" { 200 } else { 401 }, Vec::new()));
    let environment = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url.as_str()),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-team=ops"),
        ("OTEL_RESOURCE_ATTRIBUTES", "deployment.environment.name=test"),
        ("HOOKTRAIL_LOG", "warn"),
    ];
    let database = Arc::new(Database::new(Engine::Sqlite));
    let mut collector = Collector::on(database, "", &environment).await;
    collector.items("events", "confidential").await;
    assert!(collector.terminate().success());
    let spans = decode("traces", &receiver.taken("/v1/traces"));
    let request = spans.iter().find(|span| span["route"] == "/api/v1/events").unwrap();
    assert_eq!(request["service.name"], "hooktrail");
    assert_eq!(request["deployment.environment.name"], "test");
    assert!(!json!(spans).to_string().contains("confidential"));
}
