//! What an answer could not take into account, so that "nothing matches" is never a false all-clear.
//!
//! A scan counts this as it reads. For any other search it comes from small indexes, within the
//! caller's scope and those terms of the filter that do not depend on the missing text.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::filter::{self, Field, Filter, Target};
use super::{Progress, Search, SearchError};
use crate::base::clock::{self, DAY_US, SECOND_US};
use crate::log::cursor;
use crate::sql;
use crate::store::{Db, Sql, Store};
use crate::views::actions;

const TIME_LIMIT: Duration = Duration::from_secs(2);
const MAX_COUNTED: i64 = 10_000;
/// As the table of removals has it.
const REMOVAL_BLOCK_RECORDS: i64 = 4_096;

// Partial indexes have these very conditions, and serve no other spelling of them.
const CUT_CALL: &str = "(c.summary LIKE '%[cut: %' OR c.summary LIKE '%…')";
const WITHHELD_CALL: &str = "c.summary LIKE '%[withheld: %'";
const EXPIRED_CALL: &str = "((c.summary IS NULL AND c.summary_record IS NOT NULL)
    OR (c.reason IS NULL AND c.reason_record IS NOT NULL))";
const CUT_MESSAGE: &str =
    "r.id IN (SELECT record_id FROM messages WHERE text LIKE '%[cut: %' OR text LIKE '%…')";
const WITHHELD_MESSAGE: &str =
    "r.id IN (SELECT record_id FROM messages WHERE text LIKE '%[withheld: %')";

/// What could hold a match that the answer lacks. In a scan, the counts are of the items that were
/// read for this page and all before it. Otherwise they are of calls and messages.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct NotSearched {
    /// Part of their text was cut for its size.
    pub cut: i64,
    /// The capture policy kept part of their text on the machine.
    pub withheld: i64,
    /// Retention has removed their content.
    pub expired: i64,
    /// Records that are still to be analysed, or could not be.
    pub not_analysed: i64,
    /// Calls of which some actions may be missing. `is:partly-read` lists them.
    pub partly_read: i64,
    /// Items that are left out because we cannot tell what a permission rule decides about them.
    #[serde(default)]
    pub cannot_tell: i64,
    /// A filter that lists those.
    pub cannot_tell_search: Option<String>,
    /// False if the counts are only lower bounds.
    pub exact: bool,
    /// A scan has not come to the end. Follow `next_cursor`.
    pub not_reached: bool,
    /// The time of the last item that such a scan has read.
    pub reached: Option<String>,
    /// How many items a scan has read.
    pub scanned: Option<i64>,
    /// The last day in the time range of which retention has deleted calls altogether.
    pub deleted_until: Option<String>,
    /// A filter that looks for the bare words in all input and output.
    pub deeper_search: Option<String>,
}

impl Search {
    /// All but what a scan adds. Ask before searching, so that no record is analysed in between.
    /// `by` is the field that is counted, if any.
    pub async fn not_searched(
        &self,
        store: &Store,
        target: Target,
        by: Option<Field>,
    ) -> Result<NotSearched, SearchError> {
        let mut missed = NotSearched { exact: true, ..NotSearched::default() };
        match target {
            Target::Declared(rows) if rows.activity.is_none() => return Ok(missed),
            Target::Declared(_) => {}
            _ => missed.deeper_search = self.filter.deeper().map(|filter| filter.to_string()),
        }

        missed.cannot_tell_search = self.filter.doubts().map(|filter| filter.to_string());

        let mut db = store.snapshot(Some(clock::patience(TIME_LIMIT))).await?;
        match self.count_missed(&mut db, target, by, &mut missed).await {
            Err(SearchError::TooLong) => missed.exact = false,
            counted => counted?,
        }
        Ok(missed)
    }

    async fn count_missed(
        &self,
        db: &mut Db,
        target: Target,
        by: Option<Field>,
        missed: &mut NotSearched,
    ) -> Result<(), SearchError> {
        missed.deleted_until = self.last_day_with_deletions(db).await?;

        let is_in_the_log = matches!(target, Target::Events | Target::Records)
            && self.filter.uses_only(is_read_from_the_log)
            && by.is_none_or(|field| is_read_from_the_log(Some(field)));
        if !is_in_the_log {
            for records in self.unanalysed_records(target)? {
                missed.not_analysed += count(db, records, &mut missed.exact).await?;
            }
        }

        let is_an_action = |field: Option<Field>| field.is_some_and(Field::names_entities);
        let asks_for_actions =
            is_an_action(by) || !self.filter.uses_only(|field| !is_an_action(field));
        if may_be_about_waits(by) || asks_for_waits(&self.filter) {
            let others = self.filter.keeping(|field| !may_be_about_waits(field));
            self.with(others, None).count_backlog(db, target, missed).await?;
        } else if asks_for_actions {
            self.count_backlog(db, target, missed).await?;
        }
        if asks_for_actions {
            let calls = self.in_range(target, Target::Calls)?;
            let with_gap = sql!("? AND ?", calls, filter::has_gap());
            missed.partly_read = count(db, with_gap, &mut missed.exact).await?;
        }

        let mut gaps = Vec::new();
        if by.is_some_and(Field::is_from_content) || !self.filter.uses_only(is_a_fact) {
            gaps.push(self.calls_with_gaps(target)?);
        }
        let has_words = !self.filter.uses_only(|field| field.is_some());
        if has_words && !matches!(target, Target::Calls | Target::Runs) {
            gaps.push(self.messages_with_gaps(target)?);
        }
        for [cut, withheld, expired] in gaps {
            missed.cut += count(db, cut, &mut missed.exact).await?;
            missed.withheld += count(db, withheld, &mut missed.exact).await?;
            missed.expired += count(db, expired, &mut missed.exact).await?;
        }
        Ok(())
    }

    /// The calls from an earlier release that are yet to get their actions and waits.
    async fn count_backlog(
        &self,
        db: &mut Db,
        target: Target,
        missed: &mut NotSearched,
    ) -> Result<(), SearchError> {
        if !actions::has_backlog(db).await? {
            return Ok(());
        }

        let calls = self.in_range(target, Target::Calls)?;
        let waiting = sql!("? AND c.id <= ?", calls, sql!(actions::BACKLOG_END));
        missed.not_analysed += count(db, waiting, &mut missed.exact).await?;
        Ok(())
    }

    /// Those that the followers have yet to read, and those that they have set aside.
    fn unanalysed_records(&self, target: Target) -> Result<[Sql; 2], SearchError> {
        let followers = match target {
            Target::Declared(_) => Sql::in_texts([cursor::VIEWS.0, cursor::FINDINGS.0]),
            _ => Sql::in_texts([cursor::VIEWS.0]),
        };
        // A time of its own would compete with the position for the table's index.
        let (since_us, _) = self.filter.time_range(self.now_us);
        let filter = self.filter.keeping(|field| is_about_a_session(field) || is_a_time(field));
        let records =
            self.with(filter.without_bound(Field::Since), None).matching(Target::Records)?;
        let records =
            sql!("? AND r.kind <> 'audit' AND r.time_us >= ?", records, since_us.unwrap_or(0));

        let position =
            sql!("SELECT MIN(position) FROM cursors WHERE follower ?", followers.clone());
        let set_aside = sql!("SELECT record_id FROM set_aside WHERE follower ?", followers);
        Ok([
            sql!("? AND r.id > (?)", records.clone(), position),
            sql!("? AND r.id IN (?)", records, set_aside),
        ])
    }

    /// The cut, the withheld and the expired.
    fn calls_with_gaps(&self, target: Target) -> Result<[Sql; 3], SearchError> {
        let calls = self.in_range(target, Target::Calls)?;
        Ok([CUT_CALL, WITHHELD_CALL, EXPIRED_CALL]
            .map(|gap| sql!("? AND ?", calls.clone(), sql!(gap))))
    }

    fn messages_with_gaps(&self, target: Target) -> Result<[Sql; 3], SearchError> {
        let records = self.in_range(target, Target::Records)?;
        let expired = sql!(
            r#"r.id < (SELECT (COALESCE(MAX(block), -1) + 1) * ? FROM removals)
               AND r.facts LIKE '%"has_message":true%'
               AND NOT EXISTS (SELECT 1 FROM contents WHERE record_id = r.id)"#,
            REMOVAL_BLOCK_RECORDS,
        );
        Ok([sql!(CUT_MESSAGE), sql!(WITHHELD_MESSAGE), expired]
            .map(|gap| sql!("? AND ?", records.clone(), gap)))
    }

    /// `FROM … WHERE …` for the calls or records that a search of the target could be about.
    fn in_range(&self, target: Target, rows: Target) -> Result<Sql, SearchError> {
        let where_and_when =
            self.filter.keeping(|field| is_about_a_session(field) || is_a_time(field));
        let search = match target {
            Target::Calls => {
                let is_known = |field| is_a_fact(field) && !field.is_some_and(Field::is_scanned);
                self.with(self.filter.keeping(is_known), None)
            }
            // A session's times are those of its first and last records, whenever the text was.
            Target::Sessions => {
                let sessions = self.with(where_and_when, None).matching(Target::Sessions)?;
                let also = sql!("? + 0 IN (SELECT s.id ?)", rows.session_column(), sessions);
                self.with(Filter::default(), Some(also))
            }
            _ => self.with(where_and_when, None),
        };
        Ok(search.matching(rows)?)
    }

    async fn last_day_with_deletions(&self, db: &mut Db) -> sqlx::Result<Option<String>> {
        let (since_us, until_us) = self.filter.time_range(self.now_us);
        let query = sql!(
            "SELECT MAX(start_us) FROM call_totals
             WHERE span_s = ? AND start_us > ? AND start_us < ? AND retired AND calls > 0",
            DAY_US / SECOND_US,
            since_us.unwrap_or(0).saturating_sub(DAY_US),
            until_us.unwrap_or(i64::MAX),
        );
        let day_us: Option<i64> = db.value(query).await?;
        Ok(day_us.and_then(|day_us| Some(clock::rfc3339(day_us).split_once('T')?.0.to_owned())))
    }

    fn with(&self, filter: Filter, also: Option<Sql>) -> Self {
        Self { filter, also, ..self.clone() }
    }
}

impl NotSearched {
    pub fn after(mut self, scan: Option<Progress>) -> Self {
        let Some(Progress { tally, reached_us, .. }) = scan else { return self };
        for (count, scanned) in [
            (&mut self.cut, tally.cut),
            (&mut self.withheld, tally.withheld),
            (&mut self.expired, tally.expired),
        ] {
            // Other terms have missed some too, which may or may not be the same ones.
            self.exact &= *count == 0 || scanned == 0;
            *count = scanned.max(*count);
        }
        Self {
            not_analysed: self.not_analysed.saturating_add(tally.unreadable),
            cannot_tell: tally.undecided,
            not_reached: reached_us.is_some(),
            reached: reached_us.map(clock::rfc3339),
            scanned: Some(tally.searched),
            ..self
        }
    }

    /// What follows "Cannot tell:".
    pub fn doubts_in_words(
        &self,
        noun: &str,
        counted: impl Fn(i64, &str) -> String,
    ) -> Option<String> {
        (self.cannot_tell > 0).then(|| {
            format!(
                "whether the rule decides {}, which this answer leaves out. The input is redacted, \
                 cut, withheld or expired, or how the agent treats it is not known",
                counted(self.cannot_tell, noun)
            )
        })
    }

    /// What follows "Not searched:", but for what a scan has not reached. `counted` puts a number
    /// before a noun.
    pub fn in_words(&self, noun: &str, counted: impl Fn(i64, &str) -> String) -> Option<String> {
        let noun = if self.scanned.is_some() { noun } else { "text" };
        let least = if self.exact { "" } else { "at least " };
        let kinds = [
            ("what was cut from ", self.cut, noun, ""),
            ("what was withheld from ", self.withheld, noun, ""),
            ("the expired content of ", self.expired, noun, ""),
            ("", self.not_analysed, "record", " not analysed"),
            ("the unread actions of ", self.partly_read, "call", " (is:partly-read)"),
        ];

        let mut phrases = Vec::new();
        for (before, count, noun, after) in kinds.into_iter().filter(|kind| kind.1 > 0) {
            phrases.push(format!("{before}{least}{}{after}", counted(count, noun)));
        }
        if phrases.is_empty() && !self.exact {
            phrases
                .push("whatever was cut, withheld or expired, which took too long to count".into());
        }
        if let Some(day) = &self.deleted_until {
            phrases.push(format!("calls that retention has deleted, the latest from {day}"));
        }
        (!phrases.is_empty()).then(|| phrases.join("; "))
    }
}

async fn count(db: &mut Db, rows: Sql, exact: &mut bool) -> sqlx::Result<i64> {
    let query = sql!("SELECT COUNT(*) FROM (SELECT 1 ? LIMIT ?) counted", rows, MAX_COUNTED);
    let count: i64 = db.value(query).await?;
    *exact &= count < MAX_COUNTED;
    Ok(count)
}

/// Its answer does not rest on text that the views have copied.
fn is_a_fact(field: Option<Field>) -> bool {
    field.is_some_and(|field| !field.is_from_content())
}

fn may_be_about_waits(field: Option<Field>) -> bool {
    matches!(field, Some(Field::Wait | Field::Is))
}

/// Of the words of `is:`, only `asked` needs a call's wait. `partly-read` finds the calls of the
/// backlog itself.
fn asks_for_waits(filter: &Filter) -> bool {
    filter.uses(Field::Wait) || filter.uses_word(Field::Is, "asked")
}

fn is_a_time(field: Option<Field>) -> bool {
    matches!(field, Some(Field::Since | Field::Until))
}

fn is_about_a_session(field: Option<Field>) -> bool {
    use Field::{Agent, Device, Host, Project, Session, User};
    matches!(field, Some(Session | User | Host | Device | Project | Agent))
}

fn is_read_from_the_log(field: Option<Field>) -> bool {
    is_a_time(field)
        || field.is_some_and(|field| {
            let is_text = field.is_scanned() && !field.tries_rules();
            field.is_unchanging() || is_text
        })
}
