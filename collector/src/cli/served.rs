//! A lock beside a SQLite database, which keeps `serve` and `move` apart. A collector that ran on
//! would acknowledge records that the copy lacks.

use std::fs::{File, TryLockError};
use std::path::Path;

use anyhow::{Context, bail};

use crate::store::create_private;

/// Collectors share it. It is held until the file is dropped, or the process ends.
pub(super) fn lock_to_serve(database: &Path) -> anyhow::Result<File> {
    lock(database, File::try_lock_shared, "is being moved to Postgres")
}

pub(super) fn lock_to_move(database: &Path) -> anyhow::Result<File> {
    lock(database, File::try_lock, "is being served or moved; stop the collector first")
}

fn lock(
    database: &Path,
    attempt: fn(&File) -> Result<(), TryLockError>,
    refusal: &str,
) -> anyhow::Result<File> {
    let path = database.with_extension("served");
    let cannot_lock = || format!("cannot lock {}", path.display());

    let file = create_private(&path).with_context(cannot_lock)?;

    match attempt(&file) {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => bail!("{} {refusal}", database.display()),
        Err(TryLockError::Error(error)) => Err(error).with_context(cannot_lock),
    }
}
