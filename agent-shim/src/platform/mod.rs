//! All that differs between operating systems. Each side offers the same names.

mod traffic;

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub use unix::*;

#[cfg(windows)]
mod windows;
#[cfg(windows)]
pub use windows::*;

use std::path::PathBuf;

pub use traffic::{Ending, Observer, Traffic};

/// Takes variables out of this process's environment. Call it before any thread is started.
pub fn forget_variables(names: &[&str]) {
    for name in names {
        // SAFETY: the process has one thread, so nothing reads the environment meanwhile.
        unsafe { std::env::remove_var(name) };
    }
}

/// The home that the agent itself was started with, else the account's. Unlike the hook's own
/// variables, a repository can set neither.
pub fn agents_home() -> Option<PathBuf> {
    parents_home().or_else(|| {
        forget_variables(&["HOME", "USERPROFILE"]);
        std::env::home_dir()
    })
}

/// Every place on `PATH` that holds the program.
pub fn on_path(program: &str) -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    let in_folder = |folder: PathBuf| {
        PROGRAM_SUFFIXES.iter().map(move |end| folder.join(format!("{program}{end}")))
    };
    folders.flat_map(in_folder).filter(|candidate| candidate.is_file()).collect()
}
