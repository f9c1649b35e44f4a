//! A secret close to a word for one, in a syntax that no other rule reads.
//!
//! These run only where the name has led to nothing, and go by the shape of the value.

use std::ops::Range;

use super::assignment::is_in_marker;
use crate::redact::kinds;
use crate::redact::literal;
use crate::redact::names::{self, Name, Proof};
use crate::redact::scan::{Scan, among, contains, is_blank, is_quote, is_word};
use crate::redact::shape::{self, Shape};

const LINE_BYTES: usize = 160;
const FIELD_BYTES: usize = 200;
const MAX_WORDS: usize = 8;
const VALUE_LABELS: &str = "value default text val content plaintext parametervalue defaultvalue";

pub fn rest_of_line<'a>(scan: &Scan<'a>, at: usize) -> &'a [u8] {
    let rest = scan.rest(at);
    let rest = &rest[..rest.len().min(LINE_BYTES)];
    &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())]
}

/// A string later on the line: `keyStore.load(in, "…")`, `{default_pass, <<"…">>}`.
pub fn quoted(scan: &mut Scan, keyword: usize, name_end: usize) {
    let line = rest_of_line(scan, name_end);
    let mut quotes = memchr::memchr2_iter(b'"', b'\'', line).map(|at| name_end + at);
    let Some(mut open) = quotes.next() else { return };
    for close in quotes {
        let value = open + 1..close - usize::from(scan.before(close) == b'\\' && close > open + 1);
        if shape::of(&scan.text[value.clone()]) >= Shape::Plausible
            && scan.byte(close + 1) != b':'
            && let Some(least) = vouches(scan, keyword..name_end, open)
            && shape::claim(scan, value, least)
        {
            return;
        }
        // The name has had its value, or its entry has ended.
        if scan.has(open + 1, "[redacted:") || scan.byte(open + 1) == b'}' {
            return;
        }
        open = close;
    }
}

/// What a name asks of the string that opens at `open`. `None` if that has a name of its own.
fn vouches(scan: &mut Scan, keyword: Range<usize>, open: usize) -> Option<Shape> {
    let start = scan.skip_back(keyword.start, 48, is_word);
    let name = &scan.text[start..keyword.end];
    if is_in_marker(scan, start) {
        return None;
    }
    let gap = scan.skip_back(open, 8, |byte| b" \\\"'@b".contains(&byte));
    if b":=".contains(&scan.before(gap)) && gap > keyword.end + 6 {
        let end = scan.skip_back(gap, 4, |byte| b":= \"'".contains(&byte));
        let label = &scan.text[scan.skip_back(end, 24, is_word)..end];
        among(names::last_word(label), VALUE_LABELS).then_some(())?;
    }
    let is_store = contains(name, "keystore") || contains(name, "credential-");
    match names::classify(name) {
        _ if is_store => Some(Shape::Plausible),
        Some(it)
            if it.kind == kinds::PASSWORD || contains(name, "cred") || name.ends_with(b"auth") =>
        {
            Some(Shape::Plausible)
        }
        Some(it) if it.proof <= Proof::Mixed || it.kind == kinds::AUTHORIZATION => {
            Some(Shape::Ornate)
        }
        Some(it) if it.kind != kinds::COOKIE && it.kind != kinds::SIGNATURE => Some(Shape::Telling),
        _ => None,
    }
}

/// What follows a name that has been given no value.
pub fn after_name(scan: &mut Scan, span: &Range<usize>, name: Name) {
    let label = &scan.text[span.clone()];
    let is_pair = among(names::last_word(label), "creds credentials");
    key_directive(scan, span);
    if name.proof > Proof::Mixed && !is_pair {
        return;
    }
    match scan.rest(span.end) {
        [b':', b'\n' | b'\r', ..] | [b' ', b'{' | b'=', b'\n' | b' ', b'{' | b' ', ..] => {
            value_field(scan, span.end);
        }
        [b'>', ..] => drop(value_field(scan, span.end)),
        [b'"' | b'\'', ..] if !value_field(scan, span.end) => value_before(scan, span.start),
        [b'=', b' ', ..] if scan.is_command => later_word(scan, span.end + 1, name, is_pair),
        [b' ' | b'\t', ..] | [b':', b' ', ..] => later_word(scan, span.end + 1, name, is_pair),
        _ => {}
    }
}

/// `tacacs-server key …`, `option key '…'`: a line of a few words that ends in its value.
fn key_directive(scan: &mut Scan, span: &Range<usize>) {
    let label = &scan.text[span.clone()];
    if !label.ends_with(b"key") && !label.ends_with(b"Key") {
        return;
    } else if let Some(value) = assigned(scan, span.end) {
        if shape::of(&scan.text[value.clone()]) == Shape::Other {
            return;
        }
        // Beside a user's name, a plain `key` is that user's.
        let before = &scan.text[scan.skip_back(span.start, 64, |_| true)..span.start];
        if ["username", "login", "ssid"].iter().any(|it| contains(before, it)) {
            shape::claim(scan, value, Shape::Digest);
        }
        return;
    } else if scan.byte(span.end) != b' ' || scan.is_command {
        return;
    }
    let at = span.end + 1;
    let at = at + if scan.byte(at).is_ascii_digit() && scan.byte(at + 1) == b' ' { 2 } else { 0 };
    if let Some(value) = literal::read(scan, at)
        && value.range.len() < 32
        && scan.ends_line(value.end)
    {
        shape::claim(scan, value.range, Shape::Plausible);
    }
}

/// `auth-pass mymaster …`, `rootpw --plaintext …`, "the creds for staging: deploy:…"
pub fn later_word(scan: &mut Scan, mut at: usize, name: Name, is_pair: bool) {
    let is_password = name.kind == kinds::PASSWORD || is_pair;
    let line = rest_of_line(scan, at);
    let line_end = at + line.trim_ascii_end().len();
    let (mut index, mut is_aside) = (0, false);
    for word in line.split(|byte| is_blank(*byte)) {
        let (start, end) = (at, at + word.len());
        at = end + 1;
        if word.is_empty() {
            continue;
        }
        index += 1;
        // Code, or the next command.
        if index > MAX_WORDS
            || word.iter().any(|byte| b"(){}|<".contains(byte))
            || matches!(word, b"=" | b"&&")
            || word.starts_with(b"-") && scan.is_command
        {
            return;
        }
        if word.len() < 8 && !word.ends_with(b".") && !word.ends_with(b",") {
            is_aside = is_preposition(word);
            continue;
        }
        let user = word.iter().position(|byte| *byte == b':').filter(|_| is_password);
        let trail = word.iter().rev().take_while(|byte| b".,;".contains(byte)).count();
        let value = start + user.map_or(0, |it| it + 1)..end - trail;
        let ends_directive = end >= line_end && !scan.is_command && index <= 3 && !is_aside;
        let is_due = is_pair && user.is_some()
            || ends_directive && (is_password || name.kind == kinds::SECRET && index > 1);
        let otherwise = if is_aside { Shape::Telling } else { Shape::Ornate };
        let least = if is_due { Shape::Plausible } else { otherwise };
        is_aside = false;
        if value.start < value.end {
            shape::claim(scan, value, least);
        }
        if trail > 0 {
            return;
        }
    }
}

/// What follows says whose secret it is, or where.
fn is_preposition(word: &[u8]) -> bool {
    matches!(word, b"for" | b"of" | b"on" | b"in" | b"at" | b"from" | b"the")
}

/// The next field, if it is called `value` or the like and belongs to the same entry.
fn value_field(scan: &mut Scan, mut at: usize) -> bool {
    let limit = scan.text.len().min(at + FIELD_BYTES.min(scan.reach()));
    while at < limit {
        let start = scan.skip(at, |byte| !byte.is_ascii_alphabetic() && !b"});".contains(&byte));
        at = scan.skip(start, |byte| byte.is_ascii_alphabetic());
        let word = &scan.text[start..at];
        if word.is_empty() || among(word, "name key id label") {
            return false;
        }
        if among(word, VALUE_LABELS)
            && let Some(value) = assigned(scan, at)
        {
            return shape::claim(scan, value, Shape::Plausible);
        }
    }
    false
}

/// `{"value": "…", "name": "DB_PASSWORD"}`
fn value_before(scan: &mut Scan, name: usize) {
    let label_end = scan.skip_back(name, 6, |byte| b" \"':=".contains(&byte));
    let label = scan.skip_back(label_end, 8, |byte| byte.is_ascii_alphabetic());
    if !among(&scan.text[label..label_end], "name key") {
        return argument_before(scan, name);
    }
    let open = scan.skip_back(label, FIELD_BYTES, |byte| !b"{}<>".contains(&byte));
    let first = scan.skip(open, |byte| !byte.is_ascii_alphabetic());
    if b"{<".contains(&scan.before(open))
        && scan.has(first, "value")
        && let Some(value) = assigned(scan, first + "value".len())
    {
        shape::claim(scan, value, Shape::Digest);
    }
}

/// `setValue("…", forHTTPHeaderField: "X-API-Key")`
fn argument_before(scan: &mut Scan, name: usize) {
    let open = scan.skip_back(name, LINE_BYTES, |byte| !b"(\n".contains(&byte));
    if scan.before(open) == b'('
        && let Some(value) = literal::read(scan, open).filter(|it| it.quoted && it.end < name)
    {
        shape::claim(scan, value.range, Shape::Telling);
    }
}

/// `/apikey/…` in a URL.
pub fn in_path(scan: &mut Scan, span: &Range<usize>) {
    let end = scan.skip(span.end + 1, is_word);
    let value = span.end + 1..end;
    let is_uuid = value.len() == 36 && scan.byte(value.start + 8) == b'-';
    if value.len() >= 24
        && !is_uuid
        && names::classify(&scan.text[span.clone()]).is_some_and(|it| it.proof <= Proof::Mixed)
    {
        shape::claim(scan, value, Shape::Digest);
    }
}

/// The value after a label that ends at `at`.
pub fn assigned(scan: &mut Scan, at: usize) -> Option<Range<usize>> {
    let separator = scan.skip(at, |byte| is_quote(byte) || b" \\".contains(&byte));
    b":=>".contains(&scan.byte(separator)).then_some(())?;
    let start = scan.skip_blanks(separator + 1);
    Some(literal::read(scan, start)?.range)
}
