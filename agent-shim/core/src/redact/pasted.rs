//! From a leaked value, as a person pastes it, to the fingerprint that its sightings carry.

use super::marker::{self, Marker};
use super::{Reading, Redactor};

/// A private key, the longest secret, is far shorter.
const MAX_PASTED_BYTES: usize = 64 << 10;
/// As in `-H "Authorization: Bearer VALUE"`, which has four.
const MAX_WRAPPINGS: usize = 8;
const LEAD_WORDS: &[&str] = &["bearer", "token", "basic", "export", "set", "-h", "--header"];

#[derive(Clone, Debug, PartialEq)]
pub struct Fingerprint {
    /// As in a marker.
    pub digits: String,
    /// The value has no format that gives it away. It was fingerprinted only where a name or a
    /// credential file did, so finding no sighting does not prove that no agent saw it.
    pub needs_context: bool,
}

impl Redactor {
    /// `None` for a value that could be guessed: such a value never gets a fingerprint.
    pub fn fingerprint(&self, pasted: &str) -> Option<Fingerprint> {
        if pasted.len() > MAX_PASTED_BYTES {
            return None;
        }
        let value = unwrapped(pasted);
        let first_in = |text: &str| {
            let secrets = self.find(text, Reading::Text);
            let mut found = secrets.iter();
            found.find_map(|secret| {
                Some((digits_of(&secret.marker)?, text[secret.range.clone()].to_owned()))
            })
        };

        if let Some(digits) = digits_of(value) {
            return Some(Fingerprint { digits, needs_context: false });
        }
        if let Some((digits, secret)) = first_in(value).or_else(|| first_in(pasted)) {
            // A URL or a name round it may be what gave it away. A key never comes without armour.
            let needs_context = !pasted.contains("PRIVATE KEY") && first_in(&secret).is_none();
            return Some(Fingerprint { digits, needs_context });
        }

        let digits = self.fingerprint_of_unknown(value)?;
        (!value.contains(char::is_whitespace))
            .then_some(Fingerprint { digits, needs_context: true })
    }
}

fn digits_of(text: &str) -> Option<String> {
    match marker::read(text)? {
        (Marker::Redacted { fingerprint, .. }, _) => fingerprint.map(str::to_owned),
        _ => None,
    }
}

fn unwrapped(mut text: &str) -> &str {
    let is_stray = |character: char| {
        character.is_whitespace() || "\"'`,;“”‘’\u{feff}\u{200b}".contains(character)
    };
    for _ in 0..MAX_WRAPPINGS {
        text = text.trim_matches(is_stray);
        match after_lead_word(text).or_else(|| after_name(text)) {
            Some(rest) => text = rest,
            None => break,
        }
    }
    text
}

fn after_lead_word(text: &str) -> Option<&str> {
    let (word, rest) = text.split_once([' ', '\t'])?;
    LEAD_WORDS.iter().any(|lead| lead.eq_ignore_ascii_case(word)).then_some(rest)
}

/// After `NAME=`, `NAME: ` or `"NAME":`. Base64 ends in `=`, and some tokens hold a colon.
fn after_name(text: &str) -> Option<&str> {
    let in_name = |character: char| character.is_ascii_alphanumeric() || "_-.".contains(character);
    let rest = text.trim_start_matches(in_name).trim_start_matches(['"', '\'', ' ']);
    let value = match rest.strip_prefix(':') {
        Some(value) => value.starts_with([' ', '\t', '"', '\'']).then_some(value)?,
        None => rest.strip_prefix('=')?,
    };
    value.contains(char::is_alphanumeric).then_some(value)
}
