//! Appends signed entries, and only to a log that goes on unbroken from the last one.

use serde_json::{Value, json};

use super::Error;
use super::Setup;
use super::keys::{Distrust, PrivateKey, PublicKey, Trusted};
use super::links::{self, Bridge, Point};
use super::seal::{Action, InForce, Seal};
use super::tables;
use super::witness::{self, Witness};
use crate::base::clock;
use crate::log::{Audit, Head};
use crate::sql;
use crate::store::{Db, Store};

pub struct Signer {
    pub store: Store,
    pub trusted: Trusted,
    pub(super) key: PrivateKey,
    witness: Witness,
}

/// The log's newest signed entry, checked against the one that was saved outside the database.
#[derive(Clone, Debug, Default)]
pub struct Tip(pub Option<Seal>);

/// The log has been followed from its tip to here. The rest is done under the chain's lock.
pub struct Followed {
    tip: Tip,
    end: Point,
}

/// A transaction that holds the chain's lock.
pub struct Signing<'a> {
    pub db: Db,
    /// What the next entry will carry.
    pub in_force: InForce,
    signer: &'a Signer,
    tip: Tip,
}

impl Tip {
    pub(super) async fn read(
        db: &mut Db,
        trusted: &Trusted,
        saved: Option<&Seal>,
    ) -> Result<Self, Error> {
        let last: Option<i64> = db.value(sql!("SELECT MAX(record_id) FROM signed_entries")).await?;
        let mut tip = Self(None);
        if let Some(id) = last {
            tip.0 =
                Some(Seal::read(db, trusted, id).await?.map_err(|distrust| match distrust {
                    Distrust::Stranger(key) => Error::OtherKey(key),
                    invalid => Error::Departed(format!("the entry at record {id} {invalid}")),
                })?);
        }
        let Some(saved) = saved else { return Ok(tip) };
        match witness::departure(db, trusted, saved).await? {
            Some(departure) => Err(Error::Departed(departure)),
            None if tip.record_id() < saved.record_id() => Err(Error::Departed(format!(
                "the entry at record {} is missing from the table signed_entries",
                saved.record_id()
            ))),
            None => Ok(tip),
        }
    }

    pub fn record_id(&self) -> i64 {
        self.0.as_ref().map_or(0, Seal::record_id)
    }

    pub fn in_force(&self) -> InForce {
        self.0.as_ref().map(|seal| seal.in_force.clone()).unwrap_or_default()
    }
}

impl Signer {
    /// Makes a key if there is none, unless the log shows that one has gone missing.
    pub async fn open(setup: &Setup, store: &Store) -> Result<Self, Error> {
        if PrivateKey::find(setup)?.is_none() {
            let (mut db, trusted) = (store.snapshot(None).await?, Trusted::of(setup)?);
            match Tip::read(&mut db, &trusted, None).await {
                // Another process of this installation may have just made it.
                Err(error) if PrivateKey::find(setup)?.is_none() => return Err(error),
                _ => {}
            }
        }
        let key = PrivateKey::find(setup)?.map_or_else(|| PrivateKey::create(setup), Ok)?;
        let witness = Witness::of(setup, &setup.places.database()?)?;
        Ok(Self { store: store.clone(), trusted: Trusted::of(setup)?, key, witness })
    }

    pub fn public_key(&self) -> PublicKey {
        self.key.public()
    }

    /// One moment of the database, and its tip.
    pub async fn snapshot(&self) -> Result<(Db, Tip), Error> {
        let saved = self.witness.read()?;
        let mut db = self.store.snapshot(None).await?;
        let tip = Tip::read(&mut db, &self.trusted, saved.as_ref()).await?;
        Ok((db, tip))
    }

    /// The long part of the check before signing, which holds no lock.
    pub async fn follow(&self) -> Result<Followed, Error> {
        let (mut db, tip) = self.snapshot().await?;
        let end = Point::of_head(&Head::read(&mut db).await?);
        let start = tip.0.as_ref().map_or_else(Point::genesis, Seal::point);
        self.connect(&mut db, start, &end).await?;
        Ok(Followed { tip, end })
    }

    /// Takes the chain's lock in `db`, so any cursor must be locked already.
    pub async fn begin(&self, mut db: Db, followed: Followed) -> Result<Signing<'_>, Error> {
        let end = Point::of_head(&Head::lock(&mut db).await?);
        let tip = Tip::read(&mut db, &self.trusted, None).await?;
        if tip.record_id() < followed.tip.record_id() {
            return Err(Error::Departed("its last signed entry has vanished".to_owned()));
        }
        // If someone else has signed meanwhile, they may also have pruned what was followed.
        let newer = tip.0.as_ref().filter(|seal| seal.after >= followed.end.position);
        self.connect(&mut db, newer.map_or(followed.end, Seal::point), &end).await?;
        Ok(Signing { db, in_force: tip.in_force(), signer: self, tip })
    }

    async fn connect(&self, db: &mut Db, from: Point, to: &Point) -> Result<(), Error> {
        let position = from.position;
        if links::connects(db, &self.trusted, from, to, |_| {}).await? {
            return Ok(());
        }
        Err(Error::Departed(format!("its chain is broken after record {position}")))
    }

    /// A checkpoint of the log as it is now. If the log ends with one, it is not made longer.
    pub async fn checkpoint(&self) -> Result<Seal, Error> {
        let standing = |tip: &Tip, end: i64| {
            tip.0.clone().filter(|it| it.action == Action::Checkpoint && it.record_id() == end)
        };
        let followed = self.follow().await?;
        if let Some(seal) = standing(&followed.tip, followed.end.position) {
            self.witness_if_newer(&seal)?;
            return Ok(seal);
        }
        let mut signing = self.begin(self.store.write().await?, followed).await?;
        let end = Head::read(&mut signing.db).await?.last_record;
        let seal = match standing(&signing.tip, end) {
            Some(seal) => seal,
            None => signing.append(Action::Checkpoint, Value::Null).await?,
        };
        signing.commit().await?;
        Ok(seal)
    }

    fn witness_if_newer(&self, seal: &Seal) -> Result<(), Error> {
        if self.witness.read()?.is_none_or(|saved| saved.after < seal.after) {
            self.witness.write(seal);
        }
        Ok(())
    }

    /// Signs the log as it is, with the holds that have this digest, and records what was given up.
    pub async fn accept(&self, holds: String) -> Result<Seal, Error> {
        let abandoned = self.witness.read().ok().flatten();
        let abandoned = abandoned.map(|seal| json!({"after": seal.after, "hash": seal.hash}));
        let mut db = self.store.write().await?;
        let end = Head::lock(&mut db).await?.last_record;
        let tip = match Tip::read(&mut db, &self.trusted, None).await {
            Err(Error::Departed(_)) => Tip(None),
            tip => tip?,
        };
        tables::forget_entries_after(&mut db, end).await?;
        let in_force = InForce { holds, ..tip.in_force() };
        let mut signing = Signing { db, in_force, signer: self, tip };
        let seal = signing.append(Action::Accepted, json!({"abandoned": abandoned})).await?;
        signing.db.commit().await?;
        self.witness.write(&seal);
        Ok(seal)
    }
}

impl Signing<'_> {
    pub async fn append(&mut self, action: Action, says: Value) -> sqlx::Result<Seal> {
        let head = Head::read(&mut self.db).await?;
        let (end, time_us) = (Point::of_head(&head), clock::now_us());
        let seal = Seal::new(&self.signer.key, action, end, time_us, self.in_force.clone(), says);
        let audit = Audit { action, actor: "collector", details: json!(seal) };
        audit.append(&mut self.db).await?;
        tables::add_entry(&mut self.db, seal.record_id(), action).await?;
        self.tip = Tip(Some(seal.clone()));
        Ok(seal)
    }

    pub fn bridge(&self, from: &Point, to: &Point) -> Bridge {
        Bridge::new(&self.signer.key, from, to)
    }

    pub async fn commit(self) -> Result<(), Error> {
        self.db.commit().await?;
        self.tip.0.map_or(Ok(()), |seal| self.signer.witness_if_newer(&seal))
    }
}
