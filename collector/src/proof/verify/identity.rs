//! Checks the table of devices against what the log says of enrolments, owners and erasures.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::problems::Problems;
use crate::base::ids::{DeviceId, PersonId};
use crate::identity::{ASSIGNED, ENROLLED, ERASED_ACCOUNT};
use crate::proof::{Action, Seal};
use crate::store::Db;
use crate::{log, sql};

/// The most devices or entries that are read at once.
const PAGE: i64 = 2_000;

#[derive(Default)]
pub(super) struct Identities {
    /// Each device's account and host, or nothing if two enrolments disagree.
    enrolled: BTreeMap<DeviceId, Option<(String, String)>>,
    erased: BTreeSet<DeviceId>,
    owners: BTreeMap<DeviceId, Ownership>,
}

/// The log's latest word on whose a device is.
#[derive(Default)]
struct Ownership {
    /// 0 for its enrolment.
    after_record: i64,
    person_id: Option<PersonId>,
}

#[derive(sqlx::FromRow)]
struct Device {
    id: DeviceId,
    person_id: PersonId,
    account: String,
    host: String,
    /// Its person is a stand-in, as whom nobody can sign in.
    is_nobodys: bool,
}

impl Identities {
    /// Takes in the entries up to `last`, which an earlier verification has checked. So the table of
    /// devices is held against the log each time, also when only new records are read.
    pub async fn recall(&mut self, db: &mut Db, last: i64) -> sqlx::Result<()> {
        let (erased, mut after) = (Action::PersonErased.as_str(), 0_i64);
        loop {
            let query = "SELECT id, event FROM records
                         WHERE kind = 'audit' AND id > ? AND id <= ? AND event IN (?, ?, ?)
                         ORDER BY id LIMIT ?";
            let query = sql!(query, after, last, ENROLLED, ASSIGNED, erased, PAGE);
            let entries: Vec<(i64, String)> = db.all(query).await?;
            let Some((last_read, _)) = entries.last() else { return Ok(()) };
            after = *last_read;

            let ids = Vec::from_iter(entries.iter().map(|(id, _)| *id));
            let mut contents = log::contents(db, ids).await?;
            for (id, event) in entries {
                let body = contents.remove(&id).map(|record| record.body).unwrap_or_default();
                match Seal::in_body(&body).filter(|_| event == erased) {
                    Some(seal) => self.note_erasure(&seal.says),
                    None => self.note(&event, &body["details"]),
                }
            }
        }
    }

    pub fn note(&mut self, action: &str, details: &Value) {
        match (action, details["device_id"].as_i64().map(DeviceId)) {
            (ENROLLED, Some(id)) => {
                let text = |field: &str| details[field].as_str().unwrap_or_default().to_owned();
                let names = Some((text("account"), text("host")));
                let known = self.enrolled.entry(id).or_insert(names.clone());
                known.take_if(|known| Some(&*known) != names.as_ref());
                self.note_owner(id, details);
            }
            (ASSIGNED, Some(id)) => self.note_owner(id, details),
            _ => {}
        }
    }

    fn note_owner(&mut self, device_id: DeviceId, details: &Value) {
        let after_record = details["after_record"].as_i64().unwrap_or(0);
        let latest = self.owners.entry(device_id).or_default();
        if after_record >= latest.after_record {
            *latest =
                Ownership { after_record, person_id: details["person_id"].as_i64().map(PersonId) };
        }
    }

    pub fn note_erasure(&mut self, says: &Value) {
        let devices = says["devices"].as_array().into_iter().flatten();
        self.erased.extend(devices.filter_map(Value::as_i64).map(DeviceId));
    }

    pub async fn check(&mut self, db: &mut Db, problems: &mut Problems<'_>) -> sqlx::Result<()> {
        let mut after = DeviceId(i64::MIN);
        loop {
            let query = sql!(
                "SELECT d.id, d.person_id, account, host, COALESCE(p.stand_in, FALSE)
                          AND d.person_id NOT IN (SELECT person_id FROM aliases UNION
                            SELECT person_id FROM tokens WHERE person_id IS NOT NULL) AS is_nobodys
                 FROM devices d LEFT JOIN people p ON p.id = d.person_id
                 WHERE d.id > ? ORDER BY d.id LIMIT ?",
                after,
                PAGE,
            );
            let devices: Vec<Device> = db.all(query).await?;
            let Some(last) = devices.last() else { break };
            after = last.id;
            for device in devices {
                if let Some(fault) = self.fault(&device) {
                    problems.other(format!("device {}: {fault}", device.id));
                }
            }
        }
        self.enrolled.keys().for_each(|id| problems.other(format!("device {id}: removed")));
        Ok(())
    }

    fn fault(&mut self, device: &Device) -> Option<&'static str> {
        let (enrolled, names) =
            (self.enrolled.remove(&device.id), (&*device.account, &*device.host));
        if self.erased.contains(&device.id) {
            let named = names != (ERASED_ACCOUNT, "");
            return named.then_some("it was erased, and has a name again");
        }
        let Some(enrolled) = enrolled else { return Some("the log has no enrolment of it") };
        if enrolled.is_none_or(|(account, host)| names != (&account, &host)) {
            return Some("its account or host is not the one that it enrolled with");
        }
        let explained = match self.owners.remove(&device.id).and_then(|owner| owner.person_id) {
            Some(person_id) => person_id == device.person_id,
            None => device.is_nobodys,
        };
        (!explained).then_some("it was given to another person, and the log does not say so")
    }
}
