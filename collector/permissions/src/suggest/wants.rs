//! What one call needs of the rules.

use hooktrail_core::dialects::ToolKind;

use super::{Obstacle, breadth};
use crate::call::Subject;
use crate::claude::{self, Access, Need, Reading, is_within};
use crate::wildcard::HOLE;
use crate::{Agent, Call, Verdict, codex};

const MAX_STEM_BYTES: usize = 80;
/// Claude Code asks about these whatever the rules say.
const ALWAYS_ASKED: &[&str] = &["ExitPlanMode", "EnterPlanMode"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Want {
    Command(Vec<String>),
    /// The exact text of a script.
    Whole(Script),
    /// As a rule starts it: with `./`, `~/` or `//`.
    Path(Access, String),
    Domain(String),
    Tool(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Script {
    pub text: String,
    pub commands: Vec<Vec<String>>,
}

/// Each want comes after its stem, which it shares with those that one rule may serve.
type Wants = (Vec<(String, Want)>, Option<Obstacle>);

pub(super) fn of(call: &Call) -> Wants {
    let only = |stem: String, want| (vec![(stem, want)], None);
    let never = |obstacle| (Vec::new(), Some(obstacle));
    let kind = ToolKind::of(&call.tool);

    let (wants, obstacle) = match (&call.subject, Access::of_tool(&call.tool)) {
        (Subject::CodexScript(script), _) => of_codex(script),
        (Subject::ClaudeScript(script), _) => of_claude(script, call),
        _ if kind == ToolKind::Shell => never(Obstacle::Unread),
        _ if call.agent == Agent::Codex || kind == ToolKind::Ask => never(Obstacle::NoRuleForTool),
        _ if ALWAYS_ASKED.contains(&call.tool.as_str()) => never(Obstacle::NoRuleForTool),
        (Subject::Path(path), Some(access)) => {
            let is_free =
                access == Access::Read && is_within(call.folder.as_deref(), path) == Verdict::Yes;
            (vec![of_path(access, path, call)], is_free.then_some(Obstacle::AskedAnyway))
        }
        (Subject::Host(host), _) => {
            only(format!("{} {host}", call.tool), Want::Domain(host.clone()))
        }
        _ if kind == ToolKind::PowerShell => never(Obstacle::Untried),
        _ if matches!(kind, ToolKind::Mcp | ToolKind::Other | ToolKind::Delegate) => {
            only(call.tool.clone(), Want::Tool(call.tool.clone()))
        }
        _ => never(Obstacle::Unread),
    };

    let is_protected = claude::edits_protected_path(call) == Verdict::Yes;
    (wants, is_protected.then_some(Obstacle::Protected).or(obstacle))
}

fn of_codex(script: &codex::Script) -> Wants {
    let commands = script.commands.iter().filter(|words| !words.is_empty());
    let obstacle = match (script.is_plain, script.is_cut) {
        (false, _) => Some(Obstacle::NotPlain),
        (true, is_cut) => is_cut.then_some(Obstacle::Unread),
    };
    (commands.map(|words| of_command(words)).collect(), obstacle)
}

fn of_claude(script: &claude::Script, call: &Call) -> Wants {
    let commands = || script.needs.iter().filter_map(Need::words);
    // What may or may not need a rule gets one, so that the rules are sure to work.
    let needed = script.needs.iter().filter(|need| need.is_free() != Verdict::Yes);
    let mut wants = Vec::from_iter(needed.filter_map(|need| match need {
        Need::Command { words, .. } => Some(of_command(words)),
        Need::Path { access, path, .. } => {
            (script.reading == Reading::Parts).then(|| of_path(*access, path, call))
        }
    }));

    let is_needless = wants.is_empty();
    if is_needless {
        wants.extend(commands().map(of_command));
    }
    let obstacle = match script.reading {
        _ if script.is_partial => Some(Obstacle::Unread),
        Reading::Parts => is_needless.then_some(Obstacle::AskedAnyway),
        Reading::Doubtful => Some(Obstacle::Untried),
        Reading::AlwaysAsks => Some(Obstacle::AlwaysAsks),
        Reading::Whole => {
            let stems = Vec::from_iter(wants.drain(..).map(|(stem, _)| stem));
            let commands = commands().map(<[String]>::to_vec).collect();
            let whole = Want::Whole(Script { text: script.text.clone(), commands });
            wants.extend(stems.into_iter().map(|stem| (stem, whole.clone())));
            wants.is_empty().then_some(Obstacle::Untried)
        }
    };
    (wants, obstacle)
}

fn of_command(words: &[String]) -> (String, Want) {
    let stem = words[..breadth::of(words).stem].join(" ").replace(HOLE, "…");
    (stem[..stem.floor_char_boundary(MAX_STEM_BYTES)].to_owned(), Want::Command(words.to_vec()))
}

/// Files of the project share a stem by its top folders, and others by their own folder. A file
/// right in the project, the home or a folder such as `/etc` stands alone.
fn of_path(access: Access, path: &str, call: &Call) -> (String, Want) {
    let below = |folder: &Option<String>| path.strip_prefix(folder.as_deref()?)?.strip_prefix('/');
    let (lead, rest) = match (below(&call.folder), below(&call.home)) {
        (Some(rest), _) => ("./", rest),
        (_, Some(rest)) => ("~/", rest),
        _ => ("//", path.trim_start_matches('/')),
    };

    let folder = match lead {
        "./" => rest.split_once('/'),
        "~/" => rest.rsplit_once('/'),
        _ => rest.rsplit_once('/').filter(|(folder, _)| folder.matches('/').count() > 1),
    };
    let stem = folder.map_or(rest.to_owned(), |(folder, _)| format!("{folder}/"));
    let shown_lead = lead.trim_start_matches("./").replace("//", "/");
    (format!("{} {shown_lead}{stem}", access.tool()), Want::Path(access, format!("{lead}{rest}")))
}
