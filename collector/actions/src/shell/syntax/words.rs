//! Words: quotes, variables and substitutions.

use super::tree::{Part, Word};
use super::{NODE_UNITS, Parser, ends_word, escapes, is_in_name, is_name};

/// How far to look for the `))` that tells arithmetic from two subshells.
const MAX_ARITHMETIC_BYTES: usize = 4096;
/// After a name in `${…}`, these leave the value of a variable that is set as it is.
const KEEPING_OPERATORS: &[&str] = &["}", ":-", ":=", ":?", "-", "=", "?", "[@]}", "[*]}"];

impl<'a> Parser<'a, '_> {
    pub(super) fn word(&mut self) -> Option<Word<'a>> {
        let start = self.position;
        let mut word = Word::with_capacity(1);
        while let Some(byte) = self.peek() {
            let part = match byte {
                b'<' | b'>' if self.peek_at(1) == Some(b'(') => self.substitution(self.position),
                b'(' => self.parentheses_in_word(&word),
                _ if ends_word(byte) => None,
                _ if self.quoting(false, &mut word) => continue,
                _ => Some(Part::Bare(self.take_while(|byte| !ends_word(byte) && !quotes(byte)))),
            };
            let Some(part) = part else { break };
            self.push(part, &mut word);
        }
        (self.position > start).then_some(word)
    }

    /// The word after `=~`, in which parentheses and bars are text.
    pub(super) fn regular_expression(&mut self) -> Word<'a> {
        let mut expression = Word::new();
        loop {
            if self.eat("(") {
                expression.extend(self.enclosed(Some(b'('), b')', false));
            } else if let Some(word) = self.word() {
                expression.extend(word);
            } else if !self.eat("|") {
                return expression;
            }
        }
    }

    fn push(&mut self, part: Part<'a>, word: &mut Word<'a>) {
        self.spend(NODE_UNITS);
        word.push(part);
    }

    /// Reads a quote, an escape or an expansion, if one starts here.
    fn quoting(&mut self, is_quoted: bool, word: &mut Word<'a>) -> bool {
        let part = match self.peek() {
            Some(b'\\') if self.eat("\\\n") => return true,
            Some(b'\\') => {
                let backslash = self.take_character();
                let escaped = self.take_character();
                Part::Quoted(if escaped.is_empty() { backslash } else { escaped }.into())
            }
            Some(b'\'') => {
                self.eat("'");
                let text = self.take_while(|byte| byte != b'\'');
                self.expect("'");
                if is_quoted { Part::Template(text) } else { Part::Quoted(text.into()) }
            }
            Some(b'"' | b'$') if self.eat("\"") || self.eat("$\"") => {
                self.interpolated(Some(b'"'), word);
                self.expect("\"");
                // Even empty quotes make a word.
                Part::Quoted("".into())
            }
            Some(b'$') if self.eat("$'") => {
                let text = escapes::decode(self.escaped_text(b'\''));
                self.expect("'");
                Part::Quoted(text.into())
            }
            Some(b'$') => self.dollar(is_quoted),
            Some(b'`') => self.backticks(false),
            _ => return false,
        };
        self.push(part, word);
        true
    }

    /// The inside of double quotes, or with no closer, of a here-document.
    pub(super) fn interpolated(&mut self, closer: Option<u8>, word: &mut Word<'a>) {
        let is_special = |byte| matches!(byte, b'$' | b'`' | b'\\') || Some(byte) == closer;
        while let Some(byte) = self.peek().filter(|byte| Some(*byte) != closer) {
            let part = match byte {
                b'$' => self.dollar(true),
                b'`' => self.backticks(closer.is_some()),
                b'\\' if self.eat("\\\n") => continue,
                b'\\' if self.peek_at(1).is_some_and(is_special) => {
                    self.eat("\\");
                    Part::Quoted(self.take_character().into())
                }
                _ => {
                    let start = self.position;
                    self.take_character();
                    self.take_while(|byte| !is_special(byte));
                    Part::Quoted(self.since(start).into())
                }
            };
            self.push(part, word);
        }
    }

    /// Takes text up to a closer that no backslash escapes.
    fn escaped_text(&mut self, closer: u8) -> &'a str {
        let start = self.position;
        loop {
            self.take_while(|byte| byte != closer && byte != b'\\');
            if !self.eat("\\") {
                return self.since(start);
            }
            self.take_character();
        }
    }

    fn backticks(&mut self, in_double_quotes: bool) -> Part<'a> {
        let start = self.position;
        self.eat("`");
        let mut characters = self.escaped_text(b'`').chars().peekable();
        self.expect("`");

        let is_escaped =
            |next: &char| matches!(next, '$' | '`' | '\\') || in_double_quotes && *next == '"';
        let mut script = String::new();
        while let Some(character) = characters.next() {
            let escaped = characters.next_if(|next| character == '\\' && is_escaped(next));
            script.push(escaped.unwrap_or(character));
        }
        Part::Backticks { written: self.since(start), script }
    }

    fn dollar(&mut self, is_quoted: bool) -> Part<'a> {
        let start = self.position;
        self.eat("$");
        while self.eat("\\\n") {}

        let variable = |written, name| Part::Variable { written, name, is_quoted, inside: vec![] };
        let part = match self.peek() {
            Some(b'(') => match self.arithmetic() {
                Some(inside) => Some(Part::Opaque { written: self.since(start), inside }),
                None => self.substitution(start),
            },
            Some(b'[') => {
                self.eat("[");
                let inside = self.enclosed(Some(b'['), b']', true);
                Some(Part::Opaque { written: self.since(start), inside })
            }
            Some(b'{') => Some(self.braced_variable(start, is_quoted)),
            Some(b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!') => {
                let name = self.take_character();
                Some(variable(self.since(start), name))
            }
            Some(byte) if is_in_name(byte) => {
                let name = self.take_while(is_in_name);
                Some(variable(self.since(start), name))
            }
            _ => None,
        };
        part.unwrap_or(Part::Bare("$"))
    }

    fn braced_variable(&mut self, start: usize, is_quoted: bool) -> Part<'a> {
        self.eat("{");
        let name = self.take_while(is_in_name);
        let keeps_value = KEEPING_OPERATORS.iter().any(|operator| self.at(operator));
        let inside = self.enclosed(None, b'}', is_quoted);

        let name = if keeps_value { name } else { "" };
        Part::Variable { written: self.since(start), name, is_quoted, inside }
    }

    /// Reads from the `(` of `$(`, or from the `<(` or `>(`.
    fn substitution(&mut self, start: usize) -> Option<Part<'a>> {
        self.nested(|parser| {
            parser.take_while(|byte| byte != b'(');
            parser.eat("(");

            // A line that ends inside does not start the here-documents that wait outside.
            let outside = std::mem::take(&mut parser.awaited);
            let commands = parser.parenthesised_list();
            let inside = std::mem::replace(&mut parser.awaited, outside);
            parser.awaited.extend(inside);

            Part::Substitution { written: parser.since(start), commands }
        })
    }

    /// Reads `((…))`, if that is what comes next.
    pub(super) fn arithmetic(&mut self) -> Option<Word<'a>> {
        let ahead = self.rest().strip_prefix("((")?.as_bytes();
        let ahead = &ahead[..ahead.len().min(MAX_ARITHMETIC_BYTES)];
        let mut open = 1;
        let closer = ahead.iter().position(|byte| {
            open += i32::from(*byte == b'(') - i32::from(*byte == b')');
            open == 0
        });
        self.spend(closer.unwrap_or(ahead.len()));
        if ahead.get(closer? + 1) != Some(&b')') {
            return None;
        }

        self.eat("((");
        let inside = self.enclosed(Some(b'('), b')', true);
        self.expect(")");
        Some(inside)
    }

    /// Reads through the closer of a bracket that is open, and returns the expansions on the way.
    fn enclosed(&mut self, opener: Option<u8>, closer: u8, is_quoted: bool) -> Word<'a> {
        let inside = self.nested(|parser| {
            let mut inside = Word::new();
            let mut open = 1_usize;
            while let Some(byte) = parser.peek() {
                if !is_quoted && (parser.at("<(") || parser.at(">(")) {
                    inside.extend(
                        parser
                            .substitution(parser.position)
                            .or_else(|| Some(Part::Bare(parser.take_character()))),
                    );
                } else if !parser.quoting(is_quoted, &mut inside) {
                    parser.take_character();
                    open = open + usize::from(Some(byte) == opener) - usize::from(byte == closer);
                    if open == 0 {
                        return inside;
                    }
                }
            }
            parser.note_missing();
            inside
        });
        inside.unwrap_or_default()
    }

    /// An array after `name=`, or a pattern list such as `!(a|b)`. Other parentheses end the word.
    fn parentheses_in_word(&mut self, before: &Word) -> Option<Part<'a>> {
        let Some(Part::Bare(last)) = before.last() else { return None };
        let assigned = last.strip_suffix("+=").or(last.strip_suffix('='));
        if before.len() == 1 && assigned.is_some_and(is_name) {
            return self.nested(Self::array);
        }
        if !last.ends_with(['?', '*', '+', '@', '!']) || self.at("()") {
            return None;
        }

        let start = self.position;
        self.eat("(");
        let inside = self.enclosed(Some(b'('), b')', false);
        Some(Part::Opaque { written: self.since(start), inside })
    }

    fn array(&mut self) -> Part<'a> {
        let mut elements = Vec::new();
        self.eat("(");
        self.skip_lines();
        while let Some(element) = self.word() {
            elements.push(element);
            self.skip_lines();
        }
        self.expect(")");
        Part::Array(elements)
    }
}

fn quotes(byte: u8) -> bool {
    matches!(byte, b'\'' | b'"' | b'\\' | b'$' | b'`')
}
