//! The syntax tree. It keeps what decides which commands run and with what, and drops the rest.

use std::borrow::Cow;

use crate::shell::RedirectKind;

/// Pipelines in their order, whatever joins them.
pub type List<'a> = Vec<Pipeline<'a>>;
pub type Pipeline<'a> = Vec<Stage<'a>>;

pub struct Stage<'a> {
    pub body: Body<'a>,
    pub redirects: Vec<Redirection<'a>>,
    /// The words of a simple command, as they were typed.
    pub typed: Vec<&'a str>,
}

pub enum Body<'a> {
    Simple(Vec<Word<'a>>),
    /// Braces, `if`, `while`, `case` or a function, with the commands of all its branches.
    Group(List<'a>),
    Subshell(List<'a>),
    Loop {
        variable: &'a str,
        values: Vec<Word<'a>>,
        body: List<'a>,
    },
    /// Words that run nothing but their substitutions: `[[ ]]`, `(( ))` and the patterns of `case`.
    Test(Vec<Word<'a>>),
}

pub struct Redirection<'a> {
    pub descriptor: Option<u32>,
    pub kind: RedirectKind,
    pub target: Target<'a>,
}

pub enum Target<'a> {
    Word(Word<'a>),
    /// A place among the script's here-documents, since the text comes after the command's line.
    HereDocument(usize),
}

#[derive(Default)]
pub struct HereDocument<'a> {
    pub text: &'a str,
    pub delimiter: String,
    /// Its delimiter has no quotes, so `$` and backticks count in its text.
    pub expands: bool,
    pub strips_tabs: bool,
}

pub type Word<'a> = Vec<Part<'a>>;

pub enum Part<'a> {
    Bare(&'a str),
    Quoted(Cow<'a, str>),
    /// `$name` or `${…}`. The name is empty where an operator changes the value.
    Variable {
        written: &'a str,
        name: &'a str,
        is_quoted: bool,
        inside: Word<'a>,
    },
    /// `$(…)`, `<(…)` or `>(…)`.
    Substitution {
        written: &'a str,
        commands: List<'a>,
    },
    /// The script has lost one level of backslashes, so it is parsed on its own.
    Backticks {
        written: &'a str,
        script: String,
    },
    /// Arithmetic or a pattern list, which stays as written and may hold substitutions.
    Opaque {
        written: &'a str,
        inside: Word<'a>,
    },
    /// Text in single quotes where these do not stop substitutions, as in arithmetic.
    Template(&'a str),
    /// The `(…)` of `name=(…)`.
    Array(Vec<Word<'a>>),
}

impl<'a> From<Body<'a>> for Stage<'a> {
    fn from(body: Body<'a>) -> Self {
        Self { body, redirects: Vec::new(), typed: Vec::new() }
    }
}
