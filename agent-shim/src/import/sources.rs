//! Where the agents keep their transcripts, and the rows in one.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hooktrail_core::capture;
use hooktrail_core::dialects::{self, Installable, Replay};
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};
use serde_json::Value;

use crate::files::{self, Stamp};
use crate::machine::ThisMachine;
use crate::rows::{Line, MAX_ROW_BYTES};
use crate::state::State;
use crate::{install, platform};

/// The agents of a workflow lie five folders down.
const MAX_DEPTH: usize = 8;
const ENDINGS: &[&str] = &[".jsonl", ".jsonl.zst", ".json"];

pub struct Source {
    pub dialect: &'static dyn Installable,
    pub path: PathBuf,
    pub stamp: Stamp,
    created: Option<SystemTime>,
}

/// Those written to since then, the oldest first, so that a session comes before its forks. Also
/// gives the folders that could not be listed.
pub fn find(state: &State, since_us: i64) -> (Vec<Source>, Vec<(PathBuf, io::Error)>) {
    let (mut sources, mut failures) = (Vec::new(), Vec::new());
    for dialect in dialects::all_installable() {
        let mut waiting: Vec<_> = roots(state, dialect).into_iter().map(|root| (root, 0)).collect();
        while let Some((folder, depth)) = waiting.pop() {
            let names = files::names_in(&folder).unwrap_or_else(|error| {
                failures.push((folder.clone(), error));
                Vec::new()
            });
            for path in names.iter().map(|name| folder.join(name)) {
                if path.is_dir() && depth < MAX_DEPTH {
                    waiting.push((path, depth + 1));
                } else {
                    sources.extend(
                        Source::at(dialect, path)
                            .filter(|source| source.stamp.modified_us >= since_us),
                    );
                }
            }
        }
    }
    sources.sort_by(|one, other| (one.created, &one.path).cmp(&(other.created, &other.path)));
    (sources, failures)
}

fn roots(state: &State, dialect: &'static dyn Installable) -> BTreeSet<PathBuf> {
    let profile = dialect.profile();
    let mut config_folders = install::config_folders(state, dialect);
    config_folders.push(profile.config_folder_in(&ThisMachine, state.home()));

    let names = [profile.transcripts_folder]
        .into_iter()
        .chain(dialect.other_transcript_folders().iter().copied());
    let roots = names
        .filter(|name| !name.is_empty())
        .flat_map(|name| config_folders.iter().map(move |folder| folder.join(name)));
    roots.filter_map(|root| root.canonicalize().ok()).collect()
}

impl Source {
    fn at(dialect: &'static dyn Installable, path: PathBuf) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        ENDINGS.iter().find(|ending| name.ends_with(*ending))?;
        dialect.replay(&ThisMachine, &path)?;

        let created = fs::metadata(&path).and_then(|metadata| metadata.created()).ok();
        Some(Self { dialect, stamp: Stamp::of(&path)?, path, created })
    }
}

/// A transcript that is read line by line.
pub struct Rows {
    reader: Box<dyn BufRead>,
    is_document: bool,
    line: Vec<u8>,
    pub damaged_lines: u64,
}

impl Rows {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = BufReader::with_capacity(256 << 10, platform::open_regular_file(path)?);
        let has = |wanted: &str| path.extension().is_some_and(|extension| extension == wanted);
        let reader: Box<dyn BufRead> = match has("zst") {
            true => Box::new(BufReader::new(Frames { file: Some(file), frame: None })),
            false => Box::new(file),
        };
        Ok(Self { reader, is_document: has("json"), line: Vec::new(), damaged_lines: 0 })
    }

    /// The rows of the next line, and its size. `None` at the end.
    pub fn next(&mut self, replay: &dyn Replay) -> io::Result<Option<(Vec<Value>, u64)>> {
        self.line.clear();
        let mut limited = self.reader.by_ref().take(MAX_ROW_BYTES);
        let length = match self.is_document {
            true => limited.read_to_end(&mut self.line)?,
            false => limited.read_until(b'\n', &mut self.line)?,
        } as u64;
        if length == 0 {
            return Ok(None);
        }

        let (rows, is_damaged) = if length == MAX_ROW_BYTES && self.is_document {
            return Err(io::Error::other("it is one document of more than 64 MB"));
        } else if length == MAX_ROW_BYTES && !self.line.ends_with(b"\n") {
            self.reader.skip_until(b'\n')?;
            (Vec::new(), true)
        } else if self.is_document {
            let document = serde_json::from_slice(
                hooktrail_core::text::strip_bom(&String::from_utf8_lossy(&self.line)).as_bytes(),
            );
            let rows = document.map(|document| replay.rows_of_document(document));
            // Each row must be within the limits that capture counts on.
            let bounded = |row: Value| capture::parse(row.to_string().as_bytes()).ok();
            rows.map_or((Vec::new(), true), |rows| {
                (rows.into_iter().filter_map(bounded).collect(), false)
            })
        } else {
            let Line { rows, rest } = Line::read(&self.line);
            (rows.into_iter().map(|(row, _)| row).collect(), !rest.is_empty())
        };
        self.damaged_lines += u64::from(is_damaged);
        Ok(Some((rows, length)))
    }
}

/// The text in a file of zstd frames, one after another.
struct Frames {
    /// Between frames.
    file: Option<BufReader<File>>,
    frame: Option<StreamingDecoder<BufReader<File>, FrameDecoder>>,
}

impl Read for Frames {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(mut file) = self.file.take()
                && !file.fill_buf()?.is_empty()
            {
                self.frame = Some(StreamingDecoder::new(file).map_err(io::Error::other)?);
            }
            let Some(frame) = &mut self.frame else { return Ok(0) };
            match frame.read(buffer)? {
                0 if !buffer.is_empty() => {
                    self.file = self.frame.take().map(StreamingDecoder::into_inner)
                }
                count => return Ok(count),
            }
        }
    }
}
