//! All that is particular to an agent, as tables and pure functions, in one folder for each.
//!
//! Both binaries use them, so capture and the views cannot disagree. The files beside those folders
//! hold what the agents share. Everything else speaks of a [`Phase`], a [`ToolKind`], a [`Key`] or
//! a [`Term`], which are looked up across all dialects: a stored record names no agent, and a
//! payload's label is only a claim.

mod answer;
mod call_row;
pub mod commands;
mod configuration;
mod event;
mod facts;
mod found;
pub mod handlers;
mod install;
mod matchers;
mod phase;
mod reading;
mod replay;
mod sender;
mod shapes;
mod status;
mod summary;
mod telemetry;
mod tools;
mod usage;
mod values;
mod version;
mod vocabulary;

use std::ops::Range;

use serde_json::Value;

pub use self::answer::{Answer, Finished};
pub use self::call_row::situate;
pub use self::configuration::{Base, Configuration, Contents, Place, parse_settings};
pub use self::facts::{DecidedBy, Decision, Ending, Facts, RunFacts, Signal};
pub use self::found::{Found, FoundHook};
pub use self::install::{
    Hazard, Installable, Machine, Objection, Obstacle, Process, Profile, Purpose, Registration,
    ShellPrefix,
};
pub use self::matchers::{Matcher, matches_no_tool};
pub use self::phase::{Event, Phase, repeating_events};
pub use self::reading::{MAX_RUNS, Reading, RowMemory};
pub use self::replay::{Moment, Replay, Story};
pub use self::sender::{Resemblance, cwd, identifier, is_plain_name, label, session_id};
pub use self::status::{Status, StatusReport};
pub use self::summary::{Summary, patch_files};
pub use self::telemetry::{Attributes, Telemetry};
pub use self::tools::{MCP_PREFIX, MCP_SEPARATOR, Request, Shell, ToolKind, mcp_tool};
pub use self::usage::{Meter, Spent};
pub use self::values::name;
pub use self::version::Version;
pub use self::vocabulary::{Key, Term, input_of};
use crate::words::Verdict;

mod claude_code;
mod codex;
mod copilot;
mod cursor;
mod gemini;

/// Where two dialects have an equal claim, the earlier one wins.
pub const ALL: &[&dyn Dialect] =
    &[&claude_code::ClaudeCode, &codex::Codex, &copilot::Copilot, &cursor::Cursor, &gemini::Gemini];

/// The label of a record whose agent cannot be told.
pub const UNKNOWN: &str = "unknown";

pub fn named(name: &str) -> Option<&'static dyn Dialect> {
    ALL.iter().copied().find(|dialect| dialect.name().eq_ignore_ascii_case(name))
}

/// Records name their agent in free text. One that we do not know gets what the agents share.
pub fn of(agent: &str) -> &'static dyn Dialect {
    named(agent).unwrap_or(&Unknown)
}

/// The agents that `install` can set up.
pub fn all_installable() -> impl Iterator<Item = &'static dyn Installable> {
    ALL.iter().filter_map(|dialect| dialect.installable())
}

pub fn installable(name: &str) -> Option<&'static dyn Installable> {
    named(name)?.installable()
}

/// The defaults are the protocol that most agents follow, so a dialect states only how it differs.
pub trait Dialect: Sync {
    /// As in records, filters and `--agent`.
    fn name(&self) -> &'static str;

    fn title(&self) -> &'static str;

    /// Whose API it speaks, as OpenTelemetry's `gen_ai.provider.name` spells that.
    fn provider(&self) -> &'static str {
        self.name()
    }

    /// A name has the same phase in every dialect that knows it.
    fn events(&self) -> &'static [Event];

    /// A name has the same kind in every dialect that knows it.
    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        &[]
    }

    /// Its own spellings, beyond those that the agents share.
    fn keys(&self, _key: Key) -> &'static [&'static str] {
        &[]
    }

    fn terms(&self, _term: Term) -> &'static [&'static str] {
        &[]
    }

    /// What a reader is told in place of those of its events and codes that say too little.
    fn wording(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// What a person needs of the text by which background work has woken the agent.
    fn gist_of_report<'a>(&self, _report: &'a str) -> Option<&'a str> {
        None
    }

    /// How much an event looks like one of its own.
    fn resemblance(&self, _event: &Value) -> Option<Resemblance> {
        None
    }

    /// The agent whose hooks it also runs, and whose name it would then be reported under.
    fn borrows_hooks_of(&self) -> Option<&'static str> {
        None
    }

    /// Whether its hook events name their call. If not, the views pair up a call's records.
    fn has_call_ids(&self) -> bool {
        true
    }

    /// Whether its shell tool is PowerShell there, whatever the tool is called.
    fn runs_powershell_on_windows(&self) -> bool {
        false
    }

    /// What it makes of a hook's exit code and output.
    fn answer(&self, run: &Finished) -> Answer {
        claude_code::answer::of(run)
    }

    /// Whether it waits until a hook's output is closed, also by any child that the hook has left.
    fn waits_for_output(&self) -> bool {
        false
    }

    /// Whether this verdict leaves it open if the call runs.
    fn is_advisory(&self, _phase: Phase, _verdict: Verdict) -> bool {
        false
    }

    /// Corrects, or adds to, what the shared reading has made of a hook event.
    fn read_event(&self, _phase: Phase, _body: &Value, _reading: &mut Reading) {}

    /// Reads one call out of the list in an event of [`Phase::BatchEnd`].
    fn read_listed_call(&self, call: &Value, reading: &mut Reading) {
        claude_code::transcript::read_listed_call(call, reading);
    }

    /// The text in a tool's result, if the result has a shape of this agent's.
    fn result_text(&self, _result: &Value) -> Option<String> {
        None
    }

    /// The start of `text` if it is the agent's fixed wording for a refusal. It tells the collector
    /// what happened, and holds nothing of the user's but the names of an event, a tool and a hook.
    fn refusal_wording<'a>(&self, _text: &'a str) -> Option<&'a str> {
        None
    }

    /// Where, in the text of a field, the agent quotes the command of the hook that refused.
    fn hook_command_in(&self, _key: &str, _text: &str) -> Option<Range<usize>> {
        None
    }

    /// What may be sent of a transcript's row, in the row's own shape: nothing of most rows, and
    /// otherwise one part for each call that it tells of.
    fn select_row(&self, _row: &Value, _memory: &mut RowMemory) -> Vec<Value> {
        Vec::new()
    }

    /// Reads one part that [`Self::select_row`] gave.
    fn read_row(&self, _row: &Value, _reading: &mut Reading) {}

    /// The ids of the calls that a selected row may quote.
    fn calls_in_row<'a>(&self, _row: &'a Value) -> Vec<&'a Value> {
        Vec::new()
    }

    /// The event and the tool of the hook's run that a selected row tells of.
    fn run_in_row<'a>(&self, _row: &'a Value) -> Option<(&'a str, Option<&'a str>)> {
        None
    }

    fn version_in_row<'a>(&self, _row: &'a Value) -> Option<&'a str> {
        None
    }

    /// The requests to a model that a whole row tells of. [`Meter::read`] calls it.
    fn usage_in_row(&self, _row: &Value, _meter: &mut Meter) -> Vec<Spent> {
        Vec::new()
    }

    /// What is kept of an OpenTelemetry log record, if it is the agent's and of use.
    fn select_telemetry<'a>(&self, _attributes: &'a Attributes) -> Option<Telemetry<'a>> {
        None
    }

    fn read_telemetry(&self, _body: &Value, _reading: &mut Reading) {}

    fn installable(&self) -> Option<&'static dyn Installable> {
        None
    }
}

struct Unknown;

impl Dialect for Unknown {
    fn name(&self) -> &'static str {
        UNKNOWN
    }

    fn title(&self) -> &'static str {
        "The agent"
    }

    fn events(&self) -> &'static [Event] {
        &[]
    }
}

/// The result in an event that ends a call, as text. One of a shape that no dialect knows is JSON.
pub fn result_text(event: &Value) -> Option<String> {
    let result = Some(Key::Result.of(event)).filter(|result| !result.is_null())?;
    let known = ALL.iter().find_map(|dialect| dialect.result_text(result));
    known.or_else(|| Some(result.as_str().map_or_else(|| format!("{result:#}"), str::to_owned)))
}
