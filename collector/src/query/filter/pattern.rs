//! Text with wildcards, and how each engine matches it in any letter case.
//!
//! The engines ignore the case of ASCII only. So a pattern is either folded and held against a
//! folded column, or spells out both cases of its other letters.

use super::parse::{QUOTES, split_field};
use crate::base::text;
use crate::sql;
use crate::store::Sql;

/// Literal pieces, with a wildcard between each two.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern(Vec<String>);

/// The value as it must be written after `field:`, or on its own, to stand for exactly itself.
pub fn quote(value: &str) -> String {
    let pattern = Pattern(vec![value.to_owned()]);
    if pattern.as_text() == pattern.as_value() { pattern.as_text() } else { in_quotes(value) }
}

fn in_quotes(piece: &str) -> String {
    format!("\"{}\"", piece.replace('"', "\"\""))
}

impl Pattern {
    pub fn new(pieces: Vec<String>) -> Self {
        Self(pieces)
    }

    /// The text, if there is no wildcard.
    pub fn exact(&self) -> Option<&str> {
        (self.0.len() == 1).then(|| self.start())
    }

    pub fn unquoted(&self) -> String {
        self.0.join("*")
    }

    pub fn pieces(&self) -> &[String] {
        &self.0
    }

    /// What comes before the first wildcard.
    pub fn start(&self) -> &str {
        &self.0[0]
    }

    pub fn between(&self, before: &str, after: &str) -> Self {
        let mut pieces = self.0.clone();
        pieces[0].insert_str(0, before);
        pieces[self.0.len() - 1].push_str(after);
        Self(pieces)
    }

    pub fn then_anything(mut self) -> Self {
        self.0.push(String::new());
        self
    }

    pub fn anywhere(&self) -> Self {
        Self([&[String::new()], self.0.as_slice(), &[String::new()]].concat())
    }

    /// As written after a field's colon.
    pub fn as_value(&self) -> String {
        self.write(|piece| piece.starts_with("//") || piece.starts_with(':'))
    }

    /// As written on its own.
    pub fn as_text(&self) -> String {
        self.write(|piece| {
            piece.starts_with(['-', '\u{feff}'])
                || split_field(piece).is_some()
                || ["or", "and", "not"].iter().any(|word| piece.eq_ignore_ascii_case(word))
        })
    }

    fn write(&self, misread: impl Fn(&str) -> bool) -> String {
        let special = |it: char| {
            it.is_whitespace() || "()*".contains(it) || QUOTES.iter().any(|(open, _)| it == *open)
        };
        let write = |piece: &String| {
            if piece.contains(special) || misread(piece) { in_quotes(piece) } else { piece.clone() }
        };
        self.0.iter().map(write).collect::<Vec<_>>().join("*")
    }

    /// `a,b*` as `a` and `b*`.
    pub fn between_commas(&self) -> Vec<Self> {
        let choice = |text: &str| Self(text.split('*').map(str::to_owned).collect());
        self.unquoted().split(',').map(choice).collect()
    }

    /// For the closed vocabularies, whose words have hyphens where people may type underscores.
    pub fn fits(&self, word: &str) -> bool {
        Self(self.0.iter().map(|piece| piece.replace('_', "-")).collect()).describes(word)
    }

    /// What [`Pattern::matches`] asks of a column, for a text at hand.
    pub fn describes(&self, text: &str) -> bool {
        let folded = text::fold(text);
        let mut pieces = self.0.iter().map(|piece| text::fold(piece));
        let rest = pieces.next().and_then(|first| folded.strip_prefix(&first));
        let Some(last) = pieces.next_back() else { return rest == Some("") };
        let rest = pieces.fold(rest, |rest, piece| Some(rest?.split_once(&piece)?.1));
        rest.is_some_and(|rest| rest.ends_with(&last))
    }

    /// For a column that is folded, or all ASCII.
    pub fn matches_folded(&self, column: Sql) -> Sql {
        let escape = |piece: &String| {
            text::fold(piece).replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_")
        };
        let pattern = self.0.iter().map(escape).collect::<Vec<_>>().join("%");
        let like = Sql::by_engine(sql!("LIKE ? ESCAPE '\\'", &pattern), sql!("ILIKE ?", &pattern));
        sql!("(? IS NOT NULL AND ? ?)", column.clone(), column, like)
    }

    /// For a column in its own letter case.
    pub fn matches(&self, column: &'static str) -> Sql {
        if self.0.iter().all(|piece| piece.is_ascii()) {
            return self.matches_folded(sql!(column));
        }
        let spell = |letter: fn(char) -> String, wildcard| {
            let pieces = self.0.iter().map(|piece| piece.chars().map(letter).collect::<String>());
            pieces.collect::<Vec<_>>().join(wildcard)
        };
        let test = Sql::by_engine(
            sql!("lower(?) GLOB ?", sql!(column), spell(for_glob, "*")),
            sql!("? ~* ?", sql!(column), format!("^{}$", spell(for_regex, ".*"))),
        );
        sql!("(? IS NOT NULL AND ?)", sql!(column), test)
    }

    /// For a column of paths between line feeds. Whole names must match: a file's, or those of the
    /// folders above it. A pattern that starts with a slash matches from the root.
    pub fn matches_path(&self, column: &'static str) -> Sql {
        let mut pieces: Vec<String> = self.0.iter().map(|it| it.replace('\\', "/")).collect();
        let relative = ["~/", "./"].iter().find_map(|lead| pieces[0].strip_prefix(lead));
        pieces[0] = relative.unwrap_or(&pieces[0]).to_owned();
        let names = pieces.iter().flat_map(|piece| piece.split('/')).map(str::to_owned);
        // Most rows fail this, and are never taken apart.
        let roughly = Self(names.collect()).anywhere().matches_folded(sql!(column));
        let slash = if pieces[pieces.len() - 1].ends_with('/') { "" } else { "/" };
        let path = Self(pieces).between("/", slash).anywhere();
        let slashed = sql!("replace(?, '\\', '/')", sql!(column));
        let paths = Sql::by_engine(
            sql!(
                r#"json_each('[' || replace(json_quote(?), '\n', '","') || ']')"#,
                slashed.clone()
            ),
            sql!("unnest(string_to_array(?, chr(10))) AS paths (value)", slashed),
        );
        let fits = path.matches_folded(sql!("('/' || value || '/')"));
        sql!("(? AND EXISTS (SELECT 1 FROM ? WHERE value <> '' AND ?))", roughly, paths, fits)
    }
}

fn cases(letter: char) -> Vec<char> {
    let single = |text: String| text.parse::<char>().ok();
    let upper = single(letter.to_uppercase().collect()).unwrap_or(letter);
    let lower = single(upper.to_lowercase().collect()).unwrap_or(letter);
    [letter, upper, lower].into_iter().chain((lower == 'σ').then_some('ς')).collect()
}

fn for_glob(letter: char) -> String {
    match letter {
        '*' | '?' | '[' => format!("[{letter}]"),
        _ if letter.is_ascii() => letter.to_ascii_lowercase().into(),
        _ => format!("[{}]", String::from_iter(cases(letter))),
    }
}

fn for_regex(letter: char) -> String {
    match letter {
        _ if letter.is_ascii_punctuation() => format!("\\{letter}"),
        _ if letter.is_ascii() => letter.into(),
        _ => format!("[{}]", String::from_iter(cases(letter))),
    }
}
