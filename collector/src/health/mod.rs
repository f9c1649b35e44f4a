//! What needs attention, worked out in this one place. Overview, the API and `/metrics` read it.
//!
//! An empty list means that every check ran and found nothing: a check that fails is a concern
//! of its own.

mod api;
mod concern;
mod metrics;
mod of_agents;
mod of_collector;

use std::cmp::Reverse;
use std::time::Duration;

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
    Devices,
    Waits,
    Followers,
    NotAnalysed,
    Writing,
    Jobs,
    Verification,
    Retention,
    Exports,
    Channels,
}

impl Check {
    /// These bear on what a member's own pages say.
    const FOR_MEMBERS: &[Self] = &[
        Self::Findings,
        Self::Guards,
        Self::Devices,
        Self::Waits,
        Self::Followers,
        Self::NotAnalysed,
    ];
    const FOR_AUDITORS: &[Self] = &[
        Self::Writing,
        Self::Jobs,
        Self::Verification,
        Self::Retention,
        Self::Exports,
        Self::Channels,
    ];

    fn subject(self) -> &'static str {
        match self {
            Self::Findings => "findings",
            Self::Guards => "guards",
            Self::Devices => "devices",
            Self::Waits => "waiting sessions",
            Self::Followers => "the analysis of records",
            Self::NotAnalysed => "records that were set aside",
            Self::Writing => "whether records can be stored",
            Self::Jobs => "background work",
            Self::Retention => "retention",
            Self::Verification => "the log's verification",
            Self::Exports => "exports",
            Self::Channels => "alert channels",
        }
    }

    async fn run(self, health: &Health, db: &mut Db, scope: Scope) -> sqlx::Result<Vec<Concern>> {
        match self {
            Self::Findings => of_agents::findings(db, scope).await,
            Self::Guards => of_agents::guards(db, scope).await,
            Self::Devices => of_agents::devices(db, scope).await,
            Self::Waits => of_agents::waits(db, scope).await,
            Self::Followers => of_collector::followers(db).await,
            Self::NotAnalysed => of_agents::not_analysed(db, scope).await,
            Self::Writing => Ok(of_collector::writing(&health.log).await),
            Self::Jobs => Ok(of_collector::jobs(&health.workers)),
            Self::Retention => of_collector::retention(db, &health.retention).await,
            Self::Verification => of_collector::verification(db).await,
            Self::Exports => of_collector::exports(db, &health.exports).await,
            Self::Channels => of_collector::channels(db, &health.channels).await,
        }
    }
}

/// What the checks read.
pub struct Health {
    pub store: Store,
    pub log: Writer,
    pub workers: Workers,
    pub retention: Retention,
    pub exports: Vec<Export>,
    pub channels: Vec<Channel>,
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
