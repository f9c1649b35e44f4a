//! `/readyz` tells whether the collector can write, and it finds its way back by itself.

use std::process::{Command, Stdio};
use std::sync::Arc;

use futures_util::future::join_all;
use hooktrail::sql;
use hooktrail::store::Store;
use hooktrail_tests::{Collector, Database, Engine, eventually, free_port, succeed};
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use super::{assert_each_stored_once, await_readiness, deliver};

/// The host and port of the tests' Postgres, and its URL with another port in their place.
fn server(port: u16) -> (String, String) {
    let url = std::env::var("HOOKTRAIL_TEST_POSTGRES").unwrap();
    let (user, address) = url.rsplit_once('@').unwrap();
    (address.to_owned(), format!("{user}@127.0.0.1:{port}"))
}

fn psql(url: &str, statement: &str) {
    succeed(Command::new("psql").args(["--no-psqlrc", url, "--command", statement]));
}

/// Changes a default of the database, from outside it.
fn alter(database: &Database, change: &str) {
    let url = database.url().unwrap();
    let (server, name) = url.rsplit_once('/').unwrap();
    psql(&format!("{server}/postgres"), &format!("ALTER DATABASE {name} {change}"));
}

#[tokio::test]
#[ignore = "needs Postgres; run tests/run"]
async fn a_node_that_only_reads_is_left_without_any_traffic() {
    let collector = Collector::start(Engine::Postgres).await;
    await_readiness(&collector, 200).await;

    alter(&collector.database, "SET default_transaction_read_only = on");
    let disconnect = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                      WHERE datname = current_database() AND pid <> pg_backend_pid()";
    psql(&collector.database.url().unwrap(), disconnect);
    eventually("a refused write", async || {
        await_readiness(&collector, 503).await;
        collector.output().contains("read-only").then_some(())
    })
    .await;

    // The connections that are open stay read-only.
    alter(&collector.database, "RESET default_transaction_read_only");
    await_readiness(&collector, 200).await;
    collector.device("ana", "laptop").await.send(&[super::numbered(0)]).await;
}

#[tokio::test]
#[ignore = "needs Postgres; run tests/run"]
async fn connections_that_fall_silent_are_replaced() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, url) = server(listener.local_addr().unwrap().port());
    let failover = watch::Sender::new(());
    let announced = failover.clone();
    // On a runtime of its own, since this test's is blocked while it runs a command.
    let listener = listener.into_std().unwrap();
    let proxy = async move {
        let listener = TcpListener::from_std(listener).unwrap();
        while let Ok((mut client, _)) = listener.accept().await {
            let mut server = TcpStream::connect(&address).await.unwrap();
            let mut failover = announced.subscribe();
            tokio::spawn(async move {
                tokio::select! {
                    _ = tokio::io::copy_bidirectional(&mut client, &mut server) => return,
                    _ = failover.changed() => drop(server),
                }
                let _ = tokio::io::copy(&mut client, &mut tokio::io::sink()).await;
            });
        }
    };
    std::thread::spawn(|| tokio::runtime::Runtime::new().unwrap().block_on(proxy));

    let database = Database::new(Engine::Postgres).behind(url);
    let collector = Collector::on(Arc::new(database), "", &[]).await;
    let device = collector.device("ana", "laptop").await;
    let urls = [collector.url.clone()];
    deliver(&device, &urls, 0..10, 5).await;

    failover.send_replace(());
    await_readiness(&collector, 503).await;
    await_readiness(&collector, 200).await;
    deliver(&device, &urls, 10..20, 5).await;
    assert_each_stored_once(&collector, 20).await;
}

#[tokio::test]
#[ignore = "needs Postgres and PgBouncer; run tests/run"]
async fn pgbouncer_in_session_mode_works_with_its_defaults() {
    let (folder, port) = (TempDir::new().unwrap(), free_port());
    let (address, url) = server(port);
    let (host, server_port) = address.split_once(':').unwrap();
    let user = url.split(['/', '@']).nth(2).unwrap();
    let settings = format!(
        "[databases]\n* = host={host} port={server_port} user={user}\n[pgbouncer]\n\
         listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
    );
    let file = folder.path().join("pgbouncer.ini");
    std::fs::write(&file, settings).unwrap();

    let mut pgbouncer = tokio::process::Command::new("/usr/sbin/pgbouncer");
    if succeed(Command::new("id").arg("-u")).trim() == "0" {
        pgbouncer.args(["--user", "nobody"]);
    }
    let _pgbouncer = pgbouncer.arg(file).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    eventually("PgBouncer", async || TcpStream::connect(("127.0.0.1", port)).await.ok()).await;

    let database = Database::new(Engine::Postgres).behind(url);
    let collector = Collector::on(Arc::new(database), "", &[]).await;
    let device = collector.device("ana", "laptop").await;
    deliver(&device, std::slice::from_ref(&collector.url), 0..20, 5).await;

    // A crowd makes the collector open every connection that it may.
    join_all((0..40).map(|_| collector.text("/api/v1/sessions"))).await;
    assert_each_stored_once(&collector, 20).await;
    let complaints = String::from_utf8(collector.run(&["verify"]).stderr).unwrap();
    assert!(!complaints.contains("could not be noted"), "{complaints}");
    succeed(&mut collector.command(&["rebuild"]));
}

#[tokio::test]
#[ignore = "needs Postgres; run tests/run"]
async fn the_databases_defaults_do_not_weaken_a_write() {
    let database = Database::new(Engine::Postgres);
    alter(&database, "SET default_transaction_isolation = 'repeatable read'");

    for (default, expected) in [("off", "on"), ("remote_apply", "remote_apply")] {
        alter(&database, &format!("SET synchronous_commit = {default}"));
        let store: Store = database.open().await;
        let settings = sql!(
            "SELECT current_setting('transaction_isolation'), current_setting('synchronous_commit')"
        );
        let settings: (String, String) = store.write().await.unwrap().one(settings).await.unwrap();
        assert_eq!(settings, ("read committed".to_owned(), expected.to_owned()));
    }
}

#[tokio::test]
#[ignore = "needs Postgres; run tests/run"]
async fn a_role_that_may_not_create_tables_is_told_the_cure() {
    let database = Database::new(Engine::Postgres);
    let url = database.url().unwrap();
    let role = url.rsplit('/').next().unwrap();
    psql(&url, &format!("CREATE ROLE {role} LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC"));
    let as_role = format!("postgres://{role}@{}", url.rsplit('@').next().unwrap()).parse().unwrap();

    let message = format!("{:#}", Store::open(&as_role).await.err().unwrap());
    psql(&url, message.split('`').nth(1).expect(&message));
    Store::open(&as_role).await.unwrap().close().await;

    psql(&url, &format!("REASSIGN OWNED BY {role} TO CURRENT_USER; DROP ROLE {role}"));
}

#[cfg(unix)]
#[tokio::test]
async fn a_hangup_does_not_end_the_collector() {
    let collector = Collector::start(Engine::Sqlite).await;
    succeed(Command::new("kill").args(["-HUP", &collector.process_id().to_string()]));

    eventually("the signal", async || collector.output().contains("SIGHUP").then_some(())).await;
    await_readiness(&collector, 200).await;
}
