//! Packages, and each ecosystem's rules for equal names.

use crate::git::repository;
use crate::hosts::{registry_of, scheme_of, scp_like};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ecosystem {
    Npm,
    Pypi,
    Conda,
    Cargo,
    Go,
    Gem,
    /// apt, dnf, Homebrew, winget and the like.
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Install,
    Run,
    /// It is written into a manifest, for a later install.
    Declare,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Package {
    pub ecosystem: Ecosystem,
    /// Names that the ecosystem takes for equal are the same here.
    pub name: String,
    /// A version without `==` or `v` before it, or else a range or a tag as it was written.
    pub version: Option<String>,
}

/// What one argument of a package manager names.
#[derive(Default)]
pub(crate) struct Spec {
    pub package: Option<Package>,
    /// Where it comes from, if the argument says so.
    pub address: Option<String>,
}

const ARCHIVES: &[&str] =
    &[".tar.gz", ".tgz", ".whl", ".zip", ".gem", ".deb", ".rpm", ".apk", ".git"];
const FORGES: &[(&str, &str)] =
    &[("github:", "github.com"), ("gitlab:", "gitlab.com"), ("bitbucket:", "bitbucket.org")];

/// The packages that somebody may mean, one for each ecosystem in which the text is a name.
pub fn search_keys(typed: &str) -> Vec<Package> {
    let typed = typed.trim();
    let (name, version) = match typed.split_once("==") {
        Some(pinned) => pinned,
        None => split_at_sign(typed),
    };
    let keys = Ecosystem::ALL.into_iter().filter_map(|ecosystem| {
        // What stands before a slash is more likely a scope or a host than a Homebrew tap.
        let is_spec = ecosystem != Ecosystem::System || !typed.contains('/');
        Package::new(ecosystem, name, version)
            .or_else(|| Spec::read(ecosystem, typed).package.filter(|_| is_spec))
    });
    keys.collect()
}

impl Ecosystem {
    pub const ALL: [Self; 7] =
        [Self::Npm, Self::Pypi, Self::Conda, Self::Cargo, Self::Go, Self::Gem, Self::System];

    pub fn name(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pypi => "pypi",
            Self::Conda => "conda",
            Self::Cargo => "cargo",
            Self::Go => "go",
            Self::Gem => "gem",
            Self::System => "system",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|ecosystem| ecosystem.name() == name)
    }
}

impl Package {
    pub(crate) fn new(ecosystem: Ecosystem, name: &str, version: &str) -> Option<Self> {
        let name = name.trim().to_ascii_lowercase();
        let marks: &[u8] = match ecosystem {
            Ecosystem::Npm if name.starts_with('@') => b"-_.@/",
            Ecosystem::Go => b"-_./~",
            Ecosystem::System => b"-_.+",
            _ => b"-_.",
        };
        let is_name = name.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '@')
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte));

        let name = match ecosystem {
            // PEP 503 takes any run of these marks for one dash.
            Ecosystem::Pypi => {
                let pieces = name.split(['-', '_', '.']).filter(|piece| !piece.is_empty());
                pieces.collect::<Vec<_>>().join("-")
            }
            Ecosystem::Cargo => name.replace('_', "-"),
            _ => name,
        };
        is_name.then(|| Self { ecosystem, name, version: normal_version(version) })
    }
}

pub(crate) fn normal_version(written: &str) -> Option<String> {
    let version = written.trim().trim_start_matches('=').replace(' ', "");
    let number = version
        .strip_prefix('v')
        .filter(|rest| rest.starts_with(|first: char| first.is_ascii_digit()));
    Some(number.unwrap_or(&version))
        .filter(|version| !["", "*"].contains(version))
        .map(str::to_owned)
}

impl Spec {
    pub fn read(ecosystem: Ecosystem, text: &str) -> Self {
        let text = text.trim();
        if scheme_of(text).is_some() || text.starts_with("git@") && scp_like(text).is_some() {
            return Self {
                package: from_location(ecosystem, text),
                address: Some(text.to_owned()),
            };
        }
        if ARCHIVES.iter().any(|ending| text.ends_with(ending)) && !text.contains(['@', ':']) {
            return Self { package: from_location(ecosystem, text), address: None };
        }

        let (name, version) = match ecosystem {
            Ecosystem::Npm => return Self::npm(text),
            Ecosystem::Pypi => return Self::python(text),
            Ecosystem::Conda => {
                let text = text.rsplit("::").next().unwrap_or(text);
                text.split_at(text.find(['=', '<', '>', '!', ' ']).unwrap_or(text.len()))
            }
            Ecosystem::Cargo => split_at_sign(text),
            Ecosystem::Go => match split_at_sign(text) {
                (path, version) if registry_of(path).is_some() && version != "none" => {
                    (path.trim_end_matches("/..."), version)
                }
                _ => return Self::default(),
            },
            Ecosystem::Gem => text.split_once(':').unwrap_or((text, "")),
            Ecosystem::System if text.starts_with(['.', '/']) => return Self::default(),
            Ecosystem::System => system_name(text),
        };
        Self { package: Package::new(ecosystem, name, version), address: None }
    }

    fn npm(text: &str) -> Self {
        // In `alias@npm:real@1`, the real name is what gets installed.
        let text = text.split_once("@npm:").map_or(text, |(_, real)| real);
        let text = text.trim_start_matches("npm:").trim_start_matches("jsr:");
        let (name, version) = split_at_sign(text);

        if let Some(address) = forge_address(text) {
            return Self {
                package: from_location(Ecosystem::Npm, &address),
                address: Some(address),
            };
        }
        if ["file:", "link:", "workspace:", "portal:"]
            .iter()
            .any(|local| version.starts_with(local))
        {
            return Self::default();
        }
        let address =
            forge_address(version).or_else(|| scheme_of(version).map(|_| version.to_owned()));
        let version = if address.is_some() { "" } else { version };
        Self { package: Package::new(Ecosystem::Npm, name, version), address }
    }

    /// As in PEP 508: `name[extras] version ; marker`, or `name @ URL`.
    fn python(text: &str) -> Self {
        let text = text.split(';').next().unwrap_or(text);
        let (name, rest) = text.split_at(
            text.find(['[', '=', '<', '>', '!', '~', '@', ' ', '(']).unwrap_or(text.len()),
        );
        let rest = rest.split_once(']').map_or(rest, |(_, rest)| rest);
        let rest = rest.trim_matches([' ', '@', '(', ')']);

        let address = scheme_of(rest).map(|_| rest.to_owned());
        let version = if address.is_some() { "" } else { rest };
        Self { package: Package::new(Ecosystem::Pypi, name, version), address }
    }
}

/// Splits `name@version`, where the name may start with `@`.
fn split_at_sign(text: &str) -> (&str, &str) {
    let sign = text.match_indices('@').find(|(place, _)| *place > 0);
    sign.map_or((text, ""), |(place, _)| (&text[..place], &text[place + 1..]))
}

/// Takes off a tap or a bucket, a release and an architecture.
fn system_name(text: &str) -> (&str, &str) {
    let (name, version) = text.split_once(['=', '@']).unwrap_or((text, ""));
    let name = match name.split_once('/') {
        Some((name, release)) if release.ends_with("-backports") || release.ends_with("stable") => {
            name
        }
        _ => name.rsplit('/').next().unwrap_or(name),
    };
    (name.split(':').next().unwrap_or(name), version)
}

/// npm reads `owner/name` as a repository on GitHub.
fn forge_address(text: &str) -> Option<String> {
    let forge = FORGES.iter().find_map(|(prefix, host)| Some((*host, text.strip_prefix(prefix)?)));
    let is_short = text.starts_with(char::is_alphanumeric)
        && text.matches('/').count() == 1
        && !text.contains([':', '@']);
    let (host, path) = forge.or(is_short.then_some(("github.com", text)))?;
    Some(format!("https://{host}/{path}"))
}

/// The package that a repository or an archive is named after.
pub(crate) fn from_location(ecosystem: Ecosystem, location: &str) -> Option<Package> {
    if let Some((_, egg)) = location.split_once("#egg=") {
        return Package::new(ecosystem, egg.split(['&', '[']).next()?, "");
    }
    let file =
        location.split(['?', '#']).next()?.trim_end_matches('/').rsplit(['/', '\\']).next()?;
    let (file, reference) = split_at_sign(file);
    let Some(stem) = ARCHIVES.iter().find_map(|ending| file.strip_suffix(ending)) else {
        return Package::new(ecosystem, file, reference);
    };
    if file.ends_with(".git") {
        return Package::new(ecosystem, stem, reference);
    }
    if location.contains("/archive/") {
        return Package::new(ecosystem, repository(location)?.split('/').nth(2)?, "");
    }

    let is_version =
        |place: &usize| stem[place + 1..].starts_with(|first: char| first.is_ascii_digit());
    let mark = stem.match_indices(['-', '_']).map(|(place, _)| place).find(is_version);
    let (name, version) = mark.map_or((stem, ""), |place| (&stem[..place], &stem[place + 1..]));

    // A registry's tarball has its scope in the path alone.
    let scope = location.split('/').find(|piece| piece.starts_with('@'));
    let name = scope.map_or(name.to_owned(), |scope| format!("{scope}/{name}"));
    let end = if ecosystem == Ecosystem::Npm { None } else { version.find(['-', '_']) };
    Package::new(ecosystem, &name, &version[..end.unwrap_or(version.len())])
}
