//! The tokens that a filter matches, by session, person, repository or model.

use std::collections::HashMap;
use std::ops::Range;

use hooktrail_core::words;
use schemars::JsonSchema;
use serde::Serialize;

use super::Prices;
use super::rows::{self, TARGET};
use super::sums::{Alike, Sum, TOKENS};
use crate::base::ids::SessionId;
use crate::identity::Scope;
use crate::query::filter::{Field, Filter, Target};
use crate::query::{Item, Search, SearchError, SessionItem, shown};
use crate::sql;
use crate::store::{Db, Sql};
use crate::web::chart::{Buckets, Series};

/// Of people, repositories, models and prices in all their combinations.
const MAX_GROUPS: usize = 200_000;

words! {
    pub enum By {
        Session = "session",
        User = "user",
        Repo = "repo",
        Model = "model",
    }
}

/// The tokens of one session, person, repository or model.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Usage")]
pub struct Line {
    /// Missing for the tokens that have no person, or no repository.
    pub key: Option<String>,
    #[serde(flatten)]
    pub sum: Sum,
    /// Only by session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionItem>,
}

pub struct Report<'a> {
    pub total: Sum,
    /// The agent's telemetry gave some of it, which anybody with a shared token can send.
    pub uses_telemetry: bool,
    prices: &'a Prices,
    /// `FROM … WHERE …`
    matching: Sql,
    groups: Vec<(Group, Sum)>,
}

#[derive(sqlx::FromRow)]
struct Group {
    #[sqlx(flatten)]
    alike: Alike,
    person: Option<String>,
    repository: Option<String>,
    is_telemetry: bool,
    first_session: SessionId,
    last_session: SessionId,
}

#[derive(sqlx::FromRow)]
struct OfSession {
    #[sqlx(flatten)]
    alike: Alike,
    session_id: SessionId,
}

#[derive(sqlx::FromRow)]
struct OfBucket {
    time_us: i64,
    tokens: i64,
}

/// The sessions of one agent that have no usage.
#[derive(sqlx::FromRow)]
pub struct Unmeasured {
    pub agent: String,
    pub sessions: i64,
}

impl<'a> Report<'a> {
    pub async fn load(
        db: &mut Db,
        search: &Search,
        prices: &'a Prices,
    ) -> Result<Self, SearchError> {
        let matching = search.matching(TARGET)?;
        let query = sql!(
            "SELECT ?, (SELECT p.name FROM sessions s JOIN people p ON p.id = s.person_id
                        WHERE s.id = x.session_id) AS person, ? AS repository, x.is_telemetry,
                    MIN(x.session_id) AS first_session, MAX(x.session_id) AS last_session
             ? GROUP BY 1, 2, 3, person, repository, x.is_telemetry LIMIT ?",
            Alike::columns(prices),
            rows::repository(),
            matching.clone(),
            MAX_GROUPS as i64 + 1,
        );
        let found: Vec<Group> = db.all(query).await?;
        if found.len() > MAX_GROUPS {
            return Err(SearchError::TooMany);
        }

        // A total shows a session if it is of that session alone, as a count does.
        let ends = found.iter().flat_map(|group| [group.first_session, group.last_session]);
        let sessions = shown::Sessions::from_iter(ends);
        if sessions.len() == 1 {
            shown::note(sessions);
        }

        let uses_telemetry = found.iter().any(|group| group.is_telemetry);
        let (mut total, mut groups) = (Sum::default(), Vec::new());
        for group in found {
            let sum = group.alike.priced(prices);
            total.add(sum);
            groups.push((group, sum));
        }
        Ok(Self { total, uses_telemetry, prices, matching, groups })
    }

    /// The lines at these places, the largest being the first; and whether more follow.
    pub async fn lines(
        &self,
        db: &mut Db,
        by: By,
        places: Range<usize>,
    ) -> sqlx::Result<(Vec<Line>, bool)> {
        let mut lines = match by {
            By::Session => self.of_sessions(db, places.start, places.len() + 1).await?,
            By::User => self.by(|group| group.person.as_ref(), places.start),
            By::Repo => self.by(|group| group.repository.as_ref(), places.start),
            By::Model => self.by(|group| Some(&group.alike.model), places.start),
        };

        let has_more = lines.len() > places.len();
        lines.truncate(places.len());
        Ok((lines, has_more))
    }

    /// Those of which any token has no price, the largest first.
    pub fn unpriced_models(&self) -> Vec<String> {
        let models = self.by(|group| Some(&group.alike.model), 0).into_iter();
        models.filter(|line| line.sum.unpriced_tokens > 0).filter_map(|line| line.key).collect()
    }

    pub async fn over_time(&self, db: &mut Db, buckets: &Buckets) -> sqlx::Result<Series> {
        let query = sql!(
            "SELECT MAX(x.time_us) AS time_us, ? AS tokens ? GROUP BY x.time_us / ?",
            sql!(TOKENS),
            self.matching.clone(),
            buckets.step_us,
        );
        let mut series = Series::empty("tokens", buckets);
        for OfBucket { time_us, tokens } in db.all(query).await? {
            if let Some(index) = buckets.index(time_us) {
                series.values[index] = tokens;
            }
        }
        Ok(series)
    }

    fn by(&self, key: fn(&Group) -> Option<&String>, skipped: usize) -> Vec<Line> {
        let mut sums: HashMap<Option<&String>, Sum> = HashMap::new();
        for (group, sum) in &self.groups {
            sums.entry(key(group)).or_default().add(*sum);
        }

        let mut sums = Vec::from_iter(sums);
        sums.sort_unstable_by_key(|(key, sum)| (-sum.tokens, *key));
        let line =
            |(key, sum): (Option<&String>, Sum)| Line { key: key.cloned(), sum, session: None };
        sums.into_iter().skip(skipped).map(line).collect()
    }

    async fn of_sessions(
        &self,
        db: &mut Db,
        skipped: usize,
        most: usize,
    ) -> sqlx::Result<Vec<Line>> {
        // Adding 0 keeps SQLite on the index by time, and off the one that holds every session.
        let largest = sql!(
            "SELECT x.session_id + 0 ? GROUP BY 1 ORDER BY ? DESC, 1 LIMIT ? OFFSET ?",
            self.matching.clone(),
            sql!(TOKENS),
            most as i64,
            skipped as i64,
        );
        let ids: Vec<i64> = db.column(largest).await?;

        let query = sql!(
            "SELECT ?, x.session_id ? AND x.session_id ? GROUP BY 1, 2, 3, x.session_id",
            Alike::columns(self.prices),
            self.matching.clone(),
            Sql::in_ints(ids.iter().copied()),
        );
        let mut sums: HashMap<SessionId, Sum> = HashMap::new();
        for OfSession { alike, session_id } in db.all(query).await? {
            sums.entry(session_id).or_default().add(alike.priced(self.prices));
        }

        shown::note(ids.iter().copied().map(SessionId));
        let mut sessions = SessionItem::load(db, &ids).await?;
        sessions.sort_by_cached_key(|session| ids.iter().position(|id| *id == session.id.0));
        let line = |session: SessionItem| Line {
            key: session.origin.session_id.clone(),
            sum: sums.get(&session.id).copied().unwrap_or_default(),
            session: Some(session),
        };
        Ok(sessions.into_iter().map(line).collect())
    }
}

/// The filter for the sessions whose tokens a total lacks. Their model is often unknown too, so
/// terms about it are left out.
pub fn without_usage(filter: &Filter) -> Result<Filter, SearchError> {
    let of_sessions: Filter = filter.to_string().parse()?;
    let kept = of_sessions.only_clauses(|field| field.is_some_and(|field| field != Field::Model));
    Ok(kept.with(Field::Is, "no-usage")?)
}

pub async fn unmeasured(
    db: &mut Db,
    filter: &Filter,
    scope: Scope,
) -> Result<Vec<Unmeasured>, SearchError> {
    let matching = Search::new(without_usage(filter)?, scope).matching(Target::Sessions)?;
    let query =
        sql!("SELECT s.agent, COUNT(*) AS sessions ? GROUP BY 1 ORDER BY 2 DESC, 1", matching);
    Ok(db.all(query).await?)
}
