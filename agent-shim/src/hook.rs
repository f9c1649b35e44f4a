//! The passive hook: one event in, one file in the spool, and nothing for the agent to notice.

use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Instant;

use hooktrail_core::capture::{self, Capture};
use hooktrail_core::dialects::{self, Key};
use hooktrail_core::wire::{Record, RecordKind};
use serde_json::Value;

use crate::machine::ThisMachine;
use crate::spool::{Entry, Leads};
use crate::state::{Rules, State};
use crate::{clock, install, platform, ship};

/// Input beyond this is read and thrown away, which leaves an `unparsed` record.
pub const MAX_INPUT_BYTES: usize = 256 << 20;

/// Longer than any file system allows.
const MAX_PATH_BYTES: usize = 4096;

pub fn run(state: Option<&State>, agent: Option<&str>) {
    let (started, time_us) = (Instant::now(), clock::now_us());
    platform::survive_file_size_limit();
    // Read in any case: an agent that cannot write its event reports a broken hook.
    let input = read_input();
    let Some(state) = state else { return };
    let Some(rules) = state.rules_for_recording() else { return };
    let (mut record, mut leads) = capture_input(&input, agent, time_us, &rules.capture());
    if let Some(dialect) = dialects::installable(&record.agent) {
        let is_borrowed = dialect.borrows_hooks_of().is_some() && agent != Some(dialect.name());
        if is_borrowed && install::has_own_hook(state, dialect, &record.body) {
            return;
        }
        install::note_hook(state, dialect);
        leads.agent_pid = leads.agent_pid.or_else(|| find_agent(dialect, &record.body));
    }
    record.cost_us = Some(started.elapsed().as_micros() as u64);
    submit(state, &Entry::new(record, leads, &rules), &rules);
}

pub fn submit(state: &State, entry: &Entry, rules: &Rules) {
    if let Some(open) = state.spool().open_entry(entry, rules.spool_limit_bytes) {
        open.close();
    }
    ship::ensure_shipper(state);
}

pub fn read_input() -> Vec<u8> {
    let mut stdin = io::stdin().lock();
    let mut input = Vec::with_capacity(64 << 10);
    let _ = stdin.by_ref().take(MAX_INPUT_BYTES as u64).read_to_end(&mut input);
    if input.len() == MAX_INPUT_BYTES {
        let _ = io::copy(&mut stdin, &mut io::sink());
    }
    input
}

pub fn capture_input(
    input: &[u8],
    claimed: Option<&str>,
    time_us: i64,
    capture: &Capture,
) -> (Record, Leads) {
    match capture::parse(input) {
        Ok(mut event) => {
            complete(&mut event, claimed);
            capture_event(event, claimed, time_us, capture)
        }
        Err(error) => {
            let agent = dialects::label(&Value::Null, claimed);
            let body = capture.unparsed(input, &error);
            (Record::new(RecordKind::Unparsed, time_us, agent, body), Leads::default())
        }
    }
}

/// For an agent that does not name its process. Looking once a turn keeps it off the path of calls.
fn find_agent(dialect: &dyn dialects::Installable, event: &Value) -> Option<u32> {
    let phase = dialects::Phase::of(Key::EventName.of(event).as_str()?);
    let starts = matches!(phase, dialects::Phase::SessionStart | dialects::Phase::Prompt);
    starts.then(|| platform::processes::ancestor_named(dialect.profile().program))?
}

/// See [`Installable::complete_event`](dialects::Installable::complete_event).
pub fn complete(event: &mut Value, claimed: Option<&str>) {
    let dialect = dialects::installable(dialects::label(event, claimed));
    if let Some(dialect) = dialect.filter(|_| event.is_object()) {
        dialect.complete_event(&ThisMachine, event);
    }
}

pub fn capture_event(
    event: Value,
    claimed: Option<&str>,
    time_us: i64,
    capture: &Capture,
) -> (Record, Leads) {
    let agent = dialects::label(&event, claimed);
    let paths = |event: &Value| {
        let fields =
            [dialects::cwd(event), Key::Transcript.of(event), Key::SubagentTranscript.of(event)];
        fields.map(|field| {
            field.as_str().filter(|path| path.len() <= MAX_PATH_BYTES).map(PathBuf::from)
        })
    };
    let mut raw_paths = paths(&event).into_iter();
    let mut record = Record::new(RecordKind::Event, time_us, agent, capture.event(event));
    // Redaction may have masked part of a path. The real one is kept only if it is a real path.
    let [cwd, transcript, subagent_transcript] = paths(&record.body).map(|redacted| {
        let raw = raw_paths.next().flatten();
        let path = raw.filter(|raw| Some(raw) == redacted.as_ref() || raw.exists()).or(redacted)?;
        std::path::absolute(path).ok()
    });
    record.session_id = dialects::session_id(&record.body).map(str::to_owned);
    let process = dialects::installable(agent).zip(record.session_id.as_deref());
    let process = process
        .map(|(dialect, session_id)| dialect.process(&ThisMachine, session_id))
        .unwrap_or_default();
    let stated_version =
        dialects::identifier(Key::AgentVersion.of(&record.body)).map(str::to_owned);
    record.agent_version = stated_version.or(process.version.map(|version| version.to_string()));
    let transcript = transcript.or(process.transcript);
    (record, Leads { cwd, transcript, subagent_transcript, agent_pid: process.pid })
}
