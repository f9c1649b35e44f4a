//! A second pass over text from a file of settings, where a secret is likelier than anywhere else,
//! and need look like none. It masks by position, and would rather take a harmless value too.

mod operands;

use super::marker::{self, Marker};
use super::{kinds, looks, names};

const MASK: Marker = Marker::Redacted { kind: kinds::SECRET, fingerprint: None };

/// Whatever follows one of these is a header, a body or a login.
const CARRYING_FLAGS: &[&str] = &[
    "-H",
    "--header",
    "--headers",
    "--data",
    "--data-raw",
    "--json",
    "--user",
    "--cookie",
    "--auth",
];
/// After these, a word is a package, a module or a file.
const PLAIN_FLAGS: &[&str] = &["-y", "-m", "-c", "-i", "-f", "-n", "-r", "-q"];
/// Within double quotes, a command has its JSON escaped.
const JSON_STARTS: &[&str] = &["{\"", "{'", "{\\\"", "[{"];

pub(crate) fn mask(text: &str) -> String {
    without_random_words(&without_base64(&by_position(text)))
}

/// Whether this pass would hide more of a redacted command. A path does not count, since a folder's
/// name often looks random.
pub(crate) fn may_hold_secret(line: &str) -> bool {
    let mask = MASK.to_string();
    let spans = marker::spans(line);
    let line = String::from_iter(spans.map(|span| span.marker.map_or(span.text, |_| &mask)));

    let is_random =
        |word: &str| !is_path(word) && without_random_words(&without_base64(word)) != word;
    by_position(&line) != line || line.split_whitespace().any(is_random)
}

fn is_path(word: &str) -> bool {
    let word = word.trim_start_matches(['"', '\'']);
    word.starts_with(['/', '~', '$', '.', '%']) || matches!(word.get(1..3), Some(":\\" | ":/"))
}

fn by_position(text: &str) -> String {
    operands::mask(&without_values(&without_private_parts_of_addresses(text)))
}

/// An address loses its login, its query and its fragment.
fn without_private_parts_of_addresses(mut rest: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = rest.split_once("://") {
        let start = end_of_login_with_blank(after).unwrap_or(0);
        let end = after[start..].find(char::is_whitespace).map_or(after.len(), |at| start + at);
        let mut address = after[..end].trim_end_matches([')', '"', '\'', ',', ';']);
        rest = &after[address.len()..];
        plain += before;
        plain += "://";

        // A password may hold a slash, and then leaves something other than a port after the colon.
        let authority = address.split('/').next().unwrap_or_default();
        let is_port = |port: &str| port.bytes().all(|byte| byte.is_ascii_digit());
        let has_login = authority.contains('@')
            || authority.split_once(':').is_some_and(|(_, port)| !is_port(port))
            || has_login_with_slash(authority, address);
        if let Some((_, host)) = address.rsplit_once('@').filter(|_| has_login) {
            plain += &format!("{MASK}@");
            address = host;
        }

        match address.split_once(['?', '#']) {
            Some((place, _)) => plain += &format!("{place}?{MASK}"),
            None => plain += address,
        }
    }
    plain + rest
}

/// As in `ana:two words@host`.
fn end_of_login_with_blank(rest: &str) -> Option<usize> {
    let end = rest.find(['@', '/', '"', '\'']).filter(|at| rest[*at..].starts_with('@'))?;
    let (_, password) = rest[..end].split_whitespace().next()?.split_once(':')?;
    password.contains(char::is_alphabetic).then_some(end)
}

/// As in `ana:123/word@host`. A package's scope or version has an `@` too, and so may a query.
fn has_login_with_slash(authority: &str, address: &str) -> bool {
    let Some((before, after)) = address.rsplit_once('@') else { return false };
    let name = authority.split(':').next().unwrap_or_default();
    let is_host = name.is_empty() || name.contains('.') || name == "localhost";

    let place = after.split('/').next().unwrap_or_default();
    let is_package = before.ends_with('/') || is_version(before, after);
    let is_ordinary = is_package && !operands::is_host(place)
        || is_host && (name == authority || before.contains(['?', '#']));
    !is_ordinary
}

/// Whether what follows an `@` is a version of what comes before it.
fn is_version(before: &str, after: &str) -> bool {
    let version = after.split(['/', ':']).next().unwrap_or_default();
    version.trim_start_matches(['v', '^', '~']).starts_with(char::is_numeric)
        || before.ends_with(".git")
        || ["latest", "next", "main", "sha256"].contains(&version)
}

/// Masks the values of variables, headers and telling options, and arguments that are JSON.
fn without_values(text: &str) -> String {
    let (mut plain, mut rest, mut previous) = (String::new(), text, "");
    while !rest.is_empty() {
        let word = rest.split(char::is_whitespace).next().unwrap_or_default();
        if word.is_empty() {
            let after = rest.trim_start();
            plain += &rest[..rest.len() - after.len()];
            rest = after;
            continue;
        }

        match value_start(previous, word) {
            Some(start) => {
                plain += &format!("{}{MASK}", &word[..start]);
                rest = &rest[value_end(rest, start)..];
            }
            None => {
                plain += word;
                rest = &rest[word.len()..];
            }
        }
        previous = word;
    }
    plain
}

fn value_start(previous: &str, word: &str) -> Option<usize> {
    let carries = |flag: &str| {
        CARRYING_FLAGS.contains(&flag)
            || flag.starts_with('-') && names::classify(flag.as_bytes()).is_some()
    };
    let bare = word.trim_matches(['"', '\'', ')']);
    if bare.is_empty() || marker::read(bare).is_some_and(|(_, length)| length == bare.len()) {
        return None;
    }

    let is_after_flag = previous.starts_with('-') && !previous.contains('=');
    if is_after_flag && bare.starts_with('-') && carries(previous) && !like_option(bare) {
        return Some(0);
    }

    let follows_flag = is_after_flag && !bare.starts_with('-');
    let is_suspect = !PLAIN_FLAGS.contains(&previous) && may_be_password(bare);
    let is_json = JSON_STARTS.iter().any(|start| bare.starts_with(*start)) || word == "'{";
    let is_login = previous == "-u" && bare.contains(':') && !bare.contains("://");
    if is_json || is_login || follows_flag && (carries(previous) && bare != "*" || is_suspect) {
        return Some(0);
    }

    // A header that has come apart into several arguments.
    let is_header =
        previous.ends_with(':') && previous.contains('-') && !previous.contains(['"', '\'']);
    if is_header || ["Bearer", "Basic"].contains(&previous) {
        return Some(0);
    }

    // A header, as one quoted word.
    if word.starts_with(['"', '\'']) && word.ends_with(':') {
        return Some(word.len());
    }

    word.match_indices('=').find_map(|(at, _)| {
        let in_name = |character: char| character.is_alphanumeric() || "_-.".contains(character);
        let name = word[..at].rsplit(|character| !in_name(character)).next().unwrap_or_default();
        let value = &word[at + 1..];
        let is_private = match name.starts_with('-') {
            true => carries(name) || may_be_password(value) || value.contains('{'),
            false => !name.is_empty(),
        };
        let is_code = value.starts_with('=') || value.trim_start_matches('"').starts_with("$(");
        (is_private && !value.is_empty() && !is_code).then_some(at + 1)
    })
}

/// A flag such as `--password` may take no value, and then another option follows it.
fn like_option(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or_default();
    match name.strip_prefix("--") {
        Some(long) => {
            long.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
                || !looks::like_password(long.as_bytes())
        }
        None => name.len() <= "-it".len(),
    }
}

fn may_be_password(word: &str) -> bool {
    !word.contains(['/', '\\', '$']) && looks::like_password(word.as_bytes())
}

/// The first blank after `start` that is outside any quotes which its word opens. A bracket that
/// closes a permission rule is no part of the value.
fn value_end(text: &str, start: usize) -> usize {
    // A value in quotes of its own ends with them, whatever it stands in.
    let skipped = if text[start..].starts_with(['"', '\'']) { start } else { 0 };
    let mut open = None;
    let ends = |&(at, character): &(usize, char)| {
        match (open, character) {
            (None, '"' | '\'') => open = Some(character),
            (Some(quote), _) if quote == character && !text[..at].ends_with('\\') => open = None,
            _ => {}
        }
        let is_last_bracket = character == ')' && at + 1 == text.len();
        at >= start && (is_last_bracket || open.is_none() && character.is_whitespace())
    };
    text.char_indices()
        .skip_while(|(at, _)| *at < skipped)
        .find(ends)
        .map_or(text.len(), |(at, _)| at)
}

/// Its slashes would cut it into words that are each too short to be judged.
fn without_base64(text: &str) -> String {
    let in_word = |character: char| character.is_ascii_alphanumeric() || "+/".contains(character);
    without_words(text, in_word, is_base64)
}

/// It changes case far more often than a path does.
fn is_base64(word: &str) -> bool {
    let bytes = word.as_bytes();
    let capitals = bytes.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    let rises = bytes
        .windows(2)
        .filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    // A path keeps the steps round a token, which is masked by itself.
    let is_token = |step: &str| step.len() >= 16 && step.contains(char::is_numeric);

    bytes.len() >= 20
        && word.contains('/')
        && !word.split('/').any(is_token)
        && capitals * 10 >= bytes.len() * 3
        && rises.count() * 8 >= bytes.len()
        && looks::unguessable(bytes)
}

/// For a name too, which has no syntax to go by.
pub(crate) fn without_random_words(text: &str) -> String {
    let in_word =
        |character: char| character.is_ascii_alphanumeric() || "-_+!#%^".contains(character);
    without_words(text, in_word, is_random)
}

fn without_words(text: &str, in_word: fn(char) -> bool, is_secret: fn(&str) -> bool) -> String {
    let mut plain = String::new();
    for span in marker::spans(text) {
        if span.marker.is_some() {
            plain += span.text;
            continue;
        }
        for piece in span.text.split_inclusive(|character| !in_word(character)) {
            let word = piece.trim_end_matches(|character| !in_word(character));
            plain += &match is_secret(word) {
                true => format!("{MASK}{}", &piece[word.len()..]),
                false => piece.to_owned(),
            };
        }
    }
    plain
}

fn is_random(word: &str) -> bool {
    let is_random_part = |part: &str| {
        let digits = part.bytes().filter(u8::is_ascii_digit).count();
        let has_both_cases = part.contains(char::is_uppercase) && part.contains(char::is_lowercase);
        match part.len() {
            0..8 => false,
            8..12 => digits > 0 && (has_both_cases || looks::random(part.as_bytes())),
            _ => {
                digits > 1
                    || digits > 0 && looks::random(part.as_bytes())
                    || looks::unguessable(part.as_bytes())
            }
        }
    };
    let has_symbol = word.contains(['!', '%', '^']) && word.len() >= 8;
    let is_long_and_random = word.len() >= 20
        && word.contains(|character: char| character.is_ascii_digit())
        && looks::has_random_part(word.as_bytes());

    has_symbol
        || is_long_and_random
        || looks::like_labelled_uuid(word.as_bytes())
        || word.split(['-', '_', '+', '#']).any(is_random_part)
}
