//! What every dialect must do. A folder in `tests/recordings` is its agent's by its first event.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use hooktrail_core::capture::{Capture, Origin};
use hooktrail_core::dialects::{
    self, Attributes, Dialect, Key, Phase, Reading, Request, RowMemory, ToolKind,
};
use serde_json::Value;

use crate::policy;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn inside(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

/// A recording need not have every file.
fn lines(path: PathBuf) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap_or_default();
    text.lines().map(|line| hooktrail_core::capture::parse(line.as_bytes()).unwrap()).collect()
}

#[test]
fn every_dialect_reads_its_recordings() {
    let mut recorded = BTreeSet::new();
    for folder in inside(&repository().join("tests/recordings")).filter(|path| path.is_dir()) {
        let events = lines(folder.join("hook-events.jsonl"));
        let dialect = dialects::of(dialects::label(&events[0], None));
        recorded.insert(dialect.name());

        let calls = check_events(dialect, &events);
        check_transcript(dialect, &lines(folder.join("transcript.jsonl")), &calls);
        check_telemetry(dialect, &lines(folder.join("otlp-logs.jsonl")));
    }

    // Cursor cannot run offline.
    for dialect in dialects::all_installable().filter(|dialect| dialect.name() != "cursor") {
        assert!(recorded.contains(dialect.name()), "{} has no recording", dialect.name());
    }
}

/// Returns the ids of the calls.
fn check_events(dialect: &dyn Dialect, events: &[Value]) -> BTreeSet<String> {
    let [everything, only_facts] =
        ["", "level = 'facts'"].map(|config| Capture::new(&policy(config)));
    let (mut calls, mut phases) = (BTreeSet::new(), Vec::new());

    for event in events {
        assert_eq!(dialects::label(event, None), dialect.name(), "{event}");
        assert!(Key::SessionId.of(event).is_string(), "{event}");

        let reading = Reading::of_event(dialect, everything.event(event.clone()).value());
        let (facts, phase) = (&reading.facts, reading.facts.phase());
        if phase == Phase::BeforeTool {
            let input = dialects::input_of(event.as_object().unwrap()).unwrap();
            let request = Request::of(facts.tool.as_deref().unwrap(), &input);
            assert!(request != Request::Other || facts.tool_kind() == ToolKind::Other, "{event}");
            assert_eq!(facts.call.is_some(), dialect.has_call_ids(), "{event}");
        }
        if matches!(phase, Phase::AfterTool | Phase::ToolFailure) {
            assert!(facts.ending.is_some() && dialects::result_text(event).is_some(), "{event}");
        }

        // The lowest level of capture must leave what the views are made of.
        let bare = Reading::of_event(dialect, only_facts.event(event.clone()).value()).facts;
        assert_eq!(
            (&bare.event, &bare.tool, &bare.call, bare.ending, bare.signal, &bare.code),
            (&facts.event, &facts.tool, &facts.call, facts.ending, facts.signal, &facts.code),
        );

        calls.extend(facts.call.clone());
        phases.push(phase);
    }

    for phase in [Phase::SessionStart, Phase::Prompt, Phase::BeforeTool, Phase::AfterTool] {
        assert!(phases.contains(&phase), "{} has no {phase:?}", dialect.name());
    }
    calls
}

fn check_transcript(dialect: &dyn Dialect, rows: &[Value], calls: &BTreeSet<String>) {
    let (capture, mut memory) = (Capture::new(&policy("")), RowMemory::default());
    let mut told_of = BTreeSet::new();

    for row in rows {
        let mut row = row.clone();
        row["unlisted"] = "private".into();

        for part in dialect.select_row(&row, &mut memory) {
            assert!(part.get("unlisted").is_none(), "{part}");
            let sent = capture.evidence(part, Origin::default());
            let facts = Reading::of_row(dialect, sent.value()).facts;
            assert!(!facts.unrecognised, "{row}");
            told_of.extend(facts.call);
        }
    }

    assert!(!told_of.is_empty(), "no row of {} tells of a call", dialect.name());
    assert_eq!(!told_of.is_disjoint(calls), dialect.has_call_ids());
}

fn check_telemetry(dialect: &dyn Dialect, requests: &[Value]) {
    fn each<'a>(value: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
        value[key].as_array().into_iter().flatten()
    }
    let attribute = |pair: &Value| {
        let value = pair["value"].as_object()?.values().next()?;
        Some((pair["key"].as_str()?.to_owned(), value.clone()))
    };

    let resources = requests.iter().flat_map(|request| each(request, "resourceLogs"));
    let scopes = resources.flat_map(|resource| each(resource, "scopeLogs"));
    let mut kept = 0;
    for log in scopes.flat_map(|scope| each(scope, "logRecords")) {
        let attributes: Attributes = each(log, "attributes").filter_map(attribute).collect();
        for taker in dialects::ALL {
            let Some(telemetry) = taker.select_telemetry(&attributes) else { continue };
            assert_eq!(taker.name(), dialect.name());
            assert!(telemetry.session_id.is_some() && telemetry.phase.name_in(dialect).is_some());
            kept += 1;
        }
    }
    assert_eq!(kept > 0, !requests.is_empty());
}

/// Stored records name no agent, so their names are looked up across all dialects.
#[test]
fn no_two_dialects_disagree_about_a_name() {
    for dialect in dialects::ALL {
        for event in dialect.events() {
            assert_eq!(Phase::of(event.name), event.phase, "{}", event.name);
        }
        for (tool, kind) in dialect.tools() {
            assert_eq!(ToolKind::of(tool), *kind, "{tool}");
        }
    }
}

#[test]
fn no_event_is_named_outside_its_dialect() {
    let names = dialects::ALL.iter().flat_map(|dialect| dialect.events()).map(|event| event.name);
    // A plain word in lower case is as likely to be one of our own codes.
    let names = BTreeSet::from_iter(names.filter(|name| name.contains(char::is_uppercase)));

    let mut paths = Vec::from(["agent-shim", "collector"].map(|folder| repository().join(folder)));
    let (mut strays, mut files_read) = (Vec::new(), 0);
    while let Some(path) = paths.pop() {
        let is_dialect = path.is_dir() && path.parent().unwrap().ends_with("src/dialects");
        if is_dialect
            || ["tests", "tests.rs", "examples", "demo"].iter().any(|end| path.ends_with(end))
        {
            continue;
        }

        if path.is_dir() {
            paths.extend(inside(&path));
        } else if path.extension().is_some_and(|end| end == "rs" || end == "html") {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let is_quoted = |name: &&&str| {
                ['"', '\''].iter().any(|quote| code.contains(&format!("{quote}{name}{quote}")))
            };
            strays.extend(names.iter().filter(is_quoted).map(|name| format!("{name} in {path:?}")));
            files_read += 1;
        }
    }

    assert!(files_read > 100 && strays.is_empty(), "{strays:#?}");
}
