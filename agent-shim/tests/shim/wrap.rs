//! `wrap`: the agent cannot tell, and the record is right.

use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::{Collector, Machine, Outcome, SHIM, enrolled, eventually, signal, tool_event};

fn input() -> Vec<u8> {
    tool_event("PreToolUse", "call-1").to_string().into_bytes()
}

fn wrapped(machine: &Machine, script: &str, input: &[u8]) -> Outcome {
    Outcome::of(&mut machine.shim(&["wrap", "--", "sh", "-c", script]), input)
}

fn runs(collector: &Collector, machine: &Machine) -> Vec<Value> {
    machine.flush();
    collector.bodies("hook-run")
}

/// Returns once the hook runs and the wrapper has left its marker.
fn start_hanging(machine: &Machine, script: &str) -> Child {
    let script = format!("{script}; echo $$ >pid; while :; do sleep 0.05; done");
    let mut command = machine.shim(&["wrap", "--name", "slow", "--", "sh", "-c", &script]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&input()).unwrap();
    eventually("the hook runs", || {
        let marked = machine
            .spooled("open")
            .first()
            .is_some_and(|path| fs::metadata(path).unwrap().len() > 0);
        marked && fs::read_to_string(machine.path("pid")).is_ok_and(|pid| pid.ends_with('\n'))
    });
    child
}

#[test]
fn a_wrapped_hook_behaves_as_it_does_alone() {
    let (collector, machine) = enrolled();
    let large: Vec<u8> = (0..5_000_000u32).map(|n| (n % 251) as u8).collect();
    let scripts = [
        "cat",
        "cat >&2; exit 2",
        "exit 3",
        "head -c 10 >/dev/null; echo enough",
        "head -c 900000 /dev/zero; head -c 900000 /dev/zero >&2; cksum",
        "(sleep 0.3; echo late; echo later >&2) & echo early",
        "exec 3<&0; (sleep 0.2; cksum <&3) &",
        "exec >&- 2>&-; sleep 0.2; exit 7",
        "kill -TERM $$",
        "kill -KILL $$",
        "yes | head -n 1; env | sort; pwd; umask; trap",
    ];
    for script in scripts {
        for input in [&input(), &large] {
            let alone = Outcome::of(machine.program("sh").args(["-c", script]), input);
            assert!(wrapped(&machine, script, input) == alone, "{script}");
        }
    }
    assert_eq!(runs(&collector, &machine).len(), 2 * scripts.len());
}

#[test]
fn streams_beyond_what_is_kept_pass_whole() {
    let (_collector, machine) = enrolled();
    let huge: Vec<u8> = b"0123456789a".repeat(7 << 20);
    assert!(wrapped(&machine, "cat", &huge).stdout == huge);
}

#[test]
fn it_exits_with_the_hook_and_not_with_its_children() {
    let (_collector, machine) = enrolled();
    let script = "(until [ -e go ]; do sleep 0.05; done; echo late) & exit 4";
    let mut command = machine.shim(&["wrap", "--", "sh", "-c", script]);
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(4));
    machine.write("go", "");
    assert_eq!(std::io::read_to_string(child.stdout.take().unwrap()).unwrap(), "late\n");
}

#[test]
fn the_run_is_recorded_by_each_agents_rules() {
    let (collector, machine) = enrolled();
    let ask = r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"ask"}}"#;
    let guard = machine
        .write_script("my hooks/guard.sh", "#!/bin/sh\nsleep 0.1; echo Not on Fridays >&2; exit 2");
    Outcome::of(&mut machine.shim(&["wrap", "--", &guard]), &input());
    for agent in ["claude-code", "codex"] {
        Outcome::of(
            &mut machine.shim(&["wrap", "--agent", agent, "--name", "asker", "--", "echo", ask]),
            &input(),
        );
    }
    let runs = runs(&collector, &machine);
    let summary =
        |run: &Value| json!([run["name"], run["verdict"], run["exit_code"], run["tool_use_id"]]);
    let expected = json!([
        ["guard.sh", "block", 2, "call-1"],
        ["asker", "ask", 0, "call-1"],
        ["asker", "error", 0, "call-1"]
    ]);
    assert_eq!(runs.iter().map(summary).collect::<Value>(), expected);
    assert_eq!(runs[0]["reason"], "Not on Fridays");
    assert!(runs[0]["duration_us"].as_u64().unwrap() >= 100_000 && runs[0]["tool_input"].is_null());
    let record = &collector.records("hook-run")[0];
    assert_eq!(
        (record.session_id.as_deref(), record.project.as_deref()),
        (Some("s1"), Some("shop"))
    );
}

#[test]
fn a_run_without_a_call_id_carries_the_input() {
    let (collector, machine) = enrolled();
    let request = json!({"session_id": "s1", "hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": {"command": "ls"}});
    wrapped(&machine, "true", request.to_string().as_bytes()).expect_silence();
    assert_eq!(runs(&collector, &machine)[0]["tool_input"], request["tool_input"]);
}

#[test]
fn a_lone_argument_with_shell_syntax_is_a_command_line() {
    let machine = Machine::new();
    assert_eq!(machine.run(&["wrap", "--", "echo a | tr a b"]).expect_success(), "b\n");
    assert_eq!(
        machine.run(&["wrap", "--new", "--", "echo", "a | $b"]).expect_success(),
        "a | $b\n"
    );
    assert_eq!(machine.run(&["wrap", "echo", "--name", "x"]).expect_success(), "--name x\n");
    assert_eq!(machine.run(&["wrap", "--no-shell", "--", "echo a"]).status.code(), Some(127));
}

#[test]
fn a_hook_that_cannot_start_is_an_error() {
    let (collector, machine) = enrolled();
    assert_eq!(
        Outcome::of(&mut machine.shim(&["wrap", "--", "./gone.sh"]), &input()).status.code(),
        Some(127)
    );
    let run = &runs(&collector, &machine)[0];
    assert_eq!(
        json!([run["name"], run["verdict"], run["tool_use_id"]]),
        json!(["gone.sh", "error", "call-1"])
    );
}

#[test]
fn a_signal_reaches_the_hook_and_the_run_is_a_timeout() {
    let (collector, machine) = enrolled();
    let child = start_hanging(&machine, "trap 'echo caught; exit 9' TERM");
    signal(child.id() as i32, libc::SIGTERM);
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(9), &b"caught\n"[..]));
    assert_eq!(runs(&collector, &machine)[0]["verdict"], "timeout");
}

#[test]
fn a_killed_wrapper_shows_as_one_timeout() {
    let (collector, machine) = enrolled();
    let mut child = start_hanging(&machine, "sleep 0.5");
    assert_eq!(runs(&collector, &machine).len(), 0, "it still runs");
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGKILL));
    if cfg!(not(target_os = "linux")) {
        signal(machine.read("pid").trim().parse().unwrap(), libc::SIGKILL);
    }
    eventually("the shipper reports it", || !collector.records("hook-run").is_empty());
    let runs = runs(&collector, &machine);
    assert_eq!(
        json!([runs.len(), runs[0]["verdict"], runs[0]["tool_use_id"]]),
        json!([1, "timeout", "call-1"])
    );
    assert!(runs[0]["duration_us"].as_u64().unwrap() > 0);
}

#[test]
fn the_hook_still_blocks_when_nothing_can_be_recorded() {
    let (_collector, machine) = enrolled();
    fs::remove_dir_all(machine.path(".hooktrail/spool")).unwrap();
    machine.write(".hooktrail/spool", "in the way");
    for machine in [&machine, &Machine::new()] {
        let outcome = wrapped(machine, "echo no >&2; exit 2", &input());
        assert_eq!((outcome.status.code(), outcome.text()), (Some(2), "no\n".to_owned()));
    }
}

#[test]
fn install_wraps_every_form_once_and_uninstall_restores_the_bytes() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let settings = r#"{"hooks": {"PreToolUse": [{"hooks": [
        {"type": "command", "command": "cd \/ && echo \"it's\" caf\u00e9 $0 # note"},
        {"type": "command", "command": "\/bin\/echo", "args": [ "a b","--" ]},
        {"type": "command", "command": "true", "args": []},
        {"type": "command", "command": "notify.sh", "async": true},
        {"type": "prompt", "prompt": "Is this safe?"}
    ]}]}}"#;
    let config = "# mine\r\n[[hooks.Stop]]\r\n[[hooks.Stop.hooks]]\r\ntype = 'command'\r\ncommand = 'check.sh' # why\r\n";
    machine.write(".claude/settings.json", settings);
    machine.write(".codex/config.toml", config);
    let said = machine.install(&collector, &["--wrap"]).expect_success();
    assert!(
        said.contains("3 of your hooks wrapped")
            && said.contains("1 of your hooks wrapped")
            && said.contains("trust")
    );
    let once = (machine.read(".claude/settings.json"), machine.read(".codex/config.toml"));
    machine.install(&collector, &["--wrap"]).expect_success();
    assert_eq!((machine.read(".claude/settings.json"), machine.read(".codex/config.toml")), once);

    let hooks = &machine.json(".claude/settings.json")["hooks"]["PreToolUse"][0]["hooks"];
    for shell in ["sh", "bash"] {
        let said = Outcome::of(
            machine.program(shell).args(["-c", hooks[0]["command"].as_str().unwrap()]),
            &input(),
        );
        assert_eq!(said.expect_success(), format!("it's café {shell}\n"));
    }
    let arguments = hooks[1]["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    let said = Outcome::of(
        machine.program(hooks[1]["command"].as_str().unwrap()).args(arguments),
        &input(),
    );
    assert_eq!(said.expect_success(), "a b --\n");
    assert_eq!(hooks[3]["command"], "notify.sh");
    assert_eq!(runs(&collector, &machine).len(), 3);

    machine.run(&["uninstall"]).expect_success();
    assert_eq!(
        (&*machine.read(".claude/settings.json"), &*machine.read(".codex/config.toml")),
        (settings, config)
    );
}

#[test]
fn an_earlier_shell_prefix_still_runs_and_comes_back() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let earlier = machine.write_script("my log.sh", "#!/bin/sh\necho logged $1; exec sh -c \"$2\"");
    let settings =
        json!({"env": {"CLAUDE_CODE_SHELL_PREFIX": format!("{earlier} -q")}}).to_string();
    machine.write(".claude/settings.json", &settings);
    for _ in 0..2 {
        machine.install(&collector, &["--time-all-hooks"]).expect_success();
    }
    let env = &machine.json(".claude/settings.json")["env"];
    let prefix = env["CLAUDE_CODE_SHELL_PREFIX"].as_str().unwrap();
    assert_eq!(
        Outcome::of(machine.program(prefix).arg("cat"), b"hi").expect_success(),
        "logged -q\nhi"
    );
    machine.run(&["uninstall"]).expect_success();
    assert_eq!(machine.read(".claude/settings.json"), settings);
    assert_eq!(fs::read_dir(machine.path(".claude")).unwrap().count(), 1);
}

#[test]
fn the_shell_prefix_outlives_the_shim() {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.install(&collector, &["--time-all-hooks"]).expect_success();
    let script = machine.read(".claude/hooktrail-prefix").replace(SHIM, "/gone/hooktrail-shim");
    let prefix = machine.write_script("prefix", &script);
    assert_eq!(Outcome::of(machine.program(&prefix).arg("echo hi"), b"").expect_success(), "hi\n");
}

#[test]
fn closed_streams_and_a_reader_that_has_left_do_no_harm() {
    let (collector, machine) = enrolled();
    let script = r#""$0" wrap -- sh -c 'echo out; echo err >&2; exit 2' <&- >&- 2>&-; echo $?
        "$0" wrap -- yes | head -n 1"#;
    let outcome = Outcome::of(machine.program("sh").args(["-c", script, SHIM]), b"");
    assert_eq!(outcome.expect_success(), "2\ny\n");
    assert_eq!(runs(&collector, &machine).len(), 2);
}

#[test]
fn a_command_keeps_its_own_two_dashes() {
    let (_collector, machine) = enrolled();
    for (arguments, said) in [
        (&["wrap", "--name", "n", "echo", "a", "--", "b"][..], "a -- b\n"),
        (&["wrap", "--later", "value", "--", "echo", "b"], "b\n"),
    ] {
        assert_eq!(machine.run(arguments).expect_success(), said);
    }
}

#[test]
fn what_a_user_adds_to_a_wrapped_line_survives_uninstall() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let settings =
        |line| json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": line}]}]}});
    machine.write(".claude/settings.json", settings("~/guard.sh 'a b'").to_string());
    machine.install(&collector, &["--wrap"]).expect_success();
    let mut edited = machine.json(".claude/settings.json");
    let line = &mut edited["hooks"]["Stop"][0]["hooks"][0]["command"];
    *line = format!("{} 2>>\"$HOME/my log\" # why", line.as_str().unwrap()).into();
    machine.write(".claude/settings.json", edited.to_string());
    machine.run(&["uninstall"]).expect_success();
    assert_eq!(
        machine.json(".claude/settings.json"),
        settings("~/guard.sh 'a b' 2>>\"$HOME/my log\" # why")
    );
}
