//! The calls in `cases/`. Each line is a command, with `⏎` for a line's end, or a tool and its
//! subject after `@`. A line that starts with `rule ` is one of the file's rules.

use hooktrail_permissions::{Agent, Call};
use serde_json::{Value, json};

pub const PREFIX: &str = include_str!("cases/prefix.txt");
pub const FORMS: &str = include_str!("cases/forms.txt");
pub const PATHS: &str = include_str!("cases/paths.txt");

#[derive(Clone)]
pub struct Case {
    pub line: String,
    pub tool: String,
    pub input: Value,
}

pub fn rules(file: &str) -> Vec<&str> {
    file.lines().filter_map(|line| line.strip_prefix("rule ")).collect()
}

pub fn all(file: &str) -> Vec<Case> {
    let lines = file.lines().filter(|line| !line.is_empty() && !line.starts_with("rule "));
    lines.map(Case::new).collect()
}

impl Case {
    pub fn new(line: &str) -> Self {
        let named = line.strip_prefix('@').and_then(|rest| rest.split_once(' '));
        let (tool, input) = match named {
            None => ("Bash", json!({"command": line.replace('⏎', "\n")})),
            Some(("Read", path)) => ("Read", json!({"file_path": format!("$PROJECT/{path}")})),
            Some(("Write", path)) => {
                ("Write", json!({"file_path": format!("$PROJECT/{path}"), "content": "new"}))
            }
            Some(("WebFetch", url)) => ("WebFetch", json!({"url": url, "prompt": "Sum it up"})),
            Some((tool, input)) => (tool, serde_json::from_str(input).unwrap()),
        };
        Self { line: line.to_owned(), tool: tool.to_owned(), input }
    }

    pub fn call(&self, agent: Agent, project: &str) -> Call {
        let input = self.input.to_string().replace("$PROJECT", project);
        crate::call_in(project, agent, &self.tool, &serde_json::from_str(&input).unwrap())
    }
}
