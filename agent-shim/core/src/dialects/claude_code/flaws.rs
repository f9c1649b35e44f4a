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

/// A bad value under some other keys costs only itself, so each of these was tried on the agent.
#[rustfmt::skip]
const TYPES: &[(Shape, &[&str])] = &[
    (Shape::Text, &[
        "agent", "apiKeyHelper", "attribution.commit", "attribution.pr", "autoMemoryDirectory",
        "awsAuthRefresh", "awsCredentialExport", "language", "minimumVersion", "model",
        "otelHeadersHelper", "outputStyle", "permissions.defaultMode", "plansDirectory",
        "fileSuggestion.command", "statusLine.command",
    ]),
    (Shape::Switch, &[
        "alwaysThinkingEnabled", "autoMemoryEnabled", "disableAllHooks",
        "enableAllProjectMcpServers", "fastMode", "includeCoAuthoredBy", "includeGitInstructions",
        "prefersReducedMotion", "respectGitignore", "sandbox.allowUnsandboxedCommands",
        "sandbox.autoAllowBashIfSandboxed", "sandbox.enabled", "showThinkingSummaries",
        "skipDangerousModePermissionPrompt", "skipWebFetchPreflight", "spinnerTipsEnabled",
    ]),
    (Shape::Number, &[
        "cleanupPeriodDays", "statusLine.padding",
    ]),
    (Shape::Fraction, &[
        "feedbackSurveyRate",
    ]),
    (Shape::List, &[
        "permissions.allow", "permissions.ask", "permissions.deny",
    ]),
    (Shape::Texts, &[
        "allowedHttpHookUrls", "availableModels", "claudeMdExcludes", "companyAnnouncements",
        "disabledMcpjsonServers", "enabledMcpjsonServers", "httpHookAllowedEnvVars",
        "permissions.additionalDirectories", "sandbox.excludedCommands", "spinnerVerbs.verbs",
        "worktree.symlinkDirectories",
    ]),
    (Shape::Object, &[
        "enabledPlugins", "env", "fileSuggestion", "modelOverrides", "permissions",
        "sandbox.filesystem", "sandbox.network", "spinnerVerbs", "statusLine", "worktree",
    ]),
];

/// The keys that an object cannot do without.
const NEEDED: &[(&str, [&str; 2])] = &[
    ("fileSuggestion", ["type", "command"]),
    ("spinnerVerbs", ["mode", "verbs"]),
    ("statusLine", ["type", "command"]),
];

const MODES: &[&str] =
    &["acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "manual", "plan"];

const CHOICES: &[Field] = &[
    ("autoUpdatesChannel", Shape::OneOf(&["latest", "rc", "stable"])),
    ("cleanupPeriodDays", Shape::Count),
    ("defaultShell", Shape::OneOf(&["bash", "powershell"])),
    ("fileSuggestion.type", Shape::OneOf(&["command"])),
    ("permissions.defaultMode", Shape::OneOf(MODES)),
    ("permissions.disableBypassPermissionsMode", Shape::OneOf(&["disable"])),
    ("spinnerVerbs.mode", Shape::OneOf(&["append", "replace"])),
    ("statusLine.type", Shape::OneOf(&["command"])),
];

/// A value of the right type that is not among those allowed. Another version may allow it.
pub fn in_choices(settings: &Value) -> Option<String> {
    flaw_in_fields(settings, CHOICES)
}

pub fn find(settings: &Value) -> Option<String> {
    let in_event = |event: &&str| {
        let mut groups = settings["hooks"][event].as_array()?.iter();
        if groups.any(|group| group.get("hooks").is_none()) {
            return Some(format!("an entry with no list of \"hooks\" under {event}"));
        }
        HOOKS.flaw_in_event(settings, event)
    };

    let of_wrong_type = |(shape, keys): &(Shape, &[&'static str])| {
        keys.iter().find_map(|key| flaw_in_fields(settings, &[(*key, *shape)]))
    };
    let incomplete = |(name, keys): &(&str, [&str; 2])| {
        let object = settings[name].as_object()?;
        let key = keys.iter().find(|key| !object.contains_key(**key))?;
        Some(format!("a {name:?} with no {key:?}"))
    };

    (TYPES.iter().find_map(of_wrong_type))
        .or_else(|| NEEDED.iter().find_map(incomplete))
        .or_else(|| GUARDING_EVENTS.iter().find_map(in_event))
}
