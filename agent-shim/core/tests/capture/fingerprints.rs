//! Following a secret, and knowing what was not kept.

use hooktrail_core::capture::{Capture, Redacted};
use hooktrail_core::wire::{Gap, Gaps, MAX_SECRETS};
use serde_json::{Value, json};

use crate::{call, github_token, policy, random};

const CUT: Gap = Gap { cut: true, withheld: false };
const WITHHELD: Gap = Gap { cut: false, withheld: true };

fn capture(config: &str) -> Capture {
    Capture::new(&policy(config))
}

fn printed(config: &str, command: &str, output: impl Into<Value>) -> Redacted {
    capture(config).event(call("Bash", json!({ "command": command }), output.into()))
}

fn lists(event: &Redacted, secret: &str) -> bool {
    let pasted = capture("").fingerprint(secret).unwrap();
    event.secrets().seen.iter().any(|seen| seen.fingerprint == pasted.digits)
}

#[test]
fn a_secret_is_listed_wherever_it_lay_in_a_long_output() {
    let token = github_token();
    for bytes in [20_000, 150_000, 256 << 10, 600_000] {
        for shift in [0, 20] {
            let filler = "filler. ".repeat(bytes / 8);
            let text = format!("{} {token} {filler}", &filler[shift..]);
            let event = printed("", "make", text);

            assert!(!event.value().to_string().contains("[redacted:"), "the marker is cut");
            assert!(lists(&event, &token), "{bytes}");
            assert_eq!((event.secrets().seen.len(), event.secrets().unscanned), (1, false));
            assert_eq!(event.gaps(), Gaps { output: CUT, ..Gaps::default() });
        }
    }
}

#[test]
fn a_secret_is_listed_from_items_and_fields_that_found_no_room() {
    let (token, key) = (github_token(), random("key", 32));
    let mut items = vec![json!("a line of ordinary text"); 5_000];
    items.extend([json!(token), json!({ "api_key": key })]);
    let event = printed("", "make", items);

    assert!(lists(&event, &token) && lists(&event, &key));
    assert_eq!(event.gaps().output, CUT);
}

#[test]
fn a_credential_file_gives_the_fingerprint_of_every_random_value() {
    let (token, unnamed) = (github_token(), random("unnamed", 28));
    let file = format!("GH={token}\nACME_THING={unnamed}\nPASSWORD=hunter42\n");
    for config in ["", "credential_files = 'withhold'"] {
        let grepped: String = file.lines().map(|line| format!("app/.env:{line}\n")).collect();
        for event in [printed(config, "cat .env", &*file), printed(config, "grep -r = .", grepped)]
        {
            assert!(lists(&event, &token) && lists(&event, &unnamed), "{event:?}");
            assert_eq!(event.secrets().seen.len(), 2);
            assert_eq!(event.gaps().output, WITHHELD);
        }
    }
}

#[test]
fn the_list_says_when_it_is_not_whole() {
    let many = (0..=MAX_SECRETS).map(|seed| format!("ghp_{}\n", random(&seed.to_string(), 36)));
    let event = printed("", "make", many.collect::<String>());
    assert_eq!((event.secrets().seen.len(), event.secrets().overflowed), (MAX_SECRETS, true));

    assert!(printed("", "make", "password=".repeat(200_000)).secrets().unscanned);
}

#[test]
fn what_the_level_withholds_is_flagged_and_not_fingerprinted() {
    let event = printed("level = 'inputs'", "make", github_token());
    assert!(event.secrets().is_empty());
    assert_eq!(event.gaps(), Gaps { output: WITHHELD, ..Gaps::default() });
    assert_eq!(printed("level = 'facts'", "make", "done").gaps().input, WITHHELD);
}

#[test]
fn typed_markers_make_neither_a_gap_nor_a_sighting() {
    let typed = "[cut: 9 bytes] [withheld: policy] [redacted:github-token:0123abcd]";
    let event = printed("", typed, typed);
    assert!(event.secrets().is_empty());
    assert_eq!(event.gaps(), Gaps::default());
}

#[test]
fn a_pasted_value_has_the_fingerprint_of_its_sightings() {
    let plain = format!("{}==", random("plain", 42));
    for (secret, needs_context) in [(github_token(), false), (plain, true)] {
        let event = printed("", &format!("curl -H 'Authorization: Bearer {secret}' a"), "");
        for form in [
            " %\r\n",
            "\"%\"",
            "`%`",
            "Bearer %",
            "PASSWORD=%",
            "export X='%';",
            "\"a\": \"%\",",
            "-H 'Authorization: bearer %'",
        ] {
            let pasted = capture("").fingerprint(&form.replace('%', &secret)).unwrap();
            assert_eq!(pasted.digits, event.secrets().seen[0].fingerprint, "{form}");
            assert_eq!(pasted.needs_context, needs_context, "{form}");
        }
    }
    assert_eq!(capture("").fingerprint("PASSWORD=hunter42"), None);
}

#[test]
fn more_is_kept_of_what_the_web_or_a_server_answers() {
    let page = "words of a page\n".repeat(4_000);
    let is_whole = |config, tool, command: &str| {
        let event = call(tool, json!({ "command": command }), json!([{ "text": page }]));
        capture(config).event(event).value()["tool_response"][0]["text"] == page
    };
    assert!(is_whole("", "WebFetch", "") && is_whole("", "mcp__wiki__read", ""));
    assert!(is_whole("", "Bash", "cd a && curl -s example.com"));
    assert!(!is_whole("", "Bash", "make"));
    assert!(!is_whole("max_output_bytes = 1024", "WebFetch", ""));
    assert!(!is_whole("max_web_output_bytes = 1024", "WebFetch", ""));
}
