//! Answers a list, or one of its items.

use std::error::Error;
use std::io;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, RawQuery, State};
use axum::http::header;
use axum::response::{AppendHeaders, IntoResponse, Response};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};

use super::parameters::Parameters;
use crate::identity::Caller;
use crate::query::{self, Format, Item};
use crate::web::Site;
use crate::web::WebError;

pub async fn list<T: Item>(
    State(site): State<Site>,
    caller: Caller,
    RawQuery(query): RawQuery,
) -> Result<Response, WebError> {
    let Parameters { search, format, limit } =
        Parameters::read(&query.unwrap_or_default(), caller.scope())?;
    respond(T::LIST, format, query::download::<T>(site.store.clone(), search, format, limit)).await
}

/// The first page is read before the status is sent. A later failure breaks the connection off
/// before the body's end, which every HTTP client reports.
pub async fn respond<E: Error + Into<WebError> + Send + Sync + 'static>(
    list: &str,
    format: Format,
    pages: impl Stream<Item = Result<Vec<u8>, E>> + Send + 'static,
) -> Result<Response, WebError> {
    let mut pages = pages.boxed();
    let first = pages.try_next().await.map_err(E::into)?;
    let rest = pages.map_err(|error| {
        tracing::warn!(%error, "a download was broken off");
        io::Error::other(error)
    });
    let file = (format != Format::Json).then(|| {
        let name = format!("attachment; filename=\"hooktrail-{list}.{format}\"");
        (header::CONTENT_DISPOSITION, name)
    });
    let body = Body::from_stream(stream::iter(first.map(Ok)).chain(rest));
    Ok(([(header::CONTENT_TYPE, format.content_type())], AppendHeaders(file), body).into_response())
}

pub async fn one<T: Item>(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<T>, WebError> {
    let id =
        id.parse().map_err(|_| WebError::bad_request("expected the number in an item's id"))?;
    let mut db = site.store.snapshot(Some(query::TIME_LIMIT)).await?;
    query::by_id(&mut db, caller.scope(), id).await?.map(Json).ok_or_else(WebError::not_found)
}
