//! The capture policy as it travels from the collector to a shim.
//!
//! It is read on every hook run, so it holds only plain data. Unknown fields are ignored, and a
//! word that this release does not know counts as the strictest one.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::glob;
use crate::redact::Settings;

const OUTPUT_BYTES: usize = 8 << 10;
/// More, because this is where injected instructions lie.
const WEB_OUTPUT_BYTES: usize = 64 << 10;

crate::words! {
    /// How much of an event is kept, from least to most.
    pub enum Level {
        /// Ids, names, codes and times.
        Facts = "facts",
        /// Also prompts, commands, paths and other tool inputs, and the reasons for decisions.
        Inputs = "inputs",
        /// Also an excerpt of what tools and the model answered.
        Outputs = "outputs",
    }
}

crate::words! {
    /// What is kept of the contents of a credential file.
    pub enum CredentialFiles {
        /// Nothing.
        Withhold = "withhold",
        /// Names, structure and plainly harmless settings.
        Outline = "outline",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    /// Hex. Keys the fingerprints in markers; the collector sets it, never the config.
    pub fingerprint_key: String,
    #[serde(deserialize_with = "level_or_facts")]
    pub level: Level,
    /// The first that matches decides.
    pub rules: Vec<Rule>,
    #[serde(deserialize_with = "choice_or_withhold")]
    pub credential_files: CredentialFiles,
    /// Credential files beyond the built-in list.
    pub credential_paths: Vec<String>,
    pub redaction: Settings,
    /// For a command or a prompt.
    pub max_command_bytes: usize,
    /// For any other one string of a tool's input, such as the contents of a file.
    pub max_input_bytes: usize,
    /// For one string of output.
    pub max_output_bytes: usize,
    /// For one string that the web or an MCP server answered. See [`Self::web_output_cap`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_web_output_bytes: Option<usize>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            fingerprint_key: String::new(),
            level: Level::Outputs,
            rules: Vec::new(),
            credential_files: CredentialFiles::Outline,
            credential_paths: Vec::new(),
            redaction: Settings::default(),
            max_command_bytes: 256 << 10,
            max_input_bytes: 32 << 10,
            max_output_bytes: OUTPUT_BYTES,
            max_web_output_bytes: None,
        }
    }
}

/// An empty list matches everything.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rule {
    pub events: Vec<String>,
    pub tools: Vec<String>,
    pub paths: Vec<String>,
    #[serde(deserialize_with = "level_or_facts")]
    pub level: Level,
}

impl Default for Rule {
    fn default() -> Self {
        Self { events: Vec::new(), tools: Vec::new(), paths: Vec::new(), level: Level::Facts }
    }
}

impl Policy {
    /// For text of which nothing tells which rule would have applied.
    pub fn strictest_level(&self) -> Level {
        self.rules.iter().map(|rule| rule.level).fold(self.level, Level::min)
    }

    /// An administrator who has lowered the cap on output means all output.
    pub(super) fn web_output_cap(&self) -> usize {
        match (self.max_web_output_bytes, self.max_output_bytes) {
            (Some(cap), _) => cap,
            (None, cap) if cap < OUTPUT_BYTES => cap,
            (None, cap) => cap.max(WEB_OUTPUT_BYTES),
        }
    }

    pub(super) fn has_path_rules(&self) -> bool {
        self.rules.iter().any(|rule| !rule.paths.is_empty())
    }

    /// Of a call that touches several paths, the strictest one decides.
    pub(super) fn level(&self, event: Option<&str>, tool: Option<&str>, paths: &[String]) -> Level {
        let for_path = |path: Option<&str>| {
            let applies = |rule: &&Rule| {
                any_matches(&rule.events, event, glob::matches_name)
                    && any_matches(&rule.tools, tool, glob::matches_name)
                    && any_matches(&rule.paths, path, glob::matches_path)
            };
            self.rules.iter().find(applies).map_or(self.level, |rule| rule.level)
        };
        paths.iter().map(|path| for_path(Some(path))).min().unwrap_or_else(|| for_path(None))
    }
}

fn any_matches(patterns: &[String], text: Option<&str>, matches: fn(&str, &str) -> bool) -> bool {
    patterns.is_empty() || text.is_some_and(|text| patterns.iter().any(|it| matches(it, text)))
}

fn level_or_facts<'de, D: Deserializer<'de>>(from: D) -> Result<Level, D::Error> {
    Ok(Level::deserialize(Value::deserialize(from)?).unwrap_or(Level::Facts))
}

fn choice_or_withhold<'de, D: Deserializer<'de>>(from: D) -> Result<CredentialFiles, D::Error> {
    Ok(CredentialFiles::deserialize(Value::deserialize(from)?).unwrap_or(CredentialFiles::Withhold))
}
