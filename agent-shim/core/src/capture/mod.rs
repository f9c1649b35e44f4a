//! Decides what may leave a machine: the capture policy, then redaction, then size limits.
//!
//! Whatever goes in, what comes out fits a record, keeps the ids, names and codes that the
//! collector needs, and is unchanged by a second pass.

mod budget;
mod config;
mod excerpt;
mod fields;
mod files;
mod glob;
mod hints;
mod hook_command;
mod inventory;
mod known;
mod listing;
mod outline;
mod parse;
mod patch;
mod policy;
mod scope;
mod strings;
mod survey;
mod walk;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use self::budget::Budget;
pub use self::config::CaptureConfig;
use self::excerpt::Excerpt;
pub use self::files::is_credential_file;
pub use self::inventory::{FileDigests, Whereabouts};
pub use self::parse::{MAX_DEPTH, ParseError, parse};
pub use self::policy::{CredentialFiles, Level, Policy, Rule};
use self::scope::{Part, Scope};
use self::survey::Survey;
use self::walk::Walk;
use crate::dialects::Key;
use crate::redact::marker::{Marker, Why};
use crate::redact::{Fingerprint, Reading, Redactor, Tally};
use crate::wire::{Gaps, Secrets, Usage};

/// Further walks over a record, until one changes nothing.
const MAX_WALKS: usize = 6;
const UNPARSED_EXCERPT_BYTES: usize = 2 << 10;
/// How much of the start of unparsed input is read.
const UNPARSED_WINDOW_BYTES: usize = 64 << 10;

/// A value that is safe to write down.
#[derive(Clone, Debug)]
pub struct Redacted {
    value: Value,
    tally: Tally,
    gaps: Gaps,
}

impl Redacted {
    pub fn value(&self) -> &Value {
        &self.value
    }

    pub fn secrets(&self) -> &Secrets {
        &self.tally.secrets
    }

    pub fn gaps(&self) -> Gaps {
        self.gaps
    }

    /// The value, and how many secrets of each kind were replaced in it.
    pub fn into_parts(self) -> (Value, BTreeMap<String, u32>) {
        (self.value, self.tally.counts)
    }
}

/// What a free-standing value belongs to, so that the policy's levels apply to it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin<'a> {
    pub event: Option<&'a str>,
    pub tool: Option<&'a str>,
    /// That of the call which it tells of, since it does not name the call's paths itself.
    pub level: Option<Level>,
}

/// Cheap to make: an administrator's pattern is compiled when it is first needed.
pub struct Capture {
    policy: Policy,
    redactor: Redactor,
}

impl Capture {
    pub fn new(policy: &Policy) -> Self {
        let redactor = Redactor::new(&policy.fingerprint_key, &policy.redaction);
        Self { policy: policy.clone(), redactor }
    }

    /// A hook event, or anything in its shape (`tool_name`, `tool_input`, `tool_response`).
    pub fn event(&self, value: Value) -> Redacted {
        self.walk(value, Part::Event, Origin::default())
    }

    /// A transcript row, a hook run or another report about a decision.
    pub fn evidence(&self, value: Value, origin: Origin) -> Redacted {
        self.walk(value, Part::Evidence, origin)
    }

    /// The body of a `usage` record. It holds only numbers and names, which every level keeps.
    pub fn usage(&self, usage: Usage) -> Redacted {
        let subagent = usage.subagent.as_deref().map(|id| self.text(id));
        let value = json!(Usage { model: self.text(&usage.model), subagent, ..usage });
        Redacted { value, tally: Tally::default(), gaps: Gaps::default() }
    }

    /// The level that the policy's rules give an event.
    pub fn level_of(&self, event: &Value) -> Level {
        Scope::of_record(event, Part::Event, Origin::default(), &self.policy).level
    }

    /// The fingerprint that a secret has in markers and in [`Secrets`], from the value as a person
    /// pastes it: in quotes, or after `Bearer ` or `NAME=`. `None` if the value could be guessed,
    /// and so never gets one.
    pub fn fingerprint(&self, pasted: &str) -> Option<Fingerprint> {
        self.redactor.fingerprint(pasted)
    }

    /// The body of an `unparsed` record.
    pub fn unparsed(&self, input: &[u8], error: &ParseError) -> Redacted {
        let mut tally = Tally::default();
        let window = String::from_utf8_lossy(&input[..input.len().min(UNPARSED_WINDOW_BYTES)]);
        let mut words = window.split(['"', ' ']).map(|word| word.trim_end_matches('\\'));
        let may_leave = self.policy.strictest_level() == Level::Outputs;

        let excerpt = if !may_leave {
            tally.gap.withheld = true;
            Marker::Withheld(Why::Policy).to_string()
        } else if words.any(|word| scope::holds_credentials(word, &self.policy)) {
            tally.gap.withheld = true;
            Marker::Withheld(Why::CredentialFile).to_string()
        } else {
            let text = window.replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "\r");
            let mut text = self.redactor.replace(&text, Reading::Text, &mut tally);
            tally.gap.cut = text.len() > UNPARSED_EXCERPT_BYTES || input.len() > window.len();
            if text.len() > UNPARSED_EXCERPT_BYTES {
                text.truncate(text.floor_char_boundary(UNPARSED_EXCERPT_BYTES));
                text += &format!("\n{}", Marker::CutBytes(input.len().saturating_sub(text.len())));
            }
            text
        };

        if may_leave && !tally.gap.is_none() {
            let budget = &Budget::default();
            let mut survey = Survey { redactor: &self.redactor, budget, tally: &mut tally };
            input.utf8_chunks().for_each(|chunk| survey.text(chunk.valid(), Reading::Text));
        }
        let value = json!({"error": error.to_string(), "bytes": input.len(), "excerpt": excerpt});
        Redacted { value, gaps: Gaps { other: tally.gap, ..Gaps::default() }, tally }
    }

    /// Free text of no particular event, redacted and cut like an input. Levels do not apply.
    pub fn text(&self, text: &str) -> String {
        let (cap, room) = (self.policy.max_input_bytes, walk::BODY_BYTES);
        let budget = &Budget::default();
        let excerpt =
            Excerpt { redactor: &self.redactor, budget, reading: Reading::Text, cap, room };
        excerpt.of(text.to_owned(), &mut Tally::default())
    }

    fn walk(&self, mut value: Value, part: Part, origin: Origin) -> Redacted {
        let scope = Scope::of_record(&value, part, origin, &self.policy);
        let cwd = Key::Folder.of(&value).as_str().unwrap_or_default().to_owned();
        let mut walk = Walk {
            capture: self,
            tally: Tally::default(),
            gaps: Gaps::default(),
            used: 0,
            budget: Budget::default(),
            cwd: &cwd,
            unsettled: false,
        };
        walk.value("", &mut value, scope);
        for _ in 0..if walk.unsettled { MAX_WALKS } else { 0 } {
            let before = value.clone();
            (walk.used, walk.budget) = (0, Budget::default());
            walk.value("", &mut value, scope);
            if value == before {
                break;
            }
        }
        Redacted { value, tally: walk.tally, gaps: walk.gaps }
    }
}
