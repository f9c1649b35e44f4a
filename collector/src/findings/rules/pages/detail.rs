//! One rule's page.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use hooktrail_detection::Rule;

use super::{PATH, RECENT_DAYS, Rules, page_of};
use crate::base::clock::{self, DAY_US};
use crate::findings::problems::{Verdicts, count_verdicts};
use crate::findings::rules::count_unchecked;
use crate::findings::rules::trial::Moment;
use crate::identity::Caller;
use crate::sql;
use crate::web::{self, Link, Page, Parameters, Shell, WebError, show};

const LATEST_HITS: i64 = 25;

#[derive(Template)]
#[template(path = "rules/detail.html")]
struct RulePage<'a> {
    shell: Shell,
    id: &'a str,
    about: About,
    /// There is none once it has left the set.
    rule: Option<&'a Rule>,
    is_off: bool,
    /// The steps of a correlation, or the correlations that a rule is a step of.
    related: Vec<&'a Rule>,
    hits: Hits,
    latest: Vec<Moment>,
    skipped: i64,
    findings: Link,
    verdicts: Verdicts,
    problems: Link,
}

#[derive(sqlx::FromRow)]
struct About {
    title: String,
    author: String,
    description: String,
    tags: String,
}

#[derive(sqlx::FromRow)]
struct Hits {
    stored: i64,
    recent: i64,
    silent: i64,
}

pub(super) async fn show(
    State(state): State<Arc<Rules>>,
    caller: Caller,
    parameters: Parameters,
) -> Page {
    parameters.allow_only(&["id"])?;
    let (rules, key) = (&state.findings.rules, parameters.text("id").unwrap_or_default());
    let rule = rules.rules().find(|rule| rule.id == key).or_else(|| rules.rule(key));
    let id = rule.map_or(key, |rule| &rule.id);

    let mut db = state.site.store.snapshot(None).await?;
    let about = sql!("SELECT title, author, description, tags FROM rules WHERE id = ?", id);
    let about: About = db.optional(about).await?.ok_or_else(WebError::not_found)?;

    let hits = sql!(
        "SELECT COUNT(*) AS stored, COUNT(*) FILTER (WHERE time_us >= ?) AS recent,
           COUNT(*) FILTER (WHERE hidden) AS silent FROM findings WHERE rule = ?",
        clock::now_us() - RECENT_DAYS * DAY_US,
        id,
    );
    let latest = "SELECT record_id FROM findings WHERE rule = ? ORDER BY time_us DESC LIMIT ?";
    let latest = db.column(sql!(latest, id, LATEST_HITS)).await?;

    let is_related =
        |other: &&Rule| names(other, id) || rule.is_some_and(|rule| names(rule, &other.id));
    let page = RulePage {
        shell: Shell::new(&caller, PATH, &about.title),
        id,
        about,
        rule,
        is_off: rule.is_some_and(|rule| state.findings.settings.off.contains(&rule.kind)),
        related: rules.rules().filter(is_related).collect(),
        hits: db.one(hits).await?,
        latest: Moment::of(&mut db, latest).await?,
        skipped: count_unchecked(&mut db).await?.remove(id).unwrap_or(0),
        findings: Link::to("/findings").with("rule", id),
        verdicts: count_verdicts(&mut db, id).await?,
        problems: Link::to("/problems").with("rule", id).with("q", "*"),
    };
    web::render(&page)
}

fn names(rule: &Rule, step_id: &str) -> bool {
    rule.correlation.iter().flat_map(|correlation| correlation.rules()).any(|id| id == step_id)
}

/// Where MITRE describes a tag such as `attack.t1552.001`.
fn technique_url(tag: &str) -> Option<String> {
    let number = tag.strip_prefix("attack.t")?;
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let path = number.split('.').all(is_number).then(|| number.replace('.', "/"))?;
    Some(format!("https://attack.mitre.org/techniques/T{path}/"))
}
