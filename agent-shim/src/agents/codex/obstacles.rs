//! The settings by which Codex skips hooks without a word, the want of trust above all.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::agents::{Adapter, Obstacle, Registration};
use crate::install::handlers::{self, Handler};
use crate::{files, platform};

pub fn find(registration: &Registration) -> Vec<Obstacle> {
    let mut found = Vec::new();
    let mut report =
        |state, cause: String, remedy: String| found.push(Obstacle { state, cause, remedy });
    let requirements_path = Path::new(platform::SYSTEM_FOLDERS.codex).join("requirements.toml");
    let config_path = registration.config_folder.join("config.toml");
    let (requirements, config) =
        (files::toml_or_null(&requirements_path), files::toml_or_null(&config_path));
    let switch = |settings: &Value| {
        settings["features"]["hooks"].as_bool().or(settings["features"]["codex_hooks"].as_bool())
    };
    let switches = [(&requirements_path, switch(&requirements)), (&config_path, switch(&config))];
    if let Some((path, Some(false))) = switches.iter().find(|(_, switch)| switch.is_some()) {
        let remedy = "set `hooks = true` under [features] there".to_owned();
        report("disabled", format!("{} turns hooks off", path.display()), remedy);
    }
    let hooks_file = match registration.managed {
        true => super::Codex.managed_hooks_file(),
        false => registration.config_folder.join("hooks.json"),
    };
    if let Some(flaw) = flaw_in(&hooks_file) {
        let cause = format!("it ignores all of {}, which has {flaw}", hooks_file.display());
        report("disabled", cause, "take that out".to_owned());
    }
    if registration.managed {
        return found;
    }
    if requirements["allow_managed_hooks_only"] == true {
        let cause = format!("{} sets allow_managed_hooks_only", requirements_path.display());
        report("disabled", cause, "an administrator must run `install --managed`".to_owned());
    }
    let (mut switched_off, mut untrusted) = (0, 0);
    let in_json = handlers::all(registration.settings).map(|handler| (&hooks_file, handler));
    let in_toml = handlers::all(&config).map(|handler| (&config_path, handler));
    for (file, handler) in in_json.chain(in_toml).filter(|(_, it)| it.is_own() || it.is_wrapped()) {
        let mut reviews =
            spellings(file).map(|file| &config["hooks"]["state"][trust_key(&file, &handler)]);
        let review = reviews.find(|review| !review.is_null()).unwrap_or(&Value::Null);
        switched_off += u32::from(review["enabled"] == false && handler.is_own());
        untrusted += u32::from(review["trusted_hash"] != trust_hash(&handler));
    }
    if switched_off > 0 {
        let cause = format!("{switched_off} of Hooktrail's hooks are switched off");
        report("disabled", cause, "start Codex and switch them on in /hooks".to_owned());
    }
    if untrusted > 0 {
        let cause = format!("{untrusted} hook(s) await your trust, and Codex skips them");
        report("untrusted", cause, "start Codex and review them in /hooks".to_owned());
    }
    found
}

/// What makes Codex give up on a hooks file that is good JSON.
fn flaw_in(hooks_file: &Path) -> Option<String> {
    let text = files::read_text(hooks_file).ok()??;
    if text.starts_with('\u{feff}') {
        return Some("a byte-order mark".to_owned());
    }
    let settings: Value = serde_json::from_str(&text).ok()?;
    let mut keys = settings.as_object()?.keys();
    if let Some(key) = keys.find(|key| !matches!(key.as_str(), "hooks" | "description")) {
        return Some(format!("the key {key:?}"));
    }
    let mut kinds = handlers::of_any_type(&settings).map(|handler| &handler.fields["type"]);
    kinds.any(|kind| kind == "http").then(|| "a hook of type \"http\"".to_owned())
}

/// Codex resolves the links in a folder that `CODEX_HOME` names.
fn spellings(file: &Path) -> impl Iterator<Item = PathBuf> {
    let resolved = || Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?));
    [file.to_owned()].into_iter().chain(resolved())
}

fn trust_key(hooks_file: &Path, handler: &Handler) -> String {
    format!(
        "{}:{}:{}:{}",
        hooks_file.display(),
        snake_case(handler.event),
        handler.group,
        handler.index
    )
}

/// Codex hashes compact JSON with sorted keys, after filling in defaults.
fn trust_hash(handler: &Handler) -> String {
    let mut hook = json!({"async": false, "timeout": 600});
    if matches!(handler.event, "SessionEnd" | "Interrupt") {
        hook["timeout"] = 1.into();
    }
    for key in ["type", "command", "timeout", "async", "statusMessage", "additionalContextLimit"] {
        if let Some(value) = handler.fields.get(key) {
            hook[key] = value.clone();
        }
    }
    let mut identity = json!({"event_name": snake_case(handler.event), "hooks": [hook]});
    if handler.matcher.is_string()
        && !matches!(handler.event, "Stop" | "UserPromptSubmit" | "Interrupt")
    {
        identity["matcher"] = handler.matcher.clone();
    }
    identity.sort_all_objects();
    format!("sha256:{}", hex::encode(Sha256::digest(identity.to_string())))
}

fn snake_case(event: &str) -> String {
    let mut name = String::new();
    for character in event.chars() {
        if character.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(character.to_ascii_lowercase());
    }
    name
}
