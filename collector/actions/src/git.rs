//! Repositories and commits.

use crate::hosts::{Endpoint, scheme_of, scp_like};

/// Of one output.
pub const MAX_COMMITS: usize = 256;

/// `HOST/OWNER/NAME` in lower case, for a remote in any form. A local folder has none.
///
/// The owner keeps its slashes where a host has groups within groups.
pub fn repository(remote: &str) -> Option<String> {
    let remote = remote.trim();
    let (endpoint, path) = match (scheme_of(remote), scp_like(remote)) {
        (Some((_, rest)), _) => (Endpoint::parse(remote)?, rest.split_once('/')?.1),
        (None, Some((host, path))) => (Endpoint::parse(host)?, path),
        (None, None) => {
            let (host, path) = remote.split_once('/').filter(|(host, _)| host.contains('.'))?;
            (Endpoint::parse(host)?, path)
        }
    };

    let path = path.split(['?', '#']).next()?.to_lowercase();
    let path = path.trim_matches('/').trim_end_matches(".git");
    let (host, path) = match endpoint.host.as_str() {
        "ssh.github.com" | "www.github.com" => ("github.com", path),
        "altssh.gitlab.com" => ("gitlab.com", path),
        "ssh.dev.azure.com" => ("dev.azure.com", path.trim_start_matches("v3/")),
        host => (host, path),
    };
    (!path.is_empty()).then(|| format!("{host}/{}", path.replace("/_git/", "/")))
}

/// The hashes, mostly short, that git announces as `[main 1a2b3c4] subject` when it makes a commit.
///
/// Git prints none for a merge, a plain rebase, `am` or `--quiet`. A hash in a log is not taken.
pub fn commits_in(output: &str) -> Vec<&str> {
    output.split(['\n', '\r']).filter_map(announced_hash).take(MAX_COMMITS).collect()
}

fn announced_hash(line: &str) -> Option<&str> {
    let (head, _) = line.strip_prefix('[')?.split_once(']')?;
    let (branch, hash) = head.rsplit_once(' ')?;

    // The words in brackets, and those for a detached head, are translated.
    let is_branch = !branch.contains(' ') || branch.ends_with(')') || branch.contains("HEAD");
    let is_hash = (7..=64).contains(&hash.len())
        && hash.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    (is_branch && is_hash).then_some(hash)
}
