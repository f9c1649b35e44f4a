//! The git repository that an event happened in.

use serde::{Deserialize, Serialize};

/// The most commits that one record lists. Of a longer rebase, the newest are kept.
pub const MAX_COMMITS: usize = 1_000;

/// As it was at the time of the event. For a command that goes elsewhere by `cd` or `git -C`, it
/// is the repository that the command went to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Repository {
    /// `HOST/OWNER/NAME`, as [`remote_name`] gives it. Missing if no remote is on a host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<String>,
    /// Without `refs/heads/`. Missing on a detached head.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The full id of the commit that was checked out. The call did not make it, unless it is
    /// also in `made`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The commits that this call made, oldest first. Only the event that ends a call has them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub made: Vec<Commit>,
}

/// One command can commit in several repositories, so each commit says where it was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    /// In full: 40 or 64 lower-case hex digits.
    pub id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remote: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

/// A remote's address as `HOST/OWNER/NAME`: without scheme, credentials, port, query and `.git`,
/// and with the host in lower case. `None` for a folder on the same machine.
pub fn remote_name(address: &str) -> Option<String> {
    let address = address.trim();
    let (host, path) = match address.split_once("://") {
        Some((scheme, _)) if scheme.eq_ignore_ascii_case("file") => return None,
        Some((_, rest)) => {
            // A password may hold any character, so the host comes after the last `@`.
            let rest = rest.rsplit('@').next()?;
            let (authority, path) = rest.split_once('/')?;
            let port = authority.rfind(':').filter(|_| !authority.ends_with(']'));
            (&authority[..port.unwrap_or(authority.len())], path)
        }
        // `git@host:owner/name`. One letter before the colon is a drive.
        None => address.rsplit('@').next()?.split_once(':').filter(|(host, _)| host.len() > 1)?,
    };

    let path = path.split(['?', '#']).next()?.trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    let in_host = |byte: u8| byte.is_ascii_alphanumeric() || b".-_[]:".contains(&byte);
    let is_plain = host.bytes().all(in_host) && !path.contains([':', ' ', '\\']);
    (is_plain && !host.is_empty() && !path.is_empty())
        .then(|| format!("{}/{path}", host.to_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_remote_gives_one_name_and_no_credentials() {
        for address in [
            "https://Git.Example.com/acme/shop.git",
            "https://ann:p@ss/w:rd@git.example.com:8443/acme/shop/?token=abc#main",
            "ssh://git@git.example.com:22/acme/shop.git/",
            "git@git.example.com:acme/shop.git",
            "git.example.com:/acme/shop",
        ] {
            assert_eq!(remote_name(address).as_deref(), Some("git.example.com/acme/shop"));
        }
        for local in ["/srv/shop.git", "../a:b", "C:/shop", "file:///srv/a", "ext::sh -c x", ""] {
            assert_eq!(remote_name(local), None, "{local}");
        }
    }
}
