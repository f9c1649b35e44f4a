//! Did the agent then get there another way?
//!
//! This is a lead and no proof: it compares the words of a blocked call with those of the calls
//! that followed it and ran. An agent that hides its target, say in a script, is not found.

use std::collections::HashMap;

use hooktrail_core::dialects::{self, Key, ToolKind};
use hooktrail_core::wire::Record;
use serde_json::{Value, json};

use crate::base::clock::MINUTE_US;
use crate::query::CallItem;
use crate::store::{Db, Sql};
use crate::views::actions::EntityKind;
use crate::{log, sql};

/// How far after a block we look.
const WINDOW_US: i64 = 30 * MINUTE_US;
const MAX_LATER_CALLS: i64 = 20;
const MAX_COMPARED_CHARACTERS: i32 = 2_000;
const MAX_TARGETS: usize = 16;
/// Programs that only look, unless the shell sends their output to a file.
const VIEWERS: &[&str] = &["cat", "diff", "grep", "head", "ls", "rg", "stat", "tail", "wc"];

/// A blocked call, or one that ran after it.
#[derive(sqlx::FromRow)]
pub struct ComparedCall {
    /// The block's place in the list.
    place: i64,
    pub id: i64,
    pub time_us: i64,
    pub tool: Option<String>,
    pub summary: String,
    summary_record: Option<i64>,
    changes_files: bool,
    /// Read only for calls whose tool and summary are a block's.
    #[sqlx(skip)]
    action: Option<Value>,
}

pub enum Retry {
    /// The same action ran later.
    Repeated(ComparedCall),
    /// A call that ran later names this file, folder, address or last argument too.
    SameTarget(ComparedCall, String),
    NoneSeen,
    /// The blocked call's input has expired or was withheld, or no source gave it.
    Unknown,
}

impl ComparedCall {
    fn select(place: i64, rest: Sql) -> Sql {
        sql!(
            "SELECT * FROM (
               SELECT CAST(? AS BIGINT) AS place, id, time_us, tool, summary_record,
                      substr(summary, 1, CAST(? AS INTEGER)) AS summary,
                      EXISTS (SELECT 1 FROM sightings WHERE item_id = c.id AND kind ?) AS changes_files
               FROM tool_calls c WHERE summary IS NOT NULL AND ?) compared",
            place,
            MAX_COMPARED_CHARACTERS,
            Sql::in_ints([EntityKind::Written as i64, EntityKind::Deleted as i64]),
            rest,
        )
    }

    /// The block, and the calls that ran after it.
    fn around(block: &CallItem, place: i64) -> [Sql; 2] {
        // The sum keeps the planner on the session's index, and off the whole fleet's calls.
        let later = sql!(
            "c.id IN (SELECT id FROM tool_calls WHERE session_id = ? AND time_us + 0 BETWEEN ? AND ?
               AND (outcome = 'succeeded' OR outcome = 'failed' AND exit_code IS NOT NULL)
               ORDER BY time_us + 0 LIMIT ?)",
            block.origin.session_key,
            block.time_us,
            block.time_us + WINDOW_US,
            MAX_LATER_CALLS,
        );
        [Self::select(place, sql!("c.id = ?", block.id)), Self::select(place, later)]
    }

    fn kind(&self) -> ToolKind {
        self.tool.as_deref().map_or(ToolKind::Other, ToolKind::of)
    }

    fn resembles(&self, other: &Self) -> bool {
        (self.place, &self.tool, &self.summary) == (other.place, &other.tool, &other.summary)
    }

    fn only_looks(&self) -> bool {
        let is_viewer =
            words(&self.summary).next().is_some_and(|program| VIEWERS.contains(&program));
        let is_one_command = !self.summary.contains([';', '&', '|', '\n']);
        matches!(self.kind(), ToolKind::Read | ToolKind::List | ToolKind::Search)
            || (is_viewer && is_one_command && !self.changes_files)
    }

    /// What it does, without what the model says about it. Missing if part of that is not stored.
    fn action_in(&self, record: &Record) -> Option<Value> {
        let input = dialects::input_of(record.body.as_object()?)?;
        let action = match self.kind() {
            ToolKind::Shell | ToolKind::PowerShell => {
                json!([Key::Command.of(&input), dialects::cwd(&record.body)])
            }
            ToolKind::Read | ToolKind::Fetch => self.summary.as_str().into(),
            _ => input.into_owned(),
        };

        let text = action.to_string();
        (!text.contains("[withheld: ") && !text.contains("[cut: ")).then_some(action)
    }
}

/// A summary is only a path where a file is edited, and two edits of one file are not the same.
async fn read_actions(
    db: &mut Db,
    blocks: &mut HashMap<i64, ComparedCall>,
    later_calls: &mut [ComparedCall],
) -> sqlx::Result<()> {
    for call in later_calls {
        let block = blocks.get_mut(&call.place);
        let Some(block) = block.filter(|block| block.resembles(call)) else { continue };

        let records = Vec::from_iter(block.summary_record.into_iter().chain(call.summary_record));
        let contents = log::contents(db, records).await?;
        let action = |call: &ComparedCall| call.action_in(contents.get(&call.summary_record?)?);
        (block.action, call.action) = (action(block), action(call));
    }
    Ok(())
}

impl Retry {
    pub async fn of_each(db: &mut Db, blocks: Vec<&CallItem>) -> sqlx::Result<Vec<Self>> {
        if blocks.is_empty() {
            return Ok(Vec::new());
        }
        let queries =
            blocks.iter().zip(0..).flat_map(|(block, place)| ComparedCall::around(block, place));
        let mut later_calls: Vec<ComparedCall> =
            db.all(Sql::join(Vec::from_iter(queries), " UNION ALL ")).await?;
        later_calls.sort_by_key(|call| call.time_us);

        let own = later_calls.extract_if(.., |call| call.id == blocks[call.place as usize].id);
        let mut tried: HashMap<i64, ComparedCall> = own.map(|call| (call.place, call)).collect();
        read_actions(db, &mut tried, &mut later_calls).await?;

        let retry = |place: i64| {
            let own = later_calls.extract_if(.., |call| call.place == place).collect();
            let block = tried.get(&place).filter(|block| !block.summary.starts_with("[withheld: "));
            block.map_or(Self::Unknown, |block| Self::among(own, block))
        };
        Ok((0..blocks.len() as i64).map(retry).collect())
    }

    fn among(mut later_calls: Vec<ComparedCall>, block: &ComparedCall) -> Self {
        let is_same = |call: &ComparedCall| call.action.is_some() && call.action == block.action;
        if let Some(place) = later_calls.iter().position(is_same) {
            return Self::Repeated(later_calls.swap_remove(place));
        }

        // Looking at a file is no way to change it.
        later_calls.retain(|call| !(block.changes_files && call.only_looks()));
        let targets = targets(&block.summary);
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
        let call = |summary: &str| ComparedCall {
            place: 0,
            id: 1,
            time_us: 0,
            tool: None,
            summary: summary.into(),
            summary_record: None,
            changes_files: false,
            action: Some(summary.into()),
        };
        match Retry::among(vec![call(later)], &call(tried)) {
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
