//! Reads a roster out of a CSV as a person, a spreadsheet, a directory or an MDM saved it.
//!
//! One bad row refuses the whole file, since a person who went missing from the roster in silence
//! would look like one who needs no attention.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::layout::Layout;
use super::row::{Options, Row};
use super::{Entry, sheet};
use crate::base::Error;

const MAX_PEOPLE: usize = 200_000;
/// Of the accounts, and of the hosts, of one person.
const MAX_VALUES: usize = 1_000;
const MAX_FAULTS_NAMED: usize = 20;
const MAX_LEFT_OUT_NAMED: usize = 100;
const NO_HEADER: &str = "no column says who a person is; head one of them \"email\" or \"account\"";

#[derive(Default)]
pub struct RosterFile {
    pub entries: Vec<Entry>,
    /// The columns that were read, and as what.
    pub columns: Vec<String>,
    /// Rows about a person whom an earlier row has named.
    pub repeated_rows: usize,
    pub left_out_rows: usize,
    /// The first of those.
    pub left_out: Vec<LeftOut>,
}

/// A row that is sound, and names nobody who ought to report.
#[derive(Clone, Serialize, JsonSchema)]
pub struct LeftOut {
    pub line: u64,
    pub reason: String,
}

/// The entry that has a name, and the line that first gave it.
#[derive(Clone, Copy)]
struct Holder {
    index: usize,
    line: u64,
}

/// A file may have millions, so only the first are kept.
#[derive(Default)]
struct Faults {
    named: Vec<String>,
    unnamed: usize,
}

impl RosterFile {
    pub fn read(bytes: &[u8], options: Options) -> Result<Self, Error> {
        let text = sheet::decoded(bytes)?;
        let layout = Layout::of(&text).ok_or_else(|| Error::refused(NO_HEADER))?;

        let mut faults = Faults::default();
        for line in layout.lines_lost_above(&text) {
            faults.add(line, "it lists somebody above the header, so put one header first");
        }

        let mut file = Self { columns: layout.columns.described(), ..Self::default() };
        let mut holders = HashMap::new();
        for (line, cells) in sheet::rows(&text, layout.delimiter).skip(layout.rows_above) {
            if layout.is_header_or_remark(&cells) {
                continue;
            }

            let taken = Row::read(&cells, &layout.columns, options).and_then(|row| match row {
                Row::Person(entry) => file.add(entry, line, &mut holders),
                Row::LeftOut(reason) => {
                    file.leave_out(LeftOut { line, reason });
                    Ok(())
                }
            });
            if let Err(fault) = taken {
                faults.add(line, &fault);
            }
            if file.entries.len() > MAX_PEOPLE {
                return Err(Error::Refused(format!("a roster has at most {MAX_PEOPLE} people")));
            }
        }

        faults.refuse_any()?;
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

    fn leave_out(&mut self, row: LeftOut) {
        self.left_out_rows += 1;
        if self.left_out.len() < MAX_LEFT_OUT_NAMED {
            self.left_out.push(row);
        }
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

impl Faults {
    fn add(&mut self, line: u64, fault: &str) {
        if self.named.len() < MAX_FAULTS_NAMED {
            self.named.push(format!("line {line}: {fault}"));
        } else {
            self.unnamed += 1;
        }
    }

    fn refuse_any(self) -> Result<(), Error> {
        let Self { mut named, unnamed } = self;
        if named.is_empty() {
            return Ok(());
        }

        named.extend((unnamed > 0).then(|| format!("and {unnamed} more")));
        let rows = named.join("\n");
        Err(Error::Refused(format!("nothing was changed, because of these rows:\n{rows}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_beyond_those_that_are_named_are_counted() {
        let read = |row: &str| {
            let text = format!("email,status\nana@example.com,active\n{}", row.repeat(150));
            RosterFile::read(text.as_bytes(), Options::default())
        };

        let Ok(file) = read("bo@example.com,suspended\n") else { panic!("it was refused") };
        assert_eq!((file.left_out_rows, file.left_out.len()), (150, MAX_LEFT_OUT_NAMED));

        let Err(Error::Refused(refusal)) = read("bo,active\n") else {
            panic!("it was not refused")
        };
        assert!(
            refusal.ends_with("line 22: \"bo\" is no email address\nand 130 more"),
            "{refusal}"
        );
    }
}
