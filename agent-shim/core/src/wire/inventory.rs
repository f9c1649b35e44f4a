//! What one file or folder configures for an agent. It is sent whole whenever it has changed, so a
//! report that is lost or has expired costs no later one its meaning.

use serde::{Deserialize, Serialize};

use super::coverage::is_false;

/// The most items in one report.
pub const MAX_ITEMS: usize = 2_000;

crate::words! {
    pub enum ItemKind {
        McpServer = "mcp-server",
        Hook = "hook",
        Plugin = "plugin",
        Skill = "skill",
        PermissionRule = "permission-rule",
        Setting = "setting",
    }
}

crate::words! {
    pub enum ItemScope {
        User = "user",
        Project = "project",
        Managed = "managed",
    }
}

crate::words! {
    pub enum SourceState {
        Read = "read",
        /// It has more items than a report holds.
        Partial = "partial",
        Unreadable = "unreadable",
        Unparsable = "unparsable",
        Absent = "absent",
        /// Its project is gone or no longer used, which says nothing of its items.
        Forgotten = "forgotten",
    }
}

impl SourceState {
    /// Whether an item that the report does not list is gone.
    pub fn is_complete(self) -> bool {
        matches!(self, Self::Read | Self::Absent | Self::Forgotten)
    }
}

crate::words! {
    pub enum Occasion {
        /// The device's first look at anything.
        Baseline = "baseline",
        /// Its first look at this project.
        NewProject = "new-project",
        Later = "later",
    }
}

crate::words! {
    /// What makes an item worth a look. It is a code, and so is sent at every capture level.
    pub enum Trait {
        /// Nobody is asked for permissions.
        Bypass = "bypass",
        SandboxOff = "sandbox-off",
        HooksOff = "hooks-off",
        /// It allows any shell command, or every tool of a server.
        AllowsAll = "allows-all",
        /// It is reached at another machine.
        Remote = "remote",
        TempFolder = "temp-folder",
        /// It runs code straight from an address.
        Download = "download",
    }
}

crate::words! {
    /// Why a hook cannot work.
    pub enum Flaw {
        MissingScript = "missing-script",
        NotExecutable = "not-executable",
        UnreadableScript = "unreadable-script",
        MatchesNoTool = "matches-no-tool",
        /// Its agent takes that for a failure, and goes ahead.
        OnlyExitsOne = "only-exits-1",
        /// It runs in the background, or its exit code is thrown away.
        AnswerIgnored = "answer-ignored",
        /// It has a command, and a type that runs none.
        NotACommand = "not-a-command",
        TimeoutTooShort = "timeout-too-short",
        /// Its command does more than plainly run its script. This is only a doubt.
        AlteredCommand = "altered-command",
        Untrusted = "untrusted",
        SwitchedOff = "switched-off",
        /// Only the collector can tell this.
        NeverFires = "never-fires",
    }
}

/// The body of an `inventory` record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inventory<Listed = InventoryItem> {
    /// The same in every report of this file or folder.
    pub source: String,
    /// From the home or the project, if it is in either.
    pub file: String,
    pub scope: ItemScope,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    pub state: SourceState,
    pub occasion: Occasion,
    /// For how long it had been so when the record was made, as far as file times tell.
    #[serde(default)]
    pub age_us: i64,
    pub items: Vec<Listed>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InventoryItem {
    /// Tells it from the other items of its source, at any capture level.
    pub key: String,
    pub kind: ItemKind,
    pub name: String,
    /// Only where a user's file configures one project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// A command, an address, a decision or a value.
    #[serde(default)]
    pub detail: String,
    /// SHA-256, taken after redaction: of a hook's script, a skill's text, or else the definition.
    pub digest: String,
    /// Also covers what is withheld, under a key that never leaves the device.
    #[serde(default)]
    pub local_digest: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub traits: Vec<Trait>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hook: Option<HookFacts>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HookFacts {
    pub event: String,
    /// Empty if it runs for everything.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub matcher: String,
    /// Its event is one at which a hook can stop an action.
    #[serde(skip_serializing_if = "is_false")]
    pub is_guard: bool,
    /// It is wrapped, so each of its runs is recorded.
    #[serde(skip_serializing_if = "is_false")]
    pub is_timed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flaw: Option<Flaw>,
}
