//! The hosts that git reaches by a remote's name, which only the repository can tell.

use hooktrail_actions::hosts::Endpoint;
use hooktrail_actions::shell::Command;
use hooktrail_actions::{Act, Analysis};
use hooktrail_core::wire::Repository;

const CONTACTING: &[&str] = &["push", "pull", "fetch", "ls-remote"];
#[rustfmt::skip]
const OPTIONS_WITH_VALUES: &[&str] = &[
    "-C", "-c", "--git-dir", "--work-tree", "--namespace", "--depth", "-j", "-s", "-X", "-o", "--push-option",
];
/// The one that a record's repository is named after.
const USUAL_REMOTE: &str = "origin";

/// One for each command that contacts a remote by name, and missing where the host is not known.
pub(super) fn hosts(analysis: &Analysis, repository: Option<&Repository>) -> Vec<Option<String>> {
    let mut hosts = Vec::new();
    for (place, command) in analysis.commands.iter().enumerate() {
        let Some(remote) = remote_of(command) else { continue };
        let names_host = analysis.actions.iter().any(|action| {
            action.command == Some(place) && matches!(action.act, Act::Contact { .. })
        });
        let is_folder = remote.starts_with(['.', '/', '~']) || remote.starts_with("file:");
        if names_host || is_folder {
            continue;
        }

        match repository.filter(|_| remote == USUAL_REMOTE && !command.is_elsewhere) {
            Some(Repository { remote: None, .. }) => {}
            Some(Repository { remote: Some(name), .. }) => {
                hosts.push(Endpoint::parse(name).map(|endpoint| endpoint.host));
            }
            None => hosts.push(None),
        }
    }
    hosts
}

fn remote_of(command: &Command) -> Option<&str> {
    if !command.is(&["git"]) || command.has(&["--help", "-h"]) {
        return None;
    }

    let mut operands = command.operands_but(OPTIONS_WITH_VALUES);
    operands.next().filter(|verb| CONTACTING.contains(verb))?;
    Some(operands.next().unwrap_or(USUAL_REMOTE))
}
