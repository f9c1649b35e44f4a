//! Which records a bundle is of.

use crate::base::clock;
use crate::base::ids::SessionId;
use crate::proof::Error;
use crate::query::filter::{Filter, Target};
use crate::store::Store;
use crate::web::audit;
use crate::{query, sql};

/// The most records in one bundle.
const MAX_RECORDS: i64 = 200_000;

pub enum Selection {
    /// By our number for it, or by the agent's id.
    Session(String),
    Search(Filter),
}

impl Selection {
    pub async fn ids(&self, store: &Store) -> Result<Vec<i64>, Error> {
        let condition = match self {
            Self::Session(id) => match id.parse::<i64>() {
                Ok(number) => sql!("r.session_id = ?", number),
                Err(_) => {
                    sql!("r.session_id IN (SELECT id FROM sessions WHERE external_id = ?)", id)
                }
            },
            Self::Search(filter) => filter
                .condition(Target::Records, clock::now_us())
                .map_err(|error| Error::Refused(error.to_string()))?,
        };
        let query = sql!(
            "SELECT r.id, r.session_id FROM ? WHERE ? LIMIT ?",
            Target::Records.tables(),
            condition,
            MAX_RECORDS + 1
        );
        let ids: Vec<(i64, Option<SessionId>)> =
            store.snapshot(Some(query::TIME_LIMIT)).await?.all(query).await?;
        if ids.len() as i64 > MAX_RECORDS {
            let message =
                format!("a bundle holds at most {MAX_RECORDS} records; narrow the filter");
            return Err(Error::Refused(message));
        }

        query::shown::note(ids.iter().filter_map(|(_, session_id)| *session_id));
        Ok(ids.into_iter().map(|(id, _)| id).collect())
    }

    /// A bundle is handed to others, and its filter may be a secret that somebody hunted for.
    pub async fn describe(&self, store: &Store) -> sqlx::Result<String> {
        Ok(match self {
            Self::Session(id) => format!("session {id}"),
            Self::Search(filter) => format!("search {}", audit::mask_filter(store, filter).await?),
        })
    }
}
