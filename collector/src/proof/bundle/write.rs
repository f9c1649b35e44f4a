//! Writes a bundle a few megabytes at a time. One that breaks off has no signature.

use std::collections::{HashMap, HashSet};

use sha2::{Digest, Sha256};

use super::{Content, End, Evidence, Header, Line, Selection, VERSION, message};
use crate::base::clock;
use crate::proof::stored::take_with_bodies;
use crate::proof::{ChainCheck, Error, Removed, Signer, Stored};
use crate::sql;
use crate::store::{Db, Sql};

const STEP_RECORDS: usize = 1_000;

type Names = HashMap<i64, (Option<String>, Option<String>)>;

pub struct Bundle {
    signer: Signer,
    chain_check: ChainCheck,
    /// What is left to write, last first.
    ids: Vec<i64>,
    lines: Vec<u8>,
    digest: Sha256,
    last_batch: i64,
    records: u64,
    unproven: Vec<i64>,
    ended: bool,
}

impl Bundle {
    pub async fn begin(signer: Signer, of: &Selection, mut ids: Vec<i64>) -> Result<Self, Error> {
        let of = of.describe(&signer.store).await?;
        let checkpoint = signer.checkpoint().await?;
        ids.sort_unstable_by(|a, b| b.cmp(a));
        ids.dedup();
        let mut bundle = Self {
            signer,
            chain_check: ChainCheck::default(),
            ids,
            lines: Vec::new(),
            digest: Sha256::new(),
            last_batch: 0,
            records: 0,
            unproven: Vec::new(),
            ended: false,
        };
        let made = clock::rfc3339(clock::now_us());
        bundle.push(&Line::Bundle(Header { v: VERSION, of, made, checkpoint }));
        Ok(bundle)
    }

    /// The next part of the file, until there is none.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, Error> {
        if self.ended {
            return Ok(None);
        } else if self.ids.is_empty() {
            self.end();
        } else {
            self.step().await?;
        }
        Ok(Some(std::mem::take(&mut self.lines)))
    }

    async fn step(&mut self) -> Result<(), Error> {
        let (mut db, tip) = self.signer.snapshot().await?;
        let wanted: Vec<i64> = self.ids.iter().rev().take(STEP_RECORDS).copied().collect();
        let stored = Stored::select(&mut db, sql!("r.id ?", Sql::in_ints(wanted.clone()))).await?;
        let mut rest = stored.as_slice();
        let (chunk, bodies) = take_with_bodies(&mut db, &mut rest).await?;
        let until = rest.first().map_or(i64::MAX, |record| record.id);
        let ids: Vec<i64> = wanted.into_iter().filter(|id| *id < until).collect();
        self.ids.truncate(self.ids.len() - ids.len());
        let (names, trusted) = (names(&mut db, &ids).await?, self.signer.trusted.clone());
        let mut unproven: HashSet<i64> = chunk.iter().map(|record| record.id).collect();
        for (batch, records) in self.chain_check.records(&mut db, &trusted, &tip, &ids).await? {
            let mut removed = Removed::default();
            if records.iter().any(|record| record.content_bytes.is_none()) {
                let (first, last) = (batch.first_record, batch.last_record());
                removed = Removed::between(&mut db, &trusted, first, last).await?;
            }
            if std::mem::replace(&mut self.last_batch, batch.first_record) != batch.first_record {
                self.push(&Line::Batch(batch));
            }
            for facts in records {
                let content = bodies.get(&facts.id).and_then(|body| facts.open(body));
                let content = content.and_then(|it| {
                    Some(Content { salt: it.salt.to_vec(), json: String::from_utf8(it.json).ok()? })
                });
                if content.is_some() || removed.contents.covers(facts.id, facts.id) {
                    unproven.remove(&facts.id);
                    let (user, host) = names.get(&facts.id).cloned().unwrap_or_default();
                    self.push(&Line::Record(Evidence { facts, user, host, content }));
                    self.records += 1;
                }
            }
        }
        self.unproven.extend(unproven);
        Ok(())
    }

    fn end(&mut self) {
        let (key, records) = (&self.signer.key, self.records);
        let mut unproven = std::mem::take(&mut self.unproven);
        unproven.sort_unstable();
        let signature = key.sign(&message(&self.digest.clone().finalize(), records, &unproven));
        let public_key = key.public().to_string();
        self.push(&Line::End(End { records, unproven, public_key, signature }));
        self.ended = true;
    }

    fn push(&mut self, line: &Line) {
        let line = serde_json::to_string(line).expect("a line serialises") + "\n";
        self.digest.update(&line);
        self.lines.extend(line.as_bytes());
    }
}

async fn names(db: &mut Db, ids: &[i64]) -> sqlx::Result<Names> {
    let query = sql!(
        "SELECT r.id, p.name, s.host FROM records r JOIN sessions s ON s.id = r.session_id
         LEFT JOIN people p ON p.id = s.person_id WHERE r.id ?",
        Sql::in_ints(ids.iter().copied())
    );
    Ok(db.all(query).await?.into_iter().map(|(id, user, host)| (id, (user, host))).collect())
}
