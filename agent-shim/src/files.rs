//! Files that are replaced whole or not at all, and locks that end with their process.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Context;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{clock, platform};

/// Windows refuses to replace a file for as long as anybody reads it, such as the shipper, an agent
/// or a virus scanner.
const READERS_PATIENCE: Duration =
    if platform::CAN_REMOVE_OPEN_FILES { Duration::ZERO } else { Duration::from_secs(5) };

/// Durable once it returns. Without `permissions`, only the owner can read the file.
pub fn replace(path: &Path, bytes: &[u8], permissions: Option<Permissions>) -> io::Result<()> {
    let draft = draft_of(path);
    let write = || {
        let mut file = platform::private_file().write(true).truncate(true).open(&draft)?;
        file.write_all(bytes)?;
        if let Some(permissions) = permissions {
            platform::keep_owner(&file, path);
            file.set_permissions(permissions)?;
        }
        file.sync_all()?;
        drop(file);
        once_allowed(READERS_PATIENCE, || fs::rename(&draft, path))
    };
    write().inspect_err(|_| drop(fs::remove_file(&draft)))?;
    path.parent().map_or(Ok(()), platform::sync_folder)
}

fn once_allowed(patience: Duration, mut change: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    /// Windows' code for a file that is open without leave to delete it.
    const SHARING_VIOLATION: i32 = 32;
    let is_refusal = |error: &io::Error| {
        error.kind() == ErrorKind::PermissionDenied
            || error.raw_os_error() == Some(SHARING_VIOLATION)
    };

    let started = Instant::now();
    loop {
        match change() {
            Err(error) if is_refusal(&error) && started.elapsed() < patience => {
                sleep(Duration::from_millis(10));
            }
            outcome => return outcome,
        }
    }
}

fn draft_of(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!(".{name}.{}.tmp", std::process::id()))
}

/// Fails where `path` could not be replaced, or made along with its folders. Leaves nothing behind.
pub fn probe(path: &Path) -> io::Result<()> {
    let first_to_make = path.ancestors().find(|it| it.parent().is_some_and(Path::exists));
    let draft = draft_of(first_to_make.unwrap_or(path));
    platform::private_file().write(true).open(&draft)?;
    fs::remove_file(draft)
}

/// Whether two paths lead to one file or folder that exists.
pub fn is_same_place(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

pub fn to_json(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// Leaves a file alone that already says the same.
pub fn save_json(path: &Path, value: &impl Serialize) -> anyhow::Result<()> {
    let bytes = to_json(value)?;
    if fs::read(path).is_ok_and(|present| present == bytes) {
        return Ok(());
    }
    replace(path, &bytes, None).with_context(|| format!("cannot write {}", path.display()))
}

pub fn load_json<T: DeserializeOwned>(path: &Path) -> anyhow::Result<Option<T>> {
    let Some(text) = read_text(path)? else { return Ok(None) };
    // serde's own message may quote a value, and these files hold tokens.
    serde_json::from_str(&text)
        .map_err(|error| anyhow::anyhow!("{} is damaged at line {}", path.display(), error.line()))
}

pub fn read_text(path: &Path) -> anyhow::Result<Option<String>> {
    unless_missing(fs::read_to_string(path))
        .with_context(|| format!("cannot read {}", path.display()))
}

pub fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// The names in a folder, sorted, without hidden files.
pub fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let mut names: Vec<String> = fs::read_dir(folder)?
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .filter(|name| !name.starts_with('.'))
        .collect();
    names.sort_unstable();
    Ok(names)
}

/// Held until the file is dropped. `None` if another process still has it after `patience`.
pub fn lock(path: &Path, patience: Duration) -> io::Result<Option<File>> {
    let file = platform::private_file().write(true).open(path)?;
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if started.elapsed() >= patience => return Ok(None),
            Err(TryLockError::WouldBlock) => sleep(Duration::from_millis(10)),
        }
    }
}

/// Differs once a file has been written to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub bytes: u64,
    pub modified_us: i64,
}

impl Stamp {
    /// `None` for anything but a regular file.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        let modified_us = clock::epoch_us(metadata.modified().ok()?);
        Some(Self { bytes: metadata.len(), modified_us })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refusal_is_tried_again_and_only_with_patience() {
        let outcome = |seconds, kind: ErrorKind| {
            let mut failures = [kind, kind].into_iter();
            let change = || failures.next().map_or(Ok(()), |kind| Err(kind.into()));
            once_allowed(Duration::from_secs(seconds), change).map_err(|error| error.kind())
        };

        assert_eq!(outcome(600, ErrorKind::PermissionDenied), Ok(()));
        assert_eq!(outcome(0, ErrorKind::PermissionDenied), Err(ErrorKind::PermissionDenied));
        assert_eq!(outcome(600, ErrorKind::StorageFull), Err(ErrorKind::StorageFull));
    }
}
