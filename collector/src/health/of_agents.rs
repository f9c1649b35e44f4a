//! Concerns about what agents did and how their machines report. Each keeps to a scope.

use super::{Concern, Kind, RECENT_DAYS, RECENT_US};
use crate::base::clock;
use crate::fleet::coverage::Summary;
use crate::fleet::{self, Problem, gaps};
use crate::identity::Scope;
use crate::query::Search;
use crate::query::filter::Target;
use crate::store::Db;
use crate::triage::Severity;
use crate::views::device_health::{Census, Loss};
use crate::web::{Link, show};
use crate::{findings, sql};

/// A session that has waited for longer has been abandoned.
pub const WAITING: &str = "state:waiting since:24h";

pub(super) async fn findings(db: &mut Db, scope: Scope) -> sqlx::Result<Vec<Concern>> {
    let critical = findings::count_open(db, scope, Severity::Critical).await?;
    let high = findings::count_open(db, scope, Severity::High).await?;

    // One line for both, as grave as the graver, since they are worked from one list.
    let (kind, explanation) = match (critical, high) {
        (0, _) => (Kind::HighFindings, "Of high severity".to_owned()),
        (_, 0) => (Kind::CriticalFindings, "Of critical severity".to_owned()),
        _ => {
            let (critical, high) = (show::count(critical), show::count(high));
            (Kind::CriticalFindings, format!("{critical} of critical and {high} of high severity"))
        }
    };
    let title = format!("{} open", show::counted(critical + high, "serious finding"));
    let explanation = format!("{explanation}, and neither acknowledged nor resolved.");

    let concern = Concern::new(kind, critical + high, title, explanation);
    Ok(vec![concern.shown_at("/findings?severity=high&state=open")])
}

pub(super) async fn guards(db: &mut Db, scope: Scope) -> sqlx::Result<Vec<Concern>> {
    // The verdicts are spelled out so that the index of failed runs is used.
    let query = sql!(
        "SELECT COUNT(*) FROM hook_runs h
         WHERE h.verdict IN ('error', 'timeout') AND h.failed_open AND h.time_us >= ? AND ?",
        clock::now_us() - RECENT_US,
        Target::Runs.within(scope),
    );
    let runs: i64 = db.value(query).await?;

    let title = format!("Guards failed open {}", show::counted(runs, "time"));
    let explanation = format!(
        "In the last {RECENT_DAYS} days, a hook crashed or timed out and the action went ahead \
         unchecked."
    );
    let link = Link::to("/hooks/runs").and(format_args!("is:failed-open since:{RECENT_DAYS}d"));
    Ok(vec![Concern::new(Kind::FailedOpen, runs, title, explanation).shown_at(link)])
}

pub(super) async fn devices(db: &mut Db, scope: Scope) -> sqlx::Result<Vec<Concern>> {
    let census = Census::take(db, scope).await?;
    let unrecorded = Concern::new(
        Kind::Unrecorded,
        census.unrecorded,
        format!("An agent ran unrecorded on {}", show::counted(census.unrecorded, "device")),
        "It finished a turn that no hook reported. There, hooktrail-shim import sends the session.",
    );

    let uncovered = census.hooks_off;
    let hooks_off = Concern::new(
        Kind::HooksOff,
        uncovered,
        format!("Hooks are off on {}", show::counted(uncovered, "device")),
        "An agent's hooks are untrusted, disabled or missing, so its work may go unrecorded.",
    );

    let losses = gaps::open(db, scope).await?;
    let total = |records: fn(&Loss) -> i64| show::count(losses.iter().map(records).sum::<i64>());
    let lost = Concern::new(
        Kind::DeviceGaps,
        losses.len() as i64,
        format!("Gaps in the record from {}", show::counted(losses.len() as i64, "device")),
        format!(
            "{} dropped, {} unparsed and {} missing, and not yet acknowledged.",
            total(|loss| loss.dropped),
            total(|loss| loss.unparsed),
            total(|loss| loss.missing),
        ),
    );

    Ok(vec![
        unrecorded.shown_at(fleet::problem_link(Problem::Unrecorded)),
        hooks_off.shown_at(fleet::problem_link(Problem::Hooks)),
        lost.shown_at(Link::to("/devices").with("q", gaps::OPEN)),
    ])
}

pub(super) async fn coverage(db: &mut Db) -> sqlx::Result<Vec<Concern>> {
    let summary = Summary::read(db).await?;
    let (missing, listed) = (summary.not_reporting(), summary.listed());

    let title = format!("Not reporting: {} of {}", show::count(missing), show::count(listed));
    let explanation = "They are on the roster, and no machine is known to record all their work.";
    let link = Link::to("/coverage").with("q", "roster:listed -state:covered,outdated");
    Ok(vec![Concern::new(Kind::NotReporting, missing, title, explanation).shown_at(link)])
}

pub(super) async fn waits(db: &mut Db, scope: Scope) -> sqlx::Result<Vec<Concern>> {
    let search = Search::new(WAITING.parse().expect("a valid filter"), scope);
    let matching = search.matching(Target::Sessions).expect("a filter for sessions");
    let sessions: i64 = db.value(sql!("SELECT COUNT(*) ?", matching)).await?;

    let title = format!("{} waiting", show::counted(sessions, "session"));
    let concern =
        Concern::new(Kind::Waiting, sessions, title, "An agent needs a permission or an answer.");
    Ok(vec![concern.shown_at(Link::to("/sessions").and(WAITING))])
}

pub(super) async fn not_analysed(db: &mut Db, scope: Scope) -> sqlx::Result<Vec<Concern>> {
    let query = sql!(
        "SELECT COUNT(DISTINCT a.record_id) FROM set_aside a CROSS JOIN records r
         WHERE r.id = a.record_id AND ?",
        Target::Records.within(scope),
    );
    let records: i64 = db.value(query).await?;

    let title = format!("{} not analysed", show::counted(records, "record"));
    let explanation = "They broke their analysis and were set aside, so findings, alerts or exports \
                       may lack them. Run hooktrail not-analysed list.";
    Ok(vec![Concern::new(Kind::NotAnalysed, records, title, explanation)])
}
