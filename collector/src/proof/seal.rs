//! Signed entries of the log. This is a stored format.
//!
//! A seal is the `details` of an audit record. It signs the hash of everything before that record,
//! so it proves the log up to there, and is worthless at any other place or in any other log.

use hooktrail_core::words;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::keys::{Distrust, PrivateKey, Trusted};
use super::links::{self, Point};
use crate::base::text::strip_bom;
use crate::log;
use crate::store::Db;

words! {
    pub enum Action {
        Checkpoint = "checkpoint",
        Removed = "retention.removed",
        PolicyChanged = "retention.changed",
        HoldPlaced = "hold.placed",
        HoldReleased = "hold.released",
        PersonErased = "person.erased",
        /// An operator has taken the log as it is, as after restoring a backup.
        Accepted = "log.accepted",
    }
}

/// Digests that every seal carries on from the last, so that the newest tells what is in force.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema, Deserialize)]
pub struct InForce {
    /// Empty while there is no hold.
    pub holds: String,
    /// Empty until rules have been recorded.
    pub policy: String,
}

/// A signature over the log up to the record `after`.
#[derive(Clone, Debug, Serialize, JsonSchema, Deserialize)]
#[schemars(rename = "Checkpoint")]
pub struct Seal {
    pub v: u32,
    pub action: Action,
    /// The last record that it covers. The entry itself is the next.
    pub after: i64,
    pub hash: String,
    pub time_us: i64,
    #[serde(flatten)]
    pub in_force: InForce,
    /// Ids, codes and digests, and never a name: no erasure can reach into a seal.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub says: Value,
    pub public_key: String,
    pub signature: String,
}

impl Seal {
    pub(super) fn new(
        key: &PrivateKey,
        action: Action,
        end: Point,
        time_us: i64,
        in_force: InForce,
        says: Value,
    ) -> Self {
        let mut seal = Self {
            v: 1,
            action,
            after: end.position,
            hash: hex::encode(end.hash),
            time_us,
            in_force,
            says,
            public_key: key.public().to_string(),
            signature: String::new(),
        };
        seal.signature = key.sign(&seal.message());
        seal
    }

    fn message(&self) -> String {
        let Self { v, action, after, hash, time_us, in_force: InForce { holds, policy }, .. } =
            self;
        // A SIEM may hand the keys back in another order.
        let mut says = self.says.clone();
        says.sort_all_objects();
        format!(
            "hooktrail entry {v}\n{action}\n{after}\n{hash}\n{time_us}\n{holds}\n{policy}\n{says}"
        )
    }

    pub fn check(&self, trusted: &Trusted) -> Result<(), Distrust> {
        trusted.check(&self.public_key, &self.message(), &self.signature)
    }

    pub fn record_id(&self) -> i64 {
        self.after.saturating_add(1)
    }

    pub(super) fn point(&self) -> Point {
        Point { position: self.after, hash: hex::decode(&self.hash).unwrap_or_default() }
    }

    /// From an audit record's body.
    pub(super) fn in_body(body: &Value) -> Option<Self> {
        Self::deserialize(&body["details"]).ok()
    }

    /// The seal in this record, if a trusted key signed it for this place in this chain.
    pub async fn read(
        db: &mut Db,
        trusted: &Trusted,
        record_id: i64,
    ) -> sqlx::Result<Result<Self, Distrust>> {
        let record = log::contents(db, [record_id]).await?.remove(&record_id);
        let Some(seal) = record.and_then(|record| Self::in_body(&record.body)) else {
            return Ok(Err(Distrust::Invalid));
        };
        if links::point_at(db, record_id - 1).await? != Some(seal.point()) {
            return Ok(Err(Distrust::Invalid));
        }
        Ok(seal.check(trusted).map(|()| seal))
    }

    /// Every seal in some JSON or JSON Lines, however an export has wrapped it.
    pub fn find_all(text: &str) -> serde_json::Result<Vec<Self>> {
        fn collect(value: &Value, seals: &mut Vec<Seal>) {
            match value {
                Value::Object(fields) => match Seal::deserialize(value) {
                    Ok(seal) => seals.push(seal),
                    Err(_) => fields.values().for_each(|field| collect(field, seals)),
                },
                Value::Array(items) => items.iter().for_each(|item| collect(item, seals)),
                // OTLP carries a body as text.
                Value::String(text) if text.starts_with('{') && text.contains("signature") => {
                    seals.extend(Seal::find_all(text).unwrap_or_default());
                }
                _ => {}
            }
        }
        let mut seals = Vec::new();
        let text = strip_bom(text);
        for value in serde_json::Deserializer::from_str(text).into_iter() {
            collect(&value?, &mut seals);
        }
        Ok(seals)
    }
}
