//! Runs the rules over a range of the log. It writes nothing, so the follower and a trial share it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};

use hooktrail_core::dialects::{self, Key, Phase};
use hooktrail_core::wire;
use hooktrail_detection::limits::WORK_FOR_A_RECORD;
use hooktrail_detection::{Configured, Context, MatchedField, Record, Rule, RuleSet, Subject};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::chunk::{Call, Chunk, holds_input, holds_result};
use super::correlate::{Fired, PlacedHit};
use crate::agents::Asked;
use crate::base::ids::SessionId;
use crate::findings::raise::{NewFinding, Place};
use crate::findings::settings::Excepted;
use crate::findings::{FindingKind, Settings};
use crate::log::{self, Entry};
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::inventory::ItemChange;
use crate::worker::LogRange;

/// So many records' content is in memory at once, compressed.
const RECORDS_AT_ONCE: i64 = 1_000;
/// A step ends with the record that takes it past one of these. They count and do not time, so
/// that a rehearsal covers the same records as the step itself.
const RESULTS_IN_STEP: usize = 10_000;
const WORK_IN_STEP: usize = 4 * WORK_FOR_A_RECORD;
const HITS_IN_RECORD: usize = 2_000;

/// A finding, and why its rule matched.
pub(in crate::findings) struct Sighting<'set> {
    pub finding: NewFinding<'set>,
    pub fields: Vec<MatchedField>,
    /// For a correlation, the records that led to it.
    pub evidence: Vec<i64>,
    /// The correlations that tell of the same act, should they fire here.
    retold_by: Vec<&'set Rule>,
}

pub(in crate::findings) struct Examination<'set> {
    rules: &'set RuleSet,
    settings: &'set Settings,
    is_wanted: &'set (dyn Fn(&Rule) -> bool + Sync),
    /// The ids of the rules that find a read of a credential file.
    pub(super) credential_reads: Vec<&'set str>,

    /// The last record that has been examined.
    pub end: i64,
    sightings: Vec<Sighting<'set>>,
    /// By the id of their correlation.
    pub(super) hits: BTreeMap<&'set str, (&'set Rule, Vec<PlacedHit>)>,
    /// A record and a rule that was skipped there, or no rule if the record went past a limit.
    pub unchecked: BTreeSet<(i64, &'set str)>,
    /// The digests of the names of the MCP servers that are called for the first time.
    pub new_servers: HashSet<String>,
    /// How many calls had lost their input already.
    pub without_content: i64,

    results: usize,
    work: usize,
    hasher: RandomState,
    /// Most calls are reported twice with one input, and each event of a session names its mode.
    seen: HashSet<u64>,
}

/// One thing that a record tells of, as the rules are shown it.
#[derive(Clone, Copy)]
struct Sight<'a> {
    place: Place,
    context: Context<'a>,
    /// The record and the time of its hits. They are the same for all reports of one call, which
    /// therefore counts once. Without them, it makes no hit.
    anchor: Option<(i64, i64)>,
    once_per: i64,
    name: &'a str,
    is_blocked: bool,
    excepted: &'a Excepted,
}

impl<'set> Examination<'set> {
    /// It may end before the range does, but not before its first record.
    pub async fn of(
        db: &mut Db,
        range: LogRange,
        rules: &'set RuleSet,
        settings: &'set Settings,
        is_wanted: &'set (dyn Fn(&Rule) -> bool + Sync),
    ) -> anyhow::Result<Self> {
        let reads = rules.rules().filter(|rule| rule.kind == FindingKind::CredentialRead);
        let mut examination = Self {
            rules,
            settings,
            is_wanted,
            credential_reads: reads.map(|rule| rule.id.as_str()).collect(),
            end: range.start,
            sightings: Vec::new(),
            hits: BTreeMap::new(),
            unchecked: BTreeSet::new(),
            new_servers: HashSet::new(),
            without_content: 0,
            results: 0,
            work: 0,
            hasher: RandomState::new(),
            seen: HashSet::new(),
        };

        while examination.end < range.end && !examination.is_full() {
            let rest = LogRange { start: examination.end, ..range };
            examination.take_chunk(db, rest.first(RECORDS_AT_ONCE)).await?;
        }
        Ok(examination)
    }

    fn is_full(&self) -> bool {
        self.results >= RESULTS_IN_STEP || self.work >= WORK_IN_STEP
    }

    async fn take_chunk(&mut self, db: &mut Db, range: LogRange) -> anyhow::Result<()> {
        let mut chunk = Chunk::read(db, range).await?;
        if self.rules.has_own_use_for("Sandbox") {
            chunk.read_sandboxes(db).await?;
        }
        let excepted = self.settings.excepted(db, range.holds("r.id")).await?;

        let called: HashSet<&str> = chunk.entries.iter().filter_map(server_of).collect();
        let called = Sql::in_texts(called.into_iter().map(digest_of_server));
        let known = db.column(sql!("SELECT digest FROM mcp_servers WHERE digest ?", called));
        let known_servers: HashSet<String> = known.await?.into_iter().collect();

        for entry in &chunk.entries {
            self.take_record(&chunk, entry, &excepted, &known_servers);
            if self.is_full() {
                self.end = entry.id;
                return Ok(());
            }
            // Only here can a step that takes too long be stopped.
            tokio::task::coop::consume_budget().await;
        }
        self.end = range.end;
        Ok(())
    }

    fn take_record(
        &mut self,
        chunk: &Chunk,
        entry: &Entry,
        excepted: &Excepted,
        known_servers: &HashSet<String>,
    ) {
        let Some(session) = entry.session_id.and_then(|id| chunk.sessions.get(&id)) else { return };
        let (call, content) = (chunk.calls.get(&entry.id), chunk.content(entry.id));
        let body = content.as_ref().map_or(&Value::Null, |content| &content.body);
        let subject = call.map(|call| call.subject).or(entry.subject).unwrap_or(0);
        let place =
            Place { record_id: entry.id, time_us: entry.time_us, session_id: session.id, subject };

        let folder = Key::Folder.of(body).as_str();
        let sight = Sight {
            place,
            context: Context { folder: folder.unwrap_or_default(), ..session.context(entry) },
            anchor: Some((entry.id, entry.time_us)),
            once_per: once_per(place),
            name: "",
            is_blocked: call.is_some_and(|call| call.is_blocked),
            excepted,
        };

        if holds_input(entry, call) {
            self.without_content += i64::from(content.is_none());
            self.take_input(sight, call, content.as_ref());
            if let Some(server) = server_of(entry) {
                self.take_server(sight, server, known_servers);
            }
        }
        if let Some(call) = call.filter(|call| call.is_blocked) {
            self.take_block(sight, call, chunk);
        }

        if holds_result(entry)
            && let Some(text) = dialects::result_text(body)
        {
            self.show(sight, Subject::Output { text: &text });
        } else if entry.is_event(Phase::Prompt)
            && let Some(text) = Key::Prompt.of(body).as_str()
        {
            self.show(sight, Subject::Prompt { text });
        }
        for change in chunk.changes.get(&entry.id).into_iter().flatten() {
            self.take_change(sight, change);
        }
        self.take_facts(sight, entry);
    }

    fn take_change(&mut self, sight: Sight, change: &ItemChange) {
        let item = Configured {
            kind: &change.kind,
            name: &change.name,
            change: &change.change,
            scope: &change.scope,
            file: &change.file,
            detail: &change.detail,
            earlier_detail: change.earlier_detail.as_deref().unwrap_or_default(),
            digest: &change.digest,
            traits: &change.traits,
            gained: &change.gained,
        };
        let context =
            Context { project: change.project.as_deref().unwrap_or_default(), ..sight.context };
        self.show(
            Sight { context, name: change.lasting_name(), ..sight },
            Subject::Inventory(item),
        );
    }

    fn take_input(&mut self, sight: Sight, call: Option<&Call>, content: Option<&wire::Record>) {
        let Sight { place, context, once_per, .. } = sight;
        let expired = no_content();
        let asked = asked(context, content.unwrap_or(&expired));
        if !self.is_new(("input", place.session_id, once_per, context.folder, &asked.input)) {
            return;
        }

        let anchor = call.map(|call| (call.id, call.time_us)).or(sight.anchor);
        asked.with_request(|request| {
            self.show(Sight { anchor, ..sight }, Subject::Call { request, input: &asked.input });
        });
    }

    /// A first use that is excepted leaves the server unknown.
    fn take_server(&mut self, sight: Sight, name: &str, known: &HashSet<String>) {
        let digest = digest_of_server(name);
        if !sight.excepted.covers(sight.place.record_id, FindingKind::NewMcpServer)
            && !known.contains(&digest)
            && self.new_servers.insert(digest)
        {
            let first_use = Subject::Inventory(Configured::new("mcp-server", name, "first-use"));
            self.show(Sight { once_per: 0, name, ..sight }, first_use);
        }
    }

    fn take_block(&mut self, sight: Sight, call: &Call, chunk: &Chunk) {
        if !self.is_new(("block", call.id)) {
            return;
        }

        let content = call.summary_record.and_then(|id| chunk.content(id));
        let content = content.unwrap_or_else(no_content);
        let context = Context {
            tool: call.tool.as_deref().unwrap_or_default(),
            folder: Key::Folder.of(&content.body).as_str().unwrap_or_default(),
            ..sight.context
        };

        // The refusal comes after the call, which would otherwise count as a way round it.
        let anchor = Some((call.id, call.time_us + 1));
        asked(context, &content).with_request(|request| {
            self.show(Sight { context, anchor, ..sight }, Subject::Blocked { request });
        });
    }

    /// All of these are found once a session.
    fn take_facts(&mut self, sight: Sight, entry: &Entry) {
        let sight = Sight { once_per: 0, ..sight };

        let Context { mode, sandbox, .. } = sight.context;
        let starts = entry.is_event(Phase::SessionStart);
        let tells_state = !mode.is_empty() || !sandbox.is_empty();
        if starts || tells_state && self.is_new(("state", sight.place.session_id, mode, sandbox)) {
            let place = Place { subject: 0, ..sight.place };
            let anchor = sight.anchor.filter(|_| starts);
            self.show(Sight { place, anchor, ..sight }, Subject::Session);
        }

        if entry.is_event(Phase::SettingsChange)
            && let Some(name) = entry.facts.code.as_deref()
        {
            let change = Subject::Inventory(Configured::new("settings", name, "changed"));
            self.show(Sight { name, ..sight }, change);
        }
        for kind in entry.facts.redactions.keys() {
            self.show(Sight { name: kind, ..sight }, Subject::Secret { kind });
        }
    }

    fn is_new(&mut self, what: impl std::hash::Hash) -> bool {
        self.seen.insert(self.hasher.hash_one(what))
    }

    fn is_on(&self, rule: &Rule) -> bool {
        (self.is_wanted)(rule) && !self.settings.off.contains(&rule.kind)
    }

    fn show(&mut self, sight: Sight, subject: Subject) {
        let Sight { place, context, once_per, name, excepted, .. } = sight;
        let (id, time_us) = sight.anchor.unwrap_or_default();
        let mut detection = self.rules.detect(&Record { id, time_us, context, subject });

        let applies =
            |rule: &Rule| self.is_on(rule) && !excepted.covers(place.record_id, rule.kind);
        let found = detection.findings(applies);
        let says_so = found.iter().any(|found| found.rule.kind == FindingKind::UnreadableCommand);
        self.results += found.len() + detection.skipped.len();
        self.sightings.extend(found.into_iter().map(|found| Sighting {
            finding: NewFinding { rule: found.rule, place, once_per, name: name.to_owned() },
            fields: found.fields.clone(),
            evidence: Vec::new(),
            retold_by: detection.retelling(found),
        }));

        self.work += detection.work;
        for rule in detection.skipped.iter().filter(|rule| (self.is_wanted)(rule)) {
            self.unchecked.insert((place.record_id, &rule.id));
        }
        let is_switched_off = self.settings.off.contains(&FindingKind::UnreadableCommand)
            || excepted.covers(place.record_id, FindingKind::UnreadableCommand);
        let is_call = matches!(subject, Subject::Call { .. } | Subject::Blocked { .. });
        if detection.is_cut && !says_so && !(is_call && is_switched_off) {
            self.unchecked.insert((place.record_id, ""));
        }

        detection.hits.retain(|(rule, _)| sight.anchor.is_some() && self.is_on(rule));
        for (count, (rule, hit)) in detection.hits.into_iter().enumerate() {
            // A read counts towards an upload even when its kind is off.
            let is_read = self.credential_reads.contains(&hit.rule.as_str());
            if count >= HITS_IN_RECORD {
                self.unchecked.insert((place.record_id, &rule.id));
            } else if !(is_read && excepted.covers(place.record_id, FindingKind::CredentialRead)) {
                let hit = PlacedHit::new(hit, place, is_read && sight.is_blocked);
                self.hits.entry(&rule.id).or_insert((rule, Vec::new())).1.push(hit);
                self.results += 1;
            }
        }
    }

    /// What was found, with what the correlations have made of the hits, in the order of the log.
    /// A call has each sign once.
    pub async fn sightings(
        &mut self,
        db: &mut Db,
        mut fired: Vec<Fired<'set>>,
    ) -> anyhow::Result<Vec<Sighting<'set>>> {
        if !fired.is_empty() {
            let records = Sql::in_ints(fired.iter().map(|firing| firing.place.record_id));
            let excepted = self.settings.excepted(db, sql!("r.id ?", records)).await?;
            fired.retain(|firing| !excepted.covers(firing.place.record_id, firing.rule.kind));
        }

        let told: HashSet<(&str, SessionId, i64)> = (fired.iter())
            .map(|Fired { rule, place, .. }| (rule.id.as_str(), place.session_id, place.subject))
            .collect();
        let mut sightings = std::mem::take(&mut self.sightings);
        sightings.retain(|Sighting { finding: NewFinding { place, .. }, retold_by, .. }| {
            !retold_by
                .iter()
                .any(|rule| told.contains(&(&rule.id, place.session_id, place.subject)))
        });

        sightings.extend(fired.into_iter().map(|Fired { rule, place, evidence }| Sighting {
            finding: NewFinding { rule, place, once_per: once_per(place), name: String::new() },
            fields: Vec::new(),
            evidence,
            retold_by: Vec::new(),
        }));
        sightings.sort_by_key(|sighting| sighting.finding.place.record_id);

        let mut keys = HashSet::new();
        sightings.retain(|sighting| keys.insert(sighting.key()));
        Ok(sightings)
    }
}

impl<'set> Sighting<'set> {
    /// Those that share it are one finding.
    pub fn key(&self) -> (SessionId, &'set str, i64, String) {
        let NewFinding { rule, place, once_per, name } = &self.finding;
        (place.session_id, &rule.sign, *once_per, name.clone())
    }
}

fn asked<'a>(context: Context<'a>, content: &'a wire::Record) -> Asked<'a> {
    let mut asked = Asked::of(context.tool, content);
    asked.place.system = context.system.or(asked.place.system);
    asked
}

/// Rules still see the tool's name of a call whose input is gone.
fn no_content() -> wire::Record {
    log::own_record(log::Kind::Event, 0, dialects::UNKNOWN, Value::Null)
}

/// Once a call, and once a record if it is about no call.
fn once_per(place: Place) -> i64 {
    if place.subject == 0 { -place.record_id } else { place.subject }
}

fn server_of(entry: &Entry) -> Option<&str> {
    Some(dialects::mcp_tool(entry.facts.tool.as_deref()?)?.0)
}

fn digest_of_server(name: &str) -> String {
    hex::encode(&Sha256::digest(name)[..16])
}
