//! A search's count, facets and histogram, each over all its matches.
//!
//! A page has them at once only where the matches are few. Otherwise it links to itself with
//! `counts=all`, which its script then fetches. The histogram of everyone's calls or blocks comes
//! from the stored totals, and is always there.

use std::time::Duration;

use super::Listing;
use super::page::timeless;
use crate::base::clock::{self, HOUR_US, MINUTE_US};
use crate::identity::Scope;
use crate::query::filter::{Field, Filter, Target};
use crate::query::{By, Count, Item, Matches, Search, SearchError, TIME_LIMIT};
use crate::sql;
use crate::store::Store;
use crate::web::Link;
use crate::web::chart::{self, Buckets, Chart, Series};

/// How long a page may take to learn that its matches are few.
const PATIENCE: Duration = Duration::from_millis(500);
const MAX_VALUES: usize = 6;

pub struct Facet {
    pub label: &'static str,
    field: Field,
    /// A term that goes with the field's, about the same row.
    companion: Option<(Field, &'static str)>,
}

pub struct FacetValues {
    pub label: &'static str,
    pub commonest: Vec<Value>,
    /// How many values there are and where, if these are not all.
    pub all: Option<(usize, Link)>,
}

pub struct Value {
    pub count: Count,
    pub chosen: bool,
    /// Missing if one more term would take the filter past a limit.
    pub link: Option<Link>,
}

/// How far the page knows its matches.
pub(super) enum Known {
    /// It has them all on it.
    All(Vec<i64>),
    /// Its reader has asked to wait for them.
    WaitedFor,
    No,
}

#[derive(Default)]
pub struct Breakdown {
    pub total: Option<i64>,
    pub facets: Vec<FacetValues>,
    pub chart: Option<Chart>,
    /// The page that has the counts which this one has not waited for.
    pub later: Option<Link>,
    pub too_long: bool,
}

impl Facet {
    pub const USER: Self = Self::new("Person", Field::User);
    pub const PROJECT: Self = Self::new("Project", Field::Project);
    pub const AGENT: Self = Self::new("Agent", Field::Agent);
    pub const HOST: Self = Self::new("Host", Field::Host);

    pub const fn new(label: &'static str, field: Field) -> Self {
        Self { label, field, companion: None }
    }

    pub const fn along_with(self, field: Field, value: &'static str) -> Self {
        Self { companion: Some((field, value)), ..self }
    }

    /// Its link adds the value to the search, or takes it out if the search has it.
    pub(super) fn value(&self, listing: &Listing, count: Count) -> Value {
        let (filter, chosen) = (listing.filter.clone(), listing.filter.has(self.field, &count.key));
        let key = count.key.clone();
        let mut terms = [(self.field, key.as_str())].into_iter().chain(self.companion);
        let filter = match chosen {
            true => Some(terms.fold(filter, |filter, (field, value)| filter.without(field, value))),
            false => {
                terms.try_fold(filter, |filter, (field, value)| filter.with(field, value).ok())
            }
        };
        Value { link: filter.map(|filter| listing.link(&filter)), chosen, count }
    }

    async fn values<T: Item>(
        &self,
        listing: &Listing,
        matches: &Matches,
    ) -> Result<FacetValues, SearchError> {
        let by = By { along_with: self.companion, ..self.field.into() };
        let counts = matches.count::<T>(by).await?;

        let all = (counts.len() > MAX_VALUES)
            .then(|| (counts.len(), listing.here().with("by", self.field)));
        let commonest = counts.into_iter().take(MAX_VALUES).map(|count| self.value(listing, count));
        Ok(FacetValues { label: self.label, commonest: commonest.collect(), all })
    }
}

impl Breakdown {
    pub(super) async fn load<T: Item>(
        store: &Store,
        listing: &Listing,
        search: &Search,
        known: Known,
    ) -> Result<Self, SearchError> {
        let mut breakdown = Self::default();
        match breakdown.fill::<T>(store, listing, search, known).await {
            Err(SearchError::TooLong | SearchError::TooMany) => breakdown.too_long = true,
            filled => filled?,
        }
        Ok(breakdown)
    }

    async fn fill<T: Item>(
        &mut self,
        store: &Store,
        listing: &Listing,
        search: &Search,
        known: Known,
    ) -> Result<(), SearchError> {
        let (list, target) = (listing.list, T::TARGET);
        let totals_apply = list.histogram
            && target == Target::Calls
            && search.scope == Scope::Everyone
            && is_only_a_range(&listing.filter);
        if totals_apply && !matches!(known, Known::All(_)) {
            let (buckets, series) = from_totals(store, list.facets[0].field, search).await?;
            let total = series.iter().map(Series::total).sum();
            // Few calls are drawn from their rows, which can be finer than by the hour.
            if total > list.counted_rows as i64 {
                (self.total, self.chart) = (Some(total), Some(draw(listing, &buckets, series)));
            }
        }

        let matches = match known {
            Known::All(ids) => Some(search.matches_of(store, target, &ids)),
            Known::WaitedFor => Some(search.matches::<T>(store).await?),
            Known::No if self.total.is_some() => None,
            Known::No => {
                let patience = clock::patience(PATIENCE);
                search.few_matches(store, target, list.counted_rows, patience).await?
            }
        };
        let Some(matches) = matches else {
            self.later = Some(listing.here().with("counts", "all"));
            return Ok(());
        };

        if self.total.is_none() {
            let total = matches.total(target).await?;
            self.total = Some(total.as_ref().map_or(0, |total| total.count));
            if let Some(total) = total.filter(|_| list.histogram) {
                self.chart = Some(from_rows::<T>(listing, search, &matches, total.first_us).await?);
            }
        }
        for facet in list.facets {
            let values = facet.values::<T>(listing, &matches).await?;
            self.facets.extend((!values.commonest.is_empty()).then_some(values));
        }
        Ok(())
    }
}

fn draw(listing: &Listing, buckets: &Buckets, series: Vec<Series>) -> Chart {
    let (here, field) = (listing.here(), listing.list.facets[0].field);
    let ever = listing.link(&timeless(&listing.filter));
    Chart::of_counts(buckets, series, |word| here.having(field, word), &ever)
}

/// No row is in the future, so an open range may as well end on a round moment.
fn time_range(search: &Search, unit_us: i64) -> (Option<i64>, i64) {
    let (since_us, until_us) = search.filter.time_range(search.now_us);
    (since_us, until_us.unwrap_or(i64::MAX).min((search.now_us / unit_us + 1) * unit_us))
}

async fn from_rows<T: Item>(
    listing: &Listing,
    search: &Search,
    matches: &Matches,
    first_us: i64,
) -> Result<Chart, SearchError> {
    let (since_us, until_us) = time_range(search, MINUTE_US);
    let buckets = Buckets::over(since_us.unwrap_or(first_us / HOUR_US * HOUR_US), until_us, 0);

    let field = listing.list.facets[0].field;
    let counts = matches.count::<T>(By { step_us: Some(buckets.step_us), ..field.into() }).await?;
    let amounts = counts.iter().map(|count| (count.first_us, count.key.as_str(), count.count));
    Ok(draw(listing, &buckets, chart::series(field, &buckets, amounts)))
}

/// Everyone's calls by outcome, or their blocks by decider.
async fn from_totals(
    store: &Store,
    field: Field,
    search: &Search,
) -> sqlx::Result<(Buckets, Vec<Series>)> {
    let mut db = store.snapshot(Some(TIME_LIMIT)).await?;
    let first_us: Option<i64> = db.value(sql!("SELECT MIN(time_us) FROM tool_calls")).await?;
    let (since_us, until_us) = time_range(search, HOUR_US);
    let from_us = since_us.unwrap_or(0).max(first_us.unwrap_or(0) / HOUR_US * HOUR_US);
    let buckets = Buckets::over(from_us, until_us, HOUR_US);

    let by_decider = field == Field::Decider;
    let counts = chart::count_calls(&mut db, Scope::Everyone, &buckets, by_decider).await?;
    let amounts = counts.iter().filter(|count| !count.retired).map(|count| {
        let word = if by_decider { &count.decided_by } else { &count.outcome };
        (count.time_us, word.as_str(), count.calls)
    });
    Ok((buckets, chart::series(field, &buckets, amounts)))
}

fn is_only_a_range(filter: &Filter) -> bool {
    filter.without_bound(Field::Since).without_bound(Field::Until).is_empty()
}
