//! The rows in one line of a transcript.
//!
//! An agent that is killed in the middle of a row, or two that write at once, leave several rows
//! or parts of rows on one line.

use hooktrail_core::capture;
use serde_json::Value;

/// A longer row is skipped and counted.
pub const MAX_ROW_BYTES: u64 = 64 << 20;

pub struct Line<'a> {
    /// Each whole row, with its text.
    pub rows: Vec<(Value, &'a [u8])>,
    /// What belongs to no whole row.
    pub rest: &'a [u8],
}

impl<'a> Line<'a> {
    pub fn read(line: &'a [u8]) -> Self {
        let mut rest = trim(line);
        if let Ok(row) = capture::parse(rest) {
            return Self { rows: vec![(row, rest)], rest: &[] };
        }

        let mut rows = Vec::new();
        while let Some(end) = end_of_first(rest)
            && let Ok(row) = capture::parse(&rest[..end])
        {
            rows.push((row, &rest[..end]));
            rest = trim(&rest[end..]);
        }

        let leading = rows.len();
        while let Some(start) = start_of_last(rest)
            && let Ok(row) = capture::parse(&rest[start..])
        {
            rows.push((row, &rest[start..]));
            rest = trim(&rest[..start]);
        }
        rows[leading..].reverse();
        Self { rows, rest }
    }
}

/// A crash can leave zeros where a row was to be.
fn trim(text: &[u8]) -> &[u8] {
    let is_content = |byte: &u8| *byte > b' ';
    let start = text.iter().position(is_content).unwrap_or(text.len());
    &text[start..text.iter().rposition(is_content).map_or(start, |last| last + 1)]
}

fn end_of_first(text: &[u8]) -> Option<usize> {
    text.starts_with(b"{").then(|| matching_brace(text, 0..text.len()))?.map(|last| last + 1)
}

fn start_of_last(text: &[u8]) -> Option<usize> {
    text.ends_with(b"}").then(|| matching_brace(text, (0..text.len()).rev()))?
}

/// Where the braces outside strings first balance, in either direction.
fn matching_brace(text: &[u8], mut places: impl Iterator<Item = usize>) -> Option<usize> {
    let (mut depth, mut in_string) = (0_i64, false);
    places.find(|at| {
        let is_escaped =
            || text[..*at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
        match text[*at] {
            b'"' if !is_escaped() => in_string = !in_string,
            b'{' if !in_string => depth += 1,
            b'}' if !in_string => depth -= 1,
            _ => {}
        }
        depth == 0
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_whole_row_is_found_beside_a_row_that_is_cut_anywhere() {
        let row = json!({"type": "user", "text": "a \"}{\" \\", "list": [{"é": "{"}]});
        let (whole, other) =
            (row.to_string(), json!({"type": "x", "deep": {"text": "\\\"}"}, "n": 1}).to_string());

        for cut in 0..=other.len() {
            let part = &other[..cut];
            for (line, count) in [
                (format!("{part}{whole}\n"), 1),
                (format!("{whole}{part}\r\n"), 1),
                (format!("\0\0{whole}{part}{whole}{whole}"), 3),
            ] {
                let read = Line::read(line.as_bytes());
                assert_eq!(
                    read.rows.iter().filter(|(found, _)| *found == row).count(),
                    count,
                    "{line}"
                );
                assert_eq!(read.rest.is_empty(), cut == 0 || cut == other.len(), "{line}");
            }
        }
    }
}
