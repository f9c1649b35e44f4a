use std::process::Command;

use hooktrail::sql;
use hooktrail_tests::{Collector, Engine, binary, on_both_engines};
use reqwest::Method;

use crate::retention::support::*;

on_both_engines!(a_bundle_verifies_offline_and_any_edit_shows);

async fn a_bundle_verifies_offline_and_any_edit_shows(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    device.send(&[call("s1", "Bash", "rm -rf é"), call("s2", "Bash", "other")].concat()).await;
    device.send(&call("s1", "Read", "/expired")).await;
    age(&collector).await;
    collector.set_config("[[retention]]\nfilter = 'tool:Read'\ncontent = '1s'");
    succeeds(&collector, &["retention", "run"]);
    let (key, home) =
        (succeeds(&collector, &["checkpoint", "key"]), tempfile::TempDir::new().unwrap());
    let check = |status, bundle: &str| {
        std::fs::write(home.path().join("bundle"), bundle).unwrap();
        let mut verify = Command::new(binary("hooktrail"));
        verify.args(["verify", "--bundle", "bundle", "--public-key", key.trim()]);
        ended(status, verify.env("HOME", home.path()).current_dir(home.path()).output().unwrap())
    };

    let session = &collector.items("sessions", "session:s1").await[0]["session_key"];
    let bundle = collector.text(&format!("/sessions/{session}/evidence")).await;
    assert!(check(0, &bundle).contains("4 records, 2 of them without content"));
    assert!(bundle.contains("rm -rf é") && !bundle.contains("other"));
    check(0, &format!("\u{feff}{}", bundle.replace('\n', "\r\n")));
    let found = collector.text("/api/v1/evidence?q=%22rm+-rf%22").await;
    assert!(check(0, &found).contains("2 records"));
    let downloads = "SELECT COUNT(*) FROM records WHERE event = 'content.downloaded'";
    assert_eq!(number(&collector, downloads).await, 2);
    let request = collector.request(Method::GET, "/sessions/s1/evidence");
    assert_eq!(request.bearer_auth(collector.token("metrics")).send().await.unwrap().status(), 403);

    let without = |index: usize| {
        let mut lines: Vec<&str> = bundle.lines().collect();
        lines.remove(index.min(lines.len() - 1));
        lines.join("\n")
    };
    for (edited, saying) in [
        (bundle.replace("rm -rf", "ls -la"), "its content was changed"),
        (bundle.replace(r#""tool":"Read""#, r#""tool":"Edit""#), "its facts or its batch"),
        (bundle.replace(r#""user":"ana""#, r#""user":"bo""#), "no valid signature"),
        (without(2), "no valid signature"),
        (without(usize::MAX), "cut short"),
        (bundle.repeat(2), "added after its signature"),
    ] {
        assert!(check(1, &edited).contains(saying), "{saying}");
    }

    change(&collector, sql!("UPDATE records SET mode = 'plan' WHERE event = 'PreToolUse'")).await;
    let doctored = succeeds(&collector, &["bundle", "session:s2"]);
    assert!(check(1, &doctored).contains("left out, because it did not match the chain"));
}
