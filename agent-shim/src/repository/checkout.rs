//! One working tree, read from git's own files. No program is started, since a repository's
//! config can make git run any code.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use hooktrail_core::text::strip_bom;
use hooktrail_core::wire::remote_name;

use crate::files::Stamp;
use crate::{platform, project};

/// For `HEAD`, a ref and a link to a folder.
const MAX_LINE_BYTES: u64 = 4 << 10;
const MAX_CONFIG_BYTES: u64 = 1 << 20;
const MAX_PACKED_REFS_BYTES: u64 = 16 << 20;

pub const BRANCHES: &str = "refs/heads/";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Checkout {
    /// Holds `HEAD` and its reflog.
    pub own: PathBuf,
    /// Holds what all the worktrees of a repository share.
    pub common: PathBuf,
}

impl Checkout {
    pub fn around(folder: &Path) -> Option<Self> {
        let root = project::root(folder)?;
        let git = root.join(".git");
        let own = match line(&git) {
            Some(link) => root.join(link.strip_prefix("gitdir:")?.trim()),
            None => git,
        };
        let common = line(&own.join("commondir")).map_or_else(|| own.clone(), |to| own.join(to));
        Some(Self { own: own.canonicalize().ok()?, common: common.canonicalize().ok()? })
    }

    /// In the middle of a rebase, the branch that is being rebased.
    pub fn branch(&self) -> Option<String> {
        let head = line(&self.own.join("HEAD"))?;
        let rebased = || {
            let folders = ["rebase-merge", "rebase-apply"];
            folders.iter().find_map(|folder| line(&self.own.join(folder).join("head-name")))
        };
        let name = head.strip_prefix("ref:").map(|name| name.trim().to_owned()).or_else(rebased)?;
        branch_name(name.strip_prefix(BRANCHES)?)
    }

    /// The commit that is checked out now, and when the file that says so was written.
    pub fn head(&self) -> Option<(String, i64)> {
        let mut source = self.own.join("HEAD");
        let mut written_us = Stamp::of(&source)?.modified_us;
        let mut id = line(&source)?;

        if id.starts_with("ref:") {
            let name = format!("{BRANCHES}{}", self.branch()?);
            source = self.common.join(&name);
            id = line(&source).or_else(|| self.packed_ref(&name))?;
            written_us = written_us.max(Stamp::of(&source).map_or(0, |stamp| stamp.modified_us));
        }
        is_id(&id).then_some((id, written_us))
    }

    fn packed_ref(&self, name: &str) -> Option<String> {
        let refs = tail(&self.common.join("packed-refs"), MAX_PACKED_REFS_BYTES)?;
        let mut pairs = refs.lines().filter_map(|line| line.split_once(' '));
        pairs.find(|(_, packed)| *packed == name).map(|(id, _)| id.to_owned())
    }

    /// `origin`, or else the first remote that is on a host.
    pub fn remote(&self) -> Option<String> {
        let config = tail(&self.common.join("config"), MAX_CONFIG_BYTES)?;
        let (mut section, mut first) = (String::new(), None);
        for line in strip_bom(&config).lines().map(str::trim) {
            if line.starts_with('[') {
                section = line.to_ascii_lowercase();
            } else if let Some((key, value)) = line.split_once('=')
                && section.starts_with("[remote")
                && key.trim().eq_ignore_ascii_case("url")
                && let Some(name) = value
                    .split_whitespace()
                    .next()
                    .and_then(|url| remote_name(url.trim_matches('"')))
            {
                if section.contains("\"origin\"") {
                    return Some(name);
                }
                first = first.or(Some(name));
            }
        }
        first
    }

    /// When an object was written, unless it has been packed since.
    pub fn object_written_us(&self, id: &str) -> Option<i64> {
        let (folder, name) = id.split_at_checked(2)?;
        Some(Stamp::of(&self.common.join("objects").join(folder).join(name))?.modified_us)
    }
}

/// `None` for the id of a detached head, and for what could lead out of the folder of refs.
pub fn branch_name(name: &str) -> Option<String> {
    let is_part = |part: &str| !part.is_empty() && !part.starts_with('.');
    let is_valid = name.split('/').all(is_part) && !name.contains([' ', ':', '\\']);
    (is_valid && !is_id(name)).then(|| name.to_owned())
}

pub fn is_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64)
        && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn line(path: &Path) -> Option<String> {
    Some(tail(path, MAX_LINE_BYTES)?.trim().to_owned())
}

/// The end of a regular file. Anything else, such as a pipe, could keep the shipper waiting.
pub fn tail(path: &Path, max_bytes: u64) -> Option<String> {
    let mut file = platform::open_regular_file(path).ok()?;
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(max_bytes))).ok()?;

    let mut bytes = Vec::new();
    file.take(max_bytes).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
