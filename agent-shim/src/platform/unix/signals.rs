//! Passes the agent's signals on to a wrapped hook, and wakes the relay when the hook ends.

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsRawFd, IntoRawFd, RawFd};
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int, sighandler_t};

const FORWARDED: [c_int; 6] = [SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2];

static HOOK: AtomicI32 = AtomicI32::new(0);
/// A signal that came before the hook had started.
static EARLY: AtomicI32 = AtomicI32::new(0);
static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static WAKE_UP: AtomicI32 = AtomicI32::new(-1);

pub struct Signals {
    wake_up: PipeReader,
}

impl Signals {
    /// Call before `command` is spawned.
    pub fn catch(command: &mut Command) -> io::Result<Self> {
        let (wake_up, writer) = io::pipe()?;
        WAKE_UP.store(writer.into_raw_fd(), SeqCst);
        set_action(SIGCHLD, handle as *const () as sighandler_t);
        for signal in FORWARDED {
            // What the agent has set to be ignored, its hook inherits so.
            if set_action(signal, handle as *const () as sighandler_t) == libc::SIG_IGN {
                set_action(signal, libc::SIG_IGN);
            }
        }
        die_with_parent(command);
        Ok(Self { wake_up })
    }

    pub fn forward_to(&self, pid: u32) {
        super::survive_file_size_limit();
        HOOK.store(pid as i32, SeqCst);
        if let signal @ 1.. = EARLY.load(SeqCst) {
            handle(signal);
        }
    }

    /// Says whether the agent had told the hook to end.
    pub fn stop_forwarding(&self) -> bool {
        HOOK.store(0, SeqCst);
        INTERRUPTED.load(SeqCst)
    }

    /// From here on a signal ends this process as it would any other.
    pub fn release(&self) {
        for signal in [SIGTERM, SIGINT, SIGHUP] {
            set_action(signal, libc::SIG_DFL);
        }
    }

    pub fn wake_up_descriptor(&self) -> RawFd {
        self.wake_up.as_raw_fd()
    }

    pub fn clear_wake_up(&mut self) {
        let _ = self.wake_up.read(&mut [0; 64]);
    }

    pub fn die_of(signal: c_int) {
        set_action(signal, libc::SIG_DFL);
        // SAFETY: the limit lives through the call. The hook has left its own core file, if any.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::raise(signal);
        }
    }
}

fn set_action(signal: c_int, action: sighandler_t) -> sighandler_t {
    // SAFETY: the action is a constant or `handle`, which calls only what a handler may.
    unsafe { libc::signal(signal, action) }
}

extern "C" fn handle(signal: c_int) {
    if signal == SIGCHLD {
        // SAFETY: one byte of a static string, to a pipe that is never closed.
        unsafe { libc::write(WAKE_UP.load(SeqCst), c"!".as_ptr().cast(), 1) };
        return;
    }
    INTERRUPTED.fetch_or(!matches!(signal, SIGUSR1 | SIGUSR2), SeqCst);
    match HOOK.load(SeqCst) {
        0 => EARLY.store(signal, SeqCst),
        // SAFETY: `kill` takes no pointers.
        pid => drop(unsafe { libc::kill(pid, signal) }),
    }
}

/// SIGKILL cannot be passed on, but Linux can send it for us. Elsewhere the hook dies only with
/// its process group, which is what both agents kill.
fn die_with_parent(command: &mut Command) {
    let ask = || {
        #[cfg(target_os = "linux")]
        // SAFETY: this option takes a number and no pointer.
        unsafe {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong)
        };
        Ok(())
    };
    // SAFETY: the closure allocates nothing and takes no lock.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, ask) };
}
