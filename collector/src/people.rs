//! A person is an id with aliases: account names, addresses and whatever else names them.

use serde_json::json;

use crate::log::Audit;
use crate::server::WebError;
use crate::store::{Db, Store};
use crate::{alerts, auth, sql, text};

/// Accounts that say nothing about who is using them.
const SHARED_ACCOUNTS: &[&str] = &[
    "admin",
    "administrator",
    "app",
    "circleci",
    "codespace",
    "debian",
    "dev",
    "developer",
    "ec2-user",
    "gitlab-runner",
    "jenkins",
    "node",
    "root",
    "runner",
    "ubuntu",
    "unknown",
    "user",
    "vagrant",
    "vscode",
];

/// What stands for the person behind an account: `ana`, but `root@build-7`.
pub fn alias_of_account(account: &str, host: &str) -> String {
    if SHARED_ACCOUNTS.contains(&text::fold(account).as_str()) {
        format!("{account}@{host}")
    } else {
        account.to_owned()
    }
}

/// The person with this alias, in any letter case.
pub async fn find(db: &mut Db, alias: &str) -> sqlx::Result<Option<i64>> {
    let query = sql!("SELECT person_id FROM aliases WHERE alias = ?", text::fold(alias));
    Ok(db.optional(query).await?.map(|(id,)| id))
}

/// The caller holds the chain's lock, which keeps two collectors from adding one person twice.
pub async fn find_or_add(db: &mut Db, alias: &str) -> sqlx::Result<i64> {
    if let Some(id) = find(db, alias).await? {
        return Ok(id);
    }
    let folded = text::fold(alias);
    let id: i64 = db
        .value(sql!("INSERT INTO people (name, folded) VALUES (?, ?) RETURNING id", alias, &folded))
        .await?;
    insert_alias(db, id, alias).await?;
    Ok(id)
}

async fn insert_alias(db: &mut Db, person_id: i64, alias: &str) -> sqlx::Result<()> {
    let insert = "INSERT INTO aliases (alias, person_id) VALUES (?, ?)";
    db.run(sql!(insert, text::fold(alias), person_id)).await.map(drop)
}

pub async fn aliases(db: &mut Db, person_id: i64) -> sqlx::Result<Vec<String>> {
    let query = sql!("SELECT alias FROM aliases WHERE person_id = ? ORDER BY alias", person_id);
    Ok(db.all(query).await?.into_iter().map(|(alias,)| alias).collect())
}

/// Gives the person with the alias `into` all aliases, devices, sessions and accounts of the one
/// with the alias `from`. An alias that nobody has yet is only added.
pub async fn merge(store: &Store, from: &str, into: &str, actor: &str) -> Result<(), WebError> {
    let (from, into) = (text::name(from.trim()), text::name(into.trim()));
    if from.is_empty() {
        return Err(WebError::bad_request("the alias to merge is empty"));
    }
    let mut db = auth::change(store).await?;
    let into_id = find(&mut db, &into).await?;
    let into_id =
        into_id.ok_or_else(|| WebError::bad_request(format!("nobody is called {into}")))?;
    join(&mut db, &from, (into_id, &into), actor).await?;
    Ok(db.commit().await?)
}

/// As [`merge`], under the chain's lock. Its entry is what explains to `verify` why a device
/// belongs to somebody of another name.
pub async fn join(
    db: &mut Db,
    from: &str,
    (into_id, into): (i64, &str),
    actor: &str,
) -> sqlx::Result<()> {
    let from_id = find(db, from).await?;
    match from_id {
        Some(id) if id == into_id => return Ok(()),
        Some(id) => {
            for table in ["aliases", "devices", "sessions", "tokens"] {
                let text = "UPDATE ? SET person_id = ? WHERE person_id = ?";
                db.run(sql!(text, sql!(table), into_id, id)).await?;
            }
            alerts::merge_people(db, id, into_id).await?;
            db.run(sql!("DELETE FROM people WHERE id = ?", id)).await?;
        }
        None => insert_alias(db, into_id, from).await?,
    }
    let details = json!({"from": from, "into": into, "from_id": from_id, "into_id": into_id});
    Audit { action: "people.merged", actor, details }.append(db).await
}
