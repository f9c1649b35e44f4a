//! The page that tries a rule on history.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use askama::Template;
use axum::Extension;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use hooktrail_detection::{Loaded, Problem, Rule, RuleSet, Source};
use serde::Deserialize;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use super::Rules;
use crate::base::clock;
use crate::base::values::Span;
use crate::findings::Findings;
use crate::findings::rules::trial::{Tally, Trial, WouldFind};
use crate::identity::Caller;
use crate::web::audit::PostedSearch;
use crate::web::{self, Form, Page, Shell, WebError, show};

pub(super) const PATH: &str = "/rules/try";
const TIME_LIMIT: Duration = Duration::from_secs(20);
/// Only the latest to arrive are shown. All are counted.
const SHOWN: usize = 200;
/// Each keeps a processor busy.
static TRIALS: Semaphore = Semaphore::const_new(2);

const EXAMPLE: &str = "\
title: kubectl against production
level: high
logsource:
  category: process_creation
detection:
  selection:
    Program: kubectl
    Words|contains: [' --context prod', ' --context=prod']
  condition: selection
";

#[derive(Template)]
#[template(path = "rules/try.html")]
struct TrialPage {
    shell: Shell,
    order: Order,
    verdict: Verdict,
}

#[derive(Clone, Deserialize)]
pub(super) struct Order {
    /// One or more rules, as a file would have them.
    #[serde(default)]
    text: String,
    /// In place of that, a rule that is in force.
    id: Option<String>,
    since: String,
}

#[derive(Default)]
struct Verdict {
    errors: Vec<String>,
    warnings: Vec<String>,
    titles: Vec<String>,
    tally: Option<Tally>,
    found: VecDeque<WouldFind>,
}

pub(super) async fn form(caller: Caller) -> Page {
    let order = Order { text: EXAMPLE.to_owned(), id: None, since: "30d".to_owned() };
    render(&caller, order, Verdict::default())
}

fn render(caller: &Caller, order: Order, verdict: Verdict) -> Page {
    web::render(&TrialPage { shell: Shell::new(caller, super::PATH, "Try a rule"), order, verdict })
}

pub(super) async fn run(
    State(state): State<Arc<Rules>>,
    caller: Caller,
    Form(order): Form<Order>,
) -> Result<Response, WebError> {
    let turn = TRIALS.try_acquire().map_err(|_| WebError::busy())?;
    let (findings, asked, runtime) = (state.findings.clone(), order.clone(), Handle::current());
    let verdict = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        runtime.block_on(judge(findings, &asked))
    });
    let verdict = verdict.await.map_err(WebError::internal)?.map_err(WebError::internal)?;

    // It shows what agents did, so it is logged as a search is.
    let search = PostedSearch(vec![
        ("rule".to_owned(), show::plain(verdict.titles.join(", "))),
        ("since".to_owned(), show::plain(&order.since)),
    ]);
    Ok((Extension(search), render(&caller, order, verdict)?).into_response())
}

async fn judge(mut findings: Findings, order: &Order) -> anyhow::Result<Verdict> {
    let deadline = Some(Instant::now() + TIME_LIMIT);
    let is_tried = |rule: &Rule| order.id.as_ref().map_or(!rule.is_built_in, |id| rule.id == *id);
    let mut verdict = Verdict::default();

    if order.id.is_none() {
        let source = Source { name: String::new(), text: order.text.clone() };
        let Loaded { rules, errors, warnings } = RuleSet::from_sources(&[source]);
        let failures = rules.check(is_tried).failures;
        verdict.errors = errors.iter().map(in_words).collect();
        verdict.warnings = warnings.iter().chain(&failures).map(in_words).collect();
        findings.rules = Arc::new(rules);
    }

    let tried = findings.rules.rules().filter(|rule| is_tried(rule));
    verdict.titles = tried.map(|rule| rule.title.clone()).collect();
    if verdict.titles.is_empty() && verdict.errors.is_empty() {
        verdict.errors.push("There is no rule to try.".to_owned());
    }
    let since = order.since.parse::<Span>().map_err(|cause| verdict.errors.push(cause));
    let (Ok(since), true) = (since, verdict.errors.is_empty()) else { return Ok(verdict) };

    let since_us = clock::now_us() - since.as_us();
    let trial = Trial { findings: &findings, is_tried: &is_tried, since_us, deadline };
    let keep = |found| {
        verdict.found.push_front(found);
        verdict.found.truncate(SHOWN);
    };
    verdict.tally = Some(trial.run(keep).await?);
    verdict.found.make_contiguous().sort_by_key(|found| Reverse(found.at.time_us));
    Ok(verdict)
}

fn in_words(Problem { line, cause, .. }: &Problem) -> String {
    line.map_or_else(|| cause.clone(), |line| format!("Line {line}: {cause}"))
}
