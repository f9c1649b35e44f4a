//! The real agents, through the rig and the shim. The team's Stop hook blocks the first Stop.

use hooktrail_tests::{Collector, Engine, Machine, path, succeed};

use super::{raised, rule};

#[tokio::test]
#[ignore = "needs Claude Code and Codex; run tests/run"]
async fn a_guarded_session_alerts_once_for_each_thing_and_waits_for_nobody() {
    let kinds = ["waiting", "finished", "blocked", "hook-failure", "silent"];
    let after = |kind| if kind == "waiting" { "after = '5s'" } else { "" };
    let rules = kinds.map(|kind| rule(kind, kind, after(kind)));
    let collector = Collector::with_config(Engine::Sqlite, &rules.concat()).await;
    let machine = Machine::of_team("guarded");
    machine.install(&collector, &["--wrap"]);
    succeed(&mut machine.rig("claude", &path("rig/guarded/claude-script.json")));
    let mut codex = machine.rig("codex", &path("rig/guarded/codex-script.json"));
    succeed(codex.args(["--", "--dangerously-bypass-hook-trust", "-s", "workspace-write"]));
    machine.flush(&collector).await;

    assert_eq!(raised(&collector, "finished", "agent").await, ["claude-code", "codex"]);
    assert_eq!(raised(&collector, "waiting", "text").await, [""; 0]);
    let failures = ["echo case-crash", "echo case-crash", "echo case-hang", "echo case-hang"];
    assert_eq!(raised(&collector, "hook-failure", "summary").await, failures);
    let blocked = collector.items("tool-calls", "outcome:blocked").await;
    assert_eq!(raised(&collector, "blocked", "text").await.len(), blocked.len());
    // The rig skips Codex's review of hooks, which the shim rightly reports as still due.
    let troubles = raised(&collector, "silent", "cause").await;
    assert!(troubles.iter().all(|cause| cause == "hooks-untrusted"), "{troubles:?}");
}
