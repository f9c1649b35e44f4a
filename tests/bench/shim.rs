//! What the shim costs an agent. Each command runs in turn with `cat` on the same input, so both
//! meet the same machine. Times include starting the process.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use hooktrail::sql;
use hooktrail_tests::recordings::Recording;
use hooktrail_tests::{Collector, Engine, Machine, binary, succeed};

use crate::fleet::Text;
use crate::report::{self, Target, peak_megabytes, percentile_ms};

const RUNS: usize = 500;
/// Agents do not fire hooks back to back.
const PAUSE: Duration = Duration::from_millis(5);
const PYTHON_HOOK: &str =
    "import json, sys; open('/dev/null', 'a').write(json.dumps(json.load(sys.stdin)))";
const NODE_HOOK: &str = "const fs = require('fs'); fs.appendFileSync('/dev/null', JSON.stringify(JSON.parse(fs.readFileSync(0))))";

struct Comparison {
    ours: Vec<Duration>,
    cat: Vec<Duration>,
}

impl Comparison {
    fn of(command: &mut Command, input: &[u8], runs: usize) -> Self {
        let mut cat = Command::new("/bin/cat");
        cat.env_clear();
        let (ours, cat) = (0..runs).map(|_| (time(command, input), time(&mut cat, input))).unzip();
        Self { ours, cat }
    }

    /// `less` is how many times `cat` is part of the command.
    fn report(&self, what: &str, share: f64, less: f64, target: Target) {
        let (ours, cat) = (percentile_ms(&self.ours, share), percentile_ms(&self.cat, share));
        report::row(what, ours / cat - less, "×", target, &format!("{ours:.2} and {cat:.2} ms"));
    }
}

fn time(command: &mut Command, input: &[u8]) -> Duration {
    std::thread::sleep(PAUSE);
    let start = Instant::now();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    assert!(child.wait().unwrap().success());
    start.elapsed()
}

pub async fn measure() {
    report::heading("The shim, in multiples of `cat`");
    let (mut collector, machine) = (Collector::start(Engine::Sqlite).await, Machine::default());
    machine.install(&collector, &[]);
    let events = Recording::load("claude-guarded").events;
    let edit = |event: &&serde_json::Value| event["body"]["tool_response"]["oldString"].is_string();
    let mut event = events.iter().find(edit).unwrap()["body"].clone();
    let small = event.to_string().into_bytes();
    let mut hook = machine.shim(&["hook", "--agent", "claude-code"]);
    let mut measure_hook = |state: &str| {
        let comparison = Comparison::of(&mut hook, &small, RUNS);
        comparison.report(
            &format!("`hook`, 1 kB, collector {state}, median"),
            0.5,
            0.0,
            Target::AtMost(1.1),
        );
        comparison.report("The same, p99", 0.99, 0.0, Target::AtMost(3.0));
    };
    let signal = |name: &str, id: u32| succeed(Command::new("kill").args([name, &id.to_string()]));
    measure_hook("up");
    signal("-STOP", collector.process_id());
    measure_hook("hung");
    collector.kill();
    measure_hook("down");
    collector.restart().await;
    machine.flush(&collector).await;
    let events = sql!("SELECT COUNT(*) FROM records WHERE kind = 'event'");
    let stored: i64 = collector.store.read().await.unwrap().value(events).await.unwrap();
    assert_eq!(stored as usize, 3 * RUNS);

    for (name, program, flag, script) in
        [("Python", "python3", "-c", PYTHON_HOOK), ("Node", "node", "-e", NODE_HOOK)]
    {
        let mut command = Command::new(program);
        command.args([flag, script]).env_clear().env("PATH", "/usr/local/bin:/usr/bin");
        Comparison::of(&mut command, &small, 40).report(
            &format!("A minimal {name} hook"),
            0.5,
            0.0,
            Target::None,
        );
    }
    let mut wrap = machine.shim(&["wrap", "--", "/bin/cat"]);
    Comparison::of(&mut wrap, &small, RUNS).report(
        "What `wrap` adds",
        0.5,
        1.0,
        Target::AtMost(2.0),
    );
    event["tool_response"]["originalFile"] =
        Text::new().some(&mut fastrand::Rng::with_seed(1), 1 << 20).into();
    let large = Comparison::of(&mut machine.shim(&["hook"]), event.to_string().as_bytes(), 100);
    large.report("`hook`, 1 MB", 0.5, 0.0, Target::AtMost(6.0));

    let size = fs::metadata(binary("hooktrail-shim")).unwrap().len() as f64 / 1e6;
    report::row("The binary", size, " MB", Target::AtMost(5.0), "");
    measure_idle_shipper(&machine);
}

fn measure_idle_shipper(machine: &Machine) {
    const WATCH: Duration = Duration::from_secs(10);
    let home = machine.home().to_string_lossy();
    let shipper = fs::read_dir("/proc").unwrap().flatten().find_map(|process| {
        let line = fs::read_to_string(process.path().join("cmdline")).ok()?;
        let ours = line.contains("\0ship\0") && line.contains(&*home);
        process.file_name().to_str()?.parse::<u32>().ok().filter(|_| ours)
    });
    let shipper = shipper.expect("a shipper runs while the session lives");
    let nanoseconds = || {
        let statistics = fs::read_to_string(format!("/proc/{shipper}/schedstat")).unwrap();
        statistics.split(' ').next().unwrap().parse::<f64>().unwrap()
    };
    std::thread::sleep(Duration::from_secs(2));
    let before = nanoseconds();
    std::thread::sleep(WATCH);
    let share = 100.0 * (nanoseconds() - before) / WATCH.as_nanos() as f64;
    report::row("The shipper's CPU when idle", share, "%", Target::AtMost(1.0), "");
    report::row(
        "The shipper's peak memory",
        peak_megabytes(shipper),
        " MB",
        Target::AtMost(15.0),
        "",
    );
}
