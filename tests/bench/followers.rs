//! The collector with everything switched on: the catalogue, seven alert rules and an export.

use std::process::Stdio;
use std::time::{Duration, Instant};

use hooktrail::base::clock::{self, DAY_US, MINUTE_US};
use hooktrail::log::Head;
use hooktrail::sql;
use hooktrail_tests::{Collector, Device, Engine, event, record};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::load::{LARGE_BATCH, Load, STAGE};
use crate::report::{self, Target};

const ALERTS: [&str; 7] =
    ["waiting", "finished", "failed", "blocked", "hook-failure", "finding", "silent"];
const SHORT_SESSION_CALLS: usize = 500;
const LONG_SESSION_CALLS: usize = 25_000;
const TURNS: usize = 60;

/// `plain` is the rate with no alert rule and no export.
pub async fn measure(engine: Engine, plain: f64) {
    let folder = TempDir::new().unwrap();
    let rules = ALERTS.map(|on| format!("[[alert]]\nname = '{on}'\non = '{on}'\n"));
    let export = format!(
        "[[export]]\nname = 'all'\nkind = 'file'\npath = '{}'\ndelay = '1s'\n",
        folder.path().display()
    );
    let collector = Collector::with_config(engine, &(rules.concat() + &export)).await;

    // An end of a turn that is ten minutes old would be dropped unread.
    let mut load = Load::dated_over(MINUTE_US, &collector, STAGE).await;
    let uploads = load.prepare(STAGE, LARGE_BATCH);
    let start = Instant::now();
    load.send_all(uploads, 4).await;
    let acknowledged = STAGE as f64 / start.elapsed().as_secs_f64();
    catch_up(&collector).await;
    let rate = STAGE as f64 / start.elapsed().as_secs_f64();

    let alerts = sql!("SELECT COUNT(*) FROM alerts");
    let alerts: i64 = collector.store.read().await.unwrap().value(alerts).await.unwrap();
    let from = format!("{rate:.0} a second, {acknowledged:.0} acknowledged; {alerts} alerts");
    report::share("With seven alert rules and an export, of ingest", rate / plain, 50.0, &from);

    long_session(&collector).await;
    rebuild(&collector, plain).await;
}

/// Waits until every follower has dealt with all that the log holds now, and judged its timers.
pub async fn catch_up(collector: &Collector) {
    let read = async || collector.store.read().await.unwrap();
    let end = Head::read(&mut read().await).await.unwrap().last_record;
    let behind = sql!(
        "SELECT EXISTS (SELECT 1 FROM cursors WHERE position < ?)
             OR EXISTS (SELECT 1 FROM exports WHERE position < ?)
             OR EXISTS (SELECT 1 FROM alert_hits WHERE due_us IS NOT NULL)",
        end,
        end,
    );
    while read().await.value(behind.clone()).await.unwrap() {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

async fn long_session(collector: &Collector) {
    let device = collector.device("ana", "desktop").await;
    for (session, calls) in [("short", SHORT_SESSION_CALLS), ("long", LONG_SESSION_CALLS)] {
        let mut records = Vec::from_iter((0..calls).flat_map(|number| turn(session, number)));
        for (record, time_us) in records.iter_mut().zip(clock::now_us() - DAY_US..) {
            record["time_us"] = time_us.into();
        }
        for batch in records.chunks(LARGE_BATCH) {
            device.send(batch).await;
        }
    }
    catch_up(collector).await;

    let mut ticks = [0, 0];
    for round in 0..2 {
        for (session, ticks) in ["short", "long"].into_iter().zip(&mut ticks) {
            *ticks += cost_of_turns(collector, &device, session, round).await;
        }
    }
    let [short, long] = ticks.map(|ticks| ticks as f64 * 10.0 / (2 * TURNS) as f64);
    let from = format!("{long:.1} and {short:.1} ms of processor time");
    let what = "A turn after 25,000 calls, of one after 500";
    report::row(what, long / short, "×", Target::AtMost(1.5), &from);
}

async fn cost_of_turns(collector: &Collector, device: &Device, session: &str, round: usize) -> u64 {
    let before = busy_ticks();
    for number in 0..TURNS {
        // A multiple of ten makes a whole turn of it.
        device.send(&turn(session, 10 * (LONG_SESSION_CALLS + round * TURNS + number))).await;
        tokio::time::sleep(Duration::from_millis(60)).await;
    }
    catch_up(collector).await;
    busy_ticks() - before
}

/// One call. Every tenth has a prompt before it, and a Stop with a wrapped hook after it.
fn turn(session: &str, number: usize) -> Vec<Value> {
    let call = json!({
        "tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": format!("call-{number}"),
    });
    let hook = json!({"name": "notify.sh", "hook_event_name": "Stop", "verdict": "none", "duration_us": 900});
    let records = vec![
        event(session, "UserPromptSubmit", json!({"prompt": "Go on"})),
        event(session, "PreToolUse", call.clone()),
        event(session, "PostToolUse", call),
        event(session, "Stop", json!({})),
        record("hook-run", "claude-code", session, hook),
    ];
    if number.is_multiple_of(10) { records } else { records[1..3].to_vec() }
}

/// Hundredths of a second that the whole machine has worked, so that Postgres counts too.
fn busy_ticks() -> u64 {
    let statistics = std::fs::read_to_string("/proc/stat").unwrap();
    let user_nice_system = statistics.split_whitespace().skip(1).take(3);
    user_nice_system.map(|ticks| ticks.parse::<u64>().unwrap()).sum()
}

async fn rebuild(collector: &Collector, plain: f64) {
    let records = Head::read(&mut collector.store.read().await.unwrap()).await.unwrap().last_record;
    let start = Instant::now();
    let mut command = collector.command(&["rebuild"]);
    let mut process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();

    let mut megabytes = 0.0;
    while process.try_wait().unwrap().is_none() {
        megabytes = report::peak_megabytes_if_running(process.id()).unwrap_or(megabytes);
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    assert!(process.wait().unwrap().success());

    let rate = records as f64 / start.elapsed().as_secs_f64();
    let from = format!("{rate:.0} records a second, in {megabytes:.0} MB");
    report::row("A rebuild, of ingest", 100.0 * rate / plain, "%", Target::None, &from);
}
