//! An entry as an event of OCSF 1.8.0.
//!
//! No class is made for an agent's tool call, and Process Activity needs a process id that hooks
//! do not give. So all that comes from an agent is API Activity, a finding is a Detection Finding,
//! and the rest is a Base Event.
//! `raw_data` holds our own format as text, so no tool's input becomes fields of an index.

use hooktrail_core::dialects::ToolKind;
use hooktrail_core::words::Verdict;
use serde_json::{Value, json};

use super::{Body, Entry, detection_finding};
use crate::base::clock::MILLISECOND_US;
use crate::export::settings::Format;
use crate::query::{CallItem, Origin, RunItem};
use crate::views::Outcome;

const VERSION: &str = "1.8.0";
const API_ACTIVITY: i64 = 6003;
const DETECTION_FINDING: i64 = 2004;

/// A value of an enumeration: its number and caption.
pub(super) type Code = (i64, &'static str);

const UNKNOWN: Code = (0, "Unknown");
const OTHER: Code = (99, "Other");
const SUCCESS: Code = (1, "Success");
const FAILURE: Code = (2, "Failure");
const ALLOWED: Code = (1, "Allowed");
const DENIED: Code = (2, "Denied");
const OBSERVED: Code = (3, "Observed");
const MODIFIED: Code = (4, "Modified");
const BLOCKED: Code = (2, "Blocked");

pub(super) fn event(entry: &Entry) -> Value {
    let is_finding = matches!(entry.body, Body::Finding(_));
    let origin = entry.body.origin().filter(|origin| origin.agent.is_some() && !is_finding);
    let (class_uid, class, category) = match origin {
        None if is_finding => (DETECTION_FINDING, "Detection Finding", "Findings"),
        Some(_) => (API_ACTIVITY, "API Activity", "Application Activity"),
        None => (0, "Base Event", "Uncategorized"),
    };
    let (operation, activity) = match &entry.body {
        Body::Call(call) => (call.tool.as_deref(), activity(call.tool.as_deref())),
        Body::Run(run) => (Some(run.event.as_str()), OTHER),
        Body::Event(event) => (event.event.as_deref(), OTHER),
        Body::Record(record) => (record.event.as_deref().or(Some(&record.kind)), OTHER),
        Body::Finding(finding) => (None, detection_finding::activity(&finding.change)),
        Body::Gap(_) => (None, OTHER),
    };
    let operation = operation.unwrap_or(entry.kind);
    let mut event = json!({
        "class_uid": class_uid,
        "class_name": class,
        "category_uid": class_uid / 1_000,
        "category_name": category,
        "activity_id": activity.0,
        "activity_name": if activity == OTHER { operation } else { activity.1 },
        "type_uid": class_uid * 100 + activity.0,
        "time": entry.body.time_us() / MILLISECOND_US,
        "metadata": {
            "version": VERSION,
            "product": {"name": "Hooktrail", "vendor_name": "Hooktrail",
                        "version": env!("CARGO_PKG_VERSION")},
            "uid": entry.uid,
            "log_name": entry.kind,
        },
        "raw_data": entry.json(Format::Hooktrail),
    });
    let severity = if entry.body.needs_attention() { (3, "Medium") } else { (1, "Informational") };
    set(&mut event, "severity", severity);
    if let Some(origin) = origin {
        add_origin(&mut event, origin, operation);
    }
    match &entry.body {
        Body::Call(call) => add_call(&mut event, call),
        Body::Run(run) => add_run(&mut event, run),
        Body::Finding(finding) => detection_finding::add(&mut event, &finding.change),
        Body::Gap(gap) => event["message"] = gap.explanation().into(),
        Body::Event(_) | Body::Record(_) => {}
    }
    drop_empty(&mut event);
    event
}

fn activity(tool: Option<&str>) -> Code {
    match ToolKind::of(tool.unwrap_or_default()) {
        ToolKind::Create => (1, "Create"),
        ToolKind::Read | ToolKind::List | ToolKind::Search | ToolKind::Fetch => (2, "Read"),
        ToolKind::Edit | ToolKind::Patch => (3, "Update"),
        _ => OTHER,
    }
}

fn add_origin(event: &mut Value, origin: &Origin, operation: &str) {
    event["api"] = json!({"operation": operation, "service": {"name": origin.agent}});
    event["actor"] = json!({
        "app_name": origin.agent,
        "user": {"name": origin.user},
        "session": {"uid": origin.session_id},
    });
    event["src_endpoint"] = json!({
        "name": origin.host.as_deref().unwrap_or("unknown"),
        "hostname": origin.host,
        "uid": origin.device_id.map(|id| id.to_string()),
    });
    event["unmapped"] = json!({"project": origin.project});
}

fn add_call(event: &mut Value, call: &CallItem) {
    let (status, action, disposition) = match call.outcome {
        Outcome::Succeeded => (SUCCESS, ALLOWED, ALLOWED),
        Outcome::Failed => (FAILURE, ALLOWED, ALLOWED),
        Outcome::Blocked => (FAILURE, DENIED, BLOCKED),
        Outcome::Pending | Outcome::Unknown => (UNKNOWN, UNKNOWN, UNKNOWN),
    };
    add_control(event, status, if call.rewritten { MODIFIED } else { action }, disposition);
    event["message"] = json!(call.summary);
    event["status_code"] = json!(call.outcome);
    event["status_detail"] = json!(call.reason);
    event["policy"] = json!({"name": call.hook});
    event["duration"] = json!(call.duration_us.map(|us| us / MILLISECOND_US));
    event["api"]["request"] = json!({"uid": call.tool_use_id});
    event["unmapped"]["decided_by"] = json!(call.decided_by);
    event["unmapped"]["failed_open"] = call.failed_open.into();
    event["unmapped"]["verified"] = call.verified.into();
}

fn add_run(event: &mut Value, run: &RunItem) {
    let (status, action, disposition) = match run.verdict {
        Verdict::None => (SUCCESS, OBSERVED, (17, "Logged")),
        Verdict::Allow => (SUCCESS, ALLOWED, ALLOWED),
        Verdict::Ask => (SUCCESS, OBSERVED, (23, "Challenge")),
        Verdict::Defer => (SUCCESS, OBSERVED, (14, "Delayed")),
        Verdict::Block => (SUCCESS, DENIED, BLOCKED),
        Verdict::Error | Verdict::Timeout => (FAILURE, UNKNOWN, (27, "Error")),
    };
    add_control(event, status, action, disposition);
    event["status_code"] = json!(run.verdict);
    event["status_detail"] = json!(run.reason);
    event["policy"] = json!({"name": run.hook});
    event["duration"] = json!(run.duration_us.map(|us| us / MILLISECOND_US));
    event["api"]["request"] = json!({"uid": run.tool_use_id});
    event["unmapped"]["failed_open"] = run.failed_open.into();
    event["unmapped"]["verified"] = run.verified.into();
}

fn add_control(event: &mut Value, status: Code, action: Code, disposition: Code) {
    event["metadata"]["profiles"] = json!(["security_control"]);
    set(event, "status", status);
    set(event, "action", action);
    set(event, "disposition", disposition);
}

pub(super) fn set(event: &mut Value, attribute: &str, (id, caption): Code) {
    event[format!("{attribute}_id")] = id.into();
    event[attribute] = caption.into();
}

/// The schema has no nulls, and each object needs at least one attribute.
fn drop_empty(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            drop_empty(field);
            !field.is_null() && *field != json!({}) && *field != json!([])
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_empty),
        _ => {}
    }
}
