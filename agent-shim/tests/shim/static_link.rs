//! The static shim for Linux, on a machine whose accounts and names come from NSS modules.

use std::fs;

use crate::support::{Collector, Machine, Outcome, SHIM, eventually, fake_token, tool_event};

const USER_ID: u32 = 4242;

/// Runs the shim with no variables, as a user whom only `extrausers` knows. `setup` is run before.
fn run_as_directory_user(machine: &Machine, setup: &str, words: &[&str], input: &[u8]) -> Outcome {
    let script = format!(
        r#"{setup} mount --bind users /var/lib/extrausers && mount --bind etc /etc &&
           exec unshare --map-user={USER_ID} env -i "$PWD/hooktrail-shim" "$@""#
    );
    Outcome::of(
        machine.program("unshare").args(["-rm", "sh", "-c", &script, "sh"]).args(words),
        input,
    )
}

#[test]
#[ignore = "needs mount namespaces, libnss-extrausers and libnss-myhostname; run tests/run"]
fn accounts_and_names_come_from_the_machines_modules_and_none_is_loaded() {
    let (collector, machine) = (Collector::start(), Machine::new());
    // Through another process, so that no child of this one inherits the file while it is written.
    Outcome::of(machine.program("cp").args([SHIM, "hooktrail-shim"]), b"").expect_silence();
    let account = format!("ana.lima:x:{USER_ID}:{USER_ID}::{}:/bin/sh\n", machine.home().display());
    machine.write("users/passwd", &account);
    machine.write("etc/passwd", "");
    machine.write("etc/nsswitch.conf", "passwd: files extrausers\nhosts: files myhostname\n");
    let run =
        |setup, words: &[&str], input: &[u8]| run_as_directory_user(&machine, setup, words, input);

    // Neither the hosts file nor DNS knows this name.
    let url = collector.url.replace("127.0.0.1", "collector.localhost");
    let install = ["install", "--url", &url, "--allow-http", "--token", &fake_token('e')];
    run("", &install, b"").expect_success();
    assert_eq!(collector.seen().enrollments[0]["user"], "ana.lima");
    assert!(machine.path(".hooktrail/device.json").exists());

    run("", &["hook"], tool_event("PreToolUse", "call-1").to_string().as_bytes()).expect_silence();
    eventually("the event arrives", || collector.records("event").len() == 1);
    let mapped = fs::read_to_string(format!("/proc/{}/maps", machine.shipper_pids()[0])).unwrap();
    assert!(mapped.contains("hooktrail-shim") && !mapped.contains(".so"), "{mapped}");

    // A small container has no getent, and needs none.
    machine.write("etc/passwd", &account);
    machine.write("etc/hosts", "127.0.0.1 collector.localhost\n");
    let said = run("mount --bind /dev/null /usr/bin/getent &&", &["doctor"], b"").expect_success();
    assert!(said.contains("the collector has stored"), "{said}");
}
