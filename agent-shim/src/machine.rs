//! This machine, for the dialects to look at.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hooktrail_core::dialects::Machine;
use serde_json::Value;

use crate::files::{self, Stamp};
use crate::platform;

const MAX_SETTINGS_BYTES: u64 = 4 << 20;

pub struct ThisMachine;

impl Machine for ThisMachine {
    fn text(&self, path: &Path) -> Option<String> {
        io::read_to_string(platform::open_regular_file(path).ok()?.take(MAX_SETTINGS_BYTES)).ok()
    }

    fn parse_toml(&self, text: &str) -> Value {
        toml_edit::de::from_str(text).unwrap_or_default()
    }

    fn names_in(&self, folder: &Path) -> Vec<String> {
        files::names_in(folder).unwrap_or_default()
    }

    fn modified_us(&self, path: &Path) -> Option<i64> {
        Stamp::of(path).map(|stamp| stamp.modified_us)
    }

    fn resolve(&self, path: &Path) -> Option<PathBuf> {
        path.canonicalize().ok()
    }

    fn variable(&self, name: &str) -> Option<String> {
        Some(std::env::var_os(name)?.to_string_lossy().into_owned())
    }

    fn device_policy(&self, domain: &str, registry_key: &str) -> Option<(PathBuf, Value)> {
        platform::device_policy(domain, registry_key)
    }

    fn user_policy(&self, registry_key: &str) -> Option<(PathBuf, Value)> {
        platform::user_policy(registry_key)
    }

    fn has_posix_shell(&self) -> bool {
        platform::HAS_POSIX_SHELL
    }

    fn command_line(&self, words: &[String]) -> String {
        platform::command_line(words)
    }
}
