//! The Usage page, and its card on a session's page.

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use super::report::{self, By, Line, Report, Unmeasured};
use super::rows::TARGET;
use super::sums::Sum;
use super::{PATH, Prices};
use crate::activity::Period;
use crate::base::clock::{self, DAY_US, HOUR_US};
use crate::identity::{Caller, Scope};
use crate::query::filter::{Field, Filter, FilterError};
use crate::query::{self, DEFAULT_LIMIT, Search, SearchError, SessionItem};
use crate::sql;
use crate::store::Db;
use crate::web::chart::{self, Buckets, Chart};
use crate::web::{Choice, Link, Parameters, Shell, Site, WebError, render, show};

/// In each table, where the page shows all four.
const TOP_LINES: usize = 10;
/// In a notice.
const MAX_NAMES: usize = 8;
/// How far back the chart goes if the filter sets only an end.
const LONGEST_CHART_US: i64 = 90 * DAY_US;

#[derive(Template)]
#[template(path = "usage/index.html")]
struct UsagePage<'a> {
    shell: Shell,
    prices: &'a Prices,
    /// As it was typed, mistakes too.
    text: String,
    range: &'static str,
    by: Option<By>,
    ranges: Vec<Choice>,
    mistake: Option<FilterError>,
    /// Missing after a mistake, or a search that took too long.
    found: Option<Found>,
}

struct Found {
    since_us: Option<i64>,
    total: Sum,
    uses_telemetry: bool,
    chart: Chart,
    tables: Vec<Table>,
    unpriced_models: Vec<String>,
    unmeasured: Vec<Unmeasured>,
    unmeasured_link: Link,
}

struct Table {
    by: By,
    lines: Vec<Line>,
    more: Option<Link>,
}

#[derive(Template)]
#[template(path = "usage/session.html")]
pub struct SessionUsage {
    total: Sum,
    models: Vec<Line>,
    /// Missing if there are no prices.
    currency: Option<String>,
    uses_telemetry: bool,
    has_worked: bool,
}

pub async fn show(
    State(site): State<Site>,
    State(prices): State<Arc<Prices>>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    let period = Period::named(parameters.text("range").unwrap_or_default())?;
    let skipped = parameters.get::<u32>("cursor")?.unwrap_or(0) as usize;
    let mut page = UsagePage {
        shell: Shell::new(&caller, PATH, "Usage"),
        prices: &prices,
        text: parameters.text("q").unwrap_or_default().to_owned(),
        range: period.name,
        by: parameters.get("by")?,
        ranges: Vec::new(),
        mistake: None,
        found: None,
    };
    page.ranges = period.choices(&page.here());

    let db = &mut site.store.snapshot(Some(query::TIME_LIMIT)).await?;
    let status = match page.fill(db, caller.scope(), &period, skipped).await {
        Ok(()) => StatusCode::OK,
        Err(SearchError::Filter(mistake)) => {
            page.mistake = Some(mistake);
            StatusCode::BAD_REQUEST
        }
        Err(SearchError::TooLong | SearchError::TooMany) => StatusCode::UNPROCESSABLE_ENTITY,
        Err(error) => return Err(error.into()),
    };
    Ok((status, Extension(TARGET.fields()), render(&page)?).into_response())
}

impl UsagePage<'_> {
    async fn fill(
        &mut self,
        db: &mut Db,
        scope: Scope,
        period: &Period,
        skipped: usize,
    ) -> Result<(), SearchError> {
        let typed = Filter::parse(&self.text, TARGET.fields())?;
        let timeless = typed.without_field(Field::Since).without_field(Field::Until);
        self.ranges = period.choices(&self.here().with("q", &timeless));

        // Times in the filter take the place of the range.
        let (filter, buckets) = if typed.uses(Field::Since) || typed.uses(Field::Until) {
            self.ranges.iter_mut().for_each(|range| range.chosen = false);
            (typed.clone(), buckets_of(&typed))
        } else {
            (typed.with(Field::Since, &chart::spell(period.units.from_us))?, period.units)
        };
        let report = Report::load(db, &Search::new(filter.clone(), scope), self.prices).await?;

        let (all, places) = match self.by {
            Some(by) => (vec![by], skipped..skipped + DEFAULT_LIMIT),
            None => (vec![By::Model, By::User, By::Repo, By::Session], 0..TOP_LINES),
        };
        let mut tables = Vec::new();
        for by in all {
            let (lines, has_more) = report.lines(db, by, places.clone()).await?;
            let next = self.by.map_or(0, |_| places.end);
            let more = has_more.then(|| self.here().with("by", by).with("cursor", next));
            tables.push(Table { by, lines, more });
        }

        let series = vec![report.over_time(db, &buckets).await?];
        let within = Link::to(PATH).and(&timeless);
        self.found = Some(Found {
            since_us: filter.time_range(clock::now_us()).0,
            total: report.total,
            uses_telemetry: report.uses_telemetry,
            chart: Chart::of_counts(&buckets, series, |_| self.here(), &within),
            tables,
            unpriced_models: report.unpriced_models(),
            unmeasured: report::unmeasured(db, &filter, scope).await?,
            unmeasured_link: Link::to("/sessions").and(report::without_usage(&filter)?),
        });
        Ok(())
    }

    fn here(&self) -> Link {
        self.overview().with("by", self.by.map_or("", By::as_str))
    }

    fn overview(&self) -> Link {
        Link::to(PATH).with("q", &self.text).with("range", self.range)
    }

    fn narrowed(&self, table: &Table, key: &str) -> Link {
        let field = match table.by {
            By::Session => Field::Session,
            By::User => Field::User,
            By::Repo => Field::Repo,
            By::Model => Field::Model,
        };
        self.overview().having(field, key)
    }
}

/// A fleet's billions would not fit a phone. The chart and the tables have every digit.
fn in_short(tokens: impl show::Number) -> String {
    match tokens.number().unwrap_or(0) {
        tokens @ ..1_000_000 => show::count(tokens),
        tokens @ ..999_950_000 => format!("{:.1}\u{a0}M", tokens as f64 / 1e6),
        tokens => format!("{:.2}\u{a0}bn", tokens as f64 / 1e9),
    }
}

fn buckets_of(filter: &Filter) -> Buckets {
    let now_us = clock::now_us();
    let (since_us, until_us) = filter.time_range(now_us);
    let until_us = until_us.unwrap_or(now_us).min(now_us);
    Buckets::over(since_us.unwrap_or(until_us - LONGEST_CHART_US), until_us, HOUR_US)
}

impl Found {
    fn unmeasured_sessions(&self) -> i64 {
        self.unmeasured.iter().map(|agent| agent.sessions).sum()
    }
}

impl Table {
    fn heading(&self) -> &'static str {
        match self.by {
            By::Session => "Session",
            By::User => "Person",
            By::Repo => "Repository",
            By::Model => "Model",
        }
    }
}

impl SessionUsage {
    /// The caller has found the session within the viewer's scope.
    pub async fn load(
        db: &mut Db,
        session: &SessionItem,
        prices: &Prices,
    ) -> Result<Self, SearchError> {
        let also = Some(sql!("x.session_id = ?", session.id));
        let search = Search { also, ..Search::new(Filter::default(), Scope::Everyone) };
        let report = Report::load(db, &search, prices).await?;

        Ok(Self {
            total: report.total,
            models: report.lines(db, By::Model, 0..TOP_LINES).await?.0,
            currency: (!prices.is_empty()).then(|| prices.currency.clone()),
            uses_telemetry: report.uses_telemetry,
            has_worked: session.prompts + session.calls > 0,
        })
    }
}
