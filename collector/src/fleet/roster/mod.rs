//! The people who ought to be reporting, as an admin has listed them.
//!
//! A roster is only compared with the fleet. It adds no person and no alias, so it never changes
//! who may read what.

mod columns;
mod file;
mod import;
mod layout;
mod row;
mod sheet;

pub use file::RosterFile;
pub use import::{Changes, Names, clear, import, preview};
pub use row::Options;
pub use sheet::MAX_FILE_BYTES;

use crate::base::text;
use crate::identity::people;
use crate::sql;
use crate::store::Db;

/// One person. Their email, accounts and hosts are folded.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub name: String,
    pub team: String,
    pub email: Option<String>,
    /// Never empty if there is no email.
    pub accounts: Vec<String>,
    pub hosts: Vec<String>,
}

pub struct Listed {
    pub id: i64,
    pub entry: Entry,
}

impl Entry {
    /// What makes it the same person in the next import.
    pub fn identifier(&self) -> &str {
        self.names().next().unwrap_or_default()
    }

    /// Each of these is the admin's word for who the person is.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.email.iter().chain(&self.accounts).map(String::as_str)
    }

    /// The parts before an `@`, which only resemble an account's name.
    pub fn mailboxes(&self) -> impl Iterator<Item = &str> {
        self.names().filter_map(|name| Some(name.split_once('@')?.0))
    }

    pub fn label(&self) -> String {
        match self.name.as_str() {
            "" => self.identifier().to_owned(),
            name => format!("{name} <{}>", self.identifier()),
        }
    }
}

pub async fn all(db: &mut Db) -> sqlx::Result<Vec<Listed>> {
    #[derive(sqlx::FromRow)]
    struct Stored {
        id: i64,
        name: String,
        team: String,
        email: Option<String>,
        accounts: String,
        hosts: String,
    }

    let query = sql!("SELECT id, name, team, email, accounts, hosts FROM roster ORDER BY id");
    let listed = |Stored { id, name, team, email, accounts, hosts }| {
        let (accounts, hosts) = (split(&accounts), split(&hosts));
        Listed { id, entry: Entry { name, team, email, accounts, hosts } }
    };
    Ok(db.all(query).await?.into_iter().map(listed).collect())
}

/// A column that holds several values, between line feeds.
pub(super) fn split(column: &str) -> Vec<String> {
    column.lines().map(str::to_owned).collect()
}

/// Makes a person of a name that only the roster has, so that they can be erased like any other.
pub async fn make_known(db: &mut Db, name: &str) -> sqlx::Result<()> {
    let name = text::fold(name.trim());
    if all(db).await?.iter().any(|listed| listed.entry.names().any(|known| known == name)) {
        people::find_or_add(db, &name).await?;
    }
    Ok(())
}
