//! Both encodings of an export request, down to each log record's flat attributes.

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use prost::Message;
use serde_json::{Map, Value};

use crate::web::WebError;

pub(super) type Attributes = Map<String, Value>;

pub(super) struct Log<'a> {
    pub resource: &'a Attributes,
    pub attributes: Attributes,
    pub time_us: Option<i64>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Protobuf,
    Json,
}

impl Encoding {
    pub fn of_media_type(header: &str) -> Option<Self> {
        match header.split(';').next()?.trim().to_ascii_lowercase().as_str() {
            "application/x-protobuf" | "application/protobuf" => Some(Self::Protobuf),
            "application/json" => Some(Self::Json),
            _ => None,
        }
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Protobuf => "application/x-protobuf",
            Self::Json => "application/json",
        }
    }

    pub fn decode(self, bytes: &[u8], each: &mut dyn FnMut(Log)) -> Result<(), WebError> {
        match self {
            Self::Protobuf => decode_protobuf(bytes, each),
            Self::Json => decode_json(bytes, each),
        }
        .map_err(|cause| WebError::bad_request(format!("not an OTLP logs request: {cause}")))
    }
}

fn decode_protobuf(bytes: &[u8], each: &mut dyn FnMut(Log)) -> Result<(), String> {
    let flatten = |attributes: Vec<KeyValue>| {
        let scalar = |attribute: KeyValue| {
            let value = match attribute.value?.value? {
                any_value::Value::StringValue(text) => Value::from(text),
                any_value::Value::BoolValue(flag) => Value::from(flag),
                any_value::Value::IntValue(number) => Value::from(number),
                any_value::Value::DoubleValue(number) => Value::from(number),
                _ => return None,
            };
            Some((attribute.key, value))
        };
        attributes.into_iter().filter_map(scalar).collect()
    };
    let request = ExportLogsServiceRequest::decode(bytes).map_err(|error| error.to_string())?;
    for logs in request.resource_logs {
        let resource = flatten(logs.resource.unwrap_or_default().attributes);
        for record in logs.scope_logs.into_iter().flat_map(|scope| scope.log_records) {
            let time_us = first_time([record.time_unix_nano, record.observed_time_unix_nano]);
            each(Log { resource: &resource, attributes: flatten(record.attributes), time_us });
        }
    }
    Ok(())
}

/// Read by hand, because the generated types refuse a whole request over one odd value, such as
/// half a surrogate pair where an exporter cut a tool's output.
fn decode_json(bytes: &[u8], each: &mut dyn FnMut(Log)) -> Result<(), String> {
    fn list<'a>(parent: &'a Value, key: &str) -> Result<&'a [Value], String> {
        match &parent[key] {
            Value::Array(items) => Ok(items),
            Value::Null => Ok(&[]),
            _ => Err(format!("{key} is not a list")),
        }
    }
    let flatten = |parent: &Value| {
        let scalar = |attribute: &Value| {
            let value = attribute["value"].as_object()?.values().next()?;
            let value = Some(value).filter(|value| !value.is_object())?;
            Some((attribute["key"].as_str()?.to_owned(), value.clone()))
        };
        Ok::<_, String>(list(parent, "attributes")?.iter().filter_map(scalar).collect())
    };
    let request = hooktrail_core::capture::parse(bytes).map_err(|error| error.to_string())?;
    for logs in list(&request, "resourceLogs")? {
        let resource = flatten(&logs["resource"])?;
        for scope in list(logs, "scopeLogs")? {
            for record in list(scope, "logRecords")? {
                let times = ["timeUnixNano", "observedTimeUnixNano"].map(|key| {
                    let time = &record[key];
                    time.as_u64().or_else(|| time.as_str()?.parse().ok()).unwrap_or(0)
                });
                each(Log {
                    resource: &resource,
                    attributes: flatten(record)?,
                    time_us: first_time(times),
                });
            }
        }
    }
    Ok(())
}

fn first_time(nanoseconds: [u64; 2]) -> Option<i64> {
    nanoseconds.into_iter().find(|time| *time > 0).map(|time| (time / 1_000) as i64)
}
