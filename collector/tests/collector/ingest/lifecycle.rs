use std::sync::Arc;

use hooktrail_tests::{Collector, Database, Engine, event, on_both_engines};
use serde_json::json;

on_both_engines!(only_the_first_start_prints_tokens_and_a_stop_loses_nothing);

async fn only_the_first_start_prints_tokens_and_a_stop_loses_nothing(engine: Engine) {
    let mut collector = Collector::start(engine).await;
    let install = format!("hooktrail-shim install --url {} --token hooktrail_", collector.url);
    assert!(collector.output().contains(&install));
    assert_eq!(collector.text("/readyz").await, "ready\n");
    collector.device("ana", "laptop").await.send(&[event("s", "Stop", json!({}))]).await;

    assert!(collector.terminate().success());
    collector.restart().await;
    assert!(!collector.output().contains("hooktrail_"));
    collector.settle().await;
    assert_eq!(collector.items("sessions", "").await.len(), 1);
}

#[tokio::test]
async fn tokens_are_not_stored() {
    let mut collector = Collector::start(Engine::Sqlite).await;
    let device = collector.device("ana", "laptop").await;
    collector.kill();
    let files = std::fs::read_dir(collector.database.data_dir()).unwrap();
    let bytes: Vec<u8> =
        files.flat_map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
    let holds = |text: &str| memchr::memmem::find(&bytes, text.as_bytes()).is_some();
    assert!(holds("laptop"));
    assert!(
        ![&device.token, &collector.admin_token, &collector.enroll_token]
            .iter()
            .any(|it| holds(it))
    );
}

#[tokio::test]
async fn collectors_can_start_together_on_an_empty_sqlite_database() {
    let database = Arc::new(Database::new(Engine::Sqlite));
    let start = || Collector::on(database.clone(), "", &[]);
    let collectors = futures_util::future::join_all([start(), start(), start()]).await;
    let welcomed = collectors.iter().filter(|collector| collector.output().contains("Sign in"));
    assert_eq!(welcomed.count(), 1);
}

#[test]
fn a_bad_setting_stops_the_start_and_is_named() {
    let database = Database::new(Engine::Sqlite);
    let file = database.data_dir().join("hooktrail.toml");
    std::fs::write(&file, "listen = '127.0.0.1:0'\n\n[capture]\nlevle = 'facts'\n").unwrap();
    let output = database.command(&["serve"]).env("HOOKTRAIL_CONFIG", &file).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success());
    assert!(message.contains("hooktrail.toml, line 4: capture.levle"), "{message}");
    assert!(!database.data_dir().join("hooktrail.db").exists());
}
