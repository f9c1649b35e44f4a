//! What a call's command or file says of its output: that secrets are likely, or that it is remote.

use super::files::{Touched, words};
use crate::redact::names::{self, Proof};
use crate::redact::{Hint, PLAIN_TOOLS};

/// The start of a command that says what it is for.
const COMMAND_BYTES: usize = 1024;
const REQUESTS: &str = "keys secrets credentials --with-decryption genkey genpsk keygen pwgen \
    key:generate rand";
const SECRET_FILES: &str =
    "secret secrets passwd password passwords credentials creds users htusers";
const CONFIG_EXTENSIONS: &str = "conf cfg cnf ini properties acl rsc";
const FETCHERS: &str = "curl curl.exe wget http https xh lynx w3m gh glab iwr irm \
    Invoke-WebRequest Invoke-RestMethod";

fn is_in(list: &str, word: &[u8]) -> bool {
    list.split(' ').any(|it| it.as_bytes().eq_ignore_ascii_case(word))
}

/// `echo $DB_PASSWORD`, `gh auth token`, `terraform output db_password`
pub fn asks_for_secret(command: &str) -> bool {
    let command = &command[..command.floor_char_boundary(COMMAND_BYTES)];
    let is_secret = |word: &str| {
        let is_named = word.contains("-password")
            || names::classify(word.as_bytes()).is_some_and(|it| it.proof <= Proof::Mixed);
        // A flag or a variable that is set hands a secret over.
        is_named
            && !word.starts_with('-')
            && !word.contains('[')
            && !command.contains(&format!("{word}="))
    };
    let mut words = words(command).take(32).peekable();
    let is_plain = words.peek().is_some_and(|it| *it != "cat" && is_in(PLAIN_TOOLS, it.as_bytes()));
    !is_plain && words.any(|word| is_in(REQUESTS, word.as_bytes()) || is_secret(word))
}

pub fn fetches(command: &str) -> bool {
    let command = &command[..command.floor_char_boundary(COMMAND_BYTES)];
    let mut programs = words(command).filter_map(|word| word.rsplit('/').next());
    command.contains("://") || programs.any(|program| is_in(FETCHERS, program.as_bytes()))
}

pub fn of_files(touched: &Touched, has_output: bool) -> Option<Hint> {
    let printed = |hint: &Hint| has_output && touched.prints(|path| of_path(path) == Some(*hint));
    let named = touched.named.iter().find_map(|path| of_path(path));
    named.or_else(|| [Hint::SecretsFile, Hint::ConfigFile].into_iter().find(printed))
}

fn of_path(path: &str) -> Option<Hint> {
    let name = path.rsplit(['/', '\\']).next().filter(|it| it.len() <= 128)?;
    let extension = name.rsplit_once('.').filter(|it| !it.0.is_empty()).map_or("", |it| it.1);
    let is_config = is_in(CONFIG_EXTENSIONS, extension.as_bytes())
        || name.starts_with('.') && name.ends_with("rc")
        || path.starts_with("/etc/");
    // A bare word of a command may as well be a pattern.
    let is_list =
        (is_config || matches!(extension, "" | "txt" | "secrets")) && path.contains(['.', '/']);
    if is_list && names::words(name.as_bytes()).any(|word| is_in(SECRET_FILES, word)) {
        Some(Hint::SecretsFile)
    } else {
        is_config.then_some(Hint::ConfigFile)
    }
}
