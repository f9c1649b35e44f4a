//! Finds what a range of the log holds for a rule. The database does the sifting.

use hooktrail_core::dialects::{Phase, ToolKind};
use hooktrail_core::words::Verdict;

use super::{Hit, Occurrence, silent};
use crate::alerts::{On, Rule};
use crate::base::clock;
use crate::base::ids::SessionId;
use crate::findings::FindingKind;
use crate::log::{Entry, Signal, in_phases};
use crate::query::filter::Target;
use crate::sql;
use crate::store::{Db, Sql};
use crate::triage::Severity;
use crate::views::{Run, SUBJECT_OF_RECORD, Source, turns};
use crate::worker::LogRange;

/// With each hit, the key that it had if it was noticed on weaker evidence.
pub(in crate::alerts) async fn notice(
    db: &mut Db,
    rule: &Rule,
    range: LogRange,
) -> anyhow::Result<Vec<(Hit, Option<String>)>> {
    let target = rule.target();
    let matching = || rule.filter.condition(target, clock::now_us());
    let mut found = Found { db, range, hits: Vec::new() };
    match rule.on {
        On::Waiting => {
            let asks = |entry: &Entry| entry.facts.signal == Some(Signal::Asks);
            let asking = in_phases(&[Phase::Permission, Phase::Question, Phase::Notice]);
            let may_ask =
                sql!("(r.event ? OR r.tool ?)", asking, Sql::in_texts(ToolKind::Ask.names()));
            found.events(may_ask, asks).await?;
        }
        On::Finished => {
            found.events(sql!("r.event ?", in_phases(&[Phase::TurnEnd])), turns::is_stop).await?;
        }
        On::Failed => {
            let of_main_thread = |entry: &Entry| entry.facts.subagent.is_none();
            found
                .events(sql!("r.event ?", in_phases(&[Phase::TurnFailure])), of_main_thread)
                .await?;
        }
        On::Blocked => {
            found.calls(sql!(BLOCKED_CALL)).await?;
            found.runs(blocked_prompt()).await?;
        }
        On::HookFailure => found.runs(sql!("h.failed_open")).await?,
        On::Finding => found.findings(rule).await?,
        On::Match if target == Target::Calls => found.calls(matching()?).await?,
        On::Match if target == Target::Runs => found.runs(matching()?).await?,
        On::Match => found.events(matching()?, |_| true).await?,
        On::Silent => found.unhooked_sessions().await?,
    }
    found.hits.sort_by_key(|(hit, _)| hit.occurrence.time_us);
    Ok(found.hits)
}

// Joining an empty text keeps the engines off the indexes of all blocks ever.
pub(super) const BLOCKED_CALL: &str = "c.outcome || '' = 'blocked'";

pub(super) fn blocked_prompt() -> Sql {
    sql!("h.verdict || '' = 'block' AND h.event ?", in_phases(&[Phase::Prompt]))
}

struct Found<'a> {
    db: &'a mut Db,
    range: LogRange,
    hits: Vec<(Hit, Option<String>)>,
}

impl Found<'_> {
    async fn events(&mut self, condition: Sql, keep: fn(&Entry) -> bool) -> sqlx::Result<()> {
        let from = sql!(
            "? WHERE ? AND r.kind = 'event' AND ?",
            Target::Events.tables(),
            self.range.holds("r.id"),
            condition,
        );
        for entry in Entry::select(self.db, from).await?.into_iter().filter(keep) {
            let occurrence = Occurrence {
                time_us: entry.time_us,
                record_id: Some(entry.id),
                session_id: entry.session_id,
                subject: entry.subject,
                cause: entry.facts.code.or(entry.facts.event).unwrap_or_default(),
                ..Occurrence::default()
            };
            self.hits
                .push((Hit { hit_key: format!("e{}", entry.id), item: None, occurrence }, None));
        }
        Ok(())
    }

    /// `FROM … WHERE …` for the current rows of the calls and firings that the range tells of.
    fn touched(&self, target: Target, row: &'static str, condition: Sql) -> Sql {
        sql!(
            "FROM (SELECT DISTINCT r.session_id, ? AS subject
                   FROM records r WHERE ?) AS touched CROSS JOIN ?
             WHERE ?.session_id = touched.session_id AND ?.subject = touched.subject AND ?",
            sql!(SUBJECT_OF_RECORD),
            self.range.holds("r.id"),
            target.tables(),
            sql!(row),
            sql!(row),
            condition,
        )
    }

    async fn calls(&mut self, condition: Sql) -> sqlx::Result<()> {
        let touched = self.touched(Target::Calls, "c", condition);
        let query = sql!("SELECT c.id, c.session_id, c.subject, c.time_us ?", touched);
        for (id, session_id, subject, time_us) in
            self.db.all::<(i64, SessionId, i64, i64)>(query).await?
        {
            let occurrence = Occurrence {
                time_us,
                record_id: Some(id),
                session_id: Some(session_id),
                subject: Some(subject),
                cause: "call".to_owned(),
                ..Occurrence::default()
            };
            let hit_key = format!("c{session_id}:{subject}");
            self.hits.push((Hit { hit_key, item: None, occurrence }, None));
        }
        Ok(())
    }

    async fn unhooked_sessions(&mut self) -> sqlx::Result<()> {
        self.calls(sql!(silent::UNHOOKED_CALL)).await?;
        for (Hit { hit_key, occurrence, .. }, _) in &mut self.hits {
            occurrence.cause = "no-events".to_owned();
            if let Some(session_id) = occurrence.session_id {
                *hit_key = format!("s{session_id}");
            }
        }
        Ok(())
    }

    /// A run's id changes when `wrap` reports it after the transcript, and its subject changes
    /// when the order is the other way round. The two never change together.
    async fn runs(&mut self, condition: Sql) -> sqlx::Result<()> {
        let query = sql!("SELECT h.* ?", self.touched(Target::Runs, "h", condition));
        for run in self.db.all::<Run>(query).await? {
            // A transcript may not say which hook blocked.
            let hook = run.hook.as_deref().filter(|_| run.verdict != Verdict::Block);
            let by_subject =
                format!("h{}:{}:{}:{}", run.session_id, run.subject, run.event, hook.unwrap_or(""));
            let (hit_key, earlier) = match run.evidence & Source::Wrap.bit() {
                0 => (by_subject, None),
                _ => (format!("w{}", run.id), Some(by_subject)),
            };
            let occurrence = Occurrence {
                time_us: run.time_us,
                record_id: Some(run.record()),
                session_id: Some(run.session_id),
                subject: Some(run.subject),
                device_id: None,
                cause: run.verdict.to_string(),
                name: run.hook,
                amount: run.exit_code,
                finding: None,
            };
            self.hits.push((Hit { hit_key, item: Some(run.id), occurrence }, earlier));
        }
        Ok(())
    }

    async fn findings(&mut self, rule: &Rule) -> sqlx::Result<()> {
        let kinds = if rule.findings.is_empty() { FindingKind::ALL } else { &rule.findings };
        let severities = Severity::ALL.iter().filter(|grade| Some(**grade) >= rule.min_severity);

        // Joining an empty text keeps the engines on the index of records.
        let query = sql!(
            "SELECT 'f' || CAST(id AS TEXT) AS hit_key, CAST(NULL AS BIGINT) AS item, time_us,
               record_id, session_id, subject, CAST(NULL AS BIGINT) AS device_id, sign AS cause,
               NULLIF(name, '') AS name, CAST(NULL AS BIGINT) AS amount
             FROM findings WHERE ? AND NOT hidden AND state NOT IN ('muted', 'excepted')
               AND kind || '' ? AND severity || '' ?",
            self.range.holds("record_id"),
            Sql::in_texts(kinds.iter().map(FindingKind::to_string)),
            Sql::in_texts(severities.map(Severity::to_string)),
        );
        let hits = self.db.all::<Hit>(query).await?;
        self.hits.extend(hits.into_iter().map(|hit| (hit, None)));
        Ok(())
    }
}
