//! The outline of a credential file: its names, its structure and its plainly harmless settings.
//!
//! Elsewhere a value stays unless it looks secret. Here it goes unless it looks harmless. The
//! text has been through the redactor already, so recognised secrets keep their markers.

use crate::redact::marker::{self, Marker, Why};
use crate::redact::{looks, names};

/// Last words of the names of settings that say where and who, but open nothing.
#[rustfmt::skip]
const HARMLESS_NAMES: &[&str] = &[
    "host", "hosts", "hostname", "server", "servers", "machine", "address", "addr", "ip", "ips",
    "allowedips", "dns", "port", "domain", "endpoint", "url", "uri", "registry", "repository",
    "proxy", "region", "zone", "location", "user", "username", "login", "email", "account", "name",
    "database", "db", "dbname", "schema", "bucket", "project", "org", "organization", "namespace",
    "cluster", "context", "profile", "env", "environment", "stage", "mode", "level", "type", "kind",
    "version", "output", "format", "protocol", "provider", "driver", "adapter", "connection",
    "scope", "scopes", "locale", "lang", "tz", "timezone", "timeout", "ttl", "size", "workers",
    "path", "dir", "file", "home", "shell", "store", "helper", "arn", "id", "model", "from",
    "base",
];
/// Settings that run a program, which an audit must see.
const PROGRAM_NAMES: &[&str] = &["command", "cmd", "process", "args", "exec"];
const HARMLESS_VALUES: &[&str] =
    &["true", "false", "yes", "no", "on", "off", "null", "none", "localhost"];
/// Lines of `.netrc`, `.msmtprc` and the like, which put a space between name and value.
const SPACED_NAMES: &[&str] =
    &["machine", "login", "default", "host", "port", "user", "remote", "proto", "dev", "from"];

/// With `mixed`, other output may stand between the file's lines, and plain words of it stay.
pub fn outline(text: &str, mixed: bool) -> String {
    let mut result = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let (margin, content) = line.split_at(margin(line));
        let (content, end) = content.split_at(content.trim_end().len());
        result.push_str(margin);
        outline_line(content, mixed, &mut result);
        result.push_str(end);
    }
    result
}

/// The length of a line's indent, with a line number, a diff sign or grep's `file:3:`.
fn margin(line: &str) -> usize {
    let numbered = line.trim_start().trim_start_matches(|it: char| it.is_ascii_digit());
    let digits = line.trim_start().len() - numbered.len();
    let after_number = numbered.strip_prefix(['\t', '→', ':']).filter(|_| (1..7).contains(&digits));
    let after_file = || {
        let (file, rest) = line.split_once(':')?;
        let after = rest.trim_start_matches(|it: char| it.is_ascii_digit()).strip_prefix(':');
        super::is_credential_file(file).then_some(after.unwrap_or(rest))
    };
    let rest = after_number.or_else(after_file).unwrap_or(line);
    line.len() - rest.trim_start_matches([' ', '\t', '+', '-', '\u{feff}']).len()
}

fn outline_line(line: &str, mixed: bool, result: &mut String) {
    let comment = line.starts_with(['#', ';']) || line.starts_with("// ");
    let setting = line.trim_start_matches(['#', ';', ' ']);
    let first_word = line.split_whitespace().next().unwrap_or_default();
    let is_section = line.starts_with('[') && line.ends_with(']') && !line.contains([',', '"']);
    let is_armour = line.ends_with("-----") && matches!(first_word, "BEGIN" | "END");
    if is_armour || first_word == "@@" || only_markers(line) {
        result.push_str(line);
    } else if line.starts_with(['{', '[', '"']) && line.contains("\":") {
        outline_json(line, result);
    } else if let Some((name, value)) = split_setting(setting) {
        result.push_str(&line[..line.len() - value.len()]);
        push_value(name, value, result);
    } else if is_section || SPACED_NAMES.contains(&first_word) || line.contains("[redacted:") {
        push_words(line, result, |word| !looks::has_random_part(word.as_bytes()));
    } else if comment || mixed || is_url(line) || looks::starts_with_program(line.as_bytes()) {
        push_plain_words(line, result);
    } else {
        withhold(result);
    }
}

fn split_setting(line: &str) -> Option<(&str, &str)> {
    let spaced = line.find(": ").or_else(|| line.strip_suffix(':').map(str::len));
    let at = line.find('=').into_iter().chain(spaced).min()?;
    let (name, value) = (line[..at].trim(), line[at + 1..].trim_start());
    let bare = name.strip_prefix("export ").unwrap_or(name);
    // Base64 ends in `=` too.
    let is_name = bare.len() <= 128
        && !bare.contains([' ', '[', '+'])
        && !value.starts_with('=')
        && !looks::has_random_part(bare.as_bytes());
    is_name.then_some((bare, value))
}

fn outline_json(line: &str, result: &mut String) {
    let (mut rest, mut name) = (line, "");
    while let Some(open) = rest.find('"') {
        push_plain_words(&rest[..open], result);
        let body = &rest[open + 1..];
        let mut escaped = false;
        let close = body.find(|character| {
            let closes = character == '"' && !escaped;
            escaped = character == '\\' && !escaped;
            closes
        });
        let (string, after) = body.split_at(close.unwrap_or(body.len()));
        rest = after.strip_prefix('"').unwrap_or(after);
        result.push('"');
        if rest.trim_start().starts_with(':') && !looks::has_random_part(string.as_bytes()) {
            name = string;
            result.push_str(string);
        } else {
            push_value(name, string, result);
        }
        result.push_str(&after[..after.len() - rest.len()]);
    }
    push_plain_words(rest, result);
}

fn push_value(name: &str, value: &str, result: &mut String) {
    let bare = value.trim_matches(['"', '\'', ',', ' ']);
    let last_word = names::last_word(name.as_bytes());
    let named = |list: &[&str]| list.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(last_word));
    let secret_name = names::classify(name.as_bytes()).is_some();
    let is_count = bare.len() <= 5 && bare.bytes().all(|byte| byte.is_ascii_digit());
    if only_markers(value)
        || HARMLESS_VALUES.iter().any(|it| it.eq_ignore_ascii_case(bare))
        || (is_count && !secret_name)
        || looks::like_reference(bare.as_bytes())
    {
        result.push_str(value);
    } else if named(HARMLESS_NAMES) && !secret_name
        || named(PROGRAM_NAMES)
        || is_url(bare)
        || bare.contains("$(")
        || bare.starts_with('`')
        || (bare.len() == value.len() && ["; ", " && ", " | "].iter().any(|it| bare.contains(it)))
    {
        push_words(value, result, |word| !looks::has_random_part(word.as_bytes()));
    } else {
        withhold(result);
    }
}

fn is_url(text: &str) -> bool {
    let in_scheme = |byte: u8| byte.is_ascii_lowercase() || b"+:2".contains(&byte);
    text.split_once("://").is_some_and(|(scheme, _)| scheme.bytes().all(in_scheme))
}

fn push_plain_words(text: &str, result: &mut String) {
    push_words(text, result, |word| {
        !looks::has_random_part(word.as_bytes()) && !looks::like_password(word.as_bytes())
    });
}

fn push_words(text: &str, result: &mut String, stays: impl Fn(&str) -> bool) {
    for span in marker::spans(text) {
        if span.marker.is_some() {
            result.push_str(span.text);
            continue;
        }
        let is_gap = |it: char| it.is_whitespace() || "\"',:/@=[]{}".contains(it);
        for piece in span.text.split_inclusive(is_gap) {
            let word = piece.trim_end_matches(is_gap);
            if stays(word) {
                result.push_str(word)
            } else {
                withhold(result)
            }
            result.push_str(&piece[word.len()..]);
        }
    }
}

fn only_markers(text: &str) -> bool {
    let is_punctuation = |text: &str| text.chars().all(|it| " \t\"'{}[](),:|>-".contains(it));
    marker::spans(text).all(|span| span.marker.is_some() || is_punctuation(span.text))
}

fn withhold(result: &mut String) {
    result.push_str(&Marker::Withheld(Why::CredentialFile).to_string());
}
