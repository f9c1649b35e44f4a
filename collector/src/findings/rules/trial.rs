//! Runs rules over stored history as the follower would have, and stores nothing.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use hooktrail_detection::{MatchedField, Rule};

use super::correlate::Known;
use super::examine::{Examination, Sighting};
use crate::findings::Findings;
use crate::log::first_received_since;
use crate::sql;
use crate::store::{Db, Sql};
use crate::triage::Severity;
use crate::triage::context::Context;
use crate::views::SUBJECT_OF_RECORD;
use crate::web::show;
use crate::worker::{LogRange, Viewed};

/// The time is looked at after each range of so many records.
const RECORDS_AT_ONCE: i64 = 2_000;
/// Of the hits and findings that a trial remembers. Past it, the trial stops and says so.
const MAX_REMEMBERED: usize = 500_000;

pub struct Trial<'a> {
    pub findings: &'a Findings,
    pub is_tried: &'a (dyn Fn(&Rule) -> bool + Sync),
    pub since_us: i64,
    pub deadline: Option<Instant>,
}

/// A finding that a rule would have made.
pub struct WouldFind {
    pub title: String,
    pub author: String,
    pub severity: Severity,
    pub at: Moment,
    /// Why a rule for single events matched.
    pub fields: Vec<MatchedField>,
    /// What led to a correlation, the oldest first.
    pub evidence: Vec<Moment>,
}

/// One record, with who and what.
#[derive(Clone, sqlx::FromRow)]
pub struct Moment {
    record_id: i64,
    pub time_us: i64,
    event: String,
    #[sqlx(flatten)]
    pub context: Context,
}

#[derive(Default)]
pub struct Tally {
    pub findings: i64,
    pub records: i64,
    without_content: i64,
    unchecked: i64,
    /// The records that the trial did not come to.
    unread: i64,
}

impl Trial<'_> {
    /// It keeps a thread busy. Findings are reported in the order in which records were received.
    pub async fn run(&self, mut report: impl FnMut(WouldFind)) -> anyhow::Result<Tally> {
        let Findings { store, settings, rules } = self.findings;
        let db = &mut store.read().await?;
        let first: i64 = db.value(sql!("SELECT ?", first_received_since(self.since_us))).await?;
        let (mut position, Viewed(limit)) = (first - 1, Viewed::read(db).await?);

        let (mut tally, mut known, mut keys) = (Tally::default(), Known::default(), HashSet::new());
        while let Some(range) = LogRange::new(position, limit) {
            let is_late = self.deadline.is_some_and(|deadline| Instant::now() > deadline);
            if is_late || known.count + keys.len() > MAX_REMEMBERED {
                tally.unread = limit - position;
                break;
            }

            let range = range.first(RECORDS_AT_ONCE);
            let mut examination =
                Examination::of(db, range, rules, settings, self.is_tried).await?;
            let mut fired = Vec::new();
            for (rule, hits) in examination.take_hits() {
                fired.extend(examination.judge(rule, &mut known, &hits).await);
            }

            let mut sightings = examination.sightings(db, fired).await?;
            sightings.retain(|sighting| {
                sighting.finding.place.time_us >= self.since_us && keys.insert(sighting.key())
            });
            for found in describe(db, sightings).await? {
                tally.findings += 1;
                report(found);
            }

            let unchecked = examination.unchecked.iter().map(|(record_id, _)| record_id);
            tally.unchecked += unchecked.collect::<HashSet<_>>().len() as i64;
            tally.without_content += examination.without_content;
            tally.records += examination.end - position;
            position = examination.end;
        }
        Ok(tally)
    }
}

async fn describe(db: &mut Db, sightings: Vec<Sighting<'_>>) -> sqlx::Result<Vec<WouldFind>> {
    let own = sightings.iter().map(|sighting| sighting.finding.place.record_id);
    let evidence = sightings.iter().flat_map(|sighting| sighting.evidence.iter().copied());
    let moments = Moment::of(db, own.chain(evidence).collect()).await?.into_iter();
    let moments: HashMap<i64, Moment> = moments.map(|moment| (moment.record_id, moment)).collect();

    let described = sightings.into_iter().filter_map(|sighting| {
        let (rule, evidence) = (sighting.finding.rule, sighting.evidence.iter());
        Some(WouldFind {
            title: rule.title.clone(),
            author: rule.author.clone(),
            severity: rule.level,
            at: moments.get(&sighting.finding.place.record_id)?.clone(),
            evidence: evidence.filter_map(|record_id| moments.get(record_id).cloned()).collect(),
            fields: sighting.fields,
        })
    });
    Ok(described.collect())
}

impl Moment {
    /// The latest first.
    pub(super) async fn of(db: &mut Db, records: Vec<i64>) -> sqlx::Result<Vec<Self>> {
        let records = sql!(
            "(SELECT r.id AS record_id, r.time_us, COALESCE(r.event, r.kind) AS event, r.session_id,
                ? AS subject, r.device_id, CAST(NULL AS TEXT) AS name FROM records r WHERE r.id ?)",
            sql!(SUBJECT_OF_RECORD),
            Sql::in_ints(records),
        );
        let select = Context::select("x.record_id, x.time_us, x.event", records);
        db.all(sql!("? ORDER BY x.time_us DESC", select)).await
    }

    /// The call, the prompt, or else the name of the event.
    pub fn what(&self) -> &str {
        let Context { summary, message, tool, .. } = &self.context;
        summary.as_ref().or(message.as_ref()).or(tool.as_ref()).unwrap_or(&self.event)
    }
}

impl Tally {
    /// A sentence for each way in which the trial may have missed something.
    pub fn caveats(&self) -> Vec<String> {
        let caveats = [
            (self.unread, "record", "The trial reached its limit, and did not read the latest"),
            (self.without_content, "call", "Retention has removed the input of"),
            (self.unchecked, "record", "A limit kept the rules from checking the whole of"),
        ];
        let caveats = caveats.into_iter().filter(|(count, ..)| *count > 0);
        caveats
            .map(|(count, noun, lead)| format!("{lead} {}.", show::counted(count, noun)))
            .collect()
    }
}
