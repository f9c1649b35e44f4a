//! Reads PowerShell in one pass, and lists each command as it is met.
//!
//! Every script block counts as run. A call of a .NET method that the tables know is listed as a
//! command, such as `.DownloadFile` with its arguments. A value that is not plain to see stays as
//! it was written, in the form `$(…)`.

mod expressions;
mod words;

use std::collections::HashMap;

use super::{Context, Walk};
use crate::programs::{self, Arguments, Role, Style};
use crate::shell::expand::WORD_UNITS;
use crate::shell::{Command, Gap, Redirect, RedirectKind};

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "if", "elseif", "else", "while", "for", "foreach", "do", "until", "switch", "try", "catch",
    "finally", "trap", "param", "begin", "process", "end", "return", "throw", "exit", "break",
    "continue", "default",
];

const PROFILE: &str = "~/Documents/PowerShell/Microsoft.PowerShell_profile.ps1";

/// A string, or the items of a list. It is empty where nothing is known.
type Items = Vec<String>;

struct Reader<'a, 'budget> {
    walk: &'a mut Walk<'budget>,
    /// The text that is still to be read.
    rest: &'a str,
    context: Context<'a>,
    /// By their names in lower case.
    variables: HashMap<String, Items>,
}

impl Walk<'_> {
    pub(super) fn powershell(&mut self, text: &str, context: &Context) {
        let variables = [("home", "~"), ("pwd", "."), ("psscriptroot", "."), ("profile", PROFILE)]
            .map(|(name, value)| (name.to_owned(), vec![value.to_owned()]));
        let mut reader = Reader {
            walk: self,
            rest: text,
            context: context.clone(),
            variables: variables.into(),
        };
        reader.statements(None);
    }
}

impl<'a> Reader<'a, '_> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn advance(&mut self) -> Option<char> {
        let next = self.peek()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, mark: &str) -> bool {
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) =
            self.rest.split_at(self.rest.find(|next| !belongs(next)).unwrap_or(self.rest.len()));
        taken
    }

    /// Takes the text up to a mark, and the mark with it.
    fn take_until(&mut self, mark: &str) -> &'a str {
        let (taken, rest) = self.rest.split_once(mark).unwrap_or_else(|| {
            self.walk.script.gaps.insert(Gap::Unfinished);
            (self.rest, "")
        });
        self.rest = rest;
        taken
    }

    /// What was read since the text stood at `earlier`.
    fn since(&self, earlier: &'a str) -> &'a str {
        &earlier[..earlier.len() - self.rest.len()]
    }

    /// A refusal ends the reading, since no text is left.
    fn pay(&mut self, bytes: usize) -> bool {
        let is_paid = self.walk.budget.spend(WORD_UNITS + bytes);
        if !is_paid {
            self.rest = "";
        }
        is_paid
    }

    fn deeper<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.context.depth += 1;
        let result = if self.walk.may_enter(&self.context) {
            read(self)
        } else {
            self.rest = "";
            T::default()
        };
        self.context.depth -= 1;
        result
    }

    fn skip_blanks(&mut self) {
        loop {
            self.take_while(|next| next.is_whitespace() && next != '\n');
            if self.eat("<#") {
                self.take_until("#>");
            } else if self.eat("#") {
                self.take_while(|next| next != '\n');
            } else if !self.eat("`\n") {
                return;
            }
        }
    }

    fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.skip_blanks();
        }
    }

    fn is_at_end_of_element(&mut self) -> bool {
        self.skip_blanks();
        matches!(self.peek(), None | Some('\n' | ';' | '|' | '&' | ')' | '}'))
    }

    /// Returns what the statements give, one after another.
    fn statements(&mut self, closer: Option<char>) -> Items {
        let mut items = Items::new();
        while self.pay(0) {
            self.skip_lines();
            if self.eat(";") || self.eat("&&") || self.eat("||") {
                continue;
            }
            let Some(next) = self.peek() else {
                self.walk.script.gaps.extend(closer.map(|_| Gap::Unfinished));
                break;
            };
            if !matches!(next, ')' | '}' | '|') {
                items.extend(self.pipeline());
                continue;
            }

            self.advance();
            if Some(next) == closer {
                break;
            }
            self.walk.script.gaps.insert(Gap::Syntax);
        }
        items
    }

    fn pipeline(&mut self) -> Items {
        let start = self.walk.next_place();
        let mut items = self.element();
        let outer = self.context.clone();

        while !self.rest.starts_with("||") && self.eat("|") && self.pay(0) {
            self.skip_lines();
            self.context.piped_from = start..self.walk.next_place();
            self.context.input = (!items.is_empty()).then(|| items.join("\n").into());
            self.variables.remove("_");
            if !items.is_empty() {
                self.variables.insert("_".to_owned(), items);
            }
            items = self.element();
        }
        self.context = outer;
        items
    }

    fn element(&mut self) -> Items {
        self.skip_blanks();
        if self.eat("&") {
            self.skip_blanks();
            return if self.peek() == Some('{') { self.expression() } else { self.command() };
        }

        let length =
            self.rest.find(|next: char| !next.is_ascii_alphanumeric()).unwrap_or(self.rest.len());
        let (word, after) = self.rest.split_at(length);
        let word = word.to_ascii_lowercase();
        let is_whole =
            after.is_empty() || after.starts_with([' ', '\t', '\n', '(', '{', '}', ')', ';']);
        let is_alias = word == "foreach" && !after.trim_start().starts_with('(');

        if is_whole && ["function", "filter", "class", "enum"].contains(&word.as_str()) {
            self.take_while(|next| !matches!(next, '(' | '{' | '\n'));
        } else if is_whole && !is_alias && KEYWORDS.contains(&word.as_str()) {
            self.rest = after;
        } else if self.rest.starts_with(['$', '"', '\'', '(', '[', '@', '{', '-', '!', ',', '+'])
            || !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
        {
            return self.expression();
        } else {
            return self.command();
        }
        Items::new()
    }

    fn command(&mut self) -> Items {
        let start = self.walk.next_place();
        let mut words = Items::new();
        let mut redirects = Vec::new();

        while !self.is_at_end_of_element() && self.pay(0) {
            if let Some(redirect) = self.redirect() {
                redirects.push(redirect);
            } else if self.eat("--%") {
                let verbatim = self.take_while(|next| !matches!(next, '\n' | '|'));
                words.extend(verbatim.split_whitespace().map(str::to_owned));
            } else {
                self.add_argument(&mut words);
            }
        }

        match words.first().map(|name| name.to_lowercase()).as_deref() {
            Some("join-path") => {
                let pieces = words[1..].iter().filter(|word| !word.starts_with('-'));
                return vec![pieces.map(String::as_str).collect::<Vec<_>>().join("\\")];
            }
            Some("new-object") => {
                let mut operands =
                    words[1..].iter().filter(|word| !word.starts_with('-') && *word != ",");
                let class = operands.next().cloned().unwrap_or_default();
                self.method(&format!("[{class}]"), "new", operands.cloned().collect(), start);
            }
            _ => {}
        }

        let place = self.walk.next_place();
        self.list(words, redirects, None, start);
        if let Some(items) = self.walk.script.commands.get(place).and_then(passed_on) {
            return if items.iter().all(|item| self.pay(item.len())) {
                items
            } else {
                Items::new()
            };
        }
        let printed = self.walk.script.commands.get(place).and_then(Command::printed);
        Vec::from_iter(printed.filter(|text| self.pay(text.len())).map(|text| text.to_string()))
    }

    /// A cmdlet gets a list with commas between its items, and a program gets the items alone.
    fn add_argument(&mut self, words: &mut Items) {
        let grammar = words
            .first()
            .filter(|name| name.len() < 64)
            .and_then(|name| programs::cmdlet(&name.to_lowercase()));
        let is_cmdlet = grammar.is_some_and(|grammar| grammar.style == Style::Cmdlet);

        if self.eat(",") {
            self.skip_lines();
            match words.last_mut() {
                Some(last) if !is_cmdlet => {
                    last.extend([",".to_owned(), self.argument().join(",")])
                }
                _ => words.push(",".to_owned()),
            }
            return;
        }

        let is_splat = self.rest.starts_with('@') && !self.rest.starts_with("@(");
        let is_table = self.rest.starts_with("@{");
        let items = self.argument();
        if is_table || items.is_empty() {
            return words.push("@{}".to_owned());
        }
        for (place, item) in items.into_iter().enumerate() {
            if place > 0 && is_cmdlet && !is_splat {
                words.push(",".to_owned());
            }
            words.push(item);
        }
    }

    fn redirect(&mut self) -> Option<Redirect> {
        let stream = self.peek().filter(|next| next.is_ascii_digit() || *next == '*');
        self.rest = self.rest[usize::from(stream.is_some())..].strip_prefix('>')?;

        let kind = if self.eat(">") {
            RedirectKind::Append
        } else if self.eat("&") {
            RedirectKind::Duplicate
        } else {
            RedirectKind::Write
        };
        self.skip_blanks();
        let descriptor = stream.and_then(|digit| digit.to_digit(10));
        Some(Redirect { descriptor, kind, target: self.argument().join(" ") })
    }

    /// The commands from `start` on are those inside its words.
    fn list(
        &mut self,
        words: Items,
        redirects: Vec<Redirect>,
        input: Option<String>,
        start: usize,
    ) {
        if words.is_empty() && redirects.is_empty() {
            return;
        }
        let command = Command {
            redirects,
            input: input.map(Into::into).or_else(|| self.context.input.clone()),
            piped_from: self.context.piped_from.clone(),
            substituted_from: start..self.walk.next_place(),
            ..Command::default()
        };
        self.walk.run(command, words, &self.context);
    }
}

/// What a cmdlet that lists or filters files hands to the next one. A pattern stands for its matches.
fn passed_on(command: &Command) -> Option<Items> {
    let grammar = programs::cmdlet(&command.program)?;
    match grammar.name {
        "get-childitem" => {
            let arguments = Arguments::read(grammar, &command.arguments);
            let folder = arguments.first(Role::Text).unwrap_or(".");
            let usual = if folder.contains('*') { "" } else { "*" };
            Some(vec![format!("{folder}/{}", arguments.first(Role::Pattern).unwrap_or(usual))])
        }
        "where-object" | "sort-object" => {
            Some(command.input.as_ref()?.lines().map(str::to_owned).collect())
        }
        _ => None,
    }
}
