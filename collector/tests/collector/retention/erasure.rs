use hooktrail::log::content;
use hooktrail_tests::{Collector, Device, Engine, on_both_engines};

use super::support::*;

on_both_engines!(erasure_takes_content_and_identity_once_nothing_is_held);

async fn erasure_takes_content_and_identity_once_nothing_is_held(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("zelda", "hyrule-book").await;
    let token = succeeds(&collector, &["token", "create", "--role=enroll", "--name=by zelda"]);
    let other = Device::enroll(&collector.http, &collector.url, token.trim(), "bo", "b").await;
    let mut first = call("s1", "Bash", "triforce-1");
    first[0]["project"] = "Zelda".into();
    device.send(&[first, call("s2", "Bash", "triforce-2")].concat()).await;
    other.send(&call("s3", "Bash", "make")).await;
    collector.settle().await;
    assert_eq!(summaries(&collector, "user:zelda").await.len(), 2);
    let hold = |kind, name| {
        let output = collector.run(&["hold", "add", kind, name, "--reason", "case 7"]);
        String::from_utf8(output.stdout).unwrap()
    };
    let erase = ["erase", "Zelda", "--yes"];
    fails(&collector, &erase[..2], "add --yes");

    let number = hold("person", "zelda");
    fails(&collector, &erase, "nothing was erased");
    succeeds(&collector, &["hold", "release", number.trim()]);
    let number = hold("session", "s2");
    fails(&collector, &erase, "Holds kept 2 records");
    assert_eq!(summaries(&collector, "user:zelda").await, ["-", "triforce-2"]);
    assert_eq!(device.upload(device.batch(&["{}"])).send().await.unwrap().status(), 401);
    succeeds(&collector, &["verify"]);

    succeeds(&collector, &["hold", "release", number.trim()]);
    succeeds(&collector, &erase);
    let mut all = files(&collector);
    for body in bodies(&collector, "TRUE").await {
        all.extend(content::unpack(&body).unwrap().json);
    }
    for list in ["events", "sessions", "devices"] {
        all.extend(collector.text(&format!("/api/v1/{list}")).await.bytes());
    }
    for word in ["zelda", "Zelda", "hyrule", "triforce"] {
        assert!(!contains(&all, word), "{word} is still there");
    }
    assert_eq!(summaries(&collector, "").await, ["-", "-", "make"]);
    assert_eq!(summaries(&collector, "project:shop").await, ["-", "make"]);
    other.send(&call("s3", "Bash", "make")).await;
    succeeds(&collector, &["verify"]);
}
