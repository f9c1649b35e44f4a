//! What a rehearsal may use. The kernel ends one that goes beyond it, with a signal that says why.

use std::io;
use std::time::Duration;

use super::faults;

/// Unlike time by the clock, it does not run out on a busy machine or behind a slow database.
const PROCESSOR_TIME: Duration = Duration::from_secs(10);
/// On top of what the process has when it begins.
const MEMORY_BYTES: u64 = 256 << 20;

pub(super) fn impose() -> io::Result<()> {
    let seconds = faults::shorten(PROCESSOR_TIME).as_secs();
    let memory = data_bytes().map(|bytes| (libc::RLIMIT_DATA, bytes + MEMORY_BYTES));
    let wanted = [(libc::RLIMIT_CORE, 0), (libc::RLIMIT_CPU, seconds)];

    for (resource, most) in wanted.into_iter().chain(memory) {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: both calls get a pointer to a live `rlimit`, and do not keep it.
        let failed = unsafe {
            libc::getrlimit(resource, &mut limit) != 0 || {
                limit.rlim_cur = limit.rlim_cur.min(most as libc::rlim_t);
                libc::setrlimit(resource, &limit) != 0
            }
        };
        if failed {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

/// Only Linux tells.
fn data_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmData:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}
