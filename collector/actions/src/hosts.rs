//! Hosts, in the many ways that they are written.

use std::borrow::Cow;
use std::net::IpAddr;

use url::Host;

#[rustfmt::skip]
const PORTS: &[(&str, u16)] = &[
    ("http", 80), ("https", 443), ("ws", 80), ("wss", 443), ("ftp", 21), ("ssh", 22), ("sftp", 22),
    ("scp", 22), ("git", 9418), ("rsync", 873), ("postgres", 5432), ("postgresql", 5432),
    ("mysql", 3306), ("redis", 6379), ("mongodb", 27017),
];
/// Schemes whose first name is a bucket, a socket or a file.
const WITHOUT_HOST: &[&str] = &["file", "unix", "npipe", "sqlite", "s3", "gs", "vscode", "chrome"];
const MAX_HOST_BYTES: usize = 253;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// As [`normal_host`] gives it.
    pub host: String,
    /// The one that was given, or else the usual one of the scheme.
    pub port: Option<u16>,
}

impl Endpoint {
    /// From a URL, or from `[user@]host[:port][/path]`.
    pub fn parse(text: &str) -> Option<Self> {
        let (host, port) = split(text)?;
        Some(Self { host: normal_host(host)?, port })
    }

    /// Whether it is the machine itself.
    pub fn is_local(&self) -> bool {
        match self.host.parse::<IpAddr>() {
            Ok(address) => address.is_loopback() || address.is_unspecified(),
            Err(_) => self.host == "localhost" || self.host.ends_with(".localhost"),
        }
    }
}

/// A name in lower case and in Punycode, or an address in its usual form and without brackets.
pub fn normal_host(host: &str) -> Option<String> {
    let host = host.trim_end_matches('.');
    if host.len() > MAX_HOST_BYTES || host.starts_with(['.', '-']) {
        return None;
    }
    if let Ok(address) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
        return Some(address.to_canonical().to_string());
    }

    let host = Host::parse(host).ok()?.to_string();
    host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte)).then_some(host)
}

/// The host as it is written, and the port.
pub(crate) fn split(text: &str) -> Option<(&str, Option<u16>)> {
    let (scheme, rest) = scheme_of(text).unwrap_or(("", text));
    if WITHOUT_HOST.contains(&scheme) {
        return None;
    }
    let authority = rest.trim_start_matches("//").split(['/', '?', '#', '\\']).next()?;
    let address = authority.rsplit('@').next()?;

    let (host, port) = match address.find(']') {
        Some(end) if address.starts_with('[') => {
            (&address[..=end], address[end + 1..].trim_start_matches(':'))
        }
        _ if address.parse::<IpAddr>().is_ok() => (address, ""),
        _ => address.split_once([':', ',']).unwrap_or((address, "")),
    };
    let usual =
        PORTS.iter().find(|(name, _)| name.eq_ignore_ascii_case(scheme)).map(|(_, port)| *port);
    Some((host, port.parse().ok().or(usual)))
}

/// The scheme of a URL, and what follows `://`. Of `git+https`, the last part counts.
pub(crate) fn scheme_of(text: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = text.split_once("://")?;
    let is_scheme =
        scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-:".contains(&byte));
    is_scheme.then(|| (scheme.rsplit(['+', ':']).next().unwrap_or(scheme), rest))
}

/// Splits `[user@]host:path`. One letter before the colon is a drive.
pub(crate) fn scp_like(text: &str) -> Option<(&str, &str)> {
    let colon = text.find("]:").map(|end| end + 1).or_else(|| text.find(':'))?;
    let host = &text[..colon];
    (host.len() > 1 && !host.contains(['/', '\\']) && host != "$env")
        .then(|| (host, &text[colon + 1..]))
}

/// The registry in an image's name. A name without one comes from wherever the machine is set to look.
pub(crate) fn registry_of(image: &str) -> Option<&str> {
    let (first, _) = image.split_once('/')?;
    (first.contains(['.', ':']) || first == "localhost").then_some(first)
}

/// Puts its default in place of `${NAME:-default}`, and `$` in place of `$(…)`, since the slashes
/// and colons inside them are no part of the address.
pub(crate) fn without_substitutions(address: &str) -> Cow<'_, str> {
    if !address.contains('$') {
        return address.into();
    }

    let mut pieces = address.split('$');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let default = piece
            .strip_prefix('{')
            .and_then(|inside| inside.split_once('}'))
            .and_then(|(inside, after)| Some([inside.split_once(":-")?.1, after]));
        let after = piece.strip_prefix('(').and_then(|inside| inside.rsplit_once(')'));
        plain.extend(default.unwrap_or(["$", after.map_or(piece, |(_, after)| after)]));
    }
    plain.into()
}

/// The host that serves a bucket's URL.
pub(crate) fn bucket_host(url: &str) -> Option<String> {
    let (scheme, rest) = scheme_of(url)?;
    let service = match scheme {
        "s3" => "s3.amazonaws.com",
        "gs" => "storage.googleapis.com",
        _ => return None,
    };
    Some(format!("{}.{service}", rest.split('/').next()?))
}
