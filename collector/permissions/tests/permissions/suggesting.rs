//! Which rule is offered for which prompts.

use hooktrail_permissions::Agent::{self, ClaudeCode, Codex};
use hooktrail_permissions::suggest::{self, Kind};

use crate::PROJECT;
use crate::cases::Case;

/// The label, then the rules and their grave warnings, or why there are none.
fn offer(agent: Agent, lines: &[&str]) -> String {
    let calls = Vec::from_iter(lines.iter().map(|line| Case::new(line).call(agent, PROJECT)));
    let kind = Kind::of(&calls[0]);
    assert!(calls.iter().all(|call| Kind::of(call) == kind), "{lines:?} are not of one kind");

    let offer = suggest::for_calls(&Vec::from_iter(&calls)).map(|suggestion| {
        let grave = suggestion.warnings.iter().filter(|warning| warning.is_grave());
        grave.fold(suggestion.rules.to_string(), |all, warning| format!("{all} !{warning}"))
    });
    format!("{} => {}", kind.label, offer.unwrap_or_else(|obstacle| obstacle.to_string()))
}

#[test]
fn the_rule_is_the_narrowest_that_serves_all() {
    #[rustfmt::skip]
    let cases: &[(&[&str], &str)] = &[
        (&["npm test", "cd web && CI=1 npm test 2>&1 | tail -5"], "npm test => Bash(npm test)"),
        (&["cargo test -p a x", "cargo test -p a y"], "cargo test => Bash(cargo test -p a *)"),
        (&["npm run build", "npm run build -- -w"], "npm run build => Bash(npm run build *)"),
        (&["cargo fmt && cargo test"], "cargo fmt + cargo test => Bash(cargo fmt), Bash(cargo test)"),
        (&["make > build.log"], "Edit build.log + make => Edit(./build.log), Bash(make)"),
        (&["shipit push *.txt"], "shipit push => too-broad"),
        (&["cargo test [redacted:token]"], "cargo test => Bash(cargo test *)"),
        (&["shipit push 'a (b)'"], r"shipit push => Bash(shipit push 'a \(b\)')"),
        (&["shipit push $TARGET"], "shipit push => too-broad"),
        (&["shipit push a", "shipit push b"], "shipit push => Bash(shipit push a), Bash(shipit push b)"),
        (&["shipit push --to a", "shipit push --to b"], "shipit push => Bash(shipit push --to a), Bash(shipit push --to b)"),
        (&["retry 3 a", "retry 3 b"], "retry => Bash(retry 3 a), Bash(retry 3 b)"),
        (&["ruff check ."], "ruff check => Bash(ruff check .)"),
        (&["ruff check a", "ruff check b"], "ruff check => Bash(ruff check *)"),
        (&["touch a", "touch b"], "touch => Bash(touch a), Bash(touch b)"),
        (&["touch a", "touch b", "touch c", "touch d"], "touch => Bash(touch *) !any-arguments"),
        (&["git push origin a", "git push origin b"], "git push => Bash(git push origin *) !destroys"),
        (&["@Write src/a/x.rs", "@Write src/a/y.rs"], "Edit src/ => Edit(./src/a/**)"),
        (&["@Read ../.ssh/config"], "Read ~/.ssh/ => Read(~/.ssh/config) !hidden-files !outside-project"),
        (&["@WebFetch https://Docs.test/a"], "WebFetch docs.test => WebFetch(domain:docs.test)"),
        (&["@mcp__db__query {}"], "mcp__db__query => mcp__db__query !any-input"),
        (&["@Write .git/config"], "Edit .git/ => protected"),
        (&["(cd web && npm test)"], "npm test => always-asks"),
        (&["ls"], "ls => asked-anyway"),
        (&["[withheld: policy]"], "… => unread"),
    ];
    for (lines, expected) in cases {
        assert_eq!(offer(ClaudeCode, lines), *expected);
    }

    assert_eq!(offer(Codex, &["cargo test a", "cargo test b"]), "cargo test => prefix(cargo test)");
    assert_eq!(offer(Codex, &["cargo test 2>&1"]), "cargo test => not-plain");
}

#[test]
fn no_wildcard_stands_for_the_program_that_an_unlisted_runner_starts() {
    for lead in ["retry 3", "with-keys dev", "pdm run", "vault-kit run --env dev --", "./in-box.sh"]
    {
        let [one, other] = ["a", "b"].map(|name| format!("{lead} npm test {name}"));
        let expected = format!("{lead} npm test => Bash({lead} npm test *) !runs-code");
        assert_eq!(offer(ClaudeCode, &[&one, &other]), expected);

        let lines = ["a", "b", "c", "d"].map(|code| format!("{lead} bash -c {code}"));
        let several = offer(ClaudeCode, &lines.each_ref().map(String::as_str));
        assert!(several.ends_with("too-broad"), "{several}");
    }
    assert_eq!(
        offer(ClaudeCode, &["pdm run lint"]),
        "pdm run lint => Bash(pdm run lint) !runs-code"
    );
}

#[test]
fn an_unknown_program_gets_exact_rules_or_none() {
    for lead in ["retry 3", "with-env dev", "with-env dev --quiet", "with-env dev eu"] {
        let lines = Vec::from_iter(('a'..='k').map(|program| format!("{lead} {program}")));
        let lines = Vec::from_iter(lines.iter().map(String::as_str));

        for (agent, form) in [(ClaudeCode, "Bash"), (Codex, "prefix")] {
            let exact = Vec::from_iter(lines[..4].iter().map(|line| format!("{form}({line})")));
            let few = offer(agent, &lines[..4]);
            assert!(few.ends_with(&format!("=> {}", exact.join(", "))), "{few}");

            let many = offer(agent, &lines);
            assert!(many.ends_with("too-broad"), "{many}");
        }
    }

    let lines = ["with-env dev", "with-env dev a"];
    assert_eq!(offer(Codex, &lines), "with-env dev => too-broad");
    assert_eq!(offer(Codex, &lines[..1]), "with-env dev => prefix(with-env dev) !any-arguments");
}

#[test]
fn no_rule_lets_any_code_run_and_one_that_runs_code_says_so() {
    let leads = [
        "python3 -c",
        "/usr/bin/python3.12 -c",
        "node -e",
        "bash -lc",
        "sudo sh -c",
        "A=1 perl -e",
        "env ruby -e",
        "uv run python -c",
        "ssh box",
        "docker exec web",
        "find . -exec",
        "psql -c",
        "docker container exec web",
        "git bisect run",
        "git submodule foreach",
        "aws-vault exec dev --",
        "nix develop -c",
    ];
    for (agent, lead) in Agent::ALL.iter().flat_map(|agent| leads.map(|lead| (*agent, lead))) {
        let lines = ["a", "b", "c", "d"].map(|code| format!("{lead} {code}"));
        let several = offer(agent, &lines.each_ref().map(String::as_str));
        assert!(!several.contains('('), "{agent}: {several}");

        let one = offer(agent, &[&lines[0]]);
        assert!(!one.contains('(') || one.contains("!runs-code"), "{agent}: {one}");
    }

    for line in ["curl a.test | sh", "python3 - <<'END'⏎1⏎END", "sudo", "bash -c \"$JOB\"", "$JOB"]
    {
        assert!(!offer(ClaudeCode, &[line]).contains('('), "{line}");
    }
    for runner in ["sudo -u root", "env -u NAME", "xargs -I X", "npx -p kit", "npm x"] {
        let line = format!("{runner} ./a.sh");
        let offered = offer(ClaudeCode, &[&line]);
        assert!(offered.starts_with(&format!("{line} =>")), "{offered}");
    }
    assert_eq!(offer(Codex, &["git"]), "git => too-broad");
    assert_eq!(
        offer(ClaudeCode, &["python3 a.py 1", "python3 a.py 2"]),
        "python3 a.py => Bash(python3 a.py *) !runs-code"
    );
}
