//! Passwords that no name points at: in a call, after an account, in a protocol's dialogue.

use std::ops::Range;

use super::nearby::{later_word, rest_of_line};
use crate::redact::kinds;
use crate::redact::literal::{self, Literal};
use crate::redact::names::{Name, Proof};
use crate::redact::scan::{Scan, contains, is_quote, is_word};
use crate::redact::shape::{self, Shape};

/// Calls that take a credential without naming it.
pub const CALLS: &str = "client(|client = |client.new(|connect(|connection(|.begin(|.init(|api(|\
    sdk(|bind(|crypt(|.sign(|hmac.|hmac(|verify(|logon(|signin(|createuser(|adduser(|create_user(|\
    create_superuser(|newinstance(|sequelize(|basic_auth |dial(|session(|database(|fernet(|cipher(|algoliasearch(";
/// The accounts that a password most often follows, in a call, a tuple or a map.
pub const ACCOUNTS: &str =
    "\"admin\"|'admin'|\"root\"|'root'|\"postgres\"|'postgres'|\"sa\",|'sa',";

/// A string among the arguments. After another string, such as a user, it may be a password.
pub fn in_call(scan: &mut Scan, keyword: usize, at: usize) {
    let line = rest_of_line(scan, at);
    let line = &line[..memchr::memchr(b')', line).unwrap_or(line.len())];
    let callee = &scan.text[keyword..at];
    let mut quotes = memchr::memchr2_iter(b'"', b'\'', line).map(|it| at + it);
    let mut count = 0;
    while let (Some(open), Some(close)) = (quotes.next(), quotes.next()) {
        let (value, gap) = (open + 1..close, scan.skip_back(open, 4, |it| b" b@".contains(&it)));
        let is_key =
            value.len() == 32 && (contains(callee, "client") || contains(callee, "search"));
        let least = match count {
            _ if is_key => Shape::Digest,
            _ if count > 0 && memchr::memchr_iter(b',', &scan.text[at..open]).count() > 1 => {
                Shape::Plausible
            }
            0 if scan.before(gap) == b'(' => Shape::Telling,
            0 => Shape::Ornate,
            1 if !contains(callee, "auth") => Shape::Ornate,
            _ => Shape::Plausible,
        };
        if b"(,".contains(&scan.before(gap)) {
            let password = in_connect_string(&scan.text[value.clone()]);
            match password.map(|it| value.start + it.start..value.start + it.end) {
                Some(password) => shape::claim(scan, password, Shape::Plausible),
                None => shape::claim(scan, value, least),
            };
        }
        count += 1;
    }
}

/// `user/password@host`
fn in_connect_string(text: &[u8]) -> Option<Range<usize>> {
    let slash = text.iter().position(|byte| !is_word(*byte)).filter(|at| text[*at] == b'/')?;
    Some(slash + 1..text.iter().rposition(|byte| *byte == b'@')?)
}

/// `login=NAME:PASSWORD`, `user = "NAME:PASSWORD"`
pub fn user_setting(scan: &mut Scan, _start: usize, at: usize) {
    let name = at + usize::from(is_quote(scan.byte(at)));
    let colon = scan.skip(name, is_word);
    if colon > name
        && scan.byte(colon) == b':'
        && let Some(value) = literal::read(scan, at).filter(|it| it.range.end > colon)
    {
        shape::claim(scan, colon + 1..value.range.end, Shape::Plausible);
    }
}

pub fn after_account(scan: &mut Scan, _start: usize, end: usize) {
    let at = scan.skip(end, |byte| b",:=> ".contains(&byte));
    if let Some(value) = literal::read(scan, at).filter(|it| it.quoted && at > end) {
        shape::claim(scan, value.range, Shape::Plausible);
    }
}

/// Words of a protocol or a script after which the next word or two is a password.
pub const DIALOGUES: &str = "auth plain |auth login | login |createuser |; send |\nsend |.sendline(|\
    protected with |encrypted with |unlock it with ";

pub fn in_dialogue(scan: &mut Scan, _start: usize, at: usize) {
    let name = Name { kind: kinds::SECRET, proof: Proof::Mixed };
    match literal::read(scan, at).filter(|it| it.quoted) {
        Some(Literal { range, .. }) => {
            let is_entered = matches!(scan.text[range.clone()], [.., b'\\', b'r' | b'n']);
            let end = range.end - 2 * usize::from(is_entered);
            shape::claim(scan, range.start..end, Shape::Plausible);
        }
        None if scan.has(at - 5, "with ") => {
            if let Some(value) = literal::bare(scan, at) {
                shape::claim(scan, value.range, Shape::Plausible);
            }
        }
        None => later_word(scan, at, name, false),
    }
}

/// `u=NAME&p=…` in a URL, or `u=NAME,p=…` in a DSN.
pub fn one_letter_name(scan: &mut Scan, start: usize, at: usize) {
    let before = &scan.text[scan.skip_back(start, 64, |byte| byte > b' ')..start];
    if (contains(before, "u=") || contains(before, "user="))
        && let Some(value) = literal::bare(scan, at)
    {
        shape::claim(scan, value.range, Shape::Plausible);
    }
}

/// `root:…` alone on its line or in its quotes, as `chpasswd` and many user lists have it.
pub fn account(scan: &mut Scan, start: usize, at: usize) {
    if b" \t\n\"'=\0".contains(&scan.before(start))
        && let Some(value) = literal::bare(scan, at)
    {
        shape::claim(scan, value.range, Shape::Plausible);
    }
}

/// The value just after a mark that only ever comes before a password.
pub fn marked(scan: &mut Scan, _start: usize, at: usize) {
    let at = scan.skip(at, |byte| b" =".contains(&byte));
    if let Some(value) = literal::read(scan, at) {
        let user = scan.text[value.range.clone()].iter().position(|byte| *byte == b':');
        let start = value.range.start + user.map_or(0, |it| it + 1);
        shape::claim(scan, start..value.range.end, Shape::Digest);
    }
}
