//! One look at all that configures the agents.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use hooktrail_core::capture::{Capture, FileDigests, Whereabouts};
use hooktrail_core::dialects::{self, Contents, Found, Installable, Machine, parse_settings};
use hooktrail_core::text::strip_bom;
use hooktrail_core::wire::{InventoryItem, ItemKind, MAX_ITEMS, MAX_RECORD_BYTES, SourceState};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::disk;
use super::hooks::{self, Hook, Scripts};
use super::places::{self, Location, Source};
use crate::files::Stamp;
use crate::machine::ThisMachine;
use crate::state::State;

/// Claude Code keeps a history in the file that names the user's servers.
const MAX_SETTINGS_BYTES: u64 = 16 << 20;
const MAX_ITEM_BYTES: usize = MAX_RECORD_BYTES - (16 << 10);
const MAX_HOOKS: usize = 500;

const SKILL_FILE: &str = "SKILL.md";
const MAX_SKILL_FILE_BYTES: u64 = 1 << 20;
/// Of a skill's other files, so many are watched for changes.
const MAX_SKILL_FILES: usize = 64;

pub struct Scanned {
    pub source: Source,
    pub state: SourceState,
    pub items: Vec<InventoryItem>,
    /// The latest change to it or to a script that it names, or 0.
    pub modified_us: i64,
}

impl Scanned {
    pub fn without_items(source: Source, state: SourceState) -> Self {
        Self { source, state, items: Vec::new(), modified_us: 0 }
    }
}

pub struct Scan<'a> {
    capture: &'a Capture,
    home: &'a str,
    local_key: &'a str,
    scripts: Scripts,
    watched: BTreeMap<PathBuf, Option<Stamp>>,
}

impl<'a> Scan<'a> {
    pub fn new(capture: &'a Capture, home: &'a str, local_key: &'a str) -> Self {
        Self { capture, home, local_key, scripts: Scripts::default(), watched: BTreeMap::new() }
    }

    pub fn machine<'p>(
        &mut self,
        state: &State,
        projects: impl Iterator<Item = &'p PathBuf>,
    ) -> Vec<Scanned> {
        let projects = Vec::from_iter(projects);
        let mut all = Vec::new();
        for dialect in dialects::all_installable() {
            let locations = places::of_agent(state, dialect, &projects);
            let mut scanned = Vec::from_iter(locations.iter().map(|at| self.source(dialect, at)));
            hooks::mark_switched_off(dialect, &mut scanned);
            all.extend(scanned);
        }
        all
    }

    pub fn into_watched(self) -> BTreeMap<PathBuf, Option<Stamp>> {
        self.watched
    }

    fn source(&mut self, dialect: &dyn Installable, at: &Location) -> Scanned {
        let mut scanned = Scanned::without_items(at.source.clone(), SourceState::Read);
        let items = match at.contents {
            None => Err(SourceState::Unreadable),
            Some(Contents::Skills) => self.skills(&at.source.path),
            Some(contents) => self.file(dialect, at, contents, &mut scanned.modified_us),
        };

        match items {
            Ok(items) => (scanned.items, scanned.state) = within_limits(items),
            Err(state) => scanned.state = state,
        }
        scanned
    }

    fn file(
        &mut self,
        dialect: &dyn Installable,
        at: &Location,
        contents: Contents,
        modified_us: &mut i64,
    ) -> Result<Vec<InventoryItem>, SourceState> {
        let path = &at.source.path;
        let mut stamps = vec![(path.clone(), Stamp::of(path))];
        let bytes = disk::read(path, MAX_SETTINGS_BYTES)?;
        let text = str::from_utf8(&bytes).map_err(|_| SourceState::Unparsable)?;
        let (settings, found) = parse(contents, text).ok_or(SourceState::Unparsable)?;

        let mut items = Vec::new();
        if found.iter().filter(|found| found.hook.is_some()).count() > MAX_HOOKS {
            return Err(SourceState::Partial);
        }
        // One more than fits shows that there are too many.
        for found in found.iter().take(MAX_ITEMS + 1) {
            let Some(hook) = &found.hook else {
                items.push(self.item(found, &[], path));
                continue;
            };

            let hook = Hook { dialect, at, settings: &settings, hook, home: self.home };
            let examined = hook.examine(&mut self.scripts, self.capture);
            let mut item = self.item(found, &examined.digests, path);
            item.hook.iter_mut().for_each(|facts| facts.flaw = examined.flaw);
            items.push(item);
            stamps.extend(examined.stamps);
        }

        let times_us = stamps.iter().filter_map(|(_, stamp)| Some(stamp.as_ref()?.modified_us));
        *modified_us = times_us.max().unwrap_or(0);
        if items.iter().any(|item| item.hook.is_some()) {
            self.watched.extend(stamps);
        }
        Ok(items)
    }

    fn skills(&self, folder: &Path) -> Result<Vec<InventoryItem>, SourceState> {
        let mut items = Vec::new();
        for name in disk::list(folder)? {
            let path = folder.join(&name).join(SKILL_FILE);
            let (detail, digests) = match disk::read(&path, MAX_SKILL_FILE_BYTES) {
                Ok(bytes) => (String::new(), Some(self.capture.digests(&bytes))),
                Err(SourceState::Absent) => continue,
                Err(state) => (format!("{SKILL_FILE} is {state}"), None),
            };

            let found = Found {
                is_code: true,
                definition: digest_of_files(&folder.join(&name)),
                ..Found::new(ItemKind::Skill, &name, detail)
            };
            items.push(self.item(&found, digests.as_slice(), &path));
        }
        Ok(items)
    }

    fn item(&self, found: &Found, contents: &[FileDigests], path: &Path) -> InventoryItem {
        let path = &path.to_string_lossy();
        let at = Whereabouts { path, home: self.home, local_key: self.local_key };
        self.capture.item(found, contents, at)
    }
}

fn parse(contents: Contents, text: &str) -> Option<(Value, Vec<Found>)> {
    let (settings, read) = match contents {
        Contents::Json(read) => (parse_settings(text)?, read),
        Contents::Toml(read) => (ThisMachine.parse_toml(strip_bom(text)), read),
        Contents::Text(read) => return Some((Value::Null, read(text)?)),
        Contents::Skills => return None,
    };

    let found = settings.is_object().then(|| read(&settings))?;
    Some((settings, found))
}

/// The files in a skill's folder and in the folders right below it, which is where its scripts are.
fn digest_of_files(folder: &Path) -> String {
    let paths = ["*", "*/*"].into_iter().flat_map(|pattern| disk::find(folder, pattern).paths);
    // Python writes its caches there whenever a script runs.
    let paths = paths.filter(|path| path.extension().is_none_or(|ending| ending != "pyc"));
    let texts = paths.filter_map(|path| disk::read(&path, MAX_SKILL_FILE_BYTES).ok());
    hex::encode(texts.take(MAX_SKILL_FILES).fold(Sha256::new(), Sha256::chain_update).finalize())
}

/// Items that look alike once they are redacted are numbered, so that each keeps a key of its own.
fn within_limits(all: Vec<InventoryItem>) -> (Vec<InventoryItem>, SourceState) {
    let (mut items, mut bytes) = (Vec::new(), 0);
    let mut uses: HashMap<String, usize> = HashMap::new();
    for mut item in all {
        let earlier = uses.entry(item.key.clone()).or_default();
        if *earlier > 0 {
            item.key += &format!("-{earlier}");
        }
        *earlier += 1;

        bytes += json!(item).to_string().len() + 1;
        if items.len() == MAX_ITEMS || bytes > MAX_ITEM_BYTES {
            return (items, SourceState::Partial);
        }
        items.push(item);
    }
    (items, SourceState::Read)
}
