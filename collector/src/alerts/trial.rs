//! Runs a rule over stored history, and sends and stores nothing.

use std::collections::{HashMap, HashSet};

use super::history::Alert;
use super::rule::{Effect, GRACE_US};
use super::triggers::{self, Confirmation, Hit, confirm, silent};
use super::{Message, On, Rule, judge, wording};
use crate::base::clock::MINUTE_US;
use crate::log::first_received_since;
use crate::sql;
use crate::store::{Db, Store};
use crate::triage::State;
use crate::worker::{LogRange, Viewed};

#[derive(Default)]
struct Group {
    counted_us: Vec<i64>,
    raised_us: Option<i64>,
}

struct Trial<'a, F> {
    rule: &'a Rule,
    seen: HashSet<String>,
    groups: HashMap<String, Group>,
    hits: u64,
    report: F,
}

/// Reports each alert that the records received since then would have raised, had each come on
/// time, and returns the number of hits. Devices are taken as they are now.
pub async fn try_rule(
    store: &Store,
    rule: &Rule,
    since_us: i64,
    report: impl FnMut(Message),
) -> anyhow::Result<u64> {
    let mut trial = Trial { rule, seen: HashSet::new(), groups: HashMap::new(), hits: 0, report };
    let db = &mut store.read().await?;
    if rule.on == On::Silent {
        for hit in silent::troubles(db, rule, 0).await? {
            trial.judge(db, &hit).await?;
        }
    }
    let mut position = db.value::<i64>(sql!("SELECT ?", first_received_since(since_us))).await? - 1;
    let Viewed(limit) = Viewed::read(db).await?;
    while let Some(range) = LogRange::new(position, limit) {
        for (hit, _) in triggers::notice(db, rule, range).await? {
            if trial.seen.insert(hit.hit_key.clone()) {
                trial.judge(db, &hit).await?;
            }
        }
        position = range.end;
    }
    Ok(trial.hits)
}

impl<F: FnMut(Message)> Trial<'_, F> {
    async fn judge(&mut self, db: &mut Db, hit: &Hit) -> anyhow::Result<()> {
        let (rule, time_us) = (self.rule, hit.occurrence.time_us);
        let mut due_us = time_us + rule.after_us().max(GRACE_US);
        let (occurrence, context) = loop {
            match confirm(db, rule, &[hit], due_us).await?.remove(0) {
                Confirmation::Holds(held) => break *held,
                Confirmation::Undecided => due_us += MINUTE_US / 4,
                Confirmation::Gone => return Ok(()),
            }
        };
        self.hits += 1;
        let group =
            self.groups.entry(judge::group_digest(rule, &occurrence, &context, false)).or_default();
        group.counted_us.retain(|counted_us| time_us - counted_us <= rule.window_us());
        let hits = rule.densest(group.counted_us.iter().copied(), time_us);
        match rule.effect(hits, group.raised_us.map(|raised_us| (time_us - raised_us).abs())) {
            Effect::Counts => group.counted_us.push(time_us),
            Effect::Repeats => {}
            Effect::Raises => {
                *group = Group { counted_us: Vec::new(), raised_us: Some(time_us) };
                let alert = Alert {
                    input: wording::of_input(db, &occurrence, &context).await?,
                    id: 0,
                    message_id: String::new(),
                    rule: rule.name.0.clone(),
                    kind: rule.on,
                    severity: judge::severity(rule, &occurrence),
                    state: State::Open,
                    raised_us: time_us,
                    hits,
                    repeats: 0,
                    occurrence,
                    context,
                };
                (self.report)(Message::new(alert, "", true));
            }
        }
        Ok(())
    }
}
