//! One search of one text: what has been found, and how much more reading ahead is allowed.

use std::ops::Range;

use super::{Reading, looks};

/// The furthest that a rule reads ahead of its keyword.
const REACH: usize = 32 << 10;
/// Rules may together read a text this many times over. Past that they see only a little ahead,
/// which keeps the time linear on text that is made of keywords.
const READINGS: usize = 12;
const SHORT_REACH: usize = 96;

pub struct Found<'a> {
    pub range: Range<usize>,
    pub kind: &'a str,
    /// Its own format gave it away, so it is known to be random.
    pub by_format: bool,
}

pub struct Scan<'a> {
    pub string: &'a str,
    pub text: &'a [u8],
    pub is_command: bool,
    pub found: Vec<Found<'a>>,
    /// By rules, beyond the two passes.
    pub bytes_read: usize,
    /// How often a keyword or a prefix called a rule.
    pub stops: usize,
}

impl<'a> Scan<'a> {
    pub fn new(string: &'a str, reading: Reading) -> Self {
        Self {
            string,
            text: string.as_bytes(),
            is_command: reading == Reading::Command,
            found: Vec::new(),
            bytes_read: 0,
            stops: 0,
        }
    }

    pub fn add(&mut self, range: Range<usize>, kind: &'a str) {
        self.found.push(Found { range, kind, by_format: false });
    }

    pub fn add_by_format(&mut self, range: Range<usize>, kind: &'a str) {
        self.found.push(Found { range, kind, by_format: true });
    }

    /// NUL past either end.
    pub fn byte(&self, at: usize) -> u8 {
        self.text.get(at).copied().unwrap_or(0)
    }

    pub fn before(&self, at: usize) -> u8 {
        self.byte(at.wrapping_sub(1))
    }

    pub fn rest(&self, at: usize) -> &'a [u8] {
        self.text.get(at..).unwrap_or_default()
    }

    /// Whether `word` stands at `at`, in any letter case.
    pub fn has(&self, at: usize, word: &str) -> bool {
        self.text
            .get(at..at + word.len())
            .is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()))
    }

    pub fn reach(&self) -> usize {
        (READINGS * self.text.len() + REACH)
            .saturating_sub(self.bytes_read)
            .clamp(SHORT_REACH, REACH)
    }

    /// What the search has cost, in bytes of ordinary text.
    pub fn work(&self) -> usize {
        self.text.len() + 4 * self.bytes_read + 256 * (self.stops + self.found.len())
    }

    pub fn is_spent(&self) -> bool {
        self.reach() == SHORT_REACH
    }

    pub fn spend(&mut self, bytes: usize) {
        self.bytes_read += bytes;
    }

    /// The end of the run of bytes that pass, from `at` on.
    pub fn skip(&mut self, at: usize, passes: impl Fn(u8) -> bool) -> usize {
        let length = self.rest(at).iter().take(self.reach()).take_while(|it| passes(**it)).count();
        self.spend(length);
        at + length
    }

    /// The start of the run of at most `most` bytes that pass and end at `at`.
    pub fn skip_back(&mut self, at: usize, most: usize, passes: impl Fn(u8) -> bool) -> usize {
        let before = self.text[..at.min(self.text.len())].iter().rev();
        let length = before.take(most.min(self.reach())).take_while(|it| passes(**it)).count();
        self.spend(length);
        at - length
    }

    /// Passes spaces, tabs, terminal colour codes and escaped line ends.
    pub fn skip_blanks(&mut self, mut at: usize) -> usize {
        for _ in 0..8 {
            at = self.skip(at, is_blank);
            at = match self.rest(at) {
                [0x1b, b'[', ..] => self.skip(at + 2, |it| it.is_ascii_digit() || it == b';') + 1,
                [b'\\', b'\n', ..] => at + 2,
                [b'\\', b'\r', b'\n', ..] => at + 3,
                _ => break,
            };
        }
        at.min(self.text.len())
    }

    pub fn line_end(&mut self, at: usize) -> usize {
        self.skip(at, |byte| byte != b'\n' && byte != b'\r')
    }

    /// The text before `at` on its line, or the last few hundred bytes of it.
    pub fn line_before(&mut self, at: usize) -> &'a [u8] {
        &self.text[self.skip_back(at, 512, |byte| byte != b'\n')..at]
    }

    /// Whether the word that `at` is in, or starts, is a path with dashes for its slashes.
    pub fn is_in_encoded_folder(&mut self, at: usize) -> bool {
        let start = self.skip_back(at, 256, is_word);
        let in_path = b"/\\".contains(&self.before(start)) && self.byte(start) == b'-';
        looks::like_encoded_folder(self.rest(start))
            || in_path && self.text[..start - 1].ends_with(b"projects")
    }

    pub fn ends_line(&mut self, at: usize) -> bool {
        let next = self.skip_blanks(at);
        matches!(self.rest(next), [] | [b'\n' | b'\r' | b'#', ..] | [b'\\', b'n' | b'r', ..])
    }

    /// Whether a word starts at `at`. An escape such as `\n`, `%20` or a colour code ends one.
    pub fn starts_word(&self, at: usize) -> bool {
        match &self.text[..at] {
            [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', b'0'..=b'7', _] => true,
            [.., b'[' | b';', b'0'..=b'9', b'm'] | [.., b'[', b'm'] => true,
            [.., b'[' | b';', b'0'..=b'9', b'0'..=b'9', b'm'] => true,
            [.., byte] => !byte.is_ascii_alphanumeric(),
            [] => true,
        }
    }
}

pub fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

pub fn is_quote(byte: u8) -> bool {
    byte == b'"' || byte == b'\''
}

pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

pub fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

pub fn contains(text: &[u8], part: &str) -> bool {
    text.windows(part.len()).any(|window| window.eq_ignore_ascii_case(part.as_bytes()))
}

/// Whether `word` is in a list with spaces between its words, in any letter case.
pub fn among(word: &[u8], list: &str) -> bool {
    let (Some(first), list) = (word.first(), list.as_bytes()) else { return false };
    memchr::memchr2_iter(first.to_ascii_lowercase(), first.to_ascii_uppercase(), list).any(|at| {
        (at == 0 || list[at - 1] == b' ')
            && list.get(at + word.len()).is_none_or(|after| *after == b' ')
            && list.get(at..at + word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word))
            && !word.contains(&b' ')
    })
}
