//! What a call asks for, whatever its agent calls the tool and its arguments.

use serde_json::Value;

use super::{ALL, Key};

/// An MCP tool is named `mcp__server__tool`. A dialect that differs renames it in the shim.
pub const MCP_PREFIX: &str = "mcp__";
pub const MCP_SEPARATOR: &str = "__";

/// Words in the name of an unknown tool that say that it changes a file.
const WRITING_VERBS: &[&str] = &["write", "edit", "delete", "move", "create"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolKind {
    Shell,
    PowerShell,
    Read,
    /// It finds files by name, and reads none.
    List,
    Search,
    Create,
    Edit,
    Patch,
    Fetch,
    Mcp,
    /// It hands work to a subagent.
    Delegate,
    /// It asks the person.
    Ask,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    Posix,
    PowerShell,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request<'a> {
    Shell { script: &'a str, shell: Shell },
    Read { paths: Vec<&'a str> },
    Write { paths: Vec<&'a str> },
    Search { pattern: Option<&'a str>, paths: Vec<&'a str>, reads_contents: bool },
    Patch { text: &'a str },
    Fetch { url: &'a str },
    Mcp { server: &'a str, tool: &'a str },
    Delegate,
    Ask,
    Other,
}

impl ToolKind {
    pub fn of(tool: &str) -> Self {
        if tool.starts_with(MCP_PREFIX) {
            return Self::Mcp;
        }
        all_tools().find(|(name, _)| *name == tool).map_or(Self::Other, |(_, kind)| kind)
    }

    /// What the agents call their tools of this kind, for a query over stored names.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        all_tools().filter(move |(_, kind)| *kind == self).map(|(name, _)| name)
    }

    pub fn shell(self) -> Option<Shell> {
        match self {
            Self::Shell => Some(Shell::Posix),
            Self::PowerShell => Some(Shell::PowerShell),
            _ => None,
        }
    }
}

fn all_tools() -> impl Iterator<Item = (&'static str, ToolKind)> {
    ALL.iter().flat_map(|dialect| dialect.tools()).copied()
}

/// The server and the tool.
pub fn mcp_tool(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix(MCP_PREFIX)?.split_once(MCP_SEPARATOR)
}

impl<'a> Request<'a> {
    pub fn of(tool: &'a str, input: &'a Value) -> Self {
        match (ToolKind::of(tool), mcp_tool(tool)) {
            (_, Some((server, tool))) => Self::Mcp { server, tool },
            (ToolKind::Delegate, _) => Self::Delegate,
            (ToolKind::Ask, _) => Self::Ask,
            _ => Self::by_input(tool, input),
        }
    }

    /// What the input asks for. A tool that no dialect knows, such as an MCP server's, is taken to
    /// mean by its arguments what the known ones do.
    pub fn by_input(tool: &str, input: &'a Value) -> Self {
        let kind = ToolKind::of(tool);
        let command = Key::Command.spellings().find_map(|key| text(&input[key]));
        let (pattern, paths) = (text(&input["pattern"]), paths(input));
        let url = text(&input["url"]).or_else(|| url_in_prompt(kind, input));

        match (command.or(input.as_str()), url) {
            (Some(text), _) if kind == ToolKind::Patch => Self::Patch { text },
            (Some(script), _) => {
                Self::Shell { script, shell: kind.shell().unwrap_or(Shell::Posix) }
            }
            _ if !paths.is_empty() && writes(tool, kind) => Self::Write { paths },
            _ if pattern.is_some() || (kind == ToolKind::List && !paths.is_empty()) => {
                Self::Search { pattern, paths, reads_contents: kind != ToolKind::List }
            }
            _ if !paths.is_empty() => Self::Read { paths },
            (_, Some(url)) => Self::Fetch { url },
            _ => Self::Other,
        }
    }
}

/// Some tools are told in a sentence what to fetch.
fn url_in_prompt(kind: ToolKind, input: &Value) -> Option<&str> {
    let prompt = text(&input["prompt"]).filter(|_| kind == ToolKind::Fetch)?;
    let is_url = |word: &&str| word.starts_with("https://") || word.starts_with("http://");
    prompt.split_whitespace().find(is_url)
}

/// Gives a tool the name by which policies and filters know it, and keeps the agent's beside it.
pub(super) fn rename(event: &mut Value, name: &str) {
    let original = Key::ToolName.of(event).clone();
    if original.is_string() && original != name {
        event["original_tool_name"] = original;
        event["tool_name"] = name.into();
    }
}

pub(super) fn mcp_name(server: &str, tool: &str) -> String {
    format!("{MCP_PREFIX}{server}{MCP_SEPARATOR}{tool}")
}

/// The paths that an input names in a field of their own.
pub(super) fn paths(input: &Value) -> Vec<&str> {
    let named = Key::Target.spellings().map(|key| match &input[key] {
        Value::Array(paths) => paths.iter().filter_map(text).collect(),
        path => Vec::from_iter(text(path)),
    });
    named.into_iter().find(|paths| !paths.is_empty()).unwrap_or_default()
}

fn writes(tool: &str, kind: ToolKind) -> bool {
    let name = tool.rsplit(MCP_SEPARATOR).next().unwrap_or(tool).to_lowercase();
    matches!(kind, ToolKind::Create | ToolKind::Edit)
        || WRITING_VERBS.iter().any(|verb| name.contains(verb))
}

pub(super) fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn tools_of_any_agent_ask_for_the_same_things() {
        let shell = |shell| Request::Shell { script: "ls", shell };
        let search = |reads_contents| Request::Search {
            pattern: Some("x"),
            paths: vec!["a"],
            reads_contents,
        };
        for (tool, input, request) in [
            ("Bash", json!({"command": "ls"}), shell(Shell::Posix)),
            ("run_shell_command", json!({"command": "ls"}), shell(Shell::Posix)),
            ("PowerShell", json!({"command": "ls"}), shell(Shell::PowerShell)),
            ("read_file", json!({"absolute_path": "a"}), Request::Read { paths: vec!["a"] }),
            ("replace", json!({"file_path": "a"}), Request::Write { paths: vec!["a"] }),
            ("Delete", json!({"path": ["a", "b"]}), Request::Write { paths: vec!["a", "b"] }),
            ("Grep", json!({"pattern": "x", "path": "a"}), search(true)),
            ("Glob", json!({"pattern": "x", "path": "a"}), search(false)),
            ("apply_patch", json!({"command": "p"}), Request::Patch { text: "p" }),
            ("WebFetch", json!({"url": "u"}), Request::Fetch { url: "u" }),
            ("mcp__db__run", json!({"command": "ls"}), Request::Mcp { server: "db", tool: "run" }),
            ("Agent", json!({}), Request::Delegate),
            ("request_user_input", json!({}), Request::Ask),
            ("Bash", json!({"command": 7}), Request::Other),
        ] {
            assert_eq!(Request::of(tool, &input), request, "{tool}");
        }
    }
}
