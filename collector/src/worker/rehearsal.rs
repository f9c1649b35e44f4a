//! Rehearses an attempt in a child process, whose death the collector survives and sees.
//!
//! The child is the collector's own command line once more, with the attempt in its environment.

use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::isolation::{self, ATTEMPT_LIMIT};
use super::set_aside::Cause;
use super::{Attempt, Follower};
use crate::store::Store;

const VARIABLE: &str = "HOOKTRAIL_REHEARSAL";
/// The child's first line. What goes wrong before it has nothing to do with the records.
const BEGUN: &str = "begun";

const EXIT_PASSED: i32 = 0;
const EXIT_ERROR: i32 = 70;
const EXIT_PANIC: i32 = 71;
const EXIT_INTERRUPTED: i32 = 72;

#[derive(Clone, Copy)]
pub struct Setup {
    /// Makes the command line that started the collector.
    pub command: fn() -> Command,
    /// Where the log ended then. Any record up to here may have ended the last process.
    pub inherited_end: i64,
}

pub(super) enum Verdict {
    Passed,
    Failed(Cause),
    /// The database failed, or somebody ended the child.
    Interrupted,
    NotStarted,
}

/// The attempt, if this process was started to rehearse one.
pub fn requested() -> Option<Attempt> {
    let attempt = serde_json::from_str(&std::env::var(VARIABLE).ok()?).ok()?;
    Some(Attempt { rehearsal: true, ..attempt })
}

/// The child's side. It ends the process, and returns only if it cannot begin.
pub async fn perform<F: Follower>(follower: F, attempt: Attempt, store: Store) -> anyhow::Error {
    #[cfg(unix)]
    if let Err(error) = super::limits::impose() {
        return error.into();
    }

    // The input closes when the collector dies. An orphan must not keep the database locked.
    std::thread::spawn(|| {
        let _ = std::io::stdin().read_line(&mut String::new());
        std::process::exit(EXIT_INTERRUPTED);
    });
    println!("{BEGUN}");

    let outcome = async {
        isolation::start(Arc::new(follower), attempt, store, CancellationToken::new())?.await?
    };
    let Err(error) = outcome.await else { std::process::exit(EXIT_PASSED) };
    tracing::warn!(%error, "a rehearsal failed");
    std::process::exit(match isolation::cause(&error) {
        Some(Cause::Panic) => EXIT_PANIC,
        Some(_) => EXIT_ERROR,
        None => EXIT_INTERRUPTED,
    })
}

pub(super) async fn in_child(command: Command, attempt: &Attempt) -> Verdict {
    let mut command = tokio::process::Command::from(command);
    command.env(VARIABLE, serde_json::json!(attempt).to_string());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
    let Ok(mut child) = command.spawn() else { return Verdict::NotStarted };
    let (_input, Some(output)) = (child.stdin.take(), child.stdout.take()) else {
        return Verdict::NotStarted;
    };

    let mut lines = BufReader::new(output).lines();
    let first = timeout(ATTEMPT_LIMIT, lines.next_line()).await;
    if !matches!(first, Ok(Ok(Some(line))) if line == BEGUN) {
        return match timeout(ATTEMPT_LIMIT, child.wait()).await {
            Ok(Ok(status)) if status.code().is_some() => Verdict::NotStarted,
            _ => Verdict::Interrupted,
        };
    }

    match timeout(ATTEMPT_LIMIT, child.wait()).await {
        Ok(Ok(status)) => verdict(status),
        Ok(Err(_)) => Verdict::Interrupted,
        Err(_) => Verdict::Failed(Cause::Stall),
    }
}

fn verdict(status: ExitStatus) -> Verdict {
    /// On Windows, a fault ends a process with a status code of the severity "error".
    const WINDOWS_FAULTS: i32 = 0xC000_0000_u32 as i32;
    const WINDOWS_CTRL_C: i32 = 0xC000_013A_u32 as i32;

    #[cfg(unix)]
    match std::os::unix::process::ExitStatusExt::signal(&status) {
        Some(libc::SIGXCPU) => return Verdict::Failed(Cause::Stall),
        Some(
            libc::SIGABRT
            | libc::SIGSEGV
            | libc::SIGBUS
            | libc::SIGILL
            | libc::SIGFPE
            | libc::SIGTRAP,
        ) => return Verdict::Failed(Cause::Crash),
        // SIGKILL may be anybody's. A record that eats memory meets the child's own limit first.
        _ => {}
    }

    match status.code() {
        Some(EXIT_PASSED) => Verdict::Passed,
        Some(EXIT_ERROR) => Verdict::Failed(Cause::Error),
        Some(EXIT_PANIC) => Verdict::Failed(Cause::Panic),
        Some(code) if code & WINDOWS_FAULTS == WINDOWS_FAULTS && code != WINDOWS_CTRL_C => {
            Verdict::Failed(Cause::Crash)
        }
        _ => Verdict::Interrupted,
    }
}
