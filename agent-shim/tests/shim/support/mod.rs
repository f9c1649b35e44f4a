pub mod collector;
pub mod machine;
pub mod rig;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub use collector::{Collector, Mood};
pub use machine::{Machine, Outcome, stand_ins};

pub const SHIM: &str = env!("CARGO_BIN_EXE_hooktrail-shim");

/// A collector, and a machine that is enrolled with it.
pub fn enrolled() -> (Collector, Machine) {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.install(&collector, &[]).expect_success();
    (collector, machine)
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn shared_tests() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests")
}

pub fn tool_event(name: &str, id: &str) -> Value {
    json!({
        "session_id": "s1", "cwd": "/nowhere/shop", "hook_event_name": name,
        "tool_name": "Bash", "tool_input": {"command": "make test"}, "tool_use_id": id,
    })
}

/// Made at run time, so that no scanner takes it for a real one.
pub fn fake_token(digit: char) -> String {
    format!("hooktrail_{}", digit.to_string().repeat(48))
}

/// Only for processes that a test has started.
pub fn signal(pid: i32, signal: i32) {
    // SAFETY: `kill` takes no pointers.
    unsafe { libc::kill(pid, signal) };
}
