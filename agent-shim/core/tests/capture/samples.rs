use hooktrail_core::capture::Capture;
use hooktrail_core::redact::marker;
use serde_json::{Value, json};

use crate::{call, captured, command, github_token, policy, random};

/// Each sample: whether it is a command, and its text.
pub fn templates() -> impl Iterator<Item = (bool, String)> {
    let lines = include_str!("samples.txt").lines();
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let hex = hex::encode(
            random("digest", 20).bytes().map(|it| it.wrapping_mul(73)).collect::<Vec<_>>(),
        );
        let text = line[2..].replace('⏎', "\n").replace("‹id›", &random("id", 24));
        (
            line.starts_with('$'),
            text.replace("‹random›", &random("public", 40)).replace("‹sha›", &hex),
        )
    })
}

pub fn fill(template: &str, with: impl Fn(String) -> String) -> String {
    let hex: String =
        random("hex", 400).chars().filter(|it| matches!(it, '0'..='9' | 'a'..='f')).collect();
    let secrets = [
        ("«password»", "amber-otter-42".to_owned()),
        (
            "«symbols»",
            ["aX3k", "9Qp", "Lm2", "zT"].map(String::from).join("&").replacen('&', ";", 1) + "$f8",
        ),
        ("«token»", random("token", 40)),
        ("«hex»", hex[..32].to_owned()),
    ];
    secrets.into_iter().fold(template.to_owned(), |text, (name, it)| text.replace(name, &with(it)))
}

fn with_marks(text: &str) -> String {
    marker::spans(text).map(|span| if span.marker.is_some() { "§" } else { span.text }).collect()
}

#[test]
fn each_sample_loses_its_secret_and_nothing_else() {
    let capture = Capture::new(&policy(""));
    let mut wrong = Vec::new();
    for (is_command, template) in templates() {
        let text = fill(&template, |secret| secret);
        let result = if is_command { command("", &text) } else { capture.text(&text) };
        if with_marks(&result) != fill(&template, |_| "§".to_owned()) {
            wrong.push(result);
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_private_key_goes_however_it_is_printed_and_keeps_its_fingerprint() {
    let capture = Capture::new(&policy(""));
    let [begin, end] = ["BEGIN", "END"].map(|edge| format!("-----{edge} PRIVATE KEY-----"));
    let lines = [random("a", 64), random("b", 64), random("c", 10) + "=="];
    let print = |gap: &str| format!("{begin}{gap}{}{gap}{end}", lines.join(gap));
    let plain = capture.text(&print("\n"));
    let marker = plain.lines().nth(1).unwrap();
    assert!(marker.starts_with("[redacted:private-key:"), "{plain}");
    for gap in ["\r\n", "\\n", "\n    ", " ", "\\n\" +\n  \"", "\n-", "\n/// "] {
        assert_eq!(capture.text(&print(gap)), format!("{begin}{gap}{marker}{gap}{end}"));
    }
    for printed in [print("\n  12\t"), print("\n+"), format!("{}\n{end}", lines.join("\n"))] {
        let result = capture.text(&printed);
        assert!(lines.iter().all(|line| !result.contains(&line[..8])), "{result}");
    }
    let hidden = format!("{begin}\n{}\n/sbin/reboot\n{end}", lines[0]);
    assert!(command("", &hidden).contains("\n/sbin/reboot\n"));
}

#[test]
fn a_value_under_a_redacted_key_stays_the_same_on_a_second_pass() {
    let response = json!({ github_token(): random("value", 24) });
    let once = captured("", call("mcp__vault__list", json!({}), response));
    assert_eq!(captured("", once.clone()), once);
}

#[test]
fn secrets_go_from_keys_numbers_pairs_and_lists() {
    let token = github_token();
    let input = json!({
        token.clone(): 1,
        "password": 48_151_623,
        "args": ["mysql", "-pamber-otter-42", "--password", "amber otter"],
        "env": [{"name": "DB_PASS", "value": "amber-otter-42"}, {"name": "MODE", "value": "live"}],
        "max_tokens": 4096,
    });
    let result = captured("", call("mcp__db__run", input, Value::Null));
    let expected = json!({
        "§": 1,
        "password": "§",
        "args": ["mysql", "-p§", "--password", "§"],
        "env": [{"name": "DB_PASS", "value": "§"}, {"name": "MODE", "value": "live"}],
        "max_tokens": 4096,
    });
    assert_eq!(with_marks(&result["tool_input"].to_string()), expected.to_string());
}

#[test]
fn a_command_or_a_file_name_can_point_at_a_secret() {
    let (key, hex) = (random("hinted", 20), fill("«hex»", |it| it));
    let ran = |command: &str, text: &str| call("Bash", json!({ "command": command }), json!(text));
    let read = |path: &str, text: &str| call("Read", json!({ "file_path": path }), json!(text));
    let listed = format!("[{{\"value\": \"{hex}\"}}]");
    for (event, expected) in [
        (ran("newctl initial-password", "amber-otter-42\n\nChange it.\n"), "§\n\nChange it.\n"),
        (ran("newcloud keys list", &listed), "[{\"value\": \"§\"}]"),
        (ran("newcloud builds list", &listed), &listed),
        (read("/etc/ppp/chap-secrets", "bob * amber-otter-42 *"), "bob * § *"),
        (read("ups.conf", &format!("MONITOR ups bob {key} primary")), "MONITOR ups bob § primary"),
        (read("ups.conf", "queue orders-main-42"), "queue orders-main-42"),
        (read("notes.txt", "bob * amber-otter-42 *"), "bob * amber-otter-42 *"),
    ] {
        assert_eq!(with_marks(captured("", event)["tool_response"].as_str().unwrap()), expected);
    }
}

#[test]
fn a_token_of_an_unknown_provider_goes_by_its_build() {
    let (body, hex) = (random("unknown", 44), fill("«hex»", |it| it));
    for token in [
        format!("zq_{body}"),
        format!("zq_{hex}"),
        format!("zq.{hex}.{hex}"),
        format!("zq_{}+{}=", &body[..9], &body[10..]),
        format!("{}_{}", &body[..26], random("second", 22)),
    ] {
        assert_eq!(with_marks(&command("", &format!("./try {token} now"))), "./try § now");
    }
}

#[test]
fn media_is_withheld_but_base64_in_a_command_stays() {
    let image = format!("iVBORw0KGgo{}", random("image", 400));
    let response = json!([
        {"type": "image", "mimeType": "image/webp", "data": random("webp", 400)},
        {"type": "image", "file": {"base64": random("file", 400)}},
        {"type": "text", "text": format!("<img src=\"data:image/png;base64,{image}\"> {image}")},
    ]);
    let result = captured("", call("Read", json!({}), response)).to_string();
    assert_eq!(result.matches("[withheld: media]").count(), 4, "{result}");
    let script = format!("echo {image} | base64 -d | sh");
    assert_eq!(command("", &script), script);
}
