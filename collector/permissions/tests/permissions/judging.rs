//! What the real agents cannot be asked: input that is not whole, and rules that are malformed.

use hooktrail_permissions::Agent::{ClaudeCode, Codex};
use hooktrail_permissions::Effect::{Allow, Deny};
use hooktrail_permissions::Verdict::{CannotTell, No, Yes};
use hooktrail_permissions::{Agent, Call, Input, Rules, suggest};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::cases::{self, Case, FORMS, PATHS, PREFIX};
use crate::{PROJECT, call_in, decide, shell};

#[test]
fn what_was_taken_out_of_a_command_leaves_a_doubt_only_where_it_could_matter() {
    // For Claude Code's deny and allow, and then Codex's.
    for (command, verdicts) in [
        ("git push https://[redacted:token:0123abcd]@example.test", [Yes, Yes, Yes, Yes]),
        ("git [redacted:token] origin", [CannotTell; 4]),
        ("curl -u [redacted:password] example.test", [No; 4]),
        ("git push origin [cut: 900 bytes] main", [Yes, CannotTell, CannotTell, CannotTell]),
        ("make; make [cut: 900 bytes] all", [CannotTell, No, CannotTell, No]),
        ("make > log; make [cut: 900 bytes]", [CannotTell, No, No, No]),
        ("[withheld: policy]", [CannotTell; 4]),
    ] {
        let rules = [(ClaudeCode, "Bash(git push *)"), (Codex, "prefix(git push)")];
        let found = rules.map(|(agent, rule)| {
            [Deny, Allow].map(|effect| decide(rule, effect, &shell(agent, command)))
        });
        assert_eq!(found.concat(), verdicts, "{command}");
    }
}

#[test]
fn a_prefix_may_have_alternatives_as_the_inventory_writes_them() {
    for (command, verdict) in [("git pull", Yes), ("git 'push|pull'", Yes), ("git log", No)] {
        assert_eq!(decide("prefix(git push|pull)", Deny, &shell(Codex, command)), verdict);
    }
}

#[test]
fn without_its_input_a_call_is_judged_by_its_tool() {
    for (rule, agent, tool, verdict) in [
        ("Bash(git push *)", ClaudeCode, "Bash", CannotTell),
        ("Bash(git push *)", ClaudeCode, "Read", No),
        ("Bash(git push *)", Codex, "Bash", No),
        ("prefix(git push)", Codex, "Bash", CannotTell),
        ("prefix(git push)", Codex, "apply_patch", No),
        ("Bash", ClaudeCode, "Bash", Yes),
        ("Read(.env)", ClaudeCode, "Read", CannotTell),
        ("WebFetch(domain:a.test)", ClaudeCode, "WebFetch", CannotTell),
        ("mcp__db", ClaudeCode, "mcp__db__query", Yes),
        ("Skill(deploy)", ClaudeCode, "Skill", CannotTell),
    ] {
        assert_eq!(
            decide(rule, Deny, &Call::new(agent, tool, Input::Missing)),
            verdict,
            "{rule} {tool}"
        );
    }
}

#[test]
fn a_path_is_judged_from_wherever_the_agent_may_have_started() {
    for (rule, folder, path, verdict) in [
        ("Read(./docs/a.md)", "/home/ana/shop/web", "/home/ana/shop/docs/a.md", CannotTell),
        ("Read(/docs/**)", PROJECT, "/home/ana/shop/docs/a.md", Yes),
        ("Read(//etc/**)", PROJECT, "/etc/hosts", Yes),
        ("Read(//c/keys/*.pem)", "C:/Users/ana/shop", r"C:\keys\a.pem", Yes),
        ("Read(build/)", PROJECT, "/home/ana/shop/build", No),
        ("Read(**/[a-c]?.md)", PROJECT, "/home/ana/shop/x/y/b1.md", Yes),
        ("Read(.env)", PROJECT, "/home/ana/[redacted:token]/a", CannotTell),
    ] {
        let call = call_in(folder, ClaudeCode, "Read", &json!({"file_path": path}));
        assert_eq!(decide(rule, Deny, &call), verdict, "{rule}");
    }
}

/// The collector trusts any such verdict but "cannot tell", and so reads few records.
#[test]
fn the_command_alone_never_gives_another_verdict_than_the_whole_input() {
    for file in [PREFIX, FORMS, PATHS] {
        for case in cases::all(file).iter().filter(|case| case.tool == "Bash") {
            let command = case.input["command"].as_str().unwrap().replace("$PROJECT", PROJECT);
            let (brief, whole) = (
                Call::new(ClaudeCode, "Bash", Input::Command(&command)),
                case.call(ClaudeCode, PROJECT),
            );
            for (rule, effect) in
                cases::rules(file).into_iter().flat_map(|rule| [(rule, Deny), (rule, Allow)])
            {
                let verdict = decide(rule, effect, &brief);
                assert!(
                    verdict == CannotTell || verdict == decide(rule, effect, &whole),
                    "{rule} {effect:?} {command}"
                );
            }
        }
    }
}

#[test]
fn a_malformed_rule_is_refused_with_its_cause() {
    for (rule, cause) in [
        ("git push", "is written Bash(git push *)"),
        ("Bash(git push", "a ( has no partner"),
        ("Bash(git push))", "a ) has no partner"),
        ("Bash(a) Bash(b)", "a comma must follow"),
        ("Bash(a)b", "a comma must follow"),
        ("Bash(a),", "is written"),
        ("bash(git push)", "start with a capital"),
        ("Bash()", "brackets are empty"),
        ("Bash(git:* main)", "only at the end"),
        ("Write(src/**)", "write Edit"),
        ("WebFetch(https://a.test)", "domain:example.com"),
        ("mcp__db(query)", "has no brackets"),
        ("mcp__*", "only after mcp__SERVER__"),
        ("Bash(run_in_background:true)", "only a deny or ask rule"),
        ("prefix()", "at least one word"),
        ("prefix(git push *)", "no wildcard"),
        ("prefix(git 'push)", "never closed"),
        ("prefix_rule(pattern = [])", "needs a pattern"),
        ("prefix(git), Bash(git *)", "all be Claude Code's"),
    ] {
        let refusal = Rules::parse(rule, Allow).expect_err(rule);
        assert!(refusal.contains(cause), "{rule}: {refusal}");
    }
}

fn scraps() -> impl Strategy<Value = String> {
    let scraps = "git| |push|(|)|\\|\"|'|$|`|;|&&|>|<<|\n|*|[|]|{|,|}|=|-|é|/|..|~|cd |sudo |env |cp |python |\
                  [cut: 9 bytes]|[redacted:x]|find|#|:";
    let scrap = proptest::sample::select(Vec::from_iter(scraps.split('|')));
    proptest::collection::vec(scrap, 0..14).prop_map(|scraps| scraps.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1_500, rng_seed: RngSeed::Fixed(17), ..ProptestConfig::default() })]

    #[test]
    fn nothing_panics_and_a_suggestion_serves_its_call(text in scraps(), inside in scraps()) {
        let file = Case::new(&format!("@Write {text}")).call(ClaudeCode, PROJECT);
        for call in Agent::ALL.iter().map(|agent| shell(*agent, &text)).chain([file]) {
            for form in ["Bash", "Edit", "prefix", "WebFetch"] {
                if let Ok(rules) = Rules::parse(&format!("{form}({inside})"), Allow) {
                    rules.decide(&call);
                    rules.cover_part_of(&call);
                }
            }
            if let Ok(suggestion) = suggest::for_calls(&[&call]) {
                prop_assert_eq!(decide(&suggestion.rules.to_string(), Allow, &call), Yes);
            }
        }
    }
}
