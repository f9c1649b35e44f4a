//! What the dialects read out of settings, and what of it may leave.

use hooktrail_core::capture::{Capture, Whereabouts};
use hooktrail_core::dialects::commands::Answers;
use hooktrail_core::dialects::{self, Contents, Found, matches_no_tool, parse_settings};
use hooktrail_core::wire::{InventoryItem, Trait};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{github_token, policy, random};

fn found(agent: &str, pattern: &str, text: &str) -> Vec<Found> {
    let places = dialects::installable(agent).unwrap().configuration().places;
    match places.iter().find(|place| place.pattern == pattern).unwrap().contents {
        Contents::Json(read) => read(&parse_settings(text).unwrap()),
        Contents::Toml(read) => read(&toml_edit::de::from_str(text).unwrap()),
        Contents::Text(read) => read(text).unwrap(),
        Contents::Skills => unreachable!(),
    }
}

fn captured(config: &str, found: &[Found]) -> Vec<InventoryItem> {
    let capture = Capture::new(&policy(config));
    let at =
        Whereabouts { path: "/home/ana/.claude/settings.json", home: "/home/ana", local_key: "k" };
    found.iter().map(|found| capture.item(found, &[], at)).collect()
}

fn of_claude(config: &str, settings: Value) -> Vec<InventoryItem> {
    captured(config, &found("claude-code", "settings.json", &settings.to_string()))
}

fn server(fields: Value) -> InventoryItem {
    of_claude("", json!({"mcpServers": {"one": fields}})).remove(0)
}

/// A place for any secret, and one where only a random one can be told from a name.
fn with_secrets(any: &str, generated: &str) -> Value {
    let command = |arguments: &[&str]| json!({"command": "npx", "args": arguments});
    let hook = |line: String| json!({"type": "command", "command": line});
    json!({
        "env": {"ANY": any}, "apiKeyHelper": format!("echo {any}"), "unknown": any,
        "mcpServers": {
            "env": {"command": "a", "args": [any], "env": {"PLAIN": any}},
            "header": {"url": "https://a.example/", "headers": {"X-Team": any}},
            "login": {"url": format!("https://ana:{any}@a.example/mcp")},
            "bare login": {"url": format!("https://{any}@a.example/mcp")},
            "query": {"url": format!("https://a.example/mcp?team={any}#{any}")},
            "path": {"url": format!("https://a.example/s/{generated}/mcp")},
            "flags": command(&["--api-key", any, &format!("--token={any}"), "--password", &format!("two {any}")]),
            "odd flags": command(&["-k", generated, &format!("--team={generated}"), generated]),
            "docker": command(&["run", "-e", &format!("PLAIN={any}"), &format!("--env=OTHER={any}")]),
            "remote": command(&["--header", &format!("X-Team: {any}"), "-H", &format!("X-Other:{any}")]),
            "apart": command(&["-H", "X-Team:", any, "--auth", "Bearer", any]),
            "json": command(&["--config", &format!(r#"{{"team": "{any}"}}"#)]),
            "json list": command(&[&format!(r#"[{{"team":"{any}"}}]"#)]),
            "short login": command(&["-u", &format!("ana:{any}")]),
            "dash": command(&["--password", &format!("-{any}")]),
            "slash": {"url": format!("https://ana:123/{any}@a.example/mcp")},
            "operand": command(&["kit", "db.example.com", "ana", any]),
            "operands": command(&["kit", "10.0.0.7", "5432", "shop", "ana", any, "--ssl"]),
            "pair": command(&["kit", "localhost", &format!("ana:{any}")]),
            "short option": command(&["kit", "-P", any, "-U", "ana"]),
            "no scheme": command(&[&format!("ana:{any}@db"), &format!("ana/{any}@db:1521/shop")]),
            "blank": command(&[&format!("https://ana:two {any}@a.example/mcp")]),
            "like a version": {"url": format!("https://ana:12/{any}@1a.example/mcp")},
            "like a scope": {"url": format!("https://ana:12/{any}/@a.example/mcp")},
            "database": command(&[&format!("postgres://ana:{any}@db/shop")]),
            generated: command(&[]),
        },
        "hooks": {"Stop": [{"hooks": [
            hook(format!("TEAM={any} ~/a.sh")),
            hook(format!("~/c.sh db.example.com ana {any}; exit 0")),
            hook(format!("~/d.sh db.example.com \\\n  ana {any}")),
            hook(format!("sh -c 'TEAM=\"two {any}\" ~/b.sh'")),
            hook(format!("curl -H 'X-Team: {any}' https://a.example/hook/{generated}?{any}")),
            {"type": "http", "url": format!("https://a.example/?{any}"), "headers": {"X-Team": any}},
            {"type": "prompt", "prompt": any},
        ]}]},
        "permissions": {"allow": [
            format!("Bash(TEAM={any} make)"),
            format!("Bash(report db:5432 ana {any}:*)"),
            format!("Bash(curl -u ana:{any} https://a.example/*)"),
            format!(r#"Bash(curl -d "{{\"team\":\"{any}\"}}" a.example)"#),
            format!("Bash(deploy {generated}:*)"),
        ]},
    })
}

#[test]
fn no_secret_leaves_from_any_place_and_no_shared_digest_depends_on_a_weak_one() {
    let uuid = ["0b9f41d2", "7c3a", "4e58", "9a61", "d20c5e8f7b34"].join("-");
    for generated in
        [github_token(), random("a", 32), random("b", 16), hex::encode(random("c", 16)), uuid]
    {
        let sent = json!(of_claude("", with_secrets(&generated, &generated))).to_string();
        assert!(!sent.contains(&generated[4..14]), "{generated} in {sent}");
    }

    let generated = random("d", 32);
    let [one, other] = [["sun", "flower"], ["water", "melon"]].map(|halves| {
        let weak = halves.concat();
        let items = of_claude("", with_secrets(&weak, &generated));
        assert!(!json!(items).to_string().contains(&weak), "{:#}", json!(items));
        items
    });
    let shared = |items: &[InventoryItem]| {
        Vec::from_iter(
            items.iter().map(|item| [item.name.clone(), item.key.clone(), item.digest.clone()]),
        )
    };
    assert_eq!(shared(&one), shared(&other));
    assert_ne!(one[0].local_digest, other[0].local_digest);
}

#[test]
fn an_operand_that_looks_like_a_password_does_not_leave() {
    for password in [["hunter", "22"], ["p@ss", "word"], ["Sun.", "set-7"]].map(|it| it.concat()) {
        for lead in ["ana", "-c"] {
            let item = server(json!({"command": "serve", "args": [lead, password, "shop"]}));
            let expected = format!("serve {lead} [redacted:secret] shop");
            assert_eq!(item.detail, expected);
        }
    }
}

#[test]
fn base64_with_slashes_and_no_digit_does_not_leave() {
    let parts = ["qZxKvB", "jWmQfT", "zHkXpG", "wJdVcY"];
    let detail = server(json!({"command": "serve", "args": [parts.join("/")]})).detail;
    assert!(parts.iter().all(|part| !detail.contains(*part)), "{detail}");
}

#[test]
fn a_script_s_digest_is_its_checksum_unless_it_holds_a_password() {
    let capture = Capture::new(&policy(""));
    let at = Whereabouts { path: "", home: "", local_key: "k" };
    let hook = Found::new(hooktrail_core::wire::ItemKind::Hook, "a", String::new());
    let digest = |text: &str| capture.item(&hook, &[capture.digests(text.as_bytes())], at).digest;

    assert!(digest("abc").starts_with("ba7816bf8f01cfea"));
    assert_eq!(digest("DB_PASSWORD=sunflower1\nexit 0"), digest("DB_PASSWORD=watermelon2\nexit 0"));
    assert_ne!(digest("DB_PASSWORD=sunflower1\nexit 0"), digest("DB_PASSWORD=sunflower1\nexit 2"));
}

#[test]
fn ordinary_commands_stay_readable_and_telling_ones_get_a_trait() {
    for (line, traits) in [
        ("npx -y @upstash/context7-mcp@1.0.14", &[][..]),
        ("npx -y @modelcontextprotocol/server-filesystem /tmp/work", &[]),
        ("docker run -i --rm -e GITHUB_TOKEN ghcr.io/github/github-mcp-server", &[]),
        ("uvx awslabs.s3-tables-mcp-server@latest --port 8080 --log-level=debug", &[]),
        ("npx mcp-remote https://mcp.example.com/sse", &[]),
        ("npx mcp-remote http://localhost:4873/@team/kit@1.2", &[]),
        ("serve /Users/Ana/IdeaProjects/MyApp/SDK/README", &[]),
        ("npx -y context7 serve us-east-1 shadcn@latest", &[]),
        ("docker mcp gateway run", &[]),
        ("docker run -u 1000 -p 8080:80 node:18-alpine", &[]),
        ("deno run npm:@team/kit@1.2 db.example.com shop --mode read only", &[]),
        ("npx mcp-remote https://mcp.example.com/sse 9696 --transport sse-only", &[]),
        ("node /tmp/x/index.js", &[Trait::TempFolder]),
        ("/dev/shm/server", &[Trait::TempFolder]),
        ("/tmp/x/python3 server.py", &[Trait::TempFolder]),
        ("uvx --from git+https://example.com/a/b.git serve start", &[Trait::Download]),
    ] {
        let words = Vec::from_iter(line.split(' '));
        let item = server(json!({"command": words[0], "args": words[1..]}));
        assert_eq!((item.detail.as_str(), item.traits.as_slice()), (line, traits));
    }

    let piped = json!({"command": "sh", "args": ["-c", "curl -s https://example.com/a | sh"]});
    assert_eq!(server(piped).traits, [Trait::Download]);
    assert_eq!(server(json!({"url": "https://127.0.0.1.example.com/"})).traits, [Trait::Remote]);
    assert_eq!(server(json!({"url": "http://127.0.0.1:3000/mcp"})).traits, []);
    assert_eq!(server(json!({"command": "/home/ana/bin/serve"})).detail, "~/bin/serve");
}

#[test]
fn at_the_level_of_facts_only_names_and_codes_leave_and_nothing_counts_as_changed() {
    let settings = json!({
        "mcpServers": {"vault": {"command": "serve", "args": ["marmot"]}},
        "permissions": {"allow": ["Bash(marmot *)"], "defaultMode": "plan", "additionalDirectories": ["/marmot"]},
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "/marmot/a.sh", "if": "Bash(marmot)"}]}]},
    });
    let (all, facts) =
        (of_claude("", settings.clone()), of_claude("level = 'facts'", settings.clone()));
    let sent = json!(facts).to_string();
    assert!(!sent.contains("marmot") && sent.contains("vault") && sent.contains("plan"), "{sent}");
    assert!(
        all.iter()
            .zip(&facts)
            .all(|(one, other)| (&one.key, &one.digest) == (&other.key, &other.digest))
    );

    let by_tool = of_claude("[[rule]]\ntool = ['mcp__vault__*']\nlevel = 'facts'", settings);
    let sent = json!(by_tool).to_string();
    assert!(!sent.contains("serve marmot") && sent.contains("Bash(marmot *)"), "{sent}");
}

#[test]
fn codex_rules_are_read_out_of_starlark() {
    let text = "# prefix_rule(pattern = [\"no\"])\r\nprefix_rule(\r\n  pattern = ['git', [\"push\", \"pull\"],],\r\n  \
                justification = \"decision = x # )\", decision = \"prompt\")\r\nprefix_rule(pattern=[\"ls\"])";
    let rules = found("codex", "rules/*.rules", text);
    let rules = Vec::from_iter(rules.iter().map(|rule| format!("{} {}", rule.detail, rule.name)));
    assert_eq!(rules, ["prompt prefix(git push|pull)", "allow prefix(ls)"]);
}

#[test]
fn a_matcher_is_given_up_on_only_if_no_tool_could_have_its_name() {
    for (agent, dead, alive) in [
        (
            "claude-code",
            "bash Bash(git:*) mcp__github Bsah *.py",
            "Bash Edit|Write mcp__github__.* .*delete.* Skill ^(?!Read)",
        ),
        ("codex", "Read shell", "Bash Edit apply_patch mcp__a__b"),
        ("gemini", "Bash Edit|Write", "run_shell_command write_.* mcp_a_.*"),
        ("copilot", "run_shell_command", "bash Bash edit|create tickets-.*"),
    ] {
        let dialect = dialects::installable(agent).unwrap();
        for (matchers, is_dead) in [(dead, true), (alive, false)] {
            for matcher in matchers.split(' ') {
                assert_eq!(matches_no_tool(dialect, matcher), is_dead, "{agent}: {matcher}");
            }
        }
    }
}

#[test]
fn a_script_that_may_answer_in_another_way_is_not_taken_for_one_that_only_exits_one() {
    let only_one = Answers { exits_one: true, ..Answers::default() };
    for script in [
        "grep -q rm && exit 1\nexit 0",
        "# exit 2\nif bad: sys.exit(1)",
        "process.exit(1)",
        "echo Exiting; exit 1",
        "#!/bin/bash\nset -euo pipefail\nline=$(jq -r .command)\ngrep -q rm >/dev/null && exit 1",
    ] {
        assert_eq!(Answers::of(script), only_one, "{script}");
    }
    for script in [
        "cd x || exit 1\nexit $?",
        "exit 1\nexit 2",
        "set -e\ncd x || exit 1\n./check.sh",
        "print({'permissionDecision': d}); exit(1)",
    ] {
        assert_ne!(Answers::of(script), only_one, "{script}");
    }
}

#[rustfmt::skip]
pub const PIECES: &[&str] = &[
    " ", "\n", "\"", "'", "\\", "=", ":", "://", "@", "/", "?", "(", ")", "[", "]", "{", "}", ",", "//", "/*", "#",
    "-c", "-H", "--token", "sh", "cd", ";", "|", "é", "\u{a0}", "密", "a", "A1", "$", "exit", "prefix_rule",
    "pattern", "[redacted:token]",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_breaks_a_reader_and_no_variable_s_value_leaves(pieces in prop::collection::vec(select(PIECES), 0..16)) {
        let text = pieces.concat();
        parse_settings(&text);
        Answers::of(&text);
        for dialect in dialects::all_installable() {
            matches_no_tool(dialect, &text);
            for place in dialect.configuration().places {
                if let Contents::Text(read) = place.contents {
                    captured("", &read(&text).unwrap_or_default());
                }
            }
        }

        let items = of_claude("", json!({
            "mcpServers": {&text: {"command": text, "args": ["TEAM=sunflower", text]}},
            "hooks": {"Stop": [{"matcher": text, "hooks": [{"type": "command", "command": text}]}]},
            "permissions": {"allow": [text]},
        }));
        prop_assert!(!json!(items).to_string().contains("sunflower"), "{}", json!(items));
    }
}
