//! A device whose collector forgets it, revokes it, moves, or is replaced.

use std::fs::{self, File};
use std::process::{Command, Output};

use hooktrail::sql;
use hooktrail_tests::{Collector, Engine, Machine, binary, on_both_engines};

use super::{assert_each_stored_once, numbered};

/// A machine with no shipper, so that records wait until `flush`.
struct Laptop {
    machine: Machine,
    is_managed: bool,
    _no_shipper: File,
}

impl Laptop {
    fn new(is_managed: bool) -> Self {
        let machine = Machine::default();
        for name in ["passwd", "group", "hosts"] {
            let text = fs::read_to_string(format!("/etc/{name}")).unwrap();
            machine.write(&format!("etc/{name}"), &text);
        }
        let lock = File::open(machine.write(".hooktrail/spool/shipper.lock", "")).unwrap();
        lock.lock().unwrap();
        Self { machine, is_managed, _no_shipper: lock }
    }

    /// A managed one runs in a mount namespace whose /etc is a scratch copy.
    fn run(&self, arguments: &[&str], input: &str) -> Output {
        if !self.is_managed {
            return self.machine.feed(arguments, input.as_bytes());
        }
        let mut inside = Command::new("unshare");
        inside.env_clear().env("HOME", self.machine.home()).env("PATH", "/usr/bin:/bin");
        inside.args(["-rm", "sh", "-c", r#"mount --bind "$HOME/etc" /etc && "$@"; exit $?"#, "sh"]);
        inside.arg(binary("hooktrail-shim")).args(arguments);
        inside.stdin(File::open(self.machine.write("input", input)).unwrap()).output().unwrap()
    }

    fn install(&self, url: &str, token: &str) {
        let mut arguments = vec!["install", "--url", url, "--token", token, "--agent", "codex"];
        arguments.extend(self.is_managed.then_some("--managed"));
        let output = self.run(&arguments, "");
        assert!(output.status.success(), "{output:?}");
    }

    fn record(&self, number: usize) {
        assert!(self.run(&["hook"], &numbered(number)["body"].to_string()).status.success());
    }

    fn flushes(&self) -> bool {
        self.run(&["flush"], "").status.success()
    }
}

/// Leaves the database as a backup from before the enrolment has it: without the device's token.
async fn forget_devices(collector: &Collector) {
    let mut db = collector.store.write().await.unwrap();
    let tokens: Vec<(i64,)> =
        db.all(sql!("SELECT id FROM tokens WHERE role = 'device'")).await.unwrap();
    for (id,) in tokens {
        let digest = id.to_be_bytes().to_vec();
        db.run(sql!("UPDATE tokens SET digest = ? WHERE id = ?", digest, id)).await.unwrap();
    }
    db.commit().await.unwrap();
}

fn by_name(collector: &Collector) -> String {
    collector.url.replace("127.0.0.1", "localhost")
}

#[tokio::test]
#[ignore = "needs mount namespaces; run tests/run"]
async fn a_forgotten_managed_device_returns_with_its_records_but_not_without_end() {
    let (collector, laptop) = (Collector::start(Engine::Sqlite).await, Laptop::new(true));
    laptop.install(&collector.url, &collector.enroll_token);
    assert!(laptop.flushes());

    for number in 0..5 {
        forget_devices(&collector).await;
        laptop.record(number);
        assert!(laptop.flushes());
    }
    assert_each_stored_once(&collector, 5).await;

    forget_devices(&collector).await;
    laptop.record(5);
    assert!(!laptop.flushes());
}

#[tokio::test]
#[ignore = "needs mount namespaces; run tests/run"]
async fn a_revoked_managed_device_returns_only_by_hand() {
    let (collector, laptop) = (Collector::start(Engine::Sqlite).await, Laptop::new(true));
    laptop.install(&collector.url, &collector.enroll_token);
    assert!(laptop.flushes());
    let revoke = collector.request(reqwest::Method::POST, "/devices/2/revoke");
    revoke.bearer_auth(&collector.admin_token).send().await.unwrap().error_for_status().unwrap();
    laptop.record(0);

    // It has not heard of it when its config changes.
    laptop.install(&by_name(&collector), &collector.token("enroll"));
    assert!(!laptop.flushes());
    laptop.install(&collector.url, &collector.token("enroll"));
    assert!(!laptop.flushes() && !laptop.run(&["install"], "").status.success());
    forget_devices(&collector).await;
    assert!(!laptop.flushes());
    let devices = collector.items("devices", "").await;
    assert_eq!(devices.iter().filter(|device| device["whole_machine"] == false).count(), 1);

    assert!(laptop.run(&["install", "--token", &collector.token("enroll")], "").status.success());
    assert!(laptop.flushes());
    assert_each_stored_once(&collector, 1).await;
}

on_both_engines!(waiting_records_follow_their_collector_and_reach_another_only_on_request);

async fn waiting_records_follow_their_collector_and_reach_another_only_on_request(engine: Engine) {
    move_between_collectors(engine, Laptop::new(false)).await;
}

#[tokio::test]
#[ignore = "needs mount namespaces; run tests/run"]
async fn a_managed_config_does_not_take_waiting_records_to_another_collector() {
    move_between_collectors(Engine::Sqlite, Laptop::new(true)).await;
}

async fn move_between_collectors(engine: Engine, laptop: Laptop) {
    let (first, second) = (Collector::start(engine).await, Collector::start(engine).await);
    laptop.install(&first.url, &first.enroll_token);
    assert!(laptop.flushes());
    laptop.record(0);
    laptop.install(&by_name(&first), &first.enroll_token);
    assert!(laptop.flushes());
    assert_each_stored_once(&first, 1).await;

    laptop.record(1);
    laptop.install(&second.url, &second.enroll_token);
    laptop.record(0);
    assert!(laptop.flushes());
    assert_each_stored_once(&second, 1).await;

    laptop.install(&first.url, &first.enroll_token);
    assert!(laptop.flushes());
    assert_each_stored_once(&first, 2).await;

    laptop.record(1);
    laptop.install(&second.url, &second.enroll_token);
    assert!(laptop.run(&["flush", "--include-parked"], "").status.success());
    assert_each_stored_once(&second, 2).await;
}
