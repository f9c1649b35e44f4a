//! `/api/v1/devices`.

use axum::Json;
use axum::extract::{Path, Query, State};
use serde::Deserialize;
use serde_json::{Value, json};

use super::devices::Device;
use crate::app::App;
use crate::auth::Caller;
use crate::clock::{MILLISECOND_US, rfc3339};
use crate::search::{DEFAULT_LIMIT, MAX_LIMIT};
use crate::server::WebError;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Parameters {
    q: String,
    limit: Option<usize>,
    cursor: Option<i64>,
}

pub(super) async fn list(
    State(app): State<App>,
    caller: Caller,
    Query(Parameters { q, limit, cursor }): Query<Parameters>,
) -> Result<Json<Value>, WebError> {
    let limit = Some(limit.unwrap_or(DEFAULT_LIMIT)).filter(|it| (1..=MAX_LIMIT).contains(it));
    let limit = limit.ok_or_else(|| {
        WebError::bad_request(format!("limit: expected a whole number from 1 to {MAX_LIMIT}"))
    })?;
    let mut db = super::snapshot(&app).await?;
    let (devices, next) = Device::find(&mut db, caller.scope(), &q.parse()?, cursor, limit).await?;
    let items: Vec<_> = devices.iter().map(item).collect();
    Ok(Json(json!({"items": items, "next_cursor": next.map(|id| id.to_string())})))
}

pub(super) async fn one(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<i64>,
) -> Result<Json<Value>, WebError> {
    Ok(Json(item(&Device::with_id(&mut super::snapshot(&app).await?, caller.scope(), id).await?)))
}

fn item(device: &Device) -> Value {
    json!({
        "id": device.id,
        "user": device.user,
        "aliases": device.aliases(),
        "account": device.account,
        "host": device.host,
        "os": device.os,
        "shim_version": device.shim_version,
        "agents": device.agents,
        "state": device.state(),
        "problems": device.problems(),
        "enrolled": rfc3339(device.enrolled_us),
        "last_seen": rfc3339(device.last_seen_us()),
        "expires": device.expires_us.map(rfc3339),
        "revoked": device.revoked_us.map(rfc3339),
        "backlog_records": device.backlog_records,
        "backlog_bytes": device.backlog_bytes,
        "received": device.received,
        "dropped": device.dropped,
        "unparsed": device.unparsed,
        "missing": device.gaps.missing,
        "repeated": device.gaps.repeated,
        "clock_offset_ms": device.clock_offset_us / MILLISECOND_US,
    })
}
