//! E-mail addresses and payment card numbers, for administrators who ask to mask them.

use crate::redact::kinds;
use crate::redact::scan::{Scan, is_word};

pub fn emails(scan: &mut Scan) {
    for at in memchr::memchr_iter(b'@', scan.text) {
        let start = scan.skip_back(at, 64, |byte| is_word(byte) || b".+%".contains(&byte));
        let end = scan.skip(at + 1, |byte| is_word(byte) || byte == b'.');
        let domain = scan.string[at + 1..end].trim_end_matches('.');
        let ends_in_letters = domain.rsplit_once('.').is_some_and(|(_, last)| {
            last.len() >= 2 && last.bytes().all(|byte| byte.is_ascii_alphabetic())
        });
        // `git@host:path` and `scheme://user@host` say where a command went.
        let is_remote = &scan.text[start..at] == b"git" || scan.text[..start].ends_with(b"://");
        if start < at && ends_in_letters && !is_remote {
            scan.add(start..at + 1 + domain.len(), kinds::EMAIL);
        }
    }
}

pub fn cards(scan: &mut Scan) {
    let mut at = 0;
    while let Some(offset) = scan.rest(at).iter().position(u8::is_ascii_digit) {
        let start = at + offset;
        at = start + scan.rest(start).iter().take_while(|byte| byte.is_ascii_digit()).count();
        if is_word(scan.before(start)) || scan.before(start) == b'.' {
            continue;
        }
        let mut digits = Vec::new();
        for (end, byte) in (start + 1..).zip(scan.rest(start).iter().take(23)) {
            match byte {
                b'0'..=b'9' => digits.push(u32::from(byte - b'0')),
                b' ' | b'-' if digits.len() >= 4 && scan.byte(end).is_ascii_digit() => continue,
                _ => break,
            }
            if !is_word(scan.byte(end)) && is_card(&digits) {
                scan.add(start..end, kinds::CARD);
            }
        }
    }
}

/// By its issuer's first digits, its length and the Luhn check digit.
fn is_card(digits: &[u32]) -> bool {
    let is_issued = matches!(
        (digits, digits.len()),
        ([4, ..], 13 | 16 | 19)
            | ([5, 1..=5, ..] | [2, 2..=7, ..], 16)
            | ([3, 4 | 7, ..], 15)
            | ([3, 0 | 6 | 8, ..], 14)
            | ([3, 5, ..] | [6, ..], 16..=19)
    );
    let weighted = digits.iter().rev().enumerate().map(|(place, digit)| match place % 2 {
        0 => *digit,
        _ => digit * 2 / 10 + digit * 2 % 10,
    });
    is_issued && weighted.sum::<u32>() % 10 == 0
}
