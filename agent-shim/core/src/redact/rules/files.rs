//! Formats in which a secret is known by its place, not by a name.

use crate::redact::literal::{self, claim};
use crate::redact::names::{self, Name, Proof};
use crate::redact::scan::{Scan, among, contains, is_base64, is_blank, is_word};
use crate::redact::{kinds, looks};

/// As in `/etc/shadow`, `.htpasswd`, LDAP and the user tables of databases.
pub const HASH_PREFIXES: &str = "$apr1$|$2a$|$2b$|$2y$|$1$|$5$|$6$|$y$|$argon2|$scrypt$|$pbkdf2|\
    pbkdf2_sha|{SHA}|{SSHA|SCRAM-SHA-256$";
/// How far from its `data` a manifest's `kind` is looked for.
const MANIFEST_BYTES: usize = 2048;

pub fn password_hash(scan: &mut Scan, start: usize, after: usize) {
    let end = scan.skip(after, |byte| is_base64(byte) || b".$,:}-".contains(&byte));
    let hash = &scan.text[after..end];
    // The fields of a shadow line follow, each after a colon.
    let length = hash.iter().position(|byte| *byte == b':').filter(|_| scan.byte(start) == b'$');
    let hash = &hash[..length.unwrap_or(hash.len())];
    if hash.len() >= 24 && looks::unguessable(hash) {
        scan.add(start..after + hash.len(), kinds::PASSWORD_HASH);
    }
}

/// `IDENTIFIED BY '…'`, also with a plugin between, and Oracle's without quotes.
pub fn sql_identified(scan: &mut Scan, start: usize, mut at: usize) {
    for _ in 0..3 {
        let end = scan.skip(at, is_word);
        let word = &scan.text[at..end];
        at = scan.skip_blanks(end);
        if among(word, "by as") {
            let Some(value) = literal::read(scan, at) else { return };
            let is_sql = value.quoted || contains(scan.line_before(start), "user ");
            let shouts = scan.byte(start) == b'I' && scan.byte(start + 1) == b'D';
            if is_sql && !among(&scan.text[value.range.clone()], "password random values") {
                let is_sure = shouts || value.quoted && contains(scan.line_before(start), "user");
                claim(
                    scan,
                    value.range,
                    Name::PASSWORD.needing(if is_sure { Proof::None } else { Proof::Mixed }),
                );
            }
            return;
        }
    }
}

/// `host:port:database:user:password`
pub fn pgpass(scan: &mut Scan, start: usize, mut at: usize) {
    let in_field = |byte: u8| is_word(byte) || b".*@".contains(&byte);
    let host = scan.skip_back(start, 255, in_field);
    if host == start || scan.before(host) == b':' && scan.byte(start + 1) == b'*' {
        return;
    }
    for _ in 0..2 {
        let end = scan.skip(at, in_field);
        if end == at || scan.byte(end) != b':' {
            return;
        }
        at = end + 1;
    }
    let may_run = scan.is_command && scan.before(host) != b'\'';
    let end = scan.skip(at, |byte| {
        byte > b' ' && !b"\"'".contains(&byte) && !(may_run && b";&|<>".contains(&byte))
    });
    if scan.byte(end) != b' ' || scan.is_command {
        claim(scan, at..end, Name::PASSWORD);
    }
}

/// Every value under the `data` or `stringData` of a Kubernetes Secret, whatever its name.
pub fn kubernetes_secret(scan: &mut Scan, keyword: usize, after: usize) {
    let start = scan.skip_back(keyword, 8, |byte| byte.is_ascii_alphabetic());
    let open = scan.skip(after, |byte| is_blank(byte) || byte == b'{');
    let is_json = scan.before(start) == b'"';
    if !(scan.ends_line(open) || is_json && scan.byte(open) == b'"')
        || !among(&scan.text[start..keyword + 4], "data stringdata")
        || !is_in_secret(scan, start)
    {
        return;
    }
    let indent = scan.line_before(start).len();
    let mut at = open;
    while !scan.is_spent() {
        let key = scan.skip(at, |byte| byte.is_ascii_whitespace() || b",\"+".contains(&byte));
        let key_end = scan.skip(key, |byte| is_word(byte) || b".\"".contains(&byte));
        if scan.byte(key_end) != b':' || !is_json && scan.line_before(key).len() <= indent {
            return;
        }
        let value = scan.skip_blanks(key_end + 1);
        let Some(value) = literal::read(scan, value) else { return };
        at = value.end;
        if !names::is_address(&scan.text[key..key_end]) {
            let proof = if scan.byte(start) == b'd' { Proof::None } else { Proof::Mixed };
            claim(scan, value.range, Name { kind: kinds::SECRET, proof });
        }
    }
}

/// By the nearest `kind` in the same document.
fn is_in_secret(scan: &mut Scan, at: usize) -> bool {
    let most = MANIFEST_BYTES.min(scan.reach());
    let (before, after) = (&scan.text[at.saturating_sub(most)..at], scan.rest(at));
    let after = &after[..after.len().min(4 * most)];
    scan.spend(before.len() + after.len());
    let before = &before[memchr::memmem::rfind(before, b"\n---").unwrap_or(0)..];
    let after = &after[..memchr::memmem::find(after, b"\n---").unwrap_or(after.len())];
    let kind = memchr::memmem::rfind(before, b"kind").map(|it| &before[it..]);
    let kind = kind.or_else(|| memchr::memmem::find(after, b"kind").map(|it| &after[it..]));
    kind.is_some_and(|kind| {
        let mut words = kind[4..].split(|byte| !byte.is_ascii_alphabetic());
        words.find(|word| !word.is_empty()) == Some(b"Secret")
    })
}

/// The private members of the object that has a `kty`.
pub fn json_web_key(scan: &mut Scan, keyword: usize, _after: usize) {
    let start = scan.skip_back(keyword, 4096, |byte| byte != b'{');
    let end = scan.skip(keyword, |byte| byte != b'}');
    for colon in memchr::memchr_iter(b':', &scan.text[start..end]).map(|it| start + it) {
        let member = scan.text[start.max(colon.saturating_sub(5))..colon]
            .rsplit(|byte| *byte == b'"')
            .nth(1)
            .unwrap_or_default();
        let at = scan.skip_blanks(colon + 1);
        if scan.before(colon) == b'"'
            && among(member, "d p q dp dq qi k")
            && let Some(value) = literal::read(scan, at)
        {
            claim(scan, value.range, Name { kind: kinds::PRIVATE_KEY, proof: Proof::Random });
        }
    }
}
