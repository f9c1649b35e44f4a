//! From text to a tree.
//!
//! ```text
//! any   = all ("OR" all)*
//! all   = unary ("AND"? unary)*
//! unary = ("-" | "NOT") unary | (field ":")? ("(" any ")" | value)
//! ```

use std::ops::Range;

use super::pattern::Pattern;
use super::syntax::{Node, Term};
use super::value::Value;
use super::{Field, Fields, FilterError, pasted};

const MAX_BYTES: usize = 4_096;
const MAX_DEPTH: usize = 16;
const MAX_TERMS: usize = 100;

/// Opening and closing marks. Phones and word processors turn the first pair into the last.
pub(super) const QUOTES: [(char, char); 3] = [('"', '"'), ('\'', '\''), ('“', '”')];

type Parsed<T> = Result<T, FilterError>;

pub(super) fn clauses(source: &str, fields: Fields) -> Parsed<Vec<Node>> {
    if source.len() > MAX_BYTES {
        let kept = &source[..source.floor_char_boundary(MAX_BYTES)];
        let message = format!("a filter may be up to {MAX_BYTES} bytes long");
        return Err(FilterError::new(kept, kept.len()..kept.len(), message));
    }
    if source.is_empty() {
        return Ok(Vec::new());
    }
    let mut parser = Parser { source, fields, at: 0, depth: 0, terms: 0, field: None };
    match parser.any()? {
        _ if !parser.rest().is_empty() => {
            Err(parser.error(parser.at..parser.at + 1, "this ) closes nothing"))
        }
        Node::All(nodes) => Ok(nodes),
        node => Ok(vec![node]),
    }
}

struct Parser<'a> {
    source: &'a str,
    fields: Fields,
    at: usize,
    depth: usize,
    terms: usize,
    /// Set inside `field:( … )`.
    field: Option<Field>,
}

impl<'a> Parser<'a> {
    fn any(&mut self) -> Parsed<Node> {
        let mut nodes = vec![self.all()?];
        while self.operator("or")? {
            nodes.push(self.all()?);
        }
        Ok(if nodes.len() == 1 { nodes.remove(0) } else { Node::Any(nodes) })
    }

    fn all(&mut self) -> Parsed<Node> {
        let mut nodes = Vec::new();
        loop {
            self.skip_spaces();
            let start = self.at;
            match self.unary()? {
                Node::All(inner) => nodes.extend(inner),
                node => nodes.push(pasted::read(node, &self.source[start..self.at], nodes.last())),
            }
            self.skip_spaces();
            if self.at_group_end() || self.sees("or") {
                return Ok(if nodes.len() == 1 { nodes.remove(0) } else { Node::All(nodes) });
            }
            self.operator("and")?;
        }
    }

    fn unary(&mut self) -> Parsed<Node> {
        self.skip_spaces();
        let (start, rest) = (self.at, self.rest());
        if let Some(word) = ["or", "and"].into_iter().find(|word| self.sees(word)) {
            return Err(self.lone_operator(start..start + word.len()));
        }
        // `--force` and a lone dash are text.
        let dash = rest.strip_prefix('-').is_some_and(|it| !it.starts_with('-') && !ends_word(it));
        if dash {
            self.at += 1;
        }
        if dash || (self.sees_negation() && self.operator("not")?) {
            return Ok(Node::Not(Box::new(self.nested(start, Self::unary)?)));
        }
        let field = self.field_name()?.or(self.field);
        if self.rest().starts_with('(') { self.group(field) } else { self.term(start, field) }
    }

    fn group(&mut self, field: Option<Field>) -> Parsed<Node> {
        let opening = self.at;
        self.at += 1;
        self.skip_spaces();
        if self.at_group_end() {
            return Err(self.error(opening..opening + 1, "there is nothing after this ("));
        }
        let outer = std::mem::replace(&mut self.field, field);
        let node = self.nested(opening, Self::any)?;
        self.field = outer;
        if !self.eat(')') {
            return Err(self.error(opening..opening + 1, "this ( is never closed"));
        }
        Ok(node)
    }

    fn field_name(&mut self) -> Parsed<Option<Field>> {
        let Some((name, after)) = split_field(self.rest()) else { return Ok(None) };
        let span = self.at..self.at + name.len();
        let Some(field) = self.fields.named(name) else {
            let names: Vec<&str> = self.fields.all().into_iter().map(Field::as_str).collect();
            let advice = match self.fields.nearest(name) {
                Some(field) => format!("did you mean \"{field}\"?"),
                None => format!("the fields are {}.", names.join(", ")),
            };
            let message =
                format!("unknown field \"{name}\"; {advice} To search for text, put it in quotes");
            return Err(self.error(span, message));
        };
        self.at = self.source.len() - after.len();
        Ok(Some(field))
    }

    fn term(&mut self, start: usize, field: Option<Field>) -> Parsed<Node> {
        let value_start = self.at;
        let written = self.pattern()?;
        let span = start..self.at;
        if written.exact() == Some("") {
            return Err(match field {
                Some(field) => {
                    self.error(span, format!("\"{field}\" needs a value straight after its colon"))
                }
                None if span.is_empty() => self.error(start..start + 1, "this ) closes nothing"),
                None => self.error(span, "there is nothing between these quotes"),
            });
        }
        self.terms += 1;
        if self.terms > MAX_TERMS {
            return Err(self.error(span, format!("a filter may have up to {MAX_TERMS} terms")));
        }

        let read = |field| Value::read(field, &written).map(|value| (field, value));
        let common = field.and_then(|field| self.fields.behind(field));
        let (field, value) = read(field)
            .or_else(|message| common.and_then(|field| read(Some(field)).ok()).ok_or(message))
            .map_err(|message| self.error(value_start..self.at, message))?;
        Ok(Node::Term(Term::new(field, written, value, span)))
    }

    /// Pieces, quoted or bare, with `*` between them.
    fn pattern(&mut self) -> Parsed<Pattern> {
        let mut pieces = Vec::new();
        // Brackets that open inside a word, as in `main()`, belong to it.
        let mut open_brackets = 0;
        loop {
            let quote = QUOTES.into_iter().find(|(open, _)| self.rest().starts_with(*open));
            pieces.push(match quote {
                Some(marks) => self.quoted(marks)?,
                None => self.bare(&mut open_brackets),
            });
            if !self.eat('*') {
                return Ok(Pattern::new(pieces));
            }
        }
    }

    fn bare(&mut self, open_brackets: &mut usize) -> String {
        let rest = self.rest();
        let end = rest.find(|character: char| {
            match character {
                '(' => *open_brackets += 1,
                ')' if *open_brackets > 0 => *open_brackets -= 1,
                ')' | '*' => return true,
                _ => {}
            }
            character.is_whitespace()
        });
        let piece = &rest[..end.unwrap_or(rest.len())];
        self.at += piece.len();
        piece.to_owned()
    }

    fn quoted(&mut self, (open, close): (char, char)) -> Parsed<String> {
        let start = self.at;
        self.eat(open);
        let mut piece = String::new();
        loop {
            let Some((text, _)) = self.rest().split_once(close) else {
                return Err(self.error(start..self.source.len(), "this quote is never closed"));
            };
            piece.push_str(text);
            self.at += text.len() + close.len_utf8();
            if self.eat(close) {
                piece.push(close);
            } else if ends_word(self.rest()) || self.rest().starts_with('*') {
                return Ok(piece);
            } else {
                let message = format!(
                    "a space must follow a closing quote; for a {close} inside quotes, write it twice"
                );
                return Err(self.error(self.at - close.len_utf8()..self.at, message));
            }
        }
    }

    fn nested(&mut self, start: usize, parse: fn(&mut Self) -> Parsed<Node>) -> Parsed<Node> {
        if self.depth == MAX_DEPTH {
            let message = format!("brackets and negations may be nested up to {MAX_DEPTH} deep");
            return Err(self.error(start..start + 1, message));
        }
        self.depth += 1;
        let node = parse(self);
        self.depth -= 1;
        node
    }

    /// Takes the word if it is next, and makes sure that something follows it.
    fn operator(&mut self, word: &str) -> Parsed<bool> {
        if !self.sees(word) {
            return Ok(false);
        }
        let span = self.at..self.at + word.len();
        self.at = span.end;
        self.skip_spaces();
        if self.at_group_end() { Err(self.lone_operator(span)) } else { Ok(true) }
    }

    fn sees(&self, word: &str) -> bool {
        self.rest().split_at_checked(word.len()).is_some_and(|(first, after)| {
            first.eq_ignore_ascii_case(word) && (ends_word(after) || after.starts_with('('))
        })
    }

    /// In small letters it negates only a field or a group, so that `command not found` is text.
    fn sees_negation(&self) -> bool {
        self.sees("not") && {
            let after = self.rest()["not".len()..].trim_start();
            self.rest().starts_with("NOT") || after.starts_with('(') || split_field(after).is_some()
        }
    }

    fn lone_operator(&self, span: Range<usize>) -> FilterError {
        let word = &self.source[span.clone()];
        self.error(span, format!("{word} lacks a term; to search for the word, put it in quotes"))
    }

    fn at_group_end(&self) -> bool {
        self.rest().is_empty() || self.rest().starts_with(')')
    }

    fn eat(&mut self, character: char) -> bool {
        let found = self.rest().starts_with(character);
        self.at += if found { character.len_utf8() } else { 0 };
        found
    }

    fn skip_spaces(&mut self) {
        self.at = self.source.len() - self.rest().trim_start().len();
    }

    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn error(&self, span: Range<usize>, message: impl Into<String>) -> FilterError {
        FilterError::new(self.source, span, message)
    }
}

fn ends_word(rest: &str) -> bool {
    rest.chars().next().is_none_or(|next| next.is_whitespace() || next == ')')
}

/// The name of a field and what follows it, unless this is a URL, a drive or a path like `std::fs`.
pub(super) fn split_field(text: &str) -> Option<(&str, &str)> {
    let end = text.find(|it: char| !it.is_ascii_alphanumeric() && it != '_' && it != '-')?;
    let (name, after) = text.split_at(end);
    if name.eq_ignore_ascii_case("duration") && after.starts_with(['<', '>']) {
        return Some((name, after));
    }
    let after = after.strip_prefix(':')?;
    let drive = name.len() == 1 && after.starts_with(['\\', '/']);
    let other = drive || after.starts_with("//") || after.starts_with(':');
    (name.starts_with(|it: char| it.is_ascii_alphabetic()) && !other).then_some((name, after))
}
