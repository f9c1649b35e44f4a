//! Where a dialect's account of a call meets the analysis of actions.

use std::borrow::Cow;

use hooktrail_actions::{Place, Request, Shell, System};
use hooktrail_core::dialects::{self, Dialect, Key, ToolKind};
use hooktrail_core::wire::Record;
use serde_json::Value;

/// A call's input, as one record has it.
pub struct Asked<'a> {
    dialect: &'static dyn Dialect,
    pub tool: &'a str,
    pub input: Cow<'a, Value>,
    pub place: Place,
}

impl<'a> Asked<'a> {
    /// `tool` is the name in the record's facts. The input is null if the record has none.
    pub fn of(tool: &'a str, record: &'a Record) -> Self {
        let (dialect, body) = (dialects::of(&record.agent), &record.body);
        let input = body.as_object().and_then(dialects::input_of);

        let place = Place::of(Key::Folder.of(body).as_str().unwrap_or_default());
        Self { dialect, tool, input: input.unwrap_or_default(), place }
    }

    /// The request borrows lists and texts that are made here, so it is lent and not returned.
    pub fn with_request<T>(&self, read: impl FnOnce(Request) -> T) -> T {
        use dialects::Request as Said;
        let input = self.input.as_ref();

        match Said::of(self.tool, input) {
            Said::Shell { script, shell } => {
                read(Request::Script { shell: self.language(shell), text: script })
            }
            Said::Read { paths } => read(Request::Read(&paths)),
            Said::Write { paths } if self.tool.to_lowercase().contains("delete") => {
                read(Request::Delete(&paths))
            }
            Said::Write { paths } => {
                let (old, new) = file_texts(input);
                read(Request::Write { path: paths[0], old: &old, new: &new })
            }
            Said::Search { paths, reads_contents: true, .. } => read(Request::Search(&paths)),
            Said::Search { .. } => read(Request::Other),
            Said::Patch { text } => read(Request::Patch(text)),
            Said::Fetch { url } => read(Request::Fetch { url }),
            Said::Mcp { server, tool } => read(Request::Mcp { server, tool, input }),
            Said::Delegate => read(Request::Delegate {
                agent: input["subagent_type"].as_str().unwrap_or_default(),
            }),
            Said::Ask => read(Request::Question),
            Said::Other => match (words(input), self.url_in_prompt()) {
                (Some(words), _) => read(Request::Words(&words)),
                (_, Some(url)) => read(Request::Fetch { url }),
                _ => read(Request::Other),
            },
        }
    }

    fn language(&self, shell: dialects::Shell) -> Shell {
        let on_windows = self.place.system == Some(System::Windows);
        match shell {
            dialects::Shell::PowerShell => Shell::PowerShell,
            _ if on_windows && self.dialect.runs_powershell_on_windows() => Shell::PowerShell,
            dialects::Shell::Posix => Shell::Bash,
        }
    }

    /// Some tools that fetch are told in a sentence what to get.
    fn url_in_prompt(&self) -> Option<&str> {
        let prompt = Key::Prompt.of(&self.input).as_str();
        let prompt = prompt.filter(|_| ToolKind::of(self.tool) == ToolKind::Fetch)?;
        let url = prompt.split_whitespace().find(|word| word.contains("://"))?;
        Some(url.trim_matches(|mark: char| !mark.is_alphanumeric()))
    }
}

/// A command that is given as a program and its arguments.
fn words(input: &Value) -> Option<Vec<String>> {
    let words = Key::Command.of(input).as_array()?;
    words.iter().map(|word| word.as_str().map(str::to_owned)).collect()
}

/// The text that a file tool replaces, and the text that it writes, over all of its edits.
fn file_texts(input: &Value) -> (String, String) {
    let edits = input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
    let (mut old, mut new) = (Vec::new(), Vec::new());

    for (key, value) in edits.iter().filter_map(Value::as_object).flatten() {
        let texts = if key.starts_with("old") { &mut old } else { &mut new };
        texts.extend(value.as_str().filter(|_| Key::FileText.is(key)));
    }
    (old.join("\n"), new.join("\n"))
}
