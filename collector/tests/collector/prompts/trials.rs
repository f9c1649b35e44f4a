//! `would_deny:` and `would_allow:`, and what they say that they cannot tell.

use hooktrail_tests::{Collector, Engine, event, on_both_engines};
use reqwest::Method;
use serde_json::{Value, json};

use super::{answer, expire_content_of};

on_both_engines!(a_rule_finds_its_calls_and_counts_its_doubts);

const PUSH: &str = r#""Bash(git push *)""#;

fn call(session: &str, id: &str, tool: &str, input: Value) -> Value {
    event(session, "PreToolUse", json!({"tool_name": tool, "tool_use_id": id, "tool_input": input}))
}

fn shell(session: &str, id: &str, command: &str) -> Value {
    call(session, id, "Bash", json!({"command": command}))
}

fn of_codex(mut record: Value) -> Value {
    record["agent"] = "codex".into();
    record
}

async fn send_history(collector: &Collector) {
    let long = format!("echo {} && git push", "a".repeat(5_000));
    let records = [
        shell("plain", "push", "git push origin main"),
        shell("plain", "chain", "make && timeout 5 git push"),
        shell("plain", "long", &long),
        shell("plain", "inside", "cd /home/dev/shop/web && npm test | tail -3"),
        shell("plain", "outside", "cd /etc && npm test"),
        shell("quiet", "quoted", "echo 'git push'"),
        call("quiet", "env", "Read", json!({"file_path": "/home/dev/shop/api/.env"})),
        call("quiet", "query", "mcp__db__query", json!({"sql": "select 1"})),
        shell("hidden", "withheld", "[withheld: policy]"),
        of_codex(shell("codex", "codex-push", "ls && git push")),
        of_codex(shell("codex", "codex-redirect", "git push 2>&1")),
    ];
    collector.device("ana", "laptop").await.send(&records).await;
    collector.device("bo", "desk").await.send(&[shell("old", "expired", "git push")]).await;
    expire_content_of(collector, "bo").await;
}

async fn a_rule_finds_its_calls_and_counts_its_doubts(engine: Engine) {
    let collector = Collector::start(engine).await;
    send_history(&collector).await;

    #[rustfmt::skip]
    let searches = [
        ("tool-calls", "would_deny:PUSH", "chain long push", 2),
        ("tool-calls", "would_allow:PUSH", "long push", 2),
        ("tool-calls", "unsure_deny:PUSH", "expired withheld", 0),
        ("tool-calls", "-would_deny:PUSH tool:Bash agent:claude-code", "inside outside quoted", 2),
        ("tool-calls", "would_deny:PUSH OR user:bo", "chain expired long push", 1),
        ("tool-calls", "would_deny:PUSH -would_allow:PUSH user:ana", "chain", 1),
        ("tool-calls", "would_deny:PUSH input:origin", "push", 0),
        ("tool-calls", r#"would_allow:"Bash(npm test)" session:plain"#, "inside", 0),
        ("tool-calls", r#"would_allow:"Bash(make), Bash(git push)" session:plain"#, "chain long", 0),
        ("tool-calls", r#"would_deny:"prefix(git push)""#, "codex-push", 0),
        ("tool-calls", "would_deny:Read(.env)", "env", 2),
        ("tool-calls", "would_deny:mcp__*", "query", 0),
        ("events", "would_deny:PUSH", "chain long push", 2),
        ("sessions", "would_deny:PUSH", "plain", 2),
        ("sessions", "-would_deny:PUSH", "codex quiet", 2),
    ];
    for (list, filter, expected, doubts) in searches {
        let filter = filter.replace("PUSH", PUSH);
        let page = answer(&collector, list, &[("q", &filter)]).await;
        let key = if list == "sessions" { "session_id" } else { "tool_use_id" };
        let items = page["items"].as_array().unwrap().iter();
        let mut found = Vec::from_iter(items.map(|item| item[key].as_str().unwrap()));
        found.sort_unstable();
        let counted = &page["not_searched"]["cannot_tell"];
        assert_eq!(
            (found.join(" ").as_str(), counted),
            (expected, &json!(doubts)),
            "{list} {filter}"
        );
    }

    let filter = format!("would_deny:{PUSH}");
    let counts = answer(&collector, "tool-calls/counts", &[("q", &filter), ("by", "user")]).await;
    assert_eq!([&counts["items"][0]["count"], &counts["not_searched"]["cannot_tell"]], [3, 2]);
    assert_eq!(counts["not_searched"]["cannot_tell_search"], format!("unsure_deny:{PUSH}"));

    // The count goes on from page to page.
    let mut page = json!({"next_cursor": ""});
    while let Some(cursor) = page["next_cursor"].as_str() {
        let parameters = [("q", filter.as_str()), ("limit", "1"), ("cursor", cursor)];
        page = answer(&collector, "tool-calls", &parameters).await;
    }
    assert_eq!(page["not_searched"]["cannot_tell"], 2);

    let listed = collector.text("/calls?q=would_deny:Bash(git*)").await;
    assert!(listed.contains("Cannot tell:") && listed.contains("q=unsure_deny"), "{listed}");
    let said = String::from_utf8(collector.run(&["search", &filter]).stderr).unwrap();
    assert!(said.contains("Cannot tell: whether the rule decides 2 tool calls"), "{said}");

    let malformed = collector.request(Method::GET, "/api/v1/tool-calls?q=would_deny:Write(src)");
    let refusal = malformed.bearer_auth(&collector.admin_token).send().await.unwrap();
    assert_eq!(refusal.status(), 400);
    assert!(refusal.text().await.unwrap().contains("write Edit"));
}
