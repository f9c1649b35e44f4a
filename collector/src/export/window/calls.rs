//! The resolved tool calls and hook runs of a window.
//!
//! A call goes out with its runs in the window that holds its latest record, or if it is pending
//! then, once it no longer is. Later evidence sends it again, under a higher revision.

use std::collections::{BTreeSet, HashMap};

use super::Reader;
use crate::export::entry::{Body, Entry};
use crate::export::settings::Part;
use crate::query::{CallItem, Item, Origin, RunItem, SearchError};
use crate::sql;
use crate::store::Sql;
use crate::views::GroupKey;

#[derive(Default)]
pub(in crate::export) struct Calls {
    pub pending: Vec<GroupKey>,
    /// Those that this export need not watch any longer.
    pub resolved: Vec<GroupKey>,
    /// Those that go out now, each with its latest record.
    revisions: HashMap<GroupKey, i64>,
}

const IS_PENDING: &str = "EXISTS (SELECT 1 FROM tool_calls c
    WHERE c.session_id = wanted.a AND c.subject = wanted.b AND c.outcome = 'pending')";

impl Calls {
    pub(super) async fn read(reader: &mut Reader<'_>, size: i64) -> sqlx::Result<Self> {
        let touched = sql!(
            "SELECT session_id, subject FROM records r WHERE ? AND subject IS NOT NULL
             UNION SELECT session_id, subject FROM links WHERE record_id > ? AND record_id <= ?",
            reader.in_window(),
            reader.start,
            reader.end,
        );
        let awaited = sql!(
            "SELECT a, b FROM (SELECT session_id AS a, subject AS b FROM export_pending
                               WHERE export = ?) AS wanted WHERE NOT ? LIMIT ?",
            &reader.export.name,
            sql!(IS_PENDING),
            size,
        );
        let mut keys: BTreeSet<GroupKey> = reader.db.all(touched).await?.into_iter().collect();
        keys.extend(reader.db.all::<GroupKey>(awaited).await?);
        let mut calls = Self::default();
        if keys.is_empty() {
            return Ok(calls);
        }
        // Adding 0 keeps Postgres from walking the whole log backwards for a maximum.
        let query = sql!(
            "SELECT a, b, ?,
               (SELECT MAX(id + 0) FROM records WHERE session_id = a AND subject = b),
               (SELECT MAX(record_id + 0) FROM links WHERE session_id = a AND subject = b) FROM ?",
            sql!(IS_PENDING),
            Sql::pairs(keys),
        );
        for row in reader.db.all(query).await? {
            let (session_id, subject, pending, named, linked): (_, _, _, Option<i64>, _) = row;
            let key = (session_id, subject);
            if pending {
                calls.pending.push(key);
                continue;
            }
            calls.resolved.push(key);
            let latest = named.max(linked).filter(|latest| *latest <= reader.end);
            calls.revisions.extend(latest.map(|latest| (key, latest)));
        }
        Ok(calls)
    }

    pub(super) async fn entries(
        &self,
        reader: &mut Reader<'_>,
    ) -> Result<Option<Vec<Entry>>, SearchError> {
        let calls = self.load::<CallItem>(reader, Part::ToolCalls, "tool_calls").await?;
        let runs = self.load::<RunItem>(reader, Part::HookRuns, "hook_runs").await?;
        let Some((calls, runs)) = calls.zip(runs) else { return Ok(None) };
        let revision =
            |origin: &Origin, subject| self.revisions.get(&(origin.session_row?, subject)).copied();
        let calls = calls.into_iter().map(|it| (revision(&it.origin, it.subject), Body::Call(it)));
        let runs = runs.into_iter().map(|it| (revision(&it.origin, it.subject), Body::Run(it)));
        Ok(Some(calls.chain(runs).map(|(revision, body)| Entry::new(body, revision)).collect()))
    }

    async fn load<T: Item>(
        &self,
        reader: &mut Reader<'_>,
        part: Part,
        table: &'static str,
    ) -> Result<Option<Vec<T>>, SearchError> {
        if self.revisions.is_empty() || !reader.export.includes(part) {
            return Ok(Some(Vec::new()));
        }
        let wanted = sql!(
            "? IN (SELECT v.id FROM ? CROSS JOIN ? v WHERE v.session_id = a AND v.subject = b) AND ?",
            T::TARGET.id_column(),
            Sql::pairs(self.revisions.keys().copied()),
            sql!(table),
            reader.condition(T::TARGET)?,
        );
        Ok(reader.load(wanted).await?)
    }
}
