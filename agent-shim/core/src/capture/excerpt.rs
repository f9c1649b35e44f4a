//! Redacts a string and cuts it to a cap, keeping its head and tail.
//!
//! Secrets are found before anything is cut, so a cut never leaves half of one. Of a long string
//! the two ends are searched, each with a margin wider than any private key, and the rest only for
//! fingerprints. The result is a fixed point: a second pass changes nothing.

use std::borrow::Cow;
use std::ops::Range;

use super::budget::Budget;
use super::patch;
use super::survey::Survey;
use crate::redact::marker::{self, Marker, Why};
use crate::redact::{Reading, Redactor, Secret, Tally, media};

pub const MARGIN: usize = 32 << 10;
/// No cap is lower, so that a marker alone always fits.
pub const MIN_CAP: usize = 96;
/// Room for a cut marker and the line ends round it.
const MARKER_ROOM: usize = 32;
/// In a command that is too long, this much white space in a row is padding.
const PADDING: usize = 256;
/// Replacing or cutting can bring a name and a value together, so the result is searched again.
const MAX_ROUNDS: usize = 8;

pub struct Excerpt<'a> {
    pub redactor: &'a Redactor,
    pub budget: &'a Budget,
    pub reading: Reading,
    /// For the text itself.
    pub cap: usize,
    /// For the text as JSON, where one byte can become six.
    pub room: usize,
}

impl Excerpt<'_> {
    pub fn of(&self, text: String, tally: &mut Tally) -> String {
        let room = self.room.max(MIN_CAP);
        let mut cap = self.cap.max(MIN_CAP).min(room);
        loop {
            let mut found = Tally::default();
            let mut result = Cow::Borrowed(text.as_str());
            for _ in 0..MAX_ROUNDS {
                let Some(next) = self.round(&result, cap, &mut found) else { break };
                result = Cow::Owned(next);
            }
            if cap > MIN_CAP && result.len() * 6 > room && json_size(&result) > room {
                cap = (cap.min(result.len()) / 2).max(MIN_CAP);
                continue;
            }
            tally.merge(found);
            if text.len() > cap + 2 * MARGIN {
                Survey { redactor: self.redactor, budget: self.budget, tally }
                    .text(&text, self.reading);
            }
            return if let Cow::Owned(changed) = result { changed } else { text };
        }
    }

    /// `None` if there is nothing to change.
    fn round(&self, text: &str, cap: usize, tally: &mut Tally) -> Option<String> {
        if text.len() > cap
            && self.reading == Reading::Command
            && let Some(shorter) = without_padding(text)
        {
            tally.gap.cut = true;
            return Some(shorter);
        }
        let secrets = self.secrets_near_ends(text, cap);
        let growth: usize = secrets.iter().map(|secret| secret.marker.len()).sum();
        let hidden: usize = secrets.iter().map(|secret| secret.range.len()).sum();
        let whole = text.len() <= cap + 2 * MARGIN && text.len() + growth - hidden <= cap;
        if whole && secrets.is_empty() {
            return None;
        }
        tally.gap.cut |= !whole;
        // A search of the ends alone may stop in the middle of a secret.
        if text.len() <= cap + 2 * MARGIN {
            secrets.iter().for_each(|secret| tally.see(secret));
        }

        let mut result = String::new();
        let mut copy = |range: Range<usize>, result: &mut String| {
            Secret::replace_all(text, range, &secrets, result, tally);
        };
        if whole {
            copy(0..text.len(), &mut result);
            return Some(result);
        }

        let is_patch = self.reading == Reading::Text && patch::is_patch(text);
        let names = |range| patch::header_lines(text, range).map(|line| line.len() + 1);
        let listed = if is_patch { names(0..text.len()).sum() } else { 0_usize };
        // The slack lets a later round replace a little more without cutting again.
        let share = (cap - cap / 32 - MARKER_ROOM).saturating_sub(listed) / 2;
        let (mut head, mut tail) =
            (head_end(text, &secrets, share), tail_start(text, &secrets, share));
        if is_patch {
            head = text[..head].rfind('\n').unwrap_or(0).max("*** Begin Patch".len().min(head));
            head = outside(&secrets, text.floor_char_boundary(head), |range| range.start);
            tail = text[tail..].find('\n').map_or(text.len(), |at| tail + at + 1);
            tail = outside(&secrets, tail, |range| range.end);
        }
        let head = marker_round(text, head).map_or(head, |it| it.start);
        let tail = marker_round(text, tail).map_or(tail, |it| it.end).max(head);
        copy(0..head, &mut result);
        if is_patch && !patch::is_patch(&result) {
            result = "*** Begin Patch".to_owned();
        }
        result.push_str(&format!("\n{}\n", Marker::CutBytes(tail - head)));
        for line in is_patch.then(|| patch::header_lines(text, head..tail)).into_iter().flatten() {
            if result.len() + line.len() + share < cap {
                result.extend([line, "\n"]);
            }
        }
        copy(tail..text.len(), &mut result);
        Some(result)
    }

    fn find(&self, text: &str) -> Vec<Secret> {
        let (secrets, work) = self.redactor.find_with_work(text, self.reading);
        self.budget.charge(work);
        secrets
    }

    fn secrets_near_ends(&self, text: &str, cap: usize) -> Vec<Secret> {
        if text.len() <= cap + 2 * MARGIN {
            return self.find(text);
        }
        let head = text.floor_char_boundary(cap / 2 + MARGIN);
        let mut tail = text.ceil_char_boundary(text.len() - cap / 2 - MARGIN);
        let mut secrets = self.find(&text[..head]);
        // What would tell that this is an image lies in the part that is not read.
        let encoded = media::length(&text.as_bytes()[tail..]);
        if encoded >= MARGIN && self.reading == Reading::Text {
            let marker = Marker::Withheld(Why::Media).to_string();
            secrets.push(Secret { range: tail..tail + encoded, marker });
            tail += encoded;
        }
        for mut secret in self.find(&text[tail..]) {
            secret.range = secret.range.start + tail..secret.range.end + tail;
            secrets.push(secret);
        }
        secrets
    }
}

/// The marker of an earlier step that a cut at `at` would split. Half of one would read as text.
fn marker_round(text: &str, at: usize) -> Option<Range<usize>> {
    let window = text.floor_char_boundary(at.saturating_sub(4 * MARKER_ROOM));
    let start = window + text[window..at].rfind('[')?;
    let (_, length) = marker::read(&text[start..])?;
    (start + length > at).then_some(start..start + length)
}

/// The longest start of `text` that takes at most `share` bytes with its secrets replaced.
fn head_end(text: &str, secrets: &[Secret], share: usize) -> usize {
    let (mut at, mut left) = (0, share);
    for secret in secrets.iter().take_while(|secret| secret.range.start < share) {
        let plain = secret.range.start - at;
        if plain + secret.marker.len() > left {
            left = left.min(plain);
            break;
        }
        (at, left) = (secret.range.end, left - plain - secret.marker.len());
    }
    text.floor_char_boundary((at + left).min(share).max(at))
}

fn tail_start(text: &str, secrets: &[Secret], share: usize) -> usize {
    let earliest = text.len().saturating_sub(share);
    let (mut at, mut left) = (text.len(), share);
    for secret in secrets.iter().rev().take_while(|secret| secret.range.end > earliest) {
        let plain = at - secret.range.end;
        if plain + secret.marker.len() > left {
            left = left.min(plain);
            break;
        }
        (at, left) = (secret.range.start, left - plain - secret.marker.len());
    }
    text.ceil_char_boundary(at.saturating_sub(left).max(earliest).min(at))
}

/// Moves `at` to an edge of the secret that it falls in, if any.
fn outside(secrets: &[Secret], at: usize, edge: fn(&Range<usize>) -> usize) -> usize {
    let within = secrets.iter().find(|secret| secret.range.start < at && at < secret.range.end);
    within.map_or(at, |secret| edge(&secret.range))
}

fn without_padding(text: &str) -> Option<String> {
    let bytes = text.as_bytes();
    let (mut result, mut copied, mut at) = (String::new(), 0, 0);
    while at < bytes.len() {
        let run = bytes[at..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        if run >= PADDING {
            let gap = if bytes[at..at + run].contains(&b'\n') { '\n' } else { ' ' };
            result.push_str(&text[copied..at]);
            result.push_str(&format!("{gap}{}{gap}", Marker::CutBytes(run)));
            copied = at + run;
        }
        at += run + PADDING / 4;
    }
    (copied > 0).then(|| result + &text[copied..])
}

/// The size of `text` as a JSON string, or a little more.
pub fn json_size(text: &str) -> usize {
    let extra = |byte: u8| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 1,
        0..0x20 => 5,
        _ => 0,
    };
    text.len() + 2 + text.bytes().map(extra).sum::<usize>()
}
