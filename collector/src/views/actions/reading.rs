//! From one record to the entities that it names. Nothing here does I/O.

use std::collections::BTreeSet;

use hooktrail_actions::{Act, Analysis, Budget, Gap, Request, analyse, git};
use hooktrail_core::dialects::{self, Key, Phase, Summary};
use hooktrail_core::redact::marker::{self, Marker};
use hooktrail_core::wire::{Record, Repository};

use super::{Entity, EntityKind, remotes};
use crate::agents::Asked;
use crate::log::Kind;

/// Of all the names in one record. A short command can name a great many paths.
const MAX_BYTES: usize = 128 << 10;
/// What a name costs beyond its text.
const ROW_BYTES: usize = 32;
const SECRET_LEAD: &str = "[redacted:";

// The names of gaps, as a call's page shows them.
const WITHHELD: &str = "the capture policy withheld the input";
const CUT: &str = "the input was cut";
const TOO_MANY: &str = "it names too much";
const UNKNOWN_REMOTE: &str = "the host of a git remote is not known";
const UNLISTED_SECRETS: &str = "not all of its secrets were fingerprinted";
pub(super) const FAILED: &str = "the analysis failed";

pub(super) struct Stored<'a> {
    pub kind: Kind,
    pub phase: Phase,
    pub tool: Option<&'a str>,
    pub record: &'a Record,
    /// The record as it was sent.
    pub json: &'a str,
}

#[derive(Default)]
struct Found(BTreeSet<Entity>);

pub(super) fn entities(stored: &Stored) -> Vec<Entity> {
    let mut found = Found::default();
    found.secrets(stored);

    // A batch's calls have records of their own, and a hook's run only quotes its call.
    if stored.phase != Phase::BatchEnd && stored.kind != Kind::HookRun {
        if let Some(repository) = &stored.record.repository {
            found.repository(repository);
        }
        if let Some(tool) = stored.tool {
            found.call(&Asked::of(tool, stored.record), stored.record);
        }
    }
    found.within_limits()
}

impl Found {
    fn add(&mut self, kind: EntityKind, name: &str) {
        if !name.is_empty() {
            self.0.insert(Entity::new(kind, name));
        }
    }

    fn secret(&mut self, kind: &str, fingerprint: &str) {
        let fingerprint = fingerprint.to_ascii_lowercase();
        self.0.insert(Entity::with_detail(EntityKind::Secret, &fingerprint, kind));
    }

    fn secrets(&mut self, Stored { kind, record, json, .. }: &Stored) {
        // A listed call has the list of its whole batch.
        let has_own_list = record.gaps.is_some() && *kind != Kind::ListedCall;
        for sighting in record.secrets.seen.iter().filter(|_| *kind != Kind::ListedCall) {
            self.secret(&sighting.kind, &sighting.fingerprint);
        }
        if record.secrets.overflowed || record.secrets.unscanned {
            self.add(EntityKind::Gap, UNLISTED_SECRETS);
        }

        // Anyone can type a marker, so they count only in a record that has no list.
        if !has_own_list {
            for start in memchr::memmem::find_iter(json.as_bytes(), SECRET_LEAD) {
                if let Some((Marker::Redacted { kind, fingerprint: Some(fingerprint) }, _)) =
                    marker::read(&json[start..])
                {
                    self.secret(kind, fingerprint);
                }
            }
        }
    }

    fn repository(&mut self, repository: &Repository) {
        self.checkout(repository.remote.as_deref(), repository.branch.as_deref());
        for commit in &repository.made {
            self.add(EntityKind::Commit, &commit.id.to_ascii_lowercase());
            self.checkout(commit.remote.as_deref(), commit.branch.as_deref());
        }
    }

    fn checkout(&mut self, remote: Option<&str>, branch: Option<&str>) {
        if let Some(remote) = remote {
            let name = git::repository(&format!("ssh://{remote}"));
            self.add(EntityKind::Repository, &name.unwrap_or_else(|| remote.to_lowercase()));
        }
        self.add(EntityKind::Branch, branch.unwrap_or_default());
    }

    fn call(&mut self, asked: &Asked, record: &Record) {
        let analysis = asked.with_request(|request| match self.readable(request, asked) {
            true => analyse(request, &asked.place, &Budget::for_call()),
            false => Analysis::default(),
        });

        for action in &analysis.actions {
            self.act(&action.act);
        }
        for gap in &analysis.gaps {
            self.add(EntityKind::Gap, describe(*gap));
        }
        for host in remotes::hosts(&analysis, record.repository.as_ref()) {
            match host {
                Some(host) => self.add(EntityKind::Domain, &host),
                None => self.add(EntityKind::Gap, UNKNOWN_REMOTE),
            }
        }

        self.announced_commits(&analysis, record);
        self.named_paths(asked, record);
    }

    /// Notes what capture has left out of the part of an input that says what the call does.
    fn readable(&mut self, request: Request, asked: &Asked) -> bool {
        let whole_input;
        let texts = match request {
            Request::Script { text, .. } | Request::Patch(text) => vec![text],
            Request::Fetch { url: text } | Request::Write { path: text, .. } => vec![text],
            Request::Read(paths) | Request::Delete(paths) | Request::Search(paths) => {
                paths.to_vec()
            }
            Request::Words(words) => words.iter().map(String::as_str).collect(),
            Request::Mcp { .. } => {
                whole_input = asked.input.to_string();
                vec![whole_input.as_str()]
            }
            Request::Delegate { .. } | Request::Question | Request::Other => Vec::new(),
        };

        for span in texts.iter().flat_map(|text| marker::spans(text)) {
            match span.marker {
                Some(Marker::Withheld(_)) => self.add(EntityKind::Gap, WITHHELD),
                Some(Marker::CutBytes(_) | Marker::CutItems(_)) => self.add(EntityKind::Gap, CUT),
                Some(Marker::Redacted { .. }) | None => {}
            }
        }
        !texts.iter().any(|text| is_withheld(text))
    }

    fn act(&mut self, act: &Act) {
        match act {
            // The shell takes a marker for a command.
            Act::Run { program } if ["[cut:", "[withheld:"].contains(&program.as_str()) => {}
            Act::Run { program } => self.add(EntityKind::Program, program),
            Act::Read { path } => self.add(EntityKind::Read, path),
            Act::Write { path } => self.add(EntityKind::Written, path),
            Act::Delete { path } => self.add(EntityKind::Deleted, path),
            Act::Contact { endpoint, .. } => self.add(EntityKind::Domain, &endpoint.host),
            Act::Package { package, .. } => {
                self.0.insert(Entity::of_package(package));
            }
            Act::Mcp { server, tool } => {
                self.0.insert(Entity::with_detail(EntityKind::McpServer, server, tool));
            }
            Act::Commit | Act::Delegate { .. } | Act::Ask => {}
        }
    }

    /// Git's own words count only from a call that can have made them, and not from one that
    /// prints an old log.
    fn announced_commits(&mut self, analysis: &Analysis, record: &Record) {
        let may_commit = analysis.actions.iter().any(|action| action.act == Act::Commit)
            || analysis.commands.iter().any(|command| command.name.starts_with("./"));
        let Some(output) = may_commit.then(|| dialects::result_text(&record.body)).flatten() else {
            return;
        };

        let made = record.repository.iter().flat_map(|repository| &repository.made);
        for hash in git::commits_in(&output) {
            if !made.clone().any(|commit| commit.id.starts_with(hash)) {
                self.add(EntityKind::Commit, hash);
            }
        }
    }

    /// `file:` also finds a folder that is only listed, and a path as it was written.
    fn named_paths(&mut self, asked: &Asked, record: &Record) {
        let folder = Key::Folder.of(&record.body).as_str();
        let Some(summary) = Summary::of(asked.tool, &asked.input, folder) else { return };

        for path in summary.files.iter().filter(|path| !path.contains("[withheld: ")) {
            let path = path.replace('\\', "/");
            let touched = [EntityKind::Read, EntityKind::Written, EntityKind::Deleted];
            if !touched.into_iter().any(|kind| self.0.contains(&Entity::new(kind, &path))) {
                self.add(EntityKind::Named, &path);
            }
        }
    }

    fn within_limits(self) -> Vec<Entity> {
        let (count, mut bytes) = (self.0.len(), 0);
        let fits = |entity: &Entity| {
            bytes += ROW_BYTES + entity.name.len() + entity.detail.len();
            bytes <= MAX_BYTES
        };
        let mut kept: Vec<Entity> = self.0.into_iter().take_while(fits).collect();

        if kept.len() < count || kept.iter().any(Entity::is_shortened) {
            kept.push(Entity::new(EntityKind::Gap, TOO_MANY));
        }
        kept
    }
}

fn is_withheld(text: &str) -> bool {
    matches!(marker::read(text), Some((Marker::Withheld(_), length)) if length == text.len())
}

fn describe(gap: Gap) -> &'static str {
    match gap {
        Gap::TooLong | Gap::TooDeep | Gap::OutOfBudget => "it is too long or too complex",
        Gap::TooMany => TOO_MANY,
        Gap::Syntax | Gap::Unfinished => "its syntax is broken",
        Gap::ComputedProgram => "a program's name is computed as it runs",
        Gap::ComputedTarget => "a host or a package is computed as it runs",
        Gap::UnknownScript => "it runs a script whose text is not in the call",
        Gap::Undecodable => "an encoded command cannot be decoded",
    }
}
