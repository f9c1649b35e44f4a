//! A person is an id with aliases: account names, addresses and whatever else names them.

use crate::store::Db;
use crate::{sql, text};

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
    db.run(sql!("INSERT INTO aliases (alias, person_id) VALUES (?, ?)", folded, id)).await?;
    Ok(id)
}
