//! Which log records are kept, and what of them.

use hooktrail_core::capture::Capture;
use hooktrail_core::dialects::{self, name};
use hooktrail_core::wire::Record;
use serde_json::Value;

use super::decode::Log;
use crate::base::{clock, text};
use crate::log::Kind;

/// The record's body has the shape of a hook event, so that the capture policy applies to it.
pub(super) fn keep(log: &Log, capture: &Capture) -> Option<Record> {
    let get = |key: &str| log.attributes.get(key);
    let mut dialects = dialects::ALL.iter().copied();
    let (dialect, telemetry) =
        dialects.find_map(|dialect| Some((dialect, dialect.select_telemetry(&log.attributes)?)))?;

    let mut call = telemetry.call;
    call.shift_insert(0, "hook_event_name".to_owned(), telemetry.phase.name_in(dialect).into());
    let captured = capture.event(call.into());
    let (secrets, gaps) = (captured.secrets().clone(), Some(captured.gaps()));
    let (mut body, redactions) = captured.into_parts();

    let fields = body.as_object_mut()?;
    fields.shift_remove("hook_event_name");
    fields.insert("otlp_event".to_owned(), telemetry.event.into());
    for (key, code) in telemetry.codes.iter().filter_map(|key| Some((*key, get(key)?))) {
        let kept = match code {
            Value::String(code) if is_code(code) => text::name(&capture.text(code)).into(),
            Value::Number(_) | Value::Bool(_) => code.clone(),
            _ => continue,
        };
        fields.insert(key.to_owned(), kept);
    }

    let stated_us = get("event.timestamp").and_then(Value::as_str).and_then(clock::parse_rfc3339);
    let time_us = stated_us.or(log.time_us).unwrap_or_else(clock::now_us);
    Some(Record {
        agent_version: log.resource.get("service.version").and_then(name),
        session_id: telemetry.session_id.and_then(name),
        redactions,
        secrets,
        gaps,
        ..crate::log::own_record(Kind::Otlp, time_us, dialect.name(), body)
    })
}

/// Codes are kept at every level, so a sentence in their place is not.
fn is_code(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-:.|*".contains(&byte))
}

/// The user and host that the sender says it has.
pub(super) fn claims(log: &Log) -> (Option<String>, Option<String>) {
    let get = |key: &str| log.attributes.get(key).or(log.resource.get(key)).and_then(name);
    (get("user.email").or_else(|| get("user.name")), get("host.name"))
}
