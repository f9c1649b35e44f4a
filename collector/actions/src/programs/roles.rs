//! The words that the tables use for what an argument is.

use crate::packages::Ecosystem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// A value that names nothing.
    Text,
    /// Text too, with a name of its own so that an option can stand in for the operand.
    Pattern,
    /// An option with two values, which name nothing.
    Pair,
    /// Git's `revision:path`.
    Revision,
    Read,
    Write,
    Delete,
    /// Read and written.
    Edit,
    /// Read and deleted.
    Move,
    /// Searched, which is the working folder if none is given.
    Tree,
    /// Written under [`Flag::Creates`], else read.
    Archive,
    /// Read under [`Flag::Creates`].
    Member,
    /// Where a copy goes: a file, or a folder for the sources.
    Destination,
    /// The folder that the other paths start from.
    Folder,
    /// A file of code, or its URL.
    Script,
    Code,
    /// Counts only with a scheme.
    Url,
    /// A URL, or a host with or without user, port and path.
    Host,
    /// A name that is looked up, or `@server`.
    Lookup,
    Port,
    /// A git remote, which may also be a name or a folder.
    Remote,
    /// `host:path`, a URL or a local path, to copy from.
    Source,
    /// The same, to copy to.
    Target,
    /// A URL, or settings such as `host=…`.
    Connection,
    /// As in `TCP:host:port`.
    Socket,
    Image,
    /// Text that is sent, or `@file`.
    Data,
    /// A file that is sent.
    Upload,
    Method,
    Package(Ecosystem),
    /// A package whose program is run with the remaining words.
    Tool(Ecosystem),
    /// The package that holds the tool.
    From(Ecosystem),
    /// `vite` in `npm create vite`.
    Starter,
    Version,
    /// The first word of another command.
    Command,
    /// A script for a shell.
    Shell,
    /// This word and all after it make a script for a shell.
    ShellWords,
    /// This word and all after it belong to something else.
    Rest,
    Flag(Flag),
}

/// What an option without a value says, or what always holds for a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flag {
    Switch,
    /// The program does none of its usual work.
    Inert,
    /// It changes nothing.
    DryRun,
    InPlace,
    /// Its value, if it has one, is in the same word.
    Attached,
    Creates,
    Sends,
    Listens,
    /// A download is saved under its own name.
    Saves,
    Commits,
    /// Its packages are run, and not installed to stay.
    Runs,
    /// The command that it starts runs in a container or on another machine.
    Elsewhere,
    /// Its own words go up to `--`, if there is one.
    UntilDashes,
    /// With no script, it runs its standard input.
    Interprets,
    /// It applies the patch on its standard input.
    Patches,
}

impl Role {
    pub fn named(name: &str) -> Option<Self> {
        if let Some((kind, ecosystem)) = name.split_once('-')
            && let Some(ecosystem) = Ecosystem::named(ecosystem)
        {
            return match kind {
                "tool" => Some(Self::Tool(ecosystem)),
                "from" => Some(Self::From(ecosystem)),
                _ => None,
            };
        }
        Some(match name {
            "text" => Self::Text,
            "pattern" => Self::Pattern,
            "pair" => Self::Pair,
            "revision" => Self::Revision,
            "read" => Self::Read,
            "write" => Self::Write,
            "delete" => Self::Delete,
            "edit" => Self::Edit,
            "move" => Self::Move,
            "tree" => Self::Tree,
            "archive" => Self::Archive,
            "member" => Self::Member,
            "destination" => Self::Destination,
            "folder" => Self::Folder,
            "script" => Self::Script,
            "code" => Self::Code,
            "url" => Self::Url,
            "host" => Self::Host,
            "lookup" => Self::Lookup,
            "port" => Self::Port,
            "remote" => Self::Remote,
            "source" => Self::Source,
            "target" => Self::Target,
            "connection" => Self::Connection,
            "socket" => Self::Socket,
            "image" => Self::Image,
            "data" => Self::Data,
            "upload" => Self::Upload,
            "method" => Self::Method,
            "starter" => Self::Starter,
            "version" => Self::Version,
            "command" => Self::Command,
            "shell" => Self::Shell,
            "shell-words" => Self::ShellWords,
            "rest" => Self::Rest,
            _ => Flag::named(name).map(Self::Flag).or(Ecosystem::named(name).map(Self::Package))?,
        })
    }

    /// Whether the program's own arguments end here.
    pub fn takes_rest(self) -> bool {
        matches!(self, Self::Command | Self::Tool(_) | Self::ShellWords | Self::Rest)
    }
}

impl Flag {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "switch" => Self::Switch,
            "inert" => Self::Inert,
            "dry-run" => Self::DryRun,
            "in-place" => Self::InPlace,
            "attached" => Self::Attached,
            "creates" => Self::Creates,
            "sends" => Self::Sends,
            "listens" => Self::Listens,
            "saves" => Self::Saves,
            "commits" => Self::Commits,
            "runs" => Self::Runs,
            "elsewhere" => Self::Elsewhere,
            "until-dashes" => Self::UntilDashes,
            "interprets" => Self::Interprets,
            "patches" => Self::Patches,
            _ => return None,
        })
    }
}
