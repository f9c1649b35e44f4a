//! Private keys in armour, whole or cut short, however their lines are quoted or escaped.
//!
//! Only lines of base64 are taken, so nothing can be hidden by putting it after a `BEGIN` line.

use crate::redact::scan::{Scan, contains, is_base64};
use crate::redact::{kinds, looks};

const MIN_LINE: usize = 20;
const HEADERS: [&str; 4] = ["Proc-Type:", "DEK-Info:", "Version:", "Comment:"];

fn is_private(scan: &mut Scan, label: usize) -> Option<usize> {
    let end = scan.skip(label, |byte| byte.is_ascii_alphanumeric() || byte == b' ');
    let label = &scan.text[label..end.min(label + 48)];
    ["PRIVATE KEY", "SECRET KEY", "Static key"].iter().any(|it| contains(label, it)).then_some(end)
}

fn is_key_line(line: &[u8]) -> bool {
    let slashes = line.iter().filter(|byte| **byte == b'/').count();
    line.len() >= MIN_LINE
        && slashes * 4 < line.len()
        && (looks::random(line) || contains(line, "AAAA"))
}

/// Passes line ends, their escapes, quotes, line numbers and the signs of a diff or a comment.
fn next_line(scan: &mut Scan, mut at: usize) -> usize {
    for _ in 0..16 {
        let start = at;
        at = scan.skip(at, |byte| b" \t\r\n\"',.#>*-".contains(&byte));
        let digits = scan.skip(at, |byte| byte.is_ascii_digit());
        at = match scan.rest(digits) {
            [b'\t' | b':', ..] if digits > at => digits + 1,
            [0xe2, 0x86, 0x92, ..] => digits + 3,
            [b'/', b'/', b' ', ..] if digits == at => at + 2,
            [b'/', b'/', b'/' | b'!', b' ', ..] if digits == at => at + 3,
            [b'\\', b'n' | b'r', ..] if digits == at => at + 2,
            [b'\\', ..] | [b'+', b' ' | b'\n', ..] if digits == at => at + 1,
            _ => at,
        };
        if at == start {
            break;
        }
    }
    at
}

fn line_end(scan: &mut Scan, mut at: usize) -> usize {
    loop {
        at = scan.skip(at, is_base64);
        // Some JSON writers escape every slash.
        if !scan.has(at, "\\/") || scan.is_spent() {
            return at;
        }
        at += 1;
    }
}

pub fn from_start(scan: &mut Scan, keyword: usize, label: usize) {
    let is_putty = scan.byte(keyword) == b'P';
    let Some(end) = (if is_putty { Some(scan.line_end(label)) } else { is_private(scan, label) })
    else {
        return;
    };
    let mut start = next_line(scan, end);
    for _ in HEADERS {
        if HEADERS.iter().any(|header| scan.has(start, header)) {
            let end = scan.skip(start, |byte| byte != b'\n' && byte != b'\\');
            start = next_line(scan, end);
        }
    }
    let (mut at, mut end) = (start, start);
    loop {
        let line = at..line_end(scan, at);
        let (text, next) = (&scan.text[line.clone()], next_line(scan, line.end));
        let is_last = scan.has(next, "END ") || scan.byte(next) == b'=' || next >= scan.text.len();
        let is_word = text.iter().all(|byte| byte.is_ascii_lowercase() || *byte == b'/');
        let is_rest = end > start
            && (text.ends_with(b"=")
                || is_last && !is_word && (scan.has(next, "END ") || looks::random(text)));
        if text.is_empty() || !(is_key_line(text) || is_rest) {
            break;
        }
        (at, end) = (next, line.end);
    }
    if end > start {
        scan.add_by_format(start..end, kinds::PRIVATE_KEY);
    }
}

/// The end of a key whose start is missing, as `tail` prints it.
pub fn from_end(scan: &mut Scan, keyword: usize, label: usize) {
    let is_known = scan
        .found
        .last()
        .is_some_and(|it| it.kind == kinds::PRIVATE_KEY && it.range.end + 64 > keyword);
    if is_known || is_private(scan, label).is_none() {
        return;
    }
    let end = scan.skip_back(keyword, 16, |byte| byte == b'-' || byte.is_ascii_whitespace());
    let (mut start, mut at) = (end, end);
    loop {
        let line = scan.skip_back(at, 128, is_base64);
        if is_key_line(&scan.text[line..at]) && !scan.is_spent() {
            start = line;
        } else if at != end || line == at {
            break;
        }
        at = scan.skip_back(line, 16, |byte| byte.is_ascii_whitespace());
    }
    if start < end {
        scan.add_by_format(start..end, kinds::PRIVATE_KEY);
    }
}
