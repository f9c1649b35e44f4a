//! Gemini CLI's transcript. It writes a message again each time that one of its calls changes state.

use serde_json::Value;

use super::Gemini;
use crate::dialects::call_row::CallRow;
use crate::dialects::tools::mcp_name;
use crate::dialects::{DecidedBy, Ending, RowMemory, ToolKind};

const BY_HOOK: &[&str] = &["Tool execution blocked: ", "Agent execution stopped by hook: "];
const BY_RULE: &[&str] =
    &["Tool execution denied by policy", "Tool execution for \"", "Path not in workspace"];

pub fn calls(row: &Value) -> impl Iterator<Item = &Value> {
    row["toolCalls"].as_array().into_iter().flatten()
}

/// One part for each call, once it is over.
pub fn finished_calls(row: &Value, memory: &mut RowMemory) -> Vec<Value> {
    let part = |call: &Value| {
        let (id, ending) = (call["id"].as_str()?, ending(call)?);
        let row = CallRow {
            id: Some(id),
            timestamp: call["timestamp"].as_str(),
            delegate: call["agentId"].as_str(),
            tool: tool_name(call),
            input: call.get("args"),
            ..ending
        };
        memory.is_news(id).then(|| row.into_part(&Gemini))
    };
    calls(row).filter_map(part).collect()
}

/// Only the name that it displays, `TOOL (SERVER MCP Server)`, tells an MCP tool from its server.
pub fn tool_name(call: &Value) -> Option<String> {
    let shown = call["displayName"].as_str().and_then(|name| name.strip_suffix(" MCP Server)"));
    match shown.and_then(|name| name.split_once(" (")) {
        Some((tool, server)) => Some(mcp_name(server, tool)),
        None => call["name"].as_str().map(str::to_owned),
    }
}

pub fn ending(call: &Value) -> Option<CallRow<'_>> {
    let response = &call["result"][0]["functionResponse"]["response"];
    let error = response["error"].as_str().unwrap_or_default();
    let is_shell = call["name"].as_str().map(ToolKind::of) == Some(ToolKind::Shell);

    Some(match call["status"].as_str()? {
        "success" if is_shell => ending_of_command(&response["output"], &call["resultDisplay"]),
        "success" => CallRow::ended(Ending::Succeeded),
        "error" => match BY_HOOK.iter().find_map(|lead| error.strip_prefix(lead)) {
            Some(reason) => CallRow::blocked_by_hook(reason),
            None if BY_RULE.iter().any(|lead| error.starts_with(lead)) => {
                CallRow::refused(DecidedBy::Rule, error)
            }
            // If it did run, an event says so.
            None => CallRow::ended(Ending::Invalid),
        },
        "cancelled" if error.ends_with("User denied execution.") => {
            CallRow::refused(DecidedBy::User, "User denied execution.")
        }
        "cancelled" => CallRow::ended(Ending::Closed),
        _ => return None,
    })
}

/// The agent adds a line after the output if a command failed. The command can print the same
/// words, so what was displayed as its output is taken off first.
fn ending_of_command(output: &Value, displayed: &Value) -> CallRow<'static> {
    let text = output.as_str().unwrap_or_default();
    let Some((text, _)) = text.rsplit_once("\nProcess Group PGID: ") else {
        return CallRow::ended(Ending::Ran);
    };

    let printed = text.split_once("Output: ").map_or(text, |(_, printed)| printed);
    let added = displayed.as_str().and_then(|shown| printed.strip_prefix(shown));
    let mut lines = added.unwrap_or(text).rsplit('\n');
    let last = lines.find(|line| !line.starts_with("Background PIDs: ")).unwrap_or_default();

    match last.split_once(": ").and_then(|(label, number)| Some((label, number.parse().ok()?))) {
        Some(("Exit Code", code)) => CallRow::exited(code),
        Some(("Signal", _)) => CallRow::ended(Ending::Failed),
        _ => CallRow::exited(0),
    }
}
