//! Brace expansion: `a{b,c}` is `ab` and `ac`. A range such as `{1..9}` stays as it is.

use super::Gap;
use crate::Budget;

/// What one word may become.
const MAX_WORDS: usize = 1024;

pub(super) fn expand(word: &str, budget: &Budget) -> Result<Vec<String>, Gap> {
    let mut done = Vec::new();
    let mut waiting = vec![word.to_owned()];
    while let Some(word) = waiting.pop() {
        let Some(marks) = first_choice(&word) else {
            done.push(word);
            continue;
        };
        if done.len() + waiting.len() + marks.len() - 1 > MAX_WORDS {
            return Err(Gap::TooLong);
        }

        let (before, after) = (&word[..marks[0]], &word[marks[marks.len() - 1] + 1..]);
        for pair in marks.windows(2).rev() {
            let pieces = [before, &word[pair[0] + 1..pair[1]], after];
            if !budget.spend(pieces.iter().map(|piece| piece.len()).sum()) {
                return Err(Gap::OutOfBudget);
            }
            waiting.push(pieces.concat());
        }
    }
    Ok(done)
}

/// The places of the braces and commas of the leftmost pair of braces that has a comma of its own.
fn first_choice(word: &str) -> Option<Vec<usize>> {
    let mut marks = Vec::new();
    // For each brace that is open, its place among the marks.
    let mut open = Vec::new();
    let mut first: Option<Vec<usize>> = None;
    for (place, byte) in word.bytes().enumerate() {
        match byte {
            b'{' => {
                open.push(marks.len());
                marks.push(place);
            }
            b',' if !open.is_empty() => marks.push(place),
            b'}' => {
                let Some(opener) = open.pop() else { continue };
                let mut own = marks.split_off(opener);
                own.push(place);
                if own.len() > 2 && first.as_ref().is_none_or(|first| own[0] < first[0]) {
                    first = Some(own);
                }
            }
            _ => {}
        }
    }
    first
}
