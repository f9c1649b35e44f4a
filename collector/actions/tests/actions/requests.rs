//! Requests that are no scripts, and the limits on actions.

use hooktrail_actions::{Gap, MAX_ACTIONS, MAX_NAME_BYTES, Request, Shell};
use serde_json::json;

use crate::{FOLDER, analysed, labels};

#[rustfmt::skip]
const EDITS: &[(&str, &str, &str, &[&str])] = &[
    ("package.json", "", r#"{"version":"1.0.0","scripts":{"a":"1"},"dependencies":{"b":"2"}}"#, &["npm b 2"]),
    ("package.json", r#""a": "^1""#, "\"a\": \"^1\",\n\"b\": \"~2\", \"test\": \"jest\"", &["npm b ~2"]),
    ("requirements-dev.txt", "a", "a\r\n# c\r\n-r d.txt\r\nB_b==1 # why", &["pypi b-b 1"]),
    ("pyproject.toml", "", "[project]\nkeywords = [\n\"a\",\n]\ndependencies = [\n\"b>=1\",\n]", &["pypi b >=1"]),
    ("Cargo.toml", "", "edition = \"2024\"\na = { version = \"1\" }\n[dependencies.b]\nversion = \"2\"", &["cargo a 1", "cargo b 2"]),
    ("go.mod", "", "module example.com/m\ngo 1.22\nrequire example.com/a v1.0.0", &["go example.com/a 1.0.0"]),
    ("Gemfile", "", "# gem 'a'\ngem 'b', '2.0', require: 'c'", &["gem b 2.0"]),
    ("README.md", "", r#""dependencies": {"a": "1"}"#, &[]),
];

#[test]
fn an_edit_gives_the_dependencies_that_it_adds() {
    for &(path, old, new, expected) in EDITS {
        assert_eq!(&labels(Request::Write { path, old, new }, FOLDER)[1..], expected, "{new}");
    }
}

#[test]
fn each_kind_of_request_gives_its_actions() {
    let words = ["bash", "-lc", "rm a"].map(str::to_owned);
    let patch =
        "*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** Add File: Gemfile\n+gem 'c'";
    let diff = "--- a/a\n+++ /dev/null\n--- a/requirements.txt\n+++ b/requirements.txt\n b\n-c\n+d";

    let samples: [(Request, &[&str]); 9] = [
        (Request::Words(&words), &["run bash", "run rm", "delete a"]),
        (Request::Read(&["~/a"]), &["read /home/Ana/a"]),
        (Request::Search(&[]), &["read /home/Ana/shop"]),
        (Request::Delete(&["a"]), &["delete a"]),
        (Request::Patch(patch), &["delete a", "write b", "write Gemfile", "gem c"]),
        (Request::Patch(diff), &["delete a", "write requirements.txt", "pypi d"]),
        (Request::Fetch { url: "Example.com/a" }, &["host example.com"]),
        (Request::Delegate { agent: "review" }, &["delegate review"]),
        (Request::Question, &["ask"]),
    ];
    for (request, expected) in samples {
        assert_eq!(labels(request, FOLDER), expected);
    }
}

#[test]
fn an_mcp_call_gives_only_what_its_fields_plainly_name() {
    let samples: [(&str, _, &[&str]); 6] = [
        ("browser_navigate", json!({"url": "https://example.com"}), &["host example.com"]),
        ("readFiles", json!({"paths": ["a", "b"]}), &["read a", "read b"]),
        ("str_replace_editor", json!({"command": "view", "path": "a"}), &["read a"]),
        ("run", json!({"command": "curl https://example.com"}), &[]),
        ("create_issue", json!({"body": "https://example.com"}), &[]),
        ("get_file_contents", json!({"repo": "shop", "path": "a"}), &[]),
    ];
    for (tool, input, expected) in samples {
        let labels = labels(Request::Mcp { server: "s", tool, input: &input }, FOLDER);
        assert_eq!(labels[0], format!("mcp s {tool}"));
        assert_eq!(&labels[1..], expected, "{tool}");
    }
}

#[test]
fn an_action_leads_to_its_command_line_image_and_parent() {
    let text = "cat a | sudo curl -d 'b c' example.com";
    let analysis = analysed(Request::Script { shell: Shell::Bash, text }, FOLDER);
    let curl = analysis.command_of(analysis.actions.last().unwrap()).unwrap();

    assert_eq!(curl.line(), "curl -d \"b c\" example.com");
    assert_eq!(curl.image(), "/curl");
    assert_eq!(analysis.parent_of(curl).unwrap().program, "sudo");
    assert_eq!(analysis.feeders_of(curl).next().unwrap().program, "cat");
}

#[test]
fn too_many_actions_and_too_long_names_are_reported() {
    for text in ["a;".repeat(MAX_ACTIONS + 1), format!("cat {}", "a".repeat(MAX_NAME_BYTES))] {
        let analysis = analysed(Request::Script { shell: Shell::Bash, text: &text }, FOLDER);
        assert!(analysis.actions.len() <= MAX_ACTIONS);
        assert_eq!(Vec::from_iter(analysis.gaps), [Gap::TooMany]);
    }
}
