//! Simple commands: their words, their redirections, and the commands that they start.

use std::ops::Range;

use super::substitutions::span;
use super::{Context, MAX_FOLDER_BYTES, Walk};
use crate::paths::UNKNOWN_FOLDER;
use crate::shell::command::program_of;
use crate::shell::expand::{WORD_UNITS, is_assignment};
use crate::shell::syntax::is_name;
use crate::shell::syntax::tree::{HereDocument, Part, Redirection, Target, Word};
use crate::shell::variables::Value;
use crate::shell::wrappers::{self, Inner};
use crate::shell::{Assignment, Command, Redirect, RedirectKind, Shell};

/// What a command costs beyond its words. It bounds how many there are.
const COMMAND_UNITS: usize = 64;
const DECLARERS: &[&str] = &["export", "declare", "typeset", "local", "readonly"];

impl Walk<'_> {
    /// Returns the command's place.
    pub(super) fn simple_command(
        &mut self,
        words: &[Word],
        redirections: &[Redirection],
        context: &Context,
    ) -> usize {
        let mut command = Command {
            input: context.input.clone(),
            piped_from: context.piped_from.clone(),
            substituted_from: self.substitutions_in_all(words, context),
            ..Command::default()
        };
        for redirection in redirections {
            self.redirect(redirection, &mut command, context);
        }

        let (assignments, words) =
            words.split_at(words.iter().take_while(|word| is_assignment(word)).count());
        let fields = self.fields_or_declarations(words);

        let mark = self.variables.mark();
        command.assignments = assignments.iter().filter_map(|word| self.assign(word)).collect();
        // Assignments before a name hold for that command alone.
        let is_temporary = !assignments.is_empty() && !fields.is_empty();

        let place = self.next_place();
        self.run(command, fields, context);
        if is_temporary {
            self.variables.go_back_to(mark);
        }
        place
    }

    /// After `export` and its like, an assignment is one word and sets its variable.
    fn fields_or_declarations(&mut self, words: &[Word]) -> Vec<String> {
        let name = words.first().map(Vec::as_slice);
        if !matches!(name, Some([Part::Bare(name)]) if DECLARERS.contains(name)) {
            return self.fields(words);
        }

        let mut fields = Vec::new();
        for word in words {
            fields.push(self.expander().value(word).text);
            self.assign(word);
        }
        fields
    }

    fn assign(&mut self, word: &Word) -> Option<Assignment> {
        let Value { text, is_computed } = self.expander().value(word);
        let (target, text) = text.split_once('=')?;
        let name = target.trim_end_matches('+');

        let mut value = Value { text: text.to_owned(), is_computed };
        let earlier = self.variables.get(name).filter(|_| target.ends_with('+'));
        if let Some(earlier) = earlier.filter(|earlier| self.budget.spend(earlier.text.len())) {
            let joint = if matches!(word.last(), Some(Part::Array(_))) { " " } else { "" };
            value.text = [&earlier.text, joint, text].concat();
            value.is_computed |= earlier.is_computed;
        }

        let assignment = Assignment { name: name.to_owned(), value: value.text.clone() };
        if is_name(name) {
            self.variables.set(name, Some(value));
        }
        Some(assignment)
    }

    fn redirect(&mut self, redirection: &Redirection, command: &mut Command, context: &Context) {
        if !self.budget.spend(WORD_UNITS) {
            return;
        }
        let Redirection { descriptor, mut kind, .. } = *redirection;
        let (mut target, substituted) = match &redirection.target {
            Target::HereDocument(place) => {
                self.here_document(&context.here_documents[*place], context)
            }
            Target::Word(word) => {
                let substituted = self.substitutions(word, context);
                (self.expander().value(word).text, substituted)
            }
        };

        // `>&file` is an old spelling of `&>file`.
        let is_descriptor = target.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        if kind == RedirectKind::Duplicate && !is_descriptor && !target.starts_with('$') {
            kind = RedirectKind::Write;
        }
        if kind == RedirectKind::Text {
            command.input = Some(std::mem::take(&mut target).into());
        }
        if matches!(kind, RedirectKind::Read | RedirectKind::Text) {
            command.piped_from = span(command.piped_from.clone(), substituted);
        }
        command.redirects.push(Redirect { descriptor, kind, target });
    }

    fn here_document(&mut self, document: &HereDocument, at: &Context) -> (String, Range<usize>) {
        if !self.budget.spend(document.text.len()) {
            return (String::new(), 0..0);
        }

        let mut text = document.text.to_owned();
        if document.strips_tabs {
            text = text.split_inclusive('\n').map(|line| line.trim_start_matches('\t')).collect();
        }
        if document.expands { self.template(&text, at) } else { (text, 0..0) }
    }

    /// Lists a command, and then what it starts.
    pub(super) fn run(&mut self, mut command: Command, words: Vec<String>, context: &Context) {
        if !self.budget.spend(COMMAND_UNITS + self.folder.len().max(self.earlier_folder.len())) {
            return;
        }

        let mut words = words.into_iter();
        command.name = words.next().unwrap_or_default();
        command.program = program_of(&command.name);
        command.arguments = words.collect();
        command.folder = self.folder.to_string();
        command.parent = context.parent;
        command.shell = context.shell;
        command.is_elsewhere = context.is_elsewhere;
        self.change_folder(&command);

        let started = wrappers::started_by(&command, self.budget);
        let inside = Context {
            parent: Some(self.next_place()),
            input: command.input.clone(),
            piped_from: command.piped_from.clone(),
            handed_down: command.substituted_from.clone(),
            ..context.deeper()
        };
        self.script.commands.push(command);

        for inner in started {
            self.start(inner, &inside);
        }
    }

    fn start(&mut self, inner: Inner, context: &Context) {
        let elsewhere = || Context { shell: Shell::Bash, is_elsewhere: true, ..context.clone() };
        match inner {
            Inner::Words(words) => self.run_wrapped(words, context),
            Inner::Contained(words) => self.in_subshell(|walk| {
                walk.folder = UNKNOWN_FOLDER.into();
                walk.run_wrapped(words, &elsewhere());
            }),
            Inner::Remote(text) => self.in_subshell(|walk| walk.script(&text, &elsewhere())),
            Inner::Unread(gap) => _ = self.script.gaps.insert(gap),
            Inner::Evaluated(text) => self.script(&text, context),
            Inner::Script(shell, text) => {
                let input = context.input.clone().filter(|input| **input != text);
                let context = Context { shell, input, ..context.clone() };
                self.in_subshell(|walk| walk.script(&text, &context));
            }
            Inner::Input(text) => {
                // The shell has used its input up, so its commands get none of it.
                let handed_down = context.piped_from.clone();
                let context =
                    Context { shell: Shell::Bash, input: None, handed_down, ..context.clone() };
                self.in_subshell(|walk| walk.script(&text, &context));
            }
        }
    }

    pub(super) fn run_wrapped(&mut self, mut words: Vec<String>, context: &Context) {
        let size = words.iter().map(|word| WORD_UNITS + word.len()).sum();
        if words.is_empty() || !self.may_enter(context) || !self.budget.spend(size) {
            return;
        }

        // `env` and `sudo` take `NAME=value` before the command.
        let assignments: Vec<_> = words.iter().map_while(|word| environment_entry(word)).collect();
        words.drain(..assignments.len());

        let mark = self.variables.mark();
        for Assignment { name, value } in &assignments {
            let is_computed = value.contains(['(', '`']);
            self.variables.set(name, Some(Value { text: value.clone(), is_computed }));
        }
        let command = Command {
            assignments,
            input: context.input.clone(),
            piped_from: context.piped_from.clone(),
            substituted_from: context.handed_down.clone(),
            ..Command::default()
        };
        self.run(command, words, context);
        self.variables.go_back_to(mark);
    }

    fn change_folder(&mut self, command: &Command) {
        let folder = match command.program.as_str() {
            "cd" if command.has(&["-"]) => self.earlier_folder.to_string(),
            "popd" | "pop-location" => self.earlier_folder.to_string(),
            "cd" | "pushd" | "chdir" | "sl" | "set-location" | "push-location" => {
                let is_drive_switch =
                    |word: &&str| command.shell == Shell::Cmd && word.eq_ignore_ascii_case("/d");
                command.path(command.operands().find(|word| !is_drive_switch(word)).unwrap_or("~"))
            }
            _ => return,
        };
        let folder = if folder.len() <= MAX_FOLDER_BYTES { &folder } else { UNKNOWN_FOLDER };
        self.earlier_folder = std::mem::replace(&mut self.folder, folder.into());
    }
}

fn environment_entry(word: &str) -> Option<Assignment> {
    let (name, value) = word.split_once('=')?;
    Some(Assignment { name: name.to_owned(), value: value.to_owned() })
}
