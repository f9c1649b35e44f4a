//! What the query string of a list asks for.

use hooktrail_core::words;
use serde_json::json;

use crate::identity::Caller;
use crate::query::filter::{self, Field, Fields, Filter, FilterError, ListField, Target, Values};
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
        Parameter {
            name: "progress",
            description: "With jsonl, a line of next_cursor and not_searched follows each page.",
            schema: json!({"type": "boolean"}),
        },
    ];
    parameters.extend(of_own_fields(fields));
    parameters
}

pub(super) fn described_for_counts(target: Target) -> Vec<Parameter> {
    let names = Vec::from_iter(target.fields_with_values().into_iter().map(Field::as_str));
    let mut parameters = vec![
        Parameter::filter(),
        Parameter::text("by", "The field whose values are counted.", Some(&names)),
        Parameter {
            name: "limit",
            description: "Up to 1,000, and 100 by default.",
            schema: json!({"type": "integer", "minimum": 1}),
        },
        Parameter::text("cursor", "The next_cursor of the page before.", None),
    ];
    parameters.extend(of_own_fields(target.fields()));
    parameters
}

fn of_own_fields(fields: Fields) -> impl Iterator<Item = Parameter> {
    let own =
        |field: &ListField| Some(Parameter::text(field.name, field.parameter?, field.words()));
    fields.own.iter().filter_map(own)
}

impl Parameters {
    /// All of the search but its filter, its cursor and its limit.
    pub(super) fn search(&self, site: &Site, caller: &Caller) -> Result<Search, WebError> {
        Ok(Search {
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

    /// The field to count by, and how many of its values earlier pages have had.
    pub(super) fn counting(&self, target: Target) -> Result<(Field, usize), WebError> {
        let field = target.field_to_count(self.text("by").unwrap_or_default().trim());
        let skipped = self
            .get("cursor")
            .map_err(|_| refusal("cursor", "expected the next_cursor of earlier counts"))?;
        Ok((field.map_err(|cause| refusal("by", cause))?, skipped.unwrap_or(0)))
    }

    /// How many items to answer with.
    pub(super) fn limit(&self, format: Format) -> Result<usize, WebError> {
        match format {
            Format::Json => self.page_limit(DEFAULT_LIMIT, MAX_LIMIT),
            Format::JsonLines | Format::Csv => match self.asked_limit()? {
                Some(0) => Err(refusal("limit", "expected a number above 0")),
                limit => Ok(limit.unwrap_or(usize::MAX)),
            },
        }
    }

    pub fn page_limit(&self, usual: usize, most: usize) -> Result<usize, WebError> {
        let limit = Some(self.asked_limit()?.unwrap_or(usual));
        limit
            .filter(|limit| (1..=most).contains(limit))
            .ok_or_else(|| refusal("limit", format!("expected a whole number from 1 to {most}")))
    }

    /// What is no number counts as 0, and is refused in the same words.
    fn asked_limit(&self) -> Result<Option<usize>, WebError> {
        Ok(self.get::<String>("limit")?.map(|text| text.parse().unwrap_or(0)))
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
