//! A user's guard decides the same, whatever has become of the shim.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::rig::TRUST_ALL;
use crate::support::{Collector, Machine, Outcome, SHIM, eventually, fake_token, tool_event};

const CLAUDE: &str = ".claude/settings.json";
const CODEX: &str = ".codex/hooks.json";
const CODEX_CONFIG: &str = ".codex/config.toml";
const COPY: &str = "bin/hooktrail-shim";

/// It counts its runs, and blocks only if it gets its input.
const GUARD: &str =
    "echo >>\"$HOME/runs\"; grep -q 'touch forbidden' || exit 0; echo 'Not here' >&2; exit 2";
const ONCE_FOR_EACH_PARENT: &str =
    r#"mark="$HOME/told-$PPID"; [ -e "$mark" ] && exit 0; touch "$mark"; echo Wait >&2; exit 2"#;

fn in_shell(line: &str) -> Value {
    json!({"type": "command", "command": line})
}

fn in_exec_form(program: &str, arguments: &[&str]) -> Value {
    json!({"type": "command", "command": program, "args": arguments})
}

fn settings_with(hooks: &[Value]) -> String {
    json!({"hooks": {"PreToolUse": [{"hooks": hooks}]}}).to_string()
}

fn first_hook(machine: &Machine, file: &str, event: &str) -> Value {
    machine.json(file)["hooks"][event][0]["hooks"][0].clone()
}

fn shell(machine: &Machine, script: &str) {
    Outcome::of(machine.program("sh").args(["-c", script, SHIM]), b"").expect_silence();
}

/// The hooks name a link to the shim, which the test can then replace.
fn install_by_link(machine: &Machine, collector: &Collector, flags: &[&str]) {
    shell(machine, "mkdir -p bin .claude .codex; ln -s \"$0\" bin/hooktrail-shim");
    machine.install(collector, flags).expect_success();
}

fn command_of(machine: &Machine, hook: &Value, shell: &str) -> Command {
    let line = hook["command"].as_str().unwrap();
    let Some(arguments) = hook["args"].as_array() else {
        let mut command = machine.program(shell);
        command.args(["-c", line]);
        return command;
    };

    let mut command = machine.program(line);
    command.args(arguments.iter().map(|word| word.as_str().unwrap()));
    command
}

#[track_caller]
fn assert_guards(machine: &Machine, command: &mut Command, case: &str) {
    for (call, code, said) in [("touch forbidden", 2, "Not here\n"), ("ls", 0, "")] {
        let mut event = tool_event("PreToolUse", "call-1");
        event["tool_input"]["command"] = call.into();
        machine.write("runs", "");

        let outcome = Outcome::of(command, event.to_string().as_bytes());
        let seen = (outcome.status.code(), outcome.text(), machine.read("runs"));
        assert_eq!(seen, (Some(code), said.to_owned(), "\n".to_owned()), "{case}: {command:?}");
    }
}

fn files_made(machine: &Machine, agent: &str, names: &[&str]) -> Vec<String> {
    let steps = names.iter().map(|name| json!({"shell": format!("touch {name}")}));
    let flags = if agent == "codex" { TRUST_ALL } else { &["--", "--allowedTools", "Bash"] };
    machine.run_agent(agent, &steps.collect(), flags);

    let is_made = |name: &&&str| fs::remove_file(machine.path("shop").join(name)).is_ok();
    names.iter().filter(is_made).map(|name| name.to_string()).collect()
}

#[test]
fn every_form_decides_the_same_in_every_state_of_the_shim() {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.write(CLAUDE, settings_with(&[in_exec_form("sh", &["-c", GUARD])]));
    machine.write(CODEX, settings_with(&[in_shell(GUARD)]));
    install_by_link(&machine, &collector, &["--wrap", "--time-all-hooks"]);
    let prefix = machine.path(".claude/hooktrail-prefix").display().to_string();
    let guards = [
        first_hook(&machine, CLAUDE, "PreToolUse"),
        first_hook(&machine, CODEX, "PreToolUse"),
        in_exec_form(&prefix, &[GUARD]),
    ];

    let cut = |bytes: u32| format!("head -c {bytes} \"$0\" >{COPY}; chmod +x {COPY}");
    let whole = format!("ln -s \"$0\" {COPY}");
    let not_executable = format!("head -c 9000 \"$0\" >{COPY}");
    let of_another_system = format!("printf '\\317\\372\\355\\376\\0(' >{COPY}; chmod +x {COPY}");
    let gone = "true".to_owned();
    for state in [whole, gone, not_executable, of_another_system, cut(0), cut(9), cut(1 << 20)] {
        shell(&machine, &format!("rm -f {COPY}; {state}"));
        for shell in ["sh", "bash"] {
            for guard in &guards {
                let mut command = command_of(&machine, guard, shell);
                assert_guards(&machine, command.env("CLAUDE_PROJECT_DIR", "/"), &state);
            }
            for file in [CLAUDE, CODEX] {
                let mut own = command_of(&machine, &first_hook(&machine, file, "Stop"), shell);
                let outcome = Outcome::of(&mut own, b"{}");
                assert!(outcome.status.success() && outcome.stdout.is_empty(), "{state}");
            }
        }
    }

    machine.flush();
    assert_eq!(collector.records("hook-run").len(), 8, "the whole shim timed both wrapped guards");
    machine.run(&["doctor"]).expect_failure("which does not start");
}

#[test]
#[cfg(target_os = "linux")]
fn a_shim_that_lacks_only_its_last_byte_is_not_ready() {
    let machine = Machine::new();
    shell(&machine, "head -c -1 \"$0\" >cut; chmod +x cut");
    let code = |program| Outcome::of(machine.program(program).arg("ready"), b"").status.code();

    assert_eq!([code(SHIM), code("./cut")], [Some(42), Some(1)]);
}

#[test]
fn a_client_that_drops_the_arguments_does_not_run_the_event() {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.write(CLAUDE, settings_with(&[in_exec_form("true", &[])]));
    machine.install(&collector, &["--wrap"]).expect_success();

    let hook = first_hook(&machine, CLAUDE, "PreToolUse");
    let mut bare = machine.program(hook["command"].as_str().unwrap());
    let said = Outcome::of(bare.env("MARK", "private"), br#"{"a": "$(touch ran)"}"#).text();
    assert!(!machine.path("ran").exists() && !said.contains("private"), "{said}");
}

#[test]
fn a_guard_whose_script_comes_to_look_at_its_parent_still_sees_the_agent() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let script = machine.write_script("my hooks/guard.sh", "#!/bin/sh\n. \"${0%/*}/lib/who.sh\"");
    machine.write("my hooks/lib/who.sh", "true");
    let hooks = [in_exec_form(&script, &[]), in_shell("exec \"$HOME/my hooks/guard.sh\"")];
    machine.write(CLAUDE, settings_with(&hooks));
    let said = machine.install(&collector, &["--wrap"]).expect_success();
    assert!(said.contains("2 of your hooks wrapped"), "{said}");

    machine.write("my hooks/lib/who.sh", "echo $PPID");
    for hook in machine.json(CLAUDE)["hooks"]["PreToolUse"][0]["hooks"].as_array().unwrap() {
        let said = Outcome::of(&mut command_of(&machine, hook, "sh"), b"{}").expect_success();
        assert_eq!(said.trim(), std::process::id().to_string());
    }
}

#[test]
fn a_guard_sees_the_agent_however_its_script_is_found_and_others_are_timed() {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.write("shop/.git/HEAD", "ref: refs/heads/main");
    machine.write("shop/src/cart.rs", "");
    machine
        .write("shop/hooks/main.py", "import sys, os\nfrom lib import state\nprint(state.key())");
    machine.write("shop/hooks/lib/state.py", "import os\ndef key(): return os.getppid()");
    machine.write_script("shop/hooks/who.sh", "#!/bin/sh\necho $PPID");
    machine.write_script("shop/hooks/plain.sh", "#!/bin/sh\necho plain");
    machine.write_script("far/away/lost", "#!/bin/sh\necho $PPID");
    let lines = [
        r#"exec "$(dirname "$PWD")/hooks/who.sh""#,
        r#"cd "$CLAUDE_PROJECT_DIR/hooks" && exec ./who.sh"#,
        r#"exec python3 "$CLAUDE_PROJECT_DIR/hooks/main.py""#,
        "cd ../hooks && exec python3 -m main",
        r#"exec "$(echo ../../f?r/a*)/lost""#,
        r#"exec "$(dirname "$PWD")/hooks/plain.sh""#,
        r#"cd "$CLAUDE_PROJECT_DIR/hooks" && exec ./plain.sh"#,
    ];
    machine.write(CLAUDE, settings_with(&lines.map(in_shell)));
    machine.install(&collector, &["--wrap"]).expect_success();

    let settings = machine.json(CLAUDE);
    for (index, line) in lines.iter().enumerate() {
        let hook = &settings["hooks"]["PreToolUse"][0]["hooks"][index];
        let mut command = command_of(&machine, hook, "sh");
        command
            .current_dir(machine.path("shop/src"))
            .env("CLAUDE_PROJECT_DIR", machine.path("shop"));
        let event = tool_event("PreToolUse", "call-1").to_string();
        let said = Outcome::of(&mut command, event.as_bytes()).expect_success();

        let agent = std::process::id().to_string();
        assert_eq!(said.trim(), if line.contains("plain") { "plain" } else { &agent }, "{line}");
    }
    machine.flush();
    assert_eq!(collector.records("hook-run").len(), 2);
}

#[test]
fn settings_that_other_machines_may_use_get_no_shell_prefix() {
    for (sharing, cause) in [
        ("mv .claude/settings.json shared; ln -s ../shared .claude/settings.json", "a link"),
        ("mv .claude shared; ln -s shared .claude", "a link"),
        ("ln .claude/settings.json shared", "a link"),
        ("mkdir .git; echo >.git/HEAD", "a git work tree"),
    ] {
        let (collector, machine) = (Collector::start(), Machine::new());
        machine.write(CLAUDE, settings_with(&[in_shell(GUARD)]));
        let install = |flags: &[&str]| {
            machine.install(&collector, &[&["--agent", "claude-code"], flags].concat())
        };
        install(&["--time-all-hooks"]).expect_success();

        shell(&machine, sharing);
        machine.run(&["doctor"]).expect_failure(cause);
        install(&["--time-all-hooks"]).expect_failure(cause);
        assert!(install(&[]).expect_success().contains(cause));
        assert!(!machine.read(CLAUDE).contains("hooktrail-prefix"), "{sharing}");
        machine.run(&["doctor"]).expect_success();
    }
}

/// Puts the hooks on PreToolUse, and the shim's own on Stop, as version 0.1 wrote them.
fn write_as_released(machine: &Machine) {
    let state = machine.path(".hooktrail").display().to_string();
    let quoted = GUARD.replace('\'', r"'\''");
    let wrapped =
        |agent| format!("{SHIM} wrap --agent {agent} --state {state} --shell \"$0\" -- '{quoted}'");
    let wrap = ["wrap", "--agent", "claude-code", "--state", &state, "--no-shell", "--"];

    let mut claude = machine.json(CLAUDE);
    claude["hooks"]["PreToolUse"][0]["hooks"] = json!([
        in_shell(&wrapped("claude-code")),
        in_exec_form(SHIM, &[&wrap[..], &["sh", "-c", GUARD]].concat()),
    ]);
    claude["hooks"]["Stop"][0]["hooks"][0] = in_exec_form(SHIM, &[&["hook"], &wrap[1..5]].concat());
    machine.write(CLAUDE, claude.to_string());

    let mut codex = machine.json(CODEX);
    codex["hooks"]["PreToolUse"][0]["hooks"] = json!(vec![in_shell(&wrapped("codex")); 2]);
    codex["hooks"]["Stop"][0]["hooks"][0] =
        in_shell(&format!("{SHIM} hook --agent codex --state {state}"));
    machine.write(CODEX, codex.to_string());

    let review = |place| {
        let key = format!("{}:{place}", machine.path(CODEX).display());
        format!("[hooks.state.{key:?}]\ntrusted_hash = 'sha256:0'\n")
    };
    let in_toml = format!(
        "[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = 'command'\ncommand = {:?}\n",
        wrapped("codex")
    );
    machine.write(CODEX_CONFIG, in_toml + &review("pre_tool_use:0:0") + &review("stop:0:0"));
    machine.write(".claude/hooktrail-prefix", "#!/bin/sh\nexit 0\n");
}

#[test]
fn the_first_hook_after_an_upgrade_repairs_all_that_is_not_trusted() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let original = settings_with(&[in_shell(GUARD), in_exec_form("sh", &["-c", GUARD])]);
    machine.write(CLAUDE, &original);
    machine.write(CODEX, settings_with(&[in_shell(GUARD), in_shell(GUARD)]));
    machine.install(&collector, &["--wrap", "--time-all-hooks"]).expect_success();
    write_as_released(&machine);
    let trusted = || ["PreToolUse", "Stop"].map(|event| first_hook(&machine, CODEX, event));
    let as_trusted = trusted();

    machine.hook(&tool_event("PreToolUse", "call-1"));
    eventually("the event arrives", || !collector.records("event").is_empty());
    let without_shim = |file| -> Value {
        serde_json::from_str(&machine.read(file).replace(SHIM, "/gone/hooktrail-shim")).unwrap()
    };
    for (file, index) in [(CLAUDE, 0), (CLAUDE, 1), (CODEX, 1)] {
        let hook = &without_shim(file)["hooks"]["PreToolUse"][0]["hooks"][index];
        assert_guards(&machine, &mut command_of(&machine, hook, "sh"), file);
    }
    let own = &without_shim(CLAUDE)["hooks"]["Stop"][0]["hooks"][0];
    Outcome::of(&mut command_of(&machine, own, "sh"), b"{}").expect_silence();
    assert!(machine.read(CODEX_CONFIG).contains(" ready;"));
    assert!(machine.read(".claude/hooktrail-prefix").contains(" ready;"));

    let said = machine.install(&collector, &["--wrap"]).expect_success();
    assert!(said.contains("1 wrapped hook(s) would not run without the shim"), "{said}");
    assert_eq!(trusted(), as_trusted);

    let token = fake_token('e');
    let mut repair = machine.shim(&["install", "--repair", "--token", &token]);
    Outcome::of(repair.env("PATH", ""), b"").expect_success();
    let hook = &without_shim(CODEX)["hooks"]["PreToolUse"][0]["hooks"][0];
    assert_guards(&machine, &mut command_of(&machine, hook, "bash"), "repaired");

    machine.run(&["uninstall"]).expect_success();
    assert_eq!(machine.read(CLAUDE), original);
}

#[test]
#[ignore = "needs the agents; run tests/run"]
fn both_agents_obey_their_guards_without_the_shim() {
    for (agent, file, guard, flag) in [
        ("claude", CLAUDE, in_exec_form("sh", &["-c", GUARD]), "--wrap"),
        ("claude", CLAUDE, in_shell(GUARD), "--time-all-hooks"),
        ("codex", CODEX, in_shell(GUARD), "--wrap"),
    ] {
        let (collector, machine) = (Collector::start(), Machine::new());
        machine.write(file, settings_with(&[guard]));
        install_by_link(&machine, &collector, &[flag]);
        fs::remove_file(machine.path(COPY)).unwrap();

        assert_eq!(files_made(&machine, agent, &["allowed", "forbidden"]), ["allowed"], "{flag}");
        assert_eq!(machine.read("runs"), "\n\n");
        shell(&machine, "! grep -rls hook_non_blocking_error .claude");
    }
}

#[test]
#[ignore = "needs the agents; run tests/run"]
fn a_guard_that_objects_once_for_each_agent_does_so_when_timed() {
    for (agent, file, guard, flag) in [
        ("claude", CLAUDE, ONCE_FOR_EACH_PARENT, "--time-all-hooks"),
        ("claude", CLAUDE, "exec \"$CLAUDE_PROJECT_DIR\"/once.sh", "--wrap"),
        ("codex", CODEX, "./once.sh", "--wrap"),
    ] {
        let (collector, machine) = (Collector::start(), Machine::new());
        machine.write_script("shop/once.sh", &format!("#!/bin/sh\n{ONCE_FOR_EACH_PARENT}"));
        machine.write(file, settings_with(&[in_shell(guard)]));
        machine.install(&collector, &[flag]).expect_success();

        assert_eq!(files_made(&machine, agent, &["first", "second"]), ["second"], "{guard}");
    }
}
