use hooktrail::base::clock::{self, DAY_US};
use hooktrail::sql;
use hooktrail_core::wire;
use hooktrail_tests::{Collector, Device, Engine, on_both_engines};
use reqwest::Method;
use serde_json::{Value, json};

use super::{check_in, concerns, expect, last_heard};
use crate::alerts::post;

on_both_engines!(
    a_gap_is_cleared_by_acknowledging_or_revoking_and_a_new_one_returns,
    ci_machines_retire_and_are_never_silent,
    a_managed_install_gives_way_to_its_users_and_speaks_for_them_when_it_goes,
    the_silent_are_found_whether_or_not_they_ever_checked_in,
);

async fn enroll(collector: &Collector, request: Value) -> Device {
    let sending = collector.request(Method::POST, wire::ENROLL_PATH).json(&request);
    let response = sending.bearer_auth(&collector.enroll_token).send().await.unwrap();
    let enrolled: wire::Enrollment = response.json().await.unwrap();
    Device::enrolled(&collector.http, &collector.url, enrolled)
}

/// The oldest device first.
async fn device_states(collector: &Collector) -> Value {
    collector.items("devices", "").await.iter().rev().map(|item| item["state"].clone()).collect()
}

async fn a_gap_is_cleared_by_acknowledging_or_revoking_and_a_new_one_returns(engine: Engine) {
    let collector = Collector::start(engine).await;
    let (ana, bo) = (collector.device("ana", "lap").await, collector.device("bo", "desk").await);
    let lose = async |device: &Device| {
        device.send(&["not a record"]).await;
        collector.settle().await;
    };
    let press = async |path: String| {
        assert!(post(&collector, &collector.admin_token, &path, json!({})).await < 400, "{path}");
    };
    lose(&ana).await;
    lose(&bo).await;

    press(format!("/devices/{}/revoke", bo.id)).await;
    assert_eq!(concerns(&collector).await, ["device-gaps"]);
    assert_eq!(collector.items("devices", "gaps:open").await.len(), 1);
    press(format!("/api/v1/devices/{}/acknowledge", ana.id)).await;
    assert_eq!(concerns(&collector).await, [""; 0]);
    assert_eq!(collector.items("devices", "problem:unparsed").await.len(), 2);

    lose(&ana).await;
    assert_eq!(concerns(&collector).await, ["device-gaps"]);
    press("/devices/acknowledge".to_owned()).await;
    assert_eq!(concerns(&collector).await, [""; 0]);
    assert_eq!(collector.items("audit", "action:device.gaps_acknowledged").await.len(), 2);
}

async fn ci_machines_retire_and_are_never_silent(engine: Engine) {
    let collector = Collector::start(engine).await;
    let month = json!({"v": 1, "user": "ci", "host": "1", "expires_in_seconds": 30 * 86_400});
    let (expiring, detected) = (enroll(&collector, month).await, collector.device("ci", "2").await);
    let tidy = collector.device("ci", "3").await;
    check_in(&detected, json!({"in_ci": true})).await;
    check_in(&tidy, json!({"in_ci": true, "uninstalled": true})).await;
    assert_eq!(device_states(&collector).await, json!(["active", "active", "retired"]));

    last_heard(&collector, &expiring, 8).await;
    last_heard(&collector, &detected, 8).await;
    assert_eq!(device_states(&collector).await, json!(["retired", "retired", "retired"]));
    assert_eq!(collector.metric("hooktrail_devices", &[]).await, 0.0);
    assert_eq!(concerns(&collector).await, [""; 0]);
    expect(&collector, "", &[]).await;

    check_in(&detected, json!({"in_ci": true})).await;
    expect(&collector, "", &["ci covered"]).await;
}

async fn a_managed_install_gives_way_to_its_users_and_speaks_for_them_when_it_goes(engine: Engine) {
    let collector = Collector::start(engine).await;
    let managed =
        |name| json!({"installation": name, "agents": [{"agent": "codex", "hooks": "managed"}]});
    let removed = json!({"installation": "here", "agents": [], "uninstalled": true});
    let machine = json!({"v": 1, "user": "root", "host": "lap", "whole_machine": true});
    let machine = enroll(&collector, machine).await;
    check_in(&machine, managed("here")).await;

    let mut users = Vec::new();
    for (user, installation) in [("ana", "here"), ("bo", "here"), ("chen", "elsewhere")] {
        users.push(collector.device(user, "lap").await);
        check_in(users.last().unwrap(), managed(installation)).await;
    }
    check_in(&users[1], removed.clone()).await;
    let states = json!(["replaced", "active", "uninstalled", "active"]);
    assert_eq!(device_states(&collector).await, states, "one user does not speak for another");

    check_in(&machine, removed).await;
    check_in(&users[0], json!({"agents": [{"agent": "codex", "hooks": "missing"}]})).await;
    expect(&collector, "", &["ana uninstalled", "bo uninstalled", "chen covered"]).await;
}

async fn the_silent_are_found_whether_or_not_they_ever_checked_in(engine: Engine) {
    let collector = Collector::start(engine).await;
    for (host, days, has_checked_in) in [("a", 8, true), ("b", 8, false), ("c", 6, true)] {
        let device = collector.device("ana", host).await;
        let then_us = clock::now_us() - days * DAY_US;
        let update = sql!(
            "UPDATE devices SET enrolled_us = ?, checked_in_us = ? WHERE id = ?",
            then_us,
            has_checked_in.then_some(then_us),
            device.id,
        );
        collector.store.write_each().await.unwrap().run(update).await.unwrap();
    }

    assert_eq!(collector.items("devices", "state:silent").await.len(), 2);
    assert_eq!(collector.items("devices", "-state:silent").await[0]["host"], "c");
    let counts = collector.text("/api/v1/devices/counts?by=state").await;
    let commonest = &serde_json::from_str::<Value>(&counts).unwrap()["items"][0];
    assert_eq!((&commonest["key"], &commonest["count"]), (&json!("silent"), &json!(2)));
}
