//! A short keyed digest, by which one secret can be followed across sessions.
//!
//! The key is on every enrolled machine, so whoever reads a marker may hold it and try guesses
//! offline. However short, a digest would confirm them. So only a value that is too random to
//! guess gets one, and safety never rests on the key.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::marker::FINGERPRINT_DIGITS;
use super::{kinds, looks};

const MIN_BYTES: usize = 20;
const MIN_PASSWORD_BYTES: usize = 32;

pub fn of(key: &str, kind: &str, secret: &str, by_format: bool) -> Option<String> {
    if !by_format && could_be_guessed(kind, secret.as_bytes()) {
        return None;
    }
    let mut digest = Hmac::<Sha256>::new_from_slice(key.as_bytes()).ok()?;
    if kind == kinds::PRIVATE_KEY {
        // One key is printed with many kinds of line ends and indents.
        let lines = secret.split("\\n").flat_map(|part| part.split("\\r"));
        lines
            .flat_map(|line| line.split(|it: char| !it.is_ascii_alphanumeric()))
            .for_each(|piece| digest.update(piece.as_bytes()));
    } else {
        digest.update(secret.as_bytes());
    }
    Some(hex::encode(&digest.finalize().into_bytes()[..FINGERPRINT_DIGITS / 2]))
}

fn could_be_guessed(kind: &str, secret: &[u8]) -> bool {
    let unpadded =
        &secret[..secret.len() - secret.iter().rev().take_while(|it| **it == b'=').count()];
    let encodes_text = || STANDARD_NO_PAD.decode(unpadded).is_ok_and(|bytes| bytes.is_ascii());
    // Hex may be the digest of a weak password.
    let is_generated =
        secret.len() >= MIN_PASSWORD_BYTES && !secret.iter().all(u8::is_ascii_hexdigit);
    [kinds::PASSWORD_HASH, kinds::EMAIL, kinds::CARD].contains(&kind)
        || (kind == kinds::PASSWORD && !is_generated)
        || secret.len() < MIN_BYTES
        || is_walk(secret)
        || !looks::unguessable(secret)
        || encodes_text()
}

/// Mostly neighbours in the alphabet or on a keyboard, as in `1qaz2wsx` or `a1b2c3`.
fn is_walk(secret: &[u8]) -> bool {
    const LINES: &str = "abcdefghijklmnopqrstuvwxyz 01234567890 qwertyuiop asdfghjkl zxcvbnm \
        1qaz2wsx3edc4rfv5tgb6yhn7ujm8ik9ol0p";
    let sample = &secret[..secret.len().min(32)];
    (1..=2).any(|step| {
        let are_neighbours = |(first, second): &(&u8, &u8)| {
            let pair = [first.to_ascii_lowercase(), second.to_ascii_lowercase()];
            LINES.as_bytes().windows(2).any(|it| it == pair || it == [pair[1], pair[0]])
        };
        sample.iter().zip(&sample[step..]).filter(are_neighbours).count() * 3 >= sample.len() * 2
    })
}
