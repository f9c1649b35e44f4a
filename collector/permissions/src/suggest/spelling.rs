//! The narrowest rules for wants that share a stem, in each agent's own syntax.

use std::collections::BTreeSet;

use serde_json::Value;

use super::wants::{Script, Want};
use super::{Obstacle, Offer, Warning, breadth};
use crate::Agent;
use crate::claude::{Access, SHELL_TOOL};
use crate::rules::escaped;

/// Where a wildcard would be too broad, this many exact rules are offered in its place.
const MAX_EXACT_RULES: usize = 3;
/// An unknown program can get no other kind of rule.
const MAX_EXACT_RULES_OF_UNKNOWN: usize = 10;
/// Nobody checks a longer command before pasting it.
const MAX_COMMAND_BYTES: usize = 200;

pub(super) fn offers(agent: Agent, wants: &BTreeSet<Want>) -> Result<Vec<Offer>, Obstacle> {
    let (mut commands, mut scripts, mut paths, mut offers) = (vec![], vec![], vec![], vec![]);
    for want in wants {
        match want {
            Want::Command(words) => commands.push(words.as_slice()),
            Want::Whole(script) => scripts.push(script),
            Want::Path(access, path) => paths.push((*access, path.as_str())),
            Want::Domain(host) => {
                offers.push(of_claude(format!("WebFetch(domain:{host})"), vec![]))
            }
            Want::Tool(tool) if is_literal(tool) && !tool.contains(['(', ',']) => {
                offers.push(of_claude(tool.clone(), vec![Warning::AnyInput]));
            }
            Want::Tool(_) => return Err(Obstacle::Untried),
        }
    }

    if scripts.len() > MAX_EXACT_RULES {
        return Err(Obstacle::Unchecked);
    }
    for script in scripts {
        offers.push(for_script(script)?);
    }
    if !commands.is_empty() {
        offers.extend(for_commands(agent, &commands)?);
    }
    if let Some((access, _)) = paths.first() {
        offers.push(for_paths(*access, &Vec::from_iter(paths.iter().map(|(_, path)| *path)))?);
    }
    Ok(offers)
}

fn for_commands(agent: Agent, commands: &[&[String]]) -> Result<Vec<Offer>, Obstacle> {
    let together = for_prefix(agent, commands);
    let is_narrow =
        together.as_ref().is_ok_and(|offer| !offer.warnings.contains(&Warning::AnyArguments));
    let is_unknown = commands.iter().all(|command| breadth::of(command).is_unknown);
    let most = if is_unknown { MAX_EXACT_RULES_OF_UNKNOWN } else { MAX_EXACT_RULES };
    if is_narrow || !(2..=most).contains(&commands.len()) {
        return Ok(vec![together?]);
    }

    let mut offers = Vec::new();
    for command in commands {
        // To Codex, the rule for one command is a wildcard for those that go on from it.
        let mut served = commands.to_vec();
        served.retain(|other| {
            other == command || agent == Agent::Codex && other.starts_with(command)
        });
        offers.push(for_prefix(agent, &served)?);
    }
    Ok(offers)
}

fn for_prefix(agent: Agent, commands: &[&[String]]) -> Result<Offer, Obstacle> {
    let mut bytes = 0;
    let shared = commands[0].iter().enumerate().take_while(|(place, word)| {
        let is_shared = commands.iter().all(|other| other.get(*place) == Some(word));
        bytes += word.len() + 1;
        is_shared && is_literal(word) && bytes <= MAX_COMMAND_BYTES
    });
    let prefix = &commands[0][..shared.count()];
    let has_more = commands.iter().any(|command| command.len() > prefix.len());

    // Every rule of Codex's is a prefix, and so allows more words than it has.
    let is_open = has_more || agent == Agent::Codex;
    let warnings = breadth::of(prefix).warnings(has_more, is_open)?;
    if agent == Agent::ClaudeCode {
        let wildcard = if has_more { " *" } else { "" };
        return Ok(of_claude(
            format!("{SHELL_TOOL}({}{wildcard})", escaped(&prefix.join(" "))),
            warnings,
        ));
    }

    let line = shlex::try_join(prefix.iter().map(String::as_str)).map_err(|_| Obstacle::Untried)?;
    let pattern = Vec::from_iter(prefix.iter().map(|word| quoted(word))).join(", ");
    Ok(Offer {
        rule: format!("prefix({})", escaped(&line)),
        pasted: format!(r#"prefix_rule(pattern = [{pattern}], decision = "allow")"#),
        warnings,
    })
}

fn for_script(Script { text, commands }: &Script) -> Result<Offer, Obstacle> {
    if text.len() > MAX_COMMAND_BYTES || !is_literal(text) {
        return Err(Obstacle::Unchecked);
    }

    // What a variable or a substitution puts in is as open as a wildcard.
    let mut warnings = Vec::new();
    for words in commands {
        let fixed = words.iter().take_while(|word| !word.contains(['$', '`'])).count();
        let has_more = fixed < words.len();
        warnings.extend(breadth::of(&words[..fixed]).warnings(has_more, has_more)?);
    }
    Ok(of_claude(format!("{SHELL_TOOL}({})", escaped(text)), warnings))
}

fn for_paths(access: Access, paths: &[&str]) -> Result<Offer, Obstacle> {
    let names = paths[0].split('/').enumerate();
    let is_shared = |(place, name): &(usize, &str)| {
        paths.iter().all(|other| other.split('/').nth(*place) == Some(name))
    };
    let shared = Vec::from_iter(names.take_while(is_shared).map(|(_, name)| name)).join("/");
    if !is_literal(&shared) || shared.contains(['$', '?', '\\']) || shared.ends_with(' ') {
        return Err(Obstacle::Untried);
    }

    let is_hidden = shared.split('/').skip(1).any(|name| name.starts_with('.'));
    let mut warnings = Vec::from_iter(is_hidden.then_some(Warning::HiddenFiles));
    warnings.extend((!shared.starts_with("./")).then_some(Warning::OutsideProject));

    let pattern = escaped(&shared).replace('[', r"\[").replace(']', r"\]");
    let below = if paths.len() > 1 { "/**" } else { "" };
    Ok(of_claude(format!("{}({pattern}{below})", access.tool()), warnings))
}

fn of_claude(rule: String, warnings: Vec<Warning>) -> Offer {
    Offer { pasted: quoted(&rule), rule, warnings }
}

/// JSON and Starlark escape alike what [`is_literal`] lets through.
fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// In a rule it stands for itself, and a reader sees all of it.
fn is_literal(text: &str) -> bool {
    let is_visible =
        |letter: char| letter.is_alphanumeric() || letter.is_ascii_graphic() || letter == ' ';
    text.chars().all(is_visible) && !text.contains('*')
}
