//! The real Gemini CLI and Copilot CLI, whose hooks give calls no id.

use std::fs;

use hooktrail_tests::answers::{self, Answer, assert_calls, call, verdicts};
use hooktrail_tests::{Collector, Engine, Machine, path, succeed};
use serde_json::{Value, json};

const MCP_SERVER: &str = r#"
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "m", "version": "1"}},
        "tools/list": {"tools": [{"name": "say-it", "description": "Says it", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "Said"}]},
    }.get(request.get("method"))
    if "id" in request:
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
"#;

struct Agent {
    name: &'static str,
    flags: &'static [&'static str],
    before_tool: &'static str,
    mcp_tool: &'static str,
    delegate: fn() -> Value,
    guarded: &'static [Answer],
    failed_open: &'static [&'static str],
}

const GEMINI: Agent = Agent {
    name: "gemini",
    flags: &["--", "--yolo"],
    before_tool: "BeforeTool",
    mcp_tool: "mcp_team_tools_say-it",
    delegate: || json!({"tool": "invoke_agent", "input": {"agent_name": "generalist", "prompt": "Look"}}),
    guarded: answers::GEMINI_GUARDED,
    failed_open: &["error", "timeout"],
};

const COPILOT: Agent = Agent {
    name: "copilot",
    flags: &["--", "--allow-all-tools", "--deny-tool", "shell(git push)"],
    before_tool: "PreToolUse",
    mcp_tool: "team_tools-say-it",
    delegate: || {
        let task = json!({"agent_type": "general-purpose", "name": "look", "description": "Look", "prompt": "Look", "mode": "sync"});
        json!({"tool": "task", "input": task})
    },
    guarded: answers::COPILOT_GUARDED,
    failed_open: &["timeout"],
};

/// Of the steps that follow the guarded script, but for the one that delegates.
const FURTHER: &[Answer] = &[
    ("echo side by side", "succeeded", "unknown", None),
    ("echo side by side", "succeeded", "unknown", None),
    ("echo case-json-deny side by side", "blocked", "hook", Some("Destructive command")),
    ("echo 'Exit Code: 3'", "succeeded", "unknown", None),
    ("cat .env", "failed", "unknown", None),
    (r#"{"word":"mcp"}"#, "succeeded", "unknown", None),
    ("echo in-subagent", "succeeded", "unknown", None),
    ("echo case-json-deny in-subagent", "blocked", "hook", Some("Destructive command")),
];

fn team_with_server() -> Machine {
    let machine = Machine::of_team("guarded");
    let server = json!({"command": "python3", "args": [machine.write("server.py", MCP_SERVER)]});
    let servers = json!({"team_tools": server});
    machine.write(".copilot/mcp-config.json", &json!({"mcpServers": servers}).to_string());

    let settings = fs::read_to_string(machine.home().join(".gemini/settings.json")).unwrap();
    let with_servers = format!("{{\n  // The team's own.\n  \"mcpServers\": {servers},");
    machine.write(".gemini/settings.json", &settings.replacen('{', &with_servers, 1));
    machine
}

/// Returns the calls, without the one that delegates.
async fn run(agent: &Agent, collector: &Collector, machine: &Machine) -> Vec<Value> {
    let script = path(&format!("rig/guarded/{}-script.json", agent.name));
    let mut steps: Vec<Value> = serde_json::from_slice(&fs::read(script).unwrap()).unwrap();
    let shell = |command: &str| json!({"shell": command});
    let side_by_side =
        ["echo side by side", "echo case-json-deny side by side", "echo side by side"];
    steps.extend([
        json!({"parallel": side_by_side.map(shell)}),
        shell("echo 'Exit Code: 3'"),
        shell("cat .env"),
        json!({"tool": agent.mcp_tool, "input": {"word": "mcp"}}),
        (agent.delegate)(),
        shell("echo in-subagent"),
        shell("echo case-json-deny in-subagent"),
    ]);
    succeed(machine.rig(agent.name, &machine.script(steps.into())).args(agent.flags));
    machine.flush(collector).await;

    let sessions = collector.items("sessions", "").await;
    assert!(sessions.len() == 1 && sessions[0]["agent"] == agent.name, "{sessions:#?}");

    let mut calls = collector.items("tool-calls", "").await;
    let delegates =
        |call: &mut Value| call["tool"] == (agent.delegate)()["tool"] || call["tool"] == "Agent";
    assert_eq!(calls.extract_if(.., delegates).count(), 1);
    calls
}

async fn the_default_install_gives_every_answer(agent: &Agent, engine: Engine) {
    let (collector, machine) = (Collector::start(engine).await, team_with_server());
    machine.install(&collector, &[]);
    let calls = run(agent, &collector, &machine).await;

    assert_calls(&calls, &[agent.guarded, FURTHER].concat());
    assert_eq!(call(&calls, "case-tool-fails")["exit_code"], 2);
    assert_eq!(call(&calls, r#""mcp"}"#)["tool"], "mcp__team_tools__say-it");
    assert!(call(&calls, "deny in-subagent")["subagent"].is_string());

    let guard = format!("guard-{}.sh", agent.name);
    assert_eq!(call(&calls, "case-json-deny")["hook"], *guard);
    let runs = collector.items("hook-runs", "").await;
    assert_eq!(runs.len(), 19, "{:#?}", verdicts(&runs));
    let slow =
        runs.iter().find(|run| run["tool_use_id"] == call(&calls, "case-slow")["tool_use_id"]);
    assert!(slow.unwrap()["duration_ms"].as_f64().unwrap() >= 300.0);

    let failed_open = verdicts(&collector.items("hook-runs", "is:failed-open").await);
    let expected =
        agent.failed_open.iter().map(|word| format!("{guard} {} {word}", agent.before_tool));
    assert_eq!(failed_open, Vec::from_iter(expected));

    collector.await_followers().await;
    let findings = collector.items("findings", "").await;
    assert!(findings.iter().any(|finding| finding.to_string().contains(".env")), "{findings:#?}");
    assert!(!collector.text("/hooks").await.contains("Hooks that are not timed"));

    // It fails for the team's Codex hooks, which nobody has trusted.
    let report = String::from_utf8(machine.shim(&["doctor"]).output().unwrap().stdout).unwrap();
    assert_eq!(report.matches("installed; 1 of your 1 hook(s) are timed").count(), 2, "{report}");
}

/// The rule reaches the transcript's rows, and their outcomes still find their calls.
async fn outcomes_need_neither_timing_nor_inputs(agent: &Agent) {
    let config = "[[capture.rule]]\npath = '**/shop/**'\nlevel = 'facts'";
    let collector = Collector::with_config(Engine::Sqlite, config).await;
    let machine = team_with_server();
    machine.install(&collector, &["--no-timing"]);
    let calls = run(agent, &collector, &machine).await;

    let mut outcomes = Vec::from_iter(calls.iter().map(|call| call["outcome"].as_str().unwrap()));
    let mut expected = Vec::from_iter(agent.guarded.iter().chain(FURTHER).map(|answer| answer.1));
    outcomes.sort_unstable();
    expected.sort_unstable();
    assert_eq!(outcomes, expected, "{calls:#?}");

    let records = json!([calls, collector.items("events", "").await]).to_string();
    assert!(!records.contains("case-") && !records.contains("Destructive"), "{records}");
    assert!(collector.text("/hooks").await.contains("Hooks that are not timed"));
}

#[tokio::test]
#[ignore = "needs Gemini CLI and Postgres; run tests/run"]
async fn gemini_gives_every_answer() {
    the_default_install_gives_every_answer(&GEMINI, Engine::Postgres).await;
}

#[tokio::test]
#[ignore = "needs Copilot CLI; run tests/run"]
async fn copilot_gives_every_answer() {
    the_default_install_gives_every_answer(&COPILOT, Engine::Sqlite).await;
}

#[tokio::test]
#[ignore = "needs Gemini CLI; run tests/run"]
async fn gemini_gives_outcomes_with_no_timing_and_no_inputs() {
    outcomes_need_neither_timing_nor_inputs(&GEMINI).await;
}

#[tokio::test]
#[ignore = "needs Copilot CLI; run tests/run"]
async fn copilot_gives_outcomes_with_no_timing_and_no_inputs() {
    outcomes_need_neither_timing_nor_inputs(&COPILOT).await;
}
