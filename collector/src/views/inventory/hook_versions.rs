//! Whatever could change how a hook runs starts a version, so that old runs prove nothing of it.

use std::collections::HashMap;

use hooktrail_core::wire::Flaw;

use super::report::Report;
use crate::store::{Db, Insert, Sql};
use crate::{row, sql};

#[derive(sqlx::FromRow)]
struct KnownHook {
    id: i64,
    item_key: String,
    digest: String,
    matcher: String,
    is_timed: bool,
    reported_flaw: Option<String>,
}

/// `changed` has the keys of the items that are not as they were.
pub(super) async fn save(
    db: &mut Db,
    report: &Report,
    source_id: i64,
    changed: &[String],
) -> sqlx::Result<()> {
    let in_use = "SELECT * FROM hook_versions WHERE source_id = ? AND until_us IS NULL";
    let known = db.all::<KnownHook>(sql!(in_use, source_id)).await?.into_iter();
    let mut known: HashMap<_, _> = known.map(|hook| (hook.item_key.clone(), hook)).collect();

    let (mut versions, mut ended) = (new_versions(), Vec::new());
    for item in report.items.values() {
        let Some(hook) = &item.hook else { continue };
        let flaw = hook.flaw.map(|flaw| flaw.as_str());
        if let Some(known) = known.remove(&item.key) {
            // A decision clears the doubt about one command, and not about the next.
            let is_in_new_doubt =
                hook.flaw == Some(Flaw::AlteredCommand) && changed.contains(&item.key);
            if !is_in_new_doubt
                && (&known.digest, &known.matcher) == (&item.digest, &hook.matcher)
                && (known.is_timed, known.reported_flaw.as_deref()) == (hook.is_timed, flaw)
            {
                continue;
            }
            ended.push(known.id);
        }

        versions.push(row![
            report.device_id,
            source_id,
            &item.key,
            &report.agent,
            report.project.as_ref(),
            &item.name,
            &hook.event,
            &hook.matcher,
            &item.digest,
            hook.is_guard,
            hook.is_timed,
            flaw,
            flaw,
            report.since_us,
        ]);
    }

    ended.extend(known.values().filter(|_| report.state.is_complete()).map(|hook| hook.id));
    if !ended.is_empty() {
        let end = "UPDATE hook_versions SET until_us = ?, ended_by = ? WHERE id ?";
        db.run(sql!(end, report.since_us, report.record_id, Sql::in_ints(ended))).await?;
    }
    versions.run(db).await
}

fn new_versions() -> Insert {
    Insert::into(
        "hook_versions (device_id, source_id, item_key, agent, project, name, event, matcher, digest,
                        is_guard, is_timed, reported_flaw, flaw, since_us)",
    )
}
