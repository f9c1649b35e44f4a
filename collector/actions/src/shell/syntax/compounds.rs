//! Compound commands and functions.

use super::tree::{Body, List, Word};
use super::{Parser, ends_word, is_in_name};
use crate::shell::{Construct, Gap};

const OPENING_WORDS: &[&str] =
    &["{", "[[", "if", "for", "select", "while", "until", "case", "function"];

impl<'a> Parser<'a, '_> {
    /// The token that starts a compound command here.
    pub(super) fn opener(&self) -> Option<&'static str> {
        if self.peek() == Some(b'(') {
            return Some("(");
        }
        OPENING_WORDS.iter().find(|word| self.at_word(word)).copied()
    }

    pub(super) fn compound(&mut self, opener: &str) -> Body<'a> {
        if let Some(arithmetic) = self.arithmetic() {
            self.constructs.insert(Construct::Test);
            return Body::Test(vec![arithmetic]);
        }

        self.constructs.insert(Construct::opened_by(opener));
        self.eat(opener);
        match opener {
            "(" => Body::Subshell(self.parenthesised_list()),
            "{" => Body::Group(self.list_through("}")),
            "[[" => self.test(),
            "if" => self.conditional(),
            "for" | "select" => self.for_loop(),
            "while" | "until" => {
                let mut list = self.list_through("do");
                list.extend(self.list_through("done"));
                Body::Group(list)
            }
            "case" => self.case(),
            _ => {
                self.skip_blanks();
                self.take_while(|byte| !ends_word(byte));
                self.skip_blanks();
                self.eat_empty_parentheses();
                self.function_body()
            }
        }
    }

    pub(super) fn eat_empty_parentheses(&mut self) -> bool {
        let start = self.position;
        if self.eat("(") {
            self.skip_blanks();
            if self.eat(")") {
                return true;
            }
        }
        self.position = start;
        false
    }

    pub(super) fn function_body(&mut self) -> Body<'a> {
        self.constructs.insert(Construct::Function);
        self.skip_lines();
        if self.opener().is_none() {
            self.note_missing();
            return Body::Group(List::new());
        }
        Body::Group(self.stage().into_iter().map(|stage| vec![stage]).collect())
    }

    fn list_through(&mut self, closer: &str) -> List<'a> {
        let list = self.list(&[closer]);
        self.expect_word(closer);
        list
    }

    fn conditional(&mut self) -> Body<'a> {
        let mut list = List::new();
        loop {
            list.extend(self.list_through("then"));
            list.extend(self.list(&["elif", "else", "fi"]));
            if !self.eat_word("elif") {
                break;
            }
        }

        self.eat_word("else");
        list.extend(self.list_through("fi"));
        Body::Group(list)
    }

    fn for_loop(&mut self) -> Body<'a> {
        self.skip_blanks();
        let mut values = Vec::from_iter(self.arithmetic());
        let variable = if values.is_empty() { self.take_while(is_in_name) } else { "" };

        self.skip_lines();
        if self.eat_word("in") {
            self.skip_blanks();
            while let Some(value) = self.word() {
                values.push(value);
                self.skip_blanks();
            }
        }
        self.eat(";");
        self.skip_lines();

        let closer = if self.eat_word("{") {
            "}"
        } else {
            self.expect_word("do");
            "done"
        };
        Body::Loop { variable, values, body: self.list_through(closer) }
    }

    fn case(&mut self) -> Body<'a> {
        let tested = |words: Vec<Word<'a>>| vec![Body::Test(words).into()];

        self.skip_blanks();
        let mut list = vec![tested(self.word().into_iter().collect())];
        self.skip_lines();
        self.expect_word("in");

        loop {
            self.skip_lines();
            if self.at_word("esac") {
                break;
            }
            list.push(tested(self.patterns()));
            self.expect(")");

            list.extend(self.list(&[";;", ";&", "esac"]));
            if !(self.eat(";;&") || self.eat(";;") || self.eat(";&")) {
                break;
            }
        }
        self.expect_word("esac");
        Body::Group(list)
    }

    fn patterns(&mut self) -> Vec<Word<'a>> {
        let mut patterns = Vec::new();
        self.eat("(");
        loop {
            self.skip_blanks();
            patterns.extend(self.word());
            self.skip_blanks();
            if !self.eat("|") {
                return patterns;
            }
        }
    }

    /// In `[[ ]]`, the shell's operators compare and group, and run nothing.
    fn test(&mut self) -> Body<'a> {
        let mut words = Vec::new();
        loop {
            self.skip_lines();
            if self.eat_word("]]") {
                break;
            }

            if self.eat_word("=~") {
                self.skip_blanks();
                words.push(self.regular_expression());
            } else if let Some(word) = self.word() {
                words.push(word);
            } else if matches!(self.peek(), None | Some(b';')) {
                self.note_missing();
                break;
            } else {
                self.take_character();
            }
        }

        if words.is_empty() {
            self.note(Gap::Syntax);
        }
        Body::Test(words)
    }
}
