//! A hook's command comes from a file of settings, and what the inventory hides of it must not leave
//! in its runs, in a transcript, or in the words of a refusal.
//!
//! The collector reads the hook's name from the command, and a masked one would give another name.
//! So the name stands in for the whole of it.

use crate::redact::strict;
use crate::{hook_name, launcher};

/// What leaves in the place of a redacted command, if that may still hold a secret.
pub fn stand_in(command: &str) -> Option<String> {
    let line = hook_name::with_line_breaks(command);
    if !may_hold_secret(&line) {
        return None;
    }

    let name = hook_name::from_transcript(command);
    let stand_in = match hook_name::is_prose(&line) {
        true => name,
        false if name.contains(' ') => format!("'./{name}'"),
        false => format!("./{name}"),
    };
    Some(stand_in).filter(|stand_in| stand_in != command)
}

/// Of a wrapped hook, the words after `--` are its own, and a whole line is quoted there as one.
fn may_hold_secret(command: &str) -> bool {
    let unlaunched = launcher::strip(command).unwrap_or(command);
    let wrapped =
        unlaunched.split_once(" -- ").filter(|(start, _)| start.contains("hooktrail-shim"));
    let Some((wrapper, own)) = wrapped else { return strict::may_hold_secret(command) };

    let words = shlex::split(own).unwrap_or_default();
    let own = if let [line] = words.as_slice() { line } else { own };
    let is_by_hand = unlaunched == command;
    strict::may_hold_secret(own) || is_by_hand && strict::may_hold_secret(wrapper)
}
