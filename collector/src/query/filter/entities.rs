//! The fields that ask for an entity, and what each makes of its value.

use hooktrail_actions::hosts::Endpoint;
use hooktrail_actions::packages::search_keys;
use hooktrail_actions::shell::Script;
use hooktrail_actions::{Budget, git};
use hooktrail_core::redact::marker::{self, FINGERPRINT_DIGITS, Marker};

use super::{Field, Pattern};
use crate::sql;
use crate::store::Sql;
use crate::views::actions::EntityKind;

const NAME: &str = "COALESCE(e.folded, e.name)";
const MIN_COMMIT_DIGITS: usize = 7;
const MAX_COMMIT_DIGITS: usize = 64;
/// A range that starts at a version may well install it.
const RANGE_MARKS: [&str; 5] = ["", "^", "~", "~=", ">="];

impl Field {
    pub fn names_entities(self) -> bool {
        !self.entity_kinds().is_empty()
    }

    /// Empty for a field that is about something else.
    pub fn entity_kinds(self) -> &'static [EntityKind] {
        use EntityKind::*;
        match self {
            Self::Program => &[Program],
            Self::Reads => &[Read],
            Self::Writes => &[Written, Deleted],
            Self::File => &[Read, Written, Deleted, Named],
            Self::Domain => &[Domain],
            Self::Package => &[Package],
            Self::Repo => &[Repository],
            Self::Branch => &[Branch],
            Self::Commit => &[Commit],
            Self::Secret => &[Secret],
            _ => &[],
        }
    }
}

/// The condition on `entities e`, kind aside, or why the value can name none.
pub(super) fn condition(field: Field, value: &Pattern) -> Result<Sql, String> {
    let refuse = |what: &str| format!("\"{field}\" takes {what}, not {:?}", value.as_value());
    let named = |value: &Pattern| value.matches_folded(sql!(NAME));
    if value.unquoted() == "*" && value.exact().is_none() {
        return Ok(sql!("TRUE"));
    }

    match (field, value.exact()) {
        (Field::Reads | Field::Writes | Field::File, _) => Ok(value.matches_path(NAME)),
        (Field::Program, Some(name)) => Ok(program(name)),
        (Field::Domain, Some(address)) => Endpoint::parse(&undefanged(address))
            .map(|endpoint| sql!("e.name = ?", endpoint.host))
            .ok_or_else(|| refuse("a host such as example.com or *.example.com")),
        (Field::Domain, None) if value.unquoted().contains('/') => {
            Err(refuse("a host without a scheme or a path beside a wildcard"))
        }
        (Field::Package, _) => package(value).ok_or_else(|| refuse("NAME or NAME@VERSION")),
        (Field::Repo, Some(remote)) => Ok(match git::repository(remote) {
            Some(name) => {
                let below = Pattern::new(vec![format!("{name}/")]).then_anything();
                sql!("(e.name = ? OR ?)", name, named(&below))
            }
            None => value.matches_path(NAME),
        }),
        (Field::Branch, Some(name)) => {
            Ok(named(&Pattern::new(vec![name.trim_start_matches("refs/heads/").to_owned()])))
        }
        (Field::Commit, hash) => hash.and_then(commit).ok_or_else(|| {
            refuse(&format!("{MIN_COMMIT_DIGITS} to {MAX_COMMIT_DIGITS} hex digits of a hash"))
        }),
        // The value is not repeated, since it may be the secret itself.
        (Field::Secret, text) => text.and_then(secret).ok_or_else(|| {
            format!(
                "\"secret\" takes a fingerprint of {FINGERPRINT_DIGITS} hex digits, and never the \
                 secret itself; the Explore page turns a value into its fingerprint"
            )
        }),
        _ => Ok(named(value)),
    }
}

/// `/usr/bin/python3.12` is asked for under the name that a call of it is stored under.
fn program(name: &str) -> Sql {
    let script = Script::of_words(&[name.to_owned()], "/", &Budget::for_call());
    let plain = script.commands.first().map_or(name, |command| &command.program);
    sql!("e.name IN (?, ?)", name.to_lowercase(), plain)
}

/// Advisories write `hxxps://evil[.]example`, so that nobody follows it.
fn undefanged(address: &str) -> String {
    address.replace("[.]", ".")
}

fn package(value: &Pattern) -> Option<Sql> {
    let with_wildcards = |text: &str| Pattern::new(text.split('*').map(str::to_owned).collect());
    let detail = |text: String| with_wildcards(&text).matches("e.detail");
    let typed = value.unquoted();
    let sign = typed.match_indices('@').map(|(place, _)| place).find(|place| *place > 0);
    let (name, version) = sign.map_or((&*typed, None), |at| (&typed[..at], Some(&typed[at + 1..])));

    if name.contains('*') {
        let spellings = [name.to_owned(), name.replace(['_', '.'], "-")];
        let names = spellings.map(|name| with_wildcards(&name).matches("e.name"));
        let version = version.map_or(sql!("TRUE"), |version| detail(format!("*@{version}")));
        return Some(sql!("((?) AND ?)", Sql::join(names, " OR "), version));
    }
    if version == Some("") || name.contains(char::is_whitespace) {
        return None;
    }

    let keys = search_keys(&typed);
    let names = Sql::join(keys.iter().map(|key| Sql::from(&key.name)), ", ");
    let each = keys.iter().map(|key| {
        let ecosystem = key.ecosystem.name();
        let details = match &key.version {
            Some(version) => RANGE_MARKS.map(|mark| format!("{ecosystem}@{mark}{version}")).into(),
            None => vec![format!("{ecosystem}*")],
        };
        sql!("e.name = ? AND (?)", &key.name, Sql::join(details.into_iter().map(detail), " OR "))
    });
    (!keys.is_empty()).then(|| sql!("(e.name IN (?) AND (?))", names, Sql::join(each, " OR ")))
}

/// What is stored may be shorter than what is asked for, or longer. The outer range is for the index.
fn commit(hash: &str) -> Option<Sql> {
    let hash = hash.to_ascii_lowercase();
    if !is_hex(&hash) || !(MIN_COMMIT_DIGITS..=MAX_COMMIT_DIGITS).contains(&hash.len()) {
        return None;
    }

    Some(sql!(
        "(e.name >= ? AND e.name < ? AND (e.name >= ? OR e.name ?))",
        &hash[..MIN_COMMIT_DIGITS],
        format!("{hash}g"),
        &hash,
        Sql::in_texts((MIN_COMMIT_DIGITS..hash.len()).map(|length| &hash[..length])),
    ))
}

fn secret(text: &str) -> Option<Sql> {
    let fingerprint = match marker::read(text) {
        Some((Marker::Redacted { fingerprint, .. }, _)) => fingerprint?,
        _ => text,
    };
    (fingerprint.len() == FINGERPRINT_DIGITS && is_hex(fingerprint))
        .then(|| sql!("e.name = ?", fingerprint.to_ascii_lowercase()))
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
