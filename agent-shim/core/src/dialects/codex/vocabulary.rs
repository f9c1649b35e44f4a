//! The keys and codes that only Codex uses.

use crate::dialects::{Key, Term};

#[rustfmt::skip]
pub fn keys(key: Key) -> &'static [&'static str] {
    match key {
        Key::Input => &["input", "arguments"],
        Key::Telling => &["turn_id"],
        Key::Output => &["aggregated_output"],
        Key::Fact => &[
            "thread_id", "turn_id", "call_id", "response_id", "cli_version", "hookRunId",
        ],
        Key::Measure => &["secs", "nanos", "ordinal"],
        Key::Code => &["originator", "codex_error_info"],
        Key::RowGroup => &["payload", "item", "fragments", "duration", "sandbox_policy"],
        Key::Argument => &["workdir"],
        _ => &[],
    }
}

#[rustfmt::skip]
pub fn terms(term: Term) -> &'static [&'static str] {
    match term {
        Term::Cause => &["interrupted", "replaced"],
        Term::Program => &["codex"],
        Term::UnguardingOption => &[
            "--dangerously-bypass-approvals-and-sandbox", "--yolo",
            "--dangerously-bypass-hook-trust",
        ],
        Term::GuardOption => &["--sandbox", "-s"],
        Term::UnguardingValue => &["danger-full-access"],
        Term::SettingsPath => &[
            "/.codex/config.toml/", "/.codex/hooks.json/", "/.codex/hooks/", "/.codex/rules/",
            "/etc/codex/", "/programdata/openai/codex/",
        ],
        Term::SettingsFolder => &["/.codex"],
        _ => &[],
    }
}
