//! Measures the redactor's speed and false alarms on a folder of real text, and how its time
//! grows on hostile text. Times are the thread's CPU time, so it runs only on Linux.
//!
//! `cargo run --release -p hooktrail-core --example measure -- FOLDER [--list]`

use std::collections::BTreeMap;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use hooktrail_core::capture::{self, Capture, Policy};
use hooktrail_core::redact::{Reading, Redactor, Secret, Settings, Tally};
use serde_json::json;

/// Each is repeated to fill a text.
#[rustfmt::skip]
const HOSTILE: &[&str] = &[
    "a", " ", "\\", "key", "password=", "password=$", "password: \"", "token is ", "--password ",
    "name: token ", "<password>", "sk-", "eyJ-", "a_", "://a:", "curl ", "mysql \"", "echo | ",
    "Cookie: a=b; ", "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", "data:\n", "$6$",
    "token=[redacted:token]", ":*:", "login(a,", "data:image/png;base64,", "hooks.slack.com/",
    "a -p ", "token\"a\"", "client(\"",
];

fn main() -> io::Result<()> {
    let folder =
        env::args().nth(1).ok_or_else(|| io::Error::other("give a folder of text files"))?;
    let mut files = Vec::new();
    read_texts(Path::new(&folder), &mut files)?;
    let redactor = Redactor::new("", &Settings::default());
    real_text(&redactor, &files)?;
    large_events(&files)?;
    hostile_text(&redactor)?;
    hostile_events()
}

fn real_text(redactor: &Redactor, files: &[(PathBuf, String)]) -> io::Result<()> {
    let mut found: Vec<Vec<Secret>> = Vec::new();
    let seconds = cpu_seconds(|| {
        found = files.iter().map(|(_, text)| redactor.find(text, Reading::Text)).collect();
    })?;
    let mut tally = Tally::default();
    let mut by_file = BTreeMap::new();
    for ((path, text), secrets) in files.iter().zip(&found).filter(|(_, it)| !it.is_empty()) {
        Secret::replace_all(text, 0..text.len(), secrets, &mut String::new(), &mut tally);
        by_file.insert(path, secrets.len());
        for Secret { range, marker } in
            secrets.iter().filter(|_| env::args().any(|it| it == "--list"))
        {
            let before =
                &text[text.floor_char_boundary(range.start.saturating_sub(40))..range.start];
            let value =
                &text[range.start..text.floor_char_boundary(range.end.min(range.start + 50))];
            println!("{}\t{marker}\t{before:?}\t{value:?}", path.display());
        }
    }
    let megabytes = files.iter().map(|(_, text)| text.len()).sum::<usize>() as f64 / 1e6;
    let lines: usize = files.iter().map(|(_, text)| text.lines().count()).sum();
    println!(
        "{} files, {lines} lines, {megabytes:.0} MB: {:.0} MB/s",
        files.len(),
        megabytes / seconds
    );
    println!(
        "{} replacements in {} files: {:?}",
        by_file.values().sum::<usize>(),
        by_file.len(),
        tally.counts
    );
    Ok(())
}

fn large_events(files: &[(PathBuf, String)]) -> io::Result<()> {
    const RUNS: usize = 200;
    let mut text = String::new();
    for (_, file) in files.iter().step_by(37) {
        if text.len() < 1_000_000 {
            text.push_str(file);
        }
    }
    text.truncate(text.floor_char_boundary(1_000_000));
    for (label, event) in [
        ("small command", json!({"tool_input": {"command": "cargo test -p shop && git push"}})),
        (
            "1 MB output",
            json!({"tool_input": {"command": "make"}, "tool_response": {"stdout": text}}),
        ),
        ("1 MB file", json!({"tool_input": {"file_path": "/a.rs", "content": text}})),
        ("1 MB command", json!({"tool_input": {"command": text}})),
    ] {
        let input = event.to_string();
        let seconds = cpu_seconds(|| {
            for _ in 0..RUNS {
                let capture = Capture::new(&Policy::default());
                black_box(capture::parse(input.as_bytes()).map(|it| capture.event(it)).ok());
            }
        })?;
        println!("parse and capture, {label}: {:.0} µs", seconds * 1e6 / RUNS as f64);
    }
    Ok(())
}

fn hostile_text(redactor: &Redactor) -> io::Result<()> {
    for unit in HOSTILE {
        let mut speeds = Vec::new();
        for (bytes, runs) in [(64 << 10, 16), (1 << 20, 1)] {
            let text = unit.repeat(bytes / unit.len());
            let seconds = cpu_seconds(|| {
                for _ in 0..runs {
                    black_box(redactor.find(&text, Reading::Command));
                }
            })?;
            speeds.push((text.len() * runs) as f64 / 1e6 / seconds);
        }
        println!("{unit:32?} {:6.1} MB/s at 64 kB, {:6.1} MB/s at 1 MB", speeds[0], speeds[1]);
    }
    Ok(())
}

/// Events of 20 MB in the shapes that make the most work.
fn hostile_events() -> io::Result<()> {
    let mut worst = BTreeMap::new();
    for unit in HOSTILE {
        let text = |bytes: usize| unit.repeat(bytes / unit.len());
        let call = json!({"tool_input": {"command": text(4000)}, "tool_response": text(60_000)});
        for (shape, event) in [
            (
                "command",
                json!({"tool_input": {"command": text(10 << 20)}, "tool_response": text(10 << 20)}),
            ),
            (
                "arguments",
                json!({"tool_input": {"args": vec![json!(["--password", text(60_000)]); 330]}}),
            ),
            (
                "short strings",
                json!({"tool_input": vec![text(400); 25_000], "extra": vec![text(400); 25_000]}),
            ),
            ("batch", json!({"tool_calls": vec![call; 310]})),
        ] {
            let input = event.to_string();
            let seconds = cpu_seconds(|| {
                let capture = Capture::new(&Policy::default());
                black_box(capture::parse(input.as_bytes()).map(|it| capture.event(it)).ok());
            })?;
            let slowest = worst.entry(shape).or_insert((0.0, unit));
            if seconds > slowest.0 {
                *slowest = (seconds, unit);
            }
        }
    }
    for (shape, (seconds, unit)) in worst {
        println!("20 MB of {unit:?} as {shape}: {:.0} ms", seconds * 1e3);
    }
    Ok(())
}

fn read_texts(folder: &Path, files: &mut Vec<(PathBuf, String)>) -> io::Result<()> {
    let mut paths =
        fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        if path.is_dir() {
            read_texts(&path, files)?;
        } else if let Ok(text) = fs::read_to_string(&path) {
            files.push((path, text));
        }
    }
    Ok(())
}

fn cpu_seconds(work: impl FnOnce()) -> io::Result<f64> {
    let now = || {
        // The kernel brings the figure up to date when the thread leaves the processor.
        std::thread::sleep(std::time::Duration::from_micros(1));
        let figures = fs::read_to_string("/proc/thread-self/schedstat")?;
        figures.split(' ').next().unwrap_or_default().parse::<f64>().map_err(io::Error::other)
    };
    let start = now()?;
    work();
    Ok((now()? - start) / 1e9)
}
