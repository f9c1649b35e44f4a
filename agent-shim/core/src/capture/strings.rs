//! What becomes of each string in an event.

use serde_json::{Map, Value};

use super::excerpt::Excerpt;
use super::outline::{Source, outline};
use super::policy::{CredentialFiles, Level};
use super::scope::{Exposure, Part, Scope, holds_credentials};
use super::walk::Walk;
use super::{fields, hook_command, known, listing, patch};
use crate::dialects::Key;
use crate::redact::marker::{Marker, Why};
use crate::redact::{Hint, Reading, Secret, looks};

const FACT_BYTES: usize = 512;
const PATH_BYTES: usize = 4 << 10;
/// Past this many files in a patch, each counts as a credential file unasked.
const PATCH_FILES: usize = 4096;
const HOOK_COMMAND_BYTES: usize = 16 << 10;

impl Walk<'_> {
    pub fn string(&mut self, key: &str, text: String, scope: Scope) -> String {
        let mut text = self.redacted(key, text, scope);

        let place = match scope.part {
            Part::Fact | Part::Place | Part::Input | Part::Prompt => None,
            Part::Evidence if Key::Command.is(key) => Some(0..text.len()),
            Part::Evidence => fields::hook_command_in(key, &text),
            _ => fields::refusal_wording(&text).and_then(|_| fields::hook_command_in(key, &text)),
        };
        if let Some(place) = place.filter(|place| place.len() <= HOOK_COMMAND_BYTES) {
            self.budget.charge(64 * place.len());
            if let Some(name) = hook_command::stand_in(&text[place.clone()]) {
                text.replace_range(place, &name);
                self.unsettled = true;
            }
        }
        text
    }

    fn redacted(&mut self, key: &str, text: String, scope: Scope) -> String {
        let policy = &self.capture.policy;
        let room = scope.limit.saturating_sub(self.used);
        let is_patch = scope.takes_patch && scope.part == Part::Input && patch::is_patch(&text);
        let is_command = fields::is_command(key) && scope.part != Part::Output && !is_patch;
        // Why a call was refused is a reason, although it comes where the output would.
        let is_reason = scope.level == Level::Inputs
            && matches!(key, "tool_response" | "output" | "error")
            && fields::refusal_wording(&text).is_some();
        let cap = match scope.part {
            Part::Fact => {
                let length = text.len();
                let kept = self.excerpt(text, Reading::Id, FACT_BYTES, FACT_BYTES);
                // With a marker in it, it may no longer have the shape of a fact.
                self.unsettled |=
                    scope.level < Level::Outputs && (kept.len() != length || kept.contains('['));
                return kept;
            }
            Part::Place => return self.excerpt(text, Reading::Text, PATH_BYTES, PATH_BYTES),
            // A hook's command is its name, so it stays at every level.
            Part::Evidence if is_command => HOOK_COMMAND_BYTES,
            // What a person or the model wrote is no refusal, however it begins.
            Part::Prompt | Part::Input if scope.is_withheld() => {
                let stays = text.trim().is_empty() || known::is_marker(&text);
                self.tally.gap.withheld |= !text.trim().is_empty();
                let text = if stays { text } else { Marker::Withheld(Why::Policy).to_string() };
                return self.excerpt(text, Reading::Text, PATH_BYTES, room);
            }
            _ if scope.is_withheld() && !is_reason => {
                self.unsettled |= fields::refusal_wording(&text).is_some();
                let text = self.withhold(text, Why::Policy);
                return self.excerpt(text, Reading::Text, PATH_BYTES, room);
            }
            _ if Key::Path.is(key) => {
                return self.excerpt(text, Reading::Text, PATH_BYTES, PATH_BYTES);
            }
            Part::Input if is_command || is_patch || key == "prompt" => policy.max_command_bytes,
            Part::Prompt => policy.max_command_bytes,
            Part::Output => scope.output_cap(policy),
            _ => policy.max_input_bytes,
        };
        if is_command {
            return self.excerpt(text, Reading::Command, cap, room);
        }
        let mut text = self.replace_named(key, &text).unwrap_or(text);
        if let Exposure::Hinted(hint) = scope.exposure
            && (scope.part == Part::Output || hint != Hint::Answer && Key::FileText.is(key))
        {
            text = self.hinted(text, hint, cap);
        }
        if is_patch {
            let mut files = 0;
            let is_sensitive = |path: &str| {
                files += 1;
                files > PATCH_FILES || holds_credentials(path, policy)
            };
            let rewrite = |changes: &str| self.contents(changes.to_owned(), Source::Written, cap);
            text = patch::rewrite_changes(&text, is_sensitive, rewrite).unwrap_or(text);
        } else if let Some(source) = exposes(key, &text, scope) {
            text = self.contents(text, source, cap);
        } else if scope.part == Part::Output {
            // Once it is cut, a tool's report on a credential file no longer reads as one.
            self.unsettled |= scope.exposure == Exposure::File;
            text = self.excerpt(text, Reading::Text, cap, room);
            let Some(outlined) = self.matches_in_credential_files(&text) else { return text };
            (text, self.unsettled) = (outlined, true);
        }
        self.excerpt(text, Reading::Text, cap, room)
    }

    fn replace_named(&mut self, name: &str, text: &str) -> Option<String> {
        let replaced = self.capture.redactor.replace_named(name, text, &mut self.tally);
        if replaced.is_some() {
            self.unsettled = true;
            self.budget.charge(64 * text.len());
        }
        replaced
    }

    fn hinted(&mut self, text: String, hint: Hint, cap: usize) -> String {
        if hint == Hint::Answer && is_lone_secret(&text) {
            return self.replace_named("password", &text).unwrap_or(text);
        }
        let text = self.excerpt(text, Reading::Text, cap, usize::MAX);
        self.budget.charge(16 * text.len());
        self.unsettled = true;
        self.capture.redactor.replace_hinted(&text, hint, &mut self.tally)
    }

    pub fn excerpt(&mut self, text: String, reading: Reading, cap: usize, room: usize) -> String {
        Excerpt { redactor: &self.capture.redactor, budget: &self.budget, reading, cap, room }
            .of(text, &mut self.tally)
    }

    /// What is kept of the contents of a credential file.
    fn contents(&mut self, text: String, source: Source, cap: usize) -> String {
        self.unsettled = true;
        self.survey().credentials(&text);
        if self.capture.policy.credential_files == CredentialFiles::Withhold
            || self.budget.is_spent()
        {
            return self.withhold(text, Why::CredentialFile);
        }
        let redacted = self.excerpt(text, Reading::Text, cap, usize::MAX);
        self.budget.charge(64 * redacted.len());
        let status = fields::exit_code_line(&redacted).unwrap_or_default();
        let outlined = status.to_owned() + &outline(&redacted[status.len()..], source);
        self.tally.gap.withheld |= outlined != redacted;
        outlined
    }

    /// All but the words that say how the call ended.
    fn withhold(&mut self, text: String, why: Why) -> String {
        let wording = fields::refusal_wording(&text).or_else(|| fields::exit_code_line(&text));
        let (wording, rest) = text.split_at(wording.map_or(0, str::len));
        self.tally.gap.withheld |= !rest.trim().is_empty();
        if rest.trim().is_empty() || known::is_marker(rest) {
            text
        } else {
            format!("{wording}{}", Marker::Withheld(why))
        }
    }

    fn matches_in_credential_files(&mut self, text: &str) -> Option<String> {
        let policy = &self.capture.policy;
        let kept = |line: &str| match policy.credential_files {
            CredentialFiles::Outline => outline(line, Source::Read),
            CredentialFiles::Withhold => {
                let sign = &line[..usize::from(line.starts_with(['+', '-', ' ']))];
                format!("{sign}{}\n", Marker::Withheld(Why::CredentialFile))
            }
        };
        let rewrite = |line: &str| {
            self.survey().credentials(line.trim_start_matches(['+', '-']));
            let kept = kept(line);
            self.tally.gap.withheld |= kept != line;
            kept
        };
        listing::rewrite_lines(text, |file| holds_credentials(file, policy), rewrite)
    }

    /// `{"name": "DB_PASSWORD", "value": …}`, as in Kubernetes, ECS and lists of headers.
    pub fn name_value_pair(&mut self, map: &mut Map<String, Value>) {
        let Some(holder) =
            ["value", "Value", "text"].into_iter().find(|key| map.contains_key(*key))
        else {
            return;
        };
        let labels = ["name", "Name", "key", "Key", "keyName", "label", "selector", "element"];
        let name = labels.iter().find_map(|key| map.get(*key)?.as_str());
        // A browser tool names the field that it types into.
        let name = name.map(|it| it.trim_end_matches(" field").trim_end_matches(" input"));
        if let (Some(name), Some(text)) = (name, map[holder].as_str())
            && let Some(redacted) = self.replace_named(name, text)
        {
            map[holder] = redacted.into();
        }
    }

    /// Finds secrets whose context is in another item: the lines of a diff, or a program's
    /// arguments.
    pub fn across_items(&mut self, key: &str, items: &mut [Value], scope: Scope) {
        for index in 1..items.len() {
            if self.budget.is_spent() {
                return;
            }
            let flag = items[index - 1]
                .as_str()
                .filter(|it| it.starts_with("--") && !it.contains(['=', ' ']));
            let value = items[index].as_str().filter(|it| !it.starts_with('-'));
            if let (Some(flag), Some(value)) = (flag, value)
                && let Some(text) = self.replace_named(flag, value)
            {
                items[index] = text.into();
            }
        }
        let are_lines = key == "lines";
        let room = scope.limit.saturating_sub(self.used);
        let (mut joined, mut ranges) = (String::new(), Vec::new());
        for text in items.iter().map_while(Value::as_str) {
            if joined.len() + text.len() > room + PATH_BYTES {
                break;
            }
            ranges.push(joined.len()..joined.len() + text.len());
            joined.extend([text, if are_lines { "\n" } else { " " }]);
        }
        if ranges.len() < 2 {
            return;
        }
        let reading = if fields::is_command(key) { Reading::Command } else { Reading::Text };
        self.unsettled = true;
        let (secrets, work) = self.capture.redactor.find_with_work(&joined, reading);
        self.budget.charge(work);
        for (item, range) in items.iter_mut().zip(ranges) {
            let first = secrets.partition_point(|secret| secret.range.end <= range.start);
            if secrets.get(first).is_some_and(|secret| secret.range.start < range.end) {
                let mut text = String::new();
                Secret::replace_all(&joined, range, &secrets[first..], &mut text, &mut self.tally);
                *item = text.into();
            }
        }
    }
}

/// Whether a string holds contents of a credential file and, if so, how they came there.
fn exposes(key: &str, text: &str, scope: Scope) -> Option<Source> {
    let is_answer = scope.part == Part::Output
        && !matches!(key, "type" | "mode" | "status" | "resultType" | "result_type");
    let is_written = scope.part == Part::Input
        && (Key::FileText.is(key) || (!known::is_argument(key) && text.contains(['\n', '='])));
    match scope.exposure {
        Exposure::File if is_written => Some(Source::Written),
        Exposure::File if is_answer && !is_report(text) => Some(Source::Read),
        Exposure::Printed { mixed } if is_answer => {
            let is_mixed = mixed || key == "stderr" || is_report(text);
            Some(if is_mixed { Source::Mixed } else { Source::Read })
        }
        _ => None,
    }
}

/// One word that is no name, path or id of the kinds that such commands also print.
fn is_lone_secret(text: &str) -> bool {
    let word = text.trim_end().as_bytes();
    word.len() >= 8
        && looks::like_password(word)
        && (looks::random(word) || !word.iter().any(|byte| b"/=:._".contains(byte)))
}

/// Whether a file tool answered in its own words rather than with the file.
fn is_report(text: &str) -> bool {
    let one_line = !text.trim_end().contains('\n');
    let starts = [
        "The file ",
        "File created ",
        "File does not ",
        "File has ",
        "File content ",
        "No matches",
        "No files",
        "EACCES",
        "ENOENT",
    ];
    (text.starts_with("Exit code: 0\nWall time") && text.contains("\nSuccess. Updated"))
        || (one_line && fields::refusal_wording(text).is_some())
        || (one_line && starts.iter().any(|start| text.starts_with(start)))
}
