//! A shell command as Claude Code's rules see it.

use hooktrail_actions::paths::resolve;
use hooktrail_actions::shell::{Construct, Expansion, RedirectKind, TypedCommand, TypedWord};

use super::needs::{self, Need, Reading};
use super::programs::{self, Wrapper};
use super::rule::CommandPattern;
use super::{Access, Rule};
use crate::call::{Command, rooted};
use crate::codex::file_name;
use crate::wildcard::HOLE;
use crate::{Call, Effect, Verdict};

/// Beyond either, Claude Code may not take a command apart.
const MAX_PARSED_BYTES: usize = 10_000;
const MAX_PARSED_COMMANDS: usize = 50;
/// Of the wrappers and assignments before one command.
const MAX_LAYERS: usize = 8;
/// In a longer command, no guesses are made at where a wrapper's options end.
const MAX_GUESSED_WORDS: usize = 32;
/// Without a bound, a chain of `cd` makes paths as long as the script.
const MAX_FOLDER_BYTES: usize = 1 << 10;
/// Stands for a working folder that is not known. Paths below it are not rooted.
const SOMEWHERE: &str = "$PWD";

#[derive(Debug)]
pub(crate) struct Script {
    pub text: String,
    pub reading: Reading,
    pub needs: Vec<Need>,
    /// Every spelling of a command that deny rules are held against, and how sure that is.
    spellings: Vec<(String, Verdict)>,
    files: Vec<File>,
    /// Some of it was not seen.
    pub is_partial: bool,
}

#[derive(Debug)]
pub(super) struct File {
    pub path: String,
    pub access: Access,
    pub is_redirected: bool,
    /// Whether Claude Code takes the word for this file.
    pub is_seen: Verdict,
}

impl Script {
    pub fn new(command: Command, folder: Option<&str>, home: Option<&str>) -> Self {
        let outline = &command.outline;
        let is_long =
            command.text.len() > MAX_PARSED_BYTES || outline.commands.len() > MAX_PARSED_COMMANDS;
        let sets_variables = outline.constructs.contains(&Construct::Loop)
            || outline.commands.iter().any(|command| match command.words.as_slice() {
                [first, ..] if ["export", "declare", "local"].contains(&first.value.as_str()) => {
                    true
                }
                words => {
                    !words.is_empty() && words.iter().all(|word| programs::assigned(word).is_some())
                }
            });

        let mut spellings = Vec::new();
        let is_coprocess = outline.constructs.contains(&Construct::Coprocess);
        let mut is_partial = command.is_cut || outline.gaps.iter().any(|gap| gap.is_limit());
        for typed in &outline.commands {
            let is_sure = Verdict::Yes.doubted_if(is_long || is_coprocess);
            is_partial |= !spell(&typed.words, is_sure, sets_variables, &mut spellings);
        }

        let reading = Reading::of(&command, sets_variables, is_long);
        let files = files(&outline.commands, folder, home, reading);
        let needs = needs::of(&outline.commands, &files, folder);
        let reading = reading.max(Reading::after_moving(&outline.commands, &files, folder));
        Self { text: command.text.trim().to_owned(), reading, needs, spellings, files, is_partial }
    }

    pub fn bytes(&self) -> usize {
        let spellings = self.spellings.iter().map(|(line, _)| line.len());
        // Its needs hold about as much again.
        2 * spellings.chain(self.files.iter().map(|file| file.path.len())).sum::<usize>()
            + self.text.len()
    }

    pub fn edited(&self) -> impl Iterator<Item = &str> {
        let edits = self.files.iter().filter(|file| file.access == Access::Edit);
        edits.map(|file| file.path.as_str())
    }

    pub fn is_denied(&self, rules: &[Rule], call: &Call) -> Verdict {
        Verdict::any(rules.iter().map(|rule| match rule {
            Rule::Command(pattern) => {
                let each =
                    self.spellings.iter().map(|(line, is_sure)| pattern.judge(line).min(*is_sure));
                let unseen = Verdict::perhaps(self.is_partial);
                Verdict::any(each).max(self.is_spelled_by(pattern)).max(unseen)
            }
            Rule::Path(access, pattern) => {
                let files =
                    self.files.iter().filter(|file| file.access == *access || !file.is_redirected);
                let each = files.map(|file| {
                    let is_meant = match (access, file.access) {
                        (Access::Edit, Access::Read) => Verdict::No,
                        (Access::Read, Access::Edit) => Verdict::CannotTell,
                        _ => file.is_seen,
                    };
                    is_meant.min(pattern.judge(&file.path, Effect::Deny, call))
                });
                Verdict::any(each).max(Verdict::perhaps(self.is_partial))
            }
            _ => Verdict::No,
        }))
    }

    pub fn is_allowed(&self, rules: &[Rule], call: &Call) -> Verdict {
        let as_a_whole = Verdict::any(rules.iter().map(|rule| match rule {
            Rule::Command(pattern) => self.is_spelled_by(pattern),
            _ => Verdict::No,
        }));

        let met = Vec::from_iter(self.needs.iter().map(|need| need.is_met_by(rules, self, call)));
        let all_met = self.needs.iter().zip(&met).map(|(need, met)| need.is_free().max(*met));
        // A command that needs no rule was not decided by these.
        let has_a_say = Verdict::any(met.iter().copied()).max(Verdict::perhaps(self.is_partial));
        let by_parts = Verdict::all(all_met).min(has_a_say);

        match self.reading {
            Reading::Parts => by_parts.max(as_a_whole.doubted_if(true)),
            Reading::Doubtful => by_parts.max(as_a_whole).doubted_if(true),
            Reading::Whole => as_a_whole,
            Reading::AlwaysAsks => Verdict::No,
        }
    }

    fn is_spelled_by(&self, pattern: &CommandPattern) -> Verdict {
        if pattern.is_exact() { pattern.judge(&self.text) } else { Verdict::No }
    }
}

/// Adds the spellings of a command, and of each that it starts. False if there are too many.
fn spell(
    mut words: &[TypedWord],
    is_sure: Verdict,
    sets_variables: bool,
    spellings: &mut Vec<(String, Verdict)>,
) -> bool {
    // Claude Code works out some variables that the script sets, and no others.
    let computed = |word: &TypedWord| {
        let is_variable = |expansion: &Expansion| matches!(expansion, Expansion::Variable(_));
        let is_set = sets_variables && word.expansions.iter().any(is_variable);
        if is_set { HOLE.to_string() } else { word.value.clone() }
    };
    let mut add = |words: &[TypedWord], is_sure: Verdict| {
        let Some(first) = words.first() else { return };
        let name = file_name(&first.value).trim_end_matches(".exe");
        let mut values = Vec::from_iter(words.iter().map(computed));
        // Escape codes are not worked out either.
        let is_coded = words.iter().any(|word| word.typed.contains("$'"));

        let mut lines =
            vec![(typed_line(words), is_sure), (values.join(" "), is_sure.doubted_if(is_coded))];
        if name != first.value && programs::assigned(first).is_none() {
            values[0] = name.to_owned();
            lines.push((values.join(" "), is_sure.doubted_if(is_coded)));
        }
        lines.dedup();
        spellings.extend(lines);
    };

    for _ in 0..MAX_LAYERS {
        add(words, is_sure);
        words = match (words.first(), Wrapper::of(words)) {
            (Some(first), _) if programs::assigned(first).is_some() => &words[1..],
            (_, Some(wrapper)) => {
                // An option that is not in our table may take a value, or hold the command.
                if words.get(1).is_some_and(|option| option.value.starts_with('-')) {
                    if words.len() > MAX_GUESSED_WORDS {
                        return false;
                    }
                    (2..words.len().min(6))
                        .for_each(|start| add(&words[start..], Verdict::CannotTell));
                }
                wrapper.inner(words)
            }
            _ => return true,
        };
    }
    false
}

pub(super) fn typed_line(words: &[TypedWord]) -> String {
    Vec::from_iter(words.iter().map(|word| word.typed.as_str())).join(" ")
}

/// The command behind all assignments and wrappers.
pub(super) fn innermost(mut words: &[TypedWord]) -> &[TypedWord] {
    loop {
        words = match (words.first(), Wrapper::of(words)) {
            (Some(first), _) if programs::assigned(first).is_some() => &words[1..],
            (_, Some(wrapper)) => wrapper.inner(words),
            _ => return words,
        };
    }
}

pub(super) fn values(words: &[TypedWord]) -> Vec<&str> {
    words.iter().map(|word| word.value.as_str()).collect()
}

fn files(
    commands: &[TypedCommand],
    folder: Option<&str>,
    home: Option<&str>,
    reading: Reading,
) -> Vec<File> {
    let (mut files, mut here) = (Vec::new(), folder.unwrap_or(SOMEWHERE).to_owned());
    let is_parsed = matches!(reading, Reading::Parts);

    for command in commands {
        let file = |word: &TypedWord, access, is_redirected, is_sure: bool| {
            let path = match (word.value.strip_prefix('~'), home) {
                (Some(below), Some(home)) if word.bare.starts_with('~') => {
                    resolve("/", &format!("{home}{below}"))
                }
                _ => rooted(&resolve(&here, &word.value)),
            };
            let is_known = word.expansions.is_empty() && !word.value.contains(HOLE);
            let path = if is_known { path } else { SOMEWHERE.to_owned() };
            File {
                path,
                access,
                is_redirected,
                is_seen: Verdict::Yes.doubted_if(!is_sure || !is_parsed),
            }
        };

        let words = innermost(&command.words);
        let values = values(words);
        for (place, access) in programs::operands(&values) {
            let is_wrapped = words.len() < command.words.len();
            // These options take a value, which is then no file.
            let may_be_value =
                ["-e", "-d", "-t", "-g", "--include", "--exclude"].contains(&values[place - 1]);
            files.push(file(&words[place], access, false, !is_wrapped && !may_be_value));
        }
        for (kind, target) in
            command.redirects.iter().filter(|(_, target)| target.value != "/dev/null")
        {
            match kind {
                RedirectKind::Duplicate | RedirectKind::Text => {}
                RedirectKind::Read => files.push(file(target, Access::Read, true, true)),
                _ => files.push(file(target, Access::Edit, true, true)),
            }
        }

        if let ["cd", _] = values[..] {
            here = file(&words[1], Access::Read, false, true).path;
            if here.len() > MAX_FOLDER_BYTES {
                here = SOMEWHERE.to_owned();
            }
        }
    }
    files
}
