//! What may leave a machine of the items that configure its agents.
//!
//! Every digest that others can work out is taken after redaction, so none confirms a guess at a
//! secret. What redaction hides is covered by a digest whose key stays on the machine.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Capture, Level, Redacted};
use crate::dialects::{Found, Phase, commands};
use crate::redact::marker::{Marker, Why};
use crate::redact::{Reading, Tally, kinds, strict};
use crate::wire::{Gaps, HookFacts, Inventory, InventoryItem, ItemKind, Trait};
use crate::{hook_name, text};

const MAX_TEXT_BYTES: usize = 600;
/// A longer text is not searched for secrets, and so does not leave.
const MAX_SEARCHED_BYTES: usize = 64 << 10;
/// A shorter value would be found in ordinary words.
const MIN_HIDDEN_BYTES: usize = 6;
const KEY_DIGITS: usize = 16;

/// Where an item was found.
#[derive(Clone, Copy)]
pub struct Whereabouts<'a> {
    /// The file, for the policy's rules.
    pub path: &'a str,
    /// It is written as `~`, so that an item is the same in every home.
    pub home: &'a str,
    pub local_key: &'a str,
}

impl Capture {
    /// `contents` are the files that belong to the item, such as a hook's script.
    pub fn item(&self, found: &Found, contents: &[FileDigests], at: Whereabouts) -> InventoryItem {
        let in_project = found.project.as_ref().map(|folder| format!("{folder}/."));
        let paths = Vec::from_iter([at.path.to_owned()].into_iter().chain(in_project));
        let is_withheld = self.policy.level(None, found.tool.as_deref(), &paths) == Level::Facts;
        let withheld = Marker::Withheld(Why::Policy);

        let detail = self.configured(&found.detail, &found.hidden, at.home);
        let name = match &found.hook {
            Some(_) => self.hook_name(found, at.home),
            None if found.kind == ItemKind::PermissionRule => {
                self.configured(&found.name, &[], at.home)
            }
            None => self.configured_name(&found.name),
        };
        let folder = found.project.as_deref().map(|folder| in_any_home(folder, at.home));
        let project = folder.map(|folder| self.configured_name(&folder));

        let identity = json!([found.kind, name, found.identity, project]).to_string();
        let key = sha256(identity.as_bytes())[..KEY_DIGITS].to_owned();
        let digest = match contents {
            [] => sha256(json!([found.kind, name, detail]).to_string().as_bytes()),
            [only] => only.shared.clone(),
            _ => sha256(String::from_iter(contents.iter().map(|file| &*file.shared)).as_bytes()),
        };
        let whole = contents.iter().map(|file| file.whole.as_str());

        let mut traits = found.traits.clone();
        let is_command = matches!(found.kind, ItemKind::McpServer | ItemKind::Hook);
        let scripts = commands::scripts(&commands::split(&in_any_home(&found.detail, at.home)));
        let mut run =
            scripts.iter().flat_map(|script| script.launchers.iter().chain([&script.path]));
        if is_command && run.any(|path| commands::is_temporary(path)) {
            traits.push(Trait::TempFolder);
        }

        InventoryItem {
            key,
            kind: found.kind,
            name: match name.split_once('(') {
                Some((tool, _)) if is_withheld => format!("{tool}({withheld})"),
                _ => text::shorten(&name, MAX_TEXT_BYTES),
            },
            project: project.as_deref().and_then(last_step).map(text::name),
            detail: match is_withheld && !found.is_code && !detail.is_empty() {
                true => withheld.to_string(),
                false => text::shorten(&detail, MAX_TEXT_BYTES),
            },
            digest,
            local_digest: keyed(at.local_key, whole.chain([found.definition.as_str()])),
            traits,
            hook: found.hook.as_ref().map(|hook| HookFacts {
                event: text::name(&self.configured_name(&hook.event)),
                matcher: text::shorten(
                    &match (self.configured_name(&hook.matcher), &hook.condition) {
                        (matcher, None) => matcher,
                        (matcher, Some(_)) if is_withheld => format!("{matcher} if {withheld}"),
                        (matcher, Some(rule)) => {
                            format!("{matcher} if {}", self.configured(rule, &[], at.home))
                        }
                    },
                    MAX_TEXT_BYTES,
                ),
                is_guard: Phase::of(&hook.event).guards(),
                is_timed: hook.is_wrapped,
                flaw: None,
            }),
        }
    }

    /// Its items must come from [`Self::item`].
    pub fn inventory(&self, mut report: Inventory) -> Redacted {
        report.file = text::shorten(&self.text(&report.file), MAX_TEXT_BYTES);
        report.project = report.project.map(|name| text::name(&self.text(&name)));
        Redacted { value: json!(report), tally: Tally::default(), gaps: Gaps::default() }
    }

    pub fn digests(&self, bytes: &[u8]) -> FileDigests {
        let whole = sha256(bytes);
        let text = String::from_utf8_lossy(bytes);

        // Whoever could try guesses against a compiled program has the program already.
        if bytes.contains(&0) {
            return FileDigests { shared: whole.clone(), whole };
        }
        let redacted = self.redactor.replace(&text, Reading::Command, &mut Tally::default());
        let shared = if redacted == text { whole.clone() } else { sha256(redacted.as_bytes()) };
        FileDigests { shared, whole }
    }

    /// The name that its runs have. That may end in a short digest of the arguments, which is taken
    /// anew where only the stricter pass has found something to hide in them.
    fn hook_name(&self, found: &Found, home: &str) -> String {
        const DIGITS: usize = 4;
        let redacted = self.text(&found.name);
        let masked = self.configured(&found.name, &found.hidden, home);

        let name = hook_name::from_command(&redacted);
        match name.rsplit_once('#') {
            Some((stem, _)) if masked != in_any_home(&redacted, home) => {
                format!("{stem}#{}", &sha256(masked.as_bytes())[..DIGITS])
            }
            _ => name,
        }
    }

    fn configured(&self, text: &str, hidden: &[String], home: &str) -> String {
        if text.len() > MAX_SEARCHED_BYTES {
            return Marker::CutBytes(text.len()).to_string();
        }

        let mask = Marker::Redacted { kind: kinds::SECRET, fingerprint: None }.to_string();
        let hidden = hidden.iter().filter(|value| value.len() >= MIN_HIDDEN_BYTES);
        let text = hidden.fold(text.to_owned(), |text, value| text.replace(value, &mask));
        let text = in_any_home(&text, home);

        let tally = &mut Tally::default();
        let text = self.redactor.replace(&text, Reading::Command, tally);
        strict::mask(&self.redactor.replace(&text, Reading::Text, tally))
    }

    fn configured_name(&self, name: &str) -> String {
        strict::without_random_words(&self.text(name))
    }
}

#[derive(Clone)]
pub struct FileDigests {
    /// For a file that holds no secret, it is what `sha256sum` prints.
    shared: String,
    /// It never leaves as it is.
    whole: String,
}

fn in_any_home(text: &str, home: &str) -> String {
    match home.trim_end_matches('/') {
        "" => text.to_owned(),
        home => text.replace(&format!("{home}/"), "~/"),
    }
}

fn last_step(path: &str) -> Option<&str> {
    path.rsplit(['/', '\\']).find(|step| !step.is_empty())
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn keyed<'a>(key: &str, texts: impl Iterator<Item = &'a str>) -> String {
    let Ok(mut digest) = Hmac::<Sha256>::new_from_slice(key.as_bytes()) else {
        return String::new();
    };
    texts.for_each(|text| digest.update(text.as_bytes()));
    hex::encode(&digest.finalize().into_bytes()[..KEY_DIGITS / 2])
}
