//! A developer's machine: a scratch home with the shim installed, and the agents run by the rig.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::{Collector, binary, path};

pub struct Machine {
    home: TempDir,
}

impl Default for Machine {
    /// With Claude Code and Codex.
    fn default() -> Self {
        let home = TempDir::new().unwrap();
        for folder in [".claude", ".codex"] {
            fs::create_dir(home.path().join(folder)).unwrap();
        }
        Self { home }
    }
}

impl Machine {
    /// With the hooks and rules of a team in `tests/rig`.
    pub fn of_team(team: &str) -> Self {
        let machine = Self::default();
        let team = path("rig").join(team);
        for (from, to) in [
            ("claude-settings.json", ".claude/settings.json"),
            ("codex-hooks.json", ".codex/hooks.json"),
            ("codex-default.rules", ".codex/rules/default.rules"),
            ("gemini-settings.json", ".gemini/settings.json"),
            ("gemini-policy.toml", ".gemini/policies/team.toml"),
            ("copilot-hooks.json", ".copilot/hooks/team.json"),
        ] {
            if team.join(from).exists() {
                machine.write(to, &fs::read_to_string(team.join(from)).unwrap());
            }
        }
        succeed(Command::new("cp").arg("-R").arg(team.join("hooks")).arg(machine.home()));
        machine
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn write(&self, relative: &str, text: &str) -> PathBuf {
        let file = self.home().join(relative);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, text).unwrap();
        file
    }

    pub fn shim(&self, arguments: &[&str]) -> Command {
        let mut shim = Command::new(binary("hooktrail-shim"));
        shim.args(arguments).env_clear().env("HOME", self.home()).env("PATH", "/usr/bin:/bin");
        shim
    }

    pub fn install(&self, collector: &Collector, flags: &[&str]) {
        let mut install = self.shim(&["install", "--url", &collector.url, "--user", "ana"]);
        succeed(install.args(["--token", &collector.enroll_token]).args(flags));
    }

    /// Runs the shim with this on its standard input.
    pub fn feed(&self, arguments: &[&str], input: &[u8]) -> Output {
        let mut shim = self.shim(arguments);
        shim.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = shim.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap()
    }

    pub fn hook(&self, event: &Value) {
        let output = self.feed(&["hook"], event.to_string().as_bytes());
        assert!(output.status.success() && output.stdout.is_empty() && output.stderr.is_empty());
    }

    pub async fn flush(&self, collector: &Collector) {
        let mut flush = tokio::process::Command::from(self.shim(&["flush", "--timeout", "90s"]));
        let output = flush.output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        collector.settle().await;
    }

    /// `run-agent` with this home and script. The caller adds `--` and the agent's own flags.
    pub fn rig(&self, agent: &str, script: &Path) -> Command {
        let mut rig = Command::new(path("rig/run-agent"));
        rig.arg(agent)
            .arg("--home")
            .arg(self.home())
            .arg("--project")
            .arg(self.home().join("shop"));
        rig.arg("--script").arg(script);
        rig
    }

    pub fn script(&self, steps: Value) -> PathBuf {
        self.write("script.json", &steps.to_string())
    }
}

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    assert!(output.status.success(), "{command:?} failed:\n{stdout}\n{stderr}");
    stdout
}
