//! What needs attention?

use std::cmp::Reverse;
use std::sync::Arc;

use askama::Template;
use axum::extract::{Query, State};

use super::hooks::totals::{Hook, Hooks, failures};
use super::period::{Parameters, Period};
use crate::base::clock::HOUR_US;
use crate::health::{Concern, Health, Kind, WAITING};
use crate::identity::{Caller, Scope};
use crate::query::filter::{Field, Target};
use crate::query::{self, Search, SessionItem, SortOrder};
use crate::shims::Enrolment;
use crate::sql;
use crate::store::Db;
use crate::views::Tally;
use crate::web::Site;
use crate::web::chart::{self, Buckets, CallCount, Chart};
use crate::web::{Choice, Link, Page, Shell, render, show};

const TOP: usize = 5;
/// The commonest reasons are those of this many of the newest blocks.
const COUNTED_BLOCKS: i64 = 2_000;

#[derive(Template)]
#[template(path = "activity/overview.html")]
struct Overview {
    shell: Shell,
    period: Period,
    ranges: Vec<Choice>,
    /// Only while no device has enrolled and no session has come, ever.
    enrolment: Option<Enrolment>,
    counts: Vec<CallCount>,
    calls_chart: Chart,
    blocks_chart: Chart,
    sessions: i64,
    reasons: Vec<(String, i64)>,
    hooks: Hooks,
    runs: Tally,
    waiting: Vec<SessionItem>,
    concerns: Vec<Concern>,
}

/// What the pages of activity read.
#[derive(Clone)]
pub struct Sources {
    pub site: Site,
    pub health: Arc<Health>,
    pub prices: Arc<super::Prices>,
}

pub(super) async fn page(
    State(Sources { site, health, .. }): State<Sources>,
    caller: Caller,
    Query(parameters): Query<Parameters>,
) -> Page {
    let (period, scope) = (Period::named(&parameters.range)?, caller.scope());
    let concerns = health.concerns(scope).await;
    let db = &mut site.store.snapshot(Some(query::TIME_LIMIT)).await?;
    let buckets = Buckets::over(period.units.from_us, period.units.until_us, HOUR_US);
    let counts = chart::count_calls(db, scope, &buckets, false).await?;
    let chart_of = |path, field, amounts: Vec<(i64, &str, i64)>| {
        let series = chart::series(field, &buckets, amounts);
        let rows = |word| period.rows(path).having(field, word);
        Chart::of_counts(&buckets, series, rows, &Link::to(path))
    };
    let calls = counts.iter().map(|it| (it.time_us, it.outcome.as_str(), it.calls));
    let calls_chart = chart_of("/calls", Field::Outcome, calls.collect());
    let blocks = counts.iter().filter(|it| it.outcome == "blocked");
    let blocks = blocks.map(|it| (it.time_us, it.decided_by.as_str(), it.calls));
    let blocks_chart = chart_of("/blocks", Field::Decider, blocks.collect());
    let hooks = Hooks::load(db, scope, &period).await?;
    let waiting = Search::new(WAITING.parse()?, scope);
    let waiting = Search { limit: TOP, order: SortOrder::LastActive, ..waiting };
    let unused =
        "SELECT NOT EXISTS (SELECT 1 FROM sessions) AND NOT EXISTS (SELECT 1 FROM devices)";
    let unused: bool = db.value(sql!(unused)).await?;
    render(&Overview {
        shell: Shell::new(&caller, "/", "Overview"),
        ranges: period.choices(&Link::to("/")),
        enrolment: unused.then(|| Enrolment::new(&site, "ENROLL_TOKEN")),
        sessions: count_active_sessions(db, scope, &period).await?,
        reasons: commonest_reasons(db, scope, &period).await?,
        runs: hooks.sum(),
        waiting: waiting.page_in(db).await?.items,
        concerns,
        period,
        counts,
        calls_chart,
        blocks_chart,
        hooks,
    })
}

impl Overview {
    /// With this outcome, or with any.
    fn calls(&self, outcome: &str) -> i64 {
        let wanted = self.counts.iter().filter(|it| outcome.is_empty() || it.outcome == outcome);
        wanted.map(|it| it.calls).sum()
    }

    fn waiting_count(&self) -> i64 {
        let waiting = self.concerns.iter().find(|concern| concern.kind == Kind::Waiting);
        waiting.map_or(0, |concern| concern.count)
    }

    fn retired(&self) -> i64 {
        self.counts.iter().filter(|it| it.retired).map(|it| it.calls).sum::<i64>()
    }

    fn failing_hooks(&self) -> Vec<&Hook> {
        self.top_hooks(|hook| Some(failures(&hook.all)).filter(|count| *count > 0))
    }

    fn slowest_hooks(&self) -> Vec<&Hook> {
        self.top_hooks(|hook| hook.all.percentile_us(0.95))
    }

    fn top_hooks(&self, measure: impl Fn(&Hook) -> Option<i64>) -> Vec<&Hook> {
        let mut hooks = Vec::from_iter(self.hooks.hooks.iter().filter(|it| measure(it).is_some()));
        hooks.sort_by_cached_key(|hook| Reverse(measure(hook)));
        hooks.truncate(TOP);
        hooks
    }
}

/// Less what devices sent outside any session. Subtracting lets an index do the counting alone.
async fn count_active_sessions(db: &mut Db, scope: Scope, period: &Period) -> sqlx::Result<i64> {
    let active = sql!(
        "SELECT COUNT(*) FROM session_summaries ss WHERE ss.last_us >= ? AND ?",
        period.units.from_us,
        Target::Sessions.within(scope),
    );
    db.value(sql!(
        "SELECT (?) - (? AND ss.session_id IN (SELECT id FROM sessions WHERE external_id = ''))",
        active.clone(),
        active,
    ))
    .await
}

async fn commonest_reasons(
    db: &mut Db,
    scope: Scope,
    period: &Period,
) -> sqlx::Result<Vec<(String, i64)>> {
    db.all(sql!(
        "SELECT reason, COUNT(*) FROM
           (SELECT substr(c.reason, 1, 120) AS reason FROM tool_calls c
            WHERE c.outcome = 'blocked' AND c.time_us >= ? AND ? ORDER BY c.time_us DESC LIMIT ?) b
         WHERE reason IS NOT NULL GROUP BY reason ORDER BY 2 DESC, 1 LIMIT ?",
        period.units.from_us,
        Target::Calls.within(scope),
        COUNTED_BLOCKS,
        TOP as i64,
    ))
    .await
}
