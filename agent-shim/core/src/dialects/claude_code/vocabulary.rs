//! The keys and codes that only Claude Code uses.

use crate::dialects::{Key, Term};

#[rustfmt::skip]
pub fn keys(key: Key) -> &'static [&'static str] {
    match key {
        Key::LastMessage => &["error_details"],
        Key::Calls => &["tool_calls"],
        Key::Telling => &["prompt_id", "message_id"],
        Key::SandboxOff => &["dangerouslyDisableSandbox"],
        Key::Output => &[
            "toolUseResult", "updatedToolOutput", "compact_summary", "delta", "error_details",
        ],
        Key::Prompt => &["command_args", "custom_instructions"],
        Key::Fact => &[
            "prompt_id", "promptId", "toolUseID", "task_id", "message_id", "elicitation_id",
            "uuid", "parentUuid", "sourceToolAssistantUUID", "hookEvent", "hookName",
            "mcp_server_name", "command_name", "teammate_name", "team_name", "from_model",
            "to_model", "requested_model", "permissionMode", "reasonCode", "reasonType",
            "toolDenialKind",
        ],
        Key::Measure => &[
            "is_error", "durationMs", "exitCode", "timedOut", "timeoutMs",
            "seconds_since_last_response", "tool_target_is_remote", "recurring",
            "toolDenialByPerson", "toolDenialBeforeRun", "preventedContinuation", "promptKept",
            "only_names_call",
        ],
        Key::Code => &[
            "sources", "ruleSource", "subtype", "via", "grantScope", "destination", "memory_type",
            "load_reason", "expansion_type", "command_source", "invoked_by", "entrypoint",
            "promptSource", "toolCallEnded", "toolRefusal", "toolResultFileRefusal",
        ],
        Key::Place => &["old_cwd", "new_cwd"],
        Key::Text => &[
            "directory", "worktree_path", "scratchpad_dir", "trigger_file_path",
            "parent_file_path", "session_title", "task_subject", "task_description", "schedule",
            "ruleContent",
        ],
        Key::Group => &[
            "tool_calls", "background_tasks", "session_crons", "mcp_server", "effort",
            "context_window", "permission_suggestions", "updatedPermissions", "rules",
        ],
        Key::RowGroup => &[
            "attachment", "executedInput", "permissionDecision", "toolRefusal",
            "toolResultFileRefusal", "hookFraming", "hookFeedback", "hookInfos", "blockingError",
            "promptSubmitEnding", "ending",
        ],
        Key::List => &["sources", "hookErrors", "failedHookErrorIndexes", "directories", "globs"],
        Key::Path => &["notebook_path", "filenames"],
        Key::FileText => &["new_source"],
        Key::Argument => &[
            "skill", "replace_all", "output_mode", "run_in_background",
            "dangerouslyDisableSandbox", "subagent_type", "interrupted", "isImage", "is_error",
        ],
        _ => &[],
    }
}

#[rustfmt::skip]
pub fn terms(term: Term) -> &'static [&'static str] {
    match term {
        Term::Cause => &[
            "prompt_input_exit", "bypass_permissions_disabled", "rewind", "file_not_found",
            "rate_limit", "overloaded", "authentication_failed", "oauth_org_not_allowed",
            "account_on_hold", "verification_required", "billing_error", "invalid_request",
            "model_not_found", "server_error", "max_output_tokens", "cloud_credential_error",
            "stop",
        ],
        Term::QuestionNotice => &[
            "elicitation_dialog", "elicitation_url_dialog", "agent_needs_input",
        ],
        Term::IdleNotice => &["idle_prompt"],
        Term::TaskReport => &["task-notification", "teammate-message", "system"],
        Term::FinishedTask => &["completed", "failed", "killed", "stopped", "idle"],
        Term::HookTotal => &["hook_execution_complete"],
        Term::RoutineSettings => &["local_settings", "skills"],
        Term::Program => &["claude", "claude-code"],
        Term::UnguardingOption => &["--dangerously-skip-permissions", "--bare", "--safe-mode"],
        Term::GuardOption => &["--permission-mode", "--settings"],
        Term::UnguardingValue => &["bypassPermissions", "disableAllHooks"],
        Term::SettingsPath => &[
            "/.claude/settings.json/", "/.claude/settings.local.json/", "/.claude/hooks/",
            "/.claude.json/", "/.claude/settings*", "/etc/claude-code/",
            "/application support/claudecode/", "/program files/claudecode/",
        ],
        Term::SettingsFolder => &["/.claude"],
        _ => &[],
    }
}

#[rustfmt::skip]
pub const WORDING: &[(&str, &str)] = &[
    ("Setup", "Project set up"), ("TaskCreated", "Task added"), ("TaskCompleted", "Task done"),
    ("TeammateIdle", "A teammate went idle"), ("PostModelSwitch", "Model switched"),
    ("CwdChanged", "Working folder changed"), ("DirectoryAdded", "Folder added"),
    ("PreCompact", "Summarising the conversation"), ("PostCompact", "Conversation summarised"),
    ("task-notification", "a background task"), ("teammate-message", "a teammate"),
    ("system", "the agent itself"), ("loop_wakeup", "its loop"), ("schedule_wakeup", "a schedule"),
    ("poll_event", "something that it watches"), ("prompt_input_exit", "the person left"),
    ("max_output_tokens", "the answer was too long"), ("overloaded", "the model is overloaded"),
    ("oauth_org_not_allowed", "the organisation is not allowed"),
    ("policy_settings", "managed settings"), ("session_start", "at the start"),
    ("nested_traversal", "from a subfolder"), ("path_glob_match", "for a matching file"),
];
