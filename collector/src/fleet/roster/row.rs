//! What one row of a roster says of a person, or what is wrong with it.

use csv::StringRecord;

use super::Entry;
use super::columns::{Columns, Meaning};
use super::sheet::{DELIMITERS, cleaned};
use crate::base::text;
use crate::identity::people;

const MAX_CELL_BYTES: usize = 256;
/// "Inactive" is not among them, since an MDM says that of a machine whose user is still there.
const HAS_LEFT: &[&str] =
    &["suspended", "archived", "deprovisioned", "deactivated", "disabled", "terminated"];
/// What people and spreadsheets write for a person who has no account.
const NO_ACCOUNT: &[&str] = &["n/a", "#n/a", "tbd", "none", "null", "unknown"];

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// The admin's word that `ana@example.com` has the account `ana`.
    pub accounts_from_email: bool,
}

pub enum Row {
    Person(Entry),
    LeftOut(String),
}

impl Row {
    pub fn read(cells: &StringRecord, columns: &Columns, options: Options) -> Result<Self, String> {
        check_shape(cells, columns)?;

        let values = |meaning| {
            let found = columns.places_of(meaning).filter_map(|place| cells.get(place));
            found.map(cleaned).filter(|value| !value.is_empty())
        };
        let first = |meaning| values(meaning).next().unwrap_or_default();
        let listed = |meaning| {
            let parts = values(meaning).flat_map(|cell| cell.split(';')).map(cleaned);
            parts.filter(|part| !part.is_empty())
        };

        let status = text::fold(first(Meaning::Status));
        if HAS_LEFT.contains(&status.as_str()) {
            return Ok(Self::LeftOut(format!("the account is {status}")));
        }
        if ["false", "no", "0"].contains(&text::fold(first(Meaning::Enabled)).as_str()) {
            return Ok(Self::LeftOut("the account is not enabled".to_owned()));
        }

        let email = values(Meaning::Email).next().map(address).transpose()?;
        let mut accounts: Vec<String> = listed(Meaning::Account).map(account).collect();
        accounts.retain(|name| {
            name.contains(char::is_alphanumeric) && !NO_ACCOUNT.contains(&name.as_str())
        });
        if options.accounts_from_email {
            let names = email.iter().chain(&accounts);
            let mailboxes = names.filter_map(|name| Some(name.split_once('@')?.0.to_owned()));
            accounts.extend(Vec::from_iter(mailboxes));
        }
        accounts.retain(|name| !name.is_empty() && Some(name) != email.as_ref());
        if email.is_some() {
            accounts.retain(|name| !people::is_shared(name));
        }

        let name = match first(Meaning::Name) {
            "" => format!("{} {}", first(Meaning::FirstName), first(Meaning::LastName)),
            whole => whole.to_owned(),
        };
        let entry = Entry {
            name: one_line(&name),
            team: one_line(first(Meaning::Team)),
            email,
            accounts,
            hosts: listed(Meaning::Host).map(text::fold).collect(),
        };

        let keys = entry.names().chain(entry.hosts.iter().map(String::as_str));
        keys.chain([entry.name.as_str(), entry.team.as_str()]).try_for_each(check_value)?;
        match entry.identifier() {
            "" if entry.name.is_empty() && !entry.hosts.is_empty() => {
                Ok(Self::LeftOut("the machine has no user".to_owned()))
            }
            "" => Err("it has neither an email nor an account".to_owned()),
            _ => Ok(Self::Person(entry)),
        }
    }
}

fn check_shape(cells: &StringRecord, columns: &Columns) -> Result<(), String> {
    // A quote that is never closed takes the rows after it into its cell.
    let holds_rows = |cell: &str| {
        let delimiters_in =
            |line: &str| line.bytes().filter(|byte| DELIMITERS.contains(byte)).count();
        cell.lines().skip(1).any(|line| delimiters_in(line) + 1 >= columns.width.max(2))
    };
    if cells.iter().any(holds_rows) {
        return Err("a quote is not closed, and runs on into the next rows".to_owned());
    }
    if is_another_header(cells, columns) {
        return Err("it is another header, so give all rows the same columns".to_owned());
    }
    if cells.iter().skip(columns.width).any(|cell| !cleaned(cell).is_empty()) {
        return Err(format!("it has {} cells, and the first row {}", cells.len(), columns.width));
    }
    Ok(())
}

/// In a column of emails a heading is refused anyway, but it would pass for an account.
fn is_another_header(cells: &StringRecord, columns: &Columns) -> bool {
    !columns.has(Meaning::Email)
        && Columns::of_header(cells).is_some_and(|other| other.count() >= cells.len().max(2))
}

fn one_line(cell: &str) -> String {
    Vec::from_iter(cell.split_whitespace()).join(" ")
}

fn check_value(value: &str) -> Result<(), String> {
    if value.len() > MAX_CELL_BYTES {
        return Err(format!("{} is longer than {MAX_CELL_BYTES} bytes", quoted(value)));
    }
    match value.contains(char::is_control) {
        true => Err(format!("{} has a line break or control character in it", quoted(value))),
        false => Ok(()),
    }
}

/// Also as a mail program or a link has it.
pub fn address(cell: &str) -> Result<String, String> {
    let bracketed = cell.strip_suffix('>').and_then(|rest| rest.split_once('<'));
    let folded = text::fold(bracketed.map_or(cell, |(_, inside)| inside).trim_matches('"'));
    let address = folded.strip_prefix("mailto:").unwrap_or(&folded);

    let is_part = |part: &str| {
        let is_foreign = |letter: char| letter.is_whitespace() || "@,;<>\"".contains(letter);
        !part.is_empty() && !part.contains(is_foreign)
    };
    match address.split_once('@') {
        Some((mailbox, domain)) if is_part(mailbox) && is_part(domain) => Ok(address.to_owned()),
        _ => Err(format!("{} is no email address", quoted(cell))),
    }
}

/// A machine gives its account without the Windows domain.
fn account(cell: &str) -> String {
    text::fold(cell.trim_matches('"').rsplit('\\').next().unwrap_or_default())
}

fn quoted(value: &str) -> String {
    format!("{:?}", String::from_iter(value.chars().take(60)))
}
