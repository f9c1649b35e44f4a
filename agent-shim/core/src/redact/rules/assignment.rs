//! A secret's name with its value, in the syntax of any shell, language or config file.

use std::ops::Range;

use super::structures::{block, element, list, next_line, paired_value};
use super::{nearby, prose, tables};
use crate::redact::literal::{self, Literal, claim};
use crate::redact::names::{self, Name, Proof};
use crate::redact::scan::{Scan, among, contains, is_blank, is_quote, is_word};
use crate::redact::{kinds, looks, marker};

const TYPES: &str = "string str int bool boolean bytes any text char varchar number object self this \
    bcrypt scrypt argon2 hashed encrypted";

/// Reads the name round `at`, and whatever value it is given. Returns the name's end.
pub fn at_name(scan: &mut Scan, at: usize) -> usize {
    let at = at + usize::from(b" \"=".contains(&scan.byte(at)));
    let word_end = scan.skip(at + 1, is_word);
    if scan.byte(word_end) == b'/' {
        in_path(scan, at, word_end);
    }

    let Some(end) = end_of_name(scan, word_end) else { return word_end };
    let span = start_of_name(scan, at)..end;
    if is_in_marker(scan, span.start) {
        return end;
    }

    if let Some(name) = heads_column(scan, span.clone()) {
        tables::column(scan, &span, name);
    }
    if !ends_without_value(scan, &span) {
        find_value(scan, span);
    }
    end
}

fn in_path(scan: &mut Scan, at: usize, end: usize) {
    let start = scan.skip_back(at, 16, is_word);
    if scan.before(start) == b'/' {
        nearby::in_path(scan, &(start..end));
    }
}

/// `None` if no value could follow, as after most names in code and prose.
fn end_of_name(scan: &mut Scan, word_end: usize) -> Option<usize> {
    match scan.byte(word_end) {
        b';' | b'/' | 0 => None,
        // A property's name may go on, as in `api.key.prod=`; a member of an object is code.
        b'.' => {
            let end = scan.skip(word_end, |byte| is_word(byte) || byte == b'.');
            matches!(scan.rest(end), [b'=', ..] | [b'<', b'/', ..]).then_some(end)
        }
        _ => Some(word_end),
    }
}

/// The letters of an escape, such as `\n` or a terminal's colour, are no part of the name.
fn start_of_name(scan: &mut Scan, at: usize) -> usize {
    let start = scan.skip_back(at, 96, |byte| is_word(byte) || byte == b'.');
    let follows_colour = scan.before(start) == b'[' && scan.before(start - 1) == 0x1b;
    if scan.before(start) != b'\\' && !follows_colour {
        return start;
    }
    (start + 1..=at).find(|place| scan.starts_word(*place)).unwrap_or(start)
}

/// An argument, or an item of a list. After a label, as in `name: token`, the value may come later.
fn ends_without_value(scan: &Scan, span: &Range<usize>) -> bool {
    let follows_label =
        scan.before(span.start) == b'=' || scan.before(span.start.saturating_sub(1)) == b':';
    match scan.byte(span.end) {
        b')' => true,
        b'\n' | b',' => !follows_label,
        _ => false,
    }
}

fn find_value(scan: &mut Scan, span: Range<usize>) {
    let Some(name) = names::classify(&scan.text[span.clone()]) else { return };
    let Some(name) = prose::with_word_before(scan, span.clone(), name) else { return };

    let found_before = scan.found.len();
    after_name(scan, span.clone(), name);
    if scan.found.len() == found_before {
        nearby::after_name(scan, &span, name);
    }
}

/// Only a name beside a separator is worth classifying for a table.
fn heads_column(scan: &mut Scan, span: Range<usize>) -> Option<Name> {
    let before = scan.skip_back(span.start, 24, |byte| b" \"`".contains(&byte));
    let after = scan.skip(span.end, |byte| b" \"`".contains(&byte));
    let (before, after) = (scan.before(before), scan.byte(after));
    let is_cell = b",|\t(\n\0".contains(&before) && b",|\t)\r\n".contains(&after);
    is_cell
        .then(|| names::classify(&scan.text[span]))
        .flatten()
        .filter(|it| it.proof <= Proof::Mixed)
}

/// The kind in `[redacted:password]` is no name of what follows it.
pub fn is_in_marker(scan: &Scan, start: usize) -> bool {
    ["[redacted:", "[withheld: "].iter().any(|opening| {
        scan.text[..start].ends_with(opening.as_bytes())
            && marker::read(&scan.string[start - opening.len()..]).is_some()
    })
}

/// As in `--token`, or Windows's `/token:`. A dash that begins a line is a list's or a diff's.
fn is_flag(scan: &Scan, span: &Range<usize>) -> bool {
    let before = scan.before(span.start);
    let is_switch = before == b'/' && scan.before(span.start - 1) == b' ' && scan.is_command;
    let has_dash = scan.byte(span.start) == b'-' && !matches!(before, b'\n' | 0);
    has_dash || (is_switch && scan.byte(span.end) == b':')
}

/// A vague name such as `key` needs less proof in a query, or as an option.
fn in_context(scan: &Scan, span: &Range<usize>, name: Name) -> Name {
    let is_assigned = scan.byte(span.end) == b'=';
    let in_query = is_assigned && matches!(scan.before(span.start), b'?' | b'&' | b';');
    let is_signed = is_assigned && name.kind == kinds::SIGNATURE;

    match name.proof {
        Proof::Unmistakable if in_query || is_signed || scan.has(span.start, "--key") => {
            Name { proof: Proof::Random, ..name }
        }
        _ => name,
    }
}

/// Passes the quotes and brackets that close round a name, as in `env["TOKEN"]`.
fn past_closers(scan: &mut Scan, name_end: usize) -> usize {
    let closed = scan.skip(name_end, |byte| b"\\\"'`]*".contains(&byte));
    let closed = scan.skip_back(closed, closed - name_end, |byte| byte == b'\\');
    closed + usize::from(closed > name_end && scan.byte(closed) == b')')
}

fn opens_element(scan: &mut Scan, name_start: usize) -> bool {
    let tag = scan.skip_back(name_start, 16, |byte| byte.is_ascii_alphabetic() || byte == b':');
    scan.before(tag) == b'<'
}

/// What follows the name says in which syntax its value is written.
fn after_name(scan: &mut Scan, span: Range<usize>, name: Name) {
    let name = in_context(scan, &span, name);
    if opens_element(scan, span.start) && element(scan, span.end, name) {
        return;
    }

    let (before, is_flag) = (scan.before(span.start), is_flag(scan, &span));
    let closed = past_closers(scan, span.end);
    let is_quoted = scan.text[span.end..closed].iter().any(|byte| is_quote(*byte));
    let at = scan.skip_blanks(closed);
    let is_tight = at == span.end;

    match scan.rest(at) {
        [b':', b':' | b'/', ..] | [b'=', b'~', ..] => {}
        // A URL within a URL.
        [b'%', b'3', b'D' | b'd', ..] => {
            let end = scan.skip(at + 3, |byte| is_word(byte) || byte == b'.');
            claim(scan, at + 3..end, name.needing(Proof::Mixed));
        }
        [b':', b'-' | b'=', ..] if before == b'{' => tight(scan, at + 2, name),
        [b':', b'?' | b'+', ..] if before == b'{' => {}
        [b'=' | b'!', b'=', ..] => {
            let at = scan.skip(at, |byte| b"=! ".contains(&byte));
            quoted_only(scan, at, name.needing(Proof::Mixed));
        }
        [b'=', b'>', ..] | [b':' | b'?' | b'+', b'=', ..] | [b'<', b'-', ..] => {
            loose(scan, &span, at + 2, name)
        }
        [b'|', b'|', b'=', ..] | [b'?', b'?', b'=', ..] => loose(scan, &span, at + 3, name),
        // A fallback: `process.env.SECRET || "…"`.
        [b'|', b'|', ..] | [b'?', b'?' | b':', b' ', ..] | [b'o', b'r', b' ', b'"' | b'\'', ..] => {
            let at = scan.skip_blanks(at + 2);
            quoted_only(scan, at, name.needing(Proof::Mixed));
        }
        // A row of a table.
        [b'|', b' ', ..] if !scan.is_command => {
            loose(scan, &span, at + 1, name.needing(Proof::Mixed))
        }
        // A test runner's verdict.
        [b':', ..] if &scan.text[span.clone()] == b"PASS" => {}
        [b'=', ..] if is_tight && quoted_setting(scan, &span, name) => {}
        [b'=', ..] if is_tight => tight(scan, at + 1, name),
        [b'=', ..] => loose(scan, &span, at + 1, name),
        // An image's tag, or a part of an ARN.
        [b':', next, ..] if is_word(*next) && matches!(before, b':' | b'/') && !is_flag => {}
        [b':', next, ..] if is_tight && is_word(*next) => {
            tight(scan, at + 1, name.needing(Proof::Mixed))
        }
        [b':', ..] if before != b'/' => loose(scan, &span, at + 1, name),
        [b',', ..] if is_quoted => {
            let at = scan.skip(at + 1, |byte| byte.is_ascii_whitespace());
            if !quoted_only(scan, at, if is_flag { name } else { name.needing(Proof::Mixed) }) {
                paired_value(scan, &span, name);
            }
        }
        [b'\n', ..] if is_tight => drop(paired_value(scan, &span, name)),
        [b's', b' ', ..] if is_quoted => prose::after_name(scan, span, at + 2, name),
        [b'(', ..] if is_tight => drop(quoted_only(scan, at + 1, name.needing(Proof::Mixed))),
        [b'[', b']', ..] => declared(scan, at + 2, name),
        [b'-', ..] if is_flag => {}
        _ if is_flag && !is_tight && !is_quoted => flag_value(scan, &span, at, name),
        _ if paired_value(scan, &span, name) => {}
        // The path of a key in etcd or Consul.
        _ if before == b'/' && !is_tight && contains(scan.line_before(at), " put ") => {
            tight(scan, at, name.needing(Proof::Mixed))
        }
        _ if !is_tight && !b"$/=".contains(&before) => {
            declared(scan, at, name);
            prose::after_name(scan, span, at, name);
        }
        _ => {}
    }
}

/// A value whose name is a key of a JSON object.
pub fn whole_value(scan: &mut Scan, name: Name) {
    let is_json = matches!(scan.text, [b'{', .., b'}'] | [b'[', b'"' | b'{', ..]);
    let end = scan.text.trim_ascii_end().len();
    if name.kind == kinds::COOKIE && scan.text.contains(&b'=') {
        super::headers::cookie_values(scan, 0);
    } else if !is_json {
        claim(scan, 0..end, name);
    }
}

/// `NAME=value`, as in a shell, a URL or a connection string.
fn tight(scan: &mut Scan, at: usize, name: Name) {
    if scan.byte(at) == b'{' && !is_quote(scan.byte(at + 1)) {
        // ODBC's braces, or a JSX expression.
        let end = scan.skip(at + 1, |byte| byte > b' ' && byte != b'}');
        let value = &scan.text[at + 1..end];
        if scan.byte(end) == b'}' && looks::like_password(value) && !is_expression(value) {
            claim(scan, at + 1..end, name);
        }
        return;
    }
    let Some(value) = literal::read(scan, at).and_then(|it| past_scheme(scan, it, name)) else {
        return;
    };
    let (text, next) = (&scan.text[value.range.clone()], scan.byte(value.end));
    // A keyword argument: `connect(password=settings.db, port=…)`.
    let ends_argument = next == b')' || (next == b',' && scan.byte(value.end + 1) <= b' ');
    let is_code =
        next == b'(' || is_expression(text) || (ends_argument && !looks::like_password(text));
    if value.quoted || !is_code {
        claim(scan, value.range, name);
    }
}

/// `"PASSPHRASE=several plain words"`, where the quotes are round the name too.
fn quoted_setting(scan: &mut Scan, span: &Range<usize>, name: Name) -> bool {
    let quote = scan.before(span.start);
    if !is_quote(quote) || scan.text[span.clone()].iter().any(u8::is_ascii_lowercase) {
        return false;
    }
    let end = scan.skip(span.end + 1, |byte| byte.is_ascii_lowercase() || byte == b' ');
    scan.byte(end) == quote && end > span.end + 1 && claim(scan, span.end + 1..end, name)
}

/// `name: value` or `name = value`, where a bare word may as well be code or prose.
fn loose(scan: &mut Scan, span: &Range<usize>, at: usize, name: Name) {
    let at = scan.skip(at, |byte| byte == b'*');
    let at = scan.skip_blanks(at);
    match scan.rest(at) {
        [b'|' | b'>', b'\n' | b'\r' | b'-' | b'+', ..] => return block(scan, at, name),
        [b'\n' | b'\r', ..] => return next_line(scan, at, name),
        [b'[', next, ..] if is_quote(*next) || next.is_ascii_whitespace() => {
            return list(scan, at, name);
        }
        [b'&', ..] if scan.byte(span.end) == b':' => {
            // A YAML anchor, or a borrowed type.
            let end = scan.skip(at + 1, is_word);
            if is_blank(scan.byte(end)) && scan.byte(end + 1) != b'=' {
                return tight(scan, end + 1, name.needing(Proof::Mixed));
            }
        }
        [b'`', ..] if !scan.is_command => return tight(scan, at + 1, name),
        _ => {}
    }
    let Some(value) = literal::read(scan, at).and_then(|it| past_scheme(scan, it, name)) else {
        return declared(scan, at, name);
    };
    let text = &scan.text[value.range.clone()];
    if prose::user_and_password(scan, span, &value) {
        return;
    }
    if value.quoted || text.contains(&b' ') {
        // A plan's `"old" -> "new"`.
        if scan.has(value.end, " -> ") {
            quoted_only(scan, value.end + 4, name);
        }
        claim(scan, value.range, name);
    } else if scan.byte(value.end) == b'(' {
        // `Secret::new("…")`, but not `getenv("DB_PASSWORD_2")`.
        if let Some(inner) = literal::read(scan, value.end + 1).filter(|it| it.quoted)
            && !names::is_mentioned_in(&scan.text[inner.range.clone()])
        {
            let wraps = text == b"Some"
                || names::is_mentioned_in(text)
                || contains(text, "string")
                || contains(text, "byte");
            claim(
                scan,
                inner.range,
                name.needing(if wraps { Proof::Mixed } else { Proof::Random }),
            );
        }
    } else if is_expression(text)
        || b"<>".contains(&scan.byte(value.end)) && !scan.has(value.end, "</")
        || scan.has(value.end, " = ")
    {
        declared(scan, value.end, name);
    } else if looks::like_password(text) {
        let in_code = matches!(scan.byte(value.end), b',' | b';' | b')');
        let is_identifier = in_code && (text.contains(&b'_') || !looks::random(text));
        if !is_identifier || !scan.ends_line(value.end + 1) && name.kind == kinds::PASSWORD {
            claim(scan, value.range, name);
        }
    } else if name.proof == Proof::None && starts_setting(scan, span.start) {
        plain_words(scan, span, value, name);
    } else {
        declared(scan, value.end, name);
    }
}

/// A password of plain words is believed only where it fills a line of a config file.
fn plain_words(scan: &mut Scan, span: &Range<usize>, value: Literal, name: Name) {
    let (label, text) = (&scan.text[span.clone()], &scan.text[value.range.clone()]);
    if contains(label, "phrase") || contains(label, "mnemonic") {
        let end = scan.skip(value.end, |byte| byte.is_ascii_lowercase() || byte == b' ');
        if scan.ends_line(end) {
            let length = scan.text[value.range.start..end].trim_ascii_end().len();
            claim(scan, value.range.start..value.range.start + length, name);
        }
    } else if !scan.ends_line(value.end) {
        declared(scan, value.end, name);
    } else if text.iter().all(|it| {
        it.is_ascii_lowercase() || it.is_ascii_digit() || b"-!".contains(it) || !it.is_ascii()
    }) && !among(text, TYPES)
        && !label.starts_with(b"self.")
    {
        claim(scan, value.range, name);
    }
}

fn starts_setting(scan: &mut Scan, at: usize) -> bool {
    let margin = scan.skip_back(at, 96, |byte| b" \t-+#;\"'0123456789".contains(&byte));
    matches!(scan.before(margin), b'\n' | b':' | 0)
}

/// A member, an index, a path or a borrowed value: `config.db.password`, `env["X"]`, `&key`.
pub fn is_expression(text: &[u8]) -> bool {
    let in_code = |byte: &u8| is_word(*byte) || b".:[]&*?!@>$".contains(byte);
    let inner = &text[1.min(text.len())..];
    let has_operator = text.contains(&b'.')
        || inner.contains(&b'[')
        || contains(text, "::")
        || matches!(text, [b'&' | b'*' | b'!' | b'@' | b':' | b'?' | b'{' | b'[', ..]);
    let is_name = text.contains(&b'_') && names::is_mentioned_in(text);
    let is_marker = contains(text, "[redacted:");
    let ends_in_number = text.len() > 2 && text[text.len() - 2..].iter().all(u8::is_ascii_digit);
    (has_operator || is_name)
        && !is_marker
        && !(ends_in_number && text[0].is_ascii_alphabetic())
        && (text[0] == b'{' || text.iter().all(in_code))
        && !looks::has_random_part(text)
        && !(looks::random(text) && text.iter().filter(|it| it.is_ascii_digit()).count() > 2)
}

/// Moves on from `Bearer`, or any other scheme, to the credential after it.
fn past_scheme(scan: &mut Scan, value: Literal, name: Name) -> Option<Literal> {
    let word = &scan.text[value.range.clone()];
    let is_known = literal::is_scheme(word);
    let may_be_scheme = name.kind == kinds::AUTHORIZATION
        && word.len() < 20
        && word.first().is_some_and(u8::is_ascii_uppercase);
    if value.quoted || scan.byte(value.end) != b' ' || !(is_known || may_be_scheme) {
        return Some(value);
    }
    let credential = literal::bare(scan, value.end + 1)?;
    let text = &scan.text[credential.range.clone()];
    let has_fields = text.iter().rev().skip(2).any(|byte| *byte == b'=');
    let start = if is_known { value.range.start } else { credential.range.start };
    (looks::like_password(text) && !has_fields)
        .then_some(Literal { range: start..credential.range.end, ..credential })
}

fn quoted_only(scan: &mut Scan, at: usize, name: Name) -> bool {
    let value = literal::read(scan, at).filter(|value| value.quoted);
    value.is_some_and(|value| claim(scan, value.range, name))
}

/// The rest of a typed declaration: `string = "…"`, `'static str = "…"`.
fn declared(scan: &mut Scan, at: usize, name: Name) {
    let in_type = |byte: &&u8| is_word(**byte) || b" &'<>[]?|".contains(byte);
    let at = at + scan.rest(at).iter().take(20).take_while(in_type).count();
    if scan.has(at, "= ") && is_blank(scan.before(at)) {
        quoted_only(scan, at + 2, name.needing(Proof::Mixed));
    }
}

/// `--password VALUE`. In help text and prose the next word is not a value.
fn flag_value(scan: &mut Scan, flag: &Range<usize>, at: usize, name: Name) {
    let Some(value) = literal::read(scan, at) else { return };
    let text = &scan.text[value.range.clone()];
    // `--secret` often takes the name of one, or Docker's `id=…,src=…`.
    if text.starts_with(b"id=") || prose::user_and_password(scan, flag, &value) {
        return;
    }
    // To these, the flag means "ask me", and the next word is the database.
    let mut earlier = scan.line_before(at).split(|byte| !is_word(*byte));
    let only_asks =
        earlier.any(|word| among(word, "psql pg_dump pg_restore mysql mysqldump mariadb"));
    let is_word_value = scan.is_command
        && !only_asks
        && !text.iter().all(u8::is_ascii_uppercase)
        && !among(text, "flag option to and or is from");
    claim(
        scan,
        value.range,
        if value.quoted || is_word_value { name } else { name.needing(Proof::Mixed) },
    );
}

/// The word for "password" in another language.
pub fn translated_name(scan: &mut Scan, start: usize, end: usize) {
    let (name, span) = (Name::PASSWORD.needing(Proof::Mixed), start..end);
    if scan.has(end, "：") {
        loose(scan, &span, end + "：".len(), name);
    } else if !scan.byte(end).is_ascii_alphabetic() {
        after_name(scan, span, name);
    }
}

#[cfg(test)]
mod tests {
    use crate::capture::{Capture, Policy};

    fn is_redacted(template: &str) -> bool {
        let secret = ["q7Lw", "x2Zp", "94Rt", "Hv3k"].concat();
        !Capture::new(&Policy::default()).text(&template.replace("{}", &secret)).contains(&secret)
    }

    #[test]
    fn a_name_is_found_whatever_stands_round_it() {
        for template in [
            "db.password.prod={}",
            r"first\npassword={}",
            "\x1b[1mpassword={}",
            r#"env["PASSWORD"] = "{}""#,
            "<db:password>{}</db:password>",
            "login --password {}",
        ] {
            assert!(is_redacted(template), "{template}");
        }
    }

    #[test]
    fn a_name_that_is_given_no_value_claims_nothing() {
        for template in ["check(password) {}", "password.length {}", "use password; {}"] {
            assert!(!is_redacted(template), "{template}");
        }
    }
}
