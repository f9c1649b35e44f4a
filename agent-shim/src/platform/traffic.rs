//! What a relay sees pass between an agent and a hook, on any system.

use std::process::ExitStatus;
use std::time::Duration;

/// Of each stream, the start is kept for the record. All of it is passed on.
pub(super) const MAX_KEPT_BYTES: usize = 64 << 20;
pub(super) const CHUNK_BYTES: usize = 64 << 10;
pub(super) const HEARTBEAT: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Traffic {
    pub input: Vec<u8>,
    /// Stdout and stderr.
    pub outputs: [Vec<u8>; 2],
}

#[derive(Clone, Copy)]
pub struct Ending {
    pub status: ExitStatus,
    pub duration: Duration,
    /// The agent told the hook to end.
    pub interrupted: bool,
}

pub trait Observer {
    /// At most once, while the hook runs, with its input so far.
    fn begin(&mut self, input: &[u8]);
    /// After that, about every [`HEARTBEAT`].
    fn still_running(&mut self);
    /// Known once it has begun. On Windows the relay always waits.
    #[cfg_attr(windows, allow(dead_code))]
    fn agent_waits_for_output(&self) -> bool;
}

pub(super) fn keep(kept: &mut Vec<u8>, bytes: &[u8]) {
    kept.extend(&bytes[..bytes.len().min(MAX_KEPT_BYTES.saturating_sub(kept.len()))]);
}
