//! The files in deploy/, as far as their own tools can check them without an engine or a cluster.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use hooktrail_tests::binary;
use serde_json::Value;

fn root() -> PathBuf {
    hooktrail_tests::path("..")
}

fn tool(name: &str) -> Command {
    Command::new(root().join("target/tools/deploy/bin").join(name))
}

/// Runs in deploy/, and returns stdout and stderr.
fn run(command: &mut Command, arguments: &str) -> (String, String) {
    let output = command.args(arguments.split_whitespace()).current_dir(root().join("deploy"));
    let output = output.output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{arguments}: {out}{errors}");
    (out, errors)
}

fn check_config(file: &Path) {
    run(Command::new(binary("hooktrail")).arg("--config").arg(file), "config check");
}

#[test]
fn the_shipped_configs_are_valid() {
    for folder in ["compose", "systemd"] {
        check_config(&Path::new(folder).join("hooktrail.toml"));
    }
}

#[test]
fn the_image_and_the_chart_follow_the_crate() {
    let read = |file: &str| fs::read_to_string(root().join("deploy").join(file)).unwrap();
    let (version, rust) = (env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_RUST_VERSION"));
    assert!(read("Dockerfile").contains(&format!("FROM rust:{rust}-")));
    assert!(read("compose/compose.yaml").contains(&format!("image: hooktrail:{version}\n")));
    assert!(read("helm/hooktrail/Chart.yaml").contains(&format!("appVersion: {version}\n")));
}

#[test]
#[ignore = "needs docker-compose and Prometheus; run tests/run"]
fn compose_resolves_and_all_that_it_mounts_exists() {
    let mut compose = tool("docker-compose");
    compose.envs([("POSTGRES_PASSWORD", "one"), ("GRAFANA_PASSWORD", "two")]);
    let (json, warnings) = run(&mut compose, "--file compose/compose.yaml config --format json");
    assert_eq!(warnings, "");
    let project: Value = serde_json::from_str(&json).unwrap();
    let services = project["services"].as_object().unwrap();
    let mounts = services.values().flat_map(|service| service["volumes"].as_array().unwrap());
    let files: Vec<_> = mounts.filter(|mount| mount["type"] == "bind").collect();
    assert!(files.iter().any(|mount| mount["source"].as_str().unwrap().ends_with("/grafana")));
    for mount in files {
        assert!(Path::new(mount["source"].as_str().unwrap()).exists(), "{mount}");
    }
    run(&mut Command::new("promtool"), "check config --syntax-only compose/prometheus.yml");
}

#[test]
#[ignore = "needs Helm; run tests/run"]
fn the_chart_renders_with_all_its_parts_and_a_valid_config() {
    let everything = "helm/hooktrail --set ingress.enabled=true,ingress.tlsSecret=tls \
        --set serviceMonitor.enabled=true,serviceMonitor.labels.release=watch \
        --set shimVolume.persistentVolumeClaim.claimName=released \
        --set env[0].name=HOOKTRAIL_LOG,env[0].value=debug,podAnnotations.team=security";
    run(&mut tool("helm"), "lint --strict helm/hooktrail");
    run(&mut tool("helm"), &format!("lint --strict {everything}"));
    let (rendered, _) = run(&mut tool("helm"), &format!("template audit {everything}"));
    for expected in [
        "replicas: 3",
        "kind: PodDisruptionBudget",
        "kind: ServiceMonitor",
        "\n    release: watch",
        "host: \"hooktrail.example.com\"",
        "mountPath: /var/lib/hooktrail/signing.key",
        "mountPath: /usr/local/share/hooktrail/shims",
        "- name: shims\n          persistentVolumeClaim:\n            claimName: released",
    ] {
        assert!(rendered.contains(expected), "{expected} in {rendered}");
    }
    let probes = rendered.split("httpGet: { path: ").skip(1);
    let probes: Vec<_> = probes.map(|rest| rest.split(',').next().unwrap()).collect();
    assert_eq!(probes, ["/healthz", "/healthz", "/readyz"]);

    let config = rendered.lines().find_map(|line| line.strip_prefix("  hooktrail.toml: ")).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, serde_json::from_str::<String>(config).unwrap()).unwrap();
    check_config(file.path());
}

#[test]
#[ignore = "needs systemd-analyze; run tests/run"]
fn the_unit_is_valid_and_exposes_little() {
    let folder = tempfile::tempdir().unwrap();
    let unit = fs::read_to_string(root().join("deploy/systemd/hooktrail.service")).unwrap();
    let unit = unit.replace("/usr/local/bin/hooktrail", binary("hooktrail").to_str().unwrap());
    let file = folder.path().join("hooktrail.service");
    fs::write(&file, unit).unwrap();
    let analyze =
        |verb: &str, flags| run(Command::new("systemd-analyze").arg(verb).arg(&file), flags);
    let (_, complaints) = analyze("verify", "");
    assert!(!complaints.contains("hooktrail.service"), "{complaints}");
    // Out of 100. A unit with no hardening scores over 90.
    analyze("security", "--offline=true --threshold=15");
}
