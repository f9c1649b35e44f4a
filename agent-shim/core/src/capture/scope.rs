//! What the policy says about one place in an event.

use serde_json::{Map, Value};

use super::budget::Budget;
use super::fields::{self, Role};
use super::files::{self, Touched};
use super::policy::{Level, Policy};
use super::walk::BODY_BYTES;
use super::{Origin, glob, hints, known};
use crate::dialects::{self, Key, Phase, ToolKind, input_of};
use crate::redact::Hint;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// An event's own fields.
    Event,
    /// The fields of a transcript row or a hook run.
    Evidence,
    Fact,
    Place,
    Prompt,
    Input,
    Output,
}

/// How a call comes to hold the contents of a credential file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exposure {
    None,
    /// It reads or writes one.
    File,
    /// Its command prints one, perhaps among other output.
    Printed {
        mixed: bool,
    },
    /// It touches no such file, but its command or its file makes secrets likely.
    Hinted(Hint),
}

#[derive(Clone, Copy, Debug)]
pub struct Scope {
    pub part: Part,
    pub level: Level,
    pub exposure: Exposure,
    /// How many containers are round this place.
    pub depth: usize,
    /// The walk's count of bytes at which this place is full.
    pub limit: usize,
    /// It is an item of a batch of calls, or the event that has them.
    pub in_batch: bool,
    /// The tool applies patches. To a shell, the same text would be commands.
    pub takes_patch: bool,
    /// The call's output comes from the web or from an MCP server.
    pub is_remote: bool,
    /// It is in an event that may bring a tool's result, under whatever key.
    pub may_bring_result: bool,
}

impl Scope {
    pub fn of_record(value: &Value, part: Part, origin: Origin, policy: &Policy) -> Self {
        let run = dialects::ALL.iter().find_map(|dialect| dialect.run_in_row(value));
        let (event_of_run, tool_of_run) = run.unzip();
        let event = origin.event.or(Key::EventName.of(value).as_str()).or(event_of_run);
        let tool = origin.tool.or(Key::ToolName.of(value).as_str()).or(tool_of_run.flatten());

        let cwd = Key::Folder.of(value).as_str().unwrap_or_default();
        let paths = |map| touched_by(map, input_of(map).as_deref(), part).paths(cwd);
        let paths = value.as_object().filter(|_| policy.has_path_rules()).map(paths);
        let level = policy.level(event, tool, &paths.unwrap_or_default());
        let level = origin.level.map_or(level, |of_call| of_call.min(level));
        let in_batch = Key::Calls.of(value).is_array();
        let (exposure, takes_patch) = (Exposure::None, tool.is_some_and(takes_patch));
        let is_remote = tool.is_some_and(is_remote);
        Self {
            part,
            level,
            exposure,
            depth: 0,
            limit: BODY_BYTES,
            in_batch,
            takes_patch,
            is_remote,
            may_bring_result: part == Part::Event && Phase::may_bring_result(event),
        }
    }

    /// The scope inside an object, which changes if the object is a tool call.
    pub fn of_object(
        self,
        map: &Map<String, Value>,
        policy: &Policy,
        cwd: &str,
        budget: &Budget,
    ) -> Self {
        if self.is_payload() {
            return self;
        }
        let input = input_of(map);
        if input.is_none() && (self.depth > 1 || self.part != Part::Event) {
            return self;
        }

        let touched = touched_by(map, input.as_deref(), self.part);
        budget.charge(touched.work());
        let tool = Key::ToolName.among(map).and_then(Value::as_str);
        let mut level = self.level;
        if self.in_batch && self.depth > 1 {
            // A batch repeats what its calls' own events held, so their rules apply to it too.
            let paths = if policy.has_path_rules() { touched.paths(cwd) } else { Vec::new() };
            let events = dialects::repeating_events();
            level =
                events.map(|event| policy.level(Some(event), tool, &paths)).min().unwrap_or(level);
        }
        let has_output = map.iter().any(|(key, value)| fields::role(key, value) == Role::Output);
        let may_have_output =
            has_output || map.iter().any(|(key, value)| !self.knows("", key, value));
        let mut files = touched.named.iter().chain(&touched.guessed);
        let exposure = if files.any(|path| holds_credentials(path, policy)) {
            Exposure::File
        } else if may_have_output && touched.prints(|path| holds_credentials(path, policy)) {
            Exposure::Printed { mixed: touched.runs_several_commands() }
        } else if has_output && hints::asks_for_secret(touched.command) {
            Exposure::Hinted(Hint::Answer)
        } else if let Some(hint) = hints::of_files(&touched, has_output) {
            Exposure::Hinted(hint)
        } else {
            self.exposure
        };
        let takes_patch = tool.map_or(self.takes_patch, takes_patch);
        let is_remote = tool.map_or(self.is_remote, is_remote)
            || (has_output && hints::fetches(touched.command));
        Self { level, exposure, takes_patch, is_remote, ..self }
    }

    /// Whether the field of the object under `parent` is known to hold no output.
    pub fn knows(self, parent: &str, key: &str, value: &Value) -> bool {
        known::is_field(parent, key, value, self.part)
            && !(self.may_bring_result && known::is_remark(key, value))
    }

    /// For one string of output.
    pub fn output_cap(self, policy: &Policy) -> usize {
        if self.is_remote { policy.web_output_cap() } else { policy.max_output_bytes }
    }

    /// Whether the keys here are a tool's or a user's, and so mean nothing to us.
    pub fn is_payload(self) -> bool {
        matches!(self.part, Part::Prompt | Part::Input | Part::Output)
    }

    pub fn is_withheld(self) -> bool {
        match self.part {
            Part::Fact | Part::Place => false,
            Part::Output => self.level < Level::Outputs,
            _ => self.level < Level::Inputs,
        }
    }
}

fn is_remote(tool: &str) -> bool {
    matches!(ToolKind::of(tool), ToolKind::Fetch | ToolKind::Mcp)
}

fn takes_patch(tool: &str) -> bool {
    ToolKind::of(tool) == ToolKind::Patch
}

/// With no input that we know, the call may be told of in the record's own fields.
fn touched_by<'a>(
    record: &'a Map<String, Value>,
    input: Option<&'a Value>,
    part: Part,
) -> Touched<'a> {
    let may_tell = |(key, value): &(&String, &Value)| {
        fields::is_command(key) || Key::Path.is(key) || !known::is_field("", key, value, part)
    };
    input.map_or_else(|| Touched::by_fields(record.iter().filter(may_tell)), Touched::by)
}

pub fn holds_credentials(path: &str, policy: &Policy) -> bool {
    files::is_credential_file(path)
        || policy.credential_paths.iter().any(|pattern| glob::matches_path(pattern, path))
}
