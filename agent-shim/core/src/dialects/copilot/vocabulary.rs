//! The keys and codes that only Copilot CLI uses.

use crate::dialects::{Key, Term};

#[rustfmt::skip]
pub fn keys(key: Key) -> &'static [&'static str] {
    match key {
        Key::SessionId => &["sessionId"],
        Key::ParentSession => &["parent_agent_id", "parentAgentId"],
        Key::Subagent => &["agentId"],
        Key::ToolName => &["toolName"],
        Key::Input => &["toolInput", "toolArgs", "tool_args"],
        Key::Result | Key::Output => &["tool_result", "toolResult"],
        Key::OldText => &["old_str"],
        Key::NewText => &["new_str"],
        Key::WholeText => &["file_text"],
        Key::Prompt => &["initial_prompt", "initialPrompt", "transformedPrompt"],
        Key::Fact => &["toolName", "parent_agent_id", "parentAgentId", "agent_name", "agentName"],
        Key::Code => &["stop_reason"],
        Key::Place => &["transcriptPath"],
        Key::FileText => &["file_text", "old_str", "new_str"],
        Key::Argument => &["result_type", "text_result_for_llm", "view_range", "agent_type"],
        _ => &[],
    }
}

#[rustfmt::skip]
pub fn terms(term: Term) -> &'static [&'static str] {
    match term {
        Term::Cause => &["abort", "user_exit"],
        Term::Program => &["copilot"],
        Term::UnguardingOption => &["--allow-all", "--allow-all-tools", "--yolo"],
        Term::SettingsPath => &[
            "/.copilot/hooks/", "/.copilot/settings.json/", "/.copilot/config.json/",
            "/.copilot/mcp-config.json/", "/.github/hooks/", "/.github/copilot/settings*",
            "/etc/github-copilot/", "/programdata/github/copilot/",
        ],
        Term::SettingsFolder => &["/.copilot"],
        _ => &[],
    }
}
