//! The findings' follower. It keeps behind the views, which say whose input is the one that ran.
//!
//! It works on a thread of its own and outside any lock. Only its results are written in the
//! transaction that moves its cursor.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use hooktrail_detection::RuleSet;

use super::raise::{NewFinding, raise};
use super::rules::{self, Examination};
use super::{Settings, problems, tables};
use crate::base::clock;
use crate::log::cursor::{self, Cursor};
use crate::row;
use crate::store::{Db, Store};
use crate::worker::{
    AtShutdown, Attempt, Follower, Guard, Job, LogRange, Schedule, Step, Taken, Timekeeper, Viewed,
    Workers, set_aside, survive,
};

pub const CURSOR: Cursor = cursor::FINDINGS;
const REST: Duration = Duration::from_millis(250);
const PRUNE_EVERY: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Findings {
    pub store: Store,
    pub settings: Settings,
    pub rules: Arc<RuleSet>,
}

pub async fn start(
    follower: Findings,
    timekeeper: &Timekeeper,
    workers: &Workers,
) -> sqlx::Result<()> {
    let (store, timekeeper) = (follower.store.clone(), timekeeper.clone());
    let mut db = store.write().await?;
    rules::tables::describe(&mut db, &follower.rules).await?;
    db.commit().await?;

    // Neither may keep the collector from recording.
    if let Err(error) = problems::group_stored(&store).await {
        tracing::warn!(%error, "stored findings will be grouped together with the next new one");
    }
    if let Err(error) = survive(rules::recall_reads(&follower)).await {
        tracing::warn!(%error, "credential reads from before the upgrade will not count for uploads");
    }
    workers.spawn(CURSOR.0, Schedule::after_progress(REST), Guard::new(follower, &store, workers));

    let prune = move || {
        let (store, now_us) = (store.clone(), timekeeper.glance().now_us());
        async move { Ok(rules::tables::prune(&store, now_us).await.map(|()| Step::Idle)?) }
    };
    let schedule = Schedule::every(PRUNE_EVERY).at_shutdown(AtShutdown::DropStep);
    workers.spawn("correlation hits", schedule, prune);
    Ok(())
}

impl Job for Guard<Findings> {
    async fn step(&mut self) -> anyhow::Result<Step> {
        let mut db = self.follower.store.read().await?;
        let position = CURSOR.read(&mut db).await?.unwrap_or(0);
        let Some(viewed) = Viewed::read(&mut db).await?.beyond(position) else {
            return Ok(Step::Idle);
        };
        drop(db);

        let waiting = LogRange::new(position, viewed.end);
        Ok(match self.take_in(waiting).await? {
            Taken::Done(attempt, end) if end < attempt.range.end => Step::More,
            taken => taken.step(waiting),
        })
    }
}

impl Follower for Findings {
    /// The last record that it has dealt with.
    type Output = i64;

    fn name(&self) -> String {
        CURSOR.0.to_owned()
    }

    async fn take_in(&self, attempt: &Attempt) -> anyhow::Result<i64> {
        let mut db = self.store.read().await?;
        let mut examination =
            Examination::of(&mut db, attempt.range, &self.rules, &self.settings, &|_| true).await?;
        let (fired, hits) = examination.correlate(&mut db).await?;
        let sightings = examination.sightings(&mut db, fired).await?;
        drop(db);

        let findings: Vec<NewFinding> =
            sightings.into_iter().map(|sighting| sighting.finding).collect();
        let unchecked = rules::tables::new_unchecked(&examination.unchecked, clock::now_us());
        let mut servers = tables::new_servers();
        for digest in &examination.new_servers {
            servers.push(row![digest]);
        }

        let range = LogRange { end: examination.end, ..attempt.range };
        let attempt = Attempt { range, ..attempt.clone() };
        if let Some(mut db) = attempt.claim(&self.store, &CURSOR).await? {
            raise(&mut db, &findings, &attempt).await?;
            for rows in [hits, unchecked, servers] {
                rows.run(&mut db).await?;
            }
            for record_id in passed_records(&attempt, &findings) {
                set_aside::hand_on(&mut db, cursor::ALERTS.0, record_id).await?;
            }
            attempt.commit(db).await?;
        }
        Ok(range.end)
    }

    async fn pass_over(&self, db: &mut Db, record_id: i64) -> sqlx::Result<bool> {
        LogRange::only(record_id).claim(db, &CURSOR).await
    }
}

/// The records that have new findings, though the alerts may be past them. A late upload can
/// complete a correlation whose last step was stored long ago.
fn passed_records(attempt: &Attempt, findings: &[NewFinding]) -> BTreeSet<i64> {
    let raised = findings.iter().filter(|finding| !finding.rule.is_silent);
    let records = raised.map(|finding| finding.place.record_id);
    records.filter(|record_id| attempt.retry || *record_id <= attempt.range.start).collect()
}
