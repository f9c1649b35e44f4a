//! Where hooks run that nothing times, so that the totals do not pass for all of them.

use std::cmp::Reverse;

use hooktrail_core::wire::AgentStatus;

use crate::base::clock;
use crate::base::ids::DeviceId;
use crate::identity::Scope;
use crate::sql;
use crate::store::Db;
use crate::views::device_health;

pub const MAX_ROWS: usize = 20;
const MAX_DEVICES_READ: i64 = 20_000;

/// One agent on one device.
pub struct Place {
    pub device_id: DeviceId,
    pub host: String,
    pub agent: String,
    pub hooks: u32,
    pub untimed: u32,
}

#[derive(sqlx::FromRow)]
struct Report {
    id: DeviceId,
    host: String,
    agents: String,
}

/// On the devices that were seen since `from_us`, those with the most such hooks first.
pub async fn places(db: &mut Db, scope: Scope, from_us: i64) -> sqlx::Result<Vec<Place>> {
    let query = sql!(
        "SELECT d.id, d.host, d.agents FROM ?
         WHERE ? AND d.revoked_us IS NULL AND d.checked_in_us >= ?
         ORDER BY d.checked_in_us DESC LIMIT ?",
        device_health::devices(clock::now_us()),
        device_health::within(scope),
        from_us,
        MAX_DEVICES_READ,
    );

    let mut places = Vec::new();
    for report in db.all::<Report>(query).await? {
        let agents: Vec<AgentStatus> = serde_json::from_str(&report.agents).unwrap_or_default();
        let partly_timed =
            agents.into_iter().filter(|agent| agent.wrapped_hooks < agent.user_hooks);
        places.extend(partly_timed.map(|status| Place {
            device_id: report.id,
            host: report.host.clone(),
            hooks: status.user_hooks,
            untimed: status.user_hooks - status.wrapped_hooks,
            agent: status.agent,
        }));
    }

    places.sort_by_key(|place| Reverse(place.untimed));
    Ok(places)
}
