//! What the searchable lists share: the filter, the time range, paging, downloads and live tail.
//!
//! All of a list's state is its address, and times are terms of its filter, so that the same `q`
//! gives the same rows here, in a download and through the API.

use std::time::Duration;

use askama::Template;
use axum::Extension;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use super::breakdown::Known;
use super::parameters::narrowed;
use super::values::ValueTable;
use super::{Breakdown, Facet};
use crate::base::clock::{self, MINUTE_US};
use crate::identity::Caller;
use crate::query::filter::{Field, Fields, Filter, FilterError, Target};
use crate::query::{DEFAULT_LIMIT, Item, NotSearched, Progress, Search, SearchError, SortOrder};
use crate::web::{Choice, Link, Parameters, Site, WebError, render, show};

const RANGES: [&str; 5] = ["1h", "24h", "7d", "30d", "All"];
/// A live list is asked for again and again, so it looks no further back than this.
const LIVE_RANGE: &str = "1h";
/// A page shows how far its scan has got after this long. Its script then asks for more.
const SCAN_TIME: Duration = Duration::from_secs(2);

/// How a list is shown. Its template extends `parts/list.html`.
pub struct ListPage {
    pub path: &'static str,
    /// What one row is.
    pub noun: &'static str,
    /// Terms that hold whatever the filter says.
    pub always: &'static str,
    /// The filter of a visitor who has given none.
    pub at_first: &'static str,
    pub example: &'static str,
    pub order: SortOrder,
    /// With a histogram, its colours are the first facet's.
    pub facets: &'static [Facet],
    pub histogram: bool,
    pub page_rows: usize,
    /// The most rows that are counted while the reader waits. With 0, the list is not counted.
    pub counted_rows: usize,
}

impl ListPage {
    /// What a page has unless it says otherwise.
    pub const USUAL: Self = Self {
        path: "",
        noun: "",
        always: "",
        at_first: "",
        example: "",
        order: SortOrder::Newest,
        facets: &[],
        histogram: false,
        page_rows: 50,
        counted_rows: 10_000,
    };
}

pub struct Listing {
    pub list: &'static ListPage,
    pub fields: Fields,
    /// As it was typed, mistakes too.
    pub text: String,
    pub mistake: Option<FilterError>,
    pub too_long: bool,
    pub scan: Option<Progress>,
    pub not_searched: NotSearched,
    pub live: bool,
    pub breakdown: Breakdown,
    pub values: Option<ValueTable>,
    /// The field whose values are asked for in place of the rows.
    pub by: Option<Field>,
    pub newer: Option<Link>,
    pub older: Option<Link>,
    pub(super) filter: Filter,
    target: Target,
    download: Link,
}

impl Listing {
    pub async fn load<T: Item>(
        site: &Site,
        caller: &Caller,
        list: &'static ListPage,
        parameters: Parameters,
    ) -> Result<(Self, Vec<T>), WebError> {
        let mut listing = Self {
            list,
            fields: T::TARGET.fields(),
            text: parameters.text("q").unwrap_or(list.at_first).to_owned(),
            mistake: None,
            too_long: false,
            scan: None,
            not_searched: NotSearched::default(),
            live: parameters.get::<String>("live")?.is_some(),
            breakdown: Breakdown::default(),
            values: None,
            by: None,
            target: T::TARGET,
            newer: None,
            older: None,
            filter: Filter::default(),
            download: Link::to(format!("/api/v1/{}", T::LIST)).and(list.always),
        };
        let scan_time = clock::patience(SCAN_TIME);
        let mut search = Search { scan_time, ..parameters.search(site, caller)? };
        let terms = parameters.terms(listing.fields)?;
        let counting = match parameters.get::<String>("by")? {
            Some(_) => Some(parameters.counting(T::TARGET)?),
            None => None,
        };
        listing.by = counting.map(|(field, _)| field);
        if counting.is_none() {
            search.cursor = parameters.get("cursor")?;
        }

        let filled = async {
            search.filter = listing.read_filter(&terms, &parameters)?;
            let Some((field, skipped)) = counting else {
                return listing.fill(site, search, parameters.text("counts").is_some()).await;
            };
            search.limit = DEFAULT_LIMIT;
            let page = search.counts::<T>(&site.store, field, skipped).await?;
            listing.show_values(field, skipped, page);
            Ok(Vec::new())
        };
        match filled.await {
            Ok(items) => return Ok((listing, items)),
            Err(SearchError::Filter(mistake)) => listing.mistake = Some(mistake),
            Err(SearchError::TooLong | SearchError::TooMany) => listing.too_long = true,
            Err(error) => return Err(error.into()),
        }
        listing.live = false;
        Ok((listing, Vec::new()))
    }

    /// Returns it with the terms that always hold.
    fn read_filter(
        &mut self,
        terms: &Filter,
        parameters: &Parameters,
    ) -> Result<Filter, FilterError> {
        self.filter = narrowed(&self.text, terms, self.fields)?;

        // The form for an exact range starts out with the filter's, so an empty time was cleared.
        let (since, until) = match self.live {
            true => (Some(LIVE_RANGE), Some("")),
            false => (parameters.text("since"), parameters.text("until")),
        };
        for (field, time) in [(Field::Since, since), (Field::Until, until)] {
            let Some(time) = time else { continue };
            self.filter = self.filter.without_field(field);
            if !time.is_empty() {
                self.filter = self.filter.with(field, time)?;
            }
        }
        self.text = self.filter.to_string();

        // Joined to other terms, it is printed anew, and no longer what a mistake points into.
        match self.list.always {
            "" => Ok(self.filter.clone()),
            always => Filter::parse(always, self.fields)?.and(&self.filter),
        }
    }

    async fn fill<T: Item>(
        &mut self,
        site: &Site,
        mut search: Search,
        waits_for_counts: bool,
    ) -> Result<Vec<T>, SearchError> {
        (search.limit, search.order) = (self.list.page_rows, self.list.order);
        let not_searched = search.not_searched(&site.store, T::TARGET, None).await?;
        let page = search.page::<T>(&site.store).await?;
        self.newer = search.cursor.map(|_| self.here());
        self.older = page.next_cursor.map(|cursor| self.here().with("cursor", cursor));
        (self.scan, self.not_searched) = (page.scan, not_searched.after(page.scan));
        if self.list.counted_rows == 0 {
            return Ok(page.items);
        }

        let known = match (&self.newer, &self.older) {
            // These are all the rows, so a search for something rare need not be made twice.
            (None, None) => Known::All(page.items.iter().map(T::id).collect()),
            _ if waits_for_counts => Known::WaitedFor,
            _ => Known::No,
        };
        self.breakdown = Breakdown::load::<T>(&site.store, self, &search, known).await?;
        if let Some(Progress { tally, reached_us: None, .. }) = page.scan {
            self.breakdown.total.get_or_insert(tally.matched);
        }
        Ok(page.items)
    }

    /// The page that shows this listing, with the status that goes with it.
    pub fn answer(&self, page: &impl Template) -> Result<Response, WebError> {
        let status = match (&self.mistake, self.too_long) {
            (Some(_), _) => StatusCode::BAD_REQUEST,
            (None, true) => StatusCode::UNPROCESSABLE_ENTITY,
            (None, false) => StatusCode::OK,
        };
        Ok((status, Extension(self.fields), render(page)?).into_response())
    }

    /// Where a scan that ran out of time goes on.
    pub fn rest_of_scan(&self) -> Option<&Link> {
        self.older.as_ref().filter(|_| self.scan.is_some_and(|scan| scan.paused))
    }

    pub fn has_earlier_matches(&self) -> bool {
        self.newer.is_some() && self.scan.is_none_or(|scan| scan.tally.matched > 0)
    }

    pub fn not_searched_in_words(&self) -> Option<String> {
        self.not_searched.in_words(self.list.noun, show::counted)
    }

    /// What a tried rule could not be judged on, and the list of that.
    pub fn doubts(&self) -> Option<(String, Link)> {
        let words = self.not_searched.doubts_in_words(self.list.noun, show::counted)?;
        Some((words, self.link(&self.filter.doubts()?)))
    }

    /// The same search through all stored text, where it has bare words.
    pub fn deeper(&self) -> Option<Link> {
        self.not_searched.deeper_search.as_ref()?;
        Some(self.link(&self.filter.deeper()?))
    }

    pub fn can_scan_content(&self) -> bool {
        !matches!(self.target, Target::Declared(_))
    }

    pub fn fields_to_search(&self) -> Vec<Field> {
        let mut fields = self.fields.all();
        fields.retain(|field| self.can_scan_content() || !field.is_scanned());
        fields
    }

    /// The name of each, and whether it is the one that is being counted.
    pub fn fields_to_count(&self) -> Vec<(&'static str, bool)> {
        let fields = self.target.fields_with_values().into_iter();
        fields.map(|field| (field.as_str(), self.by == Some(field))).collect()
    }

    pub fn has_times(&self) -> bool {
        self.fields.common.contains(&Field::Since)
    }

    /// The same search, with this value in place of any other of the field.
    pub fn only(&self, field: Field, value: impl AsRef<str>) -> Link {
        let others = self.filter.without_field(field);
        self.link(&others.with(field, value.as_ref()).unwrap_or(others))
    }

    /// The same search, with no term of the field.
    pub fn any(&self, field: Field) -> Link {
        self.link(&self.filter.without_field(field))
    }

    /// The value that the search asks of the field, if it asks for one.
    pub fn value_of(&self, field: Field) -> &str {
        self.filter.value_of(field).unwrap_or_default()
    }

    /// The first page of this search, standing still.
    pub fn here(&self) -> Link {
        self.link(&self.filter)
    }

    /// The same search in another list.
    pub fn on(&self, path: &str) -> Link {
        Link::to(path).and(&self.filter)
    }

    pub fn download(&self) -> Link {
        self.download.and(&self.filter)
    }

    /// The filter's range in whole minutes, as the form for dates takes it.
    pub fn dates(&self) -> (String, String) {
        let (since_us, until_us) = self.filter.time_range(clock::now_us());
        let spell = |us: Option<i64>| us.map(|us| show::utc(us, "%Y-%m-%dT%H:%M"));
        let until_us = until_us.map(|us| us.saturating_add(MINUTE_US - 1));
        (spell(since_us).unwrap_or_default(), spell(until_us).unwrap_or_default())
    }

    pub fn ranges(&self) -> Vec<Choice> {
        let chosen = match self.filter.value_of(Field::Since) {
            _ if self.filter.uses(Field::Until) => "",
            since => since.unwrap_or("All"),
        };
        let always = timeless(&self.filter);
        let choice = |label| {
            // "All" is no time, and so adds no term.
            let link = self.link(&always.with(Field::Since, label).unwrap_or(always.clone()));
            let link = link.with("by", self.by.map_or("", Field::as_str));
            Choice { label, link, chosen: label == chosen }
        };
        RANGES.map(choice).into()
    }

    pub(super) fn link(&self, filter: &Filter) -> Link {
        // An empty filter is left out of a link, which would then lead to the list as it is at first.
        let everything = filter.is_empty() && !self.list.at_first.is_empty();
        let page = Link::to(self.list.path);
        if everything { page.with("q", "*") } else { page.and(filter) }
    }
}

pub(super) fn timeless(filter: &Filter) -> Filter {
    filter.without_field(Field::Since).without_field(Field::Until)
}
