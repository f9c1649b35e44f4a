//! From a request to its actions.

mod code;
mod commands;
mod mcp;
mod roles;

use crate::hosts::{self, Endpoint};
use crate::packages::Usage;
use crate::shell::{MAX_SCRIPT_BYTES, Script};
use crate::{Act, Action, Analysis, Budget, Gap, Place, Request, manifests, patch};

/// Of one call. Past it, [`Gap::TooMany`] is reported.
pub const MAX_ACTIONS: usize = 2048;
/// Of a path or any other name in an action. An action with a longer one is left out, with that gap.
pub const MAX_NAME_BYTES: usize = 4096;
/// What an action costs beyond its bytes.
const ACTION_UNITS: usize = 32;

/// Collects the actions of one call, within its limits.
struct Recorder<'a> {
    analysis: Analysis,
    place: &'a Place,
    budget: &'a Budget,
    max_actions: usize,
    /// The place of the command that is being read.
    command: Option<usize>,
    /// The proxies and registries that the script has exported so far.
    exported_hosts: Vec<String>,
}

pub fn analyse(request: Request, place: &Place, budget: &Budget) -> Analysis {
    analyse_up_to(MAX_ACTIONS, request, place, budget)
}

/// For a caller that stores no actions, and so can afford more than [`MAX_ACTIONS`].
pub fn analyse_up_to(
    max_actions: usize,
    request: Request,
    place: &Place,
    budget: &Budget,
) -> Analysis {
    let mut recorder = Recorder {
        analysis: Analysis::default(),
        place,
        budget,
        max_actions,
        command: None,
        exported_hosts: Vec::new(),
    };
    recorder.request(request);

    if budget.ran_out() {
        recorder.gap(Gap::OutOfBudget);
    }
    recorder.analysis
}

impl Recorder<'_> {
    fn request(&mut self, request: Request) {
        let (place, budget) = (self.place, self.budget);
        match request {
            Request::Script { shell, text } => {
                self.script(Script::read_as(shell, text, &place.folder, budget))
            }
            Request::Words(words) => self.script(Script::of_words(words, &place.folder, budget)),
            Request::Search([]) => self.add(Act::Read { path: place.path(".") }),
            Request::Read(paths) | Request::Search(paths) => {
                paths.iter().for_each(|path| self.add(Act::Read { path: place.path(path) }));
            }
            Request::Delete(paths) => {
                paths.iter().for_each(|path| self.add(Act::Delete { path: place.path(path) }));
            }
            Request::Write { path, old, new } => self.write(place.path(path), old, new),
            Request::Patch(text) => self.patch(text, |path| place.path(path)),
            Request::Fetch { url } => self.fetch(url),
            Request::Mcp { server, tool, input } => self.mcp(server, tool, input),
            Request::Delegate { agent } => self.add(Act::Delegate { agent: agent.to_owned() }),
            Request::Question => self.add(Act::Ask),
            Request::Other => {}
        }
    }

    fn gap(&mut self, gap: Gap) {
        self.analysis.gaps.insert(gap);
    }

    fn add(&mut self, act: Act) {
        let bytes = match &act {
            Act::Run { program: name } | Act::Delegate { agent: name } => name.len(),
            Act::Read { path } | Act::Write { path } | Act::Delete { path } => path.len(),
            Act::Contact { endpoint, .. } => endpoint.host.len(),
            Act::Package { package, .. } => {
                package.name.len() + package.version.as_ref().map_or(0, String::len)
            }
            Act::Mcp { server, tool } => server.len() + tool.len(),
            Act::Commit | Act::Ask => 0,
        };
        if !self.budget.spend(ACTION_UNITS + bytes) {
            return;
        }
        if bytes > MAX_NAME_BYTES || self.analysis.actions.len() == self.max_actions {
            return self.gap(Gap::TooMany);
        }

        let earlier = self.analysis.actions.iter().rev();
        let mut own =
            earlier.take_while(|action| action.command == self.command && self.budget.spend(1));
        if !own.any(|action| action.act == act) {
            self.analysis.actions.push(Action { act, command: self.command });
        }
    }

    /// As much of a text as may be read.
    fn affordable<'t>(&mut self, text: &'t str) -> &'t str {
        if text.len() > MAX_SCRIPT_BYTES {
            self.gap(Gap::TooLong);
        }
        let text = &text[..text.floor_char_boundary(MAX_SCRIPT_BYTES)];
        if self.budget.spend(text.len()) { text } else { "" }
    }

    fn write(&mut self, path: String, old: &str, new: &str) {
        let reader = manifests::reader_for(&path);
        self.add(Act::Write { path });

        if let Some(reader) = reader {
            for package in manifests::added(reader, self.affordable(old), self.affordable(new)) {
                self.add(Act::Package { package, usage: Usage::Declare });
            }
        }
    }

    fn patch(&mut self, text: &str, locate: impl Fn(&str) -> String) {
        for change in patch::changes(self.affordable(text)) {
            if self.budget.ran_out() {
                break;
            }
            match locate(change.path) {
                path if change.is_deleted => self.add(Act::Delete { path }),
                path => self.write(path, &change.old, &change.new),
            }
        }
    }

    fn fetch(&mut self, url: &str) {
        match url.trim().strip_prefix("file://") {
            Some(path) => self.add(Act::Read { path: self.place.path(path) }),
            None => self.contact(url.trim(), None, false),
        }
    }

    /// The address is a URL or a host. The port counts where the address tells none.
    fn contact(&mut self, address: &str, port: Option<u16>, sends: bool) {
        let address = hosts::without_substitutions(address);
        let Some((host, own_port)) = hosts::split(&address) else { return };
        match hosts::normal_host(host) {
            Some(host) => self
                .add(Act::Contact { endpoint: Endpoint { host, port: own_port.or(port) }, sends }),
            None if is_computed(host) => {
                self.gap(Gap::ComputedTarget);

                // Data may leave in a computed name, whose domain is still plain to see.
                let known =
                    host.rsplit(['$', '`', '}', '%']).next().and_then(|end| end.split_once('.'));
                if let Some((_, domain)) = known.filter(|(_, domain)| {
                    domain.contains('.')
                        && !is_computed(domain)
                        && domain.ends_with(char::is_alphabetic)
                }) {
                    self.contact(domain, own_port.or(port), sends);
                }
            }
            None => {}
        }
    }
}

/// Whether a word still holds a variable, a substitution or a placeholder.
fn is_computed(word: &str) -> bool {
    word.contains(['$', '`', '{']) || word.len() > 2 && word.starts_with('%')
}
