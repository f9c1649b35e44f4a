//! Tokens and their cost, as JSON.

use std::sync::Arc;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::Prices;
use super::report::{self, By, Line, Report};
use super::rows::TARGET;
use super::sums::Sum;
use crate::identity::Caller;
use crate::query::filter::Filter;
use crate::query::{self, DEFAULT_LIMIT, MAX_LIMIT, Search};
use crate::web::openapi::{Content, Operation, Parameter};
use crate::web::{Parameters, Site, WebError};

#[derive(Serialize, JsonSchema)]
struct UsagePage {
    /// The largest first.
    items: Vec<Line>,
    next_cursor: Option<String>,
    /// Of all pages.
    total: Sum,
    /// Missing if the config has no prices.
    currency: Option<String>,
    /// The models of which any token has no price.
    unpriced_models: Vec<String>,
    /// Sessions in which the agent worked, and whose tokens the total lacks. In the list of
    /// sessions they are `is:no-usage`.
    sessions_without_usage: i64,
}

pub fn description() -> Operation {
    let limit = Parameter {
        name: "limit",
        description: "Up to 1,000, and 100 by default.",
        schema: json!({"type": "integer", "minimum": 1}),
    };
    Operation::new("listUsage", "Add up tokens and their cost")
        .taking(vec![
            Parameter::filter(),
            Parameter::text("by", "By session, unless another is named.", Some(By::WORDS)),
            limit,
            Parameter::text("cursor", "The next_cursor of the page before.", None),
        ])
        .answering(Content::json::<UsagePage>())
}

pub async fn list(
    State(site): State<Site>,
    State(prices): State<Arc<Prices>>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    let filter = Filter::parse(parameters.text("q").unwrap_or_default(), TARGET.fields())?;
    let by = parameters.get("by")?.unwrap_or(By::Session);
    let skipped = parameters.get::<u32>("cursor")?.unwrap_or(0) as usize;
    let limit = parameters.page_limit(DEFAULT_LIMIT, MAX_LIMIT)?;

    let db = &mut site.store.snapshot(Some(query::TIME_LIMIT)).await?;
    let unmeasured = report::unmeasured(db, &filter, caller.scope()).await?;
    let report = Report::load(db, &Search::new(filter, caller.scope()), &prices).await?;
    let (items, has_more) = report.lines(db, by, skipped..skipped + limit).await?;

    let page = UsagePage {
        items,
        next_cursor: has_more.then(|| (skipped + limit).to_string()),
        total: report.total,
        currency: (!prices.is_empty()).then(|| prices.currency.clone()),
        unpriced_models: report.unpriced_models(),
        sessions_without_usage: unmeasured.iter().map(|agent| agent.sessions).sum(),
    };
    Ok((Extension(TARGET.fields()), Json(page)).into_response())
}
