//! `hooktrail token`.

use crate::base::clock;
use crate::base::ids::TokenId;
use crate::base::values::Span;
use crate::cli::ACTOR;
use crate::identity::tokens::{self, Token, TokenRequest, Validity};
use crate::identity::{Role, people};
use crate::store::Store;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a new token
    Create {
        #[arg(long, ignore_case = true, value_parser = super::one_of(TokenRequest::ROLES))]
        role: Role,
        /// What the token is for [default: its person, or its role and number]
        #[arg(long)]
        name: Option<String>,
        /// Whose sessions a member token reads, or whose work an enroll or ingest token brings
        #[arg(long, value_name = "ALIAS")]
        person: Option<String>,
        /// For a fleet whose account names you manage: each name stands for its person
        #[arg(long, conflicts_with = "person")]
        managed: bool,
        /// How long it works, such as 12h or 90d [default: until it is revoked]
        #[arg(long, value_name = "TIME")]
        expires_in: Option<Span>,
    },
    /// List the valid tokens
    List {
        /// The expired and revoked ones too
        #[arg(long)]
        all: bool,
    },
    /// Make a token stop working, at once
    Revoke {
        /// Its id in `token list`
        id: TokenId,
    },
}

pub(super) async fn run(command: Command, store: &Store) -> anyhow::Result<()> {
    match command {
        Command::Create { role, name, person, managed, expires_in } => {
            let request = TokenRequest {
                role,
                name: name.as_deref(),
                person: person.as_deref(),
                managed,
                expires_in,
            };
            let new_person = people::unknown(&mut store.read().await?, request.person).await?;
            println!("{}", request.issue(store, ACTOR).await?);
            super::tell_of_new_person(new_person);
        }
        Command::List { all } => {
            let tokens = Token::all(&mut store.read().await?).await?;
            let wanted = tokens.into_iter().filter(|it| all || it.validity() == Validity::Valid);
            let rows = wanted.map(|token| {
                let (state, never) = (token.validity().to_string(), || "never".to_owned());
                let created = clock::rfc3339(token.created_us);
                let expires = token.expires_us.map_or_else(never, clock::rfc3339);
                let nobody = if token.managed { "(managed)" } else { "-" };
                let person = token.person.unwrap_or_else(|| nobody.to_owned());
                [token.id.to_string(), token.role, state, created, expires, person, token.name]
            });
            super::print_table(
                ["ID", "ROLE", "STATE", "CREATED", "EXPIRES", "PERSON", "NAME"],
                rows,
            )?;
        }
        Command::Revoke { id } => {
            println!("Revoked token {id}, {}.", tokens::revoke(store, id, ACTOR).await?);
        }
    }
    Ok(())
}
