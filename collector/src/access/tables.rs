//! The tables of accounts and sign-ins. They hang on tokens, so they follow a merge by themselves.

use crate::sql;
use crate::store::{Change, Db, Tables};

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &["accounts", "sign_on_subjects"],
    impersonal: &["sign_in_failures", "sign_ins"],
    apply: |db, change| Box::pin(apply(db, change)),
};

async fn apply(db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::Erase(person) => {
            let theirs = sql!("token_id IN (SELECT id FROM tokens WHERE person_id = ?)", person.id);
            db.run(sql!("DELETE FROM sign_ins WHERE ?", theirs.clone())).await?;
            db.run(sql!("DELETE FROM sign_on_subjects WHERE ?", theirs.clone())).await?;
            db.run(sql!("DELETE FROM accounts WHERE ?", theirs)).await?;
        }
        Change::Expire(_)
        | Change::DropSessions(_)
        | Change::Bridge { .. }
        | Change::Merge { .. }
        | Change::Unmerge { .. }
        | Change::Rebuild => {}
    }
    Ok(())
}
