use std::os::unix::fs::PermissionsExt;

use hooktrail::proof::verify::Verification;
use hooktrail_tests::{Collector, Engine, eventually, on_both_engines};
use serde_json::Value;

use crate::retention::support::*;

on_both_engines!(a_collector_with_another_key_says_so_and_signs_only_once_it_trusts_the_first);

async fn a_collector_with_another_key_says_so_and_signs_only_once_it_trusts_the_first(
    engine: Engine,
) {
    let mut collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    let first = succeeds(&collector, &["checkpoint", "key"]);
    let (first, file) = (first.trim(), collector.database.data_dir().join("signing.key"));
    let latest: Value = serde_json::from_str(&collector.text("/api/v1/checkpoint").await).unwrap();
    assert_eq!(latest["public_key"], first);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    collector.terminate();

    std::fs::remove_file(&file).unwrap();
    fails(&collector, &["verify"], "which is not trusted here");
    succeeds(&collector, &["verify", "--public-key", first]);
    fails(&collector, &["checkpoint", "create"], "add it to proof.trusted_keys");
    assert!(!file.exists());

    let second =
        format!("[proof]\nsigning_key = '{}'", hex::encode(hooktrail::base::random::bytes::<32>()));
    collector.set_config(&second);
    collector.restart().await;
    device.send(&call("s1", "Bash", "make")).await;
    let told =
        async || collector.output().contains(&format!("signed with the key {first}")).then_some(());
    eventually("the collector to say why it does not sign", told).await;
    assert_eq!(collector.metric("hooktrail_log_signing", &[]).await, 0.);

    collector.set_config(&format!("{second}\ntrusted_keys = ['{first}']"));
    assert!(!succeeds(&collector, &["checkpoint", "create"]).contains(first));
    succeeds(&collector, &["verify"]);
    fails(&collector, &["verify", "--public-key", first], "which is not trusted here");
    collector.set_config("");
    fails(&collector, &["verify"], "the collector's --config");
    let noted = Verification::last(&mut collector.store.read().await.unwrap()).await.unwrap();
    assert_eq!(noted.unwrap().problems, 0, "a check with other keys is no verdict");
}

#[tokio::test]
#[ignore = "needs Postgres; run tests/run"]
async fn verify_needs_only_to_read_and_takes_no_empty_database_for_a_whole_log() {
    let empty = hooktrail_tests::Database::new(Engine::Postgres);
    assert!(ended(1, empty.command(&["verify"]).output().unwrap()).contains("has no log"));

    let collector = Collector::start(Engine::Postgres).await;
    succeeds(&collector, &["checkpoint", "create"]);
    let mut verify = collector.command(&["verify"]);
    let report = ended(0, verify.env("PGOPTIONS", "-c role=pg_read_all_data").output().unwrap());
    assert!(report.contains("is whole") && report.contains("could not be noted"), "{report}");
}
