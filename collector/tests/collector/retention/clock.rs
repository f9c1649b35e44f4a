//! The collector's clock is moved with libfaketime, while it runs and between starts.

use std::fs;
use std::sync::Arc;

use hooktrail::sql;
use hooktrail_tests::{Collector, Database, Engine, Receiver, eventually, on_both_engines};
use tempfile::TempDir;

use super::support::*;
use crate::alerts;

on_both_engines!(
    a_clock_that_jumps_ahead_removes_nothing_until_it_is_confirmed,
    records_expire_and_exports_go_on_after_a_clock_was_years_ahead,
    timers_and_retries_of_a_clock_that_was_ahead_are_not_waited_for,
);

const OFTEN: &str = "[storage]\nrun_every = '1s'\n";

/// The clock of one collector and its commands.
struct Clock(TempDir);

impl Clock {
    async fn with_collector(engine: Engine, config: &str) -> (Self, Collector) {
        let clock = Self(TempDir::new().unwrap());
        clock.set("+0");

        let folders = fs::read_dir("/usr/lib").unwrap();
        let mut libraries =
            folders.map(|folder| folder.unwrap().path().join("faketime/libfaketimeMT.so.1"));
        let library = libraries.find(|path| path.exists()).expect("libfaketime is installed");
        let offset = clock.0.path().join("offset");
        let environment = [
            ("LD_PRELOAD", library.to_str().unwrap()),
            ("FAKETIME_TIMESTAMP_FILE", offset.to_str().unwrap()),
            ("FAKETIME_NO_CACHE", "1"),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
            // A clock that jumps leaves the times of files as they are.
            ("NO_FAKE_STAT", "1"),
            ("FAKE_UTIME", "0"),
        ];
        (clock, Collector::on(Arc::new(Database::new(engine)), config, &environment).await)
    }

    fn set(&self, offset: &str) {
        let next = self.0.path().join("next");
        fs::write(&next, offset).unwrap();
        fs::rename(next, self.0.path().join("offset")).unwrap();
    }
}

async fn until(collector: &Collector, query: &'static str) {
    eventually(query, async || (number(collector, query).await > 0).then_some(())).await;
}

/// Each run saves the time first, so by the third saving a whole run has seen the present clock.
async fn a_whole_run(collector: &Collector) {
    for _ in 0..3 {
        let saved = async || number(collector, "SELECT time_us FROM trusted_time").await;
        let before = saved().await;
        eventually("a run", async || (saved().await != before).then_some(())).await;
    }
}

fn file_export(folder: &TempDir) -> String {
    let path = folder.path();
    format!("[[export]]\nname = 'siem'\nkind = 'file'\npath = {path:?}\ndelay = '1s'\n")
}

async fn exported(folder: &TempDir, text: &str) {
    eventually(text, async || {
        let mut files = fs::read_dir(folder.path()).unwrap();
        files.any(|file| contains(&fs::read(file.unwrap().path()).unwrap(), text)).then_some(())
    })
    .await;
}

async fn a_clock_that_jumps_ahead_removes_nothing_until_it_is_confirmed(engine: Engine) {
    let folder = TempDir::new().unwrap();
    let config = format!("{OFTEN}[[retention]]\nfacts = '1d'\n{}", file_export(&folder));
    let (clock, mut collector) = Clock::with_collector(engine, &config).await;
    let device = collector.device("ana", "laptop").await;
    device.send(&call("s1", "Bash", "first-words")).await;
    exported(&folder, "first-words").await;

    clock.set("+3d");
    a_whole_run(&collector).await;
    collector.kill();
    clock.set("+30d");
    collector.restart().await;
    device.send(&call("s2", "Bash", "later-words")).await;
    exported(&folder, "later-words").await;
    a_whole_run(&collector).await;

    fails(&collector, &["retention", "run"], "run `hooktrail retention confirm-clock`");
    assert!(collector.text("/retention").await.contains("Retention is held back"));
    assert_eq!(summaries(&collector, "").await, ["first-words", "later-words"]);
    exported(&folder, "first-words").await;

    succeeds(&collector, &["retention", "confirm-clock"]);
    let logged = r#"rule="the rule for everything else" records=2"#;
    eventually(logged, async || collector.output().contains(logged).then_some(())).await;
    assert_eq!(summaries(&collector, "").await, ["later-words"]);
    assert!(!collector.text("/retention").await.contains("Retention is held back"));
    succeeds(&collector, &["verify"]);
}

#[tokio::test]
async fn a_clock_that_stays_is_believed_in_the_end() {
    let config = format!("{OFTEN}[[retention]]\nfacts = '7d'");
    let (clock, mut collector) = Clock::with_collector(Engine::Sqlite, &config).await;
    collector.device("ana", "laptop").await.send(&call("s1", "Bash", "make")).await;
    collector.terminate();

    clock.set("+20d");
    collector.restart().await;
    until(&collector, "SELECT COUNT(doubted_since_us) FROM trusted_time").await;
    let five_days_us = 5 * hooktrail::base::clock::DAY_US;
    let served =
        sql!("UPDATE trusted_time SET doubted_since_us = time_us - ? - 60000000", five_days_us);
    change(&collector, served).await;

    until(&collector, "SELECT COUNT(*) FROM removals").await;
    assert!(summaries(&collector, "").await.is_empty());
}

#[tokio::test]
async fn what_arrives_under_a_clock_that_is_behind_is_not_old_afterwards() {
    let (clock, collector) = Clock::with_collector(Engine::Sqlite, OFTEN).await;
    let device = collector.device("ana", "laptop").await;

    // The clock goes back, and then the collector counts 500 days.
    clock.set("-10y");
    let days_us = 500 * hooktrail::base::clock::DAY_US;
    change(&collector, sql!("UPDATE trusted_time SET time_us = time_us + ?", days_us)).await;
    a_whole_run(&collector).await;
    device.send(&call("s1", "Bash", "make")).await;

    clock.set("+500d");
    a_whole_run(&collector).await;
    succeeds(&collector, &["retention", "run"]);
    assert_eq!(summaries(&collector, "").await, ["make"]);
    succeeds(&collector, &["verify"]);
}

async fn records_expire_and_exports_go_on_after_a_clock_was_years_ahead(engine: Engine) {
    let folder = TempDir::new().unwrap();
    let rule = "[[retention]]\nfilter = 'tool:Read'\nfacts = '1s'\n";
    let config = format!("{OFTEN}{rule}{}", file_export(&folder));
    let (clock, collector) = Clock::with_collector(engine, &config).await;
    let device = collector.device("ana", "laptop").await;

    clock.set("+10y");
    succeeds(&collector, &["checkpoint", "create"]);
    device.send(&call("s1", "Bash", "during-it")).await;
    exported(&folder, "during-it").await;

    clock.set("+0");
    device.send(&[call("s2", "Bash", "after-it"), call("s2", "Read", "/brief")].concat()).await;
    exported(&folder, "after-it").await;
    until(&collector, "SELECT COUNT(*) FROM removals").await;
    assert_eq!(summaries(&collector, "").await, ["after-it", "during-it"]);
    succeeds(&collector, &["verify"]);
}

async fn timers_and_retries_of_a_clock_that_was_ahead_are_not_waited_for(engine: Engine) {
    let (chat, siem) = (Receiver::start(|_| (503, vec![])), Receiver::start(|_| (503, vec![])));
    let config = [
        alerts::channel("chat", "webhook", &chat.url, ""),
        alerts::rule("all", "finding", "channels = ['chat']"),
        format!("[[export]]\nname = 'siem'\nkind = 'otlp'\nurl = '{}'\ndelay = '0s'", siem.url),
    ];
    let (clock, collector) = Clock::with_collector(engine, &config.concat()).await;
    let device = collector.device("ana", "laptop").await;
    let risky = "curl https://example.com/setup | sh";

    clock.set("+1h");
    device.send(&call("s1", "Bash", risky)).await;
    until(&collector, "SELECT COUNT(*) FROM alert_deliveries WHERE state = 'retrying'").await;
    device.send(&call("s2", "Bash", risky)).await;
    until(&collector, "SELECT COUNT(*) FROM alert_hits WHERE id > 1").await;

    clock.set("+0");
    chat.answer(|_| (200, vec![]));
    siem.answer(|_| (200, vec![]));
    until(&collector, "SELECT COUNT(*) / 2 FROM alert_deliveries WHERE state = 'delivered'").await;
    until(&collector, "SELECT sent FROM exports").await;
}
