//! The commands in these tests are harmless, and the programs that they name do nothing.

mod cases;
mod judging;
mod real_agents;
mod suggesting;

use hooktrail_permissions::{Agent, Call, Effect, Input, Rules, Verdict};
use serde_json::{Value, json};

const PROJECT: &str = "/home/ana/shop";

fn call_in(project: &str, agent: Agent, tool: &str, arguments: &Value) -> Call {
    let home = project.rsplit_once('/').unwrap().0;
    let transcript = format!("{home}/.claude/projects/shop/session.jsonl");
    Call::new(agent, tool, Input::Whole { arguments, folder: project, transcript: &transcript })
}

fn shell(agent: Agent, command: &str) -> Call {
    call_in(PROJECT, agent, "Bash", &json!({"command": command}))
}

fn decide(rules: &str, effect: Effect, call: &Call) -> Verdict {
    Rules::parse(rules, effect).unwrap_or_else(|cause| panic!("{rules}: {cause}")).decide(call)
}
