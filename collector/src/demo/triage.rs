//! Some of the demo's problems have been worked on, so that its pages show each step.

use std::time::Duration;

use crate::findings::problems::{self, Action, Order};
use crate::identity::{Caller, Role};
use crate::log::{Head, cursor};
use crate::sql;
use crate::store::Store;

const POLL: Duration = Duration::from_millis(100);

/// One for each of the oldest problems.
const STEPS: [(Action, &str); 4] = [
    (Action::ResolveFalse, "I read the session. This is what the task asked for."),
    (Action::Assign, "I have asked whether this was meant."),
    (Action::ResolveTrue, "It was a mistake, and nothing came of it."),
    (Action::Acknowledge, "I am looking through the other sessions of that day."),
];

/// Waits for the findings of all that the log holds, and acts as the demo's analyst.
pub(super) async fn work_on_problems(store: &Store) -> anyhow::Result<()> {
    let end = Head::read(&mut store.read().await?).await?.last_record;
    while cursor::FINDINGS.read(&mut store.read().await?).await? < Some(end) {
        tokio::time::sleep(POLL).await;
    }

    let mut db = store.read().await?;
    let analyst =
        "SELECT id AS token_id, role, name, device_id, person_id FROM tokens WHERE role = ?";
    let analyst: Caller = db.one(sql!(analyst, Role::Analyst.as_str())).await?;
    let oldest = sql!("SELECT id FROM problems ORDER BY id LIMIT ?", STEPS.len() as i64);
    let oldest: Vec<i64> = db.column(oldest).await?;
    drop(db);

    for (id, (action, comment)) in oldest.into_iter().zip(STEPS) {
        let (assignee, comment) = (Some(analyst.name.clone()), Some(comment.to_owned()));
        problems::triage(store, &analyst, Order { ids: vec![id], action, assignee, comment })
            .await?;
    }
    Ok(())
}
