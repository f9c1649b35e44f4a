//! How many connections there may be: in all, and from one address.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};

const MAX_CONNECTIONS: usize = 10_000;

#[derive(Default)]
struct Taken {
    all: usize,
    by_address: HashMap<IpAddr, usize>,
}

pub(super) struct Slots {
    room: usize,
    taken: Arc<Mutex<Taken>>,
}

/// Free again when it is dropped.
pub(super) struct Slot {
    address: IpAddr,
    taken: Arc<Mutex<Taken>>,
}

impl Slots {
    pub fn new() -> Self {
        Self { room: room_for_connections(), taken: Arc::default() }
    }

    /// An address may be a whole office's, so it gets half. A trusted proxy's may be everybody's.
    pub fn take(&self, address: IpAddr, is_proxy: bool) -> Option<Slot> {
        let mut taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        let theirs = taken.by_address.get(&address).copied().unwrap_or(0);
        if taken.all >= self.room || (!is_proxy && theirs >= self.room / 2) {
            return None;
        }
        taken.all += 1;
        taken.by_address.insert(address, theirs + 1);
        Some(Slot { address, taken: self.taken.clone() })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        taken.all -= 1;
        if let Some(theirs @ 2..) = taken.by_address.remove(&self.address) {
            taken.by_address.insert(self.address, theirs - 1);
        }
    }
}

/// Raises the limit on open files, which often starts at 1,024, as far as it needs and may.
#[cfg(unix)]
fn room_for_connections() -> usize {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    /// For the database and for exports.
    const RESERVED_FILES: usize = 128;
    let wanted = (MAX_CONNECTIONS + RESERVED_FILES) as u64;

    // No value means no limit.
    let limit = getrlimit(Resource::Nofile);
    let raised = wanted.min(limit.maximum.unwrap_or(wanted));
    let mut files = wanted.min(limit.current.unwrap_or(wanted));
    if raised > files
        && setrlimit(Resource::Nofile, Rlimit { current: Some(raised), ..limit }).is_ok()
    {
        files = raised;
    }

    let files = files as usize;
    let room = files.saturating_sub(RESERVED_FILES).max(files / 2);
    if room < MAX_CONNECTIONS {
        tracing::warn!(connections = room, "the limit on open files allows few connections");
    }
    room
}

#[cfg(not(unix))]
fn room_for_connections() -> usize {
    MAX_CONNECTIONS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_leaves_room_for_others() {
        let slots = Slots { room: 4, taken: Arc::default() };
        let take = |last: u8, is_proxy| slots.take([192, 0, 2, last].into(), is_proxy);
        let greedy: Vec<_> = (0..9).filter_map(|_| take(1, false)).collect();
        assert!(greedy.len() == 2 && take(2, false).is_some());
        drop(greedy);
        assert_eq!((0..9).filter_map(|_| take(1, true)).collect::<Vec<_>>().len(), 4);
        assert!(slots.taken.lock().unwrap().by_address.is_empty());
    }
}
