//! The actions that follow from the roles of a command's arguments.

use super::commands::locate;
use super::{Recorder, is_computed};
use crate::hosts::{bucket_host, registry_of, scheme_of, scp_like};
use crate::packages::{self, Ecosystem, Spec, Usage};
use crate::programs::{self, Arguments, Flag, Role, Style};
use crate::shell::Command;
use crate::{Act, Gap};

const SENDING_METHODS: &[&str] = &["POST", "PUT", "PATCH"];
/// These send whatever is on their standard input.
const PIPES: &[&str] = &["nc", "ncat", "netcat", "socat", "telnet", "ssh", "http", "xh"];
/// These write their input, or their value, as it is.
const TEXT_WRITERS: &[&str] = &["tee", "add-content", "set-content", "out-file"];
const HOST_SETTINGS: &[&str] = &["host", "hostname", "proxyjump"];
const SSH_CLIENTS: &[&str] = &["ssh", "scp", "sftp", "ssh-copy-id", "rsync", "git"];
#[rustfmt::skip]
const RECORD_TYPES: &[&str] = &["a", "aaaa", "any", "caa", "cname", "in", "mx", "ns", "ptr", "soa", "srv", "txt"];

pub(super) struct Invocation<'a, 'call> {
    recorder: &'a mut Recorder<'call>,
    command: &'a Command,
    arguments: &'a Arguments<'a>,
    facts: Facts<'a>,
}

/// What some arguments say about the others.
#[derive(Default)]
struct Facts<'a> {
    folder: Option<&'a str>,
    version: Option<&'a str>,
    port: Option<u16>,
    sends: bool,
    names_output: bool,
    names_url: bool,
    names_tool_package: bool,
}

impl<'a, 'call> Invocation<'a, 'call> {
    pub fn new(
        recorder: &'a mut Recorder<'call>,
        command: &'a Command,
        arguments: &'a Arguments,
    ) -> Self {
        let is_fed = !command.piped_from.is_empty()
            || command.input.is_some()
            || command.reads().next().is_some();
        let mut facts = Facts {
            sends: arguments.has(Flag::Sends) || is_fed && command.is(PIPES),
            ..Facts::default()
        };

        for &(role, word) in &arguments.values {
            match role {
                Role::Folder => facts.folder = Some(word),
                Role::Version => facts.version = Some(word),
                Role::Port => facts.port = word.parse().ok(),
                Role::Data | Role::Upload => facts.sends = true,
                Role::Method => {
                    facts.sends |=
                        SENDING_METHODS.iter().any(|name| name.eq_ignore_ascii_case(word))
                }
                Role::Write => facts.names_output = true,
                Role::Url => facts.names_url = true,
                Role::From(_) => facts.names_tool_package = true,
                _ => {}
            }
        }
        facts.port = facts.port.or(command.is(SSH_CLIENTS).then_some(22));
        Self { recorder, command, arguments, facts }
    }

    pub fn record(mut self) {
        let (command, arguments) = (self.command, self.arguments);
        let shared_bytes =
            command.folder.len() + self.facts.folder.or(self.facts.version).map_or(0, str::len);
        for &(role, word) in &arguments.values {
            if !self.recorder.budget.spend(word.len() + shared_bytes) {
                return;
            }
            self.value(role, word);
        }

        let names_host = arguments.values.iter().any(|(role, word)| {
            *role == Role::Host || matches!(role, Role::Url | Role::Remote) && word.contains(':')
        });
        if let Some(host) = arguments.usual_host.filter(|_| !names_host) {
            self.recorder.contact(host, Some(443), self.facts.sends);
        }
        // A cmdlet takes its paths from the pipeline if its words give none.
        if let Some(role @ (Role::Read | Role::Delete | Role::Move)) = arguments.lacking
            && programs::grammar_of(command).is_some_and(|grammar| grammar.style == Style::Cmdlet)
        {
            for path in command.input.iter().flat_map(|input| input.lines()) {
                if self.recorder.budget.spend(path.len() + shared_bytes) {
                    self.value(role, path);
                }
            }
        }
        if command.is(&["rg", "ag", "ack"])
            && arguments.first(Role::Tree).is_none()
            && command.piped_from.is_empty()
        {
            self.read(".");
        }
        if arguments.has(Flag::DryRun) {
            return;
        }
        if arguments.has(Flag::Commits) {
            self.recorder.add(Act::Commit);
        }
        if arguments.has(Flag::Patches)
            && let Some(patch) = command.input.as_deref().or(arguments.first(Role::Pattern))
        {
            let place = self.recorder.place;
            self.recorder.patch(patch, |path| locate(place, command, path).unwrap_or_default());
        }
    }

    fn value(&mut self, role: Role, word: &str) {
        let is_url = scheme_of(word).is_some();
        let creates = self.arguments.has(Flag::Creates);
        match role {
            Role::Source | Role::Target if let Some(host) = bucket_host(word) => {
                // With an endpoint of its own, the bucket is somebody else's.
                if self.facts.names_url {
                    return;
                }
                self.recorder.contact(&host, Some(443), role == Role::Target);
            }
            Role::Revision => {
                word.split_once(':').into_iter().for_each(|(_, path)| self.read(path))
            }
            Role::Package(Ecosystem::Go)
                if word.ends_with(".go") && !word.contains("github.com/") =>
            {
                self.read(word)
            }
            Role::Url
            | Role::Script
            | Role::Read
            | Role::Source
            | Role::Connection
            | Role::Remote
                if is_url =>
            {
                self.contact(word);
                self.repository_as_package(role, word);
            }
            Role::Url | Role::Remote
                if word.starts_with('$') && !word.contains('/') && !self.command.is(&["gh"]) =>
            {
                self.recorder.gap(Gap::ComputedTarget);
            }
            Role::Script if word.starts_with("npm:") || word.starts_with("jsr:") => {
                self.package(Ecosystem::Npm, word, Usage::Run);
            }
            // `bun test` and `bun run build` name no file.
            Role::Script if self.command.is(&["bun", "deno"]) && !word.contains(['.', '/']) => {}
            Role::Read if self.arguments.has(Flag::InPlace) => self.value(Role::Edit, word),
            Role::Read | Role::Tree | Role::Script | Role::Upload => self.read(word),
            Role::Write => self.write(word),
            Role::Delete => self.delete(word),
            Role::Edit => {
                self.read(word);
                self.write(word);
            }
            Role::Move => {
                self.read(word);
                self.delete(word);
            }
            Role::Archive => self.archive(word, creates),
            Role::Member if creates => self.read(word),
            Role::Folder if !creates && self.arguments.first(Role::Archive).is_some() => {
                self.write(".")
            }
            Role::Destination => self.destination(word),
            Role::Code => self.recorder.code(self.command, word),
            Role::Data => self.data(word),
            Role::Host => self.host(word),
            Role::Lookup if !RECORD_TYPES.contains(&word.to_lowercase().as_str()) => {
                self.contact(word)
            }
            Role::Remote | Role::Source => match scp_like(word) {
                Some((host, _)) => self.contact(host),
                None if role == Role::Source => self.read(word),
                None => {}
            },
            Role::Target => match scp_like(word) {
                Some((host, _)) => {
                    self.recorder.contact(if is_url { word } else { host }, self.facts.port, true)
                }
                None => self.destination(word),
            },
            Role::Connection => {
                let hosts = word
                    .split_whitespace()
                    .filter_map(|setting| setting.split_once('='))
                    .filter(|(key, _)| HOST_SETTINGS.contains(&key.to_lowercase().as_str()));
                hosts.for_each(|(_, host)| self.contact(host));
            }
            Role::Socket => self.socket(word),
            Role::Image => {
                registry_of(word).into_iter().for_each(|registry| self.contact(registry))
            }
            Role::Package(ecosystem) => {
                let usage =
                    if self.arguments.has(Flag::Runs) { Usage::Run } else { Usage::Install };

                // As in `--with a,b`. In a range or among extras, a comma means something else.
                let is_list = !word.contains(['[', '<', '>', '!', '/', '$']);
                for spec in word.split(|next| next == ',' && is_list) {
                    self.package(ecosystem, spec, usage);
                }
            }
            Role::From(ecosystem) => self.package(ecosystem, word, Usage::Run),
            Role::Tool(ecosystem) if !self.facts.names_tool_package => {
                self.package(ecosystem, word, Usage::Run)
            }
            Role::Starter => self.package(Ecosystem::Npm, &starter_package(word), Usage::Run),
            _ => {}
        }
    }

    fn path(&self, word: &str) -> Option<String> {
        let path = locate(self.recorder.place, self.command, word)?;
        match self.facts.folder {
            Some(folder) if !word.starts_with(['/', '~', '$']) => {
                locate(self.recorder.place, self.command, &format!("{folder}/{word}"))
            }
            _ => Some(path),
        }
    }

    fn read(&mut self, word: &str) {
        if let Some(path) = self.path(word) {
            self.recorder.add(Act::Read { path });
        }
    }

    fn write(&mut self, word: &str) {
        if let Some(path) = self.path(word).filter(|_| !self.arguments.has(Flag::DryRun)) {
            let text = self.command.input.as_deref().filter(|_| self.command.is(TEXT_WRITERS));
            let text = text.or_else(|| {
                self.command.is(TEXT_WRITERS).then(|| self.arguments.first(Role::Pattern))?
            });
            self.recorder.write(path, "", text.unwrap_or_default());
        }
    }

    fn delete(&mut self, word: &str) {
        if let Some(path) = self.path(word).filter(|_| !self.arguments.has(Flag::DryRun)) {
            self.recorder.add(Act::Delete { path });
        }
    }

    /// The folder of `tar -C` does not hold for the archive.
    fn archive(&mut self, word: &str, creates: bool) {
        let folder = self.facts.folder.take();
        if creates {
            self.write(word)
        } else {
            self.read(word)
        }
        self.facts.folder = folder;
    }

    /// Where it is plainly a folder, each source is written below it.
    fn destination(&mut self, word: &str) {
        let values = self.arguments.values.iter();
        let sources: Vec<_> = values
            .filter(|(role, _)| matches!(role, Role::Read | Role::Move | Role::Source))
            .collect();
        let is_folder = word.ends_with(['/', '\\'])
            || [".", "..", "~"].contains(&word)
            || self.command.has(&["-t"]);

        if sources.is_empty() || !is_folder {
            return self.write(word);
        }
        for (_, source) in sources {
            if self.recorder.budget.spend(word.len() + source.len() + self.command.folder.len()) {
                self.write(&format!(
                    "{word}/{}",
                    source.rsplit(['/', '\\', ':']).next().unwrap_or(source)
                ));
            }
        }
    }

    /// As in `@file`, `field=@file;type=…` and `field=<file`.
    fn data(&mut self, word: &str) {
        let value =
            word.trim_start_matches(|next: char| next.is_alphanumeric() || "_-[]".contains(next));
        let file = ["@", "=@", "=<"].iter().find_map(|mark| value.strip_prefix(mark));
        if let Some(file) = file.filter(|_| !self.command.has(&["--data-raw"])) {
            self.read(file.split(';').next().unwrap_or(file));
        }
    }

    fn host(&mut self, word: &str) {
        if let Some(path) = word.strip_prefix("file://") {
            return self.read(path);
        }
        // A lone number is a port or a count, though it would pass for an address.
        if !self.arguments.has(Flag::Listens) && word.parse::<u16>().is_err() {
            self.contact(word);
        }

        if self.arguments.has(Flag::Saves) && !self.facts.names_output {
            let address = scheme_of(word).map_or(word, |(_, rest)| rest);
            let file =
                address.split(['?', '#']).next().and_then(|address| address.rsplit_once('/'));
            self.write(file.map_or("", |(_, file)| file));
        }
    }

    fn socket(&mut self, word: &str) {
        let Some((kind, address)) = word.split_once(':') else { return };
        let kind = kind.to_lowercase();
        if ["tcp", "udp", "openssl", "ssl"].iter().any(|start| kind.starts_with(start))
            && !kind.contains("-l")
        {
            self.recorder.contact(address.split(',').next().unwrap_or(address), None, true);
        }
    }

    fn contact(&mut self, address: &str) {
        self.recorder.contact(address, self.facts.port, self.facts.sends);
    }

    /// `cargo install --git URL` needs no name.
    fn repository_as_package(&mut self, role: Role, url: &str) {
        let is_unnamed = self.arguments.first(Role::Package(Ecosystem::Cargo)).is_none();
        if role == Role::Remote && self.command.is(&["cargo"]) && is_unnamed {
            self.package(Ecosystem::Cargo, url, Usage::Install);
        }
    }

    fn package(&mut self, ecosystem: Ecosystem, word: &str, usage: Usage) {
        let Spec { package, address } = Spec::read(ecosystem, word);
        if let Some(address) = address {
            self.contact(&address);
        }
        match package {
            Some(_) if self.arguments.has(Flag::DryRun) => {}
            Some(mut package) => {
                package.version =
                    package.version.or_else(|| packages::normal_version(self.facts.version?));
                self.recorder.add(Act::Package { package, usage });
            }
            None if is_computed(word) => self.recorder.gap(Gap::ComputedTarget),
            None => {}
        }
    }
}

/// The package that `npm create NAME` runs.
fn starter_package(name: &str) -> String {
    match (name.starts_with('@'), name.split_once('/')) {
        (true, Some((scope, name))) => format!("{scope}/create-{name}"),
        (true, None) => match name[1..].split_once('@') {
            Some((scope, version)) => format!("@{scope}/create@{version}"),
            None => format!("{name}/create"),
        },
        (false, _) => format!("create-{name}"),
    }
}
