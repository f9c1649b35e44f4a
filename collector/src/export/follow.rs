//! Reads an export's windows, in such a way that no record can stop it.

use std::sync::atomic::{AtomicI64, Ordering};

use super::progress::Progress;
use super::settings::Export;
use super::sinks::Sink;
use super::tables;
use super::window::{self, Next, Window};
use crate::query::SearchError;
use crate::sql;
use crate::store::{Db, Store};
use crate::worker::{Attempt, Follower, Timekeeper};

/// For a process that rehearses the export's work.
pub fn follower(store: &Store, export: &Export) -> anyhow::Result<impl Follower> {
    Windows::new(store, export, &Timekeeper::default())
}

pub(super) struct Windows {
    store: Store,
    pub export: Export,
    pub sink: Sink,
    /// Records in the next window. It shrinks while they are large.
    size: AtomicI64,
}

impl Windows {
    pub fn new(store: &Store, export: &Export, timekeeper: &Timekeeper) -> anyhow::Result<Self> {
        Ok(Self {
            store: store.clone(),
            export: export.clone(),
            sink: Sink::new(export, timekeeper)?,
            size: AtomicI64::new(window::MAX_RECORDS),
        })
    }

    async fn read(&self, attempt: &Attempt) -> Result<Option<Box<Window>>, SearchError> {
        let mut db = self.store.snapshot(None).await?;
        let created_after = Progress::read(&mut db, &self.export.name).await?.created_after;
        loop {
            let size = self.size.load(Ordering::Relaxed);
            match Window::next(&mut db, &self.export, attempt.range, created_after, size).await? {
                Next::Nothing => return Ok(None),
                Next::TooLarge if size == 1 => {
                    let error = sqlx::Error::Decode("one record's items exceed a window".into());
                    return Err(SearchError::Storage(error));
                }
                Next::TooLarge => self.size.store((size / 4).max(1), Ordering::Relaxed),
                Next::Window(window) => {
                    let larger = (size + size / 4 + 1).min(window::MAX_RECORDS);
                    self.size.store(larger, Ordering::Relaxed);
                    return Ok(Some(window));
                }
            }
        }
    }
}

impl Follower for Windows {
    /// The worker delivers it, since a receiver may take longer than any attempt is given.
    type Output = Option<Box<Window>>;

    fn name(&self) -> String {
        format!("export {}", self.export.name)
    }

    async fn take_in(&self, attempt: &Attempt) -> anyhow::Result<Self::Output> {
        let window = self.read(attempt).await.map_err(|error| match error {
            SearchError::Storage(error) => anyhow::Error::from(error),
            error => error.into(),
        })?;

        if let Some(window) = window.as_ref().filter(|_| attempt.rehearsal) {
            self.sink.rehearse(window);
        }
        Ok(window)
    }

    async fn pass_over(&self, db: &mut Db, record_id: i64) -> sqlx::Result<bool> {
        let changes = sql!("position = ?, holder = NULL", record_id);
        tables::update(db, &self.export.name, changes, sql!("position = ?", record_id - 1)).await
    }
}
