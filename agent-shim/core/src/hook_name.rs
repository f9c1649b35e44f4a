//! A stable, readable name for a hook, from its command line.
//!
//! The name is the same on every machine and whether or not the hook is wrapped, which is what
//! lets a run that both `wrap` and a transcript saw count once. Names outlive content, so they
//! hold no argument: pass the redacted command.

mod prose;

use sha2::{Digest, Sha256};

pub use self::prose::{is_prose, is_status_message, of_prose};
use crate::launcher;

/// The name of the shim's own passive hook.
pub const OWN_HOOK: &str = "hooktrail";

const MAX_CHARS: usize = 64;

/// Programs that only start the one that matters.
const LAUNCHERS: &[&str] = &[
    "bash",
    "bun",
    "bunx",
    "dash",
    "deno",
    "env",
    "exec",
    "node",
    "npx",
    "perl",
    "php",
    "pipx",
    "pnpm",
    "poetry",
    "powershell",
    "pwsh",
    "ruby",
    "run",
    "sh",
    "tsx",
    "uv",
    "uvx",
    "yarn",
    "zsh",
];

pub fn from_command(command: &str) -> String {
    // In exec form a transcript quotes nothing, so the shim's folder may look like several words.
    let wrap =
        launcher::strip(command).and_then(|rest| rest.get(rest.find("hooktrail-shim wrap ")?..));
    let command = wrap.or(launcher::strip(command)).unwrap_or(command);

    let words = shlex::split(command)
        .unwrap_or_else(|| command.split_whitespace().map(str::to_owned).collect());
    from_words(&words)
}

/// For an exec-form hook: the program, then its arguments.
pub fn from_words(words: &[String]) -> String {
    let mut rest = words;
    while let [word, after @ ..] = rest {
        let program = base_name(word);
        if program == "hooktrail-shim" {
            return of_shim_command(after);
        }
        if let Some(next) = after_prelude(rest) {
            rest = next;
        } else if let ("-c" | "-lc", [script, ..]) = (word.as_str(), after) {
            return from_command(script);
        } else if starts_another(word, program) {
            rest = after;
        } else if program.contains('.') || after.is_empty() {
            return of_script(word);
        } else {
            // Many one-liners start with the same `jq` or `echo`; a digest tells them apart.
            let digest = Sha256::digest(words.join(" "));
            return format!("{}#{}", tidy(program), hex::encode(&digest[..2]));
        }
    }
    words.first().map_or_else(|| "hook".to_owned(), |word| tidy(base_name(word)))
}

/// The command that follows, if this one only prepares for it or looks whether it is there.
fn after_prelude(words: &[String]) -> Option<&[String]> {
    const PRELUDES: &[&str] =
        &[".", "[", "[[", "cd", "command", "exit", "export", "set", "source", "test", "which"];
    let ends = |word: &String| word == "&&" || word == "||" || word.ends_with(';');
    let end = words.iter().position(ends).filter(|_| PRELUDES.contains(&words[0].as_str()))?;
    Some(&words[end + 1..]).filter(|next| !next.is_empty())
}

/// `hooks/secrets/run.sh` is known by its folder. No other folder is, as it may be a user's home.
fn of_script(path: &str) -> String {
    const COMMON: &[&str] = &["check", "hook", "index", "main", "run"];
    let name = base_name(path);
    let mut folders = path.rsplit(['/', '\\']).skip(1);
    match (name.split('.').next(), folders.next(), folders.next()) {
        (Some(stem), Some(folder), Some("hooks")) if COMMON.contains(&stem) => {
            tidy(&format!("{folder}/{name}"))
        }
        _ => tidy(name),
    }
}

fn of_shim_command(arguments: &[String]) -> String {
    if arguments.first().is_none_or(|command| command != "wrap") {
        return OWN_HOOK.to_owned();
    }
    let mut halves = arguments.splitn(2, |word| word == "--");
    let flags = halves.next().unwrap_or_default();
    match (flags.windows(2).find(|pair| pair[0] == "--name"), halves.next()) {
        (Some(pair), _) => tidy(&pair[1]),
        (None, Some([script])) => from_command(script),
        (None, command) => from_words(command.unwrap_or_default()),
    }
}

fn starts_another(word: &str, program: &str) -> bool {
    let assignment = word.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
    assignment
        || word.starts_with('-')
        || matches!(word, "if" | "then" | "!" | "{")
        || LAUNCHERS.contains(&program)
        || program.strip_prefix("python").is_some_and(|version| {
            version.chars().all(|character| character.is_ascii_digit() || character == '.')
        })
}

fn base_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    name.strip_suffix(".exe").unwrap_or(name)
}

/// Makes any text fit to be a name, such as one given with `--name`.
pub fn tidy(name: &str) -> String {
    let allowed =
        |character: &char| character.is_alphanumeric() || " ._-#:@+/".contains(*character);
    let name: String = name.trim().chars().filter(allowed).take(MAX_CHARS).collect();
    if name.is_empty() { "hook".to_owned() } else { name }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hook_is_named_for_its_script() {
        for command in [
            "$HOME/hooks/guard.sh",
            "\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/guard.sh --strict",
            "bash '/Users/dev/my hooks/guard.sh'",
            "[ -x ~/hooks/guard.sh ] && ~/hooks/guard.sh",
            "test -f ./guard.sh || exit 0; ./guard.sh",
            "if [ -x guard.sh ]; then ./guard.sh; fi",
            "source ~/env.sh 2>/dev/null || . ~/env.sh; ~/hooks/guard.sh",
            "cd /srv && LEVEL=2 env sh -e ./guard.sh",
            "/opt/hooktrail-shim wrap -- sh -c '$HOME/hooks/guard.sh'",
            "/opt/hooktrail-shim wrap --agent codex --name guard.sh -- other",
        ] {
            assert_eq!(from_command(command), "guard.sh", "{command}");
        }
        assert_eq!(from_command("uv run --quiet python3.12 hooks/check.py"), "check.py");
        assert_eq!(from_command("~/.claude/hooks/secrets/run.sh"), "secrets/run.sh");
        assert_eq!(from_command("/home/ana/run.sh"), "run.sh");
        assert_eq!(from_command("/opt/hooktrail-shim hook --agent codex"), OWN_HOOK);
    }

    #[test]
    fn the_launcher_of_a_wrapped_hook_is_no_part_of_its_name() {
        let wrapped = "/opt/Ana Lima/hooktrail-shim wrap --agent codex -- /srv/guard.sh";
        let in_line = format!("exec {}{wrapped}", launcher::FOR_LINE);
        let in_exec_form = format!("{} {wrapped}", launcher::FOR_PROGRAM.join(" "));

        assert_eq!([from_command(&in_line), from_command(&in_exec_form)], ["guard.sh"; 2]);
        assert!(!is_prose(&in_line) && !is_prose(&in_exec_form));
    }

    #[test]
    fn one_liners_of_one_program_get_different_names_without_their_arguments() {
        let (first, second) = (from_command("jq -r .cwd"), from_command("jq -r .prompt"));
        assert!(first.starts_with("jq#") && first.len() == 7, "{first}");
        assert_ne!(first, second);
    }
}
