//! The settings by which Codex skips hooks without a word, the want of trust above all.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::install::SYSTEM_FOLDER;
use crate::dialects::handlers::{Handler, Layout};
use crate::dialects::shapes::{HookRules, Shape};
use crate::dialects::{Installable, Machine, Obstacle, Registration};
use crate::text::BOM;
use crate::wire::Flaw;

const HOOKS: HookRules = HookRules {
    group: &[("matcher", Shape::Text), ("hooks", Shape::List)],
    handler: &[
        ("timeout", Shape::WholeNumber),
        ("async", Shape::Switch),
        ("statusMessage", Shape::Text),
    ],
    types: &[
        ("command", &["command"]),
        ("mcp_tool", &["server", "tool"]),
        ("prompt", &[]),
        ("agent", &[]),
    ],
};

/// One file of settings, or one key of a macOS profile.
struct Layer {
    path: PathBuf,
    settings: Value,
}

impl Layer {
    fn of_profile(machine: &dyn Machine, profile: &(PathBuf, Value), key: &str) -> Option<Self> {
        let (path, keys) = profile;
        let toml = BASE64_STANDARD.decode(keys[key].as_str()?.trim()).ok()?;
        let settings = machine.parse_toml(str::from_utf8(&toml).ok()?);
        Some(Self { path: path.clone(), settings })
    }

    fn hooks_switch(&self) -> Option<bool> {
        let features = &self.settings["features"];
        features["hooks"].as_bool().or(features["codex_hooks"].as_bool())
    }
}

pub fn find(registration: &Registration) -> Vec<Obstacle> {
    let machine = registration.machine;
    let mut found = Vec::new();
    let mut report =
        |state, cause: String, remedy: String| found.push(Obstacle { state, cause, remedy });
    let config_path = registration.config_folder.join("config.toml");
    let config = machine.toml(&config_path);
    let profile = machine.device_policy("com.openai.codex", "Codex");
    let in_profile = |key| Layer::of_profile(machine, profile.as_ref()?, key);
    let in_file = |path: PathBuf| Some(Layer { settings: machine.toml(&path), path });

    // In each list the strongest comes first.
    let requirements =
        [in_profile("requirements_toml_base64"), in_file(SYSTEM_FOLDER.join("requirements.toml"))];
    let configs = [
        in_profile("config_toml_base64"),
        in_file(SYSTEM_FOLDER.join("managed_config.toml")),
        in_file(config_path.clone()),
        in_file(SYSTEM_FOLDER.join("config.toml")),
    ];
    let mut layers = requirements.iter().chain(&configs).flatten();
    if let Some((path, false)) = layers.find_map(|layer| Some((&layer.path, layer.hooks_switch()?)))
    {
        let remedy = "set `hooks = true` under [features] there".to_owned();
        report("disabled", format!("{} turns hooks off", path.display()), remedy);
    }
    let hooks_file = match registration.managed {
        true => super::Codex.managed_hooks_file(),
        false => registration.config_folder.join("hooks.json"),
    };
    if let Some(flaw) = flaw_in(machine, &hooks_file) {
        let cause = format!("it ignores all of {}, which has {flaw}", hooks_file.display());
        report("disabled", cause, "take that out".to_owned());
    }
    if registration.managed {
        return found;
    }
    let only_managed = |layer: &&Layer| layer.settings["allow_managed_hooks_only"] == true;
    if let Some(layer) = requirements.iter().flatten().find(only_managed) {
        let cause = format!("{} sets allow_managed_hooks_only", layer.path.display());
        report("disabled", cause, "an administrator must run `install --managed`".to_owned());
    }
    let (mut switched_off, mut untrusted) = (0, 0);
    let in_json =
        Layout::GROUPED.handlers(registration.settings).map(|handler| (&hooks_file, handler));
    let in_toml = Layout::GROUPED.handlers(&config).map(|handler| (&config_path, handler));
    for (file, handler) in
        in_json.chain(in_toml).filter(|(_, hook)| hook.is_own() || hook.is_wrapped())
    {
        let review = review_of(machine, &config, file, &handler);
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

/// Any recorded hash counts, in case a later Codex works it out in another way.
pub fn is_reviewed(machine: &dyn Machine, file: &Path, handler: &Handler) -> bool {
    let config = machine.toml(&file.with_file_name("config.toml"));
    review_of(machine, &config, file, handler)["trusted_hash"].is_string()
}

/// Why Codex passes over a hook that needs its user's review, if it does.
pub fn skips(machine: &dyn Machine, folder: &Path, file: &Path, handler: &Handler) -> Option<Flaw> {
    let config = machine.toml(&folder.join("config.toml"));
    let review = review_of(machine, &config, file, handler);
    if review["enabled"] == false {
        return Some(Flaw::SwitchedOff);
    }
    (review["trusted_hash"] != trust_hash(handler)).then_some(Flaw::Untrusted)
}

fn review_of<'a>(
    machine: &dyn Machine,
    config: &'a Value,
    file: &Path,
    handler: &Handler,
) -> &'a Value {
    let mut reviews =
        spellings(machine, file).map(|file| &config["hooks"]["state"][trust_key(&file, handler)]);
    reviews.find(|review| !review.is_null()).unwrap_or(&Value::Null)
}

/// What makes Codex give up on a hooks file that is good JSON.
fn flaw_in(machine: &dyn Machine, hooks_file: &Path) -> Option<String> {
    let text = machine.text(hooks_file)?;
    if text.starts_with(BOM) {
        return Some("a byte-order mark".to_owned());
    }
    let mut settings: Value = serde_json::from_str(&text).ok()?;
    let mut keys = settings.as_object()?.keys();
    if let Some(key) = keys.find(|key| !matches!(key.as_str(), "hooks" | "description")) {
        return Some(format!("the key {key:?}"));
    }

    drop_nulls(&mut settings);
    super::EVENTS.iter().find_map(|event| HOOKS.flaw_in_event(&settings, event.name))
}

/// Codex reads a null as a key that is left out.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Codex resolves the links in a folder that `CODEX_HOME` names.
fn spellings(machine: &dyn Machine, file: &Path) -> impl Iterator<Item = PathBuf> {
    let resolved = || Some(machine.resolve(file.parent()?)?.join(file.file_name()?));
    [file.to_owned()].into_iter().chain(resolved())
}

fn trust_key(hooks_file: &Path, handler: &Handler) -> String {
    format!(
        "{}:{}:{}:{}",
        hooks_file.display(),
        snake_case(handler.event),
        handler.entry,
        handler.place_in_group.unwrap_or_default()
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
    if handler.fields["onFailure"] == "block" {
        hook["onFailure"] = "block".into();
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
