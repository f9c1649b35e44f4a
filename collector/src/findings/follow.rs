//! The findings' follower. It keeps behind the views, which say whose input is the one that ran.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use hooktrail_core::dialects::{self, Key, Phase};
use sha2::{Digest, Sha256};

use super::{FindingKind, Settings, Sign, signs};
use crate::base::clock;
use crate::base::ids::{PersonId, SessionId};
use crate::log::cursor::{self, Cursor};
use crate::log::{self, Entry};
use crate::query::filter::Target;
use crate::store::{Db, Insert, Sql, Store};
use crate::triage::{Mutes, Queue};
use crate::views::SUBJECT_OF_RECORD;
use crate::worker::Workers;
use crate::worker::{Attempt, Follower, Guard, Job, LogRange, Schedule, Step, Viewed, set_aside};
use crate::{row, sql};

pub const CURSOR: Cursor = cursor::FINDINGS;
const REST: Duration = Duration::from_millis(250);
/// So many calls' inputs are in memory at once.
const INPUTS_AT_ONCE: i64 = 500;

struct Finding {
    place: Place,
    sign: Sign,
    name: String,
}

#[derive(Clone, Copy, sqlx::FromRow)]
struct Place {
    record_id: i64,
    time_us: i64,
    session_id: SessionId,
    subject: i64,
}

#[derive(sqlx::FromRow)]
struct Input {
    #[sqlx(flatten)]
    place: Place,
    tool: String,
    body: Option<Vec<u8>>,
}

pub fn start(follower: Findings, workers: &Workers) {
    let store = follower.store.clone();
    let guard = Guard::new(follower, &store, workers);
    workers.spawn(CURSOR.0, Schedule::after_progress(REST), guard);
}

pub struct Findings {
    pub store: Store,
    pub settings: Settings,
}

impl Job for Guard<Findings> {
    async fn step(&mut self) -> anyhow::Result<Step> {
        let mut db = self.follower.store.read().await?;
        let position = CURSOR.read(&mut db).await?.unwrap_or(0);
        let Some(viewed) = Viewed::read(&mut db).await?.beyond(position) else {
            return Ok(Step::Idle);
        };
        drop(db);

        let waiting = LogRange::new(position, viewed.end);
        Ok(self.take_in(waiting).await?.step(waiting))
    }
}

impl Follower for Findings {
    type Output = ();

    fn name(&self) -> String {
        CURSOR.0.to_owned()
    }

    async fn take_in(&self, attempt: &Attempt) -> anyhow::Result<()> {
        take_in(&self.store, &self.settings, attempt).await
    }

    async fn pass_over(&self, db: &mut Db, record_id: i64) -> sqlx::Result<bool> {
        LogRange::only(record_id).claim(db, &CURSOR).await
    }
}

async fn take_in(store: &Store, settings: &Settings, attempt: &Attempt) -> anyhow::Result<()> {
    let (mut db, range) = (store.read().await?, attempt.range);
    let mut found = Vec::new();
    if settings.off.iter().collect::<HashSet<_>>().len() < FindingKind::ALL.len() {
        found = in_calls(&mut db, range).await?;
        found.extend(in_facts(&mut db, range).await?);
    }
    found.sort_by_key(|finding| finding.place.record_id);
    drop_exceptions(&mut db, settings, &mut found).await?;
    let servers = keep_new_servers(&mut db, &mut found).await?;
    keep_uploads_after_reads(&mut db, &mut found).await?;
    // Reads are kept even when switched off, since an upload is judged by them.
    let is_off = |finding: &Finding| settings.off.contains(&finding.sign.kind());
    found.retain(|finding| !is_off(finding) || finding.sign == Sign::CredentialFile);
    let rows = rows(&mut db, &found, is_off).await?;
    drop(db);
    if let Some(mut db) = attempt.claim(store, &CURSOR).await? {
        rows.run(&mut db).await?;
        servers.run(&mut db).await?;
        if attempt.retry {
            set_aside::hand_on(&mut db, cursor::ALERTS.0, range.end).await?;
        }
        attempt.commit(db).await?;
    }
    Ok(())
}

/// Looks at each call as it was tried, and as it ran if a hook rewrote it.
async fn in_calls(db: &mut Db, mut range: LogRange) -> anyhow::Result<Vec<Finding>> {
    let mut found = Vec::new();
    loop {
        let query = sql!(
            "SELECT r.id AS record_id, r.time_us, r.session_id, COALESCE(?, -r.id) AS subject,
               r.tool, (SELECT body FROM contents WHERE record_id = r.id) AS body
             FROM records r WHERE ? AND r.tool IS NOT NULL
               AND (r.event ? AND r.kind = 'event' OR r.id = (SELECT summary_record
                      FROM tool_calls c WHERE c.session_id = r.session_id AND c.subject = ?))
             ORDER BY r.id LIMIT ?",
            sql!(SUBJECT_OF_RECORD),
            range.holds("r.id"),
            log::in_phases(&[Phase::BeforeTool]),
            sql!(SUBJECT_OF_RECORD),
            INPUTS_AT_ONCE,
        );
        let inputs: Vec<Input> = db.all(query).await?;
        let Some(last) = inputs.last() else { return Ok(found) };
        range.start = last.place.record_id;
        for input in &inputs {
            found.extend(input.findings());
            // Only here can a step that takes too long be stopped.
            tokio::task::coop::consume_budget().await;
        }
    }
}

impl Input {
    fn findings(&self) -> Vec<Finding> {
        let body = self.body.as_deref().and_then(log::decode).map(|it| it.body).unwrap_or_default();
        let input = body.as_object().and_then(dialects::input_of).unwrap_or_default();
        let of_input = signs::of_call(&self.tool, &input, Key::Folder.of(&body).as_str());
        let server = dialects::mcp_tool(&self.tool).map(|(name, _)| (Sign::FirstUse, name));
        let signs = of_input.into_iter().map(|sign| (sign, "")).chain(server);
        signs.map(|(sign, name)| Finding { place: self.place, sign, name: name.into() }).collect()
    }
}

async fn in_facts(db: &mut Db, range: LogRange) -> sqlx::Result<Vec<Finding>> {
    let from =
        sql!("records r WHERE ? AND r.session_id IS NOT NULL ORDER BY r.id", range.holds("r.id"));
    let (mut found, mut unguarded_sessions) = (Vec::new(), HashSet::new());

    for entry in Entry::select(db, from).await? {
        // Every event of such a session names its mode, and the first is enough.
        let mut signs = signs::of_facts(&entry);
        signs.retain(|(sign, _)| {
            *sign != Sign::BypassMode || unguarded_sessions.insert(entry.session_id)
        });

        let Some(session_id) = entry.session_id else { continue };
        found.extend(signs.into_iter().map(|(sign, name)| {
            let place = Place {
                record_id: entry.id,
                time_us: entry.time_us,
                session_id,
                subject: entry.subject.filter(|_| sign != Sign::BypassMode).unwrap_or(0),
            };
            Finding { place, sign, name: name.to_owned() }
        }));
    }
    Ok(found)
}

async fn drop_exceptions(
    db: &mut Db,
    settings: &Settings,
    found: &mut Vec<Finding>,
) -> anyhow::Result<()> {
    for exception in &settings.except {
        let applies = |finding: &Finding| exception.findings.contains(&finding.sign.kind());
        let ids: Vec<i64> =
            found.iter().filter(|it| applies(it)).map(|it| it.place.record_id).collect();
        if ids.is_empty() {
            continue;
        }
        let query = sql!(
            "SELECT r.id FROM ? WHERE r.id ? AND ?",
            Target::Records.tables(),
            Sql::in_ints(ids),
            exception.filter.condition(Target::Records, clock::now_us())?,
        );
        let excepted: HashSet<(i64,)> = db.all(query).await?.into_iter().collect();
        found.retain(|it| !applies(it) || !excepted.contains(&(it.place.record_id,)));
    }
    Ok(())
}

/// Returns the rows that make the new servers known.
async fn keep_new_servers(db: &mut Db, found: &mut Vec<Finding>) -> sqlx::Result<Insert> {
    let digest = |finding: &Finding| hex::encode(&Sha256::digest(&finding.name)[..16]);
    let called: HashSet<String> =
        found.iter().filter(|it| it.sign == Sign::FirstUse).map(digest).collect();
    let query = sql!("SELECT digest FROM mcp_servers WHERE digest ?", Sql::in_texts(called));
    let mut known: HashSet<(String,)> = db.all(query).await?.into_iter().collect();
    found.retain(|it| it.sign != Sign::FirstUse || known.insert((digest(it),)));
    let mut insert = super::tables::new_servers();
    found
        .iter()
        .filter(|it| it.sign == Sign::FirstUse)
        .for_each(|it| insert.push(row![digest(it)]));
    Ok(insert)
}

/// A read counts if it came first and was not blocked, or if it is part of the same call.
async fn keep_uploads_after_reads(db: &mut Db, found: &mut Vec<Finding>) -> sqlx::Result<()> {
    let with = |sign| found.iter().filter(move |it| it.sign == sign).map(|it| it.place);
    let sessions: HashSet<SessionId> = with(Sign::Upload).map(|place| place.session_id).collect();
    if sessions.is_empty() {
        return Ok(());
    }
    let stored = sql!(
        "SELECT record_id, time_us, session_id, subject FROM findings WHERE session_id ? AND sign = ?",
        Sql::in_ints(sessions),
        Sign::CredentialFile.as_str(),
    );
    let reads: Vec<Place> =
        db.all(stored).await?.into_iter().chain(with(Sign::CredentialFile)).collect();
    let keys: HashSet<(SessionId, i64)> =
        reads.iter().map(|it| (it.session_id, it.subject)).collect();
    let blocked = sql!(
        "SELECT session_id, subject FROM ? CROSS JOIN tool_calls
         WHERE session_id = wanted.a AND subject = wanted.b AND outcome || '' = 'blocked'",
        Sql::pairs(keys.iter().copied()),
    );
    let blocked: HashSet<(SessionId, i64)> = db.all(blocked).await?.into_iter().collect();
    let mut first_read_us = HashMap::new();
    for read in reads.iter().filter(|it| !blocked.contains(&(it.session_id, it.subject))) {
        let first_us = first_read_us.entry(read.session_id).or_insert(read.time_us);
        *first_us = read.time_us.min(*first_us);
    }
    found.retain(|Finding { place, sign, .. }| {
        *sign != Sign::Upload
            || keys.contains(&(place.session_id, place.subject))
            || first_read_us.get(&place.session_id).is_some_and(|it| *it <= place.time_us)
    });
    Ok(())
}

async fn rows(
    db: &mut Db,
    found: &[Finding],
    is_off: impl Fn(&Finding) -> bool,
) -> sqlx::Result<Insert> {
    let mutes = Mutes::load(db, Queue::Findings).await?;
    let sessions = Sql::in_ints(found.iter().map(|it| it.place.session_id));
    let people = db.all(sql!("SELECT id, person_id FROM sessions WHERE id ?", sessions)).await?;
    let people: HashMap<SessionId, Option<PersonId>> = people.into_iter().collect();
    let mut insert = super::tables::new_findings();
    let mut seen = HashSet::new();
    for finding @ Finding { place, sign, name } in found {
        // What has a name is found once a session; the rest, once a call.
        let once_per = if name.is_empty() { place.subject } else { 0 };
        let muted =
            mutes.cover(sign.kind().as_str(), people.get(&place.session_id).copied().flatten());
        if seen.insert((place.session_id, sign, once_per, name)) {
            insert.push(row![
                place.time_us,
                place.record_id,
                place.session_id,
                place.subject,
                once_per,
                sign.kind().as_str(),
                sign.as_str(),
                name,
                sign.severity().as_str(),
                is_off(finding),
                if muted { "muted" } else { "open" },
            ]);
        }
    }
    Ok(insert)
}
