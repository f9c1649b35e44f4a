//! An agent's OpenTelemetry log record, brought into the shape of a hook event so that the capture
//! policy applies to it.

use serde_json::{Map, Value, json};

use super::Phase;
use crate::capture;

pub type Attributes = Map<String, Value>;

pub struct Telemetry<'a> {
    /// Without the agent's prefix.
    pub event: &'a str,
    /// Of the hook event whose capture rules apply.
    pub phase: Phase,
    pub session_id: Option<&'a Value>,
    /// The call, under the keys that the agents' hooks share.
    pub call: Attributes,
    /// The attributes that hold a code or a number.
    pub codes: &'static [&'static str],
}

/// The parts of a call, each where the agent has it.
pub(super) struct Call<'a> {
    pub tool: Option<&'a str>,
    pub id: Option<&'a Value>,
    pub arguments: Option<&'a str>,
    pub result: Option<&'a str>,
}

impl Call<'_> {
    pub fn into_fields(self) -> Attributes {
        let fields = [
            ("tool_name", json!(self.tool)),
            ("tool_use_id", json!(self.id)),
            ("tool_input", json!(self.arguments.map(input))),
            ("tool_response", json!(self.result)),
        ];
        let present = fields.into_iter().filter(|(_, value)| !value.is_null());
        present.map(|(key, value)| (key.to_owned(), value)).collect()
    }
}

/// Arguments come as JSON in a string, or as a patch. A command goes under the key that hooks use.
fn input(arguments: &str) -> Value {
    let Ok(Value::Object(mut fields)) = capture::parse(arguments.as_bytes()) else {
        return json!({"command": arguments});
    };
    if let Some(command) = fields.shift_remove("cmd").or(fields.shift_remove("full_command")) {
        fields.insert("command".to_owned(), command);
    }
    fields.into()
}
