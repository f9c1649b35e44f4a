//! `hooktrail user`.

use anyhow::Context;

use crate::access::accounts::{Account, NewLocalAccount};
use crate::access::passwords;
use crate::base::text::strip_bom;
use crate::base::{clock, text};
use crate::cli::ACTOR;
use crate::identity::{Role, people};
use crate::store::Store;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a local account, and print its password
    Add {
        name: String,
        #[arg(long, ignore_case = true, value_parser = super::one_of(Role::PEOPLE))]
        role: Role,
        /// Whose sessions are the account's own [default: its name]
        #[arg(long, value_name = "ALIAS")]
        person: Option<String>,
        #[command(flatten)]
        password: Password,
    },
    /// List the accounts, local and from single sign-on
    List,
    /// Give a local account a new password, print it, and sign the account out everywhere
    ResetPassword {
        name: String,
        #[command(flatten)]
        password: Password,
    },
    /// Change a local account's role, at once
    SetRole {
        name: String,
        #[arg(ignore_case = true, value_parser = super::one_of(Role::PEOPLE))]
        role: Role,
    },
    /// Remove an account and sign it out everywhere
    Remove { name: String },
}

#[derive(clap::Args)]
pub struct Password {
    /// Read the password from the first line of stdin, and print nothing
    #[arg(long)]
    password_stdin: bool,
}

impl Password {
    fn get(&self) -> anyhow::Result<String> {
        if !self.password_stdin {
            return Ok(passwords::generate());
        }
        let line = std::io::stdin().lines().next().context("stdin holds no password")??;
        Ok(strip_bom(&line).to_owned())
    }

    fn tell(&self, password: &str) {
        if !self.password_stdin {
            println!("{password}");
        }
    }
}

pub(super) async fn run(command: Command, store: &Store) -> anyhow::Result<()> {
    match command {
        Command::Add { name, role, person, password: source } => {
            let (password, person) = (source.get()?, person.as_deref());
            let account = NewLocalAccount { name: &name, role, person, password: password.clone() };
            let new_person =
                people::unknown(&mut store.read().await?, person.or(Some(&name))).await?;
            account.create(store, ACTOR).await?;
            source.tell(&password);
            super::tell_of_new_person(new_person);
        }
        Command::List => {
            let rows = Account::all(&mut store.read().await?).await?.into_iter().map(|account| {
                let from = if account.is_local() { "local".to_owned() } else { account.issuer };
                let last = account.signed_in_us.map_or_else(|| "never".to_owned(), clock::rfc3339);
                let person = account.person.unwrap_or_default();
                [account.name, account.role.to_string(), person, last, from]
            });
            super::print_table(["NAME", "ROLE", "PERSON", "SIGNED IN", "FROM"], rows)?;
        }
        Command::ResetPassword { name, password: source } => {
            let (account, password) = (find(store, &name).await?, source.get()?);
            account.set_password(store, password.clone(), ACTOR).await?;
            source.tell(&password);
        }
        Command::SetRole { name, role } => {
            find(store, &name).await?.set_role(store, role, ACTOR).await?;
            println!("{name} now has the role {role}.");
        }
        Command::Remove { name } => {
            find(store, &name).await?.remove(store, ACTOR).await?;
            println!("Removed {name}.");
        }
    }
    Ok(())
}

/// A local account comes before a provider's of the same name.
async fn find(store: &Store, name: &str) -> anyhow::Result<Account> {
    let (all, wanted) = (Account::all(&mut store.read().await?).await?, text::fold(name.trim()));
    let found = all.into_iter().find(|account| text::fold(&account.name) == wanted);
    found.with_context(|| format!("there is no account {name}; see `hooktrail user list`"))
}
