//! The next range of the log for one export, with everything that goes out for it.
//!
//! It is read from one snapshot, so retention cannot take anything between the look for gaps and
//! the reading.

mod calls;
mod findings;
mod records;
mod sightings;

use std::time::Instant;

use super::entry::{Body, Entry};
use super::gaps::Gap;
use super::settings::{Destination, Export, Part};
use super::turns::Turns;
use crate::base::clock;
use crate::query::filter::Target;
use crate::query::{self, Item, RecordItem, SearchError};
use crate::store::{Db, Sql};
use crate::worker::LogRange;
use crate::{log, sql};
use calls::Calls;
pub(super) use sightings::Sightings;

pub(super) const MAX_RECORDS: i64 = 1_000;

pub(super) struct Window {
    /// It holds the records after `start`, up to `end`.
    pub start: i64,
    pub end: i64,
    pub entries: Vec<Entry>,
    pub calls: Calls,
    pub gaps: Vec<Gap>,
    pub turns: Turns,
}

pub(super) enum Next {
    Nothing,
    /// Its texts are more than a page. Ask for fewer records.
    TooLarge,
    Window(Box<Window>),
}

/// What the parts of a window are read with.
struct Reader<'a> {
    db: &'a mut Db,
    export: &'a Export,
    start: i64,
    end: i64,
}

impl Window {
    /// The last of these records that has waited out the export's delay, and whose findings are made.
    pub async fn due(
        db: &mut Db,
        export: &Export,
        viewed: LogRange,
        sightings: &mut Sightings,
    ) -> sqlx::Result<i64> {
        let too_new = log::first_received_since(clock::now_us() - export.delay.as_us());
        let old_enough = db.value::<i64>(sql!("SELECT ?", too_new)).await? - 1;
        let seen_long_enough = sightings.note(viewed.end, export.delay.0, Instant::now());
        let mut due = old_enough.max(seen_long_enough);

        if export.includes(Part::Findings) {
            due = due.min(log::cursor::FINDINGS.read(db).await?.unwrap_or(0));
        }
        Ok(due.clamp(viewed.start, viewed.end))
    }

    /// It holds at most `size` of the records that are due.
    pub async fn next(
        db: &mut Db,
        export: &Export,
        LogRange { start, end: due }: LogRange,
        created_after: i64,
        size: i64,
    ) -> Result<Next, SearchError> {
        let full = sql!(
            "SELECT id FROM records WHERE id > ? ORDER BY id LIMIT 1 OFFSET ?",
            start,
            size - 1
        );
        let end = db.optional(full).await?.map_or(due, |(id,): (i64,)| id.min(due));

        let mut reader = Reader { db, export, start, end };
        let calls = Calls::read(&mut reader, size).await?;
        if end == start && calls.resolved.is_empty() {
            return Ok(Next::Nothing);
        }
        let Some(mut entries) = records::entries(&mut reader).await? else {
            return Ok(Next::TooLarge);
        };
        let Some(resolved) = calls.entries(&mut reader).await? else { return Ok(Next::TooLarge) };
        let Some(findings) = findings::entries(&mut reader, size).await? else {
            return Ok(Next::TooLarge);
        };
        let gaps = records::gaps(&mut reader, created_after).await?;
        entries.extend(resolved);
        entries.extend(findings);
        entries.extend(gaps.iter().map(|gap| Entry::new(Body::Gap(gap.clone()), None)));
        if !export.content {
            entries.iter_mut().for_each(|entry| entry.cut_texts(0));
        }
        let turns = match export.destination {
            Destination::Otlp { traces: true, .. } => {
                let sessions = reader.condition(Target::Sessions)?;
                Turns::read(db, start + 1..=end, &entries, sessions).await?
            }
            _ => Turns::default(),
        };
        Ok(Next::Window(Box::new(Self { start, end, entries, calls, gaps, turns })))
    }

    /// Any working receiver takes a checkpoint, and one that goes out twice does no harm.
    pub async fn lead_with_checkpoint(&mut self, db: &mut Db) -> sqlx::Result<()> {
        let latest = sql!("SELECT MAX(record_id) FROM signed_entries WHERE action = 'checkpoint'");
        let ids = Vec::from_iter(db.value::<Option<i64>>(latest).await?);
        for checkpoint in RecordItem::load(db, &ids).await? {
            let checkpoint = Entry::new(Body::Record(checkpoint), None);
            self.entries.retain(|entry| entry.uid != checkpoint.uid);
            self.entries.insert(0, checkpoint);
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// For `records r`.
    fn in_window(&self) -> Sql {
        sql!("r.id > ? AND r.id <= ?", self.start, self.end)
    }

    fn condition(&self, target: Target) -> Result<Sql, SearchError> {
        Ok(self.export.filter.condition(target, clock::now_us())?)
    }

    /// The items that meet the condition, unless they are more than a page.
    async fn load<T: Item>(&mut self, condition: Sql) -> sqlx::Result<Option<Vec<T>>> {
        let (id, tables) = (T::TARGET.id_column(), T::TARGET.tables());
        let query = sql!("SELECT ? FROM ? WHERE ? ORDER BY 1", id, tables, condition);
        let ids: Vec<i64> = self.db.all(query).await?.into_iter().map(|(id,)| id).collect();
        let (items, taken) = query::load_some(self.db, &ids).await?;
        Ok((taken == ids.len()).then_some(items))
    }
}
