//! What needs attention, worked out in this one place. Overview, the API and `/metrics` read it.
//!
//! An empty list means that every check ran and found nothing: a check that fails is a concern
//! of its own.

mod api;
mod concern;
mod metrics;
mod of_agents;
mod of_collector;
mod of_inventory;

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use hooktrail_detection::RuleSet;
use tokio::sync::watch;

pub use api::routes;
pub use concern::{Concern, Gravity, Kind};
pub use metrics::Gauges;
pub use of_agents::WAITING;

use crate::alerts::Channel;
use crate::base::clock::DAY_US;
use crate::export::Export;
use crate::identity::Scope;
use crate::log::Writer;
use crate::retention::Retention;
use crate::store::{Db, Store};
use crate::worker::Workers;

/// What cannot be mended afterwards, such as a guard's failure, is listed for this long.
const RECENT_DAYS: i64 = 7;
const RECENT_US: i64 = RECENT_DAYS * DAY_US;
/// For each check. A scrape must not wait for a database that is struggling.
const TIME_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
enum Check {
    Findings,
    Guards,
    ConfiguredHooks,
    Devices,
    Coverage,
    Waits,
    Followers,
    NotAnalysed,
    Writing,
    Jobs,
    Verification,
    Retention,
    Exports,
    Channels,
    Reload,
    Rules,
}

impl Check {
    /// These bear on what a member's own pages say.
    const FOR_MEMBERS: &[Self] = &[
        Self::Findings,
        Self::Guards,
        Self::ConfiguredHooks,
        Self::Devices,
        Self::Waits,
        Self::Followers,
        Self::NotAnalysed,
    ];
    const FOR_AUDITORS: &[Self] = &[
        Self::Coverage,
        Self::Writing,
        Self::Jobs,
        Self::Verification,
        Self::Retention,
        Self::Exports,
        Self::Channels,
        Self::Reload,
        Self::Rules,
    ];

    fn subject(self) -> &'static str {
        match self {
            Self::Findings => "findings",
            Self::Guards => "guards",
            Self::ConfiguredHooks => "required and broken hooks",
            Self::Devices => "devices",
            Self::Coverage => "coverage",
            Self::Waits => "waiting sessions",
            Self::Followers => "the analysis of records",
            Self::NotAnalysed => "records that were set aside",
            Self::Writing => "whether records can be stored",
            Self::Jobs => "background work",
            Self::Retention => "retention",
            Self::Verification => "the log's verification",
            Self::Exports => "exports",
            Self::Channels => "alert channels",
            Self::Reload => "the latest reload",
            Self::Rules => "the work of the rules",
        }
    }

    async fn run(self, health: &Health, db: &mut Db, scope: Scope) -> sqlx::Result<Vec<Concern>> {
        let in_force = || health.in_force.borrow().clone();
        match self {
            Self::Findings => of_agents::findings(db, scope).await,
            Self::Guards => of_agents::guards(db, scope).await,
            Self::ConfiguredHooks => of_inventory::hooks(db, scope).await,
            Self::Devices => of_agents::devices(db, scope).await,
            Self::Coverage => of_agents::coverage(db).await,
            Self::Waits => of_agents::waits(db, scope).await,
            Self::Followers => of_collector::followers(db).await,
            Self::NotAnalysed => of_agents::not_analysed(db, scope).await,
            Self::Writing => Ok(of_collector::writing(&health.log).await),
            Self::Jobs => Ok(of_collector::jobs(&health.workers)),
            Self::Retention => of_collector::retention(db, &health.retention).await,
            Self::Verification => of_collector::verification(db).await,
            Self::Exports => of_collector::exports(db, &in_force().exports).await,
            Self::Channels => of_collector::channels(db, &in_force().channels).await,
            Self::Reload => Ok(of_collector::reload(in_force().refusal)),
            Self::Rules => of_collector::rules(db, &in_force().rules).await,
        }
    }
}

/// What the checks read.
pub struct Health {
    pub store: Store,
    pub log: Writer,
    pub workers: Workers,
    pub retention: Retention,
    pub in_force: watch::Sender<InForce>,
}

/// The settings that a reload replaces.
#[derive(Clone)]
pub struct InForce {
    pub rules: Arc<RuleSet>,
    pub exports: Vec<Export>,
    pub channels: Vec<Channel>,
    /// Why the latest reload has left them as they were.
    pub refusal: Option<String>,
}

impl Health {
    /// The gravest first.
    pub async fn concerns(&self, scope: Scope) -> Vec<Concern> {
        let further = if scope == Scope::Everyone { Check::FOR_AUDITORS } else { &[] };

        let mut concerns = Vec::new();
        for check in Check::FOR_MEMBERS.iter().chain(further) {
            // Each has a snapshot of its own, since one failed statement spoils a Postgres transaction.
            let found = async {
                let mut db = self.store.snapshot(Some(TIME_LIMIT)).await?;
                check.run(self, &mut db, scope).await
            };
            match found.await {
                Ok(found) => concerns.extend(found.into_iter().filter(|concern| concern.count > 0)),
                Err(error) => {
                    tracing::error!(%error, "cannot check {}", check.subject());
                    concerns.push(Concern::unchecked(check.subject()));
                }
            }
        }

        concerns.sort_by_key(|concern| (Reverse(concern.severity), concern.kind));
        concerns
    }
}
