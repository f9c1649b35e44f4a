//! The newest seal, kept in the data folder, where whoever has only the database cannot reach it.
//!
//! Without it, a log that was cut back to an earlier seal would look whole.

use std::path::PathBuf;

use anyhow::Context;
use sha2::{Digest, Sha256};

use super::Setup;
use super::keys::Trusted;
use super::links::Bridge;
use super::{Seal, files};
use crate::log::Head;
use crate::store::{Db, Location};

pub struct Witness {
    path: PathBuf,
}

impl Witness {
    /// One data folder may serve several databases.
    pub fn of(setup: &Setup, database: &Location) -> anyhow::Result<Self> {
        let folder = setup.places.data_dir()?;
        let name = match database {
            Location::Sqlite(path) if *path == folder.join("hooktrail.db") => String::new(),
            other => format!("-{}", hex::encode(&Sha256::digest(other.to_string())[..6])),
        };
        Ok(Self { path: folder.join(format!("last-checkpoint{name}.json")) })
    }

    /// Call it before taking a snapshot, or it may be newer than what the snapshot sees.
    pub fn read(&self) -> anyhow::Result<Option<Seal>> {
        let seal = files::read(&self.path)?.map(|text| serde_json::from_str(&text));
        seal.transpose().with_context(|| format!("{} holds no checkpoint", self.path.display()))
    }

    /// For `verify`: the seal, with the name of its file.
    pub fn saved(&self) -> anyhow::Result<Vec<(String, Seal)>> {
        Ok(self.read()?.map(|seal| (self.path.display().to_string(), seal)).into_iter().collect())
    }

    /// The seal is in the log by now, so failing here is no reason to fail its caller.
    pub fn write(&self, seal: &Seal) {
        let line = serde_json::to_string(seal).expect("a seal serialises");
        let written = files::draft(&self.path, &line).and_then(|draft| {
            draft.as_file().sync_all()?;
            Ok(draft.persist(&self.path)?)
        });
        if let Err(error) = written {
            tracing::warn!(%error, path = %self.path.display(), "cannot save the last checkpoint");
        }
    }
}

/// What is wrong, if the log does not go on from a seal that was kept outside it.
pub(super) async fn departure(
    db: &mut Db,
    trusted: &Trusted,
    saved: &Seal,
) -> sqlx::Result<Option<String>> {
    let (id, time) = (saved.record_id(), crate::base::clock::rfc3339(saved.time_us));
    let end = Head::read(db).await?.last_record;
    if end < id {
        return Ok(Some(format!(
            "the log ends at record {end}, but had reached record {id} by {time}: \
             its tail was cut off, or an older copy was restored"
        )));
    }
    let pruned = Bridge::over(db, id).await?.is_some_and(|bridge| bridge.check(trusted).is_ok());
    let stored = Seal::read(db, trusted, id).await?.ok();
    let kept = stored.is_some_and(|stored| stored.signature == saved.signature);
    Ok((!pruned && !kept)
        .then(|| format!("the log up to record {id} is not the one that was signed at {time}")))
}
