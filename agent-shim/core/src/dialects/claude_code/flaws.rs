//! What makes Claude Code skip all of a settings file that is good JSON.

use serde_json::Value;

use crate::dialects::shapes::{Field, HookRules, Shape, flaw_in_fields};

/// Under any other event, a bad entry costs only itself.
const GUARDING_EVENTS: [&str; 2] = ["PreToolUse", "PermissionRequest"];

const HOOKS: HookRules = HookRules {
    group: &[("matcher", Shape::Text), ("hooks", Shape::List)],
    handler: &[
        ("timeout", Shape::AboveZero),
        ("async", Shape::Switch),
        ("args", Shape::List),
        ("if", Shape::Text),
        ("statusMessage", Shape::Text),
    ],
    types: &[
        ("command", &["command"]),
        ("http", &["url"]),
        ("mcp_tool", &["server", "tool"]),
        ("prompt", &["prompt"]),
        ("agent", &["prompt"]),
    ],
};

const SETTINGS: &[Field] = &[
    ("apiKeyHelper", Shape::Text),
    ("cleanupPeriodDays", Shape::Number),
    ("disableAllHooks", Shape::Switch),
    ("enabledPlugins", Shape::Object),
    ("env", Shape::Object),
    ("includeCoAuthoredBy", Shape::Switch),
    ("model", Shape::Text),
    ("permissions", Shape::Object),
    ("statusLine", Shape::Object),
];

const PERMISSIONS: &[Field] = &[
    ("additionalDirectories", Shape::List),
    ("allow", Shape::List),
    ("ask", Shape::List),
    ("defaultMode", Shape::Text),
    ("deny", Shape::List),
];

pub fn find(settings: &Value) -> Option<String> {
    let in_event = |event: &&str| {
        let mut groups = settings["hooks"][event].as_array()?.iter();
        if groups.any(|group| group.get("hooks").is_none()) {
            return Some(format!("an entry with no list of \"hooks\" under {event}"));
        }
        HOOKS.flaw_in_event(settings, event)
    };

    flaw_in_fields(settings, SETTINGS)
        .or_else(|| flaw_in_fields(&settings["permissions"], PERMISSIONS))
        .or_else(|| GUARDING_EVENTS.iter().find_map(in_event))
}
