//! The list of exceptions.

use hooktrail_core::words;
use schemars::JsonSchema;
use serde::Serialize;

use super::Exceptions;
use crate::base::clock;
use crate::findings::problems::ProblemItem;
use crate::query::filter::{Field, Fields, ListField, Rows, Target, Values};
use crate::query::{Item, Time, as_time};
use crate::sql;
use crate::store::{Db, Sql};
use crate::triage::Severity;
use crate::web::list::Facet;

words! {
    pub enum Standing {
        Active = "active",
        Ended = "ended",
    }
}

const STATE: ListField = ListField::new("state", Values::Words(Standing::WORDS, "e.state"))
    .also_parameter("Only exceptions in this state.");
const RULE: ListField =
    ListField::new("rule", Values::Text("e.rule")).also_parameter("A rule's id.");
const OWNER: ListField = ListField::new("owner", Values::Text("e.owner"));
const TEXT: ListField = ListField::new(
    "text",
    Values::Matching(|pattern| {
        pattern.anywhere().matches("(e.title || ' ' || e.filter || ' ' || COALESCE(e.reason, ''))")
    }),
);

pub(super) const FACETS: &[Facet] =
    &[Facet::new("State", Field::Own(&STATE)), Facet::new("Owner", Field::Own(&OWNER))];

static EXCEPTIONS: Rows = Rows {
    tables: |now_us, _| tables(now_us),
    always: "TRUE",
    of_person: |_| sql!("FALSE"),
    id_column: "e.id",
    time_column: "e.created_us",
    ordered_by_time: false,
    fields: Fields { own: &[STATE, RULE, OWNER], common: &[], text: Some(&TEXT) },
    activity: None,
};

fn tables(now_us: i64) -> Sql {
    sql!(
        "(SELECT x.*, t.name AS owner, x.fingerprint IS NULL AS whole_rule,
            (SELECT id FROM problems WHERE fingerprint = x.fingerprint) AS problem_id,
            CASE WHEN x.expires_us > ? THEN 'active' ELSE 'ended' END AS state
          FROM exceptions x LEFT JOIN tokens t ON t.id = x.owner_id) e",
        now_us,
    )
}

/// An exception that an analyst made.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
#[schemars(rename = "Exception")]
pub struct ExceptionItem {
    pub id: i64,
    rule: String,
    pub title: String,
    /// It covers nothing graver.
    #[sqlx(try_from = "String")]
    pub severity: Severity,
    pub whole_rule: bool,
    /// Missing for the whole rule, and while retention has left nothing of the problem.
    pub problem_id: Option<i64>,
    pub filter: String,
    pub reason: Option<String>,
    pub owner: Option<String>,
    #[sqlx(try_from = "String")]
    state: Standing,
    #[serde(rename = "created", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    created_us: i64,
    #[serde(rename = "expires", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub expires_us: i64,
    /// How many findings it has covered.
    pub covered: i64,
}

impl ExceptionItem {
    pub async fn in_force_for(db: &mut Db, problem: &ProblemItem) -> sqlx::Result<Vec<Self>> {
        let Exceptions(mut all) = Exceptions::in_force(db).await?;
        all.retain(|reach| reach.takes_in(&problem.fingerprint, &problem.rule, problem.severity));
        Self::load(db, &Vec::from_iter(all.iter().map(|reach| reach.id))).await
    }

    pub fn is_active(&self) -> bool {
        self.state == Standing::Active
    }
}

impl Item for ExceptionItem {
    const TARGET: Target = Target::Declared(&EXCEPTIONS);
    const LIST: &'static str = "exceptions";
    const NOUN: &'static str = "exception";
    const LOADED_AT_ONCE: usize = 1_000;

    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        let ids = Sql::in_ints(ids.iter().copied());
        db.all(sql!("SELECT * FROM ? WHERE e.id ? ORDER BY e.id", tables(clock::now_us()), ids))
            .await
    }

    fn id(&self) -> i64 {
        self.id
    }
}
