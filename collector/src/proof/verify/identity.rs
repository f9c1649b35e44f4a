//! Checks the table of devices against what the log says of enrolments, merges and erasures.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::problems::Problems;
use crate::retention::ERASED_ACCOUNT;
use crate::store::Db;
use crate::{people, sql, text};

pub const ENROLLED: &str = "device.enrolled";
pub const MERGED: &str = "people.merged";

/// The most devices that are read at once.
const PAGE: i64 = 2_000;

#[derive(Default)]
pub(super) struct Identities {
    /// Each device's account and host, or nothing if two enrolments disagree.
    enrolled: BTreeMap<i64, Option<(String, String)>>,
    erased: BTreeSet<i64>,
    /// The people that others were merged into.
    merged: BTreeSet<i64>,
}

#[derive(sqlx::FromRow)]
struct Device {
    id: i64,
    person_id: i64,
    account: String,
    host: String,
    person: Option<String>,
    /// Its person has an enrolment token of their own, which overrides what a machine claims.
    by_token: bool,
    /// Its person can sign in, which may give them an alias without a merge.
    signs_in: bool,
}

impl Identities {
    pub fn note(&mut self, action: &str, details: &Value) {
        match (action, details["device_id"].as_i64()) {
            (ENROLLED, Some(id)) => {
                let text = |field: &str| details[field].as_str().unwrap_or_default().to_owned();
                let names = Some((text("account"), text("host")));
                let known = self.enrolled.entry(id).or_insert(names.clone());
                known.take_if(|known| Some(&*known) != names.as_ref());
            }
            (MERGED, _) => self.merged.extend(details["into_id"].as_i64()),
            _ => {}
        }
    }

    pub fn note_erasure(&mut self, says: &Value) {
        let devices = says["devices"].as_array().into_iter().flatten();
        self.erased.extend(devices.filter_map(Value::as_i64));
    }

    pub async fn check(&mut self, db: &mut Db, problems: &mut Problems<'_>) -> sqlx::Result<()> {
        let mut after = i64::MIN;
        loop {
            let query = sql!(
                "SELECT d.id, d.person_id, account, host, p.name AS person,
                        d.person_id IN (SELECT person_id FROM tokens
                                        WHERE role = 'enroll' AND person_id IS NOT NULL) AS by_token,
                        d.person_id IN (SELECT person_id FROM tokens
                                        WHERE person_id IS NOT NULL) AS signs_in
                 FROM devices d LEFT JOIN people p ON p.id = d.person_id
                 WHERE d.id > ? ORDER BY d.id LIMIT ?",
                after,
                PAGE,
            );
            let devices: Vec<Device> = db.all(query).await?;
            let Some(last) = devices.last() else { break };
            after = last.id;
            for device in devices {
                if let Some(fault) = self.fault(db, &device).await? {
                    problems.other(format!("device {}: {fault}", device.id));
                }
            }
        }
        self.enrolled.keys().for_each(|id| problems.other(format!("device {id}: removed")));
        Ok(())
    }

    async fn fault(&mut self, db: &mut Db, device: &Device) -> sqlx::Result<Option<&'static str>> {
        let (enrolled, names) =
            (self.enrolled.remove(&device.id), (&*device.account, &*device.host));
        if self.erased.contains(&device.id) {
            let named = names != (ERASED_ACCOUNT, "");
            return Ok(named.then_some("it was erased, and has a name again"));
        }
        let Some(enrolled) = enrolled else { return Ok(Some("the log has no enrolment of it")) };
        if enrolled.is_none_or(|(account, host)| names != (&account, &host)) {
            return Ok(Some("its account or host is not the one that it enrolled with"));
        }
        let alias = text::fold(&people::alias_of_account(&device.account, &device.host));
        let explained = device.person.as_ref().is_some_and(|name| text::fold(name) == alias)
            || device.by_token
            || self.merged.contains(&device.person_id)
            || (device.signs_in && people::find(db, &alias).await? == Some(device.person_id));
        Ok((!explained).then_some("it was given to another person, and no merge says so"))
    }
}
