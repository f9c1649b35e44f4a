//! `/api/v1/devices`.

use std::fmt::Display;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, RawQuery, State};
use axum::response::Response;
use serde_json::{Value, json};

use super::devices::Device;
use super::query::DeviceQuery;
use crate::base::clock::{MILLISECOND_US, rfc3339};
use crate::identity::Caller;
use crate::query::{self, Format};
use crate::web::Site;
use crate::web::{WebError, list};

const FIELDS: &str = "id user aliases account host os shim_version agents state problems enrolled \
    last_seen expires revoked backlog_records backlog_bytes received dropped unparsed missing \
    repeated clock_offset_ms owner owner_basis";

pub(super) async fn list(
    State(site): State<Site>,
    caller: Caller,
    RawQuery(query): RawQuery,
) -> Result<Response, WebError> {
    let (mut q, mut format, mut limit, mut cursor) = (String::new(), Format::Json, None, None);
    let (query, mut seen) = (query.unwrap_or_default(), Vec::new());
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        let bad = |cause: &dyn Display| WebError::bad_request(format!("{name}: {cause}"));
        match &*name {
            _ if seen.contains(&name) => return Err(bad(&"it is given twice")),
            "q" => q = value.into_owned(),
            "cursor" | "limit" | "format" if value.is_empty() => {}
            "cursor" => {
                let cause = "expected the next_cursor of an earlier answer";
                cursor = Some(value.parse::<i64>().map_err(|_| bad(&cause))?);
            }
            "limit" => limit = Some(value.parse().unwrap_or(0)),
            "format" => format = value.parse().map_err(|error| bad(&error))?,
            _ => return Err(bad(&"the list takes only q, limit, cursor and format")),
        }
        seen.push(name);
    }
    let (wanted, scope) = (Arc::new(q.parse::<DeviceQuery>()?), caller.scope());
    let read = move |cursor, limit| {
        let (site, wanted) = (site.clone(), wanted.clone());
        async move {
            let mut db = super::snapshot(&site).await?;
            let (devices, next) = Device::find(&mut db, scope, &wanted, cursor, limit).await?;
            Ok::<_, WebError>((devices.iter().map(item).collect(), next))
        }
    };
    let limit = list::checked_limit(format, limit)?;
    list::respond("devices", format, query::write_pages(FIELDS, format, limit, cursor, read)).await
}

pub(super) async fn one(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<i64>,
) -> Result<Json<Value>, WebError> {
    Ok(Json(item(&Device::with_id(&mut super::snapshot(&site).await?, caller.scope(), id).await?)))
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
        "owner": device.owner(),
        "owner_basis": device.basis,
    })
}
