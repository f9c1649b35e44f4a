//! A search's count, facets and histogram.
//!
//! They are taken from its newest rows, so that their cost is bounded, and say when that is not
//! all of them. The histogram of everyone's calls or blocks comes whole from the stored totals.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use sqlx::{ColumnIndex, Decode, FromRow, Row, Type};

use super::Listing;
use super::page::timeless;
use crate::base::clock::{HOUR_US, MINUTE_US};
use crate::identity::Scope;
use crate::query::filter::{Field, Filter, Target};
use crate::query::{Search, SearchError};
use crate::sql;
use crate::store::{Db, Sql};
use crate::web::Link;
use crate::web::Site;
use crate::web::chart::{self, Buckets, Chart, Series};

const TIME_LIMIT: Duration = Duration::from_secs(3);
const MAX_VALUES: usize = 6;

pub struct Facet {
    pub label: &'static str,
    field: Field,
    column: &'static str,
    /// A term that must go with the field's for the filter to mean what the column does.
    pub companion: Option<(Field, &'static str)>,
}

impl Facet {
    pub const USER: Self =
        Self::new("Person", Field::User, "(SELECT name FROM people WHERE id = s.person_id)");
    pub const PROJECT: Self = Self::new("Project", Field::Project, "s.project");
    pub const AGENT: Self = Self::new("Agent", Field::Agent, "s.agent");
    pub const HOST: Self = Self::new("Host", Field::Host, "s.host");

    pub const fn new(label: &'static str, field: Field, column: &'static str) -> Self {
        Self { label, field, column, companion: None }
    }

    pub const fn along_with(self, field: Field, value: &'static str) -> Self {
        Self { companion: Some((field, value)), ..self }
    }

    /// The filter with this value, or without it if it has it.
    fn toggle(&self, filter: &Filter, value: &str) -> Option<Filter> {
        let mut terms = [(self.field, value)].into_iter().chain(self.companion);
        if filter.has(self.field, value) {
            return Some(terms.fold(filter.clone(), |it, (field, value)| it.without(field, value)));
        }
        terms.try_fold(filter.clone(), |it, (field, value)| it.with(field, value).ok())
    }
}

pub struct Value {
    pub text: String,
    pub rows: usize,
    pub chosen: bool,
    pub link: Link,
}

pub struct Breakdown {
    /// How many rows the facets count.
    pub counted: usize,
    /// More rows match than that.
    pub partial: bool,
    /// How many match, where that is known.
    pub total: Option<i64>,
    pub facets: Vec<(&'static str, Vec<Value>)>,
    pub chart: Option<Chart>,
}

struct Sampled {
    time_us: i64,
    /// One for each facet.
    values: Vec<Option<String>>,
}

impl<'r, R: Row> FromRow<'r, R> for Sampled
where
    usize: ColumnIndex<R>,
    i64: Decode<'r, R::Database> + Type<R::Database>,
    String: Decode<'r, R::Database> + Type<R::Database>,
{
    fn from_row(row: &'r R) -> sqlx::Result<Self> {
        let values = (1..row.len()).map(|column| row.try_get(column));
        Ok(Self { time_us: row.try_get(0)?, values: values.collect::<Result<_, _>>()? })
    }
}

impl Breakdown {
    pub(super) async fn load(
        site: &Site,
        listing: &Listing,
        search: &Search,
        target: Target,
    ) -> Result<Self, SearchError> {
        let list = listing.list;
        let mut db = site.store.snapshot(Some(TIME_LIMIT)).await?;
        let mut rows = newest(&mut db, listing, search, target).await?;
        let left_out = if rows.len() > list.counted_rows { rows.pop() } else { None };
        let facets = list.facets.iter().enumerate();
        let facets = facets.map(|(place, it)| (it.label, commonest(listing, place, &rows)));
        let mut breakdown = Self {
            counted: rows.len(),
            partial: left_out.is_some(),
            total: left_out.is_none().then_some(rows.len() as i64),
            facets: facets.filter(|(_, values)| !values.is_empty()).collect(),
            chart: None,
        };
        let Some(oldest) = rows.last().filter(|_| list.histogram) else { return Ok(breakdown) };
        let field = list.facets[0].field;
        let (since_us, until_us) = search.filter.time_range(search.now_us);
        // No row is in the future, so an open range may as well end on a round moment.
        let end_us =
            |unit_us| until_us.unwrap_or(i64::MAX).min((search.now_us / unit_us + 1) * unit_us);
        let totals_apply = target == Target::Calls
            && search.scope == Scope::Everyone
            && is_only_a_range(&listing.filter);
        let mut shown = listing.here();
        let (buckets, series) = if breakdown.partial && totals_apply {
            let (buckets, series) = from_totals(&mut db, field, since_us, end_us(HOUR_US)).await?;
            breakdown.total = Some(series.iter().map(Series::total).sum());
            (buckets, series)
        } else {
            let sampled_from_us = left_out.map(|row| row.time_us + 1);
            if let Some(from_us) = sampled_from_us {
                let since = format!("since:{}", chart::spell(from_us));
                shown = listing.link(&listing.filter.without_field(Field::Since)).and(since);
            }
            let from_us =
                sampled_from_us.or(since_us).unwrap_or(oldest.time_us / HOUR_US * HOUR_US);
            let buckets = Buckets::over(from_us, end_us(MINUTE_US), 0);
            let amounts =
                rows.iter().filter_map(|it| Some((it.time_us, it.values[0].as_deref()?, 1)));
            (buckets, chart::series(field, &buckets, amounts))
        };
        let (rows, ever) =
            (|word| shown.having(field, word), listing.link(&timeless(&listing.filter)));
        breakdown.chart = Some(Chart::of_counts(&buckets, series, rows, &ever));
        Ok(breakdown)
    }
}

/// Everyone's calls by outcome, or their blocks by decider.
async fn from_totals(
    db: &mut Db,
    field: Field,
    since_us: Option<i64>,
    until_us: i64,
) -> sqlx::Result<(Buckets, Vec<Series>)> {
    let first_us: i64 = db.value(sql!("SELECT MIN(time_us) FROM tool_calls")).await?;
    let from_us = since_us.unwrap_or(0).max(first_us / HOUR_US * HOUR_US);
    let buckets = Buckets::over(from_us, until_us, HOUR_US);
    let by_decider = field == Field::Decider;
    let counts = chart::count_calls(db, Scope::Everyone, &buckets, by_decider).await?;
    let amounts = counts.iter().filter(|it| !it.retired).map(|it| {
        (it.time_us, if by_decider { it.decided_by.as_str() } else { &it.outcome }, it.calls)
    });
    Ok((buckets, chart::series(field, &buckets, amounts)))
}

fn is_only_a_range(filter: &Filter) -> bool {
    let range =
        [Field::Since, Field::Until].into_iter().try_fold(Filter::default(), |range, field| {
            filter.value_of(field).map_or(Ok(range.clone()), |time| range.with(field, time))
        });
    range.is_ok_and(|range| range == *filter)
}

/// One more than the list counts, if there are so many.
async fn newest(
    db: &mut Db,
    listing: &Listing,
    search: &Search,
    target: Target,
) -> Result<Vec<Sampled>, SearchError> {
    let facets = listing.list.facets.iter().map(|facet| sql!(facet.column));
    let query = sql!(
        "SELECT ? ? ORDER BY 1 DESC LIMIT ?",
        Sql::join([target.time_column()].into_iter().chain(facets), ", "),
        search.matching(target)?,
        listing.list.counted_rows as i64 + 1,
    );
    Ok(db.all(query).await?)
}

fn commonest(listing: &Listing, place: usize, rows: &[Sampled]) -> Vec<Value> {
    let facet = &listing.list.facets[place];
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for text in rows.iter().filter_map(|row| row.values[place].as_deref()) {
        *counts.entry(text).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, rows)| Reverse(*rows));
    let value = |(text, rows): (&str, usize)| {
        let link = listing.link(&facet.toggle(&listing.filter, text)?);
        Some(Value { text: text.into(), rows, chosen: listing.filter.has(facet.field, text), link })
    };
    counts.into_iter().take(MAX_VALUES).filter_map(value).collect()
}
