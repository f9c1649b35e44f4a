//! Passwords that no option or variable points at. They are known by their place after a host and
//! a user, or by their look where no program or package is due.

use std::net::Ipv4Addr;

use super::{MASK, is_version};
use crate::hook_name::is_launcher;
use crate::redact::looks;
use crate::redact::scan::among;

/// A program or a package follows them, as it follows a launcher.
const STARTERS: &str = "if then do sudo timeout time nice xargs which command dlx";
/// Other endings are as likely those of a file or a module.
const HOST_ENDINGS: &str = "com net org io dev app ai co cloud edu gov eu uk de fr nl ch ca au jp \
    internal local lan corp example";
const USER_OPTIONS: &[&str] = &["-u", "-U", "--user", "--username"];
const PASSWORD_OPTIONS: &[&str] = &["-p", "-P"];

/// What the next operand of a command is likely to be.
#[derive(Clone, Copy, PartialEq)]
enum Due {
    Program,
    Anything,
    User,
    /// A database may come before it, so this lasts until the next option.
    Password,
}

pub(super) fn mask(text: &str) -> String {
    let names_user = text.split_whitespace().any(|word| USER_OPTIONS.contains(&word));
    let (mut plain, mut due, mut previous) = (String::new(), Due::Program, "");

    for piece in text.split_inclusive(char::is_whitespace) {
        // A command goes on after a backslash at the end of a line.
        if piece.trim() == "\\" {
            plain += piece;
            continue;
        }

        let word = piece.trim().trim_end_matches([')', '"', '\'', ';', ',']);
        let word = word.trim_end_matches(":*").trim_start_matches(['"', '\'']);

        let is_announced = names_user && PASSWORD_OPTIONS.contains(&previous);
        let secret = login_in(word).or_else(|| {
            let here = if is_announced { Due::Password } else { due };
            is_password(word, here).then_some(word)
        });
        plain += &match secret {
            Some(secret) => piece.replacen(secret, &MASK.to_string(), 1),
            None => piece.to_owned(),
        };

        let is_last = piece.ends_with('\n') || piece.trim_end().ends_with([';', ',', '|', '&']);
        due = if is_last { Due::Program } else { due.after(word) };
        previous = word;
    }
    plain
}

impl Due {
    fn after(self, word: &str) -> Self {
        let name = word.rsplit(['/', '(']).next().unwrap_or(word);
        let is_setting = word.starts_with(['-', '<']) || word.contains(['=', '>']);
        match self {
            _ if is_port(word) => self,
            Self::Program if is_setting => self,
            _ if is_setting => Self::Anything,
            _ if word.starts_with("git+") => self,
            _ if is_host(word) || word.contains("://") => Self::User,
            Self::User | Self::Password => Self::Password,
            _ if is_launcher(name) || among(name.as_bytes(), STARTERS) => Self::Program,
            _ => Self::Anything,
        }
    }
}

fn is_password(word: &str, due: Due) -> bool {
    let is_other = word.starts_with(['-', '/', '~', '.', '$', '(', '[', '<', '>', '|', '&'])
        || ["://", "=[", "2>"].iter().any(|part| word.contains(part))
        || is_port(word)
        || is_host(word);
    if is_other {
        return false;
    }

    let is_code = word.contains(|character| "/\\(){}[]<>|=,~\"'".contains(character));
    match due {
        Due::Program => false,
        Due::Password => true,
        Due::User if word.contains(':') => true,
        Due::User | Due::Anything => !is_code && word.split(':').any(like_password),
    }
}

/// Packages, regions and branches have digits too, and are in lower case with breaks.
fn like_password(word: &str) -> bool {
    let in_name = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-' | b'_' | b'@');
    let is_name = word.bytes().all(in_name) && word.contains(['.', '-', '_'])
        || word.rsplit_once('@').is_some_and(|(name, version)| is_version(name, version));
    !is_name && looks::like_password(word.as_bytes())
}

/// As in `ana:word@host` and `ana/word@host:1521`, which have no scheme to be found by.
fn login_in(word: &str) -> Option<&str> {
    let (before, after) = word.rsplit_once('@').filter(|_| !word.contains("://"))?;
    let login = before.split_once(['=', '(']).map_or(before, |(_, value)| value);
    let place = after.split('/').next().unwrap_or_default();

    let is_package = login.ends_with([':', '/', '\\']) || is_version(login, after);
    let is_login = match login.contains(':') {
        true => is_host(place) || !is_package,
        false => is_host(place) && login.contains('/') && !login.starts_with(['/', '~', '.', '$']),
    };
    is_login.then_some(login)
}

/// Also a pair of them, and an empty word.
fn is_port(word: &str) -> bool {
    word.split(':').all(|part| part.len() <= 5 && part.bytes().all(|byte| byte.is_ascii_digit()))
}

/// With or without a port.
pub(super) fn is_host(word: &str) -> bool {
    let (name, port) = word.split_once(':').unwrap_or((word, ""));
    let has_ending =
        name.rsplit_once('.').is_some_and(|(_, ending)| among(ending.as_bytes(), HOST_ENDINGS));
    // The tag of an image is mostly a shorter number.
    let has_port = port.len() >= 4;

    is_port(port)
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))
        && (has_ending || has_port || name == "localhost" || name.parse::<Ipv4Addr>().is_ok())
}
