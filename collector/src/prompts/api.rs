//! The ranking as JSON, and the parameters that it shares with the page.

use axum::Json;
use axum::extract::State;
use serde_json::json;

use super::report::Report;
use crate::activity::Period;
use crate::identity::Caller;
use crate::query::Search;
use crate::query::filter::{Field, Filter, FilterError};
use crate::web::openapi::{Content, Operation, Parameter};
use crate::web::{Access, Parameters, Routes, Site, WebError, chart};

const DEFAULT_GROUPS: usize = 20;
const MAX_GROUPS: usize = 100;

pub(super) struct Question {
    /// As it was typed.
    pub typed: String,
    pub period: Period,
    /// Otherwise the filter's own `since:` says where to start.
    has_range: bool,
    pub skipped: usize,
    limit: usize,
}

pub(super) fn routes() -> Routes {
    let limit = Parameter {
        name: "limit",
        description: "Up to 100 groups, and 20 by default.",
        schema: json!({"type": "integer", "minimum": 1, "maximum": MAX_GROUPS}),
    };
    let operation = Operation::new("rankPermissionPrompts", "Permission prompts by the time lost")
        .taking(vec![
            Parameter::text("q", "A filter on the calls, such as `user:ana since:30d`.", None),
            Parameter::text(
                "range",
                "24h, 7d, 14d, 30d or 90d. It is 7d unless q has a since.",
                None,
            ),
            limit,
            Parameter::text("cursor", "The next_cursor of the page before.", None),
        ])
        .answering(Content::json::<Report>());
    Routes::default().get("/api/v1/permission-prompts", Access::READ, ranking).described(operation)
}

async fn ranking(
    State(site): State<Site>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Json<Report>, WebError> {
    let question = Question::read(&parameters)?;
    let search = question.search(&caller)?;
    Ok(Json(Report::make(&site.store, &search, question.skipped).await?))
}

impl Question {
    pub fn read(parameters: &Parameters) -> Result<Self, WebError> {
        let limit = parameters.page_limit(DEFAULT_GROUPS, MAX_GROUPS)?;
        let range = parameters.text("range").unwrap_or_default();
        Ok(Self {
            typed: parameters.text("q").unwrap_or_default().to_owned(),
            period: Period::named(range)?,
            has_range: !range.is_empty(),
            skipped: parameters.get("cursor")?.unwrap_or(0),
            limit,
        })
    }

    /// Whether the period counts, and not only the times in the filter.
    pub fn has_period(&self) -> bool {
        self.has_range
            || !self.typed.parse::<Filter>().is_ok_and(|filter| filter.uses(Field::Since))
    }

    pub fn search(&self, caller: &Caller) -> Result<Search, FilterError> {
        let mut filter: Filter = self.typed.parse()?;
        filter.check_needs_no_scan()?;
        if self.has_period() {
            filter = filter.with(Field::Since, &chart::spell(self.period.units.from_us))?;
        }
        Ok(Search { limit: self.limit, ..Search::new(filter, caller.scope()) })
    }
}
