//! A secret that stands apart from its name: in an element, a sibling field, a list, the lines
//! below, or a later argument.

use std::ops::Range;

use super::assignment::is_expression;
use crate::redact::literal::{self, claim};
use crate::redact::names::{Name, Proof};
use crate::redact::scan::{Scan, among, contains, is_blank};
use crate::redact::shape::{self, Shape};

/// Calls and tuples whose last literal is a password.
pub const LOGIN_CALLS: &str = "auth=(|auth = (|auth(|login(|credential(|credentials(|\
    authentication(|getconnection(|mysqli_connect(|mysqli(|new pdo(|authenticate(|userpassword(|\
    jwt.sign(|jwt.verify(|jwt.encode(|jwt.decode(|createhmac(|dbi->connect(|ftplib.ftp(|pg_connect(|ldap_bind(|\
    simple_bind_s(";

/// `<password>…</password>`
pub fn element(scan: &mut Scan, name_end: usize, name: Name) -> bool {
    let open = scan.skip(name_end, |byte| !b"<>\n".contains(&byte)) + 1;
    let start = scan.skip(open, |byte| byte.is_ascii_whitespace());
    let start = if scan.has(start, "<![CDATA[") { start + 9 } else { start };
    let end = scan.skip(start, |byte| byte != b'<').min(scan.text.len());
    let Some(value) = scan.text.get(start..end).filter(|_| scan.has(end, "</")) else {
        return false;
    };
    let value = value.trim_ascii_end();
    claim(scan, start..start + value.strip_suffix(b"]]>").unwrap_or(value).len(), name)
}

/// The name is itself a value, and the secret follows in a field such as `value` or `default`:
/// Kubernetes, .NET and Maven settings, property lists, Terraform variables, `gh secret set`.
pub fn paired_value(scan: &mut Scan, span: &Range<usize>, name: Name) -> bool {
    let label_end = scan.skip_back(span.start, 8, |byte| b" \\\"':=>".contains(&byte));
    let label_start = scan.skip_back(label_end, 16, |byte| byte.is_ascii_alphabetic());
    if !among(&scan.text[label_start..label_end], "name key variable parameterkey id output") {
        return false;
    }
    let closed = scan.skip(span.end, |byte| b"\\\"'".contains(&byte));
    if scan.byte(closed) == b'>' {
        let wrapped = if scan.has(closed, "><value>") { "><value".len() } else { 0 };
        return element(scan, closed + wrapped, name);
    }
    // Other attributes may follow the name.
    if scan.byte(closed) == b' ' && closed > span.end {
        let end = scan.skip(closed, |byte| !b"<>\n".contains(&byte));
        if scan.byte(end) == b'>' && scan.before(end) != b'/' && element(scan, end, name) {
            return true;
        }
    }
    let mut at = closed;
    for _ in 0..24 {
        let start = scan.skip(at, |byte| !byte.is_ascii_alphabetic() && byte != b'}');
        at = scan.skip(start, |byte| byte.is_ascii_alphabetic());
        let word = &scan.text[start..at];
        if word.is_empty()
            || (among(word, "name key variable valuefrom") && scan.before(start) != b'/')
        {
            break;
        }
        if among(word, "string value") && scan.before(start) == b'<' {
            return element(scan, at, name);
        }
        let separator = scan.skip(at, |byte| b" \\\"'".contains(&byte));
        if among(word, "value default parametervalue")
            && matches!(scan.byte(separator), b':' | b'=')
        {
            let at = scan.skip_blanks(separator + 1);
            let value = literal::read(scan, at);
            let value =
                value.filter(|it| it.quoted || !is_expression(&scan.text[it.range.clone()]));
            return value.is_some_and(|value| claim(scan, value.range, name));
        }
    }
    false
}

/// A YAML block: the long words on the lines below.
pub fn block(scan: &mut Scan, at: usize, name: Name) {
    let mut at = scan.line_end(at);
    let mut name = name;
    loop {
        let start = scan.skip(at, |byte| byte.is_ascii_whitespace());
        let Some(value) = literal::bare(scan, start) else { return };
        let is_line = is_blank(scan.before(start)) && scan.byte(value.end) < b' ';
        if !is_line || scan.is_spent() || !claim(scan, value.range, name.needing(Proof::Mixed)) {
            return;
        }
        (at, name) = (value.end, name.needing(Proof::Random));
    }
}

/// A value that a formatter or a program has put on the next line.
pub fn next_line(scan: &mut Scan, at: usize, name: Name) {
    let start = scan.skip(at, |byte| byte.is_ascii_whitespace() || byte == b'-');
    if let Some(value) = literal::read(scan, start)
        && (value.quoted && scan.byte(value.end) != b':' || scan.ends_line(value.end))
        && !scan.text[value.range.clone()].iter().rev().skip(2).any(|byte| b"=:".contains(byte))
        && !scan.is_command
    {
        let is_password = name.proof == Proof::None
            && shape::of(&scan.text[value.range.clone()]) >= Shape::Plausible;
        claim(scan, value.range, if is_password { name } else { name.needing(Proof::Random) });
    }
}

pub fn list(scan: &mut Scan, mut at: usize, name: Name) {
    while !scan.is_spent() && matches!(scan.byte(at), b'[' | b',') {
        let start = scan.skip(at + 1, |byte| byte.is_ascii_whitespace());
        let Some(value) = literal::read(scan, start).filter(|value| value.quoted) else { return };
        at = value.end;
        claim(scan, value.range, name.needing(Proof::Mixed));
    }
}

/// A browser test: `page.fill("#password", "…")`, `get("[name=password]").type("…")`.
pub fn typed_into_form(scan: &mut Scan, start: usize, at: usize) {
    let Some(first) = literal::read(scan, at).filter(|it| it.quoted) else { return };
    let (field, value) = if scan.byte(first.end) == b',' {
        let at = scan.skip_blanks(first.end + 1);
        (&scan.text[first.range], literal::read(scan, at))
    } else {
        (scan.line_before(start), Some(first))
    };
    if let Some(value) = value.filter(|it| it.quoted && contains(field, "passw")) {
        claim(scan, value.range, Name::PASSWORD.needing(Proof::Mixed));
    }
}

/// `auth=("user", "…")`, `smtp.login(user, "…")`, `new NetworkCredential("user", "…")`.
pub fn login_call(scan: &mut Scan, _start: usize, mut at: usize) {
    for argument in 0..4 {
        let start = scan.skip(at, |byte| byte.is_ascii_whitespace());
        let Some(value) = literal::read(scan, start) else { return };
        let text = &scan.text[value.range.clone()];
        let is_address = text.contains(&b'@') && text.contains(&b'.');
        if argument > 0 && value.quoted && !is_address {
            claim(scan, value.range, Name::PASSWORD.needing(Proof::Mixed));
        }
        if scan.byte(value.end) != b',' {
            return;
        }
        at = value.end + 1;
    }
}
