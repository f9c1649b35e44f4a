//! Finds secrets in text and replaces them with markers.
//!
//! The built-in rules are static tables and two linear passes: one stops at keywords and reads
//! their context, the other at long words that may have a provider's format. Only a literal value
//! is ever replaced, never code that a shell would run.

pub(crate) mod custom;
mod fingerprint;
mod keywords;
pub mod kinds;
mod literal;
pub(crate) mod looks;
pub mod marker;
pub(crate) mod media;
pub(crate) mod names;
mod pasted;
mod rules;
mod scan;
mod shape;
mod shell;
pub(crate) mod strict;
mod tally;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use self::custom::Custom;
pub use self::custom::Pattern;
use self::marker::{Marker, Why};
pub use self::pasted::Fingerprint;
pub(crate) use self::rules::arguments::PLAIN_TOOLS;
pub(crate) use self::rules::hinted::Hint;
use self::scan::{Found, Scan};
pub use self::tally::Tally;

/// A longer value is a document, whatever it is called.
const MAX_NAMED_BYTES: usize = 64 << 10;

/// An administrator's additions to the built-in rules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub patterns: Vec<Pattern>,
    /// Regular expressions for whole values that are no secrets.
    pub exceptions: Vec<String>,
    pub mask_emails: bool,
    pub mask_cards: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Text,
    /// A shell will run it, so a value ends wherever the shell would end it.
    Command,
    /// An id or a name, which only a provider's format can make a secret.
    Id,
}

#[derive(Clone, Debug)]
pub struct Secret {
    pub range: Range<usize>,
    pub marker: String,
}

impl Secret {
    /// Appends a part of `text` to `result`, with a marker for each secret that reaches into it.
    pub fn replace_all(
        text: &str,
        part: Range<usize>,
        secrets: &[Self],
        result: &mut String,
        tally: &mut Tally,
    ) {
        let mut at = part.start;
        let reaching = secrets.iter().skip_while(|secret| secret.range.end <= part.start);
        for secret in reaching.take_while(|secret| secret.range.start < part.end) {
            result.push_str(&text[at..secret.range.start.max(at)]);
            result.push_str(&secret.marker);
            at = secret.range.end.min(part.end);
            if secret.range.start >= part.start {
                tally.count(secret);
            }
        }
        result.push_str(&text[at..part.end]);
    }
}

pub struct Redactor {
    fingerprint_key: String,
    custom: Custom,
    mask_emails: bool,
    mask_cards: bool,
}

impl Redactor {
    pub fn new(fingerprint_key: &str, settings: &Settings) -> Self {
        Self {
            fingerprint_key: fingerprint_key.to_owned(),
            custom: Custom::new(&settings.patterns, &settings.exceptions),
            mask_emails: settings.mask_emails,
            mask_cards: settings.mask_cards,
        }
    }

    /// In order, and never overlapping.
    pub fn find(&self, text: &str, reading: Reading) -> Vec<Secret> {
        self.settle(self.scan(text, reading))
    }

    /// Also says what the search cost.
    pub(crate) fn find_with_work(&self, text: &str, reading: Reading) -> (Vec<Secret>, usize) {
        let scan = self.scan(text, reading);
        let work = scan.work();
        (self.settle(scan), work)
    }

    pub fn replace(&self, text: &str, reading: Reading, tally: &mut Tally) -> String {
        let mut result = String::with_capacity(text.len());
        Secret::replace_all(text, 0..text.len(), &self.find(text, reading), &mut result, tally);
        result
    }

    /// For a value whose name stands apart from it, as in JSON. `None` if the name means nothing.
    pub fn replace_named(&self, name: &str, value: &str, tally: &mut Tally) -> Option<String> {
        let name = names::classify(name.as_bytes()).filter(|_| value.len() <= MAX_NAMED_BYTES)?;
        let mut scan = self.scan(value, Reading::Text);
        rules::assignment::whole_value(&mut scan, name);
        let mut result = String::new();
        let secrets = self.settle(scan);
        Secret::replace_all(value, 0..value.len(), &secrets, &mut result, tally);
        Some(result)
    }

    /// For a text whose origin makes its words suspect.
    pub(crate) fn replace_hinted(&self, text: &str, hint: Hint, tally: &mut Tally) -> String {
        let mut scan = self.scan(text, Reading::Text);
        rules::hinted::find(&mut scan, hint);
        let mut result = String::new();
        Secret::replace_all(text, 0..text.len(), &self.settle(scan), &mut result, tally);
        result
    }

    /// The fingerprint of a value that no rule found, if it is too random to guess.
    pub(crate) fn fingerprint_of_unknown(&self, value: &str) -> Option<String> {
        fingerprint::of(&self.fingerprint_key, kinds::SECRET, value, false)
            .filter(|_| !self.custom.excepts(value))
    }

    fn scan<'a>(&'a self, text: &'a str, reading: Reading) -> Scan<'a> {
        let mut scan = Scan::new(text, reading);
        rules::tokens::find(&mut scan);
        if reading != Reading::Id {
            keywords::find(&mut scan);
            if reading == Reading::Command {
                rules::arguments::in_commands(&mut scan);
            }
            self.custom.find(&mut scan);
            if self.mask_emails {
                rules::personal::emails(&mut scan);
            }
            if self.mask_cards {
                rules::personal::cards(&mut scan);
            }
        }
        scan
    }

    /// Joins what overlaps, and drops what is already a marker or is excepted.
    fn settle(&self, scan: Scan) -> Vec<Secret> {
        let (text, mut found) = (scan.string, scan.found);
        if found.is_empty() {
            return Vec::new();
        }
        found.sort_by_key(|it| it.range.start);
        if scan.is_command {
            let by_context = found.iter_mut().filter(|it| !it.by_format);
            shell::stop_at_code(scan.text, by_context.map(|it| &mut it.range));
        }
        let markers: Vec<_> = marker::find(text)
            .filter(|(_, marker, _)| self.could_have_written(marker))
            .map(|(at, _, length)| at..at + length)
            .collect();
        found.retain_mut(|it| {
            it.range =
                text.floor_char_boundary(it.range.start)..text.ceil_char_boundary(it.range.end);
            holds_more_than_markers(text, &mut it.range, &markers)
        });
        found.sort_by_key(|it| (it.range.start, usize::MAX - it.range.end, !it.by_format));
        found.dedup_by(|next, first| {
            let overlaps = next.range.start < first.range.end;
            if overlaps {
                first.range.end = first.range.end.max(next.range.end);
                if next.by_format && !first.by_format && first.kind != kinds::MEDIA {
                    first.kind = next.kind;
                }
            }
            overlaps
        });
        found.retain(|it| !self.custom.excepts(&text[it.range.clone()]));
        found
            .into_iter()
            .map(|it| Secret { marker: self.marker(text, &it), range: it.range })
            .collect()
    }

    fn marker(&self, text: &str, found: &Found) -> String {
        match found.kind {
            kinds::MEDIA => return Marker::Withheld(Why::Media).to_string(),
            kinds::UNCHECKED => return Marker::Withheld(Why::Policy).to_string(),
            _ => {}
        }
        let secret = &text[found.range.clone()];
        let digest = fingerprint::of(&self.fingerprint_key, found.kind, secret, found.by_format);
        Marker::Redacted { kind: found.kind, fingerprint: digest.as_deref() }.to_string()
    }

    /// A marker of a made-up kind is ordinary text, and could hold a secret.
    fn could_have_written(&self, marker: &Marker) -> bool {
        let Marker::Redacted { kind, .. } = marker else { return true };
        kinds::BY_CONTEXT.contains(kind)
            || rules::tokens::has_kind(kind)
            || self.custom.has_kind(kind)
    }
}

/// Also widens `range` so that it splits no marker.
fn holds_more_than_markers(text: &str, range: &mut Range<usize>, markers: &[Range<usize>]) -> bool {
    let first = markers.partition_point(|marker| marker.end <= range.start);
    let count = markers[first..].partition_point(|marker| marker.start < range.end);
    let within = &markers[first..first + count];
    let (Some(first), Some(last)) = (within.first(), within.last()) else {
        return range.start < range.end;
    };
    *range = range.start.min(first.start)..range.end.max(last.end);
    let starts = [range.start].into_iter().chain(within.iter().map(|marker| marker.end));
    let ends = within.iter().map(|marker| marker.start).chain([range.end]);
    starts.zip(ends).any(|(start, end)| text[start..end].chars().any(char::is_alphanumeric))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_ahead_grows_no_faster_than_a_text_made_of_keywords() {
        let redactor = Redactor::new("", &Settings::default());
        let units = ["password=", "token is ", "curl ", "://a:", "eyJ-", "$6$", "data:\n", "key:'"];
        for unit in units.into_iter().chain(["a -p ", "\"token\" ", "client(\"", "-H 'a"]) {
            let [short, long] = [4 << 10, 16 << 10]
                .map(|count| redactor.scan(&unit.repeat(count), Reading::Command).bytes_read);
            assert!(long <= 5 * short, "{unit}: {short} bytes, then {long}");
        }
    }
}
