//! How PowerShell and cmd are started, and what their own launchers start.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::wrappers::Inner;
use super::{Command, Gap, Shell};
use crate::programs::{Arguments, Grammar, Role};

const OPTIONS_WITH_VALUE: &[&str] = &[
    "executionpolicy",
    "ep",
    "windowstyle",
    "workingdirectory",
    "outputformat",
    "inputformat",
    "version",
];

pub(super) fn started_by_powershell(command: &Command) -> Option<Inner> {
    let script = |text| Some(Inner::Script(Shell::PowerShell, text));
    let typed = || script(command.input.as_deref()?.to_owned());

    let mut words = command.arguments.as_slice();
    while let [word, rest @ ..] = words {
        let name = word.trim_start_matches(['-', '/']).to_lowercase();
        let is = |option: &str| !name.is_empty() && option.starts_with(&name);

        if name.ends_with(".ps1") {
            return None;
        } else if !word.starts_with(['-', '/']) {
            return script(words.join(" "));
        } else if is("command") {
            return if rest == ["-"] { typed() } else { script(rest.join(" ")) };
        } else if is("encodedcommand") || name == "ec" {
            return decoded(rest.first()?).map_or(Some(Inner::Unread(Gap::Undecodable)), script);
        } else if is("file") {
            return None;
        }
        let has_value = OPTIONS_WITH_VALUE.iter().any(|option| is(option));
        words = rest.get(usize::from(has_value)..)?;
    }
    typed()
}

pub(super) fn started_by_cmd(command: &Command) -> Option<Inner> {
    // Git Bash needs the slash doubled.
    let is_option =
        |word: &String| ["/c", "/k", "//c"].iter().any(|name| name.eq_ignore_ascii_case(word));
    let text = match &command.arguments[command.arguments.iter().position(is_option)? + 1..] {
        [whole] => whole.clone(),
        words => words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" "),
    };
    Some(Inner::Script(Shell::Cmd, text))
}

/// For `Invoke-Expression` and `Start-Process`.
pub(super) fn started_by_cmdlet(grammar: &'static Grammar, command: &Command) -> Option<Inner> {
    let arguments = Arguments::read(grammar, &command.arguments);
    if grammar.name == "start-process" {
        let program = arguments.first(Role::Url).filter(|program| !program.contains("://"))?;
        let words = Vec::from_iter(arguments.all(Role::Pattern)).join(" ");
        return Some(Inner::Script(Shell::Cmd, format!("{} {words}", quoted(program))));
    }

    Some(match arguments.first(Role::Pattern).or(command.input.as_deref()) {
        Some(text) if !text.starts_with('$') || text.contains('=') && !text.starts_with("$(") => {
            Inner::Evaluated(text.to_owned())
        }
        _ => Inner::Unread(Gap::UnknownScript),
    })
}

pub(super) fn quoted(word: &str) -> Cow<'_, str> {
    if word.is_empty() || word.contains(char::is_whitespace) {
        format!("\"{word}\"").into()
    } else {
        word.into()
    }
}

/// The text that Base64 holds, in UTF-8 or in the UTF-16 that PowerShell uses.
pub(super) fn decoded(base64: &str) -> Option<String> {
    let digits: String = base64.split_whitespace().collect();
    let bytes = STANDARD_NO_PAD.decode(digits.trim_end_matches('=')).ok()?;
    if !bytes.contains(&0) {
        return String::from_utf8(bytes).ok();
    }
    let units = bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair));
    char::decode_utf16(units).collect::<Result<_, _>>().ok()
}
