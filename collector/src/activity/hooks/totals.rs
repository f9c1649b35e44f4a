//! Hook runs over time. Everyone's come from the stored totals, whose cost does not grow
//! with the log. One person's come from that person's rows.

use std::collections::BTreeMap;

use hooktrail_core::words::Verdict;

use crate::activity::period::Period;
use crate::base::clock::SECOND_US;
use crate::identity::Scope;
use crate::query::filter::{Field, Target};
use crate::sql;
use crate::store::Db;
use crate::views::{Run, Tally};
use crate::web::Link;
use crate::web::chart::Buckets;

/// The most runs of one person that are added up.
pub const MAX_OWN_RUNS: usize = 50_000;

/// One hook on one event, whichever agent ran it.
pub struct Hook {
    /// Missing for the runs whose hook no source named.
    pub name: Option<String>,
    pub event: String,
    pub all: Tally,
    /// One for each unit of the period.
    pub trend: Vec<Tally>,
}

#[derive(Default)]
pub struct Hooks {
    pub hooks: Vec<Hook>,
    /// How many of the runs retention has removed.
    pub retired: i64,
    /// Only the newest [`MAX_OWN_RUNS`] are counted.
    pub partial: bool,
}

impl Hooks {
    pub async fn load(db: &mut Db, scope: Scope, period: &Period) -> sqlx::Result<Self> {
        let units = &period.units;
        let mut trends: BTreeMap<(String, String), Vec<Tally>> = BTreeMap::new();
        let mut add = |hook: &str, event: &str, time_us, count: &dyn Fn(&mut Tally)| {
            let trend = trends.entry((hook.to_owned(), event.to_owned()));
            let trend = trend.or_insert_with(|| vec![Tally::default(); units.count()]);
            units.index(time_us).into_iter().for_each(|index| count(&mut trend[index]));
        };
        let mut totals = Self::default();
        if scope == Scope::Everyone {
            for (hook, event, start_us, retired, tally) in stored_tallies(db, units).await? {
                let tally = Tally::from_column(&tally);
                totals.retired += if retired { tally.runs() } else { 0 };
                add(&hook, &event, start_us, &|sum| sum.merge(&tally));
            }
        } else {
            let runs = own_runs(db, scope, units).await?;
            totals.partial = runs.len() == MAX_OWN_RUNS;
            for run in &runs {
                let hook = run.hook.as_deref().unwrap_or_default();
                add(hook, &run.event, run.time_us, &|sum| sum.count(run, 1));
            }
        }
        let hooks = trends.into_iter().map(|((name, event), trend)| {
            let name = Some(name).filter(|name| !name.is_empty());
            Hook { name, event, all: sum(&trend), trend }
        });
        totals.hooks = hooks.filter(|hook| hook.all.runs() > 0).collect();
        Ok(totals)
    }

    pub fn sum(&self) -> Tally {
        sum(self.hooks.iter().map(|hook| &hook.all))
    }
}

fn sum<'a>(tallies: impl IntoIterator<Item = &'a Tally>) -> Tally {
    let mut sum = Tally::default();
    tallies.into_iter().for_each(|tally| sum.merge(tally));
    sum
}

async fn stored_tallies(
    db: &mut Db,
    units: &Buckets,
) -> sqlx::Result<Vec<(String, String, i64, bool, String)>> {
    db.all(sql!(
        "SELECT hook, event, start_us, retired, tally FROM hook_totals
         WHERE span_s = ? AND start_us >= ?",
        units.step_us / SECOND_US,
        units.from_us,
    ))
    .await
}

async fn own_runs(db: &mut Db, scope: Scope, units: &Buckets) -> sqlx::Result<Vec<Run>> {
    db.all(sql!(
        "SELECT h.* FROM hook_runs h WHERE ? AND h.time_us >= ? ORDER BY h.time_us DESC LIMIT ?",
        Target::Runs.within(scope),
        units.from_us,
        MAX_OWN_RUNS as i64,
    ))
    .await
}

/// The runs that ended in an error or a timeout.
pub fn failures(tally: &Tally) -> i64 {
    tally.with_verdict(Verdict::Error) + tally.with_verdict(Verdict::Timeout)
}

impl Hook {
    pub fn page(&self, period: &Period) -> Link {
        let name = self.name.as_deref().unwrap_or_default();
        let page = Link::to("/hooks/detail").with("hook", name).with("event", &self.event);
        page.with("range", period.name)
    }

    /// Keeps a list of runs to this hook's.
    pub fn among(&self, runs: &Link) -> Link {
        let runs = match &self.name {
            Some(name) => runs.having(Field::Hook, name),
            None => runs.and("-hook:*"),
        };
        if self.event.is_empty() { runs } else { runs.having(Field::Event, &self.event) }
    }

    /// Some runs are known only from transcripts, which leave out those that were silent.
    pub fn is_partly_seen(&self) -> bool {
        self.all.wrapped < self.all.runs()
    }

    pub fn total_us(&self) -> Option<i64> {
        (self.all.timed() > 0).then_some(self.all.total_us)
    }

    pub fn with(&self, verdict: &str) -> i64 {
        verdict.parse().map_or(0, |verdict| self.all.with_verdict(verdict))
    }
}
