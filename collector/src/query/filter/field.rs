//! The fields, and their other spellings.

use hooktrail_core::words;

words! {
    pub enum Field {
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
        File = "file",
        Call = "call",
        Subagent = "subagent",
        Outcome = "outcome",
        Decider = "decider",
        Hook = "hook",
        Verdict = "verdict",
        Reason = "reason",
        Evidence = "evidence",
        Exit = "exit",
        Duration = "duration",
        State = "state",
        Is = "is",
        Since = "since",
        Until = "until",
    }
}

/// Mostly the names that the API and the agents give to the same things.
const OTHER_SPELLINGS: &[(&str, Field)] = &[
    ("session_id", Field::Session),
    ("device_id", Field::Device),
    ("hook_event_name", Field::Event),
    ("tool_name", Field::Tool),
    ("mcp_server", Field::Mcp),
    ("permission_mode", Field::Mode),
    ("path", Field::File),
    ("tool_use_id", Field::Call),
    ("decided_by", Field::Decider),
    ("exit_code", Field::Exit),
    ("after", Field::Since),
    ("before", Field::Until),
];

fn spellings() -> impl Iterator<Item = (&'static str, Field)> {
    Field::ALL.iter().map(|field| (field.as_str(), *field)).chain(OTHER_SPELLINGS.iter().copied())
}

impl Field {
    pub(super) fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase().replace('-', "_");
        spellings().find(|(spelling, _)| *spelling == name).map(|(_, field)| field)
    }

    /// The field that an unknown name most likely stands for.
    pub(super) fn nearest(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let likeness =
            |spelling: &str| similar::TextDiff::from_chars(name.as_str(), spelling).ratio();
        let scored = spellings().map(|(spelling, field)| (likeness(spelling), field));
        let best = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
        (best.0 >= 0.65).then_some(best.1)
    }

    /// It reads the log alone, and nothing that expires or that later evidence can overturn.
    pub(super) fn is_unchanging(self) -> bool {
        use Field::*;
        matches!(
            self,
            Session | User | Host | Device | Project | Agent | Event | Kind | Tool | Mcp | Mode
        )
    }
}
