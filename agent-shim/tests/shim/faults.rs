//! Whatever breaks, each record arrives once or is counted, and the agent notices nothing.

use std::fs;
use std::io::Write;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{
    Collector, Machine, Mood, Outcome, SHIM, enrolled, eventually, signal, tool_event,
};

fn send(machine: &Machine, numbers: std::ops::Range<usize>) {
    numbers.for_each(|number| machine.hook(&tool_event("PreToolUse", &number.to_string())));
}

fn numbers(bodies: Vec<Value>, key: &str) -> Vec<usize> {
    let mut numbers: Vec<usize> =
        bodies.iter().map(|body| body[key].as_str().unwrap().parse().unwrap()).collect();
    numbers.sort_unstable();
    numbers
}

#[track_caller]
fn assert_each_arrived_once(collector: &Collector, count: usize) {
    assert_eq!(numbers(collector.bodies("event"), "tool_use_id"), (0..count).collect::<Vec<_>>());
}

/// Seeded pauses, up to `longest`.
fn pauses(longest: Duration) -> impl Iterator<Item = Duration> {
    let states = std::iter::successors(Some(7u64), |state| {
        Some(state.wrapping_mul(6364136223846793005).wrapping_add(1))
    });
    states.map(move |state| longest * (state >> 54) as u32 / 1024)
}

#[test]
fn sixty_four_hooks_at_once_share_one_shipper() {
    let (collector, machine) = enrolled();
    thread::scope(|scope| {
        for number in 0..64 {
            let machine = &machine;
            scope.spawn(move || send(machine, number..number + 1));
        }
    });
    eventually("all arrive", || collector.records("event").len() >= 64);
    eventually("one shipper is left", || machine.shipper_pids().len() == 1);
    assert_each_arrived_once(&collector, 64);
}

#[test]
fn events_wait_for_a_collector_that_is_away() {
    let (collector, machine) = enrolled();
    let moods = [
        (Mood::Refusing(503), "503: not today"),
        (Mood::Refusing(429), "429"),
        (Mood::Refusing(401), "the token is not accepted"),
        (Mood::Page(200), "not a Hooktrail collector"),
        (Mood::Page(400), "400"),
        (Mood::Page(302), "redirects"),
        (Mood::Hung, "does not answer in time"),
        (Mood::Fading, "503: going down"),
    ];
    for (number, (mood, cause)) in moods.into_iter().enumerate() {
        let _no_shipper = machine.block_shipper();
        collector.be(mood);
        send(&machine, number..number + 1);
        machine.run(&["flush", "--timeout", "2"]).expect_failure(cause);
    }
    collector.be(Mood::Well);
    machine.flush();
    assert_each_arrived_once(&collector, moods.len());
}

#[test]
fn the_shipper_resends_when_an_acknowledgement_is_lost() {
    let (collector, machine) = enrolled();
    collector.be(Mood::LosingAcknowledgements);
    send(&machine, 0..5);
    eventually("it sends again", || collector.seen().resends > 0);
    collector.be(Mood::Well);
    eventually("all arrive", || {
        collector.records("event").len() >= 5 && machine.spooled("batches").is_empty()
    });
    assert_each_arrived_once(&collector, 5);
}

#[test]
fn a_collector_that_asks_for_quiet_is_not_pestered() {
    let (collector, machine) = enrolled();
    let _no_shipper = machine.block_shipper();
    send(&machine, 0..1);
    collector.be(Mood::Busy(600));
    let requests = collector.seen().requests;
    machine.run(&["flush", "--timeout", "60"]).expect_failure("429: busy");
    assert_eq!(collector.seen().requests, requests + 1);
}

#[test]
fn a_refused_batch_is_counted_and_holds_nothing_up() {
    let (collector, machine) = enrolled();
    let _no_shipper = machine.block_shipper();
    send(&machine, 0..3);
    collector.be(Mood::RefusingBatches);
    machine.run(&["flush"]).expect_failure("refused");
    collector.be(Mood::Well);
    send(&machine, 3..4);
    machine.flush();
    assert_eq!(numbers(collector.bodies("event"), "tool_use_id"), [3]);
    assert_eq!(collector.dropped("refused"), 3);
}

#[test]
fn killing_shippers_at_any_point_loses_and_repeats_nothing() {
    let (collector, machine) = enrolled();
    let mut transcript = fs::File::create(machine.path("s1.jsonl")).unwrap();
    let rounds = 150;
    for (number, pause) in (0..rounds).zip(pauses(Duration::from_millis(25))) {
        let no_shipper = machine.block_shipper();
        let mut event = tool_event("PreToolUse", &number.to_string());
        event["transcript_path"] = json!(machine.path("s1.jsonl"));
        machine.hook(&event);
        writeln!(
            transcript,
            "{}",
            json!({"type": "system", "subtype": "turn_duration", "uuid": number.to_string()})
        )
        .unwrap();
        drop(no_shipper);
        let mut shipper = machine.shim(&["ship"]).spawn().unwrap();
        thread::sleep(pause);
        shipper.kill().and_then(|()| shipper.wait()).unwrap();
    }
    machine.flush();
    assert_each_arrived_once(&collector, rounds);
    assert_eq!(numbers(collector.bodies("transcript"), "uuid"), (0..rounds).collect::<Vec<_>>());
    let seen = collector.seen();
    assert!(seen.batches.is_sorted_by(|earlier, later| earlier.first_seq < later.first_seq));
}

#[test]
fn killing_hooks_at_any_point_repeats_nothing_and_spares_those_that_finished() {
    let (collector, machine) = enrolled();
    let mut finished = Vec::new();
    for (number, pause) in (0..100).zip(pauses(Duration::from_millis(8))) {
        let mut hook = machine.shim(&["hook"]).stdin(Stdio::piped()).spawn().unwrap();
        hook.stdin
            .take()
            .unwrap()
            .write_all(tool_event("PreToolUse", &number.to_string()).to_string().as_bytes())
            .unwrap();
        thread::sleep(pause);
        signal(hook.id() as i32, libc::SIGKILL);
        finished.extend(hook.wait().unwrap().success().then_some(number));
    }
    send(&machine, 100..101);
    machine.flush();
    let arrived = numbers(collector.bodies("event"), "tool_use_id");
    assert!(arrived.is_sorted_by(|earlier, later| earlier < later) && arrived.contains(&100));
    assert!(finished.iter().all(|number| arrived.contains(number)));
}

#[test]
fn damaged_files_are_counted_and_their_neighbours_arrive() {
    let (collector, machine) = enrolled();
    let _no_shipper = machine.block_shipper();
    send(&machine, 10..12);
    collector.be(Mood::Refusing(401));
    machine.run(&["flush"]).expect_failure("2 record(s)");
    let batch = &machine.spooled("batches")[0];
    fs::write(batch, &fs::read(batch).unwrap()[..40]).unwrap();
    send(&machine, 0..3);
    fs::write(&machine.spooled("ready")[2], "{\"v\":1,\"rec").unwrap();
    machine.write(".hooktrail/spool/open/0-1.json", "{");
    machine.write(".hooktrail/spool/ledger.json", "\0\0\0");
    collector.be(Mood::Well);
    machine.flush();
    assert_each_arrived_once(&collector, 2);
    assert_eq!(collector.dropped("corrupt"), 4);
}

#[test]
fn the_limit_holds_with_the_shipper_stuck_and_the_newest_go() {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.install(&collector, &["--spool-limit-mb", "1"]).expect_success();
    let _stuck = machine.block_shipper();
    send(&machine, 0..270);
    assert_eq!(machine.spooled("ready").len(), 256, "each takes a block of 4 kB");
    machine.flush();
    assert_eq!(collector.dropped("spool-full"), 14);
    send(&machine, 256..257);
    machine.flush();
    assert_each_arrived_once(&collector, 257);
    assert_eq!(collector.dropped("spool-full"), 14);
}

#[test]
fn a_backlog_larger_than_one_batch_arrives_in_order() {
    let (collector, machine) = enrolled();
    let _no_shipper = machine.block_shipper();
    send(&machine, 0..1);
    let entry = fs::read_to_string(&machine.spooled("ready")[0]).unwrap();
    for number in 1..4500 {
        machine.write(
            &format!(".hooktrail/spool/ready/9{number:015}-1.json"),
            entry.replace(r#":"0""#, &format!(r#":"{number}""#)),
        );
    }
    machine.flush();
    assert_each_arrived_once(&collector, 4500);
    let firsts: Vec<_> = collector.seen().batches.iter().map(|batch| batch.first_seq).collect();
    assert!(firsts.len() == 3 && firsts[0] == 0 && firsts.is_sorted(), "{firsts:?}");
}

#[test]
fn a_write_that_fails_is_counted_in_silence() {
    let (collector, machine) = enrolled();
    let _no_shipper = machine.block_shipper();
    let mut event = tool_event("PreToolUse", "0");
    event["tool_input"]["command"] = "echo more; ".repeat(200).into();
    let mut hook = machine.program("sh");
    Outcome::of(
        hook.args(["-c", r#"ulimit -f 1; exec "$0" hook"#, SHIM]),
        event.to_string().as_bytes(),
    )
    .expect_silence();
    machine.flush();
    assert_eq!((collector.records("event").len(), collector.dropped("write-failed")), (0, 1));
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs mount namespaces; run tests/run"]
fn a_full_or_read_only_disk_is_survived_and_its_drops_are_reported() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let script = r#"set -e
        mount -t tmpfs -o size=1m scratch "$HOME"; cd "$HOME"
        PATH= "$0" install --url "$1" --token "$2" --agent claude-code >/dev/null
        cat /dev/zero >filler 2>/dev/null || true
        for n in 1 2 3; do echo "$3" | "$0" hook; done
        rm filler; echo "$3" | "$0" hook; "$0" flush
        # In a namespace of its own, since the shipper's open files would keep the mount busy.
        echo "$3" | unshare -m sh -c 'mount -o bind,ro "$HOME" "$HOME" && "$0" hook' "$0"
        mv .hooktrail deleted"#;
    let (token, event) =
        (crate::support::fake_token('e'), tool_event("PreToolUse", "0").to_string());
    let mut session = machine.program("unshare");
    Outcome::of(
        session.args(["-rm", "sh", "-c", script, SHIM, &collector.url, &token, &event]),
        b"",
    )
    .expect_silence();
    assert_each_arrived_once(&collector, 1);
    assert_eq!(collector.dropped("write-failed"), 3);
}

#[test]
fn a_cloned_home_repeats_no_batch_and_loses_no_record() {
    let (collector, machine) = enrolled();
    let _no_shipper = machine.block_shipper();
    send(&machine, 0..2);
    collector.be(Mood::Refusing(401));
    machine.run(&["flush"]).expect_failure("not accepted");
    let clone = Machine::new();
    Outcome::of(machine.program("cp").args(["-Rp", ".hooktrail"]).arg(clone.home()), b"")
        .expect_silence();
    collector.be(Mood::Well);
    send(&machine, 2..3);
    send(&clone, 3..4);
    machine.flush();
    clone.flush();
    assert_each_arrived_once(&collector, 4);
}

#[test]
fn a_deleted_spool_and_a_damaged_policy_mend_themselves() {
    let (collector, machine) = enrolled();
    fs::remove_dir_all(machine.path(".hooktrail/spool")).unwrap();
    machine.write(".hooktrail/policy.json", "{");
    send(&machine, 0..1);
    eventually("the event arrives", || collector.records("event").len() == 1);
    assert!(machine.json(".hooktrail/policy.json")["policy"].is_object());
}

#[test]
fn a_device_that_enrols_again_counts_from_zero_and_brings_its_backlog() {
    let (first, machine) = enrolled();
    let _no_shipper = machine.block_shipper();
    send(&machine, 100..103);
    machine.flush();
    first.be(Mood::Refusing(401));
    send(&machine, 0..2);
    machine.run(&["flush"]).expect_failure("the spool keeps 2 record(s)");
    machine.run(&["install"]).expect_failure("no longer accepts device 1");

    let second = Collector::start();
    machine.install(&second, &[]).expect_success();
    send(&machine, 2..3);
    machine.flush();
    assert_each_arrived_once(&second, 3);
    let seen = second.seen();
    assert_eq!(seen.batches.iter().map(|batch| batch.first_seq).collect::<Vec<_>>(), [0, 2]);
    assert_eq!(seen.check_ins.last().unwrap()["settled_seq"], 3);
}

#[test]
fn flush_reads_a_transcript_that_is_many_times_the_spools_limit() {
    let (collector, machine) = enrolled();
    let _no_shipper = machine.block_shipper();
    let mut event = tool_event("PreToolUse", "call-1");
    let row = |number| json!({"type": "system", "subtype": "turn_duration", "durationMs": number});
    let count = 3 * hooktrail_core::wire::MAX_BATCH_RECORDS;
    let rows: String = (0..count).map(|number| format!("{}\n", row(number))).collect();
    event["transcript_path"] = json!(machine.write("s1.jsonl", rows));
    machine.hook(&event);
    // Less than `install` allows, so that one batch fills the spool.
    let mut device = machine.json(".hooktrail/device.json");
    device["setup"]["spool_limit_bytes"] = 4096.into();
    machine.write(".hooktrail/device.json", device.to_string());
    machine.flush();
    assert_eq!(collector.records("transcript").len(), count);
}
