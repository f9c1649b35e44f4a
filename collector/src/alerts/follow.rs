//! The alerts' follower: turns what rules notice into timers, and has the due ones judged.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use prometheus::IntCounterVec;

use super::Alerts;
use super::judge::Judge;
use super::tables::hits::{self, Timers};
use super::triggers::{self, Hit, silent};
use super::{On, Rule, defaults};
use crate::base::clock;
use crate::log::cursor::{self, Cursor};
use crate::sql;
use crate::store::{Db, Sql, Store, settings};
use crate::worker::{Attempt, Follower, Guard, Job, LogRange, Schedule, Step, Taken, Viewed};
use std::sync::Arc;

/// Whoever sets or judges timers locks it, so two collectors raise one alert.
pub(super) const CURSOR: Cursor = cursor::ALERTS;
const REST: Duration = Duration::from_millis(250);
const SWEEP_EVERY: Duration = Duration::from_secs(5);
const SINCE_SETTING: &str = "alert_since:";

fn enabled(alerts: &Alerts) -> impl Iterator<Item = &Rule> {
    alerts.rules.iter().filter(|rule| rule.enabled)
}

/// Rules begin at the end of the log. One that was taken out begins there again if it returns.
pub(super) async fn prepare(alerts: &Alerts) -> sqlx::Result<()> {
    let names: Vec<&String> = enabled(alerts).map(|rule| &rule.name.0).collect();
    let marks: Vec<String> = names.iter().map(|name| format!("{SINCE_SETTING}{name}")).collect();
    let mut db = alerts.store.write().await?;
    // What the default rules have left unread is history to a config's first rules.
    if defaults::give_way(&mut db, &alerts.rules).await? || names.is_empty() {
        CURSOR.remove(&mut db).await?;
    }
    if !names.is_empty() {
        CURSOR.begin_at_end(&mut db).await?;
    }
    hits::remove(&mut db, sql!("NOT (rule ?)", Sql::in_texts(names))).await?;
    settings::keep_only(&mut db, SINCE_SETTING, &marks).await?;
    for mark in marks {
        settings::set_once(&mut db, &mark, &clock::now_us().to_string()).await?;
    }
    db.commit().await
}

pub(super) fn start(alerts: &Arc<Alerts>, raised: IntCounterVec) {
    enabled(alerts).for_each(|rule| drop(raised.with_label_values(&[&rule.name.0])));
    let (store, rules) = (&alerts.store, &alerts.rules);
    let job = Alerting {
        notice: Guard::new(Notice::new(store, rules), store, &alerts.workers),
        judge: Guard::new(Judge::new(store, rules), store, &alerts.workers),
        alerts: alerts.clone(),
        raised,
        sweep_at: Instant::now(),
    };
    alerts.workers.spawn(CURSOR.0, Schedule::after_progress(REST), job);
}

struct Alerting {
    alerts: Arc<Alerts>,
    notice: Guard<Notice>,
    judge: Guard<Judge>,
    raised: IntCounterVec,
    sweep_at: Instant,
}

impl Job for Alerting {
    async fn step(&mut self) -> anyhow::Result<Step> {
        let alerts = &self.alerts;
        let mut db = alerts.store.read().await?;
        let Some(position) = CURSOR.read(&mut db).await? else {
            // A collector that has no rules has started on the same database.
            prepare(alerts).await?;
            return Ok(Step::More);
        };
        let Some(viewed) = Viewed::read(&mut db).await?.beyond(position) else {
            return Ok(Step::Idle);
        };
        let mut limit = viewed.end;
        if enabled(alerts).any(|rule| rule.on == On::Finding) {
            limit = limit.min(cursor::FINDINGS.read(&mut db).await?.unwrap_or(0));
        }
        drop(db);

        let waiting = LogRange::new(position, limit);
        let noticed = self.notice.take_in(waiting).await?.step(waiting);

        if Instant::now() >= self.sweep_at {
            self.sweep_at = Instant::now() + SWEEP_EVERY;
            for rule in enabled(alerts).filter(|rule| rule.on == On::Silent) {
                sweep(alerts, rule).await?;
            }
        }

        let due = self.judge.follower.due().await?;
        let more_due = match self.judge.take_in(due).await? {
            Taken::Nothing => false,
            Taken::Searching => true,
            Taken::Done(attempt, judged) => {
                for (rule, count) in judged.raised {
                    self.raised.with_label_values(&[&rule]).inc_by(count);
                }
                judged.more || Some(attempt.range) != due
            }
        };
        Ok(if more_due { Step::More } else { noticed })
    }
}

/// Sets timers for what the rules notice in the log.
pub struct Notice {
    store: Store,
    rules: Vec<Rule>,
}

impl Notice {
    pub fn new(store: &Store, rules: &[Rule]) -> Self {
        let rules = rules.iter().filter(|rule| rule.enabled).cloned().collect();
        Self { store: store.clone(), rules }
    }
}

impl Follower for Notice {
    type Output = ();

    fn name(&self) -> String {
        CURSOR.0.to_owned()
    }

    async fn take_in(&self, attempt: &Attempt) -> anyhow::Result<()> {
        let mut timers = Timers::new();
        let mut db = self.store.read().await?;
        for rule in &self.rules {
            let mut hits = triggers::notice(&mut db, rule, attempt.range).await?;
            let now_us = clock::now_us();
            hits.retain(|(hit, _)| !rule.is_stale(hit.occurrence.time_us, now_us));
            if hits.is_empty() {
                continue;
            }
            let keys = hits.iter().flat_map(|(hit, earlier)| earlier.iter().chain([&hit.hit_key]));
            let known = known_keys(&mut db, rule, sql!("hit_key ?", Sql::in_texts(keys))).await?;
            for (hit, earlier) in &hits {
                if !earlier.iter().chain([&hit.hit_key]).any(|key| known.contains(key)) {
                    timers.set(rule, hit);
                }
            }
        }
        drop(db);

        if let Some(mut db) = attempt.claim(&self.store, &CURSOR).await? {
            timers.0.run(&mut db).await?;
            attempt.commit(db).await?;
        }
        Ok(())
    }

    async fn pass_over(&self, db: &mut Db, record_id: i64) -> sqlx::Result<bool> {
        LogRange::only(record_id).claim(db, &CURSOR).await
    }
}

async fn sweep(alerts: &Alerts, rule: &Rule) -> sqlx::Result<()> {
    let mut db = alerts.store.snapshot(None).await?;
    let since = settings::get(&mut db, &format!("{SINCE_SETTING}{}", rule.name.0)).await?;
    let since_us = since.and_then(|it| it.parse().ok()).unwrap_or_else(clock::now_us);
    let troubles = silent::troubles(&mut db, rule, since_us).await?;
    let mut ended = known_keys(&mut db, rule, sql!("record_id IS NULL")).await?;
    drop(db);
    let begun: Vec<&Hit> = troubles.iter().filter(|hit| !ended.remove(&hit.hit_key)).collect();
    ended.retain(|key| silent::can_end(key));
    if begun.is_empty() && ended.is_empty() {
        return Ok(());
    }
    let mut timers = Timers::new();
    begun.into_iter().for_each(|hit| timers.set(rule, hit));
    let mut db = alerts.store.write().await?;
    CURSOR.lock(&mut db).await?;
    let (name, ended) = (&rule.name.0, Sql::in_texts(ended));
    hits::remove(&mut db, sql!("rule = ? AND hit_key ?", name, ended)).await?;
    timers.0.run(&mut db).await?;
    db.commit().await
}

async fn known_keys(db: &mut Db, rule: &Rule, condition: Sql) -> sqlx::Result<HashSet<String>> {
    let query =
        sql!("SELECT hit_key FROM alert_hits WHERE rule = ? AND ?", &rule.name.0, condition);
    Ok(db.all(query).await?.into_iter().map(|(key,)| key).collect())
}
