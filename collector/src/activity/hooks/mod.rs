//! Which hooks are slow or broken?

mod detail;
pub(super) mod totals;
mod untimed;

use std::cmp::Reverse;

use askama::Template;
use axum::extract::{Query, State};
use axum::response::Response;

pub(super) use detail::detail;

use super::hooks::totals::{Hook, Hooks, failures};
use super::period::Period;
use crate::identity::Caller;
use crate::query::filter::Field;
use crate::query::{self, RunItem};
use crate::web::Site;
use crate::web::list::{Facet, ListPage, Listing};
use crate::web::{self, Choice, Link, Page, Shell, WebError, render, show};

pub(super) const HOOK: Facet = Facet::new("Hook", Field::Hook);
pub(super) const EVENT: Facet = Facet::new("Event", Field::Event);

const MAX_ROWS: usize = 200;

static RUNS: ListPage = ListPage {
    path: "/hooks/runs",
    noun: "run",
    example: "verdict:timeout   duration:>1s   hook:format*   is:failed-open",
    facets: &[
        Facet::new("Verdict", Field::Verdict),
        HOOK,
        EVENT,
        Facet::USER,
        Facet::PROJECT,
        Facet::AGENT,
        Facet::HOST,
    ],
    histogram: true,
    ..ListPage::USUAL
};

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub(super) struct Parameters {
    range: String,
    sort: String,
}

#[derive(Template)]
#[template(path = "activity/hooks.html")]
struct HooksPage {
    shell: Shell,
    period: Period,
    ranges: Vec<Choice>,
    sort: String,
    totals: Hooks,
    untimed: Vec<untimed::Place>,
}

#[derive(Template)]
#[template(path = "activity/hook_runs.html")]
struct RunsPage {
    shell: Shell,
    listing: Listing,
    items: Vec<RunItem>,
}

pub(super) async fn list(
    State(site): State<Site>,
    caller: Caller,
    Query(Parameters { range, sort }): Query<Parameters>,
) -> Page {
    let period = Period::named(&range)?;
    let sort = if sort.is_empty() { "total".to_owned() } else { sort };
    let measure: fn(&Hook) -> Option<i64> = match sort.as_str() {
        "runs" => |hook| Some(hook.all.runs()),
        "p50" => |hook| hook.all.percentile_us(0.5),
        "p95" => |hook| hook.all.percentile_us(0.95),
        "p99" => |hook| hook.all.percentile_us(0.99),
        "total" => Hook::total_us,
        "blocks" => |hook| Some(1_000_000 * hook.with("block") / hook.all.runs()),
        "errors" => |hook| Some(hook.with("error")),
        "timeouts" => |hook| Some(hook.with("timeout")),
        _ => return Err(WebError::bad_request("there is no such column to sort by")),
    };
    let db = &mut site.store.snapshot(Some(query::TIME_LIMIT)).await?;
    let mut totals = Hooks::load(db, caller.scope(), &period).await?;
    totals.hooks.sort_by_cached_key(|hook| Reverse(measure(hook)));
    let untimed = untimed::places(db, caller.scope(), period.units.from_us).await?;
    let ranges = period.choices(&Link::to("/hooks").with("sort", &sort));
    render(&HooksPage {
        shell: Shell::new(&caller, "/hooks", "Hooks"),
        period,
        ranges,
        sort,
        totals,
        untimed,
    })
}

pub(super) async fn runs(
    State(site): State<Site>,
    caller: Caller,
    parameters: web::Parameters,
) -> Result<Response, WebError> {
    let (listing, items) = Listing::load(&site, &caller, &RUNS, parameters).await?;
    let shell = Shell::new(&caller, "/hooks", "Hook runs");
    let page = RunsPage { shell, listing, items };
    page.listing.answer(&page)
}

/// The points of a line through each unit's p95, in a box of 100 by 20.
fn sparkline(hook: &Hook) -> String {
    let values = Vec::from_iter(hook.trend.iter().map(|tally| tally.percentile_us(0.95)));
    let top = values.iter().flatten().fold(1, |top, value| top.max(*value)) as f64;
    let points = values.iter().enumerate().filter_map(|(index, value)| {
        let x = 100.0 * index as f64 / (values.len() - 1) as f64;
        Some(format!("{x:.1},{:.1}", 19.0 - 18.0 * (*value)? as f64 / top))
    });
    let points = Vec::from_iter(points);
    // A line needs two points to show as a dot.
    points.iter().chain(points.last()).map(String::as_str).collect::<Vec<_>>().join(" ")
}

/// The runs that took about as long as a percentile, or longer.
fn slower_than(runs: &Link, duration_us: Option<i64>) -> Link {
    // A percentile is the middle of a bucket that is 5% wide.
    let least_ms = duration_us.unwrap_or(0) * 975 / 1_000_000;
    if least_ms == 0 { runs.clone() } else { runs.and(format_args!("duration:>={least_ms}ms")) }
}
