//! A mistake in a filter, and where it is.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message} (at character {})", self.parts().0.chars().count() + 1)]
pub struct FilterError {
    pub message: String,
    /// In bytes of the filter, without its outer spaces.
    pub span: Range<usize>,
    filter: String,
}

impl FilterError {
    pub(super) fn new(filter: &str, span: Range<usize>, message: impl Into<String>) -> Self {
        Self { message: message.into(), span, filter: filter.to_owned() }
    }

    /// The filter before the mistake, the mistake, and the rest.
    pub fn parts(&self) -> (&str, &str, &str) {
        let Range { start, end } = self.span;
        (&self.filter[..start], &self.filter[start..end], &self.filter[end..])
    }

    /// Three lines: the message, the filter, and carets under the mistake.
    pub fn with_caret(&self) -> String {
        let (before, mistake, _) = self.parts();
        format!(
            "{}\n  {}\n  {}{}",
            self.message,
            self.filter.replace(char::is_control, " "),
            " ".repeat(before.chars().count()),
            "^".repeat(mistake.chars().count().max(1)),
        )
    }
}
