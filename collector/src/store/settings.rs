//! Small values that all collectors on one database share.

use super::{Db, Sql, Tables};
use crate::base::random;
use crate::sql;

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &[],
    impersonal: &["settings"],
    apply: |_, _| Box::pin(async { Ok(()) }),
};

/// Stores `value` unless the setting exists, and tells whether it did.
pub async fn set_once(db: &mut Db, name: &str, value: &str) -> sqlx::Result<bool> {
    let insert = sql!(
        "INSERT INTO settings (name, value) VALUES (?, ?) ON CONFLICT DO NOTHING",
        name,
        value
    );
    Ok(db.run(insert).await? == 1)
}

/// Tells whether it was there.
pub async fn remove(db: &mut Db, name: &str) -> sqlx::Result<bool> {
    Ok(db.run(sql!("DELETE FROM settings WHERE name = ?", name)).await? == 1)
}

/// Of the settings whose names start with `prefix`.
pub async fn keep_only(db: &mut Db, prefix: &str, kept: &[String]) -> sqlx::Result<()> {
    let delete = "DELETE FROM settings WHERE name LIKE ? AND NOT (name ?)";
    db.run(sql!(delete, format!("{prefix}%"), Sql::in_texts(kept))).await.map(drop)
}

pub async fn set(db: &mut Db, name: &str, value: &str) -> sqlx::Result<()> {
    let upsert = sql!(
        "INSERT INTO settings (name, value) VALUES (?, ?)
         ON CONFLICT (name) DO UPDATE SET value = excluded.value",
        name,
        value
    );
    db.run(upsert).await.map(drop)
}

pub async fn get(db: &mut Db, name: &str) -> sqlx::Result<Option<String>> {
    let row = db.optional(sql!("SELECT value FROM settings WHERE name = ?", name)).await?;
    Ok(row.map(|(value,)| value))
}

/// A random key that all collectors share. The first to ask makes it.
pub async fn shared_key(db: &mut Db, name: &str) -> sqlx::Result<String> {
    set_once(db, name, &hex::encode(random::bytes::<32>())).await?;
    get(db, name).await?.ok_or(sqlx::Error::RowNotFound)
}
