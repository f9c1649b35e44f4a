//! The repository on each event and the commits of each call, from real git and a late shipper.

use std::fs::File;

use hooktrail_core::wire::Repository;
use serde_json::{Value, json};

use crate::support::{Collector, Machine, Outcome};

struct Shop {
    collector: Collector,
    machine: Machine,
    /// No record is sealed until the test asks, so each is read after all that followed it.
    shipper: Option<File>,
}

impl Shop {
    fn new(policy: Value) -> Self {
        let (collector, machine) = (Collector::start(), Machine::new());
        for (key, value) in policy.as_object().unwrap() {
            collector.seen().policy[key] = value.clone();
        }
        machine.install(&collector, &[]).expect_success();
        machine.write(
            ".gitconfig",
            "[user]\nname = A\nemail = a@example.com\n[init]\ndefaultBranch = main",
        );
        machine.write("shop/a", "a");

        let shop = Self { shipper: Some(machine.block_shipper()), collector, machine };
        shop.sh("git init -q && git add a && git commit -qm first && git init -q ../till");
        shop.sh("git remote add origin https://ann:hunter42@git.example.com/acme/shop.git");
        shop.sh("git -C ../till remote add up git@git.example.com:acme/till.git");
        shop
    }

    fn sh(&self, script: &str) -> String {
        let mut command = self.machine.program("bash");
        command.args(["-c", script]).current_dir(self.machine.path("shop"));
        Outcome::of(&mut command, b"").expect_success().trim().to_owned()
    }

    fn event(&self, name: &str, id: &str, script: &str) {
        self.machine.hook(&json!({
            "session_id": id, "cwd": self.machine.path("shop"), "hook_event_name": name,
            "tool_name": "Bash", "tool_input": {"command": script}, "tool_use_id": id,
        }));
    }

    fn call(&self, id: &str, script: &str) {
        self.event("PreToolUse", id, script);
        self.sh(script);
        self.event("PostToolUse", id, script);
    }

    fn after(&mut self, id: &str) -> Option<Repository> {
        if self.shipper.take().is_some() {
            self.machine.flush();
        }
        let mut events = self.collector.records("event").into_iter();
        events.rfind(|event| event.body["tool_use_id"] == id).unwrap().repository
    }

    fn made(&mut self, id: &str) -> String {
        let ids: Vec<_> =
            self.after(id).unwrap().made.into_iter().map(|commit| commit.id).collect();
        ids.join("\n")
    }
}

#[test]
fn each_call_has_the_commits_that_it_made_and_the_branch_of_its_time() {
    let mut shop = Shop::new(json!({}));
    let first = shop.sh("git rev-parse HEAD");
    shop.call("look", "git log --oneline; echo git commit");

    let mut expected = Vec::new();
    for (script, count) in [
        ("git checkout -qb fix/cart && touch b && git add b && git commit -q -m 'Add b'", 1),
        ("git commit -q --amend --no-edit --date=2020-01-01T00:00:00", 1),
        ("touch c; git add c; git commit -qm \"$(cat <<'EOF'\nAdd \"c\"\n\nIt's new.\nEOF\n)\"", 1),
        ("git checkout -q main && touch d && git add d && sh -c 'git commit -qm d'", 1),
        ("git checkout -q fix/cart && git rebase -q main", 2),
        ("git checkout -q main && git merge -q --no-ff --no-edit fix/cart", 1),
        ("git checkout -q fix/cart && git merge -q main", 0),
        ("git revert --no-edit HEAD^2", 1),
        ("GIT_COMMITTER_DATE=2020-01-01T00:00:00 git commit -q --allow-empty -m old", 1),
    ] {
        shop.call(&expected.len().to_string(), script);
        expected
            .push((script, shop.sh(&format!("git rev-list --topo-order --reverse -{count} HEAD"))));
    }

    for (index, (script, ids)) in expected.iter().enumerate() {
        assert_eq!(shop.made(&index.to_string()), *ids, "{script}");
    }
    assert_eq!(shop.after("4").unwrap().made[0].branch.as_deref(), Some("fix/cart"));
    let look = shop.after("look").unwrap();
    assert_eq!(look.remote.as_deref(), Some("git.example.com/acme/shop"));
    assert_eq!((look.commit, look.made), (Some(first), Vec::new()));
}

#[test]
fn the_branch_is_the_one_of_the_calls_time_also_with_packed_refs_or_a_detached_head() {
    let mut shop = Shop::new(json!({}));
    let first = shop.sh("git pack-refs --all && rm -r .git/logs && git rev-parse HEAD");
    shop.call("packed", "ls");
    assert_eq!(shop.after("packed").unwrap().commit.as_ref(), Some(&first));

    shop.shipper = Some(shop.machine.block_shipper());
    shop.call("before", "sleep 0.02");
    shop.call("detached", "sleep 0.02; git checkout -q --detach");
    assert_eq!(shop.after("before").unwrap().branch.as_deref(), Some("main"));
    let detached = shop.after("detached").unwrap();
    assert_eq!((detached.branch, detached.commit), (None, Some(first)));
}

#[test]
fn a_commit_is_found_in_another_repository_and_in_a_worktree_that_is_gone() {
    let mut shop = Shop::new(json!({}));
    shop.call("option", "git -C ../till -c a.b=c commit -q --allow-empty -m one");
    shop.call("cd", "(cd ~/till && git commit -q --allow-empty -m two); git status");
    shop.call(
        "tree",
        "git worktree add -qb side ../side && cd ../side && git commit -q --allow-empty -m 3",
    );
    shop.sh("git worktree add -qb gone ../gone");
    shop.call("gone", "cd ../gone && git commit -q --allow-empty -m 4");
    shop.sh("git worktree remove ../gone");

    assert_eq!(shop.made("option"), shop.sh("git -C ../till rev-parse HEAD~"));
    assert_eq!(shop.made("cd"), shop.sh("git -C ../till rev-parse HEAD"));
    assert_eq!(shop.after("cd").unwrap().remote.as_deref(), Some("git.example.com/acme/till"));
    assert_eq!(shop.made("tree"), shop.sh("git rev-parse side"));
    assert_eq!(shop.after("tree").unwrap().branch.as_deref(), Some("side"));
    assert_eq!(shop.made("gone"), shop.sh("git rev-parse gone"));
}

#[test]
fn calls_that_overlap_get_neither_each_others_commits_nor_a_persons() {
    let mut shop = Shop::new(json!({}));
    let commit = |message: &str| format!("git commit -q --allow-empty -m '{message}'");
    let calls =
        [("tests", "cargo test".to_owned()), ("one", commit("fix")), ("two", commit("fix more"))];

    calls.iter().for_each(|(id, script)| shop.event("PreToolUse", id, script));
    shop.sh(&[commit("fix more"), commit("by hand"), commit("fix")].join(";"));
    calls.iter().for_each(|(id, script)| shop.event("PostToolUse", id, script));

    assert_eq!(shop.made("tests"), "");
    assert_eq!(shop.made("one"), shop.sh("git rev-parse HEAD"));
    assert_eq!(shop.made("two"), shop.sh("git rev-parse HEAD~2"));
}

#[test]
fn the_capture_level_governs_it() {
    let mut shop = Shop::new(json!({"level": "facts"}));
    shop.call("quiet", "git commit -q --allow-empty -m a");
    assert_eq!(shop.after("quiet"), None);

    let mut shop = Shop::new(json!({"rules": [{"paths": ["till"], "level": "facts"}]}));
    shop.sh("ln -s ../till link");
    shop.call("named", "git -C ../till commit -q --allow-empty -m a");
    shop.call("linked", "git -C link commit -q --allow-empty -m b");
    assert_eq!(shop.after("named"), None);
    assert_eq!(shop.made("linked"), "");
}
