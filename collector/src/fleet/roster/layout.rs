//! Where the people of a roster start, below whatever titles and headers it has.

use std::cmp::Reverse;

use csv::StringRecord;

use super::columns::{Columns, Meaning};
use super::row::address;
use super::sheet::{DELIMITERS, cleaned, rows};
use crate::base::text;

/// The header is looked for among so many rows.
const MAX_ROWS_ABOVE: usize = 30;

pub struct Layout {
    pub delimiter: u8,
    /// Before the first person, and so with the header.
    pub rows_above: usize,
    pub columns: Columns,
}

impl Layout {
    pub fn of(text: &str) -> Option<Self> {
        Self::by_header(text).or_else(|| Self::of_bare_list(text))
    }

    /// The header is the row with the most headings that are known, so a title above it does no
    /// harm.
    fn by_header(text: &str) -> Option<Self> {
        let mut headers = Vec::new();
        for delimiter in DELIMITERS {
            for (place, (_, cells)) in rows(text, delimiter).take(MAX_ROWS_ABOVE).enumerate() {
                let Some(columns) = Columns::of_header(&cells) else { continue };
                let rank = (Reverse(columns.count()), is_label(&cells), place);
                headers.push((rank, Self { delimiter, rows_above: place + 1, columns }));
            }
        }
        headers.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, layout)| layout)
    }

    fn of_bare_list(text: &str) -> Option<Self> {
        DELIMITERS.into_iter().find_map(|delimiter| {
            let (_, first) = rows(text, delimiter).next()?;
            Some(Self { delimiter, rows_above: 0, columns: Columns::of_first_row(&first)? })
        })
    }

    /// The lines above the header that list somebody, who would go missing.
    pub fn lines_lost_above(&self, text: &str) -> Vec<u64> {
        let first_header = line_of_first_header(text).unwrap_or(u64::MAX);
        let above = rows(text, self.delimiter).take(self.rows_above.saturating_sub(1));

        let lost = above.filter(|(line, cells)| {
            !is_label(cells) && (*line > first_header || lists_somebody(cells, &self.columns))
        });
        lost.map(|(line, _)| line).collect()
    }

    pub fn is_header_or_remark(&self, cells: &StringRecord) -> bool {
        // A staff number may be written as `#1001`.
        let is_text = |rest: &str| !rest.starts_with(char::is_numeric);
        let is_remark =
            cells[0].strip_prefix('#').is_some_and(is_text) && !cells.as_slice().contains('@');

        is_remark || cells.iter().map(str::trim).eq(&self.columns.header)
    }
}

/// Of two lists in one file, the second may have the fuller header, and another delimiter.
fn line_of_first_header(text: &str) -> Option<u64> {
    let top =
        DELIMITERS.into_iter().flat_map(|delimiter| rows(text, delimiter).take(MAX_ROWS_ABOVE));
    let headers = top.filter(|(_, cells)| !is_label(cells) && Columns::of_header(cells).is_some());
    headers.map(|(line, _)| line).min()
}

/// A title may give an address or an account too, after a label.
fn is_label(cells: &StringRecord) -> bool {
    let first = text::fold(cleaned(&cells[0]));
    first.starts_with('#') || first.ends_with(':') || first.ends_with(" by")
}

/// Whether a row above the header is a person's. A title has capitals or blanks.
fn lists_somebody(cells: &StringRecord, columns: &Columns) -> bool {
    let is_account = |cell: &str| {
        let in_account = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '.' | '_' | '-');
        cell.starts_with(char::is_alphabetic) && cell.chars().all(in_account)
    };
    let mut accounts = columns.places_of(Meaning::Account).filter_map(|place| cells.get(place));

    cells.iter().any(|cell| address(cleaned(cell)).is_ok())
        || Columns::of_header(cells).is_none() && accounts.any(|cell| is_account(cleaned(cell)))
}
