//! The rows of the views, as they are stored.

use hooktrail_core::words;
use hooktrail_core::words::Verdict;

use crate::base::ids::SessionId;
use crate::base::text;
use crate::log::{DecidedBy, Entry, Kind};
use crate::store::{Db, Insert, Sql};
use crate::{row, sql};

words! {
    pub enum Outcome {
        Succeeded = "succeeded",
        Failed = "failed",
        Blocked = "blocked",
        Pending = "pending",
        Unknown = "unknown",
    }
}

impl Outcome {
    pub fn is_definite(self) -> bool {
        !matches!(self, Self::Pending | Self::Unknown)
    }
}

words! {
    pub enum Source {
        Event = "event",
        Transcript = "transcript",
        Wrap = "wrap",
        Otlp = "otlp",
        /// Its records were made from a transcript, after the fact.
        Import = "import",
    }
}

impl Source {
    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::Transcript => Self::Transcript,
            Kind::HookRun => Self::Wrap,
            Kind::Otlp => Self::Otlp,
            _ => Self::Event,
        }
    }

    /// The record's part of an `evidence` column.
    pub fn bits_of(entry: &Entry) -> i64 {
        Self::of(entry.kind).bit() | if entry.facts.imported { Self::Import.bit() } else { 0 }
    }

    /// Its part of an `evidence` column.
    pub fn bit(self) -> i64 {
        match self {
            Self::Event => 1,
            Self::Transcript => 2,
            Self::Wrap => 4,
            Self::Otlp => 8,
            Self::Import => 16,
        }
    }

    pub fn all_in(evidence: i64) -> Vec<Self> {
        Self::ALL.iter().copied().filter(|source| evidence & source.bit() != 0).collect()
    }
}

/// A session and a subject in it: one tool call, one firing of hooks, or one run on its own.
pub type GroupKey = (SessionId, i64);

#[derive(Clone, Debug, PartialEq, sqlx::FromRow)]
pub struct Call {
    /// The first record that names the call.
    pub id: i64,
    pub session_id: SessionId,
    pub subject: i64,
    pub time_us: i64,
    pub ended_us: Option<i64>,
    /// The tool's own time, without hooks and prompts.
    pub duration_us: Option<i64>,
    /// When a person was asked about it. Missing if a hook or a rule answered in their place.
    pub asked_us: Option<i64>,
    /// How long they took. Missing until they answer, and where no source tells.
    pub wait_us: Option<i64>,
    /// The subagent that it started.
    pub delegate: Option<String>,
    pub exit_code: Option<i64>,
    pub evidence: i64,
    /// The record whose input is the one that ran.
    pub summary_record: Option<i64>,
    pub reason_record: Option<i64>,
    pub reason_run: Option<i64>,
    pub rewritten: bool,
    /// A guard crashed or timed out, and nothing else stopped the call.
    pub failed_open: bool,
    /// The outcome rests on a device's own evidence.
    pub verified: bool,
    pub tool_use_id: String,
    pub tool: Option<String>,
    pub subagent: Option<String>,
    pub mode: Option<String>,
    #[sqlx(try_from = "String")]
    pub outcome: Outcome,
    #[sqlx(try_from = "String")]
    pub decided_by: DecidedBy,
    pub hook: Option<String>,
    pub summary: Option<String>,
    pub reason: Option<String>,
    pub files: Option<String>,
}

#[derive(Clone, Debug, PartialEq, sqlx::FromRow)]
pub struct Run {
    pub id: i64,
    pub session_id: SessionId,
    pub subject: i64,
    /// When the hook started.
    pub time_us: i64,
    pub duration_us: Option<i64>,
    pub exit_code: Option<i64>,
    pub evidence: i64,
    pub reason_record: Option<i64>,
    pub reason_run: Option<i64>,
    /// It guards an action, and crashed or timed out, and nothing else stopped the action.
    pub failed_open: bool,
    pub event: String,
    /// Missing where no source names the hook.
    pub hook: Option<String>,
    #[sqlx(try_from = "String")]
    pub verdict: Verdict,
    pub reason: Option<String>,
}

fn of_groups(table: &'static str, keys: &[GroupKey]) -> Sql {
    sql!(
        "SELECT v.* FROM ? CROSS JOIN ? v WHERE v.session_id = wanted.a AND v.subject = wanted.b",
        Sql::pairs(keys.iter().copied()),
        sql!(table),
    )
}

impl Call {
    pub fn key(&self) -> GroupKey {
        (self.session_id, self.subject)
    }

    pub async fn of_groups(db: &mut Db, keys: &[GroupKey]) -> sqlx::Result<Vec<Self>> {
        db.all(of_groups("tool_calls", keys)).await
    }

    pub(super) async fn replace(db: &mut Db, old: &[Self], new: &[Self]) -> sqlx::Result<()> {
        if !old.is_empty() {
            let ids = Sql::in_ints(old.iter().map(|call| call.id));
            db.run(sql!("DELETE FROM tool_calls WHERE id ?", ids)).await?;
        }
        let mut insert = Insert::into(
            "tool_calls (id, session_id, subject, time_us, ended_us, duration_us,
                         asked_us, wait_us, delegate, exit_code,
                         evidence, summary_record, reason_record, reason_run, rewritten,
                         failed_open, verified, tool_use_id, tool, subagent, mode, outcome,
                         decided_by, hook, summary, reason, files, folded)",
        );
        for call in new {
            insert.push(row![
                call.id,
                call.session_id,
                call.subject,
                call.time_us,
                call.ended_us,
                call.duration_us,
                call.asked_us,
                call.wait_us,
                call.delegate.as_ref(),
                call.exit_code,
                call.evidence,
                call.summary_record,
                call.reason_record,
                call.reason_run,
                call.rewritten,
                call.failed_open,
                call.verified,
                &call.tool_use_id,
                call.tool.as_ref(),
                call.subagent.as_ref(),
                call.mode.as_ref(),
                call.outcome.as_str(),
                call.decided_by.as_str(),
                call.hook.as_ref(),
                call.summary.as_ref(),
                call.reason.as_ref(),
                call.files.as_ref(),
                text::folded_column(&[call.summary.as_deref(), call.reason.as_deref()]),
            ]);
        }
        insert.run(db).await
    }
}

impl Run {
    pub fn key(&self) -> GroupKey {
        (self.session_id, self.subject)
    }

    /// The record that tells most about the run.
    pub fn record(&self) -> i64 {
        self.id / hooktrail_core::dialects::MAX_RUNS as i64
    }

    pub async fn of_groups(db: &mut Db, keys: &[GroupKey]) -> sqlx::Result<Vec<Self>> {
        db.all(of_groups("hook_runs", keys)).await
    }

    pub(super) async fn replace(db: &mut Db, old: &[Self], new: &[Self]) -> sqlx::Result<()> {
        if !old.is_empty() {
            let ids = Sql::in_ints(old.iter().map(|run| run.id));
            db.run(sql!("DELETE FROM hook_runs WHERE id ?", ids)).await?;
        }
        let mut insert = Insert::into(
            "hook_runs (id, session_id, subject, time_us, duration_us, exit_code, evidence,
                        reason_record, reason_run, failed_open, event, hook, verdict, reason, folded)",
        );
        for run in new {
            insert.push(row![
                run.id,
                run.session_id,
                run.subject,
                run.time_us,
                run.duration_us,
                run.exit_code,
                run.evidence,
                run.reason_record,
                run.reason_run,
                run.failed_open,
                &run.event,
                run.hook.as_ref(),
                run.verdict.as_str(),
                run.reason.as_ref(),
                text::folded_column(&[run.reason.as_deref()]),
            ]);
        }
        insert.run(db).await
    }
}
