//! A shipper's batch. It is acknowledged only after a durable commit, and a resend is harmless.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use hooktrail_core::capture::Level;
use hooktrail_core::redact::marker::{Marker, Why};
use hooktrail_core::wire::{self, Acknowledgement, BatchHeader, Record, RecordKind};
use serde_json::json;

use super::Ingest;
use super::intake::Intake;
use super::policy::InForce;
use crate::base::clock::{self, MINUTE_US};
use crate::base::ids::TokenId;
use crate::base::text;
use crate::identity::Caller;
use crate::log::{Kind, NewBatch};
use crate::sql;
use crate::web::WebError;
use std::sync::Arc;

/// A slow upload looks like a slow clock, so a smaller difference than this is left alone.
const CLOCK_TOLERANCE_US: i64 = 3 * MINUTE_US;
/// Far more than a device will ever count to, and far less than would overflow a sum.
const MAX_SEQ: u64 = 1 << 48;
const MAX_EXCERPT_BYTES: usize = 16 << 10;
/// With the calls that PostToolBatch events list, a batch may grow to this many records.
const MAX_STORED_RECORDS: usize = 20 * wire::MAX_BATCH_RECORDS;

pub(super) async fn receive(
    State(ingest): State<Arc<Ingest>>,
    caller: Caller,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, WebError> {
    let clock_offset_us = clock_correction(super::clock_offset_us(&headers));
    let token_id = caller.token_id;
    let mut ticket = ingest.admission.admit(&caller)?;
    let upload = ticket.read(&headers, body, wire::MAX_BATCH_BYTES).await?;
    let in_force = ingest.policies.in_force().await?;
    let parsing = ingest.admission.compute(move || {
        let bytes = upload.unpack()?;
        let (header, key) = parse_header(lines(&bytes).next().unwrap_or_default())?;
        let batch = NewBatch::new(caller.sender(), key.clone());
        let parsed = parse(&bytes, &header, batch, clock_offset_us, &in_force);
        Ok((header.id, key, parsed))
    });
    let (id, key, parsed) = parsing.await?;

    // Only this refusal names the batch. Any earlier one may be the fault of the way here.
    let (intake, acknowledgement) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return Ok(error.for_device(Some(id), None)),
    };
    let duplicate = if intake.batch.is_empty() {
        is_stored(&ingest, token_id, key).await?
    } else {
        !intake.commit(&ingest, ticket).await?
    };
    Ok(Json(Acknowledgement { duplicate, ..acknowledgement }).into_response())
}

async fn is_stored(ingest: &Ingest, token_id: TokenId, key: Vec<u8>) -> sqlx::Result<bool> {
    let query =
        sql!("SELECT COUNT(*) FROM batches WHERE token_id = ? AND batch_key = ?", token_id, key);
    let count: i64 = ingest.store.read().await?.value(query).await?;
    Ok(count > 0)
}

/// In whole minutes, so that the network's jitter cannot reorder the records of two batches.
fn clock_correction(offset_us: i64) -> i64 {
    if offset_us.saturating_abs() < CLOCK_TOLERANCE_US {
        return 0;
    }
    offset_us.saturating_add(MINUTE_US / 2).div_euclid(MINUTE_US).saturating_mul(MINUTE_US)
}

fn parse(
    bytes: &[u8],
    header: &BatchHeader,
    batch: NewBatch,
    clock_offset_us: i64,
    in_force: &InForce,
) -> Result<(Intake, Acknowledgement), WebError> {
    if header.first_seq > MAX_SEQ {
        return Err(WebError::bad_request("the batch's first_seq is too large"));
    }
    let too_many = || {
        let message = format!("a batch holds at most {} records", wire::MAX_BATCH_RECORDS);
        WebError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    let lines: Vec<&[u8]> = lines(bytes).skip(1).take(wire::MAX_BATCH_RECORDS + 1).collect();
    if lines.len() > wire::MAX_BATCH_RECORDS {
        return Err(too_many());
    }
    let mut intake = Intake::new(batch);
    intake.clock_offset_us = clock_offset_us;
    intake.batch.number(header.first_seq as i64, lines.len() as i64);
    let mut set_aside = 0;
    for line in &lines {
        match parse_record(line) {
            Ok(record) => intake.add_line(kind_of(&record), &record, line),
            Err(error) => {
                set_aside += 1;
                intake.add(Kind::Malformed, &malformed(line, &error, clock_offset_us, in_force));
            }
        }
        if intake.batch.len() > MAX_STORED_RECORDS {
            return Err(too_many());
        }
    }
    let stored = lines.len() as u64;
    let acknowledgement = Acknowledgement {
        v: wire::VERSION,
        batch: header.id.clone(),
        stored,
        set_aside,
        duplicate: false,
    };
    Ok((intake, acknowledgement))
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]);
    ends.map(move |end| bytes[std::mem::replace(&mut start, end + 1)..end].trim_ascii())
        .filter(|line| !line.is_empty())
}

fn parse_header(line: &[u8]) -> Result<(BatchHeader, Vec<u8>), WebError> {
    let header: BatchHeader = serde_json::from_slice(line).map_err(|_| {
        WebError::bad_request("the first line is not a batch header with v, id and first_seq")
    })?;
    let key = hex::decode(&header.id).ok().filter(|key| key.len() == 16);
    let key = key.ok_or_else(|| WebError::bad_request("the batch's id is not 32 hex digits"))?;
    Ok((header, key))
}

/// The error says where, and never what: serde's own message may quote the line.
fn parse_record(line: &[u8]) -> Result<Record, String> {
    if line.len() > wire::MAX_RECORD_BYTES {
        return Err(format!("a record is at most {} bytes", wire::MAX_RECORD_BYTES));
    }
    serde_json::from_slice(line)
        .map_err(|error| format!("not a record, at byte {}", error.column()))
}

/// A device cannot pass its records off as the collector's own kinds.
fn kind_of(record: &Record) -> Kind {
    match record.kind.parse() {
        Ok(RecordKind::Event) => Kind::Event,
        Ok(RecordKind::Transcript) => Kind::Transcript,
        Ok(RecordKind::HookRun) => Kind::HookRun,
        Ok(RecordKind::Status) => Kind::Status,
        Ok(RecordKind::Unparsed) => Kind::Unparsed,
        Ok(RecordKind::Dropped) => Kind::Dropped,
        Ok(RecordKind::Inventory) => Kind::Inventory,
        Ok(RecordKind::Usage) => Kind::Usage,
        Err(_) => Kind::Other,
    }
}

fn malformed(line: &[u8], error: &str, clock_offset_us: i64, in_force: &InForce) -> Record {
    let excerpt = if in_force.policy.strictest_level() < Level::Outputs {
        Marker::Withheld(Why::Policy).to_string()
    } else {
        text::shorten(&in_force.capture.text(&String::from_utf8_lossy(line)), MAX_EXCERPT_BYTES)
    };
    let body = json!({"error": error, "bytes": line.len(), "excerpt": excerpt});
    crate::log::own_record(
        Kind::Malformed,
        clock::now_us().saturating_sub(clock_offset_us),
        "",
        body,
    )
}
