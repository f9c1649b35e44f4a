//! One or more rules of one agent, as a person writes them.

use std::fmt;

use hooktrail_core::dialects::ToolKind;

use crate::{Call, Verdict, claude, codex};

const MAX_RULES: usize = 32;

hooktrail_core::words! {
    /// Those whose rules are understood, under the names that their records have.
    pub enum Agent {
        ClaudeCode = "claude-code",
        Codex = "codex",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Allow,
    Deny,
}

/// They are judged as if the agent had no others, in its default mode. It prints as it was written.
#[derive(Clone, Debug)]
pub struct Rules {
    written: String,
    effect: Effect,
    each: Each,
}

#[derive(Clone, Debug)]
enum Each {
    Claude(Vec<claude::Rule>),
    Codex(Vec<codex::Rule>),
}

/// The tools of which rules could decide a call.
#[derive(Debug, PartialEq)]
pub enum Tools {
    Named(Vec<String>),
    Any,
}

impl Rules {
    /// Commas part the rules. The error says what is wrong.
    pub fn parse(written: &str, effect: Effect) -> Result<Self, String> {
        let texts = split(written)?;
        let of_codex = texts.iter().filter(|text| codex::Rule::is_meant_by(text)).count();

        let each = if of_codex == 0 {
            let rules = texts.iter().map(|text| claude::Rule::parse(text, effect));
            Each::Claude(rules.collect::<Result<_, _>>()?)
        } else if of_codex == texts.len() {
            Each::Codex(texts.into_iter().map(codex::Rule::parse).collect::<Result<_, _>>()?)
        } else {
            return Err("the rules must all be Claude Code's, or all Codex's".into());
        };
        Ok(Self { written: written.to_owned(), effect, each })
    }

    pub fn agent(&self) -> Agent {
        match self.each {
            Each::Claude(_) => Agent::ClaudeCode,
            Each::Codex(_) => Agent::Codex,
        }
    }

    pub fn tools(&self) -> Tools {
        let Each::Claude(rules) = &self.each else {
            return Tools::Named(ToolKind::Shell.names().map(str::to_owned).collect());
        };
        let tools: Option<Vec<_>> = rules.iter().map(claude::Rule::tools).collect();
        tools.map_or(Tools::Any, |tools| Tools::Named(tools.concat()))
    }

    /// Whether they would have denied the call, or let it run without a question.
    pub fn decide(&self, call: &Call) -> Verdict {
        self.decide_as(self.effect, call)
    }

    /// Whether they cover any part of a command. Rules that a person already has may cover the rest.
    pub fn cover_part_of(&self, call: &Call) -> Verdict {
        match ToolKind::of(&call.tool) {
            ToolKind::Shell => self.decide_as(Effect::Deny, call),
            _ => Verdict::No,
        }
    }

    fn decide_as(&self, effect: Effect, call: &Call) -> Verdict {
        match &self.each {
            _ if call.agent != self.agent() => Verdict::No,
            Each::Claude(rules) => claude::decide(rules, effect, call),
            Each::Codex(rules) => codex::decide(rules, effect, call),
        }
    }
}

impl fmt::Display for Rules {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.written)
    }
}

fn split(written: &str) -> Result<Vec<&str>, String> {
    let unpaired =
        |bracket| format!("a {bracket} has no partner; if it is text, write \\{bracket}");
    let (mut texts, mut start, mut depth) = (Vec::new(), 0, 0_usize);

    let mut characters = written.char_indices();
    while let Some((place, character)) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '(' if depth == 0 && written[start..place].contains(')') => {
                return Err("a comma must follow a rule's )".into());
            }
            '(' => depth += 1,
            ')' => depth = depth.checked_sub(1).ok_or_else(|| unpaired(')'))?,
            ',' if depth == 0 => {
                texts.push(written[start..place].trim());
                start = place + 1;
            }
            _ => {}
        }
    }
    texts.push(written[start..].trim());

    if depth > 0 {
        return Err(unpaired('('));
    }
    if texts.len() > MAX_RULES {
        return Err(format!("up to {MAX_RULES} rules can be tried together"));
    }
    Ok(texts)
}

/// The text as it must stand between a rule's brackets.
pub(crate) fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('(', r"\(").replace(')', r"\)")
}

pub(crate) fn unescaped(text: &str) -> String {
    let pieces = text.split(r"\\").map(|piece| piece.replace(r"\(", "(").replace(r"\)", ")"));
    Vec::from_iter(pieces).join(r"\")
}
