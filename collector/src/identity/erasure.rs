//! What an erasure reaches, and what it leaves to namesakes.

use super::owners::Machine;
use super::people;
use crate::base::ids::PersonId;
use crate::base::text;
use crate::store::{Db, Sql};
use crate::{log, sql};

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
    pub async fn of(db: &mut Db, person_id: PersonId) -> sqlx::Result<Self> {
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

fn only_claimed(person_id: PersonId) -> Sql {
    sql!(
        "device_id IS NULL AND person_id IN (SELECT id FROM people WHERE stand_in
           AND folded IN (SELECT alias FROM aliases WHERE person_id = ?))",
        person_id
    )
}

/// Gives the person the sessions that came with no shim under their names, and counts them.
pub async fn adopt_sessions(db: &mut Db, person_id: PersonId) -> sqlx::Result<usize> {
    Ok(log::tables::give_sessions(db, person_id, only_claimed(person_id)).await?.len())
}
