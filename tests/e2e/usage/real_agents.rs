//! The real agents. The scripted model states 120 tokens in and 30 out, unless a step says otherwise.

use std::process::Command;

use hooktrail_tests::{Collector, Machine, eventually, succeed};
use serde_json::{Value, json};

use super::{Tokens, enrolled, import, lines};

fn costly(usage: Value) -> Value {
    let mut step = json!({"shell": "echo costly", "usage": usage});
    for (class, count) in
        [("input", 1_000), ("output", 200), ("reasoning", 40), ("cache_read", 5_000)]
    {
        step["usage"][class] = count.into();
    }
    step
}

fn run(machine: &Machine, agent: &str, steps: Value, flags: &[&str]) {
    succeed(machine.rig(agent, &machine.script(steps)).args(flags));
}

async fn tokens_by(collector: &Collector, by: &str) -> Vec<Tokens> {
    lines(collector, by).await.into_iter().map(|(_, tokens)| tokens).collect()
}

/// Another machine, whose hooks have seen nothing, imports the same transcripts.
async fn assert_imported(machine: &Machine, folder: &str, expected: &[Tokens]) -> Collector {
    let other = Machine::default();
    let collector = enrolled(&other).await;
    let copy = other.home().join(folder);
    std::fs::create_dir_all(&copy).unwrap();

    // In order of age, as they were made, and no two within one tick of the files' clock.
    let script = r#"set -e; find . -type f | xargs ls -tr |
        while read -r file; do cp --parents "$file" "$0"; sleep 0.01; done"#;
    succeed(
        Command::new("sh").args(["-c", script]).arg(copy).current_dir(machine.home().join(folder)),
    );
    import(&other, &collector).await;
    assert_eq!(tokens_by(&collector, "session").await, expected, "imported");
    collector
}

#[tokio::test]
#[ignore = "needs Claude Code; run tests/run"]
async fn claude_code_with_a_subagent_a_fork_and_then_telemetry() {
    let machine = Machine::default();
    let collector = enrolled(&machine).await;
    let shop = machine.home().join("shop");
    succeed(Command::new("git").arg("init").arg(&shop));
    succeed(Command::new("git").current_dir(&shop).args([
        "remote",
        "add",
        "origin",
        "git@git.example.com:team/shop.git",
    ]));

    let mut two_calls = costly(json!({"cache_write": 300, "cache_write_1h": 70}));
    two_calls["parallel"] = json!([{"shell": "echo a"}, {"shell": "echo b"}]);
    let task = json!({"description": "Look", "prompt": "Look", "model": "haiku", "run_in_background": false});
    let steps = json!([two_calls, {"tool": "Agent", "input": task}, {"shell": "echo inside"}]);
    run(&machine, "claude", steps, &["--", "--model", "opus"]);

    // Nothing is flushed, so the shipper has to send them by itself.
    let first = [1_480, 360, 5_000, 300, 70];
    let has_come = async || (tokens_by(&collector, "session").await == [first]).then_some(());
    eventually("the turn's tokens", has_come).await;
    assert_eq!(lines(&collector, "repo").await, [("git.example.com/team/shop".to_owned(), first)]);
    let [inside] = &collector.items("tool-calls", "model:*haiku*").await[..] else { panic!() };
    assert_eq!(inside["summary"], "echo inside");
    assert!(collector.items("records", "kind:usage").await.len() <= 3);

    let token = collector.token("ingest");
    let telemetry = [
        "CLAUDE_CODE_ENABLE_TELEMETRY=1".to_owned(),
        "CLAUDE_CODE_OTEL_SHUTDOWN_TIMEOUT_MS=60000".to_owned(),
        "OTEL_LOGS_EXPORTER=otlp".to_owned(),
        "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL=http/protobuf".to_owned(),
        format!("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT={}/v1/logs", collector.url),
        format!("OTEL_EXPORTER_OTLP_LOGS_HEADERS=Authorization=Bearer {token}"),
    ];
    let telemetry =
        Vec::from_iter(telemetry.iter().flat_map(|setting| ["--env", setting.as_str()]));
    let with_telemetry =
        |flags: &[&str]| run(&machine, "claude", json!([]), &[&telemetry, flags].concat());

    with_telemetry(&["--", "--continue", "--fork-session"]);
    machine.flush(&collector).await;
    let by_transcript = [first, [120, 30, 0, 0, 0]];
    assert_eq!(tokens_by(&collector, "session").await, by_transcript);

    // No transcript has the requests for a summary.
    with_telemetry(&["--prompt", "/compact", "--", "--continue"]);
    machine.flush(&collector).await;
    let logged = collector.items("records", "kind:otlp event:api_request").await.len() as i64;
    assert!(logged > 1);
    assert_eq!(
        tokens_by(&collector, "session").await,
        [first, [120 * logged, 30 * logged, 0, 0, 0]]
    );
    assert_imported(&machine, ".claude/projects", &by_transcript).await;
}

#[tokio::test]
#[ignore = "needs Codex; run tests/run"]
async fn codex_with_telemetry_a_fork_and_another_model_and_sandbox() {
    let machine = Machine::default();
    let collector = enrolled(&machine).await;
    let (url, token) = (&collector.url, collector.token("ingest"));
    let exporter = format!(
        r#"otel.exporter={{otlp-http={{endpoint="{url}/v1/logs",protocol="json",headers={{authorization="Bearer {token}"}}}}}}"#
    );
    let codex = |step: Value, flags: &[&str]| {
        let common = ["--", "--dangerously-bypass-hook-trust", "-c", &exporter];
        run(&machine, "codex", json!([step]), &[&common, flags].concat());
    };

    codex(costly(json!({"cache_write": 300})), &["-m", "gpt-5.5", "-s", "workspace-write"]);
    machine.flush(&collector).await;
    let id = lines(&collector, "session").await.remove(0).0;
    codex(
        json!({"shell": "echo forked"}),
        &["-m", "gpt-5.5", "-s", "workspace-write", "fork", &id],
    );
    codex(json!({"shell": "echo resumed"}), &["-m", "gpt-5.4", "-s", "read-only", "resume", &id]);
    machine.flush(&collector).await;

    let expected = [[1_360, 330, 5_000, 300, 0], [240, 60, 0, 0, 0]];
    assert_eq!(tokens_by(&collector, "session").await, expected);
    assert_eq!(collector.items("records", "kind:otlp event:sse_event").await.len(), 6);
    for filter in ["model:gpt-5.4", "sandbox:read-only", "version:0.177.* -model:gpt-5.5"] {
        let calls = collector.items("tool-calls", filter).await;
        assert_eq!(
            Vec::from_iter(calls.iter().map(|call| &call["summary"])),
            ["echo resumed"],
            "{filter}"
        );
    }

    let imported = assert_imported(&machine, ".codex/sessions", &expected).await;
    assert_eq!(imported.items("tool-calls", "sandbox:workspace-write").await.len(), 2);
}

#[tokio::test]
#[ignore = "needs Gemini CLI; run tests/run"]
async fn gemini_with_a_subagent_and_telemetry() {
    let machine = Machine::default();
    let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}});
    machine.write(".gemini/settings.json", &settings.to_string());
    let collector = enrolled(&machine).await;

    let telemetry = [
        "GEMINI_TELEMETRY_ENABLED=true".to_owned(),
        "GEMINI_TELEMETRY_OTLP_PROTOCOL=http".to_owned(),
        format!("GEMINI_TELEMETRY_OTLP_ENDPOINT={}", collector.url),
        format!("OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer {}", collector.token("ingest")),
    ];
    let mut flags =
        Vec::from_iter(telemetry.iter().flat_map(|setting| ["--env", setting.as_str()]));
    flags.extend(["--", "--yolo"]);
    let delegate =
        json!({"tool": "invoke_agent", "input": {"agent_name": "generalist", "prompt": "Look"}});
    let finish = json!({"tool": "complete_task", "input": {"result": "Seen"}});
    run(&machine, "gemini", json!([costly(json!({})), delegate, finish]), &flags);
    machine.flush(&collector).await;

    // The agent's own statistics have three requests of each thread.
    let expected = [1_600, 390, 5_000, 0, 0];
    assert_eq!(lines(&collector, "model").await, [("gemini-2.5-pro".to_owned(), expected)]);
    assert_eq!(collector.items("records", "kind:otlp event:api_response").await.len(), 6);
    assert_eq!(collector.items("tool-calls", "model:gemini-2.5-pro costly").await.len(), 1);
    assert_imported(&machine, ".gemini/tmp", &[expected]).await;
}

#[tokio::test]
#[ignore = "needs Copilot CLI; run tests/run"]
async fn copilot_with_a_subagent_and_then_resumed() {
    let machine = Machine::default();
    machine.write(".copilot/settings.json", "{}");
    let collector = enrolled(&machine).await;

    let task = json!({"agent_type": "general-purpose", "name": "look", "description": "Look", "prompt": "Look", "mode": "sync"});
    let steps = json!([costly(json!({"cache_write": 300})), {"tool": "task", "input": task}]);
    run(&machine, "copilot", steps, &["--", "--allow-all-tools"]);
    run(&machine, "copilot", json!([]), &["--", "--allow-all-tools", "--continue"]);
    machine.flush(&collector).await;

    let expected = [1_480, 360, 5_000, 300, 0];
    assert_eq!(lines(&collector, "model").await, [("claude-sonnet-4".to_owned(), expected)]);
    assert_eq!(
        collector.items("tool-calls", "model:claude-sonnet-4 version:1.0.* costly").await.len(),
        1
    );
    assert_imported(&machine, ".copilot/session-state", &[expected]).await;
}
