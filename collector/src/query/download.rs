//! A whole search as JSON, JSON Lines or CSV, a page at a time.
//!
//! Each page is read in a transaction of its own, so a slow reader holds no connection.

use futures_util::{Stream, stream};
use hooktrail_core::words;
use serde::Serialize;
use serde_json::{Value, json};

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
    let start = Download { store, search, format, columns: columns::<T>(), limit, written: None };
    stream::try_unfold(Some(start), |download: Option<Download>| async move {
        let Some(mut download) = download else { return Ok(None) };
        let (bytes, more) = download.next_page::<T>().await?;
        Ok(Some((bytes, more.then_some(download))))
    })
}

struct Download {
    store: Store,
    search: Search,
    format: Format,
    columns: Vec<String>,
    limit: usize,
    /// How many items have been written, once the start has been.
    written: Option<usize>,
}

impl Download {
    /// Its bytes, and whether more follow.
    async fn next_page<T: Item>(&mut self) -> Result<(Vec<u8>, bool), SearchError> {
        let mut out = match self.written {
            None => self.format.start(&self.columns),
            Some(_) => Vec::new(),
        };
        let written = self.written.get_or_insert(0);
        self.search.limit = MAX_LIMIT.min(self.limit - *written);
        let page = self.search.page::<T>(&self.store).await?;

        for item in &page.items {
            self.format.write(&mut out, &self.columns, item, *written == 0);
            *written += 1;
        }
        self.search.cursor = page.next_cursor;

        // JSON has a cursor to go on from. A file has none, so its scan goes on to the end.
        let is_json = self.format == Format::Json;
        let more =
            page.next_cursor.is_some() && *written < self.limit && !(is_json && page.scan_stopped);
        if is_json && !more {
            out.extend(format!("],\"next_cursor\":{}}}", json!(page.next_cursor)).bytes());
        }
        Ok((out, more))
    }
}

/// The fields of an item's JSON, in their order.
fn columns<T: Item>() -> Vec<String> {
    let schema = schemars::schema_for!(T);
    let fields = schema.get("properties").and_then(Value::as_object);
    fields.into_iter().flat_map(|fields| fields.keys().cloned()).collect()
}

impl Format {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::JsonLines => "application/x-ndjson",
            Self::Csv => "text/csv; charset=utf-8",
        }
    }

    fn start(self, columns: &[String]) -> Vec<u8> {
        match self {
            Self::Json => b"{\"items\":[".to_vec(),
            Self::JsonLines => Vec::new(),
            Self::Csv => format!("{}\r\n", columns.join(",")).into_bytes(),
        }
    }

    fn write(self, out: &mut Vec<u8>, columns: &[String], item: &impl Serialize, first: bool) {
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
                let cells = columns.iter().map(|column| cell(&item[column]));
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
