//! Findings as exports send them: once as they are made, and again for each change of state.

use std::collections::HashMap;

use serde::Serialize;

use super::list::FindingItem;
use crate::query::{Item, as_time};
use crate::sql;
use crate::store::{Db, Sql};
use crate::triage::State;
use crate::triage::context::Context;
use crate::worker::LogRange;

/// A finding, in the state that one change left it in.
#[derive(Clone, Serialize)]
pub struct FindingChange {
    #[serde(flatten)]
    pub finding: FindingItem,
    /// Of two changes of one finding, the later has the higher.
    #[serde(skip)]
    pub number: i64,
    /// This is the finding as it was made.
    pub new: bool,
    #[serde(rename = "changed", serialize_with = "as_time")]
    pub changed_us: i64,
    pub changed_by: Option<String>,
}

#[derive(sqlx::FromRow)]
struct Row {
    id: i64,
    finding_id: i64,
    time_us: i64,
    is_first: bool,
    #[sqlx(try_from = "String")]
    state: State,
    resolution: Option<String>,
    actor: Option<String>,
}

impl FindingChange {
    /// The first of those that go out with these records, in order, for the findings whose own
    /// record meets the condition. All are stored once the findings' cursor has passed the range.
    pub async fn within(
        db: &mut Db,
        range: LogRange,
        on_record: Sql,
        limit: i64,
    ) -> sqlx::Result<Vec<Self>> {
        let query = sql!(
            "SELECT ch.id, ch.finding_id, ch.time_us, ch.is_first, ch.state, ch.resolution,
                    (SELECT name FROM tokens WHERE id = ch.actor_id) AS actor
             FROM finding_changes ch CROSS JOIN findings x
             WHERE ? AND x.id = ch.finding_id AND ? ORDER BY ch.position, ch.id LIMIT ?",
            range.holds("ch.position"),
            Context::record_meets(on_record),
            limit,
        );
        let rows: Vec<Row> = db.all(query).await?;
        if rows.is_empty() {
            return Ok(Vec::new());
        }

        let ids = Vec::from_iter(rows.iter().map(|row| row.finding_id));
        let findings = FindingItem::load(db, &ids).await?.into_iter();
        let findings: HashMap<i64, FindingItem> = findings.map(|item| (item.id, item)).collect();

        let change = |row: Row| {
            let mut finding = findings.get(&row.finding_id)?.clone();
            (finding.state, finding.resolution) = (row.state, row.resolution);
            Some(Self {
                finding,
                number: row.id,
                new: row.is_first,
                changed_us: row.time_us,
                changed_by: row.actor,
            })
        };
        Ok(rows.into_iter().filter_map(change).collect())
    }
}
