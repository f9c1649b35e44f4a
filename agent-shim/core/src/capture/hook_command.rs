//! A hook's command comes from a file of settings, so it gets the inventory's stricter pass wherever
//! else it is reported: in its runs, in a transcript, and in the words of a refusal.

use crate::redact::strict;
use crate::{hook_name, launcher};

/// What may leave of a redacted command, if not all of it. The hook's name, which the collector
/// reads from it, stays the same.
pub fn masked(command: &str) -> Option<String> {
    let masked = Some(without_secrets(command)).filter(|masked| masked != command)?;

    let name = hook_name::from_transcript(command);
    if hook_name::from_transcript(&masked) == name {
        return Some(masked);
    }
    let only_name = match hook_name::is_prose(command) {
        true => name,
        false => shlex::try_quote(&format!("./{name}")).ok()?.into_owned(),
    };
    Some(only_name).filter(|only_name| only_name != command)
}

/// Of a wrapped hook, the words after `--` are its own. The launcher before them is Hooktrail's.
fn without_secrets(command: &str) -> String {
    let after_shim = command.find("hooktrail-shim").map(|at| &command[at..]);
    let Some((_, own)) = after_shim.and_then(|rest| rest.split_once(" -- ")) else {
        return strict::mask_command(command);
    };

    let wrapper = &command[..command.len() - own.len()];
    match launcher::strip(command) {
        Some(_) => wrapper.to_owned() + &in_wrapped(own),
        None => strict::mask_command(wrapper) + &in_wrapped(own),
    }
}

/// A whole command line stands there as one quoted word.
fn in_wrapped(own: &str) -> String {
    let words = shlex::split(own).unwrap_or_default();
    let [line] = words.as_slice() else { return strict::mask_command(own) };

    match strict::mask_command(line) {
        masked if masked == *line => own.to_owned(),
        masked => shlex::try_quote(&masked).unwrap_or_default().into_owned(),
    }
}
