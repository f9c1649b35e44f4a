//! The events of a past session, from Claude Code's transcript.

use serde_json::{Value, json};

use super::{refusal, select};
use crate::dialects::Phase;
use crate::dialects::replay::{Call, Replay, Story, learn};
use crate::dialects::values::texts;

/// How rows begin that the agent writes in the person's name.
const OWN_ROWS: &[&str] = &["<local-command-", "<bash-std", "<bash-input>", "<system-reminder>"];

#[derive(Default)]
pub struct Transcript {
    has_rows: bool,
    /// When the first prompt was queued. A fork writes that before the rows that it copies.
    began: String,
}

impl Replay for Transcript {
    fn read(&mut self, row: &mut Value, story: &mut Story) {
        if story.session_id.is_none() {
            learn(&mut story.session_id, &row["sessionId"]);
        }
        learn(&mut story.cwd, &row["cwd"]);
        learn(&mut story.mode, &row["permissionMode"]);
        if row["isSidechain"].is_boolean() {
            let id = row["agentId"].as_str().unwrap_or("sidechain");
            story.subagent = (row["isSidechain"] == true).then(|| id.to_owned());
        }

        match row["type"].as_str() {
            Some("assistant") => read_answer(row, story),
            Some("user") if blocks(row, "tool_result").next().is_some() => read_results(row, story),
            Some("user") => read_prompt(row, story),
            Some("attachment") => read_attachment(&row["attachment"], story),
            Some("system") if row["promptSubmitEnding"].is_object() => {
                let notice = row["content"].as_str().unwrap_or_default();
                if let Some((_, prompt)) = notice.split_once("Original prompt: ") {
                    story.prompt(prompt);
                }
            }
            _ => {}
        }
    }

    fn is_copy(&mut self, row: &Value) -> bool {
        let timestamp = row["timestamp"].as_str();
        if let Some(timestamp) = timestamp.filter(|_| !self.has_rows) {
            self.has_rows = true;
            if row["type"] == "queue-operation" {
                timestamp.clone_into(&mut self.began);
            }
        }
        row["forkedFrom"].is_object() || timestamp.is_some_and(|written| *written < *self.began)
    }

    fn lasting_id<'a>(&self, row: &'a Value) -> Option<&'a str> {
        row["uuid"].as_str()
    }
}

fn blocks<'a>(row: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    let blocks = row["message"]["content"].as_array().into_iter().flatten();
    blocks.filter(move |block| block["type"] == kind)
}

fn read_answer(row: &Value, story: &mut Story) {
    let message = &row["message"];
    let text = texts(&message["content"]).join("\n");
    if row["isApiErrorMessage"] == true {
        let fields = json!({"error": row["error"].as_str(), "last_assistant_message": text});
        return story.tell(Phase::TurnFailure, fields);
    }
    // The agent writes some answers itself, such as "No response requested."
    if message["model"] == "<synthetic>" {
        return;
    }

    learn(&mut story.model, &message["model"]);
    if !text.is_empty() && message["stop_reason"] != "tool_use" {
        story.answer(Some(&text));
    }
    for block in blocks(row, "tool_use") {
        if let Some((id, tool)) = block["id"].as_str().zip(block["name"].as_str()) {
            let input = block["input"].clone();
            story.begin_call(Call { id: id.to_owned(), tool: tool.to_owned(), input });
        }
    }
    if message["stop_reason"] == "end_turn" {
        story.end_turn();
    }
}

fn read_results(row: &mut Value, story: &mut Story) {
    let mut full_result = row.get_mut("toolUseResult").map(Value::take).unwrap_or_default();
    let is_single = blocks(row, "tool_result").count() == 1;

    for block in blocks(row, "tool_result") {
        let Some(call) = story.close_call(&block["tool_use_id"]) else { continue };
        if select::is_denial(row) {
            continue;
        }

        if block["is_error"] != true {
            let is_full = is_single && (full_result.is_object() || full_result.is_array());
            let result = if is_full { full_result.take() } else { block["content"].clone() };
            story.end_call(Phase::AfterTool, call, "tool_response", result);
            continue;
        }

        let text = texts(&block["content"]).join("\n");
        if refusal::wording(&text).is_some() && row["permissionDecision"]["decision"] != "accept" {
            // Older versions record no decision, and only this event carries a refusal's words.
            let mut listed = call.fields();
            listed["tool_response"] = text.into();
            story.tell(Phase::BatchEnd, json!({"tool_calls": [listed]}));
        } else {
            story.end_call(Phase::ToolFailure, call, "error", text.into());
        }
    }
}

fn read_prompt(row: &Value, story: &mut Story) {
    let text = texts(&row["message"]["content"]).join("\n");
    let is_own = row["isMeta"] == true
        || row["isCompactSummary"] == true
        || OWN_ROWS.iter().any(|start| text.starts_with(start));

    if text.starts_with("[Request interrupted by user") {
        story.tell(Phase::Interrupt, json!({}));
    } else if !is_own && !text.is_empty() {
        story.prompt(&slash_command(&text).unwrap_or(text));
    }
}

/// As it was typed.
fn slash_command(text: &str) -> Option<String> {
    let tagged = |tag: &str| {
        Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0)
    };
    let name = tagged("command-name").filter(|_| text.starts_with("<command-"))?;
    Some(format!("{name} {}", tagged("command-args").unwrap_or_default()).trim_end().to_owned())
}

fn read_attachment(attachment: &Value, story: &mut Story) {
    match attachment["type"].as_str() {
        // What a person types while the agent works.
        Some("queued_command") => story.prompt(&texts(&attachment["prompt"]).join("\n")),
        // Only the hook's answer has the input as it was rewritten.
        Some("hook_success") => {
            let stdout = attachment["stdout"].as_str().unwrap_or_default();
            if let Some(call) = story.open_call(&attachment["toolUseID"])
                && let Ok(answer) = crate::capture::parse(stdout.as_bytes())
                && let input @ Value::Object(_) = &answer["hookSpecificOutput"]["updatedInput"]
            {
                call.input = input.clone();
            }
        }
        _ => {}
    }
}
