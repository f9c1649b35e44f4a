//! Credits each run of a hook to the version that was in use, and notes each event that should have
//! run a hook. A device that has reported no hook costs one look into an index for each round.

use std::collections::{BTreeSet, HashMap};

use hooktrail_core::dialects::{self, Matcher};
use hooktrail_core::wire::Flaw;
use hooktrail_core::words::Verdict;

use crate::base::ids::{DeviceId, SessionId};
use crate::log::{Entry, Kind, RunFacts};
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::Tally;

/// An event's record can come before its hooks have ended, so one event without a run proves
/// nothing. Once a hook has run, only more than a batch of parallel calls does.
const MISSES_WITHOUT_A_RUN: i64 = 3;
const MISSES_AFTER_A_RUN: i64 = 25;
/// A guard that also exits 0 may have crashed once, and never had cause to block.
const TELLING_EXITS_OF_ONE: i64 = 3;

#[derive(sqlx::FromRow)]
struct Version {
    id: i64,
    device_id: DeviceId,
    source_id: i64,
    item_key: String,
    agent: String,
    project: Option<String>,
    name: String,
    event: String,
    matcher: String,
    is_guard: bool,
    is_timed: bool,
    reported_flaw: Option<String>,
    since_us: i64,
    until_us: Option<i64>,
    last_run_us: Option<i64>,
    runs: i64,
    missed: i64,
    exits_one: i64,
    decisions: i64,
    tally: String,
    /// It is read only once this round has something to count.
    #[sqlx(skip)]
    counted: Option<Tally>,
}

#[derive(sqlx::FromRow)]
struct Session {
    id: SessionId,
    agent: String,
    project: Option<String>,
}

/// By the agent and the matcher's text.
#[derive(Default)]
struct Matchers(HashMap<(String, String), Option<Matcher>>);

pub(super) async fn count(db: &mut Db, fresh: &[Entry]) -> sqlx::Result<()> {
    let tells = |entry: &&Entry| {
        (entry.kind == Kind::Event || !entry.facts.runs.is_empty()) && !entry.facts.imported
    };
    let entries = Vec::from_iter(fresh.iter().filter(tells));
    let mut versions = load(db, &entries).await?;
    if versions.is_empty() {
        return Ok(());
    }

    let ids = BTreeSet::from_iter(entries.iter().filter_map(|entry| entry.session_id));
    let sessions = sql!("SELECT id, agent, project FROM sessions WHERE id ?", Sql::in_ints(ids));
    let sessions = db.all::<Session>(sessions).await?.into_iter();
    let sessions: HashMap<_, _> = sessions.map(|session| (session.id, session)).collect();

    let mut matchers = Matchers::default();
    for entry in entries {
        let of_device = entry.device_id.and_then(|id| versions.get_mut(&id));
        if let Some((versions, session)) =
            of_device.zip(entry.session_id.and_then(|id| sessions.get(&id)))
        {
            take(entry, session, versions, &mut matchers);
        }
    }

    for version in versions.into_values().flatten() {
        version.save(db).await?;
    }
    Ok(())
}

/// Those of a project first, and the newest first.
async fn load(db: &mut Db, entries: &[&Entry]) -> sqlx::Result<HashMap<DeviceId, Vec<Version>>> {
    let mut by_device: HashMap<DeviceId, Vec<Version>> = HashMap::new();
    let Some(earliest_us) = entries.iter().map(|entry| entry.time_us).min() else {
        return Ok(by_device);
    };

    let devices = BTreeSet::from_iter(entries.iter().filter_map(|entry| entry.device_id));
    let query = sql!(
        "SELECT * FROM hook_versions WHERE device_id ? AND (until_us IS NULL OR until_us > ?)
         ORDER BY project IS NULL, id DESC",
        Sql::in_ints(devices),
        earliest_us,
    );
    for version in db.all::<Version>(query).await? {
        by_device.entry(version.device_id).or_default().push(version);
    }
    Ok(by_device)
}

fn take(entry: &Entry, session: &Session, versions: &mut [Version], matchers: &mut Matchers) {
    let (event, tool) =
        (entry.facts.event.as_deref().unwrap_or_default(), entry.facts.tool.as_deref());
    let in_force = versions.iter_mut().filter(|version| {
        version.agent == session.agent
            && version.event.eq_ignore_ascii_case(event)
            && (version.project.is_none() || version.project == session.project)
            && version.since_us <= entry.time_us
            && version.until_us.is_none_or(|until_us| entry.time_us < until_us)
    });
    let mut in_force = Vec::from_iter(in_force);

    for version in
        in_force.iter_mut().filter(|version| entry.kind == Kind::Event && version.is_timed)
    {
        if matchers.selects(version, tool) {
            version.missed += 1;
            version.tally();
        }
    }

    for run in &entry.facts.runs {
        let Some(name) = run.known_name() else { continue };

        // Where the inventory hides an argument, the digest at the end of the name is another.
        let is_exact = in_force.iter().any(|version| version.name == name);
        let is_named = |version: &Version| match name.rfind('#').filter(|_| !is_exact) {
            Some(at) => version.name.starts_with(&name[..=at]),
            None => version.name == name,
        };
        let mut named = Vec::from_iter(in_force.iter_mut().filter(|version| is_named(version)));
        if named.iter().any(|version| matchers.selects(version, tool)) {
            named.retain(|version| matchers.selects(version, tool));
        }

        // A run does not say which of several settings it came from. It is timed once at the most.
        let is_one_hook = named.windows(2).all(|pair| pair[0].name == pair[1].name);
        let mut credited = BTreeSet::new();
        for version in named {
            if credited.insert((version.source_id, version.item_key.clone())) {
                version.add_run(entry, run, is_one_hook && credited.len() == 1);
            }
        }
    }
}

impl Matchers {
    fn selects(&mut self, version: &Version, tool: Option<&str>) -> bool {
        if version.matcher.is_empty() {
            return true;
        }

        let compile =
            || Some(Matcher::new(dialects::installable(&version.agent)?, &version.matcher));
        let matcher =
            self.0.entry((version.agent.clone(), version.matcher.clone())).or_insert_with(compile);
        matcher.as_ref().zip(tool).is_some_and(|(matcher, tool)| matcher.selects(tool))
    }
}

impl Version {
    fn tally(&mut self) -> &mut Tally {
        self.counted.get_or_insert_with(|| Tally::from_column(&self.tally))
    }

    /// A transcript has only the runs that printed or failed, so it shows that a hook fires and how
    /// it fails, but not how long it takes.
    fn add_run(&mut self, entry: &Entry, run: &RunFacts, takes_time: bool) {
        let is_wrapped = entry.kind == Kind::HookRun;
        if !is_wrapped && (self.is_timed || self.runs > 0) {
            return;
        }

        self.last_run_us = self.last_run_us.max(Some(entry.time_us));
        self.missed = 0;
        self.runs += i64::from(is_wrapped);
        self.exits_one += i64::from(run.exit_code == Some(1) && run.verdict == Verdict::Error);
        self.decisions +=
            i64::from(run.rewrites || matches!(run.verdict, Verdict::Block | Verdict::Ask));

        let tally = self.tally();
        if is_wrapped && takes_time {
            tally.count_facts(run);
        }
    }

    /// What a hook has done outweighs what its settings suggest.
    fn flaw(&self) -> Option<Flaw> {
        let (has_run, has_decided) = (self.last_run_us.is_some(), self.decisions > 0);
        let reported: Option<Flaw> =
            self.reported_flaw.as_deref().and_then(|word| word.parse().ok());
        // A doubt must hide no flaw that is certain.
        let doubt = reported.filter(|flaw| *flaw == Flaw::AlteredCommand && !has_decided);
        let reported = reported.filter(|flaw| match flaw {
            Flaw::AlteredCommand => false,
            Flaw::MatchesNoTool | Flaw::Untrusted | Flaw::SwitchedOff => !has_run,
            Flaw::OnlyExitsOne | Flaw::AnswerIgnored => !has_decided,
            _ => true,
        });

        let exits_one =
            self.exits_one >= TELLING_EXITS_OF_ONE || self.runs > 0 && self.exits_one >= self.runs;
        let misses_allowed = if has_run { MISSES_AFTER_A_RUN } else { MISSES_WITHOUT_A_RUN };
        reported
            .or((self.is_guard && exits_one && !has_decided).then_some(Flaw::OnlyExitsOne))
            .or((self.missed >= misses_allowed).then_some(Flaw::NeverFires))
            .or(doubt)
    }

    async fn save(self, db: &mut Db) -> sqlx::Result<()> {
        let Some(tally) = &self.counted else { return Ok(()) };
        let update = sql!(
            "UPDATE hook_versions SET flaw = ?, last_run_us = ?, runs = ?, missed = ?, exits_one = ?,
               decisions = ?, tally = ? WHERE id = ?",
            self.flaw().map(Flaw::as_str),
            self.last_run_us,
            self.runs,
            self.missed,
            self.exits_one,
            self.decisions,
            serde_json::json!(tally).to_string(),
            self.id,
        );
        db.run(update).await.map(drop)
    }
}
