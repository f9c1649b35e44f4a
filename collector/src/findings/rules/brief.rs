//! What is told of a finding wherever it is mentioned. It outlives the finding's rule.

use crate::base::ids::SessionId;
use crate::findings::FindingKind;
use crate::sql;
use crate::store::{Db, Sql};
use crate::triage::{Severity, State};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Brief {
    pub record_id: i64,
    pub session_id: SessionId,
    /// Its call's, if it is about one.
    pub subject: i64,
    #[sqlx(try_from = "String")]
    pub kind: FindingKind,
    pub sign: String,
    #[sqlx(try_from = "String")]
    pub severity: Severity,
    #[sqlx(try_from = "String")]
    pub state: State,
    pub problem_id: Option<i64>,
    /// The rule's id.
    pub rule: String,
    pub rule_title: String,
    /// Whatever reports a match shows it, as the licence of SigmaHQ's rules asks. It may be empty.
    pub author: String,
    pub explanation: String,
}

impl Brief {
    /// The oldest first. `condition` calls the findings `x`.
    pub async fn select(db: &mut Db, condition: Sql, limit: i64) -> sqlx::Result<Vec<Self>> {
        // The sum keeps the planner on the condition's index.
        db.all(sql!(
            "SELECT x.record_id, x.session_id, x.subject, x.kind, x.sign, x.severity, x.state,
               x.problem_id, x.rule, COALESCE(u.title, x.sign) AS rule_title,
               COALESCE(u.author, '') AS author, COALESCE(u.description, '') AS explanation
             FROM findings x LEFT JOIN rules u ON u.id = x.rule
             WHERE ? AND NOT x.hidden ORDER BY x.id + 0 LIMIT ?",
            condition,
            limit,
        ))
        .await
    }

    pub fn title(&self) -> &str {
        headline(self.kind, &self.rule_title)
    }

    /// The sentence that names the author of a rule that is not built in.
    pub fn credit(&self) -> Option<String> {
        let is_owed = self.kind == FindingKind::TeamRule && !self.author.is_empty();
        is_owed.then(|| format!("Rule by {}.", self.author))
    }
}

/// A team's rules are all of one kind, so each goes by its own title.
pub fn headline(kind: FindingKind, rule_title: &str) -> &str {
    if kind == FindingKind::TeamRule { rule_title } else { kind.title() }
}
