//! Homes and binaries that are linked, moved or copied.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::support::{Collector, Machine, Outcome, SHIM, fake_token, stand_ins};

const CLAUDE: &str = ".claude/settings.json";
const CODEX: &str = ".codex/hooks.json";

fn install(machine: &Machine, program: &Path, collector: &Collector) -> String {
    let mut installer = machine.program(program.to_str().unwrap());
    installer.args(["install", "--url", &collector.url, "--token", &fake_token('e')]);
    Outcome::of(installer.env("PATH", stand_ins()), b"").expect_success()
}

fn link_to_shim(machine: &Machine, folder: &str) -> std::path::PathBuf {
    fs::create_dir(machine.path(folder)).unwrap();
    let link = machine.path(folder).join("hooktrail-shim");
    symlink(SHIM, &link).unwrap();
    link
}

#[test]
fn a_home_under_two_names_is_one_home() {
    let (collector, machine, outside) = (Collector::start(), Machine::new(), Machine::new());
    let link = outside.path("it's a \"link\"");
    symlink(machine.home(), &link).unwrap();
    Outcome::of(machine.installer(&collector).env("HOME", link), b"").expect_success();
    let said = machine.install(&collector, &[]).expect_success();
    assert_eq!(said.matches("no change").count(), 2, "{said}");
    machine.run(&["uninstall"]).expect_success();
    assert_eq!(fs::read_dir(machine.home()).unwrap().count(), 0);
}

#[test]
fn a_home_that_does_not_exist_yet_is_made() {
    let (collector, machine) = (Collector::start(), Machine::new());
    Outcome::of(machine.installer(&collector).env("HOME", machine.path("job/home")), b"")
        .expect_success();
    assert!(machine.path("job/home").join(CLAUDE).exists());
}

#[test]
fn a_copied_home_is_installed_and_uninstalled_without_touching_the_original() {
    let (collector, original, copy) = (Collector::start(), Machine::new(), Machine::new());
    original.write(CLAUDE, "{ }");
    original.install(&collector, &["--time-all-hooks"]).expect_success();
    let installed = original.read(CLAUDE);
    Outcome::of(original.program("cp").args(["-Rp", "."]).arg(copy.home()), b"").expect_silence();

    copy.install(&collector, &[]).expect_success();
    for file in [CLAUDE, CODEX, ".claude/hooktrail-prefix"] {
        assert!(!copy.read(file).contains(original.home().to_str().unwrap()), "{file}");
    }
    copy.run(&["uninstall"]).expect_success();
    assert_eq!((&*copy.read(CLAUDE), original.read(CLAUDE)), ("{ }", installed));
}

#[test]
fn the_name_that_it_was_called_by_stays_until_it_leads_nowhere() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let link = link_to_shim(&machine, "current");
    install(&machine, &link, &collector);
    let registered = machine.read(CODEX);
    assert!(registered.contains(link.to_str().unwrap()));
    install(&machine, SHIM.as_ref(), &collector);
    assert_eq!(machine.read(CODEX), registered);

    fs::remove_file(link).unwrap();
    install(&machine, SHIM.as_ref(), &collector);
    assert!(machine.read(CODEX).contains(SHIM));
}

#[test]
fn a_path_that_would_break_the_shell_prefix_is_refused() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let mut installer = machine.installer(&collector);
    installer.arg("--time-all-hooks").env("CLAUDE_CONFIG_DIR", machine.path("Work - Shop"));
    Outcome::of(&mut installer, b"").expect_failure("--time-all-hooks cannot work");
}

#[test]
fn after_a_move_every_file_that_names_the_shim_is_mended() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let link = link_to_shim(&machine, "bin");
    Outcome::of(machine.installer(&collector).env("CLAUDE_CONFIG_DIR", machine.path("work")), b"")
        .expect_success();
    fs::remove_file(link).unwrap();
    machine.install(&collector, &[]).expect_success();
    assert!(machine.read("work/settings.json").contains(SHIM));

    fs::remove_dir_all(machine.path("work")).unwrap();
    machine.install(&collector, &[]).expect_success();
    Outcome::of(machine.shim(&["doctor"]).env("PATH", ""), b"").expect_success();
}
