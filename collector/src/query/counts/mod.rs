//! How many of a search's matches have each value of a field. Every count is exact.

mod matches;

use std::collections::HashMap;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;

pub use matches::Matches;
use matches::Part;

use super::filter::{Field, FieldValues, ListField, Target, ValueSource};
use super::{Item, NotSearched, Search, SearchError, TIME_LIMIT, Time, as_time, parallel};
use crate::sql;
use crate::store::{Sql, Store};
use crate::views::actions::EntityKind;

/// All of a field's values are held while they are sorted.
const MAX_VALUES: usize = 500_000;
const MAX_VALUE_BYTES: usize = 64 << 20;

#[derive(Clone, Copy)]
pub struct By {
    pub field: Field,
    /// A value counts only where the row that has it also has this one.
    pub along_with: Option<(Field, &'static str)>,
    /// Each value is counted anew for every such stretch of time.
    pub step_us: Option<i64>,
}

/// The items that have one value. An item with several values counts under each.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Count {
    pub key: String,
    pub count: i64,
    /// The time of the earliest of them.
    #[serde(rename = "first", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub first_us: i64,
    #[serde(rename = "last", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub last_us: i64,
}

#[derive(Serialize, JsonSchema)]
pub struct CountPage {
    pub items: Vec<Count>,
    pub next_cursor: Option<String>,
    pub not_searched: NotSearched,
    /// How many values there are on all pages.
    pub values: usize,
}

#[derive(sqlx::FromRow)]
struct Group {
    label: Option<String>,
    items: i64,
    first_us: i64,
    last_us: i64,
}

/// Adds up the groups of all parts.
#[derive(Default)]
struct Sums {
    step_us: Option<i64>,
    by_value_and_step: HashMap<(String, i64), Group>,
    bytes: usize,
}

impl From<Field> for By {
    fn from(field: Field) -> Self {
        Self { field, along_with: None, step_us: None }
    }
}

impl Search {
    /// The search's limit of values, after the `skipped` largest.
    pub async fn counts<T: Item>(
        &self,
        store: &Store,
        field: Field,
        skipped: usize,
    ) -> Result<CountPage, SearchError> {
        let not_searched = self.not_searched(store, T::TARGET, Some(field)).await?;
        let matches = self.matches::<T>(store).await?;
        let counts = matches.count::<T>(field.into()).await?;

        let (values, end) = (counts.len(), skipped.saturating_add(self.limit));
        let items = Vec::from_iter(counts.into_iter().take(end).skip(skipped));
        self.note_sessions(store, field, &items).await?;

        Ok(CountPage {
            items,
            next_cursor: (end < values).then(|| end.to_string()),
            not_searched: not_searched.after(matches.scan),
            values,
        })
    }

    /// Counts show a session if they are by session, or of that session alone.
    async fn note_sessions(&self, store: &Store, by: Field, counts: &[Count]) -> sqlx::Result<()> {
        let named = match self.filter.value_of(Field::Session) {
            _ if by == Field::Session => counts.iter().map(|count| count.key.as_str()).collect(),
            Some(id) if !counts.is_empty() => vec![id],
            _ => return Ok(()),
        };
        let query = sql!(
            "SELECT s.id FROM ? WHERE s.external_id ? AND ?",
            Target::Sessions.tables(),
            Sql::in_texts(named),
            Target::Sessions.within(self.scope),
        );
        super::shown::note(store.read().await?.column(query).await?);
        Ok(())
    }
}

impl Matches {
    /// Missing if nothing matches.
    pub async fn total(&self, target: Target) -> Result<Option<Count>, SearchError> {
        let tables = self.tables(target, false);
        let query = move |condition: Sql| {
            let columns = aggregates(target, sql!("*"));
            let query = "SELECT 'all' AS label, ? FROM ? WHERE ? HAVING COUNT(*) > 0";
            sql!(query, columns, tables.clone(), condition)
        };
        Ok(self.sum(target, None, query).await?.pop())
    }

    /// The largest come first.
    pub async fn count<T: Item>(&self, by: By) -> Result<Vec<Count>, SearchError> {
        let target = T::TARGET;
        if let Some(query) = self.all_calls_in.clone().and_then(|range| by_sightings(by, range)) {
            let _turn = parallel::connection_turn().await;
            let mut sums = Sums::default();
            sums.add(self.store.snapshot(Some(TIME_LIMIT)).await?.all(query).await?)?;
            return Ok(sums.sorted());
        }

        let values = target.values_of(by.field).expect("only a field with values is counted by");
        match values.source {
            ValueSource::Item(field) => self.count_loaded::<T>(field).await,
            ValueSource::Session if target.table_alone().is_some() && by.step_us.is_none() => {
                let tables = self.tables(target, false);
                let query = move |rows: Sql| by_session(target, &values, tables.clone(), rows);
                self.sum(target, None, query).await
            }
            source => {
                let tables = self.tables(target, source == ValueSource::Session);
                let query = move |rows: Sql| by_row(target, by, &values, tables.clone(), rows);
                self.sum(target, by.step_us, query).await
            }
        }
    }

    /// Joining the sessions would take a third of the time.
    fn tables(&self, target: Target, needs_session: bool) -> Sql {
        let alone = target.table_alone().filter(|_| !needs_session && !self.needs_session);
        alone.unwrap_or_else(|| self.tables.clone())
    }

    /// `query` gives the groups of the rows that meet a condition.
    async fn sum(
        &self,
        target: Target,
        step_us: Option<i64>,
        query: impl Fn(Sql) -> Sql + Clone + Send + 'static,
    ) -> Result<Vec<Count>, SearchError> {
        // What a page counts while its reader waits is small, and does not queue behind the rest.
        let is_small = matches!(self.parts[..], [Part::Ids(_)]);
        let mut jobs = Vec::new();
        for part in &self.parts {
            let (store, part, query) = (self.store.clone(), part.clone(), query.clone());
            jobs.push(async move {
                let _turn = if is_small { None } else { Some(parallel::connection_turn().await) };
                let query = sql!("? LIMIT ?", query(part.condition(target)), MAX_VALUES as i64 + 2);
                let mut db = store.snapshot(Some(TIME_LIMIT)).await?;
                Ok::<_, SearchError>(db.all::<Group>(query).await?)
            });
        }

        let mut sums = Sums { step_us, ..Sums::default() };
        parallel::each(jobs, |groups| sums.add(groups)).await?;
        Ok(sums.sorted())
    }

    async fn count_loaded<T: Item>(
        &self,
        field: &'static ListField,
    ) -> Result<Vec<Count>, SearchError> {
        let (target, mut sums) = (T::TARGET, Sums::default());
        for part in &self.parts {
            let mut after = i64::MIN;
            loop {
                let query = sql!(
                    "SELECT ?, ? FROM ? WHERE ? AND ? > ? ORDER BY 1 LIMIT ?",
                    target.id_column(),
                    target.time_column(),
                    self.tables.clone(),
                    part.condition(target),
                    target.id_column(),
                    after,
                    T::LOADED_AT_ONCE as i64,
                );
                let _turn = parallel::connection_turn().await;
                let mut db = self.store.snapshot(Some(TIME_LIMIT)).await?;
                let times: HashMap<i64, i64> = db.all(query).await?.into_iter().collect();
                let ids = Vec::from_iter(times.keys().copied());
                let Some(last) = ids.iter().copied().max() else { break };
                after = last;

                let items = T::load(&mut db, &ids).await?;
                sums.add(Vec::from_iter(items.iter().map(|item| {
                    let (label, time_us) = (item.value_of(field), times[&item.id()]);
                    Group { label, items: 1, first_us: time_us, last_us: time_us }
                })))?;
            }
        }
        Ok(sums.sorted())
    }
}

fn aggregates(target: Target, counted: Sql) -> Sql {
    let time = || target.time_column();
    sql!("COUNT(?) AS items, MIN(?) AS first_us, MAX(?) AS last_us", counted, time(), time())
}

fn by_row(target: Target, by: By, values: &FieldValues, tables: Sql, rows: Sql) -> Sql {
    let counted = match values.source {
        ValueSource::Joined => sql!("DISTINCT ?", target.id_column()),
        _ => sql!("*"),
    };
    let along_with = by.along_with.and_then(|(field, value)| {
        // An index of that column would be a far worse way to the joined rows.
        Some(sql!("AND ? || '' = ?", target.values_of(field)?.value, value))
    });
    let steps = by.step_us.map(|step_us| sql!(", ? / ?", target.time_column(), step_us));
    sql!(
        "SELECT ? AS label, ? FROM ? ? WHERE ? ? GROUP BY 1 ?",
        values.value.clone(),
        aggregates(target, counted),
        tables,
        values.joins.clone(),
        rows,
        along_with.unwrap_or_default(),
        steps.unwrap_or_default(),
    )
}

/// Each session is looked up once, and not for each of its rows.
fn by_session(target: Target, values: &FieldValues, tables: Sql, rows: Sql) -> Sql {
    sql!(
        "SELECT ? AS label, CAST(SUM(items) AS BIGINT) AS items,
                MIN(first_us) AS first_us, MAX(last_us) AS last_us
         FROM (SELECT ? + 0 AS session_row, ? FROM ? WHERE ? GROUP BY 1) grouped
         JOIN sessions s ON s.id = grouped.session_row GROUP BY 1",
        values.value.clone(),
        target.session_column(),
        aggregates(target, sql!("*")),
        tables,
        rows,
    )
}

/// Reads one index and no call. It serves the entities that a call cannot have twice by one name.
fn by_sightings(by: By, range: Range<i64>) -> Option<Sql> {
    let applies = matches!(by.field, Field::Program | Field::Domain | Field::Repo | Field::Branch);
    (applies && by.step_us.is_none()).then(|| {
        sql!(
            "SELECT e.name AS label, COUNT(*) AS items,
                    MIN(x.time_us) AS first_us, MAX(x.time_us) AS last_us
             FROM entities e CROSS JOIN sightings x
             WHERE ? AND x.entity_id = e.id AND x.time_us >= ? AND x.time_us < ? AND ? > 0
             GROUP BY e.name LIMIT ?",
            EntityKind::among("e.kind", by.field.entity_kinds()),
            range.start,
            range.end,
            sql!(crate::unindexed!(number "x.item_id")),
            MAX_VALUES as i64 + 1,
        )
    })
}

impl Sums {
    fn add(&mut self, groups: Vec<Group>) -> Result<(), SearchError> {
        for mut group in groups {
            let Some(value) = group.label.take().filter(|value| !value.is_empty()) else {
                continue;
            };
            let step = self.step_us.map_or(0, |step_us| group.first_us / step_us);
            let bytes = value.len();

            let sum = self.by_value_and_step.entry((value, step)).or_insert_with(|| {
                self.bytes += bytes;
                Group { label: None, items: 0, ..group }
            });
            sum.items += group.items;
            sum.first_us = sum.first_us.min(group.first_us);
            sum.last_us = sum.last_us.max(group.last_us);
        }

        let fits = self.by_value_and_step.len() <= MAX_VALUES && self.bytes <= MAX_VALUE_BYTES;
        if fits { Ok(()) } else { Err(SearchError::TooMany) }
    }

    fn sorted(self) -> Vec<Count> {
        let count = |((key, _), sum): ((String, i64), Group)| Count {
            key,
            count: sum.items,
            first_us: sum.first_us,
            last_us: sum.last_us,
        };
        let mut counts = Vec::from_iter(self.by_value_and_step.into_iter().map(count));
        counts.sort_unstable_by(|one, other| {
            other.count.cmp(&one.count).then_with(|| one.key.cmp(&other.key))
        });
        counts
    }
}
