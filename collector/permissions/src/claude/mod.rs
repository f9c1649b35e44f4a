//! Claude Code's rules.
//!
//! A deny rule wins if it matches any part of a call, and looks through much. Allow rules must meet
//! every need of a call, and look through little.

mod needs;
mod paths;
mod programs;
mod rule;
mod script;

use hooktrail_core::dialects::ToolKind;

pub(crate) use needs::{Need, Reading};
pub(crate) use paths::{Access, is_within};
pub(crate) use rule::Rule;
pub(crate) use script::Script;

use crate::call::Subject;
use crate::{Call, Effect, Verdict};

pub(crate) const SHELL_TOOL: &str = "Bash";

/// The home folder, where a transcript is in its usual place.
pub(crate) fn home_of(transcript: &str) -> Option<String> {
    Some(transcript.replace('\\', "/").split_once("/.claude/projects/")?.0.to_owned())
}

pub(crate) fn decide(rules: &[Rule], effect: Effect, call: &Call) -> Verdict {
    let by_itself = Verdict::any(rules.iter().map(|rule| by_itself(rule, effect, call)));
    let by_its_parts = match (&call.subject, effect) {
        (Subject::ClaudeScript(script), Effect::Deny) => script.is_denied(rules, call),
        (Subject::ClaudeScript(script), Effect::Allow) => script.is_allowed(rules, call),
        _ => Verdict::No,
    };

    let verdict = by_itself.max(by_its_parts);
    match effect {
        Effect::Deny => verdict,
        Effect::Allow => verdict.min(!edits_protected_path(call)),
    }
}

/// All but what a rule says about the parts of a script.
fn by_itself(rule: &Rule, effect: Effect, call: &Call) -> Verdict {
    let is_unread = matches!(call.subject, Subject::Unknown);
    match rule {
        Rule::Tool(name) => {
            let forbids_editing = effect == Effect::Deny
                && name.exact() == Some(Access::Read.tool())
                && Access::of_tool(&call.tool) == Some(Access::Edit);
            name.judge(&call.tool).max(forbids_editing.into())
        }
        Rule::Command(_) => Verdict::perhaps(is_unread && call.tool == SHELL_TOOL),
        Rule::Path(access, pattern) => {
            let reaches = access.reaches(&call.tool, effect);
            match &call.subject {
                Subject::Path(path) => reaches.min(pattern.judge(path, effect, call)),
                _ if is_unread => {
                    Verdict::perhaps(reaches != Verdict::No || call.tool == SHELL_TOOL)
                }
                _ => Verdict::No,
            }
        }
        Rule::Domain(pattern) => match &call.subject {
            Subject::Host(host) => pattern.matches(host).into(),
            _ => Verdict::perhaps(ToolKind::of(&call.tool) == ToolKind::Fetch),
        },
        Rule::Parameter { tool, name, value } if *tool == call.tool => {
            let Some(parameters) = &call.parameters else { return Verdict::CannotTell };
            let given = parameters.iter().find(|(given, _)| given == name);
            given.map_or(Verdict::No, |(_, given)| value.judge(given))
        }
        Rule::Parameter { .. } => Verdict::No,
        Rule::Untried { tool } => Verdict::perhaps(*tool == call.tool),
    }
}

/// No allow rule covers a write to the files that configure the agent, git or a shell.
pub(crate) fn edits_protected_path(call: &Call) -> Verdict {
    let edits = Access::of_tool(&call.tool) == Some(Access::Edit);
    let is_protected = |path| paths::is_protected(call.folder.as_deref(), path);
    match &call.subject {
        Subject::Path(path) if edits => is_protected(path),
        Subject::Unknown => Verdict::perhaps(edits),
        Subject::ClaudeScript(script) => Verdict::any(script.edited().map(is_protected)),
        _ => Verdict::No,
    }
}
