//! Secrets in URLs and connection strings. Those in a query have names, and are assignments.

use crate::redact::literal::{self, claim};
use crate::redact::names::{Name, Proof};
use crate::redact::scan::{Scan, contains, is_word};
use crate::redact::{kinds, looks, media};

/// Addresses whose remaining path is the credential.
pub const WEBHOOKS: &str = "hooks.slack.com/|discord.com/api/webhooks/|\
    discordapp.com/api/webhooks/|.office.com/webhook|hooks.zapier.com/|maker.ifttt.com/|\
    /bot/v2/hook/|hc-ping.com/|.make.com/|.infura.io/v3/|.alchemy.com/v2/|.quiknode.pro/|\
    api.netlify.com/build_hooks/|/v1/integrations/deploy/|events.pagerduty.com/integ";

const MIN_MEDIA_BYTES: usize = 64;

fn in_url(byte: u8) -> bool {
    byte > b' ' && !b"\"'`<>\\|".contains(&byte)
}

/// `scheme://user:password@host`, or a token in place of the user.
pub fn user_info(scan: &mut Scan, _start: usize, start: usize) {
    let user_end = scan.skip(start, |byte| in_url(byte) && !b":/?#,;".contains(&byte));
    let user = &scan.text[start..user_end];
    let token = Name { kind: kinds::TOKEN, proof: Proof::Random };
    if scan.byte(user_end) != b':' {
        if let Some(length) = user.iter().position(|byte| *byte == b'@') {
            claim(scan, start..start + length, token);
        }
        return;
    }
    let port_end = scan.skip(user_end + 1, |byte| byte.is_ascii_digit());
    let is_port =
        (1..=5).contains(&(port_end - user_end - 1)) && b"/?,;".contains(&scan.byte(port_end));
    let first_at = scan.skip(user_end, |byte| in_url(byte) && byte != b'@');
    if is_port || scan.byte(first_at) != b'@' || user.starts_with(b"[") {
        return;
    }
    // A password may hold a bare `@`; the host comes after the last.
    let host_end = scan.skip(first_at, |byte| in_url(byte) && !b"/,".contains(&byte));
    let last_at = scan.text[first_at..host_end].iter().rposition(|byte| *byte == b'@');
    let range = user_end + 1..first_at + last_at.unwrap_or(0);
    let password = &scan.text[range.clone()];
    let operator = password.iter().position(|byte| b";&".contains(byte));
    let may_run = scan.is_command
        && operator.is_some_and(|at| literal::may_be_operator(scan, range.start + at));
    if may_run
        || contains(password, "://")
        || (password.contains(&b'/') && !looks::random(password))
    {
        return;
    }
    if !claim(scan, range, Name::PASSWORD) {
        claim(scan, start..user_end, token);
    }
}

/// `user:password@tcp(host)/database`
pub fn go_dsn(scan: &mut Scan, at: usize, _end: usize) {
    let start = scan.skip_back(at, 160, |byte| in_url(byte) && byte != b'=' && byte != b'/');
    if let Some(colon) = scan.text[start..at].iter().position(|byte| *byte == b':') {
        claim(scan, start + colon + 1..at, Name::PASSWORD);
    }
}

/// `jdbc:oracle:thin:user/password@host`
pub fn oracle_dsn(scan: &mut Scan, _start: usize, user: usize) {
    let slash = scan.skip(user, is_word);
    let end = scan.skip(slash, |byte| in_url(byte) && !b"@;&".contains(&byte));
    if scan.byte(slash) == b'/' && scan.byte(end) == b'@' {
        claim(scan, slash + 1..end, Name::PASSWORD);
    }
}

/// An OAuth authorisation code, or the key of an Azure function.
pub fn code(scan: &mut Scan, _start: usize, at: usize) {
    if let Some(value) = literal::bare(scan, at) {
        claim(scan, value.range, Name { kind: kinds::TOKEN, proof: Proof::Random });
    }
}

pub fn webhook(scan: &mut Scan, _start: usize, at: usize) {
    let start = scan.skip(at, |byte| byte.is_ascii_lowercase());
    let start = if scan.byte(start) == b'/' { start + 1 } else { at };
    let end = scan.skip(start, |byte| is_word(byte) || byte == b'/' || byte == b'@');
    let mut parts = scan.text[start..end].split(|byte| *byte == b'/');
    if parts.any(|part| part.len() >= 6 && looks::random(part)) && end - start >= 14 {
        scan.add(start..end, kinds::WEBHOOK);
    }
}

/// The bytes of a `data:` URL. In a command they could be decoded and run, so there they stay.
pub fn media(scan: &mut Scan, at: usize, start: usize) {
    let label = &scan.text[scan.skip_back(at, 48, |byte| byte != b':')..at];
    let types = ["image/", "audio/", "video/", "font", "pdf", "octet-stream", "/vnd.", "zip"];
    if !scan.is_command && types.iter().any(|it| contains(label, it)) {
        let length = media::length(scan.rest(start));
        if length >= MIN_MEDIA_BYTES {
            scan.add(start..start + length, kinds::MEDIA);
        }
    }
}
