//! What is written down and sent obeys the collector's policy, whatever a repository sets.

use serde_json::{Value, json};

use crate::support::{Collector, Machine, Mood, Outcome, enrolled, eventually, tool_event};

fn secret() -> String {
    format!("gh{}_{}", 'p', "aB3dE6gH9".repeat(4))
}

#[test]
fn a_secret_reaches_neither_the_disk_nor_the_wire() {
    let (collector, machine) = enrolled();
    let (_no_shipper, secret) = (machine.block_shipper(), secret());
    let row = json!({"type": "attachment", "attachment": {"type": "hook_non_blocking_error", "stderr": secret}});
    let mut event = tool_event("PreToolUse", "call-1");
    event["tool_input"]["command"] = format!("login {secret}").into();
    event["cwd"] = format!("/nowhere/{secret}").into();
    event["transcript_path"] = json!(machine.write("s1.jsonl", row.to_string()));
    machine.hook(&event);
    Outcome::of(&mut machine.shim(&["hook"]), format!("not json {secret}").as_bytes())
        .expect_silence();
    let guard = format!("echo {secret} >&2; exit 2");
    Outcome::of(&mut machine.shim(&["wrap", "--", &guard]), event.to_string().as_bytes());

    let on_disk =
        || Outcome::of(machine.program("grep").args(["-rl", &secret, ".hooktrail"]), b"").text();
    assert_eq!(on_disk(), "");
    machine.flush();
    assert_eq!(on_disk(), "");
    let records = collector.seen().records.clone();
    assert_eq!(records.len(), 4);
    assert!(records.iter().all(|record| !record.redactions.is_empty()));
    assert!(!json!(records).to_string().contains(&secret));
}

#[test]
fn redact_shows_exactly_what_is_sent() {
    let (collector, machine) = enrolled();
    let mut event = tool_event("PreToolUse", "call-1");
    event["tool_input"]["command"] = format!("login {}", secret()).into();
    machine.hook(&event);
    machine.flush();
    let shown = Outcome::of(
        &mut machine.shim(&["redact"]),
        format!("\u{feff}{event}\r\n\r\n{event}").as_bytes(),
    );
    let shown: Vec<Value> =
        shown.expect_success().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(shown, vec![collector.bodies("event")[0].clone(); 2]);
    assert_ne!(shown[0], event);
}

#[test]
fn a_stricter_policy_holds_for_the_first_event_after_it() {
    for by_flush in [true, false] {
        let (collector, machine) = enrolled();
        let _no_shipper = by_flush.then(|| machine.block_shipper());
        collector.seen().policy["level"] = "facts".into();
        machine.hook(&tool_event("PreToolUse", "call-1"));
        if by_flush {
            machine.flush();
        }
        eventually("the event arrives", || collector.records("event").len() == 1);
        assert!(!collector.bodies("event")[0].to_string().contains("make test"));
    }
}

#[test]
fn redact_uses_the_collectors_policy_or_says_which_other() {
    let event = tool_event("PreToolUse", "call-1").to_string();
    let redact = |machine: &Machine| {
        Outcome::of(&mut machine.shim(&["redact"]), event.as_bytes()).expect_success()
    };
    let shown = redact(&Machine::new());
    assert!(shown.contains("make test") && shown.contains("the default policy"), "{shown}");

    let (collector, machine) = enrolled();
    collector.seen().policy["level"] = "facts".into();
    let shown = redact(&machine);
    assert!(!shown.contains("make test") && !shown.contains("warning"), "{shown}");
    collector.be(Mood::Hung);
    let shown = redact(&machine);
    assert!(!shown.contains("make test") && shown.contains("as last received"), "{shown}");
    assert!(shown.contains("does not answer in time"), "{shown}");
}

#[test]
fn the_registered_command_trusts_nothing_in_its_environment() {
    let (collector, machine) = (Collector::start(), Machine::new());
    collector.seen().policy["level"] = "facts".into();
    machine.install(&collector, &[]).expect_success();
    let (lax_collector, planted) = enrolled();
    let requests_before = lax_collector.seen().requests;

    let handler = &machine.json(".codex/hooks.json")["hooks"]["PreToolUse"][0]["hooks"][0];
    let mut hook = planted.program("sh");
    hook.args(["-c", handler["command"].as_str().unwrap()]);
    hook.envs(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, &lax_collector.url)));
    Outcome::of(&mut hook, tool_event("PreToolUse", "call-1").to_string().as_bytes())
        .expect_silence();
    eventually("the event arrives", || collector.records("event").len() == 1);
    assert!(!collector.bodies("event")[0].to_string().contains("make test"));
    assert_eq!(lax_collector.seen().requests, requests_before);
}

#[test]
fn a_rule_for_a_path_reaches_the_reasons_that_quote_its_call() {
    let (collector, machine) = (Collector::start(), Machine::new());
    collector.seen().policy["rules"] = json!([{"paths": ["payroll/**"], "level": "facts"}]);
    machine.install(&collector, &[]).expect_success();
    let _no_shipper = machine.block_shipper();

    let mut rows = String::new();
    for (id, path) in [("call-1", "payroll/bonus.csv"), ("call-2", "menu/lunch.csv")] {
        let mut event = tool_event("PreToolUse", id);
        event["tool_input"]["command"] = format!("cat {path}").into();
        event["transcript_path"] = json!(machine.path("s1.jsonl"));
        machine.hook(&event);
        let mut guard = machine.shim(&["wrap", "--", r#"echo "not $FILE" >&2; exit 2"#]);
        Outcome::of(guard.env("FILE", path), event.to_string().as_bytes());
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": path});
        let row =
            json!({"type": "user", "toolDenialKind": "rule", "message": {"content": [result]}});
        rows += &format!("{row}\n");
    }
    machine.write("s1.jsonl", rows);
    machine.flush();

    for kind in ["event", "hook-run", "transcript"] {
        let sent = json!(collector.bodies(kind)).to_string();
        assert!(!sent.contains("bonus") && sent.contains("lunch"), "{sent}");
    }
}
