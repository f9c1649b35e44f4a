//! The text of a CSV file in any encoding, and its rows and cells.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::StringRecord;

use crate::base::Error;

pub const MAX_FILE_BYTES: usize = 32 << 20;
pub const DELIMITERS: [u8; 4] = *b",;\t|";

/// Every line of the result ends in a line feed alone.
pub fn decoded(bytes: &[u8]) -> Result<String, Error> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Error::Refused(format!("the file is over {} MiB", MAX_FILE_BYTES >> 20)));
    }

    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    let (text, ..) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    if text.contains('\0') {
        return Err(Error::refused("this is no text file; save or export it as CSV in UTF-8"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Those that are not blank, each with the line on which it starts.
pub fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = (u64, StringRecord)> {
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).delimiter(delimiter);

    // Text that is in memory, and may have rows of any length, cannot fail to be read.
    let records = reader.from_reader(text.as_bytes()).into_records().flatten();
    records.filter(|cells| !cleaned(cells.as_slice()).is_empty()).map(move |cells| {
        let (line, start) = cells.position().map_or((0, 0), |at| (at.line(), at.byte() as usize));
        let empty_lines = text.as_bytes()[start..].iter().take_while(|byte| **byte == b'\n');
        (line + empty_lines.count() as u64, cells)
    })
}

pub fn cleaned(cell: &str) -> &str {
    cell.trim_matches(|letter: char| letter.is_whitespace() || "\u{feff}\u{200b}".contains(letter))
}
