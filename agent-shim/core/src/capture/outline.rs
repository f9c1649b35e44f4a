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
    "path", "dir", "file", "home", "shell", "store", "helper", "arn", "id", "model", "from", "expiry", "max", "pool", "retries", "interval", "limit",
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
    let mut open_quote = None;
    for line in text.split_inclusive('\n') {
        let (margin, content) = line.split_at(margin(line));
        let (content, end) = content.split_at(content.trim_end().len());
        result.push_str(margin);
        if let Some(quote) = open_quote.filter(|_| !only_markers(content) && !is_armour(content)) {
            open_quote = (!content.contains(quote)).then_some(quote);
            withhold(&mut result);
        } else {
            open_quote =
                open_quote.filter(|quote| !content.contains(*quote)).or(opens_quote(content));
            outline_line(content, mixed, &mut result);
        }
        result.push_str(end);
    }
    result
}

/// The quote of a value that goes on in the next line.
fn opens_quote(line: &str) -> Option<char> {
    let (_, value) = split_setting(line)?;
    let quote = value.chars().next().filter(|it| "\"'".contains(*it))?;
    (!value[1..].contains(quote)).then_some(quote)
}

fn is_armour(line: &str) -> bool {
    line.ends_with("-----") && (line.starts_with("BEGIN ") || line.starts_with("END "))
}

/// The length of a line's indent, with a line number, a diff sign or grep's `file:3:`.
fn margin(line: &str) -> usize {
    let numbered = line.trim_start().trim_start_matches(|it: char| it.is_ascii_digit());
    let digits = line.trim_start().len() - numbered.len();
    let after_number =
        numbered.strip_prefix(['\t', '→', ':', '-']).filter(|_| (1..7).contains(&digits));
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
    let is_hunk = line.starts_with("@@") && !line.contains(char::is_alphabetic);
    if is_armour(line) || is_hunk || only_markers(line) {
        result.push_str(line);
    } else if line.starts_with(['{', '[', '"']) && line.contains("\":") {
        outline_json(line, result);
    } else if let Some((name, value)) = split_setting(setting) {
        result.push_str(&line[..line.len() - value.len()]);
        push_value(name, value, result);
    } else if SPACED_NAMES.contains(&first_word) {
        push_spaced(line, result);
    } else if is_url(line) {
        push_url(line, result);
    } else if comment {
        // A note about a secret may well spell it out, and a lone word may be an old one.
        let is_note = setting.contains(' ')
            && !line.split(' ').any(|it| names::is_mentioned_in(it.as_bytes()));
        push_words(line, result, |word| {
            let letters = word.trim_matches(['#', ';', '.', '(', ')']);
            letters.is_empty()
                || is_note
                    && letters.chars().all(char::is_alphabetic)
                    && !looks::random(letters.as_bytes())
        });
    } else if is_section {
        push_words(line, result, is_not_random);
    } else if line.contains("[redacted:") {
        // What stands before a secret says whose it is; what follows may be more of it.
        let (before, after) = line.split_at(line.find("[redacted:").unwrap_or(0));
        push_words(before, result, is_not_random);
        push_words(after, result, str::is_empty);
    } else if is_code(line)
        || mixed && line.contains(|it: char| it.is_uppercase() || " ./".contains(it))
    {
        push_plain_words(line, result);
    } else {
        withhold(result);
    }
}

/// `machine HOST login USER password …`: only the word after a harmless name stays.
fn push_spaced(line: &str, result: &mut String) {
    let mut is_due = false;
    for span in marker::spans(line) {
        if span.marker.is_some() {
            result.push_str(span.text);
            is_due = false;
            continue;
        }
        for piece in span.text.split_inclusive(char::is_whitespace) {
            let word = piece.trim_end();
            let is_name = SPACED_NAMES.contains(&word);
            let stays = is_name || word == "password" || is_due;
            push_words(piece, result, |it| it.is_empty() || stays && is_not_random(it));
            is_due = is_name || is_due && word.is_empty();
        }
    }
}

/// Keeps where a URL leads. Its query, a lone user and odd parts of its path may be a key.
fn push_url(url: &str, result: &mut String) {
    let start = url.find("://").map_or(0, |at| at + 3);
    let path = url[start..].find(['/', '?', '#']).map_or(url.len(), |at| start + at);
    let query = url[path..].find(['?', '#']).map_or(url.len(), |at| path + at);
    let host = url[start..path].rfind('@').map_or(start, |at| start + at);
    let has_password = url[start..host].contains(":[redacted:");
    push_words(&url[..start], result, is_not_random);
    push_words(&url[start..host], result, |word| {
        word.is_empty() || has_password && is_not_random(word)
    });
    push_words(&url[host..path], result, is_not_random);
    push_plain_words(&url[path..query], result);
    push_words(&url[query..], result, str::is_empty);
}

fn is_not_random(word: &str) -> bool {
    !looks::has_random_part(word.as_bytes())
}

/// What a shell that reads the file would run.
fn is_code(text: &str) -> bool {
    text.starts_with("./") || looks::starts_with_program(text.as_bytes())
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
        && (line != format!("{bare}=")
            || bare.contains(['_', '.', '-'])
            || !bare.contains(char::is_lowercase))
        && !looks::has_random_part(bare.as_bytes());
    is_name.then_some((bare, value))
}

fn outline_json(line: &str, result: &mut String) {
    let (mut rest, mut name) = (line, "");
    while let Some(open) = rest.find('"') {
        push_between_strings(&rest[..open], result);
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
    push_between_strings(rest, result);
}

fn push_between_strings(text: &str, result: &mut String) {
    push_words(text, result, |word| is_count(word) || HARMLESS_VALUES.contains(&word));
}

fn is_count(text: &str) -> bool {
    text.len() <= 3 && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `$NAME` or `${NAME}`
fn is_variable(text: &str) -> bool {
    let name = text.strip_prefix('$').map(|it| it.trim_matches(['{', '}']));
    name.is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_'))
}

fn push_value(name: &str, value: &str, result: &mut String) {
    let bare = value.trim_matches(['"', '\'', ',', ' ']);
    let last_word = names::last_word(name.as_bytes());
    let named = |list: &[&str]| list.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(last_word));
    let secret_name = names::classify(name.as_bytes()).is_some();
    let is_one_word =
        marker::spans(bare).all(|it| it.marker.is_some() || !it.text.contains([' ', '\t', ';']));
    let is_pair = bare.contains('=')
        || bare.contains(':') && named(&["user", "username", "login", "account"]);
    let is_place = ["./", "../", "~/", "/etc/", "/home/", "/run/", "/var/"]
        .iter()
        .any(|it| bare.starts_with(it));
    let operator = ["; ", " && ", " | "].iter().filter_map(|it| {
        value.find(it).filter(|at| bare.len() == value.len() && is_code(&value[at + it.len()..]))
    });
    let code = operator.chain(value.find("$(")).chain(value.find('`')).min();
    if only_markers(value)
        || HARMLESS_VALUES.iter().any(|it| it.eq_ignore_ascii_case(bare))
        || (is_count(bare) && !secret_name)
        || is_variable(bare)
    {
        result.push_str(value);
    } else if let Some(code) = code {
        push_words(&value[..code], result, str::is_empty);
        push_words(&value[code..], result, is_not_random);
    } else if is_one_word && is_url(bare) {
        push_url(value, result);
    } else if is_one_word && !is_pair && (is_place || named(HARMLESS_NAMES) && !secret_name) {
        push_words(value, result, is_not_random);
    } else if named(PROGRAM_NAMES) {
        push_plain_words(value, result);
    } else if let Some((setting, _)) = value.split_once(" #") {
        push_value(name, setting.trim_end(), result);
        result.push_str(" # ");
        withhold(result);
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

/// Neighbouring words share one marker, so that a line does not outgrow its cap.
fn withhold(result: &mut String) {
    let marker = Marker::Withheld(Why::CredentialFile).to_string();
    let before = result.trim_end_matches([' ', '"', '\'', '/', '@', '=', '{', '}']);
    if before.ends_with(&marker) {
        result.truncate(before.len());
    } else {
        result.push_str(&marker);
    }
}
