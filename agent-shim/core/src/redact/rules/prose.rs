//! A secret's name with only spaces or a few words before its value: sentences, `.netrc`,
//! Dockerfiles, SQL, and commands such as `aws configure set`.

use std::ops::Range;

use crate::redact::literal::{self, claim};
use crate::redact::names::{self, Name, Proof};
use crate::redact::scan::{Scan, among, contains, is_blank, is_word};
use crate::redact::{kinds, looks};

/// How far a sentence may run between the name and its value.
const MAX_WORDS: usize = 7;
/// Words that say that the value comes next.
const LINKS: &str = "is was to be now as are = : -> --body -b --value ist est es";

/// "API key" means what `api_key` does.
pub fn with_word_before(scan: &mut Scan, span: Range<usize>, name: Name) -> Option<Name> {
    if name.proof < Proof::Mixed || scan.before(span.start) != b' ' || span.len() > 6 {
        return Some(name);
    }
    let start = scan.skip_back(span.start - 1, 16, |byte| byte.is_ascii_alphabetic());
    if among(&scan.text[start..span.start - 1], "use is has no") {
        return Some(name);
    }
    let both = names::classify(&scan.text[start..span.end])?;
    let is_owned = both.proof <= Proof::Mixed && name.kind == kinds::KEY;
    Some(if is_owned { both.needing(Proof::Mixed) } else { name })
}

pub fn after_name(scan: &mut Scan, span: Range<usize>, mut at: usize, name: Name) {
    let mut is_linked = false;
    for index in 0..MAX_WORDS {
        let in_ticks = scan.byte(at) == b'`';
        let start = at + usize::from(in_ticks);
        let Some(value) = literal::read(scan, start) else { return };
        let text = &scan.text[value.range.clone()];
        let is_plain = !value.quoted && text.len() < 8 && text.iter().all(u8::is_ascii_alphabetic);
        let is_set_apart = value.quoted || (in_ticks && scan.byte(value.end) == b'`');
        let is_directive =
            index == 0 && name.proof == Proof::None && is_directive(scan, &span, &value);
        if is_directive && claim(scan, value.range.clone(), name) {
            return;
        }
        if !is_plain && (index == 0 || is_linked) && !matches!(scan.byte(value.end), b'(' | b'<') {
            let is_assignment = text.iter().rev().skip(2).any(|byte| b"=[:".contains(byte));
            let proof = match name.kind {
                kinds::PASSWORD if value.quoted && is_linked => Proof::None,
                kinds::PASSWORD => Proof::Mixed,
                _ if is_linked && name.proof <= Proof::Mixed && text.len() >= 12 => Proof::Mixed,
                _ => Proof::Random,
            };
            // In a command, what backticks hold is run.
            let may_run = in_ticks && scan.is_command && !looks::has_random_part(text);
            let is_code =
                !value.quoted && (is_assignment || text.contains(&b'_') && !looks::random(text));
            let is_word =
                text.iter().all(|byte| byte.is_ascii_alphabetic() || b"-./".contains(byte))
                    && text.len() < 16
                    && !is_linked;
            let range = value.range.start
                ..value.range.end - usize::from(!is_set_apart && text.ends_with(b"?"));
            if !may_run
                && !is_code
                && (!is_word || value.quoted)
                && claim(scan, range, name.needing(proof))
            {
                return;
            }
        }
        let end = value.end + usize::from(in_ticks);
        let has_colon = scan.byte(end) == b':';
        is_linked = has_colon || among(text, LINKS);
        at = end + usize::from(has_colon);
        if !is_blank(scan.byte(at)) || name.proof > Proof::Mixed && !is_linked {
            return;
        }
        at = scan.skip_blanks(at);
    }
}

/// Where the word after the name can only be its value.
fn is_directive(scan: &mut Scan, span: &Range<usize>, value: &literal::Literal) -> bool {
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
