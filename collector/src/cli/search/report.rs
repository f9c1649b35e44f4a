//! What `hooktrail search` says beside its items, on standard error.

use std::io::{self, IsTerminal, Write};

use crate::query::PageEnd;
use crate::query::terminal::visible;

pub(super) struct Report {
    noun: &'static str,
    /// A program that reads the items needs no word where all is well.
    is_for_a_person: bool,
    items: usize,
    latest: Option<PageEnd>,
    shows_progress: bool,
}

impl Report {
    pub fn new(noun: &'static str, is_for_a_person: bool) -> Self {
        Self { noun, is_for_a_person, items: 0, latest: None, shows_progress: false }
    }

    pub fn note(&mut self, items: usize, end: PageEnd) {
        self.items += items;
        self.latest = Some(end);

        if let Some(progress) = self.progress().filter(|_| io::stderr().is_terminal()) {
            let _ = write!(io::stderr(), "{progress}: {} found. Ctrl-C stops.", self.items);
            self.shows_progress = true;
        }
    }

    pub fn clear_progress(&mut self) {
        if std::mem::take(&mut self.shows_progress) {
            let _ = write!(io::stderr(), "\r\u{1b}[K");
        }
    }

    /// Missing unless a scan is still on its way.
    fn progress(&self) -> Option<String> {
        let missed = &self.latest.as_ref()?.not_searched;
        let reached = missed.reached.as_ref()?;
        let minute = visible(reached.get(..16).unwrap_or(reached));
        Some(format!("Read {}, as far as {minute}Z", counted(missed.scanned?, self.noun)))
    }

    pub fn finish(&self, has_ended: bool) -> io::Result<()> {
        let Some(PageEnd { next_cursor, not_searched }) = &self.latest else { return Ok(()) };
        let mut lines = Vec::new();

        let is_empty = self.items == 0 && has_ended;
        if is_empty && self.is_for_a_person {
            lines.push("Nothing matches.".to_owned());
        }
        if let Some(missed) = not_searched.in_words(self.noun, counted) {
            lines.push(format!("Not searched: {missed}."));
        }
        if let Some(doubts) = not_searched.doubts_in_words(self.noun, counted) {
            let filter = not_searched.cannot_tell_search.as_deref().unwrap_or_default();
            let filter = shlex::try_quote(filter).unwrap_or_default();
            lines.push(format!("Cannot tell: {doubts}. To list them, use the filter {filter}"));
        }
        if let Some(deeper) = not_searched.deeper_search.as_ref().filter(|_| is_empty) {
            let filter = shlex::try_quote(deeper).unwrap_or_default();
            lines.push("Bare words look only in commands, paths, prompts and reasons.".to_owned());
            lines.push(format!("To search all input and output, use the filter {filter}"));
        }

        match (next_cursor, self.progress()) {
            (Some(cursor), Some(progress)) => {
                lines.push(format!("{progress}. Not reached: the rest."));
                lines.push(format!("To go on, add --cursor {cursor}"));
            }
            (Some(_), None) if has_ended && self.is_for_a_person => {
                lines.push("There are more. Raise --limit, or give --format jsonl for all.".into());
            }
            _ => {}
        }
        lines.iter().try_for_each(|line| writeln!(io::stderr(), "{}", visible(line)))
    }
}

fn counted(count: i64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
