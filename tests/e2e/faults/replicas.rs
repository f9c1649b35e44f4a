//! Three collectors on one Postgres, with nothing else in common but their config.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::join_all;
use hooktrail_tests::{Collector, Database, Engine, Receiver, event, eventually};
use reqwest::Method;
use serde_json::{Value, json};

use super::{assert_each_stored_once, deliver};

const DEVICES: usize = 6;
const EACH: usize = 300;

fn config(siem: &Receiver, chat: &Receiver) -> String {
    let key = hex::encode(hooktrail::base::random::bytes::<32>());
    format!(
        "[proof]\nsigning_key = '{key}'\ncheckpoint_every = '1s'
         [[export]]\nname = 'siem'\nkind = 'splunk'\nurl = '{}'\ntoken = 'x'\ndelay = '0s'
         [[channel]]\nname = 'chat'\nkind = 'webhook'\nurl = '{}'
         [[alert]]\nname = 'broke'\non = 'failed'\nchannels = ['chat']",
        siem.url, chat.url
    )
}

async fn sign_in(collector: &Collector) -> String {
    let form =
        collector.request(Method::POST, "/sign-in").form(&[("token", &collector.admin_token)]);
    let response = form.send().await.unwrap();
    response.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned()
}

fn exported(siem: &Receiver) -> Vec<Value> {
    let bytes = siem.taken("/services/collector/event");
    let objects = serde_json::Deserializer::from_slice(&bytes).into_iter::<Value>();
    objects.map(|object| object.unwrap()["event"].take()).collect()
}

#[tokio::test]
#[ignore = "needs Postgres; run tests/run"]
async fn they_start_together_and_lose_nothing_when_one_is_killed_under_load() {
    let siem = Receiver::start(|_| (200, br#"{"text":"Success","code":0}"#.into()));
    let chat = Receiver::start(|_| (200, Vec::new()));
    let (database, config) = (Database::new(Engine::Postgres), config(&siem, &chat));
    let start = |_| Collector::on(Arc::new(database.with_another_folder()), &config, &[]);
    let mut all = join_all((0..3).map(start)).await;
    assert_eq!(all.iter().filter(|it| it.output().contains("Sign in")).count(), 1);
    let urls: Vec<String> = all.iter().map(|it| it.url.clone()).collect();
    let mut doomed = all.remove(0);
    let cookie = sign_in(&doomed).await;
    let hosts: Vec<String> = (0..DEVICES).map(|number| format!("host{number}")).collect();
    let devices = join_all(hosts.iter().map(|host| all[0].device("ana", host))).await;
    for (device, host) in devices.iter().zip(&hosts) {
        device.send(&[event(host, "UserPromptSubmit", json!({}))]).await;
    }

    let sending = devices.iter().enumerate();
    let sending = sending.map(|(n, device)| deliver(device, &urls, n * EACH..(n + 1) * EACH, 5));
    let killing = async {
        eventually("the export to begin", async || exported(&siem).get(200).cloned()).await;
        doomed.kill();
    };
    tokio::join!(join_all(sending), killing);
    assert_each_stored_once(&all[0], DEVICES * EACH).await;

    let last = json!({"tool_name": "Bash", "tool_use_id": "0", "tool_input": {"command": "adieu"}});
    devices[0].send(&[event("last", "PreToolUse", last)]).await;
    eventually("the live tail of another collector to show it", async || {
        let tail = all[1].request(Method::GET, "/calls?live=1").header("cookie", &cookie);
        tail.send().await.ok()?.text().await.ok()?.contains("adieu").then_some(())
    })
    .await;

    for (device, host) in devices.iter().zip(&hosts) {
        device.send(&[event(host, "StopFailure", json!({"error": "overloaded"}))]).await;
    }
    let is_delivered = |alert: &Value| alert["deliveries"][0]["state"] == "delivered";
    eventually("an alert for each session", async || {
        let alerts = all[1].items("alerts", "").await;
        (alerts.len() == DEVICES && alerts.iter().all(is_delivered)).then_some(())
    })
    .await;
    assert_eq!(chat.requests(0).await.len(), DEVICES);

    let checkpoints = eventually("the export to hold every call, and a checkpoint", async || {
        let items = exported(&siem);
        let calls =
            items.iter().filter(|it| it["type"] == "tool_call" && it["session_id"] != "last");
        let calls: BTreeSet<_> = calls.map(|call| call["tool_use_id"].as_str()).collect();
        let signed = items.iter().any(|item| item["type"] == "checkpoint");
        (calls.len() == DEVICES * EACH && signed).then(|| siem.taken("/services/collector/event"))
    });
    let saved = all[1].database.data_dir().join("exported.json");
    std::fs::write(&saved, checkpoints.await).unwrap();
    hooktrail_tests::succeed(all[1].command(&["verify"]).arg("--checkpoint").arg(&saved));
}
