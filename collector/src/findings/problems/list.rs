//! The list of problems. Whatever it says of one comes from the findings that the viewer may see.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::Resolution;
use crate::base::Error;
use crate::base::ids::SessionId;
use crate::findings::FindingKind;
use crate::findings::list::FindingItem;
use crate::identity::Scope;
use crate::query::filter::{Field, Fields, ListField, Rows, Target, Values};
use crate::query::{Item, Time, as_time};
use crate::sql;
use crate::store::{Db, Sql};
use crate::triage::context::Context;
use crate::triage::{Severity, State};
use crate::web::list::Facet;

/// `FROM … WHERE …` for the findings `x` of the problem `pr` that the viewer may see.
macro_rules! visible {
    () => {
        "FROM findings x WHERE x.problem_id = pr.id AND (viewer.sees_everyone OR EXISTS
           (SELECT 1 FROM sessions WHERE id = x.session_id AND person_id = viewer.viewer_id))"
    };
}

/// The first of these states that one of those findings is in.
macro_rules! first_state {
    ($($state:literal),+; $otherwise:literal) => {
        concat!(
            "CASE",
            $(" WHEN EXISTS (SELECT 1 ", visible!(), " AND x.state = '", $state, "') THEN '", $state, "'",)+
            " ELSE '", $otherwise, "' END",
        )
    };
}

const STATE_OF: &str = first_state!("open", "acknowledged", "muted", "resolved"; "excepted");
const RESOLUTION_OF: &str = concat!(
    "(SELECT event FROM problem_history WHERE id = pr.resolution_id AND EXISTS (SELECT 1 ",
    visible!(),
    " AND x.state = 'resolved'))",
);
/// Members are not told who works on a problem.
const ASSIGNEE_OF: &str =
    "(SELECT name FROM tokens WHERE id = pr.assignee_id AND viewer.sees_everyone)";

const STATE: ListField = ListField::new("state", Values::Words(State::WORDS, STATE_OF))
    .also_parameter("Only problems in this state.");
const SEVERITY: ListField =
    ListField::new("severity", Values::Scale(Severity::WORDS, "pr.severity"))
        .also_parameter("The least severity.");
const KIND: ListField = ListField::new("kind", Values::Words(FindingKind::WORDS, "pr.kind"))
    .also_parameter("A kind of finding.");
const RULE: ListField =
    ListField::new("rule", Values::Text("pr.rule")).also_parameter("A rule's id.");
pub(super) const ASSIGNEE: ListField =
    ListField::new("assignee", Values::Text(ASSIGNEE_OF)).also_parameter("Who works on it.");
const RESOLUTION: ListField = ListField::new(
    "resolution",
    Values::Cases(Resolution::WORDS, |word| sql!("COALESCE(?, '') = ?", sql!(RESOLUTION_OF), word)),
)
.also_parameter("What it was last resolved as.");

pub(super) const FACETS: &[Facet] = &[
    Facet::new("State", Field::Own(&STATE)),
    Facet::new("Severity", Field::Own(&SEVERITY)),
    Facet::new("Assignee", Field::Own(&ASSIGNEE)),
    Facet::new("Kind", Field::Own(&KIND)),
    Facet::PROJECT,
];

static PROBLEMS: Rows = Rows {
    tables: |_, scope| tables(scope),
    always: "TRUE",
    of_person: |id| sql!("s.person_id = ?", id),
    id_column: "pr.id",
    time_column: "x.time_us",
    ordered_by_time: true,
    fields: Fields {
        own: &[STATE, SEVERITY, KIND, RULE, ASSIGNEE, RESOLUTION],
        common: Field::ALL,
        text: None,
    },
    activity: Some(|condition| {
        let meets = Context::record_meets(condition(Target::Records));
        sql!("EXISTS (SELECT 1 ? AND ?)", sql!(visible!()), meets)
    }),
};

/// Each problem `pr` of which the viewer may see a finding, with the latest of those as `x`.
fn tables(scope: Scope) -> Sql {
    let (sees_everyone, viewer_id) = match scope {
        Scope::Everyone => (true, None),
        Scope::Person(id) => (false, id),
    };
    sql!(
        "(SELECT ? AS sees_everyone, ? AS viewer_id) viewer CROSS JOIN problems pr
         ? findings x ON x.id = (SELECT x.id ? ORDER BY x.time_us DESC, x.id DESC LIMIT 1)
         LEFT JOIN sessions s ON s.id = x.session_id",
        sees_everyone,
        viewer_id,
        // Left to choose, SQLite could start from all the findings.
        Sql::by_engine(sql!("CROSS JOIN"), sql!("JOIN")),
        sql!(visible!()),
    )
}

/// The findings of one rule, name and severity in one project.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
#[schemars(rename = "Problem")]
pub struct ProblemItem {
    pub id: i64,
    pub rule: String,
    #[sqlx(try_from = "String")]
    pub kind: FindingKind,
    #[sqlx(try_from = "String")]
    pub severity: Severity,
    /// Its rule's, as are the next two.
    #[sqlx(skip)]
    pub title: String,
    #[sqlx(skip)]
    pub explanation: String,
    #[sqlx(skip)]
    pub author: Option<String>,
    #[sqlx(skip)]
    pub name: Option<String>,
    #[sqlx(try_from = "String")]
    pub state: State,
    /// What it was last resolved as: true-positive or false-positive. A reopened problem keeps it.
    pub resolution: Option<String>,
    pub assignee: Option<String>,
    pub occurrences: i64,
    pub open_occurrences: i64,
    pub people: i64,
    #[serde(rename = "first_seen", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub first_us: i64,
    #[serde(rename = "last_seen", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub last_us: i64,
    /// The id of its latest occurrence, whose are also the fields that follow.
    latest_finding: i64,
    #[sqlx(skip)]
    pub project: Option<String>,
    #[sqlx(skip)]
    pub user: Option<String>,
    #[sqlx(skip)]
    pub summary: Option<String>,
    #[serde(skip)]
    #[sqlx(skip)]
    session_key: Option<SessionId>,
    #[serde(skip)]
    pub fingerprint: String,
}

impl ProblemItem {
    /// What is out of scope reads as missing.
    pub async fn find(db: &mut Db, scope: Scope, id: i64) -> Result<Self, Error> {
        Self::load_within(db, scope, &[id]).await?.pop().ok_or_else(Error::not_found)
    }

    /// It was resolved, and has happened again.
    pub fn is_reopened(&self) -> bool {
        self.state == State::Open && self.resolution.is_some()
    }

    async fn load_within(db: &mut Db, scope: Scope, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        let of_visible = |figure| sql!("(SELECT ? ?)", sql!(figure), sql!(visible!()));
        let query = sql!(
            "SELECT pr.id, pr.fingerprint, pr.rule, pr.kind, pr.severity, ? AS state,
               ? AS resolution, ? AS assignee, ? AS occurrences, ? AS open_occurrences, ? AS people,
               ? AS first_us, x.time_us AS last_us, x.id AS latest_finding
             FROM ? WHERE pr.id ?",
            sql!(STATE_OF),
            sql!(RESOLUTION_OF),
            sql!(ASSIGNEE_OF),
            of_visible("COUNT(*)"),
            of_visible("COUNT(*) FILTER (WHERE x.state = 'open')"),
            of_visible("COUNT(DISTINCT (SELECT person_id FROM sessions WHERE id = x.session_id))"),
            of_visible("MIN(x.time_us)"),
            tables(scope),
            Sql::in_ints(ids.iter().copied()),
        );
        let mut problems: Vec<Self> = db.all(query).await?;

        let latest = Vec::from_iter(problems.iter().map(|problem| problem.latest_finding));
        let latest = FindingItem::load(db, &latest).await?.into_iter();
        let mut latest: HashMap<i64, FindingItem> = latest.map(|item| (item.id, item)).collect();
        for problem in &mut problems {
            if let Some(finding) = latest.remove(&problem.latest_finding) {
                problem.describe_by(finding);
            }
        }
        Ok(problems)
    }

    fn describe_by(&mut self, latest: FindingItem) {
        self.title = latest.rule_title;
        self.explanation = latest.explanation;
        self.author = latest.author;
        self.name = latest.name;
        self.project = latest.context.project;
        self.user = latest.context.user;
        self.session_key = latest.context.session_key;
        self.summary = latest.context.summary;
    }
}

impl Item for ProblemItem {
    const TARGET: Target = Target::Declared(&PROBLEMS);
    const LIST: &'static str = "problems";
    const NOUN: &'static str = "problem";
    const LOADED_AT_ONCE: usize = 1_000;

    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        Self::load_within(db, Scope::Everyone, ids).await
    }

    async fn keep_to(db: &mut Db, scope: Scope, items: &mut Vec<Self>) -> sqlx::Result<()> {
        if scope != Scope::Everyone {
            let ids = Vec::from_iter(items.iter().map(Self::id));
            *items = Self::load_within(db, scope, &ids).await?;
            items.sort_by_key(|item| ids.iter().position(|id| *id == item.id));
        }
        Ok(())
    }

    fn session(&self) -> Option<SessionId> {
        self.session_key
    }

    fn id(&self) -> i64 {
        self.id
    }
}
