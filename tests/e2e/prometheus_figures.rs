//! What Prometheus works out from the metrics is what the pages say. Its own engine judges, in promtool.

use std::process::Command;

use hooktrail::sql;
use hooktrail::views::{DAY_S, Tally};
use hooktrail_tests::{Collector, Engine, Machine, event, path, record, succeed};
use serde_json::{Value, json};

use crate::prometheus::dashboard_queries;

const RELEASED_BOUNDS: &str =
    "0.001 0.0025 0.005 0.01 0.025 0.05 0.1 0.25 0.5 1 2.5 5 10 30 60 120 300 600";
const BUCKET: &str = "hooktrail_hook_duration_seconds_bucket";

/// Each series is a name and its values, 15 seconds apart. Each check is a query and its one value.
fn judge(series: Vec<(String, String)>, checks: Vec<(String, f64)>, at: &str) {
    let series = series.iter().map(|(name, values)| json!({"series": name, "values": values}));
    let checks = checks.iter().map(|(query, value)| {
        json!({"expr": query, "eval_time": at, "exp_samples": [{"labels": "{}", "value": value}]})
    });
    let file = json!({
        "rule_files": [path("../dashboards/prometheus/hooktrail.rules.yml")],
        "tests": [{
            "interval": "15s",
            "input_series": Vec::from_iter(series),
            "promql_expr_test": Vec::from_iter(checks),
        }],
    });

    let machine = Machine::default();
    let file = machine.write("test.yml", &file.to_string());
    succeed(Command::new("promtool").args(["test", "rules"]).arg(file));
}

fn bounds_in(metrics: &str) -> Vec<&str> {
    let of_one_hook = metrics.lines().filter(|line| line.starts_with(BUCKET));
    let bounds = of_one_hook.filter_map(|line| line.split_once("le=\"")?.1.split('"').next());
    bounds.take_while(|bound| *bound != "+Inf").collect()
}

/// The durations of each made-up hook's runs, in microseconds.
fn distributions(bounds: &[&str]) -> Vec<Vec<f64>> {
    let mut seed = 7_u64;
    let mut uniform = move || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 11) as f64 / (1_u64 << 53) as f64
    };

    let mut all = vec![vec![1e3]];
    for bound_us in bounds.iter().map(|bound| bound.parse::<f64>().unwrap() * 1e6) {
        // The worst there is: constant just above a bound, so that Prometheus takes the next one.
        all.push([vec![bound_us + 1.0; 19], vec![6e8]].concat());
        all.push(vec![bound_us * (1.0 + uniform() / 5.0)]);
    }
    for _ in 0..30 {
        let (least_us, spread) = (1e3 * 1e4_f64.powf(uniform()), 1.0 + 59.0 * uniform());
        all.push(Vec::from_iter((0..40).map(|_| least_us * spread.powf(uniform().powi(2)))));
    }
    all
}

#[tokio::test]
#[ignore = "needs promtool; run tests/run"]
async fn the_p95_of_a_hook_is_within_a_quarter_of_the_pages() {
    let collector = Collector::start(Engine::Sqlite).await;
    let at_first = collector.text("/metrics").await;
    let bounds = bounds_in(&at_first);
    assert!(RELEASED_BOUNDS.split(' ').all(|bound| bounds.contains(&bound)) && bounds.len() <= 76);

    let (hooks, mut runs) = (distributions(&bounds), Vec::<Value>::new());
    for (hook, durations) in hooks.iter().enumerate() {
        for (number, duration_us) in durations.iter().enumerate() {
            let run = json!({
                "name": format!("h{hook}"), "hook_event_name": "PreToolUse", "verdict": "none",
                "tool_use_id": number.to_string(), "duration_us": duration_us.round() as i64,
            });
            runs.push(record("hook-run", "claude-code", &format!("s{hook}"), run));
        }
    }
    let device = collector.device("ana", "laptop").await;
    for batch in runs.chunks(1_000) {
        device.send(batch).await;
    }
    hooktrail_tests::eventually("every run to be counted", async || {
        let counted = collector.metric("hooktrail_hook_duration_seconds_count", &[]).await;
        (counted == runs.len() as f64).then_some(())
    })
    .await;

    let metrics = collector.text("/metrics").await;
    let buckets = metrics.lines().filter(|line| line.starts_with(BUCKET));
    let buckets = Vec::from_iter(buckets.filter_map(|line| line.rsplit_once(' ')));
    let query = sql!("SELECT hook, tally FROM hook_totals WHERE span_s = ?", DAY_S);
    let totals: Vec<(String, String)> =
        collector.store.read().await.unwrap().all(query).await.unwrap();
    assert!(totals.len() >= hooks.len());

    // promtool loads no more than 10,000 samples for a query.
    for some in totals.chunks(20) {
        let mut series = Vec::new();
        for (hook, tally) in some {
            let label = format!("hook=\"{hook}\"");
            let own = buckets.iter().filter(|(name, _)| name.contains(&label));
            series.extend(own.map(|(name, count)| (name.to_string(), count.to_string())));

            let p95_us = Tally::from_column(tally).percentile_us(0.95).unwrap();
            series.push((format!("page_p95{{{label}}}"), (p95_us as f64 / 1e6).to_string()));
        }
        let ratio = "hook:hooktrail_hook_duration_seconds:p95_10m / on (hook) page_p95";
        judge(series, vec![(format!("count(abs({ratio} - 1) <= 0.25)"), some.len() as f64)], "0s");
    }
}

#[test]
#[ignore = "needs promtool; run tests/run"]
fn no_panel_loses_what_a_series_has_when_it_appears() {
    let mut queries = dashboard_queries();
    queries
        .retain(|query| query.contains("rate(hooktrail_") || query.contains("increase(hooktrail_"));
    assert!(queries.len() > 10);

    let words = queries.iter().flat_map(|query| query.split(['(', '{', '[', ' ']));
    let names =
        std::collections::BTreeSet::from_iter(words.filter(|word| word.starts_with("hooktrail_")));
    let mut series = Vec::new();
    for name in names {
        let bounds = if name.ends_with("_bucket") { &["1", "+Inf"][..] } else { &[""] };
        for bound in bounds {
            let labels = format!(r#"agent="codex",hook="guard",outcome="blocked",le="{bound}""#);
            series.push((format!("{name}{{{labels}}}"), "_x20 3x8".to_owned()));
        }
    }

    let check = |query: &String| match query.starts_with("sum(increase(") {
        true => (query.clone(), 3.0),
        false => (format!("count(({query}) > 0)"), 1.0),
    };
    let mut checks = Vec::from_iter(queries.iter().map(check));
    checks.push(("round(sum(hook:hooktrail_hook_runs:rate10m) * 600)".to_owned(), 3.0));
    checks.push((r#"count(ALERTS{alertname="HooktrailRecordsDropped"})"#.to_owned(), 1.0));
    judge(series, checks, "7m");
}

#[tokio::test]
async fn a_counter_is_there_at_0_as_soon_as_its_labels_can_be_known() {
    let collector = Collector::start(Engine::Sqlite).await;
    let call = json!({"tool_name": "Novel", "tool_use_id": "1"});
    let run = json!({"name": "guard", "hook_event_name": "PreToolUse", "verdict": "none"});
    let records = [event("s", "PreToolUse", call), record("hook-run", "claude-code", "s", run)];
    collector.device("ana", "laptop").await.send(&records).await;

    for series in [
        r#"tool_calls_total{agent="codex",outcome="blocked",tool="Bash"}"#,
        r#"tool_calls_total{agent="gemini",outcome="failed",tool="mcp"}"#,
        r#"tool_calls_total{agent="claude-code",outcome="blocked",tool="Novel"}"#,
        r#"hook_verdicts_total{agent="claude-code",event="PreToolUse",hook="guard",verdict="timeout"}"#,
        r#"events_total{agent="claude-code",event="StopFailure"}"#,
        r#"shim_duration_seconds_count{agent="copilot"}"#,
        r#"ingest_refusals_total{status="403"}"#,
    ] {
        let line = format!("hooktrail_{series} 0\n");
        let is_there = async || collector.text("/metrics").await.contains(&line).then_some(());
        hooktrail_tests::eventually(series, is_there).await;
    }
}
