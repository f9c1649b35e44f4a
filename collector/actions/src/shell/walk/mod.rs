//! Goes through a syntax tree as a shell would, and lists the commands in place of running them.

mod cmd;
mod commands;
mod powershell;
mod substitutions;

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::expand::{Expander, WORD_UNITS};
use super::syntax::tree::{Body, HereDocument, List, Pipeline, Stage, Word};
use super::variables::{Value, Variables};
use super::{Gap, MAX_DEPTH, MAX_SCRIPT_BYTES, Script, Shell, syntax};
use crate::Budget;
use crate::paths::{UNKNOWN_FOLDER, resolve};

/// How often the body of a loop is listed, over all the loops around it.
const MAX_ROUNDS: usize = 64;
/// No system has a longer path.
const MAX_FOLDER_BYTES: usize = 4096;

struct Walk<'a> {
    script: Script,
    folder: Arc<str>,
    /// Where `cd -` and `popd` lead.
    earlier_folder: Arc<str>,
    variables: Variables,
    /// The commands of each substitution, by its text.
    substituted: HashMap<String, Range<usize>>,
    budget: &'a Budget,
}

/// What a command gets from the text around it.
#[derive(Clone, Default)]
struct Context<'a> {
    here_documents: &'a [HereDocument<'a>],
    shell: Shell,
    is_elsewhere: bool,
    depth: usize,
    /// How often the loops around this place list it, less one.
    repeats: usize,
    parent: Option<usize>,
    piped_from: Range<usize>,
    input: Option<Arc<str>>,
    /// The substitutions that the shell outside ran while it put this script together.
    handed_down: Range<usize>,
}

impl Context<'_> {
    fn deeper(&self) -> Self {
        Self { depth: self.depth + 1, ..self.clone() }
    }
}

pub(super) enum Start<'a> {
    Script(Shell, &'a str),
    Words(&'a [String]),
}

pub(super) fn read(start: Start, folder: &str, budget: &Budget) -> Script {
    let mut walk = Walk {
        script: Script::default(),
        folder: UNKNOWN_FOLDER.into(),
        earlier_folder: UNKNOWN_FOLDER.into(),
        variables: Variables::new(),
        substituted: HashMap::new(),
        budget,
    };
    if folder.len() <= MAX_FOLDER_BYTES {
        walk.folder = resolve("", folder).into();
    }
    match start {
        Start::Script(shell, text) => walk.script(text, &Context { shell, ..Context::default() }),
        Start::Words(words) => walk.run_wrapped(words.to_vec(), &Context::default()),
    }

    if budget.ran_out() {
        walk.script.gaps.insert(Gap::OutOfBudget);
    }
    walk.script
}

impl Walk<'_> {
    fn script(&mut self, text: &str, context: &Context) {
        if text.len() > MAX_SCRIPT_BYTES {
            self.script.gaps.insert(Gap::TooLong);
        }
        let text = &text[..text.floor_char_boundary(MAX_SCRIPT_BYTES)];
        if !self.may_enter(context) || !self.budget.spend(WORD_UNITS + text.len()) {
            return;
        }

        let mut text = Cow::from(text.strip_prefix('\u{feff}').unwrap_or(text));
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").into();
        }
        match context.shell {
            Shell::Bash => self.bash(&text, context),
            Shell::PowerShell => self.powershell(&text, context),
            Shell::Cmd => self.cmd(&text, context),
        }
    }

    fn bash(&mut self, text: &str, context: &Context) {
        let parsed = syntax::script(text, context.depth, self.budget);
        self.script.gaps.extend(parsed.gaps);

        let context = Context { here_documents: &parsed.here_documents, ..context.clone() };
        self.list(&parsed.root, &context);
    }

    /// Guards the recursion that the depth of one tree does not bound.
    fn may_enter(&mut self, context: &Context) -> bool {
        if context.depth > MAX_DEPTH {
            self.script.gaps.insert(Gap::TooDeep);
        }
        context.depth <= MAX_DEPTH
    }

    fn expander(&self) -> Expander<'_> {
        Expander { variables: &self.variables, budget: self.budget }
    }

    fn next_place(&self) -> usize {
        self.script.commands.len()
    }

    /// What a subshell does to its folder and its variables ends with it.
    fn in_subshell<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let folders = (self.folder.clone(), self.earlier_folder.clone());
        let mark = self.variables.mark();
        let result = walk(self);

        (self.folder, self.earlier_folder) = folders;
        self.variables.go_back_to(mark);
        result
    }

    fn list(&mut self, list: &List, context: &Context) {
        for pipeline in list {
            if !self.budget.spend(WORD_UNITS) {
                return;
            }
            match pipeline.as_slice() {
                [only] => _ = self.stage(only, context),
                _ => self.pipeline(pipeline, context),
            }
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline, context: &Context) {
        let is_fed = !context.piped_from.is_empty();
        let start = if is_fed { context.piped_from.start } else { self.next_place() };

        let mut context = context.clone();
        for (place, stage) in pipeline.iter().enumerate() {
            if !self.budget.spend(WORD_UNITS) {
                return;
            }
            let own_start = self.in_subshell(|walk| walk.stage(stage, &context));
            if place + 1 < pipeline.len() {
                context.piped_from = start..self.next_place();
                context.input = self.printed_since(own_start);
            }
        }
    }

    /// What the commands from this place on print, as far as that is plain to see.
    fn printed_since(&self, start: usize) -> Option<Arc<str>> {
        let mut texts = Vec::new();
        for command in &self.script.commands[start..] {
            let text = command.printed();
            let length = text.as_ref().map_or(0, |text| text.len());
            if !self.budget.spend(1 + command.arguments.len() + length) {
                break;
            }
            texts.extend(text);
        }
        if texts.len() > 1 { Some(texts.join("\n").into()) } else { texts.pop() }
    }

    /// Returns the place where its own commands start, after those of its substitutions.
    fn stage(&mut self, stage: &Stage, context: &Context) -> usize {
        if let Body::Simple(words) = &stage.body {
            return self.simple_command(words, &stage.redirects, context);
        }

        let mut context = context.deeper();
        if !stage.redirects.is_empty() {
            let place = self.simple_command(&[], &stage.redirects, &context);
            if let Some(redirected) = self.script.commands.get(place) {
                context.input = redirected.input.clone();
                context.piped_from = redirected.piped_from.clone();
            }
        }

        let start = self.next_place();
        match &stage.body {
            Body::Simple(_) => {}
            Body::Group(list) => self.list(list, &context),
            Body::Subshell(list) => self.in_subshell(|walk| walk.list(list, &context)),
            Body::Loop { variable, values, body } => self.for_loop(variable, values, body, context),
            Body::Test(words) => _ = self.substitutions_in_all(words, &context),
        }
        start
    }

    /// Lists the body once for each value. The last round that is allowed stands for all the rest.
    fn for_loop(&mut self, variable: &str, words: &[Word], body: &List, mut context: Context) {
        self.substitutions_in_all(words, &context);
        let mut values = self.fields(words);

        let allowed = MAX_ROUNDS / (context.repeats + 1);
        if values.len() > allowed {
            let rest = values.split_off(allowed - 1).join(" ");
            values.push(rest);
        }
        context.repeats = (context.repeats + 1) * values.len().max(1) - 1;

        if values.is_empty() && self.budget.spend(variable.len()) {
            self.variables.set(variable, None);
            self.list(body, &context);
        }
        let folder = self.folder.clone();
        for text in values {
            if !self.budget.spend(variable.len()) {
                return;
            }
            // A `cd` that depends on a condition must not add up over the rounds.
            self.folder = folder.clone();
            let is_computed = text.contains(['(', '`']);
            self.variables.set(variable, Some(Value { text, is_computed }));
            self.list(body, &context);
        }
    }

    fn fields(&mut self, words: &[Word]) -> Vec<String> {
        let mut fields = Vec::with_capacity(words.len());
        for word in words {
            let expanded = self.expander().add_fields(word, &mut fields);
            self.script.gaps.extend(expanded.err());
        }
        fields
    }
}
