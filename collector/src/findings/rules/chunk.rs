//! All that the rules need to know of some records, read in a few queries.

use std::collections::{BTreeSet, HashMap};

use hooktrail_actions::System;
use hooktrail_core::dialects::{Phase, Term};
use hooktrail_core::wire::Record;
use hooktrail_detection::Context;

use crate::base::ids::SessionId;
use crate::log::{self, Entry};
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::SUBJECT_OF_RECORD;
use crate::views::inventory::ItemChange;
use crate::worker::LogRange;

pub(super) struct Chunk {
    /// Those that belong to a session, in the order of the log.
    pub entries: Vec<Entry>,
    /// By the ids of their records.
    pub calls: HashMap<i64, Call>,
    pub sessions: HashMap<SessionId, Session>,
    /// By the ids of the reports that told of them.
    pub changes: HashMap<i64, Vec<ItemChange>>,
    /// Each is unpacked only when its turn comes.
    bodies: HashMap<i64, Vec<u8>>,
}

/// The call that a record is about, as the views have it.
#[derive(Clone, sqlx::FromRow)]
pub(super) struct Call {
    session_id: SessionId,
    pub id: i64,
    pub subject: i64,
    pub time_us: i64,
    /// It holds the input that ran.
    pub summary_record: Option<i64>,
    pub tool: Option<String>,
    pub is_blocked: bool,
}

#[derive(sqlx::FromRow)]
pub(super) struct Session {
    pub id: SessionId,
    key: String,
    external_id: String,
    agent: String,
    person: Option<String>,
    host: Option<String>,
    project: Option<String>,
    os: Option<String>,
    /// From when on it ran in which sandbox, the earliest first.
    #[sqlx(skip)]
    sandboxes: Vec<(i64, String)>,
}

impl Chunk {
    pub async fn read(db: &mut Db, range: LogRange) -> sqlx::Result<Self> {
        let from = sql!(
            "records r WHERE ? AND r.session_id IS NOT NULL ORDER BY r.id",
            range.holds("r.id")
        );
        let entries = Entry::select(db, from).await?;

        let calls = calls_of(db, &entries, range).await?;

        let sessions = sql!(
            "SELECT s.id, '#' || CAST(s.id AS TEXT) AS key, s.external_id, s.agent,
               p.name AS person, COALESCE(s.host, d.host) AS host, s.project, d.os
             FROM sessions s LEFT JOIN devices d ON d.id = s.device_id
             LEFT JOIN people p ON p.id = s.person_id WHERE s.id ?",
            Sql::in_ints(entries.iter().filter_map(|entry| Some(entry.session_id?.0))),
        );
        let sessions = db.all::<Session>(sessions).await?.into_iter();
        let sessions = sessions.map(|session| (session.id, session)).collect();

        let is_read = |entry: &&Entry| {
            holds_input(entry, calls.get(&entry.id))
                || holds_result(entry)
                || entry.is_event(Phase::Prompt)
        };
        let own = entries.iter().filter(is_read).map(|entry| entry.id);
        let blocked = calls.values().filter(|call| call.is_blocked);
        let wanted = Sql::in_ints(own.chain(blocked.filter_map(|call| call.summary_record)));
        let bodies = db.all(sql!("SELECT record_id, body FROM contents WHERE record_id ?", wanted));
        let bodies = bodies.await?.into_iter().collect();

        let reports = entries.iter().filter(|entry| entry.kind == log::Kind::Inventory);
        let changes = ItemChange::of_records(db, reports.map(|entry| entry.id).collect()).await?;

        Ok(Self { entries, calls, sessions, changes, bodies })
    }

    /// Only a turn's row in the transcript names its sandbox. This lets the turn's calls name it too.
    pub async fn read_sandboxes(&mut self, db: &mut Db) -> sqlx::Result<()> {
        let from = sql!(
            "records r WHERE r.session_id ? AND r.subject IS NULL AND r.kind = 'transcript'
               AND r.facts LIKE '%\"sandbox\"%' ORDER BY r.time_us",
            Sql::in_ints(self.sessions.keys().map(|id| id.0)),
        );
        for Entry { session_id, time_us, facts, .. } in Entry::select(db, from).await? {
            if let Some(session) = session_id.and_then(|id| self.sessions.get_mut(&id)) {
                session.sandboxes.extend(facts.sandbox.map(|sandbox| (time_us, sandbox)));
            }
        }
        Ok(())
    }

    /// There is none once the content has expired.
    pub fn content(&self, record_id: i64) -> Option<Record> {
        log::decode(self.bodies.get(&record_id)?)
    }
}

/// By the ids of their records. Joined to the records in one query, Postgres would read all calls.
async fn calls_of(
    db: &mut Db,
    entries: &[Entry],
    range: LogRange,
) -> sqlx::Result<HashMap<i64, Call>> {
    let linked = sql!(
        "SELECT r.id, ? FROM links l CROSS JOIN records r WHERE ? AND ? AND r.id = l.record_id",
        sql!(SUBJECT_OF_RECORD),
        range.holds("l.record_id"),
        range.holds("r.id"),
    );
    let linked: HashMap<i64, Option<i64>> = db.all(linked).await?.into_iter().collect();
    let key = |entry: &Entry| {
        entry.session_id.zip(linked.get(&entry.id).copied().unwrap_or(entry.subject))
    };

    let query = sql!(
        "SELECT session_id, id, subject, time_us, summary_record, tool,
           outcome = 'blocked' AS is_blocked
         FROM ? CROSS JOIN tool_calls WHERE session_id = wanted.a AND subject = wanted.b",
        Sql::pairs(BTreeSet::from_iter(entries.iter().filter_map(key))),
    );
    let calls = db.all::<Call>(query).await?.into_iter();
    let calls: HashMap<_, _> = calls.map(|call| ((call.session_id, call.subject), call)).collect();

    let call_of = |entry: &Entry| Some((entry.id, calls.get(&key(entry)?)?.clone()));
    Ok(entries.iter().filter_map(call_of).collect())
}

/// A call is looked at as it was tried, and as it ran if a hook rewrote it.
pub(super) fn holds_input(entry: &Entry, call: Option<&Call>) -> bool {
    let ran_so = call.is_some_and(|call| call.summary_record == Some(entry.id));
    entry.facts.tool.is_some() && (ran_so || entry.is_event(Phase::BeforeTool))
}

pub(super) fn holds_result(entry: &Entry) -> bool {
    entry.is_event(Phase::AfterTool) || entry.is_event(Phase::ToolFailure)
}

impl Session {
    pub fn context<'a>(&'a self, entry: &'a Entry) -> Context<'a> {
        let text = |value: &'a Option<String>| value.as_deref().unwrap_or_default();

        // Rules know the mode in which nobody is asked by one name, whatever the agent calls it.
        let mode = text(&entry.facts.mode);
        let unguarded = Term::UnguardedMode.spellings().next();
        let mode = unguarded.filter(|_| Term::UnguardedMode.is(mode)).unwrap_or(mode);

        let earlier = self.sandboxes.partition_point(|(time_us, _)| *time_us <= entry.time_us);
        let of_turn = self.sandboxes[..earlier].last().map(|(_, sandbox)| sandbox);

        Context {
            session: &self.external_id,
            session_key: &self.key,
            user: text(&self.person),
            computer: text(&self.host),
            project: text(&self.project),
            agent: &self.agent,
            tool: text(&entry.facts.tool),
            mode,
            sandbox: entry.facts.sandbox.as_ref().or(of_turn).map_or("", String::as_str),
            folder: "",
            system: match text(&self.os) {
                "linux" => Some(System::Linux),
                "macos" => Some(System::MacOs),
                "windows" => Some(System::Windows),
                _ => None,
            },
        }
    }
}
