//! Tokens of providers that we do not know, by the way that such formats are made.

use crate::redact::scan::{Scan, among, contains, is_base64, is_word};
use crate::redact::shape::{self, Shape};
use crate::redact::{kinds, looks, names};

/// In the prefix of a format that we do not know, these say that it is a credential.
const SECRET_PREFIXES: &str = "sk rk ak pat key api apikey token tok tkn secret sec live prod production auth \
    access server sdk signkey";
/// These say that it is an id, a digest or meant to be public.
const PUBLIC_PREFIXES: &str = "pk pub public publishable phc id msg toolu srvtoolu call req resp rs fc \
    chatcmpl cmpl run thread asst file batch sess session user org cus acct pi ch sub evt in cs price \
    txn dpl prj team sha md h integrity hash cache build trace job task order site verification tmp temp test tx rev ref img blob obj node doc row log done loop xn";

pub fn provider(scan: &mut Scan, start: usize) -> Option<(&'static str, usize)> {
    prefixed(scan, start).filter(|_| !scan.is_in_encoded_folder(start))
}

/// A short prefix in a name's style, then a long random body.
fn prefixed(scan: &mut Scan, start: usize) -> Option<(&'static str, usize)> {
    if is_word(scan.before(start))
        && scan.before(start - 1).is_ascii_alphanumeric()
        && b"_-".contains(&scan.before(start))
    {
        return None;
    }
    let (mut at, mut says_secret) = (start, false);
    for index in 0..4 {
        let part = scan.rest(at);
        let part =
            &part[..part.iter().take(13).take_while(|it| it.is_ascii_alphanumeric()).count()];
        let letters = &part[..part.iter().take_while(|it| it.is_ascii_alphabetic()).count()];
        let separator = scan.byte(at + part.len());
        let is_dotted = separator == b'.' && index == 0 && part.len() <= 4;
        if letters.is_empty() || !(b"_-".contains(&separator) || is_dotted) {
            return None;
        }
        at += part.len() + 1;
        if index == 0 && !may_hold_body(scan.rest(at)) {
            return None;
        }
        let is_uniform = letters.iter().all(u8::is_ascii_lowercase)
            || letters.iter().all(u8::is_ascii_uppercase);
        let in_body = |byte: u8| is_word(byte) || byte == b'.' && separator == b'.';
        let rest = scan.rest(at);
        let stretch = rest.iter().take(64).take_while(|it| it.is_ascii_alphanumeric()).count();
        let body = &rest[..rest.iter().take(64).take_while(|it| in_body(**it)).count()];
        let is_padded = || {
            let length =
                rest.iter().take(96).take_while(|it| is_base64(**it) && **it != b'=').count();
            length >= 40 && rest.get(length) == Some(&b'=') && looks::unguessable(&rest[..length])
        };
        // A vendor's name before a stage or a version: `zq_test_…`, `zq_v1_…`.
        let is_stage = index == 1 && separator == b'_' && among(part, "test dev v1 v2 v3");
        if !is_uniform || among(letters, PUBLIC_PREFIXES) && !is_stage {
            return None;
        } else if separator == b'_' && is_padded() && !is_digest(scan, start) {
            return Some((kinds::TOKEN, scan.skip(at, is_base64)));
        }
        says_secret |= is_stage && at - start <= 10 || among(letters, SECRET_PREFIXES);
        if body.len() < if says_secret { 20 } else { 24 } {
            return None;
        } else if body.len() == 36 && stretch == 8 && shape::of(body) == Shape::Digest {
            // A UUID is an id, unless its prefix is one that only keys have.
            let is_key = among(letters, "sk key apikey api sdk token secret pat");
            return is_key.then_some((kinds::TOKEN, at + 36));
        }
        let tests = [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit];
        let is_mixed = tests.iter().all(|test| body.iter().any(test));
        let stands_alone = part.len() >= 2 && !b"/+.".contains(&scan.before(start));
        // A word before a digest labels it; an abbreviation more often names a vendor.
        let is_abbreviation = stands_alone && at - start <= 6 && part.len() <= 4;
        let is_hex = body[..stretch].iter().all(u8::is_ascii_hexdigit);
        let convinces = match (says_secret, separator) {
            (_, b'.') => {
                is_abbreviation && stretch >= 20 && body.len() >= if is_mixed { 32 } else { 48 }
            }
            (true, b'_') => stretch >= 24 || is_mixed && (stretch >= 13 || is_generated(body)),
            (true, _) => is_mixed && stretch >= 13 || stretch >= 32 && (!is_hex || is_abbreviation),
            (false, _) if is_mixed => {
                stands_alone
                    && (stretch >= 30 || body.len() >= 36 && stretch != 8 && is_generated(body))
            }
            (false, b'_') => stretch >= 32 && (is_abbreviation || stands_alone && !is_hex),
            (false, _) => stretch >= 36 && stands_alone && !is_hex,
        };
        if convinces
            && is_varied(body)
            && looks::random(body)
            && (stretch < 13 || looks::random(&body[..stretch]))
        {
            let end = scan.skip(at, in_body);
            let end = scan.skip_back(end, 3, |byte| byte == b'.');
            let last = scan.text[at..end].rsplit(|byte| *byte == b'.').next().unwrap_or_default();
            let is_file = last.len() <= 5
                || scan.byte(end) == b'.' && scan.byte(end + 1).is_ascii_lowercase();
            let is_id = !says_secret && is_called_id(scan, start);
            return (!is_file && !is_id && !is_digest(scan, start)).then_some((kinds::TOKEN, end));
        }
    }
    None
}

/// Two long random parts joined by `_` or `.`: one finds the account, the other opens it.
pub fn id_and_secret(scan: &mut Scan, start: usize) -> Option<(&'static str, usize)> {
    let part = |at: usize| {
        let rest = scan.rest(at);
        &rest[..rest.iter().take(65).take_while(|it| it.is_ascii_alphanumeric()).count()]
    };
    let is_alone = |byte: u8| byte <= b' ' || b"\"'`".contains(&byte);
    if !is_alone(scan.before(start)) {
        return None;
    }
    let id = part(start);
    if id.len() < 24 || !b"_.".contains(&scan.byte(start + id.len())) {
        return None;
    }
    let secret = part(start + id.len() + 1);
    let end = start + id.len() + 1 + secret.len();
    let is_mixed = |it: &[u8]| it.iter().any(u8::is_ascii_uppercase) && is_generated(it);
    (secret.len() >= 16 && is_alone(scan.byte(end)) && is_mixed(secret) && looks::random(id))
        .then_some((kinds::TOKEN, end))
}

/// A digest in URL-safe base64 can start like a prefix.
fn is_digest(scan: &Scan, start: usize) -> bool {
    contains(&scan.text[start.saturating_sub(10)..start], "sha256=")
}

/// Random from its first character on, so that no word of the prefix is left in it.
fn is_generated(body: &[u8]) -> bool {
    shape::of(body) == Shape::Telling && looks::random(&body[..12])
}

/// Not one letter over and over, as in a test vector.
fn is_varied(body: &[u8]) -> bool {
    body.iter().fold(0_u128, |seen, byte| seen | 1 << (byte & 127)).count_ones() >= 9
}

/// After `--run-id`, `"UploadId":` and the like.
fn is_called_id(scan: &mut Scan, start: usize) -> bool {
    let end = scan.skip_back(start, 32, |byte| !byte.is_ascii_alphanumeric());
    let label = &scan.text[scan.skip_back(end, 16, |byte| byte.is_ascii_alphabetic())..end];
    among(names::last_word(label), "id ids boundary")
}

/// A quick way past the names of ordinary code, which are short words with few digits.
fn may_hold_body(rest: &[u8]) -> bool {
    let (mut length, mut stretch, mut longest, mut digits) = (0, 0, 0, 0);
    for byte in rest.iter().take(96).take_while(|it| is_word(**it) || b"+/.".contains(it)) {
        stretch = if byte.is_ascii_alphanumeric() { stretch + 1 } else { 0 };
        (length, longest) = (length + 1, longest.max(stretch));
        digits += usize::from(byte.is_ascii_digit());
    }
    length >= 20 && (longest >= 20 || longest >= 8 && digits > 0)
}
