//! A secret's name with only spaces or a few words before its value: sentences, `.netrc`,
//! Dockerfiles, SQL, and commands such as `aws configure set`.

use std::ops::Range;

use crate::redact::literal::{self, Literal, claim};
use crate::redact::names::{self, Name, Proof};
use crate::redact::scan::{Scan, among, contains, is_blank, is_word};
use crate::redact::shape::{self, Shape};
use crate::redact::{kinds, looks};

/// How far a sentence may run between the name and its value.
const MAX_WORDS: usize = 10;
/// Words that say that the value comes next.
const LINKS: &str = "is was to be now are --body -b --value ist est es lautet";
/// Words that say whose secret it is, before the value comes.
const OPENINGS: &str =
    "for of on in at here below has should will must set changed reset i we you that";

pub const SIGN_INS: &str = "log in |login |sign in |ssh in |log into |logged in |creds ";

/// "Log in as USER with VALUE", "sign in with USER / VALUE".
pub fn sign_in(scan: &mut Scan, start: usize, mut at: usize) {
    if scan.is_command || !scan.starts_word(start) {
        return;
    }
    let (mut has_user, mut is_due) = (false, false);
    for _ in 0..MAX_WORDS {
        let Some(value) = literal::read(scan, at) else { return };
        let word = &scan.text[value.range.clone()];
        if is_due
            && !word.contains(&b'@')
            && word.len() >= 8
            && stated(scan, &value, Name::PASSWORD, false)
        {
            return;
        }
        has_user |= word == b"as";
        is_due = word == b"/" || has_user && among(word, "with using");
        if scan.byte(value.end) != b' ' {
            return;
        }
        at = value.end + 1;
    }
}

/// "API key" means what `api_key` does.
pub fn with_word_before(scan: &mut Scan, span: Range<usize>, name: Name) -> Option<Name> {
    if name.proof < Proof::Mixed
        || scan.before(span.start) != b' '
        || span.len() > 6 && !scan.has(span.start, "community")
    {
        return Some(name);
    }
    let start = scan.skip_back(span.start - 1, 16, |byte| byte.is_ascii_alphabetic());
    if among(&scan.text[start..span.start - 1], "use is has no") {
        return Some(name);
    }
    let both = names::classify(&scan.text[start..span.end])?;
    let is_owned = both.proof <= Proof::Mixed && (name.kind == kinds::KEY || span.len() > 6);
    Some(if is_owned { both.needing(Proof::Mixed) } else { name })
}

/// Reads on from `at` through a phrase such as "for the staging server is".
pub fn after_name(scan: &mut Scan, span: Range<usize>, mut at: usize, name: Name) {
    // These are everyday words too.
    let is_vague = among(&scan.text[span.clone()], "pass pin salt auth sig");
    let mut is_linked = false;
    for index in 0..MAX_WORDS {
        let in_ticks = scan.byte(at) == b'`';
        let start = scan.skip(at + usize::from(in_ticks), |byte| byte == b'*');
        let dash = scan.skip(start, |byte| b"-.(=>\xe2\x80\x93\x94\x86\x92".contains(&byte));
        if dash > start && is_blank(scan.byte(dash)) {
            (at, is_linked) = (scan.skip_blanks(dash), true);
            continue;
        }
        let start = start + usize::from(scan.byte(start) == b'(');
        let Some(mut value) = literal::read(scan, start) else { return };
        if !value.quoted {
            value.range.end = scan
                .skip_back(value.end, 2.min(value.range.len() - 1), |byte| b"*?".contains(&byte));
        }
        let text = &scan.text[value.range.clone()];
        if index == 0
            && name.proof == Proof::None
            && is_directive(scan, &span, &value)
            && claim(scan, value.range.clone(), name)
        {
            return;
        }
        // In a command, what backticks hold is run.
        let may_run = in_ticks && scan.is_command && !looks::has_random_part(text);
        let is_due = is_linked
            || index == 0
                && (!is_vague
                    || scan.is_command
                    || text.len() >= 16
                    || text.len() >= 8
                        && text[text.len() - 2..].iter().all(u8::is_ascii_digit)
                        && !text.contains(&b','));
        if is_due
            && !may_run
            && (user_and_password(scan, &span, &value) || stated(scan, &value, name, is_linked))
        {
            return;
        }
        // Further off, only a value that can hardly be anything else.
        let is_token = text.len() >= 32 && text.iter().all(u8::is_ascii_alphanumeric);
        if is_token
            && !is_vague
            && claim(scan, value.range.clone(), name.needing(Proof::Unmistakable))
        {
            return;
        }
        let end = scan.skip(value.end, |byte| byte > b' ');
        if scan.before(end) == b':' && b"\r\n".contains(&scan.byte(end)) {
            return super::structures::next_line(scan, end, name);
        }
        is_linked = scan.before(end) == b':' || among(text, LINKS) || text == b"as" && index == 0;
        let goes_on = is_linked
            || scan.byte(value.end) == b')'
            || index > 0
            || text.starts_with(b"-")
            || among(text, OPENINGS);
        let ends_phrase = b".,;".contains(&scan.before(end)) || !is_blank(scan.byte(end));
        if !goes_on || ends_phrase || name.proof > Proof::Mixed && !is_linked {
            return;
        }
        at = scan.skip_blanks(end);
    }
}

/// Claims the word at which a phrase has arrived, unless it is just its next word.
fn stated(scan: &mut Scan, value: &Literal, name: Name, is_linked: bool) -> bool {
    let text = &scan.text[value.range.clone()];
    let is_letters = text.iter().all(|byte| byte.is_ascii_alphabetic() || b"-./".contains(byte));
    let is_word = is_letters
        && (text.len() < 8 || text.len() < 16 && !text.iter().all(u8::is_ascii_alphabetic));
    let is_code = text.starts_with(b"-") && text.len() < 32
        || text.contains(&b'/') && !looks::random(text)
        || b"(<".contains(&scan.byte(value.end))
        || text.iter().rev().skip(2).any(|byte| b"=[:".contains(byte))
        || text.contains(&b'_') && !looks::random(text);
    let is_said = is_linked
        && name.kind == kinds::KEY
        && name.proof == Proof::Unmistakable
        && !text.contains(&b'-');
    let name = if is_said { Name { proof: Proof::Random, ..name } } else { name };
    let proof = match name.kind {
        kinds::PASSWORD if value.quoted && is_linked => Proof::None,
        kinds::PASSWORD => Proof::Mixed,
        kinds::SECRET if shape::of(text) >= Shape::Plausible && !scan.is_command => Proof::Mixed,
        _ if is_linked && text.len() >= 12 => Proof::Mixed,
        _ => Proof::Random,
    };
    (value.quoted || !is_word && !is_code) && claim(scan, value.range.clone(), name.needing(proof))
}

/// `credentials: admin / PASSWORD`, `creds admin:PASSWORD`
pub fn user_and_password(scan: &mut Scan, span: &Range<usize>, user: &Literal) -> bool {
    if !among(names::last_word(&scan.text[span.clone()]), "credentials creds auth") {
        return false;
    }
    let colon = scan.text[user.range.clone()].iter().position(|byte| *byte == b':');
    let password = match colon.map(|at| user.range.start + at + 1) {
        Some(at) => Some(at..user.range.end).filter(|_| !b"/:".contains(&scan.byte(at))),
        None if scan.has(user.end, " / ") => literal::read(scan, user.end + 3).map(|it| it.range),
        None => None,
    };
    password.is_some_and(|range| claim(scan, range, Name::PASSWORD.needing(Proof::Mixed)))
}

/// Where the word after the name can only be its value.
fn is_directive(scan: &mut Scan, span: &Range<usize>, value: &Literal) -> bool {
    let label = &scan.text[span.clone()];
    let word_end = scan.skip_back(span.start, 8, is_blank);
    let word = &scan.text[scan.skip_back(word_end, 16, is_word)..word_end];
    if value.quoted {
        return label == b"PASSWORD"
            || word.is_empty()
            || among(word, "with encrypted login define env set setx");
    }
    let is_setting = word.is_empty() && label.len() > "password".len() && !label.contains(&b'.');
    let in_netrc = label == b"password" && {
        let before = &scan.text[scan.skip_back(span.start, 96, |_| true)..span.start];
        contains(before, "machine ") && contains(before, "login ")
    };
    let is_lone = word.is_empty() && looks::random(&scan.text[value.range.clone()]);
    in_netrc
        || ((is_setting || is_lone || word == b"ENV" || among(word, "setenv setx"))
            && scan.ends_line(value.end))
}

/// "Use VALUE as the API key."
pub fn value_first(scan: &mut Scan, link: usize, after: usize) {
    let end = scan.skip_back(link, 1, |byte| b"`'\"".contains(&byte));
    let start = scan.skip_back(end, 256, |byte| byte > b' ' && !b"`'\"()".contains(&byte));
    let value = &scan.text[start..end];
    let is_loose = scan.has(link, " for ") && shape::of(value) < Shape::Plausible;
    if scan.is_command || is_loose || value.len() < 8 || !looks::like_password(value) {
        return;
    }
    let after = if scan.before(after) == b' ' { after } else { link + " as ".len() };
    let mut at = after;
    for _ in 0..3 {
        at = scan.skip(at, is_word);
        if let Some(name) =
            names::classify(&scan.text[after..at]).filter(|it| it.proof <= Proof::Mixed)
        {
            claim(
                scan,
                start..end,
                name.needing(if name.kind == kinds::PASSWORD {
                    Proof::Mixed
                } else {
                    Proof::Random
                }),
            );
            return;
        }
        at += usize::from(scan.byte(at) == b' ');
    }
}
