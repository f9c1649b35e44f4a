//! A session that read a credential file before there were correlations may upload after that.

use hooktrail_detection::Rule;

use super::Examination;
use crate::findings::{FindingKind, Findings};
use crate::sql;
use crate::store::settings;
use crate::worker::LogRange;

/// The migration sets it.
const SETTING: &str = "reads_lack_hits";
/// The latest reads are enough, since their sessions must still be running.
const MAX_READS: i64 = 1_000;

/// Makes the hits of the stored reads, once.
pub(in crate::findings) async fn recall_reads(findings: &Findings) -> anyhow::Result<()> {
    let Findings { store, settings, rules } = findings;
    if !settings::remove(&mut store.write_each().await?, SETTING).await? {
        return Ok(());
    }

    let latest = sql!(
        "SELECT record_id FROM findings WHERE kind = ? ORDER BY time_us DESC LIMIT ?",
        FindingKind::CredentialRead.as_str(),
        MAX_READS,
    );
    let reads: Vec<i64> = store.read().await?.column(latest).await?;
    let is_upload = |rule: &Rule| rule.kind == FindingKind::CredentialUpload;

    let mut all_hits = Vec::new();
    for read in reads.into_iter().map(LogRange::only) {
        let db = &mut store.read().await?;
        let mut examination = Examination::of(db, read, rules, settings, &is_upload).await?;
        all_hits.push(examination.correlate(db).await?.1);
    }

    let mut db = store.write().await?;
    for hits in all_hits {
        hits.run(&mut db).await?;
    }
    Ok(db.commit().await?)
}
