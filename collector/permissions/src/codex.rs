//! Codex's prefix rules.
//!
//! A rule names the first words of a command. Codex holds it against the commands of a script only
//! if the script is nothing but plain words. Otherwise it sees one command: the shell.

use hooktrail_actions::shell::{SHELLS, TypedWord};
use hooktrail_core::dialects::ToolKind;
use serde_json::Value;

use crate::call::{Command, Subject};
use crate::rules::unescaped;
use crate::wildcard::Wildcard;
use crate::{Call, Effect, Verdict};

/// Codex's grammar does not take these for commands.
const KEYWORDS: &[&str] = &["export", "unset", "declare", "typeset", "local", "readonly"];

/// For each word, what it may be.
#[derive(Clone, Debug)]
pub(crate) struct Rule(Vec<Vec<String>>);

#[derive(Debug)]
pub(crate) struct Script {
    pub commands: Vec<Vec<String>>,
    /// Otherwise Codex does not take it apart.
    pub is_plain: bool,
    pub is_cut: bool,
}

impl Rule {
    pub fn is_meant_by(text: &str) -> bool {
        text.starts_with("prefix")
    }

    /// `prefix(git push|pull)`, as the inventory writes it, or a `prefix_rule(…)` as it stands in a rules file.
    pub fn parse(text: &str) -> Result<Self, String> {
        let inside = |lead| text.strip_prefix(lead)?.strip_suffix(')');
        if let Some(arguments) = inside("prefix_rule(") {
            let example = r#"a prefix_rule needs a pattern such as ["git", ["push", "pull"]]"#;
            return Self::of_pattern(arguments).ok_or_else(|| example.into());
        }

        let words = inside("prefix(").ok_or("Codex's rules are written prefix(git push)")?;
        let words =
            shlex::split(&unescaped(words)).ok_or("a quote in the prefix is never closed")?;
        let choices = |word: &String| {
            let parted = word.split('|').filter(|choice| choice != word);
            parted.chain([word.as_str()]).map(str::to_owned).collect()
        };
        match words.last().map(String::as_str) {
            None => Err("a prefix needs at least one word".into()),
            Some("*") => {
                Err("Codex has no wildcard, and a prefix needs none; leave the * out".into())
            }
            Some(_) => Ok(Self(words.iter().map(choices).collect())),
        }
    }

    fn of_pattern(arguments: &str) -> Option<Self> {
        let list = arguments
            .split_once("pattern")
            .map_or(Some(arguments), |(_, rest)| rest.trim_start().strip_prefix('='))?;
        let list = serde_json::Deserializer::from_str(list).into_iter::<Value>().next()?.ok()?;

        let choices = |word: &Value| {
            let choices = word.as_array().map_or(std::slice::from_ref(word), Vec::as_slice);
            choices.iter().map(|choice| choice.as_str().map(str::to_owned)).collect()
        };
        let words: Vec<Vec<String>> =
            list.as_array()?.iter().map(choices).collect::<Option<_>>()?;
        (!words.is_empty() && words.iter().all(|choices| !choices.is_empty()))
            .then_some(Self(words))
    }

    fn judge(&self, command: &[String], goes_on: bool) -> Verdict {
        Verdict::all(self.0.iter().enumerate().map(|(place, choices)| {
            let Some(word) = command.get(place) else { return Verdict::perhaps(goes_on) };
            // A program that is named by its path also answers to its name.
            let name = if place == 0 { file_name(word) } else { word };
            let is = |choice: &String, word| Wildcard::literal(choice).judge(word);
            Verdict::any(choices.iter().map(|choice| is(choice, word).max(is(choice, name))))
        }))
    }

    /// No event says which shell ran the script.
    fn may_name_the_shell(&self) -> bool {
        let is_flag = |choice: &String| choice == "-lc" || choice == "-c";
        self.0[0].iter().any(|choice| SHELLS.contains(&file_name(choice)))
            && self.0.get(1).is_none_or(|choices| choices.iter().any(is_flag))
    }
}

pub(crate) fn decide(rules: &[Rule], effect: Effect, call: &Call) -> Verdict {
    let Subject::CodexScript(script) = &call.subject else {
        return Verdict::perhaps(ToolKind::of(&call.tool) == ToolKind::Shell);
    };
    let as_a_whole = Verdict::perhaps(rules.iter().any(Rule::may_name_the_shell));
    if !script.is_plain {
        return as_a_whole;
    }

    let commands = &script.commands;
    let each = commands.iter().enumerate().map(|(place, command)| {
        let goes_on = script.is_cut && place + 1 == commands.len();
        Verdict::any(rules.iter().map(|rule| rule.judge(command, goes_on)))
    });
    match (effect, script.is_cut) {
        (Effect::Deny, false) => Verdict::any(each),
        (Effect::Allow, false) => Verdict::all(each),
        // What was cut may hold another command, or something that is not plain.
        (Effect::Deny, true) => Verdict::CannotTell,
        (Effect::Allow, true) => Verdict::all(each).doubted_if(true).max(as_a_whole),
    }
}

impl Script {
    pub fn new(Command { outline, is_cut, .. }: &Command) -> Self {
        let is_plain = outline.constructs.is_empty()
            && (*is_cut || outline.gaps.is_empty())
            && !outline.commands.is_empty()
            && outline.commands.iter().all(|command| {
                command.redirects.is_empty()
                    && command.words.first().is_some_and(is_a_name)
                    && command.words.iter().all(is_plain)
            });

        let values = |words: &[TypedWord]| words.iter().map(|word| word.value.clone()).collect();
        let commands = outline.commands.iter().map(|command| values(&command.words));
        Self { commands: commands.collect(), is_plain, is_cut: *is_cut }
    }
}

fn is_a_name(word: &TypedWord) -> bool {
    word.typed == word.bare && !word.bare.contains('=') && !KEYWORDS.contains(&word.bare.as_str())
}

/// No shell could make anything else of it.
fn is_plain(word: &TypedWord) -> bool {
    let (mut quote, mut characters) = (None, word.typed.chars().peekable());
    while let Some(character) = characters.next() {
        let escapes = matches!(characters.peek(), Some('"' | '\\' | '$' | '`' | '\n'));
        match (quote, character) {
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None, '{' | '}' | '*' | '?' | '[' | ']' | '\\' | '~' | '^' | '#') => return false,
            (None | Some('"'), '$' | '`') => return false,
            (Some('"'), '\\') if escapes => return false,
            _ => {}
        }
    }
    word.expansions.is_empty() && !word.typed.starts_with('=')
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
