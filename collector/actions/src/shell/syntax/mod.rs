//! A recursive-descent parser for Bash.
//!
//! It never fails: it notes a [`Gap`] and reads on. It goes back by a few words at most, it pays for
//! looking ahead, and all its recursion goes through [`Parser::nested`]. It stops only at ASCII
//! bytes or after whole characters, so every slice that it takes is valid.

mod compounds;
mod escapes;
mod lists;
mod redirections;
pub(super) mod tree;
mod words;

use std::collections::BTreeSet;

use tree::{HereDocument, List, Word};

use super::{Construct, Gap, MAX_DEPTH};
use crate::Budget;

/// What a command or a part of a word costs beyond its bytes. It bounds the size of the tree.
const NODE_UNITS: usize = 32;

pub(super) struct Parsed<'a, T> {
    pub root: T,
    pub here_documents: Vec<HereDocument<'a>>,
    pub gaps: BTreeSet<Gap>,
    pub constructs: BTreeSet<Construct>,
}

pub(super) fn script<'a>(text: &'a str, depth: usize, budget: &Budget) -> Parsed<'a, List<'a>> {
    parse(text, depth, budget, |parser| parser.list(&[]))
}

/// Text in which only `$`, backticks and backslashes count, as in a here-document.
pub(super) fn template<'a>(text: &'a str, depth: usize, budget: &Budget) -> Parsed<'a, Word<'a>> {
    parse(text, depth, budget, |parser| {
        let mut word = Word::new();
        parser.interpolated(None, &mut word);
        word
    })
}

fn parse<'a, T>(
    text: &'a str,
    depth: usize,
    budget: &Budget,
    rule: impl FnOnce(&mut Parser<'a, '_>) -> T,
) -> Parsed<'a, T> {
    budget.with_half(|budget| {
        let mut parser = Parser {
            text,
            position: 0,
            depth,
            open_parentheses: 0,
            here_documents: Vec::new(),
            awaited: Vec::new(),
            gaps: BTreeSet::new(),
            constructs: BTreeSet::new(),
            budget,
        };
        parser.spend(text.len());
        let root = rule(&mut parser);

        if !parser.awaited.is_empty() {
            parser.note(Gap::Unfinished);
        }
        let Parser { here_documents, gaps, constructs, .. } = parser;
        Parsed { root, here_documents, gaps, constructs }
    })
}

struct Parser<'a, 'b> {
    text: &'a str,
    position: usize,
    depth: usize,
    /// Of the subshells and substitutions around this place.
    open_parentheses: usize,
    here_documents: Vec<HereDocument<'a>>,
    /// The here-documents whose text starts on the next line.
    awaited: Vec<usize>,
    gaps: BTreeSet<Gap>,
    constructs: BTreeSet<Construct>,
    budget: &'b Budget,
}

impl<'a> Parser<'a, '_> {
    fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.position]
    }

    fn peek(&self) -> Option<u8> {
        self.peek_at(0)
    }

    fn peek_at(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.position + ahead).copied()
    }

    fn at(&self, token: &str) -> bool {
        self.text.as_bytes()[self.position..].starts_with(token.as_bytes())
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_there = self.at(token);
        if is_there {
            self.position += token.len();
        }
        is_there
    }

    fn take_character(&mut self) -> &'a str {
        let start = self.position;
        self.position += self.rest().chars().next().map_or(0, char::len_utf8);
        self.since(start)
    }

    /// `is_wanted` must say the same of all bytes that are not ASCII.
    fn take_while(&mut self, is_wanted: impl Fn(u8) -> bool) -> &'a str {
        let start = self.position;
        while self.peek().is_some_and(&is_wanted) {
            self.position += 1;
        }
        self.since(start)
    }

    /// Skips blanks, line continuations and a comment, up to the end of the line.
    fn skip_blanks(&mut self) {
        loop {
            self.take_while(|byte| matches!(byte, b' ' | b'\t'));
            if !self.eat("\\\n") {
                break;
            }
        }
        if self.peek() == Some(b'#') {
            self.constructs.insert(Construct::Comment);
            self.take_while(|byte| byte != b'\n');
        }
    }

    fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_here_documents();
            self.skip_blanks();
        }
    }

    /// Whether this word comes next, whole and with no quotes.
    fn at_word(&self, word: &str) -> bool {
        self.at(word)
            && (self.peek_at(word.len()).is_none_or(ends_word)
                || self.rest()[word.len()..].starts_with("\\\n "))
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.at_word(word) && self.eat(word)
    }

    fn expect_word(&mut self, word: &str) {
        if !self.eat_word(word) {
            self.note_missing();
        }
    }

    fn expect(&mut self, token: &str) {
        if !self.eat(token) {
            self.note_missing();
        }
    }

    /// Takes an operator that the tree does not keep, and notes that the script has it.
    fn eat_construct(&mut self, token: &str, construct: Construct) -> bool {
        let is_there = self.eat(token);
        self.constructs.extend(is_there.then_some(construct));
        is_there
    }

    fn note(&mut self, gap: Gap) {
        // Without a budget the text seems to end, which is no fault of the text.
        self.gaps.insert(if self.budget.ran_out() { Gap::OutOfBudget } else { gap });
    }

    fn note_missing(&mut self) {
        self.note(if self.peek().is_none() { Gap::Unfinished } else { Gap::Syntax });
    }

    /// Once the budget has run out, every rule finds the end of the text and returns what it has.
    fn spend(&mut self, units: usize) {
        if !self.budget.spend(units) {
            self.note(Gap::OutOfBudget);
            self.text = &self.text[..self.position];
        }
    }

    /// Reads a construct one level deeper. At the limit it reads nothing.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_DEPTH {
            self.note(Gap::TooDeep);
            return None;
        }

        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        Some(result)
    }
}

fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

pub(super) fn is_name(text: &str) -> bool {
    text.bytes().all(is_in_name) && text.starts_with(|first: char| !first.is_ascii_digit())
}
