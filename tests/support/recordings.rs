//! The real agents' sessions in `tests/recordings`, as records.

use std::fs;
use std::path::Path;

use hooktrail::base::clock::{self, SECOND_US};
use serde_json::Value;

use crate::record;

pub struct Recording {
    pub agent: &'static str,
    pub session_id: String,
    /// Dated a second apart, up to now.
    pub events: Vec<Value>,
    /// Whole rows with their recorded times, subagents' too. A shim sends only part of each.
    pub transcript: Vec<Value>,
    /// Export requests in OTLP's JSON.
    pub telemetry: Vec<Value>,
}

impl Recording {
    pub fn load(name: &str) -> Self {
        let folder = crate::path("recordings").join(name);
        let agent = if name.starts_with("codex") { "codex" } else { "claude-code" };
        let events = rows(&folder.join("hook-events.jsonl"));
        let session_id = events[0]["session_id"].as_str().unwrap().to_owned();
        let start_us = clock::now_us() - events.len() as i64 * SECOND_US;
        let events = events.into_iter().zip(0..).map(|(body, index)| {
            let mut event = record("event", agent, &session_id, body);
            event["time_us"] = (start_us + index * SECOND_US).into();
            event
        });
        let subagents = fs::read_dir(folder.join("subagents")).into_iter().flatten();
        let files = [folder.join("transcript.jsonl")]
            .into_iter()
            .chain(subagents.map(|it| it.unwrap().path()));
        let transcript = files.flat_map(|file| rows(&file)).filter(|row| row["trimmed"] != true);
        let telemetry = Some(folder.join("otlp-logs.jsonl")).filter(|file| file.exists());
        Self {
            agent,
            events: events.collect(),
            transcript: transcript
                .map(|row| record("transcript", agent, &session_id, row))
                .collect(),
            telemetry: telemetry.map(|file| rows(&file)).unwrap_or_default(),
            session_id,
        }
    }

    /// What a plain install sends.
    pub fn records(&self) -> Vec<Value> {
        [self.events.clone(), self.transcript.clone()].concat()
    }
}

pub fn rows(file: &Path) -> Vec<Value> {
    let text = fs::read_to_string(file).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
