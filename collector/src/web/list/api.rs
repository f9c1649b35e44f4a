//! Answers a list, or one of its items.

use std::io;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::{Extension, Json};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::parameters::{described, narrowed};
use crate::identity::Caller;
use crate::query::{self, Format, Item};
use crate::web::openapi::{Content, Operation};
use crate::web::{Access, Parameters, Routes, Site, WebError};

impl Routes {
    /// Adds a list's routes under `/api/v1`.
    pub fn list<T: Item>(self, access: Access) -> Self {
        let (name, noun) = (T::schema_name(), T::NOUN);
        let downloads = const { &["application/x-ndjson", "text/csv"] };
        let search = Operation::new(format!("list{name}s"), format!("Search the {noun}s"))
            .taking(described(T::TARGET.fields()))
            .answering(Content::page_of::<T>().or(downloads));
        let fetch = Operation::new(format!("get{name}"), format!("One {noun}"))
            .answering(Content::json::<T>());

        let path = format!("/api/v1/{}", T::LIST);
        self.get(format!("{path}/{{id}}").leak(), access, one::<T>)
            .described(fetch)
            .get(path.leak(), access, list::<T>)
            .described(search)
    }
}

/// For a page whose own address serves downloads too.
pub async fn download_if_asked<T: Item>(
    site: &Site,
    caller: &Caller,
    parameters: &Parameters,
) -> Result<Option<Response>, WebError> {
    if matches!(parameters.get("format")?, None | Some(Format::Json)) {
        return Ok(None);
    }
    let known = described(T::TARGET.fields());
    parameters.allow_only(&Vec::from_iter(known.iter().map(|parameter| parameter.name)))?;
    respond::<T>(site, caller, parameters).await.map(Some)
}

async fn list<T: Item>(
    State(site): State<Site>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    respond::<T>(&site, &caller, &parameters).await
}

/// The first page is read before the status is sent. A later failure breaks the connection off
/// before the body's end, which every HTTP client reports.
async fn respond<T: Item>(
    site: &Site,
    caller: &Caller,
    parameters: &Parameters,
) -> Result<Response, WebError> {
    let fields = T::TARGET.fields();
    let format = parameters.get("format")?.unwrap_or(Format::Json);
    let limit = parameters.limit(format)?;
    let mut search = parameters.search(site, caller)?;
    let typed = parameters.text("q").unwrap_or_default();
    search.filter = narrowed(typed, &parameters.terms(fields)?, fields)?;

    let mut pages = query::download::<T>(site.store.clone(), search, format, limit).boxed();
    let first = pages.try_next().await?;
    let rest = pages.map_err(|error| {
        tracing::warn!(%error, "a download was broken off");
        io::Error::other(error)
    });
    let body = Body::from_stream(stream::iter(first.map(Ok)).chain(rest));

    let file = (format != Format::Json).then(|| {
        let name = format!("attachment; filename=\"hooktrail-{}.{format}\"", T::LIST);
        (header::CONTENT_DISPOSITION, name)
    });
    let kind = [(header::CONTENT_TYPE, format.content_type())];
    Ok((kind, AppendHeaders(file), Extension(fields), body).into_response())
}

async fn one<T: Item>(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<T>, WebError> {
    let id =
        id.parse().map_err(|_| WebError::bad_request("expected the number in an item's id"))?;
    let mut db = site.store.snapshot(Some(query::TIME_LIMIT)).await?;
    let item = query::by_id::<T>(&mut db, caller.scope(), id).await?;

    let mut item = item.ok_or_else(WebError::not_found)?;
    item.link_from(&site.public_url);
    Ok(Json(item))
}
