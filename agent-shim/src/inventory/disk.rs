//! Reading that tells what is absent from what cannot be read, and that never waits on a pipe.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use hooktrail_core::wire::SourceState;

use crate::{files, platform};

/// A folder with more entries than this counts as unreadable.
const MAX_NAMES: usize = 2_000;
/// So does one in which a pattern finds more than this.
const MAX_MATCHES: usize = 200;

fn state_of(error: &io::Error) -> SourceState {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => SourceState::Absent,
        _ => SourceState::Unreadable,
    }
}

pub fn is_absent(path: &Path) -> bool {
    fs::metadata(path).is_err_and(|error| state_of(&error) == SourceState::Absent)
}

pub fn read(path: &Path, max_bytes: u64) -> Result<Vec<u8>, SourceState> {
    // A device is not even opened, since that alone can have an effect.
    let metadata = fs::metadata(path).map_err(|error| state_of(&error))?;
    if !metadata.is_file() || metadata.len() > max_bytes {
        return Err(SourceState::Unreadable);
    }

    let mut bytes = Vec::new();
    let file = platform::open_regular_file(path).map_err(|error| state_of(&error))?;
    file.take(max_bytes).read_to_end(&mut bytes).map_err(|error| state_of(&error))?;
    Ok(bytes)
}

pub fn list(folder: &Path) -> Result<Vec<String>, SourceState> {
    let names = files::names_in(folder).map_err(|error| state_of(&error))?;
    if names.len() > MAX_NAMES { Err(SourceState::Unreadable) } else { Ok(names) }
}

#[derive(Default)]
pub struct Matches {
    /// Those without a `*` in their last step need not exist.
    pub paths: Vec<PathBuf>,
    pub unreadable_folders: Vec<PathBuf>,
}

/// It goes only as deep as the pattern, so a loop of links costs nothing.
pub fn find(base: &Path, pattern: &str) -> Matches {
    let mut matches = Matches { paths: vec![base.to_owned()], ..Matches::default() };
    for step in pattern.split('/') {
        let Some(ending) = step.strip_prefix('*') else {
            matches.paths.iter_mut().for_each(|path| path.push(step));
            continue;
        };

        for folder in std::mem::take(&mut matches.paths) {
            let mut names = match list(&folder) {
                Ok(names) => names,
                Err(SourceState::Absent) => continue,
                Err(_) => {
                    matches.unreadable_folders.push(folder);
                    continue;
                }
            };
            names.retain(|name| name.ends_with(ending));

            let room = MAX_MATCHES - matches.paths.len();
            matches.paths.extend(names.iter().take(room).map(|name| folder.join(name)));
            matches.unreadable_folders.extend((names.len() > room).then_some(folder));
        }
    }
    matches
}

#[cfg(unix)]
pub fn is_executable(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    fs::metadata(path).is_ok_and(|metadata| metadata.permissions().mode() & 0o111 != 0)
}

#[cfg(not(unix))]
pub fn is_executable(_path: &Path) -> bool {
    true
}
