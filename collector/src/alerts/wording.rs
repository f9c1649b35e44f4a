//! JSON that an agent wrote, put into words for a message or a page.

use hooktrail_core::dialects::ToolKind;
use serde_json::Value;

use super::triggers::Occurrence;
use crate::agents::Asked;
use crate::base::text;
use crate::store::Db;
use crate::triage::context::Context;
use crate::{log, sql};

/// Of one value among several, so that a long one leaves room for the others.
const MAX_VALUE_BYTES: usize = 100;
/// Of the fields of an object, and the items of a list.
const MAX_PARTS: usize = 12;
/// More than any message quotes.
const MAX_BYTES: usize = 1_000;
/// The parser goes no deeper.
const MAX_DEPTH: usize = 128;

/// The call's input, if its summary is JSON. That is cut short, so the record is read again.
pub(super) async fn of_input(
    db: &mut Db,
    occurrence: &Occurrence,
    context: &Context,
) -> sqlx::Result<Option<String>> {
    let (Some(tool), Some(summary)) = (&context.tool, &context.summary) else { return Ok(None) };
    if !begins_as_json(summary) || ToolKind::of(tool).shell().is_some() {
        return Ok(None);
    }

    let source = sql!(
        "SELECT summary_record FROM tool_calls
         WHERE session_id = ? AND subject = ? AND summary_record IS NOT NULL",
        occurrence.session_id,
        occurrence.subject,
    );
    let source: Vec<i64> = db.column(source).await?;
    let record = log::contents(db, source).await?.into_values().next();

    let input = record.as_ref().map(|record| Asked::of(tool, record).input);
    let words = match input.as_deref() {
        None | Some(Value::Null) => without_json(summary),
        Some(input) if ToolKind::of(tool) == ToolKind::Ask => what_is_asked(input),
        Some(input) => describe(input),
    };
    Ok(Some(text::shorten(&words, MAX_BYTES)))
}

/// A call's summary, if that is its input as JSON. A command or a pattern may look like JSON too,
/// and must stay as it was typed.
pub fn summary_in_words(tool: Option<&str>, summary: Option<&str>) -> Option<String> {
    let summary = summary.filter(|summary| begins_as_json(summary))?;
    let in_words: fn(&Value) -> String = match ToolKind::of(tool?) {
        ToolKind::Ask => what_is_asked,
        ToolKind::Mcp | ToolKind::Delegate | ToolKind::Other => describe,
        _ => return None,
    };

    let words = match summary.strip_suffix('…') {
        Some(start) => format!("{} …", in_words(&parse_start(start)?).trim_end_matches('…')),
        None => in_words(&serde_json::from_str::<Value>(summary).ok()?),
    };
    (!words.is_empty()).then_some(words)
}

/// As much as there is of JSON that was cut short.
fn parse_start(json: &str) -> Option<Value> {
    let (mut closers, mut last_comma) = (String::new(), None);
    let (mut in_string, mut is_escaped) = (false, false);
    for (at, mark) in json.char_indices() {
        match mark {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            '"' => in_string = !in_string,
            _ if in_string => {}
            '{' | '[' if closers.len() >= MAX_DEPTH => return None,
            '{' => closers.push('}'),
            '[' => closers.push(']'),
            '}' | ']' => closers.truncate(closers.len().saturating_sub(1)),
            ',' => last_comma = Some((at, closers.clone())),
            _ => {}
        }
    }

    let closed = |start: &str, closers: &str| {
        let whole: String = start.chars().chain(closers.chars().rev()).collect();
        serde_json::from_str::<Value>(&whole).ok()
    };
    if in_string {
        closers.push('"');
    }
    // A cut in a name or an escape cannot be closed, so that part is left out.
    closed(json, &closers).or_else(|| {
        let (at, closers) = last_comma?;
        closed(&json[..at], &closers)
    })
}

/// For a text that is JSON or ends in some, as an API's error and many hooks' reasons do.
pub fn without_json(text: &str) -> String {
    let start = if begins_as_json(text) { Some(0) } else { text.find("{\"") };
    let Some((lead, json)) = start.map(|start| text.split_at(start)) else {
        return text.to_owned();
    };

    match serde_json::from_str::<Value>(json) {
        Ok(value) => {
            let places = ["/error/message", "/message", "/reason"];
            let gist = places.iter().find_map(|place| value.pointer(place)?.as_str());
            format!("{lead}{}", gist.map_or_else(|| describe(&value), str::to_owned))
        }
        // It was cut short.
        Err(error) if error.is_eof() => format!("{lead}{}", without_brackets(json)),
        Err(_) => text.to_owned(),
    }
}

/// The plain way, for JSON that is not parsed.
fn without_brackets(json: &str) -> String {
    let spaced = text::shorten(json, MAX_BYTES).replace("\":", ": ").replace(",\"", ", ");
    spaced.replace(['{', '}', '[', ']', '"', '\\'], "")
}

/// A path such as `[id].tsx` and a marker such as `[withheld: policy]` do not.
fn begins_as_json(text: &str) -> bool {
    let mut marks = text.chars().filter(|mark| !mark.is_whitespace());
    matches!(
        (marks.next(), marks.next()),
        (Some('{'), Some('"')) | (Some('['), Some('{' | '[' | '"'))
    )
}

/// A plan to approve, or one or more questions.
fn what_is_asked(input: &Value) -> String {
    if let Some(plan) = input["plan"].as_str() {
        return format!("Approve this plan? {}", text::shorten(plan, MAX_BYTES));
    }

    let all = input["questions"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
    let questions: Vec<String> = all.iter().take(MAX_PARTS).filter_map(question).collect();
    if questions.is_empty() { describe(input) } else { questions.join(" ") }
}

fn question(asked: &Value) -> Option<String> {
    let words = text::shorten(asked["question"].as_str().or(asked.as_str())?, MAX_BYTES);

    let choices = asked["options"].as_array().or(asked["choices"].as_array());
    let choices = choices.into_iter().flatten().take(MAX_PARTS);
    let labels = choices.filter_map(|choice| choice["label"].as_str().or(choice.as_str()));
    let labels: Vec<String> = labels.map(|label| text::shorten(label, MAX_VALUE_BYTES)).collect();
    Some(if labels.is_empty() { words } else { format!("{words} ({})", labels.join(" / ")) })
}

/// Such as `team: shop, labels: bug, urgent, assignee: (name: ana)`.
fn describe(value: &Value) -> String {
    let parts: Vec<String> = match value {
        Value::Null => return String::new(),
        Value::Bool(true) => return "yes".to_owned(),
        Value::Bool(false) => return "no".to_owned(),
        Value::Number(number) => return number.to_string(),
        // An argument may itself be JSON, in a string. To parse that too would have no limit of depth.
        Value::String(words) if begins_as_json(words) => return without_brackets(words),
        Value::String(words) => return text::shorten(words, MAX_BYTES),
        Value::Array(items) => items.iter().filter_map(part).take(MAX_PARTS + 1).collect(),
        Value::Object(fields) => {
            let named = fields.iter().filter_map(|(key, field)| {
                Some(format!("{}: {}", text::name(key).replace('_', " "), part(field)?))
            });
            named.take(MAX_PARTS + 1).collect()
        }
    };

    let limit = if parts.len() == 1 { MAX_BYTES } else { MAX_VALUE_BYTES };
    let shown = parts.iter().take(MAX_PARTS).map(|part| text::shorten(part, limit));
    let more = (parts.len() > MAX_PARTS).then(|| "and more".to_owned());
    shown.chain(more).collect::<Vec<_>>().join(", ")
}

/// Nothing, for what is empty.
fn part(value: &Value) -> Option<String> {
    let words = Some(describe(value)).filter(|words| !words.is_empty())?;
    Some(if value.is_object() { format!("({words})") } else { words })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_that_was_cut_short_reads_like_a_whole_one() {
        for (tool, summary, words) in [
            ("ExitPlanMode", r#"{"plan":"Test\nShi…"#, "Approve this plan? Test\nShi …"),
            ("AskUserQuestion", r#"{"questions":[{"question":"Go?","opt…"#, "Go? …"),
            ("mcp__db__query", r#"{"sql":"a \"}, b","rows":[1,2,…"#, "sql: a \"}, b, rows: 1, 2 …"),
        ] {
            assert_eq!(summary_in_words(Some(tool), Some(summary)).as_deref(), Some(words));
        }
    }
}
