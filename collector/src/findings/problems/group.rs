//! Puts findings into their problems, and decides what they mean for a problem that is resolved.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::history::{Event, NewEntry};
use super::tables;
use crate::base::text;
use crate::findings::exceptions::Exceptions;
use crate::log::cursor;
use crate::sql;
use crate::store::{Db, Store};
use crate::triage::{Severity, State};

const AT_ONCE: usize = 2_000;

#[derive(sqlx::FromRow)]
struct Ungrouped {
    id: i64,
    time_us: i64,
    rule: String,
    name: String,
    #[sqlx(try_from = "String")]
    severity: Severity,
    #[sqlx(try_from = "String")]
    state: State,
    project: Option<String>,
}

#[derive(sqlx::FromRow)]
struct Problem {
    id: i64,
    resolution_id: Option<i64>,
    resolved_us: Option<i64>,
    is_worked_on: bool,
}

/// Groups what an earlier release stored, in short transactions. Each finding keeps its state.
pub async fn group_stored(store: &Store) -> sqlx::Result<()> {
    loop {
        let mut db = store.write().await?;
        cursor::FINDINGS.lock(&mut db).await?;
        let grouped = group_some(&mut db, 0).await?;
        db.commit().await?;

        if grouped < AT_ONCE {
            return Ok(());
        }
    }
}

/// For the transaction that stores new findings. No export has reached `first_position` yet.
pub async fn group_new(db: &mut Db, first_position: i64) -> sqlx::Result<()> {
    while group_some(db, first_position).await? == AT_ONCE {}
    Ok(())
}

async fn group_some(db: &mut Db, first_position: i64) -> sqlx::Result<usize> {
    let query = sql!(
        "SELECT x.id, x.time_us, x.rule, x.name, x.severity, x.state, s.project
         FROM findings x LEFT JOIN sessions s ON s.id = x.session_id
         WHERE x.problem_id IS NULL AND NOT x.hidden ORDER BY x.id LIMIT ?",
        AT_ONCE as i64,
    );
    let findings: Vec<Ungrouped> = db.all(query).await?;
    if findings.is_empty() {
        return Ok(0);
    }

    let mut groups: HashMap<String, Vec<&Ungrouped>> = HashMap::new();
    for finding in &findings {
        groups.entry(finding.fingerprint()).or_default().push(finding);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, group)| group[0].id);

    let exceptions = Exceptions::in_force(db).await?;
    for (fingerprint, group) in groups {
        join(db, &fingerprint, group, &exceptions).await?;
    }

    let ids = Vec::from_iter(findings.iter().map(|finding| finding.id));
    tables::note_states(db, &ids, first_position, None).await?;
    Ok(findings.len())
}

async fn join(
    db: &mut Db,
    fingerprint: &str,
    mut group: Vec<&Ungrouped>,
    exceptions: &Exceptions,
) -> sqlx::Result<()> {
    let ids = |findings: &[&Ungrouped]| Vec::from_iter(findings.iter().map(|finding| finding.id));
    let first = group[0];
    let problem = Problem::find_or_add(db, fingerprint, first.id).await?;
    tables::add_findings(db, problem.id, ids(&group)).await?;

    group.retain(|finding| finding.state == State::Open);
    let excepted = exceptions.cover(db, fingerprint, &first.rule, first.severity, ids(&group));
    let excepted = excepted.await?;
    if !excepted.is_empty() {
        tables::move_findings(db, &excepted, Event::Excepted, None).await?;
        group.retain(|finding| !excepted.contains(&finding.id));
    }

    // What counts is when it happened, and not when it arrived.
    let Some(resolved_us) = problem.resolved_us else { return Ok(()) };
    let (late, later): (Vec<_>, Vec<_>) =
        group.into_iter().partition(|finding| finding.time_us <= resolved_us);
    if !late.is_empty() {
        tables::move_findings(db, &ids(&late), Event::LateUpload, problem.resolution_id).await?;
        tables::add_entry(db, NewEntry::new(problem.id, Event::LateUpload, late.len())).await?;
    }
    if !later.is_empty() && !problem.is_worked_on {
        tables::add_entry(db, NewEntry::new(problem.id, Event::Reopened, later.len())).await?;
    }
    Ok(())
}

impl Ungrouped {
    /// The severity is part of it, so that a verdict never reaches a graver finding.
    fn fingerprint(&self) -> String {
        let project = self.project.as_deref().map(text::fold);
        let shared = serde_json::json!([self.rule, self.name, self.severity, project]);
        hex::encode(&Sha256::digest(shared.to_string())[..16])
    }
}

impl Problem {
    async fn find_or_add(db: &mut Db, fingerprint: &str, first: i64) -> sqlx::Result<Self> {
        let query = sql!(
            "SELECT pr.id, pr.resolution_id, e.time_us AS resolved_us,
               EXISTS (SELECT 1 FROM findings WHERE problem_id = pr.id AND state IN (?, ?))
                 AS is_worked_on
             FROM problems pr LEFT JOIN problem_history e ON e.id = pr.resolution_id
             WHERE pr.fingerprint = ?",
            State::Open.as_str(),
            State::Acknowledged.as_str(),
            fingerprint,
        );
        if let Some(problem) = db.optional(query).await? {
            return Ok(problem);
        }

        let id = tables::add_problem(db, fingerprint, first).await?;
        Ok(Self { id, resolution_id: None, resolved_us: None, is_worked_on: false })
    }
}
