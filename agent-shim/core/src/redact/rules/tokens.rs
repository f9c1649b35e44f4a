//! The pass that stops at long words, for credentials that only their format gives away.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::providers::{Alphabet, PROVIDERS};
use super::unknown;
use crate::redact::scan::{Scan, among, contains, is_base64, is_word};
use crate::redact::{kinds, looks, media};

/// No credential is shorter.
const MIN_BYTES: usize = 16;
const MAX_PREFIXES: usize = 448;
const MIN_MEDIA_BYTES: usize = 60;

/// Kinds with a shape of their own, or a mark that is no prefix.
const OTHER_KINDS: &str = "jwt discord-token telegram-token terraform-token azure-key maxmind-key \
    mailchimp-key firebase-key new-relic-key astra-token rancher-token twitch-token deepl-key";

/// The bytes that a credential may be made of.
static IN_RUN: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric()
            || matches!(byte, b'_' | b'-' | b'.' | b'+' | b'/' | b'=' | b'~' | b'$');
        byte += 1;
    }
    table
};

#[derive(Clone, Copy)]
struct Prefix {
    row: u8,
    /// Where it stands in its row's list.
    offset: u8,
    length: u8,
    next: u16,
}

/// Chains of prefixes by their first two bytes. Entry 0 ends a chain.
static INDEX: ([u16; 2048], [Prefix; MAX_PREFIXES]) = {
    let (mut heads, mut prefixes) = ([0; _], [Prefix { row: 0, offset: 0, length: 0, next: 0 }; _]);
    let (mut row, mut count) = (0, 1);
    while row < PROVIDERS.len() {
        let (list, mut at) = (PROVIDERS[row].1.as_bytes(), 0);
        while at < list.len() {
            let (offset, chain) = (at, chain(list[at], list[at + 1]));
            while at < list.len() && list[at] != b' ' {
                at += 1;
            }
            assert!(row < 256 && at < 256);
            let length = (at - offset) as u8;
            prefixes[count] =
                Prefix { row: row as u8, offset: offset as u8, length, next: heads[chain] };
            heads[chain] = count as u16;
            (at, count) = (at + 1, count + 1);
        }
        row += 1;
    }
    (heads, prefixes)
};

const fn chain(first: u8, second: u8) -> usize {
    (first as usize * 83 + second as usize) % 2048
}

pub fn has_kind(kind: &str) -> bool {
    among(kind.as_bytes(), OTHER_KINDS) || PROVIDERS.iter().any(|provider| provider.0 == kind)
}

pub fn find(scan: &mut Scan) {
    let (text, mut start) = (scan.text, 0);
    // Looking from the far end of each window skips most of the text.
    while let Some(window) = text.get(start..start + MIN_BYTES) {
        if let Some(gap) = window.iter().rposition(|byte| !IN_RUN[usize::from(*byte)]) {
            start += gap + 1;
            continue;
        }
        let rest = text[start + MIN_BYTES..].iter();
        let end = start + MIN_BYTES + rest.take_while(|byte| IN_RUN[usize::from(**byte)]).count();
        let mut at = start;
        while at + MIN_BYTES <= end {
            let may_start = at < start + 4 || !text[at - 1].is_ascii_alphanumeric();
            let token = (may_start && scan.starts_word(at)).then(|| token_at(scan, at, end));
            at = token.flatten().unwrap_or(at + 1);
        }
        start = end.max(at);
    }
}

/// Returns the end of what it found.
fn token_at(scan: &mut Scan, at: usize, run_end: usize) -> Option<usize> {
    let (kind, end) = by_prefix(scan, at).or_else(|| match scan.byte(at) {
        _ if run_end - at < 28 => None,
        b'e' if scan.rest(at).starts_with(b"eyJ") => jwt(scan, at),
        b'L' if scan.rest(at).starts_with(b"LS0tLS1CRUdJTi") => encoded_key(scan, at),
        _ if run_end - at >= MIN_MEDIA_BYTES && is_media(scan, at) => {
            Some((kinds::MEDIA, at + media::length(scan.rest(at))))
        }
        b'M' | b'N' | b'O' => discord(scan, at).or_else(|| unknown::provider(scan, at)),
        _ => unknown::provider(scan, at).or_else(|| unknown::id_and_secret(scan, at)),
    })?;
    scan.add_by_format(at..end, kind);
    Some(end)
}

fn by_prefix(scan: &mut Scan, at: usize) -> Option<(&'static str, usize)> {
    let rest = scan.rest(at);
    let mut index = INDEX.0[chain(rest[0], rest[1])];
    while index != 0 {
        let entry = INDEX.1[usize::from(index)];
        index = entry.next;
        let (kind, list, alphabet, least) = PROVIDERS[usize::from(entry.row)];
        let prefix = &list.as_bytes()[usize::from(entry.offset)..][..usize::from(entry.length)];
        let Some(body) = rest.strip_prefix(prefix) else { continue };
        scan.stops += 1;
        let length =
            body.iter().take(least.max(96)).take_while(|byte| alphabet.has(**byte)).count();
        if length >= least && is_credential(scan, at, prefix, &body[..length], least) {
            let goes_on = |byte: &&u8| alphabet.has(**byte) || is_word(**byte);
            let body = &body[..body.iter().take_while(goes_on).count()];
            let dots = body.iter().rev().take_while(|byte| b".:".contains(byte)).count();
            return Some((kind, at + prefix.len() + body.len() - dots));
        }
    }
    None
}

/// The less a prefix says, the more the body and its surroundings must.
fn is_credential(scan: &Scan, at: usize, prefix: &[u8], body: &[u8], least: usize) -> bool {
    let (before, after) = (scan.before(at), scan.byte(at + prefix.len() + body.len()));
    let is_letters = prefix.iter().all(u8::is_ascii_alphanumeric);
    let in_name = b"_-".contains(&before) && scan.before(at - 1).is_ascii_alphanumeric();
    let in_base64 =
        is_letters && (before == b'+' || after == b'+' || before == b'/' && after == b'/');
    let is_hex = || prefix.iter().chain(body).all(u8::is_ascii_hexdigit);
    let is_twitter = prefix.len() > 20 && is_letters;
    if in_base64 || body.ends_with(b"EXAMPLE") || is_hex() || (is_twitter && !body.contains(&b'%'))
    {
        return false;
    }
    let is_vague = prefix.len() <= 3 || among(prefix, "key- API- dapi dose AKID ASIA ACCA ABIA");
    if !is_vague {
        return looks::not_words(body);
    }
    let has_stretch = body.split(|byte| b"-_./".contains(byte)).any(|it| it.len() >= 12);
    let is_overlong = is_letters && least < 70 && body.len() > least + 8;
    !in_name
        && has_stretch
        && !is_overlong
        && (looks::random(body) || least <= 16 && looks::not_words(body))
}

/// The lengths of up to five parts with dots between, and the end of the last.
fn dotted(scan: &mut Scan, start: usize) -> (Vec<usize>, usize) {
    let (mut lengths, mut at) = (Vec::new(), start);
    loop {
        let end = scan.skip(at, |byte| Alphabet::Url.has(byte));
        lengths.push(end - at);
        if lengths.len() == 5 || scan.byte(end) != b'.' || !Alphabet::Dotted.has(scan.byte(end + 1))
        {
            return (lengths, end);
        }
        at = end + 1;
    }
}

fn jwt(scan: &mut Scan, at: usize) -> Option<(&'static str, usize)> {
    let (lengths, end) = dotted(scan, at);
    // Cloudflare's tunnel tokens are JSON in base64, with the account first.
    let is_tunnel = scan.rest(at).starts_with(b"eyJhIjoi") && lengths[0] >= 120;
    match lengths[..] {
        [(10..), _, (10..), ..] => Some(("jwt", end)),
        _ => is_tunnel.then(|| ("cloudflare-token", scan.skip(end, is_base64))),
    }
}

fn discord(scan: &mut Scan, at: usize) -> Option<(&'static str, usize)> {
    if !(23..=28).any(|length| scan.byte(at + length) == b'.') {
        return None;
    }
    let (lengths, end) = dotted(scan, at);
    let fits = matches!(lengths[..], [23..=28, 6..=7, 27..=40]);
    (fits && looks::random(&scan.text[at..end])).then_some(("discord-token", end))
}

/// A whole PEM file in base64, as in a kubeconfig.
fn encoded_key(scan: &mut Scan, at: usize) -> Option<(&'static str, usize)> {
    let label = STANDARD_NO_PAD.decode(scan.text.get(at..at + 48)?).ok()?;
    contains(&label, "PRIVATE").then(|| (kinds::PRIVATE_KEY, scan.skip(at, is_base64)))
}

fn is_media(scan: &Scan, at: usize) -> bool {
    let (rest, before) = (scan.rest(at), scan.before(at));
    !scan.is_command
        && (before == b'=' || !is_base64(before))
        && media::starts(rest)
        && rest.iter().take(MIN_MEDIA_BYTES).all(|byte| is_base64(*byte))
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha512};

    use super::*;
    use crate::redact::{Reading, Redactor, Settings, Tally};

    fn redact(text: &str) -> String {
        Redactor::new("", &Settings::default()).replace(text, Reading::Text, &mut Tally::default())
    }

    fn random_body(seed: &str, alphabet: Alphabet, length: usize) -> String {
        let blocks = (0_u8..).flat_map(|block| Sha512::digest(format!("{seed}{block}")));
        let fitting = blocks.filter(|byte| byte.is_ascii_alphanumeric() && alphabet.has(*byte));
        fitting.take(length).map(char::from).collect()
    }

    #[test]
    fn every_prefix_matches_a_random_body_and_no_name_or_placeholder() {
        let mut kinds = std::collections::BTreeSet::new();
        for (kind, prefixes, alphabet, least) in PROVIDERS {
            kinds.insert(kind);
            for prefix in prefixes.split(' ') {
                let escape = if *kind == "twitter-token" { "%2F" } else { "" };
                let token = format!("{prefix}{escape}{}", random_body(prefix, *alphabet, *least));
                let redacted = redact(&format!("run {token} now"));
                let start = format!("run [redacted:{kind}:");
                assert!(redacted.starts_with(&start) && redacted.ends_with("] now"), "{redacted}");

                for body in ["x".repeat(*least), "release_notes_for_the_spring_".repeat(6)] {
                    let harmless = format!("run {prefix}{body} now");
                    assert_eq!(redact(&harmless), harmless);
                }
            }
        }
        assert!(kinds.len() >= 100);
    }
}
