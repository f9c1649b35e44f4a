//! JSON Lines files in a folder, synced before the position moves.
//!
//! A file is named for the moment it was begun, and is never renamed, so a forwarder cannot miss
//! or repeat one. A new one is begun each UTC day, and when the last is full.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};

use super::{Answer, Failure};
use crate::export::settings::Folder;
use crate::worker::Timekeeper;

const STAMP: &str = "%Y%m%dT%H%M%S%.6fZ";
/// More than any line.
const TAIL_BYTES: u64 = 16 << 20;
/// How far the clock of a file server may be ahead of ours.
const SKEW: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub(super) struct Files {
    folder: Folder,
    name: String,
    timekeeper: Timekeeper,
}

impl Files {
    pub fn new(folder: Folder, name: &str, timekeeper: Timekeeper) -> Self {
        Self { folder, name: name.to_owned(), timekeeper }
    }

    pub async fn append(&self, lines: Vec<u8>) -> Result<Answer, Failure> {
        let files = self.clone();
        let written = tokio::task::spawn_blocking(move || files.write(&lines)).await;
        written.map_err(io::Error::from).flatten().map_err(|error| {
            Failure::new(format!("cannot write in {}: {error}", self.folder.path.display()))
        })?;
        Ok(Answer::Taken { but_for: 0 })
    }

    fn write(&self, lines: &[u8]) -> io::Result<()> {
        let mut begun = self.list()?;
        let now = Utc::now().naive_utc();
        let mut current = None;
        if let Some(latest) = begun.last() {
            let mut file = open(&self.path(*latest))?;

            // A name that a wrong clock put in the future must not keep the file open for years.
            let written = DateTime::<Utc>::from(file.metadata()?.modified()?).date_naive();
            let day = latest.date().min(written);
            let length = drop_torn_line(&mut file)?;
            let fits = length == 0 || length + lines.len() as u64 <= self.folder.max_file_bytes;
            current = (fits && day >= now.date()).then_some(file);
        }
        let mut file = match current {
            Some(file) => {
                begun.pop();
                file
            }
            None => {
                // Names must sort in the order of writing, even if the clock goes back.
                let next = begun.last().map(|latest| *latest + TimeDelta::microseconds(1));
                let file = open(&self.path(next.unwrap_or(now).max(now)))?;
                #[cfg(unix)]
                File::open(&self.folder.path)?.sync_all()?;
                file
            }
        };
        // First, because it may be what makes room.
        self.remove_old(&begun)?;
        file.seek(SeekFrom::End(0))?;
        file.write_all(lines)?;

        // Under a clock that is behind, the file would look old once that is put right.
        let time = self.timekeeper.glance();
        if time.jump_us() < 0 {
            redate(&file, system_time(time.trusted_us));
        }
        file.sync_data()
    }

    /// When each of this export's files was begun, in order.
    fn list(&self) -> io::Result<Vec<NaiveDateTime>> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o750);
        builder.recursive(true).create(&self.folder.path)?;
        let pattern = self.pattern();
        let mut begun = Vec::new();
        for entry in fs::read_dir(&self.folder.path)? {
            let name = entry?.file_name();
            begun.extend(NaiveDateTime::parse_from_str(&name.to_string_lossy(), &pattern).ok());
        }
        begun.sort_unstable();
        Ok(begun)
    }

    fn remove_old(&self, finished: &[NaiveDateTime]) -> io::Result<()> {
        let time = self.timekeeper.glance();
        let (now, latest) = (system_time(time.now_us()), time.clock_us.max(time.trusted_us));

        for path in finished.iter().map(|begun| self.path(*begun)) {
            // A forwarder may have taken it away.
            let Ok(written) = fs::metadata(&path).and_then(|file| file.modified()) else {
                continue;
            };

            if written > system_time(latest) + SKEW {
                // A clock that was ahead wrote it. Its age counts from now.
                if let Ok(file) = OpenOptions::new().write(true).open(&path) {
                    redate(&file, system_time(latest));
                }
            } else if now.duration_since(written).is_ok_and(|age| age > self.folder.keep.0) {
                fs::remove_file(&path)?;
                let (file, keep) = (path.display(), self.folder.keep);
                tracing::info!(%file, %keep, "removed an export's old file");
            } else {
                break;
            }
        }
        Ok(())
    }

    fn pattern(&self) -> String {
        format!("{}-{STAMP}.jsonl", self.name)
    }

    fn path(&self, begun: NaiveDateTime) -> std::path::PathBuf {
        self.folder.path.join(begun.format(&self.pattern()).to_string())
    }
}

fn system_time(time_us: i64) -> SystemTime {
    DateTime::from_timestamp_micros(time_us).unwrap_or_default().into()
}

/// Only a file's owner may do this, and the export goes on without it.
fn redate(file: &File, time: SystemTime) {
    if let Err(error) = file.set_modified(time) {
        tracing::warn!(%error, "cannot correct the time of an export's file");
    }
}

/// A forwarder may read it through the group.
fn open(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o640);
    options.read(true).write(true).create(true).truncate(false).open(path)
}

/// A crash or a full disk can leave half a line, whose item is sent again. Returns the length.
fn drop_torn_line(file: &mut File) -> io::Result<u64> {
    let length = file.metadata()?.len();
    let mut tail = |bytes: u64| {
        let (start, mut tail) = (length.saturating_sub(bytes), Vec::new());
        file.seek(SeekFrom::Start(start))?;
        file.read_to_end(&mut tail).map(|_| (start, tail))
    };
    if length == 0 || tail(1)?.1 == b"\n" {
        return Ok(length);
    }
    let (start, tail) = tail(TAIL_BYTES)?;
    let whole = start + memchr::memrchr(b'\n', &tail).map_or(0, |end| end as u64 + 1);
    file.set_len(whole).map(|()| whole)
}
