//! A whole search as JSON, JSON Lines or CSV, a page at a time.
//!
//! Each page is read in a transaction of its own, so a slow reader holds no connection.

use std::time::Duration;

use futures_util::{Stream, stream};
use hooktrail_core::words;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Item, MAX_LIMIT, NotSearched, Search, SearchError};
use crate::store::Store;

words! {
    pub enum Format {
        /// `{"items": […], "next_cursor": …, "not_searched": {…}}`
        Json = "json",
        JsonLines = "jsonl",
        Csv = "csv",
    }
}

/// Excel takes 32,767 UTF-16 units in a cell, and spills the rest into the rows below.
const MAX_CELL_BYTES: usize = 32_000;
/// How long a scan goes on between two reports of its progress.
const PROGRESS_EVERY: Duration = Duration::from_secs(1);

/// The first `limit` matches after the search's cursor.
pub struct Download {
    pub store: Store,
    pub search: Search,
    pub format: Format,
    pub limit: usize,
    /// In JSON Lines, a [`PageEnd`] follows the items of each page.
    pub with_progress: bool,
}

/// How far a download has got.
#[derive(Clone, Serialize, Deserialize)]
pub struct PageEnd {
    pub next_cursor: Option<String>,
    pub not_searched: NotSearched,
}

struct Underway {
    download: Download,
    columns: Vec<String>,
    written: usize,
    /// Known once the start has been written.
    not_searched: Option<NotSearched>,
}

impl PageEnd {
    /// How its line starts, and no item's.
    pub const LEAD: &str = "{\"next_cursor\":";
}

impl Download {
    /// The bytes of each page. Nothing follows an error.
    pub fn pages<T: Item>(
        mut self,
    ) -> impl Stream<Item = Result<(Vec<u8>, PageEnd), SearchError>> + Send {
        if self.with_progress {
            self.search.scan_time = PROGRESS_EVERY;
        }
        let start =
            Underway { download: self, columns: columns::<T>(), written: 0, not_searched: None };
        stream::try_unfold(Some(start), |underway: Option<Underway>| async move {
            let Some(mut underway) = underway else { return Ok(None) };
            let (page, more) = underway.next_page::<T>().await?;
            Ok(Some((page, more.then_some(underway))))
        })
    }
}

impl Underway {
    /// It also tells whether more follow.
    async fn next_page<T: Item>(&mut self) -> Result<((Vec<u8>, PageEnd), bool), SearchError> {
        let Download { store, search, format, limit, with_progress } = &mut self.download;
        let (mut out, not_searched) = match self.not_searched.clone() {
            Some(known) => (Vec::new(), known),
            None => {
                (format.start(&self.columns), search.not_searched(store, T::TARGET, None).await?)
            }
        };
        self.not_searched = Some(not_searched.clone());

        search.limit = MAX_LIMIT.min(*limit - self.written);
        let page = search.page::<T>(store).await?;
        for item in &page.items {
            format.write(&mut out, &self.columns, item, self.written == 0);
            self.written += 1;
        }
        search.cursor = page.next_cursor;

        // JSON has a cursor to go on from. A file has none, so its scan goes on to the end.
        let is_json = *format == Format::Json;
        let is_paused = is_json && page.scan.is_some_and(|scan| scan.paused);
        let more = page.next_cursor.is_some() && self.written < *limit && !is_paused;
        let end = PageEnd {
            next_cursor: page.next_cursor.map(|cursor| cursor.to_string()),
            not_searched: not_searched.after(page.scan),
        };
        if is_json && !more {
            out.extend(json_line(&end).replacen('{', "],", 1).bytes());
        } else if *with_progress {
            format.write(&mut out, &self.columns, &end, false);
        }
        Ok(((out, end), more))
    }
}

/// The fields of an item's JSON, in their order.
pub fn columns<T: Item>() -> Vec<String> {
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

    pub fn start(self, columns: &[String]) -> Vec<u8> {
        match self {
            Self::Json => b"{\"items\":[".to_vec(),
            Self::JsonLines => Vec::new(),
            Self::Csv => format!("{}\r\n", columns.join(",")).into_bytes(),
        }
    }

    pub fn write(self, out: &mut Vec<u8>, columns: &[String], item: &impl Serialize, first: bool) {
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
    let json = serde_json::to_string(item).expect("items serialise");
    match memchr::memchr2(b'\r', b'\n', json.as_bytes()) {
        Some(_) => json.replace(['\r', '\n'], " "),
        None => json,
    }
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
