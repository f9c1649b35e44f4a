//! OTLP over HTTP, in protobuf.
//!
//! Each piece is a whole export request with one item. Put end to end, such messages read as one
//! request with all their items.

use opentelemetry_proto::tonic::collector::logs::v1::{
    ExportLogsServiceRequest, ExportLogsServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value};
use opentelemetry_proto::tonic::logs::v1::{LogRecord, ResourceLogs, ScopeLogs, SeverityNumber};
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;
use serde_json::{Value, json};

use super::endpoint::Poster;
use super::{Answer, Failure, Signal, spans};
use crate::base::{clock, text};
use crate::export::entry::{Body, Entry};
use crate::export::settings::Endpoint;
use crate::export::turns::Turns;
use crate::query::Origin;

const LOGS_PATH: &str = "/v1/logs";
const TRACES_PATH: &str = "/v1/traces";
/// Receivers index attributes, and cut or refuse long ones. A log's body has the whole text.
const MAX_ATTRIBUTE_BYTES: usize = 2_000;

pub(super) struct Otlp {
    poster: Poster,
    pub traces: bool,
}

impl Otlp {
    pub fn new(endpoint: Endpoint, traces: bool) -> Self {
        Self { poster: Poster::new(endpoint, &[LOGS_PATH, TRACES_PATH]), traces }
    }

    pub fn log(&self, entry: &Entry, json: String, turns: &Turns) -> Vec<u8> {
        let (severity, severity_text) = match entry.body.needs_attention() {
            true => (SeverityNumber::Warn, "WARN"),
            false => (SeverityNumber::Info, "INFO"),
        };
        let place = spans::Place::of(&entry.body, turns).filter(|_| self.traces);
        let place = place.unwrap_or_default();
        let mut attributes = describe(&entry.body);
        attributes.extend(self::attributes(json!({"log.record.uid": entry.uid})));
        let record = LogRecord {
            time_unix_nano: nanoseconds(entry.body.time_us()),
            observed_time_unix_nano: nanoseconds(clock::now_us()),
            severity_number: severity.into(),
            severity_text: severity_text.to_owned(),
            event_name: format!("hooktrail.{}", entry.kind),
            body: Some(AnyValue { value: Some(any_value::Value::StringValue(json)) }),
            attributes,
            trace_id: place.trace_id,
            span_id: place.span_id,
            ..LogRecord::default()
        };
        let logs = ScopeLogs { scope: scope(), log_records: vec![record], ..ScopeLogs::default() };
        let resource = resource(entry.body.origin());
        let logs = ResourceLogs { resource, scope_logs: vec![logs], ..ResourceLogs::default() };
        ExportLogsServiceRequest { resource_logs: vec![logs] }.encode_to_vec()
    }

    /// The protocol has a client drop its data after most errors. Here it waits, because a wrong
    /// token or a receiver's fault must not cost the evidence.
    pub async fn send(&self, signal: Signal, body: Vec<u8>) -> Result<Answer, Failure> {
        let path = if signal == Signal::Logs { LOGS_PATH } else { TRACES_PATH };
        let mut reply = self.poster.post(path, "application/x-protobuf", body).await?;
        let answered = format!("the receiver answered {} at {path}", reply.status);
        match reply.status.as_u16() {
            200..=299 => {
                let body = reply.read_body().await?;
                // The answers to logs and to spans have the same shape.
                let answer = ExportLogsServiceResponse::decode(body.as_slice());
                let partial = match answer {
                    Ok(answer) => answer.partial_success,
                    Err(_) if serde_json::from_slice::<Value>(&body).is_ok() => None,
                    Err(_) => return Err(reply.failure(format!("{answered}, but not in OTLP"))),
                };
                let rejected = partial.map_or(0, |partial| partial.rejected_log_records);
                Ok(Answer::Taken { but_for: rejected.clamp(0, u32::MAX.into()) })
            }
            400 | 413 => Ok(Answer::Refused(answered)),
            404 if signal == Signal::Traces => {
                Err(reply.failure(format!("{answered}; if it takes only logs, set traces = false")))
            }
            _ => Err(reply.failure(answered)),
        }
    }
}

pub(super) fn nanoseconds(time_us: i64) -> u64 {
    time_us.max(0) as u64 * 1_000
}

pub(super) fn scope() -> Option<InstrumentationScope> {
    let (name, version) = ("hooktrail".to_owned(), env!("CARGO_PKG_VERSION").to_owned());
    Some(InstrumentationScope { name, version, ..InstrumentationScope::default() })
}

pub(super) fn resource(origin: Option<&Origin>) -> Option<Resource> {
    let attributes = attributes(json!({
        "service.name": origin.and_then(|origin| origin.agent.as_deref()).unwrap_or("hooktrail"),
        "host.name": origin.and_then(|origin| origin.host.as_ref()),
    }));
    Some(Resource { attributes, ..Resource::default() })
}

pub(super) fn describe_origin(origin: &Origin) -> Vec<KeyValue> {
    attributes(json!({
        "user.name": origin.user,
        "gen_ai.agent.name": origin.agent,
        "gen_ai.conversation.id": origin.session_id,
        "hooktrail.project": origin.project,
    }))
}

/// The attributes that an item's log record and its span share.
pub(super) fn describe(body: &Body) -> Vec<KeyValue> {
    let own = match body {
        Body::Call(call) => json!({
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call.tool.as_deref().unwrap_or("unknown"),
            "gen_ai.tool.call.id": call.tool_use_id,
            "hooktrail.summary": call.summary,
            "hooktrail.outcome": call.outcome,
            "hooktrail.decided_by": call.decided_by,
            "hooktrail.reason": call.reason,
            "hooktrail.hook": call.hook,
            "hooktrail.rewritten": call.rewritten,
            "hooktrail.failed_open": call.failed_open,
            "hooktrail.exit_code": call.exit_code,
            "hooktrail.subagent": call.subagent,
            "hooktrail.verified": call.verified,
        }),
        Body::Run(run) => json!({
            "gen_ai.tool.name": run.tool,
            "gen_ai.tool.call.id": run.tool_use_id,
            "hooktrail.hook": run.hook,
            "hooktrail.event": run.event,
            "hooktrail.verdict": run.verdict,
            "hooktrail.reason": run.reason,
            "hooktrail.failed_open": run.failed_open,
            "hooktrail.exit_code": run.exit_code,
            "hooktrail.verified": run.verified,
        }),
        Body::Event(event) => json!({
            "gen_ai.tool.name": event.tool,
            "gen_ai.tool.call.id": event.tool_use_id,
            "hooktrail.event": event.event,
            "hooktrail.verified": event.verified,
        }),
        Body::Record(record) => {
            json!({"hooktrail.kind": record.kind, "hooktrail.event": record.event})
        }
        Body::Finding(entry) => {
            let finding = &entry.change.finding;
            json!({
                "gen_ai.tool.name": finding.context.tool,
                "gen_ai.tool.call.id": finding.context.tool_use_id,
                "hooktrail.finding.id": finding.id,
                "hooktrail.finding.rule": finding.rule,
                "hooktrail.finding.kind": finding.kind,
                "hooktrail.finding.severity": finding.severity,
                "hooktrail.finding.state": finding.state,
                "hooktrail.finding.resolution": finding.resolution,
                "hooktrail.problem.id": finding.problem_id,
            })
        }
        Body::Gap(_) => Value::Null,
    };
    body.origin().map(describe_origin).into_iter().flatten().chain(attributes(own)).collect()
}

/// From an object of strings, integers and booleans. Nulls are left out.
pub(super) fn attributes(object: Value) -> Vec<KeyValue> {
    let Value::Object(fields) = object else { return Vec::new() };
    let attribute = |(key, value)| {
        let value = match value {
            Value::String(it) => {
                any_value::Value::StringValue(text::shorten(&it, MAX_ATTRIBUTE_BYTES))
            }
            Value::Bool(it) => any_value::Value::BoolValue(it),
            other => any_value::Value::IntValue(other.as_i64()?),
        };
        Some(KeyValue { key, value: Some(AnyValue { value: Some(value) }), ..KeyValue::default() })
    };
    fields.into_iter().filter_map(attribute).collect()
}
