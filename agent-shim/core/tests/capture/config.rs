use hooktrail_core::capture::{Capture, CaptureConfig, CredentialFiles, Level, Policy};
use serde_json::json;

use crate::{github_token, policy};

#[test]
fn a_bad_setting_is_refused_with_its_line_and_cause() {
    for (config, line, cause) in [
        ("level = 'all'", 2, "facts, inputs, outputs"),
        ("levle = 'facts'", 2, "unknown field"),
        ("max_output_bytes = 1", 2, "a cap is from 256"),
        ("exceptions = ['a*']", 2, "matches the empty text"),
        ("[[rule]]\nlevel = 'facts'\npath = '*.{a,b}'", 4, "only *, ** and ?"),
        ("[[pattern]]\nname = 'a'\nregex = '(a'", 4, "unclosed group"),
        ("[[pattern]]\nname = 'a'\nregex = '(\\w{500}){500}'", 4, "too large"),
        ("[[pattern]]\nname = 'a]'\nregex = 'a'", 3, "letters, digits and hyphens"),
    ] {
        let error = toml_edit::de::from_str::<CaptureConfig>(&format!("\n{config}")).unwrap_err();
        let message = error.to_string();
        assert!(message.contains(&format!("line {line}")) && message.contains(cause), "{message}");
    }
}

#[test]
fn what_a_newer_collector_sends_fails_closed() {
    let policy: Policy = serde_json::from_value(json!({
        "level": "everything", "credential_files": {"keep": true}, "novel": 1,
        "rules": [{"level": 7}],
        "redaction": {"patterns": [{"name": "a", "regex": "(?<=b)c", "keywords": ["zzz"]}]},
    }))
    .unwrap();
    assert_eq!((policy.level, policy.rules[0].level), (Level::Facts, Level::Facts));
    assert_eq!(policy.credential_files, CredentialFiles::Withhold);
    let capture = Capture::new(&policy);
    assert_eq!([capture.text("a zzz"), capture.text("a")], ["[withheld: policy]", "a"]);
}

#[test]
fn a_pattern_replaces_its_match_or_its_secret_group() {
    let policy = policy(
        r#"
        [[pattern]]
        name = "Customer_ID"
        regex = '(?i)\bcust-\d{6}\b'
        [[pattern]]
        name = "badge"
        regex = 'badge (?<secret>\d+)'"#,
    );
    assert_eq!(policy.redaction.patterns[1].keywords, ["badge "]);
    let text = Capture::new(&policy).text("CUST-123456, badge 42, cust-12");
    assert_eq!(text, "[redacted:customer-id], badge [redacted:badge], cust-12");
}

#[test]
fn an_exception_spares_only_a_whole_value() {
    let capture = Capture::new(&policy("exceptions = ['postgres', 'ghp_']"));
    assert_eq!(capture.text("PASSWORD=postgres"), "PASSWORD=postgres");
    assert_eq!(capture.text("PASSWORD=postgres77"), "PASSWORD=[redacted:password]");
    assert!(capture.text(&github_token()).starts_with("[redacted:"));
}

#[test]
fn addresses_and_cards_are_masked_only_on_request() {
    let card = format!("4{}", "111 1111 1111 1111");
    let harmless = "git@example.com:a/b left-pad@1.3.0 4111111111111112 1798214067671";
    let text = format!("ada@example.com paid with {card}. {harmless}");
    assert_eq!(Capture::new(&policy("")).text(&text), text);
    let masked = Capture::new(&policy("mask_emails = true\nmask_cards = true")).text(&text);
    assert_eq!(masked, format!("[redacted:email] paid with [redacted:card]. {harmless}"));
}
