//! The log's tables, and every way in which something leaves them.

use std::collections::BTreeSet;

use super::Sender;
use crate::base::ids::{PersonId, SessionId};
use crate::sql;
use crate::store::{Change, Db, Expired, Sql, Tables};

/// A sender repeats only its latest batches, however long it was away.
const RETIRED_KEYS_PER_SENDER: i64 = 2_000;

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &["contents", "sessions"],
    impersonal: &["batches", "chain_head", "cursors", "records", "retired_batches"],
    apply: |db, change| Box::pin(apply(db, change)),
};

async fn apply(db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::DropSessions(ids) => {
            db.run(sql!("DELETE FROM sessions WHERE id ?", Sql::in_ints(ids.to_vec()))).await?;
        }
        Change::Erase(person) => {
            db.run(sql!("UPDATE sessions SET host = NULL WHERE person_id = ?", person.id)).await?;

            // Rules and holds go by the project, so it stays unless it names them, as a home does.
            let all = "SELECT DISTINCT project FROM sessions WHERE person_id = ? AND project <> ''";
            let mut projects: Vec<String> = db.column(sql!(all, person.id)).await?;
            projects.retain(|project| person.names.occur_in(project));
            let blank = "UPDATE sessions SET project = NULL, project_folded = NULL
                         WHERE person_id = ? AND project ?";
            db.run(sql!(blank, person.id, Sql::in_texts(projects))).await?;
        }
        Change::Expire(_)
        | Change::Bridge { .. }
        | Change::Merge { .. }
        | Change::Unmerge { .. }
        | Change::Rebuild(_) => {}
    }
    Ok(())
}

/// Gives the sessions that meet a condition to a person, and tells which they are.
pub async fn give_sessions(
    db: &mut Db,
    person_id: PersonId,
    which: Sql,
) -> sqlx::Result<Vec<SessionId>> {
    db.column(sql!("UPDATE sessions SET person_id = ? WHERE ? RETURNING id", person_id, which))
        .await
}

/// Deletes the content of `contents`, and those of them that are in `records` altogether. Another
/// run may have been first, so it tells what was really there.
pub async fn remove(db: &mut Db, contents: &[i64], records: &[i64]) -> sqlx::Result<Expired> {
    let (contents, records) = (Sql::in_ints(contents.to_vec()), Sql::in_ints(records.to_vec()));
    let subjects = "SELECT DISTINCT session_id, subject FROM records
                    WHERE id ? AND subject IS NOT NULL AND session_id IS NOT NULL";
    let subjects = db.all(sql!(subjects, contents.clone())).await?;
    let batches =
        "SELECT DISTINCT (SELECT MAX(first_record) FROM batches WHERE first_record <= r.id)
                   FROM records r WHERE r.id ?";
    let batches: Vec<i64> = db.column(sql!(batches, records.clone())).await?;

    let delete = sql!("DELETE FROM contents WHERE record_id ? RETURNING record_id", contents);
    let mut contents: BTreeSet<i64> = db.column(delete).await?.into_iter().collect();
    let delete = sql!("DELETE FROM records WHERE id ? RETURNING id, session_id", records);
    let (records, sessions): (Vec<i64>, Vec<Option<SessionId>>) =
        db.all::<(i64, Option<SessionId>)>(delete).await?.into_iter().unzip();
    contents.extend(&records);

    let emptied = "UPDATE batches SET leaves = NULL WHERE first_record ? AND NOT EXISTS
        (SELECT 1 FROM records WHERE id >= first_record AND id < first_record + record_count)";
    db.run(sql!(emptied, Sql::in_ints(batches))).await?;

    let sessions = sessions.into_iter().flatten().collect();
    Ok(Expired { contents: contents.into_iter().collect(), records, subjects, sessions })
}

/// Deletes the batches in a range with what is left in them, and tells how many they were.
pub async fn remove_batches(db: &mut Db, first_record: i64, last_record: i64) -> sqlx::Result<u64> {
    let within = sql!("BETWEEN ? AND ?", first_record, last_record);
    retire_keys(db, within.clone()).await?;
    db.run(sql!("DELETE FROM contents WHERE record_id ?", within.clone())).await?;
    db.run(sql!("DELETE FROM records WHERE id ?", within.clone())).await?;
    db.run(sql!("DELETE FROM batches WHERE first_record ?", within)).await
}

/// Of the batches whose first records are `within` a run. The collector never repeats its own.
async fn retire_keys(db: &mut Db, within: Sql) -> sqlx::Result<()> {
    let retire = sql!(
        "INSERT INTO retired_batches (token_id, batch_key, first_record)
         SELECT token_id, batch_key, first_record FROM batches
         WHERE first_record ? AND ? ON CONFLICT DO NOTHING RETURNING token_id",
        within,
        Sender::is_not_the_collector(),
    );
    let senders: BTreeSet<(i64,)> = db.all(retire).await?.into_iter().collect();

    for (token_id,) in senders {
        db.run(sql!(
            "DELETE FROM retired_batches WHERE token_id = ? AND first_record <=
               (SELECT first_record FROM retired_batches WHERE token_id = ?
                ORDER BY first_record DESC LIMIT 1 OFFSET ?)",
            token_id,
            token_id,
            RETIRED_KEYS_PER_SENDER,
        ))
        .await?;
    }
    Ok(())
}
