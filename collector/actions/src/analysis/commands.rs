//! The actions of a script's commands.

use super::roles::Invocation;
use super::{Recorder, is_computed};
use crate::paths::UNKNOWN_FOLDER;
use crate::place::relative_to;
use crate::programs::{self, Arguments, Flag, Role, Style};
use crate::shell::{Command, Redirect, RedirectKind, SHELLS, Script};
use crate::{Act, Gap, Place, Shell};

/// Names that a program takes as a file, though none is touched.
#[rustfmt::skip]
const NO_FILES: &[&str] = &[
    "", "-", "{}", "/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty", "$null", "nul",
    "NUL", "@{}",
];
/// PowerShell's drives that hold no files.
const PROVIDERS: &[&str] = &["env", "variable", "alias", "function", "hklm", "hkcu", "cert"];
/// Variables that send a program to another host.
#[rustfmt::skip]
const HOST_VARIABLES: &[&str] = &[
    "http_proxy", "https_proxy", "all_proxy", "npm_config_registry", "pip_index_url", "pip_extra_index_url",
    "uv_index_url", "uv_default_index", "goproxy", "docker_host", "pghost",
];
const SOCKETS: &[&str] = &["/dev/tcp/", "/dev/udp/"];

impl Recorder<'_> {
    pub(super) fn script(&mut self, Script { commands, gaps }: Script) {
        self.analysis.gaps = gaps;
        for (place, command) in commands.iter().enumerate() {
            if self.budget.ran_out() {
                break;
            }
            self.command = Some(place);
            let earlier_actions = self.analysis.actions.len();
            self.program(command, command.parent.and_then(|parent| commands.get(parent)));
            self.host_variables(command, earlier_actions);
            command.redirects.iter().for_each(|redirect| self.redirect(command, redirect));
        }
        self.analysis.commands = commands;
    }

    fn program(&mut self, command: &Command, parent: Option<&Command>) {
        if command.name.is_empty() {
            return;
        }
        if is_computed(&command.program) {
            let is_script = parent.is_some_and(|parent| parent.is(SHELLS) || parent.is(&["eval"]));
            return self.gap(if is_script { Gap::UnknownScript } else { Gap::ComputedProgram });
        }

        let grammar = programs::grammar_of(command);
        let cmdlet =
            grammar.filter(|grammar| grammar.style == Style::Cmdlet && grammar.name.contains('-'));
        self.add(Act::Run {
            program: cmdlet.map_or(command.program.as_str(), |cmdlet| cmdlet.name).to_owned(),
        });

        if command.is(&["find"]) {
            self.find(command, command.has(&["-delete"]));
        }
        if command.name.ends_with(".py")
            && parent.is_some_and(|parent| parent.is(&["uv"]))
            && let Some(path) = locate(self.place, command, &command.name)
        {
            self.add(Act::Read { path });
        }
        let Some(grammar) = grammar else { return };
        let arguments = Arguments::read(grammar, &command.arguments);
        if arguments.has(Flag::Inert) {
            return;
        }

        // The hosts or the packages come from another program's output.
        if matches!(arguments.lacking, Some(Role::Host | Role::Package(_)))
            && parent.is_some_and(|parent| parent.is(&["xargs"]))
        {
            self.gap(Gap::ComputedTarget);
        }

        let is_given_code = [Role::Script, Role::Code, Role::Command, Role::Rest]
            .into_iter()
            .any(|role| arguments.all(role).any(|word| word != "-" && !word.starts_with("<(")));
        let is_shell = command.is(SHELLS) || command.is(&["pwsh", "powershell", "source", "."]);
        let is_fed = !command.piped_from.is_empty() || !command.substituted_from.is_empty();
        if !is_given_code && (is_shell || arguments.has(Flag::Interprets)) {
            match &command.input {
                Some(code) if !is_shell => self.code(command, code),
                None if is_fed => self.gap(Gap::UnknownScript),
                _ => {}
            }
        }

        Invocation::new(self, command, &arguments).record();
    }

    /// An exported proxy or registry counts for each later command that uses the network.
    fn host_variables(&mut self, command: &Command, earlier_actions: usize) {
        let names_host = |(name, value): &(&str, &str)| {
            value.contains('.')
                && HOST_VARIABLES.iter().any(|known| known.eq_ignore_ascii_case(name))
        };
        if command.is(&["export"]) {
            let exported = command.arguments.iter().filter_map(|word| word.split_once('='));
            self.exported_hosts
                .extend(exported.filter(names_host).map(|(_, host)| host.to_owned()));
        }

        let mut own = self.analysis.actions[earlier_actions..].iter();
        if own.any(|action| matches!(action.act, Act::Contact { .. } | Act::Package { .. })) {
            for host in self.exported_hosts.clone() {
                if self.budget.spend(host.len()) {
                    self.contact(&host, None, false);
                }
            }
        }

        let assigned =
            command.assignments.iter().map(|entry| (entry.name.as_str(), entry.value.as_str()));
        for (_, host) in assigned.filter(names_host).filter(|_| !command.name.is_empty()) {
            self.contact(host, None, false);
        }
    }

    /// `find` lists names and reads no file, but it may delete what it finds.
    fn find(&mut self, command: &Command, deletes: bool) {
        let name = command.values(&["-name", "-iname"]).next().unwrap_or("*");
        let folders =
            command.arguments.iter().take_while(|word| !word.starts_with(['-', '(', '!']));
        for folder in folders.filter(|_| deletes) {
            if self.budget.spend(name.len())
                && let Some(path) = locate(self.place, command, &format!("{folder}/{name}"))
            {
                self.add(Act::Delete { path });
            }
        }
    }

    fn redirect(&mut self, command: &Command, Redirect { kind, target, .. }: &Redirect) {
        if let Some(socket) = SOCKETS.iter().find_map(|start| target.strip_prefix(start)) {
            let (host, port) = socket.split_once('/').unwrap_or((socket, ""));
            return self.contact(host, port.parse().ok(), *kind != RedirectKind::Read);
        }
        let Some(path) = locate(self.place, command, target) else { return };

        if matches!(kind, RedirectKind::Read | RedirectKind::ReadWrite) {
            self.add(Act::Read { path: path.clone() });
        }
        if matches!(kind, RedirectKind::Write | RedirectKind::Append | RedirectKind::ReadWrite) {
            let text = crate::manifests::reader_for(&path).and_then(|_| command.printed());
            let text = text.or_else(|| command.input.clone().filter(|_| command.name.is_empty()));
            self.write(path, "", text.as_deref().unwrap_or_default());
        }
    }
}

/// The file that a command's word names, if it names one.
pub(super) fn locate(place: &Place, command: &Command, word: &str) -> Option<String> {
    if NO_FILES.contains(&word)
        || ["<(", ">(", "/dev/fd/"].iter().any(|start| word.starts_with(start))
    {
        return None;
    }

    let drive = word.split_once(':').filter(|_| command.shell == Shell::PowerShell);
    if drive.is_some_and(|(drive, _)| PROVIDERS.iter().any(|name| name.eq_ignore_ascii_case(drive)))
    {
        return None;
    }

    // This machine's folders say nothing of another's.
    let path = command.path(word);
    Some(match command.is_elsewhere {
        true if word.starts_with('/') => path,
        true => relative_to(UNKNOWN_FOLDER, relative_to(&place.folder, path)),
        false => place.finish(path),
    })
}
