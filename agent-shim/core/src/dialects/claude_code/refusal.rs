//! How Claude Code words a refusal, and names the hook behind it.

use std::ops::Range;

use crate::hook_name;

const NO_STDERR: &str = "No stderr output";

/// Its own words before a refusal's reason.
const REFUSALS: &[&str] = &[
    " hook error: ",
    " hook feedback:",
    " operation blocked by hook:",
    "Failed with non-blocking status code: ",
    "Permission to use ",
    "The user doesn't want to proceed with this tool use.",
    "User rejected tool use",
    "<tool_use_error>",
];

/// The fields of a transcript that quote a hook's command with none of those words before it.
const STARTING_WITH_COMMAND: &[&str] = &["blockingError", "hookErrors", "message"];

#[rustfmt::skip]
const BLOCKING_EVENTS: &[&str] = &[
    "PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch", "PermissionRequest",
    "PreSkillShellCommand", "UserPromptSubmit", "UserPromptExpansion", "Stop", "SubagentStop",
];

pub fn wording(text: &str) -> Option<&str> {
    let (wording, rest) = after_wording(text)?;
    let hook = if wording.contains("hook") { hook_command(rest) } else { 0 };
    Some(&text[..text.len() - rest.len() + hook])
}

/// Which of [`REFUSALS`] the text starts with, and what follows it.
fn after_wording(text: &str) -> Option<(&'static str, &str)> {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b":_-".contains(byte);
    let name = text.bytes().take(160).take_while(in_name).count();
    let event = text[..name].split(':').next().unwrap_or_default();
    let name = if BLOCKING_EVENTS.contains(&event) { name } else { 0 };
    REFUSALS.iter().find_map(|wording| {
        let at = if wording.starts_with(' ') { name } else { 0 };
        Some((*wording, text[at..].strip_prefix(wording)?))
    })
}

pub fn command_in(key: &str, text: &str) -> Option<Range<usize>> {
    let rest = match after_wording(text) {
        Some((wording, rest)) if wording.contains("hook") => rest.trim_start_matches('\n'),
        None if STARTING_WITH_COMMAND.contains(&key) => text,
        _ => return None,
    };
    let (command, _) = command_and_reason(rest)?;
    let start = text.len() - rest.len() + "[".len();
    Some(start..start + command.len())
}

/// The length of a leading `[command]: `, by which Claude Code names the hook that blocked.
fn hook_command(text: &str) -> usize {
    let command = text.strip_prefix('\n').unwrap_or(text);
    let line = command[..command.floor_char_boundary(1024)].lines().next().unwrap_or_default();
    let end = line.find("]: ").filter(|_| line.starts_with('['));
    let end = end.filter(|end| !hook_name::is_prose(&line[1..*end]));
    end.map_or(0, |end| text.len() - command.len() + end + "]: ".len())
}

/// `PreToolUse:Bash hook error: [command]: reason`, where only exit 2 gives the command.
pub fn hook_refusal(text: &str) -> Option<(Option<String>, &str)> {
    let (tool, rest) = text.strip_prefix("PreToolUse:")?.split_once(" hook error: ")?;
    (!tool.contains(char::is_whitespace)).then(|| split_command(rest))
}

/// The hook's name, if the text starts with its command, and the reason.
pub fn split_command(text: &str) -> (Option<String>, &str) {
    match command_and_reason(text) {
        Some((command, reason)) => (Some(hook_name::from_transcript(command)), reason),
        None => (None, text),
    }
}

/// `[command]: reason`. The command may hold brackets itself, and a reason that a hook gave in JSON
/// may start with a tag that looks the same, such as `[SEC-101]: `.
fn command_and_reason(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix('[')?;
    let mut depth = 1;
    let mut closings = rest.match_indices(['[', ']']).filter_map(|(at, bracket)| {
        depth += if bracket == "[" { 1 } else { -1 };
        (depth <= 0 && rest[at..].starts_with("]: ")).then_some(at)
    });
    let end = closings.next().or_else(|| rest.find("]: "))?;
    let (command, reason) = (&rest[..end], &rest[end + "]: ".len()..]);
    // A bare word is a program if the reason came from stderr, which ends in a line feed.
    let is_command = command.contains(['/', '\\', '$', '='])
        || !command.starts_with(char::is_uppercase)
            && (command.contains([' ', '.']) || reason.ends_with('\n') || reason == NO_STDERR);
    is_command.then_some((command, reason))
}

/// Without the tags and the standing orders that are meant for the model.
pub fn refusal_in_short(text: &str) -> &str {
    const PERSON: &str = "The user doesn't want to proceed with this tool use.";
    if text.starts_with(PERSON) {
        return text.split_once("the user said:").map_or(PERSON, |(_, words)| words);
    }
    let inner = text.trim().strip_prefix("<tool_use_error>");
    inner.map_or(text, |inner| inner.trim_end_matches("</tool_use_error>"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_in_brackets_is_told_from_a_tag() {
        let inline = "grep -q x && echo '[policy]: no' >&2";
        for (text, command, reason) in [
            ("[~/hooks/guard.sh]: no\n", Some("guard.sh"), "no\n"),
            ("[guard]: no\n", Some("guard"), "no\n"),
            (&format!("[{inline}]: [policy]: no"), Some(inline), "[policy]: no"),
            (r"[grep '\[' x]: no", Some(r"grep '\[' x"), "no"),
            ("[SEC-101]: no", None, "[SEC-101]: no"),
            ("[policy]: no", None, "[policy]: no"),
            ("[Data policy]: no", None, "[Data policy]: no"),
        ] {
            assert_eq!(split_command(text), (command.map(hook_name::from_command), reason));
        }
    }
}
