//! A window's findings, and their changes of state.

use super::Reader;
use crate::export::entry::{Body, Entry, Finding};
use crate::export::settings::Part;
use crate::findings::FindingChange;
use crate::query::SearchError;
use crate::query::filter::Target;
use crate::worker::LogRange;

/// A window of one record may hold more, since it cannot be made smaller.
const MAX_CHANGES: i64 = 2_000;

/// Missing if they are too many for a window of `size` records.
pub(super) async fn entries(
    reader: &mut Reader<'_>,
    size: i64,
) -> Result<Option<Vec<Entry>>, SearchError> {
    if !reader.export.includes(Part::Findings) {
        return Ok(Some(Vec::new()));
    }

    let range = LogRange { start: reader.start, end: reader.end };
    let too_many = if size == 1 { i64::MAX } else { MAX_CHANGES + 1 };
    let wanted = reader.condition(Target::Records)?;
    let changes = FindingChange::within(reader.db, range, wanted, too_many).await?;
    if changes.len() as i64 == too_many {
        return Ok(None);
    }

    let entry = |change: FindingChange| {
        let revision = change.number;
        Entry::new(Body::Finding(Box::new(Finding::new(change))), Some(revision))
    };
    Ok(Some(changes.into_iter().map(entry).collect()))
}
