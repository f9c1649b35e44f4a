//! A window's records, and those that retention got to first.

use super::Reader;
use crate::export::entry::{Body, Entry};
use crate::export::gaps::{Cause, Gap};
use crate::export::settings::Part;
use crate::query::SearchError;
use crate::query::filter::Target;
use crate::sql;
use crate::store::Sql;

/// A checkpoint proves the log to whoever holds it, so no setting keeps one back.
const CHECKPOINT: &str = "(r.kind = 'audit' AND r.event = 'checkpoint')";

pub(super) async fn entries(reader: &mut Reader<'_>) -> Result<Option<Vec<Entry>>, SearchError> {
    let wanted = sql!(
        "? AND (? OR (? AND ?))",
        reader.in_window(),
        sql!(CHECKPOINT),
        included(reader),
        reader.condition(Target::Records)?,
    );
    let events = reader.load(sql!("r.kind = 'event' AND ?", wanted.clone())).await?;
    let Some(events) = events else { return Ok(None) };
    let others = reader.load(sql!("r.kind <> 'event' AND ?", wanted)).await?;
    let Some(others) = others else { return Ok(None) };
    let bodies = events.into_iter().map(Body::Event).chain(others.into_iter().map(Body::Record));
    let mut entries: Vec<Entry> = bodies.map(|body| Entry::new(body, None)).collect();
    entries.sort_by_key(|entry| entry.body.id());
    Ok(Some(entries))
}

fn included(reader: &Reader) -> Sql {
    let includes = |part| reader.export.includes(part);
    sql!(
        "CASE r.kind WHEN 'event' THEN ? WHEN 'audit' THEN ? ELSE ? END",
        includes(Part::Events),
        includes(Part::Audit),
        includes(Part::OtherRecords),
    )
}

/// Positions are gapless, so a missing one was removed. Nothing tells any more whether the filter
/// would have matched it.
pub(super) async fn gaps(
    reader: &mut Reader<'_>,
    created_after: i64,
) -> Result<Vec<Gap>, SearchError> {
    let (start, end) = (reader.start.max(created_after), reader.end);
    if end <= start {
        return Ok(Vec::new());
    }
    let may_match = match reader.export.filter.check_unchanging() {
        Ok(()) => reader.condition(Target::Records)?,
        Err(_) => sql!("TRUE"),
    };
    let sends_calls = [Part::ToolCalls, Part::HookRuns, Part::Findings]
        .iter()
        .any(|part| reader.export.includes(*part));
    let wanted = sql!("(? OR ? AND r.kind <> 'audit')", included(reader), sends_calls);
    let query = sql!(
        "SELECT r.id, ? AND ? AND ? AND NOT EXISTS (SELECT 1 FROM contents WHERE record_id = r.id)
         FROM ? WHERE r.id > ? AND r.id <= ? ORDER BY r.id",
        reader.export.content,
        wanted,
        may_match,
        Target::Records.tables(),
        start,
        end,
    );
    let present: Vec<(i64, bool)> = reader.db.all(query).await?;
    let expired: Vec<i64> = present.iter().filter(|(_, gone)| *gone).map(|(id, _)| *id).collect();
    let expired = expired
        .first()
        .zip(expired.last())
        .and_then(|(first, last)| Gap::new(Cause::Expired, *first, *last, expired.len() as i64));
    let is_missing = |id: &i64| present.binary_search_by_key(id, |(id, _)| *id).is_err();
    let first = (start + 1..=end).find(is_missing).unwrap_or(end);
    let last = (start + 1..=end).rfind(is_missing).unwrap_or(end);
    let removed = Gap::new(Cause::Removed, first, last, end - start - present.len() as i64);
    Ok(removed.into_iter().chain(expired).collect())
}
