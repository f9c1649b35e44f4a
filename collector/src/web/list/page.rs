//! What the searchable lists share: the filter, the time range, paging, downloads and live tail.
//!
//! All of a list's state is its address, and times are terms of its filter, so that the same `q`
//! gives the same rows here, in a download and through the API.

use axum::http::StatusCode;

use super::{Breakdown, Facet};
use crate::base::clock::{self, MINUTE_US};
use crate::identity::Caller;
use crate::query::filter::{Field, Filter, FilterError};
use crate::query::{Item, Order, Search, SearchError};
use crate::sql;
use crate::store::Sql;
use crate::web::Site;
use crate::web::{Choice, Link, WebError, show};

const PAGE_ROWS: usize = 50;
const RANGES: [&str; 5] = ["1h", "24h", "7d", "30d", "All"];
/// A live list is asked for again and again, so it looks no further back than this.
const LIVE_RANGE: &str = "1h";

pub struct List {
    pub path: &'static str,
    /// What one row is.
    pub noun: &'static str,
    /// Terms that hold whatever the filter says.
    pub always: &'static str,
    pub example: &'static str,
    pub order: Order,
    /// With a histogram, its colours are the first facet's.
    pub facets: &'static [Facet],
    pub histogram: bool,
    /// The most rows that the facets count.
    pub counted_rows: usize,
}

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Parameters {
    q: String,
    cursor: String,
    /// These two are the form for an exact range, and become terms of the filter. The form
    /// starts out with the filter's range, so an empty one has been cleared.
    since: Option<String>,
    until: Option<String>,
    live: String,
}

pub struct Listing {
    pub list: &'static List,
    /// As it was typed, mistakes too.
    pub text: String,
    pub mistake: Option<FilterError>,
    pub too_long: bool,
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
        list: &'static List,
        parameters: Parameters,
    ) -> Result<(Self, Vec<T>), WebError> {
        let mut listing = Self {
            list,
            text: parameters.q.clone(),
            mistake: None,
            too_long: false,
            live: !parameters.live.is_empty(),
            breakdown: None,
            newer: None,
            older: None,
            filter: Filter::default(),
            download: Link::to(format!("/api/v1/{}", T::LIST)).and(list.always),
        };
        let cursor = Some(&parameters.cursor).filter(|it| !it.is_empty()).map(|it| it.parse());
        let cursor = cursor.transpose().map_err(|_| WebError::bad_request("the link is cut"))?;
        let search = Search { cursor, ..Search::new(Filter::default(), caller.scope()) };
        match listing.fill(site, search, &parameters).await {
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
        parameters: &Parameters,
    ) -> Result<Vec<T>, SearchError> {
        self.filter = parameters.q.parse()?;
        let (since, until) = match self.live {
            true => (Some(LIVE_RANGE), Some("")),
            false => (parameters.since.as_deref(), parameters.until.as_deref()),
        };
        for (field, time) in [(Field::Since, since), (Field::Until, until)] {
            let Some(time) = time else { continue };
            self.filter = self.filter.without_field(field);
            if !time.is_empty() {
                self.filter = self.filter.with(field, time)?;
            }
        }
        self.text = self.filter.to_string();
        search.filter = self.list.always.parse::<Filter>()?.and(&self.filter)?;
        (search.limit, search.order) = (PAGE_ROWS, self.list.order);
        let page = search.page::<T>(&site.store).await?;
        self.newer = search.cursor.map(|_| self.here());
        self.older = page.next_cursor.map(|cursor| self.here().with("cursor", cursor));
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

    pub fn status(&self) -> StatusCode {
        match (&self.mistake, self.too_long) {
            (Some(_), _) => StatusCode::BAD_REQUEST,
            (None, true) => StatusCode::UNPROCESSABLE_ENTITY,
            (None, false) => StatusCode::OK,
        }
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
        let always = self.link(&timeless(&self.filter));
        let choice = |label| {
            let link =
                if label == "All" { always.clone() } else { always.having(Field::Since, label) };
            Choice { label, link, chosen: label == chosen }
        };
        RANGES.map(choice).into()
    }

    pub(super) fn link(&self, filter: &Filter) -> Link {
        Link::to(self.list.path).and(filter)
    }
}

pub(super) fn timeless(filter: &Filter) -> Filter {
    filter.without_field(Field::Since).without_field(Field::Until)
}
