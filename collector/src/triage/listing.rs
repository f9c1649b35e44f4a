//! The query string of a list of alerts or findings, and one page of it, newest first.

use axum::http::StatusCode;
use axum::response::Response;
use serde::Serialize;

use super::context::Context;
use super::{List, Severity, State};
use crate::base::clock;
use crate::identity::{Caller, Scope};
use crate::query::filter::{Filter, FilterError};
use crate::query::{self, Cursor, DEFAULT_LIMIT, Format, TIME_LIMIT};
use crate::sql;
use crate::store::{Row, Sql, Store};
use crate::web::{Link, WebError, list};

#[derive(Clone)]
pub(crate) struct Listing {
    pub list: List,
    /// The filter as it was typed, mistakes too.
    pub text: String,
    pub mistake: Option<FilterError>,
    pub too_long: bool,
    pub format: Format,
    pub state: Option<State>,
    /// The least that is wanted.
    pub severity: Option<Severity>,
    /// A kind of finding, or an alert's rule.
    pub name: Option<String>,
    filter: Filter,
    on: Option<&'static str>,
    /// The kinds of finding, or of alert.
    kinds: Vec<&'static str>,
    scope: Scope,
    limit: usize,
    cursor: Option<String>,
    /// What relative times count back from, on every page of a download.
    now_us: i64,
}

#[derive(Serialize)]
pub(crate) struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

impl Listing {
    /// For an answer that is one page of JSON, or an error.
    pub fn read(
        list: List,
        kinds: Vec<&'static str>,
        query: Option<String>,
        caller: &Caller,
    ) -> Result<Self, WebError> {
        let listing = Self::read_leniently(list, kinds, query, caller)?;
        if listing.format != Format::Json {
            let message = format!("format: downloads of this list are at {}", list.path());
            return Err(WebError::bad_request(message));
        }
        listing.mistake.clone().map_or(Ok(listing), |mistake| Err(mistake.into()))
    }

    /// Keeps a mistake in the filter, for a page to point at. Such a list has no items.
    pub fn read_leniently(
        list: List,
        kinds: Vec<&'static str>,
        query: Option<String>,
        caller: &Caller,
    ) -> Result<Self, WebError> {
        let mut listing = Self {
            list,
            text: String::new(),
            mistake: None,
            too_long: false,
            format: Format::Json,
            filter: Filter::default(),
            state: None,
            severity: None,
            name: None,
            on: None,
            kinds,
            scope: caller.scope(),
            limit: DEFAULT_LIMIT,
            cursor: None,
            now_us: clock::now_us(),
        };
        let mut limit = None;
        for (name, value) in form_urlencoded::parse(query.unwrap_or_default().as_bytes()) {
            match &*name {
                _ if value.is_empty() => {}
                "limit" => limit = Some(value.parse().unwrap_or(0)),
                _ => {
                    let set = listing.set(&name, &value);
                    set.map_err(|cause| WebError::bad_request(format!("{name}: {cause}")))?;
                }
            }
        }
        listing.limit = list::checked_limit(listing.format, limit)?;
        match listing.text.parse() {
            Ok(filter) => listing.filter = filter,
            Err(mistake) => listing.mistake = Some(mistake),
        }
        Ok(listing)
    }

    fn kind(&self, word: &str) -> Result<&'static str, String> {
        let known = self.kinds.iter().copied().find(|kind| kind.eq_ignore_ascii_case(word));
        known.ok_or_else(|| format!("{word:?} is not one of: {}", self.kinds.join(", ")))
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), Box<dyn std::error::Error>> {
        match (name, self.list) {
            ("q", _) => self.text = value.to_owned(),
            ("state", _) => self.state = Some(value.parse()?),
            ("severity", _) => self.severity = Some(value.parse()?),
            ("kind", List::Findings) => self.name = Some(self.kind(value)?.to_owned()),
            ("rule", List::Alerts) => self.name = Some(value.to_owned()),
            ("on", List::Alerts) => self.on = Some(self.kind(value)?),
            ("format", _) => self.format = value.parse()?,
            ("cursor", _) => self.cursor = Some(value.to_owned()),
            (_, List::Findings) => {
                Err("the list takes only q, limit, cursor, format, state, severity and kind")?
            }
            (_, List::Alerts) => {
                Err("the list takes only q, limit, cursor, state, severity, rule and on")?
            }
        }
        Ok(())
    }

    /// In the order that they were stored. `select` is a [`Context::select`].
    pub async fn page<T: Row>(
        &self,
        store: &Store,
        select: Sql,
        id_of: fn(&T) -> i64,
    ) -> Result<Page<T>, WebError> {
        let after = self.cursor::<i64>()?.map(|id| sql!("x.id < ?", id));
        let query = self.first(select, after, sql!("x.id DESC"))?;
        self.fetch(store, query, |item| id_of(item).to_string()).await
    }

    /// In the order that they happened, which a device that was offline makes another.
    pub async fn page_by_time<T: Row>(
        &self,
        store: &Store,
        select: Sql,
        place_of: fn(&T) -> Cursor,
    ) -> Result<Page<T>, WebError> {
        let after = self.cursor::<Cursor>()?;
        let after = after.map(|it| sql!("(x.time_us, x.id) < (?, ?)", it.time_us, it.id));
        let order = || sql!("x.time_us DESC, x.id DESC");
        // No index has this order, so only ids are sorted, and only one page gets its context.
        let newest = self.first(select.clone(), after, order())?;
        let query =
            sql!("? WHERE x.id IN (SELECT id FROM (?) newest) ORDER BY ?", select, newest, order());
        self.fetch(store, query, |item| place_of(item).to_string()).await
    }

    fn cursor<T: std::str::FromStr>(&self) -> Result<Option<T>, WebError> {
        let cursor = self.cursor.as_deref().map(str::parse).transpose();
        cursor.map_err(|_| {
            WebError::bad_request("cursor: expected the next_cursor of an earlier answer")
        })
    }

    /// One row more than a page, if there are so many.
    fn first(&self, select: Sql, after: Option<Sql>, order: Sql) -> Result<Sql, FilterError> {
        let severe =
            |least| Severity::ALL.iter().filter(move |it| **it >= least).map(|it| it.as_str());
        let conditions = [
            Some(Context::within(self.scope)),
            Some(Context::matches(&self.filter, self.now_us)?),
            after,
            self.state.map(|state| sql!("x.state = ?", state.as_str())),
            self.severity.map(|least| sql!("x.severity ?", Sql::in_texts(severe(least)))),
            self.name.as_ref().map(|name| sql!("x.? = ?", sql!(self.list.name_column()), name)),
            self.on.map(|on| sql!("x.kind = ?", on)),
        ];
        let conditions = Sql::join(conditions.into_iter().flatten(), " AND ");
        Ok(sql!("? WHERE ? ORDER BY ? LIMIT ?", select, conditions, order, self.limit as i64 + 1))
    }

    async fn fetch<T: Row>(
        &self,
        store: &Store,
        query: Sql,
        cursor_of: impl Fn(&T) -> String,
    ) -> Result<Page<T>, WebError> {
        let mut items: Vec<T> = match self.mistake {
            Some(_) => Vec::new(),
            None => store.snapshot(Some(TIME_LIMIT)).await?.all(query).await?,
        };
        let more = items.len() > self.limit;
        items.truncate(self.limit);
        Ok(Page { next_cursor: items.last().filter(|_| more).map(cursor_of), items })
    }

    /// The list in its format, a page at a time. `fields` are the columns of a CSV.
    pub async fn respond<T: Serialize + 'static, F>(
        self,
        fields: &'static str,
        read: impl Fn(Self) -> F + Send + 'static,
    ) -> Result<Response, WebError>
    where
        F: Future<Output = Result<Page<T>, WebError>> + Send + 'static,
    {
        if let Some(mistake) = self.mistake {
            return Err(mistake.into());
        }
        let (list, format, limit, cursor) =
            (self.list, self.format, self.limit, self.cursor.clone());
        let pages = query::write_pages(fields, format, limit, cursor, move |cursor, limit| {
            let reading = read(Self { cursor, limit, ..self.clone() });
            async move { reading.await.map(|page| (page.items, page.next_cursor)) }
        });
        list::respond(list.as_str(), format, pages).await
    }

    /// A search that ran too long becomes a notice, so that its page keeps the search box.
    pub fn or_notice<T>(&mut self, page: Result<Page<T>, WebError>) -> Result<Page<T>, WebError> {
        self.too_long = matches!(&page, Err(it) if it.status == StatusCode::UNPROCESSABLE_ENTITY);
        if self.too_long { Ok(Page { items: Vec::new(), next_cursor: None }) } else { page }
    }

    pub fn status(&self) -> StatusCode {
        match (&self.mistake, self.too_long) {
            (Some(_), _) => StatusCode::BAD_REQUEST,
            (None, true) => StatusCode::UNPROCESSABLE_ENTITY,
            (None, false) => StatusCode::OK,
        }
    }

    /// The first page of the same list.
    pub fn link(&self) -> Link {
        Link::to(self.list.path())
            .with("q", self.text.trim())
            .with("state", self.state.map_or("", State::as_str))
            .with("severity", self.severity.map_or("", Severity::as_str))
            .with("on", self.on.unwrap_or_default())
            .with(self.list.name_column(), self.name.as_deref().unwrap_or(""))
    }

    pub fn is_narrowed(&self) -> bool {
        self.link().to_string().contains('?')
    }
}
