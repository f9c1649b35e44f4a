//! The declared tables against the real ones.

use std::collections::BTreeSet;

use hooktrail::app::SCHEMA;
use hooktrail::log::content;
use hooktrail::sql;
use hooktrail::store::{Db, Sql};
use hooktrail_tests::{Collector, Engine, event, on_both_engines, record};
use serde_json::json;

use super::support::*;
use crate::alerts::{bash, come_to_rest, member_token, post, refused, rule};

on_both_engines!(every_table_is_declared_and_none_keeps_a_trace_of_an_erased_person);

const MARKER: &str = "zelda";

#[derive(sqlx::FromRow)]
struct Column {
    table_name: String,
    column_name: String,
    is_bytes: bool,
}

async fn columns(db: &mut Db) -> Vec<Column> {
    let all = Sql::by_engine(
        sql!(
            "SELECT t.name AS table_name, c.name AS column_name, c.type = 'BLOB' AS is_bytes
             FROM sqlite_schema t, pragma_table_info(t.name) c
             WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*'"
        ),
        sql!(
            "SELECT table_name::text, column_name::text, data_type = 'bytea' AS is_bytes
             FROM information_schema.columns WHERE table_schema = current_schema()"
        ),
    );
    db.all(sql!("SELECT * FROM (?) AS c WHERE table_name <> '_sqlx_migrations'", all))
        .await
        .unwrap()
}

/// The tables that have the marker in any column, also in compressed content.
async fn marked_tables(collector: &Collector) -> BTreeSet<String> {
    let mut db = collector.store.read().await.unwrap();
    let mut marked = BTreeSet::new();
    for Column { table_name, column_name: name, is_bytes } in columns(&mut db).await {
        let value = if is_bytes { name.clone() } else { format!("CAST({name} AS TEXT)") };
        let query = format!("SELECT {value} FROM {table_name} WHERE {name} IS NOT NULL");
        let query = Sql::new(query.leak(), Vec::new());

        let mut bytes = match is_bytes {
            true => db.column::<Vec<u8>>(query).await.unwrap().concat(),
            false => db.column::<String>(query).await.unwrap().concat().into_bytes(),
        };
        if table_name == "contents" {
            let bodies = bodies(collector, "TRUE").await;
            bytes.extend(bodies.iter().flat_map(|body| content::unpack(body).unwrap().json));
        }
        if contains(&bytes.to_ascii_lowercase(), MARKER) {
            marked.insert(table_name);
        }
    }
    marked
}

async fn send_every_kind_of_content(collector: &Collector) {
    let device = collector.device(MARKER, "zelda-laptop").await;
    let text = "Zelda's plan";
    let mut records = vec![
        event("s", "UserPromptSubmit", json!({"prompt": text, "cwd": "/home/zelda"})),
        event("s", "Notification", json!({"message": text})),
        event("s", "Stop", json!({"last_assistant_message": text})),
        event("s", "StopFailure", json!({"error": "unknown", "error_details": text})),
        bash("s", "PreToolUse", "sudo rm -rf /"),
        refused("s", "make deploy"),
    ];
    records[0]["project"] = "Zelda".into();
    records[4]["body"]["tool_input"]["description"] = text.into();
    records[5]["body"]["reason"] = text.into();
    records.extend(call("s", "Bash", "cat /home/zelda/.ssh/id_rsa"));
    records.extend(call("s", "Write", "/home/zelda/diary"));

    let run = json!({"name": "check", "hook_event_name": "UserPromptSubmit", "verdict": "block", "reason": text});
    records.push(record("hook-run", "claude-code", "s", run));
    let ending = json!({"ending": {"kind": "hook", "reason": text}});
    let entry = json!({"type": "system", "uuid": "u", "promptSubmitEnding": ending});
    records.push(record("transcript", "claude-code", "s2", entry));
    records.push(record("newer-kind", "claude-code", "s", json!({"note": text})));
    records.push(hooktrail_tests::inventory(text));
    device.send(&records).await;
    device.send(&["Zelda's broken line"]).await;
}

/// Her name goes wherever a person's can, as the one who acts and the one who is acted on.
async fn spread_her_name(collector: &Collector) {
    member_token(collector, MARKER).await;
    succeeds(collector, &["token", "create", "--role=member", "--person=zelda@old"]);
    succeeds(collector, &["person", "merge", "zelda@old", MARKER]);

    let admin = succeeds(collector, &["token", "create", "--role=admin", "--person=zelda"]);
    let admin = admin.split_whitespace().next().unwrap();
    crate::fleet::import(collector, "Name,Email\nZelda,zelda@example.com").await;
    let hold = json!({"kind": "period", "name": "2001-01-01", "reason": "case 7"});
    assert!(post(collector, admin, "/retention/holds", hold).await < 400);

    come_to_rest(collector).await;
    let id = &collector.items("problems", "").await[0]["id"];
    for (path, body) in [
        (format!("problems/{id}/comments"), json!({"text": "Ask Zelda"})),
        ("exceptions".into(), json!({"problem_id": id, "filter": "user:zelda", "reason": "Hers"})),
        ("exceptions".into(), json!({"problem_id": id, "reason": "Zelda asked for it"})),
    ] {
        assert!(post(collector, admin, &format!("/api/v1/{path}"), body).await < 400);
    }

    // These rows would need an identity provider and a personal channel.
    for insert in [
        "INSERT INTO accounts (token_id, issuer, subject)
         SELECT MAX(id), 'idp', 'zelda' FROM tokens WHERE role = 'member'",
        "INSERT INTO sign_on_subjects SELECT issuer, subject, token_id FROM accounts WHERE issuer = 'idp'",
        "INSERT INTO alert_addresses SELECT person_id, 'mail', 'zelda@example.com' FROM aliases
         WHERE alias = 'zelda'",
    ] {
        change(collector, sql!(insert)).await;
    }
}

async fn every_table_is_declared_and_none_keeps_a_trace_of_an_erased_person(engine: Engine) {
    let rules = rule("blocks", "blocked", "") + &rule("found", "finding", "");
    let collector = Collector::with_config(engine, &rules).await;
    let names = |list: &'static [&str]| list.iter().map(|name| name.to_string());
    let personal = BTreeSet::from_iter(SCHEMA.0.iter().flat_map(|tables| names(tables.personal)));
    let others = BTreeSet::from_iter(SCHEMA.0.iter().flat_map(|tables| names(tables.impersonal)));

    let columns = columns(&mut collector.store.read().await.unwrap()).await;
    let real = BTreeSet::from_iter(columns.into_iter().map(|column| column.table_name));
    assert_eq!(real, &personal | &others, "each table must be in its module's tables.rs");

    send_every_kind_of_content(&collector).await;
    spread_her_name(&collector).await;
    come_to_rest(&collector).await;
    assert_eq!(marked_tables(&collector).await, personal, "the marker must reach just these");

    succeeds(&collector, &["erase", MARKER, "--yes"]);
    assert_eq!(marked_tables(&collector).await, BTreeSet::new());
    succeeds(&collector, &["rebuild"]);
    assert_eq!(marked_tables(&collector).await, BTreeSet::new());
    succeeds(&collector, &["verify"]);
}
