//! Addresses within the dashboard.

use std::fmt;

use crate::query::filter::{self, Field, Filter};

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

    /// The page that lists where a secret was seen.
    pub fn to_secret(fingerprint: &str) -> Self {
        let digits: String = fingerprint.chars().filter(char::is_ascii_hexdigit).collect();
        Self::to(format!("/explore/secrets/{digits}"))
    }

    /// Replaces any earlier value of the parameter.
    pub fn with(&self, name: &'static str, value: impl fmt::Display) -> Self {
        let mut link = self.clone();
        link.parameters.retain(|(known, _)| *known != name);
        link.parameters.extend(Some((name, value.to_string())).filter(|it| !it.1.is_empty()));
        link
    }

    /// Narrows the whole filter in `q` by all of these terms, whichever of them has an `OR`.
    pub fn and(&self, terms: impl fmt::Display) -> Self {
        let terms = terms.to_string();
        let Some((_, earlier)) = self.parameters.iter().find(|(name, _)| *name == "q") else {
            return self.with("q", terms);
        };
        let both = earlier.parse::<Filter>().and_then(|filter| filter.and(&terms.parse()?));
        match both {
            Ok(both) => self.with("q", both),
            // Past a limit of the language. The page that it leads to says which.
            Err(_) => self.with("q", format_args!("({earlier}) ({terms})")),
        }
    }

    /// Adds a term for exactly this value.
    pub fn having(&self, field: Field, value: impl AsRef<str>) -> Self {
        self.and(format_args!("{field}:{}", filter::quote(value.as_ref())))
    }
}

/// One of a row of links, of which one may be the present page.
pub struct Choice {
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
