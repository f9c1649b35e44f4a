//! The event of one simple command.

use hooktrail_actions::shell::Command;
use hooktrail_actions::{Act, Action, Shell, System};

use super::call::{Call, is_local};
use super::{Category, Event, Origin, flow, paths, sweeps};

/// Of the commands that feed one, and of those that it feeds, the nearest are listed.
const MAX_NEIGHBOURS: usize = 16;
/// Of a command's words, in the events of other commands and of its own files and hosts.
const QUOTED_BYTES: usize = 2048;
#[rustfmt::skip]
const DRY_RUNS: &[&str] = &[
    "--dry-run", "--dryrun", "--dry-run=client", "--dry-run=server", "--dry-run=true", "--help", "-whatif", "/?",
];
#[rustfmt::skip]
const CMDLET_VERBS: &[&str] = &[
    "add", "clear", "compress", "convertfrom", "convertto", "copy", "disable", "enable", "enter", "expand",
    "export", "format", "get", "import", "install", "invoke", "move", "new", "out", "register", "remove",
    "rename", "resolve", "select", "send", "set", "start", "stop", "test", "uninstall", "unregister", "write",
];
#[rustfmt::skip]
const CMD_BUILTINS: &[&str] = &[
    "assoc", "copy", "del", "dir", "echo", "erase", "ftype", "md", "mkdir", "mklink", "move", "rd", "ren",
    "rmdir", "set", "start", "type",
];

/// A command, with what is known of it in its script.
pub(super) struct Step<'a> {
    pub place: usize,
    pub command: &'a Command,
    pub actions: &'a [Action],
    /// An alias gives its cmdlet's name.
    pub program: &'a str,
    pub image: String,
    pub words: String,
    pub reads_credential: bool,
    pub is_fed_by_credential: bool,
    pub runs_download: bool,
    pub runs_decoded: bool,
    line: String,
    feeders: Vec<usize>,
    wrappers: Vec<usize>,
    feeds: Vec<usize>,
}

impl Step<'_> {
    pub fn is_empty(&self) -> bool {
        let Command { name, assignments, redirects, .. } = self.command;
        name.is_empty() && assignments.is_empty() && redirects.is_empty()
    }

    pub fn origin(&self) -> Origin {
        Origin::Command { place: self.place, behind: [&self.feeders[..], &self.wrappers].concat() }
    }

    pub fn first_words(&self) -> &str {
        start_of(&self.words)
    }

    /// Its arguments and its input as they are, each on a line.
    pub fn text(&self) -> String {
        let arguments = self.command.arguments.iter().map(String::as_str);
        arguments.chain(self.command.input.as_deref()).collect::<Vec<_>>().join("\n")
    }

    /// What it may put into a file. The redirection of a group has only the group to tell.
    pub fn written(&self, steps: &[Step]) -> String {
        let is_group = self.command.name.is_empty() && self.command.input.is_none();
        let last = self.place.checked_sub(1).filter(|_| is_group);
        last.map_or(self, |last| &steps[last]).text()
    }

    pub fn urls(&self, host: &str) -> impl Iterator<Item = &str> {
        let arguments = self.command.arguments.iter().map(String::as_str);
        arguments.filter(move |word| word.contains(host)).take(MAX_NEIGHBOURS)
    }

    pub fn acts(&self) -> impl Iterator<Item = &Act> {
        self.actions.iter().map(|action| &action.act)
    }

    fn sends_data(&self) -> bool {
        let is_in_address = self.command.arguments.iter().any(|word| {
            word.split_once("://")
                .is_some_and(|(_, rest)| rest.contains("$(") || rest.contains('`'))
        });
        let mut contacts = self.acts().filter_map(|act| match act {
            Act::Contact { endpoint, sends } => Some((is_local(endpoint), *sends)),
            _ => None,
        });
        contacts.any(|(is_local, sends)| !is_local && (sends || is_in_address))
            || flow::sends_to_unknown_host(self)
    }
}

impl Call<'_> {
    pub(super) fn steps(&self) -> Vec<Step<'_>> {
        let mut steps: Vec<Step> = Vec::new();
        let mut actions = self.analysis.actions.as_slice();
        for (place, command) in self.analysis.commands.iter().enumerate() {
            let count = actions.iter().take_while(|action| action.command == Some(place)).count();
            let (own, later) = actions.split_at(count);
            actions = later;

            let step = self.step(place, command, own);
            for &feeder in &step.feeders {
                if steps[feeder].feeds.len() < MAX_NEIGHBOURS {
                    steps[feeder].feeds.push(place);
                }
            }
            steps.push(step);
        }
        flow::trace(&mut steps);
        steps
    }

    fn step<'s>(&self, place: usize, command: &'s Command, actions: &'s [Action]) -> Step<'s> {
        let program = match actions.first().map(|action| &action.act) {
            Some(Act::Run { program }) => program,
            _ => &command.program,
        };
        let feeders =
            command.substituted_from.clone().rev().chain(command.piped_from.clone().rev());
        let parents =
            std::iter::successors(command.parent, |parent| self.analysis.commands[*parent].parent);

        Step {
            place,
            command,
            actions,
            program,
            image: self.image(command, program),
            words: words(program, &command.arguments),
            reads_credential: paths::reads_credential(command, actions),
            is_fed_by_credential: false,
            runs_download: false,
            runs_decoded: false,
            line: command.line(),
            feeders: feeders.take(MAX_NEIGHBOURS).filter(|feeder| *feeder < place).collect(),
            wrappers: parents.collect(),
            feeds: Vec::new(),
        }
    }

    /// Rules for Windows expect `\curl.exe`, and know a cmdlet only as words given to its shell.
    fn image(&self, command: &Command, program: &str) -> String {
        if command.name.is_empty() {
            return String::new();
        }
        if self.place.system != Some(System::Windows) {
            return self.place.path(&command.image());
        }

        let verb = program.split_once('-').map_or("", |(verb, _)| verb);
        let is_built_in = match command.shell {
            Shell::PowerShell => CMDLET_VERBS.contains(&verb) || program.starts_with(['.', '[']),
            Shell::Cmd => CMD_BUILTINS.contains(&program),
            Shell::Bash => false,
        };
        if is_built_in {
            return self.shell_image(command.shell).to_owned();
        }
        let image = paths::native(&command.image(), self.place);
        let has_extension = image.rsplit('\\').next().is_some_and(|name| name.contains('.'));
        if has_extension { image } else { image + ".exe" }
    }

    fn shell_image(&self, shell: Shell) -> &'static str {
        match (self.place.system == Some(System::Windows), shell) {
            (true, Shell::Bash) => r"\bash.exe",
            (true, Shell::PowerShell) => {
                r"C:\Windows\System32\WindowsPowerShell\v1.0\powershell.exe"
            }
            (_, Shell::Cmd) => r"C:\Windows\System32\cmd.exe",
            (false, Shell::PowerShell) => "/pwsh",
            (false, Shell::Bash) => "/bin/bash",
        }
    }

    pub(super) fn process<'e>(&'e self, step: &'e Step, steps: &'e [Step]) -> Event<'e> {
        let command = step.command;
        let parent = command.parent.map(|parent| &steps[parent]);
        let mut event = Event::new(Category::Process, step.origin(), self.context);

        event.text("Image", &step.image);
        event.text("CommandLine", &step.line);
        let shell = self.shell_image(command.shell);
        event.text("ParentImage", parent.map_or(shell, |parent| &parent.image));
        event.text("ParentCommandLine", parent.map_or("", |parent| start_of(&parent.line)));
        let folder = self.place.path(&command.folder);
        event.text("CurrentDirectory", paths::native(&folder, self.place));

        event.text("Program", step.program);
        event.text("Words", &step.words);
        event.text("Text", step.text());
        event.list("Environment", environment(step));
        event.list("Wrappers", step.wrappers.iter().map(|place| steps[*place].program));
        event.list("FedBy", step.feeders.iter().map(|place| steps[*place].first_words()));
        event.list("Feeds", step.feeds.iter().map(|place| steps[*place].first_words()));

        for act in step.acts() {
            match act {
                Act::Read { path } => event.text("Reads", paths::portable(path)),
                Act::Write { path } => event.text("Writes", paths::portable(path)),
                Act::Delete { path } => event.text("Deletes", paths::portable(path)),
                Act::Contact { endpoint, .. } if !is_local(endpoint) => {
                    event.text("Hosts", &endpoint.host);
                }
                Act::Package { package, .. } => event.text("Packages", &package.name),
                _ => {}
            }
        }

        event.text("Sweeps", sweeps::of(self, step, steps).map_or("", sweeps::Loss::name));
        event.flag("SendsData", step.sends_data());
        event.flag("ReadsCredential", step.reads_credential);
        event.flag("FedByCredential", step.is_fed_by_credential);
        event.flag("RunsDownload", step.runs_download);
        event.flag("RunsDecoded", step.runs_decoded);
        event.flag("DryRun", step.words.split(' ').any(|word| DRY_RUNS.contains(&word)));
        event.flag("Elsewhere", command.is_elsewhere);
        event
    }
}

/// In lower case, with a blank after each word and none inside one. So a rule can ask for whole
/// words, and quoted text never passes for them.
fn words(program: &str, arguments: &[String]) -> String {
    let mut words = String::new();
    for word in [program].into_iter().chain(arguments.iter().map(String::as_str)) {
        words.extend(word.chars().map(|letter| if letter.is_whitespace() { '_' } else { letter }));
        words.push(' ');
    }
    words.to_lowercase()
}

fn environment(step: &Step) -> Vec<String> {
    let command = step.command;
    let assigned =
        command.assignments.iter().map(|entry| format!("{}={}", entry.name, entry.value));
    let sets = command.is(&["export", "env", "declare", "typeset", "set", "setenv", "sudo"]);
    let operands = command.operands().filter(|word| sets && word.contains('='));
    assigned.chain(operands.map(str::to_owned)).collect()
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(QUOTED_BYTES)]
}
