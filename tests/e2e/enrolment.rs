//! The pasted line, from a collector that serves the shims, in `sh` and in PowerShell.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use hooktrail_tests::{Collector, Database, Engine, Machine, binary, path, succeed};
use reqwest::Method;
use tempfile::TempDir;

const INSTALLED: &str = ".local/bin/hooktrail-shim";
const WINDOWS_SHIM: &str = "hooktrail-shim-x86_64-pc-windows-gnu.exe";

/// A folder of shims, and the collector that serves it.
struct Depot {
    collector: Collector,
    folder: TempDir,
}

impl Depot {
    /// Every shim is the one that is built here, so that each runs.
    async fn with(names: &[&str], config: &str) -> Self {
        let folder = TempDir::new().unwrap();
        for name in names {
            std::os::unix::fs::symlink(binary("hooktrail-shim"), folder.path().join(name)).unwrap();
        }
        let setting = [("HOOKTRAIL_SHIM_DIR", folder.path().to_str().unwrap())];
        let database = Arc::new(Database::new(Engine::Sqlite));
        Self { collector: Collector::on(database, config, &setting).await, folder }
    }

    fn put(&self, name: &str, bytes: &[u8]) {
        let file = self.folder.path().join(name);
        fs::remove_file(&file).unwrap();
        fs::write(file, bytes).unwrap();
    }

    fn sign(&self) {
        let mut sums = Command::new("sh");
        succeed(sums.args(["-c", "sha256sum hooktrail-* >SHA256SUMS"]).current_dir(&self.folder));
    }

    /// The line of the first start that begins so.
    fn line(&self, start: &str) -> String {
        let output = self.collector.output();
        let line = output.lines().map(str::trim).find(|line| line.starts_with(start));
        line.unwrap_or_else(|| panic!("no line starts with {start}: {output}")).to_owned()
    }
}

fn linux_shim() -> String {
    format!("hooktrail-shim-{}-unknown-linux-gnu", std::env::consts::ARCH)
}

fn shell(machine: &Machine, program: impl Into<PathBuf>, flags: &[&str]) -> Command {
    let mut shell = Command::new(program.into());
    shell.args(flags).env_clear().env("HOME", machine.home()).env("PATH", "/usr/bin:/bin");
    shell
}

fn sh(machine: &Machine, line: &str) -> Command {
    shell(machine, "sh", &["-c", line])
}

pub fn powershell(machine: &Machine, line: &str) -> Command {
    let program = path("../target/tools/release/bin/pwsh");
    let mut powershell = shell(machine, program, &["-NoProfile", "-Command", line]);
    powershell.env("POWERSHELL_TELEMETRY_OPTOUT", "1").env("POWERSHELL_UPDATECHECK", "Off");
    powershell.env("TERM", "dumb").env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
    powershell
}

#[track_caller]
fn assert_refused(command: &mut Command, cause: &str) {
    let output = command.output().unwrap();
    // PowerShell folds a message, behind a margin.
    let said = String::from_utf8_lossy(&output.stderr).replace('|', "");
    let said = Vec::from_iter(said.split_whitespace()).join(" ");
    assert!(!output.status.success() && said.contains(cause), "{cause:?} is not in: {said}");
}

/// Enrols, refuses three bad downloads, and upgrades.
async fn go_through_a_life(depot: &Depot, name: &str, installed: PathBuf, paste: &mut Command) {
    let first = fs::read(binary("hooktrail-shim")).unwrap();
    assert!(succeed(paste).contains("Enrolled with"));
    assert!(fs::read(&installed).unwrap() == first);

    let second = [&first[..], b"a later release"].concat();
    depot.put(name, &second);
    depot.sign();
    let altered = [&first[..], b"a false release"].concat();
    for damaged in [&second[..second.len() / 2], &altered] {
        depot.put(name, damaged);
        assert_refused(paste, "does not match its checksum");
    }
    depot.put(name, b"\x7fELF for another machine");
    depot.sign();
    assert_refused(paste, "does not run on this machine");
    assert!(fs::read(&installed).unwrap() == first);

    depot.put(name, &second);
    depot.sign();
    assert!(succeed(paste).contains("Already enrolled"));
    assert!(fs::read(&installed).unwrap() == second);
    assert_eq!(fs::read_dir(installed.parent().unwrap()).unwrap().count(), 1);
    assert_eq!(depot.collector.items("devices", "").await.len(), 1);
}

#[tokio::test]
#[ignore = "needs curl; run tests/run"]
async fn the_line_for_sh_enrols_and_upgrades_and_takes_no_bad_download() {
    let (depot, machine) = (Depot::with(&[&linux_shim()], "").await, Machine::default());
    let (installed, mut paste) =
        (machine.home().join(INSTALLED), sh(&machine, &depot.line("curl")));
    let said = succeed(&mut sh(&machine, &format!("{} --dry-run", depot.line("curl"))));
    assert!(said.contains("Would enrol") && !machine.home().join(".local").exists(), "{said}");
    go_through_a_life(&depot, &linux_shim(), installed.clone(), &mut paste).await;

    let settings = fs::read_to_string(machine.home().join(".claude/settings.json")).unwrap();
    assert!(settings.contains(&format!("{} hook", installed.display())));
    let tokenless = format!("curl -fsS {}/install.sh | sh", depot.collector.url);
    assert!(succeed(&mut sh(&machine, &tokenless)).contains("Already enrolled"));
}

#[tokio::test]
#[ignore = "needs PowerShell; run tests/run"]
async fn the_line_for_powershell_does_the_same() {
    let (depot, machine) = (Depot::with(&[WINDOWS_SHIM], "").await, Machine::default());
    let programs = machine.home().join("Dev User [1]");
    let mut paste = powershell(&machine, &depot.line("& "));
    // What Windows on ARM sets. It takes the shim for x86-64 where there is no other.
    paste.envs([("OS", "Windows_NT"), ("PROCESSOR_ARCHITECTURE", "ARM64")]);
    paste.env("LOCALAPPDATA", &programs);

    let installed = programs.join("Programs/Hooktrail/hooktrail-shim.exe");
    go_through_a_life(&depot, WINDOWS_SHIM, installed, &mut paste).await;
}

#[tokio::test]
#[ignore = "needs curl and PowerShell; run tests/run"]
async fn both_lines_fail_when_no_script_comes() {
    let (depot, machine) =
        (Depot::with(&[&linux_shim(), WINDOWS_SHIM], "").await, Machine::default());
    let unanswered = |start: &str| depot.line(start).replace("/install.", "/shims/install.");

    assert_refused(&mut sh(&machine, &unanswered("curl")), "404");
    assert_refused(&mut sh(&machine, &format!("missing-{}", depot.line("curl"))), "not found");

    // A device-management tool runs the line as part of a file.
    assert_refused(
        &mut powershell(&machine, &format!("{}; exit 0", unanswered("& "))),
        "such shim",
    );
}

#[tokio::test]
#[ignore = "needs curl; run tests/run"]
async fn a_script_that_is_cut_short_does_nothing() {
    let (depot, machine) = (Depot::with(&[&linux_shim()], "").await, Machine::default());
    let script = depot.collector.text("/install.sh").await;

    for (end, _) in script.trim_end().match_indices('\n') {
        sh(&machine, &script[..end]).output().unwrap();
        assert!(!machine.home().join(".local").exists(), "{}", &script[..end]);
    }
}

#[tokio::test]
#[ignore = "needs curl; run tests/run"]
async fn without_a_shim_everybody_is_told_why_and_one_can_be_added_meanwhile() {
    let (depot, machine) = (Depot::with(&[], "").await, Machine::default());
    let collector = &depot.collector;
    for told in [collector.output(), collector.text("/").await] {
        assert!(told.contains("no shim for Linux or macOS or Windows") && !told.contains("curl"));
    }
    let line = format!("curl -fsS {}/install.sh | sh", collector.url);
    assert_refused(&mut sh(&machine, &line), "has no shim for");

    fs::write(depot.folder.path().join(linux_shim()), "").unwrap();
    fs::write(depot.folder.path().join("notes"), "").unwrap();
    assert!(collector.text("/").await.contains("/install.sh | sh"));
    for other in ["notes", "..%2Fconfig.toml", "hooktrail-shim-aarch64-apple-darwin"] {
        let answer = collector.request(Method::GET, &format!("/shims/{other}")).send().await;
        assert_eq!(answer.unwrap().status(), 404, "{other}");
    }
}

#[tokio::test]
async fn every_line_allows_plain_http_and_no_request_changes_a_script() {
    let config = "public_url = 'http://localhost.example:7878'";
    let depot = Depot::with(&[&linux_shim(), WINDOWS_SHIM], config).await;
    let collector = &depot.collector;
    for told in [collector.output(), collector.text("/").await] {
        assert_eq!(told.matches(" --allow-http").count(), 3, "{told}");
    }

    for script in ["/install.sh", "/install.ps1"] {
        let mut request = collector.request(Method::GET, &format!("{script}?url=elsewhere"));
        for header in ["host", "x-forwarded-host"] {
            request = request.header(header, "elsewhere'$(id)");
        }
        let text = request.send().await.unwrap().text().await.unwrap();
        assert!(text.contains("http://localhost.example:7878") && !text.contains("elsewhere"));
    }
}
