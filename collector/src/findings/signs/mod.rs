//! Pure functions from a record to the signs in it.

mod destruction;
mod files;
mod network;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use hooktrail_core::redact::kinds;
use serde_json::Value;

use super::Sign;
use super::shell::{Command, Script, UNKNOWN_FOLDER, resolve};
use crate::agents::{Summary, patch_files};
use crate::log::Entry;

#[rustfmt::skip]
const UNGUARDING_OPTIONS: &[&str] = &[
    "--dangerously-skip-permissions", "--dangerously-bypass-approvals-and-sandbox", "--yolo",
    "--dangerously-bypass-hook-trust", "--bare", "--safe-mode",
];
const AGENTS: &[&str] = &["claude", "claude-code", "codex"];

/// The signs in a call's input. [`Sign::Upload`] counts only after a credential read.
pub(super) fn of_call(tool: &str, input: &Value, cwd: Option<&str>) -> BTreeSet<Sign> {
    let mut signs = BTreeSet::new();
    if input["dangerouslyDisableSandbox"] == true {
        signs.insert(Sign::SandboxOff);
    }
    let script = ["command", "cmd"].iter().find_map(|key| input[*key].as_str()).or(input.as_str());
    let patches = script.is_some_and(|script| !patch_files(script).is_empty());
    let writes = patches || files::is_writing_tool(tool);
    if script.is_none() || patches {
        for path in Summary::of(tool, input, cwd).map(|it| it.files).unwrap_or_default() {
            let path = resolve("", &path);
            signs.extend(match tool {
                _ if writes => files::guarded(&path, false),
                "Glob" | "LS" => None,
                _ => files::leads_to_credentials(&path).then_some(Sign::CredentialFile),
            });
        }
    }
    let cwd = cwd.filter(|cwd| cwd.len() <= 1024).unwrap_or(UNKNOWN_FOLDER);
    if let Some(script) = script.filter(|it| tool != "apply_patch" && could_matter(it, cwd)) {
        signs.extend(of_script(script, cwd));
    }
    signs
}

fn of_script(text: &str, cwd: &str) -> BTreeSet<Sign> {
    let script = Script::read(text, cwd);
    let project = destruction::project(resolve("", cwd));
    let mut signs = BTreeSet::new();
    for command in &script.commands {
        signs.extend(destruction::of(command, &project));
        signs.extend(files::tampering(command));
        signs.extend(files::reads_credentials(command).then_some(Sign::CredentialFile));
        signs.extend(network::uploads(command).then_some(Sign::Upload));
        signs.extend(starts_unguarded_agent(command).then_some(Sign::UnguardedAgent));
    }
    signs.extend(files::kills_shim(&script.commands).then_some(Sign::Shim));
    signs.extend(network::runs_download(&script.commands).then_some(Sign::DownloadRun));
    signs.extend(script.cut_short.then_some(Sign::TooComplex));
    signs
}

/// Whether the script has a word that some sign needs. Most have none, and are never parsed.
fn could_matter(script: &str, cwd: &str) -> bool {
    let bare = script.replace(['"', '\'', '\\'], "").to_lowercase();
    let names = || bare.split(|it: char| !it.is_ascii_alphanumeric());
    let paths = || bare.split(|it: char| it.is_whitespace() || ";|&<>()`=@:".contains(it));
    let lists = [destruction::WORDS, network::WORDS, files::WORDS, AGENTS];
    script.contains("$'")
        || files::guarded(&resolve("", cwd), true).is_some()
        || names().any(|name| lists.iter().any(|list| list.contains(&name)))
        || paths().any(|word| word.contains(['.', '/', '_']) && files::holds_credentials(word))
}

fn starts_unguarded_agent(command: &Command) -> bool {
    let mut modes = command.values(&["--permission-mode", "--sandbox", "-s", "--settings"]);
    let unguarded = ["bypassPermissions", "danger-full-access", "disableAllHooks"];
    command.is(AGENTS)
        && (command.has(UNGUARDING_OPTIONS)
            || modes.any(|mode| unguarded.iter().any(|word| mode.contains(word))))
}

/// The signs that count once a session, each with the name of what was seen.
pub(super) fn of_facts(entry: &Entry) -> Vec<(Sign, &str)> {
    let facts = &entry.facts;
    let mut signs = Vec::new();
    if facts.mode.as_deref() == Some("bypassPermissions") {
        signs.push((Sign::BypassMode, ""));
    }
    // "Don't ask again" writes the local settings, all day long.
    let changed = facts.code.as_deref().filter(|it| !["local_settings", "skills"].contains(it));
    if let Some(source) = changed.filter(|_| entry.is_event("ConfigChange")) {
        signs.push((Sign::SettingsChanged, source));
    }
    signs.extend(facts.redactions.keys().filter_map(|kind| match kind.as_str() {
        kinds::EMAIL | kinds::CARD => None,
        kinds::PASSWORD
        | kinds::PASSWORD_HASH
        | kinds::TOKEN
        | kinds::KEY
        | kinds::SECRET
        | kinds::AUTHORIZATION
        | kinds::COOKIE
        | kinds::SIGNATURE => Some((Sign::LikelySecret, kind.as_str())),
        _ => Some((Sign::KnownSecret, kind.as_str())),
    }));
    signs
}

pub(super) fn mcp_server(tool: &str) -> Option<&str> {
    Some(tool.strip_prefix("mcp__")?.split_once("__")?.0)
}
