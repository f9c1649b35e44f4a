//! The query string of a list of alerts or findings, and one page of it, newest first.

use serde::Serialize;

use super::On;
use super::context::Context;
use super::triage::{List, State};
use crate::app::App;
use crate::auth::{Caller, Scope};
use crate::filter::Filter;
use crate::findings::{FindingKind, Severity};
use crate::pages::Link;
use crate::search::{DEFAULT_LIMIT, MAX_LIMIT, TIME_LIMIT};
use crate::server::WebError;
use crate::store::{Row, Sql};
use crate::{clock, sql};

pub(crate) struct Listing {
    pub list: List,
    pub filter: Filter,
    pub state: Option<State>,
    /// The least that is wanted.
    pub severity: Option<Severity>,
    /// A kind of finding, or an alert's rule.
    pub name: Option<String>,
    on: Option<On>,
    scope: Scope,
    limit: usize,
    before: Option<i64>,
}

#[derive(Serialize)]
pub(crate) struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

impl Listing {
    pub fn read(list: List, query: Option<String>, caller: &Caller) -> Result<Self, WebError> {
        let mut listing = Self {
            list,
            filter: Filter::default(),
            state: None,
            severity: None,
            name: None,
            on: None,
            scope: caller.scope(),
            limit: DEFAULT_LIMIT,
            before: None,
        };
        for (name, value) in form_urlencoded::parse(query.unwrap_or_default().as_bytes()) {
            if !value.is_empty() {
                let set = listing.set(&name, &value);
                set.map_err(|cause| WebError::bad_request(format!("{name}: {cause}")))?;
            }
        }
        Ok(listing)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), Box<dyn std::error::Error>> {
        match (name, self.list) {
            ("q", _) => self.filter = value.parse()?,
            ("state", _) => self.state = Some(value.parse()?),
            ("severity", _) => self.severity = Some(value.parse()?),
            ("kind", List::Findings) => self.name = Some(value.parse::<FindingKind>()?.to_string()),
            ("rule", List::Alerts) => self.name = Some(value.to_owned()),
            ("on", List::Alerts) => self.on = Some(value.parse()?),
            ("limit", _) => {
                let limit = value.parse().ok().filter(|limit| (1..=MAX_LIMIT).contains(limit));
                self.limit =
                    limit.ok_or(format!("expected a whole number from 1 to {MAX_LIMIT}"))?;
            }
            ("cursor", _) => {
                self.before =
                    Some(value.parse().or(Err("expected the next_cursor of an earlier answer"))?);
            }
            (_, List::Findings) => {
                Err("the list takes only q, limit, cursor, state, severity and kind")?
            }
            (_, List::Alerts) => {
                Err("the list takes only q, limit, cursor, state, severity, rule and on")?
            }
        }
        Ok(())
    }

    /// `select` is a [`Context::select`].
    pub async fn page<T: Row>(
        &self,
        app: &App,
        select: Sql,
        id_of: fn(&T) -> i64,
    ) -> Result<Page<T>, WebError> {
        let severe =
            |least| Severity::ALL.iter().filter(move |it| **it >= least).map(|it| it.as_str());
        let conditions = [
            Some(Context::within(self.scope)),
            Some(Context::matches(&self.filter, clock::now_us())?),
            self.before.map(|id| sql!("x.id < ?", id)),
            self.state.map(|state| sql!("x.state = ?", state.as_str())),
            self.severity.map(|least| sql!("x.severity ?", Sql::in_texts(severe(least)))),
            self.name.as_ref().map(|name| sql!("x.? = ?", sql!(self.list.name_column()), name)),
            self.on.map(|on| sql!("x.kind = ?", on.as_str())),
        ];
        let query = sql!(
            "? WHERE ? ORDER BY x.id DESC LIMIT ?",
            select,
            Sql::join(conditions.into_iter().flatten(), " AND "),
            self.limit as i64 + 1,
        );
        let mut items: Vec<T> = app.store.snapshot(Some(TIME_LIMIT)).await?.all(query).await?;
        let more = items.len() > self.limit;
        items.truncate(self.limit);
        Ok(Page {
            next_cursor: items.last().filter(|_| more).map(|it| id_of(it).to_string()),
            items,
        })
    }

    /// The first page of the same list.
    pub fn link(&self) -> Link {
        Link::to(self.list.path())
            .with("q", &self.filter)
            .with("state", self.state.map_or("", State::as_str))
            .with("severity", self.severity.map_or("", Severity::as_str))
            .with("on", self.on.map_or("", On::as_str))
            .with(self.list.name_column(), self.name.as_deref().unwrap_or(""))
    }

    pub fn is_narrowed(&self) -> bool {
        self.link().to_string().contains('?')
    }
}
