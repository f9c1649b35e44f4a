//! Which hooks are timed with no option, and what counts as a hook's time.

use serde_json::{Value, json};

use crate::support::{Collector, Machine, Outcome, enrolled, tool_event};

const CLAUDE: &str = ".claude/settings.json";

fn settings(event: &str, commands: &[&str]) -> Value {
    let hooks = commands.iter().map(|command| json!({"type": "command", "command": command}));
    json!({"hooks": {event: [{"hooks": Value::from_iter(hooks)}]}})
}

fn wrapped(machine: &Machine, file: &str, event: &str) -> Vec<bool> {
    let hooks = machine.json(file)["hooks"][event][0]["hooks"].clone();
    hooks.as_array().unwrap().iter().map(|hook| hook.to_string().contains(" wrap ")).collect()
}

#[test]
fn timing_is_on_until_it_is_turned_off_and_then_stays_off() {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.write(CLAUDE, settings("Stop", &["check.sh"]).to_string());

    for (flags, is_timed) in
        [(&[][..], true), (&["--no-timing"], false), (&[], false), (&["--wrap"], true), (&[], true)]
    {
        machine.install(&collector, flags).expect_success();
        assert_eq!(wrapped(&machine, CLAUDE, "Stop"), [is_timed], "{flags:?}");
    }

    machine.install(&collector, &["--time-all-hooks"]).expect_success();
    machine.install(&collector, &["--no-timing"]).expect_success();
    assert!(machine.json(CLAUDE)["env"].is_null());
    machine.install(&collector, &["--no-timing", "--wrap"]).expect_failure("cannot go with");
}

#[test]
fn a_hook_that_wrapping_would_change_is_left_alone() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let (codex, gemini) = (".codex/hooks.json", ".gemini/settings.json");

    machine.write(CLAUDE, settings("Stop", &["also-in-project.sh", "own.sh"]).to_string());
    machine.write(&format!("shop/{CLAUDE}"), settings("Stop", &["also-in-project.sh"]).to_string());
    let projects = json!({machine.path("shop").to_str().unwrap(): {}});
    machine.write(".claude.json", json!({"projects": projects}).to_string());

    let file = machine.write(codex, settings("Stop", &["trusted.sh", "new.sh"]).to_string());
    let review = format!("[hooks.state.\"{}:stop:0:0\"]\ntrusted_hash = 'any'\n", file.display());
    machine.write(".codex/config.toml", review);

    let mut of_gemini = settings("AfterAgent", &["off.sh", "$GEMINI_CWD/a.sh", "$HOME/b.sh"]);
    of_gemini["hooksConfig"] = json!({"disabled": ["off.sh"]});
    machine.write(gemini, of_gemini.to_string());

    for (flags, is_asked_for) in [(&[][..], false), (&["--wrap"], true)] {
        machine.install(&collector, flags).expect_success();
        assert_eq!(wrapped(&machine, CLAUDE, "Stop"), [is_asked_for, true]);
        assert_eq!(wrapped(&machine, codex, "Stop"), [is_asked_for, true]);
        assert_eq!(wrapped(&machine, gemini, "AfterAgent"), [false, false, true]);
    }
}

#[test]
fn the_wait_for_a_child_on_the_hooks_output_is_its_time() {
    let (collector, machine) = enrolled();
    let line = "(sleep 0.5; echo 'Not here' >&2) >/dev/null & exit 2";
    let mut wrap = machine.shim(&["wrap", "--agent", "codex", "--", line]);
    let outcome = Outcome::of(&mut wrap, tool_event("PreToolUse", "call-1").to_string().as_bytes());
    assert_eq!((outcome.status.code(), &*outcome.text()), (Some(2), "Not here\n"));

    machine.flush();
    let [run] = &collector.bodies("hook-run")[..] else { panic!("not one run") };
    assert_eq!([&run["verdict"], &run["reason"]], ["block", "Not here"]);
    assert!(run["duration_us"].as_u64().unwrap() >= 500_000, "{run}");
}
