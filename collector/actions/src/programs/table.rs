//! Loads the tables, whose form `tables/README.md` describes.
//!
//! They are part of the binary, so a mistake in one panics, and any test finds it.

use std::collections::HashMap;

use super::{Flag, Role};

pub(super) type Table = HashMap<&'static str, Grammar>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Grammar {
    /// The first of its names, which for a cmdlet is the real one.
    pub name: &'static str,
    pub style: Style,
    pub(super) usual_host: Option<&'static str>,
    pub(super) operands: Vec<Role>,
    /// The place of the operand that may repeat.
    pub(super) repeated: Option<usize>,
    pub(super) options: Vec<OptionRule>,
    pub(super) flags: Vec<Flag>,
    pub(super) subcommands: Table,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Style {
    /// `-abc` is three options.
    #[default]
    Letters,
    /// The same, and the first word needs no dash, as in `tar czf`.
    Bundled,
    /// `-abc` is one option.
    Words,
    /// `if=file`.
    Keys,
    /// `/a` or `-a`, in any case.
    Slashes,
    /// `-Name`, in any case and cut short at will.
    Cmdlet,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct OptionRule {
    pub name: &'static str,
    pub role: Role,
    /// The operand that it stands in for.
    pub fills: Option<Role>,
}

pub(super) fn load(files: &[&'static str]) -> Table {
    let mut table = Table::new();
    for entry in files.iter().flat_map(|file| entries(file)) {
        let (names, clauses) = entry.split_once(':').expect("an entry has a colon");
        let grammar = grammar(clauses, &table);
        insert(&mut table, &Vec::from_iter(names.split_whitespace()), &grammar);
    }
    table
}

/// An entry goes on over the indented lines after it.
fn entries(file: &'static str) -> Vec<&'static str> {
    let breaks = file.match_indices('\n').map(|(place, _)| place + 1);
    let mut starts = vec![0];
    starts.extend(breaks.filter(|place| !file[*place..].starts_with(' ')));
    starts.push(file.len());

    let entries = starts.windows(2).map(|ends| file[ends[0]..ends[1]].trim());
    entries.filter(|entry| !entry.is_empty() && !entry.starts_with('#')).collect()
}

fn insert(table: &mut Table, path: &[&'static str], grammar: &Grammar) {
    let [names, below @ ..] = path else { return };
    let first = names.split('|').next().unwrap_or_default();
    for name in names.split('|') {
        let entry = table.entry(name).or_default();
        if below.is_empty() {
            let subcommands = std::mem::take(&mut entry.subcommands);
            *entry = Grammar { name: first, subcommands, ..grammar.clone() };
        } else {
            insert(&mut entry.subcommands, below, grammar);
        }
    }
}

fn grammar(text: &'static str, earlier: &Table) -> Grammar {
    let mut grammar = Grammar::default();
    let mut clauses = text.split(';').map(str::split_whitespace);

    for (place, word) in clauses.next().into_iter().flatten().enumerate() {
        if word.ends_with("...") {
            grammar.repeated = Some(place);
        }
        grammar.operands.push(role(word.trim_end_matches("...")));
    }

    for mut words in clauses {
        match words.next().expect("a clause has words") {
            "is" => words.for_each(|word| grammar.add_trait(word)),
            "at" => grammar.usual_host = words.next(),
            "like" => {
                let model = &earlier[words.next().expect("`like` names a program")];
                let model = words.fold(model, |model, name| &model.subcommands[name]);
                grammar.style = model.style;
                grammar.options.extend(&model.options);
            }
            head => {
                let (name, fills) = match head.split_once('/') {
                    Some((name, operand)) => (name, Some(role(operand))),
                    None => (head, None),
                };
                let role = role(name);
                grammar.options.extend(words.map(|name| OptionRule { name, role, fills }));
            }
        }
    }
    grammar
}

fn role(name: &str) -> Role {
    Role::named(name).unwrap_or_else(|| panic!("a table has the unknown role `{name}`"))
}

impl Grammar {
    pub fn has(&self, flag: Flag) -> bool {
        self.flags.contains(&flag)
    }

    fn add_trait(&mut self, word: &str) {
        match word {
            "bundled" => self.style = Style::Bundled,
            "words" => self.style = Style::Words,
            "keys" => self.style = Style::Keys,
            "slashes" => self.style = Style::Slashes,
            "cmdlet" => self.style = Style::Cmdlet,
            _ => match role(word) {
                Role::Flag(flag) => self.flags.push(flag),
                _ => panic!("`{word}` is no flag"),
            },
        }
    }
}
