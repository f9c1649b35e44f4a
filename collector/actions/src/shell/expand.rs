//! What a word comes to once the shell has put in its variables and taken off its quotes.

use super::syntax::is_name;
use super::syntax::tree::{Part, Word};
use super::variables::{Value, Variables};
use super::{Gap, braces};
use crate::Budget;

/// What a word costs beyond its bytes.
pub(super) const WORD_UNITS: usize = 24;

pub(super) struct Expander<'a> {
    pub variables: &'a Variables,
    pub budget: &'a Budget,
}

/// The text of a part, and how the shell treats it.
enum Piece<'a> {
    Whole(&'a str),
    Splitting(&'a str),
    Computed(&'a str),
}

impl Expander<'_> {
    /// The word as one string, as in an assignment or a redirection.
    pub fn value(&self, word: &[Part]) -> Value {
        let mut value = Value { text: String::new(), is_computed: false };
        self.each_piece(word, &mut |piece| {
            value.is_computed |= matches!(piece, Piece::Computed(_));
            value.text += piece.text();
        });
        value
    }

    /// Adds the arguments that the word makes. Braces that make too many stay as written.
    pub fn add_fields(&self, word: &Word, fields: &mut Vec<String>) -> Result<(), Gap> {
        let start = fields.len();
        let mut field: Option<String> = None;
        self.each_piece(word, &mut |piece| {
            let Piece::Splitting(text) = piece else {
                return field.get_or_insert_default().push_str(piece.text());
            };
            for (place, text) in text.split([' ', '\t', '\n']).enumerate() {
                if place > 0 && self.budget.spend(WORD_UNITS) {
                    fields.extend(field.take());
                }
                if !text.is_empty() {
                    field.get_or_insert_default().push_str(text);
                }
            }
        });
        fields.extend(field);

        if let [only] = &fields[start..]
            && has_bare_braces(word)
        {
            let words = braces::expand(only, self.budget)?;
            fields.truncate(start);
            fields.extend(words.into_iter().take_while(|_| self.budget.spend(WORD_UNITS)));
        }
        Ok(())
    }

    fn each_piece(&self, word: &[Part], take: &mut dyn FnMut(Piece)) {
        for part in word {
            let piece = match part {
                Part::Bare(text) | Part::Template(text) => Piece::Whole(text),
                Part::Quoted(text) => Piece::Whole(text),
                Part::Variable { written, name, is_quoted, .. } => match self.variables.get(name) {
                    Some(value) if value.is_computed => Piece::Computed(&value.text),
                    // `"${name[@]}"` makes a word of each element, for all its quotes.
                    Some(value) if *is_quoted && !written.ends_with("[@]}") => {
                        Piece::Whole(&value.text)
                    }
                    Some(value) => Piece::Splitting(&value.text),
                    None if written.contains(' ') => Piece::Computed(written),
                    None => Piece::Whole(written),
                },
                Part::Substitution { written, .. }
                | Part::Backticks { written, .. }
                | Part::Opaque { written, .. } => Piece::Computed(written),
                Part::Array(elements) => {
                    for (place, element) in elements.iter().enumerate() {
                        take(Piece::Whole(if place == 0 { "" } else { " " }));
                        self.each_piece(element, take);
                    }
                    continue;
                }
            };
            if !self.budget.spend(WORD_UNITS + piece.text().len()) {
                return;
            }
            take(piece);
        }
    }
}

impl<'a> Piece<'a> {
    fn text(&self) -> &'a str {
        let (Self::Whole(text) | Self::Splitting(text) | Self::Computed(text)) = self;
        text
    }
}

fn has_bare_braces(word: &Word) -> bool {
    let is_bare =
        |mark| word.iter().any(|part| matches!(part, Part::Bare(text) if text.contains(mark)));
    is_bare('{') && is_bare(',') && is_bare('}')
}

/// Whether the word is `name=…`, `name+=…` or `name[…]=…`.
pub(super) fn is_assignment(word: &Word) -> bool {
    let Some(Part::Bare(first)) = word.first() else { return false };
    let (name, rest) = first.split_at(first.find(['=', '+', '[']).unwrap_or(0));
    let closes_subscript = |part: &Part| matches!(part, Part::Bare(text) if text.contains("]=") || text.contains("]+="));

    is_name(name)
        && (rest.starts_with('=')
            || rest.starts_with("+=")
            || rest.starts_with('[') && word.iter().any(closes_subscript))
}
