//! Takes the fingerprints of the secrets in text that is not kept.
//!
//! Only what is cut, and credential files, come here, so an ordinary event pays nothing for it.

use std::ops::Range;

use serde_json::Value;

use super::budget::Budget;
use super::excerpt::MARGIN;
use super::walk::is_cut_note;
use crate::redact::{Reading, Redactor, Secret, Tally, kinds, media};

/// A text is searched in pieces of this size, so that the budget can stop the search.
const PIECE_BYTES: usize = 256 << 10;
/// What it costs to start on a string, or to weigh a word, in the budget's units.
const STEP_WORK: usize = 256;
/// No shorter word gets a fingerprint.
const MIN_WORD_BYTES: usize = 20;

pub struct Survey<'a> {
    pub redactor: &'a Redactor,
    pub budget: &'a Budget,
    pub tally: &'a mut Tally,
}

impl Survey<'_> {
    pub fn text(&mut self, text: &str, reading: Reading) {
        self.pieces(text, reading, |_, _| {});
    }

    /// In a credential file, any random value is taken for a secret.
    pub fn credentials(&mut self, text: &str) {
        self.pieces(text, Reading::Text, Self::words);
    }

    /// `read` is given each string. The depth is bounded, since the value was parsed.
    pub fn value(&mut self, value: &Value, read: fn(&mut Self, &str)) {
        if self.is_spent() {
            return;
        }
        match value {
            // The parser has skipped the rest of a very long list.
            Value::String(text) if is_cut_note(text) => self.tally.secrets.unscanned = true,
            Value::String(text) => read(self, text),
            Value::Array(items) => items.iter().for_each(|item| self.value(item, read)),
            Value::Object(fields) => {
                fields.iter().for_each(|(key, value)| self.field(key, value, read));
            }
            _ => {}
        }
    }

    pub fn field(&mut self, key: &str, value: &Value, read: fn(&mut Self, &str)) {
        self.tally.secrets.unscanned |= is_cut_note(key);
        self.text(key, Reading::Text);
        if let Some(text) = value.as_str().filter(|_| !self.is_spent()) {
            let mut named = Tally::default();
            if self.redactor.replace_named(key, text, &mut named).is_some() {
                self.budget.charge_survey(64 * text.len());
                self.tally.secrets.merge(&named.secrets);
            }
        }
        self.value(value, read);
    }

    fn is_spent(&mut self) -> bool {
        let is_spent = self.budget.is_survey_spent();
        self.tally.secrets.unscanned |= is_spent;
        is_spent
    }

    /// `between` is given the stretches in which the redactor found nothing.
    fn pieces(&mut self, text: &str, reading: Reading, between: fn(&mut Self, &str)) {
        let mut start = 0;
        while start < text.len() && !self.is_spent() {
            let end = piece_end(text, start);
            let mut at = start;
            for secret in self.secrets_that_start_in(text, start..end, reading) {
                self.tally.see(&secret);
                between(self, &text[at..secret.range.start]);
                at = secret.range.end;

                // An image goes on past the margin, and the rest of it would read as text.
                if at >= end && media::starts(&text.as_bytes()[secret.range.start..]) {
                    at = at.max(
                        secret.range.start + media::length(&text.as_bytes()[secret.range.start..]),
                    );
                }
            }
            between(self, &text[at.min(end)..end]);
            start = end.max(at);
        }
    }

    /// The margins hold the name before a secret, and the rest of one that has begun.
    fn secrets_that_start_in(
        &self,
        text: &str,
        piece: Range<usize>,
        reading: Reading,
    ) -> Vec<Secret> {
        let from = text.floor_char_boundary(piece.start.saturating_sub(MARGIN));
        let to = text.floor_char_boundary(piece.end + MARGIN);
        let (mut secrets, work) = self.redactor.find_with_work(&text[from..to], reading);
        self.budget.charge_survey(work + STEP_WORK);

        for secret in &mut secrets {
            secret.range = secret.range.start + from..secret.range.end + from;
        }
        secrets.retain(|secret| piece.contains(&secret.range.start));
        secrets
    }

    fn words(&mut self, text: &str) {
        let is_gap = |character: char| character.is_whitespace() || "\"'`,;<>→".contains(character);
        for word in text.split(is_gap).filter(|word| word.len() >= MIN_WORD_BYTES) {
            self.budget.charge_survey(8 * STEP_WORK);
            if self.is_spent() {
                return;
            }

            let setting =
                word.split_once('=').filter(|(_, value)| value.contains(char::is_alphanumeric));
            let value = setting.map_or(word, |(_, value)| value);
            let is_place = value.contains("://") || value.starts_with(['/', '~', '$', '[']);
            if !is_place && let Some(digits) = self.redactor.fingerprint_of_unknown(value) {
                self.tally.secrets.add(kinds::SECRET, &digits);
            }
        }
    }
}

/// At the end of a line if there is one near, so that no word is split.
fn piece_end(text: &str, start: usize) -> usize {
    let end = text.floor_char_boundary(start + PIECE_BYTES);
    let ahead = &text.as_bytes()[end..text.len().min(end + MARGIN)];
    end + memchr::memchr(b'\n', ahead).unwrap_or(0)
}
