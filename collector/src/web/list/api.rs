//! Answers a list, its counts, or one of its items.

use std::io;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderName, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::{Extension, Json};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::parameters::{described, described_for_counts, narrowed};
use crate::identity::Caller;
use crate::query::{self, CountPage, Download, Format, Item, NotSearched, Search};
use crate::web::openapi::{Content, Operation};
use crate::web::parameters::refusal;
use crate::web::{Access, Parameters, Routes, Site, WebError};

const NOT_SEARCHED: HeaderName = HeaderName::from_static("hooktrail-not-searched");

/// The JSON that a [`Download`] writes, for the API's description.
#[derive(serde::Serialize, schemars::JsonSchema)]
#[schemars(rename = "{T}Page")]
struct Page<T> {
    items: Vec<T>,
    next_cursor: Option<String>,
    not_searched: NotSearched,
}

impl Routes {
    /// Adds a list's routes under `/api/v1`.
    pub fn list<T: Item>(self, access: Access) -> Self {
        let (name, noun) = (T::schema_name(), T::NOUN);
        let downloads = const { &["application/x-ndjson", "text/csv"] };
        let search = Operation::new(format!("list{name}s"), format!("Search the {noun}s"))
            .taking(described(T::TARGET.fields()))
            .answering(Content::json::<Page<T>>().or(downloads));
        let count =
            Operation::new(format!("count{name}s"), format!("Count the {noun}s by a field"))
                .taking(described_for_counts(T::TARGET))
                .answering(Content::json::<CountPage>());
        let fetch = Operation::new(format!("get{name}"), format!("One {noun}"))
            .answering(Content::json::<T>());

        let path = format!("/api/v1/{}", T::LIST);
        self.get(format!("{path}/{{id}}").leak(), access, one::<T>)
            .described(fetch)
            .get(format!("{path}/counts").leak(), access, counts::<T>)
            .described(count)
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
    let format = parameters.get("format")?.unwrap_or(Format::Json);
    let with_progress = parameters.get("progress")?.unwrap_or(false);
    if with_progress && format != Format::JsonLines {
        return Err(refusal("progress", "it goes only with format=jsonl"));
    }
    let limit = parameters.limit(format)?;
    let cursor = parameters.get("cursor")?;
    let search = Search { cursor, ..filtered::<T>(site, caller, parameters)? };

    let download = Download { store: site.store.clone(), search, format, limit, with_progress };
    let mut pages = download.pages::<T>().boxed();
    let (first, end) = pages.try_next().await?.unzip();
    let rest = pages.map_ok(|(bytes, _)| bytes).map_err(|error| {
        tracing::warn!(%error, "a download was broken off");
        io::Error::other(error)
    });
    let body = Body::from_stream(stream::iter(first.map(Ok)).chain(rest));

    let file = (format != Format::Json).then(|| {
        let name = format!("attachment; filename=\"hooktrail-{}.{format}\"", T::LIST);
        (header::CONTENT_DISPOSITION, name)
    });
    let not_searched = end.filter(|_| file.is_some()).map(|end| as_header(end.not_searched));
    let kind = [(header::CONTENT_TYPE, format.content_type())];
    let headers = AppendHeaders(file.into_iter().chain(not_searched));
    Ok((kind, headers, Extension(T::TARGET.fields()), body).into_response())
}

/// A file has no place for it. A scan that goes on after the headers may find more.
fn as_header(known: NotSearched) -> (HeaderName, String) {
    let exact = known.exact && !known.not_reached;
    let known = NotSearched {
        exact,
        not_reached: false,
        reached: None,
        deeper_search: None,
        cannot_tell_search: None,
        ..known
    };
    (NOT_SEARCHED, query::json_line(&known))
}

async fn counts<T: Item>(
    State(site): State<Site>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    let (field, skipped) = parameters.counting(T::TARGET)?;
    let limit = parameters.limit(Format::Json)?;
    let search = Search { limit, ..filtered::<T>(&site, &caller, &parameters)? };

    let page = search.counts::<T>(&site.store, field, skipped).await?;
    Ok((Extension(T::TARGET.fields()), Json(page)).into_response())
}

fn filtered<T: Item>(
    site: &Site,
    caller: &Caller,
    parameters: &Parameters,
) -> Result<Search, WebError> {
    let (fields, typed) = (T::TARGET.fields(), parameters.text("q").unwrap_or_default());
    let filter = narrowed(typed, &parameters.terms(fields)?, fields)?;
    Ok(Search { filter, ..parameters.search(site, caller)? })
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
