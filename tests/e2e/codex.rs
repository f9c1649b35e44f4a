//! The real Codex, through the rig, with direct calls and in its default script mode.

use hooktrail_tests::answers::{CODEX_GUARDED, assert_calls, but_unknown, call, verdicts};
use hooktrail_tests::{Collector, Engine, eventually, path};
use hooktrail_tests::{Machine, succeed};
use serde_json::json;

const AGENT_FLAGS: &[&str] = &["--", "--dangerously-bypass-hook-trust", "-s", "workspace-write"];
const DIRECT_CALLS: &[&str] = &["-m", "gpt-5.5"];
const SCRIPT_MODE: &[&str] = &[];

async fn run(collector: &Collector, install_flags: &[&str], agent_flags: &[&str]) {
    let machine = Machine::of_team("guarded");
    machine.install(collector, install_flags);
    let mut rig = machine.rig("codex", &path("rig/guarded/codex-script.json"));
    succeed(rig.args(AGENT_FLAGS).args(agent_flags));
    machine.flush(collector).await;
}

#[tokio::test]
#[ignore = "needs Codex and Postgres; run tests/run"]
async fn with_no_timing_direct_calls_are_explained() {
    let collector = Collector::start(Engine::Postgres).await;
    run(&collector, &["--no-timing"], DIRECT_CALLS).await;
    assert_calls(&collector.items("tool-calls", "agent:codex").await, CODEX_GUARDED);
    assert_eq!(collector.items("tool-calls", "file:*/shop/notes.txt").await.len(), 1);
}

#[tokio::test]
#[ignore = "needs Codex; run tests/run"]
async fn with_no_timing_it_is_not_guessed_which_call_of_a_script_a_hook_blocked() {
    let collector = Collector::start(Engine::Sqlite).await;
    run(&collector, &["--no-timing"], SCRIPT_MODE).await;
    let answers = but_unknown(CODEX_GUARDED, &["case-json-deny", "case-exit-two"]);
    assert_calls(&collector.items("tool-calls", "").await, &answers);
    let blocks = verdicts(&collector.items("hook-runs", "").await);
    assert_eq!(blocks, ["- PreToolUse block", "- PreToolUse block", "- Stop block"]);
}

#[tokio::test]
#[ignore = "needs Codex; run tests/run"]
async fn a_session_without_a_sandbox_is_found_even_if_only_facts_are_sent() {
    let collector = Collector::with_config(Engine::Sqlite, "[capture]\nlevel = 'facts'").await;
    let machine = Machine::of_team("guarded");
    machine.install(&collector, &[]);
    for sandbox in ["workspace-write", "danger-full-access"] {
        let mut rig = machine.rig("codex", &machine.script(json!([{"shell": "echo hello"}])));
        succeed(rig.args(["--", "--dangerously-bypass-hook-trust", "-s", sandbox]));
    }
    machine.flush(&collector).await;

    let found = async || {
        let findings = collector.items("findings", "kind:permissions-bypassed").await;
        let signs = findings.iter().map(|finding| finding["sign"].clone());
        Some(Vec::from_iter(signs)).filter(|signs| !signs.is_empty())
    };
    assert_eq!(eventually("the finding", found).await, ["no-sandbox"]);
}

#[tokio::test]
#[ignore = "needs Codex; run tests/run"]
async fn the_default_install_gives_every_answer_in_both_modes() {
    for mode in [DIRECT_CALLS, SCRIPT_MODE] {
        let collector = Collector::start(Engine::Sqlite).await;
        run(&collector, &[], mode).await;
        let calls = collector.items("tool-calls", "").await;
        assert_calls(&calls, CODEX_GUARDED);
        assert_eq!(call(&calls, "case-json-deny")["hook"], "guard.sh");
        let runs = collector.items("hook-runs", "").await;
        assert_eq!(runs.len(), 12, "{:#?}", verdicts(&runs));
        let failed_open = verdicts(&collector.items("hook-runs", "is:failed-open").await);
        assert_eq!(failed_open, ["guard.sh PreToolUse error", "guard.sh PreToolUse timeout"]);
    }
}

#[tokio::test]
#[ignore = "needs Codex; run tests/run"]
async fn approvals_are_right_in_both_modes() {
    let expected = [
        ("case-older-block", "blocked", "hook", Some("Blocked the old way")),
        ("case-fail-closed", "blocked", "hook", Some("")),
        ("case-no-event", "blocked", "rule", Some("approval request failed")),
        ("case-permission-allow", "succeeded", "hook", None),
        ("case-permission-deny", "blocked", "hook", Some("Not on this branch")),
        ("case-permission-rewrite", "blocked", "rule", Some("approval request failed")),
        ("case-unapproved", "blocked", "rule", Some("approval request failed")),
    ];
    for mode in [DIRECT_CALLS, SCRIPT_MODE] {
        let (collector, machine) =
            (Collector::start(Engine::Sqlite).await, Machine::of_team("protocol"));
        machine.install(&collector, &["--wrap"]);
        let steps = expected.map(|(name, ..)| json!({"shell": format!("touch {name}")}));
        let mut rig = machine.rig("codex", &machine.script(json!(steps)));
        rig.args(AGENT_FLAGS).args(["-c", "approval_policy='on-request'"]);
        succeed(rig.args(mode));
        machine.flush(&collector).await;
        let calls = collector.items("tool-calls", "").await;
        assert_calls(&calls, &expected);
        let failed_closed = call(&calls, "case-fail-closed");
        assert!(failed_closed["hook"] == "fail-closed.sh" && failed_closed["failed_open"] == false);
    }
}

#[tokio::test]
#[ignore = "needs Codex; run tests/run"]
async fn telemetry_says_who_allowed_a_call() {
    for protocol in ["binary", "json"] {
        let collector = Collector::start(Engine::Sqlite).await;
        let (url, token) = (&collector.url, collector.token("ingest"));
        let exporter = format!(
            r#"otel.exporter={{otlp-http={{endpoint="{url}/v1/logs",protocol="{protocol}",headers={{authorization="Bearer {token}"}}}}}}"#
        );
        run(&collector, &["--no-timing"], &["-c", &exporter]).await;
        let calls = collector.items("tool-calls", "").await;
        assert_eq!(calls.len(), CODEX_GUARDED.len());
        let failed = call(&calls, "case-tool-fails");
        assert_eq!([&failed["outcome"], &failed["decided_by"]], ["failed", "rule"]);
        assert_eq!(failed["evidence"], json!(["event", "transcript", "otlp"]));
    }
}
