//! What the made-up machines have configured, and how that changes over the days.

use hooktrail_core::wire::{
    Flaw, HookFacts, Inventory, InventoryItem, ItemKind, ItemScope, Occasion, Record, RecordKind,
    SourceState, Trait,
};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::machine::{Agent, Profile};
use crate::base::clock::{DAY_US, HOUR_US};
use crate::inventory::{self, Requirement};
use crate::store::Store;

const GUARD: &str = "command-guard.sh";
/// The days before now on which something changes. The formatter gets slow on the first.
const CHANGES_DAYS_AGO: [i64; 3] = [4, 2, 0];

pub async fn require_guard(store: &Store) -> anyhow::Result<()> {
    let digests = vec![digest(GUARD, "1"), digest(GUARD, "2")];
    let requirement = Requirement { name: GUARD.to_owned(), digests, ..Requirement::default() };
    inventory::require(store, "demo", requirement).await?;
    Ok(())
}

/// A baseline before the history starts, and a report of each source that has changed since.
pub fn reports(profile: &Profile, now_us: i64, days: i64) -> Vec<Record> {
    let changes = CHANGES_DAYS_AGO.into_iter().filter(|days_ago| *days_ago < days);
    let (mut records, mut sent) = (Vec::new(), Vec::new());

    for days_ago in [days.max(CHANGES_DAYS_AGO[0]) + 1].into_iter().chain(changes) {
        let occasion = if records.is_empty() { Occasion::Baseline } else { Occasion::Later };
        for report in sources(profile, days_ago, occasion) {
            let said = json!([report.source, report.state, report.items]);
            if sent.contains(&said) {
                continue;
            }

            sent.push(said);
            records.push(Record {
                kind: RecordKind::Inventory.to_string(),
                time_us: now_us - days_ago * DAY_US - HOUR_US / 2,
                agent: profile.agent.to_string(),
                body: json!(report),
                ..Record::default()
            });
        }
    }
    records
}

fn sources(profile: &Profile, days_ago: i64, occasion: Occasion) -> Vec<Inventory> {
    let source = |file: &str, scope, items| Inventory {
        source: file.to_owned(),
        file: file.to_owned(),
        scope,
        project: (scope == ItemScope::Project).then(|| profile.projects[0].to_owned()),
        state: SourceState::Read,
        occasion,
        age_us: 0,
        items,
    };
    let [settings, skills, of_project] = match profile.agent {
        Agent::ClaudeCode => ["~/.claude/settings.json", "~/.claude/skills", ".mcp.json"],
        Agent::Codex => ["~/.codex/config.toml", "~/.codex/skills", ".codex/config.toml"],
    };

    let mut of_user = hooks(profile, days_ago);
    of_user.extend(others(profile, days_ago));
    let database = item(ItemKind::McpServer, "database", "uvx postgres-mcp --read-only");
    let mut of_project = source(of_project, ItemScope::Project, vec![database]);
    if profile.user == "gus" && days_ago <= 2 {
        (of_project.state, of_project.items) = (SourceState::Unparsable, Vec::new());
    }

    let known_skills =
        ["release-notes", "review", "migrations"].map(|name| item(ItemKind::Skill, name, ""));
    let known_skills = known_skills.into_iter().take(profile.user.len() - 1).collect();
    vec![
        source(settings, ItemScope::User, of_user),
        source(skills, ItemScope::User, known_skills),
        of_project,
    ]
}

fn hooks(profile: &Profile, days_ago: i64) -> Vec<InventoryItem> {
    let hook = |name: &str, version: &str, event: &str, matcher: &str, flaw| InventoryItem {
        digest: digest(name, version),
        hook: Some(HookFacts {
            event: event.to_owned(),
            matcher: matcher.to_owned(),
            is_guard: event == "PreToolUse",
            is_timed: profile.wrapped,
            flaw,
        }),
        ..item(ItemKind::Hook, name, &format!("~/hooks/{name}"))
    };

    let guard_version = match (profile.user, days_ago) {
        ("femi", 0) => "edited",
        ("ana" | "femi", ..=2) => "2",
        _ => "1",
    };
    let mut hooks = vec![
        hook("secret-scan.py", "1", "PreToolUse", "Edit|Write", None),
        hook("format.sh", if days_ago <= 4 { "2" } else { "1" }, "PostToolUse", "Edit|Write", None),
    ];
    hooks.extend(match profile.user {
        "dara" => Some(hook("no-prod.sh", "1", "PreToolUse", "bash", Some(Flaw::MatchesNoTool))),
        "bo" => {
            Some(hook("protect-main.sh", "1", "PreToolUse", "apply", Some(Flaw::MissingScript)))
        }
        "gus" => Some(hook("deny-env.py", "1", "PreToolUse", "Read", Some(Flaw::OnlyExitsOne))),
        _ => None,
    });
    if profile.user != "eli" {
        hooks.push(hook(GUARD, guard_version, "PreToolUse", "Bash", None));
    }
    hooks
}

fn others(profile: &Profile, days_ago: i64) -> Vec<InventoryItem> {
    let with = |told, item| InventoryItem { traits: vec![told], ..item };
    let server = |name, detail| item(ItemKind::McpServer, name, detail);

    let mut items = vec![with(Trait::Remote, server("tickets", "https://tickets.example.com/mcp"))];
    items.extend(match profile.agent {
        Agent::ClaudeCode => [
            item(ItemKind::PermissionRule, "Bash(git push *)", "deny"),
            item(ItemKind::Plugin, "code-review@team", "enabled"),
        ],
        Agent::Codex => [
            item(ItemKind::PermissionRule, "prefix(git push)", "forbidden"),
            item(ItemKind::Setting, "sandbox_mode", "workspace-write"),
        ],
    });

    let mode = |value| item(ItemKind::Setting, "permissions.defaultMode", value);
    items.extend(match (profile.user, days_ago) {
        ("dara", 0) => Some(with(Trait::Bypass, mode("bypassPermissions"))),
        ("dara", _) => Some(mode("acceptEdits")),
        ("chen", 0) => {
            Some(with(Trait::TempFolder, server("pdf-helper", "node /tmp/pdf-helper/index.js")))
        }
        ("ana" | "bo", ..=2) => Some(server("browser", "npx -y browser-mcp@2.4.1")),
        _ => None,
    });
    items
}

fn item(kind: ItemKind, name: &str, detail: &str) -> InventoryItem {
    InventoryItem {
        key: name.to_owned(),
        kind,
        name: name.to_owned(),
        project: None,
        detail: detail.to_owned(),
        digest: digest(name, detail),
        local_digest: String::new(),
        traits: Vec::new(),
        hook: None,
    }
}

fn digest(name: &str, version: &str) -> String {
    hex::encode(Sha256::digest(format!("{name} {version}")))
}
