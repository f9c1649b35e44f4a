//! How much one word says for itself, where its surroundings only hint at a secret.
//!
//! A name or a known flag vouches for any value. A hint does not, so the weaker it is, the higher
//! the shape that a rule asks for.

use super::names::{self, Name, Proof};
use super::scan::Scan;
use super::{kinds, literal, looks};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Shape {
    /// A word, a path, an address, a setting or code.
    Other,
    /// Long hex or a UUID: as often an id as a key.
    Digest,
    /// Could be a password, but also a user, a host or a release: `amber-otter-42`.
    Plausible,
    /// Capitalised words and a number: a password, or now and then a product.
    Ornate,
    /// Hardly anything but a credential.
    Telling,
}

pub fn of(word: &[u8]) -> Shape {
    let end = word.iter().rposition(|byte| *byte != b'=').map_or(0, |at| at + 1);
    let in_secret = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_+/!#$%&*@^;?".contains(byte);
    if !(8..=512).contains(&end) || !word[..end].iter().all(in_secret) {
        return Shape::Other;
    }
    let word = &word[..end];
    let has = |test: fn(&u8) -> bool| word.iter().any(test);
    let has_digit = has(u8::is_ascii_digit);
    let has_both_cases = has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase);
    let shape_if = |holds: bool, shape: Shape| if holds { shape } else { Shape::Other };
    if word.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-') {
        shape_if(word.len() >= 32 && looks::random(word), Shape::Digest)
    } else if has(|byte| b"!#$%&*@^;?".contains(byte)) {
        let is_mixed = has_both_cases && (has_digit || looks::random(word));
        let is_code = has(|byte| b"/_".contains(byte)) || !word[0].is_ascii_alphanumeric();
        shape_if(is_mixed && !is_code, Shape::Telling)
    } else if has(|byte| b"+/_-".contains(byte)) {
        // An id has a prefix that names its kind.
        let prefix = word.iter().take_while(|byte| byte.is_ascii_lowercase()).count();
        let is_id = prefix >= 2 && word[prefix] == b'_';
        if has_both_cases && word.len() >= 24 && !is_id && is_generated(word) {
            return Shape::Telling;
        }
        shape_if(is_chosen(word), Shape::Plausible)
    } else if is_generated(word) && (has_both_cases && word.len() >= 12 || word.len() >= 24) {
        Shape::Telling
    } else if is_chosen(word) {
        let is_ornate = has_both_cases && word[0].is_ascii_uppercase() && word.len() >= 10;
        if is_ornate { Shape::Ornate } else { Shape::Plausible }
    } else {
        let may_be_name = has_both_cases && !has_digit || !has(u8::is_ascii_lowercase);
        let has_inner_digit = word.windows(2).any(|it| it[0].is_ascii_digit() && it[1] > b'9');
        let is_odd = looks::random(word) || has_inner_digit && looks::not_words(word);
        shape_if(is_odd && !may_be_name, Shape::Plausible)
    }
}

/// Random, and not just a name in camel case, whose words are longer.
fn is_generated(word: &[u8]) -> bool {
    let letters = word.iter().filter(|byte| byte.is_ascii_alphabetic()).count();
    let is_one_case =
        !word.iter().any(u8::is_ascii_uppercase) || !word.iter().any(u8::is_ascii_lowercase);
    let separators = word.iter().filter(|byte| !byte.is_ascii_alphanumeric()).count();
    (looks::random(word)
        || !is_one_case
            && word.len() >= 14
            && word.iter().any(u8::is_ascii_digit)
            && looks::not_words(word))
        && separators * 5 <= word.len()
        && (is_one_case || names::words(word).count() * 7 > letters * 2)
}

/// Words and then a number that is no serial and no size in bits.
fn is_chosen(word: &[u8]) -> bool {
    let digits = word.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let (words, number) = word.split_at(word.len() - digits);
    let is_size = matches!(number, b"16" | b"32" | b"64" | b"128" | b"256" | b"384" | b"512");
    (2..=4).contains(&digits)
        && number[0] != b'0'
        && words.len() >= 5
        && words[0].is_ascii_alphabetic()
        && words.iter().all(|byte| byte.is_ascii_alphabetic() || *byte == b'-')
        && words.iter().any(u8::is_ascii_lowercase)
        && (!is_size || words.ends_with(b"-"))
        && !names::is_mentioned_in(words)
}

/// Records `range` as a secret if it has at least this shape.
pub fn claim(scan: &mut Scan, range: std::ops::Range<usize>, least: Shape) -> bool {
    // What is not known to be a token may be a weak password, and must get no fingerprint.
    let kind = if range.len() >= 32 { kinds::SECRET } else { kinds::PASSWORD };
    of(&scan.text[range.clone()]) >= least
        && !scan.is_in_encoded_folder(range.start)
        && literal::claim(scan, range, Name { kind, proof: Proof::None })
}
