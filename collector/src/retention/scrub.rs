//! Gets removed text out of SQLite's files.
//!
//! `secure_delete` zeroes a deleted row, but two copies can outlive it. The old page stays in the
//! WAL or the database until the one is written back to the other and emptied. And when SQLite
//! moves rows between pages, it leaves their bytes in the unused middle of the page they left.
//! Only `VACUUM`, which stops ingest for as long as it takes, would clear those, so they are
//! zeroed here, in the file. No reader ever looks at that part of a page.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::ensure;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, SqliteConnection};

use super::Setup;
use crate::store::Location;

/// Emptying the WAL keeps writers waiting while it waits for readers, so it tries only briefly.
const LOCK_WAIT: Duration = Duration::from_millis(40);
const BETWEEN_TRIES: Duration = Duration::from_millis(100);
const PAGES_AT_ONCE: usize = 256;
/// With more pages, the page number that starts an overflow page could pass for a b-tree's flag.
const MAX_PAGES: u64 = 1 << 25;

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Quick, and enough for all but a few fragments.
    Wal,
    /// Reads the whole database.
    Pages,
}

/// Tells whether readers allowed it, each step within `patience`.
pub async fn scrub(setup: &Setup, depth: Depth, patience: Duration) -> anyhow::Result<bool> {
    let Location::Sqlite(path) = setup.proof.places.database()? else { return Ok(true) };
    let options = SqliteConnectOptions::new().filename(&path).busy_timeout(LOCK_WAIT);
    let options = options.disable_statement_logging();
    let mut connection = options.connect().await?;
    let mut done = empty_wal(&mut connection, patience).await?;
    if done && depth == Depth::Pages {
        let mut writer = options.busy_timeout(patience).connect().await?;
        done = zero_leftovers(path, &mut connection, &mut writer, patience).await?
            && empty_wal(&mut connection, patience).await?;
        writer.close().await?;
    }
    connection.close().await?;
    Ok(done)
}

/// Copies the WAL into the database, holding nobody up, and tells whether that was all of it.
async fn write_back(connection: &mut SqliteConnection) -> sqlx::Result<bool> {
    let checkpoint = sqlx::query_as("PRAGMA wal_checkpoint(PASSIVE)");
    let (busy, frames, copied): (bool, i64, i64) = checkpoint.fetch_one(connection).await?;
    Ok(!busy && frames == copied)
}

async fn empty_wal(connection: &mut SqliteConnection, patience: Duration) -> sqlx::Result<bool> {
    let started = Instant::now();
    while started.elapsed() < patience {
        write_back(connection).await?;
        let truncate = sqlx::query_scalar::<_, bool>("PRAGMA wal_checkpoint(TRUNCATE)");
        if !truncate.fetch_one(&mut *connection).await? {
            return Ok(true);
        }
        tokio::time::sleep(BETWEEN_TRIES).await;
    }
    Ok(false)
}

async fn zero_leftovers(
    path: PathBuf,
    connection: &mut SqliteConnection,
    writer: &mut SqliteConnection,
    patience: Duration,
) -> anyhow::Result<bool> {
    let shape = "SELECT * FROM pragma_page_size, pragma_page_count, pragma_user_version,
                               pragma_auto_vacuum";
    let (size, count, version, auto_vacuum): (u64, u64, i64, bool) =
        sqlx::query_as(shape).fetch_one(&mut *connection).await?;
    ensure!(count < MAX_PAGES && !auto_vacuum, "only VACUUM can scrub this database");
    let scanned = path.clone();
    let dirty = tokio::task::spawn_blocking(move || find_leftovers(&scanned, size)).await??;
    for offsets in dirty.chunks(PAGES_AT_ONCE) {
        let started = Instant::now();
        loop {
            write_back(connection).await?;
            // SQLite writes to the database only from its WAL. With all of that written back,
            // and the only writer's lock held here, it cannot touch the file.
            let mut lock = writer.begin_with("BEGIN IMMEDIATE").await?;
            let alone = write_back(connection).await?;
            if alone {
                with_file(&path, |file| offsets.iter().try_for_each(|at| zero(file, *at, size)))?;
                // Any commit makes the other connections forget the pages that they have cached.
                let commit = AssertSqlSafe(format!("PRAGMA user_version = {version}"));
                sqlx::query(commit).execute(&mut *lock).await?;
            }
            lock.commit().await?;
            tokio::time::sleep(BETWEEN_TRIES).await;
            if alone {
                break;
            } else if started.elapsed() > patience {
                return Ok(false);
            }
        }
    }
    tokio::task::spawn_blocking(move || with_file(&path, |file| file.sync_data())).await??;
    Ok(true)
}

/// The file is never closed: on Unix that would drop every lock that SQLite holds in this process.
fn with_file<T>(path: &Path, work: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
    static OPEN: Mutex<BTreeMap<PathBuf, File>> = Mutex::new(BTreeMap::new());
    match OPEN.lock().unwrap_or_else(PoisonError::into_inner).entry(path.to_owned()) {
        Entry::Occupied(open) => work(open.into_mut()),
        Entry::Vacant(new) => work(new.insert(File::options().read(true).write(true).open(path)?)),
    }
}

/// Where the pages with leftovers start. The first page holds only the schema.
fn find_leftovers(path: &Path, page_size: u64) -> io::Result<Vec<u64>> {
    with_file(path, |file| {
        let (mut page, mut dirty) = (vec![0; page_size as usize], Vec::new());
        let count = file.metadata()?.len() / page_size;
        file.seek(SeekFrom::Start(page_size))?;
        for index in 1..count {
            file.read_exact(&mut page)?;
            dirty.extend(leftovers(&page).map(|_| index * page_size));
        }
        Ok(dirty)
    })
}

/// Reads the page again, since it may have changed before the lock was taken.
fn zero(file: &mut File, offset: u64, page_size: u64) -> io::Result<()> {
    let mut page = vec![0; page_size as usize];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut page)?;
    let Some(unused) = leftovers(&page) else { return Ok(()) };
    file.seek(SeekFrom::Start(offset + unused.start as u64))?;
    file.write_all(&vec![0; unused.len()])
}

/// A b-tree page's unused middle, between its cell pointers and its cells, if it is not all zeros.
/// The layout is that of SQLite's documented file format.
fn leftovers(page: &[u8]) -> Option<Range<usize>> {
    let header = match page[0] {
        2 | 5 => 12,
        10 | 13 => 8,
        _ => return None,
    };
    let field = |at: usize| usize::from(u16::from_be_bytes([page[at], page[at + 1]]));
    let unused = header + 2 * field(3)..field(5);
    page.get(unused.clone())?.iter().any(|byte| *byte != 0).then_some(unused)
}
