//! HTTP credentials that no secret's name points at: a lone `Bearer`, a vendor's header, cookies.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::redact::kinds;
use crate::redact::literal::{self, claim};
use crate::redact::names::{self, Name, Proof};
use crate::redact::scan::{Scan, among, is_quote, is_word};
use crate::redact::shape::{self, Shape};

const COOKIE_ATTRIBUTES: &str = "expires path domain max-age samesite priority";
/// Words in the names of headers that carry ids and digests.
const PUBLIC_HEADERS: &str = "idempotency request trace traceparent correlation if etag content \
    websocket nonce delivery tenant organization org project workspace commit revision hash build release";

pub fn scheme(scan: &mut Scan, start: usize, end: usize) {
    let Some(value) = literal::bare(scan, end).filter(|it| it.range.len() >= 8) else { return };
    if !scan.has(start, "basic") {
        claim(scan, value.range, Name { kind: kinds::AUTHORIZATION, proof: Proof::Random });
    } else if let Ok(pair) = STANDARD.decode(&scan.text[value.range.clone()])
        && pair.is_ascii()
        && pair.contains(&b':')
    {
        scan.add(value.range, kinds::PASSWORD);
    }
}

/// `-H 'X-Vendor-Team: …'`: a caller has few reasons to send a long random value.
pub fn custom(scan: &mut Scan, _flag: usize, at: usize) {
    let start = scan.skip(at, is_quote);
    let colon = scan.skip(start, is_word);
    let label = &scan.text[start..colon];
    let is_public = names::words(label).any(|word| among(word, PUBLIC_HEADERS));
    if scan.byte(colon) == b':' && !is_public && !names::is_about(names::last_word(label)) {
        let at = scan.skip_blanks(colon + 1);
        if let Some(value) = literal::bare(scan, at).filter(|it| it.range.len() >= 20) {
            shape::claim(scan, value.range, Shape::Digest);
        }
    }
}

pub fn cookies(scan: &mut Scan, _start: usize, end: usize) {
    let at = scan.skip(end, |byte| b" s\\\"':=,[".contains(&byte));
    if scan.text[end..at].iter().any(|byte| b":=\"'".contains(byte)) || scan.before(end - 6) == b'-'
    {
        let at =
            if scan.before(at) == b's' { scan.skip_back(at, 4, |byte| byte == b's') } else { at };
        cookie_values(scan, at);
    }
}

/// Goes on only through `name=value; name=value`, so it never reaches a later argument.
pub fn cookie_values(scan: &mut Scan, mut at: usize) {
    while !scan.is_spent() {
        let equals = scan.skip(at, |byte| is_word(byte) || byte == b'.');
        if equals == at || scan.byte(equals) != b'=' {
            return;
        }
        let label = &scan.text[at..equals];
        let end = literal::read(scan, equals + 1).map_or(equals + 1, |value| {
            let is_secret = value.range.len() >= 12
                || names::classify(label).is_some()
                || among(label, "sid session");
            if is_secret && !among(label, COOKIE_ATTRIBUTES) && scan.byte(value.end) != b'(' {
                claim(scan, value.range, Name { kind: kinds::COOKIE, proof: Proof::Mixed });
            }
            value.end
        });
        if scan.byte(end) != b';' {
            return;
        }
        at = scan.skip_blanks(end + 1);
    }
}
