//! The paths in `Read` and `Edit` rules, which are written as in a `.gitignore` file.

use hooktrail_core::dialects::ToolKind;

use crate::{Call, Effect, Verdict};

/// A project is taken to lie at least this deep, as `/home/ana/shop` does.
const PROJECT_DEPTH: usize = 3;

#[rustfmt::skip]
const PROTECTED: &[&str] = &[
    ".git", ".gitconfig", ".gitmodules", ".claude", ".claude.json", ".mcp.json", ".vscode", ".idea",
    ".husky", ".cargo", ".devcontainer", ".npmrc", ".bashrc", ".zshrc", "bunfig.toml", "lefthook.yml",
];
/// The starts of hidden names that are not protected. Of any other hidden name, it is not known.
const UNPROTECTED: &[&str] = &[".github", ".gitignore", ".env.", ".eslintrc", ".codex"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Access {
    Read,
    Edit,
}

#[derive(Clone, Debug)]
pub(crate) struct PathPattern {
    anchor: Anchor,
    /// In lower case.
    names: Vec<Vec<char>>,
    depth: Depth,
    /// It ends in a slash, so a file of that name is not meant.
    is_for_folders: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Anchor {
    Root,
    Home,
    /// A leading `/` is read as in a project's settings, and so comes to this too.
    Project,
}

/// How far below its anchor the pattern may begin.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Depth {
    Top,
    Any,
    AnyIfDenied,
}

impl Access {
    pub fn tool(self) -> &'static str {
        match self {
            Self::Read => "Read",
            Self::Edit => "Edit",
        }
    }

    pub fn of_tool(tool: &str) -> Option<Self> {
        match ToolKind::of(tool) {
            ToolKind::Read | ToolKind::List | ToolKind::Search => Some(Self::Read),
            ToolKind::Create | ToolKind::Edit => Some(Self::Edit),
            _ => None,
        }
    }

    /// Whether a rule of this kind has a say in a file tool's call.
    pub fn reaches(self, tool: &str, effect: Effect) -> Verdict {
        let Some(wanted) = Self::of_tool(tool) else { return Verdict::No };

        // What may not be read may not be edited, and what may be edited may be read.
        let wider = if effect == Effect::Deny { Self::Read } else { Self::Edit };
        let searches = matches!(ToolKind::of(tool), ToolKind::List | ToolKind::Search);
        Verdict::from(self == wanted || self == wider)
            .doubted_if(searches && effect == Effect::Deny)
    }
}

impl PathPattern {
    pub fn parse(written: &str) -> Result<Self, String> {
        if written.starts_with('!') {
            return Err("a path that starts with ! only takes back another rule".into());
        }
        let leads = [("//", Anchor::Root), ("~/", Anchor::Home), ("/", Anchor::Project)];
        let anchored = leads
            .into_iter()
            .find_map(|(lead, anchor)| Some((anchor, written.strip_prefix(lead)?)));
        let (anchor, rest) =
            anchored.unwrap_or((Anchor::Project, written.trim_start_matches("./")));

        // Whatever is below a match matches too, so the last `/**` adds nothing.
        let stem = rest.strip_suffix("/**").unwrap_or(rest).to_lowercase();
        let names: Vec<Vec<char>> = names(&stem).map(|name| name.chars().collect()).collect();
        let depth = match (anchored, names.len(), rest.ends_with("/**")) {
            (None, 1, false) => Depth::Any,
            (None, 1, true) => Depth::AnyIfDenied,
            _ => Depth::Top,
        };
        Ok(Self { anchor, names, depth, is_for_folders: rest.ends_with('/') })
    }

    pub fn judge(&self, path: &str, effect: Effect, call: &Call) -> Verdict {
        let folded = path.to_lowercase();
        let all: Vec<Vec<char>> = names(&folded).map(|name| name.chars().collect()).collect();
        let is_loose =
            self.depth == Depth::Any || (self.depth, effect) == (Depth::AnyIfDenied, Effect::Deny);
        let matches_from = |start: usize| self.matches(&all[start.min(all.len())..], is_loose);

        let anchor = match self.anchor {
            Anchor::Root => Some("/"),
            Anchor::Home => call.home.as_deref(),
            Anchor::Project => call.folder.as_deref(),
        };
        let Some(anchor) = anchor.filter(|_| path.starts_with('/')) else {
            return Verdict::perhaps(!path.starts_with('/') || self.matches(&all, true));
        };

        let shared = shared_names(anchor, path);
        if shared == names(anchor).count() && matches_from(shared) {
            return Verdict::Yes;
        }
        // The agent may have moved down from the folder that it started in.
        let starts_above = (PROJECT_DEPTH..=shared).any(matches_from);
        Verdict::perhaps(self.anchor == Anchor::Project && starts_above)
    }

    /// Whether it matches the path, or a folder on the way to it.
    fn matches(&self, path: &[Vec<char>], is_loose: bool) -> bool {
        let reached = reach(
            &self.names,
            path,
            is_loose,
            |name| name[..] == ['*', '*'],
            |name, actual| name_matches(name, actual),
        );
        reached[..reached.len() - usize::from(self.is_for_folders)].contains(&true)
    }
}

/// For each length, whether the steps can use up that many items. A `star` takes any number.
fn reach<Step, Item>(
    steps: &[Step],
    items: &[Item],
    starts_anywhere: bool,
    is_star: impl Fn(&Step) -> bool,
    takes: impl Fn(&Step, &Item) -> bool,
) -> Vec<bool> {
    let mut reached = vec![starts_anywhere; items.len() + 1];
    reached[0] = true;

    for step in steps {
        let Some(first) = reached.iter().position(|is_reached| *is_reached) else { break };
        if is_star(step) {
            reached[first..].fill(true);
            continue;
        }
        for length in (first..items.len()).rev() {
            reached[length + 1] = reached[length] && takes(step, &items[length]);
        }
        reached[first] = false;
    }
    reached
}

enum Letter<'a> {
    Star,
    Any,
    Itself(char),
    Among(&'a [char]),
}

fn name_matches(mut pattern: &[char], name: &[char]) -> bool {
    let mut letters = Vec::new();
    while let [first, rest @ ..] = pattern {
        let end = || rest.iter().skip(1).position(|letter| *letter == ']');
        let (letter, used) = match (first, rest) {
            ('*', _) => (Letter::Star, 0),
            ('?', _) => (Letter::Any, 0),
            ('\\', [escaped, ..]) => (Letter::Itself(*escaped), 1),
            ('[', _) => end()
                .map_or((Letter::Itself('['), 0), |end| (Letter::Among(&rest[..=end]), end + 2)),
            _ => (Letter::Itself(*first), 0),
        };
        letters.push(letter);
        pattern = &rest[used..];
    }

    let takes = |letter: &Letter, actual: &char| match letter {
        Letter::Star | Letter::Any => true,
        Letter::Itself(wanted) => wanted == actual,
        Letter::Among(['!' | '^', class @ ..]) => !is_among(class, *actual),
        Letter::Among(class) => is_among(class, *actual),
    };
    reach(&letters, name, false, |letter| matches!(letter, Letter::Star), takes)[name.len()]
}

fn is_among(class: &[char], letter: char) -> bool {
    let in_range = |range: &[char]| range[1] == '-' && (range[0]..=range[2]).contains(&letter);
    class.contains(&letter) || class.windows(3).any(in_range)
}

fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !name.is_empty())
}

fn shared_names(one: &str, other: &str) -> usize {
    names(one).zip(names(other)).take_while(|(one, other)| one.eq_ignore_ascii_case(other)).count()
}

/// Whether the path is in the project. An event tells only the folder that the agent is in now.
pub(crate) fn is_within(folder: Option<&str>, path: &str) -> Verdict {
    let Some(folder) = folder.filter(|_| path.starts_with('/')) else { return Verdict::CannotTell };
    let shared = shared_names(folder, path);
    Verdict::from(shared == names(folder).count()).max(Verdict::perhaps(shared >= PROJECT_DEPTH))
}

/// The project's own place does not count: it may well be a worktree under `.claude`.
pub(crate) fn is_protected(folder: Option<&str>, path: &str) -> Verdict {
    let (shared, folded) = (shared_names(folder.unwrap_or_default(), path), path.to_lowercase());
    let own =
        names(&folded).enumerate().filter(|(place, name)| *place >= shared || *name == ".git");

    Verdict::any(own.map(|(_, name)| {
        let is_known = name == ".env" || UNPROTECTED.iter().any(|start| name.starts_with(start));
        let is_hidden = name.starts_with('.') && !is_known;
        Verdict::from(PROTECTED.contains(&name)).max(Verdict::perhaps(is_hidden))
    }))
}
