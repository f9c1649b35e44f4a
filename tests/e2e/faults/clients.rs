//! Many clients at once, and clients that misbehave.

use futures_util::future::join_all;
use hooktrail::base::clock::{DAY_US, HOUR_US};
use hooktrail_tests::{Collector, Engine, Machine, on_both_engines};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{assert_each_stored_once, deliver, numbered};

on_both_engines!(a_weeks_backlog_from_many_devices_arrives_whole);

async fn a_weeks_backlog_from_many_devices_arrives_whole(engine: Engine) {
    const DEVICES: usize = 40;
    const HOURS: usize = 7 * 24;
    let collector = Collector::start(engine).await;
    let uploads = (0..DEVICES).map(async |index| {
        let device = collector.device(&format!("user{index}"), "laptop").await;
        let mut records: Vec<_> = (index * HOURS..(index + 1) * HOURS).map(numbered).collect();
        for (record, hour) in records.iter_mut().zip(0..) {
            record["time_us"] =
                (record["time_us"].as_i64().unwrap() - 7 * DAY_US + hour * HOUR_US).into();
        }
        device.send(&records).await;
    });
    join_all(uploads).await;
    assert_each_stored_once(&collector, DEVICES * HOURS).await;
    assert_eq!(collector.items("sessions", "").await.len(), DEVICES);
}

#[tokio::test]
async fn slow_and_half_open_clients_hold_nobody_up() {
    let collector = Collector::start(Engine::Sqlite).await;
    let (slow, healthy) =
        (collector.device("ana", "slow").await, collector.device("ben", "fast").await);
    let address = collector.url.replace("http://", "");
    let half_a_request = format!(
        "POST /api/v1/batches HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {}\r\n\
         content-length: 8000000\r\n\r\n{{\"v\":1",
        slow.token
    );
    let mut hanging = Vec::new();
    for sent in ["", "POST /api/v1/bat", &half_a_request].repeat(60) {
        let mut connection = TcpStream::connect(&address).await.unwrap();
        connection.write_all(sent.as_bytes()).await.unwrap();
        hanging.push(connection);
    }
    deliver(&healthy, std::slice::from_ref(&collector.url), 0..200, 5).await;
    assert_each_stored_once(&collector, 200).await;

    // A body that breaks off must not read as a bad batch, which a shipper would give up.
    let (broken, mut answer) = (&mut hanging[2], String::new());
    broken.shutdown().await.unwrap();
    let _ = broken.read_to_string(&mut answer).await;
    assert!(!answer.contains(" 400 ") && !answer.contains(" 200 "), "{answer}");
}

#[tokio::test]
async fn a_revoked_device_keeps_its_records_and_says_why() {
    let (collector, machine) = (Collector::start(Engine::Sqlite).await, Machine::default());
    machine.install(&collector, &[]);
    let revoke = collector.request(reqwest::Method::POST, "/devices/1/revoke");
    assert!(
        revoke.bearer_auth(&collector.admin_token).send().await.unwrap().status().as_u16() < 400
    );
    machine.hook(&numbered(0)["body"]);
    let flush = machine.shim(&["flush"]).output().unwrap();
    assert!(!flush.status.success() && String::from_utf8_lossy(&flush.stderr).contains("revoked"));

    machine.install(&collector, &[]);
    machine.flush(&collector).await;
    assert_each_stored_once(&collector, 1).await;
}
