use hooktrail_core::capture::is_credential_file;
use serde_json::{Value, json};

use crate::{call, captured};

const CONTENTS: &str = "# mail\nMAIL_HOST=smtp.example.com\nDEBUG=false\nOPENER=sesame\nsesame\n";

fn calls(path: &str) -> Vec<Value> {
    let numbered: String = CONTENTS.lines().map(|line| format!("1\t{line}\n")).collect();
    let added: Vec<_> = CONTENTS.lines().map(|line| format!("+{line}")).collect();
    let matches: String = CONTENTS.lines().map(|line| format!("{path}:1:{line}\n")).collect();
    let patch =
        format!("*** Begin Patch\n*** Add File: {path}\n{}\n*** End Patch", added.join("\n"));
    let file = json!({ "file_path": path });
    let edit = json!({"file_path": path, "old_string": "sesame", "new_string": CONTENTS});
    vec![
        call("Read", file.clone(), json!({"file": {"filePath": path, "content": CONTENTS}})),
        call("Write", json!({"file_path": path, "content": CONTENTS}), Value::Null),
        call(
            "Edit",
            edit,
            json!({"originalFile": CONTENTS, "structuredPatch": [{"lines": added}]}),
        ),
        call("Grep", json!({"pattern": ".", "path": path}), json!({ "content": CONTENTS })),
        call("Grep", json!({"pattern": "."}), json!({ "content": matches })),
        call(
            "Bash",
            json!({"command": format!("head -9 '{path}' | sort")}),
            json!({"stdout": CONTENTS}),
        ),
        call("apply_patch", json!({ "command": patch }), Value::Null),
        json!({"tool_calls": [call("Read", file, json!(numbered))]}),
    ]
}

#[test]
fn by_default_only_names_and_switches_are_kept() {
    for (config, path) in [("", "/srv/.env"), ("credential_paths = 'vault/*'", "/srv/vault/a.txt")]
    {
        for event in calls(path) {
            let result = captured(config, event).to_string();
            assert!(!result.contains("sesame") && !result.contains("smtp."), "{result}");
            for kept in [path, "DEBUG=false", "OPENER=[withheld: credential file]"] {
                assert!(result.contains(kept), "{result}");
            }
        }
    }
}

#[test]
fn a_read_keeps_a_host_only_beside_the_secret_that_opens_it() {
    let contents = "# billing cluster\nINTERNAL_HOST=db7.corp.example\nDB_HOST=db.example.com\n\
        DB_USER=ada\nDB_PASSWORD=amber-otter-42\nPOOL=5\nDOCS=https://wiki.example/a\n\
        QUEUE=amqp://ada:amber-otter-42@mq.example/jobs\nCERT=/etc/a.pem\nA=$(hostname)\n";
    let expected = "# …\nINTERNAL_HOST=…\nDB_HOST=db.example.com\n\
        DB_USER=…\nDB_PASSWORD=[redacted:password]\nPOOL=…\nDOCS=…\n\
        QUEUE=amqp://…:[redacted:password]@mq.example/…\nCERT=…\nA=…\n";
    let result = captured("", call("Read", json!({"file_path": ".env"}), json!(contents)));
    assert_eq!(result["tool_response"], expected.replace('…', "[withheld: credential file]"));
}

#[test]
fn no_value_survives_under_an_innocent_name_or_in_an_odd_place() {
    for line in [
        "X=some-sesame",
        "X=hello sesame",
        "X=sesame; two",
        "X=/sesame/two",
        "X=sesame.key",
        "X=$sesame",
        "X=${Y:-sesame}",
        "X=sesame$(date)",
        "APP_ID=open sesame",
        "DB_HOST=db # sesame",
        "sesame=",
        "URL=https://db/?t=sesame",
        "X=https://sesame@db/",
        "DB_CONNECTION=a;b=sesame",
        "ADMIN_LOGIN=bob:sesame",
        "machine db login bob account sesame",
        "X=\"one\nsesame: 1\n\"",
        "# open-sesame",
        "# the password was sesame",
        "@@ X=sesame",
    ] {
        let event = call("Write", json!({"file_path": ".env", "content": line}), json!(line));
        let result = captured("", event).to_string();
        assert!(!result.contains("sesame"), "{result}");
    }
}

#[test]
fn every_usual_way_to_print_one_is_known() {
    let printers = [
        "cd app && cat .env 2>&1",
        "cat 2>/dev/null .env~",
        "cd ~/.aws; cat credentials",
        "echo \"$(<.env)\"",
        "find . -name .env | xargs cat",
        "cat ~/.ssh/deploy",
    ];
    let listings = [
        ".env-1-X=sesame\n",
        ".kube/config:  x: sesame\n",
        "C:\\my app\\.env:1:X=sesame\n",
        "--- a/.env\n+++ /dev/null\n@@ -1 +0,0 @@\n-X=sesame\n",
        ".env\n1:X=sesame\n",
    ];
    let asked = [("gh auth token", "open-sesame-42\n"), ("echo $DB_PASSWORD", "OpenSesame42")];
    let calls =
        printers.map(|it| (it, CONTENTS)).into_iter().chain(listings.map(|it| ("./show", it)));
    for (command, output) in calls.chain(asked) {
        let event = call("Bash", json!({ "command": command }), json!(output));
        let result = captured("", event).to_string();
        assert!(!result.contains("esame"), "{result}");
    }
    let other = call("Bash", json!({"command": "make > .env"}), json!("--- a/x\n+X=sesame\n"));
    assert_eq!(captured("", other.clone()), other);
}

#[test]
fn an_administrator_can_withhold_them_whole() {
    for event in calls("/srv/.env") {
        let result = captured("credential_files = 'withhold'", event).to_string();
        assert!(result.contains("/srv/.env") && !result.contains("MAIL_HOST"), "{result}");
        assert!(!result.contains("sesame"), "{result}");
    }
}

#[test]
fn a_template_is_kept_whole() {
    for event in calls("/srv/.env.example") {
        assert_eq!(captured("", event.clone()), event);
    }
}

#[test]
fn a_refusal_and_code_that_would_run_stay_readable() {
    let refusal = "<tool_use_error>File is in a directory that is denied.</tool_use_error>";
    let read = call("Read", json!({"file_path": ".env"}), json!(refusal));
    let script = "A=$(curl example.com)\nrm -rf /srv/data\n";
    let write = call("Write", json!({"file_path": ".envrc", "content": script}), Value::Null);
    for event in [read, write] {
        assert_eq!(captured("", event.clone()), event);
    }
}

#[test]
fn a_report_that_is_cut_stays_the_same_on_a_second_pass() {
    for start in ["<tool_use_error>", "File content ", "ENOENT"] {
        let report = format!("{start}{}", "is denied ".repeat(1_000));
        let once = captured("", call("Read", json!({"file_path": ".env"}), json!(report)));
        assert_eq!(captured("", once.clone()), once);
    }
}

#[test]
fn credential_files_are_known_by_their_paths() {
    for path in
        [".env.local", "prod.env", "C:\\Users\\a\\.AWS\\credentials", "~/.ssh/id_rsa", "tls/a.key"]
    {
        assert!(is_credential_file(path), "{path}");
    }
    for path in [".env.sample", "id_rsa.pub", "src/env.rs", ".env.d.ts", "ca.pem", "app/config", ""]
    {
        assert!(!is_credential_file(path), "{path}");
    }
}
