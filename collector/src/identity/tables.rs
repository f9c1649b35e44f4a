//! The tables of people, devices and tokens. `merges.rs` moves their rows between people.

use super::owners::Machine;
use super::{ERASED_ACCOUNT, people, tokens};
use crate::base::text;
use crate::sql;
use crate::store::{Change, Db, ErasedPerson, Sql, Tables};

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &["aliases", "devices", "merges", "people", "tokens"],
    impersonal: &["claim_codes"],
    apply: |db, change| Box::pin(apply(db, change)),
};

async fn apply(db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::Erase(person) => {
            forget_tokens(db, person).await?;
            forget_names(db, person).await?;
        }
        Change::Expire(_)
        | Change::DropSessions(_)
        | Change::Bridge { .. }
        | Change::Merge { .. }
        | Change::Unmerge { .. }
        | Change::Rebuild(_) => {}
    }
    Ok(())
}

/// The rows stay, because the chain covers their ids.
async fn forget_tokens(db: &mut Db, person: &ErasedPerson) -> sqlx::Result<()> {
    tokens::end(db, sql!("person_id = ?", person.id)).await?;
    let disown = "UPDATE tokens SET name = ?, person_id = NULL WHERE person_id = ?";
    db.run(sql!(disown, ERASED_ACCOUNT, person.id)).await?;

    // Somebody else's token may be called after them.
    let mut names: Vec<String> = db.column(sql!("SELECT DISTINCT name FROM tokens")).await?;
    names.retain(|name| person.names.occur_in(name));
    let blank = "UPDATE tokens SET name = ? WHERE name ?";
    db.run(sql!(blank, ERASED_ACCOUNT, Sql::in_texts(names))).await.map(drop)
}

/// Removes the person's names and hosts. A name stays only where a namesake goes by it.
async fn forget_names(db: &mut Db, person: &ErasedPerson) -> sqlx::Result<()> {
    let person_id = person.id;
    let machines = Machine::select(db, sql!("person_id = ?", person_id)).await?;
    let mut suggested: Vec<_> = machines.into_iter().map(|machine| machine.filed_as).collect();
    suggested.retain(|alias| !person.held_aliases.contains(alias));

    let aliases = Sql::in_texts(people::aliases(db, person_id).await?);
    let nobody = format!("{ERASED_ACCOUNT}-{person_id}");
    for statement in [
        sql!("DELETE FROM aliases WHERE person_id = ?", person_id),
        sql!("DELETE FROM claim_codes WHERE person_id = ?", person_id),
        sql!("DELETE FROM merges WHERE alias ?", aliases.clone()),
        sql!("UPDATE people SET name = ?, folded = ? WHERE id = ?", &nobody, &nobody, person_id),
        sql!(
            "UPDATE devices SET account = ?, host = '', filed_as = '' WHERE person_id = ?",
            ERASED_ACCOUNT,
            person_id,
        ),
        // Their machines may have had other names than their own, before they were given to them.
        sql!(
            "DELETE FROM people WHERE stand_in AND id NOT IN (SELECT person_id FROM devices)
               AND NOT EXISTS (SELECT 1 FROM sessions WHERE person_id = people.id)"
        ),
    ] {
        db.run(statement).await?;
    }

    for machine in Machine::select(db, sql!("filed_as ?", aliases.clone())).await? {
        let filed_as = text::fold(&machine.suggestion());
        db.run(sql!("UPDATE devices SET filed_as = ? WHERE id = ?", filed_as, machine.id)).await?;
    }
    let namesakes = sql!("SELECT name FROM people WHERE stand_in AND folded ?", aliases);
    for (name,) in db.all::<(String,)>(namesakes).await? {
        people::find_or_add(db, &name).await?;
    }
    forget_unused(db, suggested).await
}

/// Removes the people who were added only for these names, and have nothing.
async fn forget_unused(db: &mut Db, aliases: Vec<String>) -> sqlx::Result<()> {
    let unused = sql!(
        "SELECT id FROM people p WHERE NOT stand_in AND folded ?
           AND (SELECT COUNT(*) FROM aliases WHERE person_id = p.id) = 1
           AND NOT EXISTS (SELECT 1 FROM people WHERE stand_in AND folded = p.folded)
           AND NOT EXISTS (SELECT 1 FROM devices WHERE person_id = p.id OR filed_as = p.folded)
           AND NOT EXISTS (SELECT 1 FROM sessions WHERE person_id = p.id)
           AND NOT EXISTS (SELECT 1 FROM tokens WHERE person_id = p.id)",
        Sql::in_texts(aliases),
    );
    for (id,) in db.all::<(i64,)>(unused).await? {
        db.run(sql!("DELETE FROM aliases WHERE person_id = ?", id)).await?;
        db.run(sql!("DELETE FROM people WHERE id = ?", id)).await?;
    }
    Ok(())
}
