//! A whole search as JSON, JSON Lines or CSV, a page at a time.
//!
//! Each page is read in a transaction of its own, so a slow reader holds no connection.

use std::fmt::Display;

use futures_util::{Stream, stream};
use hooktrail_core::words;
use serde::Serialize;
use serde_json::Value;

use super::{Item, MAX_LIMIT, Search, SearchError};
use crate::store::Store;

words! {
    pub enum Format {
        /// `{"items": […], "next_cursor": …}`
        Json = "json",
        JsonLines = "jsonl",
        Csv = "csv",
    }
}

/// Excel takes 32,767 UTF-16 units in a cell, and spills the rest into the rows below.
const MAX_CELL_BYTES: usize = 32_000;

/// The first `limit` matches after the search's cursor. Nothing follows an error.
pub fn download<T: Item>(
    store: Store,
    search: Search,
    format: Format,
    limit: usize,
) -> impl Stream<Item = Result<Vec<u8>, SearchError>> + Send {
    write_pages(T::FIELDS, format, limit, search.cursor, move |cursor, limit| {
        let (store, search) = (store.clone(), Search { cursor, limit, ..search.clone() });
        async move { search.page::<T>(&store).await.map(|page| (page.items, page.next_cursor)) }
    })
}

/// As [`download`], for any list. `fields` are the columns of a CSV, with spaces between them.
/// `read` gives up to so many items after a cursor, and the cursor for more.
pub fn write_pages<T: Serialize, C: Display + Send, E, F>(
    fields: &'static str,
    format: Format,
    limit: usize,
    cursor: Option<C>,
    read: impl Fn(Option<C>, usize) -> F + Send,
) -> impl Stream<Item = Result<Vec<u8>, E>> + Send
where
    F: Future<Output = Result<(Vec<T>, Option<C>), E>> + Send,
{
    stream::try_unfold(Some((cursor, 0)), move |state: Option<(Option<C>, usize)>| {
        let state =
            state.map(|(cursor, written)| (read(cursor, MAX_LIMIT.min(limit - written)), written));
        async move {
            let Some((reading, written)) = state else { return Ok(None) };
            let (items, cursor) = reading.await?;
            let mut out = if written == 0 { format.start(fields) } else { Vec::new() };
            for (index, item) in items.iter().enumerate() {
                format.write(&mut out, fields, item, written + index == 0);
            }
            let written = written + items.len();
            let more = cursor.is_some() && written < limit;
            if !more && format == Format::Json {
                let next = Value::from(cursor.as_ref().map(C::to_string));
                out.extend(format!("],\"next_cursor\":{next}}}").bytes());
            }
            Ok(Some((out, more.then_some((cursor, written)))))
        }
    })
}

impl Format {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::JsonLines => "application/x-ndjson",
            Self::Csv => "text/csv; charset=utf-8",
        }
    }

    fn start(self, fields: &str) -> Vec<u8> {
        match self {
            Self::Json => b"{\"items\":[".to_vec(),
            Self::JsonLines => Vec::new(),
            Self::Csv => format!("{}\r\n", fields.replace(' ', ",")).into_bytes(),
        }
    }

    fn write(self, out: &mut Vec<u8>, fields: &str, item: &impl Serialize, first: bool) {
        match self {
            Self::Json => {
                out.extend((!first).then_some(b','));
                serde_json::to_writer(out, item).expect("items serialise");
            }
            Self::JsonLines => out.extend((json_line(item) + "\n").into_bytes()),
            Self::Csv => {
                let item = serde_json::to_value(item).unwrap_or_default();
                let mut csv = csv::WriterBuilder::new();
                // In quotes, a semicolon or tab cannot start a cell where those are separators.
                csv.quote_style(csv::QuoteStyle::NonNumeric).terminator(csv::Terminator::CRLF);
                let cells = fields.split(' ').map(|field| cell(&item[field]));
                csv.from_writer(out).write_record(cells).expect("writing to memory succeeds");
            }
        }
    }
}

/// JSON on one line, without its end.
pub fn json_line(item: &impl Serialize) -> String {
    // Stored JSON is passed on as it came, and may have line breaks between its values.
    serde_json::to_string(item).expect("items serialise").replace(['\r', '\n'], " ")
}

fn cell(value: &Value) -> String {
    let text = match value {
        Value::Null => return String::new(),
        Value::Number(number) => return number.to_string(),
        Value::String(text) => text.replace('\0', "\u{fffd}"),
        Value::Array(words) if words.iter().all(Value::is_string) => {
            words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
        }
        other => other.to_string(),
    };
    let formula = text.starts_with(['\t', '\r', '\n'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    format!(
        "{}{}",
        if formula { "'" } else { "" },
        crate::base::text::shorten(&text, MAX_CELL_BYTES)
    )
}
