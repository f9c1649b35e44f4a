//! The events of a tool call: its commands, its files and hosts, and the call as a whole.

use std::net::IpAddr;

use hooktrail_actions::hosts::Endpoint;
use hooktrail_actions::{Act, Action, Analysis, Budget, Gap, Place, Request, analyse_up_to};
use serde_json::Value;

use super::process::Step;
use super::{Category, Event, Origin, paths};
use crate::Context;

/// Enough for the longest command that is stored.
const MAX_ACTIONS: usize = 1 << 16;
/// What making and sifting the events of one call may cost, in bytes.
const EVENT_BYTES: usize = 64 << 20;
const EVENT_UNITS: usize = 256;
/// Fields that hold the new text of a file, in the tools of agents and of MCP servers.
const CONTENT_KEYS: &[&str] = &["content", "file_text", "new_string", "new_str", "newText"];

pub(super) struct Call<'a> {
    pub context: &'a Context<'a>,
    pub place: &'a Place,
    pub analysis: Analysis,
    /// The folder of the project, in the form of [`paths::portable`].
    pub project: String,
    pub budget: Budget,
    request: Request<'a>,
}

impl<'a> Call<'a> {
    pub fn read(request: Request<'a>, context: &'a Context, place: &'a Place) -> Self {
        let analysis = analyse_up_to(MAX_ACTIONS, request, place, &Budget::for_call());
        let project = paths::project(&place.folder);
        Self { context, place, analysis, project, budget: Budget::of(EVENT_BYTES), request }
    }

    pub fn events(&self, input: &Value, take: &mut dyn FnMut(&Event) -> bool) -> bool {
        let mut is_whole = !self.analysis.gaps.iter().any(|gap| gap.is_limit());
        let mut offer = |event: Event| {
            is_whole &= self.budget.spend(EVENT_UNITS + event.bytes) && take(&event);
        };

        let steps = self.steps();
        for step in steps.iter().take_while(|_| !self.budget.ran_out()) {
            if !step.is_empty() {
                offer(self.process(step, &steps));
            }
            for action in step.actions.iter().take_while(|_| !self.budget.ran_out()) {
                let event = self.of_action(action, step.origin(), Some((step, &steps)), input);
                event.into_iter().for_each(&mut offer);
            }
        }

        let actions = self.analysis.actions.iter().enumerate();
        for (place, action) in actions.take_while(|_| !self.budget.ran_out()) {
            if action.command.is_none() {
                let event = self.of_action(action, Origin::Action(place), None, input);
                event.into_iter().for_each(&mut offer);
            }
        }

        is_whole &= !self.budget.ran_out();
        take(&self.whole(input, !is_whole)) && is_whole
    }

    /// One event tells of the call, and one more of each file that it would have touched.
    pub fn blocked(&self, take: &mut dyn FnMut(&Event) -> bool) -> bool {
        let mut event = Event::new(Category::BlockedCall, Origin::Whole, self.context);
        event.list("Programs", self.programs());
        let mut is_whole = take(&event);

        for action in &self.analysis.actions {
            if let Act::Read { path } | Act::Write { path } | Act::Delete { path } = &action.act {
                let mut event = Event::new(Category::BlockedCall, Origin::Whole, self.context);
                event.text("Path", paths::portable(path));
                is_whole &= take(&event);
            }
        }
        is_whole
    }

    fn programs(&self) -> Vec<&str> {
        let actions = self.analysis.actions.iter();
        let mut programs: Vec<_> = actions
            .filter_map(|action| match &action.act {
                Act::Run { program } => Some(program.as_str()),
                _ => None,
            })
            .collect();
        programs.sort_unstable();
        programs.dedup();
        programs
    }

    fn whole<'e>(&'e self, input: &'e Value, is_too_complex: bool) -> Event<'e> {
        let mut event = Event::new(Category::ToolCall, Origin::Whole, self.context);
        event.input = Some(input);
        event.text("Text", strings_of(input));
        event.list("Programs", self.programs());
        event.list("Gaps", self.analysis.gaps.iter().map(|gap| name_of(*gap)));
        event.flag("TooComplex", is_too_complex);
        if let Request::Mcp { server, tool, .. } = self.request {
            event.text("McpServer", server);
            event.text("McpTool", tool);
        }
        event
    }

    fn of_action<'e>(
        &'e self,
        action: &'e Action,
        origin: Origin,
        cause: Option<(&'e Step, &'e [Step])>,
        input: &'e Value,
    ) -> Option<Event<'e>> {
        let mut event = match &action.act {
            Act::Read { path } => self.file(Category::FileRead, origin, path),
            Act::Delete { path } => self.file(Category::FileDelete, origin, path),
            Act::Write { path } => {
                let mut event = self.file(Category::FileWrite, origin, path);
                match cause {
                    Some((step, steps)) => event.text("Content", step.written(steps)),
                    None => event.text("Content", self.content(input)),
                }
                event
            }
            Act::Contact { endpoint, sends } => {
                let mut event = self.connection(origin, endpoint, *sends);
                match (cause, self.request) {
                    (Some((step, _)), _) => event.list("Url", step.urls(&endpoint.host)),
                    (None, Request::Fetch { url }) => event.text("Url", url),
                    _ => event.text("Url", input["url"].as_str().unwrap_or_default()),
                }
                event
            }
            _ => return None,
        };

        if let Some((step, _)) = cause {
            event.text("Image", &step.image);
            event.text("Program", step.program);
            event.text("Words", step.first_words());
        }
        Some(event)
    }

    fn file(&self, category: Category, origin: Origin, path: &str) -> Event<'_> {
        let portable = paths::portable(path);
        let mut event = Event::new(category, origin, self.context);
        event.text("TargetFilename", paths::native(path, self.place));
        event.flag("IsCredential", paths::leads_to_credentials(&portable));
        event.flag("OutsideProject", paths::is_outside(&portable, &self.project));
        event.text("Path", portable);
        event
    }

    fn content(&self, input: &Value) -> String {
        match self.request {
            Request::Write { new, .. } => new.to_owned(),
            Request::Patch(patch) => {
                let added = patch.lines().filter_map(|line| line.strip_prefix('+'));
                added.collect::<Vec<_>>().join("\n")
            }
            _ => CONTENT_KEYS.iter().filter_map(|key| input[key].as_str()).collect(),
        }
    }

    fn connection<'e>(&'e self, origin: Origin, endpoint: &'e Endpoint, sends: bool) -> Event<'e> {
        let mut event = Event::new(Category::Network, origin, self.context);
        event.text("DestinationHostname", &endpoint.host);
        if endpoint.host.parse::<IpAddr>().is_ok() {
            event.text("DestinationIp", &endpoint.host);
        }
        if let Some(port) = endpoint.port {
            event.number("DestinationPort", port.into());
        }
        event.text("Initiated", "true");
        event.flag("SendsData", sends);
        event.flag("IsLocal", is_local(endpoint));
        event
    }
}

pub(super) fn is_local(endpoint: &Endpoint) -> bool {
    endpoint.is_local() || endpoint.host == "host.docker.internal"
}

/// Every string in a value, each on a line.
fn strings_of(value: &Value) -> String {
    let mut strings = Vec::new();
    let mut waiting = vec![value];
    while let Some(value) = waiting.pop() {
        match value {
            Value::String(text) => strings.push(text.as_str()),
            Value::Array(items) => waiting.extend(items.iter().rev()),
            Value::Object(fields) => waiting.extend(fields.values().rev()),
            _ => {}
        }
    }
    strings.join("\n")
}

fn name_of(gap: Gap) -> &'static str {
    match gap {
        Gap::TooLong => "too-long",
        Gap::TooDeep => "too-deep",
        Gap::OutOfBudget => "out-of-budget",
        Gap::Syntax => "syntax",
        Gap::Unfinished => "unfinished",
        Gap::ComputedProgram => "computed-program",
        Gap::ComputedTarget => "computed-target",
        Gap::UnknownScript => "unknown-script",
        Gap::Undecodable => "undecodable",
        Gap::TooMany => "too-many",
    }
}
