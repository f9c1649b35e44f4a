//! What signed entries say has been removed. This is a stored format.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Action, Seal, Signing, Trusted};
use crate::sql;
use crate::store::Db;

const BLOCK_RECORDS: i64 = 4_096;

/// Record ids, as ascending runs of first and last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ranges(pub Vec<(i64, i64)>);

impl Ranges {
    pub fn of(ids: impl IntoIterator<Item = i64>) -> Self {
        Self::merged(ids.into_iter().map(|id| (id, id)).collect())
    }

    pub fn merged(mut runs: Vec<(i64, i64)>) -> Self {
        runs.sort_unstable();
        runs.dedup_by(|next, run| {
            let touches = next.0 <= run.1.saturating_add(1);
            run.1 = if touches { run.1.max(next.1) } else { run.1 };
            touches
        });
        Self(runs)
    }

    pub fn covers(&self, first: i64, last: i64) -> bool {
        let run = self.0.get(self.0.partition_point(|run| run.1 < first));
        run.is_some_and(|run| run.0 <= first && last <= run.1)
    }
}

/// What an entry with [`Action::Removed`] says.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Removal {
    /// `rules`, `size` or `erasure`.
    pub cause: String,
    /// Records that lost only their content.
    pub contents: Ranges,
    /// Records that went altogether.
    pub records: Ranges,
}

impl Removal {
    pub async fn sign(&self, signing: &mut Signing<'_>) -> sqlx::Result<()> {
        let entry_id = signing.append(Action::Removed, json!(self)).await?.record_id();
        let blocks = self.runs().flat_map(|run| run.0 / BLOCK_RECORDS..=run.1 / BLOCK_RECORDS);
        super::tables::add_removal(&mut signing.db, entry_id, blocks.collect()).await
    }

    pub fn runs(&self) -> impl Iterator<Item = (i64, i64)> {
        self.contents.0.iter().chain(&self.records.0).copied()
    }

    pub async fn read(db: &mut Db, trusted: &Trusted, id: i64) -> sqlx::Result<Option<Self>> {
        let seal = Seal::read(db, trusted, id).await?.ok();
        let seal = seal.filter(|seal| seal.action == Action::Removed);
        Ok(seal.and_then(|seal| serde_json::from_value(seal.says).ok()))
    }
}

/// All that has been signed away in some stretch of the log.
#[derive(Debug, Default)]
pub struct Removed {
    pub contents: Ranges,
    pub records: Ranges,
}

impl Removed {
    pub async fn between(
        db: &mut Db,
        trusted: &Trusted,
        first: i64,
        last: i64,
    ) -> sqlx::Result<Self> {
        let query = sql!(
            "SELECT DISTINCT entry_id FROM removals WHERE block BETWEEN ? AND ?",
            first / BLOCK_RECORDS,
            last / BLOCK_RECORDS,
        );
        let (mut contents, mut records) = (Vec::new(), Vec::new());
        for (id,) in db.all(query).await? {
            if let Some(removal) = Removal::read(db, trusted, id).await? {
                contents.extend(removal.contents.0);
                records.extend(removal.records.0);
            }
        }
        Ok(Self { contents: Ranges::merged(contents), records: Ranges::merged(records) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_cover_exactly_their_ids() {
        let ranges = Ranges::of([9, 3, 4, 5, 4, 11]);
        assert_eq!(ranges.0, [(3, 5), (9, 9), (11, 11)]);
        assert!(ranges.covers(3, 5) && ranges.covers(11, 11));
        assert!(!ranges.covers(2, 3) && !ranges.covers(9, 11) && !ranges.covers(12, 12));
    }
}
