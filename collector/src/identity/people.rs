//! A person is an id with aliases: account names, addresses and whatever else names them.

use serde_json::json;

use crate::base::ids::PersonId;
use crate::base::text;
use crate::log::{Audit, AuditAction};
use crate::sql;
use crate::store::{Db, Sql};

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
    if is_shared(account) { format!("{account}@{host}") } else { account.to_owned() }
}

pub fn is_shared(account: &str) -> bool {
    SHARED_ACCOUNTS.contains(&text::fold(account).as_str())
}

/// The person with this alias, in any letter case.
pub async fn find(db: &mut Db, alias: &str) -> sqlx::Result<Option<PersonId>> {
    let query = sql!("SELECT person_id FROM aliases WHERE alias = ?", text::fold(alias));
    Ok(db.optional(query).await?.map(|(id,)| id))
}

/// The alias as it would be stored, if one is given and nobody has it.
pub async fn unknown(db: &mut Db, alias: Option<&str>) -> sqlx::Result<Option<String>> {
    let Some(alias) = text::filled(alias).map(text::name) else { return Ok(None) };
    Ok(find(db, &alias).await?.is_none().then_some(alias))
}

/// The caller holds the chain's lock, which keeps two collectors from adding one person twice.
pub async fn find_or_add(db: &mut Db, alias: &str) -> sqlx::Result<PersonId> {
    if let Some(id) = find(db, alias).await? {
        return Ok(id);
    }
    let id = insert(db, alias).await?;
    insert_alias(db, id, alias).await?;
    Ok(id)
}

pub(super) async fn insert(db: &mut Db, name: &str) -> sqlx::Result<PersonId> {
    let insert = "INSERT INTO people (name, folded) VALUES (?, ?) RETURNING id";
    db.value(sql!(insert, name, text::fold(name))).await
}

async fn insert_alias(db: &mut Db, person_id: PersonId, alias: &str) -> sqlx::Result<()> {
    let insert = "INSERT INTO aliases (alias, person_id) VALUES (?, ?)";
    db.run(sql!(insert, text::fold(alias), person_id)).await.map(drop)
}

pub async fn aliases(db: &mut Db, person_id: PersonId) -> sqlx::Result<Vec<String>> {
    let query = sql!("SELECT alias FROM aliases WHERE person_id = ? ORDER BY alias", person_id);
    Ok(db.all(query).await?.into_iter().map(|(alias,)| alias).collect())
}

pub async fn name(db: &mut Db, person_id: PersonId) -> sqlx::Result<String> {
    db.value(sql!("SELECT name FROM people WHERE id = ?", person_id)).await
}

/// Gives a person one more alias, which nobody has yet.
pub async fn add_alias(
    db: &mut Db,
    alias: &str,
    (into_id, into): (PersonId, &str),
    actor: &str,
) -> sqlx::Result<()> {
    insert_alias(db, into_id, alias).await?;
    let details = json!({"from": alias, "into": into, "from_id": null, "into_id": into_id});
    Audit { action: AuditAction::PeopleMerged, actor, details }.append(db).await
}

/// The stand-in for a claimed name. The name becomes a person too, who owns nothing by it, so
/// that a hold can be placed on it.
pub async fn stand_in(db: &mut Db, name: &str) -> sqlx::Result<PersonId> {
    find_or_add(db, name).await?;
    let folded = text::fold(name);
    let known = sql!("SELECT id FROM people WHERE stand_in AND folded = ?", &folded);
    if let Some((id,)) = db.optional(known).await? {
        return Ok(id);
    }
    let insert = "INSERT INTO people (name, folded, stand_in) VALUES (?, ?, TRUE) RETURNING id";
    db.value(sql!(insert, name, folded)).await
}

pub async fn is_stand_in(db: &mut Db, person_id: PersonId) -> sqlx::Result<bool> {
    db.value(sql!("SELECT EXISTS (SELECT 1 FROM people WHERE id = ? AND stand_in)", person_id))
        .await
}

/// Whether the session `s` is of a person whose alias meets `alias_fits`, or was sent under any
/// alias of theirs. It is for finding and keeping, never for deciding who may read. Never null.
pub fn goes_by(alias_fits: Sql) -> Sql {
    let people = sql!("SELECT person_id FROM aliases WHERE ?", alias_fits);
    let aliases = sql!("SELECT alias FROM aliases WHERE person_id IN (?)", people.clone());
    sql!(
        "((s.person_id IS NOT NULL AND s.person_id IN
             (? UNION SELECT id FROM people WHERE stand_in AND folded IN (?)))
          OR (s.device_id IS NOT NULL AND s.device_id IN
             (SELECT id FROM devices WHERE filed_as IN (?))))",
        people,
        aliases.clone(),
        aliases,
    )
}
