//! Reads a roster out of a CSV as a person, a spreadsheet, a directory or an MDM saved it.
//!
//! One bad row refuses the whole file, since a person who went missing from the roster in silence
//! would look like one who needs no attention.

use std::cmp::Reverse;
use std::collections::HashMap;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::StringRecord;
use schemars::JsonSchema;
use serde::Serialize;

use super::Entry;
use super::columns::{Columns, Meaning};
use crate::base::{Error, text};
use crate::identity::people;

pub const MAX_FILE_BYTES: usize = 32 << 20;
const MAX_PEOPLE: usize = 200_000;
/// Of the accounts, and of the hosts, of one person.
const MAX_VALUES: usize = 1_000;
const MAX_CELL_BYTES: usize = 256;
/// The header is looked for among so many rows.
const MAX_ROWS_ABOVE: usize = 30;
const MAX_FAULTS_NAMED: usize = 20;
const DELIMITERS: [u8; 4] = *b",;\t|";
/// "Inactive" is not among them, since an MDM says that of a machine whose user is still there.
const HAS_LEFT: &[&str] =
    &["suspended", "archived", "deprovisioned", "deactivated", "disabled", "terminated"];
/// What people and spreadsheets write for a person who has no account.
const NO_ACCOUNT: &[&str] = &["n/a", "#n/a", "tbd", "none", "null", "unknown"];
const NO_HEADER: &str = "no column says who a person is; head one of them \"email\" or \"account\"";

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// The admin's word that `ana@example.com` has the account `ana`.
    pub accounts_from_email: bool,
}

#[derive(Default)]
pub struct RosterFile {
    pub entries: Vec<Entry>,
    /// The columns that were read, and as what.
    pub columns: Vec<String>,
    /// Rows about a person whom an earlier row has named.
    pub repeated_rows: usize,
    pub left_out: Vec<LeftOut>,
}

/// A row that is sound, and names nobody who ought to report.
#[derive(Clone, Serialize, JsonSchema)]
pub struct LeftOut {
    pub line: u64,
    pub reason: String,
}

enum Row {
    Person(Entry),
    LeftOut(String),
}

/// The entry that has a name, and the line that first gave it.
#[derive(Clone, Copy)]
struct Holder {
    index: usize,
    line: u64,
}

impl RosterFile {
    pub fn read(bytes: &[u8], options: Options) -> Result<Self, Error> {
        let text = decoded(bytes)?;
        let (delimiter, rows_above, columns) =
            layout(&text).ok_or_else(|| Error::refused(NO_HEADER))?;

        let mut file = Self { columns: columns.described(), ..Self::default() };
        let mut holders = HashMap::new();
        let above = rows(&text, delimiter).take(rows_above.saturating_sub(1));
        let first_header = line_of_first_header(&text).unwrap_or(u64::MAX);
        let lost = above.filter(|(line, cells)| {
            !is_label(cells) && (*line > first_header || lists_somebody(cells, &columns))
        });
        let mut faults = Vec::from_iter(lost.map(|(line, _)| {
            format!("line {line}: it lists somebody above the header, so put one header first")
        }));
        for (line, cells) in rows(&text, delimiter).skip(rows_above) {
            let is_header = cells.iter().map(str::trim).eq(&columns.header);
            // A staff number may be written as `#1001`.
            let is_text = |rest: &str| !rest.starts_with(char::is_numeric);
            let is_remark =
                cells[0].strip_prefix('#').is_some_and(is_text) && !cells.as_slice().contains('@');
            if is_header || is_remark {
                continue;
            }

            let taken = read_row(&cells, &columns, options).and_then(|row| match row {
                Row::Person(entry) => file.add(entry, line, &mut holders),
                Row::LeftOut(reason) => {
                    file.left_out.push(LeftOut { line, reason });
                    Ok(())
                }
            });
            faults.extend(taken.err().map(|fault| format!("line {line}: {fault}")));
            if file.entries.len() > MAX_PEOPLE {
                return Err(Error::Refused(format!("a roster has at most {MAX_PEOPLE} people")));
            }
        }

        if !faults.is_empty() {
            return Err(refusal(faults));
        }
        if file.entries.is_empty() {
            return Err(Error::refused("the file lists nobody, so nothing was changed"));
        }
        Ok(file)
    }

    /// An MDM has a row for each machine, so rows about one person add up.
    fn add(
        &mut self,
        entry: Entry,
        line: u64,
        holders: &mut HashMap<String, Holder>,
    ) -> Result<(), String> {
        let held = || entry.names().filter_map(|name| Some((name, *holders.get(name)?)));
        let index = held().next().map_or(self.entries.len(), |(_, holder)| holder.index);
        let is_another = |holder: Holder| {
            let emails = self.entries[holder.index].email.as_ref().zip(entry.email.as_ref());
            holder.index != index || emails.is_some_and(|(theirs, own)| theirs != own)
        };
        if let Some((name, holder)) = held().find(|(_, holder)| is_another(*holder)) {
            return Err(format!("{name:?} is somebody else's, on line {}", holder.line));
        }

        for name in entry.names() {
            holders.entry(name.to_owned()).or_insert(Holder { index, line });
        }
        match self.entries.get_mut(index) {
            Some(_) => self.repeated_rows += 1,
            None => self.entries.push(Entry::default()),
        }
        absorb(&mut self.entries[index], entry)
    }

    /// With only what was read, and such that it reads back the same.
    pub fn to_csv(&self) -> Result<Vec<u8>, Error> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let header = ["email", "account", "host", "name", "team"];
        writer.write_record(header).map_err(Error::internal)?;

        for entry in &self.entries {
            let email = entry.email.as_deref().unwrap_or_default();
            let accounts = entry.accounts.join(";");
            let row = [email, &accounts, &entry.hosts.join(";"), &entry.name, &entry.team];
            writer.write_record(row).map_err(Error::internal)?;
        }
        writer.into_inner().map_err(Error::internal)
    }
}

fn absorb(known: &mut Entry, row: Entry) -> Result<(), String> {
    known.email = known.email.take().or(row.email);
    for (cell, new) in [(&mut known.name, row.name), (&mut known.team, row.team)] {
        if cell.is_empty() {
            *cell = new;
        }
    }

    for (values, new) in [(&mut known.accounts, row.accounts), (&mut known.hosts, row.hosts)] {
        for value in new {
            if values.len() == MAX_VALUES {
                return Err(format!("a person has at most {MAX_VALUES} accounts or hosts"));
            }
            if !values.contains(&value) {
                values.push(value);
            }
        }
    }
    Ok(())
}

/// Every line of the result ends in a line feed alone.
fn decoded(bytes: &[u8]) -> Result<String, Error> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Error::Refused(format!("the file is over {} MiB", MAX_FILE_BYTES >> 20)));
    }

    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    let (text, ..) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    if text.contains('\0') {
        return Err(Error::refused("this is no text file; save or export it as CSV in UTF-8"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Those that are not blank, each with the line on which it starts.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = (u64, StringRecord)> {
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).delimiter(delimiter);

    // Text that is in memory, and may have rows of any length, cannot fail to be read.
    let records = reader.from_reader(text.as_bytes()).into_records().flatten();
    records.filter(|cells| !cleaned(cells.as_slice()).is_empty()).map(move |cells| {
        let (line, start) = cells.position().map_or((0, 0), |at| (at.line(), at.byte() as usize));
        let empty_lines = text.as_bytes()[start..].iter().take_while(|byte| **byte == b'\n');
        (line + empty_lines.count() as u64, cells)
    })
}

/// The delimiter, the number of rows before the first person, and the columns. The header is the
/// row with the most headings that are known, so a title above it does no harm.
fn layout(text: &str) -> Option<(u8, usize, Columns)> {
    let headers = DELIMITERS.into_iter().flat_map(|delimiter| {
        let top = rows(text, delimiter).take(MAX_ROWS_ABOVE).enumerate();
        top.filter_map(move |(above, (_, cells))| {
            Some((is_label(&cells), (delimiter, above + 1, Columns::of_header(&cells)?)))
        })
    });
    let header = headers.min_by_key(|(is_label, (_, above, columns))| {
        (Reverse(columns.count()), *is_label, *above)
    });

    header.map(|(_, layout)| layout).or_else(|| {
        DELIMITERS.into_iter().find_map(|delimiter| {
            let (_, first) = rows(text, delimiter).next()?;
            Some((delimiter, 0, Columns::of_first_row(&first)?))
        })
    })
}

/// Of two lists in one file, the second may have the fuller header, and another delimiter.
fn line_of_first_header(text: &str) -> Option<u64> {
    let top =
        DELIMITERS.into_iter().flat_map(|delimiter| rows(text, delimiter).take(MAX_ROWS_ABOVE));
    let headers = top.filter(|(_, cells)| !is_label(cells) && Columns::of_header(cells).is_some());
    headers.map(|(line, _)| line).min()
}

/// A title may give an address or an account too, after a label.
fn is_label(cells: &StringRecord) -> bool {
    let first = text::fold(cleaned(&cells[0]));
    first.starts_with('#') || first.ends_with(':') || first.ends_with(" by")
}

/// Whether a row above the header is a person's. A title has capitals or blanks.
fn lists_somebody(cells: &StringRecord, columns: &Columns) -> bool {
    let is_account = |cell: &str| {
        let in_account = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '.' | '_' | '-');
        cell.starts_with(char::is_alphabetic) && cell.chars().all(in_account)
    };
    let mut accounts = columns.places_of(Meaning::Account).filter_map(|place| cells.get(place));

    cells.iter().any(|cell| address(cleaned(cell)).is_ok())
        || Columns::of_header(cells).is_none() && accounts.any(|cell| is_account(cleaned(cell)))
}

/// In a column of emails a heading is refused anyway, but it would pass for an account.
fn is_another_header(cells: &StringRecord, columns: &Columns) -> bool {
    !columns.has(Meaning::Email)
        && Columns::of_header(cells).is_some_and(|other| other.count() >= cells.len().max(2))
}

fn read_row(cells: &StringRecord, columns: &Columns, options: Options) -> Result<Row, String> {
    // A quote that is never closed takes the rows after it into its cell.
    let holds_rows = |cell: &str| {
        let is_row = |line: &str| line.bytes().filter(|byte| DELIMITERS.contains(byte)).count();
        cell.lines().skip(1).any(|line| is_row(line) + 1 >= columns.width.max(2))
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
        return Ok(Row::LeftOut(format!("the account is {status}")));
    }
    if ["false", "no", "0"].contains(&text::fold(first(Meaning::Enabled)).as_str()) {
        return Ok(Row::LeftOut("the account is not enabled".to_owned()));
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
    keys.chain([entry.name.as_str(), entry.team.as_str()]).try_for_each(check)?;
    match entry.identifier() {
        "" if entry.name.is_empty() && !entry.hosts.is_empty() => {
            Ok(Row::LeftOut("the machine has no user".to_owned()))
        }
        "" => Err("it has neither an email nor an account".to_owned()),
        _ => Ok(Row::Person(entry)),
    }
}

fn cleaned(cell: &str) -> &str {
    cell.trim_matches(|letter: char| letter.is_whitespace() || "\u{feff}\u{200b}".contains(letter))
}

fn one_line(cell: &str) -> String {
    Vec::from_iter(cell.split_whitespace()).join(" ")
}

fn check(value: &str) -> Result<(), String> {
    if value.len() > MAX_CELL_BYTES {
        return Err(format!("{} is longer than {MAX_CELL_BYTES} bytes", quoted(value)));
    }
    match value.contains(char::is_control) {
        true => Err(format!("{} has a line break or control character in it", quoted(value))),
        false => Ok(()),
    }
}

/// Also as a mail program or a link has it.
fn address(cell: &str) -> Result<String, String> {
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

fn refusal(mut faults: Vec<String>) -> Error {
    let unnamed = faults.len().saturating_sub(MAX_FAULTS_NAMED);
    faults.truncate(MAX_FAULTS_NAMED);
    faults.extend((unnamed > 0).then(|| format!("and {unnamed} more")));

    Error::Refused(format!("nothing was changed, because of these rows:\n{}", faults.join("\n")))
}
