//! Where in a session an event fires, whatever its agent calls it.

use super::{ALL, Dialect, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    SessionStart,
    Prompt,
    /// A command or a skill is about to be expanded into the prompt.
    Expansion,
    BeforeTool,
    /// The agent needs a permission for a call.
    Permission,
    /// The agent's own classifier has refused a call.
    Refusal,
    AfterTool,
    ToolFailure,
    /// All the calls of one answer are over, and the event lists them.
    BatchEnd,
    /// An MCP server asks the person something.
    Question,
    Reply,
    Notice,
    /// The agent has answered. A hook may yet send it back.
    TurnEnd,
    TurnFailure,
    Interrupt,
    SubagentStart,
    SubagentEnd,
    Compaction,
    Instructions,
    SettingsChange,
    SessionEnd,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub name: &'static str,
    pub phase: Phase,
    /// The first version that is known to have it.
    pub since: Version,
}

impl Event {
    pub(super) const fn new(name: &'static str, phase: Phase) -> Self {
        Self { name, phase, since: Version::ANY }
    }

    pub(super) const fn since(self, major: u32, minor: u32, patch: u32) -> Self {
        Self { since: Version(major, minor, patch), ..self }
    }
}

impl Phase {
    /// Where a hook that blocks can only object, since the call has run.
    pub const AFTER_CALL: [Self; 3] = [Self::AfterTool, Self::ToolFailure, Self::BatchEnd];

    pub fn of(event: &str) -> Self {
        let known = all_events().find(|known| known.name.eq_ignore_ascii_case(event));
        known.map_or(Self::Other, |known| known.phase)
    }

    /// What the agents call these phases, for a query over stored names.
    pub fn names(phases: &[Self]) -> Vec<&'static str> {
        let events = all_events().filter(|event| phases.contains(&event.phase));
        let mut names: Vec<_> = events.map(|event| event.name).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Whether a hook here can stop an action before it happens.
    pub fn guards(self) -> bool {
        matches!(self, Self::Prompt | Self::Expansion | Self::BeforeTool | Self::Permission)
    }

    /// Whether an event may bring what a tool answered. One that no dialect knows may.
    pub fn may_bring_result(event: Option<&str>) -> bool {
        let known = all_events()
            .find(|known| event.is_some_and(|name| known.name.eq_ignore_ascii_case(name)));
        known.is_none_or(|known| {
            matches!(known.phase, Phase::AfterTool | Phase::ToolFailure | Phase::BatchEnd)
        })
    }

    /// What one agent calls it.
    pub fn name_in(self, dialect: &dyn Dialect) -> Option<&'static str> {
        Some(dialect.events().iter().find(|event| event.phase == self)?.name)
    }
}

/// The event that lists a batch of calls, and the one whose content each item of it repeats.
pub fn repeating_events() -> impl Iterator<Item = &'static str> {
    let pairs = ALL.iter().filter_map(|dialect| {
        Some([Phase::BatchEnd.name_in(*dialect)?, Phase::AfterTool.name_in(*dialect)?])
    });
    pairs.flatten()
}

fn all_events() -> impl Iterator<Item = &'static Event> {
    ALL.iter().flat_map(|dialect| dialect.events())
}
