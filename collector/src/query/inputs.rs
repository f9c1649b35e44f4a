//! Loads calls as permission rules see them, and has them examined off the async threads.
//!
//! A call's row holds its command, which settles most questions. Only for the rest is the record
//! with its whole input read.

use std::collections::HashMap;
use std::sync::Arc;

use hooktrail_core::dialects::{Key, ToolKind};
use hooktrail_core::wire::Record;
use hooktrail_permissions::{Agent, Call, Input};

use super::scan::each_content;
use super::{SearchError, TIME_LIMIT, parallel};
use crate::agents::Asked;
use crate::log::content;
use crate::sql;
use crate::store::{Sql, Store};

/// With the next, this bounds one fetch of rows at 8 MB.
const CALLS_AT_ONCE: usize = 512;
const MAX_COMMAND_CHARACTERS: i64 = 4 << 10;

pub trait Examiner: Send + Sync + 'static {
    type Result: Send + 'static;

    /// The call is made of its tool and its command at most. Missing if that is too little.
    fn at_a_glance(&self, _call: impl FnOnce() -> Call) -> Option<Self::Result> {
        None
    }

    fn examine(&self, call: Call) -> Self::Result;
}

#[derive(sqlx::FromRow)]
struct Row {
    id: i64,
    agent: String,
    tool: String,
    /// Missing if it is long, or if it may be in another shell's language.
    summary: Option<String>,
    summary_record: Option<i64>,
}

/// By the call's id, with no regard to scope. Calls of an agent whose rules are not understood are
/// left out.
pub async fn examine<E: Examiner>(
    store: &Store,
    ids: &[i64],
    examiner: &Arc<E>,
) -> Result<HashMap<i64, E::Result>, SearchError> {
    let batches = ids.chunks(CALLS_AT_ONCE);
    let jobs = batches.map(|ids| examine_batch(store.clone(), ids.to_vec(), examiner.clone()));

    let mut results = HashMap::new();
    parallel::each(jobs.collect(), |batch| {
        results.extend(batch);
        Ok(())
    })
    .await?;
    Ok(results)
}

async fn examine_batch<E: Examiner>(
    store: Store,
    ids: Vec<i64>,
    examiner: Arc<E>,
) -> Result<Vec<(i64, E::Result)>, SearchError> {
    let _turn = parallel::buffer_turn().await;
    let query = sql!(
        "SELECT c.id, s.agent, c.tool, c.summary_record,
                CASE WHEN length(c.summary) <= ? AND COALESCE(d.os, '') <> 'windows'
                     THEN c.summary END AS summary
         FROM tool_calls c CROSS JOIN sessions s LEFT JOIN devices d ON d.id = s.device_id
         WHERE c.id ? AND s.id = c.session_id AND c.tool IS NOT NULL",
        MAX_COMMAND_CHARACTERS,
        Sql::in_ints(ids),
    );
    let rows: Vec<Row> = {
        let _turn = parallel::connection_turn().await;
        store.snapshot(Some(TIME_LIMIT)).await?.all(query).await?
    };

    let glancing = examiner.clone();
    let (mut results, open) = parallel::compute(move || glance(rows, &*glancing)).await?;

    let records = Vec::from_iter(open.keys().copied());
    let read = move |record_id, stored: Option<&[u8]>| {
        let (id, agent, tool) = open.get(&record_id)?;
        Some((*id, examiner.examine(whole(*agent, tool, stored))))
    };
    let examined = each_content(&store, &records, Arc::new(read)).await?;
    results.extend(examined);
    Ok(results)
}

/// The calls that need their input, by the id of the record that has it.
type Open = HashMap<i64, (i64, Agent, String)>;

fn glance<E: Examiner>(rows: Vec<Row>, examiner: &E) -> (Vec<(i64, E::Result)>, Open) {
    let (mut results, mut open) = (Vec::new(), Open::new());
    for Row { id, agent, tool, summary, summary_record } in rows {
        let Ok(agent) = agent.parse::<Agent>() else { continue };

        // An input that is no command is summed up as its JSON.
        let is_command =
            |text: &&str| ToolKind::of(&tool) == ToolKind::Shell && !text.starts_with("{\"");
        let input = summary.as_deref().filter(is_command).map_or(Input::Missing, Input::Command);
        match (examiner.at_a_glance(|| Call::new(agent, &tool, input)), summary_record) {
            (Some(result), _) => results.push((id, result)),
            (None, Some(record_id)) => _ = open.insert(record_id, (id, agent, tool)),
            (None, None) => results.push((id, examiner.examine(whole(agent, &tool, None)))),
        }
    }
    (results, open)
}

fn whole(agent: Agent, tool: &str, stored: Option<&[u8]>) -> Call {
    let json = stored.and_then(|stored| Some(content::unpack(stored).ok()?.json));
    let Some(record) = json.and_then(|json| serde_json::from_slice::<Record>(&json).ok()) else {
        return Call::new(agent, tool, Input::Missing);
    };

    let text = |key: Key| key.of(&record.body).as_str().unwrap_or_default();
    let arguments = &Asked::of(tool, &record).input;
    let (folder, transcript) = (text(Key::Folder), text(Key::Transcript));
    Call::new(agent, tool, Input::Whole { arguments, folder, transcript })
}
