//! The one reader of query strings. A mistake is refused by name, since a list that ignored it would
//! look like an answer.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use axum::extract::FromRequestParts;
use axum::http::Uri;
use axum::http::request::Parts;

use super::WebError;

pub struct Parameters(BTreeMap<String, String>);

impl Parameters {
    pub fn of(uri: &Uri) -> Result<Self, WebError> {
        let mut values = BTreeMap::new();
        for (name, value) in form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()) {
            if values.insert(name.to_string(), value.into_owned()).is_some() {
                return Err(refusal(&name, "it is given twice"));
            }
        }
        Ok(Self(values))
    }

    pub fn allow_only(&self, known: &[&str]) -> Result<(), WebError> {
        match self.0.keys().find(|name| !known.contains(&name.as_str())) {
            None => Ok(()),
            Some(name) if known.is_empty() => Err(refusal(name, "this route takes no parameters")),
            Some(name) => Err(refusal(name, format!("this route takes only {}", known.join(", ")))),
        }
    }

    /// As it was given, even if it is empty.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// An empty value, as a form sends for a field that was left alone, is none.
    pub fn get<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, WebError> {
        let text = self.text(name).filter(|text| !text.is_empty());
        text.map(|text| text.parse().map_err(|cause| refusal(name, cause))).transpose()
    }
}

pub(super) fn refusal(name: &str, cause: impl Display) -> WebError {
    WebError::bad_request(format!("{name}: {cause}"))
}

impl<S: Sync> FromRequestParts<S> for Parameters {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, WebError> {
        Self::of(&parts.uri)
    }
}
