//! What the inventory hides of a hook's command stays hidden wherever else the command is reported.

use std::collections::BTreeSet;

use hooktrail_core::capture::{Capture, Origin};
use hooktrail_core::{hook_name, launcher};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::inventory::PIECES;
use crate::{call, captured, policy};

const LINES: &[&str] = &[
    "~/notify.sh db.example.com ana WEAK",
    "~/notify.sh db.example.com ana WEAK; exit 0",
    "TEAM=WEAK ~/guard.sh --strict",
    "TEAM=WEAK /opt/secrets/run.sh 'two words' -u ana:WEAK",
    "TEAM=WEAK /opt/hooktrail-shim wrap -- guard.sh",
    "~/notify.sh db.example.com \\\n  ana WEAK",
    "~/notify.sh --password 'two WEAK'",
    "~/notify.sh db.example.com ana WEAK ...",
    "dbping db.example.com ana WEAK",
    "curl -H 'X-Team: WEAK' https://a.example/hook?WEAK",
];

fn spellings(line: &str) -> [String; 2] {
    let wrapper = format!("exec {}/opt/hooktrail-shim wrap --agent codex", launcher::FOR_LINE);
    [line.to_owned(), format!("{wrapper} -- {}", shlex::try_quote(line).unwrap())]
}

fn evidence(config: &str, row: Value) -> Value {
    Capture::new(&policy(config)).evidence(row, Origin::default()).into_parts().0
}

fn in_transcript(command: &str) -> String {
    let row = evidence("", json!({"attachment": {"type": "hook_success", "command": command}}));
    row["attachment"]["command"].as_str().unwrap().to_owned()
}

#[test]
fn a_password_leaves_in_no_run_row_or_refusal() {
    let weak = ["sun", "flower"].concat();
    for command in LINES.iter().flat_map(|line| spellings(&line.replace("WEAK", &weak))) {
        let command = command.replace('\n', "\u{2424}");
        let lead = format!("[{command}]: no\n");
        let refusal = format!("PreToolUse:Bash hook error: {lead}");
        let blocking = json!({"command": command, "blockingError": lead});

        for config in ["", "level = 'inputs'", "level = 'facts'"] {
            let sent = json!([
                evidence(config, json!({"name": "a", "command": command})),
                evidence(config, json!({"attachment": {"blockingError": blocking}})),
                evidence(
                    config,
                    json!({"hookInfos": [{"command": command}], "hookErrors": [lead]})
                ),
                evidence(config, json!({"message": {"content": [{"content": refusal}]}})),
                captured(config, call("Bash", json!({"command": "ls"}), json!(refusal))),
            ]);
            assert!(!sent.to_string().contains(&weak), "{config}: {sent:#}");
        }
    }
}

#[test]
fn a_hook_keeps_its_own_name_in_every_spelling() {
    let lines = [
        "~/check.sh MODE=lint",
        "~/check.sh MODE=test",
        "~/say.sh localhost:8080 event start",
        "~/say.sh localhost:8080 event stop",
        "jq -r .tool_input.command | grep -qE 'sudo|PROFILE=prod' && exit 2",
        "# Tell the team\n~/notify.sh done",
        "TEAM=shop /opt/secrets/run.sh",
        "TEAM=shop '/opt/my guard.sh'",
    ];
    for line in lines {
        for command in spellings(line) {
            let sent = in_transcript(&command.replace('\n', "\u{2424}"));
            assert_eq!(hook_name::from_transcript(&sent), hook_name::from_command(line), "{sent}");
        }
    }
    assert_eq!(BTreeSet::from(lines.map(hook_name::from_command)).len(), lines.len());
}

#[test]
fn an_ordinary_command_and_a_hook_s_own_reason_stay() {
    for line in [
        "/tmp/.tmpA1b2C3/guard.sh --strict",
        "node \"$CLAUDE_PLUGIN_ROOT/3f2a9c81d0e4/hook.js\" pre-tool 2>/dev/null || true",
        "jq -r .tool_input.command | grep -q sudo && exit 2",
    ] {
        for command in spellings(line) {
            assert_eq!(in_transcript(&command), command);
        }
    }

    let run = json!({"reason": "[src/app.ts mode=strict]: 3 problems"});
    assert_eq!(evidence("", run.clone()), run);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_command_keeps_its_name_and_a_second_pass_changes_nothing(pieces in prop::collection::vec(select(PIECES), 0..16)) {
        let line = format!("TEAM=sunflower ~/guard.sh {}", pieces.concat());
        let redacted = Capture::new(&policy("")).text(&line);

        let sent = in_transcript(&line);
        prop_assert!(!sent.contains("sunflower"), "{sent}");
        prop_assert_eq!(hook_name::from_transcript(&sent), hook_name::from_command(&redacted));
        prop_assert_eq!(in_transcript(&sent), sent);
    }
}
