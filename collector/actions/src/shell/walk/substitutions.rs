//! The commands that run inside words. Each function returns the places of those that it listed.

use std::ops::Range;

use super::{Context, Walk};
use crate::shell::syntax;
use crate::shell::syntax::tree::{Part, Word};

impl Walk<'_> {
    pub(super) fn substitutions_in_all(&mut self, words: &[Word], at: &Context) -> Range<usize> {
        words.iter().fold(0..0, |places, word| span(places, self.substitutions(word, at)))
    }

    pub(super) fn substitutions(&mut self, word: &Word, context: &Context) -> Range<usize> {
        let mut places = 0..0;
        for part in word {
            if !self.budget.spend(1) {
                break;
            }
            let more = match part {
                Part::Bare(_) | Part::Quoted(_) => continue,
                Part::Variable { inside, .. } | Part::Opaque { inside, .. } => {
                    self.substitutions(inside, &context.deeper())
                }
                Part::Array(elements) => self.substitutions_in_all(elements, &context.deeper()),
                Part::Template(text) => self.template(text, context).1,
                Part::Substitution { written, commands } => {
                    self.substitution(written, context, |walk, inside| walk.list(commands, inside))
                }
                Part::Backticks { written, script } => {
                    self.substitution(written, context, |walk, inside| walk.script(script, inside))
                }
            };
            places = span(places, more);
        }
        places
    }

    fn substitution(
        &mut self,
        written: &str,
        context: &Context,
        list: impl FnOnce(&mut Self, &Context),
    ) -> Range<usize> {
        if !self.budget.spend(written.len()) {
            return 0..0;
        }

        // In `eval "$(x)"` the inner script seems to hold `$(x)`, but that has run and runs only once.
        let earlier = self.substituted.get(written);
        if let Some(places) = earlier.filter(|places| context.handed_down.contains(&places.start)) {
            return places.clone();
        }

        let start = self.next_place();
        self.in_subshell(|walk| list(walk, &context.deeper()));

        let places = start..self.next_place();
        self.substituted.insert(written.to_owned(), places.clone());
        places
    }

    /// Expands text as a here-document is expanded.
    pub(super) fn template(&mut self, text: &str, context: &Context) -> (String, Range<usize>) {
        let context = context.deeper();
        if !self.may_enter(&context) || !self.budget.spend(text.len()) {
            return (String::new(), 0..0);
        }

        let parsed = syntax::template(text, context.depth, self.budget);
        self.script.gaps.extend(parsed.gaps);

        let context = Context { here_documents: &parsed.here_documents, ..context };
        let places = self.substitutions(&parsed.root, &context);
        (self.expander().value(&parsed.root).text, places)
    }
}

/// The shortest range that holds both.
pub(super) fn span(first: Range<usize>, second: Range<usize>) -> Range<usize> {
    match (first.is_empty(), second.is_empty()) {
        (_, true) => first,
        (true, false) => second,
        (false, false) => first.start.min(second.start)..first.end.max(second.end),
    }
}
