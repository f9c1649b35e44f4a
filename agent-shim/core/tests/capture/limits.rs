use hooktrail_core::capture::{Capture, Origin};
use hooktrail_core::wire::MAX_RECORD_BYTES;
use serde_json::{Map, Value, json};

use crate::{call, captured, command, github_token, policy, random};

fn floods() -> Vec<Value> {
    let keys = |length: usize, count: usize| -> Map<String, Value> {
        (0..count)
            .map(|index| (format!("{index}{}", "\u{1}".repeat(length)), json!(index)))
            .collect()
    };
    vec![
        json!("\u{1}".repeat(400_000)),
        json!(vec!["\u{1}\u{1}"; 90_000]),
        json!(vec![json!({"id": "\"".repeat(600), "path": "\"".repeat(3000)}); 400]),
        Value::Object(keys(10, 20_000)),
        Value::Object(keys(200_000, 2)),
    ]
}

#[test]
fn a_flood_in_any_field_fits_a_record_and_costs_no_fact() {
    let capture = Capture::new(&policy("max_output_bytes = 262144\nmax_input_bytes = 262144"));
    for flood in floods() {
        let mut event = json!({
            "extra": flood, "input": flood, "prompt": flood, "tool_response": flood,
            "tool_input": {"padding": flood, "command": "reboot", "file_path": "/srv/a"},
            "session_id": "s1", "duration_ms": 7, "mcp_server": {"name": "db"},
        });
        event = capture.event(event).into_parts().0;
        assert!(event.to_string().len() < MAX_RECORD_BYTES * 7 / 8);
        assert_eq!(event["tool_input"]["command"], "reboot");
        assert_eq!(event["tool_input"]["file_path"], "/srv/a");
        assert_eq!((&event["session_id"], &event["duration_ms"]), (&json!("s1"), &json!(7)));
        assert_eq!(event["mcp_server"]["name"], "db");
        assert!(*capture.event(event.clone()).value() == event, "a second pass changed it");
    }
}

#[test]
fn a_tool_input_comes_out_the_same_whatever_event_it_is_in() {
    for flood in floods() {
        let input = json!({"command": "ls", "padding": flood});
        let before = captured("", json!({"hook_event_name": "PreToolUse", "tool_input": input}));
        let after =
            captured("", json!({"tool_response": flood, "prompt": flood, "tool_input": input}));
        assert!(before["tool_input"] == after["tool_input"]);
    }
}

#[test]
fn every_call_of_a_large_batch_keeps_its_name_and_id() {
    let content = "some text\n".repeat(2000);
    let calls = vec![call("Write", json!({ "content": content }), json!(content)); 100];
    let tasks = vec![json!({"description": content, "status": "running"}); 100];
    let event = captured("", json!({"tool_calls": calls, "background_tasks": tasks}));
    let all = |list: &str, key: &str, expected: &str| {
        event[list].as_array().unwrap().iter().filter(|item| item[key] == expected).count() == 100
    };
    assert!(all("tool_calls", "tool_name", "Write") && all("tool_calls", "tool_use_id", "t1"));
    assert!(all("background_tasks", "status", "running"));
}

#[test]
fn a_long_output_keeps_both_ends_and_says_how_much_went() {
    let text = format!("first\n{}last\n", "é line\n".repeat(100_000));
    let event = captured("", call("Bash", json!({}), json!(text)));
    let kept = event["tool_response"].as_str().unwrap();
    let (head, rest) = kept.split_once("\n[cut: ").unwrap();
    let (count, tail) = rest.split_once(" bytes]\n").unwrap();
    assert!(kept.len() <= 8192 && text.starts_with(head) && text.ends_with(tail));
    assert_eq!(head.len() + count.parse::<usize>().unwrap() + tail.len(), text.len());
}

#[test]
fn a_cut_never_leaves_part_of_a_secret() {
    let (capture, token) = (Capture::new(&policy("max_output_bytes = 256")), github_token());
    for shift in 50..130 {
        let (edge, middle) = (".".repeat(shift), " ".repeat(70_000));
        let text = format!("{edge} {token}{middle}{token} {edge}");
        let result = capture.event(json!({ "tool_response": text })).value().to_string();
        assert!(!result.contains("ghp_") && !result.contains(&token[34..]), "{result}");
    }
}

#[test]
fn text_that_is_costly_to_search_is_cut_unread_but_not_the_command() {
    let costly = vec![json!(format!("password={}", "password=1".repeat(3000))); 300];
    let input = json!({"padding": costly, "command": "reboot", "file_path": "/srv/a"});
    let event = captured("", call("Bash", input, json!("done")));
    let last = event["tool_input"]["padding"].as_array().unwrap().last().unwrap();
    assert!(last.as_str().unwrap().starts_with("[cut: "));
    assert_eq!(event["tool_input"]["command"], "reboot");
    assert_eq!(event["tool_response"], "done");
    assert_eq!(captured("", event.clone()), event);
}

#[test]
fn no_end_of_a_long_or_wrapped_image_is_kept() {
    let line = random("image", 76);
    for (gap, count) in [("", 3000), ("\n", 3000), ("\r\n", 9)] {
        let text = format!("img=iVBORw0KGgo{} done", vec![line.as_str(); count].join(gap));
        let result = captured("", call("Bash", json!({}), json!(text))).to_string();
        assert!(!result.contains(&line[..12]) && result.contains(" done"), "{result}");
    }
}

#[test]
fn padding_does_not_hide_a_command() {
    let spaces = " ".repeat(300_000);
    assert!(command("", &format!("true;{spaces}reboot{spaces}#")).contains("reboot"));
    // Linux passes no longer argument to a shell.
    let comment = format!("# {}\n", "a".repeat(65_000));
    assert!(command("", &format!("{comment}reboot\n{comment}")).contains("reboot"));
}

#[test]
fn a_cut_patch_still_names_every_file() {
    let body = "+a line of text\n".repeat(500);
    let headers: Vec<_> = (0..60).map(|index| format!("*** Add File: src/{index}.rs\n")).collect();
    let patch = format!("*** Begin Patch\n{}{body}*** End Patch\n", headers.join(&body));
    for config in ["", "max_command_bytes = 2048"] {
        let event = captured(config, call("apply_patch", json!({ "command": patch }), Value::Null));
        let kept = event["tool_input"]["command"].as_str().unwrap();
        assert!(kept.starts_with("*** Begin Patch\n") && kept.contains("[cut: "));
        assert!(headers.iter().all(|header| kept.matches(header).count() == 1));
    }
}

#[test]
fn a_huge_answer_of_a_hook_is_still_json_with_its_verdict() {
    for flood in floods() {
        let specific = json!({"updatedInput": {"a": flood}, "permissionDecision": "deny"});
        let stdout = json!({"systemMessage": flood, "hookSpecificOutput": specific}).to_string();
        let row = json!({"attachment": {"stdout": stdout}});
        let row = Capture::new(&policy("")).evidence(row, Origin::default()).into_parts().0;
        assert!(row.to_string().len() < MAX_RECORD_BYTES / 2);
        let answer: Value =
            serde_json::from_str(row["attachment"]["stdout"].as_str().unwrap()).unwrap();
        assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "deny");
        assert!(answer["hookSpecificOutput"]["updatedInput"].is_object());
    }
}
