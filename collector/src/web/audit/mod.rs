//! Puts who looked at what into the log, for every route, without letting a poller flood it.
//!
//! A download always has an entry. A view has one unless the same caller made the same view in
//! the same ten minutes; paging through a list is one view. Either way, the entry comes to know
//! each session that was shown: those of a search's rows, and those that an answer points to.

mod query;
mod recent;
pub mod sessions;
pub mod tables;
mod trail;
mod upkeep;

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::response::Parts;
use axum::http::{HeaderName, Method, Uri, header};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use serde_json::json;

pub use query::{mark, mask_filter};
pub use recent::RecentViews;
pub use trail::{Reading, SESSION_KEYS, Trail};
pub use upkeep::start;

use super::{Address, Site, WebError};
use crate::base::ids::SessionId;
use crate::base::{clock, text};
use crate::identity::Caller;
use crate::log::AuditAction;
use crate::query::shown::{self, Sessions};
use crate::sql;
use crate::store::{Sql, Store};

const MAX_QUERY_BYTES: usize = 4 << 10;
/// A reader does not wait longer for the entry, which is still written.
const MAX_WAIT: Duration = Duration::from_secs(2);
/// They move through one list, or say how far a client has got.
const PAGING: &[&str] = &["cursor", "limit", "after", "before", "page", "counts", "progress"];
/// The routes that show nothing of what agents did. Any other is logged.
const WITHOUT_CONTENT: &[&str] = &[
    "/metrics",
    "/account",
    "/access",
    "/audit",
    "/api/v1/audit",
    "/devices",
    "/api/v1/devices",
    "/verify",
    "/api/v1/verifications",
];
/// A browser asks for this every few seconds, and gets only its own person's alerts.
const NOTIFICATIONS: &str = "/api/v1/notifications";

/// In the answer to a form that is a search, the parameters under which it is logged.
#[derive(Clone)]
pub struct PostedSearch(pub Vec<(String, String)>);

pub(super) struct View {
    pub route: &'static str,
    pub method: Method,
    pub uri: Uri,
    pub from: Address,
}

impl View {
    /// Logs the answer before it goes out, and each further part of a download before that does.
    pub async fn record(
        self,
        site: &Site,
        caller: &Caller,
        answering: impl Future<Output = Response>,
    ) -> Response {
        let (response, sessions) = shown::during(answering).await;
        let is_download = has_header(&response, header::CONTENT_DISPOSITION, "attachment");
        let is_page = has_header(&response, header::CONTENT_TYPE, "text/html");
        let is_json = has_header(&response, header::CONTENT_TYPE, "application/json");
        if !response.status().is_success() || (!is_download && is_without_content(self.route)) {
            return response;
        }

        let (head, mut body) = response.into_parts();
        let mut seen = Seen { sessions, calls: Vec::new() };

        // A search's JSON is left alone, since what an agent sent could pass for a key in it.
        let is_whole = body.size_hint().exact().is_some();
        let is_read = self.method == Method::GET;
        if is_page || (is_json && is_read && is_whole && seen.sessions.is_empty()) {
            let text = match axum::body::to_bytes(body, usize::MAX).await {
                Ok(text) => text,
                Err(error) => return WebError::internal(error).into_response(),
            };
            seen.add_mentions(&String::from_utf8_lossy(&text), is_page);
            body = Body::from(text);
        }

        // Any other form is a view only if its answer shows sessions.
        let is_view = is_read || head.extensions.get::<PostedSearch>().is_some();
        if !is_view && seen.sessions.is_empty() && seen.calls.is_empty() {
            return Response::from_parts(head, body);
        }

        let trail = self.trail(site, caller, &head, is_download);
        seen.note(site.store.clone(), trail.clone()).await;
        if !is_whole {
            body = followed(body, site.store.clone(), trail);
        }
        Response::from_parts(head, body)
    }

    fn trail(&self, site: &Site, caller: &Caller, head: &Parts, is_download: bool) -> Arc<Trail> {
        let path = text::shorten(self.uri.path(), MAX_QUERY_BYTES);
        let posted = head.extensions.get::<PostedSearch>();
        let parameters = posted.map_or_else(|| self.parameters(), |posted| posted.0.clone());
        let view = format!("{path}?{parameters:?}");

        let begin = |action| {
            let details =
                json!({"path": path, "address": self.from.0, "token_id": caller.token_id});
            // A list says in its answer which fields its filter could have.
            let fields = head.extensions.get().copied().unwrap_or_default();
            let reading =
                Reading { action, actor: caller.name.clone(), details, parameters, fields };
            Trail::new(&site.store, reading)
        };
        if is_download {
            return Arc::new(begin(AuditAction::ContentDownloaded));
        }
        site.recent_views.find_or_begin(
            clock::now_us(),
            (caller.token_id, self.route),
            &view,
            begin,
        )
    }

    fn parameters(&self) -> Vec<(String, String)> {
        let pairs = form_urlencoded::parse(self.uri.query().unwrap_or_default().as_bytes());
        let pairs = pairs.filter(|(name, value)| !value.is_empty() && !PAGING.contains(&&**name));
        pairs.map(|(name, value)| (name.into_owned(), value.into_owned())).collect()
    }
}

fn has_header(response: &Response, name: HeaderName, start: &str) -> bool {
    response.headers().get(name).is_some_and(|value| value.as_bytes().starts_with(start.as_bytes()))
}

fn is_without_content(route: &str) -> bool {
    route == NOTIFICATIONS
        || WITHOUT_CONTENT.contains(&route.trim_end_matches("/{id}").trim_end_matches("/counts"))
}

fn followed(body: Body, store: Store, trail: Arc<Trail>) -> Body {
    Body::from_stream(shown::in_each(body.into_data_stream()).then(move |(part, sessions)| {
        let (store, trail) = (store.clone(), trail.clone());
        async move {
            if !sessions.is_empty() {
                Seen { sessions, calls: Vec::new() }.note(store, trail).await;
            }
            part
        }
    }))
}

struct Seen {
    sessions: Sessions,
    calls: Vec<i64>,
}

impl Seen {
    /// A route that has SQL of its own still links to what it shows, or gives its key.
    fn add_mentions(&mut self, text: &str, is_page: bool) {
        if is_page {
            self.sessions.extend(numbers_after(text, "href=\"/sessions/").map(SessionId));
            self.calls.extend(numbers_after(text, "href=\"/calls/"));
        } else {
            self.sessions.extend(numbers_after(text, "\"session_key\":").map(SessionId));
        }
    }

    /// A failure is only reported: a collector whose disk is full must still be readable.
    async fn note(mut self, store: Store, trail: Arc<Trail>) {
        let noting = async move {
            if !self.calls.is_empty() {
                let query = "SELECT session_id FROM tool_calls WHERE id ?";
                let query = sql!(query, Sql::in_ints(self.calls));
                self.sessions.extend(store.read().await?.column::<SessionId>(query).await?);
            }
            trail.note(self.sessions).await
        };
        let reporting = tokio::spawn(async {
            if let Err(error) = noting.await {
                tracing::error!(%error, "cannot log a view");
            }
        });
        let _ = tokio::time::timeout(clock::patience(MAX_WAIT), reporting).await;
    }
}

fn numbers_after<'a>(text: &'a str, lead: &'a str) -> impl Iterator<Item = i64> + 'a {
    let rests = text.split(lead).skip(1);
    rests.filter_map(|rest| rest.split(['"', '/', '?', '#', ',', '}']).next()?.parse().ok())
}
