//! The markers that stand for what was taken out of a text.
//!
//! Anyone can type a marker, so none has any power: it switches nothing off, and its grammar is
//! too narrow to hold a command. Show a marker's own text rather than a symbol for it.

use std::fmt;

pub const FINGERPRINT_DIGITS: usize = 8;
const MAX_KIND_BYTES: usize = 40;
const MAX_BYTES: usize = 64;

crate::words! {
    pub enum Why {
        Policy = "policy",
        CredentialFile = "credential file",
        Media = "media",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker<'a> {
    /// `[redacted:KIND:FINGERPRINT]`, or `[redacted:KIND]` for a value that could be guessed.
    Redacted { kind: &'a str, fingerprint: Option<&'a str> },
    /// `[cut: N bytes]`
    CutBytes(usize),
    /// `[cut: N items]`: the last item of an array, or the last key of an object.
    CutItems(usize),
    /// `[withheld: WHY]`
    Withheld(Why),
}

impl fmt::Display for Marker<'_> {
    fn fmt(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Redacted { kind, fingerprint: None } => write!(to, "[redacted:{kind}]"),
            Self::Redacted { kind, fingerprint: Some(it) } => write!(to, "[redacted:{kind}:{it}]"),
            Self::CutBytes(count) => write!(to, "[cut: {count} bytes]"),
            Self::CutItems(count) => write!(to, "[cut: {count} items]"),
            Self::Withheld(why) => write!(to, "[withheld: {why}]"),
        }
    }
}

/// A stretch of plain text, or one marker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span<'a> {
    pub text: &'a str,
    pub marker: Option<Marker<'a>>,
}

/// Splits a text into spans that add up to it.
pub fn spans(mut text: &str) -> impl Iterator<Item = Span<'_>> {
    std::iter::from_fn(move || {
        let (marker, length) = match find(text).next() {
            Some((0, marker, length)) => (Some(marker), length),
            Some((at, ..)) => (None, at),
            None => (None, text.len()),
        };
        let (span, rest) = text.split_at(length);
        text = rest;
        (length > 0).then_some(Span { text: span, marker })
    })
}

/// Each marker, between its position and its length.
pub(crate) fn find(text: &str) -> impl Iterator<Item = (usize, Marker<'_>, usize)> {
    memchr::memchr_iter(b'[', text.as_bytes())
        .filter_map(|at| read(&text[at..]).map(|(marker, length)| (at, marker, length)))
}

/// The marker that `text` starts with, and its length.
pub fn read(text: &str) -> Option<(Marker<'_>, usize)> {
    if !matches!(text.as_bytes(), [b'[', b'r' | b'c' | b'w', ..]) {
        return None;
    }
    let close = text.bytes().take(MAX_BYTES).position(|byte| byte == b']')?;
    let marker = match text[1..close].split_once(':')? {
        ("redacted", rest) => {
            let (kind, fingerprint) =
                rest.split_once(':').map_or((rest, None), |it| (it.0, Some(it.1)));
            let is_fingerprint = |it: &str| {
                it.len() == FINGERPRINT_DIGITS && it.bytes().all(|byte| byte.is_ascii_hexdigit())
            };
            (is_kind(kind) && fingerprint.is_none_or(is_fingerprint))
                .then_some(Marker::Redacted { kind, fingerprint })?
        }
        ("cut", rest) => match rest.strip_prefix(' ')?.split_once(' ')? {
            (count, "bytes") if count.len() <= 10 => Marker::CutBytes(count.parse().ok()?),
            (count, "items") if count.len() <= 10 => Marker::CutItems(count.parse().ok()?),
            _ => return None,
        },
        ("withheld", why) => Marker::Withheld(why.strip_prefix(' ')?.parse().ok()?),
        _ => return None,
    };
    Some((marker, close + 1))
}

pub(crate) fn is_kind(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    (1..=MAX_KIND_BYTES).contains(&name.len()) && name.bytes().all(allowed)
}
