//! Splits a hook's command into words, as far as naming it needs.

use super::script::base_name;
use super::short_digest;

/// A folder's name is taken to have at most so many spaces.
const MAX_SPACES: usize = 3;

/// What follows a script without making it another hook.
const IDLE_WORDS: &[&str] = &["", "||", "true", ":", "exit", "0", "fi", "}", "/dev/null", "$@"];

pub fn words(command: &str) -> Vec<String> {
    let is_windows = command.contains(":\\") && !command.contains('/');
    let command = if is_windows { &command.replace('\\', "/") } else { command };
    let words = shlex::split(command)
        .unwrap_or_else(|| command.split_whitespace().map(str::to_owned).collect());

    // A transcript quotes nothing of a hook in exec form, so a path may have come apart.
    let mut joined: Vec<String> = Vec::new();
    let mut rest = words.as_slice();
    while let [word, after @ ..] = rest {
        let (mut path, mut after) = (word.clone(), after);
        while let Some(count) = rest_of_path(&path, after) {
            path = format!("{path} {}", after[..count].join(" "));
            after = &after[count..];
        }
        joined.push(path);
        rest = after;
    }
    joined
}

/// How many of the words `after` a path go on with it, if it ends in the middle of a folder's name.
fn rest_of_path(path: &str, after: &[String]) -> Option<usize> {
    let is_absolute = path.starts_with('/') || path.get(1..3) == Some(":/");
    let (folder, name) = path.rsplit_once('/').filter(|_| is_absolute)?;
    let is_program = name.contains(['.', ';']) || folder.ends_with("bin") || super::is_shim(name);
    if is_program || super::is_launcher(name) {
        return None;
    }

    let plain = after
        .iter()
        .take(MAX_SPACES)
        .take_while(|word| word.starts_with(|first: char| first.is_alphanumeric() || first == '('));
    plain.into_iter().position(|word| word.contains('/')).map(|place| place + 1)
}

/// Puts a digest in the place of each `$(…)` and each pair of backticks, so that it is one word.
pub fn without_substitutions(command: &str) -> String {
    let (mut plain, mut rest) = (String::new(), command);
    while let Some(start) = [rest.find("$("), rest.find('`')].into_iter().flatten().min() {
        let Some(length) = substitution_bytes(&rest[start..]) else { break };
        plain += &format!("{}${}", &rest[..start], short_digest(&rest[start..start + length]));
        rest = &rest[start + length..];
    }
    plain + rest
}

fn substitution_bytes(text: &str) -> Option<usize> {
    if let Some(inside) = text.strip_prefix('`') {
        return inside.find('`').map(|end| end + 2);
    }

    let mut depth = 0;
    let closes = |byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        byte == b')' && depth == 0
    };
    text.bytes().position(closes).map(|end| end + 1)
}

/// Without redirections, and without the folders of paths, which differ from home to home.
pub fn telling_arguments(arguments: &[String]) -> Vec<String> {
    let words = arguments.iter().map(|word| word.trim_end_matches(';'));
    let is_redirection = |word: &str| word.trim_start_matches(['1', '2', '&']).starts_with('>');
    let is_idle = |word: &&str| IDLE_WORDS.contains(word) || is_redirection(word);
    let is_rooted = |word: &str| word.starts_with(['/', '~', '$']);

    let telling = words.filter(|word| !is_idle(word));
    telling.map(|word| if is_rooted(word) { base_name(word) } else { word }.to_owned()).collect()
}
