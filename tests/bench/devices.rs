//! The pages about the fleet, with as many devices as a large company has.

use std::fmt::Write;
use std::time::Instant;

use hooktrail::base::clock::{self, DAY_US, MINUTE_US};
use hooktrail::fleet::coverage;
use hooktrail::fleet::roster::{self, Options, RosterFile};
use hooktrail::identity::devices::shim_rank;
use hooktrail::store::{Insert, Store};
use hooktrail::views::device_health::CURRENT_SHIM;
use hooktrail::{row, sql};
use hooktrail_tests::{Collector, Engine};
use serde_json::json;

use crate::collector::time_of;
use crate::report::{self, Target};

const DEVICES: i64 = 50_000;
/// So many more are on the roster, and have never enrolled.
const ABSENTEES: i64 = 2_000;

pub async fn measure(engine: Engine) {
    report::heading(&format!("{engine:?}, {DEVICES} devices"));
    let collector = Collector::start(engine).await;
    enroll_all(&collector.store).await;

    let mut csv = "Name,Email,Account\n".to_owned();
    for number in 1..=DEVICES + ABSENTEES {
        let _ = writeln!(csv, "Person {number},user{number}@example.com,user{number}");
    }
    let start = Instant::now();
    let file = RosterFile::read(csv.as_bytes(), Options::default()).unwrap();
    roster::import(&collector.store, &file, "benchmark").await.unwrap();
    report::row("Importing their roster", start.elapsed().as_secs_f64(), " s", Target::None, "");
    collector.store.write_each().await.unwrap().run(sql!("ANALYZE")).await.unwrap();

    let start = Instant::now();
    coverage::refresh(&collector.store).await.unwrap();
    let what = "Comparing it with the fleet, in the background";
    report::row(what, start.elapsed().as_secs_f64(), " s", Target::None, "");

    for (page, path) in [
        ("Devices", "/devices"),
        ("Devices, the silent ones", "/devices?q=state:silent"),
        ("Coverage", "/coverage"),
        ("Coverage, the covered", "/coverage?q=state:covered"),
    ] {
        report::row(page, time_of(&collector, path, 15).await, " ms", Target::AtMost(100.0), "");
    }
    report::row("Overview", time_of(&collector, "/", 15).await, " ms", Target::None, "");
}

/// Straight into the tables, since each enrolment is a durable commit. A few are in each trouble.
async fn enroll_all(store: &Store) {
    let now_us = clock::now_us();
    let agents = json!([
        {"agent": "claude-code", "version": "2.1.358", "hooks": "managed", "user_hooks": 3, "wrapped_hooks": 3},
        {"agent": "codex", "version": "0.177.3", "hooks": "managed", "user_hooks": 0, "wrapped_hooks": 0},
    ])
    .to_string();

    let mut people = Insert::into("people (id, name, folded)");
    let mut aliases = Insert::into("aliases (alias, person_id)");
    let mut devices = Insert::into(
        "devices (id, person_id, basis, filed_as, account, host, os, shim_version, shim_rank,
                  enrolled_us, checked_in_us, agents, hooks_off)",
    );
    let mut tokens = Insert::into("tokens (digest, role, name, device_id, created_us)");
    let mut totals =
        Insert::into("device_totals (device_id, last_batch_us, received, next_seq, dropped)");

    for id in 1..=DEVICES {
        let (user, host) = (format!("user{id}"), format!("laptop{id}"));
        let seen_us = now_us - if id % 20 == 0 { 9 * DAY_US } else { id % 3_000 * MINUTE_US };
        let shim = if id % 17 == 0 { "0.0.9" } else { CURRENT_SHIM };

        people.push(row![id, &user, &user]);
        aliases.push(row![&user, id]);
        devices.push(row![
            id,
            id,
            "managed",
            &user,
            &user,
            host,
            "macos",
            shim,
            shim_rank(shim),
            now_us - 90 * DAY_US,
            seen_us,
            &agents,
            id % 101 == 0,
        ]);
        tokens.push(row![id.to_be_bytes().to_vec(), "device", "device", id, now_us]);
        totals.push(row![id, seen_us, 0, 0, i64::from(id % 503 == 0)]);
    }

    let mut db = store.write().await.unwrap();
    for insert in [people, aliases, devices, tokens, totals] {
        insert.run(&mut db).await.unwrap();
    }
    db.commit().await.unwrap();
}
