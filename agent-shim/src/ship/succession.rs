//! How a shipper makes way: for a shim that has replaced its own, and for `uninstall`.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use hooktrail_core::launcher::READY;

use crate::files::{self, Stamp};
use crate::platform;
use crate::spool::Role;
use crate::state::State;

/// A replacement that does not run may still be being written, and is tried again after this.
const TRY_AGAIN_AFTER: Duration = Duration::from_secs(2);

/// The file that a shipper was started from.
pub struct Program {
    pub path: PathBuf,
    file: File,
    stamp: Option<Stamp>,
    try_at: Instant,
}

impl Program {
    /// It goes by the name that is `registered`, where that leads here: a package manager upgrades
    /// by pointing that name at another file.
    pub fn running(registered: Option<PathBuf>) -> Option<Self> {
        let running = std::env::current_exe().ok()?;
        let path = registered.filter(|name| files::is_same_place(name, &running));
        let path = path.unwrap_or(running);

        let (file, stamp) = (File::open(&path).ok()?, Stamp::of(&path));
        Some(Self { path, file, stamp, try_at: Instant::now() })
    }

    /// Whether a shim that works has taken its place. If it is only gone, records still need sending.
    pub fn is_replaced(&mut self) -> bool {
        let is_same =
            Stamp::of(&self.path) == self.stamp && platform::is_same_file(&self.file, &self.path);
        if is_same || Instant::now() < self.try_at {
            return false;
        }

        self.try_at = Instant::now() + TRY_AGAIN_AFTER;
        let mut asking = Command::new(&self.path);
        asking.arg("ready").stdout(Stdio::null());
        let ended = platform::run_within(&mut asking, TRY_AGAIN_AFTER);
        ended.is_some_and(|(status, _)| status.code() == Some(READY.into()))
    }
}

/// Tells the shipper to leave, which that of any release does once its lock is not in its place.
/// Waits for that as long as `patience`, and says whether one was running.
pub fn dismiss_shipper(state: &State, patience: Duration) -> bool {
    let lock = state.spool().lock_path(Role::Shipper);
    if !matches!(files::lock(&lock, Duration::ZERO), Ok(None)) {
        return false;
    }

    // Moved first, since on Windows a file that is open may keep its name after it is deleted.
    let aside = lock.with_extension(format!("dismissed-{}", std::process::id()));
    if fs::rename(&lock, &aside).is_ok() {
        drop(files::lock(&aside, patience));
        let _ = fs::remove_file(aside);
    }
    true
}
