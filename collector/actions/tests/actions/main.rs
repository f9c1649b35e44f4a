//! The scripts in these tests are only ever parsed.

mod cases;
mod limits;
mod names;
mod properties;
mod reading;
mod requests;
mod windows;

use hooktrail_actions::shell::Script;
use hooktrail_actions::{Act, Analysis, Budget, Place, Request, analyse};

const FOLDER: &str = "/home/Ana/shop";

fn read(text: &str) -> Script {
    Script::read(text, FOLDER, &Budget::for_call())
}

/// Each command that has a name, as its words joined by commas.
fn lines(script: &Script) -> Vec<String> {
    let named = script.commands.iter().filter(|command| !command.name.is_empty());
    named
        .map(|command| [vec![command.name.clone()], command.arguments.clone()].concat().join(","))
        .collect()
}

fn analysed(request: Request, folder: &str) -> Analysis {
    analyse(request, &Place::of(folder), &Budget::for_call())
}

/// The actions and the gaps in the short form of `cases/`, with the working folder left out.
fn labels(request: Request, folder: &str) -> Vec<String> {
    let analysis = analysed(request, folder);
    let below = format!("{}/", Place::of(folder).folder);
    let short = |path: &str| path.strip_prefix(&below).unwrap_or(path).to_owned();

    let actions = analysis.actions.iter().map(|action| match &action.act {
        Act::Run { program } => format!("run {program}"),
        Act::Read { path } => format!("read {}", short(path)),
        Act::Write { path } => format!("write {}", short(path)),
        Act::Delete { path } => format!("delete {}", short(path)),
        Act::Contact { endpoint, sends: true } => format!("send {}", endpoint.host),
        Act::Contact { endpoint, sends: false } => format!("host {}", endpoint.host),
        Act::Package { package, .. } => {
            let version = package.version.iter().map(|version| format!(" {version}"));
            format!("{} {}{}", package.ecosystem.name(), package.name, String::from_iter(version))
        }
        Act::Commit => "commit".to_owned(),
        Act::Mcp { server, tool } => format!("mcp {server} {tool}"),
        Act::Delegate { agent } => format!("delegate {agent}"),
        Act::Ask => "ask".to_owned(),
    });
    actions.chain(analysis.gaps.iter().map(|gap| format!("gap {gap:?}"))).collect()
}
