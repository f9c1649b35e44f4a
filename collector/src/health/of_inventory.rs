//! Concerns about the hooks that are configured. Each keeps to a scope.

use super::{Concern, Kind};
use crate::identity::Scope;
use crate::inventory::{self, Standing, Standings};
use crate::store::Db;
use crate::web::{Link, show};

pub(super) async fn hooks(db: &mut Db, scope: Scope) -> sqlx::Result<Vec<Concern>> {
    let standings = Standings::load(db, scope).await?;
    let unmet = Standing::UNMET.map(|state| (state, standings.count(state)));
    let total = unmet.iter().map(|(_, count)| count).sum();
    let told = unmet.iter().filter(|(_, count)| *count > 0);
    let told = Vec::from_iter(told.map(|(state, count)| format!("{} {state}", show::count(count))));

    let required = Concern::new(
        Kind::RequiredHooks,
        total,
        format!("A required hook is not in order in {}", show::counted(total, "place")),
        format!("By agent and device: {}.", told.join(", ")),
    );
    let states = format!("state:{}", Standing::UNMET.map(Standing::as_str).join(","));

    let devices = inventory::count_devices_with_broken_guard(db, scope).await?;
    let broken = Concern::new(
        Kind::BrokenGuards,
        devices,
        format!("A guard cannot work on {}", show::counted(devices, "device")),
        "It is configured, but cannot run or cannot block, so it stops nothing.",
    );

    Ok(vec![
        required.shown_at(Link::to("/guards/required").with("q", states)),
        broken.shown_at("/guards"),
    ])
}
