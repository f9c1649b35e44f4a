//! Has correlations weigh new hits beside the earlier ones.
//!
//! The earlier ones are rows, written with the findings' cursor. So a restart, a late upload and a
//! change of collector all leave the result as it would have been.

use std::collections::HashMap;

use hooktrail_detection::limits::MAX_HITS;
use hooktrail_detection::{Correlation, Digest, Hit, Rule};
use sha2::{Digest as _, Sha256};

use super::examine::Examination;
use super::tables::NewHits;
use crate::base::clock;
use crate::findings::raise::Place;
use crate::sql;
use crate::store::{Db, Insert, Sql};

/// If a correlation's groups have more stored hits in reach, they are read a group at a time.
const HITS_AT_ONCE: usize = 20_000;

pub(super) struct PlacedHit {
    pub hit: Hit,
    pub place: Place,
    /// It is a credential read that was blocked, so it counts only within its own call.
    is_void: bool,
}

pub(in crate::findings) struct Fired<'set> {
    pub rule: &'set Rule,
    pub place: Place,
    pub evidence: Vec<i64>,
}

/// The hits in view.
#[derive(Default)]
pub(super) struct Known {
    /// Each in the order of time.
    groups: HashMap<Digest, Vec<Hit>>,
    places: HashMap<i64, Place>,
    pub count: usize,
}

#[derive(sqlx::FromRow)]
struct StoredHit {
    #[sqlx(flatten)]
    place: Place,
    group_key: i64,
    rule_key: i64,
    value_key: i64,
}

/// The stored hits of one correlation.
struct Stored<'set> {
    correlation: &'set Correlation,
    credential_reads: Vec<i64>,
}

/// The half of a digest that is stored.
pub(super) fn key_of(digest: &Digest) -> i64 {
    u128::from_be_bytes(*digest) as i64
}

fn digest_of(key: i64) -> Digest {
    u128::from(key as u64).to_be_bytes()
}

pub(super) fn key_of_rule(id: &str) -> i64 {
    i64::from_be_bytes(*Sha256::digest(id).first_chunk().expect("a digest has 32 bytes"))
}

impl PlacedHit {
    /// Its digests are cut to what is stored, so that it compares with the stored ones.
    pub fn new(hit: Hit, place: Place, is_void: bool) -> Self {
        let (group, value) = (digest_of(key_of(&hit.group)), digest_of(key_of(&hit.value)));
        Self { hit: Hit { group, value, ..hit }, place, is_void }
    }
}

impl<'set> Examination<'set> {
    /// Returns what has fired, and the rows that keep the new hits.
    pub async fn correlate(&mut self, db: &mut Db) -> sqlx::Result<(Vec<Fired<'set>>, Insert)> {
        let (mut fired, mut rows, now_us) = (Vec::new(), NewHits::new(), clock::now_us());

        for (rule, new) in self.take_hits() {
            let Some(correlation) = &rule.correlation else { continue };
            let reads = correlation.rules().filter(|id| self.credential_reads.contains(id));
            let stored = Stored { correlation, credential_reads: reads.map(key_of_rule).collect() };

            if let Some(mut known) = stored.of_all(db, &new).await? {
                fired.extend(self.judge(rule, &mut known, &new).await);
            } else {
                for group in new.chunk_by(|one, other| one.hit.group == other.hit.group) {
                    let mut judged = 0;
                    while judged < group.len() {
                        let (mut known, count) = stored.nearest(db, group, judged).await?;
                        fired.extend(self.judge(rule, &mut known, &group[judged..][..count]).await);
                        judged += count;
                    }
                }
            }

            for hit in new.iter().filter(|hit| !hit.is_void) {
                rows.add(hit, now_us + correlation.reach_us());
            }
        }
        Ok((fired, rows.0))
    }

    /// Each correlation's, by group and then by time.
    pub(super) fn take_hits(&mut self) -> Vec<(&'set Rule, Vec<PlacedHit>)> {
        let mut all: Vec<_> = std::mem::take(&mut self.hits).into_values().collect();
        for (_, hits) in &mut all {
            hits.sort_by(|one, other| {
                (one.hit.group, &one.hit).cmp(&(other.hit.group, &other.hit))
            });
        }
        all
    }

    /// Adds the new hits to the known ones.
    pub(super) async fn judge(
        &mut self,
        rule: &'set Rule,
        known: &mut Known,
        new: &[PlacedHit],
    ) -> Vec<Fired<'set>> {
        let mut fired = Vec::new();
        let Some(correlation) = &rule.correlation else { return fired };

        let is_same_call = |one: &PlacedHit, other: &PlacedHit| {
            (one.hit.group, one.hit.record) == (other.hit.group, other.hit.record)
        };
        for of_call in new.chunk_by(is_same_call) {
            for PlacedHit { hit, place, is_void } in of_call {
                let nearest = known.nearest(hit);
                let is_same = |other: &Hit| {
                    other.record == hit.record && other.value == hit.value && other.rule == hit.rule
                };
                if nearest.iter().any(is_same) {
                    continue;
                }

                let change = correlation.judge(hit, nearest);
                known.add(hit.clone(), *place);
                if change.is_cut {
                    self.unchecked.insert((place.record_id, &rule.id));
                }

                // If a late hit only shows that an episode began earlier, it has its finding already.
                let firings = change.fired.into_iter().skip(change.withdrawn.len());
                let firings = firings.filter(|firing| !is_void || firing.record == hit.record);
                fired.extend(firings.map(|firing| Fired {
                    rule,
                    place: known.places[&firing.record],
                    evidence: firing.evidence,
                }));
                tokio::task::coop::consume_budget().await;
            }

            for void in of_call.iter().filter(|hit| hit.is_void) {
                known.groups.entry(void.hit.group).or_default().retain(|hit| *hit != void.hit);
            }
        }
        fired
    }
}

impl Known {
    fn add(&mut self, hit: Hit, place: Place) {
        self.places.insert(hit.record, place);
        self.count += 1;

        let group = self.groups.entry(hit.group).or_default();
        group.insert(group.partition_point(|earlier| *earlier < hit), hit);
    }

    fn nearest(&self, hit: &Hit) -> &[Hit] {
        let group = self.groups.get(&hit.group).map_or(&[][..], Vec::as_slice);
        let earlier = group.partition_point(|earlier| earlier < hit);
        &group[earlier.saturating_sub(MAX_HITS)..group.len().min(earlier + MAX_HITS)]
    }
}

impl Stored<'_> {
    /// All that bear on these hits, unless they are too many.
    async fn of_all(&self, db: &mut Db, new: &[PlacedHit]) -> sqlx::Result<Option<Known>> {
        let times = || new.iter().map(|placed| placed.hit.time_us);
        let mut groups: Vec<i64> = new.iter().map(|placed| key_of(&placed.hit.group)).collect();
        groups.dedup();

        let in_reach = sql!(
            "group_key ? AND time_us >= ? AND time_us <= ?",
            Sql::in_ints(groups),
            times().min().unwrap_or(0).saturating_sub(self.correlation.reach_us()),
            times().max().unwrap_or(0).saturating_add(self.correlation.reach_us()),
        );
        let rows = self.select(db, in_reach, HITS_AT_ONCE).await?;
        Ok((rows.len() < HITS_AT_ONCE).then(|| self.known(rows)))
    }

    /// The hits around the first of a group's new ones that is not judged yet, and for how many of
    /// the new ones they are enough.
    async fn nearest(
        &self,
        db: &mut Db,
        group: &[PlacedHit],
        judged: usize,
    ) -> sqlx::Result<(Known, usize)> {
        let (earlier, rest) = group.split_at(judged);
        let (key, time_us) = (key_of(&rest[0].hit.group), rest[0].hit.time_us);

        let before = sql!("group_key = ? AND time_us < ? ORDER BY time_us DESC", key, time_us);
        let after = sql!("group_key = ? AND time_us >= ? ORDER BY time_us", key, time_us);
        let mut rows = self.select(db, after, 2 * MAX_HITS).await?;
        let until_us =
            if rows.len() < 2 * MAX_HITS { i64::MAX } else { rows[MAX_HITS].place.time_us };
        rows.extend(self.select(db, before, MAX_HITS).await?);

        let mut known = self.known(rows);
        for placed in earlier.iter().filter(|placed| !placed.is_void) {
            known.add(placed.hit.clone(), placed.place);
        }
        Ok((known, rest.partition_point(|placed| placed.hit.time_us <= until_us)))
    }

    /// A read may turn out to be blocked after its hit was stored, so that is asked each time.
    async fn select(&self, db: &mut Db, rest: Sql, limit: usize) -> sqlx::Result<Vec<StoredHit>> {
        db.all(sql!(
            "SELECT record_id, time_us, session_id, subject, group_key, rule_key, value_key
             FROM correlation_hits h
             WHERE (NOT (rule_key ?) OR NOT EXISTS (SELECT 1 FROM tool_calls c
                      WHERE c.session_id = h.session_id AND c.subject = h.subject
                        AND c.outcome || '' = 'blocked'))
               AND ? LIMIT ?",
            Sql::in_ints(self.credential_reads.iter().copied()),
            rest,
            limit as i64,
        ))
        .await
    }

    /// The hits of a rule that the correlation no longer names are left out.
    fn known(&self, mut rows: Vec<StoredHit>) -> Known {
        let rules: HashMap<i64, &str> =
            self.correlation.rules().map(|id| (key_of_rule(id), id)).collect();
        rows.sort_by_key(|row| row.place.time_us);

        let mut known = Known::default();
        for StoredHit { place, group_key, rule_key, value_key } in rows {
            let Some(rule) = rules.get(&rule_key) else { continue };
            let hit = Hit {
                time_us: place.time_us,
                record: place.record_id,
                rule: (*rule).to_owned(),
                group: digest_of(group_key),
                value: digest_of(value_key),
            };
            known.add(hit, place);
        }
        known
    }
}
