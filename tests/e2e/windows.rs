//! The shim for Windows, under Wine, with a real collector.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use hooktrail_tests::{Collector, Engine, Machine, eventually, path, succeed};
use serde_json::{Value, json};

use crate::enrolment::powershell;

const GUARD: &str =
    r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "guard.cmd"}]}]}}"#;

/// A profile with a space in its name, which has the shim in it.
struct Laptop {
    machine: Machine,
    profile: PathBuf,
    program: PathBuf,
}

impl Laptop {
    fn with_shim_in(folder: &str) -> Self {
        let machine = Machine::default();
        let profile = machine.home().join("Dev User");
        let program = profile.join(folder).join("hooktrail-shim.exe");
        fs::create_dir_all(profile.join(".codex")).unwrap();
        machine.write("Dev User/.claude/settings.json", GUARD);

        let laptop = Self { machine, profile, program };
        laptop.put_shim();
        laptop
    }

    fn put_shim(&self) {
        let built = path("../target/windows/x86_64-pc-windows-gnu/debug/hooktrail-shim.exe");
        fs::create_dir_all(self.program.parent().unwrap()).unwrap();
        fs::copy(built, &self.program).expect("tests/wine/prepare has been run");
    }

    /// Wine sets the profile itself, so cmd comes between. Its streams are files, since Wine's own
    /// processes inherit them and would keep a pipe open.
    fn run_line(&self, line: &str, input: &str) -> Output {
        let profile = on_windows(&self.profile);
        let script = format!("@set \"USERPROFILE={profile}\"\r\n@{line}\r\n@exit %ERRORLEVEL%\r\n");
        let script = self.machine.write("line.cmd", &script);
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| self.machine.home().join(name));

        let mut wine = Command::new(path("wine/run"));
        wine.env_clear().env("HOME", self.machine.home()).env("PATH", "/usr/bin:/bin");
        wine.args(["cmd", "/c", &on_windows(&script)]).current_dir(self.machine.home());
        wine.stdin(fs::File::open(self.machine.write("stdin", input)).unwrap());
        wine.stdout(fresh_file(&stdout)).stderr(fresh_file(&stderr));

        let status = wine.status().unwrap();
        Output { status, stdout: fs::read(stdout).unwrap(), stderr: fs::read(stderr).unwrap() }
    }

    fn run(&self, arguments: &str, input: &str) -> Output {
        self.run_line(&format!("\"{}\" {arguments}", on_windows(&self.program)), input)
    }

    #[track_caller]
    fn succeed(&self, arguments: &str) -> String {
        let output = self.run(arguments, "");
        assert!(output.status.success(), "{arguments}: {}", text(&output));
        text(&output)
    }

    fn install(&self, collector: &Collector) -> String {
        self.succeed(&format!("install --url {} --token {}", collector.url, collector.enroll_token))
    }

    fn codex_line(&self) -> String {
        let hooks = fs::read_to_string(self.profile.join(".codex/hooks.json")).unwrap();
        let hooks: Value = serde_json::from_str(&hooks).unwrap();
        hooks["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap().to_owned()
    }

    /// The arguments with which PowerShell starts the line's program. Here it takes `Z:` for a
    /// drive of its own, on which a script stands in for the shim.
    fn arguments_in_powershell(&self, line: &str) -> Vec<String> {
        let drive = self.machine.home().join("drive");
        let start = line.find("Z:/").unwrap() + "Z:/".len();
        let stand_in = drive.join(&line[start..line.find(".exe").unwrap() + ".exe".len()]);
        fs::create_dir_all(stand_in.parent().unwrap()).unwrap();
        fresh_file(&stand_in).write_all(b"#!/bin/sh\nprintf '%s\\n' \"$@\"\n").unwrap();
        fs::set_permissions(&stand_in, fs::Permissions::from_mode(0o755)).unwrap();

        let line = format!("$null = New-PSDrive Z FileSystem {}; {line}", drive.display());
        succeed(&mut powershell(&self.machine, &line)).lines().map(str::to_owned).collect()
    }

    fn hook_arguments(&self) -> Vec<String> {
        let state = format!("Z:{}/.hooktrail", self.profile.display());
        ["hook", "--agent", "codex", "--state", &state].map(str::to_owned).into()
    }

    /// Of this machine, in which Wine runs each program as a process.
    fn shippers(&self) -> Vec<String> {
        let listing = succeed(Command::new("ps").args(["-eww", "-o", "pid=,args="]));
        let state = on_windows(&self.profile);
        let own = listing.lines().filter(|line| line.contains(" ship ") && line.contains(&state));
        own.map(|line| line.split_whitespace().next().unwrap().to_owned()).collect()
    }
}

fn fresh_file(path: &Path) -> fs::File {
    let _ = fs::remove_file(path);
    fs::File::create(path).unwrap()
}

fn on_windows(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', "\\")
}

fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

fn call(id: &str, command: &str) -> String {
    let event = json!({
        "session_id": "s1", "cwd": "C:\\shop", "hook_event_name": "PreToolUse", "turn_id": "t1",
        "tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": id,
    });
    event.to_string()
}

#[tokio::test]
#[ignore = "needs Wine and PowerShell; run tests/run"]
async fn it_installs_records_wraps_upgrades_and_uninstalls() {
    let (collector, laptop) = (Collector::start(Engine::Sqlite).await, Laptop::with_shim_in("bin"));
    let said = laptop.install(&collector);
    assert!(
        said.contains("Enrolled with") && said.contains("your own hooks are not timed"),
        "{said}"
    );

    // Codex gives this line to PowerShell, and where it has none to cmd.
    let line = laptop.codex_line();
    assert_eq!(laptop.arguments_in_powershell(&line), laptop.hook_arguments());
    let hook = laptop.run_line(&line, &call("call-1", "make test"));
    assert!(hook.status.success() && text(&hook).is_empty(), "{}", text(&hook));
    eventually("the shipper to deliver", async || collector.items("tool-calls", "").await.pop())
        .await;

    laptop.machine.write("guard.cmd", "@echo not on main 1>&2\r\n@exit 2\r\n");
    let guard = laptop.run("wrap --agent codex -- cmd /c guard.cmd", &call("call-2", "git push"));
    assert_eq!((guard.status.code(), text(&guard).trim()), (Some(2), "not on main"));
    laptop.succeed("flush --timeout 90s");
    collector.settle().await;
    assert_eq!(collector.items("hook-runs", "verdict:block").await.len(), 1);

    let said = laptop.succeed("doctor");
    assert!(said.contains("the collector has stored"), "{said}");

    let old = laptop.shippers();
    assert_eq!(old.len(), 1);
    fs::rename(&laptop.program, laptop.program.with_extension("old")).unwrap();
    laptop.put_shim();
    let has_moved_on = async || Some(laptop.shippers()).filter(|now| now.len() == 1 && *now != old);
    eventually("the new shim's shipper", has_moved_on).await;

    laptop.succeed("uninstall");
    assert_eq!(fs::read_to_string(laptop.profile.join(".claude/settings.json")).unwrap(), GUARD);
    let left = succeed(Command::new("ls").arg("-A").arg(&laptop.profile).env("LC_ALL", "C"));
    assert_eq!(left, ".claude\n.codex\nbin\n");
    eventually("the shipper to leave", async || laptop.shippers().is_empty().then_some(())).await;
}

#[tokio::test]
#[ignore = "needs Wine and PowerShell; run tests/run"]
async fn where_no_short_name_helps_powershell_gets_its_own_form_and_doctor_demands_it() {
    // This name is short already, and still needs quotes.
    let (collector, laptop) = (Collector::start(Engine::Sqlite).await, Laptop::with_shim_in("a$b"));
    laptop.install(&collector);
    let line = laptop.codex_line();
    assert!(line.starts_with("& "), "{line}");
    assert_eq!(laptop.arguments_in_powershell(&line), laptop.hook_arguments());

    let file = laptop.profile.join(".codex/hooks.json");
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("\"& ", "\"")).unwrap();
    let doctor = laptop.run("doctor", "");
    assert!(!doctor.status.success() && text(&doctor).contains("PowerShell does not run"));
    laptop.install(&collector);
    assert_eq!(laptop.codex_line(), line);
}
