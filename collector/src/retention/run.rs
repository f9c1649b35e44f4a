//! One run of the rules and the cap on size, or a forecast of one.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::json;

use super::Setup;
use super::horizon::Horizon;
use super::memory::Memory;
use super::plan::{Cause, Planner};
use super::remove::Remover;
use super::sweeps::Sweeps;
use super::{Policy, holds, prune, space};
use crate::base::Error;
use crate::log::{Audit, AuditAction, Head};
use crate::proof::{Action, Signer};
use crate::sql;
use crate::store::{Sql, Store, settings};
use crate::worker::{Timekeeper, set_aside};

/// How many windows may have to be looked at again after a run that was cut short.
const WINDOWS_BETWEEN_SAVES: usize = 100;
/// The records that the next run must look at, wherever the sweeps stand.
const REVISIT_SETTING: &str = "retention_revisit";

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Records that lost only their content.
    pub contents: u64,
    /// Records that went altogether, and how many of them went for the cap on size.
    pub records: u64,
    pub for_size: u64,
    pub held: u64,
    /// Records that were kept because they do not match the chain.
    pub suspect: u64,
    /// By how many bytes the database is over its cap.
    pub excess: i64,
    /// For each rule by its index, and for audit records.
    pub by_rule: BTreeMap<Option<usize>, Tally>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub contents: u64,
    pub records: u64,
}

impl Report {
    pub(super) fn count_for(&mut self, rule: Option<usize>, contents: usize, records: usize) {
        if contents + records > 0 {
            let tally = self.by_rule.entry(rule).or_default();
            tally.contents += contents as u64;
            tally.records += records as u64;
        }
    }
}

/// Logs what was removed when it is dropped, so that a run that fails or is cut short says so too.
struct Pass<'a>(Remover<'a>);

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        let Remover { policy, report, .. } = &self.0;
        for (index, Tally { contents, records }) in &report.by_rule {
            let (content_lifetime, facts_lifetime) = match index.map(|index| &policy.rules[index]) {
                Some(rule) => (rule.content, rule.facts),
                None => (policy.audit, policy.audit),
            };
            let rule = policy.name_of(*index);
            tracing::info!(rule, records, contents, %content_lifetime, %facts_lifetime, "retention removed");
        }

        if report.for_size > 0 {
            tracing::info!(
                rule = "storage.max_size",
                records = report.for_size,
                "retention removed"
            );
        }
    }
}

fn between(first: i64, last: i64) -> Sql {
    sql!("r.id BETWEEN ? AND ?", first, last)
}

/// It may be dropped at any point: what it has not committed, the next run does.
pub async fn run(setup: &Setup, store: &Store, timekeeper: &Timekeeper) -> Result<Report, Error> {
    // Another collector may have brought a config since this one started.
    let memory = Memory::load(&mut store.read().await?).await?;
    memory.check_lifetimes(setup).map_err(|missing| Error::Refused(missing.to_string()))?;

    let time = timekeeper.tick(store).await?;
    let (signer, policy) = (Signer::open(&setup.proof, store).await?, Policy::of(setup));
    record_policy(&signer, &policy).await?;

    let mut pass = Pass(Remover::new(&signer, setup.schema, &policy, time));
    let remover = &mut pass.0;
    let horizon = Horizon::read(&mut store.read().await?).await?.position;
    let mut sweeps = Sweeps::load(&mut store.read().await?, &policy, time, horizon).await?;
    revisit_set_aside(remover).await?;

    let mut windows = 0;
    for (mut first, last) in sweeps.pending().0 {
        while first <= last {
            let done = remover.window(Cause::Rules, between(first, last), i64::MAX).await?;
            let reached = done.plan.stopped_at.unwrap_or(last);
            if may_advance(remover, horizon).await? {
                sweeps.reach(reached);
            }
            (first, windows) = (reached + 1, windows + 1);
            if windows % WINDOWS_BETWEEN_SAVES == 0 {
                sweeps.save(store).await?;
            }
        }
    }
    prune::prune(remover, time.now_us() - prune::RESEND_WINDOW_US).await?;
    if let Some(max_bytes) = policy.max_bytes {
        meet_cap(setup, remover, &mut sweeps, max_bytes).await?;
    }
    sweeps.save(store).await?;
    Ok(remover.report.clone())
}

/// A sweep passes each record once, and may find it set aside. So every run looks at such records,
/// until it has seen them after they were analysed.
async fn revisit_set_aside(remover: &mut Remover<'_>) -> Result<(), Error> {
    let store = &remover.signer.store;
    let saved = settings::get(&mut store.read().await?, REVISIT_SETTING).await?;
    let earlier: BTreeSet<i64> =
        saved.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
    let mut next = BTreeSet::from_iter(set_aside::all_ids(&mut store.read().await?).await?);
    remover.each(Cause::Rules, &Vec::from_iter(&next | &earlier)).await?;

    let horizon = Horizon::read(&mut store.read().await?).await?.position;
    next.extend(earlier.range(horizon + 1..));
    if next != earlier {
        let mut db = store.write_each().await?;
        settings::set(&mut db, REVISIT_SETTING, &json!(next).to_string()).await?;
    }
    Ok(())
}

/// Not past a record that must be looked at again: a suspect, or one that is unread after all.
async fn may_advance(remover: &Remover<'_>, horizon: i64) -> sqlx::Result<bool> {
    let now = Horizon::read(&mut remover.signer.store.read().await?).await?;
    Ok(remover.report.suspect == 0 && now.position >= horizon)
}

/// Removes the oldest records, about half of what seems needed at a time, and measures again.
async fn meet_cap(
    setup: &Setup,
    remover: &mut Remover<'_>,
    sweeps: &mut Sweeps,
    max_bytes: i64,
) -> Result<(), Error> {
    // The views' copies of a record can be many times its compressed size.
    const FIRST_GUESS: f64 = 16.;
    const SMALLEST_STEP: i64 = 32 << 10;
    let (mut first, last) = sweeps.pending_for_cap();
    let excess = async || Ok::<_, Error>((space::measure(setup).await?.used - max_bytes).max(0));
    let (mut over, mut freed_per_byte) = (excess().await?, FIRST_GUESS);
    if over > 0 {
        prune::prune(remover, i64::MAX).await?;
        over = excess().await?;
    }
    while over > 0 && first <= last {
        let (budget, mut spent) = (((over as f64 / freed_per_byte) as i64).max(SMALLEST_STEP), 0);
        while spent < budget && first <= last {
            let done = remover.window(Cause::Size, between(first, last), budget - spent).await?;
            spent += done.plan.units.iter().map(|unit| unit.bytes).sum::<i64>();
            first = done.plan.stopped_at.unwrap_or(last) + 1;
            if may_advance(remover, last).await? {
                sweeps.reach_for_cap(first - 1);
            }
        }
        prune::prune(remover, i64::MAX).await?;
        let was_over = std::mem::replace(&mut over, excess().await?);
        freed_per_byte = (2. * (was_over - over) as f64 / spent as f64).max(2.);
    }
    remover.report.excess = over;
    Ok(())
}

/// Signs the rules into the log if they are not the last that were. Filters may name people, so
/// the signed entry has their digest, and an ordinary audit record their text.
async fn record_policy(signer: &Signer, policy: &Policy) -> Result<(), Error> {
    let digest = policy.digest();
    if signer.snapshot().await?.1.in_force().policy == digest {
        return Ok(());
    }
    let followed = signer.follow().await?;
    let mut signing = signer.begin(signer.store.write().await?, followed).await?;
    if std::mem::replace(&mut signing.in_force.policy, digest.clone()) != digest {
        let details = policy.describe();
        let described =
            Audit { action: AuditAction::RetentionDescribed, actor: "collector", details };
        described.append(&mut signing.db).await?;
        signing.append(Action::PolicyChanged, json!(null)).await?;
    }
    Ok(signing.commit().await?)
}

/// What [`run`] would do by the rules, and how far over its cap the database is now. It only reads.
pub async fn forecast(
    setup: &Setup,
    store: &Store,
    timekeeper: &Timekeeper,
) -> Result<Report, Error> {
    let (policy, mut report) = (Policy::of(setup), Report::default());
    let mut db = store.read().await?;
    let time = timekeeper.read(&mut db).await?;
    let (horizon, holds) = (Head::read(&mut db).await?.last_record, holds::all(&mut db).await?);
    let planner = Planner { cause: Cause::Rules, policy: &policy, holds: &holds, time, horizon };
    // A call that reaches into a later window will be found there again.
    let mut counted_ahead = HashSet::new();
    for (mut first, last) in Sweeps::load(&mut db, &policy, time, horizon).await?.pending().0 {
        while first <= last {
            let plan = planner.plan(&mut db, between(first, last), i64::MAX).await?;
            first = plan.stopped_at.unwrap_or(last) + 1;
            report.held += plan.held;
            for unit in plan.units {
                if counted_ahead.contains(&unit.first) {
                    continue;
                }
                report.count_for(unit.rule, unit.contents.len(), unit.records.len());
                report.contents += unit.contents.len() as u64;
                report.records += unit.records.len() as u64;
                counted_ahead.extend(unit.records);
            }
            counted_ahead.retain(|id| *id >= first);
        }
    }
    if let Some(max_bytes) = policy.max_bytes {
        report.excess = (space::measure(setup).await?.used - max_bytes).max(0);
    }
    Ok(report)
}
