//! What the fields of the agents' events and transcripts hold, by name.
//! [`known`](super::known) says where a name has that meaning.

use serde_json::Value;

use crate::hook_name;

const MAX_LISTED_FACTS: usize = 16;

/// Where each agent puts a call's input.
pub const INPUT_KEYS: &[&str] =
    &["tool_input", "toolInput", "toolArgs", "tool_args", "input", "arguments"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// An id, name, code or number: kept at every level.
    Fact,
    /// A folder or file of the agent's own: kept at every level.
    Place,
    /// What a tool was asked to do.
    ToolInput,
    /// What a tool or the model answered.
    Output,
    Prompt,
    Text,
}

pub fn role(key: &str, value: &Value) -> Role {
    let scalar = !value.is_object() && !value.is_array();
    match key {
        _ if INPUT_KEYS.contains(&key) => Role::ToolInput,
        "updatedInput" | "edits" => Role::ToolInput,
        // A form and what the user typed into it.
        "content" | "requested_schema" if value.is_object() => Role::ToolInput,
        "tool_response"
        | "tool_output"
        | "tool_result"
        | "toolResult"
        | "toolUseResult"
        | "updatedToolOutput"
        | "updatedMCPToolOutput"
        | "output"
        | "aggregated_output"
        | "last_assistant_message"
        | "compact_summary"
        | "delta"
        | "excerpt"
        | "error_message"
        | "error_details" => Role::Output,
        "workspace_roots" if is_list_of(value, Value::is_string) => Role::Place,
        "failedHookErrorIndexes" if is_list_of(value, Value::is_u64) => Role::Fact,
        _ if scalar && is_place(key) => Role::Place,
        _ if scalar && is_fact(key) => Role::Fact,
        "reason" | "error" if value.as_str().is_some_and(is_listed_cause) => Role::Fact,
        _ if scalar && may_be_code(key) && value.as_str().is_none_or(is_code) => Role::Fact,
        "error" => Role::Output,
        "prompt"
        | "initialPrompt"
        | "transformedPrompt"
        | "command_args"
        | "custom_instructions" => Role::Prompt,
        _ => Role::Text,
    }
}

fn is_list_of(value: &Value, is_item: fn(&Value) -> bool) -> bool {
    value
        .as_array()
        .is_some_and(|items| items.len() <= MAX_LISTED_FACTS && items.iter().all(is_item))
}

/// Fields that padding elsewhere must never push out.
pub fn is_essential(key: &str) -> bool {
    is_fact(key)
        || is_place(key)
        || may_be_code(key)
        || is_subject(key)
        || matches!(key, "reason" | "error")
}

/// What a call or an event is about.
pub fn is_subject(key: &str) -> bool {
    is_command(key)
        || is_path(key)
        || matches!(key, "tool_input" | "prompt" | "url" | "tool_calls" | "background_tasks")
        || matches!(key, "mcp_server" | "hookSpecificOutput" | "permissionDecision" | "decision")
}

pub fn is_command(key: &str) -> bool {
    matches!(key, "command" | "cmd" | "script")
}

/// Text that a tool writes to a file, or looks for in it.
#[rustfmt::skip]
pub fn is_file_text(key: &str) -> bool {
    matches!(
        key,
        "content" | "contents" | "text" | "data" | "file_text" | "old_string" | "new_string"
            | "old_str" | "new_str" | "oldText" | "newText" | "new_source" | "code_edit" | "diff"
    )
}

pub fn is_path(key: &str) -> bool {
    matches!(
        key,
        "file_path"
            | "filePath"
            | "path"
            | "notebook_path"
            | "absolute_path"
            | "target_file"
            | "filename"
            | "filenames"
            | "paths"
            | "glob"
            | "uri"
    )
}

fn is_place(key: &str) -> bool {
    matches!(
        key,
        "cwd"
            | "transcript_path"
            | "agent_transcript_path"
            | "old_cwd"
            | "new_cwd"
            | "transcriptPath"
    )
}

#[rustfmt::skip]
fn is_fact(key: &str) -> bool {
    is_measure(key) || matches!(
        key,
        "session_id" | "sessionId" | "conversation_id" | "generation_id" | "thread_id" | "turn_id"
            | "prompt_id" | "promptId" | "tool_use_id" | "toolUseID" | "call_id" | "request_id"
            | "response_id" | "agent_id" | "agentId" | "task_id" | "message_id" | "elicitation_id"
            | "id" | "uuid" | "parentUuid" | "sourceToolAssistantUUID" | "timestamp"
            | "hook_event_name" | "hookEventName" | "hookEvent" | "hookName" | "tool_name"
            | "toolName" | "agent_type" | "agentType" | "name" | "mcp_server_name" | "command_name"
            | "teammate_name" | "team_name" | "model" | "from_model" | "to_model"
            | "requested_model" | "permission_mode" | "permissionMode" | "notification_type"
            | "reasonCode" | "reasonType" | "toolDenialKind" | "version" | "cli_version"
            | "cursor_version" | "media_type" | "hookRunId" | "subagent_id" | "tool_call_id"
    )
}

/// A number or a switch.
#[rustfmt::skip]
pub fn is_measure(key: &str) -> bool {
    matches!(
        key,
        "stop_hook_active" | "is_interrupt" | "is_error" | "duration_ms" | "duration_us" | "durationMs"
            | "exit_code" | "exitCode" | "timedOut" | "timeoutMs" | "continue" | "rewrites" | "halts"
            | "duration" | "secs" | "nanos" | "ordinal" | "count" | "bytes" | "context_tokens"
            | "context_window_size" | "seconds_since_last_response" | "tool_target_is_remote"
            | "recurring" | "sandbox" | "loop_count" | "toolDenialByPerson" | "toolDenialBeforeRun"
            | "preventedContinuation" | "promptKept" | "only_names_call"
    )
}

/// A `reason` or an `error` is free text as often as not, so one word there is no proof of a code.
#[rustfmt::skip]
fn is_listed_cause(text: &str) -> bool {
    matches!(
        text,
        // Why a session or a turn ended
        "clear" | "resume" | "logout" | "prompt_input_exit" | "bypass_permissions_disabled" | "other"
            | "stop" | "permission_denied" | "rewind" | "exit" | "complete" | "completed" | "error"
            | "abort" | "aborted" | "timeout" | "user_exit" | "interrupted" | "replaced" | "file_not_found"
            // Why the model gave no answer
            | "rate_limit" | "overloaded" | "authentication_failed" | "oauth_org_not_allowed"
            | "account_on_hold" | "verification_required" | "billing_error" | "invalid_request"
            | "model_not_found" | "server_error" | "max_output_tokens" | "cloud_credential_error"
            | "unknown"
            // Why the shim gave records up
            | "spool-full" | "write-failed" | "too-large" | "corrupt" | "refused" | "unreadable-row"
    )
}

/// Fields that hold a code in one event and a sentence in another.
#[rustfmt::skip]
fn may_be_code(key: &str) -> bool {
    matches!(
        key,
        "source" | "sources" | "ruleSource" | "failure_type" | "status" | "type" | "subtype" | "kind" | "level"
            | "trigger" | "via" | "mode" | "action" | "event" | "role" | "verdict" | "decision"
            | "permissionDecision" | "permission" | "behavior" | "grantScope" | "destination"
            | "memory_type" | "load_reason" | "expansion_type" | "command_source" | "invoked_by"
            | "server" | "tool" | "entrypoint" | "originator" | "promptSource" | "outcome"
            | "toolCallEnded" | "toolRefusal" | "toolResultFileRefusal" | "codex_error_info"
    )
}

fn is_code(text: &str) -> bool {
    let in_code = |byte: u8| byte.is_ascii_alphabetic() || b"_-:".contains(&byte);
    text.len() <= 48 && text.bytes().all(in_code)
}

/// The agents' own words before a refusal's reason.
const REFUSALS: &[&str] = &[
    " hook error: ",
    " hook feedback:",
    " operation blocked by hook:",
    "Command blocked by PreToolUse hook: ",
    "Tool call blocked by PreToolUse hook: ",
    "Failed with non-blocking status code: ",
    "Permission to use ",
    "The user doesn't want to proceed with this tool use.",
    "User rejected tool use",
    "exec command rejected by user",
    "patch rejected by user",
    "aborted by user",
    "exec_command failed: ",
    "apply_patch verification failed: ",
    "approval policy is ",
    "<tool_use_error>",
];

#[rustfmt::skip]
const BLOCKING_EVENTS: &[&str] = &[
    "PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch", "PermissionRequest",
    "PreSkillShellCommand", "UserPromptSubmit", "UserPromptExpansion", "Stop", "SubagentStop",
];

/// The start of `text` if it is an agent's fixed wording for a refusal. It tells the collector
/// what happened, and holds nothing of the user's but the names of an event, a tool and a hook.
pub fn refusal_wording(text: &str) -> Option<&str> {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b":_-".contains(byte);
    let name = text.bytes().take(160).take_while(in_name).count();
    let event = text[..name].split(':').next().unwrap_or_default();
    let name = if BLOCKING_EVENTS.contains(&event) { name } else { 0 };
    REFUSALS.iter().find_map(|wording| {
        let at = if wording.starts_with(' ') { name } else { 0 };
        let rest = text[at..].strip_prefix(wording)?;
        let hook = if wording.contains("hook") { hook_command(rest) } else { 0 };
        Some(&text[..text.len() - rest.len() + hook])
    })
}

/// The length of a leading `[command]: `, by which Claude Code names the hook that blocked.
fn hook_command(text: &str) -> usize {
    let command = text.strip_prefix('\n').unwrap_or(text);
    let line = command[..command.floor_char_boundary(1024)].lines().next().unwrap_or_default();
    let end = line.find("]: ").filter(|_| line.starts_with('['));
    let end = end.filter(|end| !hook_name::is_prose(&line[1..*end]));
    end.map_or(0, |end| text.len() - command.len() + end + "]: ".len())
}

/// The first line of `text` if it only gives an exit code.
pub fn exit_code_line(text: &str) -> Option<&str> {
    let code = text.strip_prefix("Exit code")?.trim_start_matches([':', ' ']);
    let digits = code.bytes().take(4).take_while(u8::is_ascii_digit).count();
    let line_end = usize::from(code[digits..].starts_with('\n'));
    (digits > 0).then(|| &text[..text.len() - code.len() + digits + line_end])
}
