//! Redirections and here-documents.

use super::tree::{HereDocument, Part, Redirection, Target, Word};
use super::{NODE_UNITS, Parser, is_in_name};
use crate::shell::{Gap, RedirectKind};

/// An operator comes before those that it starts with.
const OPERATORS: &[(&str, RedirectKind)] = &[
    ("<<<", RedirectKind::Text),
    ("<<-", RedirectKind::Text),
    ("<<", RedirectKind::Text),
    ("<>", RedirectKind::ReadWrite),
    ("<&", RedirectKind::Duplicate),
    ("<", RedirectKind::Read),
    ("&>>", RedirectKind::Append),
    ("&>", RedirectKind::Write),
    (">>", RedirectKind::Append),
    (">&", RedirectKind::Duplicate),
    (">|", RedirectKind::Write),
    (">", RedirectKind::Write),
];

impl<'a> Parser<'a, '_> {
    pub(super) fn redirection(&mut self) -> Option<Redirection<'a>> {
        let start = self.position;
        let descriptor = self.descriptor();
        let may_be_here = match self.peek() {
            Some(b'<' | b'>') => self.peek_at(1) != Some(b'('),
            next => next == Some(b'&') && self.position == start,
        };
        let found = OPERATORS.iter().find(|(operator, _)| may_be_here && self.at(operator));
        let Some(&(operator, kind)) = found else {
            self.position = start;
            return None;
        };
        self.eat(operator);
        self.spend(NODE_UNITS);

        self.skip_blanks();
        let word = self.word().unwrap_or_else(|| {
            self.note_missing();
            Word::new()
        });

        let target = match operator {
            "<<" | "<<-" if !word.is_empty() => self.await_here_document(&word, operator == "<<-"),
            _ => Target::Word(word),
        };
        Some(Redirection { descriptor, kind, target })
    }

    /// Reads the `2` of `2>`, or the `{name}` with which the shell picks a number.
    fn descriptor(&mut self) -> Option<u32> {
        let start = self.position;
        if !self.eat("{") {
            return self.take_while(|byte| byte.is_ascii_digit()).parse().ok();
        }
        if self.take_while(is_in_name).is_empty() || !self.eat("}") {
            self.position = start;
        }
        None
    }

    fn await_here_document(&mut self, delimiter: &Word, strips_tabs: bool) -> Target<'a> {
        let mut document = HereDocument { expands: true, strips_tabs, ..HereDocument::default() };
        for part in delimiter {
            document.expands &= !matches!(part, Part::Quoted(_));
            document.delimiter += match part {
                Part::Quoted(text) => text,
                Part::Bare(written)
                | Part::Template(written)
                | Part::Variable { written, .. }
                | Part::Substitution { written, .. }
                | Part::Backticks { written, .. }
                | Part::Opaque { written, .. } => written,
                Part::Array(_) => "",
            };
        }
        self.spend(document.delimiter.len());

        let place = self.here_documents.len();
        self.here_documents.push(document);
        self.awaited.push(place);
        Target::HereDocument(place)
    }

    /// Called at the start of each line of commands.
    pub(super) fn read_here_documents(&mut self) {
        for place in std::mem::take(&mut self.awaited) {
            let mut document = std::mem::take(&mut self.here_documents[place]);
            document.text = self.text_of(&document);
            self.here_documents[place] = document;
        }
    }

    fn text_of(&mut self, document: &HereDocument) -> &'a str {
        let start = self.position;
        while self.peek().is_some() {
            let text = self.since(start);
            if document.strips_tabs {
                self.take_while(|byte| byte == b'\t');
            }

            // Bash lets the `)` of a substitution follow the delimiter on its line.
            let line = self.rest().split('\n').next().unwrap_or_default();
            let after = line.strip_prefix(document.delimiter.as_str());
            if self.open_parentheses > 0 && after.is_some_and(|after| after.starts_with(')')) {
                self.eat(&document.delimiter);
                // The rest of the line was looked at, and may hold the next here-document's end.
                self.spend(line.len());
                return text;
            }

            if self.line_is(&document.delimiter, document.expands) {
                return text;
            }
        }

        self.note(Gap::Unfinished);
        self.since(start)
    }

    /// Takes a line, with those that a backslash joins to it, and compares it.
    fn line_is(&mut self, wanted: &str, joins_lines: bool) -> bool {
        let mut unmatched = Some(wanted);
        loop {
            let line = self.take_while(|byte| byte != b'\n');
            let backslashes = line.len() - line.trim_end_matches('\\').len();
            let goes_on = self.eat("\n") && joins_lines && backslashes % 2 == 1;

            let piece = &line[..line.len() - usize::from(goes_on)];
            unmatched = unmatched.and_then(|unmatched| unmatched.strip_prefix(piece));
            if !goes_on {
                return unmatched == Some("");
            }
        }
    }
}
