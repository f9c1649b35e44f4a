//! The Explore page, and the page of one secret.

use askama::Template;
use axum::extract::{Path, State};
use axum::response::Redirect;

use super::Explore;
use super::api::LeakedValue;
use super::secrets::{self, MAX_SIGHTINGS, Sighting};
use super::usage::{PAGE_ROWS, Survey, Usage};
use crate::activity::Period;
use crate::base::clock::{self, DAY_US, MINUTE_US};
use crate::identity::Caller;
use crate::query::filter::{Field, Filter};
use crate::query::{self, SearchError};
use crate::views::actions::{self, EntityKind};
use crate::web::{Choice, Form, Link, Page, Parameters, Shell, WebError, chart, render, show};

const PATH: &str = "/explore";
const WEEK_US: i64 = 7 * DAY_US;
const PEOPLE_SHOWN: usize = 3;

struct Topic {
    /// In the address.
    name: &'static str,
    title: &'static str,
    kind: EntityKind,
    field: Field,
}

#[rustfmt::skip]
static TOPICS: [Topic; 5] = [
    Topic { name: "domain", title: "Domains", kind: EntityKind::Domain, field: Field::Domain },
    Topic { name: "package", title: "Packages", kind: EntityKind::Package, field: Field::Package },
    Topic { name: "program", title: "Programs", kind: EntityKind::Program, field: Field::Program },
    Topic { name: "repo", title: "Repositories", kind: EntityKind::Repository, field: Field::Repo },
    Topic { name: "mcp", title: "MCP servers", kind: EntityKind::McpServer, field: Field::Mcp },
];

#[derive(Template)]
#[template(path = "explore/index.html")]
struct ExplorePage {
    shell: Shell,
    topic: &'static Topic,
    topics: Vec<Choice>,
    ranges: Vec<Choice>,
    news: Vec<News>,
    only_new: bool,
    week_us: i64,
    /// The list of the calls that the page counts.
    calls: Link,
    usages: Vec<Usage>,
    next: Option<Link>,
    has_backlog: bool,
}

struct News {
    title: &'static str,
    count: i64,
    link: Link,
}

#[derive(Template)]
#[template(path = "explore/secret.html")]
struct SecretPage {
    shell: Shell,
    fingerprint: String,
    sightings: Vec<Sighting>,
    has_more: bool,
    needs_context: bool,
    has_backlog: bool,
}

pub(super) async fn explore(
    State(explore): State<Explore>,
    caller: Caller,
    parameters: Parameters,
) -> Page {
    let topic = Topic::named(parameters.text("kind").unwrap_or_default())?;
    let page: u32 = parameters.get("page")?.unwrap_or(0);
    let range = parameters.text("range").unwrap_or_default();
    let only_new = range == "new";
    let period = Period::named(if only_new { "" } else { range })?;

    let week_us = (clock::now_us() - WEEK_US) / MINUTE_US * MINUTE_US;
    let since_us = if only_new { week_us } else { period.units.from_us };
    let survey = |topic: &Topic| Survey { scope: caller.scope(), kind: topic.kind };
    let here = Link::to(PATH).with("kind", topic.name).with("range", range);

    let db = &mut explore.store.snapshot(Some(query::TIME_LIMIT)).await?;
    let usages = survey(topic).list(db, since_us, only_new, page).await;
    let mut usages = usages.map_err(SearchError::from)?;
    let next = (usages.len() > PAGE_ROWS).then(|| here.with("page", u64::from(page) + 1));
    usages.truncate(PAGE_ROWS);

    let mut news = Vec::new();
    for topic in &TOPICS {
        let count = survey(topic).count_new(db, week_us).await.map_err(SearchError::from)?;
        let link = here.with("kind", topic.name).with("range", "new");
        news.push(News { title: topic.title, count, link });
    }

    let mut ranges = period.choices(&here);
    ranges.iter_mut().for_each(|choice| choice.chosen &= !only_new);
    ranges.push(Choice {
        label: "New this week",
        link: here.with("range", "new"),
        chosen: only_new,
    });

    let has_backlog = actions::has_backlog(db).await?;
    render(&ExplorePage {
        shell: Shell::new(&caller, PATH, "Explore"),
        topics: TOPICS.iter().map(|other| other.choice(&here, topic)).collect(),
        calls: Link::to("/calls").and(format_args!("since:{}", chart::spell(since_us))),
        has_backlog,
        topic,
        ranges,
        news,
        only_new,
        week_us,
        usages,
        next,
    })
}

/// The value comes in the body, and only its fingerprint goes on into an address.
pub(super) async fn follow_secret(
    State(explore): State<Explore>,
    Form(LeakedValue { value }): Form<LeakedValue>,
) -> Result<Redirect, WebError> {
    let found = secrets::fingerprint(&explore.capture, &value)?;
    let format = if found.needs_context { "unknown" } else { "" };
    Ok(Redirect::to(&Link::to_secret(&found.digits).with("format", format).to_string()))
}

pub(super) async fn secret(
    State(explore): State<Explore>,
    caller: Caller,
    Path(fingerprint): Path<String>,
    parameters: Parameters,
) -> Page {
    let fingerprint = fingerprint.to_ascii_lowercase();
    let is_hex = fingerprint.bytes().all(|byte| byte.is_ascii_hexdigit());
    if !is_hex || format!("secret:{fingerprint}").parse::<Filter>().is_err() {
        return Err(WebError::missing("this is no fingerprint"));
    }

    let db = &mut explore.store.snapshot(Some(query::TIME_LIMIT)).await?;
    let mut sightings = secrets::sightings(db, caller.scope(), &fingerprint).await?;
    let has_more = sightings.len() > MAX_SIGHTINGS;
    sightings.truncate(MAX_SIGHTINGS);

    render(&SecretPage {
        shell: Shell::new(&caller, PATH, format!("Secret {fingerprint}")),
        needs_context: parameters.text("format") == Some("unknown"),
        has_backlog: actions::has_backlog(db).await?,
        fingerprint,
        sightings,
        has_more,
    })
}

impl Topic {
    fn named(name: &str) -> Result<&'static Self, WebError> {
        TOPICS.iter().find(|topic| topic.name == name || name.is_empty()).ok_or_else(|| {
            let names = Vec::from_iter(TOPICS.iter().map(|topic| topic.name)).join(", ");
            WebError::bad_request(format!("the kind must be one of {names}"))
        })
    }

    fn choice(&self, page: &Link, chosen: &Self) -> Choice {
        let link = page.with("kind", self.name);
        Choice { label: self.title, link, chosen: self.name == chosen.name }
    }
}

impl ExplorePage {
    fn calls_of(&self, usage: &Usage) -> Link {
        self.calls.having(self.topic.field, &usage.name)
    }
}

impl SecretPage {
    fn list(&self, path: &str) -> Link {
        Link::to(path).having(Field::Secret, &self.fingerprint)
    }
}
