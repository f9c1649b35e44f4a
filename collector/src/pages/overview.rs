//! What needs attention?

use std::cmp::Reverse;

use askama::Template;
use axum::extract::{Query, State};

use super::chart::{Buckets, Chart};
use super::link::Choice;
use super::period::{Parameters, Period};
use super::totals::{self, CallCount, Hook, Hooks, failures};
use super::{Link, Page, Shell, render, show};
use crate::app::App;
use crate::auth::{Caller, Scope};
use crate::clock::HOUR_US;
use crate::filter::{Field, Target};
use crate::fleet::{self, Problem};
use crate::log::cursor;
use crate::search::{self, Order, Search, SessionItem};
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::Tally;

const TOP: usize = 5;
/// The commonest reasons are those of this many of the newest blocks.
const COUNTED_BLOCKS: i64 = 2_000;
/// Past this many, the count of findings is only said to be higher.
const COUNTED_FINDINGS: i64 = 100;
/// Findings have no index by state, so only this many of the newest are looked through.
const SEARCHED_FINDINGS: i64 = 10_000;
/// A session that has waited for longer has been abandoned.
const WAITING: &str = "state:waiting since:24h";

#[derive(Template)]
#[template(path = "activity/overview.html")]
struct Overview {
    shell: Shell,
    period: Period,
    ranges: Vec<Choice>,
    /// No device has enrolled and no session has come, ever.
    unused: bool,
    url: String,
    counts: Vec<CallCount>,
    calls_chart: Chart,
    blocks_chart: Chart,
    sessions: i64,
    reasons: Vec<(String, i64)>,
    hooks: Hooks,
    runs: Tally,
    waiting: Vec<SessionItem>,
    waiting_count: i64,
    losses: Losses,
    hooks_off: i64,
    findings: i64,
}

/// Records that devices gave up, could not parse, or numbered but never delivered.
#[derive(sqlx::FromRow)]
struct Losses {
    devices: i64,
    dropped: i64,
    unparsed: i64,
    missing: i64,
}

pub(super) async fn page(
    State(app): State<App>,
    caller: Caller,
    Query(parameters): Query<Parameters>,
) -> Page {
    let (period, scope) = (Period::named(&parameters.range)?, caller.scope());
    let db = &mut app.store.snapshot(Some(search::TIME_LIMIT)).await?;
    let buckets = Buckets::over(period.units.from_us, period.units.until_us, HOUR_US);
    let counts = totals::calls(db, scope, &buckets, false).await?;
    let chart = |path, field, amounts: Vec<(i64, &str, i64)>| {
        let series = totals::series(field, &buckets, amounts);
        let rows = |word| period.rows(path).having(field, word);
        Chart::of_counts(&buckets, series, rows, &Link::to(path))
    };
    let calls = counts.iter().map(|it| (it.time_us, it.outcome.as_str(), it.calls));
    let calls_chart = chart("/calls", Field::Outcome, calls.collect());
    let blocks = counts.iter().filter(|it| it.outcome == "blocked");
    let blocks = blocks.map(|it| (it.time_us, it.decided_by.as_str(), it.calls));
    let blocks_chart = chart("/blocks", Field::Decider, blocks.collect());
    let hooks = Hooks::load(db, scope, &period).await?;
    let waiting = Search::new(WAITING.parse()?, scope);
    let waiting = Search { limit: TOP, order: Order::LastActive, ..waiting };
    let unused =
        "SELECT NOT EXISTS (SELECT 1 FROM sessions) AND NOT EXISTS (SELECT 1 FROM devices)";
    render(&Overview {
        shell: Shell::new(&caller, "/", "Overview"),
        ranges: period.choices(&Link::to("/")),
        unused: db.value(sql!(unused)).await?,
        url: app.public_url.clone(),
        sessions: count_active_sessions(db, scope, &period).await?,
        reasons: commonest_reasons(db, scope, &period).await?,
        runs: hooks.sum(),
        waiting_count: db
            .value(sql!("SELECT COUNT(*) ?", waiting.matching(Target::Sessions)?))
            .await?,
        waiting: waiting.page_in(db).await?.items,
        losses: losses(db, scope).await?,
        hooks_off: fleet::count_with_hooks_off(db, scope).await?,
        findings: count_grave_findings(db, scope).await?,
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

async fn count_grave_findings(db: &mut Db, scope: Scope) -> sqlx::Result<i64> {
    db.value(sql!(
        "SELECT COUNT(*) FROM
           (SELECT 1 FROM findings f WHERE id > (SELECT MAX(id) FROM findings) - ?
              AND state = 'open' AND NOT hidden AND severity IN ('high', 'critical')
              AND (SELECT ? FROM sessions theirs WHERE theirs.id = f.session_id)
            ORDER BY id DESC LIMIT ?) grave",
        SEARCHED_FINDINGS,
        in_scope(scope),
        COUNTED_FINDINGS,
    ))
    .await
}

/// A condition on a session or device called `theirs`.
fn in_scope(scope: Scope) -> Sql {
    match scope {
        Scope::Everyone => sql!("TRUE"),
        Scope::Person(id) => sql!("theirs.person_id = ?", id),
    }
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

async fn losses(db: &mut Db, scope: Scope) -> sqlx::Result<Losses> {
    // A check-in may speak of batches that the totals have yet to count.
    let counted_until = sql!(
        "COALESCE((SELECT received_us FROM batches
                   WHERE first_record > (SELECT position FROM cursors WHERE follower = ?)
                   ORDER BY first_record LIMIT 1), ?)",
        cursor::VIEWS.0,
        i64::MAX,
    );
    db.one(sql!(
        "SELECT COUNT(*) AS devices, CAST(COALESCE(SUM(dropped), 0) AS BIGINT) AS dropped,
           CAST(COALESCE(SUM(unparsed), 0) AS BIGINT) AS unparsed,
           CAST(COALESCE(SUM(CASE WHEN gap > 0 THEN gap END), 0) AS BIGINT) AS missing
         FROM (SELECT t.dropped, t.unparsed,
                 CASE WHEN settled_seq > t.next_seq AND checked_in_us < ? THEN settled_seq
                      ELSE t.next_seq END - t.received AS gap
               FROM device_totals t JOIN devices theirs ON theirs.id = t.device_id WHERE ?) losses
         WHERE dropped > 0 OR unparsed > 0 OR gap > 0",
        counted_until,
        in_scope(scope),
    ))
    .await
}
