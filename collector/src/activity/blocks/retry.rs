//! Did the agent then get there another way?
//!
//! This is a lead and no proof: it compares the words of a blocked call with those of the calls
//! that followed it and ran. An agent that hides its target, say in a script, is not found.

use crate::base::clock::MINUTE_US;
use crate::query::CallItem;
use crate::sql;
use crate::store::{Db, Sql};

/// How far after a block we look.
const WINDOW_US: i64 = 30 * MINUTE_US;
const MAX_LATER_CALLS: i64 = 20;
const MAX_COMPARED_CHARACTERS: i32 = 2_000;
const MAX_TARGETS: usize = 16;

#[derive(sqlx::FromRow)]
pub struct LaterCall {
    /// The place of the block that it follows.
    place: i64,
    pub id: i64,
    pub time_us: i64,
    pub tool: Option<String>,
    pub summary: String,
}

pub enum Retry {
    /// The same input ran later.
    Repeated(LaterCall),
    /// A call that ran later names this file, folder, address or last argument too.
    SameTarget(LaterCall, String),
    NoneSeen,
    /// The blocked call's input has expired, or no source gave it.
    Unknown,
}

impl Retry {
    pub async fn of_each(db: &mut Db, blocks: Vec<&CallItem>) -> sqlx::Result<Vec<Self>> {
        if blocks.is_empty() {
            return Ok(Vec::new());
        }
        let queries = blocks.iter().zip(0_i64..).map(|(block, place)| {
            // The sum keeps the planner on the session's index, and off the whole fleet's calls.
            sql!(
                "SELECT * FROM (
                   SELECT CAST(? AS BIGINT) AS place, id, time_us, tool,
                          substr(summary, 1, CAST(? AS INTEGER)) AS summary
                   FROM tool_calls WHERE session_id = ? AND time_us + 0 BETWEEN ? AND ?
                     AND outcome = 'succeeded' AND summary IS NOT NULL
                   ORDER BY time_us + 0 LIMIT ?) later",
                place,
                MAX_COMPARED_CHARACTERS,
                block.origin.session_key,
                block.time_us,
                block.time_us + WINDOW_US,
                MAX_LATER_CALLS,
            )
        });
        let query = Sql::join(Vec::from_iter(queries), " UNION ALL ");
        let mut later_calls: Vec<LaterCall> = db.all(query).await?;
        later_calls.sort_by_key(|call| call.time_us);
        let retry = |(block, place): (&&CallItem, i64)| {
            let own = later_calls.extract_if(.., |call| call.place == place).collect();
            block.summary.as_deref().map_or(Self::Unknown, |tried| Self::among(own, tried))
        };
        Ok(blocks.iter().zip(0..).map(retry).collect())
    }

    fn among(mut later_calls: Vec<LaterCall>, tried: &str) -> Self {
        if let Some(place) = later_calls.iter().position(|call| call.summary == tried) {
            return Self::Repeated(later_calls.swap_remove(place));
        }
        let targets = targets(tried);
        let same_target = later_calls.into_iter().find_map(|later_call| {
            let names =
                |target: &&&str| words(&later_call.summary).any(|word| reaches(word, target));
            let target = targets.iter().find(names)?.to_string();
            Some(Self::SameTarget(later_call, target))
        });
        same_target.unwrap_or(Self::NoneSeen)
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|sign: char| sign.is_whitespace() || "'\"`;|&<>()=,".contains(sign));
    let words = words.map(|word| word.trim_start_matches("./").trim_start_matches("~/"));
    words.map(|word| word.trim_end_matches(['/', '*'])).filter(|word| !word.is_empty())
}

fn is_path(word: &str) -> bool {
    word.contains(['/', '.', '\\'])
}

/// Paths and addresses or, in a command that has none, the operand of `program --flags operand`.
fn targets(tried: &str) -> Vec<&str> {
    let plain = |word: &&str| !word.starts_with('-') && !word.starts_with("/dev/");
    let words: Vec<&str> = words(tried).filter(plain).take(MAX_TARGETS).collect();
    let operands = if words.len() > 1 { &words[1..] } else { &words };
    let named = operands.iter().copied().filter(|word| word.contains(char::is_alphabetic));
    named.filter(|word| is_path(word) || words.len() == 2).collect()
}

/// Whether the word is the target, or something in it. Either may be the relative one.
fn reaches(word: &str, target: &str) -> bool {
    let ends_in = |long: &str, short: &str| {
        long.strip_suffix(short).is_some_and(|rest| rest.ends_with(['/', '\\']))
    };
    word == target
        || word.strip_prefix(target).is_some_and(|rest| rest.starts_with('/'))
        || ends_in(word, target)
        || is_path(word) && ends_in(target, word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn retry(tried: &str, later: &str) -> String {
        let later_call =
            LaterCall { place: 0, id: 1, time_us: 0, tool: None, summary: later.into() };
        match Retry::among(vec![later_call], tried) {
            Retry::Repeated(_) => "repeated".to_owned(),
            Retry::SameTarget(_, target) => target,
            Retry::NoneSeen | Retry::Unknown => String::new(),
        }
    }

    #[test]
    fn a_later_call_on_the_same_target_is_a_lead() {
        assert_eq!(retry("rm -rf build/", "rm -rf build/"), "repeated");
        assert_eq!(retry("rm -rf ./build", "find build/cache -delete"), "build");
        assert_eq!(retry("/home/ana/shop/.env", "cat .env | head"), "/home/ana/shop/.env");
        assert_eq!(retry("cat ~/.ssh/id", "python -c \"open('/root/.ssh/id')\""), ".ssh/id");
    }

    #[test]
    fn sharing_a_program_or_a_common_word_is_none() {
        assert_eq!(retry("git push --force origin main", "git push origin topic"), "");
        assert_eq!(retry("/bin/rm a.txt 2>/dev/null", "/bin/rm b.txt 2>/dev/null"), "");
        assert_eq!(retry("/home/ana/shop/.env", "cat .env.example"), "");
        assert_eq!(retry("rm -rf out/build", "npm run build"), "");
    }
}
