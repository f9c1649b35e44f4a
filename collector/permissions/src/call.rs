//! A tool call, as far as a permission rule looks at it.

use hooktrail_actions::hosts::Endpoint;
use hooktrail_actions::shell::Outline;
use hooktrail_actions::{Budget, Place, System};
use hooktrail_core::dialects::{Key, Request, ToolKind};
use hooktrail_core::redact::marker::{self, Marker};
use serde_json::Value;

use crate::wildcard::HOLE;
use crate::{Agent, claude, codex};

/// A longer path, or value of a parameter, counts as unknown.
const MAX_VALUE_BYTES: usize = 4 << 10;
const MAX_PARAMETERS: usize = 32;
/// As much as is read of a command. The rest counts as cut.
const MAX_COMMAND_BYTES: usize = 32 << 10;

/// What is known of a call's input.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// It has expired, or was never sent.
    Missing,
    /// Only a shell tool's command. That is enough for most verdicts.
    Command(&'a str),
    Whole {
        arguments: &'a Value,
        folder: &'a str,
        transcript: &'a str,
    },
}

/// It is read once, so that many rules can be tried on it.
#[derive(Debug)]
pub struct Call {
    pub(crate) agent: Agent,
    pub(crate) tool: String,
    pub(crate) subject: Subject,
    /// Where it ran. Paths have forward slashes, and a drive is written `/c`.
    pub(crate) folder: Option<String>,
    pub(crate) home: Option<String>,
    /// The input's top-level texts, numbers and switches.
    pub(crate) parameters: Option<Vec<(String, String)>>,
}

#[derive(Debug)]
pub(crate) enum Subject {
    Unknown,
    ClaudeScript(claude::Script),
    CodexScript(codex::Script),
    Path(String),
    Host(String),
    /// The tool has none that rules know of.
    None,
}

/// A command with a [`HOLE`] for each secret. If it was cut, it ends in one.
pub(crate) struct Command {
    pub text: String,
    pub outline: Outline,
    pub is_cut: bool,
}

impl Call {
    pub fn new(agent: Agent, tool: &str, input: Input) -> Self {
        let tool = tool.to_owned();
        let mut call = Self {
            agent,
            tool,
            subject: Subject::Unknown,
            folder: None,
            home: None,
            parameters: None,
        };

        match input {
            Input::Whole { arguments, folder, transcript } if arguments.is_object() => {
                call.read_whole(arguments, folder, transcript);
            }
            Input::Command(text) => call.subject = call.script(text),
            _ => {}
        }
        call
    }

    /// About how much text it holds.
    pub fn bytes(&self) -> usize {
        let subject = match &self.subject {
            Subject::ClaudeScript(script) => script.bytes(),
            Subject::CodexScript(script) => script.commands.iter().flatten().map(String::len).sum(),
            Subject::Path(text) | Subject::Host(text) => text.len(),
            Subject::Unknown | Subject::None => 0,
        };
        subject + self.parameters.iter().flatten().map(|(_, value)| value.len()).sum::<usize>()
    }

    fn read_whole(&mut self, arguments: &Value, folder: &str, transcript: &str) {
        let place = Place::of(folder);
        let is_known = !folder.is_empty() && is_whole(folder);
        self.folder = is_known.then(|| rooted(&place.folder));
        self.home = claude::home_of(transcript).or(place.home.clone()).map(|home| rooted(&home));
        self.parameters = parameters(arguments);

        let kind = ToolKind::of(&self.tool);
        let is_powershell = kind == ToolKind::PowerShell
            || (self.agent == Agent::Codex && place.system == Some(System::Windows));
        let path = |path: &str| {
            let path = rooted(&place.path(path));
            if is_whole(&path) && path.starts_with('/') {
                Subject::Path(path)
            } else {
                Subject::Unknown
            }
        };

        self.subject = match (kind, Request::of(&self.tool, arguments)) {
            (ToolKind::Shell | ToolKind::PowerShell, _) if is_powershell => Subject::Unknown,
            (ToolKind::Shell, _) => Key::Command
                .of(arguments)
                .as_str()
                .map_or(Subject::Unknown, |text| self.script(text)),
            (ToolKind::Other | ToolKind::Mcp | ToolKind::Delegate | ToolKind::Ask, _) => {
                Subject::None
            }
            (_, Request::Read { paths } | Request::Write { paths }) => path(paths[0]),
            (_, Request::Search { paths, .. }) => path(paths.first().unwrap_or(&".")),
            (_, Request::Fetch { url }) => host(url).map_or(Subject::Unknown, Subject::Host),
            (_, Request::Patch { .. }) => Subject::None,
            _ => Subject::Unknown,
        };
    }

    fn script(&self, text: &str) -> Subject {
        let command = Command::read(text);
        match self.agent {
            Agent::ClaudeCode => {
                let (folder, home) = (self.folder.as_deref(), self.home.as_deref());
                Subject::ClaudeScript(claude::Script::new(command, folder, home))
            }
            Agent::Codex => Subject::CodexScript(codex::Script::new(&command)),
        }
    }
}

impl Command {
    fn read(stored: &str) -> Self {
        let (mut text, mut is_cut) = (String::new(), false);
        for span in marker::spans(stored) {
            match span.marker {
                None => text += span.text,
                Some(Marker::Redacted { .. }) => text.push(HOLE),
                Some(_) => {
                    is_cut = true;
                    break;
                }
            }
        }

        is_cut |= text.len() > MAX_COMMAND_BYTES;
        text.truncate(text.floor_char_boundary(MAX_COMMAND_BYTES));
        text.extend(is_cut.then_some(HOLE));
        Self { outline: Outline::read(&text, &Budget::for_call()), text, is_cut }
    }
}

fn is_whole(text: &str) -> bool {
    text.len() <= MAX_VALUE_BYTES && marker::spans(text).all(|span| span.marker.is_none())
}

/// As Claude Code's rules write a path on Windows.
pub(crate) fn rooted(path: &str) -> String {
    match path.replace('\\', "/").split_once(':') {
        Some((drive, rest)) if drive.len() == 1 => format!("/{}{rest}", drive.to_lowercase()),
        _ => path.to_owned(),
    }
}

/// A secret in the address does no harm, unless it is in the host's name.
fn host(url: &str) -> Option<String> {
    let mut known = String::new();
    for span in marker::spans(url) {
        known.extend(span.marker.map(|_| HOLE));
        known += if span.marker.is_none() { span.text } else { "" };
    }
    Some(Endpoint::parse(&known)?.host)
}

/// Missing if some of them may have been left out.
fn parameters(arguments: &Value) -> Option<Vec<(String, String)>> {
    let fields = arguments.as_object().filter(|fields| fields.len() <= MAX_PARAMETERS)?;
    let parameter = |(name, value): (&String, &Value)| {
        let value = match value {
            Value::String(text) if is_whole(text) => text.clone(),
            Value::String(_) => HOLE.into(),
            Value::Bool(_) | Value::Number(_) => value.to_string(),
            _ => String::new(),
        };
        is_whole(name).then(|| (name.clone(), value))
    };
    fields.iter().map(parameter).collect()
}
