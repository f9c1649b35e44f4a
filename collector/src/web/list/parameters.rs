//! What the query string of a list asks for.

use hooktrail_core::words;
use serde_json::json;

use crate::identity::Caller;
use crate::query::filter::{self, Fields, Filter, FilterError, ListField, Values};
use crate::query::{DEFAULT_LIMIT, Format, MAX_LIMIT, Search, SortOrder};
use crate::web::openapi::Parameter;
use crate::web::parameters::refusal;
use crate::web::{Parameters, Site, WebError};

words! {
    enum Start {
        Newest = "newest",
        Oldest = "oldest",
    }
}

pub(super) fn described(fields: Fields) -> Vec<Parameter> {
    let limit = "Up to 1,000, and 100 by default. A download has no such bound, and holds every \
                 match by default.";
    let mut parameters = vec![
        Parameter::filter(),
        Parameter {
            name: "limit",
            description: limit,
            schema: json!({"type": "integer", "minimum": 1}),
        },
        Parameter::text("cursor", "The next_cursor of the page before.", None),
        Parameter::text("order", "Newest by default.", Some(Start::WORDS)),
        Parameter::text("format", "jsonl and csv are streamed downloads.", Some(Format::WORDS)),
    ];
    let own =
        |field: &ListField| Some(Parameter::text(field.name, field.parameter?, field.words()));
    parameters.extend(fields.own.iter().filter_map(own));
    parameters
}

impl Parameters {
    /// All of the search but its filter and its limit.
    pub(super) fn search(&self, site: &Site, caller: &Caller) -> Result<Search, WebError> {
        Ok(Search {
            cursor: self.get("cursor")?,
            order: match self.get("order")? {
                Some(Start::Oldest) => SortOrder::Oldest,
                Some(Start::Newest) | None => SortOrder::Newest,
            },
            public_url: site.public_url.clone(),
            ..Search::new(Filter::default(), caller.scope())
        })
    }

    /// The terms that parameters such as `state=open` stand for.
    pub(super) fn terms(&self, fields: Fields) -> Result<Filter, WebError> {
        let mut terms = Vec::new();
        for field in fields.own.iter().filter(|field| field.parameter.is_some()) {
            if let Some(value) = self.get::<String>(field.name)? {
                terms.push(format!("{}:{}", field.name, spell(field, &value)?));
            }
        }
        Ok(Filter::parse(&terms.join(" "), fields)?)
    }

    /// How many items to answer with.
    pub(super) fn limit(&self, format: Format) -> Result<usize, WebError> {
        let asked = self.get::<String>("limit")?.map(|text| text.parse().unwrap_or(0));
        match (format, asked) {
            (Format::Json, None) => Ok(DEFAULT_LIMIT),
            (Format::Json, Some(limit @ 1..=MAX_LIMIT)) => Ok(limit),
            (Format::Json, Some(_)) => {
                Err(refusal("limit", format!("expected a whole number from 1 to {MAX_LIMIT}")))
            }
            (_, Some(0)) => Err(refusal("limit", "expected a number above 0")),
            (_, limit) => Ok(limit.unwrap_or(usize::MAX)),
        }
    }
}

/// What was typed, narrowed by more terms. Without any, it stays as it was typed.
pub(super) fn narrowed(typed: &str, terms: &Filter, fields: Fields) -> Result<Filter, FilterError> {
    let filter = Filter::parse(typed, fields)?;
    if terms.is_empty() { Ok(filter) } else { filter.and(terms) }
}

/// A parameter's value as it is written in a filter.
fn spell(field: &ListField, value: &str) -> Result<String, WebError> {
    let Some(words) = field.words() else { return Ok(filter::quote(value)) };
    let Some(place) = words.iter().position(|word| word.eq_ignore_ascii_case(value)) else {
        return Err(refusal(field.name, format!("{value:?} is not one of: {}", words.join(", "))));
    };
    Ok(match field.values {
        Values::Scale(..) => words[place..].join(","),
        _ => words[place].to_owned(),
    })
}
