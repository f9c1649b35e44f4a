//! Text that its origin makes suspect: the answer to a request for a secret, or a config file.

use super::nearby::assigned;
use crate::redact::names;
use crate::redact::scan::{Scan, among};
use crate::redact::shape::{self, Shape};

const ANSWER_LINES: usize = 64;
/// Longer random values in a config file are as often ids, digests and public keys.
const PASSWORD_BYTES: usize = 30;
const PUBLIC_LABELS: &str = "public pub ssid hash integrity revision title font theme profile";

/// What is known about where a text comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hint {
    /// Its command asks for a secret, as `gh auth token` does.
    Answer,
    /// It is a file whose name speaks of secrets, such as `chap-secrets`.
    SecretsFile,
    ConfigFile,
}

pub fn find(scan: &mut Scan, hint: Hint) {
    let mut start = 0;
    for (index, line) in scan.text.split(|byte| *byte == b'\n').enumerate() {
        match hint {
            Hint::Answer if index < ANSWER_LINES => answer(scan, start, line),
            Hint::Answer => return,
            Hint::SecretsFile | Hint::ConfigFile => setting(scan, start, line, hint),
        }
        start += line.len() + 1;
    }
}

/// A word alone on its line, or a field called `value`.
fn answer(scan: &mut Scan, start: usize, line: &[u8]) {
    let word = line.trim_ascii();
    let word = word.strip_prefix(b"base64:").unwrap_or(word);
    let end = start + line.trim_ascii_end().len();
    if !word.is_empty() {
        let least = if start == 0 { Shape::Digest } else { Shape::Telling };
        shape::claim(scan, end - word.len()..end, least);
    }
    for at in memchr::memmem::find_iter(line, "alue") {
        if let Some(value) = assigned(scan, start + at + "alue".len()) {
            shape::claim(scan, value, Shape::Digest);
        }
    }
}

/// Any word after the first, unless the one before it says that it is harmless.
fn setting(scan: &mut Scan, mut at: usize, line: &[u8], hint: Hint) {
    let mut label: &[u8] = b"";
    for word in line.split(|byte| b" \t\r\"'=:,()<>[]{}".contains(byte)) {
        let range = at..at + word.len() - usize::from(word.ends_with(b";"));
        at += word.len() + 1;
        if word.len() >= 8 && !label.is_empty() && !is_harmless(label) {
            if hint == Hint::SecretsFile {
                shape::claim(scan, range, Shape::Plausible);
            } else if word.len() <= PASSWORD_BYTES {
                shape::claim(scan, range, Shape::Telling);
            }
        }
        if !word.is_empty() {
            label = word;
        }
    }
}

fn is_harmless(label: &[u8]) -> bool {
    names::is_about(names::last_word(label))
        || names::is_address(label)
        || names::words(label).any(|word| among(word, PUBLIC_LABELS))
}
