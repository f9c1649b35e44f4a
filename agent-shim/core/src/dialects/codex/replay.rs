//! The events of a past session, from Codex's transcript.
//!
//! A direct call has a row and then its output. A call that a script makes has only an item, once
//! it is over, and one that was refused has none.

use serde_json::{Value, json};

use super::select;
use crate::dialects::replay::{Call, Replay, Story, learn};
use crate::dialects::values::texts;
use crate::dialects::{MCP_PREFIX, MCP_SEPARATOR, Phase};
use crate::text::digest;

const SHELL_TOOLS: &[&str] = &["exec_command", "shell", "shell_command", "container.exec"];
const MAX_SCRIPT_CALLS: usize = 64;

#[derive(Default)]
pub struct Transcript {
    thread_id: Option<String>,
    in_copied_history: bool,
    /// Of the turn's latest prompt, which some versions write in two kinds of row.
    prompt: Option<(u64, bool)>,
    /// The calls that the running script spells out, and that no item has told of.
    scripted: Vec<Call>,
    script_has_one_call: bool,
}

impl Replay for Transcript {
    fn read(&mut self, row: &mut Value, story: &mut Story) {
        let payload = &row["payload"];
        match payload["type"].as_str().or(row["type"].as_str()).unwrap_or_default() {
            "session_meta" => self.read_session(payload, story),
            "turn_context" => read_context(payload, story),
            "user_message" => {
                self.read_prompt(payload["message"].as_str().unwrap_or_default(), false, story)
            }
            "item_completed" => self.read_item(payload, story),
            "custom_tool_call" if payload["name"] == "exec" => {
                let script = payload["input"].as_str().unwrap_or_default();
                self.script_has_one_call = script.matches("tools.").count() == 1;
                self.scripted = calls_in_script(payload);
            }
            "function_call" | "custom_tool_call" | "local_shell_call" => {
                if let Some(call) = direct_call(payload) {
                    story.begin_call(call);
                }
            }
            "function_call_output" | "custom_tool_call_output" => {
                self.read_output(&mut row["payload"], story)
            }
            "task_complete" => {
                story.answer(payload["last_agent_message"].as_str());
                story.end_turn();
            }
            "turn_aborted" if story.subagent.is_none() => story.tell(Phase::Interrupt, json!({})),
            _ => {}
        }
    }

    /// Older versions copy a parent's rows, from its own first one on. Ids are in order of time.
    fn is_copy(&mut self, row: &Value) -> bool {
        let (payload, Some(own)) = (&row["payload"], self.thread_id.as_deref()) else {
            return false;
        };
        if row["type"] == "session_meta" {
            self.in_copied_history |= payload["id"] != own;
        } else if payload["turn_id"].as_str().is_some_and(|turn| turn >= own) {
            self.in_copied_history = false;
        }
        self.in_copied_history
    }
}

impl Transcript {
    /// A subagent's hooks report the session that started it.
    fn read_session(&mut self, meta: &Value, story: &mut Story) {
        learn(&mut self.thread_id, &meta["id"]);
        learn(&mut story.cwd, &meta["cwd"]);

        let parent = &meta["source"]["subagent"]["thread_spawn"]["parent_thread_id"];
        let root = [&meta["session_id"], parent]
            .into_iter()
            .find(|id| id.is_string() && **id != meta["id"]);
        learn(&mut story.session_id, root.unwrap_or(&meta["id"]));
        story.subagent = root.and(self.thread_id.clone());
    }

    fn read_prompt(&mut self, text: &str, is_item: bool, story: &mut Story) {
        let digest = digest(text.as_bytes());
        if self.prompt.take() != Some((digest, !is_item)) {
            self.prompt = Some((digest, is_item));
            story.prompt(text);
        }
    }

    fn read_item(&mut self, payload: &Value, story: &mut Story) {
        let item = &payload["item"];
        if item["type"] == "UserMessage" {
            return self.read_prompt(&texts(&item["content"]).join("\n"), true, story);
        }
        let Some((call, result)) = call_of_item(item) else { return };

        if story.open_call(&item["id"]).is_none() {
            let tried = self.as_spelled(&call);
            story.begin_call(Call { input: tried.unwrap_or(call.input.clone()), ..call.clone() });
            let time = |key: &str| payload[key].as_i64().filter(|ms| *ms > 0);
            if let Some(start) = story.moments.last_mut()
                && let Some((started_ms, completed_ms)) =
                    time("started_at_ms").zip(time("completed_at_ms"))
            {
                start.earlier_ms = (completed_ms - started_ms).max(0);
            }
        } else if call.tool != "Bash" {
            // The row that follows has the result as a hook gets it.
            return;
        }

        story.close_call(&item["id"]);
        let never_started =
            item["status"] == "declined" || (call.tool == "Bash" && item["exit_code"].is_null());
        if !never_started {
            story.end_call(Phase::AfterTool, call, "tool_response", result);
        }
    }

    /// The input that the script spelled out for this call, which a hook may have rewritten.
    fn as_spelled(&mut self, call: &Call) -> Option<Value> {
        let same = self.scripted.iter().position(|spelled| spelled.input == call.input);
        let only = self.scripted.iter().position(|spelled| spelled.tool == call.tool);
        // An item has a patch only as its changes, so there the two always differ.
        let is_certain = self.script_has_one_call || call.tool != "Bash";
        let spelled = self.scripted.remove(same.or(only.filter(|_| is_certain))?);
        (call.tool == "Bash").then_some(spelled.input)
    }

    fn read_output(&mut self, payload: &mut Value, story: &mut Story) {
        let output = texts(&payload["output"]);
        let refusal = select::refusal(&output);
        let Some(call) = story.close_call(&payload["call_id"]) else {
            let refused = std::mem::take(&mut self.scripted).into_iter().next();
            let error = refusal.as_deref().and_then(|text| text.strip_prefix("Script error:\n"));
            // The call gets the script's id, and the row reads as that of a direct call.
            if let Some((call, error)) =
                refused.zip(error.filter(|error| select::refusal(&[error]).is_some()))
            {
                story.tell(Phase::BeforeTool, call.fields());
                payload["output"] = error.into();
            }
            return;
        };
        if refusal.is_some() {
            return;
        }

        let whole = output.join("\n");
        let (header, printed) =
            whole.split_once("Output:\n").filter(|_| call.tool == "Bash").unwrap_or(("", &whole));
        // Its item comes when it ends, if it ever does.
        if header.contains("Process running with session ID") {
            story.keep_open(call.clone());
        }
        story.end_call(Phase::AfterTool, call, "tool_response", printed.into());
    }
}

fn read_context(context: &Value, story: &mut Story) {
    learn(&mut story.cwd, &context["cwd"]);
    learn(&mut story.model, &context["model"]);
    let is_unguarded = context["approval_policy"] == "never"
        && context["sandbox_policy"]["type"] == "danger-full-access";
    story.mode = Some(if is_unguarded { "bypassPermissions" } else { "default" }.to_owned());
}

fn direct_call(payload: &Value) -> Option<Call> {
    let id = payload["call_id"].as_str()?.to_owned();
    let name = payload["name"].as_str().unwrap_or("shell");
    let quoted =
        payload["arguments"].as_str().and_then(|text| crate::capture::parse(text.as_bytes()).ok());
    let arguments = quoted.as_ref().unwrap_or(&payload["action"]);

    let (tool, input) = match payload["namespace"].as_str() {
        Some(server) if server.starts_with(MCP_PREFIX) => (
            format!("{}{MCP_SEPARATOR}{name}", server.trim_end_matches(MCP_SEPARATOR)),
            arguments.clone(),
        ),
        _ if SHELL_TOOLS.contains(&name) => {
            let command = script_of(arguments.get("cmd").unwrap_or(&arguments["command"]));
            let mut input = json!({"command": command});
            if arguments["workdir"].is_string() {
                input["workdir"] = arguments["workdir"].clone();
            }
            ("Bash".to_owned(), input)
        }
        _ if payload["input"].is_string() || name == "apply_patch" => (
            name.to_owned(),
            json!({"command": payload.get("input").unwrap_or(&arguments["input"])}),
        ),
        _ => (name.to_owned(), arguments.clone()),
    };
    Some(Call { id, tool, input })
}

/// The call, and its result.
fn call_of_item(item: &Value) -> Option<(Call, Value)> {
    let (tool, input, result) = match item["type"].as_str()? {
        "CommandExecution" => {
            let input = json!({"command": script_of(&item["command"])});
            ("Bash".to_owned(), input, item["aggregated_output"].clone())
        }
        "FileChange" => (
            "apply_patch".to_owned(),
            json!({"command": patch_of(&item["changes"])}),
            item["stdout"].clone(),
        ),
        "McpToolCall" => {
            let (server, tool) = item["server"].as_str().zip(item["tool"].as_str())?;
            let failure = || json!({"isError": true, "error": item["error"]});
            let result = item
                .get("result")
                .filter(|result| !result.is_null())
                .cloned()
                .unwrap_or_else(failure);
            (
                format!("{MCP_PREFIX}{server}{MCP_SEPARATOR}{tool}"),
                item["arguments"].clone(),
                result,
            )
        }
        _ => return None,
    };
    Some((Call { id: item["id"].as_str()?.to_owned(), tool, input }, result))
}

/// Without the shell that Codex puts round it.
fn script_of(command: &Value) -> String {
    let Some(words) = command.as_array() else {
        return command.as_str().unwrap_or_default().to_owned();
    };
    match words.iter().filter_map(Value::as_str).collect::<Vec<_>>()[..] {
        [_, "-lc" | "-c" | "-Command", script] | [_, "-NoProfile", "-Command", script] => {
            script.to_owned()
        }
        ref words => shlex::try_join(words.iter().copied()).unwrap_or_else(|_| words.join(" ")),
    }
}

fn patch_of(changes: &Value) -> String {
    let mut patch = "*** Begin Patch\n".to_owned();
    for (path, change) in changes.as_object().into_iter().flatten() {
        let text = |key: &str| change[key].as_str().unwrap_or_default();
        match text("type") {
            "add" => {
                patch.extend(["*** Add File: ", path, "\n"]);
                patch.extend(text("content").lines().flat_map(|line| ["+", line, "\n"]));
            }
            "delete" => patch.extend(["*** Delete File: ", path, "\n"]),
            _ => {
                patch.extend(["*** Update File: ", path, "\n"]);
                patch.extend(
                    change["move_path"]
                        .as_str()
                        .into_iter()
                        .flat_map(|to| ["*** Move to: ", to, "\n"]),
                );
                patch.extend(text("unified_diff").lines().flat_map(|line| [line, "\n"]));
            }
        }
    }
    patch + "*** End Patch\n"
}

/// The commands and patches that a script gives as strings in double quotes.
fn calls_in_script(payload: &Value) -> Vec<Call> {
    let call = |text: &str| {
        let (tool, rest) = match text.split_once('(')? {
            ("exec_command", arguments) => {
                ("Bash", arguments.split_once("cmd")?.1.split_once(':')?.1)
            }
            ("apply_patch", patch) => ("apply_patch", patch),
            _ => return None,
        };
        let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
        let command = strings.next()?.ok()?;
        // A string that goes on with `+` is only a part of the command.
        rest[strings.byte_offset()..].trim_start().strip_prefix([',', '}', ')'])?;

        let id = payload["call_id"].as_str()?.to_owned();
        Some(Call { id, tool: tool.to_owned(), input: json!({"command": command}) })
    };

    let script = payload["input"].as_str().unwrap_or_default();
    let starts = script.match_indices("tools.").take(MAX_SCRIPT_CALLS);
    starts.filter_map(|(at, lead)| call(&script[at + lead.len()..])).collect()
}
