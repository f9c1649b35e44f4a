//! Verifications that collectors make: one at a time on a database, each with its progress and
//! its result where every collector can show them.

use std::time::Duration;

use hooktrail_core::words;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::verify::{self, Verification, Watcher};
use super::{Proof, Trusted, Witness, tables};
use crate::base::clock::{self, MINUTE_US};
use crate::base::ids::TokenId;
use crate::identity::Caller;
use crate::log::{self, Audit, AuditAction};
use crate::query::{Time, as_time};
use crate::sql;
use crate::store::{Db, Sql, Store};

const REPORT_EVERY: Duration = Duration::from_secs(1);
/// A run that has not reported for this long has lost its collector.
const PATIENCE_US: i64 = MINUTE_US;

words! {
    pub enum Extent {
        Whole = "whole",
        /// What the last verification did not reach, or the whole if that one found a problem.
        New = "new",
    }
}

words! {
    pub enum RunState {
        Running = "running",
        Passed = "passed",
        Failed = "failed",
        /// It has no result, as when its collector was stopped.
        BrokenOff = "broken-off",
    }
}

/// One verification of the log.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Verification")]
pub struct VerificationItem {
    pub id: i64,
    #[schemars(with = "String")]
    pub state: RunState,
    #[serde(rename = "started", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub started_us: i64,
    /// Null for a routine one, and for the command line.
    pub started_by: Option<String>,
    /// It leaves out the records up to this one. 0 for the whole log.
    pub after: i64,
    /// The record that it has reached.
    pub position: i64,
    pub last_record: i64,
    pub problems: u64,
    pub first_problems: Vec<String>,
}

#[derive(sqlx::FromRow)]
struct Stored {
    id: i64,
    started_us: i64,
    started_by: Option<String>,
    after_record: i64,
    reached: i64,
    last_record: i64,
    is_running: bool,
    outcome: Option<String>,
}

impl VerificationItem {
    /// All that are kept, the latest first.
    pub async fn all(db: &mut Db) -> sqlx::Result<Vec<Self>> {
        let query = sql!(
            "SELECT v.id, started_us, t.name AS started_by, after_record, reached, last_record,
                    running IS NOT NULL AND ? AS is_running, outcome
             FROM verifications v LEFT JOIN tokens t ON t.id = v.token_id ORDER BY v.id DESC",
            has_reported(),
        );
        Ok(db.all::<Stored>(query).await?.into_iter().map(Self::from).collect())
    }
}

impl From<Stored> for VerificationItem {
    fn from(stored: Stored) -> Self {
        let outcome = stored.outcome.and_then(|json| serde_json::from_str(&json).ok());
        let state = match &outcome {
            Some(Verification { problems: 0, .. }) => RunState::Passed,
            Some(_) => RunState::Failed,
            None if stored.is_running => RunState::Running,
            None => RunState::BrokenOff,
        };

        let Verification { problems, first_problems, .. } = outcome.unwrap_or_default();
        Self {
            id: stored.id,
            state,
            started_us: stored.started_us,
            started_by: stored.started_by,
            after: stored.after_record,
            position: stored.reached,
            last_record: stored.last_record,
            problems,
            first_problems,
        }
    }
}

/// Also bounded above, so that a clock that was ahead cannot keep all others from running.
fn has_reported() -> Sql {
    let now_us = clock::now_us();
    sql!("(reported_us BETWEEN ? AND ?)", now_us - PATIENCE_US, now_us + PATIENCE_US)
}

/// The right to verify now.
pub struct Run {
    id: i64,
    proof: Proof,
    /// The verification that it goes on from.
    earlier: Option<Verification>,
}

impl Run {
    /// Nothing, if another is under way.
    pub async fn begin(
        proof: &Proof,
        extent: Extent,
        caller: Option<&Caller>,
    ) -> sqlx::Result<Option<Self>> {
        let mut db = log::begin_change(&proof.store).await?;
        let earlier = Verification::last(&mut db).await?;
        let earlier = earlier.filter(|last| extent == Extent::New && last.can_be_continued());

        let after = earlier.as_ref().map_or(0, |earlier| earlier.signed_to - 1);
        let token_id: Option<TokenId> = caller.map(|caller| caller.token_id);
        tables::give_up_runs(&mut db, sql!("NOT ?", has_reported())).await?;
        let Some(id) = tables::add_run(&mut db, token_id, after).await? else { return Ok(None) };

        // A routine one has no entry, or an idle log would never stop growing.
        if let Some(caller) = caller {
            let details = json!({"verification_id": id, "after_record": after});
            let action = AuditAction::VerificationStarted;
            Audit { action, actor: &caller.name, details }.append(&mut db).await?;
        }
        db.commit().await?;
        Ok(Some(Self { id, proof: proof.clone(), earlier }))
    }

    pub fn in_background(self) {
        tokio::spawn(async move {
            if let Err(error) = self.finish().await {
                tracing::error!(error = format!("{error:#}"), "cannot verify the log");
            }
        });
    }

    pub async fn finish(self) -> anyhow::Result<()> {
        let (progress, latest) = watch::channel(None);
        let mut reporting = JoinSet::new();
        reporting.spawn(report(self.proof.store.clone(), self.id, latest));

        let outcome = self.verify(&mut Reporter(progress)).await;
        drop(reporting);

        let store = &self.proof.store;
        match outcome {
            Ok(outcome) => Ok(outcome.save(store, Some(self.id)).await?),
            Err(error) => {
                let mut db = store.write_each().await?;
                tables::give_up_runs(&mut db, sql!("id = ?", self.id)).await?;
                Err(error)
            }
        }
    }

    async fn verify(&self, watcher: &mut Reporter) -> anyhow::Result<Verification> {
        let Proof { store, setup } = &self.proof;
        let saved = Witness::of(setup, &setup.places.database()?)?.saved()?;
        let trusted = Trusted::of(setup)?;
        Ok(verify::verify(store, &trusted, &saved, self.earlier.as_ref(), watcher).await?)
    }
}

/// The record that has been reached, and the last one.
type Progress = Option<(i64, i64)>;

struct Reporter(watch::Sender<Progress>);

impl Watcher for Reporter {
    fn problem(&mut self, problem: &str) {
        tracing::error!(problem, "the log is not whole");
    }

    fn progress(&mut self, position: i64, end: i64) {
        self.0.send_replace(Some((position, end)));
    }
}

async fn report(store: Store, id: i64, latest: watch::Receiver<Progress>) {
    loop {
        tokio::time::sleep(REPORT_EVERY).await;
        let progress = *latest.borrow();
        let noting = async { tables::note_run(&mut store.write_each().await?, id, progress).await };
        if let Err(error) = noting.await {
            tracing::warn!(%error, "cannot note the progress of a verification");
        }
    }
}
