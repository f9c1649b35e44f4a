//! A scratch home in which the shim runs. Dropping it deletes the state, which ends any shipper.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::{Collector, SHIM, eventually, fake_token};

pub struct Machine {
    home: TempDir,
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Machine {
    pub fn new() -> Self {
        Self { home: tempfile::Builder::new().prefix("shim-").tempdir().unwrap() }
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.home().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn json(&self, relative: &str) -> Value {
        serde_json::from_str(self.read(relative).trim_start_matches('\u{feff}')).unwrap()
    }

    /// With nothing of the real environment.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("HOME", self.home())
            .env("PATH", "/usr/bin:/bin")
            .current_dir(self.home());
        command
    }

    pub fn shim(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(SHIM);
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.shim(arguments), b"")
    }

    /// It finds what a test has put in `bin`, and then stand-ins for Claude Code and Codex.
    pub fn installer(&self, collector: &Collector) -> Command {
        let mut command =
            self.shim(&["install", "--url", &collector.url, "--token", &fake_token('e')]);
        command.env("PATH", std::env::join_paths([self.path("bin"), stand_ins()]).unwrap());
        command
    }

    pub fn install(&self, collector: &Collector, flags: &[&str]) -> Outcome {
        Outcome::of(self.installer(collector).args(flags), b"")
    }

    #[track_caller]
    pub fn hook(&self, event: &Value) {
        self.hook_with(&[], event);
    }

    #[track_caller]
    pub fn hook_with(&self, flags: &[&str], event: &Value) {
        let mut hook = self.shim(&["hook"]);
        Outcome::of(hook.args(flags), event.to_string().as_bytes()).expect_silence();
    }

    #[track_caller]
    pub fn flush(&self) {
        let said = self.run(&["flush", "--timeout", "60"]).expect_success();
        assert!(said.lines().all(|line| line.contains("no session has been recorded")), "{said}");
    }

    /// While this is held, hooks take a shipper to be running, as if it were stuck.
    pub fn block_shipper(&self) -> File {
        let lock = File::open(self.path(".hooktrail/spool/shipper.lock")).unwrap();
        eventually("the shipper's lock is free", || lock.try_lock().is_ok());
        lock
    }

    pub fn shipper_pids(&self) -> Vec<i32> {
        let listing =
            Command::new("ps").args(["-eww", "-o", "pid=,args="]).output().unwrap().stdout;
        let ending = format!(" ship --state {}", self.path(".hooktrail").display());
        let listing = String::from_utf8_lossy(&listing);
        let shippers = listing.lines().filter(|line| line.ends_with(&ending));
        shippers.map(|line| line.split_whitespace().next().unwrap().parse().unwrap()).collect()
    }

    pub fn spooled(&self, folder: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path(".hooktrail/spool").join(folder)).unwrap();
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths
    }
}

pub fn stand_ins() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/shim/support/agents")
}

impl Drop for Machine {
    fn drop(&mut self) {
        // In one step, so that a shipper cannot add a file while the folder is deleted.
        let _ = fs::rename(self.path(".hooktrail"), self.path("deleted"));
    }
}

impl Outcome {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        Self { status: output.status, stdout: output.stdout, stderr: output.stderr }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&[&self.stdout[..], &self.stderr].concat()).into_owned()
    }

    #[track_caller]
    pub fn expect_success(&self) -> String {
        assert!(self.status.success(), "{}: {}", self.status, self.text());
        self.text()
    }

    #[track_caller]
    pub fn expect_silence(&self) {
        assert_eq!(self.expect_success(), "");
    }

    #[track_caller]
    pub fn expect_failure(&self, cause: &str) {
        assert_eq!(self.status.code(), Some(1), "{}", self.text());
        assert!(self.text().contains(cause), "{cause:?} is not in: {}", self.text());
    }
}
