//! Reads the value that a rule points at, and judges whether it is a literal secret.
//!
//! A value ends where its quote or its shell word ends. References, substitutions and whatever
//! follows an operator are never part of it.

use std::ops::Range;

use super::names::{self, Name, Proof};
use super::scan::{Scan, among, contains, is_blank, is_quote, is_word};
use super::{kinds, looks, marker};

/// Words before the credential in an `Authorization` header.
const SCHEMES: &str = "bearer basic token apikey api-key key bot negotiate ntlm oauth ssws splunk \
    jwt geniekey dpop sharedkey pass";

/// Programs that run a quoted string.
const SHELLS: &str =
    "sh bash zsh dash ksh fish eval ssh su watch trap alias pwsh powershell cmd system";

#[derive(Clone, Debug)]
pub struct Literal {
    /// Without its quotes.
    pub range: Range<usize>,
    /// Past its closing quote.
    pub end: usize,
    pub quoted: bool,
}

pub fn read(scan: &mut Scan, at: usize) -> Option<Literal> {
    match opening_quote(scan, at) {
        Some((quote, escapes)) => quoted(scan, quote, escapes),
        None => bare(scan, at),
    }
}

/// The position of a quote, after any prefix such as `f` or `r#`, and the backslashes before it.
fn opening_quote(scan: &mut Scan, at: usize) -> Option<(usize, usize)> {
    let prefix = match scan.rest(at) {
        [b'r', b'#', b'"', ..] => 2,
        [b'b' | b'r' | b'f' | b'u' | b'N' | b'E' | b'L' | b'@' | b'$', b'"' | b'\'', ..] => 1,
        _ => 0,
    };
    let escapes = scan.rest(at).iter().take(7).take_while(|byte| **byte == b'\\').count();
    let quote = at + prefix + escapes;
    is_quote(scan.byte(quote)).then_some((quote, escapes))
}

fn quoted(scan: &mut Scan, open: usize, escapes: usize) -> Option<Literal> {
    let quote = scan.byte(open);
    let start = if scan.rest(open).starts_with(&[quote; 3]) { open + 3 } else { open + 1 };
    let mut at = start;
    let close = loop {
        at = scan.skip(at, |byte| byte != quote && byte != b'\n');
        let backslashes = at - scan.skip_back(at, at - start, |byte| byte == b'\\');
        if scan.byte(at) != quote || at - start > scan.reach() {
            // Cut short, or the quote was a closing one: only one word can be the value.
            return bare(scan, start).filter(|it| it.end + 1 >= at);
        } else if backslashes % (2 * escapes + 2) > escapes {
            at += 1;
        } else if quote == b'\''
            && at > start
            && scan.byte(at + 1) == quote
            && is_word(scan.byte(at + 2))
        {
            at += 2;
        } else {
            break at;
        }
    };
    let range = start..(close - escapes.min(close - start)).max(start);
    let value = &scan.text[range.clone()];
    // In `grep "password=" a;b "c"` the quote closes a string, and what follows is code.
    let may_be_code = value.iter().any(|byte| b" ;|&+,".contains(byte));
    if may_be_code && escapes == 0 && is_inside(scan.line_before(open), quote) {
        return None;
    }
    Some(Literal { range, end: close + 1, quoted: true })
}

fn is_inside(line: &[u8], quote: u8) -> bool {
    let counts = |at: usize| {
        let before = at.checked_sub(1).map_or(b' ', |it| line[it]);
        let after = line.get(at + 1).copied().unwrap_or(b' ');
        let is_apostrophe = before.is_ascii_alphabetic() && b"stm".contains(&after);
        line[at] == quote && before != b'\\' && !is_apostrophe
    };
    (0..line.len()).filter(|at| counts(*at)).count() % 2 == 1
}

pub fn bare(scan: &mut Scan, start: usize) -> Option<Literal> {
    let (mut at, limit) = (start, scan.text.len().min(start + scan.reach()));
    while at < limit {
        at += match scan.rest(at) {
            [b'[', ..] => marker::read(&scan.string[at..]).map_or(1, |(_, length)| length),
            [b'\\', b'$' | b'!' | b'&' | b';' | b'#' | b'*' | b'?' | b'/' | b'@', ..] => 2,
            [b'$', b'(', ..] => {
                at += 2;
                break;
            }
            [b';' | b'&' | b'|', ..] if !goes_on(scan, at + 1) || may_be_operator(scan, at) => {
                break;
            }
            [b',', ..] if !goes_on(scan, at + 1) => break,
            [0..=b' ' | b'"' | b'\'' | b'`' | b'\\' | b'<' | b'>' | b'(' | b')', ..] => break,
            // Arrows, curly quotes and full-width punctuation.
            [0xe2 | 0xe3 | 0xef, ..] => break,
            _ => 1,
        };
    }
    scan.spend(at - start);
    let mut end = at;
    while end > start {
        let opened = |open: u8| scan.text[start..end].contains(&open);
        match scan.text[end - 1] {
            b'.' | b':' if at - end < 2 && !scan.text[start..end].ends_with(b"..") => end -= 1,
            b'}' if at - end < 4 && !opened(b'{') => end -= 1,
            b']' if at - end < 4 && !opened(b'[') => end -= 1,
            _ => break,
        }
    }
    // The end of `sed 's/…/TOKEN=value/g'`.
    let value = scan.text.get(start..end)?;
    if let Some(value) = value.strip_suffix(b"/").or(value.strip_suffix(b"/g"))
        && contains(scan.line_before(start), "sed ")
    {
        end = start + value.len();
    }
    (end > start).then_some(Literal { range: start..end, end, quoted: false })
}

/// After a separator: whether more of the same value follows, rather than another field or command.
fn goes_on(scan: &Scan, at: usize) -> bool {
    let rest = scan.rest(at);
    let word = rest.iter().take(40).take_while(|byte| is_word(**byte) || **byte == b'.').count();
    let is_field = matches!(rest.get(word), Some(b'=' | b':' | b'['));
    let is_words = matches!(rest.get(word), Some(b' ')) && !looks::random(&rest[..word]);
    word > 0 && !is_field && !is_words
}

/// Whether a shell might run what follows the `;`, `&` or `|` at `at`.
pub fn may_be_operator(scan: &mut Scan, at: usize) -> bool {
    let end = scan.skip(at + 1, |byte| byte > b' ' && !is_quote(byte));
    let in_program = |byte: &u8| byte.is_ascii_lowercase() || b"-_./;&|".contains(byte);
    if scan.text[at + 1..end].iter().all(in_program) || b"./".contains(&scan.byte(at + 1)) {
        return true;
    }
    if !scan.is_command {
        return false;
    }
    let (before, line_end) = (scan.line_before(at), scan.line_end(at));
    let mut words = scan.text[at - before.len()..line_end].split(|byte| !is_word(*byte));
    !(is_inside(before, b'\'') || is_inside(before, b'"')) || words.any(|word| among(word, SHELLS))
}

/// Records `range` as a secret of this name, if it is one.
pub fn claim(scan: &mut Scan, range: Range<usize>, name: Name) -> bool {
    let (mut range, mut name) = (range, name);
    let value = &scan.text[range.clone()];
    scan.spend(value.len());
    if let Some(gap) = value.iter().take(10).position(|byte| is_blank(*byte) || *byte == b':')
        && among(&value[..gap], SCHEMES)
    {
        range.start += gap + 1;
        let is_password = among(&value[..gap], "basic pass");
        name = if is_password { Name::PASSWORD } else { Name { proof: Proof::Mixed, ..name } };
    }
    let value = &scan.text[range.clone()];
    if let Some(at) = looks::expansion(value) {
        range.end = range.start + at;
        name = name.needing(if at < 16 { Proof::Mixed } else { name.proof });
    }
    // What follows a marker is no safer for it. A true marker alone is dropped later.
    let marked =
        scan.string.get(range.clone()).and_then(|text| Some(&text[marker::read(text)?.1..]));
    let is_secret = match marked {
        Some(rest) => !rest.contains(char::is_whitespace),
        None => is_secret(&scan.text[range.clone()], name),
    };
    if is_secret {
        scan.add(range, name.kind);
    }
    is_secret
}

fn is_secret(value: &[u8], name: Name) -> bool {
    let has_blank = value.iter().any(u8::is_ascii_whitespace);
    let is_random = !has_blank && value.len() >= 16 && looks::random(value);
    let is_number = value.iter().all(u8::is_ascii_digit);
    let is_name = || names::is_mentioned_in(value) && !looks::like_password(value);
    let convinces = match name.proof {
        Proof::None if has_blank => !looks::like_sentence(value) && !is_name(),
        Proof::None => value.len() >= 3 + usize::from(is_number) && !is_name(),
        Proof::Mixed if is_number => {
            value.len() >= if name.kind == kinds::PASSWORD { 4 } else { 12 }
        }
        Proof::Mixed if name.kind == kinds::PASSWORD => looks::like_password(value),
        Proof::Mixed => {
            // `db-password-v2` names a secret; `secret123` is one.
            let digits = value.iter().filter(|byte| byte.is_ascii_digit()).count();
            let is_name = digits < 2 && !is_random && names::is_mentioned_in(value);
            looks::like_password(value) && value.len() >= 8 && !is_name
        }
        Proof::Random => is_random && is_one_word(value),
        Proof::Unmistakable => {
            let is_hex = value.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-');
            let has_both_cases = value.iter().any(u8::is_ascii_lowercase)
                && value.iter().any(u8::is_ascii_uppercase);
            is_random && value.len() >= 20 && is_one_word(value) && !is_hex && has_both_cases
        }
    };
    let is_structure = matches!(value, [b'{' | b'[', b'"' | b'\\', ..])
        || name.kind == kinds::COOKIE && name.proof == Proof::Unmistakable && value.contains(&b'=');
    let is_address = value.starts_with(b"0x") && value.len() == 42;
    let is_version =
        value.contains(&b'.') && !value.iter().any(u8::is_ascii_alphabetic) && value.is_ascii();
    let is_session_id = name.kind == kinds::COOKIE
        && name.proof == Proof::Unmistakable
        && looks::like_labelled_uuid(value);
    let is_folder = name.proof > Proof::Mixed && looks::like_encoded_folder(value);
    convinces
        && !is_session_id
        && !is_folder
        && !is_structure
        && !is_address
        && !is_version
        && !looks::like_placeholder(value)
        && !looks::like_reference(value)
        && !looks::like_command(value)
}

/// Has one long random stretch, unlike `reports/2026/q3.a1b2` or `TLS_AES_128_GCM_SHA256`.
fn is_one_word(value: &[u8]) -> bool {
    let has_symbols = value.iter().any(|byte| b"!#%&*@^".contains(byte));
    let mut stretches = value.split(|byte| b"/._-:".contains(byte));
    (has_symbols || stretches.any(|it| it.len() >= 12)) && !value.starts_with(b"AAAA")
}

pub fn is_scheme(word: &[u8]) -> bool {
    among(word, SCHEMES)
}
