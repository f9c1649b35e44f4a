//! An agent as a person uses it.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::{Machine, eventually, succeed};

/// The agent's terminal, in a tmux server of its own.
pub struct Terminal(PathBuf);

impl Terminal {
    /// Claude Code with this prompt and script, for a person who has used it before, and is asked.
    pub fn with_claude_code(machine: &Machine, prompt: &str, steps: Value) -> Self {
        let project = machine.home().join("shop").display().to_string();
        let projects = json!({project: {"hasTrustDialogAccepted": true}});
        let seen_before = json!({"hasCompletedOnboarding": true, "projects": projects});
        machine.write(".claude.json", &seen_before.to_string());

        let mut rig = machine.rig("claude", &machine.script(steps));
        rig.args(["--interactive", "--", "--permission-mode", "default", prompt]);
        Self::start(machine, &rig)
    }

    pub fn start(machine: &Machine, rig: &Command) -> Self {
        let terminal = Self(machine.home().join("tmux"));
        let mut start = terminal.tmux();
        start.args(["new-session", "-d", "-x", "160", "-y", "60"]);
        succeed(start.arg(rig.get_program()).args(rig.get_args()));
        terminal
    }

    pub fn tmux(&self) -> Command {
        let mut tmux = Command::new("tmux");
        tmux.arg("-S").arg(&self.0);
        tmux
    }

    pub async fn wait_for(&self, text: &str) {
        let shown = || succeed(self.tmux().args(["capture-pane", "-p"]));
        eventually(text, async || shown().contains(text).then_some(())).await;
    }

    /// A dialog that has just opened ignores keys, so this presses until something happens.
    pub async fn press_until(
        &self,
        key: &str,
        what: &str,
        mut happened: impl AsyncFnMut() -> bool,
    ) {
        eventually(what, async || {
            succeed(self.tmux().args(["send-keys", key]));
            tokio::time::sleep(std::time::Duration::from_millis(500)).await;
            happened().await.then_some(())
        })
        .await;
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = self.tmux().args(["capture-pane", "-p"]).status();
        }
        let _ = self.tmux().arg("kill-server").status();
    }
}
