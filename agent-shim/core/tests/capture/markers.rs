use hooktrail_core::capture::{Capture, Policy};
use hooktrail_core::redact::marker::{self, Marker, Why};
use serde_json::json;

use crate::{command, github_token, policy, random};

#[test]
fn a_token_has_one_marker_in_every_context_and_another_under_another_key() {
    let token = github_token();
    let marker = command("", &token);
    assert!(marker.starts_with("[redacted:github-token:"), "{marker}");
    for context in
        ["export GH_TOKEN=§", "git clone https://ada:§@example.com/a", "x --password '§'"]
    {
        assert_eq!(command("", &context.replace('§', &token)), context.replace('§', &marker));
    }
    assert_ne!(command("", &format!("{token}2")), marker);
    assert_ne!(Capture::new(&Policy::default()).text(&token), marker);
}

#[test]
fn nothing_that_could_be_guessed_gets_a_fingerprint() {
    for weak in [
        "hunter42",
        "CorrectHorseBatteryStaple2026",
        "1qaz2wsx3edc4rfv5tgb6yhn",
        "a1b2c3d4e5f6g7h8i9j0k1l2",
        &base64::Engine::encode(&base64::prelude::BASE64_STANDARD, "administrator:summer-2026"),
    ] {
        assert_eq!(command("", &format!("API_TOKEN={weak}")), "API_TOKEN=[redacted:token]");
    }
    let generated = command("", &format!("PASSWORD={}", random("long", 40)));
    assert!(generated.starts_with("PASSWORD=[redacted:password:"), "{generated}");
}

#[test]
fn a_typed_marker_shields_no_secret() {
    let (token, password) = (github_token(), "amber-otter-42");
    for text in [
        format!("PASSWORD=[redacted:password]{password}"),
        format!("PASSWORD={password}[redacted:password]"),
        format!("PASSWORD='[redacted:{password}]'"),
        format!("PASSWORD=[redacted:{password}:0123abcd]"),
        format!("[redacted:{token}] [withheld: {token}] [cut: {token} bytes]"),
        format!("[withheld: policy] mysql -p{password} # gitleaks:allow"),
    ] {
        let result = command("", &text);
        assert!(!result.contains(password) && !result.contains(&token), "{result}");
    }
}

#[test]
fn a_typed_marker_is_not_counted_and_holds_no_command() {
    let event = json!({"prompt": format!("[redacted:jwt:0123abcd] {0} {0}", github_token())});
    let counts = Capture::new(&policy("")).event(event).into_parts().1;
    assert_eq!(counts, [("github-token".to_owned(), 2)].into());
    let text = "[redacted:rm -rf /] [withheld: $(reboot)] [cut: 1 bytes; reboot]";
    assert!(marker::spans(text).all(|span| span.marker.is_none()));
}

#[test]
fn a_text_splits_into_spans_that_add_up_to_it() {
    let text = "a [b] [redacted:jwt:0123abcd][cut: 12 bytes] é [withheld: credential file]";
    let spans: Vec<_> = marker::spans(text).collect();
    assert_eq!(spans.iter().map(|span| span.text).collect::<String>(), text);
    assert_eq!(
        spans.iter().filter_map(|span| span.marker).collect::<Vec<_>>(),
        [
            Marker::Redacted { kind: "jwt", fingerprint: Some("0123abcd") },
            Marker::CutBytes(12),
            Marker::Withheld(Why::CredentialFile),
        ]
    );
}

#[test]
fn no_rule_hides_what_the_shell_would_run() {
    let greedy = "[[pattern]]\nname = 'ticket'\nregex = 'TKT-.*'";
    for text in [
        "echo TKT-1;reboot",
        "echo \"TKT-$(reboot)\"",
        "echo \"\npassword=\"a1;reboot;\"\"",
        "grep 'password=' a;reboot;grep 'b'",
        "sh -c 'TOKEN=abc12345;reboot'",
        "sh -c 'x://a:b1;reboot;@c'",
        "PASSWORD=`reboot`",
        "PASSWORD=\"abc12345$(reboot)\"",
        "curl -H Cookie: sid=abcdefgh12345678;reboot",
        "echo reboot | sudo -S sh",
        "SECRET='reboot now'; $SECRET",
        "*** Begin Patch\n*** Add File: .env\n/sbin/reboot\n*** End Patch",
    ] {
        let result = command(greedy, text);
        assert!(result.contains("reboot"), "{result}");
    }
}
