//! Changes to a text, line by line.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

const MAX_LINES: usize = 2_000;
const CONTEXT_LINES: usize = 3;
/// After this the diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Diff {
    /// The class, sign and text of each.
    pub lines: Vec<(&'static str, char, String)>,
    pub left_out: usize,
}

impl Diff {
    pub fn add_change(&mut self, old: &str, new: &str) {
        let (old, new) = (Vec::from_iter(old.lines()), Vec::from_iter(new.lines()));
        let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
        for hunk in diff.grouped_ops(CONTEXT_LINES) {
            if !self.lines.is_empty() {
                self.push("heading", ' ', "⋯");
            }
            for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
                match change.tag() {
                    ChangeTag::Delete => self.push("bad", '−', change.value()),
                    ChangeTag::Insert => self.push("good", '+', change.value()),
                    ChangeTag::Equal => self.push("", ' ', change.value()),
                }
            }
        }
    }

    /// A Codex patch, which is a diff already.
    pub fn add_patch(&mut self, patch: &str) {
        for line in patch.lines() {
            match line.split_at_checked(1) {
                _ if matches!(line, "*** Begin Patch" | "*** End Patch" | "@@") => {}
                Some(("-", text)) => self.push("bad", '−', text),
                Some(("+", text)) => self.push("good", '+', text),
                Some((" ", text)) => self.push("", ' ', text),
                _ => self.push("heading", ' ', line.trim_start_matches("*** ")),
            }
        }
    }

    fn push(&mut self, class: &'static str, sign: char, text: &str) {
        if self.lines.len() < MAX_LINES {
            self.lines.push((class, sign, text.to_owned()));
        } else {
            self.left_out += 1;
        }
    }
}
