//! Records that make a follower fail, and faults that must not be blamed on a record.

use std::sync::Arc;

use hooktrail::sql;
use hooktrail::store::Sql;
use hooktrail::worker::set_aside;
use hooktrail_tests::{Collector, Database, Engine, event, eventually, on_both_engines};
use serde_json::{Value, json};
use tempfile::TempDir;

const FAULTS: &[(&str, &str)] = &[("HOOKTRAIL_TEST_FAULTS", "1")];
const ALERT: &str = "[[alert]]\nname = 'risk'\non = 'finding'\ngroup_by = ['session']\n";

on_both_engines!(
    a_record_that_a_follower_cannot_store_is_set_aside_shown_and_tried_again,
    a_record_that_kills_every_collector_does_so_once,
);

fn call(session: &str, tool: &str, command: &str) -> Value {
    let input = json!({"command": command});
    let fields = json!({"tool_name": tool, "tool_use_id": session, "tool_input": input});
    event(session, "PreToolUse", fields)
}

/// It gives a tool call, a finding and an alert.
fn risky(session: &str) -> Value {
    call(session, "Bash", "git push --force origin main")
}

fn fault(follower: &str, kind: &str) -> Value {
    call(&format!("{follower}-{kind}"), &format!("fault:{follower}:{kind}"), "true")
}

/// Each as `SESSION FOLLOWER CAUSE`, in order, once there are this many.
async fn set_aside(collector: &Collector, count: usize) -> Vec<String> {
    let query = sql!(
        "SELECT s.external_id || ' ' || follower || ' ' || cause FROM set_aside
         JOIN records r ON r.id = record_id JOIN sessions s ON s.id = r.session_id
         WHERE NOT retry ORDER BY r.id"
    );
    eventually("records to be set aside", async || {
        let mut db = collector.store.read().await.ok()?;
        let rows: Vec<(String,)> = db.all(query.clone()).await.unwrap();
        (rows.len() == count).then(|| rows.into_iter().map(|(row,)| row).collect())
    })
    .await
}

async fn await_items(collector: &Collector, list: &str, count: usize) {
    eventually(list, async || (collector.items(list, "").await.len() == count).then_some(())).await;
}

async fn execute(collector: &Collector, statement: Sql) {
    collector.store.write_each().await.unwrap().run(statement).await.unwrap();
}

/// Has the database refuse the rows of one session in a table, until the table `refused` is emptied.
async fn refuse(collector: &Collector, table: &'static str, session: &str) {
    execute(collector, sql!("CREATE TABLE IF NOT EXISTS refused (name TEXT)")).await;
    execute(collector, sql!("INSERT INTO refused VALUES (?)", format!("{table} {session}"))).await;

    let table = || sql!(table);
    let is_refused = sql!(
        "EXISTS (SELECT 1 FROM refused, sessions s
                 WHERE s.id = NEW.session_id AND refused.name = '? ' || s.external_id)",
        table(),
    );
    let trigger = sql!("CREATE TRIGGER refuse_? BEFORE INSERT ON ? FOR EACH ROW", table(), table());
    if collector.store.engine() == Engine::Sqlite {
        let raise = sql!("BEGIN SELECT RAISE(ABORT, 'no'); END");
        return execute(collector, sql!("? WHEN ? ?", trigger, is_refused, raise)).await;
    }

    let function = sql!(
        "CREATE FUNCTION refuse_?() RETURNS trigger LANGUAGE plpgsql
         AS $$ BEGIN IF ? THEN RAISE 'no'; END IF; RETURN NEW; END $$",
        table(),
        is_refused,
    );
    execute(collector, function).await;
    execute(collector, sql!("? EXECUTE FUNCTION refuse_?()", trigger, table())).await;
}

async fn a_record_that_a_follower_cannot_store_is_set_aside_shown_and_tried_again(engine: Engine) {
    let collector = Collector::with_config(engine, ALERT).await;
    let tables = [("tool_calls", "a"), ("findings", "b"), ("alert_hits", "c"), ("alerts", "d")];
    for (table, session) in tables {
        refuse(&collector, table, session).await;
    }
    let device = collector.device("ana", "laptop").await;
    device.send(&["before", "a", "b", "c", "d", "after"].map(risky)).await;

    let expected = ["a views error", "b findings error", "c alerts error", "d alert timers error"];
    assert_eq!(set_aside(&collector, 4).await, expected);
    await_items(&collector, "tool-calls", 5).await;
    await_items(&collector, "findings", 5).await;
    await_items(&collector, "alerts", 3).await;

    let event = collector.items("events", "session:b").await.remove(0);
    assert_eq!(event["not_analysed"], json!(["findings"]));
    assert_eq!(collector.items("events", "session:after").await[0]["not_analysed"], json!([]));
    for (session, shown) in [("b", true), ("after", false)] {
        let call = &collector.items("tool-calls", &format!("session:{session}")).await[0]["id"];
        for page in [format!("/calls/{call}"), format!("/sessions/{session}")] {
            assert_eq!(collector.text(&page).await.contains("Not analysed"), shown, "{page}");
        }
    }
    assert!(collector.text("/sessions/a").await.contains("Not analysed"));
    assert_eq!(collector.metric("hooktrail_records_not_analysed", &["findings"]).await, 1.0);
    let listed = String::from_utf8(collector.run(&["not-analysed", "list"]).stdout).unwrap();
    assert_eq!(listed.lines().count(), 5, "{listed}");

    // A rebuild gets past the records, and they stay set aside for as long as they fail.
    assert!(collector.run(&["rebuild"]).status.success());
    assert_eq!(set_aside(&collector, 4).await, expected);

    execute(&collector, sql!("DELETE FROM refused")).await;
    assert!(collector.run(&["not-analysed", "retry"]).status.success());
    for list in ["tool-calls", "findings", "alerts"] {
        await_items(&collector, list, 6).await;
    }
    eventually("none to be left", async || {
        let counts = set_aside::count_by_follower(&mut collector.store.read().await.ok()?).await;
        counts.unwrap().is_empty().then_some(())
    })
    .await;
}

/// Waits for the process to end by itself.
async fn await_death(collector: &Collector) {
    let gone = async || collector.request(reqwest::Method::GET, "/healthz").send().await.err();
    eventually("the collector to die", gone).await;
}

async fn a_record_that_kills_every_collector_does_so_once(engine: Engine) {
    let database = Arc::new(Database::new(engine));
    let mut first = Collector::on(database.clone(), "", FAULTS).await;
    let mut second = Collector::on(database, "", FAULTS).await;
    let device = first.device("ana", "laptop").await;
    // A collector that starts with records waiting rehearses its first range, and would survive.
    first.await_followers().await;
    let mut records = vec![risky("before"), fault("findings", "abort"), risky("after")];
    if cfg!(target_os = "linux") {
        records.push(fault("findings", "memory"));
    }
    // The collector may die before it has answered.
    let _ = device.upload(device.batch(&records)).send().await;
    tokio::join!(await_death(&first), await_death(&second));

    tokio::join!(first.restart(), second.restart());
    let expected = ["findings-abort findings crash", "findings-memory findings crash"];
    let expected = &expected[..records.len() - 2];
    assert_eq!(set_aside(&first, expected.len()).await, expected);
    await_items(&first, "findings", 2).await;
    await_items(&second, "findings", 2).await;
}

#[tokio::test]
async fn panics_are_set_aside_by_each_follower_and_an_export_sends_its_record_later() {
    let folder = TempDir::new().unwrap();
    let export = format!(
        "[[export]]\nname = 'siem'\nkind = 'file'\npath = {:?}\ndelay = '0s'\n",
        folder.path()
    );
    let database = Arc::new(Database::new(Engine::Sqlite));
    let config = format!("{ALERT}{export}");
    let mut collector = Collector::on(database.clone(), &config, FAULTS).await;
    let followers = ["views", "findings", "alerts", "export siem"];
    let device = collector.device("ana", "laptop").await;
    device.send(&followers.map(|follower| fault(follower, "panic"))).await;
    device.send(&[risky("after")]).await;

    let expected = followers.map(|follower| format!("{follower}-panic {follower} panic"));
    assert_eq!(set_aside(&collector, 4).await, expected);
    await_items(&collector, "alerts", 1).await;
    let exported = |text: &str| {
        let files = std::fs::read_dir(folder.path()).unwrap();
        let mut texts = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
        texts.any(|lines| lines.contains(text))
    };
    eventually("the export", async || exported("git push").then_some(())).await;
    assert!(!exported("fault:export"));

    collector.terminate();
    let mended = Collector::on(database, &config, &[]).await;
    assert!(mended.run(&["not-analysed", "retry"]).status.success());
    eventually("the record", async || exported("fault:export").then_some(())).await;
}

/// The views stall while they hold SQLite's only writer.
#[cfg(unix)]
#[tokio::test]
async fn a_stall_that_cannot_be_stopped_ends_with_a_restart_of_the_collectors_own() {
    let mut collector = Collector::on(Arc::new(Database::new(Engine::Sqlite)), "", FAULTS).await;
    // Only now does its command line name a port that it can come back to.
    collector.kill();
    collector.restart().await;
    let device = collector.device("ana", "laptop").await;
    collector.settle().await;
    device.send(&[fault("views", "spin")]).await;

    assert_eq!(set_aside(&collector, 1).await, ["views-spin views stall"]);
    device.send(&[risky("after")]).await;
    await_items(&collector, "findings", 1).await;
    assert!(collector.terminate().success());
}

#[tokio::test]
async fn kills_and_a_broken_table_set_nothing_aside() {
    let mut collector = Collector::start(Engine::Sqlite).await;
    let device = collector.device("ana", "laptop").await;
    execute(&collector, sql!("ALTER TABLE findings RENAME TO away")).await;
    device.send(&[risky("innocent")]).await;

    for _ in 0..4 {
        let failed = async || collector.output().contains("background work failed").then_some(());
        eventually("a failure", failed).await;
        collector.kill();
        collector.restart().await;
    }

    execute(&collector, sql!("ALTER TABLE away RENAME TO findings")).await;
    await_items(&collector, "findings", 1).await;
    assert!(set_aside(&collector, 0).await.is_empty());
}
