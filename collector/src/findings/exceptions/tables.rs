//! The table of exceptions. A filter or a reason may name a person.

use crate::base::clock::{self, DAY_US};
use crate::base::ids::TokenId;
use crate::findings::problems::ProblemItem;
use crate::query::filter::Filter;
use crate::sql;
use crate::store::{Change, Db, ErasedPerson, Sql, Tables};

/// How long an exception is listed after its end.
const KEPT_US: i64 = 90 * DAY_US;

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &["exceptions"],
    impersonal: &[],
    apply: |db, change| Box::pin(apply(db, change)),
};

async fn apply(db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::Expire(_) => {
            let long_ago_us = clock::now_us() - KEPT_US;
            db.run(sql!("DELETE FROM exceptions WHERE expires_us < ?", long_ago_us)).await?;
        }
        Change::Erase(person) => erase(db, person).await?,
        Change::DropSessions(_)
        | Change::Bridge { .. }
        | Change::Merge { .. }
        | Change::Unmerge { .. }
        | Change::Rebuild(_) => {}
    }
    Ok(())
}

#[derive(sqlx::FromRow)]
struct Texts {
    id: i64,
    filter: String,
    reason: Option<String>,
}

/// An exception whose filter names the person goes whole, since it would cover more without it.
async fn erase(db: &mut Db, person: &ErasedPerson) -> sqlx::Result<()> {
    let all: Vec<Texts> = db.all(sql!("SELECT id, filter, reason FROM exceptions")).await?;
    let naming = |text: fn(&Texts) -> &str| {
        let found = all.iter().filter(|texts| person.names.occur_in(text(texts)));
        Sql::in_ints(found.map(|texts| texts.id))
    };
    let by_filter = naming(|texts| &texts.filter);
    let by_reason = naming(|texts| texts.reason.as_deref().unwrap_or_default());

    db.run(sql!("DELETE FROM exceptions WHERE id ?", by_filter)).await?;
    db.run(sql!("UPDATE exceptions SET reason = NULL WHERE id ?", by_reason)).await.map(drop)
}

pub(super) struct NewException<'a> {
    pub problem: &'a ProblemItem,
    pub whole_rule: bool,
    pub filter: &'a Filter,
    pub reason: &'a str,
    pub owner_id: TokenId,
    pub expires_us: i64,
}

pub(super) async fn add(db: &mut Db, exception: &NewException<'_>) -> sqlx::Result<i64> {
    let problem = exception.problem;
    db.value(sql!(
        "INSERT INTO exceptions
           (rule, title, severity, fingerprint, filter, reason, owner_id, created_us, expires_us)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        &problem.rule,
        &problem.title,
        problem.severity.as_str(),
        (!exception.whole_rule).then_some(&problem.fingerprint),
        exception.filter.to_string(),
        exception.reason,
        exception.owner_id,
        clock::now_us(),
        exception.expires_us,
    ))
    .await
}

/// Tells whether it was in force.
pub(super) async fn end(db: &mut Db, id: i64) -> sqlx::Result<bool> {
    let now_us = clock::now_us();
    let update = "UPDATE exceptions SET expires_us = ? WHERE id = ? AND expires_us > ?";
    Ok(db.run(sql!(update, now_us, id, now_us)).await? == 1)
}

pub(super) async fn count_covered(db: &mut Db, id: i64, findings: usize) -> sqlx::Result<()> {
    if findings > 0 {
        let update = "UPDATE exceptions SET covered = covered + ? WHERE id = ?";
        db.run(sql!(update, findings as i64, id)).await?;
    }
    Ok(())
}
