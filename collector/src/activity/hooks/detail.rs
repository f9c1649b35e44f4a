//! One hook on one event: its trend and its slowest runs.

use std::time::Duration;

use askama::Template;
use axum::extract::{Query, State};
use hooktrail_core::words::Verdict;

use super::totals::{Hook, Hooks, failures};
use super::{RUNS, slower_than};
use crate::activity::period::Period;
use crate::identity::{Caller, Scope};
use crate::query::filter::{Field, Target};
use crate::query::{self, RunItem};
use crate::store::{self, Db};
use crate::web::Site;
use crate::web::chart::{Chart, Series};
use crate::web::{Choice, Link, Page, Shell, render, show};
use crate::{sql, views};

const SLOWEST_RUNS: i64 = 10;
/// No index orders runs by duration, so finding the slowest reads all of the period's.
const SLOWEST_TIME_LIMIT: Duration = Duration::from_secs(2);

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Parameters {
    hook: String,
    event: String,
    range: String,
}

#[derive(Template)]
#[template(path = "activity/hook.html")]
struct HookPage {
    shell: Shell,
    ranges: Vec<Choice>,
    hook: Hook,
    runs: Link,
    durations: Chart,
    verdicts: Chart,
    /// Missing when finding them took too long.
    slowest: Option<Vec<RunItem>>,
}

pub async fn detail(
    State(site): State<Site>,
    caller: Caller,
    Query(Parameters { hook, event, range }): Query<Parameters>,
) -> Page {
    let (period, scope) = (Period::named(&range)?, caller.scope());
    let name = Some(hook).filter(|name| !name.is_empty());
    let mut db = site.store.snapshot(Some(query::TIME_LIMIT)).await?;
    let hooks = Hooks::load(&mut db, scope, &period).await?.hooks;
    drop(db);
    let hook = hooks.into_iter().find(|it| it.name == name && it.event == event);
    let trend = vec![views::Tally::default(); period.units.count()];
    let hook = hook.unwrap_or(Hook { name, event, all: views::Tally::default(), trend });
    let db = &mut site.store.snapshot(Some(SLOWEST_TIME_LIMIT)).await?;
    let slowest = match slowest(db, scope, &hook, &period).await {
        Err(error) if store::ran_too_long(&error) => None,
        runs => Some(runs?),
    };
    let (runs, ever) = (hook.among(&period.rows(RUNS.path)), hook.among(&Link::to(RUNS.path)));
    let percentiles = [("p50", 0.5), ("p95", 0.95)].map(|(name, share)| Series {
        name,
        values: hook.trend.iter().map(|it| it.percentile_us(share).unwrap_or(0)).collect(),
    });
    let verdicts = Verdict::ALL.iter().map(|verdict| Series {
        name: verdict.as_str(),
        values: hook.trend.iter().map(|it| it.with_verdict(*verdict)).collect(),
    });
    let with_verdict = |word| runs.having(Field::Verdict, word);
    render(&HookPage {
        shell: Shell::new(&caller, "/hooks", hook.name.as_deref().unwrap_or("Unnamed hooks")),
        ranges: period.choices(&hook.page(&period)),
        durations: Chart::of_durations(&period.units, &percentiles, &ever),
        verdicts: Chart::of_counts(&period.units, verdicts.collect(), with_verdict, &ever),
        hook,
        runs,
        slowest,
    })
}

async fn slowest(
    db: &mut Db,
    scope: Scope,
    hook: &Hook,
    period: &Period,
) -> sqlx::Result<Vec<RunItem>> {
    let query = sql!(
        "SELECT h.id FROM hook_runs h
         WHERE h.time_us >= ? AND COALESCE(h.hook, '') = ? AND h.event = ? AND ?
           AND h.duration_us IS NOT NULL
         ORDER BY h.duration_us DESC, h.id DESC LIMIT ?",
        period.units.from_us,
        hook.name.as_deref().unwrap_or_default(),
        &hook.event,
        Target::Runs.within(scope),
        SLOWEST_RUNS,
    );
    let ids: Vec<i64> = db.all::<(i64,)>(query).await?.into_iter().map(|(id,)| id).collect();
    Ok(query::load_some(db, &ids).await?.0)
}
