//! The query string of a list. A mistake is refused by name, since a list that ignored it would
//! look like an answer.

use std::fmt::Display;

use crate::identity::Scope;
use crate::query::filter::Filter;
use crate::query::{DEFAULT_LIMIT, Format, MAX_LIMIT, Order, Search};
use crate::web::WebError;

pub(super) struct Parameters {
    pub search: Search,
    pub format: Format,
    pub limit: usize,
}

impl Parameters {
    pub fn read(query: &str, scope: Scope) -> Result<Self, WebError> {
        let mut search = Search::new(Filter::default(), scope);
        let (mut format, mut limit, mut seen) = (Format::Json, None, Vec::new());
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            let bad = |cause: &dyn Display| WebError::bad_request(format!("{name}: {cause}"));
            match &*name {
                _ if seen.contains(&name) => return Err(bad(&"it is given twice")),
                "q" => search.filter = value.parse()?,
                "cursor" | "limit" | "format" | "order" if value.is_empty() => {}
                "cursor" => search.cursor = Some(value.parse().map_err(|error| bad(&error))?),
                "limit" => limit = Some(value.parse().unwrap_or(0)),
                "format" => format = value.parse().map_err(|error| bad(&error))?,
                "order" if value.eq_ignore_ascii_case("newest") => search.order = Order::Newest,
                "order" if value.eq_ignore_ascii_case("oldest") => search.order = Order::Oldest,
                "order" => return Err(bad(&"expected newest or oldest")),
                _ => return Err(bad(&"a list takes only q, limit, cursor, order and format")),
            }
            seen.push(name);
        }
        Ok(Self { search, format, limit: checked_limit(format, limit)? })
    }
}

/// How many items to answer with, given how many were asked for.
pub fn checked_limit(format: Format, limit: Option<usize>) -> Result<usize, WebError> {
    match (format, limit) {
        (Format::Json, None) => Ok(DEFAULT_LIMIT),
        (Format::Json, Some(limit @ 1..=MAX_LIMIT)) => Ok(limit),
        (Format::Json, Some(_)) => {
            let message = format!("limit: expected a whole number from 1 to {MAX_LIMIT}");
            Err(WebError::bad_request(message))
        }
        (_, Some(0)) => Err(WebError::bad_request("limit: expected a number above 0")),
        (_, limit) => Ok(limit.unwrap_or(usize::MAX)),
    }
}
