//! Items for a terminal, where escape codes and bidirectional controls must stay text.

use serde_json::Value;

const MAX_NAME_CHARS: usize = 40;
const MAX_TEXT_CHARS: usize = 200;
const MAX_BLANKS: usize = 16;

/// Rust's own tables say what is printable. A mark that joins the letter before it counts as such.
fn is_unseen(character: char) -> bool {
    character.is_control()
        || (!character.is_ascii() && format!("a{character}").escape_debug().count() > 2)
}

/// Writes what a terminal would act on or hide as JSON's escapes, so a line of JSON keeps its
/// meaning.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => shown.push_str("\\n"),
            '\t' => shown.push(' '),
            _ if is_unseen(character) => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    shown.push_str(&format!("\\u{unit:04x}"));
                }
            }
            _ => shown.push(character),
        }
    }
    shown
}

/// Counts long runs of white space, which would push what follows them out of a cell.
fn without_padding(mut text: &str) -> String {
    let mut shown = String::new();
    while let Some(start) = text.find(char::is_whitespace) {
        let rest = text[start..].trim_start();
        let (words, blanks) = text[..text.len() - rest.len()].split_at(start);
        shown.push_str(words);
        match blanks.chars().count() {
            0..=MAX_BLANKS => shown.push_str(blanks),
            count => shown.push_str(&format!(" [{count} blanks] ")),
        }
        text = rest;
    }
    shown + text
}

/// Aligned columns. The last is free text, which may be longer.
pub struct Table {
    fields: &'static [&'static str],
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(fields: &'static [&'static str]) -> Self {
        Self { fields, rows: vec![fields.iter().map(|field| field.to_uppercase()).collect()] }
    }

    pub fn items(&self) -> usize {
        self.rows.len() - 1
    }

    pub fn push(&mut self, item: &Value) {
        let cell = |(index, field): (usize, &&str)| {
            let last = index + 1 == self.fields.len();
            let text = match &item[*field] {
                Value::Null if last && item["expired"] == true => "(expired)".to_owned(),
                Value::Null => "-".to_owned(),
                Value::String(text) => without_padding(text),
                other => other.to_string(),
            };
            let room = if last { MAX_TEXT_CHARS } else { MAX_NAME_CHARS };
            let cell = match text.char_indices().nth(room) {
                Some((end, _)) => visible(&text[..end]) + "…",
                None => visible(&text),
            };
            if last && item["verified"] == false { format!("(unverified) {cell}") } else { cell }
        };
        self.rows.push(self.fields.iter().enumerate().map(cell).collect());
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        let width = |column: usize| self.rows.iter().map(|row| row[column].chars().count()).max();
        let widths: Vec<usize> = (0..self.fields.len()).filter_map(width).collect();
        self.rows.iter().map(move |row| {
            let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
            cells.collect::<String>().trim_end().to_owned()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_hides_nothing_in_a_table() {
        let mut table = Table::new(&["summary"]);
        table.push(&serde_json::json!({"summary": format!("echo ok{}curl x", " ".repeat(400))}));
        assert_eq!(table.lines().last().unwrap(), "echo ok [400 blanks] curl x");
    }
}
