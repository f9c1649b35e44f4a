//! What each release stored still opens whole. `tests/releases/keep` adds a release.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use flate2::read::GzDecoder;
use hooktrail_tests::{
    Collector, Database, Engine, Machine, event, eventually, on_both_engines, path, succeed,
};
use serde_json::{Value, json};

on_both_engines!(every_releases_database_opens_whole, pooled_namesakes_are_parted_by_the_upgrade);

fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(path("releases")).unwrap().map(|entry| entry.unwrap().path());
    let releases: Vec<PathBuf> = entries.filter(|path| path.is_dir()).collect();
    assert!(!releases.is_empty());
    releases
}

fn unpack(file: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    GzDecoder::new(File::open(file).unwrap()).read_to_end(&mut bytes).unwrap();
    bytes
}

fn restore(engine: Engine, release: &Path) -> Database {
    let database = Database::new(engine);
    let write = |name, from| {
        let file = database.data_dir().join(name);
        fs::write(&file, unpack(&release.join(from))).unwrap();
        file
    };
    match database.url() {
        None => drop(write("hooktrail.db", "sqlite.db.gz")),
        Some(url) => {
            let dump = write("dump.sql", "postgres.sql.gz");
            succeed(Command::new("psql").args([&url, "-Xv", "ON_ERROR_STOP=1", "-f"]).arg(dump));
        }
    }
    database
}

/// Each item has every field that it had then. A later version may add fields.
async fn assert_lists_as_they_were(collector: &Collector, release: &Path) {
    for list in ["events", "tool-calls", "hook-runs", "sessions"] {
        let kept = unpack(&release.join(format!("{list}.jsonl.gz")));
        let kept = serde_json::Deserializer::from_slice(&kept).into_iter::<Value>();
        let kept: Vec<Value> = kept.map(Result::unwrap).collect();
        let items = collector.items(list, "").await;
        assert!(!kept.is_empty() && kept.len() == items.len(), "{list}");
        for (then, now) in kept.iter().zip(items.iter().rev()) {
            for (field, value) in then.as_object().unwrap() {
                assert_eq!(&now[field], value, "{field} of {then}");
            }
        }
    }
}

/// A config that removes nothing, and trusts the key of the checkpoint.
fn keeping_all(checkpoint: &Path) -> String {
    let seal: Value = serde_json::from_slice(&fs::read(checkpoint).unwrap()).unwrap();
    format!(
        "[proof]\ntrusted_keys = [{}]\n[storage]\naudit = 'forever'
         [[retention]]\ncontent = 'forever'",
        seal["public_key"]
    )
}

/// In this database 0.1.0 gave `alex` the hosts `first` and `second` by their account, `tied` and
/// `tied-vm` by a tied token, `build` by a merge, and a session with no shim. `alone` is of `bo`,
/// and one more machine was erased. Each has one session, and a hold is on `alex`.
async fn pooled_namesakes_are_parted_by_the_upgrade(engine: Engine) {
    let release = path("releases/0.1.0/pooled");
    let config = keeping_all(&release.join("checkpoint.json"));
    let collector = Collector::on(Arc::new(restore(engine, &release)), &config, &[]).await;
    let run = |line: &str| succeed(&mut collector.command(&Vec::from_iter(line.split(' '))));
    let member = run("token create --role member --person alex");
    let read = async || {
        let request = collector.request(reqwest::Method::GET, "/api/v1/sessions");
        let response = request.bearer_auth(member.trim()).send().await.unwrap();
        let page: Value = response.json().await.unwrap();
        let sessions = page["items"].as_array().unwrap().iter();
        sessions.map(|session| session["session_id"].clone()).collect::<Value>()
    };

    assert_eq!(read().await, json!(["build", "tied-vm", "tied"]));
    assert_eq!(collector.items("sessions", "user:alex").await.len(), 6);
    assert_eq!(collector.items("sessions", "user:root@build").await.len(), 6);
    run("verify");

    assert!(run("device accept --all").contains("Names accepted: 1."));
    run("person unmerge root@build");
    assert_eq!(read().await, json!(["tied-vm", "tied"]));
    run("verify");
}

async fn every_releases_database_opens_whole(engine: Engine) {
    for release in releases() {
        let checkpoint = release.join("checkpoint.json");
        let config = keeping_all(&checkpoint);
        let collector = Collector::on(Arc::new(restore(engine, &release)), &config, &[]).await;
        assert_lists_as_they_were(&collector, &release).await;
        let finding = collector.items("findings", "kind:credential-read").await.pop().unwrap();
        let rule = collector
            .text(&format!("/rules/detail?id={}", finding["rule"].as_str().unwrap()))
            .await;
        assert!(finding["author"] == "Hooktrail" && rule.contains("sign: credential-file"));
        let problems = collector.items("problems", "").await;
        assert!(problems.iter().any(|problem| problem["id"] == finding["problem_id"]));
        assert!(succeed(&mut collector.command(&["hold", "list"])).contains("Case 2"));
        assert!(succeed(&mut collector.command(&["user", "list"])).contains("ben"));

        eventually("the stored calls to be analysed", async || {
            let pushes = collector.items("tool-calls", "program:git").await;
            (pushes.len() == 2).then_some(())
        })
        .await;
        for filter in ["reads:.env", "reads:notes.txt", "writes:notes.txt"] {
            assert_eq!(collector.items("tool-calls", filter).await.len(), 1, "{filter}");
        }

        let calls = collector.items("tool-calls", "").await.len();
        succeed(&mut collector.command(&["rebuild"]));
        assert_eq!(collector.items("tool-calls", "").await.len(), calls);
        collector.device("ana", "desktop").await.send(&[event("s", "Stop", json!({}))]).await;
        succeed(&mut collector.command(&["checkpoint", "create"]));
        succeed(collector.command(&["verify"]).arg("--checkpoint").arg(checkpoint));
    }
}

#[tokio::test]
async fn every_releases_bundle_verifies() {
    let collector = Collector::start(Engine::Sqlite).await;
    for release in releases() {
        let bundle = collector.database.data_dir().join("bundle.jsonl");
        fs::write(&bundle, unpack(&release.join("bundle.jsonl.gz"))).unwrap();
        let key = fs::read_to_string(release.join("bundle-key.txt")).unwrap();
        let mut verify = collector.command(&["verify", "--public-key", key.trim()]);
        succeed(verify.arg("--bundle").arg(bundle));
    }
}

#[tokio::test]
async fn every_releases_spool_is_delivered() {
    for release in releases() {
        let (collector, machine) = (Collector::start(Engine::Sqlite).await, Machine::default());
        let state = machine.home().join(".hooktrail");
        fs::create_dir(&state).unwrap();
        succeed(
            Command::new("tar").arg("-xzf").arg(release.join("state.tar.gz")).current_dir(&state),
        );
        let token = collector.device("ana", "laptop").await.token;
        let device = fs::read_to_string(state.join("device.json")).unwrap();
        let device = device.replace("URL", &collector.url).replace("TOKEN", &token);
        fs::write(state.join("device.json"), device).unwrap();

        machine.flush(&collector).await;
        let calls = collector.items("tool-calls", "outcome:succeeded hook:guard.sh make").await;
        assert_eq!(calls.len(), 1);
        assert_eq!(collector.items("records", "-kind:audit").await.len(), 3);
    }
}
