//! The rules with which a device's agents are told to ask. No allow rule overrides one.

use std::collections::{BTreeSet, HashMap};

use hooktrail_core::wire::ItemKind;
use hooktrail_permissions::{Call, Effect, Rules, Verdict};

use super::history::Prompt;
use crate::sql;
use crate::store::{Db, Sql};

/// As Claude Code and Codex name that decision.
const ASKING: [&str; 2] = ["ask", "prompt"];
const MAX_RULES: i64 = 20_000;
const MAX_RULES_OF_A_DEVICE: usize = 100;

/// As the inventory has them now, by device.
pub struct AskRules(HashMap<i64, Vec<AskRule>>);

struct AskRule {
    rules: Rules,
    /// The name of the folder whose settings have it. Missing if it holds everywhere.
    project: Option<String>,
}

#[derive(sqlx::FromRow)]
struct Row {
    device_id: i64,
    name: String,
    project: Option<String>,
}

impl AskRules {
    pub async fn behind(db: &mut Db, prompts: &[Prompt]) -> sqlx::Result<Self> {
        let devices = BTreeSet::from_iter(prompts.iter().filter_map(|prompt| prompt.device_id));
        let query = sql!(
            "SELECT f.device_id, i.name, i.project FROM inventory_sources f CROSS JOIN inventory_items i
             WHERE f.device_id ? AND i.source_id = f.id AND ? = ? AND i.detail ? LIMIT ?",
            Sql::in_ints(devices),
            sql!(crate::unindexed!(text "i.kind")),
            ItemKind::PermissionRule.as_str(),
            Sql::in_texts(ASKING),
            MAX_RULES,
        );

        let mut by_device: HashMap<i64, Vec<AskRule>> = HashMap::new();
        for Row { device_id, name, project } in db.all::<Row>(query).await? {
            // An ask rule matches what a deny rule would.
            let Ok(rules) = Rules::parse(&name, Effect::Deny) else { continue };

            let of_device = by_device.entry(device_id).or_default();
            if of_device.len() < MAX_RULES_OF_A_DEVICE {
                of_device.push(AskRule { rules, project });
            }
        }
        Ok(Self(by_device))
    }

    pub fn explain(&self, prompt: &Prompt, call: &Call) -> bool {
        let of_device = prompt.device_id.and_then(|id| self.0.get(&id));
        of_device.into_iter().flatten().any(|rule| {
            (rule.project.is_none() || rule.project == prompt.project)
                && rule.rules.decide(call) == Verdict::Yes
        })
    }
}
