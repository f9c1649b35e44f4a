//! The chain as it is stored: batches, and signed bridges over those that have been pruned.

use serde::{Deserialize, Serialize};

use super::keys::{Distrust, PrivateKey, Trusted};
use crate::base::ids::{DeviceId, TokenId};
use crate::log::Head;
use crate::log::chain::{self, Link};
use crate::sql;
use crate::store::{Db, Sql};

/// The most pieces, and about the most records, in one page of the chain.
const PAGE_PIECES: usize = 400;
const PAGE_RECORDS: i64 = 4_096;

/// The chain's hash after the record at `position`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Point {
    pub position: i64,
    pub hash: Vec<u8>,
}

#[derive(Clone, Debug, sqlx::FromRow, Serialize, Deserialize)]
pub struct Batch {
    pub first_record: i64,
    pub record_count: i64,
    pub received_us: i64,
    pub token_id: TokenId,
    pub device_id: Option<DeviceId>,
    pub first_seq: Option<i64>,
    pub seq_count: Option<i64>,
    #[serde(with = "super::as_hex")]
    pub batch_key: Vec<u8>,
    #[serde(with = "super::as_hex")]
    pub root: Vec<u8>,
    #[serde(with = "super::as_hex")]
    pub hash: Vec<u8>,
    /// Empty once all of its records have gone.
    #[serde(with = "super::as_hex")]
    pub leaves: Vec<u8>,
    /// The stored hash of the piece before it.
    #[serde(with = "super::as_hex")]
    pub previous: Vec<u8>,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Bridge {
    pub first_record: i64,
    pub last_record: i64,
    pub previous: String,
    pub hash: String,
    pub public_key: String,
    pub signature: String,
}

#[derive(Clone, Debug)]
pub enum Piece {
    Batch(Batch),
    Bridge(Bridge),
}

impl Point {
    pub fn genesis() -> Self {
        Self { position: 0, hash: chain::GENESIS.to_vec() }
    }

    pub fn of_head(head: &Head) -> Self {
        let hash = head.hash.clone().unwrap_or(chain::GENESIS.to_vec());
        Self { position: head.last_record, hash }
    }
}

impl Batch {
    /// `rest` is everything after `WHERE`, and calls the table `b`.
    async fn select(db: &mut Db, rest: Sql) -> sqlx::Result<Vec<Self>> {
        db.all(sql!(
            "SELECT first_record, record_count, received_us, token_id, device_id, first_seq,
                    seq_count, batch_key, root, hash, COALESCE(leaves, ?) AS leaves,
                    COALESCE((SELECT ? FROM bridges WHERE last_record = b.first_record - 1),
                             (SELECT p.hash FROM batches p WHERE p.first_record < b.first_record
                              ORDER BY p.first_record DESC LIMIT 1), ?) AS previous
             FROM batches b WHERE ?",
            Sql::by_engine(sql!("x''"), sql!("''")),
            Sql::by_engine(sql!("unhex(bridges.hash)"), sql!("decode(bridges.hash, 'hex')")),
            chain::GENESIS.as_slice(),
            rest,
        ))
        .await
    }

    /// The batches that hold these records, in order.
    pub async fn holding(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        let rest = sql!(
            "first_record IN (SELECT ? FROM records r WHERE r.id ?) ORDER BY first_record",
            Self::of_record(),
            Sql::in_ints(ids.iter().copied()),
        );
        Self::select(db, rest).await
    }

    /// The `first_record` of the batch that holds the record `r`.
    pub fn of_record() -> Sql {
        sql!("(SELECT MAX(o.first_record) FROM batches o WHERE o.first_record <= r.id)")
    }

    pub fn last_record(&self) -> i64 {
        self.first_record.saturating_add(self.record_count).saturating_sub(1)
    }

    /// Whether its hash follows from `previous`, its columns and the leaves that it still has.
    pub fn is_whole(&self) -> bool {
        let link = Link {
            previous: &self.previous,
            first_record: self.first_record,
            record_count: self.record_count,
            received_us: self.received_us,
            token_id: self.token_id,
            device_id: self.device_id,
            first_seq: self.first_seq,
            seq_count: self.seq_count,
            batch_key: &self.batch_key,
            root: &self.root,
        };
        self.hash == link.hash()
            && (self.leaves.is_empty() || self.root == chain::root(&self.leaves))
    }

    pub fn leaf(&self, record_id: i64) -> Option<&[u8]> {
        let index = usize::try_from(record_id.checked_sub(self.first_record)?).ok()?;
        self.leaves.chunks(size_of::<chain::Hash>()).nth(index)
    }
}

impl Bridge {
    pub(super) fn new(key: &PrivateKey, from: &Point, to: &Point) -> Self {
        let mut bridge = Self {
            first_record: from.position + 1,
            last_record: to.position,
            previous: hex::encode(&from.hash),
            hash: hex::encode(&to.hash),
            public_key: key.public().to_string(),
            signature: String::new(),
        };
        bridge.signature = key.sign(&bridge.message());
        bridge
    }

    fn message(&self) -> String {
        let Self { first_record, last_record, previous, hash, .. } = self;
        format!("hooktrail bridge 1\n{first_record}\n{last_record}\n{previous}\n{hash}")
    }

    pub fn check(&self, trusted: &Trusted) -> Result<(), Distrust> {
        trusted.check(&self.public_key, &self.message(), &self.signature)
    }

    /// The next bridges that end at or after `position`.
    pub async fn reaching(db: &mut Db, position: i64, limit: usize) -> sqlx::Result<Vec<Self>> {
        db.all(sql!(
            "SELECT * FROM bridges WHERE last_record >= ? ORDER BY last_record LIMIT ?",
            position,
            limit as i64
        ))
        .await
    }

    pub async fn over(db: &mut Db, position: i64) -> sqlx::Result<Option<Self>> {
        let next = Self::reaching(db, position, 1).await?.pop();
        Ok(next.filter(|bridge| bridge.first_record <= position))
    }
}

impl Piece {
    /// The point that it claims to go on from.
    pub fn start(&self) -> Point {
        let (first_record, hash) = match self {
            Self::Batch(batch) => (batch.first_record, batch.previous.clone()),
            Self::Bridge(it) => (it.first_record, hex::decode(&it.previous).unwrap_or_default()),
        };
        Point { position: first_record.saturating_sub(1), hash }
    }

    pub fn end(&self) -> Point {
        let (position, hash) = match self {
            Self::Batch(batch) => (batch.last_record(), batch.hash.clone()),
            Self::Bridge(it) => (it.last_record, hex::decode(&it.hash).unwrap_or_default()),
        };
        Point { position, hash }
    }

    pub fn follows(&self, point: &Point, trusted: &Trusted) -> bool {
        self.start() == *point
            && match self {
                Self::Batch(batch) => batch.is_whole(),
                Self::Bridge(bridge) => bridge.check(trusted).is_ok(),
            }
    }
}

/// The next pieces after `position`, in order. The first may be a bridge that starts before it.
pub async fn page(db: &mut Db, position: i64) -> sqlx::Result<Vec<Piece>> {
    let rest = sql!(
        "first_record > ? AND first_record <=
           (SELECT MIN(first_record) FROM batches WHERE first_record > ?) + ?
         ORDER BY first_record LIMIT ?",
        position,
        position,
        PAGE_RECORDS,
        PAGE_PIECES as i64,
    );
    let batches = Batch::select(db, rest).await?;
    let until = batches.last().map_or(i64::MAX, |batch| batch.last_record().saturating_add(1));
    let bridges = Bridge::reaching(db, position.saturating_add(1), PAGE_PIECES).await?;
    let bridges = bridges.into_iter().filter(|bridge| bridge.first_record <= until);
    let mut pieces: Vec<Piece> =
        batches.into_iter().map(Piece::Batch).chain(bridges.map(Piece::Bridge)).collect();
    pieces.sort_by_cached_key(|piece| piece.start().position);
    pieces.truncate(PAGE_PIECES);
    Ok(pieces)
}

/// The stored hash at `position`, if a piece ends there.
pub(super) async fn point_at(db: &mut Db, position: i64) -> sqlx::Result<Option<Point>> {
    if position == 0 {
        return Ok(Some(Point::genesis()));
    }
    let query = sql!(
        "SELECT first_record + record_count - 1, hash FROM batches WHERE first_record <= ?
         ORDER BY first_record DESC LIMIT 1",
        position
    );
    let mut end = db.optional(query).await?.map(|(position, hash)| Point { position, hash });
    if end.as_ref().is_none_or(|end| end.position != position) {
        end = Bridge::over(db, position).await?.map(|bridge| Piece::Bridge(bridge).end());
    }
    Ok(end.filter(|end| end.position == position))
}

/// Whether unbroken links lead from one point to the other. `passing` sees each point on the way.
pub(super) async fn connects(
    db: &mut Db,
    trusted: &Trusted,
    mut from: Point,
    to: &Point,
    mut passing: impl FnMut(&Point),
) -> sqlx::Result<bool> {
    while from.position < to.position {
        let pieces = page(db, from.position).await?;
        if pieces.is_empty() {
            return Ok(false);
        }
        for piece in pieces.iter().take_while(|piece| piece.start().position < to.position) {
            if !piece.follows(&from, trusted) {
                return Ok(false);
            }
            from = piece.end();
            passing(&from);
        }
        if pieces[0].start().position >= to.position {
            return Ok(false);
        }
    }
    Ok(from == *to)
}
