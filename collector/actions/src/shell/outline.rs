//! A Bash script as it was typed. An agent's permission rules go by that, and not by what runs.

use std::collections::BTreeSet;

use super::syntax::tree::{Body, HereDocument, List, Part, Redirection, Stage, Target, Word};
use super::{Gap, MAX_DEPTH, MAX_SCRIPT_BYTES, RedirectKind, syntax};
use crate::Budget;

/// Nothing in it is expanded, and no wrapper is looked through.
#[derive(Debug, Default)]
pub struct Outline {
    /// Also those inside compound commands and substitutions.
    pub commands: Vec<TypedCommand>,
    pub constructs: BTreeSet<Construct>,
    pub gaps: BTreeSet<Gap>,
}

/// The redirections of a compound command stand as one with no words.
#[derive(Debug, Default)]
pub struct TypedCommand {
    /// With the assignments before the name.
    pub words: Vec<TypedWord>,
    /// Here-documents are among the script's constructs instead.
    pub redirects: Vec<(RedirectKind, TypedWord)>,
    pub is_substituted: bool,
}

#[derive(Debug, Default)]
pub struct TypedWord {
    pub typed: String,
    /// Without quotes and escapes. Expansions stay as they were typed.
    pub value: String,
    /// Only what stands outside quotes, where wildcards and braces count.
    pub bare: String,
    pub expansions: Vec<Expansion>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expansion {
    /// The name is empty where an operator changes the value.
    Variable(String),
    /// The output of commands, or a pipe to them.
    Substitution,
    /// `$(cat <<'END' … END)`, which only quotes a text.
    QuotedText,
    /// Arithmetic, an array or a pattern list.
    Other,
}

/// What a script has beyond simple commands that `;`, `&&`, `||`, `|` and line ends join.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Construct {
    Comment,
    Background,
    Negation,
    PipeOfErrors,
    Coprocess,
    /// Parentheses or braces.
    Group,
    /// `if`, `while` or `until`.
    Condition,
    /// `for` or `select`.
    Loop,
    Case,
    Function,
    /// `[[ ]]` or `(( ))`.
    Test,
    /// One that stands before a word of its command.
    EarlyRedirect,
    QuotedHereDocument,
    ExpandedHereDocument,
}

impl Construct {
    pub(super) fn opened_by(opener: &str) -> Self {
        match opener {
            "(" | "{" => Self::Group,
            "[[" => Self::Test,
            "if" | "while" | "until" => Self::Condition,
            "for" | "select" => Self::Loop,
            "case" => Self::Case,
            _ => Self::Function,
        }
    }
}

impl Outline {
    pub fn read(text: &str, budget: &Budget) -> Self {
        let mut outline = Self::default();
        if text.len() > MAX_SCRIPT_BYTES {
            outline.gaps.insert(Gap::TooLong);
        }

        let text = &text[..text.floor_char_boundary(MAX_SCRIPT_BYTES)];
        Reader { outline: &mut outline, here_documents: &[], depth: 0, is_inner: false, budget }
            .script(text);
        if budget.ran_out() {
            outline.gaps.insert(Gap::OutOfBudget);
        }
        outline
    }
}

struct Reader<'a> {
    outline: &'a mut Outline,
    here_documents: &'a [HereDocument<'a>],
    /// Of the texts that were parsed on their own.
    depth: usize,
    /// It is inside a substitution.
    is_inner: bool,
    budget: &'a Budget,
}

impl Reader<'_> {
    fn script(&mut self, text: &str) {
        let parsed = syntax::script(text, self.depth, self.budget);
        self.outline.gaps.extend(parsed.gaps);
        self.outline.constructs.extend(parsed.constructs);
        self.inside(&parsed.here_documents, |reader| reader.list(&parsed.root));
    }

    fn template(&mut self, text: &str) {
        let parsed = syntax::template(text, self.depth, self.budget);
        self.outline.gaps.extend(parsed.gaps);
        self.inside(&parsed.here_documents, |reader| drop(reader.word(&parsed.root, "")));
    }

    /// Each such text may nest as deep as the parser allows, so few of them are let inside another.
    fn inside(&mut self, here_documents: &[HereDocument], read: impl FnOnce(&mut Reader)) {
        let (depth, is_inner, budget) = (self.depth + MAX_DEPTH / 4, self.is_inner, self.budget);
        if self.depth >= MAX_DEPTH {
            self.outline.gaps.insert(Gap::TooDeep);
            return;
        }
        read(&mut Reader { outline: self.outline, here_documents, depth, is_inner, budget });
    }

    fn substituted(&mut self, read: impl FnOnce(&mut Self)) {
        let was_inner = std::mem::replace(&mut self.is_inner, true);
        read(self);
        self.is_inner = was_inner;
    }

    fn list(&mut self, list: &List) {
        list.iter().flatten().for_each(|stage| self.stage(stage));
    }

    fn stage(&mut self, stage: &Stage) {
        let mut command = TypedCommand { is_substituted: self.is_inner, ..TypedCommand::default() };
        match &stage.body {
            Body::Simple(words) => {
                let typed = words.iter().zip(&stage.typed);
                command.words = typed.map(|(word, typed)| self.word(word, typed)).collect();
            }
            Body::Group(list) | Body::Subshell(list) => self.list(list),
            Body::Loop { values, body, .. } => {
                self.unused(values);
                self.list(body);
            }
            Body::Test(words) => self.unused(words),
        }

        command.redirects.extend(stage.redirects.iter().filter_map(|one| self.redirect(one)));
        if !command.words.is_empty() || !command.redirects.is_empty() {
            self.outline.commands.push(command);
        }
    }

    /// Words that are no command's, though their substitutions run.
    fn unused(&mut self, words: &[Word]) {
        words.iter().for_each(|word| drop(self.word(word, "")));
    }

    fn redirect(&mut self, redirect: &Redirection) -> Option<(RedirectKind, TypedWord)> {
        let document = match &redirect.target {
            Target::Word(word) => return Some((redirect.kind, self.word(word, ""))),
            Target::HereDocument(place) => self.here_documents.get(*place)?,
        };

        if document.expands {
            self.outline.constructs.insert(Construct::ExpandedHereDocument);
            self.template(document.text);
        } else {
            self.outline.constructs.insert(Construct::QuotedHereDocument);
        }
        None
    }

    fn word(&mut self, parts: &Word, typed: &str) -> TypedWord {
        let mut word = TypedWord::default();
        // A word holds the text of all its substitutions, so nested ones are copied many times.
        if !self.budget.spend(2 * typed.len()) {
            return word;
        }

        word.typed = typed.to_owned();
        for part in parts {
            let (text, expansion) = self.part(part);
            word.value += text;
            word.expansions.extend(expansion);
            if let Part::Bare(text) = part {
                word.bare += text;
            }
        }
        word
    }

    fn part<'p>(&mut self, part: &'p Part) -> (&'p str, Option<Expansion>) {
        match part {
            Part::Bare(text) => (text, None),
            Part::Quoted(text) => (text, None),
            Part::Variable { written, name, inside, .. } => {
                self.word(inside, "");
                (written, Some(Expansion::Variable((*name).to_owned())))
            }
            Part::Substitution { written, commands } if self.only_quotes(written, commands) => {
                (written, Some(Expansion::QuotedText))
            }
            Part::Substitution { written, commands } => {
                self.substituted(|reader| reader.list(commands));
                (written, Some(Expansion::Substitution))
            }
            Part::Backticks { written, script } => {
                self.substituted(|reader| reader.script(script));
                (written, Some(Expansion::Substitution))
            }
            Part::Opaque { written, inside } => {
                self.word(inside, "");
                (written, Some(Expansion::Other))
            }
            Part::Template(text) => {
                self.template(text);
                (text, Some(Expansion::Other))
            }
            Part::Array(words) => {
                self.unused(words);
                ("", Some(Expansion::Other))
            }
        }
    }

    fn only_quotes(&self, written: &str, commands: &List) -> bool {
        let [pipeline] = commands.as_slice() else { return false };
        let [Stage { typed, redirects, .. }] = pipeline.as_slice() else { return false };
        let [Redirection { target: Target::HereDocument(place), .. }] = redirects.as_slice() else {
            return false;
        };

        let is_quoted = self.here_documents.get(*place).is_some_and(|document| !document.expands);
        written.starts_with('$') && *typed == ["cat"] && is_quoted
    }
}
