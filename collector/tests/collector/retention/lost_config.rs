//! Starts and commands without the config that the database was used with.

use hooktrail::sql;
use hooktrail_tests::{Collector, Engine, eventually, on_both_engines};

use super::support::*;
use crate::alerts;

on_both_engines!(
    a_start_without_the_config_is_refused_until_that_is_accepted,
    a_database_that_remembers_nothing_shows_its_config_by_its_traces,
);

const FOR_EVER: &str = "[[retention]]\ncontent = 'forever'\n";
const FACTS_ONLY: &str = "[capture]\nlevel = 'facts'\n";
const SERVE: [&str; 2] = ["serve", "--listen=127.0.0.1:0"];

async fn rules_are_signed(collector: &Collector) {
    let described = "SELECT COUNT(*) FROM records WHERE event = 'retention.described'";
    eventually("a run", async || (number(collector, described).await > 0).then_some(())).await;
}

async fn a_start_without_the_config_is_refused_until_that_is_accepted(engine: Engine) {
    let config = [FACTS_ONLY, FOR_EVER, &alerts::rule("all", "finding", "")].concat();
    let mut collector = Collector::with_config(engine, &config).await;
    collector.settle().await;
    let bare = |arguments: &[&str]| collector.database.command(arguments).output().unwrap();

    assert!(ended(1, bare(&SERVE)).contains("[capture], [[retention]], [[alert]]"));
    assert!(ended(1, bare(&["retention", "run"])).contains("`hooktrail config accept`"));
    assert!(ended(0, bare(&["retention", "run", "--dry-run"])).contains("Nothing is removed"));
    for (partial, lacking) in
        [("", "[[alert]]"), (FOR_EVER, "[capture]"), (FACTS_ONLY, "[[retention]]")]
    {
        collector.set_config(partial);
        fails(&collector, &SERVE, lacking);
    }
    assert_eq!(
        number(&collector, "SELECT COUNT(*) FROM cursors WHERE follower = 'alerts'").await,
        1
    );

    collector.terminate();
    collector.set_config("");
    assert!(
        succeeds(&collector, &["config", "accept"]).contains("may now start without [capture]")
    );
    collector.restart().await;
    assert_eq!(collector.items("records", "event:config.accepted").await.len(), 1);
}

async fn a_database_that_remembers_nothing_shows_its_config_by_its_traces(engine: Engine) {
    let forget = || sql!("DELETE FROM settings WHERE name = 'config_sections'");
    let mut collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    device.send(&call("s1", "Bash", "grep '\"[withheld: policy]\"' notes")).await;
    rules_are_signed(&collector).await;
    collector.terminate();
    change(&collector, forget()).await;
    collector.restart().await;

    device.send(&call("s1", "Bash", "[withheld: policy]")).await;
    collector.terminate();
    collector.set_config("[[retention]]\nfilter = 'tool:Read'\ncontent = 'forever'");
    succeeds(&collector, &["retention", "run"]);
    change(&collector, forget()).await;
    collector.set_config("");
    fails(&collector, &SERVE, "has [capture], [[retention]], and");
}

#[tokio::test]
async fn a_collector_that_was_there_first_stops_removing_when_another_brings_rules() {
    let first = Collector::start(Engine::Sqlite).await;
    let second = Collector::on(first.database.clone(), FOR_EVER, &[]).await;

    assert!(first.text("/retention").await.contains("Nothing is removed, because"));
    assert!(!second.text("/retention").await.contains("Retention is held back"));
}
