//! Arguments, strings and variables.

use super::{Items, Reader};
use crate::shell::Gap;

fn ends_word(next: char) -> bool {
    next.is_whitespace() || matches!(next, ';' | '|' | '&' | '(' | ')' | '{' | '}' | ',')
}

impl Reader<'_, '_> {
    pub(super) fn argument(&mut self) -> Items {
        let mut text = String::new();

        // `@scope/name` is a word, where `@name` would be a table of parameters.
        let is_scope = self.rest.strip_prefix('@').is_some_and(|rest| {
            rest.trim_start_matches(|next: char| next.is_alphanumeric() || next == '-')
                .starts_with('/')
        });
        if self.rest.starts_with(['(', '{', '$', '@']) && !is_scope {
            let items = self.value();
            if self.peek().is_none_or(ends_word) {
                return items;
            }
            text = items.join(" ");
        }

        while let Some(next) = self.peek().filter(|next| !ends_word(*next)) {
            match self.string() {
                Some(quoted) => text += &quoted,
                None if next == '`' && self.rest.starts_with("`\n") => break,
                None => self.add_expanded(&mut text, false),
            }
        }
        vec![text]
    }

    /// Reads a string of any of the four kinds, if one starts here.
    pub(super) fn string(&mut self) -> Option<String> {
        if self.eat("@'\n") {
            Some(self.take_until("\n'@").to_owned())
        } else if self.eat("@\"\n") {
            Some(self.expanding("\n\"@"))
        } else if self.eat("\"") {
            let mut text = self.expanding("\"");
            while self.eat("\"") {
                text.extend(["\"", &self.expanding("\"")]);
            }
            Some(text)
        } else if self.eat("'") {
            let mut text = self.take_until("'").to_owned();
            while self.eat("'") {
                text.extend(["'", self.take_until("'")]);
            }
            Some(text)
        } else {
            None
        }
    }

    fn expanding(&mut self, closer: &str) -> String {
        let mut text = String::new();
        while !self.eat(closer) {
            if self.rest.is_empty() {
                self.walk.script.gaps.insert(Gap::Unfinished);
                break;
            }
            self.add_expanded(&mut text, true);
        }
        text
    }

    /// Adds one character, escape, variable or subexpression.
    fn add_expanded(&mut self, text: &mut String, is_quoted: bool) {
        let written = self.rest;
        if self.peek() == Some('$') {
            let items = self.primary();
            let written = self.since(written);
            if !items.is_empty() {
                *text += &items.join(" ");
            } else if self.pay(written.len()) {
                *text += written;
            }
        } else if self.eat("`") {
            text.extend(self.advance().map(|escaped| match escaped {
                'n' if is_quoted => '\n',
                'r' if is_quoted => '\r',
                't' if is_quoted => '\t',
                other => other,
            }));
        } else {
            text.extend(self.advance());
        }
    }

    /// Reads the name after `$`.
    pub(super) fn variable(&mut self) -> Items {
        let is_letter = |next: char| next.is_alphanumeric() || next == '_';
        let written = self.rest;
        let name = if self.eat("{") {
            self.take_until("}")
        } else {
            let scope = self.take_while(is_letter).to_lowercase();
            if ["env", "global", "script", "using"].contains(&scope.as_str()) && self.eat(":") {
                self.take_while(is_letter);
            }
            self.since(written)
        };

        let items = self.variables.get(&name.to_lowercase()).cloned().unwrap_or_default();
        if items.iter().all(|item| self.pay(item.len())) { items } else { Items::new() }
    }
}
