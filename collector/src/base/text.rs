//! Making untrusted text fit for a column.

pub use hooktrail_core::text::{BOM, MAX_NAME_BYTES, name, shorten, strip_bom};
use serde_json::Value;

/// The text without letter case. Searches fold here, because the engines disagree beyond ASCII.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // Going through upper case makes `ß` meet `ss`, and a final sigma the other one.
    text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}

/// The `folded` column for a row with these texts: null where the engines can do without.
pub fn folded_column(texts: &[Option<&str>]) -> Option<String> {
    let texts = texts.iter().flatten();
    let needed = texts.clone().any(|text| !text.is_ascii());
    needed.then(|| texts.map(|text| fold(text)).collect::<Vec<_>>().join("\n"))
}

/// A field that was left blank is one that was not given.
pub fn filled(field: Option<&str>) -> Option<&str> {
    field.map(str::trim).filter(|text| !text.is_empty())
}

/// A person's aliases, folded.
#[derive(Clone)]
pub struct Names(pub Vec<String>);

impl Names {
    /// As a whole word: `ana` is in `user:ana*` and `ana-laptop`, but not in `banana`.
    pub fn occur_in(&self, text: &str) -> bool {
        let text = fold(text);
        let mut found = self.0.iter().flat_map(|name| text.match_indices(name.as_str()));
        found.any(|(start, name)| {
            !text[..start].ends_with(char::is_alphanumeric)
                && !text[start + name.len()..].starts_with(char::is_alphanumeric)
        })
    }

    pub fn occur_anywhere_in(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.occur_in(text),
            Value::Array(items) => items.iter().any(|item| self.occur_anywhere_in(item)),
            Value::Object(fields) => fields.values().any(|field| self.occur_anywhere_in(field)),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_counts_only_as_a_whole_word() {
        let names = Names(vec!["ana".to_owned()]);
        let occurs = |text| names.occur_in(text);
        assert!(["Ana", "q=user:ana*", "banana, ana-laptop"].into_iter().all(occurs));
        assert!(!["banana", "anaïs", ""].into_iter().any(occurs));
    }

    #[test]
    fn folding_goes_beyond_ascii() {
        assert_eq!(fold("STRASSE ΟΔΟΣ É"), fold("Straße οδος é"));
    }
}
