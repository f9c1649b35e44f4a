//! Runs the examples inside rules. They are only ever read as text.

use hooktrail_actions::{Request, Shell, System};
use rsigma_eval::JsonEvent;
use rsigma_parser::Timespan;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::load::Document;
use crate::matcher::Fault;
use crate::set::Entry;
use crate::{Category, Context, Hit, Problem, Record, Rule, RuleSet, Subject};

#[derive(Debug, Default)]
pub struct Checked {
    pub examples: usize,
    pub failures: Vec<Problem>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Examples {
    r#match: Vec<Value>,
    no_match: Vec<Value>,
}

/// One record. `docs/rules.md` says what each key means.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Example {
    bash: Option<String>,
    powershell: Option<String>,
    cmd: Option<String>,
    read: Option<String>,
    write: Option<String>,
    delete: Option<String>,
    fetch: Option<String>,
    mcp: Option<String>,
    output: Option<String>,
    prompt: Option<String>,
    secret: Option<String>,
    inventory: Option<[String; 3]>,
    scope: String,
    traits: String,
    gained: String,
    event: Option<Map<String, Value>>,
    text: String,
    input: Option<Value>,
    blocked: bool,
    offset: Option<String>,
    session: Option<String>,
    folder: Option<String>,
    user: String,
    computer: String,
    project: String,
    agent: String,
    tool: Option<String>,
    mode: String,
    sandbox: String,
}

impl RuleSet {
    /// Runs the examples of the rules that are picked.
    pub fn check(&self, is_picked: impl Fn(&Rule) -> bool) -> Checked {
        let mut checked = Checked::default();
        for entry in self.entries.iter().filter(|entry| is_picked(&entry.rule)) {
            let document = Document::of(&entry.rule);
            let examples = match examples_in(&document.yaml().unwrap_or_default()) {
                Ok(examples) => examples,
                Err(cause) => {
                    checked.failures.push(document.problem(Fault::new("examples:", cause)));
                    continue;
                }
            };

            let matches = examples.r#match.iter().map(|example| (example, true));
            for (example, expected) in
                matches.chain(examples.no_match.iter().map(|miss| (miss, false)))
            {
                checked.examples += 1;
                let cause = match self.is_matched(entry, example) {
                    Ok(is_matched) if is_matched == expected => continue,
                    Ok(true) => format!("this matches, and should not: {example}"),
                    Ok(false) => format!("this does not match, and should: {example}"),
                    Err(cause) => format!("this example cannot be read: {cause}"),
                };
                checked.failures.push(document.problem(Fault::new(first_text(example), cause)));
            }
        }
        checked
    }

    /// A list is a sequence of records, a second apart unless they give their offsets.
    fn is_matched(&self, entry: &Entry, example: &Value) -> Result<bool, String> {
        let steps = example.as_array().map_or(std::slice::from_ref(example), Vec::as_slice);
        let mut stored: Vec<Hit> = Vec::new();
        let mut time_us = 0_i64;

        for (step, id) in steps.iter().zip(1..) {
            let example = Example::read(step, entry.rule.category)?;
            time_us = example.offset_us()?.unwrap_or(time_us.saturating_add(1_000_000));

            let (is_matched, hits) = self.run_example(entry, &example, (id, time_us));
            if is_matched {
                return Ok(true);
            }
            let Some(correlation) = &entry.rule.correlation else { continue };
            for (_, hit) in hits.into_iter().filter(|(rule, _)| rule.id == entry.rule.id) {
                if !correlation.judge(&hit, &stored).fired.is_empty() {
                    return Ok(true);
                }
                stored.push(hit);
            }
        }
        Ok(false)
    }

    fn run_example(
        &self,
        entry: &Entry,
        example: &Example,
        (id, time_us): (i64, i64),
    ) -> (bool, Vec<(&Rule, Hit)>) {
        if let Some(fields) = &example.event {
            let fields = Value::Object(fields.clone());
            let event = JsonEvent::borrow(&fields);
            let matches =
                |entry: &Entry| entry.matcher.as_ref().and_then(|own| own.run(&event)).is_some();
            let bases = self.entries.iter().filter(|base| !base.feeds.is_empty() && matches(base));
            return (
                matches(entry),
                bases.flat_map(|base| self.hits(base, &event, 0, (id, time_us))).collect(),
            );
        }

        let bases = entry.rule.correlation.iter().flat_map(|correlation| correlation.rules());
        let bases = bases.filter_map(|id| self.entries.iter().find(|base| base.rule.id == id));
        let system = bases.chain([entry]).find_map(|entry| entry.matcher.as_ref()?.system);

        let (input, paths) = (example.input(), example.paths());
        let (context, subject) = (example.context(system), example.subject(&input, &paths));
        let detection = self.detect(&Record { id, time_us, context, subject });
        (detection.matches.iter().any(|found| found.rule.id == entry.rule.id), detection.hits)
    }
}

/// Our own `examples`, and those that rsigma reads.
fn examples_in(yaml: &Value) -> Result<Examples, String> {
    let own =
        Option::<Examples>::deserialize(&yaml["examples"]).map_err(|error| error.to_string())?;
    let mut examples = own.unwrap_or_default();

    let exemplars = yaml["custom_attributes"]["rsigma.exemplars"].as_array();
    for exemplar in exemplars.or(yaml["rsigma.exemplars"].as_array()).into_iter().flatten() {
        let example =
            exemplar.get("events").cloned().unwrap_or(json!({"event": exemplar["event"]}));
        match exemplar["expect"].as_str() {
            Some("match") => examples.r#match.push(example),
            Some("no-match") => examples.no_match.push(example),
            _ => return Err("an exemplar must expect match or no-match".to_owned()),
        }
    }
    Ok(examples)
}

fn first_text(example: &Value) -> &str {
    match example {
        Value::String(text) => text,
        Value::Array(steps) => steps.first().map_or("", first_text),
        Value::Object(fields) => fields.values().next().map_or("", first_text),
        _ => "",
    }
}

impl Example {
    /// Plain text is a Bash command, unless the rule reads prompts or results.
    fn read(value: &Value, category: Option<Category>) -> Result<Self, String> {
        let Some(text) = value.as_str().map(str::to_owned) else {
            return Self::deserialize(value).map_err(|error| error.to_string());
        };
        Ok(match category {
            Some(Category::ToolOutput) => Self { output: Some(text), ..Self::default() },
            Some(Category::Prompt) => Self { prompt: Some(text), ..Self::default() },
            _ => Self { bash: Some(text), ..Self::default() },
        })
    }

    fn offset_us(&self) -> Result<Option<i64>, String> {
        let Some(offset) = &self.offset else { return Ok(None) };
        let seconds = Timespan::parse(offset).map_err(|error| error.to_string())?.seconds;
        Ok(Some(i64::try_from(seconds).unwrap_or(i64::MAX).saturating_mul(1_000_000)))
    }

    fn script(&self) -> Option<(Shell, &str)> {
        let scripts = [
            (Shell::Bash, &self.bash),
            (Shell::PowerShell, &self.powershell),
            (Shell::Cmd, &self.cmd),
        ];
        scripts.into_iter().find_map(|(shell, text)| Some((shell, text.as_deref()?)))
    }

    fn paths(&self) -> Vec<&str> {
        [&self.read, &self.write, &self.delete].into_iter().filter_map(Option::as_deref).collect()
    }

    fn input(&self) -> Value {
        self.input.clone().unwrap_or_else(|| match (self.script(), &self.fetch) {
            (Some((_, text)), _) => json!({"command": text}),
            (None, Some(url)) => json!({"url": url}),
            (None, None) => json!({"file_path": self.paths().first(), "content": self.text}),
        })
    }

    fn context(&self, system: Option<System>) -> Context<'_> {
        let is_windows = self.powershell.is_some() || self.cmd.is_some();
        let system = system.or(is_windows.then_some(System::Windows));
        let folder = match system {
            Some(System::Windows) => r"C:\Users\dev\shop",
            Some(System::MacOs) => "/Users/dev/shop",
            _ => "/home/dev/shop",
        };
        let tools = [
            (&self.bash, "Bash"),
            (&self.powershell, "PowerShell"),
            (&self.read, "Read"),
            (&self.write, "Write"),
            (&self.fetch, "WebFetch"),
        ];
        let tool = tools.iter().find(|(key, _)| key.is_some()).map(|(_, tool)| *tool);

        Context {
            session: self.session.as_deref().unwrap_or("example"),
            session_key: "",
            user: or(&self.user, "dev"),
            computer: or(&self.computer, "laptop"),
            project: or(&self.project, "shop"),
            agent: or(&self.agent, "claude-code"),
            tool: self.tool.as_deref().or(tool).or(self.mcp.as_deref()).unwrap_or_default(),
            mode: &self.mode,
            sandbox: &self.sandbox,
            folder: self.folder.as_deref().unwrap_or(folder),
            system,
        }
    }

    fn request<'a>(&'a self, input: &'a Value, paths: &'a [&'a str]) -> Option<Request<'a>> {
        Some(if let Some((shell, text)) = self.script() {
            Request::Script { shell, text }
        } else if let Some(path) = &self.write {
            Request::Write { path, old: "", new: &self.text }
        } else if self.read.is_some() {
            Request::Read(paths)
        } else if self.delete.is_some() {
            Request::Delete(paths)
        } else if let Some(url) = &self.fetch {
            Request::Fetch { url }
        } else if let Some(name) = &self.mcp {
            let name = name.trim_start_matches("mcp__");
            let (server, tool) = name.split_once("__").unwrap_or((name, ""));
            Request::Mcp { server, tool, input }
        } else {
            self.input.as_ref().map(|_| Request::Other)?
        })
    }

    fn subject<'a>(&'a self, input: &'a Value, paths: &'a [&'a str]) -> Subject<'a> {
        if let Some(request) = self.request(input, paths) {
            if self.blocked {
                Subject::Blocked { request }
            } else {
                Subject::Call { request, input }
            }
        } else if let Some(text) = &self.output {
            Subject::Output { text }
        } else if let Some(text) = &self.prompt {
            Subject::Prompt { text }
        } else if let Some(kind) = &self.secret {
            Subject::Secret { kind }
        } else if let Some([kind, name, change]) = &self.inventory {
            Subject::Inventory(crate::Configured {
                scope: &self.scope,
                detail: &self.text,
                traits: or(&self.traits, &self.gained),
                gained: &self.gained,
                ..crate::Configured::new(kind, name, change)
            })
        } else {
            Subject::Session
        }
    }
}

fn or<'a>(given: &'a str, usual: &'a str) -> &'a str {
    if given.is_empty() { usual } else { given }
}
