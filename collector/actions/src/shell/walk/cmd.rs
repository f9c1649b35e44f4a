//! Reads a script for cmd, whose grammar is flat enough for one pass.

use std::iter::Peekable;
use std::mem::take;
use std::str::Chars;

use super::{Context, Walk};
use crate::shell::expand::WORD_UNITS;
use crate::shell::variables::Value;
use crate::shell::{Command, Redirect, RedirectKind};

#[derive(Default)]
struct Stage {
    words: Vec<String>,
    redirects: Vec<Redirect>,
    word: Option<String>,
    /// The redirection whose target is the next word.
    open_redirect: Option<Redirect>,
}

impl Walk<'_> {
    pub(super) fn cmd(&mut self, text: &str, context: &Context) {
        let mut characters = text.chars().peekable();
        let mut fed = context.clone();
        let mut start = self.next_place();

        while characters.peek().is_some() && self.budget.spend(WORD_UNITS) {
            let (stage, is_piped) = Stage::read(&mut characters);
            let place = self.next_place();
            self.cmd_stage(stage, &fed);

            fed = context.clone();
            if is_piped {
                fed.piped_from = start..self.next_place();
                fed.input = self.printed_since(place);
            } else {
                start = self.next_place();
            }
        }
    }

    fn cmd_stage(&mut self, Stage { words, mut redirects, .. }: Stage, context: &Context) {
        let words: Vec<_> =
            without_keywords(&words).iter().map(|word| self.cmd_word(word)).collect();
        for redirect in &mut redirects {
            redirect.target = self.cmd_word(&redirect.target);
        }

        if let [set, assignment @ ..] = words.as_slice()
            && set.eq_ignore_ascii_case("set")
            && let Some((name, text)) = assignment.join(" ").split_once('=')
        {
            let value = Value { text: text.to_owned(), is_computed: false };
            self.variables.set(&name.to_uppercase(), Some(value));
        }

        if !words.is_empty() || !redirects.is_empty() {
            let (input, piped_from) = (context.input.clone(), context.piped_from.clone());
            self.run(
                Command { redirects, input, piped_from, ..Command::default() },
                words,
                context,
            );
        }
    }

    /// Puts in each `%NAME%` that the script has set.
    fn cmd_word(&self, mut word: &str) -> String {
        let mut text = String::new();
        while let Some((before, after)) = word.split_once('%')
            && let Some((name, rest)) = after.split_once('%')
        {
            let written = &word[before.len()..word.len() - rest.len()];
            let value =
                self.variables.get(&name.to_uppercase()).map_or(written, |value| &value.text);
            if !self.budget.spend(WORD_UNITS + value.len()) {
                break;
            }
            text.extend([before, value]);
            word = rest;
        }
        _ = self.budget.spend(WORD_UNITS);
        text + word
    }
}

impl Stage {
    /// Also returns whether a pipe follows.
    fn read(characters: &mut Peekable<Chars>) -> (Self, bool) {
        let mut stage = Self::default();
        let mut is_piped = false;
        while let Some(character) = characters.next() {
            match character {
                '"' => {
                    let inside = characters.by_ref().take_while(|next| *next != '"');
                    stage.word.get_or_insert_default().extend(inside);
                }
                '^' => stage
                    .word
                    .get_or_insert_default()
                    .extend(characters.next().filter(|next| *next != '\n')),
                ' ' | '\t' => stage.end_word(),
                '(' | '@' if stage.word.is_none() => {}
                ')' if !stage.word.as_ref().is_some_and(|word| word.contains('(')) => {
                    stage.end_word()
                }
                '<' | '>' => stage.start_redirect(character, characters),
                '&' | '|' | '\n' => {
                    is_piped = characters.next_if_eq(&character).is_none() && character == '|';
                    break;
                }
                ':' if stage.word.is_none() && stage.words.is_empty() => {
                    stage.skip_line(characters)
                }
                _ => stage.word.get_or_insert_default().push(character),
            }
            if matches!(stage.words.as_slice(), [first] if first.eq_ignore_ascii_case("rem")) {
                stage.skip_line(characters);
            }
        }
        stage.end_word();
        (stage, is_piped)
    }

    fn skip_line(&mut self, characters: &mut Peekable<Chars>) {
        self.words.clear();
        characters.find(|next| *next == '\n');
    }

    fn start_redirect(&mut self, operator: char, characters: &mut Peekable<Chars>) {
        let descriptor =
            self.word.take_if(|word| word == "1" || word == "2").and_then(|word| word.parse().ok());
        self.end_word();

        let kind = match characters.next_if(|next| matches!(next, '>' | '&')) {
            Some('>') => RedirectKind::Append,
            Some(_) => RedirectKind::Duplicate,
            None if operator == '<' => RedirectKind::Read,
            None => RedirectKind::Write,
        };
        self.open_redirect = Some(Redirect { descriptor, kind, target: String::new() });
    }

    fn end_word(&mut self) {
        let Some(word) = take(&mut self.word) else { return };
        match self.open_redirect.take() {
            Some(redirect) => self.redirects.push(Redirect { target: word, ..redirect }),
            None => self.words.push(word),
        }
    }
}

/// The command that an `if` or a `for` runs.
fn without_keywords(mut words: &[String]) -> &[String] {
    while let [first, rest @ ..] = words {
        let skipped = match first.to_lowercase().as_str() {
            "if" | "else" | "not" | "/i" => 0,
            "exist" | "defined" | "errorlevel" => 1,
            "for" => rest
                .iter()
                .position(|word| word.eq_ignore_ascii_case("do"))
                .map_or(rest.len(), |place| place + 1),
            comparison if comparison.contains("==") => 0,
            _ => break,
        };
        words = rest.get(skipped..).unwrap_or_default();
    }
    words
}
