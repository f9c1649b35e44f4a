//! A stable, readable name for a hook, from its command line.
//!
//! The name is the same on every machine and whether or not the hook is wrapped, which is what
//! lets a run that both `wrap` and a transcript saw count once. Names outlive content, so they
//! hold no argument, only a short digest of them: pass the redacted command.

mod prose;
mod script;
mod split;

use sha2::{Digest, Sha256};

pub use self::prose::{is_prose, is_status_message, of_prose};
use self::script::base_name;
use crate::launcher;
use crate::redact::strict;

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

/// Those of them that take options of their own before a script, and code only after `-c`.
const SHELLS: &[&str] = &["bash", "dash", "env", "sh", "zsh"];

/// After these, an interpreter gets its code and no file.
pub(crate) const CODE_OPTIONS: &[&str] =
    &["-c", "-e", "-E", "-ne", "-pe", "-p", "-r", "--eval", "--print", "-Command", "eval"];

pub fn from_command(command: &str) -> String {
    // In exec form a transcript quotes nothing, so the shim's folder may look like several words.
    let wrap =
        launcher::strip(command).and_then(|rest| rest.get(rest.find("hooktrail-shim wrap ")?..));
    let command = wrap.or(launcher::strip(command)).unwrap_or(command);

    // A wrapped line is named as it was before it was quoted.
    let words = split::words(command);
    match words.split_first() {
        Some((program, arguments)) if is_shim(program) => of_shim_command(arguments),
        _ => from_words(&split::words(&split::without_substitutions(command))),
    }
}

/// For what a transcript has as a hook's command. Names become labels of metrics, so a prompt, or
/// anything else that may hold a secret, gets only a digest.
pub fn from_transcript(command: &str) -> String {
    let line = with_line_breaks(command);
    if !is_prose(&line) {
        from_command(&line)
    } else if is_status_message(command) && !strict::may_hold_secret(command) {
        tidy(command)
    } else {
        of_prose(command)
    }
}

/// Claude Code's transcript has a symbol in the place of each.
pub fn with_line_breaks(command: &str) -> String {
    command.replace('\u{2424}', "\n")
}

fn from_words(words: &[String]) -> String {
    let (mut rest, mut interpreter) = (words, None);
    while let [word, after @ ..] = rest {
        let program = base_name(word);
        if is_shim(word) {
            return of_shim_command(after);
        }

        if let Some(next) = after_prelude(rest) {
            rest = next;
        } else if let Some(program) = interpreter.filter(|_| CODE_OPTIONS.contains(&&**word)) {
            return with_digest(program, words);
        } else if let ("-c" | "-lc" | "-ec", [script, ..]) = (word.as_str(), after) {
            return from_command(script);
        } else if is_launcher(program) {
            interpreter = Some(program).filter(|program| !SHELLS.contains(program));
            rest = after;
        } else if starts_another(word) {
            rest = after;
        } else {
            let name = script::name(word.trim_end_matches(';'));
            return match split::telling_arguments(after) {
                arguments if arguments.is_empty() => name,
                arguments if program.contains('.') || word.contains('/') => {
                    with_digest(&name, &arguments)
                }
                // Many one-liners start with the same `jq` or `echo`.
                _ => with_digest(&name, words),
            };
        }
    }
    words.first().map_or_else(|| "hook".to_owned(), |word| with_digest(first_name(word), words))
}

/// Of a line that starts no program, such as an assignment, whose value is no part of a name.
fn first_name(word: &str) -> &str {
    base_name(word.split('=').next().unwrap_or(word))
}

fn with_digest(name: &str, words: &[String]) -> String {
    let name: String = tidy(name).chars().take(MAX_CHARS - 5).collect();
    format!("{name}#{}", short_digest(&words.join(" ")))
}

fn short_digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..2])
}

fn is_shim(word: &str) -> bool {
    base_name(word) == "hooktrail-shim"
}

/// The command that follows, if this one only prepares for it or looks whether it is there.
fn after_prelude(words: &[String]) -> Option<&[String]> {
    const PRELUDES: &[&str] =
        &[".", "[", "[[", "cd", "command", "exit", "export", "set", "source", "test", "which"];
    let ends = |word: &String| word == "&&" || word == "||" || word.ends_with(';');
    let end = words.iter().position(ends).filter(|_| PRELUDES.contains(&words[0].as_str()))?;
    Some(&words[end + 1..]).filter(|next| !next.is_empty())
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
        (None, command) => from_command(&command.unwrap_or_default().join(" ")),
    }
}

fn starts_another(word: &str) -> bool {
    let assignment = word.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
    assignment || word.starts_with('-') || matches!(word, "if" | "then" | "!" | "{" | "&&" | "&")
}

pub(crate) fn is_launcher(program: &str) -> bool {
    LAUNCHERS.contains(&program)
        || program.strip_prefix("python").is_some_and(|version| {
            version.chars().all(|character| character.is_ascii_digit() || character == '.')
        })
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
            "\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/guard.sh 2>/dev/null || true",
            "$(git rev-parse --show-toplevel)/hooks/guard.sh",
            "/Users/Ana Maria Lima/my hooks/guard.sh",
            r"C:\Program Files\Team\guard.sh",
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
    fn different_hooks_have_different_names_that_hold_no_argument() {
        let shapes = [
            ("C=$(jq -r .tool_input.command); echo \"$C\" | grep -q WORD && exit 2", "echo#"),
            ("C=`jq -r .WORD`", "C#"),
            ("node -e \"const a=process.env.A;WORD(a)\"", "node#"),
            ("python3 -c 'import os.path; WORD()'", "python3#"),
            ("node hooks/dispatch.js WORD.js", "dispatch.js#"),
            ("~/guard.sh --check=WORD", "guard.sh#"),
            ("~/lint.sh && ~/WORD.sh", "lint.sh#"),
            ("/usr/local/bin/lint src/WORD.js", "lint#"),
        ];
        for (shape, start) in shapes {
            let [one, other] =
                ["one", "other"].map(|word| from_command(&shape.replace("WORD", word)));
            assert!(one != other && one.starts_with(start), "{shape}: {one}, {other}");
            assert_eq!(one.len(), start.len() + 4, "{one}");

            let line = shape.replace("WORD", "one");
            let quoted = shlex::try_quote(&line).unwrap();
            assert_eq!(from_command(&format!("/opt/hooktrail-shim wrap -- {quoted}")), one);
        }
    }

    #[test]
    fn a_name_is_the_same_in_every_home_and_holds_none() {
        for home in ["$HOME", "~", "/home/ana", "/Users/Bo Chen", "/mnt/staff/cy"] {
            let name = |line: &str| from_command(&line.replace("HOME", home));
            assert_eq!(name("node HOME/tools/test-gate/dist/hook.cjs"), "test-gate/hook.cjs");
            assert_eq!(name("HOME/run.sh"), "run.sh");
            assert_eq!(name("HOME/a.sh 'HOME/rules.json'"), from_command("a.sh rules.json"));
            assert_eq!(name("HOME/hooktrail-shim hook --agent codex"), OWN_HOOK);
        }
    }

    #[test]
    fn one_liners_of_one_program_get_different_names_without_their_arguments() {
        let (first, second) = (from_command("jq -r .cwd"), from_command("jq -r .prompt"));
        assert!(first.starts_with("jq#") && first.len() == 7, "{first}");
        assert_ne!(first, second);
    }
}
