//! Copilot CLI's tokens. Its input includes the cache.
//!
//! Newer versions write a row for each request. All write the session's totals at each shutdown,
//! from its very start, and of those only what no earlier row has told is news.

use serde_json::Value;

use crate::dialects::usage::{Meter, Spent, number};
use crate::dialects::values::name;
use crate::wire::{Tokens, UsageBasis, usage_key};

const MAX_MODELS: usize = 64;

pub fn of_row(row: &Value, meter: &mut Meter) -> Vec<Spent> {
    match row["type"].as_str() {
        Some("session.usage_record") => Vec::from_iter(of_request(row, meter)),
        Some("session.shutdown") => {
            let models = row["data"]["modelMetrics"].as_object().into_iter().flatten();
            let rest = |(model, metrics): (&String, &Value)| {
                rest_of(row, model, tokens(&metrics["usage"]), meter)
            };
            models.take(MAX_MODELS).filter_map(rest).collect()
        }
        _ => Vec::new(),
    }
}

fn of_request(row: &Value, meter: &mut Meter) -> Option<Spent> {
    let used = &row["data"]["usage"];
    let id = name(&used["accounting"]["usageId"]).or_else(|| name(&row["id"]))?;
    let mut spent = Spent::new(row, &id, &used["model"], tokens(used));

    spent.subagent = name(&row["agentId"]);
    if used["interactionType"].as_str().is_some_and(|kind| !kind.ends_with("agent")) {
        spent.basis = UsageBasis::Side;
    }
    count(used["model"].as_str().unwrap_or_default(), spent.request.tokens, meter);
    Some(spent)
}

fn rest_of(row: &Value, model: &str, total: Tokens, meter: &mut Meter) -> Option<Spent> {
    let id = name(&row["id"]).or_else(|| name(&row["timestamp"]))?;
    let rest = total.beyond(meter.counted.get(&usage_key(model)).copied().unwrap_or_default());
    count(model, rest, meter);

    let spent = Spent::new(row, &format!("{id} {model}"), &model.into(), rest);
    Some(Spent { basis: UsageBasis::Sum, ..spent })
}

fn count(model: &str, tokens: Tokens, meter: &mut Meter) {
    let key = usage_key(model);
    if meter.counted.len() < MAX_MODELS || meter.counted.contains_key(&key) {
        let counted = meter.counted.entry(key).or_default();
        *counted = counted.plus(tokens);
    }
}

fn tokens(used: &Value) -> Tokens {
    let keys = ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"];
    let [input, output, read, written] = keys.map(|key| number(&used[key]));
    Tokens::from([input, output, read, written, 0]).with_cache_in_input()
}
