//! Puts who looked at what into the log, for every route, without letting a poller flood it.
//!
//! A download always has an entry. A view has one unless the same caller made the same view in
//! the same ten minutes; paging through a list is one view.

mod query;

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use axum::http::response::Parts;
use axum::http::{Uri, header};
use serde_json::json;

pub use query::{mark, mask_filter};

use super::Address;
use crate::base::clock::{self, MINUTE_US};
use crate::base::ids::TokenId;
use crate::base::text;
use crate::identity::{Caller, tokens};
use crate::log::Audit;
use crate::web::Site;

const WINDOW_US: i64 = 10 * MINUTE_US;
/// Of one caller and route in a window. One more entry says that the rest go unlisted.
const MAX_SEARCHES: usize = 100;
const MAX_PAGES: usize = 2_000;
const MAX_QUERY_BYTES: usize = 4 << 10;
/// A reader does not wait longer for the entry, which stays queued.
const MAX_WAIT: Duration = Duration::from_secs(2);
/// They move through one list, or say how far a client has got.
const PAGING: &[&str] = &["cursor", "limit", "after", "before", "page", "counts", "progress"];
/// The routes that show nothing of what agents did. Any other is logged.
const WITHOUT_CONTENT: &[&str] =
    &["/metrics", "/account", "/access", "/audit", "/api/v1/audit", "/devices", "/api/v1/devices"];
/// A browser asks for this every few seconds, and gets only its own person's alerts.
const NOTIFICATIONS: &str = "/api/v1/notifications";

#[derive(Default)]
pub struct RecentViews(Mutex<Window>);

#[derive(Default)]
struct Window {
    number: i64,
    seen: HashMap<(TokenId, &'static str), HashSet<Vec<u8>>>,
}

#[derive(Debug, PartialEq)]
enum Novelty {
    New,
    FirstUnlisted,
    Known,
}

pub struct View {
    pub route: &'static str,
    pub uri: Uri,
    pub from: Address,
}

impl View {
    /// A failure is only reported: a collector whose disk is full must still be readable.
    pub async fn record(self, site: &Site, caller: &Caller, response: &Parts) {
        let disposition = response.headers.get(header::CONTENT_DISPOSITION);
        let download = disposition.is_some_and(|it| it.as_bytes().starts_with(b"attachment"));
        if !response.status.is_success() || (!download && is_without_content(self.route)) {
            return;
        }
        let (path, parameters) =
            (text::shorten(self.uri.path(), MAX_QUERY_BYTES), self.parameters());
        let (key, view) = ((caller.token_id, self.route), format!("{path}?{parameters:?}"));
        let action = match download {
            true => "content.downloaded",
            false => match site.recent_views.note(clock::now_us(), key, &view) {
                Novelty::New => "content.viewed",
                Novelty::FirstUnlisted => "content.viewed_many",
                Novelty::Known => return,
            },
        };

        // A list says in its answer which fields its filter could have.
        let fields = response.extensions.get().copied().unwrap_or_default();
        let query = query::describe(&site.store, &site.access_key, fields, &parameters).await;
        let query = text::shorten(&query, MAX_QUERY_BYTES);
        let details = json!({
            "path": path, "query": query, "address": self.from.0, "token_id": caller.token_id,
        });
        let entry = Audit { action, actor: &caller.name, details }.into_batch();
        if let Ok(Err(error)) = tokio::time::timeout(MAX_WAIT, site.log.write(entry)).await {
            tracing::error!(%error, action, token_id = caller.token_id.0, "cannot log a view");
            site.recent_views.forget(key);
        }
    }

    fn parameters(&self) -> Vec<(String, String)> {
        let pairs = form_urlencoded::parse(self.uri.query().unwrap_or_default().as_bytes());
        let pairs = pairs.filter(|(name, value)| !value.is_empty() && !PAGING.contains(&&**name));
        pairs.map(|(name, value)| (name.into_owned(), value.into_owned())).collect()
    }
}

fn is_without_content(route: &str) -> bool {
    route == NOTIFICATIONS
        || WITHOUT_CONTENT.contains(&route.trim_end_matches("/{id}").trim_end_matches("/counts"))
}

impl RecentViews {
    fn note(&self, now_us: i64, key: (TokenId, &'static str), view: &str) -> Novelty {
        let mut window = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if window.number != now_us / WINDOW_US {
            *window = Window { number: now_us / WINDOW_US, seen: HashMap::new() };
        }
        let most = if key.1.contains('{') { MAX_PAGES } else { MAX_SEARCHES };
        let seen = window.seen.entry(key).or_default();
        if seen.len() > most || !seen.insert(tokens::digest(view)) {
            Novelty::Known
        } else if seen.len() > most {
            Novelty::FirstUnlisted
        } else {
            Novelty::New
        }
    }

    fn forget(&self, key: (TokenId, &'static str)) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).seen.remove(&key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_poller_gets_a_bounded_number_of_entries_in_each_window() {
        let recent = RecentViews::default();
        let note = |now_us, token_id, view: &str| {
            recent.note(now_us, (super::TokenId(token_id), "/calls"), view)
        };
        assert_eq!([note(0, 1, "a"), note(1, 1, "a")], [Novelty::New, Novelty::Known]);
        let all: Vec<_> = (0..1_000).map(|number| note(2, 2, &number.to_string())).collect();
        assert_eq!(all.iter().filter(|it| **it != Novelty::Known).count(), MAX_SEARCHES + 1);
        assert_eq!(all[MAX_SEARCHES], Novelty::FirstUnlisted);
        assert_eq!(note(WINDOW_US, 1, "a"), Novelty::New);
    }
}
