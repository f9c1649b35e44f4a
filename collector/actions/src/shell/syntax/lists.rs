//! Lists, pipelines and simple commands.

use super::tree::{Body, List, Pipeline, Stage};
use super::{NODE_UNITS, Parser, is_in_name};
use crate::shell::{Construct, Gap};

const CLOSING_WORDS: &[&str] = &["}", "then", "elif", "else", "fi", "do", "done", "esac"];
const CLOSING_OPERATORS: &[&str] = &[")", ";;", ";&"];

impl<'a> Parser<'a, '_> {
    /// Reads up to one of the closers, or to the `)` of a construct around it.
    pub(super) fn list(&mut self, closers: &[&str]) -> List<'a> {
        let mut list = List::new();
        loop {
            self.skip_lines();
            if self.peek().is_none() {
                return list;
            }

            if let Some(closer) = self.closer() {
                if closers.contains(&closer) || closer == ")" && self.open_parentheses > 0 {
                    return list;
                }
                self.note(Gap::Syntax);
                self.eat(closer);
                continue;
            }

            let start = self.position;
            let pipeline = self.pipeline();
            if !pipeline.is_empty() {
                list.push(pipeline);
            }
            self.separator();
            if self.position == start {
                self.take_character();
            }
        }
    }

    /// The inside of a subshell or a substitution, and its `)`.
    pub(super) fn parenthesised_list(&mut self) -> List<'a> {
        self.open_parentheses += 1;
        let list = self.list(&[]);
        self.open_parentheses -= 1;

        self.expect(")");
        list
    }

    fn closer(&self) -> Option<&'static str> {
        let operator = CLOSING_OPERATORS.iter().find(|operator| self.at(operator));
        operator.or_else(|| CLOSING_WORDS.iter().find(|word| self.at_word(word))).copied()
    }

    fn separator(&mut self) {
        self.skip_blanks();
        if self.eat("&&") || self.eat("||") {
            self.skip_lines();
            if self.peek().is_none() || self.closer().is_some() {
                self.note_missing();
            }
            return;
        }

        let ends_anyway = matches!(self.peek(), None | Some(b'\n')) || self.closer().is_some();
        if !ends_anyway && !self.eat(";") && !self.eat_construct("&", Construct::Background) {
            self.note(Gap::Syntax);
        }
    }

    fn pipeline(&mut self) -> Pipeline<'a> {
        let mut pipeline = Pipeline::with_capacity(1);
        loop {
            self.skip_prefixes();
            pipeline.extend(self.stage());

            self.skip_blanks();
            if self.at("||")
                || !(self.eat_construct("|&", Construct::PipeOfErrors) || self.eat("|"))
            {
                return pipeline;
            }
            self.skip_lines();
        }
    }

    /// Skips the keywords that change nothing about what runs.
    fn skip_prefixes(&mut self) {
        loop {
            self.skip_blanks();
            let start = self.position;
            if self.eat_word("!") {
                self.constructs.insert(Construct::Negation);
                continue;
            }

            if self.eat_word("coproc") {
                self.constructs.insert(Construct::Coprocess);
                self.skip_blanks();
                let name = self.position;
                if self.opener().is_none() {
                    self.take_while(is_in_name);
                    self.skip_blanks();
                }
                if self.opener().is_none() {
                    self.position = name;
                }
            } else if self.eat_word("time") {
                self.skip_blanks();
                self.eat_word("-p");
                self.skip_blanks();
                // Before a simple command it is kept, as the wrapper that has the same name.
                if self.opener().is_none() && !self.at_word("!") {
                    self.position = start;
                    return;
                }
            } else {
                return;
            }
        }
    }

    pub(super) fn stage(&mut self) -> Option<Stage<'a>> {
        self.spend(NODE_UNITS);
        let Some(opener) = self.opener() else { return self.simple_command() };
        let Some(body) = self.nested(|parser| parser.compound(opener)) else {
            // What is inside is still read, as if it were not nested.
            self.eat(opener);
            return None;
        };

        let mut stage = Stage::from(body);
        loop {
            self.skip_blanks();
            match self.redirection() {
                Some(redirection) => stage.redirects.push(redirection),
                None => return Some(stage),
            }
        }
    }

    fn simple_command(&mut self) -> Option<Stage<'a>> {
        let (mut words, mut redirects, mut typed) = (Vec::new(), Vec::new(), Vec::new());
        loop {
            self.skip_blanks();
            let start = self.position;
            if let Some(redirection) = self.redirection() {
                redirects.push(redirection);
            } else if let Some(word) = self.word() {
                words.push(word);
                typed.push(self.since(start));
                self.constructs.extend(redirects.first().map(|_| Construct::EarlyRedirect));
            } else {
                break;
            }
        }

        if words.is_empty() && redirects.is_empty() {
            self.note_missing();
            return None;
        }
        if words.len() == 1 && redirects.is_empty() && self.eat_empty_parentheses() {
            return self.nested(Self::function_body).map(Stage::from);
        }
        Some(Stage { body: Body::Simple(words), redirects, typed })
    }
}
