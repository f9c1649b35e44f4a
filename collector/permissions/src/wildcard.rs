//! Patterns with `*`, held against text of which parts may be unknown.

use crate::Verdict;

/// Stands in a text for a stretch that is not known. No shell can be handed this character.
pub(crate) const HOLE: char = '\0';

/// Literal pieces, with any text between each two.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Wildcard(Vec<String>);

impl Wildcard {
    pub fn new(pattern: &str) -> Self {
        Self(pattern.split('*').map(str::to_owned).collect())
    }

    pub fn literal(text: &str) -> Self {
        Self(vec![text.to_owned()])
    }

    pub fn exact(&self) -> Option<&str> {
        (self.0.len() == 1).then(|| self.0[0].as_str())
    }

    /// Yes if it matches whatever the holes held, and no if nothing that they could hold matches.
    pub fn judge(&self, text: &str) -> Verdict {
        if fits(self.0.iter().map(String::as_str), text) {
            return Verdict::Yes;
        }
        let (Some((start, _)), Some((_, end))) = (text.split_once(HOLE), text.rsplit_once(HOLE))
        else {
            return Verdict::No;
        };

        let (first, last) = (&self.0[0], &self.0[self.0.len() - 1]);
        Verdict::perhaps(match self.exact() {
            Some(whole) => fits(text.split(HOLE), whole),
            // Whatever lies between the two ends fits into a hole or under a star.
            None => {
                (start.starts_with(first) || first.starts_with(start))
                    && (end.ends_with(last) || last.ends_with(end))
            }
        })
    }
}

fn fits<'a>(mut pieces: impl DoubleEndedIterator<Item = &'a str>, text: &str) -> bool {
    let rest = pieces.next().and_then(|first| text.strip_prefix(first));
    let Some(last) = pieces.next_back() else { return rest == Some("") };
    let rest = pieces.fold(rest, |rest, piece| Some(rest?.split_once(piece)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}
