//! The real agents, offline, through `tests/rig`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::{Machine, Outcome, shared_tests};

pub fn guarded(name: &str) -> PathBuf {
    shared_tests().join("rig/guarded").join(name)
}

impl Machine {
    /// The words that run `agent` in this home, through the steps of `script`.
    pub fn rig(&self, agent: &str, script: &Value, flags: &[&str]) -> Vec<String> {
        let script = self.write("script.json", script.to_string());
        let paths =
            [shared_tests().join("rig/run-agent"), self.home().into(), self.path("shop"), script];
        let [rig, home, project, script] = paths.map(|path| path.display().to_string());
        let words = [&*rig, agent, "--home", &home, "--project", &project, "--script", &script];
        words.iter().chain(flags).map(|word| word.to_string()).collect()
    }

    pub fn run_agent(&self, agent: &str, script: &Value, flags: &[&str]) -> String {
        let words = self.rig(agent, script, flags);
        Outcome::of(Command::new(&words[0]).args(&words[1..]), b"").expect_success()
    }

    /// Gives this home the hooks and rules of the rig's guarded team.
    pub fn join_guarded_team(&self) {
        for (from, to) in [
            ("claude-settings.json", ".claude/settings.json"),
            ("codex-hooks.json", ".codex/hooks.json"),
            ("codex-default.rules", ".codex/rules/default.rules"),
        ] {
            self.write(to, fs::read(guarded(from)).unwrap());
        }
        Outcome::of(self.program("cp").arg("-R").arg(guarded("hooks")).arg("."), b"")
            .expect_silence();
    }

    /// Written by another process: a file that this one has open for writing cannot be run.
    pub fn write_script(&self, relative: &str, text: &str) -> String {
        let path = self.write(relative, "");
        let mut writer = self.program("sh");
        writer.args(["-c", r#"rm "$0" && cat >"$0" && chmod +x "$0""#]).arg(&path);
        Outcome::of(&mut writer, text.as_bytes()).expect_silence();
        path.display().to_string()
    }
}
