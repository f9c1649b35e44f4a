//! The list of the rules in force.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use hooktrail_detection::Rule;

use super::{PATH, RECENT_DAYS, Rules, page_of};
use crate::base::clock::{self, DAY_US};
use crate::base::text;
use crate::findings::rules::count_unchecked;
use crate::identity::Caller;
use crate::sql;
use crate::web::{self, Link, Page, Parameters, Shell, show};

const PAGE_ROWS: usize = 200;

#[derive(Template)]
#[template(path = "rules/list.html")]
struct RulesPage<'a> {
    shell: Shell,
    search: &'a str,
    own_rules: usize,
    matching: usize,
    rows: Vec<Row<'a>>,
    next: Option<Link>,
}

struct Row<'a> {
    rule: &'a Rule,
    hits: i64,
    /// The records that it was skipped on.
    skipped: i64,
}

pub(super) async fn show(
    State(state): State<Arc<Rules>>,
    caller: Caller,
    parameters: Parameters,
) -> Page {
    parameters.allow_only(&["q", "page"])?;
    let search = parameters.text("q").unwrap_or_default().trim();
    let page = parameters.get("page")?.map_or(1, NonZeroUsize::get);

    let mut db = state.site.store.read().await?;
    let since_us = clock::now_us() - RECENT_DAYS * DAY_US;
    let hits =
        sql!("SELECT rule, COUNT(*) FROM findings WHERE time_us >= ? GROUP BY rule", since_us);
    let hits: HashMap<String, i64> = db.all(hits).await?.into_iter().collect();
    let skipped = count_unchecked(&mut db).await?;

    let (rules, folded) = (&state.findings.rules, text::fold(search));
    let count = |counts: &HashMap<String, i64>, rule: &Rule| *counts.get(&rule.id).unwrap_or(&0);
    let mut rows: Vec<Row> = (rules.rules().filter(|rule| mentions(rule, &folded)))
        .map(|rule| Row { rule, hits: count(&hits, rule), skipped: count(&skipped, rule) })
        .collect();
    rows.sort_by_key(|Row { rule, hits, skipped }| {
        (*skipped == 0, rule.is_built_in, Reverse(*hits), rule.is_step_only, rule.title.clone())
    });

    let (matching, earlier) = (rows.len(), PAGE_ROWS.saturating_mul(page - 1));
    let has_more = matching.saturating_sub(earlier) > PAGE_ROWS;
    web::render(&RulesPage {
        shell: Shell::new(&caller, PATH, "Rules"),
        search,
        own_rules: rules.rules().filter(|rule| !rule.is_built_in).count(),
        matching,
        rows: rows.into_iter().skip(earlier).take(PAGE_ROWS).collect(),
        next: has_more.then(|| Link::to(PATH).with("q", search).with("page", page + 1)),
    })
}

fn mentions(rule: &Rule, folded: &str) -> bool {
    let texts = [&rule.title, &rule.id, &rule.author, &rule.file].into_iter();
    let mut texts = texts.chain(&rule.name).chain(&rule.tags);
    rule.kind.as_str() == folded || texts.any(|text| text::fold(text).contains(folded))
}
