//! Claude Code's shell prefix. Hooks, Bash commands, status lines and stdio MCP servers all reach it
//! as one command line, and nothing says which is which.

use std::path::PathBuf;

use memchr::memmem;
use serde_json::Value;

use super::policy;
use crate::dialects::handlers::{Handler, Layout};
use crate::dialects::{Machine, Purpose, ShellPrefix};
use crate::text::strip_bom;

const VARIABLE: &str = "CLAUDE_CODE_SHELL_PREFIX";
const PROJECT: &str = "CLAUDE_PROJECT_DIR";
const PLUGIN: &str = "CLAUDE_PLUGIN_ROOT";

pub const SHELL_PREFIX: ShellPrefix = ShellPrefix {
    variable: VARIABLE,
    is_hook: r#"[ -n "$CLAUDE_PROJECT_DIR" ] && [ "${AI_AGENT##*_}" != agent ]"#,
    keep_parent: KEEP_PARENT,
    find_hidden: FIND_HIDDEN,
    is_managed_elsewhere,
    purpose,
};

/// Some shells stay as the prefix's parent, and so stand between the agent and a hook.
const KEEP_PARENT: &str = r#"case $1 in *'$PPID'* | *'${PPID'*)
  is_hook && [ "${CLAUDE_PID:-$PPID}" != "$PPID" ] && set -- "(PPID=0) 2>/dev/null && PPID=$CLAUDE_PID; $1"
esac
"#;

/// It looks in the agent's own environment, and then in the user's settings, and starts no process.
/// A repository's settings are not read: nothing here tells whether the agent trusts them.
const FIND_HIDDEN: &str = r#"hooktrail_prefix= hooktrail_file=${CLAUDE_CONFIG_DIR:-$HOME/.claude}/settings.json
while IFS= read -rd '' hooktrail_text; do
  case $hooktrail_text in CLAUDE_CODE_SHELL_PREFIX=*) hooktrail_prefix=${hooktrail_text#*=} ;; esac
done 2>/dev/null <"/proc/${CLAUDE_PID:-$PPID}/environ"
if [[ -f $hooktrail_file && -r $hooktrail_file ]]; then
  IFS= read -rd '' hooktrail_text <"$hooktrail_file"
  [[ $hooktrail_text =~ \"CLAUDE_CODE_SHELL_PREFIX\"[[:space:]]*:[[:space:]]*\"(([^\"\\]|\\.)*)\" ]] &&
    IFS= read hooktrail_prefix <<<"${BASH_REMATCH[1]}"
fi
"#;

fn is_managed_elsewhere(machine: &dyn Machine) -> bool {
    policy::managed_files(machine).iter().any(|source| {
        source.path != policy::own_drop_in() && !source.settings["env"][VARIABLE].is_null()
    })
}

fn purpose(machine: &dyn Machine, line: &str, peek: &dyn Fn() -> Vec<u8>) -> Purpose {
    // Claude Code tells the project's folder to all but Bash commands, unless it has inherited it.
    let for_model = machine.variable("AI_AGENT").is_some_and(|role| role.ends_with("_agent"));
    let wraps_tool_call = line.contains(" eval ") && line.contains("pwd -P >|");
    if machine.variable(PROJECT).is_none() || for_model || wraps_tool_call {
        return Purpose::ShellTool;
    }

    let input = peek();
    let holds = |text: &str| memmem::find(&input, text.as_bytes()).is_some();
    let fired = |event: &str| holds(&format!(r#""hook_event_name":"{event}""#));
    if holds(r#""hook_event_name":"#) {
        let untimed = fired("Status") || is_background_hook(machine, line, fired);
        if untimed { Purpose::Other } else { Purpose::Hook }
    } else if holds(r#""jsonrpc":"#) {
        Purpose::McpServer
    } else {
        Purpose::Other
    }
}

/// An `async` hook is looked up where such hooks are written. A line that is also set to run in the
/// foreground counts as that, so that no guard goes unseen.
fn is_background_hook(machine: &dyn Machine, line: &str, fired: impl Fn(&str) -> bool) -> bool {
    let texts: Vec<_> = sources(machine).iter().filter_map(|path| machine.text(path)).collect();
    if !texts.iter().any(|text| text.contains("\"async")) {
        return false;
    }

    let parse = |text: &String| serde_json::from_str(strip_bom(text)).ok();
    let settings: Vec<Value> = texts.iter().filter_map(parse).collect();
    let line = expanded(machine, line);
    let is_it = |hook: &Handler| fired(hook.event) && expanded(machine, hook.command()) == line;
    let handlers = settings.iter().flat_map(|settings| Layout::GROUPED.handlers(settings));
    let mut same = handlers.filter(is_it).peekable();
    same.peek().is_some() && same.all(|handler| handler.runs_in_background())
}

fn sources(machine: &dyn Machine) -> Vec<PathBuf> {
    let folder = |variable| machine.variable(variable).map(PathBuf::from);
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

/// Claude Code may fill these in before it starts the shell.
fn expanded(machine: &dyn Machine, line: &str) -> String {
    [PROJECT, PLUGIN, "CLAUDE_PLUGIN_DATA"].iter().fold(line.to_owned(), |line, variable| {
        line.replace(&format!("${{{variable}}}"), &machine.variable(variable).unwrap_or_default())
    })
}
