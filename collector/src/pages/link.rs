//! Addresses within the dashboard.

use std::fmt;

use crate::filter::{self, Field};

/// `Link::to("/calls").with("q", filter)`. Values are encoded, and empty ones left out.
#[derive(Clone, Debug)]
pub struct Link {
    path: String,
    parameters: Vec<(&'static str, String)>,
}

impl Link {
    pub fn to(path: impl Into<String>) -> Self {
        Self { path: path.into(), parameters: Vec::new() }
    }

    /// Replaces any earlier value of the parameter.
    pub fn with(&self, name: &'static str, value: impl fmt::Display) -> Self {
        let mut link = self.clone();
        link.parameters.retain(|(known, _)| *known != name);
        link.parameters.extend(Some((name, value.to_string())).filter(|it| !it.1.is_empty()));
        link
    }

    /// Adds terms to the filter in `q`.
    pub fn and(&self, terms: impl fmt::Display) -> Self {
        let earlier = self.parameters.iter().find(|(name, _)| *name == "q");
        self.with("q", format!("{} {terms}", earlier.map_or("", |(_, filter)| filter)).trim())
    }

    /// Adds a term for exactly this value.
    pub fn having(&self, field: Field, value: impl AsRef<str>) -> Self {
        self.and(format_args!("{field}:{}", filter::quote(value.as_ref())))
    }
}

/// One of a row of links, of which one may be the present page.
pub(super) struct Choice {
    pub label: &'static str,
    pub link: Link,
    pub chosen: bool,
}

impl fmt::Display for Link {
    fn fmt(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        to.write_str(&self.path)?;
        if self.parameters.is_empty() {
            return Ok(());
        }
        let mut query = form_urlencoded::Serializer::new(String::new());
        write!(to, "?{}", query.extend_pairs(&self.parameters).finish())
    }
}
