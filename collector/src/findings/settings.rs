//! The section `[findings]`.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::ensure;
use hooktrail_detection::RuleSet;
use serde::Deserialize;

use super::FindingKind;
use crate::base::clock;
use crate::base::values::{one_or_more, under_home};
use crate::query::filter::{Filter, Target};
use crate::sql;
use crate::store::{Db, Sql};

/// Of the errors in rule files that one message lists.
const LISTED_ERRORS: usize = 10;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Folders and files of the team's own Sigma rules.
    #[serde(deserialize_with = "one_or_more")]
    rules: Vec<PathBuf>,
    #[serde(deserialize_with = "one_or_more")]
    pub(super) off: Vec<FindingKind>,
    except: Vec<Exception>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Exception {
    #[serde(deserialize_with = "one_or_more")]
    findings: Vec<FindingKind>,
    filter: Filter,
}

/// The records that exceptions cover, each with a kind that is not to be found there.
pub(super) struct Excepted(HashSet<(i64, FindingKind)>);

impl Settings {
    pub fn rule_paths(&self) -> Vec<PathBuf> {
        self.rules.iter().map(|path| under_home(path)).collect()
    }

    /// The catalogue and all of the team's rules, or an error. A set that lacked some would let
    /// records pass as checked.
    pub fn load_rules(&self) -> anyhow::Result<RuleSet> {
        let loaded = RuleSet::load(&self.rule_paths());

        let mut errors: Vec<String> =
            loaded.errors.iter().take(LISTED_ERRORS).map(ToString::to_string).collect();
        if loaded.errors.len() > LISTED_ERRORS {
            errors.push("and more, which `hooktrail detection check` lists".to_owned());
        }
        ensure!(errors.is_empty(), "{}", errors.join("; "));
        Ok(loaded.rules)
    }

    /// Among the records `r` that meet the condition.
    pub(super) async fn excepted(&self, db: &mut Db, among: Sql) -> anyhow::Result<Excepted> {
        let mut excepted = HashSet::new();
        for Exception { findings, filter } in &self.except {
            let query = sql!(
                "SELECT r.id FROM ? WHERE ? AND ?",
                Target::Records.tables(),
                among.clone(),
                filter.condition(Target::Records, clock::now_us())?,
            );
            for record_id in db.column::<i64>(query).await? {
                excepted.extend(findings.iter().map(|kind| (record_id, *kind)));
            }
        }
        Ok(Excepted(excepted))
    }
}

impl Excepted {
    pub fn covers(&self, record_id: i64, kind: FindingKind) -> bool {
        self.0.contains(&(record_id, kind))
    }
}
