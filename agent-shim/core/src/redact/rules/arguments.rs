//! Secrets among the arguments of a program that we do not know.
//!
//! A command's own words hint at what it does, a flag's letter at what it takes, and the shape of
//! the value must make up the rest.

use std::ops::Range;

use super::commands::{unquoted, words};
use super::programs::OTHER_MEANINGS_OF_P;
use crate::redact::names;
use crate::redact::scan::{Scan, among, contains, is_word};
use crate::redact::shape::{self, Shape};

/// The start of a command that is read. What follows is a script or a document.
const COMMAND_BYTES: usize = 32 << 10;
/// Programs whose arguments are files, patterns, packages and revisions.
pub const PLAIN_TOOLS: &str = "git grep egrep rg ag find fd ls cd cat head tail wc sed awk jq mkdir \
    touch cp mv rm ln chmod chown diff tar cargo pytest jest make man which basename sha256sum";
/// With these, a command names a secret and does not state it.
const LOOKING: &str = "get describe delete list show ls rm remove logs inspect revoke test";
const USER_FLAGS: &str = "-u -xu -au -user -username --user --username --login -login";
const ACCOUNTS: &str = "user users account admin admins adduser useradd createuser setuser superuser \
    register";
const CHANGES: &str = "add create set new update modify register adduser setuser upsert";
const PASSWORDS: &str = "password passwd passphrase pass pw pwd setpass setpassword obscure";
const SIGN_INS: &str = "login logon signin auth authenticate authorize authtoken token apikey";
const SECRETS: &str = "secret secrets credential credentials creds key encrypt decrypt unlock \
    unseal license activate enroll join connect register tunnel service encryption attach wifi wlan";

/// What the words of one command say about it.
#[derive(Default)]
struct Hints {
    has_user: bool,
    has_host: bool,
    /// The index of the word after which a user and a password may be operands.
    takes_password: Option<usize>,
    signs_in: bool,
    is_about_secret: bool,
    only_looks: bool,
    has_other_p: bool,
    /// It names a file that only a password opens.
    has_key_store: bool,
}

pub fn in_commands(scan: &mut Scan) {
    let mut at = 0;
    while at < scan.text.len().min(COMMAND_BYTES) && !scan.is_spent() {
        at = command(scan, at) + 1;
    }
}

/// A flag in a script, a log or a quoted command.
pub fn at_flag(scan: &mut Scan, flag: usize, _end: usize) {
    let start = scan.skip_back(flag, 256, |byte| !b"\n;|&`\"'(".contains(&byte));
    if !scan.is_spent() {
        command(scan, start);
    }
}

/// Returns where the command ends.
fn command(scan: &mut Scan, start: usize) -> usize {
    let (list, end) = words(scan, start);
    let list: Vec<_> = list.into_iter().map(|word| unquoted(scan, word)).collect();
    let texts: Vec<_> = list.iter().map(|word| &scan.text[word.clone()]).collect();
    if texts.len() < 2 || among(texts[0], PLAIN_TOOLS) {
        return end;
    }
    let hints = hints(&texts);
    for (index, word) in list.into_iter().enumerate().skip(1).filter(|it| it.1.len() >= 8) {
        argument(scan, word, &texts, index, &hints);
    }
    end
}

fn hints(texts: &[&[u8]]) -> Hints {
    let (mut hints, mut has_account, mut has_change) = (Hints::default(), false, false);
    for (index, text) in texts.iter().enumerate() {
        let flag = text.split(|byte| *byte == b'=').next().unwrap_or_default();
        hints.has_user |=
            among(flag, USER_FLAGS) || matches!(text, [b'-', b'u', ..] | [b'-', b'a'..=b'z', b'u']);
        hints.has_host |= among(flag, "-h --host --server");
        // `-passwd`, `-setairportnetwork` or `node.auth.password`, with the value further on.
        let is_label = !text.contains(&b'=') && !text.starts_with(b"[") && text.len() <= 48;
        if is_label && among(names::last_word(text), "password passwd setairportnetwork") {
            let has_value = text.starts_with(b"--") || text.contains(&b'/');
            hints.takes_password = if has_value { hints.takes_password } else { Some(index) };
        }
        let extension = text.rsplit(|byte| *byte == b'.').next().filter(|it| it.len() < text.len());
        hints.has_key_store |=
            extension.is_some_and(|it| among(it, "p12 pfx jks kdbx keystore pdf zip xlsx docx"));
        let text = text.rsplit(|byte| *byte == b'/').next().filter(|_| index == 0).unwrap_or(text);
        let in_subcommand = |byte: &u8| {
            byte.is_ascii_alphabetic() || b"-_:+".contains(byte) || index == 0 && *byte == b'.'
        };
        hints.is_about_secret |= among(text, "--encrypt --decrypt --login --secret");
        if text.len() > 40 || text.starts_with(b"-") || !text.iter().all(in_subcommand) {
            continue;
        }
        hints.has_other_p |= among(text, OTHER_MEANINGS_OF_P);
        for word in names::words(text) {
            hints.only_looks |= among(word, LOOKING);
            hints.signs_in |= among(word, SIGN_INS);
            hints.is_about_secret |= among(word, SECRETS);
            has_account |= among(word, ACCOUNTS);
            has_change |= among(word, CHANGES);
            let is_cue = among(word, PASSWORDS)
                || word.ends_with(b"passwd")
                || among(word, "login auth")
                || has_account && has_change && (among(word, ACCOUNTS) || among(word, CHANGES));
            if is_cue {
                hints.takes_password = Some(index);
            }
        }
    }
    hints.is_about_secret |= hints.signs_in || hints.takes_password.is_some();
    hints.has_user |= has_account;
    hints
}

fn argument(scan: &mut Scan, word: Range<usize>, texts: &[&[u8]], index: usize, hints: &Hints) {
    let (text, before) = (texts[index], texts[index - 1]);
    let is_flag = before.starts_with(b"-") && before.len() > 1 && !before.contains(&b'=');
    let is_hinted = hints.is_about_secret && !hints.only_looks;
    // The second of a pair: `--encrypt USER_PASSWORD OWNER_PASSWORD`, `http-basic.HOST USER …`.
    if index > 1
        && !is_flag
        && (texts[index - 2] == b"--encrypt" || contains(texts[index - 2], "http-basic"))
    {
        shape::claim(scan, word, Shape::Plausible);
    } else if let [b'-', b'p' | b'P', rest @ ..] = text {
        if hints.has_user || is_hinted {
            // Not `-password…` or `-profile2024`.
            let is_long_flag = among(&rest[..3], "ass rof ort rox roj");
            let least = if is_long_flag { Shape::Ornate } else { Shape::Plausible };
            shape::claim(scan, word.start + 2..word.end, least);
        }
    } else if let [b'-', b'k' | b'K' | b't' | b'T' | b'a', rest @ ..] = text {
        if rest.len() >= 20 {
            shape::claim(scan, word.start + 2..word.end, Shape::Telling);
        }
    } else if let Some(password) = after_user(text) {
        // `algorithm:name:key`
        if let Some(colon) = text[password.clone()].iter().rposition(|byte| *byte == b':') {
            shape::claim(scan, word.start + password.start + colon + 1..word.end, Shape::Telling);
        } else if is_hinted || among(before, "-u -a -l -c -x") || contains(before, "cred") {
            let range = word.start + password.start..word.start + password.end;
            let is_sure = hints.takes_password.is_some()
                || among(before, "-u -a")
                || password.end < text.len();
            shape::claim(scan, range, if is_sure { Shape::Plausible } else { Shape::Ornate });
        }
    } else {
        let least = match is_flag {
            true => after_flag(before, hints),
            false if is_hinted => Some(operand(texts, index, hints)),
            // After an e-mail address.
            false => before.contains(&b'@').then_some(Shape::Telling),
        };
        // A Redis ACL marks a password with `>`.
        let word = word.start + usize::from(text[0] == b'>')..word.end;
        let is_key_value = before == b"-v" && is_hinted;
        let takes_key =
            among(before, "-k") || is_key_value || hints.signs_in && is_hinted && before == b"-t";
        let ends_sign_in = hints.signs_in && is_hinted && among(before, SIGN_INS);
        if (takes_key || ends_sign_in) && shape::of(text) == Shape::Digest {
            shape::claim(scan, word, Shape::Digest);
        } else if let Some(least) = least {
            shape::claim(scan, word, least);
        }
    }
}

/// Where the password is in `user:password` or `user:password@host.example`.
fn after_user(text: &[u8]) -> Option<Range<usize>> {
    let colon = text.iter().position(|byte| !is_word(*byte) && !b".@\\".contains(byte))?;
    let host = text.iter().rposition(|byte| *byte == b'@').filter(|at| *at > colon);
    let end = host.filter(|at| text[*at..].contains(&b'.')).unwrap_or(text.len());
    (colon > 0 && text[colon] == b':').then_some(colon + 1..end)
}

fn after_flag(flag: &[u8], hints: &Hints) -> Option<Shape> {
    let is_hinted = hints.is_about_secret && !hints.only_looks;
    let has_context = is_hinted || hints.has_user;
    if among(flag, "-p -w") {
        let is_likely =
            (has_context || hints.has_host || hints.has_key_store) && !hints.has_other_p;
        Some(if is_likely { Shape::Plausible } else { Shape::Ornate })
    } else if among(
        flag,
        "--value --plaintext --plain --string --text --new --body -value --encrypt",
    ) {
        is_hinted.then_some(Shape::Plausible)
    } else if among(flag, "-k -a -s -x -z -v") && is_hinted && hints.takes_password.is_some() {
        Some(Shape::Plausible)
    } else if among(flag, "-k -a -t") {
        Some(if has_context || flag == b"-a" { Shape::Ornate } else { Shape::Telling })
    } else if flag.len() == 3 && flag[1] != b'-' && flag[2] == b'p' && flag[1] != b'i' {
        // `-ap`, `-sp`, `-kp`: somebody's password.
        Some(if has_context { Shape::Plausible } else { Shape::Ornate })
    } else {
        let says_what = among(flag, "-u -n -h -d -o -f -i -m -r -g -l")
            || names::is_about(names::last_word(flag))
            || names::is_address(flag);
        (!says_what && if flag.len() <= 3 { has_context } else { is_hinted })
            .then_some(Shape::Ornate)
    }
}

fn operand(texts: &[&[u8]], index: usize, hints: &Hints) -> Shape {
    // The first operand is the account's name, unless the subcommand itself says "password".
    let follows_account = hints.takes_password.is_some_and(|cue| {
        let is_last = texts.get(index + 1).is_none_or(|next| next.starts_with(b"-"));
        let is_bare = |at: usize| !texts[at].starts_with(b"-");
        let has_account = index > cue + 1 && is_bare(index - 1) && is_bare(index - 2);
        let is_named = contains(texts[cue], "password") || texts[cue] == b"obscure";
        has_account || index > cue && is_last && is_named
    });
    match follows_account {
        true => Shape::Plausible,
        false if hints.takes_password.is_some() || texts[index - 1].len() > 2 => Shape::Ornate,
        false => Shape::Telling,
    }
}
