//! The dependencies that an edit adds to a manifest.
//!
//! An edit holds a piece of the file, which no parser takes. So lines are read one by one, and
//! where the piece does not show its section, a line counts if it has the look of a dependency.

use std::collections::BTreeSet;

use crate::packages::{Ecosystem, Package, Spec};

/// Keys beside the dependencies, whose values look like versions too.
#[rustfmt::skip]
const OTHER_KEYS: &[&str] = &[
    "version", "edition", "rust-version", "resolver", "python", "requires-python", "node", "npm", "pnpm",
    "yarn", "vscode", "description", "name", "target-version", "python_version", "minversion", "opt-level",
];

type Reader = fn(&str) -> Vec<Package>;

/// Only a manifest has one.
pub(crate) fn reader_for(path: &str) -> Option<Reader> {
    let mut names = path.rsplit('/');
    let file = names.next().unwrap_or(path).to_lowercase();
    let is_requirements = file.contains("requirements") || names.next() == Some("requirements");

    let reader: Reader = match file.as_str() {
        "package.json" => package_json,
        "cargo.toml" => |text| toml(Ecosystem::Cargo, text),
        "pyproject.toml" | "pipfile" => |text| toml(Ecosystem::Pypi, text),
        "go.mod" => |text| text.lines().filter_map(go_requirement).collect(),
        "gemfile" => |text| text.lines().filter_map(gem).collect(),
        _ if is_requirements && (file.ends_with(".txt") || file.ends_with(".in")) => {
            |text| text.lines().filter_map(python_requirement).collect()
        }
        _ => return None,
    };
    Some(reader)
}

pub(crate) fn added(read: Reader, old: &str, new: &str) -> Vec<Package> {
    let before = BTreeSet::from_iter(read(old));
    let mut packages = read(new.trim_start_matches('\u{feff}'));
    packages.retain(|package| !before.contains(package));
    packages
}

fn is_version(text: &str) -> bool {
    let number = text.trim_start_matches(['^', '~', '=', '>', '<', ' ']);
    let is_number =
        number.starts_with(|first: char| first.is_ascii_digit()) && !number.contains('/');
    is_number || ["*", "latest", "next"].contains(&text)
}

/// The texts in quotes.
fn strings(line: &str) -> impl Iterator<Item = &str> {
    let quote = line.chars().find(|next| matches!(next, '"' | '\'')).unwrap_or('"');
    line.split(quote).skip(1).step_by(2)
}

fn package_json(text: &str) -> Vec<Package> {
    let pieces: Vec<_> = text.split('"').collect();
    let mut packages = Vec::new();
    // Whether the open object lists dependencies, if its start was seen.
    let mut is_listing = None;

    for place in (1..pieces.len()).step_by(2) {
        if pieces[place - 1].contains('}') {
            is_listing = None;
        }
        match pieces[place..] {
            [key, between, ..] if between.contains('{') && between.contains(':') => {
                is_listing = Some(
                    key.ends_with("ependencies") || key == "overrides" || key == "resolutions",
                );
            }
            [key, between, value, ..] if between.trim() == ":" => {
                let is_source =
                    ["npm:", "github:", "git+"].iter().any(|start| value.starts_with(start));
                let is_likely =
                    !OTHER_KEYS.contains(&key) && (is_version(value) || is_source && key != "url");
                if is_listing.unwrap_or(is_likely) {
                    packages.extend(Spec::read(Ecosystem::Npm, &format!("{key}@{value}")).package);
                }
            }
            _ => {}
        }
    }
    packages
}

fn toml(ecosystem: Ecosystem, text: &str) -> Vec<Package> {
    let mut packages = Vec::new();
    let mut section: Option<&str> = None;
    // Whether the open array lists requirements, if its start was seen.
    let mut is_listing = None;

    for line in text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        if let Some(header) = line.strip_prefix('[') {
            let header = header.split(']').next().unwrap_or(header);
            let own_table = header.rsplit_once("dependencies.");
            packages.extend(own_table.and_then(|(_, name)| Package::new(ecosystem, name, "")));
            section = Some(header);
            continue;
        }

        let is_in_list = section.map(|name| {
            name.ends_with("dependencies")
                || name.ends_with("packages")
                || name == "dependency-groups"
        });
        let entry = line.split_once('=').filter(|_| !line.starts_with(['"', '\'']));
        let items = match entry.map(|(key, value)| (key.trim(), value.trim())) {
            Some((key, value)) if value.starts_with('[') => {
                let is_named = key.ends_with("dependencies") || key == "requires";
                is_listing = if is_named { Some(true) } else { is_in_list };
                value
            }
            Some(("version", value))
                if section.is_some_and(|name| name.contains("dependencies.")) =>
            {
                if let Some(package) = packages.last_mut() {
                    package.version =
                        strings(value).next().and_then(crate::packages::normal_version);
                }
                continue;
            }
            Some((key, value)) => {
                packages.extend(toml_entry(ecosystem, key, value, is_in_list));
                continue;
            }
            None => line,
        };

        if ecosystem == Ecosystem::Pypi {
            let is_wanted =
                |item: &&str| is_listing.unwrap_or(entry.is_none() || item.contains(['=', '>']));
            let wanted = strings(items).filter(is_wanted).filter(|item| !item.contains("::"));
            packages.extend(wanted.filter_map(python_requirement));
        }
    }
    packages
}

/// `name = "1.0"`, or `name = { version = "1.0", package = "real" }`.
fn toml_entry(
    ecosystem: Ecosystem,
    key: &str,
    value: &str,
    is_in_list: Option<bool>,
) -> Option<Package> {
    let field = |name: &str| {
        let mut fields = value.split(['{', ',']).filter_map(|field| field.split_once('='));
        strings(fields.find(|(key, _)| key.trim() == name)?.1).next()
    };
    let version = if value.starts_with('{') { field("version") } else { strings(value).next() };
    let is_likely = version.is_some_and(is_version) || field("git").is_some();

    let is_own =
        field("path").is_some() || key.ends_with(".workspace") || OTHER_KEYS.contains(&key);
    let package =
        Package::new(ecosystem, field("package").unwrap_or(key), version.unwrap_or_default());
    package.filter(|_| !is_own && is_in_list.unwrap_or(is_likely))
}

fn python_requirement(line: &str) -> Option<Package> {
    let line = line.trim().trim_start_matches("-e ");
    let line = line.split(" #").next()?.split(" --").next()?.trim_end_matches('\\');
    Spec::read(Ecosystem::Pypi, line).package
}

fn go_requirement(line: &str) -> Option<Package> {
    let line = line.rsplit("=>").next()?.trim().trim_start_matches("require ");
    let mut words = line.split_whitespace();
    let (path, version) = (words.next()?, words.next()?);
    Package::new(Ecosystem::Go, path, version)
        .filter(|_| path.contains('.') && version.starts_with('v'))
}

fn gem(line: &str) -> Option<Package> {
    let mut arguments = strings(line.trim().strip_prefix("gem")?.strip_prefix([' ', '('])?);
    let name = arguments.next()?;
    Package::new(
        Ecosystem::Gem,
        name,
        arguments.next().filter(|text| is_version(text)).unwrap_or_default(),
    )
}
