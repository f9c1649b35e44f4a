//! Scripts with all their actions, from the files in `cases/`. The labels are model-labelled.
//!
//! A line is `script => label; label`, where `⏎` is a line break. Programs count only in a line
//! that names one, and then only those that it names.

use std::collections::BTreeSet;

use hooktrail_actions::{Request, Shell};

use crate::{FOLDER, labels};

fn check(cases: &str, shell: Shell, folder: &str) {
    let (mut found, mut missed, mut wrong) = (0, 0, 0);
    let mut faults = String::new();

    for line in cases.lines().filter(|line| !line.is_empty() && !line.starts_with("##")) {
        let (script, expected) = line.rsplit_once(" =>").unwrap();
        let expected = expected.split(';').map(str::trim).filter(|label| !label.is_empty());
        let expected: BTreeSet<_> = expected.map(str::to_owned).collect();

        let text = &script.replace('⏎', "\n");
        let mut actual = BTreeSet::from_iter(labels(Request::Script { shell, text }, folder));
        actual.retain(|label| !label.starts_with("run ") || expected.contains(label));

        found += actual.intersection(&expected).count();
        missed += expected.difference(&actual).count();
        wrong += actual.difference(&expected).count();
        if actual != expected {
            faults += &format!("{line}\n    gave {actual:?}\n");
        }
    }

    println!("{found} found, {missed} missed, {wrong} wrong");
    assert!(found > 0 && faults.is_empty(), "{faults}");
}

#[test]
fn bash_scripts_give_their_actions() {
    check(include_str!("cases/bash.txt"), Shell::Bash, FOLDER);
}

#[test]
fn powershell_scripts_give_their_actions() {
    check(include_str!("cases/powershell.txt"), Shell::PowerShell, r"C:\Users\ana\shop");
}

#[test]
fn cmd_scripts_give_their_actions() {
    check(include_str!("cases/cmd.txt"), Shell::Cmd, r"C:\Users\ana\shop");
}

#[test]
fn bash_as_agents_write_it_gives_its_actions() {
    check(include_str!("cases/bash-at-work.txt"), Shell::Bash, FOLDER);
}

#[test]
fn powershell_as_agents_write_it_gives_its_actions() {
    check(include_str!("cases/powershell-at-work.txt"), Shell::PowerShell, r"C:\Users\ana\shop");
}
