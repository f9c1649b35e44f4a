//! What a person types after Claude Code's `/goal` becomes a Stop hook, whose command is those
//! words. They may read like any command, so they are known by the row that set the goal.

use serde_json::Value;

use crate::dialects::RowMemory;
use crate::text::digest;

/// What is sent in place of the words.
const COMMAND: &str = "/goal";
const GOALS_REMEMBERED: usize = 16;
/// A long goal is known by its start, since a row may have cut it.
const TELLING_BYTES: usize = 48;

pub fn learn(goals: &mut RowMemory, row: &Value) {
    let attachment = &row["attachment"];
    let goal = attachment["condition"].as_str().filter(|_| attachment["type"] == "goal_status");
    if let Some(goal) = goal.filter(|goal| !knows(goals, goal)) {
        goals.0.push_back(digest_of(goal));
        goals.0.drain(..goals.0.len().saturating_sub(GOALS_REMEMBERED));
    }
}

/// The row with every goal taken out. `None` if it needs no change.
pub fn hidden_in(goals: &RowMemory, row: &Value) -> Option<Value> {
    let tells_of_hooks = ["attachment", "hookInfos"].iter().any(|key| row.get(key).is_some());
    if goals.is_empty() || !tells_of_hooks {
        return None;
    }
    let mut row = row.clone();
    hide(goals, &mut row);
    Some(row)
}

fn hide(goals: &RowMemory, value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| hide(goals, item)),
        Value::Object(fields) => {
            if fields.get("command").and_then(Value::as_str).is_some_and(|text| knows(goals, text))
            {
                fields["command"] = COMMAND.into();
            }
            fields.values_mut().for_each(|field| hide(goals, field));
        }
        // A hook that blocks is quoted as `[command]: reason`.
        Value::String(text) => {
            let quoted = text.strip_prefix('[').and_then(|rest| rest.split_once("]: "));
            if let Some((_, reason)) = quoted.filter(|(command, _)| knows(goals, command)) {
                *text = format!("[{COMMAND}]: {reason}");
            }
        }
        _ => {}
    }
}

fn knows(goals: &RowMemory, text: &str) -> bool {
    goals.0.contains(&digest_of(text))
}

fn digest_of(goal: &str) -> u64 {
    let goal = goal.trim().as_bytes();
    digest(&goal[..goal.len().min(TELLING_BYTES)])
}
