use std::process::Output;

use hooktrail_tests::{Collector, Engine};
use serde_json::Value;

use super::fleet;

fn stdout(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn the_command_prints_what_the_api_lists_and_hostile_text_stays_text() {
    let collector = Collector::start(Engine::Sqlite).await;
    let hostile = "echo \u{1b}[2J\u{9b}1m\u{202e}नमस्ते\nnext";
    fleet::send(&collector).await.send(&fleet::shell("s", "hostile", hostile)).await;
    collector.settle().await;

    let remote = ["--url", &collector.url, "--token", &collector.admin_token];
    for source in [&[][..], &remote] {
        let search = |arguments: &[&str]| collector.run(&[&["search"], arguments, source].concat());
        let lines = stdout(search(&["-tool:Read", "--format", "jsonl"]));
        assert!(!lines.contains(['\u{1b}', '\u{9b}', '\u{202e}']));
        let items: Vec<Value> = lines.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
        assert_eq!(items, collector.items("tool-calls", "-tool:Read").await);

        let table = stdout(search(&["--limit", "1"]));
        assert!(table.starts_with("TIME ") && table.lines().count() == 2, "{table}");
        assert!(table.ends_with("echo \\u001b[2J\\u009b1m\\u202eनमस्ते\\nnext\n"), "{table}");
        let csv = stdout(search(&["verdict:block", "rm -rf", "--in", "runs", "--format", "csv"]));
        assert!(csv.contains("Zu GEFÄHRLICH") && csv.lines().count() == 2, "{csv}");

        let mistake = search(&["a tol:x"]);
        assert!(!mistake.status.success() && mistake.stderr.ends_with(b"a tol:x\n    ^^^\n"));
    }
    let refused = collector.run(&["search", "--url", &collector.url, "--token", "wrong"]);
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("401"));
}

#[tokio::test]
async fn no_command_minds_a_reader_that_has_left() {
    let collector = Collector::start(Engine::Sqlite).await;
    fleet::send(&collector).await;
    collector.settle().await;

    let commands: [&[&str]; 4] = [
        &["search", "--format", "jsonl"],
        &["verify"],
        &["config", "check"],
        &["completions", "bash"],
    ];
    for arguments in commands {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let closed = collector.command(arguments).stdout(writer).output().unwrap();
        let said = String::from_utf8_lossy(&closed.stderr);
        assert!(closed.status.success() && !said.contains("pipe"), "{arguments:?}: {said}");
    }
}
