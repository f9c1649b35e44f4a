//! The events of a past session, from Copilot CLI's transcript.

use serde_json::{Value, json};

use super::{names, transcript};
use crate::dialects::Phase;
use crate::dialects::replay::{Call, Replay, Story, learn};

pub struct Transcript;

impl Replay for Transcript {
    fn read(&mut self, row: &mut Value, story: &mut Story) {
        let data = &row["data"];
        story.subagent = row["agentId"].as_str().map(str::to_owned);

        match row["type"].as_str().unwrap_or_default() {
            "session.start" | "session.resume" => {
                learn(&mut story.session_id, &data["sessionId"]);
                learn(&mut story.cwd, &data["context"]["cwd"]);
                learn(&mut story.model, &data["selectedModel"]);
            }
            "session.context_changed" => learn(&mut story.cwd, &data["cwd"]),
            "user.message" => story.prompt(data["content"].as_str().unwrap_or_default()),
            "assistant.message" => {
                learn(&mut story.model, &data["model"]);
                if data["toolRequests"][0].is_null() {
                    story.answer(data["content"].as_str());
                    story.end_turn();
                }
            }
            "tool.execution_start" => {
                if let Some((id, tool)) =
                    data["toolCallId"].as_str().zip(transcript::tool_name(data))
                {
                    story.begin_call(Call {
                        id: id.to_owned(),
                        tool,
                        input: data["arguments"].clone(),
                    });
                }
            }
            // Only what a later hook was given shows an input as it was rewritten.
            "hook.start"
                if data["hookType"] == "postToolUse" && data["input"]["toolArgs"].is_object() =>
            {
                let (tool, input) = (&data["input"]["toolName"], &data["input"]["toolArgs"]);
                let tool = names::tool(tool.as_str().unwrap_or_default(), input);
                if let Some(call) = story.only_open_call(tool) {
                    call.input = input.clone();
                }
            }
            "tool.execution_complete" => read_result(data, story),
            _ => {}
        }
    }
}

fn read_result(data: &Value, story: &mut Story) {
    let Some(call) = story.close_call(&data["toolCallId"]) else { return };
    if data["success"] == true {
        let result =
            json!({"result_type": "success", "text_result_for_llm": data["result"]["content"]});
        story.end_call(Phase::AfterTool, call, "tool_result", result);
    } else if transcript::ending(data).decision.is_none() {
        story.end_call(Phase::ToolFailure, call, "error", data["error"]["message"].clone());
    }
}
