//! Remembers how far the log has been looked at, so that what was kept is not read again.
//!
//! A record is looked at once for each lifetime in the rules, when it reaches that age. Whatever
//! could change an earlier decision to keep it changes the basis, and the sweeps start over.

use std::collections::HashMap;

use super::{Policy, tables};
use crate::identity::{ASSIGNED, MERGED, UNMERGED};
use crate::proof::{Action, Ranges};
use crate::query::filter::Field;
use crate::store::{Db, Sql, Store};
use crate::worker::Reading;
use crate::{log, sql};

/// The sweep of the cap on size, for which every record is old enough.
const CAP: i64 = 0;

pub(super) struct Sweeps {
    basis: String,
    /// For each lifetime, the last record looked at and the last that is old enough.
    places: HashMap<i64, (i64, i64)>,
    changed: bool,
}

impl Sweeps {
    pub async fn load(
        db: &mut Db,
        policy: &Policy,
        time: Reading,
        horizon: i64,
    ) -> sqlx::Result<Self> {
        let basis = basis(db, policy).await?;
        let query =
            sql!("SELECT lifetime_us, position FROM retention_sweeps WHERE basis = ?", &basis);
        let saved: HashMap<i64, i64> = db.all(query).await?.into_iter().collect();
        let position = |lifetime_us| saved.get(&lifetime_us).copied().unwrap_or(0);
        let mut places = HashMap::from([(CAP, (position(CAP), horizon))]);
        for lifetime_us in policy.lifetimes_us() {
            let last = horizon.min(last_older_than(db, lifetime_us, time).await?);
            places.insert(lifetime_us, (position(lifetime_us), last));
        }
        Ok(Self { basis, places, changed: false })
    }

    /// The records that have reached some lifetime since they were last looked at.
    pub fn pending(&self) -> Ranges {
        let by_rules = self.places.iter().filter(|(lifetime_us, _)| **lifetime_us != CAP);
        let runs = by_rules.map(|(_, (position, last))| (position + 1, *last));
        Ranges::merged(runs.filter(|(first, last)| first <= last).collect())
    }

    /// All that is pending up to `position` has been dealt with.
    pub fn reach(&mut self, position: i64) {
        for (_, place) in self.places.iter_mut().filter(|(lifetime_us, _)| **lifetime_us != CAP) {
            place.0 = place.0.max(position.min(place.1));
        }
        self.changed = true;
    }

    /// The records that the cap has not looked at.
    pub fn pending_for_cap(&self) -> (i64, i64) {
        (self.places[&CAP].0 + 1, self.places[&CAP].1)
    }

    pub fn reach_for_cap(&mut self, position: i64) {
        self.places.entry(CAP).and_modify(|place| place.0 = position);
        self.changed = true;
    }

    pub async fn save(&mut self, store: &Store) -> sqlx::Result<()> {
        if !std::mem::take(&mut self.changed) {
            return Ok(());
        }
        let mut db = store.write().await?;
        log::cursor::VIEWS.lock(&mut db).await?;
        let positions = self.places.iter().map(|(lifetime_us, place)| (*lifetime_us, place.0));
        tables::save_sweeps(&mut db, &self.basis, positions.collect()).await?;
        db.commit().await
    }
}

async fn last_older_than(db: &mut Db, age_us: i64, time: Reading) -> sqlx::Result<i64> {
    let before_us = time.now_us() - age_us;
    let query = sql!(
        "SELECT ?, ?",
        log::first_received_since(before_us),
        log::first_received_since(time.clock_us + 1),
    );
    let (first_young, first_in_future): (i64, i64) = db.one(query).await?;
    if first_young < first_in_future {
        return Ok(first_young - 1);
    }

    // The rest of the log has a wrong clock's times of receipt, so the marks tell its age.
    let marked =
        sql!("SELECT COALESCE(MAX(position), 0) FROM receipt_marks WHERE time_us < ?", before_us);
    Ok(db.value::<i64>(marked).await?.max(first_young - 1))
}

async fn basis(db: &mut Db, policy: &Policy) -> sqlx::Result<String> {
    let freeing = [Action::HoldReleased, Action::PersonErased, Action::Accepted];
    let freeing = Sql::in_texts(freeing.map(Action::as_str));
    let query =
        sql!("SELECT COALESCE(MAX(record_id), 0) FROM signed_entries WHERE action ?", freeing);
    let mut last_change: i64 = db.value(query).await?;

    // A change of person can bring a record under another rule, or out of a hold on a person.
    let has_holds: bool = db.value(sql!("SELECT EXISTS (SELECT 1 FROM holds)")).await?;
    if has_holds || policy.rules.iter().any(|rule| rule.filter.uses(Field::User)) {
        let query = sql!(
            "SELECT COALESCE(MAX(id), 0) FROM records WHERE kind = 'audit' AND event ?",
            Sql::in_texts([ASSIGNED, MERGED, UNMERGED]),
        );
        last_change = last_change.max(db.value(query).await?);
    }
    Ok(format!("{} {last_change}", policy.digest()))
}
