//! Requests to a model that wait to be sent, so that a turn's tokens take one record and not dozens.

use hooktrail_core::capture::Capture;
use hooktrail_core::dialects::Spent;
use hooktrail_core::wire::{MAX_USAGE_REQUESTS, ModelRequest, Record, RecordKind, Usage};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct HeldUsage(Vec<Held>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Held {
    time_us: i64,
    spent: Spent,
}

impl HeldUsage {
    /// `subagent` is whose transcript it is from.
    pub fn add(&mut self, mut spent: Spent, time_us: i64, subagent: Option<&str>) {
        spent.subagent = subagent.map(str::to_owned).or(spent.subagent);
        spent.timestamp = None;

        let key = |spent: &Spent| (spent.request.id, spent.request.attempt);
        let is_same = |held: &&mut Held| {
            key(&held.spent) == key(&spent) && held.spent.subagent == spent.subagent
        };
        match self.0.iter_mut().find(is_same) {
            None => self.0.push(Held { time_us, spent }),
            Some(held) if held.spent.request.tokens.total() < spent.request.tokens.total() => {
                held.spent = spent;
            }
            Some(_) => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= MAX_USAGE_REQUESTS
    }

    pub fn earliest_us(&self) -> Option<i64> {
        self.0.iter().map(|held| held.time_us).min()
    }

    /// A change of model starts a new record, which is how the collector learns of it.
    pub fn take_records(&mut self, agent: &str, capture: &Capture) -> Vec<Record> {
        let mut all = std::mem::take(&mut self.0);
        all.sort_by(|one, other| one.spent.subagent.cmp(&other.spent.subagent));

        let runs = all.chunk_by(|Held { spent: one, .. }, Held { spent: other, .. }| {
            (&one.subagent, &one.model, one.basis, one.thread)
                == (&other.subagent, &other.model, other.basis, other.thread)
        });
        let parts = runs.flat_map(|run| run.chunks(MAX_USAGE_REQUESTS));
        parts.map(|part| record(part, agent, capture)).collect()
    }
}

fn record(part: &[Held], agent: &str, capture: &Capture) -> Record {
    let time_us = part.iter().map(|held| held.time_us).max().unwrap_or_default();
    let request = |held: &Held| ModelRequest {
        ago_ms: ((time_us - held.time_us) / 1_000).try_into().unwrap_or(u32::MAX),
        ..held.spent.request
    };

    let Spent { model, basis, thread, subagent, .. } = part[0].spent.clone();
    let requests = part.iter().map(request).collect();
    let body = capture.usage(Usage { model, basis, thread, subagent, requests });
    Record::new(RecordKind::Usage, time_us, agent, body)
}
