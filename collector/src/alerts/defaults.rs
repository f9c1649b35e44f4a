//! The rules that need no config.

use serde::Deserialize;

use super::Rule;
use crate::log::cursor::DEFAULT_ALERTS_ALONE;
use crate::store::{Db, settings};

#[derive(Deserialize)]
struct File {
    alert: Vec<Rule>,
}

/// `wanted` is the setting `default_alerts`. Without it, only a config with no rule gets them. A
/// rule of the config's takes the place of the default one that has its name.
pub fn add_to(rules: &mut Vec<Rule>, wanted: Option<bool>) {
    if !wanted.unwrap_or(rules.is_empty()) {
        return;
    }

    let file: File = toml_edit::de::from_str(include_str!("defaults.toml"))
        .expect("the default rules are valid, as each test of a bare collector shows");
    for mut default in file.alert {
        if rules.iter().all(|own| own.name.0 != default.name.0) {
            default.is_default = true;
            rules.push(default);
        }
    }
}

/// Notes which rules are in force, and tells whether a config's first ones have come with them.
pub(super) async fn give_way(db: &mut Db, rules: &[Rule]) -> sqlx::Result<bool> {
    if !rules.is_empty() && rules.iter().all(|rule| rule.is_default) {
        settings::set_once(db, DEFAULT_ALERTS_ALONE, "yes").await?;
        return Ok(false);
    }
    settings::remove(db, DEFAULT_ALERTS_ALONE).await
}
