//! The fields, and their other spellings.

use std::fmt;

use super::{Fields, ListField};

macro_rules! fields {
    ($($variant:ident = $name:literal,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Field {
            $($variant,)+
            /// One that a feature's list has declared.
            Own(&'static ListField),
        }

        impl Field {
            /// The common fields, which are about what agents did.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                    Self::Own(field) => field.name,
                }
            }
        }
    };
}

fields! {
    Session = "session",
    User = "user",
    Host = "host",
    Device = "device",
    Project = "project",
    Agent = "agent",
    Event = "event",
    Kind = "kind",
    Tool = "tool",
    Mcp = "mcp",
    Mode = "mode",
    Model = "model",
    Version = "version",
    Sandbox = "sandbox",
    File = "file",
    Program = "program",
    Reads = "reads",
    Writes = "writes",
    Domain = "domain",
    Package = "package",
    Repo = "repo",
    Branch = "branch",
    Commit = "commit",
    Secret = "secret",
    Call = "call",
    Subagent = "subagent",
    Outcome = "outcome",
    Decider = "decider",
    Hook = "hook",
    Verdict = "verdict",
    Reason = "reason",
    Input = "input",
    Output = "output",
    Text = "text",
    WouldDeny = "would_deny",
    WouldAllow = "would_allow",
    UnsureDeny = "unsure_deny",
    UnsureAllow = "unsure_allow",
    Evidence = "evidence",
    Exit = "exit",
    Duration = "duration",
    Wait = "wait",
    State = "state",
    Is = "is",
    Since = "since",
    Until = "until",
}

/// Mostly the names that the API and the agents give to the same things.
const OTHER_SPELLINGS: &[(&str, Field)] = &[
    ("session_id", Field::Session),
    ("device_id", Field::Device),
    ("hook_event_name", Field::Event),
    ("tool_name", Field::Tool),
    ("mcp_server", Field::Mcp),
    ("permission_mode", Field::Mode),
    ("agent_version", Field::Version),
    ("path", Field::File),
    ("tool_use_id", Field::Call),
    ("decided_by", Field::Decider),
    ("exit_code", Field::Exit),
    ("after", Field::Since),
    ("before", Field::Until),
];

impl Fields {
    /// The list's own come first.
    fn spellings(self) -> impl Iterator<Item = (&'static str, Field)> {
        let fields = self.own.iter().map(Field::Own).chain(self.common.iter().copied());
        let others = OTHER_SPELLINGS.iter().filter(move |(_, field)| self.common.contains(field));
        fields.map(|field| (field.as_str(), field)).chain(others.copied())
    }

    pub(super) fn named(self, name: &str) -> Option<Field> {
        let name = name.to_ascii_lowercase().replace('-', "_");
        self.spellings().find(|(spelling, _)| *spelling == name).map(|(_, field)| field)
    }

    /// The common field that has the name of one of the list's own.
    pub(super) fn behind(self, field: Field) -> Option<Field> {
        Self { own: &[], ..self }.named(field.as_str())
    }

    /// The field that an unknown name most likely stands for.
    pub(super) fn nearest(self, name: &str) -> Option<Field> {
        let name = name.to_ascii_lowercase();
        let likeness =
            |spelling: &str| similar::TextDiff::from_chars(name.as_str(), spelling).ratio();
        let scored = self.spellings().map(|(spelling, field)| (likeness(spelling), field));
        let (score, field) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
        (score >= 0.65).then_some(field)
    }
}

impl fmt::Display for Field {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl Field {
    /// It looks in the records' compressed content, which only a scan can read.
    pub fn is_scanned(self) -> bool {
        matches!(self, Self::Input | Self::Output | Self::Text) || self.tries_rules()
    }

    /// It looks in what the views have taken from content, so it misses what was cut, withheld or
    /// has expired.
    pub fn is_from_content(self) -> bool {
        self == Self::Reason || self.names_entities()
    }

    /// It reads the log alone, and nothing that expires or that later evidence can overturn.
    pub fn is_unchanging(self) -> bool {
        use Field::*;
        matches!(
            self,
            Session | User | Host | Device | Project | Agent | Event | Kind | Tool | Mcp | Mode
        )
    }
}
