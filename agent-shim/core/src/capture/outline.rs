//! The outline of a credential file: its names, its structure, and where its secrets lead.
//!
//! Elsewhere a value stays unless it looks secret. Here it goes, but for switches and the address
//! that a secret beside it opens. The text has been through the redactor already, so recognised
//! secrets keep their markers.

use crate::redact::marker::{self, Marker, Why};
use crate::redact::{looks, names};

/// Whole names of settings that say what a file's secrets open.
const ADDRESSES: &[&str] =
    &["host", "machine", "port", "region", "registry", "current-context", "name"];
/// Settings that run a program.
const PROGRAM_NAMES: &[&str] = &["command", "cmd", "process", "args", "exec"];
const SWITCHES: &[&str] = &["true", "false", "yes", "no", "on", "off", "null", "none"];
/// Lines of `.netrc`, `.msmtprc` and the like, which put a space between name and value.
const SPACED_NAMES: &[&str] =
    &["machine", "login", "default", "host", "port", "user", "remote", "proto", "dev", "from"];
/// A comment of this many words is a label, such as `# old value`.
const NOTE_WORDS: usize = 2;
/// Hosts are looked up among this many secrets' names.
const MAX_SECRETS: usize = 64;

/// How the text came into the event.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Read,
    /// Other output may stand between the file's lines, and plain words of it stay.
    Mixed,
    /// The agent wrote it, so an audit must see any code that it planted.
    Written,
}

struct File<'a> {
    source: Source,
    /// The first lines that hold a secret.
    secrets: Vec<&'a str>,
}

impl File<'_> {
    /// `host` beside any secret, or `DB_HOST` beside `DB_PASSWORD`.
    fn is_address(&self, name: &str) -> bool {
        let owner = name.strip_suffix("HOST").or(name.strip_suffix("host"));
        match owner.filter(|it| !it.is_empty()) {
            Some(owner) => self.secrets.iter().any(|line| line.starts_with(owner)),
            None => !self.secrets.is_empty() && ADDRESSES.contains(&name),
        }
    }
}

pub fn outline(text: &str, source: Source) -> String {
    let secrets = text.lines().filter(|line| line.contains("[redacted:")).take(MAX_SECRETS);
    let secrets = secrets.map(|line| line[margin(line)..].trim_start_matches("export ")).collect();
    let file = File { source, secrets };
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
            outline_line(content, &file, &mut result);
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

fn outline_line(line: &str, file: &File, result: &mut String) {
    let comment = line.starts_with(['#', ';']) || line.starts_with("// ");
    let setting = line.trim_start_matches(['#', ';', ' ']);
    let first_word = line.split_whitespace().next().unwrap_or_default();
    let is_section = line.starts_with('[') && line.ends_with(']') && !line.contains([',', '"']);
    let is_hunk = line.starts_with("@@") && !line.contains(char::is_alphabetic);
    if is_armour(line) || is_hunk || only_markers(line) {
        result.push_str(line);
    } else if line.starts_with(['{', '[', '"']) && line.contains("\":") {
        outline_json(line, file, result);
    } else if let Some((name, value)) = split_setting(setting) {
        result.push_str(&line[..line.len() - value.len()]);
        push_value(name, value, file, result);
    } else if SPACED_NAMES.contains(&first_word) {
        push_spaced(line, file, result);
    } else if is_url(line) && line.contains("[redacted:") {
        push_url(line, result);
    } else if comment {
        // A note about a secret may well spell it out, and a lone word may be an old one.
        let is_note = file.source == Source::Written
            && setting.split(' ').count() == NOTE_WORDS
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
        // A line's first word says where its secret leads; what follows may be more of it.
        let first = line.find([' ', '\t', ':', '[']).unwrap_or(0);
        push_words(&line[..first], result, is_not_random);
        push_words(&line[first..], result, str::is_empty);
    } else if file.source == Source::Written && is_code(line)
        || file.source == Source::Mixed
            && line.contains(|it: char| it.is_uppercase() || " ./".contains(it))
    {
        push_plain_words(line, result);
    } else {
        withhold(result);
    }
}

/// `machine HOST login USER password …`: only names and an address stay.
fn push_spaced(line: &str, file: &File, result: &mut String) {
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
            is_due = is_name && file.is_address(word) || is_due && word.is_empty();
        }
    }
}

/// Keeps a URL's scheme and host.
fn push_url(url: &str, result: &mut String) {
    let start = url.find("://").map_or(0, |at| at + 3);
    let path = url[start..].find(['/', '?', '#']).map_or(url.len(), |at| start + at);
    let host = url[start..path].rfind('@').map_or(start, |at| start + at);
    push_words(&url[..start], result, is_not_random);
    push_words(&url[start..host], result, str::is_empty);
    push_words(&url[host..path], result, is_not_random);
    push_words(&url[path..], result, str::is_empty);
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

fn outline_json(line: &str, file: &File, result: &mut String) {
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
            push_value(name, string, file, result);
        }
        result.push_str(&after[..after.len() - rest.len()]);
    }
    push_between_strings(rest, result);
}

fn push_between_strings(text: &str, result: &mut String) {
    push_words(text, result, |word| word.is_empty() || SWITCHES.contains(&word));
}

/// `$NAME` or `${NAME}`
fn is_variable(text: &str) -> bool {
    let name = text.strip_prefix('$').map(|it| it.trim_matches(['{', '}']));
    name.is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_'))
}

fn push_value(name: &str, value: &str, file: &File, result: &mut String) {
    let bare = value.trim_matches(['"', '\'', ',', ' ']);
    let last_word = names::last_word(name.as_bytes());
    let is_program = PROGRAM_NAMES.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(last_word));
    let is_written = file.source == Source::Written;
    let is_one_word =
        marker::spans(bare).all(|it| it.marker.is_some() || !it.text.contains([' ', '\t', ';']));
    let operator = ["; ", " && ", " | "].iter().filter_map(|it| {
        value.find(it).filter(|at| bare.len() == value.len() && is_code(&value[at + it.len()..]))
    });
    let code = operator.chain(value.find("$(")).chain(value.find('`')).min();
    if only_markers(value)
        || SWITCHES.iter().any(|it| it.eq_ignore_ascii_case(bare))
        || is_written && is_variable(bare)
    {
        result.push_str(value);
    } else if let Some(code) = code.filter(|_| is_written) {
        push_words(&value[..code], result, str::is_empty);
        push_words(&value[code..], result, is_not_random);
    } else if is_one_word && is_url(bare) && (file.is_address(name) || bare.contains("[redacted:"))
    {
        push_url(value, result);
    } else if is_one_word && !bare.contains('=') && file.is_address(name) {
        push_words(value, result, is_not_random);
    } else if is_written && is_program {
        push_plain_words(value, result);
    } else if let Some((setting, _)) = value.split_once(" #") {
        push_value(name, setting.trim_end(), file, result);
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
