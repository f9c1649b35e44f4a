//! What the searchable lists share: the filter, the time range, paging, downloads and live tail.
//!
//! All of a list's state is its address, and times are terms of its filter, so that the same `q`
//! gives the same rows here, in a download and through the API.

use askama::Template;
use axum::Extension;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use super::parameters::narrowed;
use super::{Breakdown, Facet};
use crate::base::clock::{self, MINUTE_US};
use crate::identity::Caller;
use crate::query::filter::{Field, Fields, Filter, FilterError};
use crate::query::{Item, Search, SearchError, SortOrder};
use crate::sql;
use crate::store::Sql;
use crate::web::{Choice, Link, Parameters, Site, WebError, render, show};

const RANGES: [&str; 5] = ["1h", "24h", "7d", "30d", "All"];
/// A live list is asked for again and again, so it looks no further back than this.
const LIVE_RANGE: &str = "1h";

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
    /// The most rows that the facets count. With 0, the list is not counted.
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
        counted_rows: 2_000,
    };
}

pub struct Listing {
    pub list: &'static ListPage,
    pub fields: Fields,
    /// As it was typed, mistakes too.
    pub text: String,
    pub mistake: Option<FilterError>,
    pub too_long: bool,
    pub scan_stopped: bool,
    pub live: bool,
    /// Missing when counting took too long.
    pub breakdown: Option<Breakdown>,
    pub newer: Option<Link>,
    pub older: Option<Link>,
    pub(super) filter: Filter,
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
            scan_stopped: false,
            live: parameters.get::<String>("live")?.is_some(),
            breakdown: None,
            newer: None,
            older: None,
            filter: Filter::default(),
            download: Link::to(format!("/api/v1/{}", T::LIST)).and(list.always),
        };
        let search = parameters.search(site, caller)?;
        let terms = parameters.terms(listing.fields)?;
        match listing.fill(site, search, &terms, &parameters).await {
            Ok(items) => return Ok((listing, items)),
            Err(SearchError::Filter(mistake)) => listing.mistake = Some(mistake),
            Err(SearchError::TooLong) => listing.too_long = true,
            Err(error) => return Err(error.into()),
        }
        listing.live = false;
        Ok((listing, Vec::new()))
    }

    async fn fill<T: Item>(
        &mut self,
        site: &Site,
        mut search: Search,
        terms: &Filter,
        parameters: &Parameters,
    ) -> Result<Vec<T>, SearchError> {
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

        search.filter = Filter::parse(self.list.always, self.fields)?.and(&self.filter)?;
        (search.limit, search.order) = (self.list.page_rows, self.list.order);
        let page = search.page::<T>(&site.store).await?;
        self.newer = search.cursor.map(|_| self.here());
        self.older = page.next_cursor.map(|cursor| self.here().with("cursor", cursor));
        self.scan_stopped = page.scan_stopped;
        if self.list.counted_rows == 0 {
            return Ok(page.items);
        }

        if self.newer.is_none() && self.older.is_none() {
            // These are all the rows, so a search for something rare need not scan twice.
            let ids = Sql::in_ints(page.items.iter().map(T::id));
            search.also = Some(sql!("? ?", T::TARGET.id_column(), ids));
        }
        match Breakdown::load(site, self, &search, T::TARGET).await {
            Err(SearchError::TooLong) => {}
            breakdown => self.breakdown = Some(breakdown?),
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
