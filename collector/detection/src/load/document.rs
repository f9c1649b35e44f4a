//! One YAML document of a rule file, and the lines that its problems are on.

use serde_json::Value;

use super::{Problem, Source};
use crate::limits::MAX_ID_BYTES;
use crate::matcher::Fault;
use crate::{Kind, Rule, Severity};

/// The YAML scanner slows down with the square of the brackets that are open.
const MAX_OPEN_BRACKETS: usize = 1_000;

pub(crate) struct Document {
    pub file: String,
    pub line: usize,
    pub text: String,
}

impl Document {
    pub fn all(source: &Source) -> Vec<Self> {
        let empty = |line| Self { file: source.name.clone(), line, text: String::new() };
        let mut documents = Vec::new();
        let mut current = empty(1);
        for (place, line) in source.text.trim_start_matches('\u{feff}').lines().enumerate() {
            let bare = line.split(" #").next().unwrap_or(line).trim_end();
            if bare == "---" || bare == "..." || line.starts_with("%YAML") {
                documents.push(std::mem::replace(&mut current, empty(place + 2)));
            } else {
                current.text.extend([line, "\n"]);
            }
        }
        documents.push(current);

        let says_something = |line: &str| !line.trim().is_empty() && !line.trim().starts_with('#');
        documents.retain(|document| document.text.lines().any(says_something));
        documents
    }

    pub fn of(rule: &Rule) -> Self {
        Self { file: rule.file.clone(), line: rule.line, text: rule.text.clone() }
    }

    pub fn yaml(&self) -> Result<Value, Problem> {
        let mut open = 0_usize;
        for byte in self.text.bytes() {
            open = match byte {
                b'[' | b'{' => open + 1,
                b']' | b'}' => open.saturating_sub(1),
                _ => open,
            };
            if open > MAX_OPEN_BRACKETS {
                return Err(self.problem(Fault::new("", "too many brackets are open at once")));
            }
        }

        yaml_serde::from_str(&self.text).map_err(|error| {
            let line =
                self.line + error.location().map_or(0, |place| place.line().saturating_sub(1));
            let error = error.to_string();
            let cause = error.split(" at line ").next().unwrap_or_default();
            Problem {
                file: self.file.clone(),
                line: Some(line),
                cause: format!("not valid YAML: {cause}"),
            }
        })
    }

    /// Where a fault names no text, the words that its cause quotes or ends with are looked for.
    pub fn problem(&self, Fault { cause, near }: Fault) -> Problem {
        let quoted = cause.split(['\'', '`', '"']).skip(1).step_by(2);
        let clues = [near.lines().next().unwrap_or_default()].into_iter().chain(quoted);
        let clues = clues.chain(cause.rsplit_once(": ").map(|(_, end)| end));

        let offset = clues.filter(|clue| !clue.is_empty()).find_map(|clue| self.find(clue));
        Problem { file: self.file.clone(), line: Some(self.line + offset.unwrap_or(0)), cause }
    }

    /// A line that starts with the text, or has it as a modifier, counts before one that mentions it.
    fn find(&self, clue: &str) -> Option<usize> {
        let doubled = clue.replace('\'', "''");
        let starts = |line: &str| line.trim_start_matches([' ', '-', '\'', '"']).starts_with(clue);
        let modifier = format!("|{clue}");
        let lines = || self.text.lines();

        (lines().position(|line| starts(line) || line.contains(&modifier)))
            .or_else(|| lines().position(|line| line.contains(clue) || line.contains(&doubled)))
    }

    /// What a detection and a correlation both say about themselves.
    pub fn rule(&self, yaml: &Value, is_built_in: bool) -> Result<Rule, Fault> {
        let text = |key: &str| match &yaml[key] {
            Value::Null => None,
            Value::String(text) => Some(text.trim().to_owned()),
            Value::Array(_) => Some(strings(&yaml[key]).join(", ")),
            other => Some(other.to_string()),
        };
        let title = text("title").ok_or_else(|| Fault::new("", "the rule has no title"))?;
        let id = text("id").or(text("name")).unwrap_or_else(|| title.clone());
        if !(1..=MAX_ID_BYTES).contains(&id.len()) || id.contains('\0') {
            let cause = format!(
                "the id, or else the name or title, must be 1 to {MAX_ID_BYTES} bytes of text"
            );
            return Err(Fault::new("id:", cause));
        }

        let level = text("level").unwrap_or_else(|| "medium".to_owned());
        let level = if level == "informational" { Severity::Low.as_str() } else { &level };
        let level =
            Severity::ALL.iter().find(|known| known.as_str() == level).ok_or_else(|| {
                Fault::new(
                    "level:",
                    "the level must be informational, low, medium, high or critical",
                )
            })?;
        let is_silent = match &yaml["silent"] {
            Value::Null => false,
            Value::Bool(is_silent) => *is_silent,
            _ => return Err(Fault::new("silent:", "silent must be true or false")),
        };

        let kind = text("kind").filter(|_| is_built_in);
        let kind = Kind::ALL.iter().find(|known| Some(known.as_str()) == kind.as_deref());
        Ok(Rule {
            sign: text("sign")
                .or(text("name"))
                .filter(|_| is_built_in)
                .unwrap_or_else(|| id.clone()),
            id,
            name: text("name"),
            title,
            description: text("description").unwrap_or_default(),
            author: text("author").unwrap_or_default(),
            level: *level,
            tags: strings(&yaml["tags"]),
            false_positives: strings(&yaml["falsepositives"]),
            kind: kind.copied().unwrap_or(Kind::TeamRule),
            is_built_in,
            is_silent,
            is_step_only: is_built_in && kind.is_none(),
            category: None,
            correlation: None,
            file: self.file.clone(),
            line: self.line,
            text: self.text.clone(),
        })
    }
}

pub(super) fn strings(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).map(str::to_owned).collect()
}
