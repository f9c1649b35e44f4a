//! What an erasure reaches, what it leaves to namesakes, and how a person is forgotten.

use super::owners::Machine;
use super::{ERASED_ACCOUNT, people};
use crate::base::text;
use crate::sql;
use crate::store::{Db, Sql};

pub struct Reach {
    pub machines: Vec<Machine>,
    /// They go by one of the person's names, and are not known to be theirs.
    pub namesakes: Vec<Machine>,
    /// Likewise, of the sessions that came with no shim.
    pub namesake_sessions: i64,
    /// Whether any machine, session, token or account is theirs.
    pub has_anything: bool,
}

impl Reach {
    pub async fn of(db: &mut Db, person_id: i64) -> sqlx::Result<Self> {
        let aliases = people::aliases(db, person_id).await?;
        let mut namesakes = Machine::select(db, sql!("person_id <> ?", person_id)).await?;
        namesakes.retain(|machine| {
            let names = [&machine.account, &machine.suggestion(), &machine.filed_as];
            !machine.is_erased() && names.iter().any(|name| aliases.contains(&text::fold(name)))
        });

        let has_anything = sql!(
            "SELECT EXISTS (SELECT 1 FROM devices WHERE person_id = ?)
                 OR EXISTS (SELECT 1 FROM sessions WHERE person_id = ?)
                 OR EXISTS (SELECT 1 FROM tokens WHERE person_id = ?)",
            person_id,
            person_id,
            person_id,
        );
        let sessions = sql!("SELECT COUNT(*) FROM sessions WHERE ?", only_claimed(person_id));
        Ok(Self {
            machines: Machine::select(db, sql!("person_id = ?", person_id)).await?,
            namesakes,
            namesake_sessions: db.value(sessions).await?,
            has_anything: db.value(has_anything).await?,
        })
    }
}

fn only_claimed(person_id: i64) -> Sql {
    sql!(
        "device_id IS NULL AND person_id IN (SELECT id FROM people WHERE stand_in
           AND folded IN (SELECT alias FROM aliases WHERE person_id = ?))",
        person_id
    )
}

/// Gives the person the sessions that came with no shim under their names, and counts them.
pub async fn adopt_sessions(db: &mut Db, person_id: i64) -> sqlx::Result<u64> {
    db.run(sql!("UPDATE sessions SET person_id = ? WHERE ?", person_id, only_claimed(person_id)))
        .await
}

/// Removes the person's names and hosts. A name stays only where a namesake goes by it.
pub async fn forget(
    db: &mut Db,
    person_id: i64,
    is_held: impl Fn(&str) -> bool,
) -> sqlx::Result<()> {
    let machines = Machine::select(db, sql!("person_id = ?", person_id)).await?;
    let mut suggested: Vec<_> = machines.into_iter().map(|machine| machine.filed_as).collect();
    suggested.retain(|alias| !is_held(alias));

    let aliases = Sql::in_texts(people::aliases(db, person_id).await?);
    let nobody = format!("{ERASED_ACCOUNT}-{person_id}");
    for statement in [
        sql!("DELETE FROM aliases WHERE person_id = ?", person_id),
        sql!("DELETE FROM claim_codes WHERE person_id = ?", person_id),
        sql!("DELETE FROM merges WHERE alias ?", aliases.clone()),
        sql!("UPDATE people SET name = ?, folded = ? WHERE id = ?", &nobody, &nobody, person_id),
        sql!("UPDATE sessions SET host = NULL WHERE person_id = ?", person_id),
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
