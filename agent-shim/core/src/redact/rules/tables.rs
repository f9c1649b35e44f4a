//! A secret whose name heads its column: CSV, Markdown, a database client's output, SQL `INSERT`.

use std::ops::Range;

use crate::redact::literal::claim;
use crate::redact::names::{Name, Proof};
use crate::redact::scan::{Scan, contains, is_word};

const MAX_ROWS: usize = 256;

/// `heading` may be the name of a column, if its line holds nothing but names.
pub fn column(scan: &mut Scan, heading: &Range<usize>, name: Name) {
    let before = scan.skip_back(heading.start, 24, |byte| b" \"`".contains(&byte));
    let after = scan.skip(heading.end, |byte| b" \"`".contains(&byte));
    let sides = [scan.before(before), scan.byte(after)];
    let Some(separator) = sides.into_iter().find(|byte| b",|\t".contains(byte)) else { return };
    let name = name.needing(Proof::Mixed);
    let left = scan.line_before(heading.start);
    let index = |text: &[u8]| text.iter().filter(|byte| **byte == separator).count();
    if let Some(open) = left.iter().rposition(|byte| *byte == b'(') {
        if contains(&left[..open], "insert into ") {
            inserted(scan, after, index(&left[open..]), name);
        }
        return;
    }
    let mut end = scan.line_end(heading.end);
    let header = &scan.text[heading.start - left.len()..end];
    let in_header = |byte: &u8| is_word(*byte) || *byte == separator || b" \"".contains(byte);
    let has_number = header.windows(2).any(|it| it[0] == separator && it[1].is_ascii_digit());
    // A list in code or prose has a space after each comma.
    if has_number
        || header.starts_with(b"\t")
        || !header.iter().all(in_header)
        || contains(header, ", ")
        || header.ends_with(b",")
    {
        return;
    }
    for _ in 0..MAX_ROWS {
        let start = scan.skip(end, |byte| b"\r\n".contains(&byte));
        end = scan.line_end(start);
        let row = &scan.text[start..end];
        if index(row) == index(header) && !scan.is_spent() {
            cell(scan, start..end, separator, index(left), name);
        } else if !row.starts_with(b"--") && !row.starts_with(b"+-") {
            return;
        }
    }
}

/// `… ) VALUES ('bob', '…'), ('eve', '…')`
fn inserted(scan: &mut Scan, at: usize, index: usize, name: Name) {
    let mut end = scan.skip(at, |byte| byte != b')');
    for _ in 0..MAX_ROWS {
        let open = scan.skip(end + 1, |byte| b" \t\r\n,VALUESvalues".contains(&byte));
        if scan.byte(open) != b'(' || scan.is_spent() {
            return;
        }
        end = scan.skip(open + 1, |byte| byte != b')');
        cell(scan, open + 1..end, b',', index, name);
    }
}

fn cell(scan: &mut Scan, row: Range<usize>, separator: u8, index: usize, name: Name) {
    let mut cells = scan.text[row.clone()].split(|byte| *byte == separator);
    let start = row.start + cells.by_ref().take(index).map(|it| it.len() + 1).sum::<usize>();
    let Some(text) = cells.next() else { return };
    let is_value = |byte: &u8| !b" \"'`\\".contains(byte);
    if let (Some(first), Some(last)) =
        (text.iter().position(is_value), text.iter().rposition(is_value))
        && !text.iter().any(|byte| b"(_".contains(byte) && last - first < 20)
    {
        claim(scan, start + first..start + last + 1, name);
    }
}
