//! Recognises a command in the command line of a process, however the agent has quoted it.

use hooktrail_core::text::digest;
use serde::{Deserialize, Serialize};

const MAX_WORDS: usize = 12;

/// Runs of words, as digests, so that the ledger holds no command.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CommandSigns(Vec<Vec<u64>>);

impl CommandSigns {
    /// A shell has the whole command among its arguments, until it becomes the last program in it.
    pub fn of(command: &str) -> Self {
        let last = command.trim().rsplit(['\n', ';']).next().unwrap_or_default();
        let last = last.rsplit("&&").next().unwrap_or_default();
        let arguments = last.split_whitespace().skip_while(|word| word.contains('='));
        let as_written =
            arguments.take_while(|word| !word.contains(|sign| "$`*?[{~<>|#".contains(sign)));

        let signs = [
            Vec::from_iter(words(before_markers(command)).take(MAX_WORDS)),
            Vec::from_iter(as_written.flat_map(words).take(MAX_WORDS)),
        ];
        Self(signs.into_iter().filter(|sign| !sign.is_empty()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn are_in(&self, command_line: &str) -> bool {
        let line: Vec<u64> = words(command_line).collect();
        let mut signs = self.0.iter().filter(|sign| !sign.is_empty());
        signs.any(|sign| line.windows(sign.len()).any(|run| run == sign))
    }
}

/// What was redacted, withheld or cut cannot be compared.
fn before_markers(command: &str) -> &str {
    let mut brackets = command.match_indices('[').map(|(at, _)| at);
    let marker = brackets.find(|at| command[at + 1..].starts_with(char::is_alphabetic));
    &command[..marker.unwrap_or(command.len())]
}

fn words(text: &str) -> impl Iterator<Item = u64> {
    let words = text.split(|sign: char| !sign.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| digest(word.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_known_in_its_shell_and_as_its_last_program() {
        for (command, line) in [
            ("make -j4 | tail", "bash\0-lc\0make -j4 | tail\0"),
            ("echo 'a b'", r#"bash -c eval 'echo '"'"'a b'"'"''"#),
            ("cd app && CI=1 pytest -x tests/*.py", "python\0/usr/bin/pytest\0-x\0tests/a.py\0"),
            ("curl -u ana:[REDACTED:password] x.test", "curl\0-u\0ana:other\0x.test\0"),
        ] {
            assert!(CommandSigns::of(command).are_in(line), "{command}");
        }
    }

    #[test]
    fn the_agents_own_errands_are_not_the_command() {
        for (command, line) in [
            ("git status && rm -r build", "git\0status\0"),
            ("ls", "/usr/bin/false\0"),
            ("[withheld: policy]", "sh\0-c\0withheld policy\0"),
        ] {
            assert!(!CommandSigns::of(command).are_in(line), "{command}");
        }
    }
}
