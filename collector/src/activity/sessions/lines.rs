//! One page of a story, with its texts.

use std::collections::HashMap;

use hooktrail_core::dialects::Phase;
use hooktrail_core::words::Verdict;

use super::outline::Outline;
use super::story::{Part, Row, Story};
use crate::activity::wording::{self, Heading};
use crate::base::clock::DAY_US;
use crate::log::Entry;
use crate::query::{CallItem, Item, RunItem};
use crate::sql;
use crate::store::{Db, Sql};

/// Of the hooks that blocked or failed on one call. Its own page has them all.
const MAX_RUNS_OF_CALL: usize = 8;

pub enum Line<'a> {
    Call {
        call: Box<CallItem>,
        runs: Vec<RunItem>,
        is_told_by_runs: bool,
    },
    Run(Box<RunItem>),
    Event {
        entry: &'a Entry,
        heading: Heading,
        text: Option<String>,
    },
    Pause {
        duration_us: i64,
    },
    /// The UTC day of the lines that follow. A script puts the viewer's own days in their place.
    Day {
        time_us: i64,
    },
    /// The lines from here to the matching `Close` are one subagent's.
    Open {
        kind: Option<&'a str>,
        task: Option<String>,
        is_continued: bool,
    },
    Close,
}

struct Texts {
    calls: HashMap<i64, CallItem>,
    runs: HashMap<i64, RunItem>,
    runs_of_call: HashMap<i64, Vec<i64>>,
    messages: HashMap<i64, String>,
}

/// The story's rows from `first` on, and at most `count` of them.
pub async fn of_page<'a>(
    db: &mut Db,
    outline: &Outline,
    story: &Story<'a>,
    first: usize,
    count: usize,
) -> sqlx::Result<Vec<Line<'a>>> {
    let rows = &story.rows[first..story.rows.len().min(first + count)];
    let mut texts = Texts::load(db, outline, story, rows).await?;
    let begun = story.lineage(story.rows[..first].last().and_then(|row| row.subagent));

    let (mut lines, mut open, mut day) = (Vec::new(), Vec::new(), None);
    for row in rows {
        let lineage = story.lineage(row.subagent);
        while !lineage.starts_with(&open) {
            open.pop();
            lines.push(Line::Close);
        }

        let this_day = Some(row.time_us.div_euclid(DAY_US));
        if day != this_day && !matches!(row.part, Part::Pause { .. }) {
            day = this_day;
            lines.push(Line::Day { time_us: row.time_us });
        }

        let opens = lineage.len() > open.len();
        for place in &lineage[open.len()..] {
            let subagent = &story.subagents[*place];
            let task = subagent.call.and_then(|id| texts.calls.get(&id)?.summary.clone());
            lines.push(Line::Open {
                kind: subagent.kind,
                task,
                is_continued: begun.contains(place),
            });
        }
        open = lineage;

        if !(opens && only_says_it_started(row)) {
            lines.extend(texts.line(row));
        }
    }

    lines.extend(open.iter().map(|_| Line::Close));
    Ok(lines)
}

/// The label of the subagent's group says as much.
fn only_says_it_started(row: &Row) -> bool {
    matches!(row.part, Part::Event(event) if event.is_about(Phase::SubagentStart) && !event.facts.has_message)
}

impl Texts {
    async fn load(
        db: &mut Db,
        outline: &Outline,
        story: &Story<'_>,
        rows: &[Row<'_>],
    ) -> sqlx::Result<Self> {
        let (mut calls, mut runs, mut events) = (Vec::new(), Vec::new(), Vec::new());
        let mut runs_of_call: HashMap<i64, Vec<i64>> = HashMap::new();
        for row in rows {
            match row.part {
                Part::Call(id) => runs_of_call.extend([(id, Vec::new())]),
                Part::Run(id) => runs.push(id),
                Part::Event(entry) => events.push(entry.id),
                Part::Pause { .. } => {}
            }
        }

        for run in &outline.runs {
            let own = run.call.and_then(|call| runs_of_call.get_mut(&call));
            if let Some(own) = own.filter(|own| own.len() < MAX_RUNS_OF_CALL) {
                own.push(run.id);
                runs.push(run.id);
            }
        }

        // A subagent that goes on from the page before is still labelled with its task.
        let begun = story.lineage(rows.first().and_then(|row| row.subagent));
        calls.extend(begun.into_iter().filter_map(|place| story.subagents[place].call));
        calls.extend(runs_of_call.keys());

        let messages =
            sql!("SELECT record_id, text FROM messages WHERE record_id ?", Sql::in_ints(events));
        Ok(Self {
            calls: by_ids(db, &calls).await?,
            runs: by_ids(db, &runs).await?,
            runs_of_call,
            messages: db.all(messages).await?.into_iter().collect(),
        })
    }

    fn line<'a>(&mut self, row: &Row<'a>) -> Option<Line<'a>> {
        Some(match row.part {
            Part::Call(id) => {
                let own = self.runs_of_call.remove(&id)?.into_iter();
                let runs: Vec<RunItem> = own.filter_map(|run| self.runs.remove(&run)).collect();
                let blocked_it =
                    |run: &RunItem| run.verdict == Verdict::Block && !wording::objects(run);
                let is_told_by_runs = runs.iter().any(blocked_it);
                Line::Call { call: Box::new(self.calls.get(&id)?.clone()), runs, is_told_by_runs }
            }
            Part::Run(id) => Line::Run(Box::new(self.runs.remove(&id)?)),
            Part::Event(entry) => {
                let text = self.messages.get(&entry.id).map(|text| wording::gist(entry, text));
                Line::Event { entry, heading: wording::heading(entry), text }
            }
            Part::Pause { duration_us } => Line::Pause { duration_us },
        })
    }
}

async fn by_ids<T: Item>(db: &mut Db, ids: &[i64]) -> sqlx::Result<HashMap<i64, T>> {
    Ok(T::load(db, ids).await?.into_iter().map(|item| (item.id(), item)).collect())
}
