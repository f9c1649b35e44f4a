//! Ingest, disk, pages, search and retention, as the log grows.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use hooktrail::base::clock;
use hooktrail::store::{Insert, Sql};
use hooktrail::{row, sql};
use hooktrail_tests::{Collector, Database, Engine};

use crate::fleet::{Developer, Text};
use crate::load::{DEVICES, LARGE_BATCH, Load, STAGE};
use crate::report::{self, Target, peak_megabytes, percentile_ms};
use crate::{detection, followers};

const SMALL_BATCH: usize = 5;
const MEMORY: Target = Target::AtMost(300.0);

pub async fn measure(engine: Engine, records: usize) {
    let (share, disk) = if engine == Engine::Sqlite { (25.0, 0.5) } else { (45.0, 0.65) };
    report::heading(&format!("{engine:?}, up to {records} records"));
    let bare = bare_inserts(engine).await;
    let small = SmallLog::measure(engine).await;
    let collector = Collector::with_config(engine, "default_alerts = false").await;
    let mut load = Load::new(&collector, records).await;
    let empty_bytes = collector.database.bytes().await;

    let first = load.rate(&collector, STAGE, LARGE_BATCH, 4).await;
    let from = format!("{first:.0} and {bare:.0} records a second");
    report::share("Ingest, of bare inserts", first / bare, share, &from);
    let from = format!("{:.0} records a second", small.rate);
    report::share("1,000 devices, batches of 5, of ingest", small.rate / first, 25.0, &from);
    report::row("Memory with them", small.megabytes, " MB", MEMORY, "");

    followers::catch_up(&collector).await;
    followers::measure(engine, first).await;

    let memory = || peak_megabytes(collector.process_id());
    let (first_memory, mut last) = (memory(), first);
    for stage in 2..=records / STAGE {
        last = load.rate(&collector, STAGE, LARGE_BATCH, 4).await;
        eprintln!("{} records: {last:.0} a second, {:.0} MB", stage * STAGE, memory());
    }
    let from = format!("{last:.0} records a second");
    report::share("Ingest at the end, of the start", last / first, 80.0, &from);
    let from = format!("{first_memory:.0} MB at the start");
    report::row("Memory at the end", memory(), " MB", MEMORY, &from);

    let stored = (collector.database.bytes().await - empty_bytes) as f64 / records as f64;
    let raw = load.raw_bytes as f64 / records as f64;
    let from = format!("{stored:.0} and {raw:.0} bytes a record");
    report::row("Disk, of the raw JSON", stored / raw, "×", Target::AtMost(disk), &from);
    disk_shares(&collector, load.raw_bytes).await;

    // The collector would otherwise compete with what is measured next.
    followers::catch_up(&collector).await;
    let pages = page_times(&collector).await;
    for ((page, before), (_, after)) in small.pages.iter().zip(&pages) {
        let what = format!("{page} page, of its time at {STAGE}");
        let from = format!("{after:.1} and {before:.1} ms");
        report::row(&what, after / before, "×", Target::AtMost(2.0), &from);
    }
    let slowest = pages.iter().map(|page| page.1).fold(0.0, f64::max);
    report::row("The slowest of these pages", slowest, " ms", Target::AtMost(100.0), "");
    crate::search::measure(&collector).await;
    let rare = time_of(&collector, "/api/v1/tool-calls?q=zebra-crossing", 3).await / 1e3;
    report::row("A substring that is nowhere", rare, " s", Target::AtMost(3.0), "");
    entity_searches(&collector).await;
    detection::measure(&collector.store, STAGE, first).await;
    retention_under_load(&collector, &mut load, records).await;
}

async fn disk_shares(collector: &Collector, raw_bytes: usize) {
    for (part, tables) in [
        ("content", &["contents"][..]),
        ("facts and the chain", &["records", "batches"]),
        ("calls and runs", &["tool_calls", "hook_runs"]),
        ("actions", &["entities", "sightings"]),
    ] {
        let tables = || Sql::in_texts(tables.iter().copied());
        let size = Sql::by_engine(
            sql!(
                "SELECT SUM(pgsize) FROM sqlite_schema t CROSS JOIN dbstat('main', 1) d
                 WHERE tbl_name ? AND d.name = t.name",
                tables(),
            ),
            sql!(
                "SELECT CAST(SUM(pg_total_relation_size(oid)) AS BIGINT) FROM pg_class
                 WHERE relname ?",
                tables(),
            ),
        );
        let bytes: i64 = collector.store.read().await.unwrap().value(size).await.unwrap();
        let share = bytes as f64 / raw_bytes as f64;
        report::row(&format!("Of that, {part}"), share, "×", Target::None, "");
    }
}

async fn entity_searches(collector: &Collector) {
    for (what, path) in [
        ("A rare package", "tool-calls?q=package:package-900"),
        ("A common package", "tool-calls?q=package:package-1"),
        ("A host that is nowhere", "tool-calls?q=domain:nowhere.example.com"),
        ("A rare file", "tool-calls?q=file:module-900.rs"),
        ("The commonest program", "tool-calls?q=program:grep"),
        ("The sessions of a rare host", "sessions?q=domain:host-900.example.com"),
    ] {
        let time = time_of(collector, &format!("/api/v1/{path}"), 9).await;
        report::row(what, time, " ms", Target::AtMost(100.0), "");
    }

    let explore = time_of(collector, "/explore?kind=package&range=30d", 3).await / 1e3;
    report::row("Explore's packages of 30 days", explore, " s", Target::AtMost(2.0), "");
}

/// One stage from all devices at once. It covers the same days as the large log, so that the
/// pages of both draw the same charts.
struct SmallLog {
    rate: f64,
    megabytes: f64,
    pages: Vec<(&'static str, f64)>,
}

impl SmallLog {
    async fn measure(engine: Engine) -> Self {
        let collector = Collector::start(engine).await;
        let mut load = Load::new(&collector, STAGE).await;
        let rate = load.rate(&collector, STAGE, SMALL_BATCH, DEVICES).await;
        let megabytes = peak_megabytes(collector.process_id());
        Self { rate, megabytes, pages: page_times(&collector).await }
    }
}

/// The same lines into a table with only a key, a durable commit for each batch.
async fn bare_inserts(engine: Engine) -> f64 {
    let database = Database::new(engine);
    let store = database.open().await;
    let key = Sql::by_engine(sql!("INTEGER"), sql!("BIGINT"));
    let create = sql!("CREATE TABLE bare (id ? PRIMARY KEY, line TEXT)", key);
    store.write_each().await.unwrap().run(create).await.unwrap();
    let (text, mut developer) = (Text::new(), Developer::new(0));
    let mut lines = (0..STAGE as i64)
        .map(|id| (id, developer.next_record(&text, id)))
        .collect::<Vec<_>>()
        .into_iter();
    let start = Instant::now();
    while lines.len() > 0 {
        let mut insert = Insert::into("bare (id, line)");
        lines.by_ref().take(LARGE_BATCH).for_each(|(id, line)| insert.push(row![id, line]));
        let mut db = store.write().await.unwrap();
        insert.run(&mut db).await.unwrap();
        db.commit().await.unwrap();
    }
    STAGE as f64 / start.elapsed().as_secs_f64()
}

async fn page_times(collector: &Collector) -> Vec<(&'static str, f64)> {
    let mut times = Vec::new();
    for (page, path) in [
        ("Overview", "/?range=30d"),
        ("Hooks", "/hooks?range=30d"),
        ("Blocks", "/blocks?range=30d"),
        ("Session", "/sessions/1"),
    ] {
        times.push((page, time_of(collector, path, 9).await));
    }
    times
}

/// The median, in milliseconds.
pub async fn time_of(collector: &Collector, path: &str, tries: usize) -> f64 {
    let mut samples = Vec::new();
    for _ in 0..tries {
        let start = Instant::now();
        collector.text(path).await;
        samples.push(start.elapsed());
    }
    percentile_ms(&samples, 0.5)
}

/// Another process removes the oldest tenth, while four devices send 2,000 records a second.
async fn retention_under_load(collector: &Collector, load: &mut Load, records: usize) {
    const PAUSE: Duration = Duration::from_millis(100);
    const BATCH: usize = 50;
    let uploads = RefCell::new(load.prepare(STAGE.max(records / 8), BATCH).into_iter());
    let count =
        async |query| collector.store.read().await.unwrap().value::<i64>(query).await.unwrap();
    let tenth = records as i64 / 10;
    let received_us = count(sql!(
        "SELECT MIN(received_us) FROM batches WHERE first_record > ?",
        tenth + DEVICES as i64
    ))
    .await;
    let age_ms = (clock::now_us() - received_us) / 1_000;
    collector.set_config(&format!("[[retention]]\ncontent = '{age_ms}ms'\nfacts = '{age_ms}ms'"));
    let start = Instant::now();
    let removing = RefCell::new(
        collector
            .command(&["retention", "run"])
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap(),
    );
    let sender = async |_| {
        let mut delays = Vec::new();
        while removing.borrow_mut().try_wait().unwrap().is_none() {
            let Some(upload) = uploads.borrow_mut().next() else { break };
            delays.push(tokio::join!(load.send(upload), tokio::time::sleep(PAUSE)).0);
        }
        delays
    };
    let delays = join_all((0..4).map(sender)).await.concat();
    assert!(removing.borrow_mut().wait().unwrap().success());
    let left = count(sql!("SELECT COUNT(*) FROM records WHERE id <= ?", records as i64)).await;
    let (removed, seconds) = (records as i64 - left, start.elapsed().as_secs_f64());
    let from = format!(
        "{removed} records went in {seconds:.0} s; median {:.0} ms of {} batches",
        percentile_ms(&delays, 0.5),
        delays.len(),
    );
    let slowest = percentile_ms(&delays, 1.0);
    report::row(
        "Slowest acknowledgement during retention",
        slowest,
        " ms",
        Target::AtMost(150.0),
        &from,
    );
}
