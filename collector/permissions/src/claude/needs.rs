//! What allow rules must cover before Claude Code runs a shell command without asking.

use hooktrail_actions::shell::{Construct, Expansion, RedirectKind, TypedCommand, TypedWord};

use super::programs::{self, Allowing, Wrapper};
use super::script::{File, Script, innermost, typed_line, values};
use super::{Access, Rule, is_within};
use crate::call::Command;
use crate::{Call, Effect, Verdict};

/// How far Claude Code takes a command apart. Of two that apply, the later one holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reading {
    Parts,
    /// By its parts or not at all: that was not established.
    Doubtful,
    /// Only a rule for its exact text allows it.
    Whole,
    AlwaysAsks,
}

#[derive(Debug)]
pub(crate) enum Need {
    Command {
        /// As typed, without what allow rules surely look past.
        words: Vec<String>,
        /// The spellings that allow rules are held against, and how sure that is.
        lines: Vec<(String, Verdict)>,
        is_free: Verdict,
    },
    Path {
        access: Access,
        path: String,
        is_free: Verdict,
    },
}

impl Reading {
    pub(super) fn of(command: &Command, sets_variables: bool, is_long: bool) -> Self {
        let outline = &command.outline;
        if !outline.gaps.is_empty() && !command.is_cut {
            return Self::Doubtful;
        }

        let constructs = outline.constructs.iter().map(|construct| match construct {
            Construct::Group | Construct::Background if outline.constructs.len() == 1 => {
                Self::AlwaysAsks
            }
            Construct::Group | Construct::Background | Construct::Coprocess => Self::Whole,
            Construct::Case | Construct::Function | Construct::ExpandedHereDocument => Self::Whole,
            Construct::Loop | Construct::Test | Construct::EarlyRedirect => Self::Doubtful,
            _ => Self::Parts,
        });

        let commands = outline.commands.iter().flat_map(|command| {
            let words = command.words.iter().chain(command.redirects.iter().map(|(_, word)| word));
            words
                .map(|word| Self::of_word(word, sets_variables))
                .chain([Self::of_program(&command.words)])
        });
        let mut redirects = outline.commands.iter().flat_map(|command| &command.redirects);
        let has_here_string = redirects.any(|(kind, _)| *kind == RedirectKind::Text);

        let is_doubtful = command.is_cut || is_long || has_here_string;
        let least = if is_doubtful { Self::Doubtful } else { Self::Parts };
        constructs.chain(commands).fold(least, Self::max)
    }

    fn of_word(word: &TypedWord, sets_variables: bool) -> Self {
        let stands_alone =
            word.expansions.len() == 1 && word.value.starts_with(['$', '`', '<', '>']);
        let expansions = word.expansions.iter().map(|expansion| match expansion {
            Expansion::Variable(name) if name == "HOME" && !word.typed.contains('{') => Self::Parts,
            Expansion::Variable(name)
                if stands_alone && !sets_variables && word.value[1..] == *name =>
            {
                // Claude Code knows some of the shell's own variables.
                let may_be_known = ["PWD", "OLDPWD", "USER", "PATH", "SHELL", "TMPDIR", "RANDOM"];
                if may_be_known.contains(&name.as_str()) { Self::Doubtful } else { Self::Whole }
            }
            Expansion::QuotedText if word.typed.starts_with('"') && stands_alone => Self::Parts,
            Expansion::Substitution if stands_alone && word.value.ends_with([')', '`']) => {
                Self::Whole
            }
            _ => Self::Doubtful,
        });

        let has_choices =
            word.bare.contains('{') && (word.bare.contains(',') || word.bare.contains(".."));
        let hides_a_line =
            word.value.lines().skip(1).any(|line| line.trim_start().starts_with('#'));
        let is_odd = |letter: char| {
            (letter.is_control() || letter.is_whitespace()) && !" \t\n\0".contains(letter)
        };
        let own = if has_choices || word.typed.starts_with("$'") {
            Self::Whole
        } else if (word.expansions.is_empty() && hides_a_line)
            || word.typed.contains(is_odd)
            || word.bare.contains('$')
            || ["\\ ", "$'"].iter().any(|mark| word.typed.contains(mark))
            || (word.typed.starts_with('=') && word.typed.len() > 1)
        {
            Self::Doubtful
        } else {
            Self::Parts
        };
        expansions.fold(own, Self::max)
    }

    fn of_program(words: &[TypedWord]) -> Self {
        let (stripped, _) = strip(words);
        let inner = innermost(words);
        let is_unchecked =
            Wrapper::of(stripped).is_some_and(|wrapper| wrapper.allowing == Allowing::Unchecked);
        let only_assigns = inner.is_empty()
            && words.first().is_some_and(|word| programs::assigned(word).is_some());

        let values = values(inner);
        let has_glob = inner.iter().any(|word| word.bare.contains(['*', '?', '[']));
        let writes = programs::operands(&values).iter().any(|(_, access)| *access == Access::Edit);
        let is_risky_write = writes
            && (has_glob
                || match values[0] {
                    "cp" | "mv" => values.iter().any(|word| word.starts_with('-')),
                    "sed" => !values.iter().any(|word| word.starts_with("s/")),
                    _ => values.iter().any(|word| [".", "..", "/", "~"].contains(word)),
                });

        match programs::is_unchecked(&self::values(stripped)).max(is_unchecked.into()) {
            Verdict::Yes => Self::Whole,
            Verdict::No if !only_assigns && !is_risky_write => Self::Parts,
            _ => Self::Doubtful,
        }
    }

    /// After a `cd`, Claude Code no longer trusts where a command writes, or git's configuration.
    pub(super) fn after_moving(
        commands: &[TypedCommand],
        files: &[File],
        folder: Option<&str>,
    ) -> Self {
        let all = Vec::from_iter(commands.iter().map(|command| values(innermost(&command.words))));
        let moves = Vec::from_iter(all.iter().filter(|words| words.first() == Some(&"cd")));
        let is_wary = all.iter().any(|words| words.first() == Some(&"git"))
            || files.iter().any(|file| file.access == Access::Edit);

        let stays = |target: &str| target == "." || Some(target.trim_end_matches('/')) == folder;
        match moves[..] {
            [] => Self::Parts,
            [words] if words.len() == 2 && words[1] != "-" && (!is_wary || stays(words[1])) => {
                Self::Parts
            }
            [words] if words.len() == 2 && !words[1].starts_with(['/', '~', '$', '.']) => {
                Self::AlwaysAsks
            }
            _ => Self::Doubtful,
        }
    }
}

pub(super) fn of(commands: &[TypedCommand], files: &[File], folder: Option<&str>) -> Vec<Need> {
    let runs = commands.iter().filter(|command| {
        !innermost(&command.words).is_empty() || Wrapper::of(&command.words).is_some()
    });
    let paths = files.iter().map(|file| {
        let is_free = match (file.access, file.is_redirected) {
            (Access::Edit, true) => Verdict::No,
            _ => is_within(folder, &file.path).max(!file.is_seen),
        };
        Need::Path { access: file.access, path: file.path.clone(), is_free }
    });
    runs.map(|command| Need::of_command(&command.words)).chain(paths).collect()
}

/// Takes off what allow rules surely look past. The second is what they may look past as well.
fn strip(mut words: &[TypedWord]) -> (&[TypedWord], Option<&[TypedWord]>) {
    while let Some(first) = words.first() {
        match programs::is_harmless_assignment(first) {
            Verdict::Yes => words = &words[1..],
            Verdict::CannotTell => return (words, Some(innermost(words))),
            Verdict::No => break,
        }
    }

    while let Some(wrapper) =
        Wrapper::of(words).filter(|wrapper| wrapper.allowing == Allowing::Stripped)
    {
        let inner = wrapper.inner(words);
        if inner.is_empty() || words[0].typed.contains('/') {
            break;
        }
        if words[0].value == "time" && inner.len() + 1 < words.len() {
            return (words, Some(inner));
        }
        words = inner;
    }
    (words, None)
}

impl Need {
    fn of_command(typed: &[TypedWord]) -> Self {
        let (words, perhaps) = strip(typed);
        let mut lines = vec![(typed_line(typed), Verdict::Yes), (typed_line(words), Verdict::Yes)];
        lines.extend(perhaps.map(|words| (typed_line(words), Verdict::CannotTell)));

        // Quotes count in every word but the program's name.
        if let [name, rest @ ..] = words
            && !name.value.contains(char::is_whitespace)
        {
            let line = format!("{} {}", name.value, typed_line(rest));
            lines.push((line.trim_end().to_owned(), Verdict::Yes));
        }
        // It adds words of its own, so no exact rule is enough.
        if let [xargs, inner @ ..] = words
            && xargs.typed == "xargs"
            && inner.first().is_some_and(|name| !name.value.starts_with('-'))
        {
            lines.push((format!("{} …", typed_line(inner)), Verdict::Yes));
        }
        lines.dedup();

        let has_glob = words.iter().any(|word| word.bare.contains(['*', '?']));
        let minds_globs = words
            .first()
            .is_some_and(|name| !["ls", "cat", "wc", "echo"].contains(&name.value.as_str()));
        let is_wrapped = perhaps.is_some() || words.len() < typed.len();
        let is_free = programs::is_free(&values(perhaps.unwrap_or(words)));
        Self::Command {
            is_free: is_free.doubted_if(is_wrapped || (has_glob && minds_globs)),
            words: words.iter().map(|word| word.typed.clone()).collect(),
            lines,
        }
    }

    pub fn words(&self) -> Option<&[String]> {
        match self {
            Self::Command { words, .. } => Some(words),
            Self::Path { .. } => None,
        }
    }

    pub fn is_free(&self) -> Verdict {
        let (Self::Command { is_free, .. } | Self::Path { is_free, .. }) = self;
        *is_free
    }

    pub(super) fn is_met_by(&self, rules: &[Rule], script: &Script, call: &Call) -> Verdict {
        Verdict::any(rules.iter().map(|rule| match (self, rule) {
            (Self::Command { lines, .. }, Rule::Command(pattern)) => {
                Verdict::any(lines.iter().map(|(line, is_sure)| {
                    // An exact rule also minds how many spaces part the words.
                    let verdict = pattern.judge(line).min(*is_sure);
                    verdict.doubted_if(
                        verdict == Verdict::Yes
                            && pattern.is_exact()
                            && !script.text.contains(line),
                    )
                }))
            }
            (Self::Path { access, path, is_free }, Rule::Path(granted, pattern))
                if granted >= access && *is_free != Verdict::Yes =>
            {
                pattern.judge(path, Effect::Allow, call)
            }
            _ => Verdict::No,
        }))
    }
}
