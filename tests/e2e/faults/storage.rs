//! The collector or its database goes away under load.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use hooktrail_tests::{
    Collector, Database, Engine, Machine, eventually, free_port, on_both_engines, path, succeed,
};
use tempfile::TempDir;

use super::{assert_each_stored_once, await_readiness, deliver, numbered};

on_both_engines!(killing_the_collector_at_any_point_loses_and_repeats_nothing);

async fn killing_the_collector_at_any_point_loses_and_repeats_nothing(engine: Engine) {
    const EACH: usize = 600;
    let mut collector = Collector::start(engine).await;
    let devices = join_all(["a", "b", "c"].map(|host| collector.device("ana", host))).await;
    let machine = Machine::default();
    machine.install(&collector, &[]);
    let urls = [collector.url.clone()];
    let sending = devices.iter().enumerate();
    let sending = sending.map(|(n, device)| deliver(device, &urls, n * EACH..(n + 1) * EACH, 10));
    let killing = async {
        let mut random = fastrand::Rng::with_seed(9);
        for kill in 0..6 {
            tokio::time::sleep(Duration::from_millis(random.u64(20..250))).await;
            machine.hook(&numbered(3 * EACH + 2 * kill)["body"]);
            collector.kill();
            machine.hook(&numbered(3 * EACH + 2 * kill + 1)["body"]);
            collector.restart().await;
        }
    };
    tokio::join!(join_all(sending), killing);
    machine.flush(&collector).await;
    assert_each_stored_once(&collector, 3 * EACH + 12).await;
}

/// A server of this test's own.
struct Postgres(TempDir, u16);

impl Postgres {
    fn script(&self, action: &str) -> Command {
        let mut script = Command::new(path("postgres"));
        script.arg(action).arg(self.0.path()).arg(self.1.to_string());
        script
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.script("stop").status();
    }
}

#[tokio::test]
#[ignore = "needs Postgres; run tests/run"]
async fn a_postgres_that_crashes_and_restarts_loses_and_repeats_nothing() {
    let postgres = Postgres(TempDir::new().unwrap(), free_port());
    let server = succeed(&mut postgres.script("start")).trim().to_owned();
    let collector = Collector::on(Arc::new(Database::on(Some(server))), "", &[]).await;
    let device = collector.device("ana", "laptop").await;
    let urls = [collector.url.clone()];
    let crashing = async {
        let run = async |action| {
            let status = tokio::process::Command::from(postgres.script(action)).output().await;
            assert!(status.unwrap().status.success());
        };
        eventually("some records", async || collector.items("events", "").await.pop()).await;
        run("stop").await;
        let ready = collector.request(reqwest::Method::GET, "/readyz").send().await.unwrap();
        assert_eq!(ready.status(), 503);
        run("start").await;
    };
    tokio::join!(deliver(&device, &urls, 0..2_000, 5), crashing);
    assert_each_stored_once(&collector, 2_000).await;
}

/// A limit on the size of files fails writes as a full disk does, and needs no privileges.
#[tokio::test]
#[ignore = "needs prlimit; run tests/run"]
async fn a_disk_that_fills_up_acknowledges_nothing_more_and_recovers() {
    let mut collector = Collector::start(Engine::Sqlite).await;
    let device = collector.device("ana", "laptop").await;
    collector.kill();
    let serve =
        collector.database.command(&["serve", "--listen", &collector.url.replace("http://", "")]);
    // The migrations have already put much into the write-ahead log.
    let log = std::fs::metadata(collector.database.data_dir().join("hooktrail.db-wal")).unwrap();
    let limit = log.len() + 1_500_000;
    let limited = tokio::process::Command::new("sh")
        .args([
            "-c",
            &format!(r#"trap '' XFSZ; exec prlimit --fsize={limit}:unlimited "$@""#),
            "sh",
        ])
        .arg(serve.get_program())
        .args(serve.get_args())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let urls = [collector.url.clone()];
    deliver(&device, &urls, 0..1, 1).await;
    let making_room = async {
        let refused = async || collector.metric("hooktrail_ingest_refusals_total", &["503"]).await;
        eventually("a refusal", async || (refused().await > 1.0).then_some(())).await;
        await_readiness(&collector, 503).await;
        let id = limited.id().unwrap().to_string();
        succeed(Command::new("prlimit").args(["--pid", &id, "--fsize=unlimited"]));
    };
    tokio::join!(deliver(&device, &urls, 1..3_000, 25), making_room);
    await_readiness(&collector, 200).await;
    assert_each_stored_once(&collector, 3_000).await;
}
