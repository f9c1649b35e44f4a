//! What the tests of retention and of proof share.

use std::process::Output;

use hooktrail::base::clock::{self, SECOND_US};
use hooktrail::log::Head;
use hooktrail::sql;
use hooktrail::store::Sql;
use hooktrail_tests::{Collector, event, eventually};
use serde_json::{Value, json};

/// The running collector keeps the defaults, so only commands remove anything.
pub const ALL_GOES: &str = "[[retention]]\ncontent = '1s'\nfacts = '1s'";

/// The two events of one tool call, both of which hold `text`.
pub fn call(session: &str, tool: &str, text: &str) -> Vec<Value> {
    let id = hex::encode(hooktrail::base::random::bytes::<8>());
    let input = json!({"command": text, "file_path": text});
    let fields = json!({"tool_name": tool, "tool_use_id": id, "tool_input": input});
    ["PreToolUse", "PostToolUse"].map(|name| event(session, name, fields.clone())).into()
}

/// Stdout and stderr of a command that ended with this status.
#[track_caller]
pub fn ended(status: i32, output: Output) -> String {
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

#[track_caller]
pub fn succeeds(collector: &Collector, arguments: &[&str]) -> String {
    ended(0, collector.run(arguments))
}

#[track_caller]
pub fn fails(collector: &Collector, arguments: &[&str], saying: &str) {
    let text = ended(1, collector.run(arguments));
    assert!(text.contains(saying), "expected {saying:?} in: {text}");
}

/// Waits until all that has been received has been read, and is more than a second old.
pub async fn age(collector: &Collector) {
    collector.await_followers().await;
    let head = Head::read(&mut collector.store.read().await.unwrap()).await.unwrap();
    let old = async || (clock::now_us() > head.received_us + SECOND_US).then_some(());
    eventually("a second to pass", old).await;
}

pub async fn number(collector: &Collector, query: &'static str) -> i64 {
    collector.store.read().await.unwrap().value(sql!(query)).await.unwrap()
}

pub async fn change(collector: &Collector, statement: Sql) {
    collector.store.write_each().await.unwrap().run(statement).await.unwrap();
}

/// The summaries of the calls that match, sorted, with `-` for one whose content has gone.
pub async fn summaries(collector: &Collector, filter: &str) -> Vec<String> {
    let calls = collector.items("tool-calls", filter).await;
    let summary = |call: &Value| call["summary"].as_str().unwrap_or("-").to_owned();
    let mut summaries: Vec<String> = calls.iter().map(summary).collect();
    summaries.sort();
    summaries
}

/// The stored bodies of the records that meet a condition on `records`.
pub async fn bodies(collector: &Collector, condition: &'static str) -> Vec<Vec<u8>> {
    let query =
        sql!("SELECT body FROM contents JOIN records ON id = record_id WHERE ?", sql!(condition));
    let rows = collector.store.read().await.unwrap().all(query).await.unwrap();
    rows.into_iter().map(|(body,)| body).collect()
}

/// Every byte in the data folder. Another process reads them, because closing a SQLite file here
/// would drop the locks of this process's own connections.
pub fn files(collector: &Collector) -> Vec<u8> {
    let paths = std::fs::read_dir(collector.database.data_dir()).unwrap();
    let mut cat = std::process::Command::new("cat");
    cat.args(paths.map(|entry| entry.unwrap().path())).output().unwrap().stdout
}

pub fn contains(bytes: &[u8], part: &str) -> bool {
    memchr::memmem::find(bytes, part.as_bytes()).is_some()
}
