//! All that differs between operating systems. Each side offers the same names.

mod lookup;
pub mod processes;
mod traffic;

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub use unix::*;

#[cfg(windows)]
mod windows;
#[cfg(windows)]
pub use windows::*;

use std::io::Read;
use std::path::PathBuf;
use std::process::{ChildStdout, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

pub use lookup::{home, http_agent, user_name};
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
        home()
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

/// Runs a program with no input, and ends it once `patience` is over.
pub fn run_within(
    command: &mut Command,
    patience: Duration,
) -> Option<(ExitStatus, Option<ChildStdout>)> {
    let mut child =
        without_window(command).stdin(Stdio::null()).stderr(Stdio::null()).spawn().ok()?;
    let started = Instant::now();
    while started.elapsed() <= patience {
        if let Some(status) = child.try_wait().ok()? {
            return Some((status, child.stdout));
        }
        std::thread::sleep(Duration::from_millis(2));
    }

    let _ = child.kill().and_then(|()| child.wait());
    None
}

/// The start of what it prints. One read takes that, since a child of its own may keep the pipe open.
pub fn output_within(command: &mut Command, patience: Duration) -> Option<String> {
    let (_, stdout) = run_within(command.stdout(Stdio::piped()), patience)?;
    let mut printed = [0; 4096];
    let length = stdout?.read(&mut printed).ok()?;
    Some(String::from_utf8_lossy(&printed[..length]).into_owned())
}
