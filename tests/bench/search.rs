//! The scan of stored text, and counts.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Instant;

use futures_util::future::join_all;
use hooktrail::log::{Head, content};
use hooktrail::sql;
use hooktrail::store::Store;
use hooktrail_tests::Collector;
use memchr::memmem::Finder;
use serde_json::Value;

use crate::collector::time_of;
use crate::report::{self, Target};

const ABSENT: &str = "zebra-crossing";
const RECORDS_AT_ONCE: i64 = 512;

pub async fn measure(collector: &Collector) {
    // The first pass brings as much into memory as the later ones find there.
    bare_scan(&collector.store).await;
    let bare = bare_scan(&collector.store).await;
    for (list, field) in [("tool-calls", "output"), ("events", "text"), ("sessions", "text")] {
        let seconds = scan(collector, &format!("/api/v1/{list}?q={field}:{ABSENT}")).await;
        let what = format!("A scan of {list}, of bare decompressing and searching");
        report::share(&what, bare / seconds, 50.0, &format!("{seconds:.1} and {bare:.1} s"));
    }

    for field in ["tool", "user", "hook", "domain", "program"] {
        let path = format!("/api/v1/tool-calls/counts?q=since:30d&by={field}");
        let seconds = time_of(collector, &path, 3).await / 1e3;
        let what = format!("The calls of 30 days, counted by {field}");
        report::row(&what, seconds, " s", Target::AtMost(2.0), "");
    }
}

/// The seconds that it takes to follow the cursor to the end.
async fn scan(collector: &Collector, path: &str) -> f64 {
    let (start, mut cursor) = (Instant::now(), Value::from(""));
    while let Some(after) = cursor.as_str() {
        let page = collector.text(&format!("{path}&cursor={after}")).await;
        cursor = serde_json::from_str::<Value>(&page).unwrap()["next_cursor"].take();
    }
    start.elapsed().as_secs_f64()
}

/// The seconds that all cores take to read the content in its order, decompress it and look for
/// the bytes, with no regard to letter case, escapes or whose call it is.
async fn bare_scan(store: &Store) -> f64 {
    let end = Head::read(&mut store.read().await.unwrap()).await.unwrap().last_record;
    let (start, next) = (Instant::now(), Arc::new(AtomicI64::new(0)));
    let cores = std::thread::available_parallelism().unwrap().get();
    let readers = (0..=cores).map(|_| tokio::spawn(read_on(store.clone(), next.clone(), end)));

    let found: usize = join_all(readers).await.into_iter().map(Result::unwrap).sum();
    assert_eq!(found, 0);
    start.elapsed().as_secs_f64()
}

async fn read_on(store: Store, next: Arc<AtomicI64>, end: i64) -> usize {
    let mut found = 0;
    loop {
        let first = next.fetch_add(RECORDS_AT_ONCE, Ordering::Relaxed);
        if first > end {
            return found;
        }

        let query = "SELECT body FROM contents WHERE record_id >= ? AND record_id < ?";
        let query = sql!(query, first, first + RECORDS_AT_ONCE);
        let bodies: Vec<Vec<u8>> = store.read().await.unwrap().column(query).await.unwrap();
        let search = move || {
            let finder = Finder::new(ABSENT);
            let texts = bodies.iter().map(|body| content::unpack(body).unwrap().json);
            texts.filter(|text| finder.find(text).is_some()).count()
        };
        found += tokio::task::spawn_blocking(search).await.unwrap();
    }
}
