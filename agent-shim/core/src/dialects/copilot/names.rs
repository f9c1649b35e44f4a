//! Copilot CLI has two spellings of its events and its tools. A hook that is registered in camelCase
//! gets the tools' own names, as the transcript has them, and mostly no name of its event.

use serde_json::Value;

use crate::dialects::summary::patch_files;

pub fn event(payload: &Value) -> Option<&'static str> {
    let has = |key| payload.get(key).is_some();
    Some(match () {
        _ if payload["hookName"] == "permissionRequest" => "PermissionRequest",
        _ if has("toolResult") => "PostToolUse",
        _ if has("toolName") && has("error") => "PostToolUseFailure",
        _ if has("toolName") => "PreToolUse",
        _ if has("transformedPrompt") => "UserPromptTransformed",
        _ if has("prompt") => "UserPromptSubmit",
        _ if has("stopReason") && has("agentName") => "SubagentStop",
        _ if has("stopReason") => "Stop",
        _ if has("agentName") => "SubagentStart",
        _ if has("trigger") => "PreCompact",
        _ if has("error") => "ErrorOccurred",
        _ if has("source") => "SessionStart",
        _ if has("reason") => "SessionEnd",
        _ => return None,
    })
}

/// As a hook in PascalCase is told it, but that a patch and PowerShell keep names of their own.
pub fn tool<'a>(name: &'a str, input: &Value) -> &'a str {
    match name {
        "Edit" if input.as_str().is_some_and(|text| !patch_files(text).is_empty()) => "apply_patch",
        "Bash" if cfg!(windows) => "PowerShell",
        "bash" => "Bash",
        "powershell" => "PowerShell",
        "view" => "Read",
        "create" => "Write",
        "edit" | "str_replace_editor" => "Edit",
        "grep" | "rg" => "Grep",
        "glob" => "Glob",
        "task" => "Agent",
        "web_fetch" => "WebFetch",
        "web_search" => "WebSearch",
        "ask_user" => "AskUserQuestion",
        "update_todo" => "TodoWrite",
        other => other,
    }
}

/// An MCP tool is `SERVER-TOOL`, and no other has a hyphen. Both halves may have more, so the
/// servers that are `configured` settle it.
pub fn mcp_tool(name: &str, configured: impl FnOnce() -> Vec<String>) -> Option<(&str, &str)> {
    let last = name.rfind('-').filter(|_| !name.starts_with(crate::dialects::MCP_PREFIX))?;
    let servers = configured();
    let mut hyphens = name.rmatch_indices('-').map(|(hyphen, _)| hyphen);
    let known = hyphens.find(|hyphen| servers.iter().any(|server| *server == name[..*hyphen]));

    let hyphen = known.unwrap_or(last);
    Some((&name[..hyphen], &name[hyphen + 1..]))
}
