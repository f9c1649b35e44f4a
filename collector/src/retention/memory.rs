//! The database remembers which sections its collectors' config had.
//!
//! A forgotten flag or an empty file would otherwise apply the default lifetimes, widen what
//! machines send, and drop the alerts' timers. Only names are kept, never a value.

use std::collections::BTreeSet;
use std::fmt;

use hooktrail_core::words;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Setup;
use super::{Policy, traces};
use crate::log::{self, Audit, AuditAction};
use crate::store::{Db, Store, settings};

const SETTING: &str = "config_sections";

words! {
    /// The sections that a collector must not lose by accident.
    pub enum Section {
        Capture = "capture",
        Retention = "retention",
        Storage = "storage",
        Findings = "findings",
        Alert = "alert",
        Channel = "channel",
        Export = "export",
    }
}

/// This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// Missing all of these at once is a mistake.
    pub(super) present: BTreeSet<Section>,
    /// Missing any of these is, since its defaults would remove or capture more.
    pub(super) protective: BTreeSet<Section>,
}

/// Sections that the database remembers and a config lacks.
#[derive(Debug, thiserror::Error)]
pub struct Missing(pub Vec<Section>);

impl Memory {
    pub fn of(setup: &Setup) -> Self {
        let policy = Policy::of(setup);

        let mut memory = Self { present: setup.sections.clone(), protective: BTreeSet::new() };
        memory.protect_if(Section::Capture, setup.limits_capture);
        memory.protect_lifetimes(&policy);
        memory
    }

    pub(super) fn protect_lifetimes(&mut self, policy: &Policy) {
        self.protect_if(Section::Retention, policy.rules_outlast_defaults());
        self.protect_if(Section::Storage, policy.audit_outlasts_default());
    }

    pub(super) fn protect_if(&mut self, section: Section, protects: bool) {
        if protects {
            self.present.insert(section);
            self.protective.insert(section);
        }
    }

    pub async fn load(db: &mut Db) -> sqlx::Result<Self> {
        match settings::get(db, SETTING).await? {
            Some(saved) => {
                serde_json::from_str(&saved).map_err(|error| sqlx::Error::Decode(error.into()))
            }
            None => traces::read(db).await,
        }
    }

    async fn save(&self, mut db: Db) -> sqlx::Result<()> {
        settings::set(&mut db, SETTING, &json!(self).to_string()).await?;
        db.commit().await
    }

    /// Whether `config` may be used to remove records.
    pub fn check_lifetimes(&self, setup: &Setup) -> Result<(), Missing> {
        self.check(setup, &[Section::Retention, Section::Storage])
    }

    pub fn check(&self, setup: &Setup, among: &[Section]) -> Result<(), Missing> {
        let needed = if setup.sections.is_empty() { &self.present } else { &self.protective };
        let missing = needed.difference(&setup.sections).filter(|section| among.contains(section));

        let missing: Vec<Section> = missing.copied().collect();
        if missing.is_empty() { Ok(()) } else { Err(Missing(missing)) }
    }
}

/// For a collector that starts: refuses a config that has gone missing, and remembers any other.
pub async fn admit(setup: &Setup, store: &Store) -> anyhow::Result<()> {
    let mut db = log::begin_change(store).await?;
    Memory::load(&mut db).await?.check(setup, Section::ALL)?;
    Ok(Memory::of(setup).save(db).await?)
}

/// For a command that applies the rules. What they keep for longer is remembered, so that a
/// collector without them does not remove it.
pub async fn admit_lifetimes(setup: &Setup, store: &Store) -> anyhow::Result<()> {
    let mut db = log::begin_change(store).await?;
    let mut memory = Memory::load(&mut db).await?;
    memory.check_lifetimes(setup)?;

    memory.protect_lifetimes(&Policy::of(setup));
    Ok(memory.save(db).await?)
}

/// Remembers this config whatever it lacks. Returns the sections that go back to their defaults.
pub async fn accept(setup: &Setup, store: &Store, actor: &str) -> sqlx::Result<Vec<Section>> {
    let mut db = log::begin_change(store).await?;
    let before = Memory::load(&mut db).await?;
    let dropped: Vec<Section> = before.present.difference(&setup.sections).copied().collect();

    let details = json!({"dropped": dropped});
    Audit { action: AuditAction::ConfigAccepted, actor, details }.append(&mut db).await?;
    Memory::of(setup).save(db).await?;
    Ok(dropped)
}

impl Section {
    /// Such as `[capture], [[retention]]`.
    pub fn list(sections: &[Self]) -> String {
        let heading = |section: &Self| match section {
            Self::Capture | Self::Storage | Self::Findings => format!("[{section}]"),
            _ => format!("[[{section}]]"),
        };
        sections.iter().map(heading).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "this database was used with a config that has {}, and these settings lack that; \
             give the collector's --config. To go back to the defaults on purpose, run \
             `hooktrail config accept` with the same flags",
            Section::list(&self.0)
        )
    }
}
