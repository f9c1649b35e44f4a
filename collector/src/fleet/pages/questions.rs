//! What the pages say before a machine is revoked or changes hands, or two people become one.

use crate::base::ids::{DeviceId, PersonId};
use crate::base::{Error, text};
use crate::identity::owners::Machine;
use crate::identity::tokens::{Token, Validity};
use crate::identity::{Role, people};
use crate::sql;
use crate::store::Db;
use crate::web::{Question, show};

#[derive(sqlx::FromRow)]
struct Belongings {
    name: String,
    machines: i64,
    sessions: i64,
    tokens: i64,
}

pub(super) async fn revoke(db: &mut Db, id: DeviceId, host: &str) -> sqlx::Result<Question> {
    let question = Question::new(format!("Revoke {host} (device {id})?"), "Revoke the device")
        .effect("Its token stops at once, so what its agents do from now on does not arrive.")
        .lives_on(format!("What it has sent: {}.", sessions_of(db, id).await?));

    let enrols =
        |token: &Token| token.role == Role::Enroll.as_str() && token.validity() == Validity::Valid;
    let tokens = Token::all(db).await?.into_iter().filter(enrols);
    let names = Vec::from_iter(tokens.map(|token| format!("{} (token {})", token.name, token.id)));
    if names.is_empty() {
        return Ok(question.effect("No enroll token is valid, so it cannot enrol again."));
    }
    Ok(question.lives_on(format!(
        "The enroll tokens, with any of which it can enrol again: {}.",
        names.join(", ")
    )))
}

pub(super) async fn assign(db: &mut Db, id: DeviceId, alias: &str) -> Result<Question, Error> {
    let (machine, alias) = (Machine::with_id(db, id).await?, text::name(alias.trim()));
    if alias.is_empty() {
        return Err(Error::refused("the person's name is empty"));
    }

    let mut question =
        Question::new(format!("Give {} to {alias}?", machine.host), "Give it to them");
    let owner_id = people::find(db, &alias).await?;
    let name = match owner_id {
        Some(person_id) => people::name(db, person_id).await?,
        None => {
            question = question.effect(format!("Nobody is called {alias}, so this adds a person."));
            alias
        }
    };

    let sessions = sessions_of(db, id).await?;
    question = question.effect(format!("{name} reads its {sessions}, and all that follow."));
    Ok(match machine.owner_id().filter(|former_id| Some(*former_id) != owner_id) {
        Some(former_id) => {
            question.effect(format!("{} no longer does.", people::name(db, former_id).await?))
        }
        None => question,
    })
}

pub(super) async fn disown(db: &mut Db, id: DeviceId) -> Result<Question, Error> {
    let machine = Machine::with_id(db, id).await?;
    let (owner, sessions) =
        (people::name(db, machine.person_id).await?, sessions_of(db, id).await?);

    Ok(Question::new(format!("Take {} from {owner}?", machine.host), "Make it nobody’s")
        .effect(format!("{owner} no longer reads its {sessions}, nor gets its personal alerts."))
        .lives_on("The machine goes on sending, and auditors read all of it."))
}

/// `from` is missing for an alias that nobody has yet.
pub(super) async fn merge(
    db: &mut Db,
    (from_id, alias): (Option<PersonId>, &str),
    into_id: PersonId,
) -> sqlx::Result<Question> {
    let into = Belongings::of(db, into_id).await?;
    let Some(from_id) = from_id else {
        return Ok(Question::new(
            format!("Give {} the alias {alias}?", into.name),
            "Add the alias",
        )
        .effect("Nothing moves now.")
        .effect(format!("Whoever later proves to be {alias} is taken for {}.", into.name)));
    };

    let (from, aliases) = (Belongings::of(db, from_id).await?, people::aliases(db, from_id).await?);
    Ok(Question::new(format!("Merge {} into {}?", from.name, into.name), "Merge them")
        .effect(format!("From {} to {} move {}.", from.name, into.name, from.in_words()))
        .effect(format!("So do the aliases {}, and the alert addresses.", aliases.join(", ")))
        .effect(format!("{} has {} already.", into.name, into.in_words()))
        .effect("Whoever signs in as either reads the sessions of both.")
        .lives_on("The merge is listed on the page of owners, where it can be undone."))
}

pub(super) fn unmerge(name: &str, into: &str) -> Question {
    Question::new(format!("Take {name} out of {into}?"), "Undo the merge")
        .effect(format!(
            "{name} gets back the aliases, machines, sessions and accounts that came with them."
        ))
        .effect("Neither reads the other’s sessions any more.")
        .lives_on(format!("Mutes stay with {into}."))
}

async fn sessions_of(db: &mut Db, id: DeviceId) -> sqlx::Result<String> {
    let query = "SELECT COUNT(*) FROM sessions WHERE device_id = ? AND external_id <> ''";
    Ok(show::counted(db.value::<i64>(sql!(query, id)).await?, "session"))
}

impl Belongings {
    async fn of(db: &mut Db, person_id: PersonId) -> sqlx::Result<Self> {
        db.one(sql!(
            "SELECT name, (SELECT COUNT(*) FROM devices WHERE person_id = p.id) AS machines,
               (SELECT COUNT(*) FROM sessions WHERE person_id = p.id AND external_id <> '')
                 AS sessions,
               (SELECT COUNT(*) FROM tokens WHERE person_id = p.id AND revoked_us IS NULL) AS tokens
             FROM people p WHERE p.id = ?",
            person_id
        ))
        .await
    }

    fn in_words(&self) -> String {
        format!(
            "{}, {} and {}",
            show::counted(self.machines, "machine"),
            show::counted(self.sessions, "session"),
            match self.tokens {
                1 => "1 account or token".to_owned(),
                tokens => format!("{} accounts or tokens", show::count(tokens)),
            },
        )
    }
}
