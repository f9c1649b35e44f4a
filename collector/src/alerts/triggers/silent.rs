//! Devices that have gone quiet, whose hooks are off, or whose records are missing. These are
//! states, so each alerts when it begins, and again only after it has ended.

use hooktrail_core::wire::AgentStatus;

use super::{Hit, Occurrence};
use crate::alerts::Rule;
use crate::base::clock;
use crate::base::ids::DeviceId;
use crate::log::cursor;
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::device_health;

/// A call that a transcript tells of, and no hook event.
pub(super) const UNHOOKED_CALL: &str = "(c.evidence & 3) = 2";
/// A few tools fire no hooks, so one such call says nothing.
const UNHOOKED_CALLS: i64 = 5;

/// Whether the session of the row `x` has gone on working since its last hook event.
pub(super) fn hooks_have_stopped() -> Sql {
    sql!(
        "(SELECT COUNT(*) FROM tool_calls c WHERE c.session_id = x.session_id AND ? AND c.time_us + 0 >
           (SELECT MAX(time_us) FROM records WHERE session_id = x.session_id AND kind = 'event')) >= ?",
        sql!(UNHOOKED_CALL),
        UNHOOKED_CALLS,
    )
}

#[derive(sqlx::FromRow)]
struct Device {
    id: DeviceId,
    agents: String,
    last_seen_us: i64,
    short_lived: bool,
    missing: i64,
    dropped: i64,
}

/// What began before `since_us` is left out.
pub(in crate::alerts) async fn troubles(
    db: &mut Db,
    rule: &Rule,
    since_us: i64,
) -> sqlx::Result<Vec<Hit>> {
    let now_us = clock::now_us();
    let oldest_unviewed = sql!(
        "SELECT received_us FROM batches
         WHERE first_record > (SELECT position FROM cursors WHERE follower = ?)
         ORDER BY first_record LIMIT 1",
        cursor::VIEWS.0,
    );
    let viewed_us = db.optional(oldest_unviewed).await?.map_or(now_us, |(time_us,)| time_us);
    let query = sql!(
        "SELECT d.id, d.agents, d.last_seen_us, d.short_lived, d.missing, d.dropped FROM ? WHERE ?",
        device_health::devices(now_us),
        sql!(device_health::IN_SERVICE),
    );
    let devices: Vec<Device> = db.all(query).await?;
    Ok(devices.iter().flat_map(|it| it.troubles(rule.quiet_us(), since_us, viewed_us)).collect())
}

/// Whether a trouble that a sweep no longer sees is over. Lost records stay lost.
pub(in crate::alerts) fn can_end(hit_key: &str) -> bool {
    !hit_key.starts_with("records-")
}

impl Device {
    /// `viewed_us` is how far the totals reach.
    fn troubles(&self, quiet_us: i64, since_us: i64, viewed_us: i64) -> Vec<Hit> {
        let seen_us = self.last_seen_us;
        let mut hits = Vec::new();
        let mut add = |cause: &str, name: Option<String>, amount: Option<i64>, time_us| {
            let instance = match (&name, cause) {
                (Some(agent), _) => agent.clone(),
                (None, "quiet") => seen_us.to_string(),
                (None, _) => amount.unwrap_or(0).to_string(),
            };
            let hit_key = format!("{cause}:{}:{instance}", self.id);
            let (device_id, cause) = (Some(self.id), cause.to_owned());
            let occurrence =
                Occurrence { time_us, device_id, cause, name, amount, ..Occurrence::default() };
            hits.push(Hit { hit_key, item: None, occurrence });
        };
        if !self.short_lived && (since_us..viewed_us).contains(&(seen_us + quiet_us)) {
            add("quiet", None, Some(quiet_us), seen_us + quiet_us);
        }
        if seen_us < since_us {
            return hits;
        }
        for status in serde_json::from_str::<Vec<AgentStatus>>(&self.agents).unwrap_or_default() {
            let hooks = if status.hooks == "uninstalled" { "missing" } else { &status.hooks };
            if ["untrusted", "disabled", "missing"].contains(&hooks) {
                add(&format!("hooks-{hooks}"), Some(status.agent), None, seen_us);
            }
        }
        for (cause, records) in
            [("records-missing", self.missing), ("records-dropped", self.dropped)]
        {
            if records > 0 {
                add(cause, None, Some(records), seen_us);
            }
        }
        hits
    }
}
