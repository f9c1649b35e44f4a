//! A trace for each turn: its calls under it, and each call's hook runs under the call.
//!
//! Ids are digests, so spans that go out in different requests, or from different collectors, meet
//! in one trace.

use hooktrail_core::dialects;
use hooktrail_core::words::Verdict;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span, Status};
use prost::Message;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::otlp::{attributes, describe, describe_origin, nanoseconds, resource, scope};
use crate::export::entry::Body;
use crate::export::turns::{Turn, Turns};
use crate::export::window::Window;
use crate::query::Origin;
use crate::views::Outcome;

#[derive(Default)]
pub(super) struct Place {
    pub trace_id: Vec<u8>,
    pub span_id: Vec<u8>,
    parent_span_id: Vec<u8>,
}

impl Place {
    /// The turn's own span. What comes before any prompt has a trace, but no span above it.
    fn of_turn(origin: &Origin, started_us: Option<i64>) -> Self {
        let turn = json!([origin.agent, origin.session_id, origin.session_key, started_us]);
        let trace_id = Sha256::digest(turn.to_string())[..16].to_vec();
        let span_id = started_us.map_or(Vec::new(), |_| trace_id[..8].to_vec());
        Self { trace_id, span_id, parent_span_id: Vec::new() }
    }

    /// For a record, which is no span, the place of its turn.
    pub fn of(body: &Body, turns: &Turns) -> Option<Self> {
        let origin = body.origin().filter(|origin| origin.session_key.is_some())?;
        let turn = Self::of_turn(origin, turns.start_of(body));
        Some(match body {
            Body::Call(call) => turn.child("call", call.subject),
            Body::Run(run) if run.call_id.is_some() => {
                turn.child("call", run.subject).child("run", run.id)
            }
            Body::Run(run) => turn.child("run", run.id),
            _ => turn,
        })
    }

    fn child(self, kind: &str, id: i64) -> Self {
        let digest = Sha256::new().chain_update(&self.trace_id).chain_update(format!("{kind}{id}"));
        let span_id = digest.finalize()[..8].to_vec();
        Self { trace_id: self.trace_id, span_id, parent_span_id: self.span_id }
    }

    fn span(self, name: String, started_us: i64, ended_us: i64) -> Span {
        Span {
            trace_id: self.trace_id,
            span_id: self.span_id,
            parent_span_id: self.parent_span_id,
            name,
            kind: SpanKind::Internal.into(),
            start_time_unix_nano: nanoseconds(started_us),
            end_time_unix_nano: nanoseconds(ended_us),
            ..Span::default()
        }
    }
}

/// Each span of the window as a request of its own, with a name that tells it from the others.
pub(super) fn of(window: &Window) -> impl Iterator<Item = (String, Vec<u8>)> {
    let items = window.entries.iter().filter_map(|entry| {
        let span = of_item(&entry.body, &window.turns)?;
        Some((entry.uid.clone(), request(entry.body.origin()?, span)))
    });
    items.chain(window.turns.finished.iter().map(|turn| {
        let uid = format!("turn:{}:{}", turn.session.id, turn.started_us);
        (uid, request(&turn.session.origin, of_turn(turn)))
    }))
}

fn of_item(body: &Body, turns: &Turns) -> Option<Span> {
    let started_us = body.time_us();
    let after = |duration_us: Option<i64>| started_us + duration_us.unwrap_or(0);
    let (name, ended_us, error) = match body {
        Body::Call(call) => (
            format!("execute_tool {}", call.tool.as_deref().unwrap_or("unknown")),
            call.ended_us.unwrap_or(after(call.duration_us)),
            matches!(call.outcome, Outcome::Failed | Outcome::Blocked)
                .then(|| call.outcome.as_str()),
        ),
        Body::Run(run) => (
            format!("hook {}", run.hook.as_deref().unwrap_or(&run.event)),
            after(run.duration_us),
            matches!(run.verdict, Verdict::Error | Verdict::Timeout).then(|| run.verdict.as_str()),
        ),
        _ => return None,
    };
    let mut span = Place::of(body, turns)?.span(name, started_us, ended_us);
    span.attributes = [describe(body), attributes(json!({"error.type": error}))].concat();
    span.status = error.map(|it| Status { code: StatusCode::Error.into(), message: it.to_owned() });
    Some(span)
}

fn of_turn(turn: &Turn) -> Span {
    let origin = &turn.session.origin;
    let agent = origin.agent.as_deref().unwrap_or(dialects::UNKNOWN);
    let name = format!("invoke_agent {agent}");
    let place = Place::of_turn(origin, Some(turn.started_us));
    let own = attributes(json!({
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.provider.name": dialects::of(agent).provider(),
        "gen_ai.request.model": turn.session.model,
        "hooktrail.ended_by": turn.ending,
    }));
    let attributes = [describe_origin(origin), own].concat();
    Span { attributes, ..place.span(name, turn.started_us, turn.ended_us) }
}

fn request(origin: &Origin, span: Span) -> Vec<u8> {
    let spans = ScopeSpans { scope: scope(), spans: vec![span], ..ScopeSpans::default() };
    let resource = resource(Some(origin));
    let spans = ResourceSpans { resource, scope_spans: vec![spans], ..ResourceSpans::default() };
    ExportTraceServiceRequest { resource_spans: vec![spans] }.encode_to_vec()
}
