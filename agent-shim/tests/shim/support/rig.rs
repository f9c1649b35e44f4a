//! The real agents, offline, through `tests/rig`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{Machine, Outcome, shared_tests};

pub const TRUST_ALL: &[&str] = &["--", "--dangerously-bypass-hook-trust", "-s", "workspace-write"];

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

    /// Records the hashes that Codex itself gives, as a review does. Returns how many hooks it lists.
    pub fn trust_codex_hooks(&self) -> usize {
        let words = self.rig("codex", &json!([]), &["--interactive", "--", "app-server"]);
        let mut server = Command::new(&words[0]);
        let mut server = server
            .args(&words[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let hello = json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}});
        let list =
            json!({"id": 2, "method": "hooks/list", "params": {"cwds": [self.path("shop")]}});
        writeln!(server.stdin.as_ref().unwrap(), "{hello}\n{list}").unwrap();
        let replies = BufReader::new(server.stdout.as_mut().unwrap()).lines();
        let reply = replies
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap())
            .find(|reply| reply["id"] == 2)
            .unwrap();
        server.wait().unwrap();

        let hooks = reply["result"]["data"][0]["hooks"].as_array().unwrap();
        let reviews = hooks.iter().map(|hook| {
            format!("[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"])
        });
        self.write(
            ".codex/config.toml",
            fs::read_to_string(self.path(".codex/config.toml")).unwrap_or_default()
                + &reviews.collect::<String>(),
        );
        hooks.len()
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
