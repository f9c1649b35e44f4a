//! What can our agents reach, what has changed, and are the guards in place?

use std::fs;
use std::process::Command;

use hooktrail_tests::{Collector, Engine, Machine, eventually, on_both_engines, path, succeed};
use reqwest::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

on_both_engines!(
    changes_are_listed_and_found_and_what_is_current_outlives_them,
    each_version_of_a_guard_has_its_own_runs_and_a_required_one_is_checked,
    a_decision_clears_the_doubt_about_one_command_only,
);

const TEAM_RULE: &str = "title: Deny rule removed
id: 3b0c6a52-6d53-4f0e-9d55-0f5d1d7c9a11
level: medium
logsource: {product: hooktrail, category: inventory}
detection:
  selection: {Kind: permission-rule, Change: removed, Detail: deny}
  condition: selection
";

/// These fields of each item, in order.
async fn told(collector: &Collector, list: &str, filter: &str, fields: &[&str]) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let line =
        |item: &Value| Vec::from_iter(fields.iter().map(|field| text(&item[field]))).join(" ");
    let mut lines = Vec::from_iter(collector.items(list, filter).await.iter().map(line));
    lines.sort();
    lines
}

async fn require(collector: &Collector, requirement: Value) -> u16 {
    let request = collector.request(Method::POST, "/api/v1/required-hooks");
    request
        .bearer_auth(&collector.admin_token)
        .json(&requirement)
        .send()
        .await
        .unwrap()
        .status()
        .as_u16()
}

/// Written by another process: a file that a child of this one has inherited cannot be run.
fn script(machine: &Machine, name: &str, text: &str) -> String {
    let write = ["-c", r#"printf %s "$1" >"$0" && chmod 755 "$0""#, name, text];
    succeed(Command::new("sh").args(write).current_dir(machine.home()));
    hex::encode(Sha256::digest(text))
}

async fn changes_are_listed_and_found_and_what_is_current_outlives_them(engine: Engine) {
    let machine = Machine::default();
    let rules = machine.write("rules/deny.yml", TEAM_RULE);
    let config = format!("[findings]\nrules = [{:?}]", rules.parent().unwrap());
    let collector = Collector::with_config(engine, &config).await;
    let settings = |mode: &str, deny: &[&str]| {
        machine.write(
            ".claude/settings.json",
            &json!({"permissions": {"defaultMode": mode, "deny": deny}}).to_string(),
        )
    };
    let servers =
        |servers: Value| machine.write(".claude.json", &json!({"mcpServers": servers}).to_string());
    let changes = async || told(&collector, "inventory-changes", "", &["change", "name"]).await;

    // A baseline is no change and no finding, whatever it holds.
    settings("default", &["Bash(git push *)"]);
    servers(json!({"old": {"command": "/tmp/old", "env": {"MODE": "a"}}}));
    machine.install(&collector, &["--agent", "codex"]);
    collector.await_followers().await;
    assert_eq!(
        told(&collector, "inventory", "", &["kind", "name", "agent", "scope"]).await,
        [
            "mcp-server old claude-code user",
            "permission-rule Bash(git push *) claude-code user",
            "setting permissions.defaultMode claude-code user",
        ]
    );
    assert!(changes().await.is_empty() && collector.items("findings", "").await.is_empty());

    machine.write(".claude/settings.json", "{\"permissions\": ");
    machine.flush(&collector).await;
    assert_eq!(collector.items("inventory", "state:unparsable").await.len(), 2);
    assert!(collector.text("/inventory").await.contains("1 file could not be read"));
    assert!(collector.text("/inventory/files?q=-state:read").await.contains("settings.json"));
    assert!(changes().await.is_empty());

    settings("bypassPermissions", &[]);
    servers(
        json!({"old": {"command": "/tmp/old", "env": {"MODE": "b"}}, "fresh": {"command": "/tmp/fresh"}}),
    );
    machine.flush(&collector).await;
    collector.await_followers().await;
    let expected = [
        "added fresh",
        "changed old",
        "changed permissions.defaultMode",
        "removed Bash(git push *)",
    ];
    assert_eq!(changes().await, expected);
    assert_eq!(
        told(&collector, "findings", "", &["kind", "name"]).await,
        ["permissions-bypassed permissions.defaultMode", "suspicious-code fresh", "team-rule Bash"]
    );
    assert!(collector.text("/findings").await.contains("/inventory/changes?q=record:"));
    let page = collector.text("/inventory").await;
    assert!(
        page.contains("/tmp/fresh")
            && page.contains("Was default")
            && page.matches(">new<").count() == 1
    );

    let current = collector.items("inventory", "").await;
    succeed(&mut collector.command(&["rebuild"]));
    assert_eq!(
        (changes().await, collector.items("inventory", "").await),
        (expected.map(String::from).into(), current.clone())
    );

    collector.set_config("[[retention]]\ncontent = '1s'\nfacts = '1s'");
    eventually("the reports to expire", async || {
        succeed(&mut collector.command(&["retention", "run"]));
        collector.items("records", "kind:inventory").await.is_empty().then_some(())
    })
    .await;
    succeed(&mut collector.command(&["rebuild"]));
    assert_eq!((changes().await, collector.items("inventory", "").await), (Vec::new(), current));

    servers(json!({}));
    machine.flush(&collector).await;
    assert_eq!(changes().await, ["removed fresh", "removed old"]);
}

async fn a_decision_clears_the_doubt_about_one_command_only(engine: Engine) {
    let (collector, machine) = (Collector::start(engine).await, Machine::default());
    let refusal = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}});
    script(&machine, "guard.sh", &format!("#!/bin/sh\necho '{refusal}'\n"));
    let configure = |variable: &str| {
        let hook = json!({"type": "command", "command": format!("{variable}=1 ~/guard.sh")});
        let settings = json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}});
        machine.write(".claude/settings.json", &settings.to_string());
    };
    let flaws = async || {
        machine.flush(&collector).await;
        told(&collector, "inventory", "flaw:*", &["flaw"]).await
    };

    configure("STRICT");
    machine.install(&collector, &[]);
    assert_eq!(flaws().await, ["altered-command"]);

    let home = machine.home().to_str().unwrap();
    let event = json!({
        "session_id": "s", "cwd": home, "hook_event_name": "PreToolUse", "tool_name": "Bash",
        "tool_use_id": "1", "tool_input": {"command": "ls"},
    });
    let wrap = ["wrap", "--agent", "claude-code", "--", &format!("{home}/guard.sh")];
    machine.feed(&wrap, event.to_string().as_bytes());
    assert!(flaws().await.is_empty());

    configure("SKIP");
    assert_eq!(flaws().await, ["altered-command"]);
}

async fn each_version_of_a_guard_has_its_own_runs_and_a_required_one_is_checked(engine: Engine) {
    let (collector, machine) = (Collector::start(engine).await, Machine::default());
    let approved = script(&machine, "guard.sh", "#!/bin/sh\nexit 0\n");
    script(&machine, "idle.sh", "#!/bin/sh\nexit 0\n");
    script(&machine, "crash.sh", "#!/bin/sh\nfalse\n");
    let hooks = ["guard.sh", "idle.sh", "crash.sh"]
        .map(|name| json!({"type": "command", "command": format!("~/{name}")}));
    machine.write(
        ".claude/settings.json",
        &json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": hooks}]}}).to_string(),
    );
    machine.install(&collector, &[]);

    let home = machine.home().to_str().unwrap();
    let call = |id: &str| {
        let event = json!({
            "session_id": "s", "cwd": home, "hook_event_name": "PreToolUse", "tool_name": "Bash",
            "tool_use_id": id, "tool_input": {"command": "ls"},
        });
        machine.feed(&["hook", "--agent", "claude-code"], event.to_string().as_bytes());
        for name in ["guard.sh", "crash.sh"] {
            let wrap = ["wrap", "--agent", "claude-code", "--", &format!("{home}/{name}")];
            machine.feed(&wrap, event.to_string().as_bytes());
        }
    };
    let checks =
        async || told(&collector, "required-hook-checks", "", &["name", "agent", "state"]).await;

    assert_eq!(require(&collector, json!({"name": "guard.sh", "digests": ["3fa9"]})).await, 400);
    assert_eq!(require(&collector, json!({"name": "guard.sh", "digests": [approved]})).await, 200);
    for name in ["idle.sh", "crash.sh"] {
        assert_eq!(require(&collector, json!({"name": name, "agent": "claude-code"})).await, 200);
    }

    ["1", "2", "3"].into_iter().for_each(call);
    machine.flush(&collector).await;
    assert_eq!(
        checks().await,
        [
            "crash.sh claude-code cannot-work",
            "guard.sh claude-code ok",
            "guard.sh codex missing",
            "idle.sh claude-code never-fires",
        ]
    );
    assert_eq!(
        told(&collector, "inventory", "flaw:*", &["name", "flaw"]).await,
        ["crash.sh only-exits-1", "idle.sh never-fires"]
    );

    // No flush comes between the last run of one version and the first of the next.
    call("4");
    // A file's time lags by up to a tick of the kernel's clock.
    tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    let altered = script(&machine, "guard.sh", "#!/bin/sh\nsleep 0.2\nexit 0\n");
    call("5");
    machine.flush(&collector).await;
    assert!(checks().await.contains(&"guard.sh claude-code altered".to_owned()));
    for (digest, expected) in [(&approved, "0 4"), (&altered, "1 1")] {
        assert_eq!(
            told(
                &collector,
                "guards",
                &format!("name:guard.sh digest:{digest}"),
                &["devices", "runs"]
            )
            .await,
            [expected]
        );
    }
    assert!(
        collector.items("guards", &format!("digest:{altered}")).await[0]["p50_ms"]
            .as_f64()
            .unwrap()
            > 190.0
    );

    let health = collector.text("/api/v1/health").await;
    assert!(
        health.contains("1 missing, 1 altered, 1 cannot-work, 1 never-fires")
            && health.contains("broken-guards"),
        "{health}"
    );
    let page = collector.text("/guards").await;
    assert!(page.contains(&altered) && page.contains("1 altered") && page.contains("only-exits-1"));
    assert!(collector.text("/guards/required?q=state:missing").await.contains("codex"));

    machine.write(".claude/settings.json", "{");
    machine.flush(&collector).await;
    assert_eq!(require(&collector, json!({"name": "other.sh", "agent": "claude-code"})).await, 200);
    assert!(checks().await.contains(&"other.sh claude-code unknown".to_owned()));
}

#[tokio::test]
#[ignore = "needs the four agents; run tests/run"]
async fn real_agents_have_their_servers_listed_and_their_guards_timed() {
    let (collector, machine) =
        (Collector::start(Engine::Sqlite).await, Machine::of_team("guarded"));
    machine.install(&collector, &[]);
    machine
        .write("shop/.mcp.json", r#"{"mcpServers": {"db": {"command": "/tmp/no-such-server"}}}"#);

    let steps =
        machine.script(json!([{"shell": "echo case-plain"}, {"shell": "echo case-exit-two"}]));
    for (agent, flags) in [
        ("claude", &["--strict-mcp-config"][..]),
        ("codex", &["--dangerously-bypass-hook-trust", "-s", "workspace-write"]),
        ("gemini", &["--yolo"]),
        ("copilot", &["--allow-all-tools", "--disable-mcp-server", "db"]),
    ] {
        succeed(machine.rig(agent, &steps).arg("--").args(flags));
    }
    machine.flush(&collector).await;

    assert_eq!(
        told(&collector, "guards", "is:guard", &["name", "runs", "blocks", "flawed_devices"]).await,
        ["guard-copilot.sh 2 1 0", "guard-gemini.sh 2 1 0", "guard.sh 4 2 0"]
    );
    let digest = hex::encode(Sha256::digest(fs::read(path("rig/guarded/hooks/guard.sh")).unwrap()));
    assert_eq!(
        told(&collector, "inventory", &format!("digest:{digest}"), &["agent"]).await,
        ["claude-code", "codex"]
    );
    assert_eq!(
        told(
            &collector,
            "inventory-changes",
            "kind:mcp-server",
            &["change", "name", "agent", "project"]
        )
        .await,
        ["first-seen db claude-code shop", "first-seen db copilot shop"]
    );
    assert!(collector.text("/inventory").await.contains("/tmp/no-such-server"));
}
