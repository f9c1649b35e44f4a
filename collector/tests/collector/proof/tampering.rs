//! Each test edits its own scratch database, as someone without the signing key could.

use hooktrail::log::chain::{self, Link};
use hooktrail::log::{Audit, Head, content};
use hooktrail::proof::Stored;
use hooktrail::sql;
use hooktrail::store::Sql;
use hooktrail_tests::{Collector, Engine, on_both_engines};
use serde_json::{Value, json};

use crate::retention::support::*;

on_both_engines!(
    verify_names_what_was_changed_removed_added_or_reordered,
    a_deletion_cannot_be_dressed_up_as_retention,
    a_recomputed_chain_fails_and_is_never_signed,
    a_tail_that_was_cut_off_shows_against_a_saved_checkpoint,
);

/// A stopped collector with two devices' calls, and the id of the first event.
async fn stopped(engine: Engine) -> (Collector, i64) {
    let mut collector = Collector::start(engine).await;
    let (ana, bo) = (collector.device("ana", "a").await, collector.device("bo", "b").await);
    ana.send(&[call("s1", "Bash", "one"), call("s1", "Read", "two")].concat()).await;
    bo.send(&call("s2", "Bash", "three")).await;
    age(&collector).await;
    assert!(collector.terminate().success());
    let first = number(&collector, "SELECT MIN(id) FROM records WHERE kind = 'event'").await;
    (collector, first)
}

async fn verify_names_what_was_changed_removed_added_or_reordered(engine: Engine) {
    const TABLES: [&str; 6] =
        ["records", "contents", "batches", "chain_head", "sessions", "devices"];
    let (collector, id) = stopped(engine).await;
    assert!(succeeds(&collector, &["verify"]).contains("The log is whole"));
    let each = async |statement: &'static str, tables: &[&'static str]| {
        for table in tables.iter().map(|table| sql!(*table)) {
            change(&collector, Sql::new(statement, vec![table; statement.matches('?').count()]))
                .await;
        }
    };
    each("CREATE TABLE saved_? AS SELECT * FROM ?", &TABLES).await;
    let forged = content::pack(&[0; 16], b"{}");
    let move_to = |from: i64, to: i64| sql!("UPDATE records SET id = ? WHERE id = ?", to, from);
    let cases: Vec<(Vec<Sql>, String)> = vec![
        (
            vec![sql!("UPDATE records SET tool = 'Read' WHERE id = ?", id)],
            format!("record {id}: its facts were changed"),
        ),
        (
            vec![sql!("UPDATE contents SET body = ? WHERE record_id = ?", forged, id)],
            format!("record {id}: its content was changed"),
        ),
        (
            vec![sql!("DELETE FROM contents WHERE record_id = ?", id)],
            format!("record {id}: its content was removed"),
        ),
        (
            vec![sql!("DELETE FROM records WHERE id IN (?, ?)", id, id + 1)],
            format!("records {id} to {}: removed", id + 1),
        ),
        (vec![move_to(id, 9_000)], "record 9000: added".into()),
        (
            vec![move_to(id, -1), move_to(id + 2, id), move_to(-1, id + 2)],
            format!("record {id}: reordered: it was received as record {}", id + 2),
        ),
        (
            vec![sql!("DELETE FROM batches WHERE first_record = ?", id)],
            format!("records {id} to {}: removed, with their batch", id + 3),
        ),
        (
            vec![sql!("UPDATE batches SET token_id = 99 WHERE first_record = ?", id)],
            "their batch was changed".into(),
        ),
        (
            vec![sql!("UPDATE chain_head SET hash = ?", vec![0; 32])],
            "the chain's head was changed".into(),
        ),
        (
            vec![sql!("UPDATE sessions SET external_id = 's9' WHERE external_id = 's1'")],
            format!("records {id} to {}: its facts", id + 3),
        ),
        (
            vec![sql!("UPDATE sessions SET device_id = 2")],
            "its session was given to another".into(),
        ),
        (
            vec![sql!("UPDATE sessions SET person_id = 2")],
            "its session was given to another".into(),
        ),
        (vec![sql!("UPDATE devices SET account = 'bo'")], "device 1: its account or host".into()),
        (
            vec![
                sql!("UPDATE devices SET person_id = 2"),
                sql!("UPDATE sessions SET person_id = 2"),
            ],
            "device 1: it was given to another person".into(),
        ),
    ];
    for (statements, saying) in cases {
        for statement in statements {
            change(&collector, statement).await;
        }
        fails(&collector, &["verify"], &saying);
        each("DELETE FROM ?", &TABLES[..5]).await;
        each("INSERT INTO ? SELECT * FROM saved_?", &TABLES[..5]).await;
        let restore = "UPDATE devices SET (account, person_id) =
                         (SELECT account, person_id FROM saved_devices s WHERE s.id = devices.id)";
        change(&collector, sql!(restore)).await;
    }
    hooktrail::identity::merges::merge(
        &collector.store,
        hooktrail::app::SCHEMA,
        "ana",
        "bo",
        "an admin",
    )
    .await
    .unwrap();
    succeeds(&collector, &["verify"]);
}

async fn a_deletion_cannot_be_dressed_up_as_retention(engine: Engine) {
    let (collector, id) = stopped(engine).await;
    collector.set_config("[[retention]]\nfilter = 'tool:Read'\nfacts = '1s'");
    succeeds(&collector, &["retention", "run"]);
    succeeds(&collector, &["verify"]);
    let genuine = &bodies(&collector, "event = 'retention.removed'").await[0];
    let genuine = hooktrail::log::decode(genuine).unwrap().body["details"].take();
    change(&collector, sql!("DELETE FROM records WHERE id = ?", id)).await;
    change(&collector, sql!("DELETE FROM contents WHERE record_id = ?", id)).await;

    let mut db = collector.store.write().await.unwrap();
    let head = Head::lock(&mut db).await.unwrap();
    let mut forged = genuine.clone();
    forged["says"]["records"] = json!([[id, id]]);
    (forged["after"], forged["hash"]) =
        (json!(head.last_record), json!(hex::encode(head.hash.unwrap())));
    for (details, entry) in [forged, genuine].into_iter().zip(head.last_record + 1..) {
        Audit { action: "retention.removed", actor: "collector", details }
            .append(&mut db)
            .await
            .unwrap();
        db.run(sql!("INSERT INTO removals (block, entry_id) VALUES (0, ?)", entry)).await.unwrap();
    }
    db.commit().await.unwrap();
    let text = ended(1, collector.run(&["verify"]));
    for saying in [
        &format!("record {id}: removed, and no signed entry"),
        "has no valid signature",
        "was signed for record",
    ] {
        assert!(text.contains(saying), "{text}");
    }
}

/// Makes every hash fit the rows again.
async fn recompute(collector: &Collector) {
    let mut db = collector.store.write().await.unwrap();
    let mut previous = chain::GENESIS.to_vec();
    for piece in hooktrail::proof::links::page(&mut db, 0).await.unwrap() {
        let hooktrail::proof::links::Piece::Batch(batch) = piece else { unreachable!() };
        let own = sql!("r.id BETWEEN ? AND ?", batch.first_record, batch.last_record());
        let leaves: Vec<u8> =
            Stored::select(&mut db, own).await.unwrap().iter().flat_map(Stored::leaf).collect();
        let root = chain::root(&leaves);
        let link = Link {
            previous: &previous,
            first_record: batch.first_record,
            record_count: batch.record_count,
            received_us: batch.received_us,
            token_id: batch.token_id,
            device_id: batch.device_id,
            first_seq: batch.first_seq,
            seq_count: batch.seq_count,
            batch_key: &batch.batch_key,
            root: &root,
        };
        previous = link.hash().to_vec();
        let update = "UPDATE batches SET leaves = ?, root = ?, hash = ? WHERE first_record = ?";
        db.run(sql!(update, leaves, root.to_vec(), previous.clone(), batch.first_record))
            .await
            .unwrap();
    }
    db.run(sql!("UPDATE chain_head SET hash = ?", previous)).await.unwrap();
    db.commit().await.unwrap();
}

async fn a_recomputed_chain_fails_and_is_never_signed(engine: Engine) {
    let (mut collector, id) = stopped(engine).await;
    recompute(&collector).await;
    succeeds(&collector, &["verify"]);
    change(&collector, sql!("UPDATE records SET tool = 'Read' WHERE id = ?", id)).await;
    recompute(&collector).await;
    fails(&collector, &["verify"], "the chain was recomputed");
    fails(&collector, &["checkpoint", "create"], "not as it was last signed");

    let signed = "SELECT COUNT(*) FROM signed_entries";
    let before = number(&collector, signed).await;
    collector.restart().await;
    collector.device("cy", "c").await.send(&call("s3", "Bash", "four")).await;
    collector.terminate();
    assert!(collector.output().contains("so nothing is signed or removed"));
    assert_eq!(number(&collector, signed).await, before);
}

async fn a_tail_that_was_cut_off_shows_against_a_saved_checkpoint(engine: Engine) {
    let (collector, id) = stopped(engine).await;
    let key = succeeds(&collector, &["checkpoint", "key"]);
    let checkpoint: Value =
        serde_json::from_str(&succeeds(&collector, &["checkpoint", "create"])).unwrap();
    // As a SIEM might hand it back: wrapped, reordered, and saved on Windows.
    let mut exported =
        json!({"event": {"body": json!({"details": checkpoint}).to_string()}, "copy": checkpoint});
    exported.sort_all_objects();
    let elsewhere = tempfile::TempDir::new().unwrap();
    let saved = elsewhere.path().join("saved.jsonl");
    std::fs::write(&saved, format!("\u{feff}{{}}\r\n{exported}\r\n")).unwrap();
    let audit = ["verify", "--public-key", key.trim(), "--checkpoint", saved.to_str().unwrap()];
    succeeds(&collector, &audit);

    for statement in [
        "DELETE FROM records WHERE id >= ?",
        "DELETE FROM contents WHERE record_id >= ?",
        "DELETE FROM batches WHERE first_record >= ?",
        "DELETE FROM signed_entries WHERE record_id >= ?",
        "UPDATE chain_head SET last_record = ? - 1",
    ] {
        change(&collector, sql!(statement, id)).await;
    }
    recompute(&collector).await;
    fails(&collector, &["verify"], "its tail was cut off");
    fails(&collector, &["checkpoint", "create"], "its tail was cut off");

    // An auditor has neither the key nor the collector's own last checkpoint.
    for entry in std::fs::read_dir(collector.database.data_dir()).unwrap().map(Result::unwrap) {
        if !entry.file_name().to_string_lossy().starts_with("hooktrail.") {
            std::fs::remove_file(entry.path()).unwrap();
        }
    }
    assert!(succeeds(&collector, &audit[..3]).contains("would not show"));
    fails(&collector, &audit, "saved.jsonl: the log ends at record");
}
