//! Prints each figure beside its target, as a Markdown table.

use std::time::Duration;

pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    None,
}

pub fn heading(title: &str) {
    println!("\n### {title}\n\n| What | Measured | Target | From |\n| --- | --- | --- | --- |");
}

pub fn row(what: &str, value: f64, unit: &str, target: Target, from: &str) {
    let verdict = |met: bool| if met { "" } else { ", **missed**" };
    let target = match target {
        Target::AtMost(limit) => format!("≤ {limit}{unit}{}", verdict(value <= limit)),
        Target::AtLeast(limit) => format!("≥ {limit}{unit}{}", verdict(value >= limit)),
        Target::None => String::new(),
    };
    let decimals = if value < 10.0 { 2 } else { 0 };
    println!("| {what} | {value:.decimals$}{unit} | {target} | {from} |");
}

pub fn share(what: &str, share: f64, least_percent: f64, from: &str) {
    row(what, 100.0 * share, "%", Target::AtLeast(least_percent), from);
}

/// The time that this share of the samples did not exceed, in milliseconds.
pub fn percentile_ms(samples: &[Duration], share: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort();
    sorted[((sorted.len() - 1) as f64 * share).round() as usize].as_secs_f64() * 1e3
}

/// The most memory that the process has had resident.
pub fn peak_megabytes(process_id: u32) -> f64 {
    peak_megabytes_if_running(process_id).unwrap()
}

pub fn peak_megabytes_if_running(process_id: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process_id}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}
