//! What a rehearsal may use. The kernel ends one that goes beyond it, with a signal that says why.

use std::io;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::faults;

/// Unlike time by the clock, it does not run out on a busy machine or behind a slow database.
const PROCESSOR_TIME: Duration = Duration::from_secs(10);
/// On top of what the process has when it begins.
const MEMORY_BYTES: u64 = 256 << 20;

pub(super) fn impose() -> io::Result<()> {
    let seconds = faults::shorten(PROCESSOR_TIME).as_secs();
    let memory = data_bytes().map(|bytes| (Resource::Data, bytes + MEMORY_BYTES));
    let wanted = [(Resource::Core, 0), (Resource::Cpu, seconds)];

    for (resource, most) in wanted.into_iter().chain(memory) {
        let limit = getrlimit(resource);
        let current = Some(most.min(limit.current.unwrap_or(most)));
        setrlimit(resource, Rlimit { current, ..limit })?;
    }
    Ok(())
}

/// Only Linux tells.
fn data_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmData:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}
