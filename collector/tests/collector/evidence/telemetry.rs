//! OTLP and HTTP hooks, which come under a shared token.

use hooktrail_tests::answers::{self, assert_calls, call};
use hooktrail_tests::recordings::Recording;
use hooktrail_tests::{Collector, Engine, event, gzip, on_both_engines};
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use prost::Message;
use reqwest::{Method, Response, StatusCode};
use serde_json::{Value, json};

on_both_engines!(telemetry_joins_the_session_that_a_device_reports_later);

async fn export(collector: &Collector, token: &str, media_type: &str, body: &[u8]) -> Response {
    let request = collector.request(Method::POST, "/v1/logs").bearer_auth(token);
    let request = request.header("content-type", media_type).header("content-encoding", "gzip");
    request.body(gzip(body)).send().await.unwrap()
}

async fn export_all(collector: &Collector, token: &str, recording: &Recording) {
    for request in &recording.telemetry {
        let response =
            export(collector, token, "application/json", request.to_string().as_bytes()).await;
        assert_eq!(
            (response.status(), response.text().await.unwrap()),
            (StatusCode::OK, "{}".into())
        );
    }
    collector.settle().await;
}

async fn telemetry_joins_the_session_that_a_device_reports_later(engine: Engine) {
    let collector = Collector::start(engine).await;
    let token = collector.token("ingest");
    let recording = Recording::load("claude-guarded");
    export_all(&collector, &token, &recording).await;
    export_all(&collector, &token, &recording).await;
    assert_eq!(collector.items("tool-calls", "is:unverified").await.len(), 17);
    assert_eq!(collector.items("tool-calls", "outcome:blocked").await.len(), 6);
    collector.assert_counter("hooktrail_hook_wait_seconds_count", &[], 53.0).await;
    assert_eq!(collector.metric("hooktrail_otlp_ignored_records_total", &[]).await, 98.0);

    collector.device("ana", "laptop").await.send(&recording.records()).await;
    collector.settle().await;
    let calls = collector.items("tool-calls", "user:ana -is:unverified").await;
    assert_calls(&calls, answers::CLAUDE_GUARDED);
    assert_eq!(call(&calls, "case-plain")["evidence"], json!(["event", "transcript", "otlp"]));
    assert_eq!(collector.items("sessions", "").await.len(), 1);
}

#[tokio::test]
async fn codex_telemetry_alone_gives_exit_codes_and_refusals() {
    let collector = Collector::start(Engine::Sqlite).await;
    export_all(&collector, &collector.token("ingest"), &Recording::load("codex-code-mode")).await;
    let calls = collector.items("tool-calls", "").await;
    assert_eq!(calls.len(), 8, "a call that a hook blocked has no record, and a script is no call");
    let answer = |summary| ["outcome", "decided_by"].map(|key| call(&calls, summary)[key].clone());
    assert_eq!(answer("case-plain"), ["succeeded", "rule"]);
    assert_eq!(answer("case-tool-fails"), ["failed", "rule"]);
    assert_eq!(answer("case-rule-deny"), ["blocked", "rule"]);
    assert_eq!(answer("notes.txt"), ["succeeded", "rule"]);
}

#[tokio::test]
async fn an_export_is_answered_in_its_own_encoding() {
    const PROTOBUF: &str = "application/x-protobuf";
    let collector = Collector::start(Engine::Sqlite).await;
    let token = collector.token("ingest");
    for request in Recording::load("claude-interactive").telemetry {
        let request: ExportLogsServiceRequest = serde_json::from_value(request).unwrap();
        let response = export(&collector, &token, PROTOBUF, &request.encode_to_vec()).await;
        assert_eq!(response.headers()["content-type"], PROTOBUF);
        assert_eq!((response.status(), response.content_length()), (StatusCode::OK, Some(0)));
    }
    collector.settle().await;
    assert_eq!(collector.items("tool-calls", "decider:user").await.len(), 2);

    for (media_type, body, status) in [
        (PROTOBUF, &b"\xff\xff"[..], 400),
        (PROTOBUF, b"", 200),
        ("application/json", br#"{"resourceLogs": 1}"#, 400),
        ("application/json", b"{}", 200),
    ] {
        let response = export(&collector, &token, media_type, body).await;
        assert_eq!(response.status(), status);
        assert_eq!(response.headers()["content-type"], media_type);
        let named = response.text().await.unwrap().contains("not an OTLP logs request");
        assert_eq!(named, status == 400);
    }
    assert_eq!(export(&collector, &token, "text/plain", b"").await.status(), 415);
    let refused = export(&collector, "guess", PROTOBUF, b"").await;
    assert_eq!(refused.status(), 401);
    assert_eq!(refused.headers()["content-type"], PROTOBUF);
}

#[tokio::test]
async fn nobody_else_can_change_what_a_device_reported() {
    let collector = Collector::start(Engine::Sqlite).await;
    let token = collector.token("ingest");
    let tried = |command| json!({"tool_name": "Bash", "tool_use_id": "t1", "tool_input": {"command": command}});
    let own = [
        event("s", "PreToolUse", tried("rm -rf /")),
        event("s", "PermissionDenied", tried("rm -rf /")),
    ];
    collector.device("ana", "laptop").await.send(&own).await;

    let forged = event("s", "PostToolUse", tried("ls"));
    let request = collector.request(Method::POST, "/api/v1/hooks/claude-code").bearer_auth(&token);
    let answer: Value = request.json(&forged["body"]).send().await.unwrap().json().await.unwrap();
    assert_eq!(answer, json!({}));
    collector.device("ben", "desktop").await.send(&[forged]).await;
    collector.settle().await;

    let calls = collector.items("tool-calls", "user:ana").await;
    assert_calls(&calls, &[("rm -rf /", "blocked", "classifier", None)]);
    assert_calls(
        &collector.items("tool-calls", "user:ben").await,
        &[("ls", "succeeded", "unknown", None)],
    );
}

#[tokio::test]
async fn at_facts_no_text_is_stored_from_telemetry_http_hooks_or_broken_lines() {
    let collector = Collector::with_config(Engine::Sqlite, "[capture]\nlevel = 'facts'").await;
    let token = collector.token("ingest");
    let words = "the plumtree memo";
    let text = |key: &str, text: &str| json!({"key": key, "value": {"stringValue": text}});
    let attributes = [
        text("event.name", "tool_result"),
        text("tool_input", r#"{"plumtree": 1}"#),
        text("error_type", words),
        json!({"key": "source", "value": {"arrayValue": {"values": [{"stringValue": words}]}}}),
    ];
    let logs =
        json!({"resourceLogs": [{"scopeLogs": [{"logRecords": [{"attributes": attributes}]}]}]});
    export(&collector, &token, "application/json", logs.to_string().as_bytes()).await;
    let hook = collector.request(Method::POST, "/api/v1/hooks/codex").bearer_auth(&token);
    let body = json!({"hook_event_name": "Stop", "plumtree": 1, "novel": {"name": words}});
    hook.json(&body).send().await.unwrap();
    collector.device("ana", "laptop").await.send(&[words]).await;
    collector.settle().await;

    let records = collector.items("records", "").await;
    for kind in ["otlp", "event", "malformed"] {
        let record = records.iter().find(|record| record["kind"] == kind).expect(kind).to_string();
        assert!(record.contains("[withheld") && !record.contains("plumtree"), "{record}");
    }
}
