//! The events of a past session, from Gemini CLI's transcript.

use std::path::Path;

use serde_json::{Value, json};

use super::transcript;
use crate::dialects::replay::{Call, Replay, Story, learn};
use crate::dialects::values::texts;
use crate::dialects::{Ending, Machine, Phase, RowMemory};

pub struct Transcript {
    /// No row names the folder. A file beside the chats does.
    cwd: Option<String>,
    /// A subagent's file is in a folder named for its session.
    folder: Option<String>,
    /// What has been told already, since a message is written again as its calls change state.
    told: RowMemory,
}

impl Transcript {
    /// `None` for the other files that it keeps for a project.
    pub fn at(machine: &dyn Machine, path: &Path) -> Option<Self> {
        let chats = path.ancestors().skip(1).take(2).find(|folder| folder.ends_with("chats"))?;
        let cwd =
            machine.text(&chats.with_file_name(".project_root")).map(|root| root.trim().to_owned());
        let folder = path.parent().filter(|folder| *folder != chats).and_then(Path::file_name);
        let folder = folder.map(|name| name.to_string_lossy().into_owned());
        Some(Self { cwd, folder, told: RowMemory::default() })
    }

    fn read_header(&mut self, header: &Value, story: &mut Story) {
        learn(&mut story.cwd, &header["directories"][0]);
        story.cwd = self.cwd.take().or(story.cwd.take());
        header["startTime"].as_str().unwrap_or_default().clone_into(&mut story.timestamp);

        learn(&mut story.session_id, &header["sessionId"]);
        if let Some(parent) = self.folder.take() {
            story.subagent = story.session_id.replace(parent);
        }
    }

    fn read_call(&mut self, row: &Value, story: &mut Story) -> Option<()> {
        let id = row["id"].as_str()?;
        let call = Call {
            id: id.to_owned(),
            tool: transcript::tool_name(row)?,
            input: row["args"].clone(),
        };
        if self.told.is_news(id) {
            story.begin_call(call.clone());
        }

        let over = transcript::ending(row)?;
        story.close_call(&row["id"])?;
        if over.decision.is_some() || over.ending == Some(Ending::Closed) {
            return None;
        }

        let response = &row["result"][0]["functionResponse"]["response"];
        let result = match &response["error"] {
            Value::Null => {
                json!({"llmContent": response["output"], "returnDisplay": row["resultDisplay"]})
            }
            error => json!({"llmContent": error, "error": {"message": error}}),
        };
        let began = story.timestamp.clone();
        row["timestamp"].as_str().unwrap_or(&began).clone_into(&mut story.timestamp);
        story.end_call(Phase::AfterTool, call, "tool_response", result);
        story.timestamp = began;
        Some(())
    }
}

impl Replay for Transcript {
    fn read(&mut self, row: &mut Value, story: &mut Story) {
        let text = texts(&row["content"]).join("\n");
        let mut is_news =
            || !text.is_empty() && self.told.is_news(row["id"].as_str().unwrap_or(&text));

        match row["type"].as_str() {
            None if story.session_id.is_none() && row["sessionId"].is_string() => {
                self.read_header(row, story)
            }
            Some("user") if !text.starts_with("<session_context>") && is_news() => {
                story.prompt(&text)
            }
            Some("gemini") => {
                learn(&mut story.model, &row["model"]);
                if row["toolCalls"][0].is_null() && is_news() {
                    story.answer(Some(&text));
                }
                for call in transcript::calls(row) {
                    self.read_call(call, story);
                }
            }
            _ => {}
        }
    }

    fn rows_of_document(&self, mut document: Value) -> Vec<Value> {
        let Some(Value::Array(messages)) = document.get_mut("messages").map(Value::take) else {
            return Vec::new();
        };
        [document].into_iter().chain(messages).collect()
    }
}
