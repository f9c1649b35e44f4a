//! Calls of MCP tools.
//!
//! A server gives its fields any meaning that it likes. So only a field that is named as a URL or a
//! path counts as one, prose is never searched, and nothing is read as a script.

use serde_json::Value;

use super::{ACTION_UNITS, Recorder};
use crate::hosts::scheme_of;
use crate::{Act, Gap};

const MAX_DEPTH: usize = 8;
const URL_FIELDS: &[&str] = &["url", "urls", "uri", "uris", "endpoint", "href", "link", "links"];
#[rustfmt::skip]
const PATH_FIELDS: &[&str] = &[
    "path", "paths", "filepath", "filepaths", "file", "files", "filename", "directory", "dir", "relativepath",
    "absolutepath", "source", "destination",
];
/// Beside one of these, a path is in another system's store.
const REMOTE_FIELDS: &[&str] = &["owner", "repo", "repository", "project_id", "bucket", "method"];
/// Such a tool stores the URLs that it is given, and does not visit them.
const STORING: &[&str] = &["create", "add", "update", "comment", "save"];
const SENDING: &[&str] = &["post", "put", "patch", "upload", "send"];
const WRITING: &[&str] =
    &["write", "edit", "create", "replace", "insert", "append", "save", "patch", "update"];
const DELETING: &[&str] = &["delete", "remove"];
const READING: &[&str] =
    &["read", "view", "get", "open", "search", "grep", "cat", "upload", "find"];

struct Call<'a> {
    /// The words of the tool's name, and of the fields that choose among its uses.
    words: Vec<String>,
    input: &'a Value,
}

impl Call<'_> {
    fn says(&self, verbs: &[&str]) -> bool {
        self.words.iter().any(|word| verbs.contains(&word.as_str()))
    }

    fn text(&self, fields: &[&str]) -> &str {
        fields.iter().find_map(|field| self.input[field].as_str()).unwrap_or_default()
    }
}

impl Recorder<'_> {
    pub(super) fn mcp(&mut self, server: &str, tool: &str, input: &Value) {
        self.add(Act::Mcp { server: server.to_owned(), tool: tool.to_owned() });

        // An editor has one tool, and says `view` or `str_replace` in its `command`.
        let chosen = ["command", "action", "method"].iter().find_map(|field| input[field].as_str());
        let name = match chosen.filter(|verb| verb.len() < 16 && !verb.contains(' ')) {
            Some(verb) => verb,
            None => &tool[..tool.floor_char_boundary(128)],
        };
        self.mcp_field(&Call { words: words_of(name), input }, "", input, 0);
    }

    fn mcp_field(&mut self, call: &Call, field: &str, value: &Value, depth: usize) {
        if !self.budget.spend(ACTION_UNITS + field.len()) {
            return;
        }
        match value {
            Value::Array(_) | Value::Object(_) if depth == MAX_DEPTH => self.gap(Gap::TooDeep),
            Value::Array(items) => {
                items.iter().for_each(|item| self.mcp_field(call, field, item, depth + 1))
            }
            Value::Object(fields) => {
                for (field, value) in fields {
                    self.mcp_field(
                        call,
                        &field.to_lowercase().replace(['_', '-'], ""),
                        value,
                        depth + 1,
                    );
                }
            }
            Value::String(text) if URL_FIELDS.contains(&field) || field.ends_with("url") => {
                let is_bare = field == "url" && text.contains('.') && !text.starts_with('/');
                if (scheme_of(text).is_some() || is_bare) && !call.says(STORING) {
                    if call.says(SENDING) {
                        self.contact(text, None, true)
                    } else {
                        self.fetch(text)
                    }
                }
            }
            Value::String(text) if PATH_FIELDS.contains(&field) => self.mcp_path(call, field, text),
            _ => {}
        }
    }

    fn mcp_path(&mut self, call: &Call, field: &str, text: &str) {
        let is_remote = REMOTE_FIELDS.iter().any(|field| call.input.get(field).is_some());
        if is_remote || text.is_empty() || text.contains('\n') || scheme_of(text).is_some() {
            return;
        }

        let path = self.place.path(text);
        let moves = call.says(&["move", "rename"]);
        let copies = moves || call.says(&["copy"]);
        match field {
            "source" | "destination" if !copies => {}
            "destination" => self.add(Act::Write { path }),
            _ if moves || call.says(DELETING) => self.add(Act::Delete { path }),
            _ if call.says(WRITING) => {
                let old = call.text(&["old_string", "old_str", "oldText"]);
                self.write(
                    path,
                    old,
                    call.text(&["content", "file_text", "new_string", "new_str", "newText"]),
                );
            }
            _ if copies || call.says(READING) => self.add(Act::Read { path }),
            _ => {}
        }
    }
}

/// Splits `read_file`, `read-file` and `readFile` alike.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut is_after_small = false;
    for letter in name.chars() {
        if letter.is_uppercase() && is_after_small {
            spaced.push('_');
        }
        is_after_small = letter.is_lowercase();
        spaced.push(letter.to_ascii_lowercase());
    }
    spaced.split(['_', '-', '.']).map(str::to_owned).collect()
}
