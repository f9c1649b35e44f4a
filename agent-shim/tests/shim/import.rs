//! `import`: what it repeats, which is nothing, and what it does with damage.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::{Collector, Machine, Mood, enrolled, shared_tests};

const FILE: &str = ".claude/projects/-shop/s1.jsonl";

fn row(kind: &str, id: &str, seconds_ago: u64, content: Value) -> String {
    let time =
        humantime::format_rfc3339_millis(SystemTime::now() - Duration::from_secs(seconds_ago));
    let row = json!({
        "type": kind, "uuid": format!("{kind}-{id}"), "sessionId": "s1", "cwd": "/nowhere/shop",
        "timestamp": time.to_string(), "message": {"content": content},
    });
    format!("{row}\n")
}

/// A prompt and one call, which all go by `name`.
fn turn(name: &str, seconds_ago: u64) -> String {
    let call =
        json!([{"type": "tool_use", "id": name, "name": "Bash", "input": {"command": name}}]);
    let result = json!([{"type": "tool_result", "tool_use_id": name, "content": "printed"}]);
    row("user", name, seconds_ago, json!(name))
        + &row("assistant", name, seconds_ago, call)
        + &row("user", &format!("{name}-result"), seconds_ago, result)
}

fn import(machine: &Machine, flags: &[&str]) -> String {
    let said = machine.run(&[&["import"], flags].concat()).expect_success();
    machine.flush();
    said
}

fn field_of_each(collector: &Collector, event: &str, field: &str) -> Vec<Value> {
    let events =
        collector.bodies("event").into_iter().filter(|body| body["hook_event_name"] == event);
    events.map(|body| body[field].clone()).collect()
}

fn prompts(collector: &Collector) -> Vec<Value> {
    field_of_each(collector, "UserPromptSubmit", "prompt")
}

#[test]
fn each_run_adds_only_what_is_new_or_newly_asked_for() {
    let (collector, machine) = enrolled();
    let earlier = turn("ancient", 40 * 86_400) + &turn("one", 900);
    machine.write(FILE, &earlier);

    assert!(
        import(&machine, &["--dry-run"])
            .contains("would import 1 session(s), with 1 prompt(s) and 1 call(s)")
    );
    assert!(collector.bodies("event").is_empty());

    import(&machine, &[]);
    let records = collector.seen().records.len();
    machine.write(".claude/projects/-copy/s1.jsonl", &earlier);
    assert!(import(&machine, &[]).contains("Nothing new"));
    assert_eq!(collector.seen().records.len(), records);

    machine.write(FILE, earlier + &turn("two", 600));
    import(&machine, &[]);
    import(&machine, &["--since", "90d"]);
    assert_eq!(prompts(&collector), ["one", "two", "ancient"]);
    assert_eq!(field_of_each(&collector, "PostToolUse", "tool_use_id"), ["one", "two", "ancient"]);
    assert!(collector.records("event").iter().all(|record| record.imported));
    machine.run(&["import", "--since", "soon"]).expect_failure("--since takes");
}

#[test]
fn of_a_session_that_hooks_saw_only_the_turns_that_they_missed_are_added() {
    let (collector, machine) = enrolled();
    let hook = |name: &str| {
        machine.hook(&json!({"session_id": "s1", "hook_event_name": name, "source": "resume", "prompt": "live"}));
        std::thread::sleep(Duration::from_millis(5));
    };
    let mut text = turn("before", 900);
    hook("SessionStart");
    text += &turn("live", 0);
    machine.write(FILE, &text);
    import(&machine, &[]);
    hook("UserPromptSubmit");
    hook("SessionEnd");

    machine.write(FILE, text + &turn("bare", 0));
    import(&machine, &[]);
    assert_eq!(prompts(&collector), ["before", "live", "bare"]);
}

#[test]
fn a_session_that_the_shipper_has_forgotten_is_still_left_out() {
    let (collector, machine) = enrolled();
    let shipper = machine.block_shipper();
    machine.write(FILE, turn("live", 60));
    machine
        .hook(&json!({"session_id": "s1", "hook_event_name": "SessionStart", "source": "startup"}));
    machine.flush();

    let mut ledger = machine.json(".hooktrail/spool/ledger.json");
    ledger["sessions"]["s1"]["active_us"] = 1.into();
    machine.write(".hooktrail/spool/ledger.json", ledger.to_string());
    machine.flush();
    assert_eq!(machine.json(".hooktrail/spool/ledger.json")["sessions"], json!({}));
    drop(shipper);

    assert!(import(&machine, &[]).contains("left out 1 session(s)"));
    assert!(prompts(&collector).is_empty());
}

#[test]
fn a_fork_does_not_repeat_the_rows_that_it_copied() {
    let (collector, machine) = enrolled();
    let shared = turn("shared", 900);
    machine.write(FILE, &shared);
    import(&machine, &[]);

    let fork = (shared + &turn("forked", 600)).replace("\"s1\"", "\"s2\"");
    machine.write(".claude/projects/-shop/s2.jsonl", fork);
    import(&machine, &[]);
    assert_eq!(prompts(&collector), ["shared", "forked"]);
}

#[test]
fn damaged_lines_are_counted_and_their_neighbours_are_read() {
    let (collector, machine) = enrolled();
    let cut = r#"{"type":"assistant","message":{"con"#;
    let text = format!("\u{feff}{}not json\n\n{cut}{}", turn("one", 900), turn("two", 600));
    machine.write(FILE, text.replace('\n', "\r\n"));

    assert!(import(&machine, &[]).contains("Skipped 2 damaged line(s)"));
    assert_eq!(prompts(&collector), ["one", "two"]);
}

#[test]
fn redaction_and_the_capture_level_hold() {
    for (level, kept) in [("outputs", "printed"), ("inputs", "[redacted:"), ("facts", "Bash")] {
        let (collector, machine) = (Collector::start(), Machine::new());
        collector.seen().policy["level"] = level.into();
        machine.install(&collector, &[]).expect_success();
        let token = format!("hooktrail_{}", &"9f27c41be0a6d835".repeat(3));
        machine.write(
            FILE,
            turn("one", 900)
                .replace(r#""command":"one""#, &format!(r#""command":"deploy {token}""#)),
        );
        import(&machine, &[]);

        let sent = json!(collector.seen().records).to_string();
        assert!(sent.contains(kept) && !sent.contains(&token), "{sent}");
        assert_eq!(sent.contains("printed"), level == "outputs");
        assert_eq!(sent.contains("deploy"), level != "facts");
    }
}

#[test]
fn a_history_larger_than_the_spool_goes_on_after_the_collector_was_away() {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.install(&collector, &["--spool-limit-mb", "1"]).expect_success();
    let turns: String = (0..1_500).map(|index| turn(&format!("t{index}"), 900)).collect();
    machine.write(FILE, turns);

    // As if hooks had filled half of it.
    let shipper = machine.block_shipper();
    let ballast = machine.write(".hooktrail/spool/open/ballast", vec![0; 500 << 10]);
    let held = fs::File::open(&ballast).unwrap();
    held.lock().unwrap();
    collector.be(Mood::Refusing(401));
    machine.run(&["import"]).expect_failure("run import again later");

    collector.be(Mood::Well);
    fs::remove_file(ballast).unwrap();
    drop(shipper);
    import(&machine, &[]);
    assert_eq!(prompts(&collector).len(), 1_500);
    assert_eq!(field_of_each(&collector, "PostToolUse", "tool_use_id").len(), 1_500);
}

#[test]
fn an_archived_and_compressed_transcript_is_read() {
    let (collector, machine) = enrolled();
    let text = fs::read(shared_tests().join("recordings/codex-guarded/transcript.jsonl")).unwrap();
    let compress =
        |part| ruzstd::encoding::compress_to_vec(part, ruzstd::encoding::CompressionLevel::Fastest);
    let frames: Vec<u8> = text.chunks(20_000).flat_map(compress).collect();
    machine.write(".codex/archived_sessions/rollout-1.jsonl.zst", frames);

    import(&machine, &["--since", "2020-01-01"]);
    assert_eq!(field_of_each(&collector, "PreToolUse", "tool_name").len(), 10);
}

#[test]
fn install_offers_it_and_flush_tells_when_no_session_was_seen() {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.write(FILE, turn("one", 900));
    assert!(machine.install(&collector, &[]).expect_success().contains("hooktrail-shim import"));
    assert!(machine.run(&["flush"]).expect_success().contains("no session has been recorded"));

    import(&machine, &[]);
    machine.run(&["flush"]).expect_silence();
}
