//! Has each record read by its agent's dialect.

mod request;

pub use hooktrail_core::dialects::MAX_RUNS;
use hooktrail_core::dialects::{self, Key, Phase, Reading, name};
use hooktrail_core::wire::{Record, usage_key};
pub use request::Asked;

use crate::base::clock;
use crate::base::text;
use crate::log::{Kind, own_record};

/// The most calls taken out of one event.
const MAX_LISTED_CALLS: usize = 256;
const MAX_INHERITED_BYTES: usize = 1024;

pub fn read(kind: Kind, record: &Record) -> Reading {
    let (dialect, body) = (dialects::of(&record.agent), &record.body);
    let mut reading = match kind {
        Kind::Event => Reading::of_event(dialect, body),
        Kind::HookRun => Reading::of_run(dialect, body),
        Kind::ListedCall => Reading::of_listed_call(dialect, body),
        Kind::Transcript => Reading::of_row(dialect, body),
        Kind::Status => Reading::of_status(dialect, body),
        Kind::Otlp => Reading::of_telemetry(dialect, body),
        Kind::Usage => Reading::of_usage(body),
        _ => Reading::default(),
    };

    let facts = &mut reading.facts;
    if kind == Kind::Dropped {
        facts.code = name(&body["reason"]);
        facts.count = body["count"].as_u64().unwrap_or(0).try_into().unwrap_or(u32::MAX);
    }
    if let Some(usage) = &mut facts.usage {
        let session_id = record.session_id.as_deref().unwrap_or_default();
        usage.thread.get_or_insert_with(|| usage_key(session_id));

        // Telemetry names no request, so one is known by where and when its numbers were logged.
        for request in usage.requests.iter_mut().filter(|_| kind == Kind::Otlp) {
            request.id = usage_key(&format!("{session_id} {} {}", record.time_us, request.id));
        }
    }
    let is_telemetry_of_model = kind == Kind::Otlp && facts.usage.is_some();
    if facts.signal.is_some() || facts.unrecognised || is_telemetry_of_model {
        let version = record.agent_version.as_deref().or_else(|| dialect.version_in_row(body));
        facts.version = version.map(text::name);
    }
    reading
}

/// When it happened, by the sender's clock. A transcript's row is read some time after that.
pub fn time_us(kind: Kind, record: &Record) -> i64 {
    let written = record.body["timestamp"].as_str().filter(|_| kind == Kind::Transcript);
    written.and_then(clock::parse_rfc3339).unwrap_or(record.time_us)
}

/// The calls of a batch that may have had no other event. The shipper has cut the rest down to
/// their ids.
pub fn listed_calls(record: &Record) -> Vec<Record> {
    let event = &record.body;
    if Key::EventName.of(event).as_str().map(Phase::of) != Some(Phase::BatchEnd) {
        return Vec::new();
    }

    let keys = [Key::Folder, Key::Mode, Key::Subagent].into_iter().flat_map(Key::spellings);
    let is_short =
        |key: &&str| event[key].as_str().is_some_and(|text| text.len() < MAX_INHERITED_BYTES);
    let inherited =
        Vec::from_iter(keys.filter(is_short).map(|key| (key.to_owned(), event[key].clone())));

    let calls = Key::Calls.of(event).as_array().into_iter().flatten();
    let calls = calls.filter_map(|call| call.as_object()).filter(|call| call.len() > 2);
    let as_record = |mut call: serde_json::Map<_, _>| {
        call.extend(inherited.clone());
        let agent = text::name(&record.agent);
        Record {
            secrets: record.secrets.clone(),
            gaps: record.gaps,
            repository: record.repository.clone(),
            imported: record.imported,
            ..own_record(Kind::ListedCall, record.time_us, &agent, call.into())
        }
    };
    calls.take(MAX_LISTED_CALLS).cloned().map(as_record).collect()
}
