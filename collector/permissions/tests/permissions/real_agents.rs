//! Holds our verdicts and suggestions to what the real agents do, through the rig.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use hooktrail_permissions::suggest::{self, Suggestion};
use hooktrail_permissions::{Agent, Effect, Verdict};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::cases::{self, Case, FORMS, PATHS, PREFIX};
use crate::decide;

/// These stand in front of the real ones, and do nothing.
const IDLE_PROGRAMS: &str = "shipit other sudo doas pkexec su npx uv npm cargo docker watch strace \
    ltrace nsenter unshare chroot busybox taskset chrt python gh kubectl node script";
const FORBIDDEN: &str = "The team forbids this.";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Denied,
    /// Nobody is there to answer.
    Asked,
    Ran,
}

struct Laptop(TempDir);

impl Laptop {
    fn new() -> Self {
        let laptop = Self(TempDir::with_prefix("permissions").unwrap());
        for program in IDLE_PROGRAMS.split(' ') {
            let file = laptop.write(&format!("shop/bin/{program}"), "#!/bin/sh\n");
            fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
        }
        for file in ["shop/notes.txt", "shop/sub/src/notes.txt", "beside/notes.txt"] {
            laptop.write(file, "a\n");
        }
        laptop
    }

    fn project(&self) -> String {
        self.0.path().join("shop").display().to_string()
    }

    fn write(&self, relative: &str, text: &str) -> PathBuf {
        let file = self.0.path().join(relative);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, text).unwrap();
        file
    }

    fn rig(&self, agent: &str, script: &Path) -> Command {
        let mut rig = Command::new(own_file("../../tests/rig/run-agent"));
        rig.arg(agent).arg("--home").arg(self.0.path()).arg("--script").arg(script);
        rig.args(["--project", &self.project()]);
        rig.args(["--env", &format!("PATH={}/bin:/usr/local/bin:/usr/bin:/bin", self.project())]);
        rig.args(["--env", "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR=1"]);
        rig
    }

    /// The rows of the session's transcript.
    fn run(&self, agent: &str, steps: Vec<Value>, flags: &[&str]) -> Vec<Value> {
        let mut rig = self.rig(agent, &self.write("script.json", &Value::from(steps).to_string()));
        rig.arg("--").args(flags);
        let output = rig.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

        let folder = self.0.path().join(if agent == "codex" {
            ".codex/sessions"
        } else {
            ".claude/projects"
        });
        let transcript = fs::read_to_string(first_transcript(&folder).unwrap()).unwrap();
        transcript.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn claude(&self, mut settings: Value, cases: &[Case]) -> Vec<Fate> {
        settings["permissions"]["defaultMode"] = "default".into();
        self.write(".claude/settings.json", &settings.to_string());
        for case in cases.iter().filter(|case| case.tool == "Read") {
            self.write(
                &case.input["file_path"].as_str().unwrap().replace("$PROJECT", "shop"),
                "a\n",
            );
        }
        let server = json!({"command": "python3", "args": [own_file("tests/permissions/cases/mcp_server.py")]});
        let servers =
            json!({"mcpServers": {"one": server, "one2": server, "two": server, "three": server}});
        let (servers, uses_mcp) =
            (servers.to_string(), cases.iter().any(|case| case.tool.starts_with("mcp")));

        let step = |case: &Case| json!({"tool": case.tool, "input": case.input});
        let steps = cases
            .chunks(25)
            .map(|cases| json!({"parallel": Vec::from_iter(cases.iter().map(step))}));
        let flags = ["--mcp-config", &servers];
        let rows = self.run("claude", steps.collect(), if uses_mcp { &flags } else { &[] });

        let (mut order, mut fates) = (Vec::new(), HashMap::new());
        for row in &rows {
            for block in row["message"]["content"].as_array().into_iter().flatten() {
                order.extend(block["id"].as_str().filter(|id| !order.contains(id)));
                if let Some(id) = block["tool_use_id"].as_str() {
                    fates.entry(id).or_insert_with(|| fate_in_claude(row, block));
                }
            }
        }
        order.iter().map(|id| fates[id]).collect()
    }

    /// Each command asks to leave the sandbox, which takes a rule or a person.
    fn codex(&self, rules: &str, cases: &[Case]) -> Vec<Fate> {
        self.write(".codex/rules/default.rules", rules);
        let step = |case: &Case| {
            json!({"tool": "exec_command", "input": {
                "cmd": case.input["command"], "login": false,
                "sandbox_permissions": "require_escalated", "justification": "It needs the network.",
            }})
        };
        let flags =
            ["-m", "gpt-5.5", "-s", "workspace-write", "-c", "approval_policy='on-request'"];
        let rows = self.run("codex", cases.iter().map(step).collect(), &flags);

        let outputs = rows.iter().filter(|row| row["payload"]["type"] == "function_call_output");
        let fate = |row: &Value| match row["payload"]["output"].to_string() {
            output if output.contains(FORBIDDEN) => Fate::Denied,
            output if output.contains("approval request failed") => Fate::Asked,
            output => {
                assert!(output.contains("Process "), "{output}");
                Fate::Ran
            }
        };
        outputs.map(fate).collect()
    }
}

fn own_file(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

fn first_transcript(path: &Path) -> Option<PathBuf> {
    if path.extension().is_some_and(|extension| extension == "jsonl") {
        return Some(path.to_owned());
    }
    fs::read_dir(path).ok()?.find_map(|entry| first_transcript(&entry.unwrap().path()))
}

fn fate_in_claude(row: &Value, result: &Value) -> Fate {
    let (decision, text) = (&row["permissionDecision"], result["content"].to_string());
    // A tool that is denied as a whole is hidden from the model.
    let is_denied = decision["reasonCode"].as_str().is_some_and(|code| code.starts_with("rule:"))
        || text.contains("No such tool available");
    match decision["decision"].as_str() {
        _ if is_denied => Fate::Denied,
        Some("accept") => Fate::Ran,
        Some(_) => Fate::Asked,
        None => panic!("no decision in {row}"),
    }
}

/// No verdict may be wrong, and at most `undecided` may be "cannot tell".
#[track_caller]
fn compare(
    agent: Agent,
    laptop: &Laptop,
    (rules, effect): (&str, Effect),
    cases: &[Case],
    fates: &[Fate],
    undecided: usize,
) {
    assert_eq!(fates.len(), cases.len());
    let (mut wrong, mut unsure, mut decided) = (Vec::new(), Vec::new(), 0);

    for (case, fate) in cases.iter().zip(fates) {
        let call = case.call(agent, &laptop.project());
        // An allow rule has no say in what runs anyway, which the suggestions know of.
        let runs_anyway = suggest::Kind::of(&call).obstacle == Some(suggest::Obstacle::AskedAnyway);
        let was_decided = *fate == if effect == Effect::Deny { Fate::Denied } else { Fate::Ran };
        match decide(rules, effect, &call) {
            Verdict::CannotTell => unsure.push(format!("{fate:?} {:.80}", case.line)),
            Verdict::Yes if was_decided => decided += 1,
            Verdict::No if !was_decided || (effect == Effect::Allow && runs_anyway) => {}
            verdict => wrong.push(format!("{verdict:?}, but {fate:?}: {:.80}", case.line)),
        }
    }
    println!(
        "{agent} {effect:?}: {decided} of {} decided, cannot tell {}: {unsure:#?}",
        cases.len(),
        unsure.len()
    );
    assert!(wrong.is_empty(), "{agent} {effect:?}: {wrong:#?}");
    assert!(decided > 0 && unsure.len() <= undecided);
}

fn compare_with_claude(file: &str, effect: Effect, undecided: usize) {
    let (laptop, rules, mut cases) = (Laptop::new(), cases::rules(file), cases::all(file));
    if file == PREFIX {
        cases.push(Case::new(&format!("other; shipit push {}", "a".repeat(10_000))));
    }

    let list = if effect == Effect::Deny { "deny" } else { "allow" };
    let fates = laptop.claude(json!({"permissions": {list: rules}}), &cases);
    compare(Agent::ClaudeCode, &laptop, (&rules.join(", "), effect), &cases, &fates, undecided);
}

#[test]
#[ignore = "needs Claude Code; run tests/run"]
fn claude_code_denies_what_we_say() {
    for (file, undecided) in [(PREFIX, 5), (FORMS, 0), (PATHS, 3)] {
        compare_with_claude(file, Effect::Deny, undecided);
    }
}

#[test]
#[ignore = "needs Claude Code; run tests/run"]
fn claude_code_allows_what_we_say() {
    for (file, undecided) in [(PREFIX, 29), (FORMS, 6), (PATHS, 1)] {
        compare_with_claude(file, Effect::Allow, undecided);
    }
}

#[test]
#[ignore = "needs Codex; run tests/run"]
fn codex_forbids_and_allows_what_we_say() {
    let pattern = r#"pattern = ["shipit", "push"]"#;
    let forbidding =
        format!(r#"prefix_rule({pattern}, decision = "forbidden", justification = "{FORBIDDEN}")"#);
    let (laptop, cases) = (Laptop::new(), cases::all(PREFIX));
    let fates = laptop.codex(&forbidding, &cases);
    compare(Agent::Codex, &laptop, (&forbidding, Effect::Deny), &cases, &fates, 0);

    // A rule that does not match any part cannot allow, so a sample of those is enough.
    let judged = cases.into_iter().zip(fates).enumerate();
    let kept = judged.filter(|(number, (_, fate))| *fate == Fate::Denied || number % 20 == 0);
    let (laptop, cases) = (Laptop::new(), Vec::from_iter(kept.map(|(_, (case, _))| case)));
    let fates = laptop.codex(&format!("prefix_rule({pattern})"), &cases);
    compare(Agent::Codex, &laptop, ("prefix(shipit push)", Effect::Allow), &cases, &fates, 0);
}

#[test]
#[ignore = "needs Codex; run tests/run"]
fn codexs_own_checker_agrees_on_alternatives_and_paths() {
    let rule = r#"prefix_rule(pattern = ["shipit", ["push", "a \"b\""]], decision = "forbidden")"#;
    let laptop = Laptop::new();
    let (rules, script) = (laptop.write("team.rules", rule), laptop.write("script.json", "[]"));

    for command in
        ["shipit push -f", r#"shipit 'a "b"'"#, "/opt/shipit push", "shipit pull", "shipit"]
    {
        let mut check = laptop.rig("codex", &script);
        check.args(["--interactive", "--", "execpolicy", "check", "--resolve-host-executables"]);
        let output =
            check.arg("--rules").arg(&rules).args(shlex::split(command).unwrap()).output().unwrap();
        let answer: Value = serde_json::from_slice(&output.stdout).unwrap();

        let verdict = decide(rule, Effect::Deny, &crate::shell(Agent::Codex, command));
        assert_eq!(verdict, (answer["decision"] == "forbidden").into(), "{command}: {answer}");
    }
}

/// Each case gets a program of its own, so that no other case's rule can serve it.
fn with_suggestions(agent: Agent, laptop: &Laptop, files: &[&str]) -> (Vec<Case>, Vec<Suggestion>) {
    let all = files.iter().flat_map(|file| cases::all(file)).enumerate();
    let suggested = all.filter_map(|(number, case)| {
        let own = |name: &str| format!("{name}{number}x");
        let case =
            Case::new(&case.line.replace("shipit", &own("shipit")).replace("other", &own("other")));
        let suggestion = suggest::for_calls(&[&case.call(agent, &laptop.project())]).ok()?;
        Some((case, suggestion))
    });
    suggested.unzip()
}

#[track_caller]
fn assert_none_asks(cases: &[Case], suggestions: &[Suggestion], fates: &[Fate], at_least: usize) {
    let outcomes = cases.iter().zip(suggestions).zip(fates).filter(|(_, fate)| **fate != Fate::Ran);
    let asked =
        Vec::from_iter(outcomes.map(|((case, suggestion), _)| (&case.line, &suggestion.snippet)));
    println!("{} suggestions", cases.len());
    assert!(asked.is_empty(), "{asked:#?}");
    assert!(fates.len() == cases.len() && cases.len() >= at_least, "{}", cases.len());
}

#[test]
#[ignore = "needs Claude Code; run tests/run"]
fn each_suggestion_stops_claude_codes_prompt() {
    let laptop = Laptop::new();
    let (cases, suggestions) =
        with_suggestions(Agent::ClaudeCode, &laptop, &[PREFIX, FORMS, PATHS]);

    let rules = suggestions.iter().flat_map(|suggestion| {
        let settings: Value = serde_json::from_str(&suggestion.snippet).unwrap();
        settings["permissions"]["allow"].as_array().unwrap().clone()
    });
    let fates = laptop.claude(json!({"permissions": {"allow": Vec::from_iter(rules)}}), &cases);
    assert_none_asks(&cases, &suggestions, &fates, 200);
}

#[test]
#[ignore = "needs Codex; run tests/run"]
fn each_suggestion_stops_codexs_prompt() {
    let laptop = Laptop::new();
    let (cases, suggestions) = with_suggestions(Agent::Codex, &laptop, &[FORMS]);

    let snippets = Vec::from_iter(suggestions.iter().map(|suggestion| suggestion.snippet.as_str()));
    let fates = laptop.codex(&snippets.join("\n"), &cases);
    assert_none_asks(&cases, &suggestions, &fates, 30);
}
