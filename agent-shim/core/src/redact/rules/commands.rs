//! Secrets among a program's arguments, or piped to it.
//!
//! Words are read as a shell would split them, up to the first operator or line end.

use std::ops::Range;

use super::programs::{OTHER_MEANINGS_OF_P, Place, Program, STDIN_READERS};
use crate::redact::literal::{self, Literal, claim};
use crate::redact::names::{self, Name, Proof};
use crate::redact::scan::{Scan, among, contains, is_blank, is_quote, is_word};
use crate::redact::shape::{self, Shape};
use crate::redact::{kinds, looks};

const MAX_WORDS: usize = 96;
const SECRET: Name = Name { kind: kinds::SECRET, proof: Proof::Mixed };
const INTERPRETERS: &str = "sh bash zsh dash su python python3 perl ruby node xargs tee -s -i";

/// The words of the command that goes on at `at`, and where it ends.
pub fn words(scan: &mut Scan, mut at: usize) -> (Vec<Range<usize>>, usize) {
    let mut words = Vec::new();
    while words.len() < MAX_WORDS {
        let start = scan.skip_blanks(at);
        // The items of `["mysql", "-p…"]` are words too.
        let start = if scan.byte(start) == b',' { scan.skip_blanks(start + 1) } else { start };
        at = start;
        loop {
            at = scan.skip(at, |byte| byte > b' ' && !b"\"'\\;&|<>()`".contains(&byte));
            let is_escape = scan.byte(at) == b'\\';
            at = match literal::read(scan, at) {
                Some(Literal { quoted: true, end, .. }) if scan.byte(end) == b',' => {
                    at = end;
                    break;
                }
                Some(Literal { quoted: true, end, .. }) => end,
                _ if is_escape
                    && scan.byte(at + 1) > b' '
                    && !b"n\"".contains(&scan.byte(at + 1)) =>
                {
                    at + 2
                }
                _ if scan.byte(at) == b'(' && scan.before(at) == b'$' => {
                    scan.skip(at, |byte| byte != b')' && byte != b'\n') + 1
                }
                _ => break,
            };
            if scan.is_spent() {
                break;
            }
        }
        at = at.min(scan.text.len());
        if at == start || scan.byte(start) == b'#' {
            break;
        }
        words.push(start..at);
        if scan.is_spent() && words.len() >= 4 {
            break;
        }
    }
    (words, at)
}

/// A word, or the end of one, without the quotes round it.
pub fn unquoted(scan: &mut Scan, word: Range<usize>) -> Range<usize> {
    match literal::read(scan, word.start) {
        Some(value) if value.quoted && value.end <= word.end => value.range,
        _ if is_quote(scan.before(word.end))
            && !scan.text[word.start..word.end - 1].contains(&scan.before(word.end)) =>
        {
            word.start..word.end - 1
        }
        _ => word,
    }
}

pub fn at_program(scan: &mut Scan, start: usize, end: usize, program: &Program) {
    let end = end - usize::from(scan.before(end) == b' ');
    let end = if scan.has(end, ".exe") { end + 4 } else { end };
    let end = if is_quote(scan.byte(end)) && scan.byte(end + 1) == b',' { end + 2 } else { end };
    if !is_blank(scan.byte(end)) || !scan.starts_word(start) || b"_.".contains(&scan.before(start))
    {
        return;
    }
    let words: Vec<_> = words(scan, end).0.into_iter().map(|word| unquoted(scan, word)).collect();
    let text = scan.text;
    let first = match program.after {
        "" => 0,
        wanted => match words.iter().position(|word| is_listed(&text[word.clone()], wanted)) {
            Some(index) => index + 1,
            None => return,
        },
    };
    let words = &words[first..];
    let is_operand = |word: &&Range<usize>| {
        let word = &text[(*word).clone()];
        let is_setting = word.iter().rev().skip(2).any(|byte| *byte == b'=');
        !word.starts_with(b"-") && !word.starts_with(b"\\") && !is_setting
    };
    let mut operands = words.iter().filter(is_operand);
    let value = match program.place {
        Place::Flag(flags) => flag_value(scan, words, flags, true),
        Place::Glued(flags) => flag_value(scan, words, flags, false),
        Place::Pair("", separator) => {
            operands.next_back().cloned().and_then(|it| second_half(scan, it, separator))
        }
        Place::Pair(flags, separator) => {
            let pair = flag_value(scan, words, flags, true);
            pair.and_then(|pair| second_half(scan, pair, separator))
        }
        Place::Operand(index) => operands.nth(index).cloned(),
        Place::Last => operands.next_back().cloned(),
        Place::Connect => {
            operands.find(|word| text[(*word).clone()].contains(&b'/')).cloned().and_then(|word| {
                let word = second_half(scan, word, b'/')?;
                let length = text[word.clone()].iter().rposition(|byte| *byte == b'@');
                Some(unquoted(scan, word.start..length.map_or(word.end, |it| word.start + it)))
            })
        }
        Place::Settings => {
            for word in words.iter().filter(|word| text[word.start..].first() != Some(&b'-')) {
                if let Some(value) = second_half(scan, word.clone(), b'=')
                    && !names::is_address(&text[word.start..value.start])
                {
                    claim(scan, value, program.name);
                }
            }
            None
        }
        Place::Cookies(flags) => {
            if let Some(value) = flag_value(scan, words, flags, true) {
                super::headers::cookie_values(scan, value.start);
            }
            None
        }
    };
    if let Some(value) = value.filter(|value| !is_port(&text[value.clone()])) {
        // Outside a command, these may just be the words of a sentence.
        let is_sure = scan.is_command || !matches!(program.place, Place::Operand(_) | Place::Last);
        claim(scan, value, program.name.needing(if is_sure { Proof::None } else { Proof::Mixed }));
    }
}

/// Unlike names, flags differ by case.
fn is_listed(word: &[u8], list: &str) -> bool {
    list.split(' ').any(|it| it.as_bytes() == word)
}

fn is_port(value: &[u8]) -> bool {
    value.split(|byte| *byte == b':').all(|it| it.len() <= 5 && it.iter().all(u8::is_ascii_digit))
}

fn flag_value(
    scan: &mut Scan,
    words: &[Range<usize>],
    flags: &str,
    may_follow: bool,
) -> Option<Range<usize>> {
    for (index, word) in words.iter().enumerate() {
        let text = &scan.text[word.clone()];
        for flag in flags.split(' ').map(str::as_bytes) {
            let is_short = flag.len() == 2;
            // `curl -su user:password`
            let is_bundled = is_short
                && matches!(text, [b'-', others @ .., last]
                if *last == flag[1] && others.len() < 5 && others.iter().all(|it| b"sSfLkviq".contains(it)));
            if text == flag || is_bundled {
                let next = words.get(index + 1).filter(|next| scan.byte(next.start) != b'-');
                return next.filter(|_| may_follow).cloned();
            }
            let skip = match text.strip_prefix(flag) {
                Some([b'=' | b':', ..]) => flag.len() + 1,
                Some(_) if is_short && !among(&text[1..], "pass password") => flag.len(),
                _ => continue,
            };
            return Some(unquoted(scan, word.start + skip..word.end));
        }
    }
    None
}

fn second_half(scan: &mut Scan, pair: Range<usize>, separator: u8) -> Option<Range<usize>> {
    let at = pair.start + scan.text[pair.clone()].iter().position(|byte| *byte == separator)?;
    // `curl -u KEY:` sends a key as the user.
    if at + 1 == pair.end || scan.has(at, ":X ") {
        return looks::has_random_part(&scan.text[pair.start..at]).then_some(pair.start..at);
    }
    Some(unquoted(scan, at + 1..pair.end))
}

/// `echo PASSWORD | docker login --password-stdin`
pub fn piped(scan: &mut Scan, start: usize, end: usize) {
    if !scan.starts_word(start) {
        return;
    }
    let (printed, end) = words(scan, end);
    if scan.byte(end) == b'|'
        && scan.byte(end + 1) != b'|'
        && let Some(value) = printed.last()
    {
        let reader = end + 1..words(scan, end + 1).1;
        let value = unquoted(scan, value.clone());
        from_stdin(scan, value, reader);
    } else if scan.byte(end) == b'>'
        && let Some(value) = printed.last()
    {
        // `echo TOKEN > ~/.vault-token`
        let redirected = scan.skip(end, |byte| byte == b'>');
        let target = words(scan, redirected).0.first().map(|it| &scan.text[it.clone()]);
        let value = unquoted(scan, value.clone());
        let has_fields = scan.text[value.clone()].iter().rev().skip(2).any(|it| b"=:".contains(it));
        let file = target.and_then(|path| path.rsplit(|byte| *byte == b'/').next());
        if !has_fields && file.is_some_and(|it| names::is_mentioned_in(it) && !it.ends_with(b".sh"))
        {
            claim(scan, value, SECRET);
        }
    }
}

/// `sudo -S true <<< PASSWORD`, or a here-document of one line.
pub fn here_string(scan: &mut Scan, start: usize, end: usize) {
    let is_document = scan.byte(end) != b'<';
    let at = if is_document { scan.line_end(end) + 1 } else { scan.skip_blanks(end + 1) };
    if let Some(value) =
        literal::read(scan, at).filter(|it| !is_document || scan.byte(it.end) == b'\n')
    {
        // `cat <<END | docker login --password-stdin` has its reader after it.
        let end = if is_document { at - 1 } else { start };
        let reader = scan.skip_back(start, 512, |byte| !b"\n;|&".contains(&byte))..end;
        from_stdin(scan, value.range, reader);
    }
}

fn from_stdin(scan: &mut Scan, mut value: Range<usize>, reader: Range<usize>) {
    let reader = &scan.text[reader];
    let words = || reader.split(|byte| !is_word(*byte));
    let has_all =
        |needed: &&str| needed.split(' ').all(|it| words().any(|word| word == it.as_bytes()));
    let takes_pair = words().any(|word| among(word, "chpasswd base64"));
    if !takes_pair && !contains(reader, "-stdin") && !STDIN_READERS.iter().any(has_all) {
        // Any program that signs in or stores a secret may read it so.
        let signs_in = words().any(|word| among(word, "login auth join unlock --user --username"));
        if signs_in || words().any(names::is_mentioned_in) {
            shape::claim(scan, value, Shape::Plausible);
        }
        return;
    }
    if scan.text[value.clone()].ends_with(b"\\n") {
        value.end -= 2;
    }
    let value = if takes_pair { second_half(scan, value, b':') } else { Some(value) };
    // What `sudo -S sh` does not need as a password, it runs.
    let may_run = words().any(|word| word == b"base64" || is_listed(word, INTERPRETERS));
    if let Some(value) = value {
        claim(
            scan,
            value,
            Name::PASSWORD.needing(if may_run { Proof::Mixed } else { Proof::None }),
        );
    }
}

/// The words of the command before `at`.
fn words_before<'a>(
    scan: &mut Scan<'a>,
    at: usize,
) -> impl Iterator<Item = &'a [u8]> + Clone + use<'a> {
    let start = scan.skip_back(at, 512, |byte| !b"\n;|&".contains(&byte));
    scan.text[start..at].split(|byte| !is_word(*byte))
}

/// In a program that we do not know, `-p` after a user's name is likely the password.
pub fn password_after_user(scan: &mut Scan, flag: usize, at: usize) {
    let Some(value) = literal::read(scan, at).filter(|it| it.range.len() >= 8) else { return };
    let mut earlier = words_before(scan, flag);
    let has_user = earlier.clone().any(|word| among(word, "-u --user --username login"));
    let is_place =
        !value.quoted && scan.text[value.range.clone()].iter().any(|it| b"/:_".contains(it));
    if has_user && !is_place && !earlier.any(|word| among(word, OTHER_MEANINGS_OF_P)) {
        claim(scan, value.range, Name::PASSWORD.needing(Proof::Mixed));
    }
}

/// `--user NAME:PASSWORD`, in a program that we do not know.
pub fn user_with_password(scan: &mut Scan, _flag: usize, at: usize) {
    let pair = literal::read(scan, at).and_then(|pair| second_half(scan, pair.range, b':'));
    if let Some(password) = pair.filter(|it| it.len() >= 8) {
        claim(scan, password, Name::PASSWORD.needing(Proof::Mixed));
    }
}

/// `kubectl create secret generic db --from-literal=NAME=VALUE`, whatever the name.
pub fn secret_literal(scan: &mut Scan, flag: usize, end: usize) {
    let name = scan.skip(end, |byte| b"= '\"".contains(&byte));
    let equals = scan.skip(name, |byte| is_word(byte) || byte == b'.');
    let earlier = &scan.text[scan.skip_back(flag, 512, |_| true)..flag];
    if scan.byte(equals) == b'='
        && contains(earlier, "create secret")
        && !names::is_address(&scan.text[name..equals])
        && let Some(value) = literal::read(scan, equals + 1)
    {
        claim(scan, value.range, SECRET);
    }
}
