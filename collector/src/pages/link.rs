//! Addresses within the dashboard.

use std::fmt;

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
