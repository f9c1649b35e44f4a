//! Stands between an agent and a hook, on one thread, so that neither can tell.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::signals::Signals;
use crate::platform::traffic::{
    CHUNK_BYTES, Ending, HEARTBEAT, MAX_KEPT_BYTES, Observer, Traffic, keep,
};

/// No pipe holds more, so whatever comes after it is from a child that the hook left behind.
const PIPE_CAPACITY: usize = 1 << 20;

pub struct Relay {
    child: Child,
    signals: Signals,
    started: Instant,
    traffic: Traffic,
    input_ended: bool,
    /// How much of the input the hook has been given.
    fed: usize,
    feed: Option<ChildStdin>,
    /// The hook's stdout and stderr, while they are open.
    outputs: [Option<File>; 2],
    buffer: Vec<u8>,
}

impl Relay {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let signals = Signals::catch(command)?;
        let started = Instant::now();
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        signals.forward_to(child.id());
        let feed = child.stdin.take();
        if let Some(feed) = &feed {
            // SAFETY: the descriptor is ours and open.
            unsafe { libc::fcntl(feed.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
        }
        let outputs =
            [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
        let (outputs, buffer) = (outputs.map(|pipe| pipe.map(File::from)), vec![0; CHUNK_BYTES]);
        Ok(Self {
            child,
            signals,
            started,
            traffic: Traffic::default(),
            input_ended: false,
            fed: 0,
            feed,
            outputs,
            buffer,
        })
    }

    /// Relays for as long as the agent waits for the hook. It may return in a copy of this process.
    pub fn run(&mut self, observer: &mut impl Observer) -> io::Result<(Ending, &Traffic)> {
        let (mut begun, mut last_beat) = (false, self.started);
        let status = loop {
            self.pump(HEARTBEAT);
            if let Some(status) = self.child.try_wait()? {
                break status;
            }
            let beat = last_beat.elapsed() >= HEARTBEAT;
            // The hook gets its input first.
            if !begun && (beat || (self.input_ended && self.feed.is_none())) {
                begun = true;
                observer.begin(&self.traffic.input);
            } else if beat {
                last_beat = Instant::now();
                observer.still_running();
            }
        };
        let mut ending = Ending {
            status,
            duration: self.started.elapsed(),
            interrupted: self.signals.stop_forwarding(),
        };
        for _ in 0..=PIPE_CAPACITY / CHUNK_BYTES {
            if self.outputs.iter().all(Option::is_none) || !self.pump(Duration::ZERO) {
                break;
            }
        }
        // A hook need not read its input, but the record needs it.
        while self.wants_input() && poll(&mut [readable(libc::STDIN_FILENO)], HEARTBEAT) {
            self.read_input();
        }

        if self.has_open_output() {
            if !begun {
                observer.begin(&self.traffic.input);
            }
            if observer.agent_waits_for_output() {
                self.outlive_hook(&mut ending, observer);
            }
        }
        Ok((ending, &self.traffic))
    }

    fn has_open_output(&self) -> bool {
        self.outputs.iter().any(Option::is_some)
    }

    /// The hook has left a child on its pipes, and the agent's wait for that is the hook's time.
    /// This process ends as the hook did, and a copy of it goes on.
    fn outlive_hook(&mut self, ending: &mut Ending, observer: &mut impl Observer) {
        self.signals.release();
        // SAFETY: this process has one thread, so its copy can go on as it likes.
        if unsafe { libc::fork() } > 0 {
            end_as(ending.status);
        }

        while self.has_open_output() {
            // Even with no events asked for, it tells when the reader has gone.
            let own_output = libc::pollfd { fd: libc::STDOUT_FILENO, events: 0, revents: 0 };
            if poll(&mut [own_output], Duration::ZERO) {
                ending.interrupted = true;
                break;
            }
            self.pump(HEARTBEAT);
            observer.still_running();
        }
        ending.duration = self.started.elapsed();
    }

    /// Ends as the hook did. If it left a child on its pipes, a copy of this process serves those.
    pub fn finish(mut self, status: ExitStatus) -> ! {
        self.signals.release();
        self.pump(Duration::ZERO);
        let in_use = |relay: &Self| relay.has_open_output() || relay.feed.is_some();
        // SAFETY: this process has one thread, so its copy can go on as it likes.
        if in_use(&self) && unsafe { libc::fork() } == 0 {
            while in_use(&self) {
                for (_, own) in self.outputs.iter().zip(1..).filter(|(pipe, _)| pipe.is_none()) {
                    // SAFETY: nothing writes to it any more, and nothing is opened from here on.
                    unsafe { libc::close(own) };
                }
                self.pump(Duration::from_secs(60));
            }
            std::process::exit(0);
        }
        end_as(status)
    }

    /// Moves whatever can move. Says whether anything did.
    fn pump(&mut self, patience: Duration) -> bool {
        let output =
            |index: usize| readable(self.outputs[index].as_ref().map_or(-1, File::as_raw_fd));
        let unfed = self.fed < self.traffic.input.len();
        let feed = self.feed.as_ref().map_or(-1, ChildStdin::as_raw_fd);
        let mut watched = [
            readable(if self.wants_input() { libc::STDIN_FILENO } else { -1 }),
            // Even with no events asked for, it tells when the reader has gone.
            libc::pollfd { fd: feed, events: if unfed { libc::POLLOUT } else { 0 }, revents: 0 },
            output(0),
            output(1),
            readable(self.signals.wake_up_descriptor()),
        ];
        let moved = poll(&mut watched, patience);
        let [input, feed, stdout, stderr, signal] =
            watched.map(|descriptor| descriptor.revents != 0);
        if feed && !unfed {
            self.feed = None;
        }
        if input {
            self.read_input();
        }
        self.feed_hook();
        for (index, _) in [stdout, stderr].iter().enumerate().filter(|(_, ready)| **ready) {
            self.copy_output(index);
        }
        if signal {
            self.signals.clear_wake_up();
        }
        moved
    }

    /// Past the limit, input is read only as fast as the hook takes it.
    fn wants_input(&self) -> bool {
        let length = self.traffic.input.len();
        !self.input_ended
            && (length < MAX_KEPT_BYTES || (self.feed.is_some() && self.fed == length))
    }

    fn read_input(&mut self) {
        if self.traffic.input.len() > MAX_KEPT_BYTES {
            self.traffic.input.truncate(MAX_KEPT_BYTES);
            self.fed = MAX_KEPT_BYTES;
        }
        match standard(libc::STDIN_FILENO).read(&mut self.buffer) {
            Ok(length @ 1..) => self.traffic.input.extend(&self.buffer[..length]),
            Err(error) if is_passing(&error) => {}
            _ => self.input_ended = true,
        }
    }

    fn feed_hook(&mut self) {
        let unfed = &self.traffic.input[self.fed..];
        if let Some(feed) = self.feed.as_mut().filter(|_| !unfed.is_empty()) {
            match feed.write(unfed) {
                Ok(length) => self.fed += length,
                Err(error) if is_passing(&error) => {}
                Err(_) => self.feed = None,
            }
        }
        if self.input_ended && self.fed == self.traffic.input.len() {
            self.feed = None;
        }
    }

    fn copy_output(&mut self, index: usize) {
        let Some(pipe) = &mut self.outputs[index] else { return };
        let open = match pipe.read(&mut self.buffer) {
            Ok(length @ 1..) => {
                keep(&mut self.traffic.outputs[index], &self.buffer[..length]);
                // If the agent has stopped reading, closing the pipe tells the hook so.
                write_all(index as RawFd + 1, &self.buffer[..length]).is_ok()
            }
            read => read.is_err_and(|error| is_passing(&error)),
        };
        if !open {
            self.outputs[index] = None;
        }
    }
}

fn end_as(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        Signals::die_of(signal);
    }
    std::process::exit(status.code().unwrap_or(1))
}

/// One of this process's standard streams, without a buffer.
fn standard(descriptor: RawFd) -> ManuallyDrop<File> {
    // SAFETY: the runtime makes sure that the three are open, and this never closes one.
    ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) })
}

/// Also where the agent has made the stream non-blocking.
fn write_all(descriptor: RawFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match standard(descriptor).write(bytes) {
            Ok(length) => bytes = &bytes[length..],
            Err(error) if is_passing(&error) => {
                poll(
                    &mut [libc::pollfd { fd: descriptor, events: libc::POLLOUT, revents: 0 }],
                    HEARTBEAT,
                );
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn is_passing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

pub(super) fn readable(descriptor: RawFd) -> libc::pollfd {
    libc::pollfd { fd: descriptor, events: libc::POLLIN, revents: 0 }
}

pub(super) fn poll(watched: &mut [libc::pollfd], patience: Duration) -> bool {
    // SAFETY: the pointer and the length are those of one slice.
    unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as _, patience.as_millis() as _) > 0 }
}
