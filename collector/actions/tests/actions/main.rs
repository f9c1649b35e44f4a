//! The scripts in these tests are only ever parsed.

mod limits;
mod properties;
mod reading;

use hooktrail_actions::Budget;
use hooktrail_actions::shell::Script;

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
