//! Finds a pattern in folded text, and rules it out in folded JSON.

use memchr::memmem::Finder;

use crate::base::text;
use crate::query::filter::Pattern;

pub(super) struct Needle {
    pieces: Vec<Finder<'static>>,
    /// The longest stretch of it that JSON can hide only behind `\u`.
    unescaped: Finder<'static>,
    /// The longest word of that, if it has several. They could be the items of a list.
    word: Option<Finder<'static>>,
    list_start: Finder<'static>,
}

impl Needle {
    pub fn new(pattern: &Pattern) -> Self {
        let pieces = Vec::from_iter(pattern.pieces().iter().map(|piece| text::fold(piece)));
        let has_an_escape = |letter: char| letter.is_control() || "\"\\/".contains(letter);
        let stretches = pieces.iter().flat_map(|piece| piece.split(has_an_escape));
        let longest = stretches.max_by_key(|stretch| stretch.len()).unwrap_or_default();
        let word = longest.split(' ').max_by_key(|word| word.len()).filter(|word| *word != longest);
        Self {
            word: word.map(|word| Finder::new(word).into_owned()),
            list_start: Finder::new("[\""),
            unescaped: Finder::new(longest).into_owned(),
            pieces: pieces.iter().map(|piece| Finder::new(piece).into_owned()).collect(),
        }
    }

    /// For JSON that has no `\u`.
    pub fn may_be_in(&self, folded_json: &[u8]) -> bool {
        let has = |finder: &Finder| finder.find(folded_json).is_some();
        has(&self.unescaped) || (self.word.as_ref().is_some_and(has) && has(&self.list_start))
    }

    pub fn is_in(&self, folded: &[u8]) -> bool {
        let mut rest = folded;
        for piece in &self.pieces {
            let Some(start) = piece.find(rest) else { return false };
            rest = &rest[start + piece.needle().len()..];
        }
        !folded.is_empty()
    }
}

/// As [`text::fold`], but fast also where a few letters among many are beyond ASCII.
pub(super) fn fold_into(folded: &mut Vec<u8>, mut bytes: &[u8]) {
    const BLOCK_BYTES: usize = 64;

    folded.clear();
    while !bytes.is_empty() {
        let plain_blocks = bytes.chunks(BLOCK_BYTES).take_while(|block| block.is_ascii()).count();
        let checked = bytes.len().min(plain_blocks * BLOCK_BYTES);
        let plain = checked + bytes[checked..].iter().take_while(|byte| byte.is_ascii()).count();
        let (ascii, rest) = bytes.split_at(plain);
        folded.extend(ascii.iter().map(u8::to_ascii_lowercase));

        let (other, rest) = rest.split_at(rest.iter().take_while(|byte| !byte.is_ascii()).count());
        if !other.is_empty() {
            folded.extend(text::fold(&String::from_utf8_lossy(other)).bytes());
        }
        bytes = rest;
    }
}

/// The text without the codes that colour it in a terminal.
pub(super) fn without_colours(text: &str) -> Option<String> {
    let (start, rest) = text.split_once("\u{1b}[")?;
    let mut plain = start.to_owned();
    for coded in rest.split("\u{1b}[") {
        let after = coded.trim_start_matches(|letter| matches!(letter, '0'..='?'));
        plain.push_str(after.strip_prefix(|letter| matches!(letter, '@'..='~')).unwrap_or(after));
    }
    Some(plain)
}
