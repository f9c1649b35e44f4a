//! Adds to each event the repository that it happened in, and to a call the commits that it made.
//!
//! A commit is a call's if the reflog dates it within the call, it fits the call's command, and no
//! other call fits it better or has had it.

mod checkout;
mod history;
mod intent;
mod script;

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hooktrail_core::capture::{Capture, Level};
use hooktrail_core::dialects::{Key, Phase, Request, input_of};
use hooktrail_core::redact::marker::{Marker, Why};
use hooktrail_core::text::digest;
use hooktrail_core::wire::{Commit, MAX_COMMITS, Record, Repository};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::checkout::Checkout;
use self::history::{History, Step};
use self::intent::{Fit, Intent};

const OPEN_CALLS_REMEMBERED: usize = 128;
const COMMITS_REMEMBERED: usize = 256;
const MAX_NAME_BYTES: usize = 256;
/// Where an agent says neither when a call began nor how long it took.
const ASSUMED_DURATION_US: i64 = 60_000_000;
/// A call that began longer ago than this was probably refused, and is nobody's rival.
const RIVAL_LIFETIME_US: i64 = 3_600_000_000;

/// What must be remembered from one event to the next.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Calls {
    /// Commands that may commit or that change their folder, and have not ended.
    open: VecDeque<Call>,
    /// Commits that have been put down to a call.
    claimed: VecDeque<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Call {
    session: Option<String>,
    /// Its id, or for an agent that gives none, a digest of its command.
    key: String,
    started_us: i64,
    intent: Intent,
}

/// Reads each repository once. It must be made after the events that it is asked about.
pub struct Repositories<'a> {
    capture: &'a Capture,
    /// With the folder that its links lead to.
    by_folder: HashMap<PathBuf, (PathBuf, Option<Rc<History>>)>,
    by_checkout: HashMap<Checkout, Rc<History>>,
}

impl<'a> Repositories<'a> {
    pub fn new(capture: &'a Capture) -> Self {
        Self { capture, by_folder: HashMap::new(), by_checkout: HashMap::new() }
    }

    pub fn of_event(
        &mut self,
        event: &Record,
        cwd: &Path,
        calls: &mut Calls,
    ) -> Option<Repository> {
        let phase = Phase::of(Key::EventName.of(&event.body).as_str().unwrap_or_default());
        if matches!(phase, Phase::TurnEnd | Phase::SessionEnd) {
            calls.open.retain(|call| call.session != event.session_id);
        }
        if self.capture.level_of(&event.body) < Level::Inputs || is_input_withheld(&event.body) {
            return None;
        }

        let call = Call::of(event, cwd).map(|call| calls.follow(call, phase));
        let made = match (&call, phase) {
            (Some(call), Phase::AfterTool | Phase::ToolFailure) => self.made_by(call, event, calls),
            _ => Vec::new(),
        };

        let visited = call.iter().flat_map(|call| call.intent.folders.iter().rev());
        let mut folders =
            visited.map(PathBuf::as_path).filter(|folder| folder.is_dir()).chain([cwd]);
        let Some(history) = folders.find_map(|folder| self.history(folder, event)) else {
            return (!made.is_empty()).then(|| Repository { made, ..Repository::default() });
        };
        let (branch, commit) = history.at(event.time_us);
        let (remote, branch) = (self.safe(&history.remote), self.safe(&branch));
        Some(Repository { remote, branch, commit, made })
    }

    fn made_by(&mut self, call: &Call, end: &Record, calls: &mut Calls) -> Vec<Commit> {
        let mut made = Vec::new();
        for history in self.histories_of(call, end) {
            let steps =
                history.commits_within(&(call.started_us..=end.time_us), call.intent.is_backdated);
            let exact =
                steps.iter().filter(|(step, _)| call.intent.fit(step) == Some(Fit::Message));
            let is_met = call.intent.is_met_by(exact.count());

            for (step, branch) in steps {
                let Some(fit) = call.intent.fit(step) else { continue };
                let is_taken = calls.claimed.contains(&step.id)
                    || calls.open.iter().any(|rival| rival.beats(fit, step, &history));
                if is_taken || (is_met && fit == Fit::SimilarMessage) {
                    continue;
                }
                calls.claimed.push_back(step.id.clone());
                let (remote, branch) = (self.safe(&history.remote), self.safe(&branch));
                made.push(Commit { id: step.id.clone(), remote, branch });
            }
        }

        calls.claimed.drain(..calls.claimed.len().saturating_sub(COMMITS_REMEMBERED));
        made.split_off(made.len().saturating_sub(MAX_COMMITS))
    }

    /// Where a folder cannot be told, or was a worktree that is gone, the branches' reflogs tell.
    fn histories_of(&mut self, call: &Call, end: &Record) -> Vec<Rc<History>> {
        let folders = &call.intent.committing_in;
        let mut histories: Vec<_> =
            folders.iter().filter_map(|folder| self.history(folder, end)).collect();

        let is_lost =
            call.intent.has_unknown_folder || folders.iter().any(|folder| !folder.is_dir());
        let home = Key::Folder.of(&end.body).as_str().filter(|_| is_lost && !folders.is_empty());
        if let Some(home) = home.and_then(|cwd| self.history(Path::new(cwd), end)) {
            histories.extend(home.of_branches(call.started_us).into_iter().map(Rc::new));
        }
        histories
    }

    /// `None` also for a folder whose inputs a rule of the policy withholds.
    fn history(&mut self, folder: &Path, event: &Record) -> Option<Rc<History>> {
        let (real, history) = self.by_folder.entry(folder.to_owned()).or_insert_with(|| {
            let real = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
            let history = Checkout::around(&real).map(|checkout| {
                let known = self.by_checkout.entry(checkout);
                known.or_insert_with_key(|checkout| Rc::new(History::of(checkout.clone()))).clone()
            });
            (real, history)
        });

        let history = history.clone()?;
        let there = json!({
            "hook_event_name": Key::EventName.of(&event.body),
            "tool_name": Key::ToolName.of(&event.body),
            "cwd": real.to_string_lossy(),
            "tool_input": {"command": "git"},
        });
        (self.capture.level_of(&there) >= Level::Inputs).then_some(history)
    }

    /// A name from the disk has not been through redaction.
    fn safe(&self, name: &Option<String>) -> Option<String> {
        name.as_ref()
            .filter(|name| name.len() <= MAX_NAME_BYTES)
            .map(|name| self.capture.text(name))
    }
}

impl Calls {
    /// The call as it was at its start, since by its end the agent may report another folder.
    fn follow(&mut self, call: Call, phase: Phase) -> Call {
        let is_same = |open: &Call| open.session == call.session && open.key == call.key;
        let index = self.open.iter().rposition(is_same);
        let matters = !call.intent.committing_in.is_empty() || !call.intent.folders.is_empty();

        match (phase, index) {
            (Phase::AfterTool | Phase::ToolFailure, Some(index)) => {
                self.open.remove(index).unwrap_or(call)
            }
            (Phase::BeforeTool, _) if matters => {
                self.open.push_back(call.clone());
                self.open.drain(..self.open.len().saturating_sub(OPEN_CALLS_REMEMBERED));
                call
            }
            _ => call,
        }
    }
}

impl Call {
    /// `None` for any event but that of a shell command.
    fn of(event: &Record, cwd: &Path) -> Option<Self> {
        let body = &event.body;
        let tool = Key::ToolName.of(body).as_str()?;
        let input = input_of(body.as_object()?)?;
        let Request::Shell { script, .. } = Request::by_input(tool, &input) else { return None };

        let named =
            ["workdir", "dir_path", "directory", "cwd"].iter().find_map(|key| input[key].as_str());
        let mut intent = Intent::of(script, &cwd.join(named.unwrap_or_default()));
        intent.folders.splice(..0, named.map(|folder| cwd.join(folder)));

        let is_start = Phase::of(Key::EventName.of(body).as_str()?) == Phase::BeforeTool;
        // The hook starts a little after the call has ended.
        let stated_us =
            body["duration_ms"].as_i64().map(|ms| ms.saturating_add(1_000).saturating_mul(1_000));
        let elapsed_us = if is_start { 0 } else { stated_us.unwrap_or(ASSUMED_DURATION_US) };
        let id = Key::CallId.of(body).as_str().map(str::to_owned);
        Some(Self {
            session: event.session_id.clone(),
            key: id.unwrap_or_else(|| digest(script.as_bytes()).to_string()),
            started_us: event.time_us.saturating_sub(elapsed_us).max(0),
            intent,
        })
    }

    fn beats(&self, fit: Fit, step: &Step, history: &History) -> bool {
        let waited_us = history.span(step).end() - self.started_us;
        let is_there =
            |folder: &PathBuf| Checkout::around(folder).as_ref() == Some(&history.checkout);
        (0..RIVAL_LIFETIME_US).contains(&waited_us)
            && self.intent.fit(step) > Some(fit)
            && self.intent.committing_in.iter().any(is_there)
    }
}

/// A rule about a path no longer matches an event whose paths it has withheld.
pub fn is_input_withheld(event: &Value) -> bool {
    let marker = Marker::Withheld(Why::Policy).to_string();
    let input = Key::Input.of(event);
    let mut arguments = input.as_object().into_iter().flatten();
    *input == marker || arguments.any(|(key, value)| *key == marker || *value == marker)
}
