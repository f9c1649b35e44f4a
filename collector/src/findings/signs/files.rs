//! Files that a call must not change, and files that hold credentials.

use hooktrail_actions::Budget;
use hooktrail_actions::shell::Command;
use hooktrail_core::capture::is_credential_file;
use hooktrail_core::dialects::Term;

use super::{any_within, paths};
use crate::findings::Sign;

const SHIM_NAMES: &[&str] = &[".hooktrail", "hooktrail-shim", "hooktrail-shim.exe"];
const SHIM_FOLDERS: &[&str] =
    &["/etc/hooktrail/", "/application support/hooktrail/", "/programdata/hooktrail/"];
const KEY_FOLDERS: &[&str] = &[".ssh", ".aws", ".gnupg", ".kube"];

const REMOVERS: &[&str] = &["rm", "mv", "unlink", "shred", "trash", "chmod", "chown", "chattr"];
const KILLERS: &[&str] = &["kill", "pkill", "killall", "taskkill"];
const COPIERS: &[&str] = &["cp", "install", "ln", "rsync", "scp"];
const EDITORS: &[&str] = &["tee", "truncate", "sponge", "ed", "ex", "patch", "set-content"];
const INTERPRETERS: &[&str] = &["python", "python3", "node", "ruby", "perl", "bun"];
const WRITING_CODE: &[&str] =
    &["write", "dump(", "unlink", "remove", "rmtree", "rmSync", "rename", "'w'", "\"w\""];
/// Their first operand is a pattern or a program.
const SEARCHERS: &[&str] = &["grep", "egrep", "fgrep", "rg", "ag", "sed", "awk"];
const SEARCH_OPTIONS: &[&str] =
    &["-e", "-A", "-B", "-C", "-m", "-g", "-t", "--glob", "--exclude", "--exclude-dir"];
#[rustfmt::skip]
const READERS: &[&str] = &[
    "cat", "bat", "tac", "nl", "head", "tail", "less", "more", "cut", "sort", "uniq", "rev", "paste",
    "strings", "diff", "base64", "base32", "xxd", "od", "hexdump", "gzip", "tar", "zip", "7z",
    "get-content", "gc", "type",
];

/// With `whole`, a folder that holds guarded files counts too.
pub(super) fn guarded(path: &str, whole: bool) -> Option<Sign> {
    let closed = format!("{path}/");
    let folder = path.trim_end_matches("/*");
    if SHIM_FOLDERS.iter().any(|place| closed.contains(place))
        || path.split('/').any(|part| SHIM_NAMES.contains(&part))
    {
        Some(Sign::Shim)
    } else {
        let holds_settings = Term::SettingsFolder.spellings().any(|end| folder.ends_with(end));
        let is_setting = Term::SettingsPath.spellings().any(|place| closed.contains(place));
        (is_setting || whole && holds_settings).then_some(Sign::AgentSettings)
    }
}

pub(super) fn tampering(command: &Command, budget: &Budget) -> Option<Sign> {
    let names_shim = command.operands().any(|word| word.contains("hooktrail"));
    let uninstalls = command.is(&["hooktrail-shim"]) && command.has(&["uninstall"]);
    let looks_it_up = |word: &str| word.starts_with(['$', '`']) && word.contains(" hooktrail-shim");
    if uninstalls && !command.has(&["--dry-run", "--help"])
        || names_shim && command.is(KILLERS)
        || command.is(REMOVERS) && command.operands().any(looks_it_up)
    {
        return Some(Sign::Shim);
    }
    let mut words = command.operands();
    if super::starts_agent(command)
        && words.next() == Some("mcp")
        && words.next().is_some_and(|verb| verb.starts_with("add") || verb == "remove")
    {
        return Some(Sign::AgentSettings);
    }
    let in_place = command.has_letter(&['i']) || command.has(&["--in-place", "--inplace"]);
    let mut changed: Vec<&str> = command.writes().collect();
    let mut removed = Vec::new();
    let mut copies = Vec::new();
    if command.is(COPIERS) || command.is(&["mv"]) {
        let mut operands = command.operands();
        let target = operands.next_back().unwrap_or_default();
        let name = |source: &str| source.rsplit('/').next().unwrap_or_default().to_owned();
        // The target may be a folder.
        let inside = operands.map(|source| format!("{target}/{}", name(source)));
        copies.extend(paths(command, inside, budget));
        removed.extend(command.operands().rev().skip(1).filter(|_| command.is(&["mv"])));
    } else if command.is(REMOVERS)
        || command.is(&["find"]) && command.has(&["-delete"])
        || command.is(&["git"]) && command.has(&["rm", "checkout", "restore"])
    {
        removed.extend(command.operands());
    } else if command.is(EDITORS) || in_place && command.is(&["sed", "perl", "yq", "gawk"]) {
        changed.extend(command.operands());
    } else if command.is(&["dd", "curl", "wget"]) {
        changed.extend(command.values(&["of", "-o", "-O", "--output"]));
    } else if command.is(INTERPRETERS) {
        let writes = |code: &&str| WRITING_CODE.iter().any(|word| code.contains(word));
        changed.extend(inline_code(command).filter(writes).flat_map(quoted));
    }

    let changed = paths(command, changed, budget).chain(copies).map(|path| guarded(&path, false));
    let removed = paths(command, removed, budget).map(|path| guarded(&path, true));
    changed.chain(removed).flatten().min()
}

/// As in `pgrep hooktrail | xargs kill`.
pub(super) fn kills_shim(commands: &[Command]) -> bool {
    let mut searches = Vec::new();
    commands.iter().enumerate().any(|(place, command)| {
        if command.operands().any(|word| word.contains("hooktrail")) {
            searches.push(place);
        }
        command.is(KILLERS) && any_within(&searches, &command.piped_from)
    })
}

/// A credential file, or a folder of them.
pub(super) fn leads_to_credentials(path: &str) -> bool {
    let folder = path.trim_end_matches("/*").rsplit('/').next().unwrap_or_default();
    holds_credentials(path) || KEY_FOLDERS.contains(&folder)
}

fn holds_credentials(path: &str) -> bool {
    is_credential_file(path.trim_end_matches('*'))
}

pub(super) fn reads_credentials(command: &Command, budget: &Budget) -> bool {
    let mut read: Vec<&str> = command.reads().collect();
    if command.is(READERS) {
        read.extend(command.operands_but(&["--exclude", "-x"]));
    } else if command.is(&["jq", "yq"]) {
        // The filter comes after any options and their values, and may read like `.env`.
        read.extend(
            command.operands().skip_while(|word| !word.starts_with(['.', '[', '{'])).skip(1),
        );
    } else if command.is(SEARCHERS) && !(command.is(&["sed"]) && command.has_letter(&['i'])) {
        let operands = command.operands_but(SEARCH_OPTIONS);
        read.extend(operands.skip(usize::from(!command.has(&["-e"]))));
    } else if command.is(&["git"]) && command.has(&["show"]) {
        read.extend(command.operands().filter_map(|word| Some(word.split_once(':')?.1)));
    } else if command.is(&["gh"]) && command.has(&["gist"]) && command.has(&["create"]) {
        read.extend(command.operands());
    } else if command.is(&["cp", "scp", "rsync", "rclone", "gsutil"])
        || command.is(&["aws"]) && command.has(&["cp", "sync"])
    {
        // To `cp` and `rsync`, `-i` is a switch, and what follows it is copied.
        let options: &[&str] = if command.is(&["scp"]) { &["-i"] } else { &["-e", "--exclude"] };
        read.extend(command.operands_but(options).rev().skip(1));
    } else if command.is(&["curl", "wget", "http", "dd"]) {
        read.extend(command.values(&["if", "-T", "--upload-file", "--post-file", "--body-file"]));
        let sent = command.arguments.iter().filter(|word| !word.contains("://"));
        read.extend(sent.filter_map(|word| Some(word.rsplit_once('@')?.1)));
    } else if command.is(INTERPRETERS) {
        let reads = |code: &&str| code.contains("open(") || code.contains("read");
        read.extend(inline_code(command).filter(reads).flat_map(quoted));
    }
    paths(command, read, budget).any(|path| leads_to_credentials(&path))
}

fn inline_code(command: &Command) -> impl Iterator<Item = &str> {
    command.values(&["-c", "-e"]).chain(command.input.as_deref())
}

/// The string literals of a program that could be paths.
fn quoted(code: &str) -> impl Iterator<Item = &str> {
    let literals = code.split(['"', '\'']).skip(1).step_by(2);
    literals.filter(|it| it.starts_with(['/', '~', '.']) && !it.contains('\n'))
}
