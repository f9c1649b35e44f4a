//! A whole search as JSON, JSON Lines or CSV, a page at a time.
//!
//! Each page is read in a transaction of its own, so a slow reader holds no connection.

use futures_util::{Stream, stream};
use hooktrail_core::words;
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
    stream::try_unfold(Some((search, 0)), move |state| {
        let store = store.clone();
        async move {
            let Some((mut search, written)) = state else { return Ok(None) };
            search.limit = (limit - written).min(MAX_LIMIT);
            let page = search.page::<T>(&store).await?;
            let mut out = if written == 0 { format.start::<T>() } else { Vec::new() };
            for (index, item) in page.items.iter().enumerate() {
                format.write(&mut out, item, written + index == 0);
            }
            let written = written + page.items.len();
            search.cursor = page.next_cursor;
            let more = search.cursor.is_some() && written < limit;
            if !more && format == Format::Json {
                out.extend(
                    format!("],\"next_cursor\":{}}}", serde_json::json!(search.cursor)).bytes(),
                );
            }
            Ok(Some((out, more.then_some((search, written)))))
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

    fn start<T: Item>(self) -> Vec<u8> {
        match self {
            Self::Json => b"{\"items\":[".to_vec(),
            Self::JsonLines => Vec::new(),
            Self::Csv => format!("{}\r\n", T::FIELDS.replace(' ', ",")).into_bytes(),
        }
    }

    fn write<T: Item>(self, out: &mut Vec<u8>, item: &T, first: bool) {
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
                let cells = T::FIELDS.split(' ').map(|field| cell(&item[field]));
                csv.from_writer(out).write_record(cells).expect("writing to memory succeeds");
            }
        }
    }
}

/// JSON on one line, without its end.
pub fn json_line(item: &impl serde::Serialize) -> String {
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
    format!("{}{}", if formula { "'" } else { "" }, crate::text::shorten(&text, MAX_CELL_BYTES))
}
