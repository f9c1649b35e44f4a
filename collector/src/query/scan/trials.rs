//! Tries a filter's permission rules on the calls of a chunk's items.

use std::sync::Arc;

use hooktrail_permissions::{Call, Verdict};

use super::reader::{Reading, Readings};
use crate::query::filter::{Found, ScannedTerm, Target, Trial};
use crate::query::inputs::{self, Examiner};
use crate::query::{SearchError, TIME_LIMIT, parallel};
use crate::store::Store;

/// Each after the place of its term among those that are scanned.
pub(super) struct Trials(Vec<(usize, Trial)>);

#[derive(sqlx::FromRow)]
struct CallOfItem {
    item_id: i64,
    call_id: i64,
}

impl Trials {
    pub fn among(terms: &[ScannedTerm]) -> Self {
        let trials = terms.iter().map(|term| Trial::read(term.field, &term.pattern).ok());
        Self(trials.enumerate().filter_map(|(place, trial)| Some((place, trial?))).collect())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Notes the calls in `found`, and returns the readings by the id of the item.
    pub async fn hold(
        self: &Arc<Self>,
        store: &Store,
        target: Target,
        items: &[i64],
        found: &mut [Found],
    ) -> Result<Readings, SearchError> {
        let mut readings = Readings::new();
        if self.0.is_empty() {
            return Ok(readings);
        }

        let query =
            target.calls_to_try(items, &Vec::from_iter(self.0.iter().map(|(_, trial)| trial)));
        let pairs: Vec<CallOfItem> = {
            let _turn = parallel::connection_turn().await;
            store.snapshot(Some(TIME_LIMIT)).await?.all(query).await?
        };
        let mut calls = Vec::from_iter(pairs.iter().map(|pair| pair.call_id));
        calls.sort_unstable();
        calls.dedup();
        let verdicts = inputs::examine(store, &calls, self).await?;

        for CallOfItem { item_id, call_id } in pairs {
            let Some(verdicts) = verdicts.get(&call_id) else { continue };
            for ((place, trial), verdict) in self.0.iter().zip(verdicts) {
                let (calls, reading) = match trial.answer(*verdict) {
                    Verdict::No => continue,
                    Verdict::Yes => (
                        &mut found[*place].ids,
                        Reading { found: 1 << place, ..Reading::default() },
                    ),
                    Verdict::CannotTell => (
                        &mut found[*place].undecided,
                        Reading { undecided: true, ..Reading::default() },
                    ),
                };
                calls.push(call_id);
                let of_item = readings.entry(item_id).or_default();
                *of_item = of_item.and(reading);
            }
        }
        Ok(readings)
    }
}

impl Examiner for Trials {
    type Result = Vec<Verdict>;

    fn at_a_glance(&self, call: impl FnOnce() -> Call) -> Option<Vec<Verdict>> {
        Some(self.examine(call())).filter(|verdicts| !verdicts.contains(&Verdict::CannotTell))
    }

    fn examine(&self, call: Call) -> Vec<Verdict> {
        self.0.iter().map(|(_, trial)| trial.verdict(&call)).collect()
    }
}
