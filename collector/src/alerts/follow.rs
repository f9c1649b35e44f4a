//! The alerts' follower: turns what rules notice into timers, and has the due ones judged.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use prometheus::IntCounterVec;

use super::rule::GRACE_US;
use super::stretch::{Stretch, pace};
use super::triggers::{self, Hit, silent};
use super::{On, Rule, judge};
use crate::app::App;
use crate::log::Head;
use crate::log::cursor::{self, Cursor};
use crate::store::{Db, Insert, Sql, settings};
use crate::{clock, findings, row, sql};

/// Whoever sets or judges timers locks it, so two collectors raise one alert.
pub(super) const CURSOR: Cursor = Cursor("alerts");
const SWEEP_EVERY: Duration = Duration::from_secs(5);
const SINCE_SETTING: &str = "alert_since:";

fn enabled(app: &App) -> impl Iterator<Item = &Rule> {
    app.config.alert.iter().filter(|rule| rule.enabled)
}

/// Rules begin at the end of the log. One that was taken out begins there again if it returns.
pub(super) async fn prepare(app: &App) -> sqlx::Result<()> {
    let names: Vec<&String> = enabled(app).map(|rule| &rule.name.0).collect();
    let marks: Vec<String> = names.iter().map(|name| format!("{SINCE_SETTING}{name}")).collect();
    let mut db = app.store.write().await?;
    if names.is_empty() {
        db.run(sql!("DELETE FROM cursors WHERE follower = ?", CURSOR.0)).await?;
    } else {
        begin(&mut db).await?;
    }
    db.run(sql!("DELETE FROM alert_hits WHERE NOT (rule ?)", Sql::in_texts(names))).await?;
    db.run(sql!(
        "DELETE FROM settings WHERE name LIKE ? AND NOT (name ?)",
        format!("{SINCE_SETTING}%"),
        Sql::in_texts(&marks),
    ))
    .await?;
    for mark in marks {
        settings::set_once(&mut db, &mark, &clock::now_us().to_string()).await?;
    }
    db.commit().await
}

async fn begin(db: &mut Db) -> sqlx::Result<()> {
    let end = Head::read(db).await?.last_record;
    let insert = sql!(
        "INSERT INTO cursors (follower, position) VALUES (?, ?) ON CONFLICT DO NOTHING",
        CURSOR.0,
        end,
    );
    db.run(insert).await.map(drop)
}

pub(super) async fn run(app: App, raised: IntCounterVec) {
    enabled(&app).for_each(|rule| drop(raised.with_label_values(&[&rule.name.0])));
    let mut sweep_at = Instant::now();
    while pace(&app, "work out alerts", step(&app, &raised, &mut sweep_at).await).await {}
}

async fn step(app: &App, raised: &IntCounterVec, sweep_at: &mut Instant) -> anyhow::Result<bool> {
    let mut db = app.store.read().await?;
    let Some(position) = CURSOR.read(&mut db).await? else {
        // A collector that has no rules has started on the same database.
        prepare(app).await?;
        return Ok(true);
    };
    let mut limit = cursor::VIEWS.read(&mut db).await?.unwrap_or(0);
    if limit < position {
        // The views are being made again, and would deny what they have yet to reach.
        return Ok(false);
    }
    if enabled(app).any(|rule| rule.on == On::Finding) {
        limit = limit.min(findings::CURSOR.read(&mut db).await?.unwrap_or(0));
    }
    drop(db);
    let stretch = Stretch::new(position, limit);
    if let Some(stretch) = stretch {
        take_in(app, stretch).await?;
    }
    if Instant::now() >= *sweep_at {
        *sweep_at = Instant::now() + SWEEP_EVERY;
        for rule in enabled(app).filter(|rule| rule.on == On::Silent) {
            sweep(app, rule).await?;
        }
    }
    let mut more = stretch.is_some_and(Stretch::is_full);
    for rule in enabled(app) {
        more |= judge::due_hits(app, rule, raised).await?;
    }
    Ok(more)
}

async fn take_in(app: &App, stretch: Stretch) -> anyhow::Result<()> {
    let mut timers = Timers::new();
    let mut db = app.store.read().await?;
    for rule in enabled(app) {
        let hits = triggers::notice(&mut db, rule, stretch).await?;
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
    if let Some(mut db) = stretch.claim(&app.store, &CURSOR).await? {
        timers.0.run(&mut db).await?;
        db.commit().await?;
    }
    Ok(())
}

async fn sweep(app: &App, rule: &Rule) -> sqlx::Result<()> {
    let mut db = app.store.snapshot(None).await?;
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
    let mut db = app.store.write().await?;
    CURSOR.lock(&mut db).await?;
    let (name, ended) = (&rule.name.0, Sql::in_texts(ended));
    db.run(sql!("DELETE FROM alert_hits WHERE rule = ? AND hit_key ?", name, ended)).await?;
    timers.0.run(&mut db).await?;
    db.commit().await
}

async fn known_keys(db: &mut Db, rule: &Rule, condition: Sql) -> sqlx::Result<HashSet<String>> {
    let query =
        sql!("SELECT hit_key FROM alert_hits WHERE rule = ? AND ?", &rule.name.0, condition);
    Ok(db.all(query).await?.into_iter().map(|(key,)| key).collect())
}

struct Timers(Insert);

impl Timers {
    fn new() -> Self {
        let insert = Insert::into(
            "alert_hits (rule, hit_key, noticed_us, due_us, item, time_us, record_id, session_id,
                         subject, device_id, cause, name, amount)",
        );
        Self(insert.on_conflict("ON CONFLICT DO NOTHING"))
    }

    fn set(&mut self, rule: &Rule, hit: &Hit) {
        let now_us = clock::now_us();
        let due_us = (hit.occurrence.time_us + rule.after_us()).max(now_us + GRACE_US);
        let timer = row![&rule.name.0, &hit.hit_key, now_us, due_us, hit.item];
        self.0.push(timer.into_iter().chain(hit.occurrence.columns()));
    }
}
