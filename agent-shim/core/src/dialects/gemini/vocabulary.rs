//! The keys and codes that only Gemini CLI uses.

use crate::dialects::{Key, Term};

#[rustfmt::skip]
pub fn keys(key: Key) -> &'static [&'static str] {
    match key {
        Key::LastMessage | Key::Output => &["prompt_response"],
        Key::Target | Key::Path => &["absolute_path", "dir_path", "include"],
        Key::Fact => &["server_name", "original_request_name"],
        Key::Group => &["mcp_context"],
        Key::Argument => &[
            "allow_multiple", "is_background", "start_line", "end_line",
            "agent_name", "llmContent", "returnDisplay",
        ],
        _ => &[],
    }
}

#[rustfmt::skip]
pub fn terms(term: Term) -> &'static [&'static str] {
    match term {
        Term::PermissionNotice => &["ToolPermission"],
        Term::Program => &["gemini", "gemini-cli"],
        Term::UnguardingOption => &["--yolo"],
        Term::GuardOption => &["--approval-mode"],
        Term::UnguardingValue => &["yolo"],
        Term::SettingsPath => &[
            "/.gemini/settings.json/", "/.gemini/hooks/", "/.gemini/policies/", "/etc/gemini-cli/",
            "/application support/geminicli/", "/programdata/gemini-cli/",
        ],
        Term::SettingsFolder => &["/.gemini"],
        _ => &[],
    }
}
