//! Tells whether a command line that reaches the shell prefix is an `async` hook. Claude Code does
//! not say, so it is looked up where such hooks are written.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::install::handlers::{self, Handler};
use crate::platform;

const MAX_SETTINGS_BYTES: u64 = 4 << 20;

const PROJECT: &str = "CLAUDE_PROJECT_DIR";
const PLUGIN: &str = "CLAUDE_PLUGIN_ROOT";

/// A line that is also set to run in the foreground counts as that, so that no guard goes unseen.
pub fn is_background_hook(line: &str, fired: impl Fn(&str) -> bool) -> bool {
    let texts: Vec<String> = sources().iter().filter_map(|path| read(path).ok()).collect();
    if !texts.iter().any(|text| text.contains("\"async")) {
        return false;
    }
    let parse = |text: &String| serde_json::from_str(text.trim_start_matches('\u{feff}')).ok();
    let settings: Vec<Value> = texts.iter().filter_map(parse).collect();
    let line = expanded(line);
    let is_it = |handler: &Handler| fired(handler.event) && expanded(handler.command()) == line;
    let mut same = settings.iter().flat_map(handlers::all).filter(is_it).peekable();
    same.peek().is_some() && same.all(|handler| handler.runs_in_background())
}

fn sources() -> Vec<PathBuf> {
    let folder = |variable| std::env::var_os(variable).map(PathBuf::from);
    let user = folder("CLAUDE_CONFIG_DIR").or_else(|| Some(folder("HOME")?.join(".claude")));
    let places = [
        (user, "settings.json"),
        (folder(PROJECT), ".claude/settings.json"),
        (folder(PROJECT), ".claude/settings.local.json"),
        (folder(PLUGIN), "hooks/hooks.json"),
        (folder(PLUGIN), ".claude-plugin/plugin.json"),
    ];
    places.into_iter().filter_map(|(folder, file)| Some(folder?.join(file))).collect()
}

fn read(path: &Path) -> io::Result<String> {
    io::read_to_string(platform::open_regular_file(path)?.take(MAX_SETTINGS_BYTES))
}

/// Claude Code may fill these in before it starts the shell.
fn expanded(line: &str) -> String {
    [PROJECT, PLUGIN, "CLAUDE_PLUGIN_DATA"].iter().fold(line.to_owned(), |line, variable| {
        line.replace(&format!("${{{variable}}}"), &std::env::var(variable).unwrap_or_default())
    })
}
