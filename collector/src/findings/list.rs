//! The list of findings.

use schemars::JsonSchema;
use serde::Serialize;

use super::FindingKind;
use super::rules::headline;
use crate::identity::Scope;
use crate::query::filter::{Field, Fields, ListField, Rows, Target, Values};
use crate::query::{Item, Time, as_time};
use crate::sql;
use crate::store::{Db, Sql};
use crate::triage::context::Context;
use crate::triage::{self, Severity, State};
use crate::views::actions;

pub(super) const KIND: ListField =
    ListField::new("kind", Values::Words(FindingKind::WORDS, "x.kind"))
        .also_parameter("A kind of finding.");
const RULE: ListField =
    ListField::new("rule", Values::Text("x.rule")).also_parameter("A rule's id.");
const PROBLEM: ListField = ListField::new(
    "problem",
    Values::Matching(|pattern| match pattern.exact().and_then(|id| id.parse::<i64>().ok()) {
        Some(id) => sql!("(x.problem_id IS NOT NULL AND x.problem_id = ?)", id),
        None => pattern.matches("CAST(x.problem_id AS TEXT)"),
    }),
)
.also_parameter("A problem's id.");

/// The verdict on a finding `x`, if it is resolved.
pub(super) const RESOLUTION: &str =
    "(SELECT event FROM problem_history WHERE id = x.entry_id AND x.state = 'resolved')";

static FINDINGS: Rows = Rows {
    tables: |_, _| sql!("findings x LEFT JOIN sessions s ON s.id = x.session_id"),
    always: "NOT x.hidden",
    of_person: |id| sql!("x.session_id IN (SELECT id FROM sessions WHERE person_id = ?)", id),
    id_column: "x.id",
    time_column: "x.time_us",
    // A device that was offline makes that another order than the one they were stored in.
    ordered_by_time: true,
    fields: Fields {
        own: &[KIND, RULE, PROBLEM, triage::SEVERITY, triage::STATE],
        common: Field::ALL,
        text: None,
    },
    activity: Some(|condition| Context::record_meets(condition(Target::Records))),
};

/// A finding, with what an alert says of its session and call.
#[derive(Clone, Serialize, JsonSchema, sqlx::FromRow)]
#[schemars(rename = "Finding")]
pub struct FindingItem {
    pub id: i64,
    #[serde(rename = "time", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub time_us: i64,
    #[sqlx(try_from = "String")]
    pub kind: FindingKind,
    sign: String,
    /// The id of the rule that matched.
    pub rule: String,
    pub rule_title: String,
    /// Of the rule.
    pub author: Option<String>,
    /// The rule's, with blanks between them.
    pub tags: String,
    pub name: Option<String>,
    #[sqlx(try_from = "String")]
    pub severity: Severity,
    #[sqlx(try_from = "String")]
    pub state: State,
    /// If it is resolved: true-positive or false-positive.
    pub resolution: Option<String>,
    pub problem_id: Option<i64>,
    #[sqlx(skip)]
    pub title: String,
    pub explanation: String,
    /// Of the secrets that a finding of the kind secret-seen is about.
    #[sqlx(skip)]
    pub fingerprints: Vec<String>,
    record_id: i64,
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub context: Context,
}

impl Item for FindingItem {
    const TARGET: Target = Target::Declared(&FINDINGS);
    const LIST: &'static str = "findings";
    const NOUN: &'static str = "finding";
    const LOADED_AT_ONCE: usize = 1_000;

    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        let select = Context::select(
            "x.id, x.time_us, x.kind, x.sign, NULLIF(x.name, '') AS name, x.severity, x.state,
             x.resolution, x.problem_id, x.record_id, x.rule, x.rule_title, x.author, x.tags,
             x.explanation",
            sql!(
                "(SELECT x.*, CAST(NULL AS BIGINT) AS device_id, NULLIF(u.author, '') AS author,
                    COALESCE(u.title, x.sign) AS rule_title, COALESCE(u.tags, '') AS tags,
                    COALESCE(u.description, '') AS explanation, ? AS resolution
                  FROM findings x LEFT JOIN rules u ON u.id = x.rule)",
                sql!(RESOLUTION),
            ),
        );
        let query = sql!("? WHERE x.id ?", select, Sql::in_ints(ids.iter().copied()));
        let mut findings: Vec<Self> = db.all(query).await?;
        for finding in &mut findings {
            finding.title = headline(finding.kind, &finding.rule_title).to_owned();
        }
        add_fingerprints(db, &mut findings).await?;
        Ok(findings)
    }

    fn id(&self) -> i64 {
        self.id
    }
}

/// A finding is named after a kind of secret, and its call may have seen other kinds too.
async fn add_fingerprints(db: &mut Db, findings: &mut [FindingItem]) -> sqlx::Result<()> {
    let of_secrets: Vec<&mut FindingItem> =
        findings.iter_mut().filter(|finding| finding.kind == FindingKind::SecretSeen).collect();
    if of_secrets.is_empty() {
        return Ok(());
    }

    let record_ids: Vec<i64> = of_secrets.iter().map(|finding| finding.record_id).collect();
    let secrets = actions::secrets_of(db, &record_ids).await?;
    for finding in of_secrets {
        for secret in secrets.get(&finding.record_id).into_iter().flatten() {
            if finding.name.as_ref().is_none_or(|kind| *kind == secret.detail) {
                finding.fingerprints.push(secret.name.clone());
            }
        }
    }
    Ok(())
}

/// Exact, however many lesser findings there are.
pub async fn count_open(db: &mut Db, scope: Scope, severity: Severity) -> sqlx::Result<i64> {
    // The state is spelled out so that the index of open findings is used.
    db.value(sql!(
        "SELECT COUNT(*) FROM findings x WHERE state = 'open' AND NOT hidden AND severity = ? AND ?",
        severity.as_str(),
        FindingItem::TARGET.within(scope),
    ))
    .await
}
