//! Follows one transcript: each row once, in bounded memory, whatever becomes of the file.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use hooktrail_core::text::digest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::files::Stamp;
use crate::platform;
use crate::rows::{Line, MAX_ROW_BYTES};

const MAX_ROWS_IN_LINE: usize = 16;

/// One call reads about this much, so that a long file does not hold up events.
const BYTES_PER_READ: u64 = 16 << 20;

/// So many bytes before the offset must be unchanged for the offset to hold.
const ANCHOR_BYTES: u64 = 512;

/// So many sent rows are recognised when a rewritten file is read again.
const ROWS_REMEMBERED: usize = 2_000;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Transcript {
    pub path: PathBuf,
    offset: u64,
    anchor: u64,
    /// The file as it was when it was last read to its end.
    finished: Option<Stamp>,
    rewound: bool,
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    sent: VecDeque<u64>,
}

/// Where rows go.
pub trait Sink {
    fn has_room(&self) -> bool;
    /// Says whether the row was of use.
    fn take(&mut self, row: &Value) -> bool;
    fn unreadable(&mut self);
}

impl Transcript {
    /// Gives `sink` the new rows. Says whether there are more.
    pub fn read(&mut self, sink: &mut impl Sink) -> io::Result<bool> {
        let stamp = Stamp::of(&self.path);
        if stamp.is_none() || stamp == self.finished {
            return Ok(false);
        }
        let mut file = platform::open_regular_file(&self.path)?;
        if self.offset > 0 && anchor(&mut file, self.offset).ok() != Some(self.anchor) {
            (self.offset, self.rewound) = (0, true);
        }
        file.seek(SeekFrom::Start(self.offset))?;
        let more = self.read_rows(&mut BufReader::new(&file), sink);
        self.anchor = anchor(&mut file, self.offset)?;
        if !more? {
            self.finished = stamp;
        }
        Ok(self.finished != stamp)
    }

    fn read_rows(&mut self, reader: &mut impl BufRead, sink: &mut impl Sink) -> io::Result<bool> {
        let pause_at = self.offset + BYTES_PER_READ;
        while sink.has_room() && self.offset < pause_at {
            let mut line = Vec::new();
            let length = reader.take(MAX_ROW_BYTES).read_until(b'\n', &mut line)? as u64;
            let Line { rows, rest } = Line::read(&line);
            // The agent is in the middle of this row, or has written no other yet.
            let is_unfinished = !line.ends_with(b"\n") && length < MAX_ROW_BYTES;
            if is_unfinished && (rows.is_empty() || !rest.is_empty()) {
                return Ok(false);
            }

            // A line that holds more rows than a batch has room for is no agent's.
            for (row, text) in rows.iter().take(MAX_ROWS_IN_LINE) {
                self.offer(row, digest(text), sink);
            }
            if rest.starts_with(b"{") || rows.len() > MAX_ROWS_IN_LINE {
                sink.unreadable();
            }
            self.offset += length;
        }
        Ok(true)
    }

    fn offer(&mut self, row: &Value, digest: u64, sink: &mut impl Sink) {
        if !(self.rewound && self.sent.contains(&digest)) && sink.take(row) {
            self.sent.push_back(digest);
            self.sent.drain(..self.sent.len().saturating_sub(ROWS_REMEMBERED));
        }
    }

    pub fn is_unread(&self) -> bool {
        self.offset == 0
    }

    /// Keeps only the place, for a file that is unlikely to be rewritten.
    pub fn forget_rows(&mut self) {
        self.sent.clear();
    }
}

fn anchor(file: &mut File, offset: u64) -> io::Result<u64> {
    let mut bytes = vec![0; offset.min(ANCHOR_BYTES) as usize];
    file.seek(SeekFrom::Start(offset - bytes.len() as u64))?;
    file.read_exact(&mut bytes)?;
    Ok(digest(&bytes))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    /// Has room for two rows at a time.
    #[derive(Default)]
    struct Collected {
        rows: Vec<Value>,
        room_until: usize,
    }

    impl Sink for Collected {
        fn has_room(&self) -> bool {
            self.rows.len() < self.room_until
        }

        fn take(&mut self, row: &Value) -> bool {
            self.rows.push(row.clone());
            true
        }

        fn unreadable(&mut self) {
            panic!("every row is whole in the end");
        }
    }

    /// Rows made of the agents' own words, in any shape.
    fn any_row() -> impl Strategy<Value = Value> {
        let key = "type|subtype|message|content|attachment|payload|item|status|output|error|text|stdout|executedInput|promptSubmitEnding";
        let word = "user|attachment|system|tool_result|hook_success|event_msg|item_completed|error|response_item|function_call_output|session_meta|Script failed|é\n";
        let one_of =
            |words: &'static str| prop::sample::select(words.split('|').collect::<Vec<_>>());
        let leaf = prop_oneof![8 => one_of(word).prop_map(Value::from), 1 => Just(json!(null)), 1 => Just(json!(7))];
        let object = move |value| {
            prop::collection::vec((one_of(key), value), 0..12).prop_map(Value::from_iter)
        };
        let value = leaf.prop_recursive(3, 60, 8, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                object(inner)
            ]
        });
        object(value.boxed())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn each_row_comes_once_however_the_writes_are_cut(
            rows in prop::collection::vec(any_row(), 0..6),
            ending in "\r?\n",
            bytes_per_write in 1..400usize,
        ) {
            let mut file = tempfile::NamedTempFile::new().unwrap();
            let mut transcript = Transcript { path: file.path().to_owned(), ..Transcript::default() };
            let mut sink = Collected::default();
            let text: String = rows.iter().map(|row| format!("{row}{ending}")).collect();
            for piece in text.as_bytes().chunks(bytes_per_write) {
                file.write_all(piece).unwrap();
                sink.room_until = sink.rows.len() + 2;
                while transcript.read(&mut sink).unwrap() {
                    sink.room_until += 2;
                }
            }
            prop_assert_eq!(sink.rows, rows);
        }

        #[test]
        fn no_row_of_any_shape_lets_an_unlisted_field_out(mut row in any_row()) {
            row["unlisted"] = "private".into();
            for dialect in hooktrail_core::dialects::ALL {
                prop_assert!(dialect.select_row(&row, &mut Default::default()).iter().all(|allowed| allowed.get("unlisted").is_none()));
            }
        }
    }
}
