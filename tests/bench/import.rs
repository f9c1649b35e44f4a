//! How fast `import` is, beside only parsing and redacting the same files.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use hooktrail::sql;
use hooktrail_core::capture::{self, Capture, Policy};
use hooktrail_tests::recordings::rows;
use hooktrail_tests::{Collector, Engine, Machine, path};
use serde_json::Value;

use crate::fleet::Text;
use crate::report::{self, Target};

const SESSIONS: usize = 40;
/// How often each session repeats the recorded turn.
const TURNS: usize = 25;
const MAX_OUTPUT_BYTES: usize = 8 << 10;

pub async fn measure() {
    report::heading("Import");
    let (mut collector, machine) = (Collector::start(Engine::Sqlite).await, Machine::default());
    machine.install(&collector, &[]);
    let (files, calls) = write_history(&machine);
    let megabytes =
        files.iter().map(|file| fs::metadata(file).unwrap().len()).sum::<u64>() as f64 / 1e6;

    let start = Instant::now();
    files.iter().for_each(|file| parse_and_redact(file));
    let bare_rate = megabytes / start.elapsed().as_secs_f64();

    // The collector runs on another machine, so here it must not take the import's cores.
    collector.kill();
    let start = Instant::now();
    let mut import =
        machine.shim(&["import", "--since", "2020-01-01"]).stdout(Stdio::null()).spawn().unwrap();
    let mut peak = 0.0;
    while import.try_wait().unwrap().is_none() {
        peak = report::peak_megabytes_if_running(import.id()).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(5));
    }
    let rate = megabytes / start.elapsed().as_secs_f64();
    assert!(import.wait().unwrap().success());

    collector.restart().await;
    machine.flush(&collector).await;
    let count = sql!("SELECT COUNT(*) FROM tool_calls");
    let stored: i64 = collector.store.read().await.unwrap().value(count).await.unwrap();
    assert_eq!(stored as usize, calls);

    let from = format!("{rate:.0} and {bare_rate:.0} MB/s, on {megabytes:.0} MB");
    report::share("Of the rate of only parsing and redacting", rate / bare_rate, 50.0, &from);
    report::row("Its peak memory", peak, " MB", Target::None, "");
}

/// Copies of a recorded session, with outputs of ordinary sizes. Also counts the calls in them.
fn write_history(machine: &Machine) -> (Vec<PathBuf>, usize) {
    let turn = rows(&path("recordings/claude-guarded/transcript.jsonl"));
    let (text, mut random) = (Text::new(), fastrand::Rng::with_seed(1));
    let is_call = |row: &&Value| row["message"]["content"][0]["type"] == "tool_use";

    let files = (0..SESSIONS).map(|session| {
        let mut lines = String::new();
        for repeat in 0..TURNS {
            for (index, mut row) in turn.iter().cloned().enumerate() {
                row["sessionId"] = format!("session-{session}").into();
                row["uuid"] = format!("row-{session}-{repeat}-{index}").into();
                if row["toolUseResult"]["stdout"].is_string() {
                    let bytes = random.usize(1..MAX_OUTPUT_BYTES);
                    row["toolUseResult"]["stdout"] = text.some(&mut random, bytes).into();
                    row["message"]["content"][0]["content"] =
                        row["toolUseResult"]["stdout"].clone();
                }
                lines += &(row.to_string().replace("toolu_", &format!("toolu_{repeat}_")) + "\n");
            }
        }
        machine.write(&format!(".claude/projects/-shop/session-{session}.jsonl"), &lines)
    });
    (files.collect(), SESSIONS * TURNS * turn.iter().filter(is_call).count())
}

fn parse_and_redact(file: &Path) {
    let capture = Capture::new(&Policy::default());
    for line in BufReader::new(File::open(file).unwrap()).split(b'\n') {
        black_box(capture.event(capture::parse(&line.unwrap()).unwrap()));
    }
}
