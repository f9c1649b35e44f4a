//! A pasted command, whose options look like negations.
//!
//! After another word, `-rf` is too short to be meant as one, and is plain text. A longer `-word`
//! still leaves out what has the word, except where that has it as an option. So `find . -name x`
//! finds that command, and `deploy -staging` finds no `deploy staging`.

use super::syntax::{Node, Term};
use super::value::Value;
use super::{Filter, Pattern};

const MAX_OPTION_LETTERS: usize = 2;
/// As short as an option, and yet worth leaving out.
const SHORT_WORDS: &[&str] = &[
    "cd", "ci", "cp", "db", "gh", "go", "js", "ls", "md", "mv", "ps", "py", "rm", "rs", "sh", "ts",
];

/// What a node means, given how it was typed and what stands before it.
pub(super) fn read(node: Node, typed: &str, previous: Option<&Node>) -> Node {
    let follows_a_word = previous.is_some_and(|previous| match previous {
        Node::Not(inner) => matches!(&**inner, Node::Term(term) if term.may_be_option),
        other => word(other).is_some(),
    });
    let Node::Not(inner) = &node else { return node };
    let Node::Term(term @ Term { field: None, .. }) = &**inner else { return node };
    let Some(letters) = typed.strip_prefix('-').filter(|_| follows_a_word) else { return node };
    if letters != term.written.unquoted() {
        return node;
    }

    let is_short = letters.len() <= MAX_OPTION_LETTERS
        && letters.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && !SHORT_WORDS.contains(&letters);
    if is_short {
        let span = term.span.start - 1..term.span.end;
        return Node::Term(Term::new(None, term.written.between("-", ""), Value::Text, span));
    }
    Node::Not(Box::new(Node::Term(Term { may_be_option: true, ..term.clone() })))
}

impl Filter {
    /// Several words may also be the one text that they were pasted as.
    pub(super) fn or_as_one_phrase(&self) -> Self {
        let mut filter = self.clone();
        if let Some(phrase) = self.phrase() {
            let (words, others) =
                filter.clauses.into_iter().partition(|clause| word(clause).is_some());
            filter.clauses = others;
            filter.clauses.push(Node::Any(vec![Node::All(words), Node::Term(phrase)]));
        }
        filter
    }

    fn phrase(&self) -> Option<Term> {
        let words: Vec<&Term> = self.clauses.iter().filter_map(word).collect();
        let [first, .., last] = words.as_slice() else { return None };
        if self.source[..first.span.start].ends_with('-') {
            return None;
        }

        let span = first.span.start..last.span.end;
        let written = Pattern::new(vec![self.source[span.clone()].to_owned()]);
        Some(Term::new(None, written, Value::Text, span))
    }
}

/// Free text, whether it is negated or not.
fn word(clause: &Node) -> Option<&Term> {
    match clause {
        Node::Term(term) => term.field.is_none().then_some(term),
        Node::Not(inner) => word(inner),
        Node::All(_) | Node::Any(_) => None,
    }
}
