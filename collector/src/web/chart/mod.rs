//! Bars over time, as SVG. Each bar links to the rows that it counts.

mod buckets;
mod calls;

use askama::Template;

pub use buckets::{Buckets, spell};
pub use calls::{CallCount, count_calls, series};

use super::Link;
use super::show::{self, utc};
use crate::base::clock::{self, DAY_US, HOUR_US};

const MAX_TICKS: usize = 7;
/// In percent of the height, so that one block among thousands of calls can still be seen.
const LEAST_HEIGHT: f64 = 1.5;

pub struct Series {
    pub name: &'static str,
    /// One for each bucket.
    pub values: Vec<i64>,
}

impl Series {
    pub fn empty(name: &'static str, buckets: &Buckets) -> Self {
        Self { name, values: vec![0; buckets.count()] }
    }

    pub fn total(&self) -> i64 {
        self.values.iter().sum()
    }
}

#[derive(Template)]
#[template(path = "parts/chart.html")]
pub struct Chart {
    bars: Vec<Bar>,
    ticks: Vec<Tick>,
    /// The values at the top and half-way up.
    scale: [String; 2],
    legend: Vec<Key>,
}

/// Lengths are in percent of the plot.
struct Bar {
    x: f64,
    width: f64,
    link: Link,
    words: String,
    /// The tone, top and height of each.
    pieces: Vec<(&'static str, f64, f64)>,
}

struct Tick {
    x: f64,
    time: String,
    /// How the script puts it in the viewer's zone. Days stay UTC days, as the totals are.
    form: &'static str,
    words: String,
}

struct Key {
    name: &'static str,
    /// The series' sum, and the rows behind it.
    total: Option<(i64, Link)>,
}

impl Chart {
    /// Counts piled up. `rows` gives the list behind a series, and `within` is the list to which a
    /// bar adds its times.
    pub fn of_counts(
        buckets: &Buckets,
        mut series: Vec<Series>,
        rows: impl Fn(&'static str) -> Link,
        within: &Link,
    ) -> Self {
        series.retain(|it| it.total() > 0);
        let key = |it: &Series| Key { name: it.name, total: Some((it.total(), rows(it.name))) };
        let chart = Self::draw(buckets, &series, within, true, show::count);
        Self { legend: series.iter().map(key).collect(), ..chart }
    }

    /// Percentiles, the lowest first. Each bar reaches the highest.
    pub fn of_durations(buckets: &Buckets, series: &[Series], within: &Link) -> Self {
        Self::draw(buckets, series, within, false, show::duration)
    }

    fn draw(
        buckets: &Buckets,
        series: &[Series],
        within: &Link,
        piled: bool,
        unit: fn(i64) -> String,
    ) -> Self {
        let values = |index: usize| series.iter().map(move |it| it.values[index]);
        let reach =
            |index| if piled { values(index).sum() } else { values(index).fold(0, i64::max) };
        let top = round_up((0..buckets.count()).map(reach).fold(0, i64::max));
        let width = 100.0 / buckets.count() as f64;
        let bar = |index: usize| {
            let (mut below, mut y, mut pieces, mut words) = (0, 100.0, Vec::new(), Vec::new());
            for (it, value) in series.iter().zip(values(index)).filter(|(_, value)| *value > 0) {
                let height = (100.0 * (value - below) as f64 / top as f64).max(LEAST_HEIGHT);
                below = if piled { 0 } else { value };
                y -= height;
                pieces.push((tone(it.name), y, height));
                words.push(format!("{} {}", it.name, unit(value)));
            }
            let start = utc(buckets.start_us(index), "%b %-d, %H:%M UTC");
            let words = format!("From {start}: {}", words.join(", "));
            let link = within.and(buckets.terms(index));
            Bar { x: width * index as f64, width, link, words, pieces }
        };
        Self {
            bars: (0..buckets.count()).filter(|index| reach(*index) > 0).map(bar).collect(),
            ticks: ticks(buckets),
            scale: [top, top / 2].map(unit),
            legend: series.iter().map(|it| Key { name: it.name, total: None }).collect(),
        }
    }
}

/// What is usual takes the product's own colour, so that what is not stands out.
fn tone(name: &str) -> &'static str {
    match name {
        "succeeded" | "none" | "p50" | "classifier" | "tokens" => "plain",
        "p95" => "pale",
        "hook" => "bad",
        "rule" => "warn",
        "user" => "info",
        other => show::tone(other),
    }
}

/// A round number, no lower than this, whose half is whole.
fn round_up(value: i64) -> i64 {
    let unit = 10_i64.pow(value.max(1).ilog10());
    let tops = [10, 12, 16, 20, 30, 40, 50, 60, 80, 100].map(|tenths| unit * tenths / 10);
    tops.into_iter().find(|top| *top >= value && top % 2 == 0).unwrap_or(value)
}

fn ticks(buckets: &Buckets) -> Vec<Tick> {
    let (count, step_us) = (buckets.count(), buckets.step_us);
    let round = [1, 2, 3, 4, 8, 10, 12, 16].into_iter().find(|it| count <= it * MAX_TICKS + 1);
    let every_us = round.unwrap_or(16) as i64 * step_us;
    let (form, format) = match step_us {
        DAY_US.. => ("", "%b %-d"),
        _ if every_us % DAY_US == 0 => ("", "%b %-d"),
        _ if step_us * count as i64 > 26 * HOUR_US => ("hour", "%b %-d, %H:%M"),
        _ => ("minute", "%H:%M"),
    };
    let tick = |index: usize| {
        let (x, time_us) = (100.0 * (index as f64 + 0.5) / count as f64, buckets.start_us(index));
        Tick { x, time: clock::rfc3339(time_us), form, words: utc(time_us, format) }
    };
    (0..count).filter(|index| buckets.start_us(*index) % every_us == 0).map(tick).collect()
}
