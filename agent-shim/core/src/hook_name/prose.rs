//! Tells a hook's command from the sentence that a transcript may have in its place: a prompt hook's
//! prompt, or a `statusMessage`. Nothing in the row says which it is, so doubt counts as prose.

use sha2::{Digest, Sha256};

use crate::launcher;

const NAME_START: &str = "text#";
const MAX_MESSAGE_WORDS: usize = 5;

/// Words that sentences have, and that commands have only in quotes.
const SENTENCE_WORDS: &str = "the a an is are was be been has have should must that this these \
    of to and or not whether all every any with when until it";

/// Programs that hooks often start with, and whose arguments can be plain words.
const PROGRAMS: &str = "bash bun bunx bundle cargo cat cd command deno docker dotnet echo env exec \
    exit export for git go grep if jq just make mise node npm npx osascript perl php pipx pnpm \
    poetry printf pwsh python python3 read ruby ruff set sh sleep source test uv uvx while yarn zsh";

pub fn is_prose(text: &str) -> bool {
    if launcher::strip(text).is_some() {
        return false;
    }

    let text = text.trim();
    let words =
        shlex::split(text).unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect());
    // A script may start with a comment, but a prompt may start with a heading.
    let Some((first, rest)) = words.split_first() else { return !text.is_empty() };
    if first.starts_with(NAME_START) || text.ends_with("...") || text.ends_with('…') {
        return true;
    }
    let is_rooted = first.starts_with(['/', '~', '$', '.', '%'])
        || first.contains(['=', ':']) && !first.ends_with(':');
    if is_rooted || text.starts_with(['[', '{', '(']) && text.contains([';', '&', '|']) {
        return false;
    }

    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let is_path =
        first.contains('/') || text.split(' ').next().is_some_and(|word| word.contains('\\'));
    let is_program = is_in(PROGRAMS, first);
    let has_operator =
        ["&&", "||", " | ", "$(", "; then", "; do"].iter().any(|sign| text.contains(sign));
    if !is_path && !first.starts_with(|letter: char| letter.is_ascii_lowercase()) {
        return true;
    }
    if has_operator && (is_program || is_path) {
        return false;
    }
    if rest.iter().any(|word| is_in(SENTENCE_WORDS, word)) || !(is_path || first.is_ascii()) {
        return true;
    }

    let is_argument = |word: &String| {
        word.starts_with(['-', '$', '~', '>']) || word.contains('/') || word.starts_with("hook")
    };
    let is_script = first.trim_end_matches('.').contains('.');
    !(is_program
        || is_path
        || is_script
        || has_operator
        || rest.len() < 2
        || rest.iter().any(is_argument))
}

/// Whether prose is a short report of progress, as a `statusMessage` is.
pub fn is_status_message(text: &str) -> bool {
    let words: Vec<&str> = text.split_whitespace().take(MAX_MESSAGE_WORDS + 1).collect();
    let is_under_way = words.first().is_some_and(|first| first.ends_with("ing"))
        || text.ends_with("...")
        || text.ends_with('…');
    let is_label = words.len() <= 2 && text.is_ascii();
    is_label || (is_under_way && words.len() <= MAX_MESSAGE_WORDS)
}

/// A name that tells such hooks apart, and holds none of their words.
pub fn of_prose(text: &str) -> String {
    let digits = text.strip_prefix(NAME_START);
    if digits.is_some_and(|digits| digits.len() == 4 && hex::decode(digits).is_ok()) {
        return text.to_owned();
    }
    format!("{NAME_START}{}", hex::encode(&Sha256::digest(text)[..2]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_told_from_sentences() {
        for command in [
            "guard",
            "guard.sh strict mode on",
            "npm run lint",
            "mytool hooks stop now",
            "jq -r .cwd",
            "echo 'the build is done'",
            "$HOME/notify.sh the build is done",
            "hooks/guard.sh --strict",
            r"C:\hooks\guard.exe",
            "LEVEL=2 guard",
            "[ -x guard ] && guard",
            "if test -f a; then guard; fi",
            "https://hooks.example.com/guard",
        ] {
            assert!(!is_prose(command), "{command}");
        }
        for prose in [
            "The merger memo is ready",
            "make sure the memo is ready",
            "finish merger memo",
            "docs/memo.md names the buyer",
            "don't stop before signing",
            "# Merger memo",
            "合併のメモを仕上げる",
        ] {
            assert!(is_prose(prose) && !is_status_message(prose), "{prose}");
            assert_eq!(of_prose(&of_prose(prose)), of_prose(prose));
        }
        assert!(is_prose("Checking the call") && is_status_message("Checking the call"));
    }
}
