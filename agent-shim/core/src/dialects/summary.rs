//! What a tool call tried, in a line: its command, file path or URL.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::tools::{self, Request};
use super::{Key, ToolKind};
use crate::text;

/// Above the capture policy's own limits, so that padding cannot push a command out of a search.
const MAX_BYTES: usize = 256 << 10;
/// For a tool whose input we can only show as JSON.
const MAX_JSON_BYTES: usize = 2_000;

/// Where a tool that names no command, path or URL says in words what it is for.
const PURPOSE_KEYS: &[&str] = &["query", "description", "skill"];
const PATCH_LEADS: &[&str] =
    &["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub text: String,
    /// The paths that a file tool or patch names, absolute where the folder is known. One with
    /// `.`, `..` or an empty name in it comes twice: without them, and as it was written.
    pub files: Vec<String>,
    /// The text is a command, path or URL, which stays the same from event to event unless a hook
    /// rewrites it. Other inputs are also filled in by the agent and the user.
    exact: bool,
}

impl Summary {
    pub fn of(tool: &str, input: &Value, cwd: Option<&str>) -> Option<Self> {
        let command = Key::Command.of(input).as_str().or(input.as_str());
        let patched = command.map(patch_files).unwrap_or_default();
        let purpose = PURPOSE_KEYS.iter().find_map(|key| tools::text(&input[key]));

        let (text, exact) = match Request::by_input(tool, input) {
            _ if ToolKind::of(tool) == ToolKind::Mcp && input.is_object() => {
                (as_json(input)?, false)
            }
            Request::Patch { .. } if !patched.is_empty() => (patched.join(", "), true),
            Request::Search { pattern: Some(pattern), paths, .. } => match paths.is_empty() {
                true => (pattern.to_owned(), false),
                false => (format!("{pattern} in {}", paths.join(", ")), false),
            },
            Request::Read { paths } | Request::Write { paths } | Request::Search { paths, .. } => {
                (paths.join(", "), true)
            }
            Request::Shell { script: text, .. }
            | Request::Patch { text }
            | Request::Fetch { url: text } => (text.to_owned(), true),
            _ => (purpose.map(str::to_owned).or_else(|| as_json(input))?, false),
        };
        // The policy may withhold one event's input and not another's, which is no rewrite.
        let exact = exact && !text.starts_with("[withheld: ");

        let mut room = MAX_BYTES;
        let fits = |path: &String| room.checked_sub(path.len()).map(|left| room = left).is_some();
        let paths = patched.into_iter().chain(tools::paths(input)).map(|path| absolute(path, cwd));
        let paths = paths.flat_map(|path| normalised(&path).into_iter().chain([path]));
        let files = paths.take_while(fits).collect();
        Some(Self { text: text::shorten(&text, MAX_BYTES), files, exact })
    }

    pub fn digest(&self) -> Option<u16> {
        self.exact.then(|| input_digest(&self.text))
    }
}

pub(super) fn input_digest(text: &str) -> u16 {
    let digest = Sha256::digest(text);
    u16::from_be_bytes([digest[0], digest[1]])
}

/// The files that a patch touches, also where a shell command carries the patch.
pub fn patch_files(text: &str) -> Vec<&str> {
    if !text.contains("*** Begin Patch") {
        return Vec::new();
    }
    let lines = text.lines().map(str::trim);
    lines.filter_map(|line| PATCH_LEADS.iter().find_map(|lead| line.strip_prefix(lead))).collect()
}

fn as_json(input: &Value) -> Option<String> {
    let empty = input.is_null() || input.as_object().is_some_and(|fields| fields.is_empty());
    (!empty).then(|| text::shorten(&input.to_string(), MAX_JSON_BYTES))
}

fn absolute(path: &str, cwd: Option<&str>) -> String {
    let has_root = path.starts_with(['/', '\\', '~']) || path.get(1..2) == Some(":");
    match cwd.filter(|cwd| !has_root && cwd.len() < 1024) {
        Some(cwd) => format!("{}/{}", cwd.trim_end_matches('/'), path.trim_start_matches("./")),
        None => path.to_owned(),
    }
}

/// Where a path leads if no name in it is a link. Missing if it already says so.
fn normalised(path: &str) -> Option<String> {
    let slashed = path.replace('\\', "/");
    let mut written = slashed.trim_end_matches('/').split('/');
    let is_root = |name: &str| name.is_empty() || name.len() == 2 && name.ends_with(':');
    let mut names = Vec::from_iter(written.next());
    for name in written {
        match (name, names.as_slice()) {
            ("" | ".", _) => {}
            ("..", [first]) if is_root(first) => {}
            ("..", [] | ["~" | "."] | [.., ".."]) => names.push(name),
            ("..", _) => drop(names.pop()),
            _ => names.push(name),
        }
    }
    let plain = names.join("/");
    (!plain.is_empty() && plain != slashed.trim_end_matches('/')).then_some(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_roundabout_path_is_also_spelled_plainly() {
        for (written, plain) in [
            ("/home/x/p/../../../../etc/./passwd", Some("/etc/passwd")),
            ("//etc//passwd", Some("/etc/passwd")),
            (r"C:\a\..\..\b", Some("C:/b")),
            ("a/../../b", Some("../b")),
            ("~/../../b", None),
            (r"C:\a\b", None),
            ("/etc/", None),
        ] {
            assert_eq!(normalised(written).as_deref(), plain, "{written}");
        }
    }
}
